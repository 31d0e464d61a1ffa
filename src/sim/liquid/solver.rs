//! One step of weakly compressible SPH: density and pressure, forces, then motion.
//!
//! Density counts neighbours rather than their mass (Solenthaler and Pajarola 2008), which keeps
//! the border between a light and a heavy liquid sharp.

use fearless_simd::prelude::*;
use glam::Vec3;
use rayon::prelude::*;

use super::Particle;
use super::lists::{BATCH, Batch, NeighbourLists};
use super::plan::Plan;
use super::reach::Reach;
use super::walls::{BoundaryTerms, solids_near};
use crate::geom::GROUP;
use crate::sim::checkpoint::checkpoint;
use crate::sim::solid::{SurfaceImpulse, SweptSurface};
use crate::sim::sph::kernel::SUPPORT;
use crate::sim::sph::lanes::{Floats, HALF, HalfFloats, HalfVectors, Vectors, floats, members};
use crate::sim::sph::spline::{self, LATTICE_MOMENT, LATTICE_WEIGHT};
use crate::sim::sph::{Colliders, stop_at_solids};
use crate::simd::wide;

/// Pressure follows the density this many steps ahead. That is a bulk viscosity: it damps sound
/// and leaves the flow alone.
const SOUND_DAMPING: f32 = 0.5;
/// The particles of a batch.
const CHUNK: usize = BATCH * GROUP;

/// What one of the pool's liquids is made of.
struct Phase {
    /// Its particles' ids start at the last liquid's end.
    end: u32,
    density: f32,
    /// In Pa·s: between particles, and against solids.
    viscosity: f32,
    wall_viscosity: f32,
}

/// What a particle's neighbours need of it besides its motion.
#[derive(Clone, Copy, Default)]
struct Stress {
    density: f32,
    /// Pressure over relative density squared, in Pa.
    pressure: f32,
    viscosity: f32,
}

/// The same for all particles and steps.
struct Constants {
    phases: Vec<Phase>,
    spacing: f32,
    gravity: f32,
    bulk_modulus: f32,
}

pub struct Solver {
    pub particles: Vec<Particle>,
    constants: Constants,
    lists: NeighbourLists,
    /// For each entry of each batch.
    reaches: Vec<Vec<Reach>>,
    stresses: Vec<Stress>,
    /// From other particles, in N/m³.
    forces: Vec<Vec3>,
}

checkpoint!(Solver: lists; fixed particles; skip constants, reaches, stresses, forces);

impl Solver {
    /// `ends` holds the id after each liquid's last.
    pub fn new(plan: &Plan, particles: Vec<Particle>, ends: &[u32]) -> Self {
        let phases = plan.liquids.iter().zip(ends).map(|((_, liquid), &end)| Phase {
            end,
            density: liquid.density as f32,
            viscosity: plan.viscosity(liquid) as f32,
            wall_viscosity: liquid.viscosity as f32,
        });
        let constants = Constants {
            phases: phases.collect(),
            spacing: plan.spacing as f32,
            gravity: plan.gravity as f32,
            bulk_modulus: plan.bulk_modulus as f32,
        };
        Self {
            stresses: vec![Stress::default(); particles.len()],
            forces: vec![Vec3::ZERO; particles.len()],
            lists: NeighbourLists::default(),
            reaches: Vec::new(),
            particles,
            constants,
        }
    }

    /// Returns the mean compression, which is NaN if any velocity is not finite, and adds to `pushes`
    /// what the liquid gives the solids.
    pub fn step(
        &mut self,
        colliders: &Colliders,
        solids: &[SweptSurface],
        step: f32,
        pushes: &mut Vec<SurfaceImpulse>,
    ) -> f64 {
        let Self { particles, constants, lists, reaches, stresses, forces } = self;
        lists.refresh(particles, constants.spacing, step);
        reaches.resize_with(lists.batches.len(), Vec::new);
        let batches = stresses.par_chunks_mut(CHUNK).zip(&lists.batches).zip(&mut *reaches);
        batches.enumerate().for_each(|(at, ((out, batch), reaches))| {
            reaches.clear();
            reaches.reserve_exact(batch.neighbours().len());
            reaches.resize(batch.neighbours().len(), Reach::default());
            wide!(simd =>
                constants.compute_density(simd, particles, (at * BATCH, batch), reaches, out));
            constants.compute_pressure(&particles[at * CHUNK..], colliders, solids, out);
        });
        let batches = forces.par_chunks_mut(CHUNK).zip(&lists.batches).zip(&*reaches);
        batches.enumerate().for_each(|(at, ((out, batch), reaches))| {
            let batch = (at * CHUNK, batch);
            wide!(simd => constants.compute_forces(simd, particles, stresses, batch, reaches, out));
        });
        let advance = |(at, chunk): (usize, &mut [Particle])| {
            let (mut strayed, mut compression, mut pushes) = (0f32, 0.0, Vec::new());
            for (particle, index) in chunk.iter_mut().zip(at * CHUNK..) {
                let felt = (stresses[index], forces[index]);
                constants.advance(particle, felt, colliders, solids, step, &mut pushes);
                let course = lists.anchors[index].coasted(lists.age + step);
                strayed = strayed.max(course.distance_squared(particle.position));
                let is_finite = particle.velocity.is_finite();
                compression += if is_finite { particle.compression() } else { f32::NAN };
            }
            (strayed.sqrt(), f64::from(compression), pushes)
        };
        let chunks: Vec<_> = particles.par_chunks_mut(CHUNK).enumerate().map(advance).collect();
        let strayed = chunks.iter().map(|chunk| chunk.0).fold(0.0, f32::max);
        pushes.extend(chunks.iter().flat_map(|chunk| &chunk.2));
        lists.grow_older(step, strayed / constants.spacing);
        chunks.iter().map(|chunk| chunk.1).sum::<f64>() / particles.len() as f64
    }
}

impl Constants {
    #[inline]
    fn phase(&self, particle: &Particle) -> &Phase {
        &self.phases[self.phases.partition_point(|phase| phase.end <= particle.id)]
    }

    #[inline]
    fn is_clear(&self, point: Vec3, colliders: &Colliders, solids: &[SweptSurface]) -> bool {
        let is_near =
            |solid: &SweptSurface| solid.may_touch([point.as_dvec3(); 2], self.spacing.into());
        colliders.is_clear(point, self.spacing) && !solids.iter().any(is_near)
    }

    /// The density that other particles give those of a batch, whose first group is `first`.
    #[inline(always)]
    fn compute_density<S: Simd>(
        &self,
        simd: S,
        particles: &[Particle],
        (first, batch): (usize, &Batch),
        reaches: &mut [Reach],
        out: &mut [Stress],
    ) {
        let support = Floats::splat(simd, SUPPORT * self.spacing);
        let at_rest = support * support * support * LATTICE_WEIGHT;
        for (out, group) in out.chunks_mut(GROUP).zip(first..) {
            let position = Vectors::of(simd, members(particles, group), |own| own.position);
            let (mut sum, list) = (Floats::splat(simd, 0.0), batch.list(group));
            for (&other, reach) in batch.neighbours()[list.clone()].iter().zip(&mut reaches[list]) {
                let offset = position.minus(particles[other as usize].position);
                let weight = spline::weight(offset.dot(offset), support);
                sum += weight;
                *reach = Reach::of(weight);
            }
            for (stress, density) in out.iter_mut().zip((sum / at_rest).to_array()) {
                stress.density = density;
            }
        }
    }

    /// Adds the solids' density, and finds the pressure. There is no tension, which would clump
    /// the particles of a free surface.
    fn compute_pressure(
        &self,
        particles: &[Particle],
        colliders: &Colliders,
        solids: &[SweptSurface],
        out: &mut [Stress],
    ) {
        for (particle, stress) in particles.iter().zip(out) {
            if !self.is_clear(particle.position, colliders, solids) {
                stress.density +=
                    BoundaryTerms::at(particle.position, self.spacing, colliders, solids).density;
            }
            let density = stress.density;
            let ahead = density + SOUND_DAMPING * (density - particle.density);
            stress.pressure = self.bulk_modulus * (ahead - 1.0).max(0.0) / (density * density);
            stress.viscosity = self.phase(particle).viscosity;
        }
    }

    /// Pressure and viscous forces. Each pair's terms are equal and opposite. Pressure uses the
    /// gradient of the density kernel: any other adds energy, and still water boils. `first` is the
    /// batch's first particle.
    #[inline(always)]
    fn compute_forces<S: Simd>(
        &self,
        simd: S,
        particles: &[Particle],
        stresses: &[Stress],
        (first, batch): (usize, &Batch),
        reaches: &[Reach],
        out: &mut [Vec3],
    ) {
        let support = SUPPORT * self.spacing;
        let slope_scale = 3.0 / (support * support * support);
        // Morris's Laplacian, scaled to be exact on the lattice, with a pair's mean viscosity.
        let [gradient, laplacian] =
            [1.0 / LATTICE_WEIGHT, 3.0 / LATTICE_MOMENT].map(|factor| factor * slope_scale);
        let support = HalfFloats::splat(simd, support);
        let stresses = &stresses[..particles.len()];
        let (mut others, mut slopes) = (Vec::new(), Vec::new());
        for (out, first) in out.chunks_mut(HALF).zip((first..).step_by(HALF)) {
            let own = &particles[first..][..out.len()];
            let position = HalfVectors::of(simd, own, |own| own.position);
            let velocity = HalfVectors::of(simd, own, |own| own.velocity);
            let own = &stresses[first..][..out.len()];
            let pressure: HalfFloats<S> = floats(simd, own, |own| own.pressure);
            let viscosity: HalfFloats<S> = floats(simd, own, |own| own.viscosity);
            let (list, half) = (batch.list(first / GROUP), first % GROUP / HALF);
            Reach::select(&batch.neighbours()[list.clone()], &reaches[list], half, &mut others);
            // Two loops, so that the sums do not stall on each square root and division.
            slopes.resize(slopes.len().max(others.len()), [0.0; HALF]);
            for (slope, &other) in slopes.iter_mut().zip(&others) {
                let offset = position.minus(particles[other as usize].position);
                *slope = spline::slope(offset.dot(offset), support).to_array();
            }
            let (mut pushes, mut drags) = (HalfVectors::zero(simd), HalfVectors::zero(simd));
            for (&other, slope) in others.iter().zip(&slopes) {
                let (other, stress) = (&particles[other as usize], &stresses[other as usize]);
                let slope = HalfFloats::load_array(simd, *slope);
                let offset = position.minus(other.position);
                pushes = pushes.plus(offset, (pressure + stress.pressure) * slope);
                let slip = velocity.minus(other.velocity);
                drags = drags.plus(slip, (viscosity + stress.viscosity) * slope);
            }
            for (lane, force) in out.iter_mut().enumerate() {
                *force = pushes.lane(lane) * gradient - drags.lane(lane) * laplacian;
            }
        }
    }

    /// Symplectic Euler, with gravity and the solids' forces.
    #[inline(always)]
    fn advance(
        &self,
        particle: &mut Particle,
        (stress, mut force): (Stress, Vec3),
        colliders: &Colliders,
        solids: &[SweptSurface],
        step: f32,
        pushes: &mut Vec<SurfaceImpulse>,
    ) {
        let (phase, before) = (self.phase(particle), particle.position);
        let is_clear = self.is_clear(before, colliders, solids);
        let volume = self.spacing * self.spacing * self.spacing;
        if !is_clear {
            let from_walls = |solids| {
                let touch = BoundaryTerms::at(before, self.spacing, colliders, solids);
                // The shear of no slip across half a spacing, on a layer one spacing thick.
                let friction =
                    2.0 * phase.wall_viscosity * touch.grip / (self.spacing * self.spacing);
                touch.push * stress.pressure + (touch.velocity - particle.velocity) * friction
            };
            let (from_all, near) = (from_walls(solids), solids_near(solids, before, self.spacing));
            force += from_all;
            if let Some((solid, near)) = near.min_by(|a, b| a.1.distance.total_cmp(&b.1.distance)) {
                let impulse = ((from_walls(&[]) - from_all) * (volume * step)).as_dvec3();
                pushes.push(SurfaceImpulse { solid, location: near.location, impulse });
            }
        }
        particle.velocity += (force / phase.density - Vec3::Z * self.gravity) * step;
        particle.position = particle.coasted(step);
        particle.density = stress.density;
        let radius = self.spacing / 2.0;
        if !is_clear || before.distance_squared(particle.position) > radius * radius {
            let (Particle { position, velocity, .. }, mass) =
                (particle, f64::from(phase.density * volume));
            let blow = stop_at_solids(solids, before, position, velocity, [radius, 0.0]);
            pushes.extend(blow.map(|blow| SurfaceImpulse { impulse: blow.impulse * mass, ..blow }));
            colliders.collide(before, position, velocity, radius, 0.0);
        }
    }
}
