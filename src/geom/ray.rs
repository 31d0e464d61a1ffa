//! Where rays meet the solid primitives.

use glam::DVec3;

use super::Shape;

/// The part of a line that lies in a convex solid, as multiples of its direction.
pub type Span = [f64; 2];

impl Shape {
    /// The most smooth faces that a shape has.
    pub const FACES: u32 = 6;

    /// The first crossing of the surface ahead of `origin`, from outside or from inside.
    #[inline]
    pub fn intersect(&self, origin: DVec3, direction: DVec3) -> Option<f64> {
        let [enter, leave] = match *self {
            Self::Sphere { radius } => ball_span(origin, direction, radius)?,
            Self::Box { size } => box_span(origin, direction, [-size / 2.0, size / 2.0])?,
            Self::Cylinder { radius, height } => overlap(
                ball_span(origin.with_z(0.0), direction.with_z(0.0), radius)?,
                slab_span(origin.z, direction.z, -height / 2.0, height / 2.0)?,
            )?,
        };
        [enter, leave].into_iter().find(|&distance| distance > 0.0)
    }

    /// The outward normal at a point of the surface, and the number of the smooth face it is on.
    pub fn normal_and_face(&self, point: DVec3) -> (DVec3, u32) {
        let flat = |axis: usize| {
            let face = 2 * axis as u32 + u32::from(point[axis] > 0.0);
            (DVec3::AXES[axis] * point[axis].signum(), face)
        };
        match *self {
            Self::Sphere { .. } => (point.normalize_or(DVec3::Z), 0),
            Self::Box { size } => flat((point.abs() - size / 2.0).max_position()),
            Self::Cylinder { radius, height } => {
                let radial = point.with_z(0.0);
                if point.z.abs() - height / 2.0 > radial.length() - radius {
                    flat(2)
                } else {
                    (radial.normalize_or(DVec3::X), 0)
                }
            }
        }
    }
}

/// Where a line is inside the axis-aligned box with these corners.
#[inline]
pub fn box_span(origin: DVec3, direction: DVec3, [low, high]: [DVec3; 2]) -> Option<Span> {
    let x = slab_span(origin.x, direction.x, low.x, high.x)?;
    let y = slab_span(origin.y, direction.y, low.y, high.y)?;
    let z = slab_span(origin.z, direction.z, low.z, high.z)?;
    overlap([x[0].max(y[0]), x[1].min(y[1])], z)
}

const EVERYWHERE: Span = [f64::NEG_INFINITY, f64::INFINITY];

#[inline]
fn slab_span(origin: f64, direction: f64, low: f64, high: f64) -> Option<Span> {
    if direction == 0.0 {
        return (low..=high).contains(&origin).then_some(EVERYWHERE);
    }
    let [near, far] = if direction > 0.0 { [low, high] } else { [high, low] };
    Some([(near - origin) / direction, (far - origin) / direction])
}

/// Measured from the closest approach, which keeps its precision for a distant origin.
#[inline]
fn ball_span(origin: DVec3, direction: DVec3, radius: f64) -> Option<Span> {
    let speed_squared = direction.length_squared();
    if speed_squared == 0.0 {
        return (origin.length() <= radius).then_some(EVERYWHERE);
    }
    let closest = -origin.dot(direction) / speed_squared;
    let inside = radius * radius - (origin + direction * closest).length_squared();
    (inside > 0.0).then(|| {
        let half = (inside / speed_squared).sqrt();
        [closest - half, closest + half]
    })
}

#[inline]
fn overlap(a: Span, b: Span) -> Option<Span> {
    let span = [a[0].max(b[0]), a[1].min(b[1])];
    (span[0] <= span[1]).then_some(span)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::random::Random;

    const SHAPES: [Shape; 3] = [
        Shape::Sphere { radius: 0.7 },
        Shape::Box { size: DVec3::new(1.0, 0.6, 1.4) },
        Shape::Cylinder { radius: 0.5, height: 1.2 },
    ];

    /// Steps by the exact distance until the surface is reached or left behind.
    fn sphere_traced(shape: &Shape, origin: DVec3, direction: DVec3) -> Option<f64> {
        let mut travelled = 0.0;
        while travelled < 10.0 {
            let gap = shape.distance(origin + direction * travelled).abs();
            if gap < 1e-10 {
                return Some(travelled);
            }
            travelled += gap;
        }
        None
    }

    #[test]
    fn hits_and_normals_agree_with_the_distance_field() {
        let mut random = Random::keyed(&[1]);
        let mut point = || DVec3::from([(); 3].map(|()| f64::from(random.unit()) * 2.0 - 1.0));
        for shape in SHAPES {
            for ray in 0..600 {
                // Rays along an axis divide by zero in a careless slab test.
                let direction = if ray < 150 { DVec3::AXES[ray % 3] } else { point().normalize() };
                let origin = point();
                let found = shape.intersect(origin, direction);
                let expected = sphere_traced(&shape, origin, direction);
                assert_eq!(found.is_some(), expected.is_some(), "{shape:?} {origin} {direction}");
                if let (Some(found), Some(expected)) = (found, expected) {
                    assert!((found - expected).abs() < 1e-6);
                    let hit = origin + direction * found;
                    let lifted = hit + shape.normal_and_face(hit).0 * 0.1;
                    assert!((shape.distance(lifted) - 0.1).abs() < 1e-9);
                }
            }
        }
    }
}
