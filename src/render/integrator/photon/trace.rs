//! Photons on their way through the scene.

use std::ops::Range;

use glam::{DVec3, Vec3A};

use super::maps::{Kind, Maps};
use super::sources::Sender;
use super::tree;
use crate::geom::Span;
use crate::optics::{Lobe, Rgb, Scatter, is_sharp, mean};
use crate::render::medium;
use crate::render::medium::{Medium, Probe};
use crate::render::ray::Ray;
use crate::render::sampler::Sampler;
use crate::render::scene::interior::Interior;
use crate::render::scene::point::SurfacePoint;

/// Until they scatter broadly, only photons that keep less of their flux play Russian roulette.
const FAINT: f32 = 0.02;
/// A photon leaves this many marks for sure, and then ever fewer and brighter ones. Thick smoke and
/// white rooms would fill the memory otherwise.
const SURE_MARKS: f32 = 4.0;
/// Grazing light is counted as if it came at this cosine, since it has no bound.
const GRAZING: f32 = 0.02;
/// The chance of the gloss, on a surface that has a matte part too.
const GLOSS_CHANCE: f32 = 0.125;

/// A photon's way through a medium's box.
#[derive(Clone, Copy)]
pub struct Beam {
    pub ray: Ray,
    pub span: Span,
    pub medium: usize,
    pub flux: Rgb,
    pub interior: Interior,
    pub bounces: u32,
    pub kind: Kind,
    /// A random number in [0, 1).
    pub shift: f32,
}

#[derive(Default)]
pub struct Trails {
    pub landings: Vec<tree::Photon>,
    pub beams: Vec<Beam>,
}

struct Photon {
    sampler: Sampler,
    flux: Rgb,
    /// The share of that which is left.
    throughput: Rgb,
    /// As for a path from the camera.
    mis_ratio: Rgb,
    interior: Interior,
    /// That of its first bounce, or infinite for caustic light.
    crowd: f32,
    kind: Kind,
    /// Its chance of being followed when it turns stray.
    straying: f32,
    marks: f32,
}

/// Follows the photons with these numbers, of the `count` that a sender sends.
pub fn trace(maps: &Maps, sender: &Sender, key: u64, numbers: Range<u32>, count: u32) -> Trails {
    let scene = maps.scene;
    let kind = if sender.aimed { Kind::Focused } else { Kind::Bounced };
    let emitted = numbers.filter_map(|number| {
        let mut sampler = Sampler::new(key, number);
        let (ray, flux) = maps.sources.emit(sender, &mut sampler)?;
        let probe = Probe::free(ray, &mut sampler);
        Some((Photon::new(sampler, flux / count as f32, kind, maps.strays), probe))
    });
    let (mut photons, mut probes): (Vec<_>, Vec<_>) = emitted.unzip();
    let mut trails = Trails::default();
    // The vertex that the light is for takes the last bounce.
    for bounces in 0..scene.bounces {
        let hits = scene.surfaces.limit(&mut probes);
        let flights = medium::fly(&scene.media, &mut probes);
        let mut alive = 0;
        for (index, (flight, hit)) in flights.iter().zip(hits).enumerate() {
            let (photon, probe) = (&mut photons[index], &mut probes[index]);
            photon.mis_ratio *= flight.mis_ratio;
            photon.mis_ratio /= mean(photon.mis_ratio).max(f32::MIN_POSITIVE);
            if bounces > 0 && sender.aimed {
                photon.mark_smoke(&scene.media, probe, bounces, &mut trails.beams);
            }
            photon.throughput *= photon.interior.transmittance(probe.limit);
            let goes_on = match (flight.medium, hit) {
                (Some(medium), _) => {
                    bounces > 0 && photon.scatter(&scene.media[medium], bounces, probe)
                }
                (None, Some(hit)) => {
                    let (point, colour) =
                        photon.interior.meet(&scene.surfaces, &probe.ray, hit, &photon.sampler);
                    if bounces > 0 {
                        trails.landings.extend(photon.land(
                            maps,
                            &point,
                            probe.ray.direction,
                            bounces,
                        ));
                    } else if !sender.aimed {
                        photon.crowd = maps.crowd(point.position);
                    }
                    photon.flux *= colour;
                    let sharp = (bounces == 0).then_some(sender.aimed);
                    (sharp != Some(true) || maps.cover(point.position))
                        && photon.bounce(&point, sharp, bounces, probe)
                }
                (None, None) => false,
            };
            if goes_on {
                photons.swap(alive, index);
                probes[alive] = probes[index];
                alive += 1;
            }
        }
        if alive == 0 {
            break;
        }
        photons.truncate(alive);
        probes.truncate(alive);
    }
    trails
}

impl Photon {
    #[inline]
    fn new(sampler: Sampler, flux: Rgb, kind: Kind, straying: f32) -> Self {
        let (throughput, mis_ratio, interior) = (Rgb::ONE, Rgb::ONE, Interior::default());
        Self {
            sampler,
            flux,
            throughput,
            mis_ratio,
            interior,
            crowd: f32::INFINITY,
            kind,
            straying,
            marks: 0.0,
        }
    }

    /// The flux of its next mark, unless that is left out.
    #[inline]
    fn mark(&mut self) -> Option<Rgb> {
        self.marks += 1.0;
        let chance = (SURE_MARKS / self.marks).min(1.0);
        (self.sampler.unit() < chance)
            .then(|| self.flux * self.throughput * self.mis_ratio / chance)
    }

    #[inline]
    fn mark_smoke(&mut self, media: &[Medium], probe: &Probe, bounces: u32, beams: &mut Vec<Beam>) {
        let (ray, interior, kind) = (probe.ray, self.interior, self.kind);
        for (index, medium) in media.iter().enumerate() {
            if let Some(span) = medium.chord(&ray, probe.limit).map(|chord| chord.span)
                && let Some(flux) = self.mark()
            {
                let shift = self.sampler.unit();
                beams.push(Beam { ray, span, medium: index, flux, interior, bounces, kind, shift });
            }
        }
    }

    #[inline]
    fn land(
        &mut self,
        maps: &Maps,
        point: &SurfacePoint,
        direction: Vec3A,
        bounces: u32,
    ) -> Option<tree::Photon> {
        let broad = point.bsdf.albedo != Rgb::ZERO
            || point.bsdf.gloss.is_some_and(|gloss| !is_sharp(gloss.1));
        let flux =
            broad.then(|| self.mark())?? * Maps::share(self.crowd, maps.disc(point.position));
        Some(tree::Photon {
            ball: maps.ball(point.position, maps.radius(point.position, self.kind)),
            flux: (flux / direction.dot(point.normal).abs().max(GRAZING)).into(),
            direction: direction.into(),
            matter: point.normal.into(),
            bounces,
        })
    }

    /// Aims `probe` along the photon's next ray, unless it is absorbed.
    #[inline]
    fn scatter(&mut self, medium: &Medium, depth: u32, probe: &mut Probe) -> bool {
        let [u, turn, flight, roulette] = self.sampler.scattering(depth);
        let phase = Scatter::Phase { forward: probe.ray.direction, anisotropy: medium.anisotropy };
        let origin: DVec3 = probe.ray.at(probe.limit);
        probe.ray = Ray::new(origin, phase.sample([u, turn]));
        self.survive(medium.albedo, true, [flight, roulette], probe)
    }

    /// The same on a surface. With `sharp` it takes only the parts that are, or are not.
    #[inline]
    fn bounce(
        &mut self,
        point: &SurfacePoint,
        sharp: Option<bool>,
        depth: u32,
        probe: &mut Probe,
    ) -> bool {
        let (incoming, bsdf) = (probe.ray.direction, &point.bsdf);
        let gloss = bsdf.gloss(point.outward, incoming);
        let gloss = gloss.filter(|gloss| sharp.is_none_or(|sharp| sharp == is_sharp(gloss.alpha)));
        let matte = bsdf.albedo != Rgb::ZERO && sharp != Some(true);
        let [pick, choice] = if gloss.is_some() { self.sampler.parts(depth) } else { [0.0; 2] };
        let (lobe, chance) = match (gloss, matte) {
            (None, false) => return false,
            (Some(gloss), false) => (Lobe::Gloss(gloss), 1.0),
            (Some(gloss), true) if pick < GLOSS_CHANCE => (Lobe::Gloss(gloss), GLOSS_CHANCE),
            (gloss, true) => {
                (Lobe::Matte(point.matte(&probe.ray).0), gloss.map_or(1.0, |_| 1.0 - GLOSS_CHANCE))
            }
        };
        let [u, turn, flight, roulette] = self.sampler.scattering(depth);
        let Some(bounce) = lobe.sample([u, turn], choice) else { return false };
        let (albedo, broad) = match lobe {
            // A coat dims its base as the camera's side sees it.
            Lobe::Matte(_) => (bsdf.matte(point.outward, -bounce.direction).1, true),
            Lobe::Gloss(gloss) => (Rgb::ONE, !is_sharp(gloss.alpha)),
        };
        // A normal for shading bends light one way as it does the other only with this (Veach 1997).
        let slant =
            |direction: Vec3A| (direction.dot(point.outward) / direction.dot(point.normal)).abs();
        let adjoint = (slant(incoming) / slant(bounce.direction)).min(1.0 / GRAZING);
        self.interior.leave(point, bounce.direction);
        probe.ray = point.ray(bounce.direction);
        self.survive(albedo * bounce.weight * (adjoint / chance), broad, [flight, roulette], probe)
    }

    #[inline]
    fn survive(
        &mut self,
        weight: Rgb,
        broad: bool,
        [flight, roulette]: [f32; 2],
        probe: &mut Probe,
    ) -> bool {
        let before = self.throughput.max_element();
        let kept = match self.kind {
            Kind::Focused if broad => {
                self.kind = Kind::Stray;
                before.max(0.25) / self.straying
            }
            Kind::Focused => FAINT,
            Kind::Stray | Kind::Bounced => before,
        };
        self.throughput *= weight;
        let survival = (self.throughput.max_element() / kept).min(1.0);
        self.throughput /= survival;
        probe.target_depth = medium::optical_depth(flight);
        probe.key = self.sampler.key();
        roulette < survival && self.throughput.max_element() > 0.0
    }
}
