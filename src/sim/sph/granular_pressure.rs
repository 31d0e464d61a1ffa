//! Granular pressure: position-based separation of powder that is above its packing density.

use fearless_simd::prelude::*;
use glam::Vec3;
use rayon::prelude::*;

use super::kernel::{Kernel, LATTICE_DENSITY, LATTICE_WEIGHT};
use super::lanes::{Floats, Vectors, floats, members};
use crate::geom::{Extent, GROUP, Neighbours, cell_order};
use crate::simd::wide;

/// Relaxation time in seconds. A shorter step applies only part of the correction, so results do
/// not depend on the step count.
const RESPONSE_TIME: f32 = 1e-3;
const MOST_SWEEPS: usize = 3;
/// The density that counts as packed: above 1 by more than a lattice's rounding.
const PACKED: f32 = 1.001;
/// Displacement per unit of excess density, in support radii. Iterations overshoot from about twice
/// this.
const STIFFNESS: f32 = 0.27;

#[derive(Clone, Copy)]
struct Parcel {
    position: Vec3,
    velocity: Vec3,
    /// SPH density over that of the packed lattice.
    density: f32,
}

impl Parcel {
    /// From 0 to 1 however dense it is, which bounds a sweep's moves.
    #[inline(always)]
    fn excess(&self) -> f32 {
        if self.density > PACKED { 1.0 - self.density.recip() } else { 0.0 }
    }
}

/// Returns each parcel's density, before the call, over that of a cubic lattice of `spacing`.
///
/// Where that is above 1, parcels of equal mass move apart by less than a few spacings and lose
/// the speed at which they approach each other. The move never becomes a velocity, so for any
/// `step` the kinetic energy cannot rise, and momentum and the centre of mass are kept.
/// Collide afterwards. Time grows with the square of the number of parcels within one support.
pub fn apply_granular_pressure(
    positions: &mut [Vec3],
    velocities: &mut [Vec3],
    spacing: f32,
    step: f32,
) -> Vec<f32> {
    let kernel = Kernel::new(spacing);
    let order = cell_order(positions.len(), spacing, |index| positions[index]);
    let mut parcels: Vec<Parcel> = order
        .par_iter()
        .map(|&at| at as usize)
        .map(|at| Parcel { position: positions[at], velocity: velocities[at], density: 0.0 })
        .collect();
    let order = || order.iter().map(|&at| at as usize);
    let mut densities = vec![0.0; parcels.len()];
    let strength = 1.0 - libm::expf(-step / RESPONSE_TIME);
    for sweep in 0..MOST_SWEEPS {
        parcels = update(&parcels, kernel, |group, near, out| {
            wide!(simd => compute_density(simd, kernel, &parcels, group, near, out));
        });
        if sweep == 0 {
            order().zip(&parcels).for_each(|(at, parcel)| densities[at] = parcel.density);
        }
        if parcels.iter().all(|parcel| parcel.density <= PACKED) {
            break;
        }
        parcels = update(&parcels, kernel, |group, near, out| {
            if near.iter().any(|&other| parcels[other as usize].density > PACKED) {
                wide!(simd => spread(simd, kernel, strength, &parcels, group, near, out));
            }
        });
        for (at, parcel) in order().zip(&parcels) {
            (positions[at], velocities[at]) = (parcel.position, parcel.velocity);
        }
    }
    densities
}

/// One Jacobi pass: a copy of the parcels, in which `change` is given each group's number,
/// neighbours and members.
fn update(
    parcels: &[Parcel],
    kernel: Kernel,
    change: impl Fn(usize, &[u32], &mut [Parcel]) + Sync,
) -> Vec<Parcel> {
    let extent = |index: usize| Extent::between(parcels[index].position, parcels[index].position);
    let neighbours = Neighbours::new(parcels.len(), extent);
    let mut changed = parcels.to_vec();
    changed.par_chunks_mut(GROUP).enumerate().for_each_init(Vec::new, |near, (group, out)| {
        neighbours.find(group, kernel.support, near);
        change(group, near, out);
    });
    changed
}

#[inline(always)]
fn compute_density<S: Simd>(
    simd: S,
    kernel: Kernel,
    parcels: &[Parcel],
    group: usize,
    near: &[u32],
    out: &mut [Parcel],
) {
    let position = Vectors::of(simd, members(parcels, group), |parcel| parcel.position);
    let others = near.iter().map(|&other| parcels[other as usize].position);
    let densities = kernel.density(simd, position, others) / LATTICE_DENSITY;
    for (parcel, density) in out.iter_mut().zip(densities.to_array()) {
        parcel.density = density;
    }
}

#[inline(always)]
fn spread<S: Simd>(
    simd: S,
    kernel: Kernel,
    strength: f32,
    parcels: &[Parcel],
    group: usize,
    near: &[u32],
    out: &mut [Parcel],
) {
    let own = members(parcels, group);
    let position = Vectors::of(simd, own, |parcel| parcel.position);
    let velocity = Vectors::of(simd, own, |parcel| parcel.velocity);
    let density: Floats<S> = floats(simd, own, |parcel| parcel.density);
    let excess: Floats<S> = floats(simd, own, Parcel::excess);
    let zero = Floats::splat(simd, 0.0);
    let (mut shift, mut kick) = (Vectors::zero(simd), Vectors::zero(simd));
    for &other in near {
        let other = &parcels[other as usize];
        let offset = position.minus(other.position);
        let (q, overlap) = kernel.separation(offset);
        let both = excess + other.excess();
        let share = Floats::splat(simd, strength) / density.max(other.density);
        shift = shift.plus(offset, both * share * overlap * overlap / q * STIFFNESS);

        // An inelastic contact. A parcel's weights sum to less than 1, so it only takes energy.
        let distance = q * kernel.support;
        let approach = (zero - velocity.minus(other.velocity).dot(offset)).max(0.0);
        let weight = both.simd_gt(0.0).select(kernel.weight(offset), zero) * share;
        kick = kick.plus(offset, weight * approach / (distance * distance * LATTICE_WEIGHT));
    }
    for (lane, parcel) in out.iter_mut().enumerate() {
        parcel.position += shift.lane(lane);
        parcel.velocity += kick.lane(lane);
    }
}
