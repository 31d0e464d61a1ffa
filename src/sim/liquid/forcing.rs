//! The scene's forces on a pool.

use glam::Vec3;
use rayon::prelude::*;

use super::{Particle, Pool};
use crate::scene::force::Target;
use crate::sim::force::Accelerations;

/// Forces are sampled once in so many steps, in which the fastest particle moves about one spacing.
pub const STEPS: u64 = 8;

pub struct Forcing {
    accelerations: Accelerations,
    /// By id, as the solver sorts its particles: each one's place among those, and its position.
    /// One that is poured later waits for the next sample.
    sampled: Vec<(usize, Vec3)>,
}

impl Forcing {
    pub fn apply(&self, particles: &mut [Particle], step: f32) {
        particles.par_iter_mut().with_min_len(4096).for_each(|particle| {
            if let Some(&(place, _)) = self.sampled.get(particle.id as usize) {
                particle.velocity += self.accelerations.added_to(Vec3::ZERO, place) * step;
            }
        });
    }
}

impl Pool {
    /// `None` if no force is on.
    pub(super) fn sample_forces(&self, interval: [f64; 2]) -> Option<Forcing> {
        let particles = &self.solver.particles[..];
        let accelerations =
            self.forces.accelerate((Target::Liquid, particles), interval, |particle| {
                [particle.position, particle.velocity]
            });
        (!accelerations.is_empty() && !particles.is_empty()).then(|| {
            let mut sampled = vec![(0, Vec3::ZERO); particles.len()];
            for (place, particle) in particles.iter().enumerate() {
                sampled[particle.id as usize] = (place, particle.position);
            }
            Forcing { accelerations, sampled }
        })
    }

    pub(super) fn book_work(&mut self, forcing: Option<Forcing>) {
        let Some(Forcing { accelerations, sampled }) = forcing else { return };
        let (plan, owners) = (&self.plan, self.solver.owners());
        self.forces.book_particles(&accelerations, &self.solver.particles, |_, particle| {
            let (place, start) =
                *sampled.get(particle.id as usize).unwrap_or(&(0, particle.position));
            let liquid = &plan.liquids[owners.of(particle.id)].1;
            let mass = liquid.density * plan.spacing * plan.spacing * plan.spacing;
            (place, (mass as f32 * (particle.position - start)).into())
        });
    }
}
