//! Gives a carried grid the sharpness of the frames around it. Interpolating and blending smooth it,
//! and a film would pulse between whole frames and the others.

use rayon::prelude::*;

use super::Between;
use crate::frame::Grid;
use crate::grid::{Block, Side};
use crate::par;
use crate::simd::{max, min, wide};

/// An unsharp mask of this gain undoes the mean of a voxel's six neighbours.
const MOST_GAIN: f64 = 1.0 / 6.0;

/// `frames` and `carried` are scalar, with 0 in their inactive voxels. It makes no new extremes.
pub fn restore(carried: &mut Grid, frames: &[Grid; 2], between: Between) {
    let wanted = between.lerp(frames.each_ref().map(|grid| roughness(grid)[0].sqrt()));
    let [slopes, details] = roughness(carried);
    // A gain g multiplies the slopes of a single wavelength by 1 + g × details / slopes.
    let gain = ((wanted / slopes.sqrt() - 1.0) * slopes / details).min(MOST_GAIN) as f32;
    if !(details > 0.0 && gain > 0.0) {
        return;
    }
    carried.channels[0] = par::map(carried.topology.len(), |block| {
        let ([mut sharp, least, most], own) = (detail(carried, block), &carried.channels[0][block]);
        wide!(sharp.update(|at, detail| min(max(own[at] + gain * detail, least[at]), most[at])));
        carried.active[block].fill_off(&mut sharp, 0.0);
        sharp
    });
}

/// The sums of the squares of the gradient and of the Laplacian, in voxels.
fn roughness(grid: &Grid) -> [f64; 2] {
    par::sums((0..grid.topology.len()).into_par_iter().map(|block| {
        let [detail, ..] = detail(grid, block);
        // Summing by parts turns the first into this.
        wide!([detail.dot(&grid.channels[0][block]), detail.dot(&detail)])
    }))
}

/// Minus the Laplacian, and the least and the greatest of each voxel and its six neighbours.
fn detail(grid: &Grid, block: usize) -> [Block; 3] {
    let own = &grid.channels[0][block];
    let [mut detail, mut least, mut most] = [Block::ZERO, *own, *own];
    for side in Side::ALL {
        let next = grid.topology.adjacent(&grid.channels[0], block, side, 0.0);
        wide!({
            detail.update(|at, sum| sum + (own[at] - next[at]));
            least.update(|at, least| min(least, next[at]));
            most.update(|at, most| max(most, next[at]));
        });
    }
    [detail, least, most]
}
