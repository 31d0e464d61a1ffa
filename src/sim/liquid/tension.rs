//! Surface tension, as a continuum surface force (Brackbill, Kothe and Zemach 1992): −σ κ n |∇c|.
//!
//! The colour c is 1 in the liquid and in solids, which makes the contact angle 90°. It uses the
//! kernel (1 − q²)², whose weight on the far neighbours evens out their disorder. The curvature κ is
//! a least-squares fit of the normals' spread along the surface.
//!
//! That force cannot see a single particle leave, and the pressure is never negative. So a weak
//! cohesion, the gradient of an energy (c₀ − c)², holds those that lack neighbours. It also draws
//! in threads and sheets that are too thin to have a curvature.

use fearless_simd::prelude::*;
use glam::Vec3;

use super::Particle;
use super::lists::Batch;
use super::reach::Reach;
use super::walls::BoundaryTerms;
use crate::geom::GROUP;
use crate::sim::sph::kernel::SUPPORT;
use crate::sim::sph::lanes::{HALF, HalfFloats, HalfVectors};

/// |∇c| × spacing is 0.5 at a flat surface. Below this it is only the interior's disorder.
const NOISE: f32 = 0.1;
/// Particles sample only the inner half of the surface's ∇c, which makes this factor about 2. It is
/// set by Laplace's pressure in drops.
const ONE_SIDED: f32 = 1.9;
/// In square spacings. It damps the fit of a curvature to very few neighbours.
const RIDGE: f32 = 0.03;
/// The sharpest curvature that particles resolve, per spacing.
const SHARPEST: f32 = 0.8;
/// The relative densities over which the force fades out. A drop of a few particles has too little
/// pressure to resist it.
const CRUSHED: [f32; 2] = [1.05, 1.08];
/// Cohesion in σ / spacing for each unit of colour below c₀; c₀; and the greatest lack that counts.
const COHESION: f32 = 20.0;
const FULL_COLOUR: f32 = 0.9;
const MOST_LACK: f32 = 0.25;
/// The Ohnesorge number of a surface particle, for each unit of its `area`.
const OHNESORGE: f32 = 0.1;
/// The kernel's integral, in cubic spacings, and the share of it that a lattice's next layer has.
const INTEGRAL: f32 = 7.659_6;
const LAYER_SHARE: f32 = 0.236_6;

/// The free surface at a particle. All is zero in the interior.
#[derive(Clone, Copy, Default)]
pub struct FreeSurface {
    normal: Vec3,
    /// |∇c| × spacing, less the interior's noise.
    area: f32,
    /// The force of its own cohesion, in N/m³.
    pull: Vec3,
    /// In Pa, as a negative pressure.
    cohesion: f32,
    /// In N/m.
    tension: f32,
}

impl FreeSurface {
    /// From the particles' `colour` and their −∇c, what the walls add, and the relative density.
    pub fn new(
        (colour, outwards): (f32, Vec3),
        walls: &BoundaryTerms,
        density: f32,
        tension: f32,
        spacing: f32,
    ) -> Self {
        // Half of a wall's push is from the particle's image, which moves with it.
        let (colour, image) = (colour + LAYER_SHARE * walls.grip, walls.push / 2.0);
        let outwards = outwards + image;
        let slope = outwards.length() * spacing;
        let cohesion = COHESION * tension / spacing * (FULL_COLOUR - colour).clamp(0.0, MOST_LACK);
        Self {
            normal: outwards.normalize_or_zero(),
            area: slope.min(2.0 * (slope - NOISE)).max(0.0)
                * ((CRUSHED[1] - density) / (CRUSHED[1] - CRUSHED[0])).clamp(0.0, 1.0),
            pull: (outwards + image) * -cohesion,
            cohesion,
            tension,
        }
    }

    /// In Pa·s. It damps ripples of a single particle's size, whose curvature is not resolved.
    pub fn viscosity(&self, density: f32, spacing: f32) -> f32 {
        OHNESORGE * self.area * (self.tension * density * spacing).sqrt()
    }
}

/// The particles of a batch from `first`, with their neighbours.
#[derive(Clone, Copy)]
pub struct Neighbourhood<'a> {
    pub particles: &'a [Particle],
    pub first: usize,
    pub batch: &'a Batch,
    pub reaches: &'a [Reach],
    pub spacing: f32,
}

impl Neighbourhood<'_> {
    /// Sets `out` to c and −∇c of the particles alone.
    #[inline(always)]
    pub fn colours<S: Simd>(self, simd: S, out: &mut [(f32, Vec3)]) {
        let mut others = Vec::new();
        for (out, first) in out.chunks_mut(HALF).zip((self.first..).step_by(HALF)) {
            let position = self.half(simd, first, out.len(), &mut others);
            let (mut colour, mut outwards) =
                (HalfFloats::splat(simd, 0.0), HalfVectors::zero(simd));
            for &other in &others {
                let offset = position.minus(self.particles[other as usize].position);
                let falloff = self.falloff(simd, offset.dot(offset));
                colour += falloff * falloff;
                outwards = outwards.plus(offset, falloff);
            }
            for (lane, out) in out.iter_mut().enumerate() {
                *out = (colour[lane] / INTEGRAL, outwards.lane(lane) * self.gradient());
            }
        }
    }

    /// Adds the forces of curvature and cohesion, in N/m³.
    #[inline(always)]
    pub fn add_tension<S: Simd>(self, simd: S, surfaces: &[FreeSurface], out: &mut [Vec3]) {
        let (mut others, spacing) = (Vec::new(), self.spacing);
        for (out, first) in out.chunks_mut(HALF).zip((self.first..).step_by(HALF)) {
            let (position, own) =
                (self.half(simd, first, out.len(), &mut others), &surfaces[first..][..out.len()]);
            let normal = HalfVectors::of(simd, own, |own| own.normal);
            let mut pulls = HalfVectors::zero(simd);
            // The weighted sums of Δn · Δx and of Δx², along the surface.
            let [mut turn, mut spread] = [HalfFloats::splat(simd, 0.0); 2];
            for &other in &others {
                let surface = &surfaces[other as usize];
                if surface.area == 0.0 && surface.cohesion == 0.0 {
                    continue;
                }
                let offset = position.minus(self.particles[other as usize].position);
                let falloff = self.falloff(simd, offset.dot(offset));
                pulls = pulls.plus(offset, falloff * -surface.cohesion);
                let along = offset.plus(normal, offset.dot(normal) * -1.0);
                let weight = falloff * (surface.area / INTEGRAL);
                turn += weight * normal.minus(surface.normal).dot(along);
                spread += weight * along.dot(along);
            }
            for (lane, (out, own)) in out.iter_mut().zip(own).enumerate() {
                let curvature = 2.0 * turn[lane] / (spread[lane] + RIDGE * spacing * spacing);
                let sharpest = SHARPEST / spacing;
                let inwards =
                    ONE_SIDED * own.tension * curvature.clamp(-sharpest, sharpest) * own.area
                        / spacing;
                *out += pulls.lane(lane) * self.gradient() + own.pull - own.normal * inwards;
            }
        }
    }

    /// The positions of `count` particles from `first`. It sets `others` to those that reach them.
    #[inline(always)]
    fn half<S: Simd>(
        self,
        simd: S,
        first: usize,
        count: usize,
        others: &mut Vec<u32>,
    ) -> HalfVectors<S> {
        let (list, half) = (self.batch.list(first / GROUP), first % GROUP / HALF);
        Reach::select(&self.batch.neighbours()[list.clone()], &self.reaches[list], half, others);
        HalfVectors::of(simd, &self.particles[first..][..count], |own| own.position)
    }

    /// 1 − q², or 0 beyond the support.
    #[inline(always)]
    fn falloff<S: Simd>(self, simd: S, squared_distance: HalfFloats<S>) -> HalfFloats<S> {
        let support = SUPPORT * self.spacing;
        (HalfFloats::splat(simd, 1.0) - squared_distance * (1.0 / (support * support))).max(0.0)
    }

    /// From an offset times its falloff to minus the kernel's gradient, times a particle's volume.
    #[inline(always)]
    fn gradient(self) -> f32 {
        4.0 / (SUPPORT * SUPPORT * self.spacing * self.spacing * INTEGRAL)
    }
}
