//! The sun and the sky at one time.

mod atmosphere;
mod daylight;

use glam::Vec3A;

use super::{Environment, LightSample};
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

pub struct Sky {
    zenith: Rgb,
    horizon: Rgb,
    daylight: Option<Daylight>,
    pub environment: Option<Environment>,
    /// The directions that no opaque ground hides from the camera's side.
    pub open: Cone,
}

impl Default for Sky {
    fn default() -> Self {
        Self {
            zenith: Rgb::ZERO,
            horizon: Rgb::ZERO,
            daylight: None,
            environment: None,
            open: Cone::SPHERE,
        }
    }
}

/// There is no sun while it is switched off or has set.
pub fn sun_and_sky(picture: &Picture, time: f64) -> Result<(Option<Sun>, Sky)> {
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

    if picture.ground.as_ref().is_some_and(|ground| ground.material.is_opaque())
        && picture.camera.position.at(time).z >= 0.0
    {
        sky.open.versine = 1.0;
    }
    Ok((sun.filter(|sun| sun.strength.max_element() > 1e-30), sky))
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

    /// Of any direction in its disc. Infinite if that is a point.
    #[inline]
    pub fn pdf(&self) -> f32 {
        1.0 / self.disc.solid_angle()
    }

    #[inline]
    pub fn sample(&self, numbers: [f32; 2]) -> LightSample {
        LightSample {
            direction: self.disc.sample(numbers),
            distance: f64::INFINITY,
            light: self.strength,
            pdf: self.pdf(),
            fire_filter: None,
        }
    }

    #[inline]
    pub fn radiance_and_pdf(&self, direction: Vec3A) -> Option<(Rgb, f32)> {
        self.disc.contains(direction).then(|| (self.strength * self.pdf(), self.pdf()))
    }
}

impl Sky {
    /// The horizon's colour has half faded 9° up, as haze does, and holds below the horizon.
    #[inline]
    pub fn radiance(&self, direction: Vec3A) -> Rgb {
        let low = 1.0 - direction.z.clamp(0.0, 1.0);
        let graded = self.zenith + (self.horizon - self.zenith) * (low * low * low * low);
        self.daylight.as_ref().map_or(graded, |daylight| graded + daylight.radiance(direction))
    }

    /// That and the dim parts of the environment: all that no shadow ray samples.
    #[inline]
    pub fn unsampled_radiance(&self, direction: Vec3A) -> Rgb {
        let found = self.environment.as_ref().map(|light| light.radiance_and_pdf(direction));
        self.radiance(direction) + found.filter(|&(_, pdf)| pdf == 0.0).unwrap_or_default().0
    }

    /// Of the channels, weighed by the cosine to the zenith.
    pub fn mean(&self) -> f32 {
        let level = |index: u32| {
            let [u, turn, ..] = sobol_burley::sample_4d(index, 0, 0);
            mean(self.radiance(Scatter::Diffuse { normal: Vec3A::Z }.sample([u, turn])))
        };
        (0..256).map(level).sum::<f32>() / 256.0
    }

    /// The transmittance of the atmosphere before a surface that the camera sees, and the light that it adds.
    #[inline]
    pub fn aerial_perspective(&self, direction: Vec3A, distance: f64) -> Option<[Rgb; 2]> {
        let through = (self.daylight.as_ref()?.extinction * -distance as f32).map(libm::expf);
        let level = direction.with_z(0.0).normalize_or(Vec3A::X);
        Some([through, (1.0 - through) * self.radiance(level)])
    }

    pub fn is_black(&self) -> bool {
        self.daylight.is_none()
            && self.environment.is_none()
            && self.zenith + self.horizon == Rgb::ZERO
    }

    #[inline]
    pub fn is_daylight(&self) -> bool {
        self.daylight.is_some()
    }
}
