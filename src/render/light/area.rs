//! Diffuse area lights: panels, and shapes and meshes of an emissive material.

use glam::{DVec3, Vec3A};

use super::{Group, LightSample};
use crate::geom::{Pose, Shape};
use crate::optics::{Cone, Rgb, Scatter, mean};
use crate::render::ray::Ray;

/// Shadow rays stop short of a lamp by this share of their length.
const SHORT: f64 = 1e-5;

pub struct AreaLight {
    shape: Shape,
    pose: Pose,
    radiance: Rgb,
    /// The share of its photons that leave by the back. At 0 only the front glows.
    back: f32,
    pub area: f64,
    /// A ball around it.
    pub centre: DVec3,
    pub radius: f64,
    pub group: Group,
    /// Its number among the solids. A panel is none, and stops no ray.
    pub solid: Option<u32>,
    /// Whether it moves while the shutter is open. As a light it stands where it is in mid-exposure.
    pub moves: bool,
}

impl AreaLight {
    pub fn new(shape: Shape, pose: Pose, radiance: Rgb, back: f32, group: Group) -> Self {
        let (centre, radius) = shape.ball(&pose);
        Self {
            area: shape.area(),
            centre,
            radius,
            shape,
            pose,
            radiance,
            back,
            group,
            solid: None,
            moves: false,
        }
    }

    /// A rectangle of this width and height that faces along `axis`, with this intensity that way.
    pub fn panel(
        centre: DVec3,
        axis: DVec3,
        [width, height]: [f64; 2],
        intensity: Rgb,
        group: Group,
    ) -> Self {
        let level = axis.cross(DVec3::Z).normalize_or(DVec3::X);
        let (u, v) = (level * width, axis.cross(level) * height);
        let (shape, pose) =
            (Shape::Rectangle { u, v }, Pose::new(centre - (u + v) / 2.0, DVec3::ZERO));
        let radiance = intensity / shape.area() as f32;
        Self::new(shape, pose, radiance, 0.0, group)
    }

    pub fn for_solid(self, number: u32, moves: bool) -> Self {
        Self { solid: Some(number), moves, ..self }
    }

    #[inline]
    pub fn rough_intensity(&self) -> f32 {
        mean(self.radiance) * self.area as f32 / 2.0
    }

    /// A point and its outward normal, spread evenly over the area.
    #[inline]
    pub fn point(&self, [s, t, pick]: [f32; 3]) -> (DVec3, DVec3) {
        let (point, normal) = self.shape.sample([pick, s, t].map(f64::from));
        (self.pose.world_point(point), self.pose.rotation * normal)
    }

    /// A photon's direction from a point with this outward normal, and its pdf.
    #[inline]
    pub fn sample_direction(&self, normal: Vec3A, numbers: [f32; 2]) -> (Vec3A, f32) {
        let lobe = Scatter::Cloth { normal, translucency: self.back };
        let direction = lobe.sample(numbers);
        (direction, lobe.pdf(direction))
    }

    /// The radiance times the cosine, of light that leaves at this cosine to the outward normal.
    #[inline]
    pub fn projected(&self, cosine: f32) -> Rgb {
        self.radiance * if self.back > 0.0 { cosine.abs() } else { cosine.max(0.0) }
    }

    #[inline]
    pub fn sample(&self, position: DVec3, numbers @ [u, turn, _]: [f32; 3]) -> Option<LightSample> {
        if let Some((cone, distance)) = self.as_cone(position) {
            let direction = cone.sample([u, turn]);
            let along = distance * f64::from(direction.dot(cone.axis));
            let aside = direction.as_dvec3().cross(self.centre - position).length_squared();
            let distance =
                (along - (self.radius * self.radius - aside).max(0.0).sqrt()) * (1.0 - SHORT);
            let light = self.radiance * cone.solid_angle();
            return Some(LightSample {
                direction,
                distance,
                light,
                pdf: 1.0 / cone.solid_angle(),
                fire_filter: None,
            });
        }
        let (point, normal) = self.point(numbers);
        let (direction, distance) = (point - position).normalize_and_length();
        let (cosine, spread) =
            (-direction.dot(normal) as f32, (distance * distance / self.area) as f32);
        let light = self.projected(cosine) / spread;
        (spread > 1e-20 && light != Rgb::ZERO).then(|| LightSample {
            direction: direction.as_vec3a(),
            distance: distance * (1.0 - SHORT),
            light,
            pdf: spread / cosine.abs(),
            fire_filter: None,
        })
    }

    /// Of sampling, from a ray's origin, the point that it hits, which has this normal.
    #[inline]
    pub fn pdf(&self, ray: &Ray, distance: f64, normal: Vec3A) -> f32 {
        match self.as_cone(ray.origin) {
            Some((cone, _)) => 1.0 / cone.solid_angle(),
            None => (distance * distance / self.area) as f32 / ray.direction.dot(normal).abs(),
        }
    }

    /// The radiance that a ray finds on the front of an unturned shape, and the pdf of sampling there.
    #[inline]
    pub fn radiance_and_pdf(&self, ray: &Ray, limit: f64) -> Option<(Rgb, f32)> {
        let (origin, direction) = (ray.origin - self.pose.position, ray.direction.as_dvec3());
        let distance = self.shape.hit(origin, direction, limit)?.distance;
        let normal = self.shape.normal_and_face(origin + direction * distance).0.as_vec3a();
        (normal.dot(ray.direction) < 0.0).then(|| (self.radiance, self.pdf(ray, distance, normal)))
    }

    /// A sphere, seen from outside.
    #[inline]
    fn as_cone(&self, position: DVec3) -> Option<(Cone, f64)> {
        let Shape::Sphere { radius } = self.shape else { return None };
        Cone::around(position, self.centre, radius, 2.0).filter(|(cone, _)| cone.versine < 2.0)
    }
}
