//! All the lights of a scene, and the choice among its lamps.

use std::f32::consts::FRAC_1_PI;

use glam::{DVec3, Vec3A};

use super::bvh::LightBvh;
use super::guiding::{Cloth, TranslucentEmitters};
use super::{AreaLight, Environment, Flames, Groups, Light, PointLight, Sky, Sun, sun_and_sky};
use crate::error::Result;
use crate::geom::BoxTree;
use crate::optics::{Guide, Rgb, mean};
use crate::render::ray::Ray;
use crate::scene::light::Kind;
use crate::scene::picture::Picture;

/// A ray tests up to this many lamps one by one, and more through a BVH.
const FEW_CROSSED: usize = 8;

#[derive(Default)]
pub struct Lights {
    pub sun: Option<Sun>,
    pub sky: Sky,
    pub flames: Option<Flames>,
    /// The lamps, which are numbered in this order. Emissive solids come last, in their own order.
    points: Vec<PointLight>,
    areas: Vec<AreaLight>,
    bvh: LightBvh,
    /// The lamps that have a size and are no solids, and the tree of their boxes if they are many.
    crossable: Vec<usize>,
    crossable_bvh: Option<BoxTree>,
    translucent: TranslucentEmitters,
    /// Roughly the radiance of a white surface under the sun and the sky.
    pub daylight: f32,
}

impl Lights {
    /// `solids` are the emissive ones, in their order.
    pub fn new(
        (picture, time): (&Picture, f64),
        groups: &Groups,
        environment: Option<Environment>,
        (solids, embers): (Vec<AreaLight>, Vec<PointLight>),
        flames: Option<Flames>,
        cloth: &[Cloth],
    ) -> Result<Self> {
        let (sun, mut sky) = sun_and_sky(picture, time)?;
        let sunlight = sun.as_ref().map_or(Rgb::ZERO, |sun| sun.strength);
        let daylight = mean(sunlight * FRAC_1_PI + sky.radiance(Vec3A::Z))
            + environment.as_ref().map_or(0.0, |environment| environment.mean_radiance);
        sky.environment = environment;
        let mut lights = Self { sun, sky, flames, daylight, ..Self::default() };
        lights.add_lamps(picture, time, groups);
        lights.points.extend(embers);
        let panels_end = lights.lamp_count();
        lights.areas.extend(solids);
        lights.bvh = LightBvh::new(lights.lamps());
        let ball = |lamp: usize| lights.lamp(lamp).ball().unwrap_or_default();
        let crossable: Vec<usize> = (0..panels_end).filter(|&lamp| ball(lamp).1 > 0.0).collect();
        let boxes = crossable.iter().map(|&lamp| {
            let (centre, radius) = ball(lamp);
            // The margin covers a ray's rounding to single precision.
            let reach = 1.01 * radius + 1e-5 * centre.abs().max_element();
            [(centre - reach).as_vec3(), (centre + reach).as_vec3()]
        });
        lights.crossable_bvh = (crossable.len() > FEW_CROSSED).then(|| BoxTree::new(boxes));
        lights.crossable = crossable;
        lights.translucent =
            TranslucentEmitters::new(cloth, lights.lamps(), lights.flames.as_ref());
        Ok(lights)
    }

    fn add_lamps(&mut self, picture: &Picture, time: f64, groups: &Groups) {
        for (name, light) in &picture.lights {
            let (position, intensity) = (light.position.at(time), light.intensity_at(time));
            let axis = (light.look_at.at(time) - position).normalize_or(DVec3::NEG_Z);
            let group = groups.named(light.group.as_ref().unwrap_or(name));
            let point = |radius| PointLight::new(position, radius, intensity, group);
            match light.kind {
                _ if mean(intensity) <= 1e-30 => {}
                Kind::Point { radius } => self.points.push(point(radius)),
                Kind::Spot { radius, angle, softness } => {
                    self.points.push(point(radius).narrowed(axis, angle, softness));
                }
                Kind::Area { width, height } => {
                    let size = [width, height.unwrap_or(width)];
                    self.areas.push(AreaLight::panel(position, axis, size, intensity, group));
                }
            }
        }
    }

    #[inline]
    fn lamp_count(&self) -> usize {
        self.points.len() + self.areas.len()
    }

    #[inline(always)]
    fn lamp(&self, number: usize) -> Light<'_> {
        match self.points.get(number) {
            Some(point) => Light::Point(point),
            None => Light::Area(&self.areas[number - self.points.len()]),
        }
    }

    fn lamps(&self) -> impl Iterator<Item = Light<'_>> {
        (0..self.lamp_count()).map(|number| self.lamp(number))
    }

    /// Lamps that follow each other lie close together.
    pub fn lamps_by_place(&self) -> impl Iterator<Item = Light<'_>> {
        self.bvh.order.iter().map(|&number| self.lamp(number))
    }

    /// Whether [`Self::choose_lamps`] can give any.
    #[inline]
    pub fn has_lamps(&self) -> bool {
        self.lamp_count() > 0 || self.sky.environment.is_some()
    }

    /// The lights to sample from a point, each with one over its probability: the environment, and
    /// every lamp if there are at most `few`, or else one, by its importance.
    #[inline(always)]
    pub fn choose_lamps(
        &self,
        position: DVec3,
        pick: f32,
        few: usize,
    ) -> impl Iterator<Item = (Light<'_>, f32)> {
        let (numbers, weight) = if self.lamp_count() <= few {
            (0..self.lamp_count(), 1.0)
        } else {
            let chosen =
                self.bvh.sample(position, pick, |lamp| self.lamp(lamp).importance(position));
            chosen.map_or((0..0, 0.0), |(lamp, probability)| (lamp..lamp + 1, 1.0 / probability))
        };
        let environment = self.sky.environment.iter().map(|light| (Light::Environment(light), 1.0));
        numbers.map(move |number| (self.lamp(number), weight)).chain(environment)
    }

    /// Visits the lamps that a ray may pass through before `limit`.
    #[inline]
    pub fn along(&self, ray: &Ray, limit: f64, mut visit: impl FnMut(Light)) {
        let Some(tree) = &self.crossable_bvh else {
            return self.crossable.iter().for_each(|&lamp| visit(self.lamp(lamp)));
        };
        let limit = (limit as f32).min(f32::MAX);
        tree.along(ray.origin.as_vec3(), ray.direction.into(), limit, |leaf| {
            tree.order[leaf].iter().for_each(|&at| visit(self.lamp(self.crossable[at as usize])));
            limit
        });
    }

    /// The light that a solid is, by its number among the solids.
    #[inline]
    pub fn of_solid(&self, solid: u32) -> Option<&AreaLight> {
        let found = self.areas.binary_search_by_key(&Some(solid), |light| light.solid);
        found.ok().map(|at| &self.areas[at])
    }

    /// Guides scattered rays toward cloth that is lit from within.
    #[inline]
    pub fn guide_to_cloth(&self, position: DVec3) -> Option<Guide> {
        self.translucent.guide(position, self.daylight)
    }

    /// The same, or else toward the flames.
    #[inline]
    pub fn guide(&self, position: DVec3) -> Option<Guide> {
        self.guide_to_cloth(position)
            .or_else(|| self.flames.as_ref()?.guide(position, self.daylight))
    }

    /// What the camera sees of the sky and the environment where nothing is in the way.
    #[inline]
    pub fn visible_sky(&self, direction: Vec3A) -> Rgb {
        let environment = self.sky.environment.as_ref();
        self.sky.radiance(direction)
            + environment.map_or(Rgb::ZERO, |light| light.radiance_and_pdf(direction).0)
    }

    /// The same of the sun, whose disc shows only in a daylight sky.
    #[inline]
    pub fn visible_sun(&self, direction: Vec3A) -> Rgb {
        let sun = self.sun.as_ref().filter(|_| self.sky.is_daylight());
        sun.and_then(|sun| sun.radiance_and_pdf(direction)).unwrap_or_default().0
    }
}
