//! Our own files under `state/`: a line that names the kind and its format, a body, and a line with
//! the BLAKE3 hash of both.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{Error, Result};

/// The last line: a line break, the hash in hexadecimal, and another.
const SEAL: usize = 2 * blake3::OUT_LEN + 2;

/// A name, and the format that this release writes.
#[derive(Clone, Copy)]
pub struct Kind(pub &'static str, pub u32);

/// JSON.
const RECORD: Kind = Kind("record", 1);

pub enum Found<T> {
    Missing,
    Damaged,
    Whole(T),
}

impl<T> Found<T> {
    pub fn whole(self) -> Option<T> {
        if let Self::Whole(value) = self { Some(value) } else { None }
    }
}

impl Kind {
    fn first_line(self) -> String {
        format!("flashpot {} {}\n", self.0, self.1)
    }

    /// `fill` hands over the body in pieces. A `durable` file is on the disk before it replaces
    /// another, and so outlasts a power cut.
    pub fn write(
        self,
        path: &Path,
        durable: bool,
        fill: impl FnOnce(&mut dyn FnMut(&[u8])),
    ) -> Result<()> {
        super::write(path, |file| {
            let (mut hasher, mut outcome) = (blake3::Hasher::new(), Ok(()));
            let mut sink = |bytes: &[u8]| {
                if outcome.is_ok() {
                    hasher.update(bytes);
                    outcome = file.write_all(bytes);
                }
            };
            sink(self.first_line().as_bytes());
            fill(&mut sink);
            outcome
                .and_then(|()| writeln!(file, "\n{}", hasher.finalize()))
                .and_then(|()| file.flush())
                .and_then(|()| if durable { file.get_ref().sync_data() } else { Ok(()) })
                .map_err(Error::unwritable)
        })
    }

    /// The body. Only a newer format is an error.
    pub fn read(self, path: &Path) -> Result<Found<Vec<u8>>> {
        self.refuse_newer(path)?;
        let mut bytes = match std::fs::read(path) {
            Ok(bytes) => bytes,
            Err(cause)
                if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(Found::Missing);
            }
            // Work that only cannot be read just now must not be taken for lost.
            Err(cause) => return Err(Error::unreadable(path, &cause)),
        };
        let (seal, first) = (bytes.split_off(bytes.len().saturating_sub(SEAL)), self.first_line());
        if !bytes.starts_with(first.as_bytes())
            || seal != format!("\n{}\n", blake3::hash(&bytes)).as_bytes()
        {
            return Ok(Found::Damaged);
        }
        bytes.drain(..first.len());
        Ok(Found::Whole(bytes))
    }

    /// The format that a file's first line names.
    pub fn format_of(self, path: &Path) -> Option<u32> {
        let mut start = Vec::new();
        File::open(path).and_then(|file| file.take(64).read_to_end(&mut start)).ok();
        let start = String::from_utf8_lossy(&start);
        start.lines().next()?.strip_prefix(&format!("flashpot {} ", self.0))?.parse().ok()
    }

    /// Reads the first line only.
    pub fn refuse_newer(self, path: &Path) -> Result<()> {
        let Self(name, ours) = self;
        match self.format_of(path).filter(|&format| format > ours) {
            Some(format) => Err(Error::input(format!(
                "this {name} has format {format}, and Flashpot {} reads none past format {ours}\n  help: use the later Flashpot that wrote it, or start again with --force or another -o",
                env!("CARGO_PKG_VERSION")
            ))
            .at(path.display())),
            None => Ok(()),
        }
    }
}

pub fn write_record(path: &Path, durable: bool, record: &impl Serialize) -> Result<()> {
    let text = serde_json::to_vec_pretty(record).map_err(Error::unwritable)?;
    RECORD.write(path, durable, |sink| sink(&text))
}

pub fn read_record<T: DeserializeOwned>(path: &Path) -> Result<Found<T>> {
    Ok(match RECORD.read(path)? {
        Found::Whole(text) => serde_json::from_slice(&text).map_or(Found::Damaged, Found::Whole),
        Found::Damaged => Found::Damaged,
        Found::Missing => Found::Missing,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_cut_or_changed_byte_is_found() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("record");
        assert!(matches!(read_record::<Vec<u8>>(&path), Ok(Found::Missing)));
        write_record(&path, true, &[3, 14]).unwrap();
        assert_eq!(read_record(&path).unwrap().whole(), Some([3, 14]));

        let bytes = std::fs::read(&path).unwrap();
        for at in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[at] ^= 1;
            for spoilt in [&changed[..], &bytes[..at]] {
                std::fs::write(&path, spoilt).unwrap();
                assert!(matches!(read_record::<Vec<u8>>(&path), Ok(Found::Damaged)), "{at}");
            }
        }
    }
}
