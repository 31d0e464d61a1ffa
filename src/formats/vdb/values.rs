//! Reading the values of one node: the active ones in a compressed chunk, the rest described.

use std::borrow::Cow;

use half::f16;

use super::cursor::Cursor;
use super::{ACTIVE_MASK, BLOSC, ZIP, blosc};
use crate::error::Result;

/// How a grid stores its values.
#[derive(Clone, Copy)]
pub struct Layout {
    pub channels: usize,
    /// Bytes of a number that stands alone: 2, 4 or 8.
    pub width: usize,
    /// Whether the numbers in chunks are halves, whatever `width` is.
    pub saved_as_half: bool,
    pub compression: u32,
}

impl Layout {
    pub fn value(&self, cursor: &mut Cursor) -> Result<[f32; 3]> {
        let mut value = [0.0; 3];
        let bytes = cursor.take(self.channels * self.width)?;
        value[..self.channels].copy_from_slice(&numbers(bytes, self.width));
        Ok(value)
    }

    fn chunk_width(&self) -> usize {
        if self.saved_as_half { 2 } else { self.width }
    }
}

fn numbers(bytes: &[u8], width: usize) -> Vec<f32> {
    match width {
        2 => bytes.as_chunks().0.iter().map(|&half| f16::from_le_bytes(half).to_f32()).collect(),
        4 => bytes.as_chunks().0.iter().map(|&float| f32::from_le_bytes(float)).collect(),
        _ => bytes.as_chunks().0.iter().map(|&double| f64::from_le_bytes(double) as f32).collect(),
    }
}

/// One bit a slot, as the file has it.
#[derive(Clone, Copy)]
pub struct Bits<'a>(pub &'a [u8]);

impl Bits<'_> {
    pub fn get(self, slot: usize) -> bool {
        self.0[slot / 8] >> (slot % 8) & 1 == 1
    }

    /// The slots that are on, in order.
    fn ones(self) -> impl Iterator<Item = usize> {
        self.0.as_chunks().0.iter().enumerate().flat_map(|(index, &word)| {
            let mut word = u64::from_le_bytes(word);
            (0..word.count_ones()).map(move |_| {
                let bit = word.trailing_zeros() as usize;
                word &= word - 1;
                index * 64 + bit
            })
        })
    }

    fn slots(self) -> usize {
        self.0.len() * 8
    }

    fn count(self) -> usize {
        self.0
            .as_chunks()
            .0
            .iter()
            .map(|&word| u64::from_le_bytes(word).count_ones() as usize)
            .sum()
    }
}

/// A node's values, located in the file but not yet decompressed.
pub struct Values<'a> {
    pub active: Bits<'a>,
    /// The two values that inactive slots may have, and the bits that choose the second.
    inactive: [[f32; 3]; 2],
    choice: Option<Bits<'a>>,
    /// Slots in the chunk: all of them, or the active ones.
    stored: usize,
    chunk: &'a [u8],
    packed: bool,
    start: Cursor<'a>,
}

impl<'a> Values<'a> {
    pub fn locate(
        cursor: &mut Cursor<'a>,
        layout: Layout,
        background: [f32; 3],
        active: Bits<'a>,
    ) -> Result<Self> {
        const ALL_STORED: u8 = 6;
        let start = cursor.clone();
        let scheme = cursor.u8()?;
        let inactive = match scheme {
            0 | ALL_STORED => [background; 2],
            1 | 3 => [background.map(|number| -number), background],
            2 | 4 => [layout.value(cursor)?, background],
            5 => [layout.value(cursor)?, layout.value(cursor)?],
            _ => return Err(cursor.damaged("a node has an unknown kind of mask")),
        };
        let choice = match scheme {
            3..=5 => Some(Bits(cursor.take(active.0.len())?)),
            _ => None,
        };

        let only_active = layout.compression & ACTIVE_MASK != 0 && scheme != ALL_STORED;
        let stored = if only_active { active.count() } else { active.slots() };
        let length = stored * layout.channels * layout.chunk_width();
        let has_length =
            layout.compression & (ZIP | BLOSC) != 0 && !(layout.saved_as_half && stored == 0);
        // A length that is not positive marks a chunk that did not compress.
        let stated = if has_length { cursor.u64()?.cast_signed() } else { -(length as i64) };
        let packed = stated > 0;
        if !packed && stated.unsigned_abs() != length as u64 {
            return Err(cursor.damaged("a node has the wrong number of values"));
        }
        let chunk = cursor.take(usize::try_from(stated.unsigned_abs()).unwrap_or(usize::MAX))?;
        Ok(Self { active, inactive, choice, stored, chunk, packed, start })
    }

    /// The value of every slot, with its channels side by side.
    pub fn decode(&self, layout: Layout) -> Result<Vec<f32>> {
        let length = self.stored * layout.channels * layout.chunk_width();
        let bytes = if !self.packed {
            Some(Cow::Borrowed(self.chunk))
        } else if layout.compression & BLOSC != 0 {
            blosc::decompress(self.chunk, length).map(Cow::Owned)
        } else {
            let inflated = miniz_oxide::inflate::decompress_to_vec_zlib_with_limit;
            inflated(self.chunk, length).ok().map(Cow::Owned)
        };
        let bytes = bytes.filter(|bytes| bytes.len() == length);
        let bytes = bytes.ok_or_else(|| self.start.damaged("values do not decompress"))?;
        let stored = numbers(&bytes, layout.chunk_width());
        if self.stored == self.active.slots() {
            return Ok(stored);
        }

        Ok(if layout.channels == 1 { self.spread::<1>(&stored) } else { self.spread::<3>(&stored) })
    }

    /// Puts the active values in their slots, and the inactive ones between them.
    fn spread<const N: usize>(&self, stored: &[f32]) -> Vec<f32> {
        let [first, second] = self.inactive.map(|value| std::array::from_fn(|axis| value[axis]));
        let mut all: Vec<[f32; N]> = vec![first; self.active.slots()];
        self.choice.iter().flat_map(|choice| choice.ones()).for_each(|slot| all[slot] = second);
        self.active.ones().zip(stored.as_chunks().0).for_each(|(slot, &value)| all[slot] = value);
        all.into_flattened()
    }
}
