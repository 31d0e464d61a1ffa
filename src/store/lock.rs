//! Locks between processes. The system lets go of them when a process dies, so none is ever stale.

use std::fs::{File, TryLockError};
use std::path::Path;

use crate::error::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    Shared,
    Alone,
}

/// Held until it is dropped. Its empty file stays: removing it would let two holders in.
pub struct Lock {
    _file: File,
}

impl Lock {
    /// `None` while another process holds it. On a file system without locks it is always given.
    pub fn attempt(path: &Path, access: Access) -> Result<Option<Self>> {
        let file = Self::open(path)?;
        let outcome =
            if access == Access::Shared { file.try_lock_shared() } else { file.try_lock() };
        Ok((!matches!(outcome, Err(TryLockError::WouldBlock))).then_some(Self { _file: file }))
    }

    /// Calls `waiting` first if it is not free.
    pub fn wait(path: &Path, access: Access, waiting: impl FnOnce()) -> Result<Self> {
        if let Some(lock) = Self::attempt(path, access)? {
            return Ok(lock);
        }
        waiting();
        let file = Self::open(path)?;
        let outcome = if access == Access::Shared { file.lock_shared() } else { file.lock() };
        outcome
            .map(|()| Self { _file: file })
            .map_err(|cause| Error::unwritable(cause).at(path.display()))
    }

    /// NFS wants it open for both reading and writing.
    pub(super) fn open(path: &Path) -> Result<File> {
        let file = File::options().read(true).write(true).create(true).truncate(false).open(path);
        file.map_err(|cause| Error::unwritable(cause).at(path.display()))
    }
}
