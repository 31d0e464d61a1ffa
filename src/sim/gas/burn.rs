//! Gas flames: fuel burns where it meets oxygen, as fast as the two can mix.

use rayon::prelude::*;

use super::state::FireFields;
use super::{Gas, State};
use crate::grid::Block;
use crate::par;
use crate::scene::fire::{Chemistry, Fire};
use crate::simd::{max, min, wide};

/// In kelvin. Hotter products would dissociate as fast as they form.
const FLAME_LIMIT: f32 = 2350.0;

/// The change in each field for 1 kg/m³ of fuel burnt.
#[derive(Clone, Copy)]
pub struct Yields {
    pub depletion: f32,
    /// Net of the fraction that `fire.radiated` removes at once.
    pub heat: f32,
    pub smoke: f32,
    /// In W/m³.
    pub release: f32,
    /// The fraction of a cell's fuel and oxygen that mix during the substep.
    pub mixed: f32,
    /// Heat per mass at [`FLAME_LIMIT`].
    hottest: f32,
}

impl Yields {
    /// The most that a cell can burn, in kg/m³, for lack of oxygen or because it is too hot.
    #[inline(always)]
    pub fn limit(&self, depletion: f32, heat: f32, mass: f32) -> f32 {
        let room = (self.hottest * mass - heat) / max(self.heat, f32::MIN_POSITIVE);
        max(min((1.0 - depletion) / self.depletion, room), 0.0)
    }
}

impl Gas {
    pub(super) fn yields(&self, fire: &Fire, chemistry: Chemistry, [from, to]: [f64; 2]) -> Yields {
        Yields {
            depletion: (chemistry.air / self.thermal.air_density) as f32,
            heat: (chemistry.heat * (1.0 - fire.radiated.unwrap_or(0.0)) / self.thermal.enthalpy)
                as f32,
            smoke: (fire.soot_yield(chemistry, to) * self.settings.gas.extinction) as f32,
            release: (chemistry.heat / (to - from)) as f32,
            hottest: self.thermal.heat_of(self.thermal.overheat_at(FLAME_LIMIT), 1.0),
            mixed: -libm::expm1(-chemistry.mixing_rate * fire.burn_rate.integral(from, to)) as f32,
        }
    }

    pub(super) fn burn_fuel(&mut self, interval: [f64; 2]) {
        let Some(fire) = &self.settings.fire else { return };
        let chemistry = fire.fuel.chemistry();
        let yields = self.yields(fire, chemistry, interval);
        let State {
            smoke,
            heat,
            mass,
            fire: Some(FireFields { fuel, depletion, release, dust }),
            ..
        } = &mut self.state
        else {
            return;
        };
        let fields = (fuel, depletion, release, dust, smoke, heat, &*mass).into_par_iter();
        let burnt = par::sum(fields.map(|(fuel, depletion, release, dust, smoke, heat, mass)| {
            // The powder adds to these two afterwards.
            (*release, *dust) = (Block::ZERO, Block::ZERO);
            wide!({
                if fuel.peak() == 0.0 {
                    return 0.0;
                }
                let burnt = Block::from_fn(|voxel| {
                    yields.mixed
                        * min(
                            max(fuel[voxel], 0.0),
                            yields.limit(depletion[voxel], heat[voxel], mass[voxel]),
                        )
                });
                for (field, gain) in [
                    (fuel, -1.0),
                    (depletion, yields.depletion),
                    (heat, yields.heat),
                    (smoke, yields.smoke),
                    (release, yields.release),
                ] {
                    field.update(|voxel, value| value + gain * burnt[voxel]);
                }
                burnt.sum()
            })
        }));
        self.ledger.book_burning(burnt * self.domain.cell_volume(), fire, chemistry, interval[1]);
    }
}
