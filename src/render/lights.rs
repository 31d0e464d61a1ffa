//! The sun and the sky at one time.

use glam::Vec3A;

use crate::error::{Error, Result};
use crate::optics::{Cone, Rgb, Scatter};
use crate::scene::picture;

pub struct Sun {
    pub disc: Cone,
    /// Angular diameter in degrees.
    pub angle: f64,
    /// Radiance × solid angle, which stays finite as the disc shrinks to a point.
    pub strength: Rgb,
}

impl Sun {
    /// `None` for a sun that is switched off.
    pub fn new(settings: &picture::Sun, time: f64) -> Result<Option<Self>> {
        let toward = settings.toward.at(time).try_normalize().ok_or_else(|| {
            Error::input(format!(
                "the direction has no length at {time} s\n  \
                 help: point it from the scene to the sun, such as [0, 0, 1] for noon"
            ))
            .at("sun.toward")
        })?;
        let disc = Cone::new(toward.as_vec3a(), settings.angle.to_radians());
        let mean_cosine = 1.0 - disc.versine / 2.0;
        let strength = settings.irradiance.at(time).0.as_vec3a() / mean_cosine;
        Ok((strength.max_element() > 1e-30).then_some(Self {
            disc,
            angle: settings.angle,
            strength,
        }))
    }

    /// The share of the light that sampling the disc answers for, in a direction that scattering
    /// picks with this density: the power heuristic (Veach and Guibas 1995).
    #[inline]
    pub fn share_of_disc_sampling(&self, density: f32) -> f32 {
        let odds = density * self.disc.solid_angle();
        1.0 / (1.0 + odds * odds)
    }

    /// The rest: the radiance counted when a scattered ray happens to point at the sun.
    #[inline]
    pub fn found_by_scattering(&self, direction: Vec3A, scatter: &Scatter) -> Rgb {
        if !self.disc.contains(direction) {
            return Rgb::ZERO;
        }
        let density = scatter.density(direction);
        let odds = density * self.disc.solid_angle();
        self.strength * (density * odds / (1.0 + odds * odds))
    }
}

#[derive(Default)]
pub struct Sky {
    zenith: Rgb,
    horizon: Rgb,
}

impl Sky {
    pub fn new(settings: &picture::Sky, time: f64) -> Self {
        let horizon = settings.horizon.as_ref().unwrap_or(&settings.radiance);
        Self {
            zenith: settings.radiance.at(time).0.as_vec3a(),
            horizon: horizon.at(time).0.as_vec3a(),
        }
    }

    /// The horizon's colour has half faded 9° up, as haze does, and holds below the horizon.
    #[inline]
    pub fn radiance(&self, direction: Vec3A) -> Rgb {
        let low = 1.0 - direction.z.clamp(0.0, 1.0);
        self.zenith + (self.horizon - self.zenith) * (low * low * low * low)
    }
}
