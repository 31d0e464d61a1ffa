//! Reading from a byte slice that may be cut or damaged anywhere.

use glam::{DVec3, IVec3};

use crate::error::{Error, Result};

/// Hands out slices of the file, so no length in the file can cause an allocation.
#[derive(Clone)]
pub struct Cursor<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { bytes, position: 0 }
    }

    pub fn damaged(&self, problem: &str) -> Error {
        Error::input(format!(
            "the VDB is damaged near byte {}: {problem}\n  help: copy or export the file again",
            self.position
        ))
    }

    pub fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        let taken = self.bytes[self.position..].get(..length).ok_or_else(|| {
            Error::input(format!(
                "the VDB is cut short: it ends after {} bytes\n  help: copy or export the file again",
                self.bytes.len()
            ))
        })?;
        self.position += length;
        Ok(taken)
    }

    /// A cursor over what lies before the file offset `end`, to which this one then moves.
    pub fn split_at(&mut self, end: u64) -> Result<Self> {
        let position = self.position;
        let length = usize::try_from(end).unwrap_or(usize::MAX).checked_sub(position);
        self.take(length.ok_or_else(|| self.damaged("a grid ends before it starts"))?)?;
        Ok(Self { bytes: &self.bytes[..self.position], position })
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let bytes = self.take(N)?;
        Ok(std::array::from_fn(|index| bytes[index]))
    }

    pub fn u8(&mut self) -> Result<u8> {
        Ok(self.take(1)?[0])
    }

    pub fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Result<u64> {
        self.array().map(u64::from_le_bytes)
    }

    pub fn f64(&mut self) -> Result<f64> {
        self.array().map(f64::from_le_bytes)
    }

    pub fn ivec3(&mut self) -> Result<IVec3> {
        Ok(IVec3::from([self.u32()?, self.u32()?, self.u32()?].map(u32::cast_signed)))
    }

    pub fn dvec3(&mut self) -> Result<DVec3> {
        Ok(DVec3::new(self.f64()?, self.f64()?, self.f64()?))
    }

    /// Bytes that follow their 32-bit count.
    pub fn counted(&mut self) -> Result<&'a [u8]> {
        let length = self.u32()?;
        self.take(length as usize)
    }

    pub fn text(&mut self) -> Result<String> {
        Ok(String::from_utf8_lossy(self.counted()?).into_owned())
    }
}
