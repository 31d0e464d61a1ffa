//! The singular value decomposition of the deformation gradient, F = U diag(σ) Vᵀ. The σ are the
//! principal stretches.

use fearless_simd::f64x8;
use fearless_simd::prelude::*;
use glam::{DMat3, DVec3};

use crate::sim::checkpoint::checkpoint;

const MOST_SWEEPS: usize = 8;
/// Columns count as orthogonal when the square of the cosine between them is below this.
const ORTHOGONAL: f64 = 1e-26;

/// U and V are both rotations, so an inverted element has a negative stretch: the last and smallest
/// (Irving, Teran and Fedkiw 2004).
#[derive(Clone, Copy, Debug)]
pub struct Stretch {
    pub u: DMat3,
    pub values: DVec3,
    pub v: DMat3,
}

checkpoint!(Stretch: u, values, v);

type Column<S> = [f64x8<S>; 3];

impl Stretch {
    pub const NONE: Self = Self { u: DMat3::IDENTITY, values: DVec3::ONE, v: DMat3::IDENTITY };

    /// Eight SVDs at once, by one-sided Jacobi (Hestenes): V accumulates the rotations that make
    /// F's columns orthogonal.
    #[inline(always)]
    pub fn of<S: Simd>(simd: S, gradients: &[DMat3; 8], out: &mut [Self]) {
        let mut entries = [[[0.0; 8]; 3]; 3];
        for (lane, gradient) in gradients.iter().enumerate() {
            for (column, values) in gradient.to_cols_array_2d().into_iter().enumerate() {
                (0..3).for_each(|row| entries[column][row][lane] = values[row]);
            }
        }
        let mut b = [[f64x8::splat(simd, 0.0); 3]; 3];
        let mut v = b;
        for column in 0..3 {
            v[column][column] = f64x8::splat(simd, 1.0);
            for row in 0..3 {
                b[column][row] = f64x8::load_array(simd, entries[column][row]);
            }
        }
        for _ in 0..MOST_SWEEPS {
            let first = orthogonalise::<S, 0, 1>(simd, &mut b, &mut v);
            let second = orthogonalise::<S, 0, 2>(simd, &mut b, &mut v);
            if !(orthogonalise::<S, 1, 2>(simd, &mut b, &mut v) | first | second) {
                break;
            }
        }
        for (lane, out) in out.iter_mut().enumerate() {
            let (mut stretched, mut turn) = ([DVec3::ZERO; 3], [DVec3::ZERO; 3]);
            for column in 0..3 {
                for row in 0..3 {
                    stretched[column][row] = b[column][row].as_array()[lane];
                    turn[column][row] = v[column][row].as_array()[lane];
                }
            }
            *out = Self::from_columns(stretched, turn);
        }
    }

    /// `b` is F V, with orthogonal columns. Cycling the columns keeps V a rotation.
    #[inline(always)]
    fn from_columns(b: [DVec3; 3], v: [DVec3; 3]) -> Self {
        let last = DVec3::from(b.map(DVec3::length_squared)).min_position();
        let (first, second) = ((last + 1) % 3, (last + 2) % 3);
        let y = b[second].try_normalize();
        let x = b[first].try_normalize();
        let (x, y) = match (x, y) {
            (Some(x), Some(y)) if x.dot(y).abs() < 1e-6 => (x, y),
            (Some(x), _) => (x, x.any_orthonormal_vector()),
            (_, Some(y)) => (y.any_orthonormal_vector(), y),
            _ => (DVec3::X, DVec3::Y),
        };
        let z = x.cross(y);
        Self {
            u: DMat3::from_cols(x, y, z),
            values: DVec3::new(x.dot(b[first]), y.dot(b[second]), z.dot(b[last])),
            v: DMat3::from_cols(v[first], v[second], v[last]),
        }
    }

    pub fn rotation(&self) -> DMat3 {
        self.u * self.v.transpose()
    }
}

#[inline(always)]
fn dot<S: Simd>(a: Column<S>, b: Column<S>) -> f64x8<S> {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// Turns two columns until they are orthogonal. Returns whether any lane needed it.
#[inline(always)]
fn orthogonalise<S: Simd, const P: usize, const Q: usize>(
    simd: S,
    b: &mut [Column<S>; 3],
    v: &mut [Column<S>; 3],
) -> bool {
    let (first, second, between) = (dot(b[P], b[P]), dot(b[Q], b[Q]), dot(b[P], b[Q]));
    if !(between * between).simd_gt(first * second * ORTHOGONAL).any_true() {
        return false;
    }
    let half = (second - first) * 0.5;
    let root = (half * half + between * between).sqrt();
    // The cosine and sine of the smaller angle, before they are scaled to unit length.
    let (along, across) =
        (half.abs() + root + 1e-100, between * f64x8::splat(simd, 1.0).copysign(half));
    let scale = f64x8::splat(simd, 1.0) / (along * along + across * across).sqrt();
    let (cosine, sine) = (along * scale, across * scale);
    for columns in [b, v] {
        let (x, y) = (columns[P], columns[Q]);
        columns[P] =
            [cosine * x[0] - sine * y[0], cosine * x[1] - sine * y[1], cosine * x[2] - sine * y[2]];
        columns[Q] =
            [sine * x[0] + cosine * y[0], sine * x[1] + cosine * y[1], sine * x[2] + cosine * y[2]];
    }
    true
}
