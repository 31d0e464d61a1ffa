//! The two codecs of USD's crate format: LZ4, and differences of integers at variable widths.

use crate::error::Result;
use crate::formats::stage::source::{Cursor, damaged, unsigned};

/// The most by which LZ4 can shrink anything.
const BEST_RATIO: u64 = 255;

/// A length and then LZ4's bytes, which come to at most `most`.
pub fn decompressed(cursor: &mut Cursor, most: u64) -> Result<Vec<u8>> {
    let length = cursor.whole(8)?;
    let bytes = cursor.bytes(length)?;
    // The first byte counts chunks, which only arrays of over 2 GB have.
    let Some((0, block)) = bytes.split_first() else {
        return Err(damaged("some compressed data has no header"));
    };
    let block = lz4_flex::decompress(block, most.min(BEST_RATIO * length) as usize);
    block.map_err(|cause| damaged(format!("some data cannot be decompressed: {cause}")))
}

/// `count` signed integers of `width` bytes. The commonest difference comes first, then two bits
/// for each that say how wide its own is, and then those.
pub fn integers(cursor: &mut Cursor, count: u64, width: u64) -> Result<Vec<i64>> {
    let bytes = decompressed(cursor, count.saturating_mul(width + 1).saturating_add(width))?;
    let (mut rest, width) = (&bytes[..], width as usize);
    let mut take = |length: usize| {
        rest.split_off(..length).ok_or_else(|| damaged("a list of integers ends early"))
    };
    let signed = |bytes: &[u8]| {
        let unused = 64 - 8 * bytes.len();
        (unsigned(bytes) as i64) << unused >> unused
    };
    if count == 0 {
        return Ok(Vec::new());
    }
    let (common, codes) = (signed(take(width)?), take(count.div_ceil(4) as usize)?);
    let mut sum = 0i64;
    let integer = |at: usize| {
        sum = sum.wrapping_add(match codes[at / 4] >> (2 * (at % 4)) & 3 {
            0 => common,
            code => signed(take(width >> (3 - code))?),
        });
        Ok(if width == 4 { (sum as i32).into() } else { sum })
    };
    (0..count as usize).map(integer).collect()
}
