//! Arithmetic on a group of particles at once.

use std::marker::PhantomData;

use fearless_simd::prelude::*;
use fearless_simd::{f32x8, f32x16};
use glam::Vec3;

use crate::geom::GROUP;
use crate::simd::Lanes;

pub type Floats<S> = f32x16<S>;
pub type Vectors<S> = Triples<S, Floats<S>>;

/// Half a group has half as many neighbours, and its sums fit the registers of AVX2.
pub const HALF: usize = GROUP / 2;
pub type HalfFloats<S> = f32x8<S>;
pub type HalfVectors<S> = Triples<S, HalfFloats<S>>;

/// A value of each item. The last item fills the lanes that a short group leaves.
#[inline(always)]
pub fn floats<S: Simd, F: Lanes<S>, T>(simd: S, group: &[T], value: impl Fn(&T) -> f32) -> F {
    let mut values = [0.0; GROUP];
    for (lane, slot) in values[..F::LEN].iter_mut().enumerate() {
        *slot = value(&group[lane.min(group.len() - 1)]);
    }
    F::from_slice(simd, &values[..F::LEN])
}

/// The items of one group.
#[inline(always)]
pub fn members<T>(items: &[T], group: usize) -> &[T] {
    &items[group * GROUP..items.len().min((group + 1) * GROUP)]
}

#[derive(Clone, Copy)]
pub struct Triples<S, F>([F; 3], PhantomData<S>);

impl<S: Simd, F: Lanes<S>> Triples<S, F> {
    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        Self([F::splat(simd, 0.0); 3], PhantomData)
    }

    /// Like [`floats`].
    #[inline(always)]
    pub fn of<T>(simd: S, group: &[T], value: impl Fn(&T) -> Vec3) -> Self {
        let x = floats(simd, group, |item| value(item).x);
        let y = floats(simd, group, |item| value(item).y);
        let z = floats(simd, group, |item| value(item).z);
        Self([x, y, z], PhantomData)
    }

    #[inline(always)]
    pub fn lane(&self, lane: usize) -> Vec3 {
        Vec3::new(self.0[0][lane], self.0[1][lane], self.0[2][lane])
    }

    #[inline(always)]
    pub fn minus(self, other: Vec3) -> Self {
        let [x, y, z] = self.0;
        Self([x - other.x, y - other.y, z - other.z], PhantomData)
    }

    /// `self + other * factor`.
    #[inline(always)]
    pub fn plus(self, other: Self, factor: F) -> Self {
        let ([x, y, z], [a, b, c]) = (self.0, other.0);
        Self([x + a * factor, y + b * factor, z + c * factor], PhantomData)
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> F {
        let ([x, y, z], [a, b, c]) = (self.0, other.0);
        x * a + y * b + z * c
    }
}
