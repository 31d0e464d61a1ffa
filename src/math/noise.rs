//! Smooth noise in space.

use fearless_simd::{f32x8, i32x8, prelude::*, u32x8};
use glam::{DVec3, I64Vec3, Vec3, Vec4};

/// Odd numbers that scatter the lattice's points along each axis, and then their sum.
const SCATTER: [u32; 3] = [0x8DA6_B343, 0xD816_3841, 0xCB1A_B31F];
const MIX: u32 = 0x7FEB_352D;

/// The whole number below, and the rest.
#[inline]
pub fn split(x: f64) -> (i64, f32) {
    /// A sum with this is rounded to a whole number, which its low bits then hold.
    const ROUNDER: f64 = (3u64 << 51) as f64;
    let x = x.clamp(-1e15, 1e15);
    let (sum, nearest) = (x + ROUNDER, (x + ROUNDER) - ROUNDER);
    let whole =
        (sum.to_bits() as i64).wrapping_sub(ROUNDER.to_bits() as i64 + i64::from(x < nearest));
    (whole, (x - whole as f64) as f32)
}

/// Smooth noise from -1 to 1, with features one unit across.
#[inline]
pub fn value_noise(point: DVec3) -> f32 {
    let parts = point.to_array().map(split);
    let cell = I64Vec3::from(parts.map(|part| part.0)).as_uvec3();
    let along = Vec3::from(parts.map(|(_, t)| t * t * (3.0 - 2.0 * t)));
    let [near, far] = [0, 1].map(|x: u32| {
        Vec4::from([[0, 0], [0, 1], [1, 0], [1, 1]].map(|[y, z]: [u32; 2]| {
            let corner = cell.wrapping_add([x, y, z].into());
            let keys = corner.wrapping_mul(SCATTER.into());
            let key = keys.x ^ keys.y ^ keys.z;
            (key ^ key >> 15).wrapping_mul(MIX) as i32 as f32
        }))
    });
    let face = near.lerp(far, along.x);
    let (low, high) = (face.x + (face.z - face.x) * along.y, face.y + (face.w - face.y) * along.y);
    (low + (high - low) * along.z) / i32::MAX as f32
}

/// [`value_noise`] at eight points, which are `offsets` from a point that has been [`split`].
#[inline(always)]
pub fn value_noises<S: Simd>(origin: &[(i64, f32); 3], offsets: [f32x8<S>; 3]) -> f32x8<S> {
    let (mut keys, mut along) = ([[u32x8::splat(offsets[0].simd, 0); 2]; 3], offsets);
    for axis in 0..3 {
        let point = (offsets[axis] + origin[axis].1).max(-1e9).min(1e9);
        let (cell, t) = (point.floor().to_int::<i32x8<S>>(), point - point.floor());
        let key = (cell.bitcast::<u32x8<S>>() + origin[axis].0 as u32) * SCATTER[axis];
        (keys[axis], along[axis]) = ([key, key + SCATTER[axis]], t * t * (t * -2.0 + 3.0));
    }
    let mut corners = [along[0]; 8];
    for (at, corner) in corners.iter_mut().enumerate() {
        let key = keys[0][at & 1] ^ keys[1][at >> 1 & 1] ^ keys[2][at >> 2];
        *corner = ((key ^ (key >> 15)) * MIX).bitcast::<i32x8<S>>().to_float();
    }
    for (axis, along) in along.into_iter().enumerate() {
        for at in 0..4 >> axis {
            corners[at] = corners[2 * at] + (corners[2 * at + 1] - corners[2 * at]) * along;
        }
    }
    corners[0] * (1.0 / i32::MAX as f32)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::random::Random;
    use crate::simd::wide;

    #[test]
    fn splitting_rounds_down() {
        let mut random = Random::keyed(&[6]);
        let others =
            (0..2000).map(|at| f64::from(random.unit() - 0.5) * (1u64 << (at % 50)) as f64);
        for x in [0.0, -0.0, 0.5, -0.5, 1.5, -3.0, 1e15, -1e15].into_iter().chain(others) {
            assert_eq!(split(x), (x.floor() as i64, (x - x.floor()) as f32), "{x}");
        }
    }

    #[test]
    fn eight_at_once_are_the_same_noise() {
        let mut random = Random::keyed(&[4]);
        for origin in [DVec3::new(0.3, -7.9, 2.0), DVec3::new(-1e7, 3e9, 0.5)] {
            let offsets = [(); 3].map(|()| [(); 8].map(|()| 20.0 * random.unit() - 10.0));
            let parts = origin.to_array().map(split);
            let found = wide!(simd => {
                value_noises(&parts, offsets.map(|axis| f32x8::load_array(simd, axis))).to_array()
            });
            for (lane, found) in found.into_iter().enumerate() {
                let offset = Vec3::from(offsets.map(|axis| axis[lane])).as_dvec3();
                assert!((found - value_noise(origin + offset)).abs() < 1e-4);
            }
        }
    }
}
