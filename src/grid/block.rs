//! The values and the active flags of one 8³ block.

use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};
use fearless_simd::{f32x16, mask32x16, prelude::*};
use glam::IVec3;

use crate::simd::{max, min, wide};

pub const SIDE: i32 = 8;
pub const VOXELS: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Block(pub [f32; VOXELS]);

/// One block of values for each block of a [`super::Topology`], in its order.
pub type Field = Vec<Block>;

/// Eight voxels along z.
pub type Row = [f32; 8];

impl Default for Block {
    fn default() -> Self {
        Self::ZERO
    }
}

impl Block {
    pub const ZERO: Self = Self::filled(0.0);

    pub const fn filled(value: f32) -> Self {
        Self([value; VOXELS])
    }

    #[inline(always)]
    pub fn from_fn(mut value: impl FnMut(usize) -> f32) -> Self {
        let mut block = Self::ZERO;
        for (voxel, slot) in block.iter_mut().enumerate() {
            *slot = value(voxel);
        }
        block
    }

    /// The 64 rows along z, indexed `x * 8 + y`.
    #[inline(always)]
    pub fn rows(&self) -> &[Row; 64] {
        bytemuck::cast_ref(self)
    }

    #[inline(always)]
    pub fn rows_mut(&mut self) -> &mut [Row; 64] {
        bytemuck::cast_mut(self)
    }

    /// The rows by x and then y.
    #[inline(always)]
    pub fn planes(&self) -> &[[Row; 8]; 8] {
        bytemuck::cast_ref(self)
    }

    /// Replaces each value by a function of its voxel and itself.
    #[inline(always)]
    pub fn update(&mut self, value: impl Fn(usize, f32) -> f32) {
        for (plane, slots) in self.as_chunks_mut::<64>().0.iter_mut().enumerate() {
            // Writing to a copy shows the compiler that `value` cannot read what is written.
            let mut copy = *slots;
            for (voxel, slot) in copy.iter_mut().enumerate() {
                *slot = value(plane * 64 + voxel, *slot);
            }
            *slots = copy;
        }
    }

    /// NaN if any value is.
    #[inline(always)]
    pub fn sum(&self) -> f64 {
        self.reduce(|a, b| a + b).into()
    }

    #[inline(always)]
    pub fn dot(&self, other: &Self) -> f64 {
        Self::from_fn(|voxel| self[voxel] * other[voxel]).sum()
    }

    /// The least and the greatest value.
    #[inline(always)]
    pub fn range(&self) -> [f32; 2] {
        [self.reduce(min), self.reduce(max)]
    }

    /// The greatest magnitude; NaN if any value is, since the bits of magnitudes sort as integers.
    #[inline(always)]
    pub fn peak(&self) -> f32 {
        f32::from_bits(self.iter().fold(0, |peak, value| peak.max(value.abs().to_bits())))
    }

    /// Combines in a fixed order that fills the lanes of any instruction set.
    #[inline(always)]
    fn reduce(&self, combine: impl Fn(f32, f32) -> f32) -> f32 {
        let chunks = self.as_chunks::<32>().0;
        let mut lanes = chunks[0];
        for chunk in &chunks[1..] {
            for (lane, &value) in lanes.iter_mut().zip(chunk) {
                *lane = combine(*lane, value);
            }
        }
        for width in [16, 8, 4, 2, 1] {
            for lane in 0..width {
                lanes[lane] = combine(lanes[lane], lanes[lane + width]);
            }
        }
        lanes[0]
    }
}

impl Deref for Block {
    type Target = [f32; VOXELS];

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Block {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// Where a voxel lies in its block's arrays. Only the low three bits of each coordinate count.
#[inline(always)]
pub fn voxel_index(voxel: IVec3) -> usize {
    ((voxel.x & 7) << 6 | (voxel.y & 7) << 3 | voxel.z & 7) as usize
}

/// The inverse of [`voxel_index`].
#[inline(always)]
pub fn voxel_offset(index: usize) -> IVec3 {
    let index = index as i32;
    IVec3::new(index >> 6, index >> 3 & 7, index & 7)
}

/// One bit a voxel, laid out as in a VDB leaf.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Mask(pub [u64; 8]);

impl Mask {
    pub const FULL: Self = Self([u64::MAX; 8]);

    #[inline(always)]
    pub fn from_fn(on: impl Fn(usize) -> bool) -> Self {
        let mut words = [0; 8];
        for (x, word) in words.iter_mut().enumerate() {
            for bit in 0..64 {
                *word |= u64::from(on(x * 64 + bit)) << bit;
            }
        }
        Self(words)
    }

    #[inline(always)]
    pub fn get(&self, voxel: usize) -> bool {
        self.0[voxel / 64] >> (voxel % 64) & 1 == 1
    }

    /// The voxels whose offsets lie from `low` to `high`, inclusive, which may reach past the block.
    pub fn within(low: IVec3, high: IVec3) -> Self {
        let inside = |axis: usize, at: usize| (low[axis]..=high[axis]).contains(&(at as i32));
        let row = (0..8).fold(0u8, |bits, z| bits | u8::from(inside(2, z)) << z);
        let plane = u64::from_le_bytes(std::array::from_fn(|y| if inside(1, y) { row } else { 0 }));
        Self(std::array::from_fn(|x| if inside(0, x) { plane } else { 0 }))
    }

    pub fn and(self, other: Self) -> Self {
        Self(std::array::from_fn(|x| self.0[x] & other.0[x]))
    }

    pub fn or(self, other: Self) -> Self {
        Self(std::array::from_fn(|x| self.0[x] | other.0[x]))
    }

    pub fn without(self, other: Self) -> Self {
        Self(std::array::from_fn(|x| self.0[x] & !other.0[x]))
    }

    /// Sets the values of the voxels that are off.
    #[inline(always)]
    pub fn fill_off(&self, block: &mut Block, value: f32) {
        if *self == Self::FULL {
            return;
        }
        let words = self.0.iter().flat_map(|&word| [word as u32, (word >> 32) as u32]);
        for (values, word) in block.as_chunks_mut::<32>().0.iter_mut().zip(words) {
            for (bit, slot) in values.iter_mut().enumerate() {
                *slot = if word & 1 << bit != 0 { *slot } else { value };
            }
        }
    }

    /// The least and the greatest value of the voxels that are on. With none, they are crossed.
    pub fn range(&self, block: &Block) -> [f32; 2] {
        wide!(simd => {
            let (mut least, mut greatest) = (f32x16::splat(simd, f32::INFINITY), f32x16::splat(simd, f32::NEG_INFINITY));
            for (chunk, values) in block.as_chunks::<16>().0.iter().enumerate() {
                let on = mask32x16::from_bitmask(simd, self.0[chunk / 4] >> (chunk % 4 * 16) & 0xFFFF);
                let values = f32x16::load_array_ref(simd, values);
                least = (on & values.simd_lt(least)).select(values, least);
                greatest = (on & values.simd_gt(greatest)).select(values, greatest);
            }
            // Adding zero turns -0 into 0, so that the order of merging cannot show.
            [least.reduce_min() + 0.0, greatest.reduce_max() + 0.0]
        })
    }

    /// The sum of the values of the voxels that are on.
    pub fn sum(&self, block: &Block) -> f64 {
        let mut values = *block;
        wide!({
            self.fill_off(&mut values, 0.0);
            values.sum()
        })
    }

    pub fn count(&self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    /// The lowest and highest offsets that are on, inclusive.
    pub fn bounds(&self) -> Option<[IVec3; 2]> {
        let plane = self.0.iter().fold(0, |all, word| all | word);
        let rows = plane.to_le_bytes();
        let occupied =
            |flags: [bool; 8]| flags.iter().rev().fold(0u8, |bits, &on| bits << 1 | u8::from(on));
        let axes = [
            occupied(self.0.map(|word| word != 0)),
            occupied(rows.map(|row| row != 0)),
            rows.iter().fold(0, |all, row| all | row),
        ];
        (plane != 0).then(|| {
            [
                IVec3::from(axes.map(|bits| bits.trailing_zeros() as i32)),
                IVec3::from(axes.map(|bits| 7 - bits.leading_zeros() as i32)),
            ]
        })
    }
}
