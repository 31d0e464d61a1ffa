//! One triangle against a ray and against a point.

use glam::{DVec3, Vec3};

/// A ray as the shear that lays it along an axis (Woop, Benthin and Wald 2013). Two triangles work
/// out the same number for an edge that they share, so no ray passes between them.
pub struct Shear {
    origin: [f64; 3],
    axes: [usize; 3],
    factors: [f64; 3],
}

impl Shear {
    #[inline]
    pub fn new(origin: DVec3, direction: DVec3) -> Self {
        let z = direction.abs().max_position();
        let axes = [(z + 1) % 3, (z + 2) % 3, z];
        let along = 1.0 / direction[z];
        Self {
            origin: axes.map(|axis| origin[axis]),
            axes,
            factors: [direction[axes[0]] * along, direction[axes[1]] * along, along],
        }
    }

    /// How many directions from the origin the line meets the triangle, on either side, and the
    /// weights of the second and third corners there.
    #[inline(always)]
    pub fn cross(&self, corners: &[[f32; 3]; 3]) -> Option<(f64, [f32; 2])> {
        let sheared = |corner: &[f32; 3]| {
            let from = |index: usize| f64::from(corner[self.axes[index] % 3]) - self.origin[index];
            let z = from(2);
            DVec3::new(from(0) - self.factors[0] * z, from(1) - self.factors[1] * z, z)
        };
        let [a, b, c] = [sheared(&corners[0]), sheared(&corners[1]), sheared(&corners[2])];
        let (u, v, w) = (c.x * b.y - c.y * b.x, a.x * c.y - a.y * c.x, b.x * a.y - b.y * a.x);
        let total = u + v + w;
        let one_side =
            ((u >= 0.0) & (v >= 0.0) & (w >= 0.0)) | ((u <= 0.0) & (v <= 0.0) & (w <= 0.0));
        (one_side & (total != 0.0)).then(|| {
            let share = 1.0 / total;
            let distance = (u * a.z + v * b.z + w * c.z) * self.factors[2] * share;
            (distance, [(v * share) as f32, (w * share) as f32])
        })
    }
}

/// The weights of the second and third corners at the triangle's nearest point to `point`.
#[inline]
pub fn nearest_weights([a, b, c]: [DVec3; 3], point: DVec3) -> [f64; 2] {
    let (first, second, offset) = (b - a, c - a, point - a);
    let normal = first.cross(second);
    let squared = normal.length_squared();
    let (s, t) = (offset.cross(second).dot(normal), first.cross(offset).dot(normal));
    if squared > 0.0 && s >= 0.0 && t >= 0.0 && s + t <= squared {
        return [s / squared, t / squared];
    }
    let along = |edge: DVec3, offset: DVec3| {
        let share =
            (offset.dot(edge) / edge.length_squared().max(f64::MIN_POSITIVE)).clamp(0.0, 1.0);
        (share, (offset - edge * share).length_squared())
    };
    let (ab, ac, bc) = (along(first, offset), along(second, offset), along(c - b, point - b));
    if ab.1 <= ac.1 && ab.1 <= bc.1 {
        [ab.0, 0.0]
    } else if ac.1 <= bc.1 {
        [0.0, ac.0]
    } else {
        [1.0 - bc.0, bc.0]
    }
}

#[inline]
pub fn point_at([a, b, c]: [DVec3; 3], [s, t]: [f64; 2]) -> DVec3 {
    a + (b - a) * s + (c - a) * t
}

/// Signed, in steradians: positive from behind (Van Oosterom and Strackee 1983).
pub fn solid_angle(corners: [Vec3; 3], point: DVec3) -> f64 {
    let [a, b, c] = corners.map(|corner| corner.as_dvec3() - point);
    let [la, lb, lc] = [a, b, c].map(DVec3::length);
    let below = la * lb * lc + a.dot(b) * lc + b.dot(c) * la + c.dot(a) * lb;
    2.0 * libm::atan2(a.dot(b.cross(c)), below)
}
