//! Where photons start, and how many each light sends.

use glam::DVec3;

use super::targets::{Cones, Targets, on_disc};
use crate::math::random::Random;
use crate::optics::{Rgb, mean};
use crate::render::flames::Flames;
use crate::render::lamps::{Bulb, Emitter, Environment, Lamp};
use crate::render::ray::Ray;
use crate::render::sampler::Sampler;
use crate::render::sky::Sun;
use crate::render::stage::Stage;

/// The photons that measure a source's power.
const SCOUTS: u32 = 256;
/// This share of the photons is split evenly, and the rest by power.
const EVEN_SHARE: f32 = 0.2;

pub struct Sources<'a> {
    stage: &'a Stage,
    pub targets: Targets,
    /// Each with its share of the photons.
    pub all: Vec<(Source<'a>, f32)>,
}

pub enum Source<'a> {
    Sun(&'a Sun),
    Environment(&'a Environment),
    Bulb(&'a Bulb, Cones),
    Emitter(&'a Emitter),
    Flames(&'a Flames),
}

impl<'a> Sources<'a> {
    /// `None` if there can be no caustic.
    pub fn new(stage: &'a Stage) -> Option<Self> {
        let targets =
            Some(Targets::new(stage)).filter(|targets| !targets.is_empty() && stage.bounces > 1)?;
        let lamps = stage.lamps.all.iter().filter_map(|lamp| match lamp {
            Lamp::Bulb(bulb) => {
                let cones = targets.cones(bulb.position, bulb.radius);
                let narrow = bulb.beam.solid_angle() < cones.solid_angle();
                Some(Source::Bulb(
                    bulb,
                    if narrow { Cones::new(vec![(bulb.beam, 1.0)]) } else { cones },
                ))
            }
            Lamp::Panel(emitter) | Lamp::Solid(emitter, _) => Some(Source::Emitter(emitter)),
            Lamp::Environment(environment) => {
                (environment.bright_irradiance > 0.0).then_some(Source::Environment(environment))
            }
        });
        let all = lamps
            .chain(stage.sun.iter().map(Source::Sun))
            .chain(stage.flames.iter().map(Source::Flames));
        let mut sources = Self { stage, all: all.map(|source| (source, 0.0)).collect(), targets };
        let powers: Vec<f32> =
            sources.all.iter().map(|(source, _)| sources.power(source)).collect();
        let (total, count) =
            (powers.iter().sum::<f32>().max(f32::MIN_POSITIVE), powers.len() as f32);
        for ((_, share), power) in sources.all.iter_mut().zip(powers) {
            *share = EVEN_SHARE / count + (1.0 - EVEN_SHARE) * power / total;
        }
        (!sources.all.is_empty()).then_some(sources)
    }

    /// A photon's first ray, and the flux that it would stand for if it were the only one.
    #[inline]
    pub fn emit(&self, source: &Source, sampler: &mut Sampler) -> Option<(Ray, Rgb)> {
        let [u, turn, s, t] = sampler.camera();
        match *source {
            Source::Sun(sun) => {
                let (ray, density) = self.targets.parallel(-sun.disc.sample([s, t]), [u, turn])?;
                Some((ray, sun.strength / density))
            }
            Source::Environment(environment) => {
                let arrival = environment.arrival([s, t])?;
                let (ray, density) = self.targets.parallel(-arrival.direction, [u, turn])?;
                Some((ray, arrival.light / density))
            }
            Source::Bulb(bulb, ref cones) => {
                let (direction, density) = cones.sample([u, turn])?;
                let origin = bulb.position + on_disc(direction, [s, t]) * bulb.radius;
                Some((Ray { origin, direction }, bulb.intensity(direction) / density))
            }
            Source::Emitter(emitter) => {
                let (point, normal) = emitter.point([s, t, sampler.light(0)[0]]);
                let (Ray { direction, .. }, density) = self.leave(point, [u, turn])?;
                let cosine = direction.dot(normal.as_vec3a());
                let lift = 1e-9 * (1.0 + point.abs().element_sum()).copysign(cosine.into());
                let flux = emitter.projected(cosine) * (emitter.area as f32 / density);
                Some((Ray { origin: point + normal * lift, direction }, flux))
            }
            Source::Flames(flames) => {
                let spark = flames.sample(&self.stage.media, sampler.spark_near(s))?;
                let (ray, density) = self.leave(spark.position, [u, turn])?;
                Some((ray, spark.emission / (spark.chance * density)))
            }
        }
        .filter(|(_, flux)| *flux != Rgb::ZERO)
    }

    /// A ray toward the targets, and its density.
    #[inline]
    fn leave(&self, origin: DVec3, point: [f32; 2]) -> Option<(Ray, f32)> {
        let (direction, density) = self.targets.cones(origin, 0.0).sample(point)?;
        Some((Ray { origin, direction }, density))
    }

    /// Roughly the flux that it sends to glossy surfaces.
    fn power(&self, source: &Source) -> f32 {
        let surfaces = &self.stage.surfaces;
        let landed = (0..SCOUTS).filter_map(|number| {
            let (ray, flux) =
                self.emit(source, &mut Sampler::new(Random::keyed(&[1]).bits(), number))?;
            surfaces.finish(&surfaces.hit(&ray)?).material.slope().map(|_| mean(flux))
        });
        landed.sum()
    }
}
