//! Which entries of a group's list reach each half of the group in this step.
//!
//! A list looks many steps ahead, so many of its pairs add exactly zero. Summing the density finds
//! them, and the forces leave them out, which changes no bit.

use fearless_simd::prelude::*;

use crate::sim::sph::lanes::{Floats, HALF};

/// Of one entry: a bit for each half.
#[derive(Clone, Copy, Default)]
pub struct Reach(u8);

impl Reach {
    /// From the kernel's value at each particle of the group.
    #[inline(always)]
    pub fn of<S: Simd>(weights: Floats<S>) -> Self {
        let lanes = weights.simd_gt(0.0).to_bitmask();
        Self(u8::from(lanes % (1 << HALF) != 0) | u8::from(lanes >> HALF != 0) << 1)
    }

    /// Sets `found` to the entries of a list that reach one half.
    #[inline(always)]
    pub fn select(list: &[u32], reaches: &[Self], half: usize, found: &mut Vec<u32>) {
        found.resize(list.len(), 0);
        let (slots, mut kept) = (found.as_mut_slice(), 0);
        // Keeping or overwriting each costs less than a branch that cannot be predicted.
        for (&other, reach) in list.iter().zip(reaches) {
            slots[kept] = other;
            kept += usize::from(reach.0 >> half & 1);
        }
        found.truncate(kept);
    }
}
