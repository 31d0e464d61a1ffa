//! Everything in one frame, posed and ready for rays.

mod bundles;
pub mod camera;
pub mod hot_air;
pub mod interior;
mod motion;
pub mod point;
pub mod spheres;
pub mod surfaces;
pub mod things;
mod top_level;

use glam::{DVec3, UVec2, Vec2};

use super::contents::Contents;
use super::light::{Environment, Flames, Groups, Lights, Occluders, embers};
use super::medium::{Medium, Recipe, TrackedRay};
use super::ray::Ray;
use super::sampler::CameraSample;
use crate::error::Result;
use crate::math::random::Random;
use crate::scene::material::Material;
use crate::scene::picture::Picture;
use crate::scene::render::Method;
use camera::Camera;
use hot_air::HotAir;
use surfaces::{Hit, Part, Surfaces};

pub struct Scene {
    /// In seconds: the middle of the exposure, and its length.
    pub time: f64,
    pub shutter: f64,
    pub camera: Camera,
    hot_air: Option<HotAir>,
    pub surfaces: Surfaces,
    /// The volumes that hold anything. One with coloured smoke beside soot makes two.
    pub media: Vec<Medium>,
    /// For each medium: its volume's number among the contents, and what it was built by.
    pub volumes: Vec<usize>,
    recipes: Vec<Recipe>,
    pub lights: Lights,
    pub groups: Groups,
    /// Whether a ray's time or its point of the lens makes a difference.
    pub is_blurred: bool,
    /// Whether it is a scene of fire, even if nothing glows in this frame.
    pub is_fiery: bool,
    /// Whether a filmed plate takes the place of the sky.
    pub is_over_plate: bool,
    /// The most times that light may scatter on its way to the camera.
    pub bounces: u32,
    seed: u64,
    /// The overscan, in pixels.
    margin: UVec2,
}

/// The dear parts of an earlier scene. Meshes keep their own BVHs.
#[derive(Default)]
struct Retained {
    media: Vec<(Recipe, Medium)>,
    environment: Option<Environment>,
}

impl Scene {
    /// `time` is in seconds.
    pub fn new(picture: &Picture, time: f64, contents: &Contents) -> Result<Self> {
        Self::build(picture, time, contents, Groups::new(picture, contents), Retained::default())
    }

    /// What [`Self::new`] gives after an edit or at another time, with what is unchanged kept.
    pub fn update(self, picture: &Picture, time: f64, contents: &Contents) -> Result<Self> {
        let media = self.recipes.into_iter().zip(self.media).collect();
        let retained = Retained { media, environment: self.lights.sky.environment };
        drop((self.surfaces, self.lights.flames));
        Self::build(picture, time, contents, Groups::new(picture, contents), retained)
    }

    /// A picture of the stand-ins alone, with this scene's light groups.
    pub fn without_effect(&self, stand_ins: &Picture) -> Result<Self> {
        let (groups, nothing) = (self.groups.clone(), Contents::default());
        let scene = Self::build(stand_ins, self.time, &nothing, groups, Retained::default())?;
        // The same effort gives the same noise, which then cancels.
        Ok(Self { is_fiery: self.is_fiery, is_blurred: self.is_blurred, ..scene })
    }

    fn build(
        picture: &Picture,
        time: f64,
        contents: &Contents,
        groups: Groups,
        retained: Retained,
    ) -> Result<Self> {
        let camera = Camera::new(picture, time, picture.shutter)?;
        let scale = camera.pixels_per_metre().filter(|_| !picture.render.draft);
        let wanted = contents.volumes.iter().enumerate().flat_map(|(number, volume)| {
            let parts = Recipe::new(volume, time, picture.shutter, scale).split(volume);
            parts.into_iter().map(move |recipe| (number, recipe))
        });
        let wanted: Vec<(usize, Recipe)> = wanted.collect();
        let mut earlier = retained.media;
        earlier.retain(|(old, _)| wanted.iter().any(|(_, recipe)| recipe.matches(old)));
        let (mut media, mut volumes, mut recipes) = (Vec::new(), Vec::new(), Vec::new());
        for (number, recipe) in wanted {
            let medium = match earlier.iter().position(|(old, _)| recipe.matches(old)) {
                Some(at) => Some(earlier.swap_remove(at).1),
                None => Medium::new(&contents.volumes[number], &recipe)?,
            };
            let Some(medium) = medium else { continue };
            media.push(medium);
            volumes.push(number);
            recipes.push(recipe);
        }
        let surfaces = Surfaces::new(picture, time, contents, &camera);
        let limit = |rays: &mut [TrackedRay]| drop(surfaces.limit(rays));
        let occluders = Occluders { limit: &limit, floor: surfaces.floor() };
        // `march` caches its firelight in mid-exposure.
        let flames = Flames::new(&media, occluders, picture.render.method != Method::March);
        let environment = picture.environment.as_ref();
        let environment =
            environment.and_then(|keys| Environment::new(keys, time, retained.environment));
        let solids = surfaces.area_lights(groups.emitters);
        // Beside the fire that threw them, embers show only in what is glossy.
        let is_glossy =
            picture.materials().any(|(_, material)| !matches!(material, Material::Diffuse { .. }));
        let pixel = camera.pixels_per_metre().map_or(0.0, f64::recip);
        let embers =
            embers::lamps(if is_glossy { &contents.embers } else { &[] }, pixel, groups.fire);
        let lights = Lights::new(
            (picture, time),
            &groups,
            environment,
            (solids, embers),
            flames,
            &surfaces.cloth(),
        )?;
        Ok(Self {
            time,
            shutter: picture.shutter,
            is_blurred: media.iter().any(Medium::moves)
                || !camera.is_still_pinhole()
                || surfaces.any_moves(),
            is_fiery: lights.flames.is_some() || picture.gas.as_ref().is_some_and(|gas| gas.burns),
            is_over_plate: picture.render.transparent || surfaces.has_mattes(),
            hot_air: HotAir::new(picture, &contents.volumes, &camera, &surfaces),
            camera,
            surfaces,
            media,
            volumes,
            recipes,
            lights,
            groups,
            bounces: picture.render.bounces.0,
            seed: picture.seed,
            margin: picture.render.margin(),
        })
    }

    /// The camera's ray through a point of the film.
    #[inline]
    pub fn ray(&self, point: Vec2, sample: CameraSample) -> Ray {
        let ray = self.camera.ray(point, sample);
        self.hot_air.as_ref().map_or(ray, |air| air.bend(point, ray))
    }

    /// Roughly the pixels over which motion and the lens spread what a camera ray ends on.
    pub fn blur_at(&self, ray: &Ray, hit: Option<Hit>) -> f32 {
        let position = ray.at(hit.map_or(1e9, |hit| hit.distance));
        let travel = match hit.map(|hit| hit.part) {
            Some(Part::Drop { liquid, sphere }) => {
                self.surfaces.liquids[liquid as usize].0.velocity(sphere).as_dvec3() * self.shutter
            }
            Some(Part::Solid { index, .. }) => {
                let motion = self.surfaces.solids[index as usize].motion.as_ref();
                motion.map_or(DVec3::ZERO, |motion| motion.travel_at(position))
            }
            _ => DVec3::ZERO,
        };
        // A disc takes twice the rays of a streak as long as it is wide.
        let defocus = self.camera.project(position, 0.0).map_or(0.0, |view| 4.0 * view.blur);
        self.motion_vector(position, travel, 0.0).length().max(defocus)
    }

    /// The pixels that a point crosses in the exposure, if it moves by `travel` metres in that and
    /// is at `position` at a ray's `time`.
    pub fn motion_vector(&self, position: DVec3, travel: DVec3, time: f32) -> Vec2 {
        let [from, to] = [-0.5, 0.5]
            .map(|end: f32| self.camera.project(position + travel * f64::from(end - time), end));
        from.zip(to).map_or(Vec2::ZERO, |(from, to)| to.point - from.point)
    }

    /// The seed of a pixel's random numbers. It leaves the time out, so that whatever stands still
    /// in a sequence keeps its noise and does not flicker. Nor does overscan change it.
    pub fn key(&self, pixel: UVec2) -> u64 {
        let pixel = pixel.wrapping_sub(self.margin);
        Random::keyed(&[self.seed, pixel.x.into(), pixel.y.into()]).bits()
    }

    /// The same for photons.
    pub fn photon_key(&self) -> u64 {
        Random::keyed(&[self.seed]).bits()
    }
}
