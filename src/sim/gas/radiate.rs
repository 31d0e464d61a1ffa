//! Thermal radiation, grey, as six fluxes along the axes.
//!
//! A thin flame loses 4 κ σ T⁴. A thick one cools from its skin, which darkens over a core that
//! stays hot, and it warms the soot and powder around it.

use rayon::prelude::*;

use super::{Gas, State};
use crate::grid::{Block, Field, Side, Topology};
use crate::par;
use crate::simd::{max, min, wide};

pub const STEFAN_BOLTZMANN: f32 = 5.670_374e-8;
/// Soot's Planck-mean absorption over its visible extinction, per kelvin: 3.83 λ/c₂ for an
/// absorption ∝ 1/λ that is 7500/8700 of the extinction at λ = 550 nm.
pub const SOOT_ABSORPTION: f32 = 1.26e-4;
/// Radiation is that of a flame at least this hot, whatever absorbs it.
const FLAME_KELVIN: f32 = 1400.0;
/// Per metre, of the carbon dioxide and water in undiluted products. It gives a few metres of them an
/// emissivity of about 0.3, as Hottel's charts do.
const PRODUCT_ABSORPTION: f32 = 0.1;
/// Of the powder's extinction, of which half is diffraction.
const DUST_ABSORPTION: f32 = 0.3;

impl Gas {
    pub(super) fn radiate(&mut self, [from, to]: [f64; 2]) {
        let State { topology, smoke, heat, mass, dilation, content, fire: Some(fire), .. } =
            &mut self.state
        else {
            return;
        };
        if self.settings.fire.as_ref().is_some_and(|fire| fire.radiated.is_some()) {
            return;
        }
        let (thermal, voxel_size) = (self.thermal, self.domain.voxel_size as f32);
        // Six fluxes of two thirds of σT⁴ give the right loss for a thin gas and for a thick ball.
        let power =
            |kelvin: f32| 2.0 / 3.0 * STEFAN_BOLTZMANN * (kelvin * kelvin) * (kelvin * kelvin);
        let [mut opacity, mut glow] = self.scratch.take(topology.len());
        (&mut opacity, &mut glow)
            .into_par_iter()
            .enumerate()
            .filter(|(block, _)| content[*block])
            .for_each(|(block, (opacity, glow))| {
                let (smoke, heat, mass, depletion, dust) = (
                    &smoke[block],
                    &heat[block],
                    &mass[block],
                    &fire.depletion[block],
                    &fire.dust[block],
                );
                let (soot, dilation, flame_gas) =
                    (&fire.soot[block], &dilation[block], &fire.flame_gas[block]);
                wide!({
                    let kelvin = Block::from_fn(|voxel| {
                        thermal.glowing_temperature(heat[voxel], mass[voxel], flame_gas[voxel])
                    });
                    glow.update(|voxel, _| power(kelvin[voxel]) - power(thermal.air_temperature));
                    opacity.update(|voxel, _| {
                        let soot = SOOT_ABSORPTION
                            * max(kelvin[voxel], FLAME_KELVIN)
                            * (smoke[voxel] + soot[voxel]);
                        let products =
                            max(mass[voxel] - (1.0 + dilation[voxel] - depletion[voxel]), 0.0)
                                * kelvin[voxel]
                                / thermal.air_temperature;
                        let absorption = soot
                            + PRODUCT_ABSORPTION * products
                            + DUST_ABSORPTION
                                * dust[voxel]
                                * min(
                                    flame_gas[voxel] * kelvin[voxel] / thermal.air_temperature,
                                    1.0,
                                );
                        let depth = max(absorption, 0.0) * voxel_size;
                        depth / (1.0 + depth)
                    });
                });
            });

        let mut arriving: [Field; 6] = self.scratch.take(topology.len());
        arriving
            .par_iter_mut()
            .zip(Side::ALL)
            .for_each(|(arriving, from)| sweep(topology, content, &opacity, &glow, from, arriving));

        let per_flux = ((to - from) / self.domain.voxel_size) as f32;
        let gained = par::sum(heat.par_iter_mut().enumerate().map(|(block, heat)| {
            if !content[block] {
                return 0.0;
            }
            let [a, b, c, d, e, f] = arriving.each_ref().map(|field| &field[block]);
            let (opacity, glow, mass) = (&opacity[block], &glow[block], &mass[block]);
            let flame_gas = &fire.flame_gas[block];
            wide!({
                let gain = Block::from_fn(|voxel| {
                    let arriving =
                        (a[voxel] + b[voxel]) + (c[voxel] + d[voxel]) + (e[voxel] + f[voxel]);
                    let glowing = thermal.glowing_mass(heat[voxel], mass[voxel], flame_gas[voxel]);
                    let overheat = thermal.overheat_of(heat[voxel], glowing);
                    let kelvin = thermal.temperature(overheat);
                    // Implicit in the cell's own emission, so that no step overshoots.
                    let stiffness = 24.0 * opacity[voxel] * power(kelvin) / kelvin * per_flux
                        / thermal.capacity(overheat, glowing);
                    opacity[voxel] * (arriving - 6.0 * glow[voxel]) * per_flux / (1.0 + stiffness)
                });
                let per_joule = 1.0 / thermal.enthalpy as f32;
                heat.update(|voxel, heat| heat + gain[voxel] * per_joule);
                gain.sum()
            })
        }));
        self.ledger.radiated -= gained * self.domain.cell_volume();
        self.scratch.give(arriving.into_iter().chain([opacity, glow]));
    }
}

/// The flux above the air's own that reaches each cell from one side, in W/m².
fn sweep(
    topology: &Topology,
    content: &[bool],
    opacity: &Field,
    glow: &Field,
    from: Side,
    arriving: &mut Field,
) {
    let mut leaving = vec![[0.0; 64]; topology.len()];
    for step in 0..topology.len() {
        // Blocks are sorted, so the one behind is always done.
        let block = if from.high { topology.len() - 1 - step } else { step };
        let mut flux = topology.beside(block, from).map_or([0.0; 64], |behind| leaving[behind]);
        if content[block] {
            let (opacity, glow, arriving) = (&opacity[block], &glow[block], &mut arriving[block]);
            match from.axis {
                0 => cross::<64>(&mut flux, opacity, glow, from.high, arriving),
                1 => cross::<8>(&mut flux, opacity, glow, from.high, arriving),
                _ => cross::<1>(&mut flux, opacity, glow, from.high, arriving),
            }
        }
        leaving[block] = flux;
    }
}

fn cross<const STRIDE: usize>(
    flux: &mut [f32; 64],
    opacity: &Block,
    glow: &Block,
    backwards: bool,
    arriving: &mut Block,
) {
    for step in 0..8 {
        let layer = if backwards { 7 - step } else { step };
        for (line, flux) in flux.iter_mut().enumerate() {
            let voxel = (line / STRIDE * 8 + layer) * STRIDE + line % STRIDE;
            arriving[voxel] = *flux;
            *flux += opacity[voxel] * (glow[voxel] - *flux);
        }
    }
}
