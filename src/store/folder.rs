//! The names of the files of a shot.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::{Lock, prepare, sealed, write};
use crate::error::Result;

/// The directories that we write in.
const OURS: [&str; 13] = [
    "analysis", "assets", "cache", "exr", "farm", "figures", "jpg", "png", "previous", "region",
    "state", "usd", "y-up",
];

/// A kind of file of which each frame has one.
#[derive(Clone, Copy)]
pub enum Sequence<'a> {
    Gas,
    /// Other gas, of this name.
    Volume(&'a str),
    /// The particles or the surface of this name.
    Points(&'a str),
    Exr,
    Png,
    Jpeg,
}

pub struct Folder {
    pub root: PathBuf,
    /// The scene file's name without its extension.
    pub scene: OsString,
    /// Another folder, whose cache is read in place of its own.
    pub shared: Option<PathBuf>,
    /// Whether pictures are parts of frames, which must not replace whole ones.
    pub is_region: bool,
}

impl Folder {
    pub fn file(&self, sequence: Sequence, frame: u32) -> PathBuf {
        let (mut name, extension) = match sequence {
            Sequence::Gas => ("gas".into(), "vdb"),
            Sequence::Volume(name) => (name.into(), "vdb"),
            Sequence::Points(name) => (name.into(), "ply"),
            Sequence::Exr => (self.scene.clone(), "exr"),
            Sequence::Png => (self.scene.clone(), "png"),
            Sequence::Jpeg => (self.scene.clone(), "jpg"),
        };
        name.push(format!(".{frame:04}.{extension}"));
        self.directory(sequence).join(name)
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

    /// The scene that it was last filled from.
    pub fn owner(&self) -> Result<Option<String>> {
        Ok(sealed::read_record(&self.state("scene"))?.whole())
    }

    pub fn prepare_state(&self) -> Result<()> {
        self.prepare_directory(&self.state("frames"))?;
        [self.run_lock(), self.cache_lock()].iter().try_for_each(|path| Lock::open(path).map(drop))
    }

    /// Makes it this scene's, and removes what killed runs left half written.
    pub fn take_over(&self) -> Result<()> {
        write::tidy(&self.root, 0);
        OURS.iter().for_each(|name| write::tidy(&self.root.join(name), 3));
        let scene = self.scene.to_string_lossy();
        if self.owner().is_ok_and(|owner| owner.is_some_and(|owner| owner == scene)) {
            return Ok(());
        }
        sealed::write_record(&self.state("scene"), false, &scene)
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
            _ if self.is_region => "region",
            Sequence::Jpeg => "jpg",
            Sequence::Exr => "exr",
            Sequence::Png => "png",
        })
    }
}
