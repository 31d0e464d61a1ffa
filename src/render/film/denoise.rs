//! Intel's Open Image Denoise 2, loaded at run time if it is installed.

#![expect(unsafe_code, reason = "a C library can only be called this way")]

use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::error::Error as _;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::path::PathBuf;

use glam::Vec3A;
use libloading::Library;

type Handle = *mut c_void;
type Name = *const c_char;

const CPU: c_int = 1;
const FLOAT3: c_int = 3;

pub struct Denoiser(Library);

impl Denoiser {
    /// From the file that `FLASHPOT_OIDN` names, or else from the active conda environment or
    /// wherever the system looks for libraries.
    pub fn load() -> Result<Self, String> {
        let file = match DLL_SUFFIX {
            ".so" => "libOpenImageDenoise.so.2".into(),
            _ => format!("{DLL_PREFIX}OpenImageDenoise{DLL_SUFFIX}"),
        };
        let conda = std::env::var_os("CONDA_PREFIX")
            .map(|root| PathBuf::from(root).join("lib").join(&file));
        let path = (std::env::var_os("FLASHPOT_OIDN").map(PathBuf::from))
            .or(conda.filter(|path| path.exists()))
            .unwrap_or(file.into());
        // SAFETY: loading runs the library's initialisers. It is the one that the user installed.
        let library = unsafe { Library::new(&path) };
        library.map(Self).map_err(|error| {
            // The loader's own words, such as a library that this one needs, are the error's source.
            let reason = error.source().map_or(error.to_string(), ToString::to_string);
            format!("cannot load {}: {reason}", path.display())
        })
    }

    /// Light is in the scene's units, and row by row like its albedo and normals.
    pub fn denoise(
        &self,
        light: &[Vec3A],
        aovs: [&[Vec3A]; 2],
        [width, height]: [usize; 2],
    ) -> Result<Vec<Vec3A>, String> {
        assert!([light, aovs[0], aovs[1]].iter().all(|image| image.len() == width * height));
        let mut clean = vec![Vec3A::ZERO; light.len()];
        let images = [
            (c"color", light.as_ptr().cast_mut()),
            (c"albedo", aovs[0].as_ptr().cast_mut()),
            (c"normal", aovs[1].as_ptr().cast_mut()),
            (c"output", clean.as_mut_ptr()),
        ];
        macro_rules! function {
            ($name:literal: $($argument:ty),* $(=> $result:ty)?) => {
                self.0.get::<unsafe extern "C" fn($($argument),*) $(-> $result)?>($name)
                    .map_err(|_| format!("the library has no {}", $name))?
            };
        }
        // SAFETY: the signatures are those of oidn.h, version 2, whose functions refuse a null
        // handle. Each image has width × height pixels of 16 bytes and outlives the filter, which
        // writes only to the output. The message is copied before its device is released.
        let problem = unsafe {
            let set_image = function!("oidnSetSharedFilterImage": Handle, Name, *mut Vec3A, c_int, usize, usize, usize, usize, usize);
            let device = function!("oidnNewDevice": c_int => Handle)(CPU);
            let set_number = function!("oidnSetDeviceInt": Handle, Name, c_int);
            set_number(device, c"numThreads".as_ptr(), rayon::current_num_threads() as c_int);
            set_number(device, c"setAffinity".as_ptr(), 0);
            function!("oidnCommitDevice": Handle)(device);
            let filter = function!("oidnNewFilter": Handle, Name => Handle)(device, c"RT".as_ptr());
            for (name, pixels) in images {
                set_image(
                    filter,
                    name.as_ptr(),
                    pixels,
                    FLOAT3,
                    width,
                    height,
                    0,
                    size_of::<Vec3A>(),
                    0,
                );
            }
            function!("oidnSetFilterBool": Handle, Name, bool)(filter, c"hdr".as_ptr(), true);
            function!("oidnCommitFilter": Handle)(filter);
            function!("oidnExecuteFilter": Handle)(filter);
            let mut message: Name = std::ptr::null();
            let code =
                function!("oidnGetDeviceError": Handle, *mut Name => c_int)(device, &mut message);
            let said = (!message.is_null())
                .then(|| CStr::from_ptr(message).to_string_lossy().into_owned());
            function!("oidnReleaseFilter": Handle)(filter);
            function!("oidnReleaseDevice": Handle)(device);
            (code != 0).then(|| said.unwrap_or(format!("error {code}")))
        };
        let spoilt =
            || (!clean.iter().all(|light| light.is_finite())).then(|| "it returned NaN".into());
        problem.or_else(spoilt).map_or(Ok(clean), Err)
    }
}
