//! Expansion: from the heat and mass in a cell to its new volume, and the thinning that follows.

use rayon::prelude::*;

use super::advect::Paths;
use super::follow::Survey;
use super::obstacles::Obstacles;
use super::{Gas, State};
use crate::grid::{Block, Field, Mask, VOXELS};
use crate::par;
use crate::simd::{max, min, wide};

/// Values below this share of the faintest that is followed are dropped.
const FLOOR: f32 = 1e-3;
/// In kg/m³, and as a share of the oxygen: too little to warm the air by a thousandth of a kelvin.
const FUEL_FLOOR: f32 = 1e-9;
const DEPLETION_FLOOR: f32 = 1e-7;
/// A jump in expansion, as a speed through the active blocks' cross-section, over the top speed.
const LURCH: f64 = 0.05;

impl Gas {
    /// Thins each amount by the last swelling and carries it along the paths.
    pub(super) fn transport(&mut self, paths: Paths, survey: &Survey, obstacles: &Obstacles) {
        let State { velocity, smoke, heat, swelling, fire, .. } = &mut self.state;
        paths.carry_velocity(velocity, obstacles, &mut self.scratch);
        let (expands, cell_volume) = (self.thermal.expands, self.domain.cell_volume());
        // Returns what leaves by open faces.
        let mut carry = |field: &mut Field, floor: f32, kind: Amount| {
            let owed = if expands { thin(field, swelling, kind) } else { vec![0.0; field.len()] };
            paths.carry(field, floor, &owed, obstacles, &mut self.scratch) * cell_volume
        };
        self.ledger.mass_out += carry(smoke, FLOOR * survey.faint_smoke(), Amount::Matter)
            / self.settings.gas.extinction;
        self.ledger.heat_out +=
            carry(heat, FLOOR * survey.faint_heat(), Amount::Heat) * self.thermal.enthalpy;
        if let Some(fire) = fire {
            self.ledger.mass_out += carry(&mut fire.fuel, FUEL_FLOOR, Amount::Matter);
            carry(&mut fire.depletion, DEPLETION_FLOOR, Amount::Lack);
        }
        paths.recycle(&mut self.scratch);

        let State { smoke, heat, fire, content, .. } = &mut self.state;
        *content = par::map(smoke.len(), |block| {
            let fire = fire.iter().flat_map(|fire| [&fire.fuel, &fire.depletion]);
            [&*heat, &*smoke].into_iter().chain(fire).any(|field| wide!(field[block].peak()) != 0.0)
        });
    }

    /// Whether the expansion has jumped since it was `outflow`, by enough to rival the flow.
    /// Reflecting such a jump would carry a flow twice as strong as the real one, and leave eddies.
    pub(super) fn has_lurched(&self, outflow: f64, survey: &Survey) -> bool {
        let width =
            libm::cbrt((self.state.topology.len() * VOXELS) as f64) * self.domain.voxel_size;
        (self.state.outflow - outflow).abs() > LURCH * f64::from(survey.speed) * width * width
    }

    /// Finds the gas in each cell, before anything heats it or adds to it.
    pub(super) fn weigh(&mut self) {
        let (State { mass, heat, .. }, thermal) = (&mut self.state, self.thermal);
        [*mass] = self.scratch.take(heat.len());
        mass.par_iter_mut().zip(&*heat).for_each(|(mass, heat)| {
            wide!(mass.update(|voxel, _| thermal.mass(thermal.warmth(heat[voxel]))));
        });
    }

    /// Finds the volume and density that each cell's gas takes at the air's pressure.
    pub(super) fn expand(&mut self, obstacles: &Obstacles, [from, to]: [f64; 2]) {
        let (State { smoke, heat, mass, swelling, excess, content, outflow, .. }, thermal) =
            (&mut self.state, self.thermal);
        excess.resize(smoke.len(), Block::ZERO);
        let fields = (excess, &mut *swelling, content, &*smoke, &*heat, &*mass).into_par_iter();
        let swollen = par::sum(fields.map(|(excess, swelling, content, smoke, heat, mass)| {
            wide!({
                if thermal.expands {
                    let warmth =
                        Block::from_fn(|voxel| thermal.warmth_of(heat[voxel], mass[voxel]));
                    swelling.update(|voxel, _| mass[voxel] * (1.0 + warmth[voxel]) - 1.0);
                    excess.update(|voxel, _| {
                        thermal.mass(warmth[voxel]) - 1.0
                            + max(
                                smoke[voxel] * thermal.smoke_weight / (1.0 + swelling[voxel]),
                                thermal.lightest * thermal.mass(warmth[voxel]),
                            )
                    });
                } else {
                    excess.update(|voxel, _| smoke[voxel] * thermal.smoke_weight - heat[voxel]);
                }
                *content |= excess.peak() != 0.0;
                if thermal.expands { swelling.sum() } else { 0.0 }
            })
        }));
        self.scratch.give([std::mem::take(mass)]);
        *outflow = swollen * self.domain.cell_volume() / (to - from);

        if self.domain.is_sealed() && swollen != 0.0 {
            // The pressure of a sealed box is not followed: it vents evenly, at its own temperature.
            let cells: usize = obstacles.fluid.iter().map(Mask::count).sum();
            let kept = (1.0 / (1.0 + swollen / cells as f64)) as f32;
            let vented = par::sum((heat, swelling).into_par_iter().map(|(heat, swelling)| {
                let vented = heat.sum() * f64::from(1.0 - kept);
                heat.update(|_, heat| heat * kept);
                swelling.update(|_, swelling| (1.0 + swelling) * kept - 1.0);
                vented
            }));
            self.ledger.heat_out += vented * self.domain.cell_volume() * self.thermal.enthalpy;
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Amount {
    Matter,
    Heat,
    /// Of oxygen, which added volume brings none of.
    Lack,
}

/// Spreads each cell's amount over its new volume, and returns what no longer fits in each block.
fn thin(field: &mut Field, swelling: &Field, kind: Amount) -> Vec<f64> {
    let brought = f32::from(kind == Amount::Lack);
    // Shrinking may not make a new peak. A stagnant cell that radiates whatever heat transport
    // hands back to it would shrink for ever, and pile up soot.
    let peak = match kind {
        Amount::Matter => par::peak(field.par_iter().map(|values| wide!(values.peak()))),
        _ => f32::MAX,
    };
    let excess = field.par_iter_mut().zip(swelling).map(|(values, swelling)| {
        wide!({
            let whole = Block::from_fn(|voxel| values[voxel] + brought * swelling[voxel]);
            values.update(|voxel, _| min(whole[voxel] / (1.0 + swelling[voxel]), peak));
            Block::from_fn(|voxel| whole[voxel] - values[voxel]).sum()
        })
    });
    excess.collect()
}
