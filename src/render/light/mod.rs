//! Lights: one interface over all kinds, and the set of them that a scene has.

mod area;
mod bvh;
mod distribution;
pub mod embers;
mod environment;
mod flames;
mod groups;
mod guiding;
mod moments;
mod point;
mod set;
mod sky;
mod targets;

use glam::{DVec3, Vec3A};

use super::medium::Medium;
use super::ray::Ray;
use super::sampler::Sampler;
use crate::optics::{Cone, Rgb};
pub use area::AreaLight;
pub use environment::Environment;
pub use flames::{Flames, Occluders};
pub use groups::{Group, Groups};
pub use guiding::Cloth;
pub use moments::Moments;
use point::PointLight;
pub use set::Lights;
pub use sky::{Sky, Sun, sun_and_sky};
use targets::Cones;
pub use targets::{Target, Targets, on_disc};

/// A light of the scene's [`Lights`]. Point and area lights are its *lamps*.
#[derive(Clone, Copy)]
pub enum Light<'a> {
    Sun(&'a Sun),
    /// With the dim parts of an environment. Only scattered rays find it.
    Sky(&'a Sky),
    /// Its bright parts.
    Environment(&'a Environment),
    Point(&'a PointLight),
    /// A panel, or a shape or mesh of an emissive material.
    Area(&'a AreaLight),
    Flames(&'a Flames),
}

/// Light that reaches a point from one place of a light, if nothing is in the way.
pub struct LightSample {
    /// Toward the light.
    pub direction: Vec3A,
    pub distance: f64,
    /// The radiance over the pdf.
    pub light: Rgb,
    /// Per steradian. Infinite for a light of no size.
    pub pdf: f32,
    /// For firelight, its medium's extinction ratio, which is applied later by
    /// [`crate::optics::filter_firelight`].
    pub fire_filter: Option<Rgb>,
}

/// A ray that leaves a light.
pub struct Emission {
    pub ray: Ray,
    /// The flux that it stands for if it is the only one.
    pub flux: Rgb,
    /// As in a [`LightSample`].
    pub fire_filter: Option<Rgb>,
    /// For a flame, the pdf of its point over the extinction there, per m².
    pub flame_pdf: f32,
}

/// Where a light sends its photons.
pub enum EmissionGuide<'a> {
    /// By its own distribution. A light at infinity then sends none.
    Anywhere,
    At(&'a Targets),
    /// The targets as a point light sees them.
    Cones(Cones),
}

/// The MIS weight of one sampling strategy beside another (Veach and Guibas 1995).
#[inline]
pub fn power_heuristic(own_pdf: f32, other_pdf: f32) -> f32 {
    let ratio = other_pdf / own_pdf;
    if ratio > 0.0 { 1.0 / (1.0 + ratio * ratio) } else { 1.0 }
}

#[inline]
pub fn balance_heuristic(own_pdf: f32, other_pdf: f32) -> f32 {
    let ratio = other_pdf / own_pdf;
    if ratio > 0.0 { 1.0 / (1.0 + ratio) } else { 1.0 }
}

impl Light<'_> {
    #[inline]
    pub fn group(self, groups: &Groups) -> Group {
        match self {
            Self::Sun(_) => groups.sun,
            Self::Sky(_) | Self::Environment(_) => groups.sky,
            Self::Point(light) => light.group,
            Self::Area(light) => light.group,
            Self::Flames(_) => groups.fire,
        }
    }

    /// Samples the light that arrives at a point at a ray's time. All numbers are in [0, 1), and
    /// only the flames use `pick`.
    #[inline(always)]
    pub fn sample(
        self,
        media: &[Medium],
        (position, time): (DVec3, f32),
        (pick, numbers @ [u, turn, _]): (f64, [f32; 3]),
    ) -> Option<LightSample> {
        match self {
            Self::Sun(sun) => Some(sun.sample([u, turn])),
            Self::Sky(_) => None,
            Self::Environment(environment) => environment.sample([u, turn]),
            Self::Point(light) => light.sample(position, [u, turn]),
            Self::Area(light) => light.sample(position, numbers),
            Self::Flames(flames) => flames.sample(media, time, pick, numbers)?.seen_from(position),
        }
    }

    /// The radiance that a ray finds before `limit` on a light that does not stop it, and the pdf
    /// with which [`Self::sample`] would pick that direction.
    #[inline(always)]
    pub fn radiance_and_pdf(self, ray: &Ray, limit: f64) -> Option<(Rgb, f32)> {
        match self {
            Self::Sun(sun) => sun.radiance_and_pdf(ray.direction),
            Self::Sky(sky) => Some((sky.radiance(ray.direction), 0.0)),
            Self::Environment(environment) => Some(environment.radiance_and_pdf(ray.direction)),
            Self::Point(light) => light.radiance_and_pdf(ray, limit),
            Self::Area(light) => light.radiance_and_pdf(ray, limit),
            Self::Flames(_) => None,
        }
    }

    /// The time of a shadow ray from a point that is lit at `time`. An emitter that moves is sampled
    /// in mid-exposure, and at any other time it would stand in its own light.
    #[inline]
    pub fn shadow_time(self, time: f32) -> f32 {
        if matches!(self, Self::Area(light) if light.moves) { 0.0 } else { time }
    }

    /// The centre and radius of a ball around a lamp.
    #[inline]
    pub fn ball(self) -> Option<(DVec3, f64)> {
        match self {
            Self::Point(light) => Some((light.position, light.radius)),
            Self::Area(light) => Some((light.centre, light.radius)),
            _ => None,
        }
    }

    /// The solid angle that a lamp shines into.
    pub fn solid_angle(self) -> f32 {
        if let Self::Point(light) = self { light.beam } else { Cone::SPHERE }.solid_angle()
    }

    /// Roughly a lamp's flux, in the mean of the channels.
    pub fn power(self) -> f32 {
        let intensity = match self {
            Self::Point(light) => light.peak_intensity(),
            Self::Area(light) => light.rough_intensity(),
            _ => 0.0,
        };
        intensity * self.solid_angle()
    }

    /// Roughly a lamp's irradiance at a point, and never 0 where it has any.
    #[inline]
    pub fn importance(self, position: DVec3) -> f32 {
        let (intensity, centre, radius) = match self {
            Self::Point(light) => (light.rough_intensity(position), light.position, light.radius),
            Self::Area(light) => (light.rough_intensity(), light.centre, light.radius),
            _ => return 0.0,
        };
        intensity / (centre.distance_squared(position) + radius * radius).max(1e-12) as f32
    }

    pub fn aim_at(self, targets: &Targets) -> EmissionGuide<'_> {
        let Self::Point(light) = self else { return EmissionGuide::At(targets) };
        let cones = targets.cones(light.position, light.radius);
        if cones.solid_angle() < light.beam.solid_angle() {
            EmissionGuide::Cones(cones)
        } else {
            EmissionGuide::Anywhere
        }
    }

    /// Samples a ray that leaves it at a ray's `time`.
    #[inline]
    pub fn emit(
        self,
        media: &[Medium],
        aim: &EmissionGuide,
        time: f32,
        sampler: &mut Sampler,
    ) -> Option<Emission> {
        let [u, turn, s, t] = sampler.camera();
        let direction_from = |origin: DVec3, own: Cone| match aim {
            EmissionGuide::Anywhere => Some((own.sample([u, turn]), 1.0 / own.solid_angle())),
            EmissionGuide::At(targets) => targets.cones(origin, 0.0).sample([u, turn]),
            EmissionGuide::Cones(cones) => cones.sample([u, turn]),
        };
        let from_infinity = |toward: Vec3A, light: Rgb| {
            let EmissionGuide::At(targets) = aim else { return None };
            targets.parallel(-toward, [u, turn]).map(|(ray, pdf)| (ray, light / pdf))
        };
        let (mut fire_filter, mut flame_pdf) = (None, 0.0);
        let (ray, flux) = match self {
            Self::Sun(sun) => from_infinity(sun.disc.sample([s, t]), sun.strength)?,
            Self::Sky(sky) => {
                let toward = sky.open.sample([s, t]);
                from_infinity(toward, sky.unsampled_radiance(toward) * sky.open.solid_angle())?
            }
            Self::Environment(environment) => {
                let sample = environment.sample([s, t])?;
                from_infinity(sample.direction, sample.light)?
            }
            Self::Point(light) => {
                let (direction, pdf) = direction_from(light.position, light.beam)?;
                let origin = light.position + on_disc(direction, [s, t]) * light.radius;
                (Ray::new(origin, direction), light.intensity(direction) / pdf)
            }
            Self::Area(light) => {
                let (point, normal) = light.point([s, t, sampler.light(0)[0]]);
                let (direction, pdf) = match aim {
                    EmissionGuide::Anywhere => light.sample_direction(normal.as_vec3a(), [u, turn]),
                    _ => direction_from(point, Cone::SPHERE)?,
                };
                let cosine = direction.dot(normal.as_vec3a());
                let offset = 1e-9 * (1.0 + point.abs().element_sum()).copysign(cosine.into());
                let flux = light.projected(cosine) * (light.area as f32 / pdf);
                (Ray::new(point + normal * offset, direction), flux)
            }
            Self::Flames(flames) => {
                let (pick, place) = sampler.flame_near(s);
                let point = flames.sample(media, time, pick, place)?;
                let (direction, pdf) = direction_from(point.position, Cone::SPHERE)?;
                (fire_filter, flame_pdf) =
                    (Some(point.extinction_ratio), point.solid_angle_pdf(1.0));
                let flux = point.source * (point.extinction / (point.pdf * pdf));
                (Ray::new(point.position, direction), flux)
            }
        };
        let ray = Ray { time, ..ray };
        (flux.is_finite() && flux != Rgb::ZERO).then_some(Emission {
            ray,
            flux,
            fire_filter,
            flame_pdf,
        })
    }
}
