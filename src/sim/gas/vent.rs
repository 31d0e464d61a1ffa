//! Enclosures stay at the air's pressure. One that is heated, fed or squeezed vents evenly from all
//! its cells, and one that cools draws air in the same way.
//!
//! Only air passes, at the temperature of its cell. Smoke, fuel and oxygen stay, as they would in a
//! vessel that holds its pressure.

use rayon::prelude::*;

use super::enclosures::Enclosures;
use super::{Gas, State};
use crate::grid::{Block, Field, Mask};
use crate::par;
use crate::simd::{min, wide};

/// Bounds on the share of its gas that an enclosure keeps in a substep. Only one that is crushed or
/// torn open meets them.
const KEPT: [f64; 2] = [0.1, 10.0];

impl Gas {
    /// Takes each enclosure's net expansion out of its gas and out of the pressure equation's
    /// right-hand side, which then has a solution.
    pub(super) fn vent(
        &mut self,
        enclosures: &Enclosures,
        rhs: &mut Field,
        speed_per_dilation: f32,
    ) {
        if enclosures.count == 0 {
            return;
        }
        let (State { smoke, heat, dilation, fire, .. }, thermal) = (&mut self.state, self.thermal);
        let sums = enclosures.sums(|block, cells| {
            [cells.sum(&rhs[block]), cells.count() as f64 + cells.sum(&dilation[block])]
        });
        let kept = par::map(heat.len(), |block| {
            let shares = enclosures.parts(block).iter().map(|&(cells, at)| {
                let [net, volume] = sums[at];
                let kept = 1.0 - net / f64::from(speed_per_dilation) / volume;
                (cells, kept.clamp(KEPT[0], KEPT[1]) as f32)
            });
            Vec::from_iter(shares.filter(|share| share.1 != 1.0))
        });
        let factors = |block: usize| {
            let mut factors = Block::filled(1.0);
            wide!(for &(cells, share) in &kept[block] {
                Mask::FULL.without(cells).fill_off(&mut factors, share);
            });
            factors
        };
        // Replaces values by a function of them, the share kept and the volume, and sums the loss.
        let change = |field: &mut Field, new: &(dyn Fn(usize, &Block, &mut Block) + Sync)| {
            par::sum(field.par_iter_mut().enumerate().map(|(block, values)| {
                if kept[block].is_empty() {
                    return 0.0;
                }
                let old = *values;
                new(block, &factors(block), values);
                wide!(Block::from_fn(|voxel| old[voxel] - values[voxel]).sum())
            }))
        };
        let thin = |_: usize, kept: &Block, values: &mut Block| {
            wide!(values.update(|voxel, value| value * kept[voxel]));
        };
        let add_volume = |scale: f32, block: usize, kept: &Block, values: &mut Block| {
            let dilation = &dilation[block];
            wide!(values.update(|voxel, value| {
                value + scale * (kept[voxel] - 1.0) * (1.0 + dilation[voxel])
            }));
        };

        let cell_volume = self.domain.cell_volume();
        self.ledger.heat_out += change(heat, &thin) * cell_volume * thermal.enthalpy;
        change(rhs, &|block, kept, rhs| add_volume(speed_per_dilation, block, kept, rhs));
        if let Some(fire) = fire.as_mut() {
            change(&mut fire.deficit, &thin);
            change(&mut fire.flame_gas, &thin);
            change(&mut fire.depletion, &|block, kept, values| {
                add_volume(1.0, block, kept, values)
            });
        }
        change(dilation, &|_, kept, dilation| {
            wide!(dilation.update(|voxel, old| old + (kept[voxel] - 1.0) * (1.0 + old)));
        });
        // A cell that has no air left to vent gives up its other gas.
        let deficit = fire.as_ref().map_or(&*heat, |fire| &fire.deficit);
        if thermal.smoke_volume > 0.0 {
            let vented = change(smoke, &|block, _, smoke| {
                let (dilation, deficit) = (&dilation[block], &deficit[block]);
                wide!(smoke.update(|voxel, smoke| {
                    min(
                        smoke,
                        thermal.mass_in(dilation[voxel], deficit[voxel]) / thermal.smoke_volume,
                    )
                }));
            });
            self.ledger.mass_out += vented * cell_volume / self.settings.gas.extinction;
            self.state.fit_dyes();
        }
        remove_means(enclosures, rhs);
    }
}

/// Makes a field's mean zero in each enclosure.
pub fn remove_means(enclosures: &Enclosures, field: &mut Field) {
    if enclosures.count == 0 {
        return;
    }
    let sums = enclosures.sums(|block, cells| [cells.sum(&field[block]), cells.count() as f64]);
    field.par_iter_mut().enumerate().for_each(|(block, values)| {
        for &(cells, at) in enclosures.parts(block) {
            let mut means = Block::filled((sums[at][0] / sums[at][1]) as f32);
            wide!({
                cells.fill_off(&mut means, 0.0);
                values.update(|voxel, value| value - means[voxel]);
            });
        }
    });
}
