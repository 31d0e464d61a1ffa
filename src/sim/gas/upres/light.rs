//! Holds the light that escapes the fine flames to the simulation's.
//!
//! Planck's law is steep and soot is thick, so neither the mean temperature nor the mean emission
//! keeps it. It is measured along the six axes, block by block. By Wien's approximation a factor of
//! the light is then a shift of 1/T.

use glam::{DAffine3, DVec3, IVec3, Vec3};
use rayon::prelude::*;

use super::resample::spline_weights;
use crate::frame::{Grid, Reader};
use crate::grid::{Block, Topology, coords_within};
use crate::math::random::Random;
use crate::optics::{BLACKBODY, COLDEST_GLOW, luminance};
use crate::par;
use crate::sim::gas::soot::ramp;
use crate::simd::wide;

/// In kelvin: the slope of a blackbody's log luminance against −1/T, near 1600 K.
const WIEN_KELVIN: f32 = 24_600.0;
/// The rays that measure a frame, along each axis, unless that is under three or over sixteen across a block.
const RAYS: f64 = 20_000.0;
/// No place is made brighter or dimmer by more than this factor.
const MOST_GAIN: f64 = 8.0;
/// Gas colder than the first, in kelvin, is left as it is.
const SHIFTED_KELVIN: [f32; 2] = [500.0, COLDEST_GLOW];

/// A ray's way through one block: its transmittance, and the light that leaves by each end.
#[derive(Clone, Copy)]
struct Segment {
    through: f32,
    light: [f32; 2],
}

/// Changes the `fine` temperature. The `coarse` grids are the density and the temperature.
pub fn hold(coarse: [&Grid; 2], (density, temperature): (&Grid, &mut Grid), factor: i32) {
    let blocks = &*coarse[0].topology;
    let is_hot = |block: usize| {
        let found = coarse[1].topology.find(blocks.coords()[block]);
        found.is_some_and(|found| wide!(coarse[1].channels[0][found].peak()) > SHIFTED_KELVIN[1])
    };
    let hot = blocks.grown(&par::map(blocks.len(), is_hot));
    let count = hot.iter().filter(|&&hot| hot).count() as f64;
    if count == 0.0 {
        return;
    }
    let across = (RAYS.sqrt() / libm::cbrt(count)).clamp(3.0, 16.0) as usize;
    let space = coarse[0].index_to_world;
    let [wanted, found] = [coarse, [density, temperature]].map(|grids| escaping(grids, (blocks, &hot), space, [across, 8 * factor as usize]));
    let totals = [&wanted, &found].map(|light| light.iter().sum::<f64>());
    if totals.contains(&0.0) {
        return;
    }
    // A block of little light follows the whole.
    let floors = totals.map(|total| 1e-3 * total / count);
    let mut shifts = par::map(blocks.len(), |block| {
        let ratio = (local_mean(blocks, &wanted, block) + floors[0]) / (local_mean(blocks, &found, block) + floors[1]);
        libm::log(ratio.clamp(1.0 / MOST_GAIN, MOST_GAIN))
    });
    let reached = par::sum((0..blocks.len()).into_par_iter().map(|block| found[block] * libm::exp(local_mean(blocks, &shifts, block))));
    let rest = libm::log((totals[0] / reached).clamp(1.0 / MOST_GAIN, MOST_GAIN));
    shifts.iter_mut().for_each(|shift| *shift += rest);

    let side = 8 * factor;
    (&mut temperature.channels[0], temperature.topology.coords()).into_par_iter().for_each(|(kelvin, &leaf)| {
        let Some(block) = blocks.find(leaf.div_euclid(IVec3::splat(factor))) else { return };
        if wide!(kelvin.peak()) <= SHIFTED_KELVIN[0] {
            return;
        }
        let first = (leaf * 8).rem_euclid(IVec3::splat(side));
        let weights = first.to_array().map(|first| {
            std::array::from_fn::<_, 8, _>(|at| spline_weights((first as f32 + at as f32 + 0.5) / side as f32 - 0.5))
        });
        let mut shift = Block::ZERO;
        for column in coords_within(IVec3::ZERO, IVec3::new(2, 2, 0)) {
            let values = Vec3::from([0, 1, 2].map(|z| shifts[blocks.neighbour(block, column.with_z(z) - 1).unwrap_or(block)] as f32));
            let line = weights[2].map(|weights| values.dot(weights.into()) / WIEN_KELVIN);
            wide!(for (row, shift) in shift.rows_mut().iter_mut().enumerate() {
                let weight = weights[0][row / 8][column.x as usize] * weights[1][row % 8][column.y as usize];
                *shift = std::array::from_fn(|z| shift[z] + weight * line[z]);
            });
        }
        wide!(kelvin.update(|at, kelvin| kelvin / (1.0 - (kelvin * shift[at] * ramp(kelvin, SHIFTED_KELVIN)).min(0.5))));
    });
}

/// Over a block and its neighbours, with the weights that the B-spline has over a block.
fn local_mean(blocks: &Topology, values: &[f64], block: usize) -> f64 {
    let terms = coords_within(IVec3::NEG_ONE, IVec3::ONE).map(|offset| {
        let weight = DVec3::select(offset.cmpeq(IVec3::ZERO), DVec3::splat(2.0 / 3.0), DVec3::splat(1.0 / 6.0));
        weight.element_product() * values[blocks.neighbour(block, offset).unwrap_or(block)]
    });
    terms.sum()
}

/// The luminance from each block that gets out along the axes. `space` is that of the blocks' voxels.
/// A block has so many rays `across`, of so many `steps`.
fn escaping(grids: [&Grid; 2], (blocks, hot): (&Topology, &[bool]), space: DAffine3, [across, steps]: [usize; 2]) -> Vec<f64> {
    let mut escaped = vec![0.0; blocks.len()];
    let step_metres = (space.matrix3.x_axis.length() * 8.0 / steps as f64) as f32;
    for axis in 0..3 {
        let others = [(axis + 1) % 3, (axis + 2) % 3];
        let place = |&block: &usize| others.map(|other| blocks.coords()[block][other]);
        let mut order: Vec<usize> = (0..blocks.len()).collect();
        order.sort_by_key(place);
        let columns = order.chunk_by(|a, b| place(a) == place(b));
        let columns: Vec<&[usize]> = columns.filter(|column| column.iter().any(|&block| hot[block])).collect();
        let lights = columns.par_iter().map(|column| {
            let [mut density, mut temperature] = grids.map(|grid| Reader::new(grid, space));
            let [u, v] = place(&column[0]);
            let mut random = Random::keyed(&[axis as u64, u as u64, v as u64]);
            let mut lights = vec![0.0; column.len()];
            for ray in 0..across * across {
                let mut start = DVec3::splat(-0.5);
                for (other, cell) in others.into_iter().zip([ray / across, ray % across]) {
                    start[other] += 8.0 * (cell as f64 + f64::from(random.unit())) / across as f64;
                }
                start[axis] += f64::from(random.unit()) * 8.0 / steps as f64;
                let segment = |&block: &usize| {
                    let mut segment = Segment { through: 1.0, light: [0.0; 2] };
                    for step in 0..steps {
                        let point = (blocks.coords()[block] * 8).as_dvec3() + start + DVec3::AXES[axis] * (8.0 * step as f64 / steps as f64);
                        let depth = density.trilinear(point).x * step_metres;
                        if depth > 0.0 {
                            let through = libm::expf(-depth);
                            let kelvin = if hot[block] { temperature.trilinear(point).x } else { 0.0 };
                            let glow = luminance(BLACKBODY.radiance(kelvin)) * (1.0 - through);
                            let [back, forth] = segment.light;
                            segment.light = [back + segment.through * glow, forth * through + glow];
                            segment.through *= through;
                        }
                    }
                    segment
                };
                let segments: Vec<Segment> = column.iter().map(segment).collect();
                let mut through = [1.0; 2];
                for at in 0..column.len() {
                    for (end, at) in [at, column.len() - 1 - at].into_iter().enumerate() {
                        lights[at] += f64::from(through[end] * segments[at].light[end]);
                        through[end] *= segments[at].through;
                    }
                }
            }
            lights
        });
        for (column, lights) in columns.iter().zip(lights.collect::<Vec<_>>()) {
            column.iter().zip(lights).for_each(|(&block, light)| escaped[block] += light);
        }
    }
    escaped
}
