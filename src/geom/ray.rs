//! Where rays meet shapes.

use glam::DVec3;

use super::Shape;

/// The part of a line that lies in a convex solid, as multiples of its direction.
pub type Span = [f64; 2];

/// Where a ray crosses a shape's surface.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct ShapeHit {
    /// In multiples of the ray's direction.
    pub distance: f64,
    pub triangle: u32,
    /// Of the triangle's second and third corners, or of a rectangle's edges.
    pub weights: [f32; 2],
}

/// Rectangles overlap by this share of their edges, so that no ray leaves by a room's corner.
const SEAM: f64 = 1e-9;

impl Shape {
    /// The first crossing ahead of `origin` and short of `limit`, from outside or from inside.
    #[inline]
    pub fn hit(&self, origin: DVec3, direction: DVec3, limit: f64) -> Option<ShapeHit> {
        let [enter, leave] = match *self {
            Self::Sphere { radius } => ball_span(origin, direction, radius)?,
            Self::Box { size } => box_span(origin, direction, [-size / 2.0, size / 2.0])?,
            Self::Cylinder { radius, height } => overlap(
                ball_span(origin.with_z(0.0), direction.with_z(0.0), radius)?,
                slab_span(origin.z, direction.z, -height / 2.0, height / 2.0)?,
            )?,
            Self::Rectangle { u, v } => {
                let (normal, swept) = (u.cross(v), origin.cross(direction));
                let per_approach = -1.0 / direction.dot(normal);
                let distance = origin.dot(normal) * per_approach;
                let weights = [v.dot(swept) * per_approach, -u.dot(swept) * per_approach];
                let within = weights.iter().all(|weight| (-SEAM..=1.0 + SEAM).contains(weight));
                let hit = ShapeHit {
                    distance,
                    triangle: 0,
                    weights: weights.map(|weight| weight as f32),
                };
                return (within && distance > 0.0 && distance < limit).then_some(hit);
            }
            Self::Mesh(ref tree) => return tree.hit(origin, direction, limit),
        };
        let distance = if enter > 0.0 { enter } else { leave };
        (distance > 0.0 && distance < limit).then_some(ShapeHit { distance, ..ShapeHit::default() })
    }

    #[inline]
    pub fn blocks(&self, origin: DVec3, direction: DVec3, limit: f64) -> bool {
        match self {
            Self::Mesh(tree) => tree.blocks(origin, direction, limit),
            _ => self.hit(origin, direction, limit).is_some(),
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
    let (first, second) = ((low - origin) / direction, (high - origin) / direction);
    Some([first.min(second), first.max(second)])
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
