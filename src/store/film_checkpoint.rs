//! The film checkpoint of a frame that is being rendered.
//!
//! Each log is a file of records. A record is its number and length, its bytes, and a hash of those
//! and of the frame's settings, so one of another format or other settings counts as damaged.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use super::Task;
use crate::error::Error;
use crate::render::CheckpointStore;

const FORMAT: &str = "flashpot samples 2";

/// Failures to write are ignored: they cost only time, and the frame's own files will report them.
pub struct FilmCheckpoint {
    directory: PathBuf,
    key: [u8; 32],
    appending: Mutex<()>,
}

impl FilmCheckpoint {
    pub fn of(task: &Task) -> Self {
        Self {
            directory: task.folder.state(&format!("{}.samples", task.name)),
            key: blake3::derive_key(FORMAT, task.settings.digest().as_bytes()),
            appending: Mutex::new(()),
        }
    }

    pub fn exist(&self) -> bool {
        self.directory.exists()
    }

    pub fn remove(&self) {
        std::fs::remove_dir_all(&self.directory).ok();
    }

    fn path(&self, log: u32) -> PathBuf {
        self.directory.join(log.to_string())
    }

    fn record(&self, number: u32, bytes: &[u8]) -> Vec<u8> {
        let mut record =
            [&number.to_le_bytes()[..], &(bytes.len() as u64).to_le_bytes(), bytes].concat();
        record.extend(blake3::keyed_hash(&self.key, &record).as_bytes());
        record
    }

    /// The first record's number and bytes, and what follows it.
    fn split<'a>(&self, all: &'a [u8]) -> Option<(u32, &'a [u8], &'a [u8])> {
        let (number, rest) = all.split_first_chunk()?;
        let (length, rest) = rest.split_first_chunk()?;
        let (bytes, rest) = rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
        let hash = blake3::keyed_hash(&self.key, &all[..all.len() - rest.len()]);
        Some((u32::from_le_bytes(*number), bytes, rest.strip_prefix(hash.as_bytes())?))
    }
}

impl CheckpointStore for FilmCheckpoint {
    /// Writing them then adds under 1 % to the time.
    fn bytes_per_second(&self) -> f64 {
        2e6
    }

    fn read(&self, log: u32, each: &mut dyn FnMut(u32, &[u8])) {
        let Ok(all) = std::fs::read(self.path(log)) else { return };
        let mut left = &all[..];
        while let Some((number, bytes, rest)) = self.split(left) {
            each(number, bytes);
            left = rest;
        }
        // New records must follow the last whole one.
        let file = File::options().write(true).open(self.path(log));
        file.and_then(|file| file.set_len((all.len() - left.len()) as u64)).ok();
    }

    fn append(&self, log: u32, number: u32, bytes: &[u8]) {
        let record = self.record(number, bytes);
        let _in_turn = self.appending.lock().unwrap_or_else(PoisonError::into_inner);
        std::fs::create_dir_all(&self.directory)
            .and_then(|()| File::options().append(true).create(true).open(self.path(log)))
            .and_then(|mut file| file.write_all(&record))
            .ok();
    }

    fn replace(&self, log: u32, number: u32, bytes: &[u8]) {
        std::fs::create_dir_all(&self.directory).ok();
        let record = self.record(number, bytes);
        super::write(&self.path(log), |file| file.write_all(&record).map_err(Error::unwritable))
            .ok();
    }
}
