//! One step of weakly compressible SPH: density and pressure, forces, then motion.
//!
//! Density counts neighbours rather than their mass (Solenthaler and Pajarola 2008), which keeps
//! the border between a light and a heavy liquid sharp.

use std::collections::BTreeMap;

use fearless_simd::prelude::*;
use glam::Vec3;
use rayon::prelude::*;

use super::Particle;
use super::lists::{BATCH, Batch, NeighbourLists};
use super::owners::Owners;
use super::plan::Plan;
use super::reach::Reach;
use super::squeeze::{CLOSING_GAP, Escape};
use super::tension::{FreeSurface, Neighbourhood};
use super::walls::{BoundaryTerms, Walls, solids_near};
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
#[derive(Default)]
struct Phase {
    density: f32,
    /// In Pa·s: between particles, and against solids.
    viscosity: f32,
    wall_viscosity: f32,
    /// In N/m.
    tension: f32,
}

/// What a particle's neighbours need of it besides its motion.
#[derive(Clone, Copy, Default)]
struct Stress {
    density: f32,
    /// Pressure over relative density squared, in Pa.
    pressure: f32,
    viscosity: f32,
}

/// The same for all particles, through a step.
#[derive(Default)]
struct Constants {
    phases: Vec<Phase>,
    owners: Owners,
    spacing: f32,
    gravity: f32,
    bulk_modulus: f32,
    /// In m/s. It is 0 while particles are packed, when none escapes.
    fastest_flow: f32,
}

#[derive(Default)]
pub struct Solver {
    pub particles: Vec<Particle>,
    constants: Constants,
    lists: NeighbourLists,
    /// For each entry of each batch.
    reaches: Vec<Vec<Reach>>,
    stresses: Vec<Stress>,
    /// From other particles, in N/m³.
    forces: Vec<Vec3>,
    /// Empty without surface tension.
    surfaces: Vec<FreeSurface>,
    /// Of the particles that are being squeezed out, by id.
    escapes: BTreeMap<u32, Escape>,
}

checkpoint!(Solver: lists; since 3: particles, escapes;
skip constants, reaches, stresses, forces, surfaces;
then |solver, archive| match archive.format() {
    // Before there were taps, the scene fixed the particles' number.
    ..3 => archive.each(&mut solver.particles),
    _ => solver.constants.owners.checkpoint(archive),
});

impl Solver {
    /// With no particles yet.
    pub fn new(plan: &Plan) -> Self {
        let phases = plan.liquids.iter().map(|(_, liquid)| Phase {
            density: liquid.density as f32,
            viscosity: plan.viscosity(liquid) as f32,
            wall_viscosity: liquid.viscosity as f32,
            tension: liquid.tension(plan.gravity) as f32,
        });
        let constants = Constants {
            phases: phases.collect(),
            owners: Owners::default(),
            spacing: plan.spacing as f32,
            gravity: plan.gravity as f32,
            bulk_modulus: plan.bulk_modulus as f32,
            fastest_flow: plan.fastest_flow() as f32,
        };
        Self { constants, ..Self::default() }
    }

    /// With nothing but pressure, in units in which the speed of sound is 1.
    pub fn for_packing(spacing: f32, positions: impl Iterator<Item = Vec3>) -> Self {
        let phases = vec![Phase { density: 1.0, ..Phase::default() }];
        let constants = Constants { phases, spacing, bulk_modulus: 1.0, ..Constants::default() };
        let mut solver = Self { constants, ..Self::default() };
        solver.add(0, positions.map(|position| [position, Vec3::ZERO]).collect());
        solver
    }

    pub fn owners(&self) -> &Owners {
        &self.constants.owners
    }

    /// Gives a liquid particles with these positions and velocities. Returns the first one's id.
    pub fn add(&mut self, member: usize, motions: Vec<[Vec3; 2]>) -> u32 {
        let ids = self.constants.owners.add(member, motions.len() as u32);
        let particle = |([position, velocity], id): ([Vec3; 2], u32)| Particle {
            position,
            id,
            velocity,
            density: 1.0,
        };
        self.particles.extend(motions.into_iter().zip(ids.clone()).map(particle));
        self.lists.expire();
        ids.start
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
        let Self { particles, constants, lists, reaches, stresses, forces, .. } = self;
        if particles.is_empty() {
            return 0.0;
        }
        stresses.resize(particles.len(), Stress::default());
        forces.resize(particles.len(), Vec3::ZERO);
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
        if constants.phases.iter().any(|phase| phase.tension > 0.0) {
            self.find_surface(colliders, solids);
        }
        let Self { particles, constants, lists, reaches, stresses, forces, surfaces, escapes } =
            self;
        let batches = forces.par_chunks_mut(CHUNK).zip(&lists.batches).zip(&*reaches);
        batches.enumerate().for_each(|(at, ((out, batch), reaches))| {
            let (first, spacing) = (at * CHUNK, constants.spacing);
            wide!(simd => constants.compute_forces(simd, particles, stresses, (first, batch), reaches, out));
            if !surfaces.is_empty() {
                let near = Neighbourhood { particles, first, batch, reaches, spacing };
                wide!(simd => near.add_tension(simd, surfaces, out));
            }
        });
        let advance = |(at, chunk): (usize, &mut [Particle])| {
            let (mut strayed, mut compression) = (0f32, 0.0);
            let (mut pushes, mut squeezed) = (Vec::new(), Vec::new());
            for (particle, index) in chunk.iter_mut().zip(at * CHUNK..) {
                let felt @ (stress, force) = (stresses[index], forces[index]);
                let escape = escapes.get(&particle.id).copied().or_else(|| {
                    constants.advance(particle, felt, colliders, solids, step, &mut pushes)
                });
                if let Some(escape) = escape {
                    let walls = Walls { colliders, solids, spacing: constants.spacing };
                    let acceleration = force / constants.phase(particle).density;
                    let left = escape.advance(particle, acceleration, walls, step);
                    squeezed.extend(left.map(|left| (particle.id, left)));
                }
                particle.density = stress.density;
                let course = lists.anchors[index].coasted(lists.age + step);
                strayed = strayed.max(course.distance_squared(particle.position));
                let is_finite = particle.velocity.is_finite();
                compression += if is_finite { particle.compression() } else { f32::NAN };
            }
            (strayed.sqrt(), f64::from(compression), pushes, squeezed)
        };
        let chunks: Vec<_> = particles.par_chunks_mut(CHUNK).enumerate().map(advance).collect();
        let strayed = chunks.iter().map(|chunk| chunk.0).fold(0.0, f32::max);
        pushes.extend(chunks.iter().flat_map(|chunk| &chunk.2));
        *escapes = chunks.iter().flat_map(|chunk| &chunk.3).copied().collect();
        lists.grow_older(step, strayed / constants.spacing);
        chunks.iter().map(|chunk| chunk.1).sum::<f64>() / particles.len() as f64
    }

    /// Finds the free surface, and gives it its viscosity.
    fn find_surface(&mut self, colliders: &Colliders, solids: &[SweptSurface]) {
        let Self { particles, constants, lists, reaches, stresses, surfaces, .. } = self;
        let spacing = constants.spacing;
        surfaces.resize(particles.len(), FreeSurface::default());
        let chunks = surfaces.par_chunks_mut(CHUNK).zip(stresses.par_chunks_mut(CHUNK));
        chunks.enumerate().for_each(|(at, (surfaces, stresses))| {
            let (first, batch, reaches) = (at * CHUNK, &lists.batches[at], &reaches[at]);
            let near = Neighbourhood { particles, first, batch, reaches, spacing };
            let mut colours = [(0.0, Vec3::ZERO); CHUNK];
            wide!(simd => near.colours(simd, &mut colours[..surfaces.len()]));
            for (index, (surface, stress)) in surfaces.iter_mut().zip(stresses).enumerate() {
                let particle = &particles[first + index];
                let walls = match constants.is_clear(particle.position, colliders, solids) {
                    true => BoundaryTerms::default(),
                    false => BoundaryTerms::at(particle.position, spacing, colliders, solids),
                };
                let phase = constants.phase(particle);
                *surface = FreeSurface::new(
                    colours[index],
                    &walls,
                    stress.density,
                    phase.tension,
                    spacing,
                );
                stress.viscosity += surface.viscosity(phase.density, spacing);
            }
        });
    }
}

impl Constants {
    #[inline]
    fn phase(&self, particle: &Particle) -> &Phase {
        &self.phases[self.owners.of(particle.id)]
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

    /// Adds the solids' density, and finds the pressure. It is never negative, which would clump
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

    /// Symplectic Euler, with gravity and the solids' forces. A particle that is squeezed is left
    /// as it is, and gets an escape.
    #[inline(always)]
    fn advance(
        &self,
        particle: &mut Particle,
        (stress, mut force): (Stress, Vec3),
        colliders: &Colliders,
        solids: &[SweptSurface],
        step: f32,
        pushes: &mut Vec<SurfaceImpulse>,
    ) -> Option<Escape> {
        let (phase, before) = (self.phase(particle), particle.position);
        let is_clear = self.is_clear(before, colliders, solids);
        let volume = self.spacing * self.spacing * self.spacing;
        let mut carried = Vec3::ZERO;
        if !is_clear {
            let terms = |solids| BoundaryTerms::at(before, self.spacing, colliders, solids);
            let (all, walls) = (terms(solids), Walls { colliders, solids, spacing: self.spacing });
            if all.gap < CLOSING_GAP
                && self.fastest_flow > 0.0
                && let Some(escape) = Escape::find(before, walls, self.fastest_flow)
            {
                return Some(escape);
            }
            carried = all.velocity;
            let from_walls = |touch: BoundaryTerms| {
                // The shear of no slip across half a spacing, on a layer one spacing thick.
                let friction =
                    2.0 * phase.wall_viscosity * touch.grip / (self.spacing * self.spacing);
                touch.push * stress.pressure + (touch.velocity - particle.velocity) * friction
            };
            let (from_all, near) = (from_walls(all), solids_near(solids, before, self.spacing));
            force += from_all;
            if let Some((solid, near)) = near.min_by(|a, b| a.1.distance.total_cmp(&b.1.distance)) {
                let impulse = ((from_walls(terms(&[])) - from_all) * (volume * step)).as_dvec3();
                pushes.push(SurfaceImpulse { solid, location: near.location, impulse });
            }
        }
        particle.velocity += (force / phase.density - Vec3::Z * self.gravity) * step;
        particle.position = particle.coasted(step);
        let radius = self.spacing / 2.0;
        if !is_clear || before.distance_squared(particle.position) > radius * radius {
            let (Particle { position, velocity, .. }, mass) =
                (particle, f64::from(phase.density * volume));
            let blow = stop_at_solids(solids, before, position, velocity, [radius, 0.0]);
            pushes.extend(blow.map(|blow| SurfaceImpulse { impulse: blow.impulse * mass, ..blow }));
            // Forces would otherwise add to the speed of one that cannot move, without end.
            if colliders.collide(before, position, velocity, radius, 0.0) {
                *velocity = carried;
            }
        }
        None
    }
}
