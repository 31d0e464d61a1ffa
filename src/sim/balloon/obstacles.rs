//! The objects and the terrain that balloons meet. Each is a surface with two sides, so a closed
//! shape may be a building or a hall.

use glam::DVec3;

use super::STEP;
use crate::geom::{Morph, Pose, Shape};
use crate::scene::balloon::BalloonSetup;
use crate::scene::body::Body;

/// Metres before a crossing at which the surface's normal is sought.
const NEARLY: f64 = 1e-3;

pub struct Obstacles {
    objects: Vec<Object>,
    /// Whether the scene has a `[ground]`, which no valley goes below.
    has_ground: bool,
}

struct Object {
    name: String,
    body: Body,
    /// If it never moves.
    fixed_bounds: Option<[DVec3; 2]>,
}

/// An object as it stands at the end of an interval.
pub struct Placed<'a> {
    pub index: usize,
    pub name: &'a str,
    shape: Shape,
    pose: Pose,
    /// At the start of the interval, and a whole step before its end.
    start: Pose,
    earlier: Pose,
    /// If it deforms: its latest motion, and the seconds that this took.
    morph: Option<(Morph, f64)>,
}

/// Where a ball meets a surface.
#[derive(Clone, Copy)]
pub struct Touch {
    /// Towards the ball.
    pub normal: DVec3,
    pub depth: f64,
    /// The surface's.
    pub velocity: DVec3,
}

/// What lies under a basket.
#[derive(Clone, Copy)]
pub struct Below {
    /// Its z.
    pub surface: f64,
    /// Whether the plane z = 0 is there to land on.
    pub has_floor: bool,
}

impl Obstacles {
    pub fn new(setup: &BalloonSetup) -> Self {
        let objects = setup.objects.iter().map(|(name, body)| {
            let is_fixed =
                body.deformation.is_none() && body.times_within(f64::MIN, f64::MAX).is_empty();
            let fixed_bounds = is_fixed.then(|| body.bounds(0.0));
            Object { name: name.clone(), body: body.clone(), fixed_bounds }
        });
        Self { objects: objects.collect(), has_ground: setup.ground }
    }

    /// Those that may come into a box during an interval of at most a step.
    pub fn within(
        &self,
        [low, high]: [DVec3; 2],
        [from, to]: [f64; 2],
    ) -> impl Iterator<Item = Placed<'_>> {
        let step = [to - STEP, to];
        let near = self.objects.iter().enumerate().filter(move |(_, object)| {
            let [least, most] = object.fixed_bounds.unwrap_or_else(|| {
                let ([least, most], travel) = (object.body.bounds(to), object.body.travel(step));
                [least - travel, most + travel]
            });
            least.cmple(high).all() && low.cmple(most).all()
        });
        near.map(move |(index, Object { name, body, .. })| {
            let (shape, pose) = body.at(to);
            let latest = body.deformation.as_ref().and_then(|_| body.spans(step).pop());
            let morph = latest.and_then(|span| Some((body.morph(span, false)?, span[1] - span[0])));
            let [start, earlier] = match morph {
                Some(_) => [pose; 2],
                None => [body.pose_before([from, to]), body.pose_before(step)],
            };
            Placed { index, name, shape, pose, start, earlier, morph }
        })
    }

    /// Under a point, among the objects that `count`.
    pub fn below(&self, point: DVec3, time: f64, counts: impl Fn(usize) -> bool) -> Below {
        let under = self.within([point.with_z(f64::MIN), point], [time; 2]);
        let drops = under.filter(|it| counts(it.index));
        let drops = drops.filter_map(|it| it.distance_along(point, DVec3::NEG_Z, f64::INFINITY));
        match drops.reduce(f64::min).map(|drop| point.z - drop) {
            Some(surface) if surface > 0.0 || !self.has_ground => {
                Below { surface, has_floor: surface >= 0.0 }
            }
            _ => Below { surface: 0.0, has_floor: self.has_ground || point.z >= 0.0 },
        }
    }
}

impl Placed<'_> {
    /// To the first crossing, in multiples of `way`.
    pub fn distance_along(&self, from: DVec3, way: DVec3, limit: f64) -> Option<f64> {
        let (from, way) = (self.pose.local_point(from), self.pose.rotation.transpose() * way);
        self.shape.hit(from, way, limit).map(|hit| hit.distance)
    }

    pub fn is_within(&self, point: DVec3, reach: f64) -> bool {
        self.shape.nearest(self.pose.local_point(point), reach).is_some()
    }

    /// The z of its surface above a point, if the point is inside it or under its top side.
    pub fn covers(&self, point: DVec3) -> Option<f64> {
        let (local, up) = (self.pose.local_point(point), self.pose.rotation.transpose() * DVec3::Z);
        let hit = self.shape.hit(local, up, f64::INFINITY)?;
        let is_behind = match &self.shape {
            Shape::Mesh(tree) => tree.mesh.area_vector(hit.triangle).dot(up) > 0.0,
            shape => shape.contains(local),
        };
        is_behind.then_some(point.z + hit.distance)
    }

    pub fn touch(&self, centre: DVec3, radius: f64) -> Option<Touch> {
        let centre = self.pose.local_point(centre);
        let nearest = self.shape.nearest(centre, radius)?;
        Some(self.touch_at(nearest, (centre - nearest).try_normalize()?, centre, radius))
    }

    /// Of a ball whose centre was at `start` when the interval began, so that no wall is too thin or
    /// too fast.
    pub fn sweep(&self, [start, centre]: [DVec3; 2], radius: f64) -> Option<Touch> {
        let (from, to) = (self.start.local_point(start), self.pose.local_point(centre));
        let Some(hit) = (from != to).then(|| self.shape.hit(from, to - from, 1.0)).flatten() else {
            return self.touch(centre, radius);
        };
        let (crossing, way) = (from.lerp(to, hit.distance), (to - from).normalize());
        let before = crossing - way * NEARLY;
        let nearest = self.shape.nearest(before, 2.0 * NEARLY).unwrap_or(crossing);
        Some(self.touch_at(crossing, (before - nearest).normalize_or(-way), to, radius))
    }

    /// From points and a normal in its own frame.
    fn touch_at(&self, point: DVec3, normal: DVec3, centre: DVec3, radius: f64) -> Touch {
        let velocity = match &self.morph {
            Some((morph, seconds)) => morph
                .end
                .nearest(point, radius)
                .map_or(DVec3::ZERO, |at| morph.displacement(at.triangle, at.weights) / *seconds),
            None => (self.pose.world_point(point) - self.earlier.world_point(point)) / STEP,
        };
        let depth = radius - (centre - point).dot(normal);
        Touch { normal: self.pose.rotation * normal, depth, velocity }
    }
}
