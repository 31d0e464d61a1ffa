//! Photons in flight, drawn onto the finished image as glowing points or trails.

use glam::{DVec3, Vec3};
use rayon::prelude::*;

use super::Film;
use super::embers::{self, PER_BATCH, PER_JOB, Splat};
use super::splats::Splats;
use crate::math::srgb;
use crate::optics::Rgb;
use crate::render::contents::PhotonTrails;
use crate::render::scene::Scene;
use crate::render::scene::surfaces::Surfaces;

/// A trail is a row of splats at most this many pixels apart, unless it would take more than these.
const SPLAT_SPACING: f32 = 0.8;
const MOST_SPLATS: f32 = 256.0;

/// A burst's photons, with the columns that say how they look.
pub struct Trails<'a> {
    burst: &'a PhotonTrails<'a>,
    columns: [Option<&'a [f32]>; 5],
    linear: [f32; 256],
    shutter: f32,
}

/// One photon, from its head at 0 to its tail at 1.
#[derive(Clone, Copy)]
pub struct Trail {
    position: DVec3,
    direction: Vec3,
    /// Metres from the position to the head, and to the tail.
    reach: [f32; 2],
    pub radius: f32,
    radiance: Rgb,
    fading: f32,
}

impl<'a> Trails<'a> {
    pub fn new(scene: &Scene, burst: &'a PhotonTrails) -> Self {
        let columns = ["red", "green", "blue", "glow", "leg"].map(|it| burst.points.property(it));
        let linear = std::array::from_fn(|level| srgb::decode(level as f32 / 255.0));
        Self { burst, columns, linear, shutter: scene.shutter as f32 }
    }

    pub fn count(&self) -> usize {
        self.burst.points.position.len()
    }

    #[inline]
    pub fn get(&self, index: usize) -> Trail {
        let (PhotonTrails { points, brightness, trail, .. }, [red, green, blue, glow, leg]) =
            (*self.burst, self.columns);
        let value =
            |column: Option<&[f32]>, unset: f32| column.map_or(unset, |values| values[index]);
        let colour = [red, green, blue].map(|it| self.linear[value(it, 255.0) as u8 as usize]);
        let streak = points.velocity[index].length() * self.shutter;
        Trail {
            position: points.position[index].as_dvec3(),
            direction: points.velocity[index].normalize_or_zero(),
            // Neither a trail nor a streak reaches back further than the last bounce.
            reach: [streak / 2.0, (trail + streak / 2.0).min(value(leg, f32::INFINITY))],
            radius: points.radius[index].max(0.0),
            radiance: Rgb::from(colour) * brightness * value(glow, 1.0),
            fading: trail / (trail + streak).max(f32::MIN_POSITIVE),
        }
    }
}

impl Trail {
    #[inline]
    pub fn place(&self, along: f32) -> DVec3 {
        let ahead = self.reach[0] * (1.0 - along) - self.reach[1] * along;
        self.position + (self.direction * ahead).as_dvec3()
    }

    /// It falls off along a trail, and its mean is that of a single point.
    #[inline]
    pub fn radiance(&self, along: f32) -> Rgb {
        self.radiance * (1.0 + self.fading * (1.0 - 2.0 * along))
    }
}

/// Those that no surface is in front of. Paths find the others, in mirrors and through glass.
pub fn draw(scene: &Scene, film: &Film, burst: &PhotonTrails, splats: &mut Splats) {
    let trails = Trails::new(scene, burst);
    let splats_of = |index: usize| {
        let trail = trails.get(index);
        let count = match [0.0, 1.0].map(|end| scene.camera.project(trail.place(end), 0.5 - end)) {
            [Some(head), Some(tail)] => {
                let spacing = SPLAT_SPACING.max(head.blur / 4.0);
                (head.point.distance(tail.point) / spacing).ceil().clamp(1.0, MOST_SPLATS)
            }
            _ => 1.0,
        };
        (0..count as u32).filter_map(move |step| {
            let along = (step as f32 + 0.5) / count;
            Splat::new(
                scene,
                trail.place(along),
                0.5 - along,
                trail.radius,
                trail.radiance(along) / count,
            )
        })
    };
    let total = trails.count();
    for first in (0..total).step_by(PER_BATCH) {
        let jobs = (first..total.min(first + PER_BATCH)).into_par_iter().chunks(PER_JOB);
        let seen = jobs.map(|indices| {
            embers::seen(
                scene,
                film,
                indices.into_iter().flat_map(splats_of),
                Surfaces::block_within,
            )
        });
        seen.collect::<Vec<_>>().iter().flatten().for_each(|splat| splat.draw(film, splats));
    }
}
