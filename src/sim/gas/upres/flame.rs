//! Fire at the fine scale.
//!
//! The flame is the sheet at the edge of the unburnt fuel, as in Burke and Schumann's (1928) limit of
//! fast chemistry. Soot cools by its own radiation, so its thick folds go dark first.

use super::leaf::FIELDS;
use crate::grid::Block;
use crate::sim::gas::radiate::{SOOT_ABSORPTION, STEFAN_BOLTZMANN};
use crate::sim::gas::{Gas, Thermal};
use crate::simd::{max, min, wide};

/// In kelvin: an adiabatic flame of a hydrocarbon in air.
pub const FLAME_KELVIN: f32 = 2300.0;

/// The unburnt fuel in the sheet, over what its air could burn, and the glow deeper in over the sheet's.
const SHEET_FUEL: f32 = 0.08;
const CORE_GLOW: f32 = 0.05;
/// The share of the glow that the sheets have where burning far outweighs radiation.
const MOST_IN_SHEETS: f32 = 0.95;
/// The fuel that a W/m³ of burning grains stands for: what they give off in 5 ms, over the 0.42 MJ of
/// a cubic metre of flame.
const FUEL_PER_WATT: f32 = 5e-3 / 4.2e5;
/// The share of its radiation that soot near the skin of a fire does not get back. Our estimate.
const ESCAPING: f32 = 0.2;

impl Gas {
    /// The [`FUEL`] of a block.
    pub(super) fn unburnt(&self, block: usize, unburnt: &mut Block) {
        let (state, thermal) = (&self.state, self.thermal);
        let Some((fire, settings)) = state.fire.as_ref().zip(self.settings.fire.as_ref()) else {
            return *unburnt = Block::ZERO;
        };
        let per_fuel = (settings.fuel.chemistry().air / thermal.air_density) as f32;
        // Grains burn as they give off their gas, so only their heat release tells of it.
        let per_watt = f32::from(!self.settings.pots.is_empty()) * FUEL_PER_WATT;
        let (fuel, release, dilation, deficit) =
            (&fire.fuel[block], &fire.release[block], &state.dilation[block], &fire.deficit[block]);
        wide!(unburnt.update(|at, _| {
            let gas = max(fuel[at], 0.0) * per_fuel / thermal.mass_in(dilation[at], deficit[at]);
            max(gas, release[at] * per_watt)
        }));
    }
}

/// Soot's own radiation over a step.
#[derive(Clone, Copy)]
pub struct Radiation {
    pub thermal: Thermal,
    pub seconds: f32,
}

impl Radiation {
    pub fn cool(self, fields: &mut [Block; FIELDS]) {
        let (Self { thermal, seconds }, [smoke, heat, ..]) = (self, fields);
        // A thin gas loses 4κσT⁴, and its heat capacity per volume falls as 1/T.
        let rate =
            ESCAPING * 4.0 * SOOT_ABSORPTION * STEFAN_BOLTZMANN * seconds / thermal.enthalpy as f32;
        wide!(heat.update(|at, excess| {
            let kelvin = min(thermal.air_temperature + excess, FLAME_KELVIN);
            let exposure = rate * smoke[at] * (kelvin * kelvin) * (kelvin * kelvin) * kelvin;
            // The loss falls as T⁵, so a long step does not overshoot.
            excess / (1.0 + 4.0 * exposure).sqrt().sqrt()
        }));
    }
}

/// From 0 outside a tongue, to 1 just inside its edge, and less again in its middle, where air is short.
#[inline(always)]
pub fn sheet(fuel: f32) -> f32 {
    let depth = fuel / SHEET_FUEL;
    let square = depth * depth;
    square * square / (0.05 + square * square)
        * (CORE_GLOW + (1.0 - CORE_GLOW) / (1.0 + 0.5 * square * square))
}

/// The share of the glow that comes from the sheets, which is the more the more that burning outweighs radiation.
#[inline(always)]
pub fn sheet_share(release: f32, extinction: f32, kelvin: f32) -> f32 {
    let radiated = 4.0
        * SOOT_ABSORPTION
        * STEFAN_BOLTZMANN
        * extinction
        * (kelvin * kelvin)
        * (kelvin * kelvin)
        * kelvin;
    MOST_IN_SHEETS * release / max(release + ESCAPING * radiated, 1.0)
}
