//! Fire at the fine scale.
//!
//! The flame is the sheet at the edge of the unburnt fuel, as in Burke and Schumann's (1928) limit of
//! fast chemistry. Soot cools by its own radiation, so its thick folds go dark first.

use super::leaf::FIELDS;
use super::tune;
use crate::grid::Block;
use crate::sim::gas::radiate::{SOOT_ABSORPTION, STEFAN_BOLTZMANN};
use crate::sim::gas::{Gas, Thermal};
use crate::simd::{max, min, wide};

/// In kelvin: an adiabatic flame of a hydrocarbon in air.
pub const FLAME_KELVIN: f32 = 2300.0;

impl Gas {
    /// The [`FUEL`] of a block.
    pub(super) fn unburnt(&self, block: usize, unburnt: &mut Block) {
        let (state, thermal) = (&self.state, self.thermal);
        let Some((fire, settings)) = state.fire.as_ref().zip(self.settings.fire.as_ref()) else {
            return *unburnt = Block::ZERO;
        };
        let per_fuel = (settings.fuel.chemistry().air / thermal.air_density) as f32;
        // Grains burn as they give off their gas, so only their heat release tells of it.
        let per_watt = f32::from(!self.settings.pots.is_empty()) * tune("GRAIN", 0.005) / 4.2e5;
        let (fuel, release, dilation, deficit) = (&fire.fuel[block], &fire.release[block], &state.dilation[block], &fire.deficit[block]);
        wide!(unburnt.update(|at, _| {
            let gas = max(fuel[at], 0.0) * per_fuel / thermal.mass_in(dilation[at], deficit[at]);
            max(gas, release[at] * per_watt)
        }));
    }
}

/// Soot's own radiation over a step.
pub fn cool(fields: &mut [Block; FIELDS], thermal: Thermal, seconds: f32) {
    let [smoke, heat, ..] = fields;
    // A thin gas loses 4κσT⁴, and its heat capacity per volume falls as 1/T.
    let rate = tune("COOL", 0.3) * 4.0 * SOOT_ABSORPTION * STEFAN_BOLTZMANN * seconds / thermal.enthalpy as f32;
    wide!(heat.update(|at, excess| {
        let kelvin = min(thermal.air_temperature + excess, FLAME_KELVIN);
        let exposure = rate * smoke[at] * (kelvin * kelvin) * (kelvin * kelvin) * kelvin;
        // The loss falls as T⁵, so a long step does not overshoot.
        excess / (1.0 + 4.0 * exposure).sqrt().sqrt()
    }));
}

/// From 0 outside a tongue, to 1 just inside its edge, and less again in its middle, where air is short.
#[inline(always)]
pub fn sheet(fuel: f32, [at, core]: [f32; 2]) -> f32 {
    let depth = fuel / at;
    let square = depth * depth;
    square * square / (0.05 + square * square) * (core + (1.0 - core) / (1.0 + 0.5 * square * square))
}

/// The share of the glow that comes from the sheets, which is the more the more that burning outweighs radiation.
#[inline(always)]
pub fn sheet_share(release: f32, extinction: f32, kelvin: f32, weight: f32) -> f32 {
    let radiated = 4.0 * SOOT_ABSORPTION * STEFAN_BOLTZMANN * extinction * (kelvin * kelvin) * (kelvin * kelvin) * kelvin;
    release / max(release + weight * radiated, 1.0)
}
