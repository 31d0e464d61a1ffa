//! Verlet neighbour lists, one for each group of particles, reused for several steps.
//!
//! A list holds whatever would come within the support plus a skin if all particles kept their
//! velocity. It is valid until it expires or a particle deviates from that path by the skin. Two
//! that deviate towards each other can be missed for a step or two, but only where the kernel is
//! under 0.3 % of its peak.

use std::ops::Range;

use fearless_simd::prelude::*;
use glam::Vec3;
use rayon::prelude::*;

use super::Particle;
use crate::geom::{Extent, GROUP, Neighbours, cell_order};
use crate::sim::checkpoint::checkpoint;
use crate::sim::sph::kernel::SUPPORT;
use crate::sim::sph::lanes::{Floats, Vectors, members};
use crate::simd::wide;

/// The Verlet skin, in spacings. The next shell of a lattice is 0.236 beyond the support.
const SKIN: f32 = 0.22;
const STEPS_AHEAD: u32 = 16;
/// Groups mix slowly, so they are sorted anew only for one list in this many.
const LISTS_PER_SORT: u32 = 3;
/// The groups whose lists share one allocation, and that one thread takes at a time.
pub const BATCH: usize = 16;

#[derive(Default)]
pub struct NeighbourLists {
    pub batches: Vec<Batch>,
    /// The particles when the lists were made.
    pub anchors: Vec<Particle>,
    /// Seconds since then.
    pub age: f32,
    steps_left: u32,
    made: u32,
}

checkpoint!(NeighbourLists: batches, anchors, age, steps_left, made);

#[derive(Default)]
pub struct Batch {
    neighbours: Vec<u32>,
    /// Where each group's list starts, and the last one ends.
    starts: [usize; BATCH + 1],
}

checkpoint!(Batch: neighbours, starts);

impl Batch {
    pub fn neighbours(&self) -> &[u32] {
        &self.neighbours
    }

    /// Where a group's list lies among the [`Self::neighbours`].
    #[inline(always)]
    pub fn list(&self, group: usize) -> Range<usize> {
        self.starts[group % BATCH]..self.starts[group % BATCH + 1]
    }
}

impl NeighbourLists {
    /// Makes new lists if these have run out, which may reorder the particles.
    pub fn refresh(&mut self, particles: &mut Vec<Particle>, spacing: f32, step: f32) {
        if self.steps_left > 0 {
            return;
        }
        if self.made.is_multiple_of(LISTS_PER_SORT) {
            let order = cell_order(particles.len(), spacing, |index| particles[index].position);
            let sorted = order.par_iter().map(|&index| particles[index as usize]);
            sorted.collect_into_vec(&mut self.anchors);
            std::mem::swap(particles, &mut self.anchors);
        }
        self.anchors.clone_from(particles);
        (self.age, self.steps_left, self.made) = (0.0, STEPS_AHEAD, self.made.wrapping_add(1));

        let (seconds, reach) = ((STEPS_AHEAD - 1) as f32 * step, (SUPPORT + SKIN) * spacing);
        let search = Neighbours::new(particles.len(), |index| {
            Extent::between(particles[index].position, particles[index].coasted(seconds))
        });
        let groups = particles.len().div_ceil(GROUP);
        self.batches.resize_with(groups.div_ceil(BATCH), Batch::default);
        let scratch = || (Vec::new(), Vec::new());
        self.batches.par_iter_mut().enumerate().for_each_init(
            scratch,
            |(near, all), (at, batch)| {
                all.clear();
                for group in at * BATCH..groups.min((at + 1) * BATCH) {
                    search.find(group, reach, near);
                    wide!(simd => keep_approaching(simd, particles, group, seconds, reach, near));
                    all.extend_from_slice(near);
                    batch.starts[group % BATCH + 1] = all.len();
                }
                // Doubling would waste up to 50 bytes a particle.
                batch.neighbours.clear();
                batch.neighbours.reserve_exact(all.len());
                batch.neighbours.extend_from_slice(all);
            },
        );
    }

    /// After particles have been added.
    pub fn expire(&mut self) {
        self.steps_left = 0;
    }

    /// Counts a step, after which the largest deviation from a predicted path is `strayed`
    /// spacings.
    pub fn grow_older(&mut self, step: f32, strayed: f32) {
        self.age += step;
        self.steps_left = if strayed < SKIN { self.steps_left - 1 } else { 0 };
    }
}

impl Particle {
    #[inline(always)]
    pub(super) fn coasted(&self, seconds: f32) -> Vec3 {
        self.position + self.velocity * seconds
    }
}

/// Keeps those whose closest approach to one of the group within `seconds` is under `reach`.
#[inline(always)]
fn keep_approaching<S: Simd>(
    simd: S,
    particles: &[Particle],
    group: usize,
    seconds: f32,
    reach: f32,
    near: &mut Vec<u32>,
) {
    let own = members(particles, group);
    let position = Vectors::of(simd, own, |particle| particle.position);
    let velocity = Vectors::of(simd, own, |particle| particle.velocity);
    let mut kept = 0;
    for at in 0..near.len() {
        let index = near[at];
        let other = &particles[index as usize];
        let (offset, drift) = (position.minus(other.position), velocity.minus(other.velocity));
        let closing = Floats::splat(simd, 0.0) - offset.dot(drift);
        let when = (closing / drift.dot(drift).max(1e-20)).max(0.0).min(seconds);
        let closest = offset.plus(drift, when);
        near[kept] = index;
        kept += usize::from(closest.dot(closest).simd_lt(reach * reach).any_true());
    }
    near.truncate(kept);
}
