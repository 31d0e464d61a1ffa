//! Photons as soft discs that face whoever looks for them.

use std::f32::consts::FRAC_2_PI;

use glam::{DVec3, Vec3A, Vec4, Vec4Swizzles};

use crate::optics::Rgb;
use crate::render::ray::Ray;
use crate::render::spheres::{self, Spheres};

#[derive(Clone, Copy)]
pub struct Photon {
    /// Its place, measured from the camera, and its radius.
    pub ball: Vec4,
    pub flux: Rgb,
    pub direction: Vec3A,
    /// On a surface its normal, and in smoke the anisotropy as x.
    pub matter: [f32; 3],
    pub bounces: u32,
}

pub struct Map {
    spheres: Spheres,
    photons: Vec<Photon>,
}

impl Map {
    pub fn new(photons: &[Photon]) -> Option<Self> {
        let mut order: Vec<([f32; 4], u32)> =
            photons.iter().map(|photon| photon.ball.into()).zip(0..).collect();
        spheres::arrange(&mut order, &|item| item.0.into());
        let spheres = Spheres::arranged(order.iter().map(|item| item.0.into()).collect())?;
        Some(Self { spheres, photons: order.iter().map(|item| photons[item.1 as usize]).collect() })
    }

    /// The sum of `light` over the photons that reach a point, per m².
    #[inline]
    pub fn at(&self, point: DVec3, light: impl Fn(&Photon) -> Rgb) -> Rgb {
        let (mut sum, near) = (Rgb::ZERO, point.as_vec3a());
        self.spheres.around(point, |index| {
            let photon = &self.photons[index as usize];
            let weight = photon.kernel(near.distance_squared(photon.ball.xyz().into()));
            if weight > 0.0 {
                sum += light(photon) * weight;
            }
        });
        sum
    }

    /// The same over those that a ray passes before `limit` (Jarosz, Zwicker and Jensen 2008).
    #[inline]
    pub fn along(&self, ray: &Ray, limit: f64, light: impl Fn(&Photon) -> Rgb) -> Rgb {
        let (mut sum, origin) = (Rgb::ZERO, ray.origin.as_vec3a());
        self.spheres.along(ray, limit, |index| {
            let photon = &self.photons[index as usize];
            let offset = Vec3A::from(photon.ball.xyz()) - origin;
            let weight = photon.kernel(offset.cross(ray.direction).length_squared());
            if weight > 0.0 && (0.0..limit as f32).contains(&offset.dot(ray.direction)) {
                sum += light(photon) * weight;
            }
            limit
        });
        sum
    }
}

impl Photon {
    /// Epanechnikov's, on a disc.
    #[inline]
    fn kernel(&self, distance_squared: f32) -> f32 {
        let per_area = 1.0 / (self.ball.w * self.ball.w);
        FRAC_2_PI * per_area * (1.0 - distance_squared * per_area)
    }
}
