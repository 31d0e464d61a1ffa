//! The pass that adds the bursts to a picture of any method: their light on surfaces and in smoke,
//! and their glowing photons as mirrors and glass show them.

use std::f32::consts::PI;

use glam::Vec3;
use rayon::prelude::*;

use super::estimates::Estimates;
use super::pulse::{Kernels, Records, Transient};
use super::tree::{Photon, Tree};
use super::{FEWEST_PHOTONS, MOST_PHOTONS, Round, in_rounds};
use crate::error::Result;
use crate::math::random::Random;
use crate::render::contents::PhotonTrails;
use crate::render::film::Film;
use crate::render::film::photon_trails::Trails;
use crate::render::film::pixel::Pixels;
use crate::render::ray::Ray;
use crate::render::scene::Scene;
use crate::render::transport::{Integrator, Lobes, Path, RaySegment, Term, WavefrontState};
use crate::scene::picture::Picture;

/// Photons for each path from the camera. Most arrive while the shutter is closed.
const PHOTONS_PER_PATH: u32 = 4;
/// The most of each of the [`Records`] to keep, as a share of a round's photons. It bounds the
/// memory, and the photons that one look-up visits.
const KEPT: [f32; 4] = [1.0, 0.125, 0.25, 0.0625];
/// The least radius of a glowing photon, over that of the sharp kernel.
const GLOW_RADIUS: f64 = 0.3;

/// One round's maps.
struct Maps {
    light: Estimates,
    glows: Option<Tree>,
    kernels: Kernels,
}

#[derive(Clone, Copy)]
struct PulsePaths<'a> {
    maps: &'a Maps,
    transients: &'a [(u64, Transient<'a>)],
}

/// `None` if the bursts add nothing.
pub fn render(
    scene: &Scene,
    picture: &Picture,
    bursts: &[PhotonTrails],
    film: &Film,
    samples: u32,
) -> Result<Option<Pixels>> {
    let transients = (0..).zip(bursts).filter_map(|(number, burst)| {
        Some((number, Transient::new(scene, &picture.objects, &burst.pulse)?))
    });
    let transients: Vec<(u64, Transient)> = transients.collect();
    let is_glossy = picture.materials().any(|(_, material)| material.alpha().is_some());
    let glowing = bursts.iter().filter(|burst| is_glossy && burst.glows());
    let trails: Vec<Trails> = glowing.map(|burst| Trails::new(scene, burst)).collect();
    if transients.is_empty() && trails.is_empty() {
        return Ok(None);
    }
    let maps_of = |round: Round| {
        let photons = (round.photons * PHOTONS_PER_PATH).clamp(FEWEST_PHOTONS, MOST_PHOTONS);
        let round = Round { photons, ..round };
        let kernels = Kernels::new(scene, round);
        let (mut on_surfaces, mut in_smoke) = (Vec::new(), Vec::new());
        for (number, transient) in &transients {
            let waves = transient.trace(*number, round, kernels);
            let [sharp, diffused, sharp_in_smoke, diffused_in_smoke] = thinned(waves, photons);
            on_surfaces.extend([sharp, diffused]);
            in_smoke.extend([sharp_in_smoke, diffused_in_smoke]);
        }
        let glows = trails.iter().map(|trails| glows(scene, trails, round, kernels)).collect();
        let ((on_surfaces, in_smoke), glows) = rayon::join(
            || rayon::join(|| Tree::new(on_surfaces), || Tree::new(in_smoke)),
            || Tree::new(glows),
        );
        Maps { light: Estimates { on_surfaces, in_smoke }, glows, kernels }
    };
    let tiles = in_rounds(film, samples, maps_of, |maps, place, tile, samples| {
        tile.add_samples(
            scene,
            film,
            PulsePaths { maps, transients: &transients },
            place,
            samples,
            None,
        );
    })?;
    Ok(Some(Pixels::new(film.size, film.channels, tiles)))
}

/// Joins the waves. Where there are too many of a kind, some waves stand for the rest.
fn thinned(waves: Vec<Records>, photons: u32) -> Records {
    std::array::from_fn(|kind| {
        let count: usize = waves.iter().map(|wave| wave[kind].len()).sum();
        let share = KEPT[kind] * photons as f32 / count.max(1) as f32;
        let kept = ((share * waves.len() as f32).ceil() as usize).min(waves.len());
        let gain = waves.len() as f32 / kept as f32;
        let records = waves[..kept].iter().flat_map(|wave| &wave[kind]);
        records.map(|photon| Photon { flux: photon.flux * gain, ..*photon }).collect()
    })
}

/// Each simulated photon at one point of its trail, with its intensity as its flux.
fn glows(scene: &Scene, trails: &Trails, round: Round, kernels: Kernels) -> Vec<Photon> {
    let stride = trails.count().div_ceil(round.photons as usize);
    let indices = (round.number as usize % stride..trails.count()).into_par_iter().step_by(stride);
    let glow = |index: usize| {
        let along = Random::keyed(&[index as u64, round.number.into()]).unit();
        let trail = trails.get(index);
        let mut ball = Kernels::ball(scene, trail.place(along), GLOW_RADIUS * kernels.sharp());
        ball[3] = ball[3].max(trail.radius);
        let area = PI * trail.radius * trail.radius * stride as f32;
        Photon {
            ball,
            flux: (trail.radiance(along) * area).into(),
            direction: Vec3::ZERO,
            normal_or_medium: Vec3::ZERO,
            bounces: 0,
            group: scene.groups.fire,
        }
    };
    indices.map(glow).collect()
}

impl Integrator for PulsePaths<'_> {
    type State = ();

    #[inline(always)]
    fn advance(
        &mut self,
        wave: &mut WavefrontState,
        path: &mut Path,
        (): &mut (),
        segment: RaySegment,
    ) -> bool {
        let (scene, Maps { light, glows, kernels }) = (wave.scene, self.maps);
        if path.is_specular {
            light.add_along(wave, path, segment.tracked);
        }
        // Those that the camera sees directly are drawn onto the finished image.
        if let Some(glows) = glows.as_ref().filter(|_| path.depth > 0) {
            let ray = segment.tracked.ray;
            let ray = Ray { origin: ray.origin - scene.camera.position, ..ray };
            glows.along(&ray, segment.tracked.limit, |glow, distance_squared| {
                let radiance = path.weight() * glow.over_disc(distance_squared);
                wave.add(path.sample, Term::Indirect, glow.group, radiance);
            });
        }
        let Some(vertex) = wave.make_vertex(path, &segment, Lobes::All) else { return false };
        let Some(point) = &vertex.surface else { return false };
        if path.depth == scene.bounces || !path.absorb(vertex.albedo) {
            return false;
        }
        if path.is_specular && !vertex.is_near_specular() {
            light.add_on_surface(wave, path, &vertex, point);
        }
        if path.is_specular && !vertex.is_delta() {
            self.transients
                .iter()
                .for_each(|(_, it)| it.sample(wave, path, (&vertex, segment.hit), *kernels));
        }
        let goes_on = vertex.is_near_specular() || (glows.is_some() && !vertex.is_diffuse());
        goes_on && path.scatter(&vertex, segment.tracked)
    }
}
