//! The names of a file's grids, from its headers alone.

use std::io::{Read, Seek, SeekFrom};

use super::{Archive, MAGIC};
use crate::scene::foreign::Listing;

/// No name is longer, in bytes.
const LONGEST_TEXT: u32 = 1 << 16;

impl Archive<'_> {
    /// Of the grids that can be decoded.
    pub fn listing(&self) -> Listing {
        let entries = self.entries.iter();
        entries.filter_map(|entry| Some((entry.name.clone(), entry.channels()? == 3))).collect()
    }
}

/// Skips from one grid to the next. `None` for a damaged file, and for a streamed one, which has no
/// offsets.
pub fn list(file: &mut (impl Read + Seek)) -> Option<Listing> {
    // Then come the versions of the file and the library, whether there are offsets, and the UUID.
    let header: [u8; 57] = array(file)?;
    if header[..8] != MAGIC || header[20] == 0 {
        return None;
    }
    for _ in 0..count(file)? {
        let (_name, _kind, length) = (text(file)?, text(file)?, count(file)?);
        file.seek_relative(length.into()).ok()?;
    }
    let mut listing = Vec::new();
    for _ in 0..count(file)? {
        let (name, tree_type, _parent) = (text(file)?, text(file)?, text(file)?);
        let [_start, _leaves, end] = [array(file)?, array(file)?, array(file)?];
        let end = u64::from_le_bytes(end);
        if end < file.stream_position().ok()? {
            return None;
        }
        file.seek(SeekFrom::Start(end)).ok()?;
        listing.push((name.split('\x1e').next()?.into(), tree_type.starts_with("Tree_vec3")));
    }
    Some(listing)
}

fn array<const N: usize>(file: &mut impl Read) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    file.read_exact(&mut bytes).ok().map(|()| bytes)
}

fn count(file: &mut impl Read) -> Option<u32> {
    array(file).map(u32::from_le_bytes)
}

fn text(file: &mut impl Read) -> Option<String> {
    let mut bytes = vec![0; count(file).filter(|&length| length <= LONGEST_TEXT)? as usize];
    file.read_exact(&mut bytes).ok().map(|()| String::from_utf8_lossy(&bytes).into_owned())
}
