//! Fire at the fine scale. Flame gas is heated in the sheet where it meets air while the coarse gas
//! burns there, and is cooled by that air once it no longer does.

use rayon::prelude::*;

use super::leaf::FIELDS;
use super::targets::LEAST_FLAME_GAS;
use super::tune;
use crate::grid::{Block, Field};
use crate::sim::gas::Gas;
use crate::sim::gas::burn::share_within;
use crate::simd::{max, min, wide};

/// In kelvin: an adiabatic flame of a hydrocarbon in air.
pub const FLAME_KELVIN: f32 = 2300.0;
/// In J/m³: what burning adds to the air that becomes a cubic metre of flame gas.
const FLAME_ENTHALPY: f32 = 4.2e5;

/// Over a step, in each coarse cell: the share of its volume that burning has made flame gas, and
/// how many times over eddies have mixed it.
pub struct Exposures(pub [Field; 2]);

impl Gas {
    pub(super) fn exposures(&mut self, seconds: f32) -> Option<Exposures> {
        let (state, mixing) = (&self.state, self.mixing());
        let fire = state.fire.as_ref()?;
        let [mut burnt, mut mixed] = self.scratch.take(state.topology.len());
        (&mut burnt, &mut mixed, &fire.release, &state.subgrid_energy).into_par_iter().for_each(
            |(burnt, mixed, release, energy)| {
                wide!({
                    burnt.update(|at, _| release[at] * (seconds / FLAME_ENTHALPY));
                    mixed.update(|at, _| mixing.rates(energy[at], 1.0)[0] * seconds);
                });
            },
        );
        Some(Exposures([burnt, mixed]))
    }
}

/// 1 in the flame sheet, where flame gas and air meet half and half, and 0 in either alone.
#[inline(always)]
pub fn sheet(flame_gas: f32) -> f32 {
    let mixed = max(4.0 * flame_gas * (1.0 - flame_gas), 0.0);
    mixed * mixed
}

/// Kelvin above the air's.
#[inline(always)]
pub fn excess_kelvin(heat: f32, flame_gas: f32) -> f32 {
    heat / max(flame_gas, LEAST_FLAME_GAS)
}

pub fn react([smoke, heat, flame_gas, _]: &mut [Block; FIELDS], [burnt, mixed]: &[Block; 2], air_kelvin: f32) {
    let (heating, cooling, sooting, sharpening) = (tune("HEAT", 2.0), tune("COOL", 3.0), tune("SOOT", 0.0), tune("SHARP", 0.0));
    wide!(for at in 0..heat.len() {
        let (share, excess) = (flame_gas[at], excess_kelvin(heat[at], flame_gas[at]));
        let heated = share_within(heating * burnt[at] * sheet(share));
        let cooled = share_within(cooling * mixed[at] * max(1.0 - share, 0.0));
        let excess = excess * (1.0 - cooled);
        let excess = excess + heated * max(FLAME_KELVIN - air_kelvin - excess, 0.0);
        let sharper = share + share_within(sharpening * mixed[at]) * share * (1.0 - share) * (2.0 * share - 1.0);
        smoke[at] *= (1.0 + sooting * heated) * (sharper + 1e-6) / (share + 1e-6);
        flame_gas[at] = sharper;
        heat[at] = excess * max(sharper, min(LEAST_FLAME_GAS, 1.0));
    });
}
