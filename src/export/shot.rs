//! What an export needs from the pipeline: the scene, the frames, the folder and the assets.

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::formats::bitmap::Decoded;
use crate::formats::vdb::Archive;
use crate::frame::{Piece, Points, Surface};
use crate::geom::Mesh;
use crate::scene::Scene;
use crate::scene::foreign::{Cloud, Volume};
use crate::scene::liquid_look::LiquidLook;
use crate::scene::picture::Picture;
use crate::scene::solid::SolidLook;
use crate::store::{Folder, RETIMED, Sequence};

/// Loads a shot's files. The pipeline implements it with the loaders of the render stage, so an
/// export shows what a render does.
pub trait Assets: Sync {
    /// A file's bytes, unless it is too large for the memory budget.
    fn read(&self, path: &Path) -> Result<Vec<u8>>;

    /// The path of a file that the scene names.
    fn resolve(&self, file: &Path) -> PathBuf;

    /// The gas's own cache, or its up-res.
    fn shown_gas(&self, frame: u32) -> Sequence<'static>;
    /// The path of one frame of the cache. It is an error if the file is missing.
    fn cached_file(&self, sequence: Sequence, frame: u32) -> Result<PathBuf>;

    fn cached_points(&self, name: &str, frame: u32) -> Result<Points>;

    /// The mesh of a liquid's cached particles.
    fn liquid_surface(&self, named: (&str, &LiquidLook), frame: u32) -> Result<Surface>;

    /// One frame of an imported volume, with its temperature and velocity.
    fn volume(&self, named: (&String, &Volume), frame: u32) -> Result<Vec<Piece>>;

    /// Fails if [`Self::volume`] would, and may be quicker.
    fn check_volume(&self, named: (&String, &Volume), frame: u32) -> Result<()>;

    /// One frame of imported points, in the file's own space.
    fn cloud(&self, named: (&String, &Cloud), frame: u32) -> Result<Points>;

    /// A solid's surface with the normals, colours and UVs of its look.
    fn solid_mesh(&self, surface: Surface, look: &SolidLook) -> Result<Mesh>;

    /// A frame's plate. The scene must have one.
    fn plate(&self, frame: u32) -> Result<Decoded>;

    /// The picture with its camera placed for one frame.
    fn aimed<'a>(&self, picture: &'a Picture, frame: u32) -> Result<Cow<'a, Picture>>;
}

pub struct ShotView<'a> {
    pub scene: &'a Scene,
    pub frames: RangeInclusive<u32>,
    pub folder: &'a Folder,
    pub assets: &'a dyn Assets,
}

impl ShotView<'_> {
    /// The files that show the gas of this name.
    pub fn gas_sequence<'n>(&self, name: &'n str) -> Sequence<'n> {
        match self.assets.shown_gas(*self.frames.start()) {
            Sequence::Upres if name == "gas" => Sequence::Upres,
            _ => Sequence::Volume(name),
        }
    }

    /// One of those, as the stage names it.
    pub fn gas_file(&self, name: &str, frame: u32) -> String {
        let is_fine = matches!(self.gas_sequence(name), Sequence::Upres);
        format!("{}/{name}.{frame:04}.vdb", if is_fine { "upres" } else { self.cache_directory() })
    }

    /// Where the simulated files that the stage shows are.
    pub fn cache_directory(&self) -> &'static str {
        if self.scene.retime.is_some() { RETIMED } else { "cache" }
    }

    /// Errors name the file.
    pub fn with_bytes<T>(&self, path: &Path, read: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
        read(&self.assets.read(path)?).map_err(|error| error.at(path.display()))
    }

    pub fn with_archive<T>(
        &self,
        path: &Path,
        read: impl FnOnce(&Archive) -> Result<T>,
    ) -> Result<T> {
        self.with_bytes(path, |bytes| read(&Archive::parse(bytes)?))
    }

    pub fn fps(&self) -> f64 {
        let [frames, seconds] = self.scene.time.frame_rate();
        f64::from(frames) / f64::from(seconds)
    }

    /// A value for each frame, or just one if they are all the same.
    pub fn track<T: PartialEq>(&self, value: impl Fn(f64) -> T) -> Vec<T> {
        collapsed(self.frames.clone().map(|frame| value(self.scene.time.of_frame(frame))).collect())
    }
}

pub fn collapsed<T: PartialEq>(mut values: Vec<T>) -> Vec<T> {
    if values.iter().all(|value| *value == values[0]) {
        values.truncate(1);
    }
    values
}
