//! Stochastic backscatter (Mason and Thomson 1992) of the Rayleigh-Taylor instability.
//!
//! Where heavy gas lies on light, fingers of each grow into the other, fastest at sizes that the
//! voxels miss. Without them the base of a flame stays laminar, and necks into a jet that is too
//! fast. A random force in step with the local buoyancy hands their motion to the smallest eddies
//! that the voxels hold.

use rayon::prelude::*;

use super::advect::by_block;
use super::obstacles::Obstacles;
use super::subgrid::molecular_gain;
use super::{Gas, State};
use crate::grid::{SIDE, Side};
use crate::math::random::Random;
use crate::scene::simulation::GasSetup;
use crate::sim::waves::Waves;
use crate::simd::{max, wide};

/// The width of its largest eddies in voxels, and their period over √(Δ/g).
const SIZE: f64 = 4.0;
const PERIOD: f64 = 4.0;
/// Its root mean square, over the buoyancy across a voxel. This and the next two are calibrated on
/// the helium plume and on McCaffrey's flames.
const STRENGTH: f32 = 4.2;
/// Heat release weakens mixing (Hermanson and Dimotakis 1989), by 1 plus this in the hottest gas.
const HEAT_DAMPING: f32 = 0.7;
/// Below this Reynolds number of a voxel's overturning, viscosity stops it.
const ONSET: f32 = 55.0;
/// Fingers grow from the eddies that are there. The force has half its strength when their energy
/// is this share of the overturning's, and none in a smooth flow.
const SEED_ENERGY: f32 = 0.01;

pub fn noise(settings: &GasSetup) -> Waves {
    let (voxel_size, random) =
        (settings.gas.voxel_size, Random::named(settings.seed, "gas.subgrid"));
    let period = PERIOD * (voxel_size / settings.air.gravity.max(1e-9)).sqrt();
    Waves::new(random, SIZE * voxel_size, period, voxel_size)
}

impl Gas {
    pub(super) fn backscatter(&mut self, obstacles: &Obstacles, interval @ [from, to]: [f64; 2]) {
        let (gravity, voxel_size) =
            (self.settings.air.gravity as f32, self.domain.voxel_size as f32);
        let (thermal, viscosity) = (self.thermal, self.settings.gas.viscosity as f32);
        let (expands, impulse) = (f32::from(thermal.expands), STRENGTH * (to - from) as f32);
        let mut velocity = std::mem::take(&mut self.state.velocity);
        let state @ State { topology, excess, subgrid_energy, content, .. } = &self.state;
        let blocks = by_block(&mut velocity).enumerate().filter(|(block, _)| content[*block]);
        blocks.for_each(|(block, velocity)| {
            let (dilation, deficit) = (&state.dilation[block], &state.deficit()[block]);
            let (energy, own) = (&subgrid_energy[block], &excess[block]);
            let [mut push, below] = [Side::high(2), Side::low(2)].map(|side| {
                let mut beside = topology.adjacent(excess, block, side, 0.0);
                // A solid is no heavier gas, and no lighter.
                if let Some(open) = obstacles.cut(block).map(|cut| &cut.open[side.index()]) {
                    wide!(beside.update(|at, beside| if open[at] > 0.0 {
                        beside
                    } else {
                        own[at]
                    }));
                }
                beside
            });
            let peak = wide!({
                push.update(
                    #[inline(always)]
                    |at, above| {
                        let contrast =
                            max(0.5 * (above - below[at]), 0.0) / (1.0 + expands * own[at]);
                        let speed = (gravity * contrast * voxel_size).sqrt() + 1e-12;
                        let hotness = thermal.hotness(dilation[at], deficit[at]);
                        let gain = molecular_gain(hotness);
                        let unstable =
                            max(1.0 - ONSET * viscosity * gain / (speed * voxel_size), 0.0);
                        let seeded = energy[at] / (energy[at] + SEED_ENERGY * speed * speed);
                        impulse * gravity * contrast * unstable * seeded
                            / (1.0 + HEAT_DAMPING * max(1.0 - 1.0 / hotness, 0.0))
                    },
                );
                push.peak()
            });
            if peak == 0.0 {
                return;
            }
            let origin = self.domain.centre(topology.coords()[block] * SIDE);
            let noise = self.backscatter_noise.mean_on_block(origin, interval);
            wide!(for (axis, velocity) in velocity.into_iter().enumerate() {
                velocity.update(|at, speed| speed + push[at] * noise[axis][at]);
                obstacles.impose(block, axis, velocity);
            });
        });
        self.state.velocity = velocity;
    }
}
