//! Diffusion of one strength everywhere, as by the cold air's viscosity: explicit while that is
//! safe, else backward Euler.

use fearless_simd::{f32x8, prelude::*};
use rayon::prelude::*;

use super::Gas;
use super::domain::Boundary;
use super::obstacles::Obstacles;
use super::poisson::{self, Level};
use super::scratch::Scratch;
use crate::grid::{Around, Block, Field, Mask, OFFSETS, Side};
use crate::par;
use crate::simd::{max, wide};

/// Largest diffusion number, ν Δt / h², at which an explicit step makes no new extreme, even beside
/// no-slip walls.
const EXPLICIT_LIMIT: f64 = 1.0 / 12.0;
/// Tolerance of an implicit step, relative to the field's peak.
const TOLERANCE: f32 = 1e-5;

/// Where a field's samples lie, which decides what walls do to it.
#[derive(Clone, Copy)]
pub enum Samples {
    /// At cell centres. Nothing crosses a solid.
    Cells,
    /// On the faces across this axis. Solids drag the gas along.
    Faces(usize),
}

impl Gas {
    pub(super) fn apply_viscosity(&mut self, obstacles: &Obstacles, interval: [f64; 2]) {
        for axis in 0..3 {
            let (mut field, viscosity) =
                (std::mem::take(&mut self.state.velocity[axis]), self.settings.gas.viscosity);
            self.spread(&mut field, Samples::Faces(axis), viscosity, obstacles, interval);
            self.state.velocity[axis] = field;
        }
    }

    pub(super) fn spread(
        &mut self,
        field: &mut Field,
        samples: Samples,
        diffusivity: f64,
        obstacles: &Obstacles,
        [from, to]: [f64; 2],
    ) {
        let number = diffusivity * (to - from) / (self.domain.voxel_size * self.domain.voxel_size);
        if number == 0.0 {
            return;
        }
        let mut scratch = std::mem::take(&mut self.scratch);
        let [mut new] = scratch.take(field.len());
        let outside = Block::filled(match samples {
            Samples::Cells => 0.0,
            Samples::Faces(axis) => self.state.wind[axis],
        });
        let problem = Problem { gas: self, obstacles, field, samples, outside, time: to };
        if number <= EXPLICIT_LIMIT {
            problem.explicit(number as f32, &mut new);
        } else {
            problem.implicit(number as f32, &mut new, &mut scratch);
        }
        scratch.replace(field, new);
        self.scratch = scratch;
    }
}

struct Problem<'a> {
    gas: &'a Gas,
    obstacles: &'a Obstacles,
    field: &'a Field,
    samples: Samples,
    /// The field where no block is.
    outside: Block,
    time: f64,
}

impl Problem<'_> {
    fn explicit(&self, number: f32, new: &mut Field) {
        new.par_iter_mut().enumerate().for_each(|(block, new)| {
            let old = &self.field[block];
            self.gain(block, new);
            wide!(new.update(|voxel, gain| old[voxel] + number * gain));
        });
    }

    /// Solves (1/number − ∇²) change = ∇² field.
    fn implicit(&self, number: f32, new: &mut Field, scratch: &mut Scratch) {
        let topology = &self.gas.state.topology;
        let unknown = par::map(topology.len(), |block| self.unknown(block));
        let matrix = Level::finest(topology, &unknown, 1.0 / number, |block| {
            self.obstacles.cut(block).map(|_| Side::ALL.map(|side| self.conductance(block, side)))
        });
        let [mut rhs] = scratch.take(topology.len());
        let peak = par::peak((&mut rhs, &mut *new).into_par_iter().enumerate().map(
            |(block, (rhs, change))| {
                self.gain(block, rhs);
                *change = Block::ZERO;
                wide!(self.field[block].peak())
            },
        ));
        // A wall can drag gas that is still at rest, and then sets the scale itself.
        let peak = max(peak, par::peak(rhs.par_iter().map(Block::peak)));
        poisson::solve(&matrix, new, &mut rhs, TOLERANCE * peak / number, scratch);
        scratch.give([rhs]);
        new.par_iter_mut()
            .zip(self.field)
            .for_each(|(new, old)| wide!(new.update(|voxel, change| old[voxel] + change)));
    }

    /// The Laplacian times the voxel size squared.
    fn gain(&self, block: usize, gain: &mut Block) {
        let (state, own) = (&self.gas.state, &self.field[block]);
        if matches!(self.samples, Samples::Cells) && !state.near_content(block) {
            return *gain = Block::ZERO;
        }
        if self.obstacles.cut(block).is_some() {
            return self.gain_among_solids(block, gain);
        }
        let around = Around::new(&state.topology, self.field, block, &self.outside);
        wide!(simd => for x in 0..8 {
            let plane = around.plane(own, x);
            for y in 0..8 {
                let ((centre, beside), mut sum) = (plane.star(simd, y), f32x8::splat(simd, 0.0));
                for beside in beside {
                    sum += beside - centre;
                }
                gain.rows_mut()[x * 8 + y] = sum.to_array();
            }
        });
    }

    fn gain_among_solids(&self, block: usize, gain: &mut Block) {
        let (topology, own) = (&self.gas.state.topology, &self.field[block]);
        *gain = Block::ZERO;
        wide!({
            for side in Side::ALL {
                let mut beside = topology.adjacent(self.field, block, side, self.outside[0]);
                if let Some((layer, Some(speed))) = self.wall(block, side) {
                    beside.update(
                        |voxel, value| {
                            if OFFSETS[side.axis][voxel] == layer { speed } else { value }
                        },
                    );
                }
                let conductance = self.conductance(block, side);
                gain.update(|voxel, sum| sum + conductance[voxel] * (beside[voxel] - own[voxel]));
            }
            self.unknown(block).fill_off(gain, 0.0);
        });
    }

    #[inline(always)]
    fn unknown(&self, block: usize) -> Mask {
        match (self.samples, self.obstacles.cut(block)) {
            (Samples::Faces(axis), Some(cut)) => {
                Mask::from_fn(|voxel| cut.open[2 * axis][voxel] > 0.0)
            }
            _ => self.obstacles.gas[block],
        }
    }

    #[inline(always)]
    fn conductance(&self, block: usize, side: Side) -> Block {
        if let (Samples::Cells, Some(cut)) = (self.samples, self.obstacles.cut(block)) {
            let mut open = cut.open[side.index()];
            self.gas
                .state
                .topology
                .adjacent_mask(&self.obstacles.gas, block, side)
                .fill_off(&mut open, 0.0);
            return open;
        }
        let Some((layer, speed)) = self.wall(block, side) else { return Block::filled(1.0) };
        // A wall is half a voxel from the samples beside it.
        let grip = if speed.is_some() { 2.0 } else { 0.0 };
        Block::from_fn(|voxel| if OFFSETS[side.axis][voxel] == layer { grip } else { 1.0 })
    }

    /// The layer of tangential velocity samples beside a wall, and the wall's speed unless it is
    /// free-slip.
    fn wall(&self, block: usize, side: Side) -> Option<(f32, Option<f32>)> {
        let Samples::Faces(axis) = self.samples else { return None };
        let domain = &self.gas.domain;
        let layer = domain
            .wall_layer(self.gas.state.topology.coords()[block], side)
            .filter(|_| side.axis != axis)?;
        let speed = match domain.boundary(side) {
            Boundary::NoSlip(velocity) => Some(velocity.at(self.time)[axis] as f32),
            _ => None,
        };
        Some((layer as f32, speed))
    }
}
