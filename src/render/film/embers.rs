//! Hot particles, drawn onto the finished image.
//!
//! A ray would seldom hit one, so each is projected instead and its flux spread over the pixels
//! that it crosses while the shutter is open. That is exact at any size, and has no noise.

use std::f32::consts::PI;

use glam::{DVec3, IVec2, Vec2};
use rayon::prelude::*;

use super::Film;
use super::pixel::{self, Pixels};
use super::splats::Splats;
use crate::optics::{BLACKBODY, COLDEST_GLOW, Rgb, filter_firelight, luminance};
use crate::par;
use crate::render::contents::Embers;
use crate::render::medium;
use crate::render::ray::Ray;
use crate::render::scene::Scene;
use crate::render::scene::surfaces::Surfaces;

/// An ember is left out if all its light is less than this share of the pixel behind it,
const FAINT_AGAINST_PIXEL: f32 = 0.01;
/// plus this share of the image's mean.
const FAINT_AGAINST_IMAGE: f32 = 1e-3;
/// A streak is taken to show through smoke at most this many times as well as at its middle,
const EMERGING: f32 = 4.0;
/// or at its ends too if it is longer than these pixels.
const SHORT_STREAK: f32 = 8.0;
/// Splats share what smoke lets through while they are within a voxel, and within these pixels.
const SHARED_RAY: f32 = 2.0;
/// A streak is a row of splats at most this many pixels apart,
const SPLAT_SPACING: f32 = 0.5;
/// unless it would take more than these.
const MOST_SPLATS: f32 = 2048.0;
/// In pixels.
const ROW_HEIGHT: i32 = 4;
/// Particles that one job takes, and that are drawn before the next are looked at.
pub const PER_JOB: usize = 1024;
pub const PER_BATCH: usize = 64 * PER_JOB;

/// An ember at one moment.
pub struct Splat {
    /// In pixels. The radius counts those across the image.
    centre: Vec2,
    radius: f32,
    pixel_aspect: f32,
    /// Metres ahead.
    depth: f32,
    /// What it adds to the sum of the pixels.
    light: Rgb,
    position: DVec3,
    time: f32,
}

pub fn draw(scene: &Scene, film: &Film, sets: &[Embers], behind: &Pixels, splats: &mut Splats) {
    if sets.is_empty() {
        return;
    }
    let behind = par::map(behind.count(), |index| luminance(pixel::radiance(behind.get(index))));
    let mean = behind.iter().map(|&level| f64::from(level)).sum::<f64>() / behind.len() as f64;
    let faintest = |centre: Vec2| {
        let pixel = centre.as_uvec2().min(film.size - 1).as_usizevec2();
        FAINT_AGAINST_PIXEL * behind[pixel.y * film.size.x as usize + pixel.x]
            + FAINT_AGAINST_IMAGE * mean as f32
    };
    for embers in sets {
        for batch in bright(scene, embers, &faintest).chunks(PER_BATCH) {
            let jobs = batch.par_chunks(PER_JOB).with_max_len(1).map(|bright| {
                let showing = showing(scene, embers, bright);
                let moments = showing.into_iter().flat_map(|at| streak(scene, embers, at));
                seen(scene, film, moments, Surfaces::hide)
            });
            for splat in jobs.collect::<Vec<_>>().iter().flatten() {
                splat.draw(film, splats);
            }
        }
    }
}

impl Splat {
    /// A glowing sphere. `None` if it is not ahead of the camera.
    pub fn new(
        scene: &Scene,
        position: DVec3,
        time: f32,
        radius: f32,
        radiance: Rgb,
    ) -> Option<Self> {
        let view = scene.camera.project(position, time).filter(|view| view.depth > radius)?;
        let radius = radius * view.pixels_per_metre;
        // Off the axis a sphere's image is an ellipse, larger by one over the cosine.
        let pixel_aspect = scene.camera.pixel_aspect;
        let light = radiance * (PI * radius * radius * pixel_aspect / view.cosine);
        let (centre, radius, depth) = (view.point, radius.max(view.blur), view.depth);
        Some(Self { centre, radius, pixel_aspect, depth, light, position, time })
    }

    /// In pixels, across and down.
    fn radii(&self) -> Vec2 {
        self.radius * Vec2::new(1.0, self.pixel_aspect)
    }

    pub fn draw(&self, film: &Film, splats: &mut Splats) {
        let (size, stretch) = (film.size.as_ivec2(), Vec2::new(1.0, self.pixel_aspect));
        let mut add = |pixel: IVec2, share: f32| {
            if pixel.cmpge(IVec2::ZERO).all() && pixel.cmplt(size).all() {
                splats.add(film.index(pixel.as_uvec2()), self.depth, self.light * share);
            }
        };
        if self.radii().min_element() < 4.0 {
            // A sunflower of points, each through the pixel filter.
            let count = (16.0 * self.radius * self.radii().y).ceil().max(1.0);
            let golden_turn = Vec2::new(-0.737_368_9, 0.675_490_3);
            let mut outward = Vec2::X * self.radius;
            for point in 0..count as u32 {
                let spot = self.centre + outward * stretch * (point as f32 / count).sqrt();
                film.spread(spot).into_iter().for_each(|(pixel, share)| add(pixel, share / count));
                outward = golden_turn.rotate(outward);
            }
            return;
        }
        // A disc whose edge fades over one pixel.
        let area = PI * (self.radius * self.radius + 1.0 / 12.0) * self.pixel_aspect;
        let low = (self.centre - self.radii() - stretch).as_ivec2().max(IVec2::ZERO);
        let high = (self.centre + self.radii() + stretch).as_ivec2().min(size - 1);
        for pixel in (low.y..=high.y).flat_map(|y| (low.x..=high.x).map(move |x| IVec2::new(x, y)))
        {
            let inside =
                self.radius + 0.5 - ((pixel.as_vec2() + 0.5 - self.centre) / stretch).length();
            add(pixel, inside.clamp(0.0, 1.0) / area);
        }
    }
}

impl Embers<'_> {
    /// One of them at each moment of the exposure, as if nothing were in the way.
    fn trajectory<'a>(
        &self,
        scene: &'a Scene,
        index: usize,
    ) -> impl Fn(f32) -> Option<Splat> + use<'a> {
        let points = self.points;
        let (middle, radius) = (points.position[index].as_dvec3(), points.radius[index].max(0.0));
        let travel = points.velocity[index].as_dvec3() * scene.shutter;
        let kelvin = points.temperature[index];
        let radiance = self.coloured(BLACKBODY.radiance(kelvin), kelvin) * self.brightness;
        move |time| Splat::new(scene, middle + travel * f64::from(time), time, radius, radiance)
    }
}

/// Each ember that would show in clear air, and the transmittance below which it would not. They
/// are in the order of the image's rows, so that the rays of a packet meet the same bricks.
fn bright(
    scene: &Scene,
    embers: &Embers,
    faintest: &(impl Fn(Vec2) -> f32 + Sync),
) -> Vec<(usize, f32)> {
    let temperatures = embers.points.temperature.par_iter().enumerate();
    let hot = temperatures.filter(|(_, kelvin)| **kelvin > COLDEST_GLOW);
    let bright = hot.filter_map(|(index, _)| {
        let Splat { centre, light, .. } = embers.trajectory(scene, index)(0.0)?;
        let (least, place) = (faintest(centre) / luminance(light), centre.as_ivec2());
        (least < 1.0).then_some(([place.y / ROW_HEIGHT, place.x], index, least))
    });
    let mut bright: Vec<_> = bright.collect();
    bright.par_sort_unstable_by_key(|&(place, index, _)| (place, index));
    bright.into_iter().map(|(_, index, least)| (index, least)).collect()
}

/// Those that show through the smoke. Most burn deep in a fire, which a few rays can tell.
fn showing(scene: &Scene, embers: &Embers, bright: &[(usize, f32)]) -> Vec<usize> {
    let (mut owners, mut segments) = (Vec::new(), Vec::new());
    for &(index, least) in bright {
        let splat = embers.trajectory(scene, index);
        let Some(middle) = splat(0.0) else { continue };
        let is_far = |end: &Splat| end.centre.distance(middle.centre) > SHORT_STREAK / 2.0;
        let ends = [-0.5, 0.5].map(|time| splat(time).filter(is_far));
        for splat in ends.iter().flatten().chain([&middle]) {
            owners.push((index, least));
            segments.push(scene.camera.ray_to(splat.position, splat.time));
        }
    }
    let least = bright.iter().map(|ember| ember.1).fold(1.0, f32::min);
    let through =
        medium::transmittance_down_to(libm::logf(EMERGING / least), 2.0, &scene.media, &segments);
    let dimmed = owners.into_iter().zip(through);
    let showing = dimmed.filter(|((_, least), through)| EMERGING * through.max_element() > *least);
    let mut showing: Vec<usize> = showing.map(|((index, _), _)| index).collect();
    showing.dedup();
    showing
}

/// The splats of one ember while the shutter is open.
fn streak<'a>(
    scene: &'a Scene,
    embers: &Embers,
    index: usize,
) -> impl Iterator<Item = Splat> + use<'a> {
    let splat = embers.trajectory(scene, index);
    let count = match [-0.5, 0.5].map(&splat) {
        [Some(first), Some(last)] => {
            let spacing = SPLAT_SPACING.max(first.radius.min(last.radius) / 4.0);
            (first.centre.distance(last.centre) / spacing).ceil().clamp(1.0, MOST_SPLATS)
        }
        _ => 1.0,
    };
    (0..count as u32).filter_map(move |moment| {
        splat((moment as f32 + 0.5) / count - 0.5)
            .map(|splat| Splat { light: splat.light / count, ..splat })
    })
}

/// The splats that are in the picture and that no surface `hides`, dimmed by the media before them.
pub fn seen(
    scene: &Scene,
    film: &Film,
    moments: impl Iterator<Item = Splat>,
    hides: impl Fn(&Surfaces, &Ray, f64) -> bool,
) -> Vec<Splat> {
    let half = film.size.as_vec2() / 2.0;
    let visible = moments.filter_map(|splat| {
        let (ray, distance) = scene.camera.ray_to(splat.position, splat.time);
        let framed = (splat.centre - half).abs().cmplt(half + splat.radii() + 1.0).all();
        // An ember that lies on a surface is not behind it.
        (framed && !hides(&scene.surfaces, &ray, distance * (1.0 - 1e-4)))
            .then_some((splat, (ray, distance)))
    });
    let voxel = scene.media.iter().map(|medium| medium.voxel).fold(f64::MAX, f64::min);
    let (mut splats, mut segments, mut traced) = (Vec::new(), Vec::new(), None);
    for (splat, segment) in visible {
        let is_near = |(position, centre)| {
            splat.position.distance(position) < voxel && splat.centre.distance(centre) < SHARED_RAY
        };
        if !traced.is_some_and(is_near) {
            segments.push(segment);
            traced = Some((splat.position, splat.centre));
        }
        splats.push((splat, segments.len() - 1));
    }
    let through = medium::marched_transmittance(&scene.media, &segments);
    splats
        .into_iter()
        .map(|(splat, segment)| Splat {
            light: filter_firelight(splat.light, through[segment]),
            ..splat
        })
        .collect()
}
