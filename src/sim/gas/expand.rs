//! Thermal expansion: a cell's dilation from its heat and mass, and the dilution of its contents.

use rayon::prelude::*;

use super::activation::Extrema;
use super::advect::Trajectories;
use super::obstacles::Obstacles;
use super::{Gas, State};
use crate::grid::{Block, Field, Mask, VOXELS};
use crate::par;
use crate::simd::{max, min, wide};

/// Values below this fraction of the activation threshold are flushed to zero.
const FLOOR: f32 = 1e-3;
/// In kg/m³, and as a share of the oxygen: too little to warm the air by a thousandth of a kelvin.
const FUEL_FLOOR: f32 = 1e-9;
const DEPLETION_FLOOR: f32 = 1e-7;
/// Threshold for a jump in expansion: its speed through the active blocks' cross-section, over the
/// top speed.
const EXPANSION_JUMP: f64 = 0.05;

impl Gas {
    /// Dilutes each field by the last substep's dilation, and advects it.
    pub(super) fn transport(
        &mut self,
        trajectories: Trajectories,
        extrema: &Extrema,
        obstacles: &Obstacles,
    ) {
        let State { velocity, smoke, heat, dilation, fire, .. } = &mut self.state;
        trajectories.advect_velocity(velocity, obstacles, &mut self.scratch);
        let (expands, cell_volume) = (self.thermal.expands, self.domain.cell_volume());
        // Returns what leaves by open faces.
        let mut advect = |field: &mut Field, floor: f32, kind: Amount| {
            let owed = if expands { thin(field, dilation, kind) } else { vec![0.0; field.len()] };
            trajectories.advect(field, floor, &owed, obstacles, &mut self.scratch) * cell_volume
        };
        self.ledger.mass_out += advect(smoke, FLOOR * extrema.faint_smoke(), Amount::Matter)
            / self.settings.gas.extinction;
        self.ledger.heat_out +=
            advect(heat, FLOOR * extrema.faint_heat(), Amount::Heat) * self.thermal.enthalpy;
        if let Some(fire) = fire {
            self.ledger.mass_out += advect(&mut fire.fuel, FUEL_FLOOR, Amount::Matter);
            advect(&mut fire.depletion, DEPLETION_FLOOR, Amount::Depletion);
        }
        trajectories.recycle(&mut self.scratch);

        let State { smoke, heat, fire, content, .. } = &mut self.state;
        *content = par::map(smoke.len(), |block| {
            let fire = fire.iter().flat_map(|fire| [&fire.fuel, &fire.depletion]);
            [&*heat, &*smoke].into_iter().chain(fire).any(|field| wide!(field[block].peak()) != 0.0)
        });
    }

    /// Whether the expansion has jumped since it was `outflow`, by enough to rival the flow.
    /// Reflecting such a jump would carry a flow twice as strong as the real one, and leave eddies.
    pub(super) fn has_expansion_jumped(&self, outflow: f64, extrema: &Extrema) -> bool {
        let width =
            libm::cbrt((self.state.topology.len() * VOXELS) as f64) * self.domain.voxel_size;
        (self.state.outflow - outflow).abs()
            > EXPANSION_JUMP * f64::from(extrema.speed) * width * width
    }

    /// Computes each cell's gas mass, before sources and heating.
    pub(super) fn compute_mass(&mut self) {
        let (State { mass, heat, .. }, thermal) = (&mut self.state, self.thermal);
        [*mass] = self.scratch.take(heat.len());
        mass.par_iter_mut().zip(&*heat).for_each(|(mass, heat)| {
            wide!(mass.update(|voxel, _| thermal.mass(thermal.overheat(heat[voxel]))));
        });
    }

    /// Computes each cell's dilation and density at ambient pressure.
    pub(super) fn expand(&mut self, obstacles: &Obstacles, [from, to]: [f64; 2]) {
        let (State { smoke, heat, mass, dilation, excess, content, outflow, .. }, thermal) =
            (&mut self.state, self.thermal);
        excess.resize(smoke.len(), Block::ZERO);
        let fields = (excess, &mut *dilation, content, &*smoke, &*heat, &*mass).into_par_iter();
        let total_dilation =
            par::sum(fields.map(|(excess, dilation, content, smoke, heat, mass)| {
                wide!({
                    if thermal.expands {
                        let overheat =
                            Block::from_fn(|voxel| thermal.overheat_of(heat[voxel], mass[voxel]));
                        dilation.update(|voxel, _| mass[voxel] * (1.0 + overheat[voxel]) - 1.0);
                        excess.update(|voxel, _| {
                            thermal.mass(overheat[voxel]) - 1.0
                                + max(
                                    smoke[voxel] * thermal.smoke_weight / (1.0 + dilation[voxel]),
                                    thermal.lightest * thermal.mass(overheat[voxel]),
                                )
                        });
                    } else {
                        excess.update(|voxel, _| smoke[voxel] * thermal.smoke_weight - heat[voxel]);
                    }
                    *content |= excess.peak() != 0.0;
                    if thermal.expands { dilation.sum() } else { 0.0 }
                })
            }));
        self.scratch.give([std::mem::take(mass)]);
        *outflow = total_dilation * self.domain.cell_volume() / (to - from);

        if self.domain.is_sealed() && total_dilation != 0.0 {
            // Pressure in a sealed box is not modelled: the box vents evenly, at its own
            // temperature.
            let cells: usize = obstacles.fluid.iter().map(Mask::count).sum();
            let kept = (1.0 / (1.0 + total_dilation / cells as f64)) as f32;
            let vented = par::sum((heat, dilation).into_par_iter().map(|(heat, dilation)| {
                let vented = heat.sum() * f64::from(1.0 - kept);
                heat.update(|_, heat| heat * kept);
                dilation.update(|_, dilation| (1.0 + dilation) * kept - 1.0);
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
    /// Missing oxygen. Added volume brings no oxygen, so dilation raises it.
    Depletion,
}

/// Dilutes each cell's amount by its dilation, and returns the amount displaced from each block.
fn thin(field: &mut Field, dilation: &Field, kind: Amount) -> Vec<f64> {
    let brought = f32::from(kind == Amount::Depletion);
    // Shrinking may not make a new peak. A stagnant cell that radiates whatever heat transport
    // hands back to it would shrink for ever, and pile up soot.
    let peak = match kind {
        Amount::Matter => par::peak(field.par_iter().map(|values| wide!(values.peak()))),
        _ => f32::MAX,
    };
    let excess = field.par_iter_mut().zip(dilation).map(|(values, dilation)| {
        wide!({
            let whole = Block::from_fn(|voxel| values[voxel] + brought * dilation[voxel]);
            values.update(|voxel, _| min(whole[voxel] / (1.0 + dilation[voxel]), peak));
            Block::from_fn(|voxel| whole[voxel] - values[voxel]).sum()
        })
    });
    excess.collect()
}
