//! Smooth noise in space.

use glam::{DVec3, I64Vec3, Vec3, Vec4};

/// The whole number below, and the rest.
#[inline]
pub fn split(x: f64) -> (i64, f32) {
    let x = x.clamp(-1e15, 1e15);
    let whole = x as i64 - i64::from(x < x as i64 as f64);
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
            let keys = corner.wrapping_mul([0x8DA6_B343, 0xD816_3841, 0xCB1A_B31F].into());
            let key = keys.x ^ keys.y ^ keys.z;
            (key ^ key >> 15).wrapping_mul(0x7FEB_352D) as i32 as f32
        }))
    });
    let face = near.lerp(far, along.x);
    let (low, high) = (face.x + (face.z - face.x) * along.y, face.y + (face.w - face.y) * along.y);
    (low + (high - low) * along.z) / i32::MAX as f32
}
