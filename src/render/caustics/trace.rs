//! Photons on their way through glass and off mirrors.

use std::ops::Range;

use glam::{DVec3, Vec3A};

use super::sources::{Source, Sources};
use crate::geom::Span;
use crate::optics::{Rgb, is_sharp, mean};
use crate::render::interior::Interior;
use crate::render::medium::{self, Probe};
use crate::render::point::SurfacePoint;
use crate::render::ray::Ray;
use crate::render::sampler::Sampler;
use crate::render::stage::Stage;

/// Photons that keep less of their flux than this play Russian roulette,
const FAINT: f32 = 0.02;
/// and so do all after this many bounces, or a hall of mirrors would fill the memory.
const MANY_BOUNCES: u32 = 16;
/// Grazing light is counted as if it came at this cosine, since it has no bound.
const GRAZING: f32 = 0.02;

/// A stretch of a photon's way, after at least one bounce.
#[derive(Clone, Copy)]
pub struct Leg {
    /// The photon's, among those of its source.
    pub number: u32,
    /// The flux that it would stand for if it were the only photon.
    pub flux: Rgb,
    pub direction: Vec3A,
    pub bounces: u32,
}

#[derive(Default)]
pub struct Trails {
    /// With the place and its normal. The flux is per area across the ray.
    pub landings: Vec<(Leg, DVec3, Vec3A)>,
    /// With the ray's origin, a medium's number and the part of the ray that is in its box.
    pub beams: Vec<(Leg, DVec3, usize, Span)>,
}

struct Photon {
    number: u32,
    sampler: Sampler,
    flux: Rgb,
    /// The share of that which is left.
    throughput: Rgb,
    /// As for a path from the camera.
    odds: Rgb,
    interior: Interior,
}

/// Follows the photons with these numbers until they scatter broadly.
pub fn trace(
    stage: &Stage,
    sources: &Sources,
    source: &Source,
    key: u64,
    numbers: Range<u32>,
) -> Trails {
    let emitted = numbers.filter_map(|number| {
        let mut sampler = Sampler::new(key, number);
        let (ray, flux) = sources.emit(source, &mut sampler)?;
        let probe = Probe::free(ray, &mut sampler);
        let (one, interior) = (Rgb::ONE, Interior::default());
        Some((Photon { number, sampler, flux, throughput: one, odds: one, interior }, probe))
    });
    let (mut photons, mut probes): (Vec<_>, Vec<_>) = emitted.unzip();
    let mut trails = Trails::default();
    // The vertex that the light is for takes the last bounce.
    for bounces in 0..stage.bounces {
        let hits = stage.surfaces.limit(&mut probes);
        let flights = medium::fly(&stage.media, &mut probes);
        let mut alive = 0;
        for (index, (flight, hit)) in flights.iter().zip(hits).enumerate() {
            let (photon, probe) = (&mut photons[index], &mut probes[index]);
            photon.odds *= flight.odds;
            photon.odds /= mean(photon.odds).max(f32::MIN_POSITIVE);
            let ray = probe.ray;
            for (index, medium) in stage.media.iter().enumerate().filter(|_| bounces > 0) {
                let chord = medium.chord(&ray, probe.limit);
                trails.beams.extend(
                    chord.map(|chord| (photon.leg(&ray, bounces), ray.origin, index, chord.span)),
                );
            }
            let Some(hit) = hit.filter(|_| flight.medium.is_none()) else { continue };
            let (point, colour) = photon.interior.meet(&stage.surfaces, &ray, hit, &photon.sampler);
            photon.throughput *= photon.interior.transmittance(hit.distance);
            let sharp = point.bsdf.gloss.map(|(_, slope)| is_sharp(slope));
            if bounces > 0 && (point.bsdf.albedo != Rgb::ZERO || sharp == Some(false)) {
                let mut leg = photon.leg(&ray, bounces);
                leg.flux /= ray.direction.dot(point.normal).abs().max(GRAZING);
                trails.landings.push((leg, point.position, point.normal));
            }
            photon.flux *= colour;
            if sharp == Some(true)
                && (bounces > 0 || sources.targets.cover(point.position))
                && photon.go_on(&point, bounces, probe)
            {
                photons.swap(alive, index);
                probes.swap(alive, index);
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
    fn leg(&self, ray: &Ray, bounces: u32) -> Leg {
        let flux = self.flux * self.throughput * self.odds;
        Leg { number: self.number, flux, direction: ray.direction, bounces }
    }

    /// Aims `probe` along the photon's next ray, unless it is absorbed.
    #[inline]
    fn go_on(&mut self, point: &SurfacePoint, depth: u32, probe: &mut Probe) -> bool {
        let ([u, turn, flight, roulette], incoming) =
            (self.sampler.scattering(depth), probe.ray.direction);
        let gloss = point.bsdf.gloss(point.outward, incoming);
        let Some(bounce) =
            gloss.and_then(|gloss| gloss.sample([u, turn], self.sampler.parts(depth)[1]))
        else {
            return false;
        };
        // A normal for shading bends light one way as it does the other only with this (Veach 1997).
        let slant =
            |direction: Vec3A| (direction.dot(point.outward) / direction.dot(point.normal)).abs();
        self.throughput *=
            bounce.weight * (slant(incoming) / slant(bounce.direction)).min(1.0 / GRAZING);
        let most = if depth < MANY_BOUNCES { 1.0 } else { 0.9 };
        let survival = (self.throughput.max_element() / FAINT).min(most);
        if roulette >= survival {
            return false;
        }
        self.throughput /= survival;
        self.interior.leave(point, bounce.direction);
        probe.ray = point.ray(bounce.direction);
        probe.budget = medium::optical_depth(flight);
        probe.key = self.sampler.key();
        true
    }
}
