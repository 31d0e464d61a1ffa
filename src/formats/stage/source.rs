//! Random access to a file that may be far larger than memory.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::error::{Error, Result};

pub enum Source {
    /// It is opened for each read, as a stage may have thousands of clips.
    File {
        path: PathBuf,
        window: Range<u64>,
        stamp: (u64, Option<SystemTime>),
    },
    Memory(Vec<u8>),
}

/// Reads little-endian values in turn.
pub struct Cursor<'a> {
    source: &'a Source,
    pub offset: u64,
}

pub fn damaged(problem: impl std::fmt::Display) -> Error {
    Error::input(format!(
        "{problem}\n  help: the file is cut short or damaged; copy or export it again"
    ))
}

impl Source {
    pub fn open(path: &Path) -> Result<Self> {
        let file = path.metadata().map_err(unreadable)?;
        if !file.is_file() {
            return Err(Error::input(
                "cannot read this, as it is not a file\n  help: check the path",
            ));
        }
        let stamp = (file.len(), file.modified().ok());
        Ok(Self::File { path: path.into(), window: 0..file.len(), stamp })
    }

    pub fn len(&self) -> u64 {
        match self {
            Self::File { window, .. } => window.end - window.start,
            Self::Memory(bytes) => bytes.len() as u64,
        }
    }

    /// Some of its bytes, as a source of their own.
    pub fn part(self, offset: u64, length: u64) -> Result<Self> {
        self.check(offset, length)?;
        Ok(match self {
            Self::File { path, window, stamp } => Self::File {
                path,
                window: window.start + offset..window.start + offset + length,
                stamp,
            },
            Self::Memory(_) => Self::Memory(self.read(offset, length)?),
        })
    }

    fn check(&self, offset: u64, length: u64) -> Result<()> {
        let size = self.len();
        match offset.checked_add(length).is_some_and(|end| end <= size) {
            true => Ok(()),
            false => Err(damaged(format!(
                "{length} bytes are wanted at byte {offset}, and it ends at {size}"
            ))),
        }
    }

    pub fn read(&self, offset: u64, length: u64) -> Result<Vec<u8>> {
        self.check(offset, length)?;
        match self {
            Self::Memory(bytes) => Ok(bytes[offset as usize..][..length as usize].to_vec()),
            Self::File { path, window, stamp } => {
                let mut file = File::open(path).map_err(unreadable)?;
                let now = file.metadata().map_err(unreadable)?;
                if (now.len(), now.modified().ok()) != *stamp {
                    return Err(Error::input(
                        "the file has changed since this command began\n  help: run it again",
                    ));
                }
                let mut bytes = vec![0; length as usize];
                file.seek(SeekFrom::Start(window.start + offset)).map_err(unreadable)?;
                file.read_exact(&mut bytes).map_err(unreadable)?;
                Ok(bytes)
            }
        }
    }

    pub fn starts_with(&self, magic: &[u8]) -> bool {
        self.read(0, magic.len() as u64).is_ok_and(|start| start == magic)
    }

    pub fn at(&self, offset: u64) -> Cursor<'_> {
        Cursor { source: self, offset }
    }
}

/// Of up to 8 little-endian bytes.
pub fn unsigned(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte))
}

fn unreadable(cause: std::io::Error) -> Error {
    Error::input(format!("cannot read the file: {cause}\n  help: check the path"))
}

impl Cursor<'_> {
    pub fn is_at_end(&self) -> bool {
        self.offset >= self.source.len()
    }

    pub fn bytes(&mut self, length: u64) -> Result<Vec<u8>> {
        let bytes = self.source.read(self.offset, length)?;
        self.offset += length;
        Ok(bytes)
    }

    pub fn text(&mut self, length: u64) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes(length)?).into())
    }

    /// An unsigned integer of up to 8 bytes.
    pub fn whole(&mut self, width: u64) -> Result<u64> {
        Ok(unsigned(&self.bytes(width)?))
    }

    pub fn double(&mut self) -> Result<f64> {
        self.whole(8).map(f64::from_bits)
    }

    pub fn wholes(&mut self, count: u64, width: u64) -> Result<Vec<u64>> {
        let bytes = self.bytes(count.saturating_mul(width))?;
        Ok(bytes.chunks_exact(width as usize).map(unsigned).collect())
    }

    pub fn numbers(&mut self, count: u64, scalar: Scalar) -> Result<Vec<f64>> {
        Ok(scalar.decode(&self.bytes(count.saturating_mul(scalar.width()))?))
    }
}

/// How a number is stored. The integers have their width in bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    Signed(u8),
    Unsigned(u8),
    Half,
    Float,
    Double,
}

impl Scalar {
    pub fn width(self) -> u64 {
        match self {
            Self::Signed(width) | Self::Unsigned(width) => width.into(),
            Self::Half => 2,
            Self::Float => 4,
            Self::Double => 8,
        }
    }

    pub fn decode(self, bytes: &[u8]) -> Vec<f64> {
        fn each<const N: usize>(bytes: &[u8], number: impl Fn([u8; N]) -> f64) -> Vec<f64> {
            bytes.as_chunks().0.iter().map(|&bytes| number(bytes)).collect()
        }
        match self {
            Self::Signed(1) => each(bytes, |bytes| i8::from_le_bytes(bytes).into()),
            Self::Signed(2) => each(bytes, |bytes| i16::from_le_bytes(bytes).into()),
            Self::Signed(4) => each(bytes, |bytes| i32::from_le_bytes(bytes).into()),
            Self::Signed(_) => each(bytes, |bytes| i64::from_le_bytes(bytes) as f64),
            Self::Unsigned(1) => each(bytes, |bytes| u8::from_le_bytes(bytes).into()),
            Self::Unsigned(2) => each(bytes, |bytes| u16::from_le_bytes(bytes).into()),
            Self::Unsigned(4) => each(bytes, |bytes| u32::from_le_bytes(bytes).into()),
            Self::Unsigned(_) => each(bytes, |bytes| u64::from_le_bytes(bytes) as f64),
            Self::Half => each(bytes, |bytes| half::f16::from_le_bytes(bytes).into()),
            Self::Float => each(bytes, |bytes| f32::from_le_bytes(bytes).into()),
            Self::Double => each(bytes, f64::from_le_bytes),
        }
    }
}
