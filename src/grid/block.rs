//! The values and the active flags of one 8³ block.

use std::ops::{Deref, DerefMut};

use bytemuck::{Pod, Zeroable};
use glam::IVec3;

pub const SIDE: i32 = 8;
pub const VOXELS: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C, align(64))]
pub struct Block(pub [f32; VOXELS]);

/// One block of values for each block of a [`super::Topology`], in its order.
pub type Field = Vec<Block>;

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
