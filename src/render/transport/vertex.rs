//! Where light scatters.

use glam::{DVec3, Vec3A};

use super::Site;
use crate::optics::{Lobe, Rgb, Scatter, Substance, is_sharp};
use crate::render::medium::{Medium, Probe};
use crate::render::ray::Ray;
use crate::render::sampler::Sampler;
use crate::render::scene::point::SurfacePoint;

pub struct Vertex<'a> {
    pub position: DVec3,
    /// The one part of the scattering that this path takes.
    pub lobe: Lobe,
    /// Multiplies all the light that the lobe scatters.
    pub albedo: Rgb,
    pub site: Site,
    /// Decides between reflection and refraction.
    pub choice: f32,
    pub surface: Option<SurfacePoint<'a>>,
    /// Of the rays that leave it.
    time: f32,
}

impl<'a> Vertex<'a> {
    /// At the end of a probe.
    #[inline]
    pub fn in_medium(media: &[Medium], index: usize, probe: &Probe) -> Self {
        let Medium { anisotropy, albedo, travel, .. } = media[index];
        Self {
            position: probe.ray.at(probe.limit) - travel * f64::from(probe.ray.time),
            time: if travel == DVec3::ZERO { probe.ray.time } else { 0.0 },
            lobe: Lobe::Matte(Scatter::Phase { forward: probe.ray.direction, anisotropy }),
            albedo,
            site: Site::Medium(index),
            choice: 0.0,
            surface: None,
        }
    }

    /// `choosing` is the sampler that picks among the parts, and the path's depth. Without it the
    /// path takes the matte part.
    #[inline]
    pub fn on_surface(
        (point, colour): (SurfacePoint<'a>, Rgb),
        ray: &Ray,
        choosing: Option<(&mut Sampler, u32)>,
    ) -> Self {
        let ((lobe, albedo), choice) = match choosing.filter(|_| point.bsdf.gloss.is_some()) {
            Some((sampler, depth)) => {
                let [pick, choice] = sampler.parts(depth);
                (point.bsdf.lobe(point.outward, ray.direction, pick), choice)
            }
            None => {
                let (scatter, albedo) = point.matte(ray);
                ((Lobe::Matte(scatter), albedo), 0.0)
            }
        };
        let (position, site) = (point.position, Site::Face(point.face));
        Self {
            position,
            lobe,
            albedo: albedo * colour,
            site,
            choice,
            time: point.time,
            surface: Some(point),
        }
    }

    /// Whether it throws caustics.
    #[inline]
    pub fn is_sharp(&self) -> bool {
        matches!(self.lobe, Lobe::Gloss(gloss) if is_sharp(gloss.alpha))
    }

    #[inline]
    pub fn is_smooth(&self) -> bool {
        matches!(self.lobe, Lobe::Gloss(gloss) if gloss.is_smooth())
    }

    #[inline]
    pub fn ray(&self, direction: Vec3A) -> Ray {
        match &self.surface {
            Some(point) => point.ray(direction),
            None => Ray { origin: self.position, direction, time: self.time },
        }
    }

    #[inline]
    pub fn shadow_ray(&self, direction: Vec3A) -> Ray {
        match &self.surface {
            Some(point) => point.shadow_ray(direction),
            None => self.ray(direction),
        }
    }

    /// The radiance toward the camera for a unit of light from `direction`, and the pdf of
    /// scattering that way.
    #[inline]
    pub fn eval(&self, direction: Vec3A) -> (Rgb, f32) {
        let (value, pdf) = self.lobe.eval(direction);
        (value * self.squeeze(direction), pdf)
    }

    /// Refraction squeezes radiance into a narrower cone, by the square of the index.
    #[inline]
    pub fn squeeze(&self, direction: Vec3A) -> f32 {
        match self.lobe {
            Lobe::Gloss(gloss) if gloss.normal.dot(direction) < 0.0 => match gloss.substance {
                Substance::Glass(index) => 1.0 / (index * index),
                _ => 1.0,
            },
            _ => 1.0,
        }
    }
}
