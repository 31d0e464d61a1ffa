//! Choked flow through the cracks that moving objects open and close.
//!
//! A pocket that is squeezed would empty through its last sliver of a face, at any speed. So such a
//! face is shut, with a bounded flow through it. The pocket is then an enclosure, and vents the rest.

use super::Gas;
use super::obstacles::Obstacles;
use super::poisson::Outcome;
use crate::grid::{Block, Field, Side};
use crate::par;
use crate::simd::wide;

/// The speed at which a crack chokes, over that of the fastest object or the wind.
const SPEED_RATIO: f32 = 10.0;
/// In m/s: the least such speed, and that for a face which is wholly open, as sound would set it.
const LEAST_SPEED: f32 = 10.0;
const SONIC_SPEED: f32 = 340.0;
/// Choking some faces speeds up the others.
const MOST_ROUNDS: usize = 6;

impl Gas {
    /// Projects again for as long as a crack has too fast a flow. `outcome` is of the first time.
    pub(super) fn choke_cracks(
        &mut self,
        pressure: &mut Field,
        obstacles: &mut Obstacles,
        seconds: f64,
        mut outcome: Outcome,
    ) -> Outcome {
        if !obstacles.objects_move {
            return outcome;
        }
        let objects = par::map(pressure.len(), |block| {
            let cut = obstacles.cut(block).filter(|cut| cut.collides);
            cut.map_or(0.0, |cut| wide!(cut.velocity.iter().map(Block::peak).fold(0.0, f32::max)))
        });
        let limit = (SPEED_RATIO * objects.into_iter().fold(0.0, f32::max)).max(LEAST_SPEED);
        for _ in 0..MOST_ROUNDS {
            let state = &self.state;
            let faces = |block: usize, side: Side| {
                let field = &state.velocity[side.axis];
                match side.high {
                    true => state.topology.adjacent(field, block, side, 0.0),
                    false => field[block],
                }
            };
            if !obstacles.choke(faces, [limit, limit.max(SONIC_SPEED)]) {
                break;
            }
            let [mut correction] = self.scratch.take(pressure.len());
            correction.fill(Block::ZERO);
            let iterations = outcome.iterations;
            outcome = self.project(&mut correction, obstacles, seconds);
            outcome.iterations += iterations;
            for (pressure, correction) in pressure.iter_mut().zip(&correction) {
                wide!(pressure.update(|voxel, pressure| pressure + correction[voxel]));
            }
            self.scratch.give([correction]);
        }
        outcome
    }
}
