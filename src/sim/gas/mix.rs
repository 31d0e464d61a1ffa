//! Diffusion whose strength varies from cell to cell: by eddies, and by molecules in hot gas. It is
//! explicit, and in flux form, so it conserves sums and makes no new extreme.

use fearless_simd::{f32x8, prelude::*};
use rayon::prelude::*;

use super::diffuse::Samples;
use super::obstacles::Obstacles;
use super::subgrid::molecular_gain;
use super::{Gas, State};
use crate::grid::{Around, Block, Field, Side, Topology};
use crate::par;
use crate::simd::{min, wide};

/// The largest diffusion number, D Δt / h², of one pass.
const PASS_LIMIT: f32 = 1.0 / 7.0;
/// Past this diffusion number, an implicit solve for the air's own diffusivity is cheaper.
const IMPLICIT_FROM: f64 = 1.0;
/// The diffusion number at which passes stop being added. Such a step evens out several voxels.
const LARGEST_NUMBER: f32 = 8.0;
/// A face's conductance is the mean of its cells', up to this many times the lesser. That is near
/// their harmonic mean, and zero beside a solid.
const CONTRAST: f32 = 2.0;

impl Gas {
    /// Mixes smoke, heat, fuel and oxygen. Gas of any density mixes volume for volume.
    pub(super) fn diffuse(&mut self, obstacles: &Obstacles, interval @ [from, to]: [f64; 2]) {
        let gas = &self.settings.gas;
        let per_diffusivity = (to - from) / (self.domain.voxel_size * self.domain.voxel_size);
        let molecular = [gas.smoke_diffusion, gas.heat_diffusion];
        let is_implicit = molecular.map(|diffusivity| diffusivity * per_diffusivity > IMPLICIT_FROM);
        let (state, thermal, mixing) = (&self.state, self.thermal, self.mixing());
        let schmidt = [tune!("SS", 0.5), tune!("SC", 0.5)];
        let schmidt = if thermal.smoke_volume > 0.0 { [schmidt[1]; 2] } else { schmidt };

        let mut numbers: [Field; 2] = self.scratch.take(state.topology.len());
        let [of_smoke, of_heat] = &mut numbers;
        let peaks = (of_smoke, of_heat).into_par_iter().enumerate().map(|(block, (smoke, heat))| {
            if !state.near_content(block) {
                (*smoke, *heat) = (Block::ZERO, Block::ZERO);
                return [0.0; 2];
            }
            let (dilation, deficit) = (&state.dilation[block], &state.deficit()[block]);
            let energy = &state.subgrid_energy[block];
            wide!({
                let hotness = Block::from_fn(|at| thermal.hotness(dilation[at], deficit[at]));
                let gain = Block::from_fn(|at| molecular_gain(hotness[at]));
                let eddies = Block::from_fn(|at| mixing.eddy_viscosity(energy[at], hotness[at]));
                let mut peaks = [0.0; 2];
                for (kind, number) in [smoke, heat].into_iter().enumerate() {
                    let (own, done) = (molecular[kind] as f32, f32::from(is_implicit[kind]));
                    let per_schmidt = 1.0 / schmidt[kind];
                    number.update(|at, _| {
                        let diffusivity = own * (gain[at] - done) + eddies[at] * per_schmidt;
                        min(diffusivity * per_diffusivity as f32, LARGEST_NUMBER)
                    });
                    obstacles.gas[block].fill_off(number, 0.0);
                    peaks[kind] = number.peak();
                }
                peaks
            })
        });
        let peaks = peaks.reduce(|| [0.0; 2], |a, b| [a[0].max(b[0]), a[1].max(b[1])]);

        let topology = self.state.topology.clone();
        for (at, kind) in self.state.species().iter().map(|each| each.1).enumerate().collect::<Vec<_>>() {
            let mut field = std::mem::take(self.state.species().swap_remove(at).0);
            let class = usize::from(!kind.is_smoke());
            if is_implicit[class] {
                let before = par::sum(field.par_iter().map(Block::sum));
                self.spread(&mut field, Samples::Cells, molecular[class], obstacles, interval);
                // The open faces hold clear air.
                let lost = before - par::sum(field.par_iter().map(Block::sum));
                self.book_outflow(kind, if self.domain.is_bounded() { lost } else { 0.0 });
            }
            let (number, passes) = (&numbers[class], (peaks[class] / PASS_LIMIT).ceil());
            let mut wanted = par::map(field.len(), |block| wide!(field[block].peak()) != 0.0);
            for _ in 0..if wanted.contains(&true) { passes as usize } else { 0 } {
                wanted = topology.grown(&wanted);
                let [mut new] = self.scratch.take(field.len());
                new.par_iter_mut().enumerate().filter(|(block, _)| wanted[*block]).for_each(
                    |(block, new)| {
                        exchange(&topology, number, &field, block, new);
                        let (old, share) = (&field[block], 1.0 / passes);
                        wide!(new.update(|voxel, gain| old[voxel] + share * gain));
                    },
                );
                (&mut field, &new, &mut wanted).into_par_iter().filter(|block| *block.2).for_each(
                    |(old, new, wanted)| (*old, *wanted) = (*new, wide!(new.peak()) != 0.0),
                );
                self.scratch.give([new]);
            }
            *self.state.species().swap_remove(at).0 = field;
        }
        self.scratch.give(numbers);
    }

    /// The viscosity beyond the cold air's own. Momentum is what is exchanged, so light gas drags
    /// heavy gas little.
    pub(super) fn apply_eddy_viscosity(&mut self, obstacles: &Obstacles, [from, to]: [f64; 2]) {
        let (thermal, mixing) = (self.thermal, self.mixing());
        let per_viscosity = ((to - from) / (self.domain.voxel_size * self.domain.voxel_size)) as f32;
        let (molecular, expands) = (self.settings.gas.viscosity as f32, f32::from(thermal.expands));
        let mut velocity = std::mem::take(&mut self.state.velocity);
        let state @ State { topology, content, excess, subgrid_energy, .. } = &self.state;

        // The dynamic viscosity, as a diffusion number times ρ/ρ₀.
        let [mut at_centres, mut at_faces, mut gains] = self.scratch.take(topology.len());
        let peak = par::peak(at_centres.par_iter_mut().enumerate().map(|(block, viscosity)| {
            if !content[block] {
                *viscosity = Block::ZERO;
                return 0.0;
            }
            let (dilation, deficit) = (&state.dilation[block], &state.deficit()[block]);
            let (energy, excess) = (&subgrid_energy[block], &excess[block]);
            wide!({
                viscosity.update(|at, _| {
                    let hotness = thermal.hotness(dilation[at], deficit[at]);
                    let added = molecular * (molecular_gain(hotness) - 1.0)
                        + mixing.eddy_viscosity(energy[at], hotness);
                    min(added * per_viscosity, LARGEST_NUMBER)
                });
                let peak = viscosity.peak();
                viscosity.update(|at, number| number * (1.0 + expands * excess[at]));
                peak
            })
        }));
        let passes = (peak * 6.0 * CONTRAST).ceil();
        for (axis, field) in velocity.iter_mut().enumerate().filter(|_| passes > 0.0) {
            at_faces.par_iter_mut().enumerate().for_each(|(block, viscosity)| {
                if !content[block] {
                    if state.near_content(block) {
                        *viscosity = Block::ZERO;
                    }
                    return;
                }
                topology.midway((&at_centres, 0.0), (block, Side::low(axis)), viscosity);
                if let Some(cut) = obstacles.cut(block) {
                    wide!(viscosity.update(|at, viscosity| viscosity * cut.open[2 * axis][at]));
                }
            });
            for _ in 0..passes as usize {
                let gaining = gains.par_iter_mut().enumerate().filter(|(block, _)| content[*block]);
                gaining.for_each(|(block, gain)| exchange(topology, &at_faces, field, block, gain));
                let blocks = field.par_iter_mut().zip(&gains).enumerate();
                blocks.filter(|(block, _)| content[*block]).for_each(|(block, (speed, gain))| {
                    let excess = match thermal.expands {
                        true => &self.excess_on_faces(block, Side::low(axis)),
                        false => &Block::ZERO,
                    };
                    wide!(speed.update(|at, speed| speed + gain[at] / (passes * (1.0 + excess[at]))));
                });
            }
        }
        self.state.velocity = velocity;
        self.scratch.give([at_centres, at_faces, gains]);
    }
}

/// Sets `gain` to ∇·(`conductance` ∇`field`) on one block, in voxels.
fn exchange(topology: &Topology, conductance: &Field, field: &Field, block: usize, gain: &mut Block) {
    let around = [conductance, field].map(|field| Around::new(topology, field, block, &Block::ZERO));
    wide!(simd => for x in 0..8 {
        let (conductances, values) =
            (around[0].plane(&conductance[block], x), around[1].plane(&field[block], x));
        for y in 0..8 {
            let ((own, others), (centre, beside)) = (conductances.star(simd, y), values.star(simd, y));
            let mut sum = f32x8::splat(simd, 0.0);
            for side in 0..6 {
                let link = ((own + others[side]) * 0.5).min(own.min(others[side]) * CONTRAST);
                sum += link * (beside[side] - centre);
            }
            gain.rows_mut()[x * 8 + y] = sum.to_array();
        }
    });
}
