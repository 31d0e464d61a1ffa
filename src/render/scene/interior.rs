//! What a ray must remember of glass, whether it comes from the camera or from a light.

use glam::Vec3A;

use super::point::SurfacePoint;
use super::surfaces::{Hit, Surfaces};
use crate::optics::{D_LINE, Rgb, wavelength_and_colour};
use crate::render::ray::Ray;
use crate::render::sampler::Sampler;
use crate::scene::material::Material;

#[derive(Clone, Copy, Default)]
pub struct Interior {
    /// Per metre, of the glass that it is in.
    absorption: [f32; 3],
    /// In nanometres, from the first glass that dispersed it on.
    wavelength: Option<f32>,
}

impl Interior {
    /// The point that a ray meets, and the colour that being dispersed there leaves it.
    #[inline]
    pub fn meet<'a>(
        &mut self,
        surfaces: &'a Surfaces,
        ray: &Ray,
        hit: Hit,
        sampler: &Sampler,
    ) -> (SurfacePoint<'a>, Rgb) {
        let mut colour = Rgb::ONE;
        if self.wavelength.is_none() && surfaces.finish(&hit).material.disperses() {
            let drawn = wavelength_and_colour(sampler.wavelength());
            (self.wavelength, colour) = (Some(drawn.0), drawn.1);
        }
        (surfaces.point(ray, hit, self.wavelength.unwrap_or(D_LINE)), colour)
    }

    #[inline]
    pub fn leave(&mut self, point: &SurfacePoint, direction: Vec3A) {
        if let glass @ Material::Glass { .. } = &point.finish.material {
            let inward = point.outward.dot(direction) < 0.0;
            self.absorption = if inward { glass.absorption().into() } else { [0.0; 3] };
        }
    }

    #[inline]
    pub fn transmittance(&self, distance: f64) -> Rgb {
        if self.absorption == [0.0; 3] {
            return Rgb::ONE;
        }
        (Rgb::from(self.absorption) * -distance.min(1e20) as f32).map(libm::expf)
    }
}
