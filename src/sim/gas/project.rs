//! Pressure: ∇·(∇p/ρ) = (∇·u − S)/Δt, with S the rate of expansion.
//!
//! The unknown is p Δt/(ρ₀ h) in m/s, less the still air's weight. It is zero in the rim: the
//! outermost cells wherever the blocks or the bounds end in open air.

use fearless_simd::{f32x8, prelude::*};
use rayon::prelude::*;

use super::advect::by_block;
use super::obstacles::Obstacles;
use super::poisson::{self, Level, Outcome};
use super::vent::remove_means;
use super::{Gas, State};
use crate::grid::{Block, Field, Side};
use crate::simd::wide;

impl Gas {
    /// Pressure projection: gives the velocity the divergence that `dilation` asks for. `pressure`
    /// is the initial guess.
    pub(super) fn project(
        &mut self,
        pressure: &mut Field,
        obstacles: &Obstacles,
        step: f64,
    ) -> Outcome {
        let topology = self.state.topology.clone();
        let matrix =
            Level::finest(&topology, &obstacles.free, 0.0, |block| {
                let cut = obstacles.cut(block);
                if !self.density_varies(block) {
                    return cut.map(|cut| cut.open);
                }
                let mut conductances = [Block::ZERO; 6];
                for (side, conductance) in Side::ALL.into_iter().zip(&mut conductances) {
                    *conductance = self.inverse_density(block, side);
                    if let Some(cut) = cut {
                        wide!(conductance.update(|voxel, inverse_density| inverse_density
                            * cut.open[side.index()][voxel]));
                    }
                }
                Some(conductances)
            });

        let [mut rhs] = self.scratch.take(topology.len());
        let speed_per_dilation = (self.domain.voxel_size / step) as f32;
        (&mut rhs, &mut *pressure).into_par_iter().enumerate().for_each(
            |(block, (rhs, pressure))| {
                self.inflow(block, obstacles, rhs);
                let dilation = &self.state.dilation[block];
                wide!({
                    rhs.update(|voxel, inflow| inflow + dilation[voxel] * speed_per_dilation);
                    matrix.stencil(block).keep_unknowns(pressure);
                });
            },
        );
        self.vent(&obstacles.enclosures, &mut rhs, speed_per_dilation);

        let tolerance = self.settings.gas.tolerance as f32 * speed_per_dilation;
        let outcome = poisson::solve(&matrix, pressure, &mut rhs, tolerance, &mut self.scratch);
        self.scratch.give([rhs]);
        remove_means(&obstacles.enclosures, pressure);
        self.apply_pressure_gradient(pressure, obstacles);
        Outcome { residual: outcome.residual / speed_per_dilation, ..outcome }
    }

    /// Subtracts the pressure gradient, over the density, from the velocity.
    pub(super) fn apply_pressure_gradient(&mut self, pressure: &Field, obstacles: &Obstacles) {
        let mut velocity = std::mem::take(&mut self.state.velocity);
        by_block(&mut velocity).enumerate().for_each(|(block, velocity)| {
            let varies = self.density_varies(block);
            for (axis, velocity) in velocity.into_iter().enumerate() {
                let side = Side::low(axis);
                let varying;
                let inverse_density = if varies {
                    varying = self.inverse_density(block, side);
                    &varying
                } else {
                    &const { Block::filled(1.0) }
                };
                wide!(simd => {
                    self.state.topology.adjacent_rows(simd, (pressure, 0.0), (block, side), #[inline(always)] |row, own, below| {
                        let speed = &mut velocity.rows_mut()[row];
                        let gain = (below - own)
                            * f32x8::load_array_ref(simd, &inverse_density.rows()[row]);
                        *speed = (f32x8::load_array_ref(simd, speed) + gain).to_array();
                    });
                    obstacles.impose(block, axis, velocity);
                });
            }
        });
        self.state.velocity = velocity;
    }

    fn density_varies(&self, block: usize) -> bool {
        self.thermal.expands && self.state.near_content(block)
    }

    /// ρ₀/ρ on one face of each cell.
    fn inverse_density(&self, block: usize, side: Side) -> Block {
        let mut inverse_density = self.excess_on_faces(block, side);
        wide!(inverse_density.update(|_, excess| 1.0 / (1.0 + excess)));
        inverse_density
    }

    /// ρ/ρ₀ − 1 on one face of each cell.
    pub(super) fn excess_on_faces(&self, block: usize, side: Side) -> Block {
        let mut on_faces = Block::ZERO;
        self.state.topology.midway((&self.state.excess, 0.0), (block, side), &mut on_faces);
        on_faces
    }

    /// The net speed of gas and solid into each cell.
    fn inflow(&self, block: usize, obstacles: &Obstacles, inflow: &mut Block) {
        let State { topology, velocity, wind, .. } = &self.state;
        *inflow = Block::ZERO;
        wide!(simd => for axis in 0..3 {
            let (low, side) = (&velocity[axis][block], Side::high(axis));
            let Some(cut) = obstacles.cut(block) else {
                topology.adjacent_rows(simd, (&velocity[axis], wind[axis]), (block, side), #[inline(always)] |row, low, high| {
                    let sum = &mut inflow.rows_mut()[row];
                    *sum = (f32x8::load_array_ref(simd, sum) + (low - high)).to_array();
                });
                continue;
            };
            let high = topology.adjacent(&velocity[axis], block, side, wind[axis]);
            inflow.update(|voxel, sum| {
                sum + (cut.flow(2 * axis, voxel, low[voxel]) - cut.flow(2 * axis + 1, voxel, high[voxel]))
            });
        });
    }
}
