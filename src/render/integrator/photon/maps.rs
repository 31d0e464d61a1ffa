//! One round's photon maps, and the radii of their kernels.

use std::f32::consts::PI;

use glam::{DVec3, Vec3};
use rayon::prelude::*;

use super::estimates::{Estimates, packed};
use super::sources::{Scope, Sources};
use super::trace::{Beam, Recorder};
use super::tree::{Photon, Tree};
use crate::math::random::Random;
use crate::render::light::power_heuristic;
use crate::render::medium::Medium;
use crate::render::sampler::Sampler;
use crate::render::scene::Scene;
use crate::render::transport::WAVE;
use crate::render::transport::light_walk::{Source, walk};

/// Beams in smoke become at most about this many points for each photon.
const POINTS_PER_PHOTON: f64 = 1.0;
/// In pixels: the radii of caustic and of bounced photons.
const RADII: [f64; 2] = [1.75, 4.5];
/// That of a diffused caustic photon, over the root of the image's width. Its light is smooth, and
/// paths cannot help.
const DIFFUSED_RADIUS: f64 = 0.55;
/// So many of those are followed for each square of the image as wide as that radius.
const DIFFUSED_PHOTONS: f64 = 100.0;
/// Where this many photons fall within a kernel, they and paths have equal MIS weights.
const EQUAL_WEIGHT_PHOTONS: f32 = 2.0;

#[derive(Clone, Copy)]
pub struct Round {
    pub number: u32,
    pub photons: u32,
    /// Multiplies the radii.
    pub blur: f64,
}

/// How a photon has come, which decides its radius. In Heckbert's notation:
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// L S+.
    Caustic,
    /// L S+ D (S|D)*.
    DiffusedCaustic,
    /// L D (S|D)*.
    Bounced,
}

pub struct Maps<'a> {
    pub(super) scene: &'a Scene,
    pub(super) sources: &'a Sources<'a>,
    round: Round,
    /// The radius of each [`Kind`] as the camera sees it, in radians.
    angles: [f64; 3],
    /// The share of the caustic photons that are followed past a non-specular bounce.
    pub(super) diffused_share: f32,
    pub estimates: Estimates,
}

impl<'a> Maps<'a> {
    pub fn new(scene: &'a Scene, sources: &'a Sources, round: Round) -> Self {
        // As if the image had one pixel for each photon.
        let coarseness =
            (scene.camera.size().as_dvec2().element_product() / f64::from(round.photons)).sqrt();
        let (size, pixel) =
            (scene.camera.size().as_dvec2() / coarseness, scene.surfaces.pixel_angle * coarseness);
        let ([caustic, bounced], diffused) = (RADII, DIFFUSED_RADIUS * size.max_element().sqrt());
        let angles = [caustic, diffused, bounced].map(|pixels| pixels * round.blur * pixel);
        let diffused_share =
            ((DIFFUSED_PHOTONS / (diffused * diffused)) as f32).min(sources.diffused_share);
        let empty =
            Self { scene, sources, round, angles, diffused_share, estimates: Estimates::default() };
        let (photons, beams) = empty.trace();
        let (on_surfaces, in_smoke) =
            rayon::join(|| Tree::new(photons), || empty.points_along(beams));
        Self { estimates: Estimates { on_surfaces, in_smoke }, ..empty }
    }

    fn trace(&self) -> (Vec<Vec<Photon>>, Vec<Vec<Beam>>) {
        let scene = self.scene;
        // Photons must land where paths meet a moving surface, which is in mid-exposure.
        let spans_exposure = self.sources.scope == Scope::All
            && scene.media.iter().any(Medium::moves)
            && !scene.surfaces.any_moves();
        let jobs = (0..).zip(&self.sources.senders).flat_map(|(number, sender)| {
            let count = (self.round.photons as f32 * sender.share).ceil() as u32;
            let key = Random::keyed(&[scene.photon_key(), number, self.round.number.into()]).bits();
            (0..count).step_by(WAVE).map(move |first| (sender, key, first, count))
        });
        let recorded =
            jobs.collect::<Vec<_>>().into_par_iter().map(|(sender, key, first, count)| {
                let source = Source {
                    light: sender.light,
                    aim: &sender.aim(&self.sources.targets),
                    spans_exposure,
                };
                let mut recorder = Recorder::new(self, sender, count);
                let samplers = (first..count).take(WAVE).map(|number| Sampler::new(key, number));
                walk(scene, &source, samplers, &mut recorder);
                (recorder.photons, recorder.beams)
            });
        recorded.unzip()
    }

    /// Whether photons bring the light that comes straight from a source to a specular surface here.
    #[inline]
    pub fn are_aimed_at(&self, position: DVec3) -> bool {
        self.sources.targets.contain(position)
    }

    /// Of the kernel in which a surface takes in bounced photons, in m².
    #[inline]
    pub fn kernel_area(&self, position: DVec3) -> f32 {
        let radius = self.radius(position, Kind::Bounced) as f32;
        PI * radius * radius
    }

    /// Roughly the photons per m² that come here straight from the lamps, to bounce.
    #[inline]
    pub fn first_bounce_density(&self, position: DVec3) -> f32 {
        self.round.photons as f32 * self.sources.first_bounce_density(position)
    }

    /// The photons' MIS weight for light that first bounces where they have this density, and ends
    /// in a kernel of this area. The pdfs are those that diffuse surfaces would give.
    #[inline]
    pub fn mis_weight(density: f32, kernel_area: f32) -> f32 {
        1.0 - power_heuristic(EQUAL_WEIGHT_PHOTONS, density * kernel_area)
    }

    /// Roughly the MIS weight that is left to a path after a surface here.
    #[inline]
    pub fn path_weight(&self, position: DVec3) -> f32 {
        if self.sources.bring_all {
            1.0 - Self::mis_weight(self.first_bounce_density(position), self.kernel_area(position))
        } else {
            1.0
        }
    }

    /// A photon's place and radius. Places count from the camera, where single precision is best.
    #[inline]
    pub(super) fn ball(&self, position: DVec3, radius: f64) -> [f32; 4] {
        (position - self.scene.camera.position).extend(radius).as_vec4().into()
    }

    /// What is beside the camera may still be seen from afar, in a mirror.
    #[inline]
    pub(super) fn radius(&self, position: DVec3, kind: Kind) -> f64 {
        let camera = &self.scene.camera;
        let least = camera.focus.distance(camera.position) / 3.0;
        self.angles[kind as usize] * position.distance(camera.position).max(least)
    }

    /// Evenly spaced points stand for each beam, so that thin smoke shows it as well as thick.
    fn points_along(&self, beams: Vec<Vec<Beam>>) -> Option<Tree> {
        // Diffused light is smooth, and needs fewer.
        let sparseness = |beam: &Beam| if beam.kind == Kind::DiffusedCaustic { 4.0 } else { 1.0 };
        let lengths =
            beams.iter().flatten().map(|beam| (beam.span[1] - beam.span[0]) / sparseness(beam));
        let spacing = lengths.sum::<f64>() / (POINTS_PER_PHOTON * f64::from(self.round.photons));
        let points = |beam: Beam| {
            let (medium, [from, to]) = (&self.scene.media[beam.medium], beam.span);
            let spacing =
                (spacing * sparseness(&beam)).max(self.radius(beam.ray.at(from), Kind::Caustic));
            // A small diffused photon beside the camera would show as a bright disc.
            let least = if beam.kind == Kind::DiffusedCaustic {
                self.radius(self.scene.camera.focus, beam.kind)
            } else {
                0.0
            };
            let distances =
                (0..).map(move |step| from + (f64::from(step) + f64::from(beam.shift)) * spacing);
            distances.take_while(move |&distance| distance < to).filter_map(move |distance| {
                let position = beam.ray.at(distance);
                let (extinction, albedo) = medium.smoke_at(position, beam.ray.time);
                (extinction > 0.0).then(|| Photon {
                    ball: self.ball(position, self.radius(position, beam.kind).max(least)),
                    flux: (beam.flux * spacing as f32 * beam.interior.transmittance(distance))
                        .into(),
                    direction: beam.ray.direction.into(),
                    normal_or_medium: Vec3::new(extinction, beam.medium as f32, packed(albedo)),
                    bounces: beam.bounces,
                    group: beam.group,
                })
            })
        };
        Tree::new(
            beams
                .into_par_iter()
                .map(|beams| beams.into_iter().flat_map(points).collect())
                .collect(),
        )
    }
}
