//! Arithmetic on a group of particles at once.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;
use glam::Vec3;

use crate::geom::GROUP;

pub type Floats<S> = f32x16<S>;

/// A value of each item of a group. The last item fills the lanes that a short group leaves.
#[inline(always)]
pub fn floats<S: Simd, T>(simd: S, group: &[T], value: impl Fn(&T) -> f32) -> Floats<S> {
    let mut values = [0.0; GROUP];
    for (lane, slot) in values.iter_mut().enumerate() {
        *slot = value(&group[lane.min(group.len() - 1)]);
    }
    Floats::load_array(simd, values)
}

/// The items of one group.
#[inline(always)]
pub fn members<T>(items: &[T], group: usize) -> &[T] {
    &items[group * GROUP..items.len().min((group + 1) * GROUP)]
}

#[derive(Clone, Copy)]
pub struct Vectors<S: Simd>([Floats<S>; 3]);

impl<S: Simd> Vectors<S> {
    #[inline(always)]
    pub fn zero(simd: S) -> Self {
        Self([Floats::splat(simd, 0.0); 3])
    }

    /// Like [`floats`].
    #[inline(always)]
    pub fn of<T>(simd: S, group: &[T], value: impl Fn(&T) -> Vec3) -> Self {
        Self([
            floats(simd, group, |item| value(item).x),
            floats(simd, group, |item| value(item).y),
            floats(simd, group, |item| value(item).z),
        ])
    }

    #[inline(always)]
    pub fn to_array(self) -> [Vec3; GROUP] {
        let [x, y, z] = [self.0[0].to_array(), self.0[1].to_array(), self.0[2].to_array()];
        std::array::from_fn(|lane| Vec3::new(x[lane], y[lane], z[lane]))
    }

    #[inline(always)]
    pub fn minus(self, other: Vec3) -> Self {
        let [x, y, z] = self.0;
        Self([x - other.x, y - other.y, z - other.z])
    }

    /// `self + other * factor`.
    #[inline(always)]
    pub fn plus(self, other: Self, factor: Floats<S>) -> Self {
        let ([x, y, z], [a, b, c]) = (self.0, other.0);
        Self([x + a * factor, y + b * factor, z + c * factor])
    }

    #[inline(always)]
    pub fn dot(self, other: Self) -> Floats<S> {
        let ([x, y, z], [a, b, c]) = (self.0, other.0);
        x * a + y * b + z * c
    }
}
