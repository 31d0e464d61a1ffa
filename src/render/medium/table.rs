//! A dense table of 8³ blocks, in which each empty block knows how far the emptiness reaches.

use fearless_simd::{mask32x16, prelude::*};
use glam::{IVec3, UVec3, Vec3A};

use crate::grid::coords_within;
use crate::render::lanes::{self, Floats, Indices, Triples};

/// An entry below this is an empty block, with that many layers of empty blocks around it.
pub const EMPTY_ENTRIES: u32 = 12;

pub struct BlockTable {
    /// With z fastest.
    entries: Vec<u32>,
    pub size: UVec3,
    /// Rays overshoot a cell by this many voxels, so that rounding cannot hold them in it.
    pub overshoot: f32,
}

/// Where sixteen points lie.
#[derive(Clone, Copy)]
pub struct Places<S: Simd> {
    pub block: Indices<S>,
    pub brick: Indices<S>,
    /// From 0 to 8 along each axis.
    pub within: Triples<S>,
}

impl BlockTable {
    /// `numbers` has 0 for an empty block, and counts the filled ones from 1. Their entries count
    /// from [`EMPTY_ENTRIES`]. The outermost blocks must be clear at the walls.
    pub fn new(size: UVec3, mut numbers: Vec<u32>) -> Self {
        let clearances = clearances(size, &numbers, EMPTY_ENTRIES as u8);
        for (entry, clearance) in numbers.iter_mut().zip(clearances) {
            *entry = if *entry == 0 { clearance.into() } else { *entry + EMPTY_ENTRIES } - 1;
        }
        let overshoot = (size.max_element() as f32 * 8.0 * 4.0 * f32::EPSILON).max(1e-4);
        Self { entries: numbers, size, overshoot }
    }

    pub fn block_count(&self) -> usize {
        self.entries.len()
    }

    #[inline]
    pub fn block_number(&self, block: UVec3) -> usize {
        ((block.x * self.size.y + block.y) * self.size.z + block.z) as usize
    }

    #[inline]
    pub fn entry(&self, block: UVec3) -> u32 {
        self.entries[self.block_number(block)]
    }

    pub fn filled_blocks(&self) -> impl Iterator<Item = UVec3> {
        let blocks = coords_within(IVec3::ZERO, self.size.as_ivec3() - 1).zip(&self.entries);
        blocks.filter(|block| *block.1 >= EMPTY_ENTRIES).map(|block| block.0.as_uvec3())
    }

    /// A point's block and its place in it. Points outside the table land in its border, a
    /// voxel from its wall: on the wall, a ray that is leaving would have no room for a step.
    #[inline]
    pub fn block_at(&self, point: Vec3A) -> (UVec3, Vec3A) {
        let point = point.max(Vec3A::ONE).min(self.size.as_vec3a() * 8.0 - 1.0);
        let block = (point * 0.125).as_ivec3();
        (block.as_uvec3(), point - block.as_vec3a() * 8.0)
    }

    /// [`Self::block_at`] for sixteen points.
    #[inline(always)]
    pub fn locate<S: Simd>(&self, point: Triples<S>) -> Places<S> {
        let point = point.clamp(1.0, self.size.as_vec3a() * 8.0 - 1.0);
        let (x, within_x) = lanes::split(point.x * 0.125);
        let (y, within_y) = lanes::split(point.y * 0.125);
        let (z, within_z) = lanes::split(point.z * 0.125);
        let block = (x * self.size.y + y) * self.size.z + z;
        Places {
            block,
            brick: lanes::gather(&self.entries, block),
            within: Triples { x: within_x * 8.0, y: within_y * 8.0, z: within_z * 8.0 },
        }
    }

    /// How far each ray stays in its 4³ cell, or in the cube of empty blocks around it. Lanes that
    /// are `whole` stay in their block.
    #[inline(always)]
    pub fn exit_distances<S: Simd>(
        &self,
        places: &Places<S>,
        inverse_direction: Triples<S>,
        whole: mask32x16<S>,
    ) -> Floats<S> {
        let simd = places.brick.simd;
        let brick = lanes::to_floats(places.brick);
        let empty = brick.simd_lt(EMPTY_ENTRIES as f32);
        let (zero, two) = (Floats::splat(simd, 0.0), Floats::splat(simd, 2.0));
        let half = empty.select(brick * 8.0 + 4.0, whole.select(two + 2.0, two)) + self.overshoot;
        let to_middle = (empty | whole).select(zero, two);
        let mut exit = Floats::splat(simd, f32::MAX);
        let (Triples { x, y, z }, inverse) = (places.within, inverse_direction);
        for (within, inverse) in [(x, inverse.x), (y, inverse.y), (z, inverse.z)] {
            let from_middle = within - 4.0 - to_middle.copysign(within - 4.0);
            exit = exit.min(half * inverse.abs() - from_middle * inverse);
        }
        exit
    }

    /// The same for one ray in an empty block with this `entry`.
    #[inline]
    pub fn empty_distance(&self, entry: u32, within: Vec3A, direction: Vec3A) -> f32 {
        let inverse = 1.0 / direction.abs().max(Vec3A::splat(1e-30)).copysign(direction);
        let half = entry as f32 * 8.0 + 4.0 + self.overshoot;
        (half * inverse.abs() - (within - 4.0) * inverse).min_element()
    }
}

/// From where a table locates a point below its low walls, to where the point is. A brick holds
/// its upper faces, so that a block of the low border need not be clear all through.
#[inline(always)]
pub fn undershoot<S: Simd>(point: Triples<S>) -> Triples<S> {
    let Triples { x, y, z } = point;
    Triples { x: (x - 1.0).min(0.0), y: (y - 1.0).min(0.0), z: (z - 1.0).min(0.0) }
}

/// One over each component, kept finite.
#[inline(always)]
pub fn inverse<S: Simd>(direction: Triples<S>) -> Triples<S> {
    let one = Floats::splat(direction.x.simd, 1.0);
    Triples {
        x: one / direction.x.abs().max(1e-30).copysign(direction.x),
        y: one / direction.y.abs().max(1e-30).copysign(direction.y),
        z: one / direction.z.abs().max(1e-30).copysign(direction.z),
    }
}

/// Each block's Chebyshev distance to a filled one, in blocks, up to `most`.
fn clearances(size: UVec3, numbers: &[u32], most: u8) -> Vec<u8> {
    let mut clearance: Vec<u8> =
        numbers.iter().map(|&number| if number == 0 { most } else { 0 }).collect();
    // This metric separates by axis. Wrapping into the next row can only shorten a distance.
    for stride in [size.y * size.z, size.z, 1] {
        let before = clearance.clone();
        for reach in 1..most {
            let shift = (usize::from(reach) * stride as usize).min(before.len());
            for (near, &far) in clearance.iter_mut().zip(&before[shift..]) {
                *near = far.max(reach).min(*near);
            }
            for (near, &far) in clearance[shift..].iter_mut().zip(&before) {
                *near = far.max(reach).min(*near);
            }
        }
    }
    clearance
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ray_outside_the_table_has_room_for_a_voxel_in_any_direction() {
        let table =
            BlockTable::new(UVec3::splat(3), (0..27).map(|at| u32::from(at == 13)).collect());
        for side in coords_within(IVec3::NEG_ONE, IVec3::ONE).filter(|side| *side != IVec3::ZERO) {
            let (block, within) = table.block_at(12.0 + side.as_vec3a() * 40.0);
            for direction in [side, -side].map(|side| side.as_vec3a().normalize()) {
                assert!(
                    table.empty_distance(table.entry(block), within, direction) >= 1.0,
                    "{side}"
                );
            }
        }
    }
}
