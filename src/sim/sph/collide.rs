//! Particles against the ground, the walls of a tank and moving bodies, over one step.

use glam::{DVec3, Vec3};

use crate::geom::{Pose, Shape};
use crate::scene::object::Body;

/// Bodies that a particle may meet in a step before it counts as wedged between them.
const MOST_CONTACTS: usize = 6;
/// An overlap that is only the rounding of a position, as a share of its coordinates.
const ROUNDING: f64 = 2.0 * f32::EPSILON as f64;

/// The solid things during one step.
pub struct Colliders {
    bodies: Vec<Moving>,
    /// The corners of the space that the ground and a tank leave, which may be infinite.
    room: [Vec3; 2],
    seconds: f64,
}

/// A solid's surface as seen from a point, at the start of the step.
pub struct Surface {
    /// Negative inside.
    pub distance: f32,
    pub normal: Vec3,
    pub velocity: Vec3,
}

struct Moving {
    shape: Shape,
    /// At the start and at the end of the step.
    poses: [Pose; 2],
    /// The corners of a box around both.
    bounds: [Vec3; 2],
}

/// Where a path meets a body, in the body's frame.
struct Contact<'a> {
    body: &'a Moving,
    /// From 0 to 1 along the path.
    when: f64,
    point: DVec3,
    normal: DVec3,
}

impl Colliders {
    /// `span` is the start and the end of the step, in seconds.
    pub fn new(bodies: &[Body], ground: bool, span: [f64; 2]) -> Self {
        let bodies = bodies.iter().map(|body| {
            let poses = span.map(|time| body.pose(time));
            let [from, to] = poses.map(|pose| body.shape.bounds(&pose));
            let bounds = [from[0].min(to[0]).as_vec3(), from[1].max(to[1]).as_vec3()];
            Moving { shape: body.shape, poses, bounds }
        });
        let low = if ground { Vec3::NEG_INFINITY.with_z(0.0) } else { Vec3::NEG_INFINITY };
        Self { bodies: bodies.collect(), room: [low, Vec3::INFINITY], seconds: span[1] - span[0] }
    }

    /// Adds the six walls of a closed box with these corners.
    pub fn within(self, [low, high]: [Vec3; 2]) -> Self {
        Self { room: [self.room[0].max(low), self.room[1].min(high)], ..self }
    }

    /// Whether a quick test shows that nothing solid comes within `reach` of the point.
    #[inline]
    pub fn is_clear(&self, point: Vec3, reach: f32) -> bool {
        let around = [point - reach, point + reach];
        (around[0].cmpgt(self.room[0]) & around[1].cmplt(self.room[1])).all()
            && !self.bodies.iter().any(|body| body.may_touch(around))
    }

    /// Visits every surface that is nearer than `reach`.
    pub fn surfaces(&self, point: Vec3, reach: f32, mut visit: impl FnMut(Surface)) {
        for (gaps, sign) in [(point - self.room[0], 1.0), (self.room[1] - point, -1.0)] {
            for axis in (0..3).filter(|&axis| gaps[axis] < reach) {
                let normal = Vec3::AXES[axis] * sign;
                visit(Surface { distance: gaps[axis], normal, velocity: Vec3::ZERO });
            }
        }
        for body in self.bodies.iter().filter(|body| body.may_touch([point - reach, point + reach]))
        {
            let local = body.poses[0].local_point(point.as_dvec3());
            let distance = body.shape.distance(local);
            if distance < reach.into() {
                // The slope of the distance turns smoothly round an edge, unlike a face's normal.
                let nudged = |axis| body.shape.distance(local + axis * f64::from(reach) * 1e-4);
                let slope = DVec3::from(DVec3::AXES.map(nudged)) - distance;
                visit(Surface {
                    distance: distance as f32,
                    normal: (body.poses[0].rotation * slope.normalize_or(DVec3::Z)).as_vec3(),
                    velocity: body.velocity(local, self.seconds).as_vec3(),
                });
            }
        }
    }

    /// Stops a ball that went from `before` to `position` during the step at what is in its way,
    /// however thin that is. It does not bounce, and slides with Coulomb's `friction`.
    /// A ball that starts inside a body leaves by the nearest face.
    pub fn collide(
        &self,
        before: Vec3,
        position: &mut Vec3,
        velocity: &mut Vec3,
        radius: f32,
        friction: f32,
    ) {
        self.keep_in_room(position, velocity, radius, friction);
        for round in 1..=MOST_CONTACTS {
            // A box's corner, grown by the radius and turned, reaches √3 radii further.
            let swept =
                [before.min(*position) - 2.0 * radius, before.max(*position) + 2.0 * radius];
            let path = [before, *position].map(Vec3::as_dvec3);
            let near = self.bodies.iter().filter(|body| body.may_touch(swept));
            let contacts = near.filter_map(|body| body.contact(path, radius.into()));
            let Some(Contact { body, point, normal, .. }) =
                contacts.min_by(|a, b| a.when.total_cmp(&b.when))
            else {
                return;
            };
            // Bodies are convex, so the tangent plane is clear of this one.
            let end = &body.poses[1];
            let normal = (end.rotation * normal).as_vec3();
            let (point, carried) = (end.world_point(point), body.velocity(point, self.seconds));
            let rest = if round < MOST_CONTACTS { path[1] - point } else { DVec3::ZERO };
            *position = (point + slide(rest.as_vec3(), normal, friction).as_dvec3()).as_vec3();
            *velocity = carried.as_vec3() + slide(*velocity - carried.as_vec3(), normal, friction);
            self.keep_in_room(position, velocity, radius, friction);
        }
    }

    fn keep_in_room(&self, position: &mut Vec3, velocity: &mut Vec3, radius: f32, friction: f32) {
        let held = position.min(self.room[1] - radius).max(self.room[0] + radius);
        for axis in (0..3).filter(|&axis| held[axis] != position[axis]) {
            let normal = Vec3::AXES[axis] * (held[axis] - position[axis]).signum();
            *velocity = slide(*velocity, normal, friction);
        }
        *position = held;
    }
}

impl Moving {
    #[inline]
    fn may_touch(&self, [low, high]: [Vec3; 2]) -> bool {
        (low.cmple(self.bounds[1]) & high.cmpge(self.bounds[0])).all()
    }

    fn velocity(&self, local: DVec3, seconds: f64) -> DVec3 {
        let moved = self.poses[1].world_point(local) - self.poses[0].world_point(local);
        if seconds > 0.0 { moved / seconds } else { DVec3::ZERO }
    }

    /// In its own frame the body stands still, and the path is taken to be straight.
    fn contact(&self, path: [DVec3; 2], radius: f64) -> Option<Contact<'_>> {
        let shape = grown(self.shape, radius);
        let [from, to] = [0, 1].map(|end| self.poses[end].local_point(path[end]));
        let gap = shape.distance(from);
        let (when, point, normal) = if gap <= 0.0 {
            let normal = shape.normal_and_face(from).0;
            (0.0, from - normal * gap, normal)
        } else {
            let when = shape.intersect(from, to - from).filter(|&when| when <= 1.0)?;
            let point = from + (to - from) * when;
            (when, point, shape.normal_and_face(point).0)
        };
        let overlaps = (point - to).dot(normal) > ROUNDING * path[1].abs().max_element();
        overlaps.then_some(Contact { body: self, when, point, normal })
    }
}

/// Edges stay sharp.
fn grown(shape: Shape, by: f64) -> Shape {
    match shape {
        Shape::Sphere { radius } => Shape::Sphere { radius: radius + by },
        Shape::Box { size } => Shape::Box { size: size + 2.0 * by },
        Shape::Cylinder { radius, height } => {
            Shape::Cylinder { radius: radius + by, height: height + 2.0 * by }
        }
    }
}

/// What is left of a motion relative to a surface that stops it and rubs it.
fn slide(motion: Vec3, normal: Vec3, friction: f32) -> Vec3 {
    let pressing = -motion.dot(normal);
    if pressing <= 0.0 {
        return motion;
    }
    let along = motion + normal * pressing;
    let (length, lost) = (along.length(), friction * pressing);
    if length > lost { along * (1.0 - lost / length) } else { Vec3::ZERO }
}
