//! Holds the light that escapes the fine flames to the simulation's.
//!
//! Planck's law is steep and soot is thick, so neither the mean temperature nor the mean emission
//! keeps it. It is measured along the six axes, block by block. By Wien's approximation a factor of
//! the light is then a shift of 1/T.

use glam::{DVec3, IVec3, Vec3};
use rayon::prelude::*;

use super::leaf::leaf_number;
use super::resample::spline_weights;
use crate::frame::Grid;
use crate::grid::{Block, Topology, coords_within};
use crate::math::random::Random;
use crate::optics::{BLACKBODY, COLDEST_GLOW, luminance};
use crate::par;
use crate::sim::gas::soot::ramp;
use crate::simd::{max, share_within, wide};

/// In kelvin: the slope of a blackbody's log luminance against −1/T, near 1600 K.
const WIEN_KELVIN: f32 = 24_600.0;
/// The rays that measure a frame, along each axis, unless that is under three or over sixteen across a block.
const RAYS: f64 = 20_000.0;
/// No place is made brighter or dimmer by more than this factor.
const MOST_GAIN: f64 = 8.0;
/// Of Richardson-Lucy deconvolution. A block with less than this share of the mean light follows the whole.
const ROUNDS: usize = 3;
const DIM: f64 = 0.4;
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
    let [wanted, found] = [(coarse, 1), ([density, temperature], factor)]
        .map(|(grids, own)| escaping(grids, own, (blocks, &hot), [across, 8 * factor as usize]));
    let totals = [&wanted, &found].map(|light| light.iter().sum::<f64>());
    if totals.contains(&0.0) {
        return;
    }
    let (wanted, mut shifts) = (
        par::map(blocks.len(), |block| local_mean(blocks, &wanted, block)),
        vec![0.0; blocks.len()],
    );
    let reached = |shifts: &[f64]| {
        par::map(blocks.len(), |block| found[block] * libm::exp(local_mean(blocks, shifts, block)))
    };
    let most = libm::log(MOST_GAIN);
    for _ in 0..ROUNDS {
        let found = reached(&shifts);
        let floors = [totals[0], found.iter().sum()].map(|total| DIM * total / count);
        shifts.par_iter_mut().enumerate().for_each(|(block, shift)| {
            let ratio =
                (wanted[block] + floors[0]) / (local_mean(blocks, &found, block) + floors[1]);
            *shift = (*shift + libm::log(ratio)).clamp(-most, most);
        });
    }
    let reached: f64 = reached(&shifts).iter().sum();
    let rest = libm::log((totals[0] / reached).clamp(1.0 / MOST_GAIN, MOST_GAIN));
    shifts.iter_mut().for_each(|shift| *shift += rest);

    let side = 8 * factor;
    (&mut temperature.channels[0], temperature.topology.coords()).into_par_iter().for_each(
        |(kelvin, &leaf)| {
            let Some(block) = blocks.find(leaf.div_euclid(IVec3::splat(factor))) else { return };
            if wide!(kelvin.peak()) <= SHIFTED_KELVIN[0] {
                return;
            }
            let first = (leaf * 8).rem_euclid(IVec3::splat(side));
            let weights = first.to_array().map(|first| {
                std::array::from_fn::<_, 8, _>(|at| {
                    spline_weights((first as f32 + at as f32 + 0.5) / side as f32 - 0.5)
                })
            });
            let mut shift = Block::ZERO;
            for column in coords_within(IVec3::ZERO, IVec3::new(2, 2, 0)) {
                let values = Vec3::from([0, 1, 2].map(|z| {
                    shifts[blocks.neighbour(block, column.with_z(z) - 1).unwrap_or(block)] as f32
                }));
                let line = weights[2].map(|weights| values.dot(weights.into()));
                wide!(for (row, shift) in shift.rows_mut().iter_mut().enumerate() {
                    let weight = weights[0][row / 8][column.x as usize]
                        * weights[1][row % 8][column.y as usize];
                    *shift = std::array::from_fn(|z| shift[z] + weight * line[z]);
                });
            }
            wide!(kelvin.update(|at, kelvin| brightened(kelvin, shift[at])));
        },
    );
}

/// The temperature at which the logarithm of the luminance is `shift` more.
#[inline(always)]
pub fn brightened(kelvin: f32, shift: f32) -> f32 {
    kelvin / max(1.0 - kelvin / WIEN_KELVIN * shift * ramp(kelvin, SHIFTED_KELVIN), 0.5)
}

/// Over a block and its neighbours, with the weights that the B-spline has over a block.
fn local_mean(blocks: &Topology, values: &[f64], block: usize) -> f64 {
    let terms = coords_within(IVec3::NEG_ONE, IVec3::ONE).map(|offset| {
        let weight = DVec3::select(
            offset.cmpeq(IVec3::ZERO),
            DVec3::splat(2.0 / 3.0),
            DVec3::splat(1.0 / 6.0),
        );
        weight.element_product() * values[blocks.neighbour(block, offset).unwrap_or(block)]
    });
    terms.sum()
}

/// The luminance from each block that gets out along the axes. The grids have `factor` voxels to one of
/// the blocks'. A block has so many rays `across`, of so many `steps`.
fn escaping(
    grids: [&Grid; 2],
    factor: i32,
    (blocks, hot): (&Topology, &[bool]),
    [across, steps]: [usize; 2],
) -> Vec<f64> {
    let step_metres = (grids[0].index_to_world.matrix3.x_axis.length() * f64::from(8 * factor))
        as f32
        / steps as f32;
    let segments = par::map(blocks.len(), |block| {
        let coord = blocks.coords()[block];
        let [density, temperature] = grids.map(|grid| Surroundings::new(grid, coord, factor));
        let (mut depths, mut kelvins) = (vec![0.0; steps], vec![0.0; steps]);
        let rays = (0..3).flat_map(|axis| (0..across * across).map(move |ray| (axis, ray)));
        let segments = rays.map(|(axis, ray)| {
            let [u, v] = column(coord, axis);
            let mut random = Random::keyed(&[axis as u64, u as u64, v as u64, ray as u64]);
            let [a, b] = [ray / across, ray % across]
                .map(|cell| (cell as f32 + random.unit()) / across as f32);
            let start = [random.unit() / steps as f32, a, b];
            density.line(axis, start, &mut depths);
            if hot[block] {
                temperature.line(axis, start, &mut kelvins);
            }
            let mut segment = Segment { through: 1.0, light: [0.0; 2] };
            for (extinction, &kelvin) in depths.iter().zip(&kelvins).filter(|step| *step.0 > 0.0) {
                let (opacity, [back, forth]) =
                    (share_within(extinction * step_metres), segment.light);
                let glow = luminance(BLACKBODY.radiance(kelvin)) * opacity;
                segment.light = [back + segment.through * glow, forth * (1.0 - opacity) + glow];
                segment.through *= 1.0 - opacity;
            }
            segment
        });
        segments.collect::<Vec<Segment>>()
    });
    let mut escaped = vec![0.0; blocks.len()];
    for axis in 0..3 {
        let place = |&block: &usize| column(blocks.coords()[block], axis);
        let mut order: Vec<usize> = (0..blocks.len()).collect();
        order.sort_by_key(place);
        for column in order.chunk_by(|a, b| place(a) == place(b)) {
            for ray in 0..across * across {
                let segment = |block: usize| segments[block][axis * across * across + ray];
                let mut through = [1.0; 2];
                for (&near, &far) in column.iter().zip(column.iter().rev()) {
                    for (end, block) in [near, far].into_iter().enumerate() {
                        escaped[block] += f64::from(through[end] * segment(block).light[end]);
                        through[end] *= segment(block).through;
                    }
                }
            }
        }
    }
    escaped
}

/// A block's place across an axis.
fn column(coord: IVec3, axis: usize) -> [i32; 2] {
    [coord[(axis + 1) % 3], coord[(axis + 2) % 3]]
}

/// A grid's leaves in and around one coarse block. Its inactive voxels hold 0.
struct Surroundings<'a> {
    leaves: Vec<Option<&'a Block>>,
    factor: i32,
}

impl<'a> Surroundings<'a> {
    fn new(grid: &'a Grid, coord: IVec3, factor: i32) -> Self {
        let leaves = coords_within(coord * factor - 1, (coord + 1) * factor);
        Self {
            leaves: leaves.map(|leaf| Some(&grid.channels[0][grid.topology.find(leaf)?])).collect(),
            factor,
        }
    }

    /// Interpolates as the renderer does, at even steps across the block. `start` is in the block's widths,
    /// along the axis and then the other two.
    fn line(&self, axis: usize, start: [f32; 3], values: &mut [f32]) {
        let (side, axes) = (8.0 * self.factor as f32, [axis, (axis + 1) % 3, (axis + 2) % 3]);
        let [first, u, v] = start.map(|share| share * side + 7.5);
        let (strides, count) = (axes.map(|axis| 64 >> (3 * axis)), self.factor + 2);
        let mut line = [[0.0; 8]; 6];
        for (a, b) in
            [(0, 0), (0, 1), (1, 0), (1, 1)].map(|(a, b)| (u as usize + a, v as usize + b))
        {
            let weight = (1.0 - (u - a as f32).abs()) * (1.0 - (v - b as f32).abs());
            for (along, line) in (0..count).zip(&mut line) {
                let mut place = IVec3::ZERO;
                (place[axes[0]], place[axes[1]], place[axes[2]]) =
                    (along, a as i32 / 8, b as i32 / 8);
                let Some(leaf) = self.leaves[leaf_number(place, count)] else { continue };
                let corner = a % 8 * strides[1] + b % 8 * strides[2];
                (0..8).for_each(|at| line[at] += weight * leaf[corner + at * strides[0]]);
            }
        }
        let (line, spacing) = (line.as_flattened(), side / values.len() as f32);
        for (step, value) in values.iter_mut().enumerate() {
            let point = first + spacing * step as f32;
            let [low, high] = [line[point as usize], line[point as usize + 1]];
            *value = low + (high - low) * (point - point as usize as f32);
        }
    }
}
