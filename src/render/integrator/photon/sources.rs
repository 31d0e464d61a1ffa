//! Where photons start, and how many each light sends.

use std::f32::consts::PI;

use glam::{DVec3, Vec3A};

use super::targets::{Cones, Targets, on_disc};
use crate::math::random::Random;
use crate::optics::{Cone, Rgb, mean};
use crate::render::light::flames::Flames;
use crate::render::light::sky::Sun;
use crate::render::light::{Bulb, Emitter, Environment, Lamp};
use crate::render::ray::Ray;
use crate::render::sampler::Sampler;
use crate::render::scene::Scene;
use crate::scene::material::Material;

/// The photons that measure a source's power.
const SCOUTS: u32 = 256;
/// This share of the photons is split evenly, and the rest by power.
const EVEN_SHARE: f32 = 0.2;

/// Aimed photons that miss cost little, and are made up for until there are this many times as many.
const MOST_RESENT: f32 = 8.0;

/// The light that photons bring.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    All,
    /// Only the caustic light that paths would not find, which leaves the sky to them.
    Needed,
}

pub struct Sources<'a> {
    scene: &'a Scene,
    pub(super) scope: Scope,
    /// The share of the strays to follow, for them to be no fainter than bounced photons need be.
    pub(super) worth_of_strays: f32,
    pub(super) targets: Targets,
    pub(super) senders: Vec<Sender<'a>>,
    /// Whether all light is the lamps', and no smoke is in the way.
    pub(super) bring_all: bool,
}

/// A light's photons of one kind.
pub struct Sender<'a> {
    source: Source<'a>,
    /// Whether they are for caustic light, rather than bounced.
    pub aimed: bool,
    /// Of a round's photons.
    pub share: f32,
}

enum Source<'a> {
    Sun(&'a Sun),
    /// With the dim parts of the environment, from these directions.
    Sky(Cone),
    Environment(&'a Environment),
    Bulb(&'a Bulb, Cones),
    Emitter(&'a Emitter),
    Flames(&'a Flames),
}

impl<'a> Sources<'a> {
    /// `None` if there is no such light.
    pub fn new(scene: &'a Scene, scope: Scope) -> Option<Self> {
        let bounced = scope == Scope::All;
        let targets = Targets::new(scene);
        let lamp = |lamp: &'a Lamp, aimed: bool| match lamp {
            Lamp::Bulb(bulb) => {
                let cones = targets.cones(bulb.position, bulb.radius);
                let narrower = aimed && cones.solid_angle() < bulb.beam.solid_angle();
                Some(Source::Bulb(
                    bulb,
                    if narrower { cones } else { Cones::new(vec![(bulb.beam, 1.0)]) },
                ))
            }
            Lamp::Panel(emitter) | Lamp::Solid(emitter, _) => Some(Source::Emitter(emitter)),
            Lamp::Environment(environment) => (aimed && environment.bright_irradiance > 0.0)
                .then_some(Source::Environment(environment)),
        };
        let lamps = |aimed: bool| scene.lamps.all.iter().filter_map(move |each| lamp(each, aimed));
        let others =
            scene.sun.iter().map(Source::Sun).chain(scene.flames.iter().map(Source::Flames));
        let floored = (scene.surfaces.ground.as_ref()).is_some_and(|ground| {
            !matches!(ground.material, Material::Glass { .. }) && scene.camera.position.z >= 0.0
        });
        let sky = Source::Sky(Cone { axis: Vec3A::Z, versine: if floored { 1.0 } else { 2.0 } });
        let skylit = !scene.sky.is_black() || scene.lamps.environment().is_some();
        let others = others.chain((skylit && scope == Scope::All).then_some(sky));
        let sender = |aimed: bool| move |source| Sender { source, aimed, share: 0.0 };
        let caustic = lamps(true).chain(others).filter(|_| !targets.is_empty()).map(sender(true));
        let senders = caustic.chain(lamps(false).filter(|_| bounced).map(sender(false))).collect();
        let bring_all = bounced && scene.daylight == 0.0 && scene.media.is_empty();
        let mut sources = Self { scene, scope, worth_of_strays: 1.0, targets, senders, bring_all };
        sources.share_out();
        (!sources.senders.is_empty() && scene.bounces > 1).then_some(sources)
    }

    /// The two kinds get equal shares.
    fn share_out(&mut self) {
        let (powers, yields): (Vec<f32>, Vec<f32>) =
            self.senders.iter().map(|sender| self.scout(sender)).unzip();
        let kinds = [false, true].map(|aimed| {
            let members = self.senders.iter().zip(&powers).filter(|member| member.0.aimed == aimed);
            members.fold((0.0, f32::MIN_POSITIVE), |(count, total), (_, power)| {
                (count + 1.0, total + power)
            })
        });
        let present = kinds.iter().filter(|(count, _)| *count > 0.0).count() as f32;
        let [(_, bounced), (_, caustic)] = kinds;
        self.worth_of_strays = (2.0 * caustic / bounced).clamp(0.05, 1.0);
        for ((sender, power), useful) in self.senders.iter_mut().zip(powers).zip(yields) {
            let (count, total) = kinds[usize::from(sender.aimed)];
            sender.share = (EVEN_SHARE / count + (1.0 - EVEN_SHARE) * power / total) / present;
            if sender.aimed && useful > 0.0 {
                sender.share *= useful.recip().min(MOST_RESENT);
            }
        }
    }

    /// Roughly the share of a round's photons that come here to bounce, per m².
    #[inline]
    pub(super) fn crowd(&self, position: DVec3) -> f32 {
        let crowds = self.senders.iter().filter(|sender| !sender.aimed).map(|sender| {
            let (centre, reach, solid_angle) = match sender.source {
                Source::Bulb(bulb, _) => (bulb.position, bulb.radius, bulb.beam.solid_angle()),
                Source::Emitter(emitter) => (emitter.centre, emitter.reach, 4.0 * PI),
                _ => return 0.0,
            };
            sender.share
                / (solid_angle * (centre.distance_squared(position) + reach * reach) as f32)
        });
        crowds.sum()
    }

    /// A photon's first ray, and the flux that it would stand for if it were the only one.
    #[inline]
    pub(super) fn emit(&self, sender: &Sender, sampler: &mut Sampler) -> Option<(Ray, Rgb)> {
        let [u, turn, s, t] = sampler.camera();
        let (ray, flux) = match sender.source {
            Source::Sun(sun) => {
                let (ray, pdf) = self.targets.parallel(-sun.disc.sample([s, t]), [u, turn])?;
                (ray, sun.strength / pdf)
            }
            Source::Sky(cone) => {
                let from = cone.sample([s, t]);
                let (ray, pdf) = self.targets.parallel(-from, [u, turn])?;
                let dim = self.scene.lamps.environment().map(|panorama| panorama.look(from));
                let dim = dim.filter(|&(_, aimed)| aimed == 0.0).map_or(Rgb::ZERO, |seen| seen.0);
                (ray, (self.scene.sky.radiance(from) + dim) * (cone.solid_angle() / pdf))
            }
            Source::Environment(environment) => {
                let arrival = environment.arrival([s, t])?;
                let (ray, pdf) = self.targets.parallel(-arrival.direction, [u, turn])?;
                (ray, arrival.light / pdf)
            }
            Source::Bulb(bulb, ref cones) => {
                let (direction, pdf) = cones.sample([u, turn])?;
                let origin = bulb.position + on_disc(direction, [s, t]) * bulb.radius;
                (Ray::new(origin, direction), bulb.intensity(direction) / pdf)
            }
            Source::Emitter(emitter) => {
                let (point, normal) = emitter.point([s, t, sampler.light(0)[0]]);
                let (direction, pdf) = if sender.aimed {
                    self.targets.cones(point, 0.0).sample([u, turn])?
                } else {
                    let spread = emitter.spread(normal.as_vec3a());
                    let direction = spread.sample([u, turn]);
                    (direction, spread.pdf(direction))
                };
                let cosine = direction.dot(normal.as_vec3a());
                let lift = 1e-9 * (1.0 + point.abs().element_sum()).copysign(cosine.into());
                let flux = emitter.projected(cosine) * (emitter.area as f32 / pdf);
                (Ray::new(point + normal * lift, direction), flux)
            }
            Source::Flames(flames) => {
                let spark = flames.sample(&self.scene.media, sampler.spark_near(s))?;
                let (direction, pdf) = self.targets.cones(spark.position, 0.0).sample([u, turn])?;
                (Ray::new(spark.position, direction), spark.emission / (spark.chance * pdf))
            }
        };
        (flux.is_finite() && flux != Rgb::ZERO).then_some((ray, flux))
    }

    /// Roughly the flux that it sends to the surfaces that it is for, and the share of its photons
    /// that reach them.
    fn scout(&self, sender: &Sender) -> (f32, f32) {
        let (surfaces, key) = (&self.scene.surfaces, Random::keyed(&[1]).bits());
        let landed = (0..SCOUTS).filter_map(|number| {
            let (ray, flux) = self.emit(sender, &mut Sampler::new(key, number))?;
            let glossy = surfaces.finish(&surfaces.hit(&ray)?).material.alpha().is_some();
            (glossy || !sender.aimed).then(|| mean(flux))
        });
        landed
            .fold((0.0, 0.0), |(power, useful), flux| (power + flux, useful + 1.0 / SCOUTS as f32))
    }
}
