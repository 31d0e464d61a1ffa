//! One round's photons, where they land and where they cross smoke.

use std::f32::consts::PI;

use glam::{DVec3, Vec3A};
use rayon::prelude::*;

use super::sources::{Scope, Sources};
use super::trace;
use super::trace::{Beam, Trails};
use super::tree::{Photon, Tree};
use crate::math::random::Random;
use crate::optics::{Rgb, henyey_greenstein};
use crate::render::light::share;
use crate::render::ray::Ray;
use crate::render::scene::Scene;
use crate::render::scene::point::SurfacePoint;
use crate::render::transport::WAVE;

/// A photon counts only on surfaces whose normals agree with its own by this cosine.
const ALIKE: f32 = 0.7;
/// Beams in smoke become at most about this many points for each photon.
const POINTS_PER_PHOTON: f64 = 1.0;
/// In pixels: the radii of focused and of bounced photons.
const RADII: [f64; 2] = [1.75, 4.5];
/// That of a stray, over the root of the image's width. Its light is smooth, and paths cannot help.
const STRAY_RADIUS: f64 = 0.55;
/// So many strays are followed for each square of the image as wide as that radius.
const STRAYS: f64 = 100.0;
/// Where this many photons fall on a disc, they and paths each answer for half of the bounced light.
const EVEN_CROWD: f32 = 2.0;

#[derive(Clone, Copy)]
pub struct Round {
    pub number: u32,
    pub photons: u32,
    /// Multiplies the radii.
    pub blur: f64,
}

/// How a photon has come, which decides its radius.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// By sharp gloss alone.
    Focused,
    /// First by sharp gloss, and since then it has scattered broadly.
    Stray,
    Bounced,
}

pub struct Maps<'a> {
    pub(super) scene: &'a Scene,
    pub(super) sources: &'a Sources<'a>,
    round: Round,
    /// For each [`Kind`], in radians.
    angles: [f64; 3],
    /// The most strays that are worth following, as a share of the caustic photons.
    pub(super) strays: f32,
    on_surfaces: Option<Tree>,
    in_smoke: Option<Tree>,
}

impl<'a> Maps<'a> {
    pub fn new(scene: &'a Scene, sources: &'a Sources, round: Round) -> Self {
        // As if the image had one pixel for each photon.
        let coarseness =
            (scene.camera.size().as_dvec2().element_product() / f64::from(round.photons)).sqrt();
        let (size, pixel) =
            (scene.camera.size().as_dvec2() / coarseness, scene.surfaces.pixel_angle * coarseness);
        let ([focused, bounced], stray) = (RADII, STRAY_RADIUS * size.max_element().sqrt());
        let angles = [focused, stray, bounced].map(|pixels| pixels * round.blur * pixel);
        // Wider discs take in more photons each, and are asked for by those in a hurry.
        let strays = STRAYS / (stray * stray * libm::pow(round.blur.max(1.0), 4.0));
        let strays = (strays as f32).min(sources.worth_of_strays);
        let empty =
            Self { scene, sources, round, angles, strays, on_surfaces: None, in_smoke: None };
        let jobs = (0..).zip(&sources.senders).flat_map(|(number, sender)| {
            let count = (round.photons as f32 * sender.share).ceil() as u32;
            let key = Random::keyed(&[scene.photon_key(), number, round.number.into()]).bits();
            let waves = (0..count).step_by(WAVE);
            waves.map(move |first| (sender, key, first..(first + WAVE as u32).min(count), count))
        });
        let (landings, beams): (Vec<_>, Vec<_>) = (jobs.collect::<Vec<_>>().into_par_iter())
            .map(|(sender, key, numbers, count)| {
                let Trails { landings, beams } = trace::trace(&empty, sender, key, numbers, count);
                (landings, beams)
            })
            .unzip();
        let (on_surfaces, in_smoke) = rayon::join(|| Tree::new(landings), || empty.strewn(beams));
        Self { on_surfaces, in_smoke, ..empty }
    }

    /// Whether photons bring the light that comes straight from a source to sharp gloss here.
    #[inline]
    pub fn cover(&self, position: DVec3) -> bool {
        self.sources.targets.cover(position)
    }

    /// Whether that is so of the smooth light of the sky too.
    #[inline]
    pub fn carry_sky(&self) -> bool {
        self.sources.scope == Scope::All
    }

    /// The area over which a surface takes in bounced photons.
    #[inline]
    pub fn disc(&self, position: DVec3) -> f32 {
        let radius = self.radius(position, Kind::Bounced) as f32;
        PI * radius * radius
    }

    /// Roughly the photons per m² that come here straight from the lamps, to bounce.
    #[inline]
    pub fn crowd(&self, position: DVec3) -> f32 {
        self.round.photons as f32 * self.sources.crowd(position)
    }

    /// The photons' share of the light that first bounces where they have this crowd, and reaches
    /// this disc. It is the power heuristic, with the pdfs that diffuse surfaces would give.
    #[inline]
    pub fn share(crowd: f32, disc: f32) -> f32 {
        1.0 - share(EVEN_CROWD, crowd * disc)
    }

    /// Roughly the share of the light that a path can still find after a surface here.
    #[inline]
    pub fn left_to_paths(&self, position: DVec3) -> f32 {
        if self.sources.bring_all {
            1.0 - Self::share(self.crowd(position), self.disc(position))
        } else {
            1.0
        }
    }

    /// The radiance that a surface scatters, of photons with fewer than `bounces`. `scattering` is
    /// its function times the cosine, for light from a direction.
    #[inline]
    pub fn at(&self, point: &SurfacePoint, bounces: u32, scattering: impl Fn(Vec3A) -> Rgb) -> Rgb {
        self.on_surfaces.as_ref().map_or(Rgb::ZERO, |tree| {
            tree.at(point.position - self.scene.camera.position, |photon| {
                let counts = (photon.bounces < bounces)
                    & (point.normal.dot(photon.matter.into()).abs() > ALIKE);
                scattering(-Vec3A::from(photon.direction)) * f32::from(counts)
            })
        })
    }

    /// The same that smoke adds to a ray, undimmed.
    #[inline]
    pub fn along(&self, ray: &Ray, limit: f64, bounces: u32) -> Rgb {
        self.in_smoke.as_ref().map_or(Rgb::ZERO, |tree| {
            tree.along(
                &Ray { origin: ray.origin - self.scene.camera.position, ..*ray },
                limit,
                |photon| {
                    let phase = henyey_greenstein(
                        photon.matter.x,
                        -ray.direction.dot(photon.direction.into()),
                    );
                    Rgb::splat(phase * f32::from(photon.bounces < bounces))
                },
            )
        })
    }

    /// Its place and radius. Places are measured from the camera, where single precision is best.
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
    fn strewn(&self, beams: Vec<Vec<Beam>>) -> Option<Tree> {
        // Scattered light is smooth, and needs fewer.
        let sparseness = |beam: &Beam| if beam.kind == Kind::Stray { 4.0 } else { 1.0 };
        let lengths =
            beams.iter().flatten().map(|beam| (beam.span[1] - beam.span[0]) / sparseness(beam));
        let spacing = lengths.sum::<f64>() / (POINTS_PER_PHOTON * f64::from(self.round.photons));
        let points = |beam: Beam| {
            let (medium, [from, to]) = (&self.scene.media[beam.medium], beam.span);
            let spacing =
                (spacing * sparseness(&beam)).max(self.radius(beam.ray.at(from), Kind::Focused));
            let flux = beam.flux * medium.tint * medium.albedo * spacing as f32;
            // A stray beside the camera would show as a bright disc.
            let least = if beam.kind == Kind::Stray {
                self.radius(self.scene.camera.focus, beam.kind)
            } else {
                0.0
            };
            let distances =
                (0..).map(move |step| from + (f64::from(step) + f64::from(beam.shift)) * spacing);
            distances.take_while(move |&distance| distance < to).filter_map(move |distance| {
                let position = beam.ray.at(distance);
                let extinction = medium.extinction(position);
                (extinction > 0.0).then(|| Photon {
                    ball: self.ball(position, self.radius(position, beam.kind).max(least)),
                    flux: (flux * extinction * beam.interior.transmittance(distance)).into(),
                    direction: beam.ray.direction.into(),
                    matter: glam::Vec3::X * medium.anisotropy,
                    bounces: beam.bounces,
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
