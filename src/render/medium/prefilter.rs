//! Prepares a temperature grid for the quadratic B-spline, which would otherwise cool a flame.
//!
//! Planck's law is so steep that a peak lowered by 3 % loses a third of its light.

use std::sync::Arc;

use glam::IVec3;

use super::glow::UNSET;
use crate::frame::Grid;
use crate::grid::{Block, Topology, coords_within, voxel_index, voxel_offset};
use crate::optics::COLDEST_GLOW;
use crate::par;
use crate::simd;

/// The weight of each neighbour in the sharpening. It takes the spline's variance of 1/4 voxel²
/// down to that of the linear interpolation which it replaces.
const SHARPENING: f32 = 1.0 / 16.0;
/// Voxels around a block: two that temperature is carried into, and one to sharpen by.
const MARGIN: i32 = 3;
const SIDE: usize = 8 + 2 * MARGIN as usize;
const STRIDES: [usize; 3] = [SIDE * SIDE, SIDE, 1];

type Patch = [f32; SIDE * SIDE * SIDE];

/// The blocks in and beside those that glow: sharpened, and extrapolated into voxels that have no
/// temperature, so that no 0 K is mixed in. `scale` turns its values into kelvin.
pub fn prefiltered(grid: &Grid, scale: f32) -> Grid {
    let blocks = grid.topology.coords().iter().zip(&grid.channels[0]);
    let hot = blocks.filter(|(_, values)| values.peak() * scale > COLDEST_GLOW);
    let around = hot.flat_map(|(coord, _)| coords_within(coord - 1, coord + 1));
    let topology = Arc::new(Topology::new(around.collect()));
    let unset = UNSET / scale;
    let values = par::map(topology.len(), |block| {
        let mut patch = patch_around(grid, topology.coords()[block]);
        if patch.iter().any(|&value| value < unset) {
            for _ in 1..MARGIN {
                filter(&mut patch, |own, [a, b]| match (a < unset, b < unset) {
                    _ if own >= unset => own,
                    (false, false) => (a + b) / 2.0,
                    _ => a.max(b),
                });
            }
        }
        filter(&mut patch, |own, [a, b]| {
            let is_set = (own >= unset) & (a >= unset) & (b >= unset);
            if is_set { (own + SHARPENING * (2.0 * own - a - b)).max(own / 2.0) } else { own }
        });
        Block::from_fn(|voxel| patch[index_of(voxel_offset(voxel) + MARGIN)])
    });
    Grid::all_active(&grid.name, grid.index_to_world, &topology, values)
}

/// The active values in and around a block, and 0 elsewhere.
fn patch_around(grid: &Grid, block: IVec3) -> Patch {
    let mut patch = [0.0; SIDE * SIDE * SIDE];
    for offset in coords_within(IVec3::NEG_ONE, IVec3::ONE) {
        let Some(found) = grid.topology.find(block + offset) else { continue };
        let (values, active, corner) =
            (&grid.channels[0][found], &grid.active[found], offset * 8 + MARGIN);
        let (low, end) = (corner.max(IVec3::ZERO), (corner + 8).min(IVec3::splat(SIDE as i32)));
        for row in coords_within(low, (end - 1).with_z(low.z)) {
            let slots = &mut patch[index_of(row)..][..(end.z - low.z) as usize];
            for (slot, voxel) in slots.iter_mut().zip(voxel_index(row - corner)..) {
                *slot = if active.get(voxel) { simd::max(values[voxel], 0.0) } else { 0.0 };
            }
        }
    }
    patch
}

#[inline(always)]
fn index_of(voxel: IVec3) -> usize {
    voxel.as_usizevec3().dot(STRIDES.into())
}

/// Along each axis in turn, gives each value that of itself and its two neighbours. It spoils the
/// outermost layer that was still good.
#[inline(always)]
fn filter(patch: &mut Patch, kernel: impl Fn(f32, [f32; 2]) -> f32) {
    for stride in STRIDES {
        let before = *patch;
        let neighbours = before.iter().zip(&before[2 * stride..]);
        for (value, (&a, &b)) in patch[stride..].iter_mut().zip(neighbours) {
            *value = kernel(*value, [a, b]);
        }
    }
}
