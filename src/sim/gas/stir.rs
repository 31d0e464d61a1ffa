//! The turbulence of a burst. A throw of powder is far from even at sizes that the parcels and the
//! voxels miss, so a random force stands for that.
//!
//! Its eddies are a share of the throw's reach L, and it accelerates gas of speed u by about u²/L. So
//! a burst of any mass has the same lobes and folds. It fades as the throw slows, and leaves the
//! rising ball to its buoyancy.

use glam::DVec3;
use rayon::prelude::*;

use super::Gas;
use super::advect::by_block;
use super::obstacles::Obstacles;
use crate::grid::{Block, OFFSETS, SIDE};
use crate::math::random::Random;
use crate::scene::fire::Pot;
use crate::scene::simulation::GasSetup;
use crate::sim::dust::throw_speed;
use crate::sim::waves::Waves;
use crate::simd::{max, min, wide};

/// The width of the largest eddies over the reach, and their period over the time to cross that.
const EDDY_SIZE: f64 = 0.2;
const PERIOD: f64 = 0.5;
/// The first acceleration, over u² divided by that width. These three were chosen by eye.
const STRENGTH: f64 = 6.0;
/// In m/s: the least speed of a burst, which is about that of a flame that swells a still cloud.
const LEAST_SPEED: f64 = 8.0;
/// A force under this share of a burst's first is left out.
const NEGLIGIBLE: f32 = 1e-3;

pub struct Stirring {
    noise: Waves,
    centre: DVec3,
    /// In metres, m/s and seconds.
    reach: f64,
    speed: f64,
    thrown_at: f64,
    strength: f32,
}

impl Stirring {
    pub fn new(name: &str, pot: &Pot, settings: &GasSetup, start: f64) -> Option<Self> {
        let reach =
            pot.shape.as_ref().map_or(pot.reach(), |cloud| 2.0 * cloud.half_size().max_element());
        let random = Random::named(settings.seed, &format!("pot.{name}.stirring"));
        let size = EDDY_SIZE * reach;
        (pot.stirring > 0.0 && reach > 0.0).then(|| Self {
            noise: Waves::new(random, size, PERIOD, settings.gas.voxel_size),
            centre: pot.position,
            reach,
            speed: f64::from(throw_speed(pot)).max(LEAST_SPEED),
            thrown_at: pot.fire_at.max(start),
            strength: (STRENGTH * pot.stirring / size) as f32,
        })
    }

    /// The time since the throw, over that in which its first speed would cross the reach.
    fn age(&self, time: f64) -> f64 {
        (time - self.thrown_at).max(0.0) * self.speed / self.reach
    }
}

impl Gas {
    pub(super) fn stir(&mut self, obstacles: &Obstacles, [from, to]: [f64; 2]) {
        let mut velocity = std::mem::take(&mut self.state.velocity);
        let state = &self.state;
        for burst in self.stirrings.iter().filter(|burst| to > burst.thrown_at) {
            // Drag slows a throw as 1/(1 + age), and its eddies turn over as much more slowly.
            let slowing = (1.0 / (1.0 + burst.age(to))) as f32;
            let clock = [from, to].map(|time| libm::log1p(burst.age(time)));
            let (fastest, impulse) = (
                burst.speed as f32 * slowing,
                burst.strength * slowing * slowing.sqrt() * (to - from.max(burst.thrown_at)) as f32,
            );
            let (reach, spacing) =
                (burst.reach as f32, (self.domain.voxel_size / burst.reach) as f32);
            let nearness = |square: f32| 1.0 / (1.0 + square * square * square * square / 16.0);
            let blocks =
                by_block(&mut velocity).enumerate().filter(|(block, _)| state.content[*block]);
            blocks.for_each(|(block, velocity)| {
                let origin = self.domain.centre(state.topology.coords()[block] * SIDE);
                let place = ((origin - burst.centre) / burst.reach).as_vec3();
                let least_distance = ((place + 3.5 * spacing).length() - 6.1 * spacing).max(0.0);
                if slowing * slowing * nearness(least_distance * least_distance) < NEGLIGIBLE {
                    return;
                }
                let (mut push, noise) =
                    (self.flame_edge(block), burst.noise.mean_on_block(origin, clock));
                let dust = state.fire.as_ref().map_or(&Block::ZERO, |fire| &fire.dust[block]);
                wide!({
                    push.update(
                        #[inline(always)]
                        |at, edge| {
                            let [u, v, w] =
                                [0, 1, 2].map(|axis| velocity[axis][at] - state.wind[axis]);
                            let [x, y, z] =
                                [0, 1, 2].map(|axis| place[axis] + spacing * OFFSETS[axis][at]);
                            // Cold powder counts by its optical depth across an eddy.
                            let depth = EDDY_SIZE as f32 * reach * dust[at];
                            impulse
                                * max(edge, depth / (1.0 + depth))
                                * min(u * u + v * v + w * w, fastest * fastest)
                                * nearness(x * x + y * y + z * z)
                        },
                    );
                    for (axis, velocity) in velocity.into_iter().enumerate() {
                        velocity.update(|at, speed| speed + push[at] * noise[axis][at]);
                        obstacles.impose(block, axis, velocity);
                    }
                });
            });
        }
        self.state.velocity = velocity;
    }
}
