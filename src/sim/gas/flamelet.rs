//! The flame within a voxel, as a model of two environments (Fox 2003): flame gas, which has all the
//! heat and the soot, and clear air that has yet to mix with it.
//!
//! Advection averages the two, and more so on a coarser grid. Only sub-grid mixing lets the air cool
//! the flame gas, so the soot's temperature, and with it a fire's light, hardly depends on the voxels.

use rayon::prelude::*;

use super::state::FireFields;
use super::subgrid::molecular_gain;
use super::{Gas, State};
use crate::grid::{Block, Field};
use crate::par;
use crate::simd::{max, min, share_within, wide};

/// How much faster eddies dilute flame gas than they burn fuel. Calibrated so that a fireball's light
/// is the same at three voxel sizes, and it radiates as much as real ones do.
const DILUTION: f32 = 3.7;

/// While there is fuel, the air that eddies bring burns before it can dilute. Dilution is at half
/// its rate when the flame gas is this many times what the fuel has yet to make.
const SHIELDING: f32 = 10.0;

impl Gas {
    /// Adds to the flame gas the air that has burnt, and that which mixes in, by interaction by
    /// exchange with the mean (Villermaux and Devillon 1972).
    pub(super) fn mix_flame_gas(&mut self, [from, to]: [f64; 2]) {
        let Some(settings) = &self.settings.fire else { return };
        let (air_per_fuel, per_density) =
            (settings.fuel.chemistry().air as f32, (1.0 / self.thermal.air_density) as f32);
        let (thermal, mixing, seconds) = (self.thermal, self.mixing(), (to - from) as f32);
        let State { heat, mass, dilation, subgrid_energy, content, fire: Some(fire), .. } =
            &mut self.state
        else {
            return;
        };
        let FireFields { flame_gas, depletion, fuel, .. } = fire;
        let blocks = flame_gas.par_iter_mut().enumerate().filter(|(block, _)| content[*block]);
        blocks.for_each(|(block, flame_gas)| {
            let (heat, mass, dilation) = (&heat[block], &mass[block], &dilation[block]);
            let (depletion, fuel, energy) =
                (&depletion[block], &fuel[block], &subgrid_energy[block]);
            wide!(flame_gas.update(
                #[inline(always)]
                |at, flame_gas| {
                    let without_oxygen = mass[at] - (1.0 + dilation[at] - depletion[at]);
                    let fuel = max(fuel[at], 0.0) * per_density;
                    let least = max(without_oxygen - fuel, heat[at] / thermal.flame_heat);
                    let flame_gas = min(max(flame_gas, least), mass[at]);
                    let hotness = 1.0 + thermal.overheat_of(heat[at], mass[at]);
                    let [eddies, diffusion] = mixing.rates(energy[at], molecular_gain(hotness));
                    let burnt_out = flame_gas
                        / max(flame_gas + SHIELDING * air_per_fuel * fuel, f32::MIN_POSITIVE);
                    let rate = DILUTION * eddies * burnt_out + diffusion;
                    let mixed = min(share_within(rate * seconds), 0.99);
                    flame_gas * mass[at] / (mass[at] - mixed * (mass[at] - flame_gas))
                }
            ));
        });
    }
}

/// The flame gas of cells that are evenly hot.
pub fn all_mixed(heat: &Field, dilation: &Field, deficit: &Field) -> Field {
    par::map(heat.len(), |block| {
        let (heat, dilation, deficit) = (&heat[block], &dilation[block], &deficit[block]);
        Block::from_fn(|at| if heat[at] == 0.0 { 0.0 } else { 1.0 + dilation[at] - deficit[at] })
    })
}
