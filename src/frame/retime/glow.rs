//! Gives a carried flame the light of the frames around it. Planck's law is steep, so a blend that
//! keeps the mean temperature is dimmer, and a film would flicker.

use rayon::prelude::*;

use super::{Air, Between};
use crate::frame::{Grid, Reader};
use crate::grid::{Block, Field, Side, Topology, VOXELS};
use crate::optics::{BLACKBODY, COLDEST_GLOW, luminance};
use crate::par;
use crate::simd::{max, wide};

const BINS: usize = 1024;
const BLOCKS_PER_TASK: usize = 256;
/// Limits on the factor for how far a voxel is above the coldest glow.
const GAINS: [f32; 2] = [0.5, 2.0];

/// The grids that decide a flame's light.
#[derive(Clone, Copy)]
pub struct Flame<'a> {
    pub soot: &'a Grid,
    /// It only hides the soot.
    pub dust: Option<&'a Grid>,
    /// The temperature less [`Air::floor`].
    pub heat: &'a Grid,
}

/// The change to each value of `carried.heat` that gives it the light between that of the `frames`.
/// It makes none hotter than their hottest. `None` if they are dark.
pub fn correction(
    carried: Flame,
    frames: [Flame; 2],
    between: Between,
    air: &Air,
) -> Option<impl Fn(f32) -> f32 + Sync + use<>> {
    let coldest = COLDEST_GLOW / air.kelvin_per_unit - air.floor();
    let peaks = frames.iter().filter_map(|flame| flame.heat.range(0)).map(|range| range[1]);
    let hottest = peaks.reduce(f32::max).filter(|&peak| peak > coldest)?;
    let heated = move |heat: f32, gain: f32| (coldest + (heat - coldest) * gain).min(hottest);
    let light = |areas: &[f64], gain: f32| -> f64 {
        let light_of = |(bin, area): (usize, &f64)| {
            let heat = coldest + (hottest - coldest) * (bin as f32 + 0.5) / BINS as f32;
            let kelvin = (heated(heat, gain) + air.floor()) * air.kelvin_per_unit;
            area * f64::from(luminance(BLACKBODY.radiance(kelvin)))
        };
        areas.iter().enumerate().map(light_of).sum()
    };
    let areas = |flame: Flame| flame.areas([coldest, hottest], air.density_scale);
    let (wanted, own) =
        (between.lerp(frames.map(|flame| light(&areas(flame), 1.0))), areas(carried));
    let [mut low, mut high] = GAINS;
    for _ in 0..16 {
        let gain = low.midpoint(high);
        *if light(&own, gain) < wanted { &mut low } else { &mut high } = gain;
    }
    (wanted > 0.0).then_some(move |heat| if heat > coldest { heated(heat, low) } else { heat })
}

impl Flame<'_> {
    /// The area of soot that is seen along the six directions of the axes, in even bins of `heat`.
    fn areas(self, [coldest, hottest]: [f32; 2], density_scale: f32) -> Vec<f64> {
        let (topology, to_world) = (&*self.heat.topology, self.heat.index_to_world);
        let voxel = libm::cbrt(to_world.matrix3.determinant().abs());
        // Across a voxel.
        let optical_depths = |grid: &Grid| {
            let depths = topology.coords().par_iter().map(|&coord| {
                let [mut depths, ..] = Reader::new(grid, to_world).block(coord);
                wide!(depths.update(|_, density| max(density * density_scale * voxel as f32, 0.0)));
                depths
            });
            between_voxels(topology, &depths.collect::<Field>())
        };
        let soot = optical_depths(self.soot);
        let mut both = self.dust.map(optical_depths);
        for both in both.iter_mut() {
            (both, &soot)
                .into_par_iter()
                .for_each(|(both, soot)| both.update(|at, dust| dust + soot[at]));
        }
        let depths = both.as_ref().unwrap_or(&soot);
        let outer = [0, 1, 2].map(|axis| depths_beyond(topology, depths, axis));
        let heats = between_voxels(topology, &self.heat.channels[0]);

        let parts = (0..topology.len()).into_par_iter().chunks(BLOCKS_PER_TASK).map(|blocks| {
            let mut areas = vec![0.0; BINS];
            for block in blocks.into_iter().filter(|&block| heats[block].range()[1] > coldest) {
                let seen = visibility(&depths[block], outer.each_ref().map(|all| &all[block]));
                for at in (0..VOXELS).filter(|&at| heats[block][at] > coldest) {
                    let bin = (heats[block][at] - coldest) / (hottest - coldest) * BINS as f32;
                    areas[(bin as usize).min(BINS - 1)] += f64::from(soot[block][at] * seen[at]);
                }
            }
            areas
        });
        let parts: Vec<Vec<f64>> = parts.collect();
        (0..BINS)
            .map(|bin| voxel * voxel * parts.iter().map(|areas| areas[bin]).sum::<f64>())
            .collect()
    }
}

/// A renderer interpolates between voxels, which cools a flame's skin. The Gauss point of each cell
/// smooths as much as its samples do in the mean.
fn between_voxels(topology: &Topology, field: &Field) -> Field {
    let gauss = 0.5 - 0.5 / 3f32.sqrt();
    let along = |field: &Field, axis: usize| {
        par::map(topology.len(), |block| {
            let (own, mut next) =
                (&field[block], topology.adjacent(field, block, Side::high(axis), 0.0));
            wide!(next.update(|at, next| own[at] + (next - own[at]) * gauss));
            next
        })
    };
    along(&along(&along(field, 0), 1), 2)
}

/// A number for each of a block's 64 lines along an axis.
type Lines = [f32; 64];

/// The voxels of such a line, from low to high.
fn line(axis: usize, number: usize) -> impl DoubleEndedIterator<Item = usize> + Clone {
    let stride = [64, 8, 1][axis];
    (0..8).map(move |step| (number / stride * 8 + step) * stride + number % stride)
}

/// For each block, the optical depth of all the blocks below it along an axis, and of those above.
fn depths_beyond(topology: &Topology, depths: &Field, axis: usize) -> Vec<[Lines; 2]> {
    let own: Vec<Lines> = par::map(depths.len(), |block| {
        std::array::from_fn(|number| line(axis, number).map(|at| depths[block][at]).sum())
    });
    let place = |&block: &usize| [1, 2, 0].map(|turn| topology.coords()[block][(axis + turn) % 3]);
    let mut order: Vec<usize> = (0..own.len()).collect();
    order.par_sort_unstable_by_key(place);
    let mut beyond = vec![[[0.0; 64]; 2]; own.len()];
    for column in order.chunk_by(|a, b| place(a)[..2] == place(b)[..2]) {
        let upwards = column.windows(2).map(|pair| (0, pair[0], pair[1]));
        let downwards = column.windows(2).rev().map(|pair| (1, pair[1], pair[0]));
        for (side, from, to) in upwards.chain(downwards) {
            beyond[to][side] = std::array::from_fn(|at| beyond[from][side][at] + own[from][at]);
        }
    }
    beyond
}

/// The sum over the six directions of the share of each voxel's light that gets out.
fn visibility(depths: &Block, beyond: [&[Lines; 2]; 3]) -> Block {
    let (mut seen, mut ahead) = (Block::ZERO, Block::ZERO);
    for (axis, side) in [0, 1, 2].into_iter().flat_map(|axis| [(axis, 0), (axis, 1)]) {
        for (number, &outside) in beyond[axis][side].iter().enumerate() {
            let step = |depth: f32, at: usize| {
                ahead[at] = depth;
                depth + depths[at]
            };
            match side {
                0 => line(axis, number).fold(outside, step),
                _ => line(axis, number).rfold(outside, step),
            };
        }
        wide!(seen.update(|at, sum| sum + transmittance(ahead[at])));
    }
    // A voxel hides some of itself: (1 - exp(-x)) / x, by a Padé approximant.
    wide!(seen.update(|at, sum| {
        let depth = depths[at];
        sum * (6.0 + depth) / (6.0 + depth * (4.0 + depth))
    }));
    seen
}

/// exp(-`depth`) to within 0.003, in a form that vectorises.
#[inline(always)]
fn transmittance(depth: f32) -> f32 {
    let eighth = 1.0 / (1.0 + depth * (1.0 / 8.0 + depth / 128.0));
    let half = (eighth * eighth) * (eighth * eighth);
    half * half
}
