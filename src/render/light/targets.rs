//! Balls that photons are aimed at, as with Jensen's projection maps.

use std::f64::consts::PI;

use glam::{DVec3, Vec3A};

use crate::optics::{Cone, on_circle};
use crate::render::ray::Ray;

pub struct Targets {
    pub balls: Vec<Target>,
    /// Nothing in the scene stands further from the origin.
    pub reach: f64,
}

pub struct Target {
    pub centre: DVec3,
    pub radius: f64,
    /// Photons per area, relative to the other targets'.
    pub importance: f32,
}

/// The targets as a point sees them, each with its importance.
pub struct Cones {
    cones: Vec<(Cone, f32)>,
    total: f32,
}

impl Targets {
    pub fn is_empty(&self) -> bool {
        self.balls.is_empty()
    }

    #[inline]
    pub fn contain(&self, position: DVec3) -> bool {
        self.balls
            .iter()
            .any(|ball| ball.centre.distance_squared(position) < ball.radius * ball.radius)
    }

    /// From anywhere within `spread` of `position`.
    pub fn cones(&self, position: DVec3, spread: f64) -> Cones {
        let cones = self.balls.iter().map(|ball| {
            let seen = Cone::around(position, ball.centre, ball.radius + spread, 2.0);
            (seen.map_or(Cone::SPHERE, |seen| seen.0), ball.importance)
        });
        Cones::new(cones.filter(|(cone, _)| cone.versine > 1e-12).collect())
    }

    /// A ray from far away that travels in `direction`, and its pdf per m² across.
    #[inline]
    pub fn parallel(&self, direction: Vec3A, [u, turn]: [f32; 2]) -> Option<(Ray, f32)> {
        let weight = |ball: &Target| ball.importance * (PI * ball.radius * ball.radius) as f32;
        let total: f32 = self.balls.iter().map(weight).sum();
        let (chosen, u) = pick(self.balls.iter().map(weight), u * total)?;
        let (ball, heading) = (&self.balls[chosen], direction.as_dvec3().normalize());
        let point = ball.centre + on_disc(direction, [u, turn]) * ball.radius;
        let crossed = self.balls.iter().enumerate().filter(|&(index, ball)| {
            index == chosen || (ball.centre - point).cross(heading).length() < ball.radius
        });
        let pdf = crossed.map(|(_, ball)| ball.importance).sum::<f32>() / total;
        Some((Ray::new(point - heading * (point.length() + 1.1 * self.reach), direction), pdf))
    }
}

impl Cones {
    fn new(cones: Vec<(Cone, f32)>) -> Self {
        Self {
            total: cones.iter().map(|(cone, importance)| cone.solid_angle() * importance).sum(),
            cones,
        }
    }

    /// Theirs added up, overlaps and all.
    pub fn solid_angle(&self) -> f32 {
        self.cones.iter().map(|(cone, _)| cone.solid_angle()).sum()
    }

    /// A direction and its pdf.
    #[inline]
    pub fn sample(&self, [u, turn]: [f32; 2]) -> Option<(Vec3A, f32)> {
        let weights = self.cones.iter().map(|(cone, importance)| cone.solid_angle() * importance);
        let (chosen, u) = pick(weights, u * self.total)?;
        let direction = self.cones[chosen].0.sample([u, turn]);
        let within = self.cones.iter().enumerate().filter(|&(index, (cone, _))| {
            index == chosen || cone.versine == 2.0 || cone.contains(direction)
        });
        Some((direction, within.map(|(_, cone)| cone.1).sum::<f32>() / self.total))
    }
}

/// Spread evenly over the unit disc that faces `axis`.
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
