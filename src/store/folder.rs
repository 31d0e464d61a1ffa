//! The names of the files of a shot.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::prepare;
use crate::error::Result;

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

    pub fn stats(&self) -> PathBuf {
        self.root.join("stats.csv")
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
                return self.shared.as_ref().unwrap_or(&self.root).join("cache");
            }
            _ if self.is_region => "region",
            Sequence::Jpeg => "jpg",
            Sequence::Exr => "exr",
            Sequence::Png => "png",
        })
    }
}
