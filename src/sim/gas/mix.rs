//! Diffusion whose strength varies from cell to cell: by eddies, and by molecules in hot gas. It is
//! explicit, and in flux form, so it conserves sums and makes no new extreme.

use fearless_simd::{f32x8, prelude::*};
use rayon::prelude::*;

use super::diffuse::Samples;
use super::obstacles::Obstacles;
use super::state::Species;
use super::subgrid::molecular_gain;
use super::transport::filled_blocks;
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
/// A viscosity of a smaller diffusion number is lost in the advection's own.
const LEAST_NUMBER: f32 = 6e-4;
/// The [`molecular_gain`] of a flame.
const FLAME_GAIN: f32 = 30.0;
/// A face's conductance is the mean of its cells', up to this many times the lesser. That is near
/// their harmonic mean, and zero beside a solid.
const CONTRAST: f32 = 2.0;

/// How one species diffuses.
#[derive(Clone, Copy, PartialEq)]
struct Diffusion {
    /// In cold air, in m²/s.
    molecular: f64,
    /// Heat quickens a gas's molecules. It does not quicken soot, which would leak out of a flame.
    is_gas: bool,
    /// A source's smoke has none: eddies fold its edges finer than a voxel, but do not blur them.
    has_eddies: bool,
}

impl Gas {
    /// Mixes smoke, heat, fuel and oxygen. Gas of any density mixes volume for volume.
    pub(super) fn diffuse(&mut self, obstacles: &Obstacles, interval @ [from, to]: [f64; 2]) {
        let per_diffusivity = (to - from) / (self.domain.voxel_size * self.domain.voxel_size);
        let [mut numbers] = self.scratch.take(self.state.topology.len());
        let (topology, mut prepared) = (self.state.topology.clone(), None);
        for at in 0..self.state.species().len() {
            let (field, kind) = self.state.species().swap_remove(at);
            let mut wanted = filled_blocks(field);
            if !wanted.contains(&true) {
                continue;
            }
            let diffusion = self.diffusion(kind);
            let is_implicit = diffusion.molecular * per_diffusivity > IMPLICIT_FROM;
            let passes = match prepared {
                Some((last, passes)) if last == diffusion => passes,
                _ => {
                    let scales = [per_diffusivity as f32, f32::from(is_implicit)];
                    (self.diffusion_numbers(diffusion, scales, obstacles, &mut numbers)
                        / PASS_LIMIT)
                        .ceil()
                }
            };
            prepared = Some((diffusion, passes));

            let mut field = std::mem::take(self.state.species().swap_remove(at).0);
            if is_implicit {
                let before = par::sum(field.par_iter().map(Block::sum));
                self.spread(&mut field, Samples::Cells, diffusion.molecular, obstacles, interval);
                // The open faces hold clear air.
                let lost = before - par::sum(field.par_iter().map(Block::sum));
                self.book_outflow(kind, if self.domain.is_bounded() { lost } else { 0.0 });
                wanted.fill(true);
            }
            let [mut gains] = self.scratch.take(field.len());
            for _ in 0..passes as usize {
                wanted = topology.grown(&wanted);
                let gaining = gains.par_iter_mut().enumerate().filter(|(block, _)| wanted[*block]);
                gaining
                    .for_each(|(block, gain)| exchange(&topology, &numbers, &field, block, gain));
                let blocks = (&mut field, &gains, &mut wanted).into_par_iter();
                blocks.filter(|block| *block.2).for_each(|(values, gain, wanted)| {
                    let share = 1.0 / passes;
                    wide!({
                        values.update(|voxel, old| old + share * gain[voxel]);
                        *wanted = values.peak() != 0.0;
                    });
                });
            }
            self.scratch.give([gains]);
            *self.state.species().swap_remove(at).0 = field;
        }
        self.scratch.give([numbers]);
        self.state.sum_dyes();
    }

    fn diffusion(&self, kind: Species) -> Diffusion {
        let gas = &self.settings.gas;
        let (molecular, is_gas) = match kind {
            Species::Smoke => (gas.smoke_diffusion, self.thermal.smoke_volume > 0.0),
            Species::Soot | Species::Dust => (gas.smoke_diffusion, false),
            Species::Heat | Species::Fuel | Species::Air => (gas.heat_diffusion, true),
        };
        Diffusion { molecular, is_gas, has_eddies: kind != Species::Smoke || is_gas }
    }

    /// Sets each cell's diffusion number, less the `done` share of the cold air's, and returns the
    /// largest.
    fn diffusion_numbers(
        &self,
        diffusion: Diffusion,
        [per_diffusivity, done]: [f32; 2],
        obstacles: &Obstacles,
        numbers: &mut Field,
    ) -> f32 {
        let (state, thermal, mixing) = (&self.state, self.thermal, self.mixing());
        let molecular = diffusion.molecular as f32;
        par::peak(numbers.par_iter_mut().enumerate().map(|(block, number)| {
            if !state.near_content(block) {
                *number = Block::ZERO;
                return 0.0;
            }
            let (dilation, deficit) = (&state.dilation[block], &state.deficit()[block]);
            let energy = &state.subgrid_energy[block];
            wide!({
                if diffusion.has_eddies {
                    number.update(
                        #[inline(always)]
                        |at, _| {
                            let gain = if thermal.expands {
                                molecular_gain(thermal.hotness(dilation[at], deficit[at]))
                            } else {
                                1.0
                            };
                            let own =
                                molecular * (if diffusion.is_gas { gain } else { 1.0 } - done);
                            min(
                                (own + mixing.eddy_diffusivity(energy[at], gain)) * per_diffusivity,
                                LARGEST_NUMBER,
                            )
                        },
                    );
                } else {
                    number.fill(molecular * (1.0 - done) * per_diffusivity);
                }
                obstacles.gas[block].fill_off(number, 0.0);
                number.peak()
            })
        }))
    }

    /// The viscosity that heat adds to the cold air's own, which matters in small flames. Volumes
    /// of gas are exchanged with their momentum, so heavy air slows a flame more than it is dragged.
    pub(super) fn apply_hot_viscosity(&mut self, obstacles: &Obstacles, [from, to]: [f64; 2]) {
        let (thermal, voxel_size) = (self.thermal, self.domain.voxel_size);
        let cold = (self.settings.gas.viscosity * (to - from) / (voxel_size * voxel_size)) as f32;
        if !thermal.expands || cold * FLAME_GAIN < LEAST_NUMBER {
            return;
        }
        let mut velocity = std::mem::take(&mut self.state.velocity);
        let state @ State { topology, content, .. } = &self.state;
        let [mut at_centres, mut numbers, mut densities, mut momenta] =
            self.scratch.take(topology.len());
        let peak = par::peak(at_centres.par_iter_mut().enumerate().map(|(block, number)| {
            let (dilation, deficit) = (&state.dilation[block], &state.deficit()[block]);
            wide!({
                number.update(|at, _| {
                    let gain = molecular_gain(thermal.hotness(dilation[at], deficit[at]));
                    min(cold * (gain - 1.0), LARGEST_NUMBER)
                });
                number.peak()
            })
        }));
        let passes = (peak / PASS_LIMIT).ceil();
        for (axis, field) in velocity.iter_mut().enumerate().filter(|_| peak > LEAST_NUMBER) {
            (&mut numbers, &mut densities).into_par_iter().enumerate().for_each(
                |(block, (number, density))| {
                    topology.midway((&at_centres, 0.0), (block, Side::low(axis)), number);
                    *density = self.excess_on_faces(block, Side::low(axis));
                    let open = obstacles
                        .cut(block)
                        .map_or(&const { Block::filled(1.0) }, |cut| &cut.open[2 * axis]);
                    wide!({
                        number.update(|at, number| number * open[at] / passes);
                        density.update(|_, excess| 1.0 + excess);
                    });
                },
            );
            for _ in 0..passes as usize {
                (&mut momenta, &densities, &*field).into_par_iter().for_each(
                    |(momentum, density, speed)| {
                        wide!(momentum.update(|at, _| density[at] * speed[at]));
                    },
                );
                let blocks = field.par_iter_mut().enumerate().filter(|(block, _)| content[*block]);
                blocks.for_each_init(
                    || Box::new([Block::ZERO; 2]),
                    |gains, (block, speed)| {
                        let [momentum, mass] = &mut **gains;
                        exchange(topology, &numbers, &momenta, block, momentum);
                        exchange(topology, &numbers, &densities, block, mass);
                        let density = &densities[block];
                        wide!(speed.update(|at, old| old
                            + (momentum[at] - old * mass[at]) / (density[at] + mass[at])));
                    },
                );
            }
        }
        self.state.velocity = velocity;
        self.scratch.give([at_centres, numbers, densities, momenta]);
    }
}

/// Sets `gain` to ∇·(`conductance` ∇`field`) on one block, in voxels.
fn exchange(
    topology: &Topology,
    conductance: &Field,
    field: &Field,
    block: usize,
    gain: &mut Block,
) {
    let around =
        [conductance, field].map(|field| Around::new(topology, field, block, &Block::ZERO));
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
