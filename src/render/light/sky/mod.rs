//! The sun and the sky at one time.

pub mod atmosphere;
pub mod daylight;

use glam::Vec3A;

use super::groups::Group;
use super::share;
use crate::error::{Error, Result};
use crate::optics::{Cone, Rgb, Scatter, mean};
use crate::scene::picture::{self, Picture};
use daylight::Daylight;

pub struct Sun {
    pub disc: Cone,
    /// Angular diameter in degrees.
    pub angle: f64,
    /// Radiance × solid angle, which stays finite as the disc shrinks to a point.
    pub strength: Rgb,
}

#[derive(Default)]
pub struct Sky {
    zenith: Rgb,
    horizon: Rgb,
    daylight: Option<Daylight>,
    /// Its air then still dims the sun and distant things.
    is_off: bool,
}

/// There is no sun while it is switched off or has set.
pub fn sun_and_sky(picture: &Picture, time: f64, group: &Group) -> Result<(Option<Sun>, Sky)> {
    let mut sun = picture.sun.as_ref().map(|sun| Sun::new(sun, time)).transpose()?;
    let mut sky = Sky::default();
    if let Some(settings) = &picture.sky {
        let zenith = settings.zenith();
        let horizon = settings.horizon.as_ref().unwrap_or(&zenith);
        [sky.zenith, sky.horizon] = [&zenith, horizon].map(|track| track.at(time).0.as_vec3a());
        if let (Some(keys), Some(sun)) = (&settings.daylight, &mut sun) {
            let daylight = Daylight::new(keys, time, picture.seed, sun.disc.axis, sun.strength);
            sun.strength *= daylight.sunlight;
            sky.daylight = Some(daylight);
        }
    }
    sky.is_off = !group.has("sky");
    Ok((sun.filter(|sun| group.has("sun") && sun.strength.max_element() > 1e-30), sky))
}

impl Sun {
    fn new(settings: &picture::Sun, time: f64) -> Result<Self> {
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
        Ok(Self { disc, angle: settings.angle, strength })
    }

    /// The share of the light that sampling the disc answers for, in a direction that scattering
    /// picks with this pdf.
    #[inline]
    pub fn share_of_disc_sampling(&self, pdf: f32) -> f32 {
        share(1.0, pdf * self.disc.solid_angle())
    }

    /// The rest: the radiance counted when a scattered ray happens to point at the sun.
    #[inline]
    pub fn found_by_scattering(&self, direction: Vec3A, pdf: f32) -> Rgb {
        if !self.disc.contains(direction) {
            return Rgb::ZERO;
        }
        let solid_angle = self.disc.solid_angle();
        self.strength * (share(pdf * solid_angle, 1.0) / solid_angle)
    }
}

impl Sky {
    /// The horizon's colour has half faded 9° up, as haze does, and holds below the horizon.
    #[inline]
    pub fn radiance(&self, direction: Vec3A) -> Rgb {
        if self.is_off {
            return Rgb::ZERO;
        }
        let low = 1.0 - direction.z.clamp(0.0, 1.0);
        let graded = self.zenith + (self.horizon - self.zenith) * (low * low * low * low);
        self.daylight.as_ref().map_or(graded, |daylight| graded + daylight.radiance(direction))
    }

    /// Of the channels, weighed by the cosine to the zenith.
    pub fn mean(&self) -> f32 {
        let level = |index: u32| {
            let [u, turn, ..] = sobol_burley::sample_4d(index, 0, 0);
            mean(self.radiance(Scatter::Diffuse { normal: Vec3A::Z }.sample([u, turn])))
        };
        (0..256).map(level).sum::<f32>() / 256.0
    }

    /// What daylight's air lets through of a surface that the camera sees, and the light that it adds.
    #[inline]
    pub fn veil(&self, direction: Vec3A, distance: f64) -> Option<[Rgb; 2]> {
        let through = (self.daylight.as_ref()?.extinction * -distance as f32).map(libm::expf);
        let level = direction.with_z(0.0).normalize_or(Vec3A::X);
        Some([through, (1.0 - through) * self.radiance(level)])
    }

    pub fn is_black(&self) -> bool {
        self.is_off || (self.daylight.is_none() && self.zenith + self.horizon == Rgb::ZERO)
    }

    #[inline]
    pub fn is_daylight(&self) -> bool {
        self.daylight.is_some()
    }
}
