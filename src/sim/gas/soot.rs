//! Soot forms from fuel that is hot before it meets oxygen, and burns away in hot gas that has
//! oxygen to spare. What cools first escapes as smoke.

use rayon::prelude::*;

use super::burn::share_within;
use super::state::FireFields;
use super::{Gas, State};
use crate::grid::Block;
use crate::par;
use crate::simd::{max, min, wide};

impl Gas {
    pub(super) fn form_and_oxidise_soot(&mut self, interval @ [from, to]: [f64; 2]) {
        let Some(fire) = &self.settings.fire else { return };
        let yields = self.yields(fire, fire.fuel.chemistry(), interval);
        let (thermal, mixing, seconds) = (self.thermal, self.mixing(), (to - from) as f32);
        let State { heat, mass, dilation, subgrid_energy, content, fire: Some(fields), .. } =
            &mut self.state
        else {
            return;
        };
        let FireFields { soot, fuel, depletion, .. } = fields;
        let (f0, kox, t0, t1, kf, tf, kmix) = (tune!("F0", 0.5), tune!("KOX", 100.0), tune!("T0", 1200.0), tune!("T1", 1800.0), tune!("KF", 30.0), tune!("TF", 1200.0), tune!("KMIX", 1.0));
        let gained = par::sum(soot.par_iter_mut().enumerate().map(|(block, soot)| {
            if !content[block] {
                return 0.0;
            }
            let (heat, mass, dilation) = (&heat[block], &mass[block], &dilation[block]);
            let (fuel, depletion, energy) = (&fuel[block], &depletion[block], &subgrid_energy[block]);
            wide!({
                if soot.peak() == 0.0 && fuel.peak() == 0.0 {
                    return 0.0;
                }
                let old = *soot;
                soot.update(#[inline(always)] |at, soot| {
                    let overheat = thermal.overheat_of(heat[at], mass[at]);
                    let [eddies, diffusion] = mixing.rates(energy[at], 1.0 + overheat);
                    let unmixed = eddies / max(eddies + diffusion, f32::MIN_POSITIVE);
                    let oxygen = min(max(1.0 + dilation[at] - depletion[at], 0.0) / mass[at], 1.0);
                    let spare = max(oxygen - fuel[at] * yields.depletion / mass[at], 0.0);

                    let kelvin = thermal.temperature(overheat);
                    let pyrolysis = kf * ramp(kelvin, [tf, tf + 400.0]) * (1.0 - unmixed);
                    let most = yields.soot * (fuel[at] + (1.0 - oxygen) * mass[at] / yields.depletion);
                    let formed = min(yields.soot * max(fuel[at], 0.0) * pyrolysis * seconds, max(most - soot, 0.0));

                    let flame_share = 1.0 - unmixed * (1.0 - max(1.0 - oxygen, f0));
                    let flame = thermal.temperature(thermal.overheat_of(heat[at], mass[at] * flame_share));
                    let chemistry = kox * ramp(flame, [t0, t1]);
                    let rate = spare * min(chemistry, kmix * (eddies + diffusion));
                    (soot + formed) * (1.0 - share_within(rate * seconds))
                });
                Block::from_fn(|voxel| soot[voxel] - old[voxel]).sum()
            })
        }));
        self.ledger.products -= gained * self.domain.cell_volume() / self.settings.gas.extinction;
    }
}

/// From 0 to 1 between two temperatures, smoothly.
#[inline(always)]
fn ramp(kelvin: f32, [cold, hot]: [f32; 2]) -> f32 {
    let along = min(max((kelvin - cold) / (hot - cold), 0.0), 1.0);
    along * along * (3.0 - 2.0 * along)
}
