//! The scene's force fields, as gas, powder and liquid feel them, and the work that they do.

mod field;
mod polyline;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use glam::{Vec3, Vec3A};
use rayon::prelude::*;

use super::checkpoint::{Archive, Checkpoint};
use super::waves::Waves;
use crate::math::random::Random;
use crate::par;
use crate::scene::force::{Force, Target};
pub use field::{ForceField, Response};
use polyline::Polyline;

/// Particles that are culled together. Solvers keep them sorted in space.
const CHUNK: usize = 256;

/// Each solver has its own.
#[derive(Default)]
pub struct Forces(Vec<Prepared>);

struct Prepared {
    settings: Force,
    polyline: Option<Polyline>,
    noise: Option<Waves>,
    /// In joules, since the start.
    work: f64,
    /// Whether it has met smoke, powder or liquid, and not only clear air.
    has_reached: bool,
}

/// For each force that is on: its number, and each particle's mean acceleration in m/s².
#[derive(Default)]
pub struct Accelerations(Vec<(usize, Vec<Vec3>)>);

impl Checkpoint for Forces {
    fn checkpoint(&mut self, archive: &mut Archive) {
        for force in &mut self.0 {
            force.work.checkpoint(archive);
            force.has_reached.checkpoint(archive);
        }
    }
}

impl Forces {
    /// `resolution` is the size of a voxel or a particle, in metres.
    pub fn new(forces: &BTreeMap<String, Force>, resolution: f64) -> Self {
        let prepare = |(name, force): (&String, &Force)| {
            let random = Random::named(force.seed, &format!("force.{name}"));
            let (size, period) = (force.turbulence_size, force.turbulence_period);
            Prepared {
                settings: force.clone(),
                polyline: force.curve.as_ref().map(Polyline::new),
                noise: force
                    .turbulence
                    .as_ref()
                    .map(|_| Waves::new(random, size, period, resolution)),
                work: 0.0,
                has_reached: false,
            }
        };
        Self(forces.iter().map(prepare).collect())
    }

    /// Those that move a target in an interval, each with its number.
    pub fn acting(
        &self,
        target: Target,
        interval: [f64; 2],
    ) -> impl Iterator<Item = (usize, ForceField<'_>)> {
        let moving =
            self.0.iter().enumerate().filter(move |(_, force)| force.settings.moves(target));
        moving.filter_map(move |(number, force)| Some((number, ForceField::new(force, interval)?)))
    }

    /// `motion` is a particle's position and velocity.
    pub fn accelerate<T: Sync>(
        &self,
        (target, particles): (Target, &[T]),
        interval @ [from, to]: [f64; 2],
        motion: impl Fn(&T) -> [Vec3; 2] + Sync,
    ) -> Accelerations {
        // A whirlpool's funnel is the work of its pressure.
        let response =
            Response { all: 1.0, smoke: 1.0, centripetal: f32::from(target != Target::Liquid) };
        let of_force = |(number, field): (usize, ForceField)| {
            let mut all = vec![Vec3::ZERO; particles.len()];
            all.par_chunks_mut(CHUNK).zip(particles.par_chunks(CHUNK)).for_each(|(out, chunk)| {
                let places = chunk.iter().map(|particle| [motion(particle)[0].as_dvec3(); 2]);
                let Some([low, high]) = places.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
                else {
                    return;
                };
                let Some(near) = field.near(low.midpoint(high), low.distance(high) / 2.0) else {
                    return;
                };
                for (out, [position, velocity]) in out.iter_mut().zip(chunk.iter().map(&motion)) {
                    let noise = || field.noise_at(position.into());
                    let change =
                        field.change(&near, position.into(), velocity.into(), response, noise);
                    *out = (change / (to - from) as f32).into();
                }
            });
            (number, all)
        };
        Accelerations(self.acting(target, interval).map(of_force).collect())
    }

    /// `moved` gives a particle's place among the accelerations, and its mass times its displacement.
    pub fn book_particles<T: Sync>(
        &mut self,
        accelerations: &Accelerations,
        particles: &[T],
        moved: impl Fn(usize, &T) -> (usize, Vec3A) + Sync,
    ) {
        for (number, all) in &accelerations.0 {
            let chunks = particles.par_chunks(CHUNK).enumerate().map(|(at, chunk)| {
                let moves =
                    (at * CHUNK..).zip(chunk).map(|(index, particle)| moved(index, particle));
                moves.map(|(place, moment)| f64::from(moment.dot(all[place].into()))).sum()
            });
            self.book(*number, par::sum(chunks));
            self.0[*number].has_reached |= self.0[*number].work != 0.0;
        }
    }

    pub fn book(&mut self, number: usize, joules: f64) {
        self.0[number].work += joules;
    }

    pub fn mark_reached(&mut self, number: usize) {
        self.0[number].has_reached = true;
    }

    pub fn has_reached(&self, number: usize) -> bool {
        self.0[number].has_reached
    }

    /// In joules.
    pub fn work(&self, number: usize) -> f64 {
        self.0[number].work
    }
}

impl Accelerations {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds those of one particle to another acceleration.
    #[inline]
    pub fn added_to(&self, other: Vec3, particle: usize) -> Vec3 {
        self.0.iter().fold(other, |sum, (_, all)| sum + all[particle])
    }
}
