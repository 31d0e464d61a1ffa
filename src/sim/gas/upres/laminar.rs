//! Where a flame is laminar, as a candle's is, the simulation resolves it. Molecular diffusion wipes out
//! any finer detail there.

use super::flame::FLAME_KELVIN;
use crate::grid::{Block, Field};
use crate::par;
use crate::sim::gas::Gas;
use crate::sim::gas::subgrid::molecular_gain;
use crate::simd::{max, share_within, wide};

/// Diffusion must mix a voxel this many times as fast as eddies do. Our estimate: on Earth it holds in voxels
/// under 8 mm, and mostly in those under a flame's thickness (D²/g)^⅓, which is 3 mm.
const ONSET: f32 = 30.0;

impl Gas {
    /// How laminar the flame in each cell is, from 0 to 1. `None` if none can be.
    pub(super) fn laminar_share(&self) -> Option<Field> {
        self.where_laminar(|share, _| share)
    }

    /// The share of the fine detail in each cell that diffuses away in so many `seconds`.
    pub(super) fn diffused_share(&self, seconds: f32) -> Option<Field> {
        self.where_laminar(move |share, diffusion| share_within(share * diffusion * seconds))
    }

    /// `of` takes the laminar share, and the rate of diffusion per second.
    fn where_laminar(&self, of: impl Fn(f32, f32) -> f32 + Sync) -> Option<Field> {
        let (state, thermal, mixing) = (&self.state, self.thermal, self.mixing());
        let [least_eddies, most_diffusion] =
            mixing.rates(0.0, molecular_gain(FLAME_KELVIN / thermal.air_temperature));
        let fire = state.fire.as_ref().filter(|_| most_diffusion > ONSET * least_eddies)?;
        Some(par::map(state.topology.len(), |block| {
            let (energy, dilation, deficit) =
                (&state.subgrid_energy[block], &state.dilation[block], &fire.deficit[block]);
            wide!(Block::from_fn(|at| {
                let gain = molecular_gain(thermal.hotness(dilation[at], deficit[at]));
                let [eddies, diffusion] = mixing.rates(energy[at], gain);
                of(max(1.0 - ONSET * eddies / diffusion, 0.0), diffusion)
            }))
        }))
    }
}
