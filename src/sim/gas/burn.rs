//! Gas flames: fuel burns where it meets oxygen, as fast as the two mix. This is the eddy
//! dissipation concept (Magnussen and Hjertager 1977).

use rayon::prelude::*;

use super::state::FireFields;
use super::subgrid::molecular_gain;
use super::{Gas, State};
use crate::grid::Block;
use crate::math::track::Track;
use crate::par;
use crate::scene::fire::{Chemistry, Fire};
use crate::simd::{max, min, share_within, wide};

/// The share of the soot that gets through the lean side of a flame within a voxel. Our estimate,
/// which leaves about the 0.02 kg/kg that is measured over turbulent propane fires.
const FLAMELET_SURVIVAL: f32 = 0.45;

/// Fuel that has gathered unlit has mixed with its air already. Once lit it burns at this rate per
/// second, until this many seconds have passed. Both are our estimates, for a flash.
const PREMIXED_RATE: f64 = 60.0;
const PREMIXED_SECONDS: f64 = 0.15;

/// The change in each field for 1 kg/m³ of fuel burnt.
#[derive(Clone, Copy)]
pub struct Yields {
    pub depletion: f32,
    /// Net of the fraction that `fire.radiated` removes at once.
    pub heat: f32,
    /// Within the flame, before any of it burns away.
    pub soot: f32,
    /// In W/m³.
    pub release: f32,
    /// Heat per mass of the hottest flame.
    hottest: f32,
}

impl Yields {
    /// The most that a cell can burn, in kg/m³, for lack of oxygen or because it is too hot.
    /// `oxygen` is over that in a cell of clear air.
    #[inline(always)]
    pub fn limit(&self, oxygen: f32, heat: f32, mass: f32) -> f32 {
        let room = (self.hottest * mass - heat) / max(self.heat, f32::MIN_POSITIVE);
        max(min(oxygen / self.depletion, room), 0.0)
    }
}

impl Gas {
    pub(super) fn yields(&self, fire: &Fire, chemistry: Chemistry, [from, to]: [f64; 2]) -> Yields {
        Yields {
            depletion: (chemistry.air / self.thermal.air_density) as f32,
            heat: (chemistry.heat * (1.0 - fire.radiated.unwrap_or(0.0)) / self.thermal.enthalpy)
                as f32,
            soot: (fire.soot_yield(chemistry, to) * self.settings.gas.extinction) as f32,
            release: (chemistry.heat / (to - from)) as f32,
            hottest: self.thermal.flame_heat,
        }
    }

    pub(super) fn burn_fuel(&mut self, interval @ [from, to]: [f64; 2]) {
        let Some(fire) = &self.settings.fire else { return };
        let chemistry = fire.fuel.chemistry();
        let (yields, thermal, mixing) =
            (self.yields(fire, chemistry, interval), self.thermal, self.mixing());
        let exposure = fire.burn_rate.integral(from, to) as f32;
        let flash =
            (PREMIXED_RATE * premixed_exposure(&fire.burn_rate, self.start, interval)) as f32;
        let State {
            heat,
            mass,
            dilation,
            subgrid_energy,
            fire: Some(FireFields { fuel, depletion, soot, release, dust, .. }),
            ..
        } = &mut self.state
        else {
            return;
        };
        let fields = (fuel, depletion, release, dust, soot, heat).into_par_iter().enumerate();
        let sums =
            par::sums(fields.map(|(block, (fuel, depletion, release, dust, soot, heat))| {
                // The powder adds to these two afterwards.
                (*release, *dust) = (Block::ZERO, Block::ZERO);
                let (mass, dilation, energy) =
                    (&mass[block], &dilation[block], &subgrid_energy[block]);
                wide!({
                    if fuel.peak() == 0.0 {
                        return [0.0; 2];
                    }
                    let [mut burnt, mut born] = [Block::ZERO; 2];
                    for at in 0..burnt.len() {
                        let hotness = 1.0 + thermal.overheat_of(heat[at], mass[at]);
                        let [eddies, diffusion] = mixing.rates(energy[at], molecular_gain(hotness));
                        let most =
                            yields.limit(1.0 + dilation[at] - depletion[at], heat[at], mass[at]);
                        burnt[at] = share_within((eddies + diffusion) * exposure + flash)
                            * min(max(fuel[at], 0.0), most);
                        // Where eddies do the mixing, the rich side of the flame is within the voxel.
                        born[at] = FLAMELET_SURVIVAL * yields.soot * burnt[at] * eddies
                            / max(eddies + diffusion, f32::MIN_POSITIVE);
                    }
                    for (field, gain) in [
                        (fuel, -1.0),
                        (depletion, yields.depletion),
                        (heat, yields.heat),
                        (release, yields.release),
                    ] {
                        field.update(|voxel, value| value + gain * burnt[voxel]);
                    }
                    soot.update(|voxel, soot| soot + born[voxel]);
                    [burnt.sum(), born.sum()]
                })
            }));
        self.book_burning(sums, chemistry);
    }

    /// Takes the sums over the cells of the fuel burnt and of the soot born.
    pub(super) fn book_burning(&mut self, sums: [f64; 2], chemistry: Chemistry) {
        let [fuel, soot] = sums.map(|sum| sum * self.domain.cell_volume());
        let radiated = self.settings.fire.as_ref().and_then(|fire| fire.radiated).unwrap_or(0.0);
        self.ledger.released += fuel * chemistry.heat;
        self.ledger.radiated += fuel * chemistry.heat * radiated;
        self.ledger.products += fuel - soot / self.settings.gas.extinction;
    }
}

/// The integral of `burn_rate` over the part of an interval in which gathered fuel flashes.
fn premixed_exposure(burn_rate: &Track<f64>, start: f64, [from, to]: [f64; 2]) -> f64 {
    let was_unlit = |time: &f64| burn_rate.at(time.next_down()).min(burn_rate.at(*time)) == 0.0;
    let lit = burn_rate.times_within(start, to).filter(was_unlit).last();
    lit.map_or(0.0, |lit| {
        let since = |time: f64| burn_rate.integral(lit, time.max(lit)).min(PREMIXED_SECONDS);
        since(to) - since(from)
    })
}
