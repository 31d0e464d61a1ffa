//! The turbulence that the voxels miss: its energy, and the mixing that it does.
//!
//! This is Deardorff's model as NIST's Fire Dynamics Simulator has it (McGrattan et al., NIST
//! SP 1018, volume 1). The energy is that of the smallest eddies that the grid does resolve, so it
//! vanishes as the fourth power of the voxel size where the flow is smooth. It adds no viscosity:
//! the velocity's advection already damps those eddies, and more would only smooth the billows.

use fearless_simd::{f32x8, prelude::*};
use rayon::prelude::*;

use super::advect::{by_block, centre};
use super::obstacles::Obstacles;
use super::{Gas, State};
use crate::grid::{Around, Block};
use crate::simd::{max, wide};

/// The eddy diffusivity over Δ√k, where Δ is the voxel size and k the energy.
const DEARDORFF: f32 = 0.1;
/// The rates at which a voxel's gases mix: by eddies over √k/Δ, by buoyancy over √(g/Δ), and by
/// diffusion over D/Δ². The first two are calibrated on McCaffrey's flames.
const EDDY_MIXING: f32 = 0.3;
const BUOYANT_MIXING: f32 = 0.07;
const DIFFUSIVE_MIXING: f32 = 6.0;

impl Gas {
    /// Updates the sub-grid kinetic energy. It is zero in blocks of clear air, where it has nothing
    /// to mix.
    pub(super) fn estimate_subgrid_energy(&mut self, obstacles: &Obstacles) {
        let State { topology, velocity, wind, subgrid_energy, content, .. } = &mut self.state;
        let (near, mut centres) = (topology.grown(content), self.scratch.take(topology.len()));
        by_block(&mut centres).enumerate().filter(|(block, _)| near[*block]).for_each(
            |(block, centres)| {
                for (axis, centres) in centres.into_iter().enumerate() {
                    centre(topology, velocity, block, axis, *wind, centres);
                }
            },
        );
        let ghosts = || Box::new([Block::ZERO; 3]);
        subgrid_energy.par_iter_mut().enumerate().for_each_init(ghosts, |ghosts, (block, energy)| {
            *energy = Block::ZERO;
            if !content[block] {
                return;
            }
            wide!(simd => {
                for field in &centres {
                    let around = Around::clamped(topology, field, block, ghosts);
                    for x in 0..8 {
                        let plane = around.plane(&field[block], x);
                        for y in 0..8 {
                            let (own, [a, b, c, d, e, f]) = plane.star(simd, y);
                            // What a 1-2-1 test filter along each axis takes away.
                            let removed = own * 1.5 - ((a + b) + (c + d) + (e + f)) * 0.25;
                            let row = &mut energy.rows_mut()[x * 8 + y];
                            let sum = f32x8::load_array_ref(simd, row) + removed * removed * 0.5;
                            *row = sum.to_array();
                        }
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
            buoyant_rate: BUOYANT_MIXING * (self.settings.air.gravity / voxel_size).sqrt() as f32,
        }
    }
}

/// Mixing within a voxel. Its methods take the sub-grid energy in m²/s², and the
/// [`molecular_gain`] of the gas.
#[derive(Clone, Copy)]
pub struct Mixing {
    voxel_size: f32,
    /// Molecular, at the air's temperature, in m²/s.
    viscosity: f32,
    diffusivity: f32,
    /// Per second.
    buoyant_rate: f32,
}

impl Mixing {
    /// In m²/s. Eddies that viscosity would damp add nothing, so a small flame is laminar.
    #[inline(always)]
    pub fn eddy_diffusivity(self, energy: f32, gain: f32) -> f32 {
        max(DEARDORFF * self.voxel_size * energy.sqrt() - self.viscosity * gain, 0.0)
    }

    /// In m/s, of those eddies.
    #[inline(always)]
    pub fn eddy_speed(self, energy: f32, gain: f32) -> f32 {
        self.eddy_diffusivity(energy, gain) / (DEARDORFF * self.voxel_size)
    }

    /// Per second: how fast the gases in a voxel mix, by eddies and by diffusion alone.
    #[inline(always)]
    pub fn rates(self, energy: f32, gain: f32) -> [f32; 2] {
        let per_area = 1.0 / (self.voxel_size * self.voxel_size);
        let eddies = EDDY_MIXING / DEARDORFF * self.eddy_diffusivity(energy, gain) * per_area;
        [eddies + self.buoyant_rate, DIFFUSIVE_MIXING * self.diffusivity * gain * per_area]
    }
}

/// A gas's diffusivities over the air's, given its temperature over the air's. They grow as T^1.75
/// (Fuller, Schettler and Giddings 1966). Those of cold gas are left as the air's.
#[inline(always)]
pub fn molecular_gain(hotness: f32) -> f32 {
    let hotness = max(hotness, 1.0);
    let root = hotness.sqrt();
    hotness * root * root.sqrt()
}
