//! Shafts of light: single scattering at many points along a ray, however thin the smoke.
//!
//! In thin smoke a path seldom collides, and then seldom in the shaft. These points answer for thin
//! smoke and collisions for thick, in shares that add up to 1 everywhere. Toward a lamp the points
//! are spread by equi-angular sampling (Kulla and Fajardo 2012).

use glam::DVec3;

use super::{Path, RaySegment, Term, WavefrontState};
use crate::geom::Span;
use crate::optics::{Rgb, henyey_greenstein};
use crate::render::light::{Light, power_heuristic};
use crate::render::medium::{Medium, TrackedRay};
use crate::render::ray::Ray;

/// For each light.
const POINTS: u32 = 8;
/// Beyond so many lamps, one is picked.
const FEW_LAMPS: usize = 8;

/// The stretch of a ray that lies among the media's boxes.
#[derive(Clone, Copy)]
pub struct Shaft(Span);

impl Shaft {
    /// Up to the segment's surface, whether or not it collides before that.
    #[inline]
    pub fn new(media: &[Medium], segment: &RaySegment) -> Option<Self> {
        let (ray, reach) =
            (&segment.tracked.ray, segment.hit.map_or(f64::INFINITY, |hit| hit.distance));
        let spans = media.iter().filter_map(|medium| Some(medium.chord(ray, reach)?.span));
        spans.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).map(Self)
    }

    /// The MIS weight of light sampling at the collision that ends a segment, against the shaft.
    #[inline]
    pub fn collision_weight(&self, media: &[Medium], segment: &RaySegment) -> f32 {
        let TrackedRay { ray, limit, .. } = *segment.tracked;
        let extinction =
            || media.iter().map(|medium| medium.extinction(ray.at(limit), ray.time)).sum();
        segment.collision.map_or(1.0, |_| 1.0 - self.weight(extinction()))
    }

    #[inline]
    fn weight(&self, extinction: f32) -> f32 {
        power_heuristic(POINTS as f32, extinction * (self.0[1] - self.0[0]) as f32)
    }

    /// Samples the lamps and the environment.
    pub fn sample_lamps(&self, wave: &mut WavefrontState, path: &mut Path, tracked: &TrackedRay) {
        let (middle, pick) =
            (tracked.ray.at((self.0[0] + self.0[1]) / 2.0), path.sampler.shaft()[3]);
        for (light, inverse_pmf) in wave.scene.lights.choose_lamps(middle, pick, FEW_LAMPS) {
            self.sample_light(wave, path, tracked, light, inverse_pmf);
        }
    }

    /// Lights the points that come before the ray's collision, which stands for the transmittance.
    pub fn sample_light(
        &self,
        wave: &mut WavefrontState,
        path: &mut Path,
        tracked: &TrackedRay,
        light: Light,
        inverse_pmf: f32,
    ) {
        let (scene, time, [shift, u, v, _]) = (wave.scene, tracked.ray.time, path.sampler.shaft());
        let lit = if let Light::Point(light) = light {
            light.lit_part(&tracked.ray, self.0)
        } else {
            Some(self.0)
        };
        let Some(spacing) = lit.map(|span| Spacing::new(&tracked.ray, span, light.ball())) else {
            return;
        };
        for point in 0..POINTS {
            let (distance, length) = spacing.at((point as f32 + shift) / POINTS as f32);
            if distance >= tracked.limit {
                break;
            }
            // Roberts's R2 sequence, and the golden ratio.
            let numbers = [(u, 0.754_877_7), (v, 0.569_840_3), (shift, 0.618_034)]
                .map(|(first, step): (f32, f32)| (first + step * point as f32) % 1.0);
            let position = tracked.ray.at(distance);
            let Some(sample) = light.sample(&scene.media, (position, time), (0.0, numbers)) else {
                continue;
            };
            let cosine = tracked.ray.direction.dot(sample.direction);
            let (mut extinction, mut scattering) = (0.0, Rgb::ZERO);
            for medium in &scene.media {
                let ((here, albedo), phase) =
                    (medium.smoke_at(position, time), henyey_greenstein(medium.anisotropy, cosine));
                extinction += here;
                scattering += medium.extinction_ratio
                    * albedo
                    * (here * phase * power_heuristic(sample.pdf, phase));
            }
            let ray = Ray {
                origin: position,
                direction: sample.direction,
                time: light.shadow_time(time),
            };
            if scattering != Rgb::ZERO && !scene.surfaces.block_within(&ray, sample.distance) {
                let weight = inverse_pmf * self.weight(extinction) * length / POINTS as f32;
                let scattering = scattering * path.interior.transmittance(distance) * weight;
                let target = (path.term(Term::InScattered), light.group(&scene.groups));
                wave.queue_shadow_ray(path, (ray, sample.distance), target, &sample, scattering);
            }
        }
    }
}

/// How points are spread along a stretch of ray.
enum Spacing {
    Even(Span),
    /// By the angle at a lamp that is `gap` from the ray's point at `nearest`.
    Angular {
        nearest: f64,
        gap: f64,
        angles: Span,
    },
}

impl Spacing {
    #[inline]
    fn new(ray: &Ray, span: Span, ball: Option<(DVec3, f64)>) -> Self {
        let Some((centre, radius)) = ball else { return Self::Even(span) };
        let nearest = (centre - ray.origin).dot(ray.direction.as_dvec3());
        let gap = (ray.at(nearest).distance_squared(centre) + radius * radius).sqrt().max(1e-6);
        Self::Angular { nearest, gap, angles: span.map(|end| libm::atan((end - nearest) / gap)) }
    }

    /// The distance for a number from 0 to 1, and how fast it grows with that number.
    #[inline]
    fn at(&self, along: f32) -> (f64, f32) {
        match *self {
            Self::Even([from, to]) => (from + (to - from) * f64::from(along), (to - from) as f32),
            Self::Angular { nearest, gap, angles: [from, to] } => {
                let slope = libm::tan(from + (to - from) * f64::from(along));
                (nearest + gap * slope, ((to - from) * gap * (1.0 + slope * slope)) as f32)
            }
        }
    }
}
