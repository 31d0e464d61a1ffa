//! A file's size and hash as it was written, to tell later whether it still is that file.

use std::cmp::Ordering;
use std::fs::{File, Metadata};
use std::path::{Component, Path};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};

#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub struct Stamp {
    /// Relative to the folder.
    pub name: String,
    pub bytes: u64,
    pub hash: String,
}

pub fn hash_of(path: &Path) -> std::io::Result<String> {
    Ok(blake3::Hasher::new().update_reader(File::open(path)?)?.finalize().to_string())
}

/// A path as records spell it: from `root`, with `/` on every system.
pub fn name_in(root: &Path, path: &Path) -> String {
    let parts = path.strip_prefix(root).unwrap_or(path).iter();
    parts.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
}

/// Whether anything has this path, even a link that leads nowhere.
pub fn is_taken(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

/// When a record was written.
pub fn written(record: &Path) -> Option<SystemTime> {
    record.metadata().and_then(|metadata| metadata.modified()).ok()
}

impl Stamp {
    /// Of the bytes at `path`, under another name if need be.
    pub fn of(name: String, path: &Path) -> std::io::Result<Self> {
        let metadata = path.metadata()?;
        // Opening a named pipe would wait for ever.
        if !metadata.is_file() {
            return Err(std::io::Error::other("this is not a file"));
        }
        Ok(Self { name, bytes: metadata.len(), hash: hash_of(path)? })
    }

    /// These names are moved and deleted, so none may lead out of the folder.
    pub fn is_inside(&self) -> bool {
        Path::new(&self.name).components().all(|part| matches!(part, Component::Normal(_)))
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
