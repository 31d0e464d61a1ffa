//! Shafts of light: single scattering at many points along a ray, however thin the smoke.
//!
//! In thin smoke a path seldom collides, and then seldom in the shaft. These points answer for thin
//! smoke and collisions for thick, in shares that add up to 1 everywhere. Toward a lamp the points
//! are spread evenly in angle (Kulla and Fajardo 2012).

use glam::DVec3;

use super::direct::Connections;
use super::path::Path;
use crate::geom::Span;
use crate::optics::{Rgb, henyey_greenstein};
use crate::render::light as lamps;
use crate::render::light::{Arrival, Lamp};
use crate::render::medium::{Medium, Probe};
use crate::render::ray::Ray;
use crate::render::scene::Scene;

/// For each light.
const POINTS: u32 = 8;
/// Beyond so many lamps, one is picked.
const FEW_LAMPS: usize = 8;

/// The stretch of a ray that lies among the media's boxes.
#[derive(Clone, Copy)]
pub struct Shaft(Span);

impl Shaft {
    /// `reach` is the distance to the next surface.
    #[inline]
    pub fn new(media: &[Medium], ray: &Ray, reach: f64) -> Option<Self> {
        let spans = media.iter().filter_map(|medium| Some(medium.chord(ray, reach)?.span));
        spans.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).map(Self)
    }

    /// The share of the direct light at a point that the shaft answers for.
    #[inline]
    pub fn share(&self, media: &[Medium], position: DVec3) -> f32 {
        self.share_of(media.iter().map(|medium| medium.extinction(position)).sum())
    }

    #[inline]
    fn share_of(&self, extinction: f32) -> f32 {
        lamps::share(POINTS as f32, extinction * (self.0[1] - self.0[0]) as f32)
    }

    /// Lights the points that come before the probe's collision, which stands for the transmittance.
    pub fn aim(
        &self,
        scene: &Scene,
        path: &mut Path,
        probe: &Probe,
        sunlit: bool,
        out: &mut Connections,
    ) {
        let [shift, u, v, pick] = path.sampler.shaft();
        let mut light =
            |span: Span,
             ball: Option<(DVec3, f64)>,
             arrival: &dyn Fn(DVec3, [f32; 3]) -> Option<Arrival>| {
                let spread = Moments::new(&probe.ray, span, ball);
                for point in 0..POINTS {
                    let (distance, length) = spread.at((point as f32 + shift) / POINTS as f32);
                    if distance >= probe.limit {
                        break;
                    }
                    let numbers = [(u, 0.754_877_7), (v, 0.569_840_3), (shift, 0.618_034)]
                        .map(|(first, step): (f32, f32)| (first + step * point as f32) % 1.0);
                    let position = probe.ray.at(distance);
                    let Some(arrival) = arrival(position, numbers) else { continue };
                    let cosine = probe.ray.direction.dot(arrival.direction);
                    let (mut extinction, mut scattering) = (0.0, Rgb::ZERO);
                    for medium in &scene.media {
                        let (here, phase) = (
                            medium.extinction(position),
                            henyey_greenstein(medium.anisotropy, cosine),
                        );
                        extinction += here;
                        scattering += medium.tint
                            * medium.albedo
                            * (here * phase * lamps::share(arrival.pdf, phase));
                    }
                    let ray = Ray::new(position, arrival.direction);
                    if scattering != Rgb::ZERO
                        && !scene.surfaces.block_within(&ray, arrival.distance)
                    {
                        let weight = self.share_of(extinction) * length / POINTS as f32;
                        let through = path.interior.transmittance(distance);
                        out.add(
                            path,
                            ray,
                            arrival.distance,
                            arrival.light * scattering * through * weight,
                        );
                    }
                }
            };
        if let Some(sun) = scene.sun.as_ref().filter(|_| sunlit) {
            let (distance, pdf) = (f64::INFINITY, 1.0 / sun.disc.solid_angle());
            light(self.0, None, &|_, [u, turn, _]| {
                Some(Arrival {
                    direction: sun.disc.sample([u, turn]),
                    distance,
                    light: sun.strength,
                    pdf,
                })
            });
        }
        let middle = probe.ray.at((self.0[0] + self.0[1]) / 2.0);
        let (chosen, weight) = scene.lamps.chosen(middle, pick, FEW_LAMPS);
        for lamp in chosen {
            let lit = if let Lamp::Bulb(bulb) = lamp {
                bulb.lit_part(&probe.ray, self.0)
            } else {
                Some(self.0)
            };
            let Some(span) = lit else { continue };
            light(span, lamp.ball(), &|position, numbers| {
                lamp.arrival(position, numbers)
                    .map(|arrival| Arrival { light: arrival.light * weight, ..arrival })
            });
        }
    }
}

/// How points are spread along a stretch of ray.
enum Moments {
    Even(Span),
    /// By the angle at a lamp that is `gap` from the ray's point at `nearest`.
    Angular {
        nearest: f64,
        gap: f64,
        angles: Span,
    },
}

impl Moments {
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
