//! The coarse gas in the terms of the fine fields.

use rayon::prelude::*;

use super::leaf::{DUST, FIELDS, FLAME_GAS, HEAT, SMOKE};
use super::tune;
use crate::grid::{Block, Field, Mask};
use crate::par;
use crate::sim::gas::Gas;
use crate::sim::gas::subgrid::molecular_gain;
use crate::simd::{max, min, wide};

/// Gas that is warm or cold counts as at least this share of flame gas, so that it has a temperature.
pub const LEAST_FLAME_GAS: f32 = 0.01;
/// Smoke is too faint to keep below this share of the thickest, and this optical depth in a coarse voxel.
const FAINT_SHARE: f32 = 1e-3;
const FAINT_DEPTH: f32 = 5e-4;
/// The same for heat, as a share of the greatest.
const FAINT_HEAT: f32 = 0.01;

/// What the fine fields are held to.
pub struct Targets {
    pub fields: [Field; FIELDS],
    /// The greatest magnitude of each, and that below which it is not seen.
    pub peaks: [f32; FIELDS],
    pub faint: [f32; FIELDS],
    /// The cells in which there may be something to see.
    pub visible: Vec<Mask>,
}

impl Gas {
    /// `fog_share` is how much of the powder is not drawn as grains.
    pub(super) fn targets(&mut self, fog_share: f32) -> Targets {
        let blocks = self.state.topology.len();
        let mut fields: [Field; FIELDS] = self.scratch.take(blocks);
        let (state, thermal, dust) = (&self.state, self.thermal, self.dust(fog_share));
        let [smoke, heat, flame_gas, _] = &mut fields;
        (smoke, heat, flame_gas).into_par_iter().enumerate().for_each(|(block, (smoke, excess, share))| {
            let (kelvin, heat) = (self.soot_kelvin(block), &state.heat[block]);
            wide!({
                *smoke = state.extinction(block);
                smoke.update(|_, smoke| max(smoke, 0.0));
                excess.update(|at, _| kelvin[at] - thermal.air_temperature);
                let Some(fire) = &state.fire else { return *share = Block::ZERO };
                let (dilation, deficit, flame_gas) = (&state.dilation[block], &fire.deficit[block], &fire.flame_gas[block]);
                share.update(#[inline(always)] |at, _| {
                    let mass = thermal.mass_in(dilation[at], deficit[at]);
                    let glowing = thermal.glowing_mass(heat[at], mass, flame_gas[at]);
                    let volume = glowing * (1.0 + thermal.overheat_of(heat[at], glowing));
                    let share = if heat[at] > 0.0 { volume / (volume + mass - glowing) } else { 0.0 };
                    if heat[at] == 0.0 { 0.0 } else { min(max(share, LEAST_FLAME_GAS), 1.0) }
                });
                excess.update(|at, excess| excess * share[at]);
            });
        });
        match dust {
            Some(dust) => fields[DUST] = dust,
            None => fields[DUST].par_iter_mut().for_each(|block| *block = Block::ZERO),
        }
        let peaks = fields.each_ref().map(|field| par::peak(field.par_iter().map(|block| wide!(block.peak()))));
        let mut faint = peaks.map(|peak| (FAINT_SHARE * peak).min(FAINT_DEPTH / self.domain.voxel_size as f32));
        (faint[HEAT], faint[FLAME_GAS]) = (FAINT_HEAT * peaks[HEAT], f32::MAX);
        let margin = tune("MARGIN", 0.2);
        let visible = par::map(blocks, |block| {
            let [smoke, heat, dust] = [SMOKE, HEAT, DUST].map(|field| &fields[field][block]);
            wide!(Mask::from_fn(|at| {
                (smoke[at] > margin * faint[SMOKE]) | (heat[at].abs() > margin * faint[HEAT]) | (dust[at] > margin * faint[DUST])
            }))
        });
        Targets { fields, peaks, faint, visible }
    }

    /// The speed of the sub-grid eddies times `seconds`, in voxels. It is 0 where viscosity damps them.
    pub(super) fn eddy_travel(&mut self, seconds: f32) -> Field {
        let [mut travel] = self.scratch.take(self.state.topology.len());
        let (state, thermal, mixing) = (&self.state, self.thermal, self.mixing());
        let scale = seconds / self.domain.voxel_size as f32;
        travel.par_iter_mut().enumerate().for_each(|(block, travel)| {
            let (energy, dilation, deficit) = (&state.subgrid_energy[block], &state.dilation[block], &state.deficit()[block]);
            wide!(travel.update(#[inline(always)] |at, _| {
                scale * mixing.eddy_speed(energy[at], molecular_gain(thermal.hotness(dilation[at], deficit[at])))
            }));
        });
        travel
    }
}
