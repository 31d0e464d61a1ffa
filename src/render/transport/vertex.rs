//! Where light scatters.

use glam::{DVec3, Vec3A};

use super::Site;
use crate::optics::{Lobe, Rgb, Scatter, Substance, is_sharp};
use crate::render::medium::{Collision, Medium, TrackedRay};
use crate::render::ray::Ray;
use crate::render::sampler::Sampler;
use crate::render::scene::point::SurfacePoint;

/// Which lobes of a surface a path may take.
#[derive(Clone, Copy, PartialEq)]
pub enum Lobes {
    All,
    Diffuse,
}

pub struct Vertex<'a> {
    pub position: DVec3,
    /// The one lobe of the BSDF that this path takes, or the phase function.
    pub lobe: Lobe,
    /// Multiplies all the light that the lobe scatters.
    pub albedo: Rgb,
    pub site: Site,
    /// Decides between reflection and refraction.
    pub choice: f32,
    pub surface: Option<SurfacePoint<'a>>,

    time: f32,
}

impl<'a> Vertex<'a> {
    /// At the end of a ray.
    #[inline]
    pub fn in_medium(media: &[Medium], collision: Collision, tracked: &TrackedRay) -> Self {
        let medium = &media[collision.medium];
        let (anisotropy, albedo) = (medium.anisotropy, medium.albedo_at(collision.point));
        Self {
            position: tracked.ray.at(tracked.limit),
            time: tracked.ray.time,
            lobe: Lobe::Diffuse(Scatter::Phase { forward: tracked.ray.direction, anisotropy }),
            albedo,
            site: Site::Medium(collision.medium),
            choice: 0.0,
            surface: None,
        }
    }

    /// From a point, and the colour that dispersion leaves the path there.
    #[inline(always)]
    pub fn on_surface(
        (point, colour): (SurfacePoint<'a>, Rgb),
        ray: &Ray,
        lobes: Lobes,
        sampler: &mut Sampler,
        depth: u32,
    ) -> Self {
        let ((lobe, albedo), choice) = match point.bsdf.gloss {
            Some(_) if lobes == Lobes::All => {
                let [pick, choice] = sampler.lobe(depth);
                (point.bsdf.lobe(point.outward, ray.direction, pick), choice)
            }
            _ => {
                let (scatter, albedo) = point.diffuse(ray);
                ((Lobe::Diffuse(scatter), albedo), 0.0)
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

    /// Of the rays that leave it.
    #[inline]
    pub fn time(&self) -> f32 {
        self.time
    }

    /// Lets the path go on from `position` in mid-exposure.
    #[inline]
    pub fn freeze(&mut self, position: DVec3) {
        (self.position, self.time) = (position, 0.0);
        self.surface.iter_mut().for_each(|point| point.time = 0.0);
    }

    #[inline]
    pub fn is_diffuse(&self) -> bool {
        matches!(self.lobe, Lobe::Diffuse(_))
    }

    /// Whether it is specular or nearly so, and throws caustics.
    #[inline]
    pub fn is_near_specular(&self) -> bool {
        matches!(self.lobe, Lobe::Gloss(gloss) if is_sharp(gloss.alpha))
    }

    /// Whether its lobe is a delta distribution.
    #[inline]
    pub fn is_delta(&self) -> bool {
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
        (value * self.eta_scale(direction), pdf)
    }

    /// Refraction squeezes radiance into a narrower cone, by the square of the index.
    #[inline]
    pub fn eta_scale(&self, direction: Vec3A) -> f32 {
        match self.lobe {
            Lobe::Gloss(gloss) if gloss.normal.dot(direction) < 0.0 => match gloss.substance {
                Substance::Glass(index) => 1.0 / (index * index),
                _ => 1.0,
            },
            _ => 1.0,
        }
    }
}
