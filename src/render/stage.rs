//! Everything in one frame, posed and ready for rays.

use std::f32::consts::FRAC_1_PI;

use glam::{UVec2, Vec3A};

use super::Contents;
use super::camera::Camera;
use super::flames::Flames;
use super::lamps::Lamps;
use super::lanterns::Lanterns;
use super::medium::Medium;
use super::sky::{self, Sky, Sun};
use super::surfaces::Surfaces;
use crate::error::Result;
use crate::math::random::Random;
use crate::optics::{Rgb, mean};
use crate::scene::picture::Picture;

pub struct Stage {
    pub camera: Camera,
    pub sun: Option<Sun>,
    pub sky: Sky,
    pub lamps: Lamps,
    pub lanterns: Lanterns,
    /// The mean that level ground sees of the daylight sky, if there is one.
    pub mean_sky: Option<f32>,
    /// Roughly the radiance of a white surface under the sun and the sky.
    pub daylight: f32,
    pub surfaces: Surfaces,
    /// The volumes that hold anything.
    pub media: Vec<Medium>,
    pub flames: Option<Flames>,
    /// Whether it is a scene of fire, even if nothing glows in this frame.
    pub fiery: bool,
    /// The most times that light may scatter on its way to the camera.
    pub bounces: u32,
    seed: u64,
}

impl Stage {
    pub fn new(picture: &Picture, time: f64, contents: &Contents) -> Result<Self> {
        let media =
            contents.volumes.iter().filter_map(|volume| Medium::new(volume, time).transpose());
        let media: Vec<Medium> = media.collect::<Result<_>>()?;
        let camera = Camera::new(picture, time)?;
        let surfaces = Surfaces::new(picture, time, contents, &camera);
        let flames = Flames::new(&media, &surfaces);
        let (sun, sky) = sky::sun_and_sky(picture, time)?;
        let lamps = Lamps::new(picture, time, &surfaces);
        let sunlight = sun.as_ref().map_or(Rgb::ZERO, |sun| sun.strength);
        Ok(Self {
            daylight: mean(sunlight * FRAC_1_PI + sky.radiance(Vec3A::Z))
                + lamps.environment().map_or(0.0, |environment| environment.mean_radiance),
            lanterns: Lanterns::new(&surfaces, &lamps, flames.as_ref()),
            mean_sky: sky.is_daylight().then(|| sky.mean()),
            camera,
            sun,
            sky,
            lamps,
            surfaces,
            fiery: flames.is_some() || picture.gas.as_ref().is_some_and(|gas| gas.burns),
            flames,
            media,
            bounces: picture.render.bounces.0,
            seed: picture.seed,
        })
    }

    /// What the camera sees where nothing is in the way.
    #[inline]
    pub fn backdrop(&self, direction: Vec3A) -> Rgb {
        let mut radiance = self.sky.radiance(direction);
        if let Some(sun) = self.sun.as_ref().filter(|_| self.sky.is_daylight()) {
            radiance += sun.found_by_scattering(direction, f32::INFINITY);
        }
        self.lamps.environment().map_or(radiance, |panorama| radiance + panorama.look(direction).0)
    }

    /// The source of a pixel's random numbers. It leaves the time out, so that whatever stands
    /// still in a sequence keeps its noise and does not flicker.
    pub fn key(&self, pixel: UVec2) -> u64 {
        Random::keyed(&[self.seed, pixel.x.into(), pixel.y.into()]).bits()
    }

    /// The same for light that is followed from its source.
    pub fn photon_key(&self) -> u64 {
        Random::keyed(&[self.seed]).bits()
    }
}
