//! Holds the local means of the fine fields to the coarse ones.
//!
//! The correction is a smooth factor, so clear air stays clear and edges stay sharp. It is one step
//! of Richardson-Lucy deconvolution (Richardson 1972; Lucy 1974), which keeps the total. Only what a
//! source gives, and what no such factor can make up, is added.

use fearless_simd::{f32x8, prelude::*};
use glam::{DVec3, IVec3};
use rayon::prelude::*;

use super::advect;
use super::leaf::{DUST, FIELDS, HEAT, Leaf, SMOKE, Tile, leaf_offset};
use super::resample::Prolongation;
use super::targets::Targets;
use crate::grid::{Block, Field, Mask, OFFSETS, Side, Topology};
use crate::math::noise::{split, value_noises};
use crate::par;
use crate::sim::gas::scratch::Scratch;
use crate::simd::{max, min, wide};

/// In one step. What is still lacking is added.
const MOST_GAIN: f32 = 3.0;
/// How far the gain may take a value, over the coarse one.
const HEADROOM: f32 = 3.0;
/// And a flame's heat, over the greatest in the cells around: its glow is so steep.
const FLAME_HEADROOM: f32 = 1.1;
/// The width of the patches in which an uneven source gives its smoke, in coarse voxels, and the gain of
/// their noise before it is clipped.
const PATCH_SIZE: f32 = 1.5;
const PATCH_CONTRAST: f32 = 4.0;

/// A fine field becomes `gain` times itself plus `added`. The gain takes no value past the `ceiling`, or a
/// stray wisp would grow into a knot.
pub struct Correction {
    gain: Field,
    ceiling: Field,
    added: Field,
}

impl Correction {
    /// `means` are the fine field's in each coarse cell, and `covered` is how much of each a source reached.
    pub fn new(
        topology: &Topology,
        [target, covered]: [&Field; 2],
        mut means: Field,
        scratch: &mut Scratch,
    ) -> Self {
        let [mut added, mut wanted] = scratch.take(topology.len());
        (&mut added, &mut wanted, &mut means, target, covered).into_par_iter().for_each(
            |(added, wanted, means, target, covered)| {
                wide!({
                    wanted.update(|at, _| target[at].abs());
                    added.update(|at, _| covered[at] * max(wanted[at] - means[at].abs(), 0.0));
                    means.update(|at, mean| mean.abs() + added[at]);
                });
            },
        );
        let [mut wanted, mut found] =
            [wanted, means].map(|field| scratch.smoothed(topology, field, 1));
        let [mut ceiling] = scratch.take(topology.len());
        (&mut wanted, &mut found, &mut ceiling, target).into_par_iter().for_each(
            |(wanted, found, ceiling, target)| {
                wide!({
                    ceiling.update(|at, _| HEADROOM * max(wanted[at], target[at].abs()));
                    let lacking = Block::from_fn(|at| {
                        max(wanted[at] - MOST_GAIN * found[at], 0.0) / max(wanted[at], 1e-30)
                    });
                    found.update(|at, found| min(wanted[at] / max(found, 1e-30), MOST_GAIN));
                    *wanted = lacking;
                });
            },
        );
        let [lacking, gain] = [wanted, found].map(|field| scratch.smoothed(topology, field, 1));
        (&mut added, &lacking, &gain, target).into_par_iter().for_each(
            |(added, lacking, gain, target)| {
                wide!(
                    added.update(|at, added| (added * gain[at]).copysign(target[at])
                        + lacking[at] * target[at])
                );
            },
        );
        scratch.give([lacking]);
        Self { gain, ceiling, added }
    }

    /// Lets the edge of a flame be as hot as its inside, and no hotter.
    pub fn limit_to_flames(&mut self, topology: &Topology, heat: &Field, scratch: &mut Scratch) {
        let [mut hottest, mut next] = scratch.take(topology.len());
        for axis in 0..3 {
            let field = if axis == 0 { heat } else { &hottest };
            next.par_iter_mut().enumerate().for_each(|(block, next)| {
                let [low, high] = [Side::low(axis), Side::high(axis)]
                    .map(|side| topology.adjacent(field, block, side, 0.0));
                wide!(next.update(|at, _| {
                    max(field[block][at].abs(), max(low[at].abs(), high[at].abs()))
                }));
            });
            std::mem::swap(&mut hottest, &mut next);
        }
        (&mut self.ceiling, &hottest).into_par_iter().for_each(|(ceiling, hottest)| {
            wide!(ceiling.update(|at, ceiling| min(ceiling, FLAME_HEADROOM * hottest[at])));
        });
        scratch.give([hottest, next]);
    }

    /// Replaces a `share` of the fine field in each cell with the smooth `target`.
    pub fn relax(&mut self, target: &Field, share: &Field) {
        (&mut self.gain, &mut self.added, target, share).into_par_iter().for_each(
            |(gain, added, target, share)| {
                wide!({
                    gain.update(|at, gain| gain * (1.0 - share[at]));
                    added.update(|at, added| added + share[at] * (target[at] - added));
                });
            },
        );
    }

    pub fn into_fields(self) -> [Field; 3] {
        [self.gain, self.ceiling, self.added]
    }
}

/// All that is applied to the tiles after their advection.
pub struct Hold<'a> {
    pub topology: &'a Topology,
    pub factor: i32,
    pub targets: &'a Targets,
    /// `None` for a field that is 0 everywhere.
    pub corrections: [Option<Correction>; FIELDS],
    /// 1 in the cells of gas that hold anything, and 0 in objects and in clear air.
    pub support: Field,
    /// How patchy what is added is, from 0 to 1, and where that noise lies now.
    pub patchiness: &'a Field,
    pub noise_origin: DVec3,
    pub units: [f32; FIELDS],
}

impl Hold<'_> {
    pub fn support(targets: &Targets, gas: &[Mask]) -> Field {
        par::map(gas.len(), |block| {
            let [smoke, heat, dust] =
                [SMOKE, HEAT, DUST].map(|field| &targets.fields[field][block]);
            wide!({
                let mut support =
                    Block::from_fn(|at| f32::from(smoke[at] + heat[at].abs() + dust[at] > 0.0));
                gas[block].fill_off(&mut support, 0.0);
                support
            })
        })
    }

    pub fn apply(&self, tiles: &mut [Tile]) {
        let buffers =
            || std::array::from_fn::<_, { 3 * FIELDS + 2 }, _>(|_| Prolongation::new(self.factor));
        tiles.par_iter_mut().enumerate().with_max_len(64).for_each_init(
            buffers,
            |buffers, (block, tile)| {
                self.tile(block, tile, buffers);
            },
        );
    }

    fn tile(&self, block: usize, tile: &mut Tile, buffers: &mut [Prolongation; 3 * FIELDS + 2]) {
        let leaves = advect::leaves_over(self.targets.visible[block], self.factor);
        if leaves.is_empty() {
            return;
        }
        let [support, patchiness, triples @ ..] = buffers;
        let triples = triples.as_chunks_mut::<3>().0;
        support.load(self.topology, &self.support, block);
        patchiness.load(self.topology, self.patchiness, block);
        for (correction, [gain, ceiling, added]) in self.corrections.iter().zip(&mut *triples) {
            let Some(correction) = correction else { continue };
            gain.load(self.topology, &correction.gain, block);
            ceiling.load(self.topology, &correction.ceiling, block);
            added.load(self.topology, &correction.added, block);
        }
        tile.resize_with(self.factor.pow(3) as usize, || None);
        let (mut fields, [mut inside, mut patches, mut gains, mut ceilings, mut additions]) =
            ([Block::ZERO; FIELDS], [Block::ZERO; 5]);
        let faint = self.targets.faint;
        for number in leaves {
            let offset = leaf_offset(number, self.factor);
            match &tile[number] {
                Some(leaf) => leaf.read(self.units, &mut fields),
                None => fields.fill(Block::ZERO),
            }
            support.fill(offset, &mut inside);
            patchiness.fill(offset, &mut patches);
            self.make_patches(self.topology.coords()[block] * self.factor + offset, &mut patches);
            for ((field, correction), [gain, ceiling, added]) in
                fields.iter_mut().zip(&self.corrections).zip(&*triples)
            {
                if correction.is_none() {
                    *field = Block::ZERO;
                    continue;
                }
                gain.fill(offset, &mut gains);
                ceiling.fill(offset, &mut ceilings);
                added.fill(offset, &mut additions);
                wide!(field.update(|at, value| {
                    let size = min(value.abs() * gains[at], max(value.abs(), ceilings[at]));
                    if inside[at] > 0.5 {
                        size.copysign(value) + additions[at] * patches[at]
                    } else {
                        0.0
                    }
                }));
            }
            let is_seen = wide!((0..FIELDS).any(|field| fields[field].peak() > faint[field]));
            match is_seen {
                true => {
                    tile[number].get_or_insert_with(Box::<Leaf>::default).write(&fields, self.units)
                }
                false => tile[number] = None,
            }
        }
        if tile.iter().all(Option::is_none) {
            *tile = Tile::new();
        }
    }

    /// Turns a leaf's patchiness into factors whose mean is 1.
    fn make_patches(&self, leaf: IVec3, patches: &mut Block) {
        if wide!(patches.peak()) == 0.0 {
            return patches.fill(1.0);
        }
        let scale = 1.0 / (PATCH_SIZE * self.factor as f32);
        let origin =
            (self.noise_origin + (leaf * 8).as_dvec3() * f64::from(scale)).to_array().map(split);
        wide!(simd => for (row, patches) in patches.rows_mut().iter_mut().enumerate() {
            let offsets = [0, 1, 2].map(|axis| f32x8::load_array_ref(simd, &OFFSETS[axis].rows()[row]) * scale);
            let noise = (value_noises(&origin, offsets) * PATCH_CONTRAST).max(-1.0).min(1.0);
            *patches = (f32x8::load_array_ref(simd, patches) * noise + 1.0).to_array();
        });
    }
}
