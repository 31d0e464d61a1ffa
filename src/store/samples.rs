//! The finished parts of a frame that is being rendered.
//!
//! Each pass has a file of pieces. A piece is its number and length, its bytes, and a hash of those
//! and of the frame's settings, so one of another format or other settings counts as damaged.

use std::fs::File;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use super::Task;
use crate::error::Error;
use crate::render::Stash;

const FORMAT: &str = "flashpot samples 1";

/// Failures to write are ignored: they cost only time, and the frame's own files will report them.
pub struct Samples {
    directory: PathBuf,
    key: [u8; 32],
    appending: Mutex<()>,
}

impl Samples {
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

    fn path(&self, pass: u32) -> PathBuf {
        self.directory.join(pass.to_string())
    }

    fn piece(&self, number: u32, bytes: &[u8]) -> Vec<u8> {
        let mut piece =
            [&number.to_le_bytes()[..], &(bytes.len() as u64).to_le_bytes(), bytes].concat();
        piece.extend(blake3::keyed_hash(&self.key, &piece).as_bytes());
        piece
    }

    /// The first piece's number and bytes, and what follows it.
    fn split<'a>(&self, all: &'a [u8]) -> Option<(u32, &'a [u8], &'a [u8])> {
        let (number, rest) = all.split_first_chunk()?;
        let (length, rest) = rest.split_first_chunk()?;
        let (bytes, rest) = rest.split_at_checked(u64::from_le_bytes(*length).try_into().ok()?)?;
        let hash = blake3::keyed_hash(&self.key, &all[..all.len() - rest.len()]);
        Some((u32::from_le_bytes(*number), bytes, rest.strip_prefix(hash.as_bytes())?))
    }
}

impl Stash for Samples {
    fn recall(&self, pass: u32, each: &mut dyn FnMut(u32, &[u8])) {
        let Ok(all) = std::fs::read(self.path(pass)) else { return };
        let mut left = &all[..];
        while let Some((number, bytes, rest)) = self.split(left) {
            each(number, bytes);
            left = rest;
        }
        // New pieces must follow the last whole one.
        let file = File::options().write(true).open(self.path(pass));
        file.and_then(|file| file.set_len((all.len() - left.len()) as u64)).ok();
    }

    fn add(&self, pass: u32, number: u32, bytes: &[u8]) {
        let piece = self.piece(number, bytes);
        let _in_turn = self.appending.lock().unwrap_or_else(PoisonError::into_inner);
        std::fs::create_dir_all(&self.directory)
            .and_then(|()| File::options().append(true).create(true).open(self.path(pass)))
            .and_then(|mut file| file.write_all(&piece))
            .ok();
    }

    fn replace(&self, pass: u32, number: u32, bytes: &[u8]) {
        std::fs::create_dir_all(&self.directory).ok();
        let piece = self.piece(number, bytes);
        super::write(&self.path(pass), |file| file.write_all(&piece).map_err(Error::unwritable))
            .ok();
    }
}
