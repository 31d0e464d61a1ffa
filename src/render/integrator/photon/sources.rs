//! Which lights send photons, and how many each sends.

use glam::DVec3;

use super::targets::caustic_targets;
use crate::math::random::Random;
use crate::optics::mean;
use crate::par;
use crate::render::light::{EmissionGuide, Light, Moments, Targets};
use crate::render::sampler::Sampler;
use crate::render::scene::Scene;

/// The pilot photons that measure a light's power.
const PILOT_PHOTONS: u32 = 256;
/// This share of the photons is split evenly, and the rest by power.
const EVEN_SHARE: f32 = 0.2;
/// Aimed photons that miss cost little, and are made up for until there are this many times as many.
const MOST_RESENT: f32 = 8.0;
/// The photon density that the lamps cause is estimated from at most so many clusters of them.
const CLUSTERS: usize = 16;

/// The light that photons bring.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// Caustic and bounced light, through any number of bounces.
    All,
    /// Only caustic light as far as its first non-specular vertex, and not the sky's.
    DirectCaustics,
}

pub struct Sources<'a> {
    pub(super) scope: Scope,
    pub(super) targets: Targets,
    pub(super) senders: Vec<PhotonSource<'a>>,
    /// The share of the diffused caustic photons to follow, for them to be no fainter than bounced
    /// ones need be.
    pub(super) diffused_share: f32,
    /// Whether all light is the lamps', and no smoke is in the way.
    pub(super) bring_all: bool,
    clusters: Vec<Cluster>,
}

/// A light's photons of one kind.
pub struct PhotonSource<'a> {
    pub light: Light<'a>,
    /// Whether they are for caustic light, rather than bounced.
    pub is_caustic: bool,
    /// Of a round's photons.
    pub share: f32,
}

/// Neighbouring lamps that send bounced photons.
struct Cluster {
    centre: DVec3,
    radius_squared: f64,
    /// The share of a round's photons per steradian.
    intensity: f64,
}

impl PhotonSource<'_> {
    pub fn aim<'a>(&'a self, targets: &'a Targets) -> EmissionGuide<'a> {
        if self.is_caustic { self.light.aim_at(targets) } else { EmissionGuide::Anywhere }
    }

    /// Roughly the flux that it sends to the surfaces that it is for, and the share of its photons
    /// that reach them.
    fn pilot(&self, scene: &Scene, targets: &Targets) -> (f32, f32) {
        let (aim, key) = (self.aim(targets), Random::keyed(&[1]).bits());
        let landed = (0..PILOT_PHOTONS).filter_map(|number| {
            let emission =
                self.light.emit(&scene.media, &aim, 0.0, &mut Sampler::new(key, number))?;
            let finish = scene.surfaces.finish(&scene.surfaces.hit(&emission.ray)?);
            (finish.material.alpha().is_some() || !self.is_caustic).then(|| mean(emission.flux))
        });
        landed.fold((0.0, 0.0), |(power, useful), flux| {
            (power + flux, useful + 1.0 / PILOT_PHOTONS as f32)
        })
    }
}

impl<'a> Sources<'a> {
    /// `None` if there is no such light.
    pub fn new(scene: &'a Scene, scope: Scope) -> Option<Self> {
        let (lights, targets, is_all) =
            (&scene.lights, caustic_targets(scene), scope == Scope::All);
        let environment =
            lights.sky.environment.as_ref().filter(|light| light.bright_irradiance > 0.0);
        let others = [
            environment.map(Light::Environment),
            lights.sun.as_ref().map(Light::Sun),
            lights.flames.as_ref().map(Light::Flames),
            (is_all && !lights.sky.is_black()).then_some(Light::Sky(&lights.sky)),
        ];
        let sender = |is_caustic: bool| move |light| PhotonSource { light, is_caustic, share: 0.0 };
        let caustic = lights.lamps_by_place().chain(others.into_iter().flatten());
        let caustic = caustic.filter(|_| !targets.is_empty()).map(sender(true));
        let senders: Vec<_> =
            caustic.chain(lights.lamps_by_place().filter(|_| is_all).map(sender(false))).collect();
        if senders.is_empty() || scene.bounces <= 1 {
            return None;
        }
        let bring_all = is_all && lights.daylight == 0.0 && scene.media.is_empty();
        let mut sources =
            Self { scope, targets, senders, diffused_share: 1.0, bring_all, clusters: Vec::new() };
        sources.share_out(scene);
        sources.cluster();
        Some(sources)
    }

    /// The two kinds get equal shares.
    fn share_out(&mut self, scene: &Scene) {
        let pilots =
            par::map(self.senders.len(), |at| self.senders[at].pilot(scene, &self.targets));
        let kinds = [false, true].map(|is_caustic| {
            let members =
                self.senders.iter().zip(&pilots).filter(|member| member.0.is_caustic == is_caustic);
            members.fold((0.0, f32::MIN_POSITIVE), |(count, total), (_, (power, _))| {
                (count + 1.0, total + power)
            })
        });
        let present = kinds.iter().filter(|(count, _)| *count > 0.0).count() as f32;
        let [(_, bounced), (_, caustic)] = kinds;
        self.diffused_share = (2.0 * caustic / bounced).clamp(0.05, 1.0);
        for (sender, (power, useful)) in self.senders.iter_mut().zip(pilots) {
            let (count, total) = kinds[usize::from(sender.is_caustic)];
            sender.share = (EVEN_SHARE / count + (1.0 - EVEN_SHARE) * power / total) / present;
            if sender.is_caustic && useful > 0.0 {
                sender.share *= useful.recip().min(MOST_RESENT);
            }
        }
    }

    fn cluster(&mut self) {
        let lamps: Vec<_> = self.senders.iter().filter(|sender| !sender.is_caustic).collect();
        let clusters = lamps.chunks(lamps.len().div_ceil(CLUSTERS).max(1)).map(|lamps| {
            let (mut moments, mut radius) = (Moments::default(), 0.0f64);
            for PhotonSource { light, share, .. } in lamps {
                let ball = light.ball().unwrap_or_default();
                moments.add(ball.0, f64::from(share / light.solid_angle().max(1e-20)));
                radius = radius.max(ball.1);
            }
            let radius_squared = moments.variance().element_sum() + radius * radius;
            Cluster { centre: moments.centre(), radius_squared, intensity: moments.weight }
        });
        self.clusters = clusters.collect();
    }

    /// Roughly the share of a round's photons that come here straight from a lamp to bounce, per m².
    #[inline]
    pub(super) fn first_bounce_density(&self, position: DVec3) -> f32 {
        let falloff =
            |cluster: &Cluster| cluster.centre.distance_squared(position) + cluster.radius_squared;
        self.clusters.iter().map(|cluster| cluster.intensity as f32 / falloff(cluster) as f32).sum()
    }
}
