//! Soot forms from fuel that is hot before it meets oxygen, and burns away in hot gas that has
//! oxygen to spare. What cools first escapes as smoke.
//!
//! Where eddies do the mixing, the rich side of a flame lies within a voxel, and its soot is born as
//! the fuel burns. Here is the rest: the formation that a laminar flame resolves, and all oxidation.

use rayon::prelude::*;

use super::state::FireFields;
use super::subgrid::molecular_gain;
use super::{Gas, State};
use crate::grid::Block;
use crate::par;
use crate::simd::{max, min, share_within, wide};

/// In kelvin: from where soot begins to form, or to burn, to where it does so at the full rate.
/// Both stop near 1300 K in laminar flames (Glassman 1989; Kent and Wagner 1984).
const FORMATION_KELVIN: [f32; 2] = [1200.0, 1600.0];
const OXIDATION_KELVIN: [f32; 2] = [1250.0, 1750.0];
/// Those full rates, per second, the second in pure air. They are our estimates, with which a candle
/// radiates a seventh of its heat and does not smoke.
const FORMATION_RATE: f32 = 120.0;
const OXIDATION_RATE: f32 = 400.0;
const HYDROXYL_RATE: f32 = 1000.0;
/// The share of unburnt air from which hydroxyl has its full rate.
const SHEET_OXYGEN: f32 = 0.05;

impl Gas {
    pub(super) fn form_and_oxidise_soot(&mut self, interval @ [from, to]: [f64; 2]) {
        let Some(fire) = &self.settings.fire else { return };
        let yields = self.yields(fire, fire.fuel.chemistry(), interval);
        let (thermal, mixing, seconds) = (self.thermal, self.mixing(), (to - from) as f32);
        let State { heat, mass, dilation, content, fire: Some(fields), .. } = &mut self.state
        else {
            return;
        };
        let FireFields { soot, fuel, depletion, flame_gas, .. } = fields;
        let gained = par::sum(soot.par_iter_mut().enumerate().map(|(block, soot)| {
            let (heat, mass, dilation) = (&heat[block], &mass[block], &dilation[block]);
            let (fuel, depletion, flame_gas) = (&fuel[block], &depletion[block], &flame_gas[block]);
            wide!({
                if !content[block] || soot.peak() + fuel.peak() == 0.0 {
                    return 0.0;
                }
                let old = *soot;
                soot.update(
                    #[inline(always)]
                    |at, soot| {
                        let glowing = thermal.glowing_mass(heat[at], mass[at], flame_gas[at]);
                        let overheat = thermal.overheat_of(heat[at], glowing);
                        let (kelvin, fuel) = (thermal.temperature(overheat), max(fuel[at], 0.0));
                        let without_oxygen =
                            max(mass[at] - (1.0 + dilation[at] - depletion[at]), 0.0);

                        let [_, diffusion] = mixing.rates(0.0, molecular_gain(1.0 + overheat));
                        // Only as much of the fuel as diffusion burns is in a laminar flame.
                        let formation =
                            min(FORMATION_RATE, diffusion) * ramp(kelvin, FORMATION_KELVIN);
                        let most = yields.soot * (fuel + without_oxygen / yields.depletion);
                        let formed =
                            min(yields.soot * fuel * formation * seconds, max(most - soot, 0.0));

                        let spare =
                            max(1.0 - (without_oxygen + fuel * yields.depletion) / glowing, 0.0);
                        // Hydroxyl burns it far faster than oxygen, but only in a flame sheet that is resolved.
                        let by_hydroxyl =
                            min(HYDROXYL_RATE, diffusion) * min(spare / SHEET_OXYGEN, 1.0);
                        let oxidation =
                            (OXIDATION_RATE * spare + by_hydroxyl) * ramp(kelvin, OXIDATION_KELVIN);
                        (soot + formed) * (1.0 - share_within(oxidation * seconds))
                    },
                );
                Block::from_fn(|voxel| soot[voxel] - old[voxel]).sum()
            })
        }));
        self.ledger.products -= gained * self.domain.cell_volume() / self.settings.gas.extinction;
    }
}

/// From 0 to 1 between two temperatures, smoothly.
#[inline(always)]
pub fn ramp(kelvin: f32, [cold, hot]: [f32; 2]) -> f32 {
    let along = min(max((kelvin - cold) / (hot - cold), 0.0), 1.0);
    along * along * (3.0 - 2.0 * along)
}
