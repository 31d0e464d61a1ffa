//! Particles against the ground, the walls of a tank and moving bodies, over one step.

use glam::{DVec3, Vec3};

use super::deforming::Deforming;
use crate::geom::{Pose, Shape};
use crate::scene::body::Body;

/// Bodies that a particle may meet in a step before it counts as wedged between them.
const MOST_CONTACTS: usize = 6;
/// An overlap that is only the rounding of a position, as a share of its coordinates.
const ROUNDING: f64 = 2.0 * f32::EPSILON as f64;
/// Contact distance from a thin sheet, as a fraction of the radius. At 1 a ball would never settle
/// in a hollow.
pub(super) const SNUG: f64 = 0.8;

/// The solid things during one step.
pub struct Colliders {
    bodies: Vec<Moving>,
    meshes: Vec<Deforming>,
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
    /// Whether it is a solid primitive. Anything else is met as a surface with two sides.
    convex: bool,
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

/// The same in the world, at the end of the step.
pub(super) struct Touch {
    pub when: f64,
    pub point: DVec3,
    pub normal: DVec3,
    /// The surface's.
    pub velocity: DVec3,
    /// Where the ball is known to be free.
    pub refuge: DVec3,
}

impl Colliders {
    /// `span` is the start and the end of the step, in seconds.
    pub fn new(bodies: &[Body], ground: bool, span: [f64; 2]) -> Self {
        Self::after(None, bodies, ground, span)
    }

    /// With what can be kept of those of the step before.
    pub fn after(earlier: Option<Self>, bodies: &[Body], ground: bool, span: [f64; 2]) -> Self {
        let mut earlier = earlier.into_iter().flat_map(|earlier| earlier.meshes);
        let deforming = bodies.iter().filter_map(|body| Some((body, body.deformation.as_ref()?)));
        let meshes = deforming
            .map(|(body, deformation)| Deforming::new(earlier.next(), body, deformation, span))
            .collect();
        let bodies = bodies.iter().filter(|body| body.deformation.is_none()).map(|body| {
            let poses = span.map(|time| body.pose(time));
            let [from, to] = poses.map(|pose| body.shape.bounds(&pose));
            let bounds = [from[0].min(to[0]).as_vec3(), from[1].max(to[1]).as_vec3()];
            let convex = body.is_solid() && !matches!(body.shape, Shape::Mesh(_));
            Moving { shape: body.shape.clone(), convex, poses, bounds }
        });
        let low = if ground { Vec3::NEG_INFINITY.with_z(0.0) } else { Vec3::NEG_INFINITY };
        Self {
            bodies: bodies.collect(),
            meshes,
            room: [low, Vec3::INFINITY],
            seconds: span[1] - span[0],
        }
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
            && !self.meshes.iter().any(|mesh| mesh.may_touch(around))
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
            if let Some((distance, slope)) = body.distance_and_slope(local, reach.into()) {
                visit(Surface {
                    distance: distance as f32,
                    normal: (body.poses[0].rotation * slope.normalize_or(DVec3::Z)).as_vec3(),
                    velocity: body.velocity(local, self.seconds).as_vec3(),
                });
            }
        }
        let near = self.meshes.iter().filter(|mesh| mesh.may_touch([point - reach, point + reach]));
        near.filter_map(|mesh| mesh.surface(point.as_dvec3(), reach.into())).for_each(visit);
    }

    /// Stops a ball that went from `before` to `position` during the step at what is in its way,
    /// however thin that is. It does not bounce, and slides with Coulomb's `friction`.
    /// A ball that starts inside a body leaves by the nearest face. Returns whether it is wedged.
    pub fn collide(
        &self,
        before: Vec3,
        position: &mut Vec3,
        velocity: &mut Vec3,
        radius: f32,
        friction: f32,
    ) -> bool {
        self.keep_in_room(position, velocity, radius, friction);
        for round in 1..=MOST_CONTACTS {
            // A box's corner, grown by the radius and turned, reaches √3 radii further.
            let swept =
                [before.min(*position) - 2.0 * radius, before.max(*position) + 2.0 * radius];
            let path = [before, *position].map(Vec3::as_dvec3);
            let near = self.bodies.iter().filter(|body| body.may_touch(swept));
            let contacts = near.filter_map(|body| body.contact(path, radius.into()));
            let rigid = contacts.min_by(|a, b| a.when.total_cmp(&b.when));
            let near = self.meshes.iter().filter(|mesh| mesh.may_touch(swept));
            let touches = (rigid
                .map(|contact| contact.in_world(path[0], self.seconds))
                .into_iter())
            .chain(near.filter_map(|mesh| mesh.touch(path, least_radius(path, radius.into()))));
            let Some(Touch { point, normal, velocity: carried, refuge, .. }) =
                touches.min_by(|a, b| a.when.total_cmp(&b.when))
            else {
                return false;
            };
            // The tangent plane is clear of a convex body. The next round tries any other again,
            // and a ball that is still caught goes back to where it was known to be free.
            let wedged = round == MOST_CONTACTS;
            let (point, normal) = (if wedged { refuge } else { point }, normal.as_vec3());
            let rest = if wedged { DVec3::ZERO } else { path[1] - point };
            *position = (point + slide(rest.as_vec3(), normal, friction).as_dvec3()).as_vec3();
            *velocity = carried.as_vec3() + slide(*velocity - carried.as_vec3(), normal, friction);
            self.keep_in_room(position, velocity, radius, friction);
        }
        true
    }

    /// The nearest point at which a ball is within the ground and the tank.
    pub fn in_room(&self, position: Vec3, radius: f32) -> Vec3 {
        position.min(self.room[1] - radius).max(self.room[0] + radius)
    }

    fn keep_in_room(&self, position: &mut Vec3, velocity: &mut Vec3, radius: f32, friction: f32) {
        let held = self.in_room(*position, radius);
        for axis in (0..3).filter(|&axis| held[axis] != position[axis]) {
            let normal = Vec3::AXES[axis] * (held[axis] - position[axis]).signum();
            *velocity = slide(*velocity, normal, friction);
        }
        *position = held;
    }
}

impl Contact<'_> {
    /// The ball set out from `start`.
    fn in_world(&self, start: DVec3, seconds: f64) -> Touch {
        let Self { body, when, point, normal } = *self;
        let [before, end] = &body.poses;
        Touch {
            when,
            point: end.world_point(point),
            normal: end.rotation * normal,
            velocity: body.velocity(point, seconds),
            refuge: end.world_point(if body.convex { point } else { before.local_point(start) }),
        }
    }
}

/// A smaller ball would be lost in the rounding of its position, against a sheet.
fn least_radius(path: [DVec3; 2], radius: f64) -> f64 {
    radius.max(8.0 * (ROUNDING * path[1].abs().max_element()))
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

    /// Signed distance and its gradient, or `None` beyond `reach`. The gradient turns smoothly
    /// round an edge, unlike a face's normal.
    fn distance_and_slope(&self, local: DVec3, reach: f64) -> Option<(f64, DVec3)> {
        if !self.convex {
            return self
                .shape
                .nearest(local, reach)
                .map(|nearest| (local.distance(nearest), local - nearest));
        }
        let distance = self.shape.distance(local);
        let nudged = |axis| self.shape.distance(local + axis * reach * 1e-4);
        (distance < reach).then(|| (distance, DVec3::from(DVec3::AXES.map(nudged)) - distance))
    }

    /// In its own frame the body stands still, and the path is taken to be straight.
    fn contact(&self, path: [DVec3; 2], radius: f64) -> Option<Contact<'_>> {
        let [from, to] = [0, 1].map(|end| self.poses[end].local_point(path[end]));
        let rounding = ROUNDING * path[1].abs().max_element();
        if !self.convex {
            return self.contact_with_sheet([from, to], least_radius(path, radius));
        }
        let shape = grown(&self.shape, radius);
        let gap = shape.distance(from);
        let (when, point, normal) = if gap <= 0.0 {
            let normal = shape.normal_and_face(from).0;
            (0.0, from - normal * gap, normal)
        } else {
            let when = shape.hit(from, to - from, 1.0)?.distance;
            let point = from + (to - from) * when;
            (when, point, shape.normal_and_face(point).0)
        };
        let overlaps = (point - to).dot(normal) > rounding;
        overlaps.then_some(Contact { body: self, when, point, normal })
    }

    /// The ball's centre must not cross the surface, and must end a radius from it.
    fn contact_with_sheet(&self, [from, to]: [DVec3; 2], radius: f64) -> Option<Contact<'_>> {
        let (when, touch, normal) = match self.shape.hit(from, to - from, 1.0) {
            Some(hit) => {
                let touch = from.lerp(to, hit.distance);
                let outwards = self.shape.detail(touch, &hit).normal;
                (hit.distance, touch, outwards * outwards.dot(from - to).signum())
            }
            None => {
                let touch = self.shape.nearest(to, SNUG * radius)?;
                (1.0, touch, (to - touch).normalize_or((from - to).normalize_or(DVec3::Z)))
            }
        };
        Some(Contact { body: self, when, point: touch + normal * radius, normal })
    }
}

/// A primitive offset outwards, with its edges kept sharp.
fn grown(shape: &Shape, by: f64) -> Shape {
    match *shape {
        Shape::Sphere { radius } => Shape::Sphere { radius: radius + by },
        Shape::Box { size } => Shape::Box { size: size + 2.0 * by },
        Shape::Cylinder { radius, height } => {
            Shape::Cylinder { radius: radius + by, height: height + 2.0 * by }
        }
        Shape::Rectangle { .. } | Shape::Mesh(_) => shape.clone(),
    }
}

/// A relative motion after inelastic contact with Coulomb friction.
pub(super) fn slide(motion: Vec3, normal: Vec3, friction: f32) -> Vec3 {
    let pressing = -motion.dot(normal);
    if pressing <= 0.0 {
        return motion;
    }
    let along = motion + normal * pressing;
    let (length, lost) = (along.length(), friction * pressing);
    if length > lost { along * (1.0 - lost / length) } else { Vec3::ZERO }
}
