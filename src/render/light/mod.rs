//! The lights that shadow rays aim at, apart from the sun and the flames.

pub mod area;
pub mod environment;
pub mod flames;
pub mod groups;
pub mod guiding;
pub mod moments;
pub mod point;
pub mod sky;

use glam::{DVec3, Vec3A};

use super::ray::Ray;
use super::scene::surfaces::{Hit, Part, Surfaces};
use crate::geom::{Pose, Shape};
use crate::optics::{Rgb, mean};
use crate::scene::light::{Kind, Light};
use crate::scene::picture::Picture;
pub use area::Emitter;
pub use environment::Environment;
use groups::Group;
pub use point::Bulb;

pub enum Lamp {
    Bulb(Bulb),
    /// Neither it nor a bulb stops a ray.
    Panel(Emitter),
    /// An object that glows, and its number among the solids.
    Solid(Emitter, u32),
    Environment(Environment),
}

/// Light that reaches a point from one place of a lamp, if nothing is in the way.
pub struct Arrival {
    /// Toward the lamp.
    pub direction: Vec3A,
    pub distance: f64,
    /// The radiance over the pdf.
    pub light: Rgb,
    /// Per steradian. Infinite for a lamp of no size.
    pub pdf: f32,
}

pub struct Lamps {
    /// Those of the scene's lights, then the solids in order, then any environment.
    pub all: Vec<Lamp>,
}

/// The share of some light that one way of finding it answers for, beside another: the power
/// heuristic (Veach and Guibas 1995).
#[inline]
pub fn share(own_pdf: f32, other_pdf: f32) -> f32 {
    let mis_ratio = other_pdf / own_pdf;
    if mis_ratio > 0.0 { 1.0 / (1.0 + mis_ratio * mis_ratio) } else { 1.0 }
}

impl Lamps {
    pub fn new(picture: &Picture, time: f64, surfaces: &Surfaces, group: &Group) -> Self {
        let lights = (picture.lights.iter())
            .filter(|(name, light)| group.has(light.group.as_ref().unwrap_or(name)))
            .filter_map(|(_, light)| Lamp::new(light, time));
        let glowing = (0..)
            .zip(&surfaces.solids)
            .filter(|(_, solid)| solid.finish.emission != Rgb::ZERO && solid.shape.area() > 0.0);
        let solids = glowing.map(|(index, solid)| {
            let back = match solid.shape.is_closed() {
                true if solid.shape.contains(solid.pose.local_point(surfaces.eye)) => 0.9,
                true => 0.1,
                false => 0.5,
            };
            Lamp::Solid(
                Emitter::new(solid.shape.clone(), solid.pose, solid.finish.emission, back),
                index,
            )
        });
        let environment = picture
            .environment
            .as_ref()
            .filter(|_| group.has("sky"))
            .and_then(|keys| Environment::new(keys, time));
        Self { all: lights.chain(solids).chain(environment.map(Lamp::Environment)).collect() }
    }

    #[inline]
    pub fn environment(&self) -> Option<&Environment> {
        match self.all.last() {
            Some(Lamp::Environment(environment)) => Some(environment),
            _ => None,
        }
    }

    /// Every lamp if there are at most `few`, and else one, picked by its light at `position`.
    /// The number makes up for the others.
    #[inline]
    pub fn chosen(&self, position: DVec3, pick: f32, few: usize) -> (&[Lamp], f32) {
        if self.all.len() <= few {
            return (&self.all, 1.0);
        }
        let total: f32 = self.all.iter().map(|lamp| lamp.importance(position)).sum();
        let mut left = pick * total;
        for (index, lamp) in self.all.iter().enumerate() {
            let importance = lamp.importance(position);
            left -= importance;
            if left < 0.0 {
                return (&self.all[index..=index], total / importance);
            }
        }
        (&[], 0.0)
    }

    /// The radiance of the bulbs and panels that a ray passes, less what aiming at them finds.
    /// The ray was scattered with this pdf.
    #[inline]
    pub fn passed(&self, ray: &Ray, limit: f64, pdf: f32) -> Rgb {
        let found = self.all.iter().filter_map(|lamp| match lamp {
            Lamp::Bulb(bulb) => bulb.passed(ray, limit),
            Lamp::Panel(panel) => panel.passed(ray, limit),
            _ => None,
        });
        found.map(|(radiance, aimed)| radiance * share(pdf, aimed)).sum()
    }

    /// The pdf with which aiming finds the point that a ray hit, if that is on a lamp.
    pub fn pdf_of(&self, ray: &Ray, hit: &Hit, normal: Vec3A) -> Option<f32> {
        let Part::Solid { index, .. } = hit.part else { return None };
        self.all.iter().find_map(|lamp| match lamp {
            Lamp::Solid(emitter, solid) if *solid == index => {
                Some(emitter.pdf(ray, hit.distance, normal))
            }
            _ => None,
        })
    }
}

impl Lamp {
    /// `None` while it is switched off.
    fn new(light: &Light, time: f64) -> Option<Self> {
        let (position, intensity) = (light.position.at(time), light.intensity_at(time));
        let axis = (light.look_at.at(time) - position).normalize_or(DVec3::NEG_Z);
        (mean(intensity) > 1e-30).then(|| match light.kind {
            Kind::Point { radius } => Self::Bulb(Bulb::point(position, radius, intensity)),
            Kind::Spot { radius, angle, softness } => {
                Self::Bulb(Bulb::point(position, radius, intensity).narrowed(axis, angle, softness))
            }
            Kind::Area { width, height } => {
                let level = axis.cross(DVec3::Z).normalize_or(DVec3::X);
                let (u, v) = (level * width, axis.cross(level) * height.unwrap_or(width));
                let (shape, pose) =
                    (Shape::Rectangle { u, v }, Pose::new(position - (u + v) / 2.0, DVec3::ZERO));
                let radiance = intensity / shape.area() as f32;
                Self::Panel(Emitter::new(shape, pose, radiance, 0.0))
            }
        })
    }

    #[inline]
    pub fn arrival(&self, position: DVec3, numbers @ [u, turn, _]: [f32; 3]) -> Option<Arrival> {
        match self {
            Self::Bulb(bulb) => bulb.arrival(position, [u, turn]),
            Self::Panel(emitter) | Self::Solid(emitter, _) => emitter.arrival(position, numbers),
            Self::Environment(environment) => environment.arrival([u, turn]),
        }
    }

    /// The centre and radius of a ball around it, unless it is all around.
    #[inline]
    pub fn ball(&self) -> Option<(DVec3, f64)> {
        match self {
            Self::Bulb(bulb) => Some((bulb.position, bulb.radius)),
            Self::Panel(emitter) | Self::Solid(emitter, _) => Some((emitter.centre, emitter.reach)),
            Self::Environment(_) => None,
        }
    }

    /// Roughly the irradiance that aiming at it finds, and never 0 where it finds any.
    #[inline]
    pub fn importance(&self, position: DVec3) -> f32 {
        let intensity = match self {
            Self::Bulb(bulb) => bulb.rough_intensity(position),
            Self::Panel(emitter) | Self::Solid(emitter, _) => emitter.rough_intensity(),
            Self::Environment(environment) => environment.bright_irradiance,
        };
        let falloff =
            |(centre, reach): (DVec3, f64)| centre.distance_squared(position) + reach * reach;
        intensity / self.ball().map_or(1.0, |ball| falloff(ball).max(1e-12) as f32)
    }
}
