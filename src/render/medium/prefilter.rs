//! Prepares a temperature grid for the quadratic B-spline, which would otherwise cool a flame.
//!
//! Planck's law is so steep that a peak lowered by 3 % loses a third of its light.

use std::sync::Arc;

use glam::{DAffine3, IVec3};

use super::glow::UNSET;
use crate::frame::{Grid, Reader};
use crate::grid::{Block, Topology, coords_within, voxel_offset};
use crate::optics::COLDEST_GLOW;
use crate::par;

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
        let (corner, mut patch) = (topology.coords()[block] * 8, [0.0; SIDE * SIDE * SIDE]);
        let mut reader = Reader::new(grid, DAffine3::IDENTITY);
        let voxels = coords_within(corner - MARGIN, corner + 7 + MARGIN);
        for (value, voxel) in patch.iter_mut().zip(voxels) {
            *value = reader.active(voxel).map_or(0.0, |found| found.x.max(0.0));
        }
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
        let strides = IVec3::from(STRIDES.map(|stride| stride as i32));
        Block::from_fn(|voxel| patch[(voxel_offset(voxel) + MARGIN).dot(strides) as usize])
    });
    Grid::all_active(&grid.name, grid.index_to_world, &topology, values)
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
