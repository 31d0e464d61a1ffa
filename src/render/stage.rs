//! Everything in one frame, posed and ready for rays.

use std::f32::consts::FRAC_1_PI;

use glam::{UVec2, Vec3A};

use super::Contents;
use super::camera::Camera;
use super::flames::Flames;
use super::lights::{Sky, Sun};
use super::medium::Medium;
use super::surfaces::Surfaces;
use crate::error::Result;
use crate::math::random::Random;
use crate::optics::{Rgb, mean};
use crate::scene::picture::Picture;

pub struct Stage {
    pub camera: Camera,
    pub sun: Option<Sun>,
    pub sky: Sky,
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
        let surfaces = Surfaces::new(picture, time, &contents.liquids);
        let flames = Flames::new(&media, &surfaces);
        Ok(Self {
            camera: Camera::new(picture, time)?,
            sun: picture.sun.as_ref().map_or(Ok(None), |sun| Sun::new(sun, time))?,
            sky: picture.sky.as_ref().map(|sky| Sky::new(sky, time)).unwrap_or_default(),
            surfaces,
            fiery: flames.is_some() || picture.gas.as_ref().is_some_and(|gas| gas.burns),
            flames,
            media,
            bounces: picture.render.bounces.0,
            seed: picture.seed,
        })
    }

    /// Roughly the radiance of a white surface under the sun and the sky.
    pub fn daylight(&self) -> f32 {
        let sun = self.sun.as_ref().map_or(Rgb::ZERO, |sun| sun.strength);
        mean(sun * FRAC_1_PI + self.sky.radiance(Vec3A::Z))
    }

    /// The source of a pixel's random numbers. It leaves the time out, so that whatever stands
    /// still in a sequence keeps its noise and does not flicker.
    pub fn key(&self, pixel: UVec2) -> u64 {
        Random::keyed(&[self.seed, pixel.x.into(), pixel.y.into()]).bits()
    }

    /// The same for light that is followed from the flames.
    pub fn photon_key(&self) -> u64 {
        Random::keyed(&[self.seed]).bits()
    }
}
