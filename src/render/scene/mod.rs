//! Everything in one frame, posed and ready for rays.

pub mod bundles;
pub mod camera;
pub mod hot_air;
pub mod interior;
pub mod motion;
pub mod point;
pub mod spheres;
pub mod surfaces;
pub mod top_level;

use std::f32::consts::FRAC_1_PI;

use glam::{DVec3, UVec2, Vec2, Vec3A};

use super::light::Lamps;
use super::light::flames::Flames;
use super::light::groups::Group;
use super::light::guiding::Lanterns;
use super::light::sky;
use super::light::sky::{Sky, Sun};
use super::medium::Medium;
use super::ray::Ray;
use super::{Contents, Volume};
use crate::error::Result;
use crate::math::random::Random;
use crate::optics::{Rgb, mean};
use crate::scene::picture::Picture;
use camera::{Camera, CameraSample};
use hot_air::HotAir;
use surfaces::{Hit, Part, Surfaces};

pub struct Scene {
    pub camera: Camera,
    hot_air: Option<HotAir>,
    /// In seconds.
    pub shutter: f64,
    /// Whether a ray's time or its point of the lens makes a difference.
    pub is_blurred: bool,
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
    /// Their numbers among the contents.
    pub volumes: Vec<usize>,
    pub flames: Option<Flames>,
    /// Whether it is a scene of fire, even if nothing glows in this frame.
    pub fiery: bool,
    /// The most times that light may scatter on its way to the camera.
    pub bounces: u32,
    seed: u64,
}

impl Scene {
    /// `volumes` take the place of the contents' own.
    pub fn new(
        picture: &Picture,
        time: f64,
        contents: &Contents,
        volumes: &[Volume],
        group: &Group,
    ) -> Result<Self> {
        let media = volumes.iter().enumerate().filter_map(|(index, volume)| {
            let temperature = volume.temperature.filter(|_| group.has("fire"));
            let medium = Medium::new(&Volume { temperature, ..*volume }, time, picture.shutter);
            Some(medium.transpose()?.map(|medium| (index, medium)))
        });
        let (volumes, media): (Vec<usize>, Vec<Medium>) = media.collect::<Result<_>>()?;
        let camera = Camera::new(picture, time, picture.shutter)?;
        let surfaces = Surfaces::new(picture, time, contents, &camera, group);
        let flames = Flames::new(&media, &surfaces);
        let (sun, sky) = sky::sun_and_sky(picture, time, group)?;
        let lamps = Lamps::new(picture, time, &surfaces, group);
        let drifts = media.iter().any(|medium| medium.travel != DVec3::ZERO);
        let sunlight = sun.as_ref().map_or(Rgb::ZERO, |sun| sun.strength);
        Ok(Self {
            daylight: mean(sunlight * FRAC_1_PI + sky.radiance(Vec3A::Z))
                + lamps.environment().map_or(0.0, |environment| environment.mean_radiance),
            lanterns: Lanterns::new(&surfaces, &lamps, flames.as_ref()),
            mean_sky: sky.is_daylight().then(|| sky.mean()),
            is_blurred: drifts || !camera.is_sharp() || surfaces.any_moves(),
            hot_air: HotAir::new(picture, &contents.volumes, &camera, &surfaces),
            shutter: picture.shutter,
            volumes,
            camera,
            sun,
            sky,
            lamps,
            surfaces,
            fiery: flames.is_some()
                || (group.has("fire") && picture.gas.as_ref().is_some_and(|gas| gas.burns)),
            flames,
            media,
            bounces: picture.render.bounces.0,
            seed: picture.seed,
        })
    }

    /// The camera's ray through a point of the film.
    #[inline]
    pub fn ray(&self, point: Vec2, exposure: CameraSample) -> Ray {
        let ray = self.camera.ray(point, exposure);
        self.hot_air.as_ref().map_or(ray, |air| air.bend(point, ray))
    }

    /// Roughly the pixels over which motion and the lens spread what a camera ray ends on.
    pub fn blur_at(&self, ray: &Ray, hit: Option<Hit>) -> f32 {
        let position = ray.at(hit.map_or(1e9, |hit| hit.distance));
        let own = match hit.map(|hit| hit.part) {
            Some(Part::Drop { liquid, sphere }) => {
                self.surfaces.liquids[liquid as usize].0.velocity(sphere).as_dvec3() * self.shutter
            }
            Some(Part::Solid { index, .. }) => {
                let motion = self.surfaces.solids[index as usize].motion.as_ref();
                motion.map_or(DVec3::ZERO, |motion| motion.travel_at(position))
            }
            _ => DVec3::ZERO,
        };
        self.streak(position, own)
    }

    /// The same for a point that moves by `travel` in the exposure.
    pub fn streak(&self, position: DVec3, travel: DVec3) -> f32 {
        let [from, to] = [-0.5, 0.5]
            .map(|time: f32| self.camera.project(position + travel * f64::from(time), time));
        from.zip(to).map_or(0.0, |(from, to)| from.point.distance(to.point).max(2.0 * to.blur))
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
