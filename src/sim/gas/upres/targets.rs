//! The coarse gas in the terms of the fine fields.

use rayon::prelude::*;

use super::leaf::{DUST, FIELDS, FUEL, HEAT, SMOKE};
use crate::grid::{Block, Field, Mask, Side};
use crate::par;
use crate::sim::gas::Gas;
use crate::sim::gas::subgrid::molecular_gain;
use crate::simd::{max, share_within, wide};

/// Each field is too faint to keep below this share of its greatest value.
const FAINT_SHARES: [f32; FIELDS] = [1e-3, 1e-2, 1e-3, 1e-2];
/// Smoke and dust must also be below this optical depth in a coarse voxel.
const FAINT_DEPTHS: [f32; 2] = [5e-4, 2e-3];
/// And all that is fainter must be less than this share of the whole, so a wide haze is kept.
const MOST_DROPPED: [f64; 2] = [0.005, 0.03];
/// Wisps reach as far as the coarse fields have this share of that.
const REACH: f32 = 0.2;

/// The speed of eddies one coarse voxel Δ in radius: over √k, and over Δ times the strain rate.
const EDDY_SPEED: [f32; 2] = [1.2, 0.5];
/// The share of the smoke that is unmixed while they go a coarse voxel. Half as much is at this optical
/// depth of one.
const UNMIXING: f32 = 0.2;
const THICK_VOXEL: f32 = 0.15;
/// That of a fire's heat, over thick smoke's.
const FLAME_UNMIXING: f32 = 1.2;
/// The fields that are unmixed.
pub const UNMIXED: [usize; 3] = [SMOKE, DUST, HEAT];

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
        let [mut smoke, mut heat, mut fuel] = self.scratch.take(blocks);
        let (state, air) = (&self.state, self.thermal.air_temperature);
        (&mut smoke, &mut heat, &mut fuel).into_par_iter().enumerate().for_each(
            |(block, (smoke, heat, fuel))| {
                let kelvin = self.soot_kelvin(block);
                self.unburnt(block, fuel);
                wide!({
                    let extinction = state.extinction(block);
                    smoke.update(|at, _| max(extinction[at], 0.0));
                    heat.update(|at, _| kelvin[at] - air);
                });
            },
        );
        let fields =
            [smoke, heat, fuel, self.dust(fog_share).unwrap_or_else(|| vec![Block::ZERO; blocks])];
        let peaks = fields
            .each_ref()
            .map(|field| par::peak(field.par_iter().map(|block| wide!(block.peak()))));
        let mut faint: [f32; FIELDS] =
            std::array::from_fn(|field| FAINT_SHARES[field] * peaks[field]);
        for (field, depth) in [SMOKE, DUST].into_iter().zip(FAINT_DEPTHS) {
            let unseen = faint[field].min(depth / self.domain.voxel_size as f32);
            faint[field] =
                sparing(&fields[field], unseen, MOST_DROPPED[usize::from(field == DUST)]);
        }
        faint[FUEL] = faint[FUEL].max(1e-3);
        let visible = par::map(blocks, |block| {
            let seen = [SMOKE, HEAT, FUEL, DUST].map(|field| {
                let (values, least) = (&fields[field][block], REACH * faint[field]);
                wide!(Mask::from_fn(|at| values[at].abs() > least))
            });
            seen.into_iter().fold(Mask::default(), Mask::or)
        });
        Targets { fields, peaks, faint, visible }
    }

    /// What the [`UNMIXED`] fields lose in a step all over each cell, down to 0, and the hold gives back
    /// in proportion. This undoes the haze that interpolation leaves between their sheets.
    pub(super) fn unmixing(
        &mut self,
        targets: &Targets,
        travel: &Field,
        strength: f32,
    ) -> [Field; UNMIXED.len()] {
        let rate = UNMIXING * strength.min(1.0);
        let voxel = self.domain.voxel_size as f32;
        let flame_share = f32::from(self.state.fire.is_some()) * FLAME_UNMIXING;
        UNMIXED.map(|field| {
            let [mut lost] = self.scratch.take(travel.len());
            (&mut lost, &targets.fields[field], travel).into_par_iter().for_each(
                |(lost, target, travel)| {
                    wide!(lost.update(|at, _| {
                        // A thin veil would only turn to stipple.
                        let depth = target[at] * voxel;
                        let share =
                            if field == HEAT { flame_share } else { depth / (depth + THICK_VOXEL) };
                        max(target[at], 0.0) * share * 0.5 * share_within(2.0 * rate * travel[at])
                    }));
                },
            );
            lost
        })
    }

    /// How far the missing eddies' speed goes in a step of so many `seconds`, in voxels. It has a part
    /// from the sub-grid energy, and one from the strain of the `flow_map` as in Smagorinsky's model, which
    /// the smooth cap of a billow has too. It is 0 where viscosity damps them.
    pub(super) fn eddy_travel(&mut self, flow_map: &[Field; 3], seconds: f32) -> Field {
        let [mut travel] = self.scratch.take(self.state.topology.len());
        let (state, thermal, mixing) = (&self.state, self.thermal, self.mixing());
        let (scale, [by_energy, by_strain]) = (seconds / self.domain.voxel_size as f32, EDDY_SPEED);
        travel.par_iter_mut().enumerate().for_each(|(block, travel)| {
            let mut strain = Block::ZERO;
            for (field, axis) in
                flow_map.iter().flat_map(|field| (0..3).map(move |axis| (field, axis)))
            {
                let (own, beside) = (
                    &field[block],
                    state.topology.adjacent(field, block, Side::high(axis), f32::NAN),
                );
                wide!(strain.update(
                    |at, sum| sum + max((beside[at] - own[at]) * (beside[at] - own[at]), 0.0)
                ));
            }
            let (energy, dilation, deficit) =
                (&state.subgrid_energy[block], &state.dilation[block], &state.deficit()[block]);
            wide!(travel.update(
                #[inline(always)]
                |at, _| {
                    let speed =
                        by_energy * energy[at].sqrt() + by_strain * strain[at].sqrt() / scale;
                    let gain = molecular_gain(thermal.hotness(dilation[at], deficit[at]));
                    scale * mixing.eddy_speed(speed * speed, by_energy * gain)
                }
            ));
        });
        self.scratch.smoothed(&self.state.topology, travel, 1)
    }
}

/// The `threshold`, halved until the values under it are at most this `share` of the field's sum.
fn sparing(field: &Field, threshold: f32, share: f64) -> f32 {
    let under = |limit: f32| {
        let parts = field.par_iter().map(|block| {
            wide!(Block::from_fn(|at| if block[at] < limit { block[at] } else { 0.0 }).sum())
        });
        par::sum(parts)
    };
    let most = share * under(f32::INFINITY);
    let mut halvings = std::iter::successors(Some(threshold), |limit| Some(limit / 2.0)).take(24);
    halvings.find(|&limit| under(limit) <= most).unwrap_or(0.0)
}
