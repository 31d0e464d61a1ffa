//! The turbulence that the voxels miss: its energy, and the mixing that it does.
//!
//! This is Deardorff's model as NIST's Fire Dynamics Simulator has it (McGrattan et al., NIST
//! SP 1018, volume 1). The energy is that of the smallest eddies that the grid does resolve, so it
//! vanishes as the fourth power of the voxel size where the flow is smooth.

use fearless_simd::{f32x8, prelude::*};
use rayon::prelude::*;

use super::advect::{by_block, centre};
use super::obstacles::Obstacles;
use super::{Gas, State};
use crate::grid::{Around, Block};
use crate::par;
use crate::simd::{max, wide};

impl Gas {
    /// Updates the sub-grid kinetic energy, in and beside the blocks that hold anything.
    pub(super) fn estimate_subgrid_energy(&mut self, obstacles: &Obstacles) {
        let near = par::map(self.state.topology.len(), |block| self.state.near_content(block));
        let State { topology, velocity, wind, excess, subgrid_energy, content, .. } = &mut self.state;
        let mut centres = self.scratch.take(topology.len());
        by_block(&mut centres).enumerate().filter(|(block, _)| near[*block]).for_each(
            |(block, centres)| {
                for (axis, centres) in centres.into_iter().enumerate() {
                    centre(topology, velocity, block, axis, *wind, centres);
                }
            },
        );
        let overturning =
            tune!("CB", 0.0) * (self.settings.air.gravity * self.domain.voxel_size) as f32;
        let expands = f32::from(self.thermal.expands);
        let ghosts = || Box::new([Block::ZERO; 3]);
        subgrid_energy.par_iter_mut().enumerate().for_each_init(ghosts, |ghosts, (block, energy)| {
            *energy = Block::ZERO;
            if !content[block] {
                return;
            }
            wide!(simd => {
                for field in &centres {
                    let around = Around::clamped(topology, field, block, ghosts);
                    for (x, y) in (0..64).map(|row| (row / 8, row % 8)) {
                        let (own, [a, b, c, d, e, f]) = around.plane(&field[block], x).star(simd, y);
                        // What a 1-2-1 test filter along each axis takes away.
                        let removed = own * 1.5 - ((a + b) + (c + d) + (e + f)) * 0.25;
                        let row = &mut energy.rows_mut()[x * 8 + y];
                        *row = (f32x8::load_array_ref(simd, row) + removed * removed * 0.5).to_array();
                    }
                }
                if overturning > 0.0 {
                let around = Around::clamped(topology, excess, block, ghosts);
                for (x, y) in (0..64).map(|row| (row / 8, row % 8)) {
                    let (own, [a, b, c, d, e, f]) = around.plane(&excess[block], x).star(simd, y);
                    let (dx, dy, dz) = ((b - a) * 0.5, (d - c) * 0.5, (f - e) * 0.5);
                    let slope = ((dx * dx + dy * dy) * tune!("CH", 1.0)).sqrt() + dz;
                    let gain = slope.max(0.0) / (own * expands + 1.0) * overturning;
                    let row = &mut energy.rows_mut()[x * 8 + y];
                    *row = (f32x8::load_array_ref(simd, row) + gain).to_array();
                }
                }
                obstacles.free[block].fill_off(energy, 0.0);
            });
        });
        self.scratch.give(centres);
    }

    pub(super) fn mixing(&self) -> Mixing {
        let (gas, voxel_size) = (&self.settings.gas, self.domain.voxel_size);
        Mixing {
            voxel_size: voxel_size as f32,
            viscosity: gas.viscosity as f32,
            diffusivity: gas.heat_diffusion as f32,
            overturning_rate: (self.settings.air.gravity / (2.0 * voxel_size)).sqrt() as f32,
            cv: tune!("CV", 0.1),
            ca: tune!("CA", 4.0),
            cf: tune!("CF", 1.0),
        }
    }
}

/// Mixing within a voxel. Its methods take the sub-grid energy in m²/s², and the gas's `hotness`:
/// its temperature over the air's.
#[derive(Clone, Copy)]
pub struct Mixing {
    voxel_size: f32,
    /// Molecular, at the air's temperature, in m²/s.
    viscosity: f32,
    diffusivity: f32,
    /// Of a voxel of flame in air, per second.
    overturning_rate: f32,
    cv: f32,
    ca: f32,
    cf: f32,
}

impl Mixing {
    /// In m²/s. Eddies that molecular viscosity would damp add nothing.
    #[inline(always)]
    pub fn eddy_viscosity(self, energy: f32, hotness: f32) -> f32 {
        max(self.cv * self.voxel_size * energy.sqrt() - self.cf * self.viscosity * molecular_gain(hotness), 0.0)
    }

    /// Per second: how fast the gases in a voxel mix, by eddies and by diffusion alone.
    #[inline(always)]
    pub fn rates(self, energy: f32, hotness: f32) -> [f32; 2] {
        let per_area = 1.0 / (self.voxel_size * self.voxel_size);
        let eddies = self.ca / self.cv * self.eddy_viscosity(energy, hotness) * per_area;
        let diffusion = 3.0 * 9.87 * self.diffusivity * molecular_gain(hotness) * per_area;
        [eddies + self.overturning_rate, diffusion]
    }
}

/// A gas's diffusivities grow as T^1.75 (Fuller, Schettler and Giddings 1966). Those of cold gas
/// are left as the air's.
#[inline(always)]
pub fn molecular_gain(hotness: f32) -> f32 {
    let hotness = max(hotness, 1.0);
    let root = hotness.sqrt();
    hotness * root * root.sqrt()
}
