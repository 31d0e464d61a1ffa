//! Light that glass and mirrors have passed on, found by following photons from its source.
//!
//! A caustic is light that meets only sharp gloss between its source and its first broad scattering.
//! Paths from the camera leave exactly that light out, and look it up here at each broad vertex, on a
//! surface or in smoke. So it is counted once, and shows in mirrors and through glass too.

mod map;
mod sources;
mod targets;
mod trace;

use glam::{DVec3, Vec3A};
use rayon::prelude::*;

use super::point::SurfacePoint;
use super::ray::Ray;
use super::stage::Stage;
use super::tracer::WAVE;
use crate::math::random::Random;
use crate::optics::{Rgb, henyey_greenstein};
use map::{Map, Photon};
pub use sources::Sources;
use targets::Targets;
use trace::{Leg, Trails};

/// A photon's radius in the first round: in pixels where the camera has an image of it,
const FINE_RADIUS: f64 = 2.0;
/// and in radians from the camera for paths that have scattered broadly.
const COARSE_RADIUS: f64 = 0.03;
/// Those paths see only the first photons of a round: one in so many, within these bounds.
const COARSE_PHOTONS: [u32; 3] = [64, 1024, 8192];
/// The radius falls as the round's number to this power, which balances blur against noise.
const SHRINKING: f64 = -1.0 / 6.0;
/// A photon counts only on surfaces whose normals agree with its own by this cosine.
const ALIKE: f32 = 0.7;
/// Beams in smoke become about this many points for each photon.
const POINTS_PER_PHOTON: f64 = 2.0;

pub struct Caustics<'a> {
    targets: &'a Targets,
    /// The maps are measured from the camera, where single precision is best.
    eye: DVec3,
    /// Fine, and then coarse.
    on_surfaces: [Option<Map>; 2],
    in_smoke: [Option<Map>; 2],
}

/// One job's trails, and how many photons its source sends for the fine maps and for the coarse.
type Batch = (Trails, [u32; 2]);

impl<'a> Caustics<'a> {
    pub fn new(stage: &Stage, sources: &'a Sources, photons: u32, round: u32) -> Self {
        let [thinning, fewest, most] = COARSE_PHOTONS;
        let totals = [photons, (photons / thinning).clamp(fewest, most).min(photons)];
        let jobs = (0..).zip(&sources.all).flat_map(|(number, (source, share))| {
            let counts = totals.map(|total| (total as f32 * share).ceil() as u32);
            let key = Random::keyed(&[stage.photon_key(), number, round.into()]).bits();
            let waves = (0..counts[0]).step_by(WAVE);
            waves.map(move |first| {
                (source, key, first..(first + WAVE as u32).min(counts[0]), counts)
            })
        });
        let batches: Vec<Batch> = (jobs.collect::<Vec<_>>().into_par_iter())
            .map(|(source, key, numbers, counts)| {
                (trace::trace(stage, sources, source, key, numbers), counts)
            })
            .collect();

        let shrunk = libm::pow(f64::from(round + 1), SHRINKING);
        let fine = FINE_RADIUS * stage.surfaces.pixel_angle;
        let [fine, coarse] = [(0, fine), (1, COARSE_RADIUS.max(fine))].map(|(level, angle)| {
            Scale { stage, level, angle: angle * shrunk, photons: totals[level] }
        });
        let (on_surfaces, in_smoke) = rayon::join(
            || rayon::join(|| fine.landed(&batches), || coarse.landed(&batches)).into(),
            || {
                rayon::join(|| fine.strewn(&batches, round), || coarse.strewn(&batches, round))
                    .into()
            },
        );
        Self { targets: &sources.targets, eye: stage.camera.position, on_surfaces, in_smoke }
    }

    /// Whether photons bring the light that comes straight from a source to sharp gloss here.
    #[inline]
    pub fn cover(&self, position: DVec3) -> bool {
        self.targets.cover(position)
    }

    /// The radiance that a surface scatters, of photons with fewer than `bounces`. `scattering` is
    /// its function times the cosine, for light from a direction.
    #[inline]
    pub fn at(
        &self,
        point: &SurfacePoint,
        coarse: bool,
        bounces: u32,
        scattering: impl Fn(Vec3A) -> Rgb,
    ) -> Rgb {
        self.on_surfaces[usize::from(coarse)].as_ref().map_or(Rgb::ZERO, |map| {
            map.at(point.position - self.eye, |photon| {
                let counts = photon.bounces < bounces
                    && point.normal.dot(photon.matter.into()).abs() > ALIKE;
                if counts { photon.flux * scattering(-photon.direction) } else { Rgb::ZERO }
            })
        })
    }

    /// The same that smoke adds to a ray, undimmed.
    #[inline]
    pub fn along(&self, ray: &Ray, limit: f64, coarse: bool, bounces: u32) -> Rgb {
        self.in_smoke[usize::from(coarse)].as_ref().map_or(Rgb::ZERO, |map| {
            map.along(&Ray { origin: ray.origin - self.eye, ..*ray }, limit, |photon| {
                let phase =
                    henyey_greenstein(photon.matter[0], -photon.direction.dot(ray.direction));
                photon.flux * (phase * f32::from(photon.bounces < bounces))
            })
        })
    }
}

/// How the fine maps, or the coarse, are made.
struct Scale<'a> {
    stage: &'a Stage,
    level: usize,
    /// A photon's radius over its distance from the camera.
    angle: f64,
    photons: u32,
}

impl Scale<'_> {
    fn landed(&self, batches: &[Batch]) -> Option<Map> {
        let photons = batches.iter().flat_map(|(trails, counts)| {
            let count = counts[self.level];
            let landings = trails.landings.iter();
            landings.filter(move |(leg, ..)| leg.number < count).map(
                move |&(leg, position, normal)| {
                    self.photon(&leg, position, leg.flux / count as f32, normal.into())
                },
            )
        });
        Map::new(&photons.collect::<Vec<_>>())
    }

    /// Evenly spaced points stand for each beam, so that thin smoke shows it as well as thick.
    fn strewn(&self, batches: &[Batch], round: u32) -> Option<Map> {
        let beams = |(trails, counts): &Batch| -> Vec<_> {
            trails
                .beams
                .iter()
                .filter(|(leg, ..)| leg.number < counts[self.level])
                .copied()
                .collect()
        };
        let length: f64 = batches.iter().flat_map(beams).map(|(.., [from, to])| to - from).sum();
        let spacing = length / (POINTS_PER_PHOTON * f64::from(self.photons));
        let points = batches.par_iter().flat_map_iter(|batch| {
            beams(batch).into_iter().flat_map(move |(leg, origin, index, [from, to])| {
                let (medium, ray) =
                    (&self.stage.media[index], Ray { origin, direction: leg.direction });
                let spacing = spacing.max(self.radius(ray.at(from)));
                let shift = Random::keyed(&[leg.number, leg.bounces, round].map(u64::from)).unit();
                let flux = leg.flux
                    * medium.tint
                    * medium.albedo
                    * (spacing as f32 / batch.1[self.level] as f32);
                let distances =
                    (0..).map(move |step| from + (f64::from(step) + f64::from(shift)) * spacing);
                distances.take_while(move |&distance| distance < to).filter_map(move |distance| {
                    let (position, matter) = (ray.at(distance), [medium.anisotropy, 0.0, 0.0]);
                    let extinction = medium.extinction(position);
                    (extinction > 0.0)
                        .then(|| self.photon(&leg, position, flux * extinction, matter))
                })
            })
        });
        Map::new(&points.collect::<Vec<_>>())
    }

    #[inline]
    fn photon(&self, leg: &Leg, position: DVec3, flux: Rgb, matter: [f32; 3]) -> Photon {
        let ball = (position - self.stage.camera.position).extend(self.radius(position)).as_vec4();
        Photon { ball, flux, direction: leg.direction, matter, bounces: leg.bounces }
    }

    /// What is beside the camera may still be seen from afar, in a mirror.
    #[inline]
    fn radius(&self, position: DVec3) -> f64 {
        let camera = &self.stage.camera;
        let least = 0.25 * camera.focus.distance(camera.position);
        self.angle * position.distance(camera.position).max(least)
    }
}
