//! Balls around whatever throws caustics, and ways of aiming light at them.

use std::f64::consts::PI;

use glam::{DVec3, Vec3A};

use crate::optics::{Cone, is_sharp, on_circle};
use crate::render::ray::Ray;
use crate::render::scene::Scene;
use crate::render::scene::surfaces::Finish;
use crate::scene::material::Material;

/// The ground gets photons, and anything large most of its own, this many times as far from what
/// the camera looks at as the camera is.
const FIELD: f64 = 1.5;
/// A coat reflects little, and gets this share of the photons that glass would.
const COAT: f32 = 0.1;

pub struct Targets {
    balls: Vec<Ball>,
    /// Nothing stands further from the origin.
    reach: f64,
}

struct Ball {
    centre: DVec3,
    radius: f64,
    /// Photons per area, beside the other balls'.
    worth: f32,
}

/// The targets as a source sees them, each with the photons that it gets per steradian.
pub struct Cones {
    cones: Vec<(Cone, f32)>,
    total: f32,
}

impl Targets {
    pub fn new(scene: &Scene) -> Self {
        let (surfaces, focus) = (&scene.surfaces, scene.camera.focus);
        let field = FIELD * focus.distance(scene.camera.position);
        let balls_of = |(finish, (centre, radius)): (&Finish, (DVec3, f64))| {
            let sharp = finish.material.alpha().is_some_and(is_sharp);
            let worth =
                if matches!(finish.material, Material::Plastic { .. }) { COAT } else { 1.0 };
            let furthest = centre.distance(focus).max(radius);
            let nearness = (field * field / (furthest * furthest)).min(1.0) as f32;
            // Lifted points of the surface must be inside.
            let whole = Ball { centre, radius: radius * 1.001, worth: worth * nearness };
            let large = radius > field && centre.distance(focus) < radius + field;
            let in_view = large.then_some(Ball { centre: focus, radius: field, worth });
            [radius.is_finite().then_some(whole), in_view]
                .into_iter()
                .flatten()
                .filter(move |_| sharp)
        };
        let solids =
            surfaces.solids.iter().map(|solid| (&solid.finish, solid.shape.ball(&solid.pose)));
        let liquids = surfaces.liquids.iter().map(|(drops, finish)| (finish, drops.ball()));
        let bounded: Vec<_> = solids.chain(liquids).collect();
        let ground = surfaces.ground.iter().map(|finish| (finish, (focus, f64::INFINITY)));
        let balls = bounded.iter().copied().chain(ground).flat_map(balls_of);
        let everything =
            bounded.iter().map(|part| part.1).chain(scene.media.iter().map(|medium| medium.ball()));
        let reach =
            everything.map(|(centre, radius)| centre.length() + radius).fold(field, f64::max);
        Self { balls: balls.collect(), reach }
    }

    pub fn is_empty(&self) -> bool {
        self.balls.is_empty()
    }

    #[inline]
    pub fn cover(&self, position: DVec3) -> bool {
        self.balls
            .iter()
            .any(|ball| ball.centre.distance_squared(position) < ball.radius * ball.radius)
    }

    /// From anywhere within `spread` of `position`.
    pub fn cones(&self, position: DVec3, spread: f64) -> Cones {
        let cones = self.balls.iter().map(|ball| {
            let seen = Cone::around(position, ball.centre, ball.radius + spread, 2.0);
            (seen.map_or(Cone::SPHERE, |seen| seen.0), ball.worth)
        });
        Cones::new(cones.filter(|(cone, _)| cone.versine > 1e-12).collect())
    }

    /// A ray from far away that travels in `direction`, and its pdf per m² across.
    #[inline]
    pub fn parallel(&self, direction: Vec3A, [u, turn]: [f32; 2]) -> Option<(Ray, f32)> {
        let weight = |ball: &Ball| ball.worth * (PI * ball.radius * ball.radius) as f32;
        let total: f32 = self.balls.iter().map(weight).sum();
        let (chosen, u) = pick(self.balls.iter().map(weight), u * total)?;
        let (ball, heading) = (&self.balls[chosen], direction.as_dvec3().normalize());
        let point = ball.centre + on_disc(direction, [u, turn]) * ball.radius;
        let crossed = self.balls.iter().enumerate().filter(|&(index, ball)| {
            index == chosen || (ball.centre - point).cross(heading).length() < ball.radius
        });
        let pdf = crossed.map(|(_, ball)| ball.worth).sum::<f32>() / total;
        Some((Ray::new(point - heading * (point.length() + 1.1 * self.reach), direction), pdf))
    }
}

impl Cones {
    pub fn new(cones: Vec<(Cone, f32)>) -> Self {
        Self { total: cones.iter().map(|(cone, worth)| cone.solid_angle() * worth).sum(), cones }
    }

    /// Theirs added up, overlaps and all.
    pub fn solid_angle(&self) -> f32 {
        self.cones.iter().map(|(cone, _)| cone.solid_angle()).sum()
    }

    /// A direction and its pdf.
    #[inline]
    pub fn sample(&self, [u, turn]: [f32; 2]) -> Option<(Vec3A, f32)> {
        let weights = self.cones.iter().map(|(cone, worth)| cone.solid_angle() * worth);
        let (chosen, u) = pick(weights, u * self.total)?;
        let direction = self.cones[chosen].0.sample([u, turn]);
        let within = self.cones.iter().enumerate().filter(|&(index, (cone, _))| {
            index == chosen || cone.versine == 2.0 || cone.contains(direction)
        });
        Some((direction, within.map(|(_, cone)| cone.1).sum::<f32>() / self.total))
    }
}

/// Moments evenly over the unit disc that faces `axis`.
#[inline]
pub fn on_disc(axis: Vec3A, [u, turn]: [f32; 2]) -> DVec3 {
    let ((across, up), (x, y)) = (axis.any_orthonormal_pair(), on_circle(turn));
    ((across * x + up * y) * u.sqrt()).as_dvec3()
}

/// The weight that a height falls on when they are stacked, and the share of it that lies below.
#[inline]
fn pick(weights: impl Iterator<Item = f32>, mut height: f32) -> Option<(usize, f32)> {
    weights.enumerate().find_map(|(index, weight)| {
        let found = (height < weight).then_some((index, height / weight));
        height -= weight;
        found
    })
}
