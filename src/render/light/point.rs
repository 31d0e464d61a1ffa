//! Point and spot lights. One with a radius is a disc that faces every ray, as a glowing ball does.

use std::f64::consts::PI;

use glam::{DVec3, Vec3A};

use super::{Group, LightSample};
use crate::geom::Span;
use crate::optics::{Cone, Rgb, mean};
use crate::render::ray::Ray;

pub struct PointLight {
    pub position: DVec3,
    pub radius: f64,
    intensity: Rgb,
    /// Where its light goes.
    pub beam: Cone,
    /// The versine within which the beam is at full strength.
    core: f32,
    pub group: Group,
}

impl PointLight {
    pub fn new(position: DVec3, radius: f64, intensity: Rgb, group: Group) -> Self {
        Self { position, radius, intensity, beam: Cone::SPHERE, core: f32::INFINITY, group }
    }

    /// `angle` is the whole cone's, in degrees.
    pub fn narrowed(self, axis: DVec3, angle: f64, softness: f64) -> Self {
        let cone = |degrees: f64| Cone::new(axis.as_vec3a(), degrees.to_radians());
        Self { beam: cone(angle), core: cone(angle * (1.0 - softness)).versine, ..self }
    }

    /// Of the light that leaves in this direction.
    #[inline]
    pub fn intensity(&self, direction: Vec3A) -> Rgb {
        let versine = direction.distance_squared(self.beam.axis) / 2.0;
        if versine <= self.core {
            return self.intensity;
        }
        let inside = ((self.beam.versine - versine) / (self.beam.versine - self.core)).max(0.0);
        self.intensity * (inside * inside * (3.0 - 2.0 * inside))
    }

    pub fn peak_intensity(&self) -> f32 {
        mean(self.intensity)
    }

    /// Never 0, since a light with a radius shines a little past its beam.
    #[inline]
    pub fn rough_intensity(&self, position: DVec3) -> f32 {
        let direction = (position - self.position).as_vec3a().normalize_or_zero();
        mean(self.intensity(direction) + 0.02 * self.intensity)
    }

    #[inline]
    pub fn sample(&self, position: DVec3, point: [f32; 2]) -> Option<LightSample> {
        let (cone, distance) = Cone::around(position, self.position, self.radius, 1.0)?;
        let sample = if cone.versine < 1e-12 {
            let light = self.intensity(-cone.axis) / (distance * distance) as f32;
            LightSample {
                direction: cone.axis,
                distance,
                light,
                pdf: f32::INFINITY,
                fire_filter: None,
            }
        } else {
            let direction = cone.sample(point);
            LightSample {
                direction,
                distance: distance * f64::from(direction.dot(cone.axis)),
                light: self.radiance(direction) * cone.solid_angle(),
                pdf: 1.0 / cone.solid_angle(),
                fire_filter: None,
            }
        };
        (sample.light != Rgb::ZERO).then_some(sample)
    }

    /// The radiance that a ray finds, and the pdf of sampling there.
    #[inline]
    pub fn radiance_and_pdf(&self, ray: &Ray, limit: f64) -> Option<(Rgb, f32)> {
        let (offset, direction) = (self.position - ray.origin, ray.direction.as_dvec3());
        let within = offset.cross(direction).length_squared() < self.radius * self.radius;
        if !(within && (0.0..limit).contains(&offset.dot(direction))) {
            return None;
        }
        let (cone, _) = Cone::around(ray.origin, self.position, self.radius, 1.0)?;
        (cone.versine >= 1e-12).then(|| (self.radiance(ray.direction), 1.0 / cone.solid_angle()))
    }

    /// The part of a stretch of ray that its beam may reach.
    pub fn lit_part(&self, ray: &Ray, [from, to]: Span) -> Option<Span> {
        if self.beam.versine >= 1.0 {
            return Some([from, to]);
        }
        let (axis, cosine) =
            (self.beam.axis.as_dvec3().normalize(), 1.0 - f64::from(self.beam.versine));
        let apex = self.position - axis * self.radius / (1.0 - cosine * cosine).sqrt();
        let (start, direction) = (ray.origin - apex, ray.direction.as_dvec3());
        let form = |a: DVec3, b: DVec3| a.dot(axis) * b.dot(axis) - cosine * cosine * a.dot(b);
        let [a, b, c] = [form(direction, direction), form(start, direction), form(start, start)];
        let root = (b * b - a * c).max(0.0).sqrt();
        // The cone is convex, so at most one piece between its crossings lies in it.
        let [first, second] = [(-b - root) / a, (-b + root) / a].map(|at| at.max(from).min(to));
        let cuts = [from, first.min(second), first.max(second), to];
        let mut pieces = cuts.windows(2).map(|pair| [pair[0], pair[1]]).filter(|&[near, far]| {
            let middle = start + direction * (near + far) / 2.0;
            near < far && middle.dot(axis) > cosine * middle.length()
        });
        pieces.next().map(|first| [first[0], pieces.next_back().unwrap_or(first)[1]])
    }

    /// As a ray that travels in this direction sees it.
    #[inline]
    fn radiance(&self, direction: Vec3A) -> Rgb {
        self.intensity(-direction) / (PI * self.radius * self.radius) as f32
    }
}
