//! What a piece of work was made from and what it wrote, so that it need not be done twice.

use std::cmp::Ordering;
use std::fmt;
use std::fs::{File, Metadata};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::sealed::{self, Found};
use super::{Folder, Settings, digest};
use crate::error::{Error, Result};
use crate::par;

#[derive(Clone, Debug, PartialEq)]
pub enum Standing {
    /// With a digest of its files.
    Done(String),
    Missing,
    /// With the changes of settings.
    Stale(String),
    /// Some of its files are gone or are no longer what was written.
    Damaged,
}

impl Standing {
    pub fn digest(&self) -> Option<&str> {
        if let Self::Done(digest) = self { Some(digest) } else { None }
    }

    pub fn is_done(&self) -> bool {
        self.digest().is_some()
    }
}

impl fmt::Display for Standing {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Done(_) => write!(formatter, "done"),
            Self::Missing => write!(formatter, "to do"),
            Self::Stale(changes) => write!(formatter, "stale ({changes})"),
            Self::Damaged => write!(formatter, "damaged or deleted"),
        }
    }
}

/// One file as it was written.
#[derive(Clone, Deserialize, Serialize)]
pub struct Stamp {
    /// Relative to the folder.
    pub name: String,
    pub bytes: u64,
    pub hash: String,
}

pub fn hash_of(path: &Path) -> std::io::Result<String> {
    Ok(blake3::Hasher::new().update_reader(File::open(path)?)?.finalize().to_string())
}

impl Stamp {
    pub fn all(root: &Path, paths: &[PathBuf]) -> Result<Vec<Self>> {
        let stamp = |path: &Path| {
            let parts = path.strip_prefix(root).unwrap_or(path).iter();
            let name = parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/");
            Ok(Self { name, bytes: path.metadata()?.len(), hash: hash_of(path)? })
        };
        let stamps = paths.par_iter().map(|path| {
            stamp(path).map_err(|cause: std::io::Error| Error::unwritable(cause).at(path.display()))
        });
        par::finish_all(stamps)
    }

    /// Whether the file last changed before or after a record of it was `written`.
    pub fn changed(&self, root: &Path, written: Option<SystemTime>) -> Option<Ordering> {
        Some(last_change(&root.join(&self.name).metadata().ok()?)?.cmp(&written?))
    }

    /// A file of the right size that has not changed since its record was `written` is not read.
    pub fn is_intact(&self, root: &Path, written: Option<SystemTime>) -> bool {
        let path = root.join(&self.name);
        path.metadata().is_ok_and(|found| found.len() == self.bytes)
            && (self.changed(root, written) == Some(Ordering::Less)
                || hash_of(&path).is_ok_and(|hash| hash == self.hash))
    }

    pub fn standing(stamps: &[Self], root: &Path, written: Option<SystemTime>) -> Standing {
        match stamps.par_iter().all(|stamp| stamp.is_intact(root, written)) {
            true => Standing::Done(digest(stamps.iter().map(|stamp| &stamp.hash))),
            false => Standing::Damaged,
        }
    }
}

/// Unlike the time of modification, this cannot be carried over from another file.
#[cfg(unix)]
fn last_change(metadata: &Metadata) -> Option<SystemTime> {
    use std::os::unix::fs::MetadataExt;
    let (seconds, nanoseconds) = (metadata.ctime().try_into().ok()?, metadata.ctime_nsec() as u32);
    Some(SystemTime::UNIX_EPOCH + std::time::Duration::new(seconds, nanoseconds))
}

#[cfg(not(unix))]
fn last_change(metadata: &Metadata) -> Option<SystemTime> {
    metadata.modified().ok()
}

pub fn written(record: &Path) -> Option<SystemTime> {
    record.metadata().and_then(|metadata| metadata.modified()).ok()
}

#[derive(Deserialize, Serialize)]
struct Receipt {
    settings: Settings,
    files: Vec<Stamp>,
}

/// Work whose files follow from its settings.
#[derive(Clone)]
pub struct Task<'a> {
    pub folder: &'a Folder,
    /// Of its receipt, under `state/`.
    pub name: String,
    pub settings: Settings,
}

impl Task<'_> {
    /// Removes every receipt of a folder, and so leaves all that work to do.
    pub fn forget_all(folder: &Folder) -> Result<()> {
        let directories = ["", "frames"].map(|name| folder.state(name).read_dir());
        let paths = directories.into_iter().flatten().flatten().flatten().map(|entry| entry.path());
        let is_checkpoint =
            |path: &PathBuf| path.file_stem().is_some_and(|stem| stem == "checkpoint");
        paths
            .filter(|path| {
                !is_checkpoint(path)
                    && matches!(sealed::read_record::<Receipt>(path), Ok(Found::Whole(_)))
            })
            .try_for_each(|path| super::write::remove(&path))
    }

    pub fn standing(&self) -> Result<Standing> {
        let path = self.folder.state(&self.name);
        let written = written(&path);
        Ok(match sealed::read_record(&path)? {
            Found::Whole(Receipt { settings, files }) => {
                match self.settings.changes_since(&settings) {
                    Some(changes) => Standing::Stale(changes),
                    None => Stamp::standing(&files, &self.folder.root, written),
                }
            }
            Found::Damaged => Standing::Damaged,
            Found::Missing => Standing::Missing,
        })
    }

    /// Records the files that it has written, and returns their digest.
    pub fn finish(&self, files: &[PathBuf]) -> Result<String> {
        let files = Stamp::all(&self.folder.root, files)?;
        let digest = digest(files.iter().map(|stamp| &stamp.hash));
        let receipt = Receipt { settings: self.settings.clone(), files };
        sealed::write_record(&self.folder.state(&self.name), false, &receipt).map(|()| digest)
    }

    /// `work` returns the files that it wrote. If there are none, it is tried again next time.
    pub fn unless_done(
        &self,
        force: bool,
        work: impl FnOnce() -> Result<Vec<PathBuf>>,
    ) -> Result<()> {
        if !force && self.standing()?.is_done() {
            return Ok(());
        }
        let files = work()?;
        if files.is_empty() { Ok(()) } else { self.finish(&files).map(drop) }
    }
}
