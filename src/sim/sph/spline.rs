//! The cubic spline kernel (Monaghan 1992), with the same support, for particles under lasting
//! pressure. In [the polynomial one](super::kernel) they pair up, and a liquid loses an eighth of
//! its volume.
//!
//! W = 16/(πh³)·w, where w = (1 − q)³ − 4(½ − q)³ and each bracket stops at 0.

use fearless_simd::prelude::*;

use crate::simd::Lanes;

/// The sum of w over a cubic lattice: π/2 would be the nominal density, and this is 0.99997 of it.
pub const LATTICE_WEIGHT: f32 = 1.570_752_7;
/// The sum of −q·dw/dq over the lattice.
pub const LATTICE_MOMENT: f32 = 4.806_84;

/// w·h³, which saves dividing each distance by the support h.
#[inline(always)]
pub fn weight<S: Simd, F: Lanes<S>>(squared_distance: F, support: F) -> F {
    let outer = (support - squared_distance.sqrt()).max(0.0);
    let inner = (outer - support * 0.5).max(0.0);
    outer * outer * outer - inner * inner * inner * 4.0
}

/// −(dw/dq)/q × h/3, which is finite for coincident particles.
#[inline(always)]
pub fn slope<S: Simd, F: Lanes<S>>(squared_distance: F, support: F) -> F {
    let distance = squared_distance.sqrt();
    let outer = (support - distance).max(0.0);
    distance.simd_lt(outer).select(outer + outer - distance, outer * outer / distance)
}
