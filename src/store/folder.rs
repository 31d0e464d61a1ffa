//! The names of the files of a shot.

use std::ffi::OsString;
use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::receipt::Receipt;
use super::stamp::{Stamp, name_in};
use super::{Lock, Manifest, prepare, write};
use crate::error::Result;

/// The directory of the frames that `[retime]` makes of the cache.
pub const RETIMED: &str = "retimed";
/// That of the liquids' meshes.
pub const SURFACE: &str = "surface";

/// The directories that we write in.
pub(super) const OURS: [&str; 17] = [
    "analysis", "assets", "cache", "deep", "exr", "farm", "figures", "jpg", "png", "previous",
    "region", RETIMED, "state", SURFACE, "upres", "usd", "y-up",
];

/// A kind of file of which each frame has one.
#[derive(Clone, Copy)]
pub enum Sequence<'a> {
    Gas,
    /// The same at the fine voxels.
    Upres,
    /// Other gas, of this name.
    Volume(&'a str),
    /// The particles or the surface of this name.
    Points(&'a str),
    /// The mesh that is made of the particles of this liquid.
    Surface(&'a str),
    Exr,
    Deep,
    Png,
    Jpeg,
}

#[derive(Clone)]
pub struct Folder {
    pub root: PathBuf,
    /// The scene file's name without its extension.
    pub scene: OsString,
    /// Another folder, whose cache is read in place of its own.
    pub shared: Option<PathBuf>,
    /// Whether pictures are parts of frames, which must not replace whole ones.
    pub is_region: bool,
    pub manifest: Arc<Manifest>,
}

impl Folder {
    /// With `force`, a file of the user's that is in the way is moved aside and not refused.
    pub fn new(root: PathBuf, scene: OsString, is_region: bool, force: bool) -> Self {
        let manifest = Arc::new(Manifest::new(root.clone(), force));
        Self { root, scene, shared: None, is_region, manifest }
    }

    /// Writes one of the shot's files: see [`Manifest::write`].
    pub fn write(
        &self,
        path: &Path,
        fill: impl FnOnce(&mut BufWriter<&File>) -> Result<()>,
    ) -> Result<()> {
        self.manifest.write(path, fill)
    }

    pub fn file(&self, sequence: Sequence, frame: u32) -> PathBuf {
        let (mut name, extension) = match sequence {
            Sequence::Gas | Sequence::Upres => ("gas".into(), "vdb"),
            Sequence::Volume(name) => (name.into(), "vdb"),
            Sequence::Points(name) | Sequence::Surface(name) => (name.into(), "ply"),
            Sequence::Exr | Sequence::Deep => (self.scene.clone(), "exr"),
            Sequence::Png => (self.scene.clone(), "png"),
            Sequence::Jpeg => (self.scene.clone(), "jpg"),
        };
        name.push(format!(".{frame:04}.{extension}"));
        self.directory(sequence).join(name)
    }

    /// A frame of the film, made of a sequence of the cache. Folders that share a cache each have
    /// their own.
    pub fn retimed(&self, sequence: Sequence, frame: u32) -> PathBuf {
        self.root.join(RETIMED).join(self.file(sequence, frame).file_name().unwrap_or_default())
    }

    pub fn movie(&self, extension: &str) -> PathBuf {
        let mut name = self.scene.clone();
        name.push(format!(".{extension}"));
        self.root.join(name)
    }

    /// A record, a checkpoint or a lock.
    pub fn state(&self, name: &str) -> PathBuf {
        self.root.join("state").join(name)
    }

    /// Held alone by a command that may simulate.
    pub fn run_lock(&self) -> PathBuf {
        self.state("run.lock")
    }

    /// Shared by commands that read the cache, and held alone to replace it.
    pub fn cache_lock(&self) -> PathBuf {
        self.state("cache.lock")
    }

    /// The name under `state/` of something that each rendered frame has.
    pub fn frame_state(&self, frame: u32, what: &str) -> String {
        format!("frames/{}{frame:04}.{what}", if self.is_region { "region." } else { "" })
    }

    /// The folder whose cache is read.
    pub fn cache_root(&self) -> &Path {
        self.shared.as_ref().unwrap_or(&self.root)
    }

    /// Which of our directories a file lies in, by whatever path it is named.
    pub fn directory_of(&self, file: &Path) -> Option<&'static str> {
        let place = std::path::absolute(file).ok()?.parent()?.canonicalize().ok()?;
        let holds = |name: &&str| {
            self.root.join(name).canonicalize().is_ok_and(|ours| place.starts_with(ours))
        };
        OURS.into_iter().find(holds)
    }

    pub fn prepare_state(&self) -> Result<()> {
        self.prepare_directory(&self.state("frames"))?;
        self.manifest.open()?;
        [self.run_lock(), self.cache_lock()].iter().try_for_each(|path| Lock::open(path).map(drop))
    }

    /// Removes what killed runs left half written.
    pub fn tidy(&self) {
        write::tidy(&self.root, 0);
        OURS.iter().for_each(|name| write::tidy(&self.root.join(name), 3));
    }

    /// Gives the pictures and movies of the scene's `former` name its present one. If the scene is a
    /// copy, so are they. After a kill it goes on where it was.
    pub fn rename_pictures(&self, former: &str, is_copy: bool) -> Result<()> {
        for (name, mut receipt) in Receipt::all(&self.root) {
            let paths = receipt.files.iter().map(|old| self.renamed(&old.name, former));
            let Some(paths) = paths.collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())
            else {
                continue;
            };
            let mut is_whole = true;
            for (stamp, to) in receipt.files.iter_mut().zip(paths) {
                is_whole &= self.rename_picture(stamp, &to, is_copy)?;
            }
            if is_whole {
                receipt.write(&self.root, &name)
            } else {
                write::remove(&self.state(&name))
            }?;
        }
        // A kill or a change of format leaves some without a receipt.
        if is_copy { Ok(()) } else { self.manifest.rename(|name| self.renamed(name, former)) }
    }

    /// Moves or copies one file and its stamp. Returns whether it is then intact under its new name.
    fn rename_picture(&self, stamp: &mut Stamp, to: &Path, is_copy: bool) -> Result<bool> {
        let root = &self.root;
        let old = std::mem::replace(stamp, Stamp { name: name_in(root, to), ..stamp.clone() });
        let from = root.join(&old.name);
        if !old.is_intact(root, None) {
            return Ok(stamp.is_intact(root, None));
        }
        if is_copy {
            self.write(to, |file| write::copy(&from, file))?;
        } else {
            self.manifest.move_in(&from, stamp)?;
            self.manifest.enter(&old, || Ok(()))?;
        }
        Ok(true)
    }

    /// The present path of a frame or a movie of the scene's `former` name. `None` for any other file.
    fn renamed(&self, name: &str, former: &str) -> Option<PathBuf> {
        let (directory, file) = name.rsplit_once('/').unwrap_or(("", name));
        let ending = file.strip_prefix(former)?;
        let is_picture = match (directory, &ending.split('.').collect::<Vec<_>>()[..]) {
            ("", ["", "gif" | "mp4"]) => true,
            ("deep" | "exr" | "png" | "jpg" | "region" | "region/deep", ["", frame, _]) => {
                frame.parse::<u32>().is_ok()
            }
            _ => false,
        };
        let mut file = self.scene.clone();
        file.push(ending);
        is_picture.then(|| self.root.join(directory).join(file))
    }

    /// One of the files that `analyze` writes.
    pub fn analysis(&self, name: &str) -> PathBuf {
        self.root.join("analysis").join(name)
    }

    pub fn figure(&self, name: &str) -> PathBuf {
        self.root.join("figures").join(name)
    }

    pub fn prepare_figures(&self) -> Result<()> {
        self.prepare_directory(&self.figure(""))
    }

    /// Makes the sequence's directory and proves that it takes files.
    pub fn prepare(&self, sequence: Sequence) -> Result<()> {
        self.prepare_directory(&self.directory(sequence))
    }

    pub fn prepare_retimed(&self) -> Result<()> {
        self.prepare_directory(&self.root.join(RETIMED))
    }

    pub fn prepare_analysis(&self) -> Result<()> {
        self.prepare_directory(&self.analysis(""))
    }

    fn prepare_directory(&self, directory: &Path) -> Result<()> {
        [&self.root, directory].into_iter().try_for_each(prepare)
    }

    fn directory(&self, sequence: Sequence) -> PathBuf {
        self.root.join(match sequence {
            Sequence::Gas | Sequence::Volume(_) | Sequence::Points(_) => {
                return self.cache_root().join("cache");
            }
            Sequence::Upres => return self.cache_root().join("upres"),
            Sequence::Surface(_) => SURFACE,
            Sequence::Deep if self.is_region => "region/deep",
            _ if self.is_region => "region",
            Sequence::Deep => "deep",
            Sequence::Jpeg => "jpg",
            Sequence::Exr => "exr",
            Sequence::Png => "png",
        })
    }
}
