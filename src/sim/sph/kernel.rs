//! The kernel W = 315/(64πh³)·(1 − q²)³ of Müller, Charypar and Gross (2003), where q = r/h and
//! the support h is two spacings. Its slope vanishes at the centre, so pushes use their (1 − q)².

use std::f32::consts::PI;

use fearless_simd::prelude::*;
use glam::Vec3;

use super::lanes::{Floats, Vectors};

/// In spacings.
pub const SUPPORT: f32 = 2.0;
/// A particle's volume, in h³.
const VOLUME: f32 = 1.0 / (SUPPORT * SUPPORT * SUPPORT);
/// The share of the nominal density that a particle gives itself.
const PEAK: f32 = 315.0 / (64.0 * PI) * VOLUME;
/// The sum of (1 − q²)³ over a cubic lattice: the centre, 6 faces, 12 edges and 8 corners.
pub const LATTICE_WEIGHT: f32 = 1.0 + (6.0 * 27.0 + 12.0 * 8.0 + 8.0) / 64.0;
/// What the kernel reads in a lattice, over the nominal density. Rest is taken to be this.
pub const LATTICE_DENSITY: f32 = PEAK * LATTICE_WEIGHT;

#[derive(Clone, Copy)]
pub struct Kernel {
    /// In metres.
    pub support: f32,
    per_support_squared: f32,
}

impl Kernel {
    pub fn new(spacing: f32) -> Self {
        let support = SUPPORT * spacing;
        Self { support, per_support_squared: (support * support).recip() }
    }

    /// (1 − q²)³.
    #[inline(always)]
    pub fn weight<S: Simd>(&self, offset: Vectors<S>) -> Floats<S> {
        let q_squared = offset.dot(offset) * self.per_support_squared;
        let falloff = (Floats::splat(q_squared.simd, 1.0) - q_squared).max(0.0);
        falloff * falloff * falloff
    }

    /// q and 1 − q, the latter 0 beyond the support. q is never 0, so a force between coincident
    /// particles is their zero offset times a finite number.
    #[inline(always)]
    pub fn separation<S: Simd>(&self, offset: Vectors<S>) -> (Floats<S>, Floats<S>) {
        let q = (offset.dot(offset) * self.per_support_squared).max(1e-12).sqrt();
        (q, (Floats::splat(q.simd, 1.0) - q).max(0.0))
    }

    /// The density at a group's particles over the nominal one. `neighbours` includes them.
    #[inline(always)]
    pub fn density<S: Simd>(
        &self,
        simd: S,
        group: Vectors<S>,
        neighbours: impl Iterator<Item = Vec3>,
    ) -> Floats<S> {
        let mut sum = Floats::splat(simd, 0.0);
        for neighbour in neighbours {
            sum += self.weight(group.minus(neighbour));
        }
        sum * PEAK
    }
}

/// The density on a cubic lattice that is `finer` times as fine as the `spacing`, over the nominal.
pub fn lattice_density(spacing: f32, finer: i32) -> f32 {
    let sites =
        crate::grid::coords_within(glam::IVec3::splat(-2 * finer), glam::IVec3::splat(2 * finer));
    let (kernel, points) =
        (Kernel::new(spacing), sites.map(|site| site.as_vec3() * (spacing / finer as f32)));
    let sum =
        crate::simd::wide!(simd => kernel.density(simd, Vectors::zero(simd), points).to_array()[0]);
    sum / finer.pow(3) as f32
}
