//! All that one pixel shows, front to back and without noise: what deep samples and mattes are made from.

use glam::UVec2;

use super::Film;
use crate::optics::Rgb;
use crate::render::dither::dither;
use crate::render::lanes::LANES;
use crate::render::medium::{self, Slab};
use crate::render::ray::Ray;
use crate::render::sampler::{camera_lattice, hammersley};
use crate::render::scene::Scene;
use crate::render::scene::surfaces::Hit;
use crate::render::scene::things;

/// The rays of a pixel that shows an edge. Any other takes one packet.
pub const EDGE_RAYS: u32 = 4 * LANES as u32;

/// It serves one pixel after another, and keeps its memory.
#[derive(Default)]
pub struct Visibility {
    /// Front to back for each packet of rays.
    pub slabs: Vec<Slab>,
    pub ends: Vec<RayEnd>,
}

pub struct RayEnd {
    pub ray: Ray,
    pub hit: Option<Hit>,
    /// The media's transmittance up to there.
    pub through: Rgb,
}

impl Visibility {
    pub fn look(&mut self, scene: &Scene, film: &Film, pixel: UVec2) {
        let surfaces = &scene.surfaces;
        // A blur's fringe is faint, and one packet would often miss it.
        let has_fringes =
            surfaces.has_obstacles() && (surfaces.any_moves() || !scene.camera.is_still_pinhole());
        let trace = |count| {
            let rays = rays(scene, film, pixel, count, 1.0);
            (surfaces.hits(&rays), rays)
        };
        let first = trace(if has_fringes { EDGE_RAYS } else { LANES as u32 });
        let thing = |hit: &Option<Hit>| hit.map(|hit| things::number(surfaces, &hit));
        let is_edge = first.0.iter().any(|hit| thing(hit) != thing(&first.0[0]));
        let (hits, rays) = match (is_edge, has_fringes) {
            (true, false) => trace(EDGE_RAYS),
            (false, true) => trace(LANES as u32),
            _ => first,
        };
        self.march(scene, pixel, &rays, &hits);
    }

    /// With all the rays of an edge, through a filter that is `spread` times as wide as the film's.
    pub fn look_around(&mut self, scene: &Scene, film: &Film, pixel: UVec2, spread: f32) {
        let rays = rays(scene, film, pixel, EDGE_RAYS, spread);
        self.march(scene, pixel, &rays, &scene.surfaces.hits(&rays));
    }

    /// The share of the pixel that one packet's slabs stand for.
    pub fn packet_share(&self) -> f32 {
        LANES as f32 * self.ray_share()
    }

    pub fn ray_share(&self) -> f32 {
        1.0 / self.ends.len() as f32
    }

    fn march(&mut self, scene: &Scene, pixel: UVec2, rays: &[Ray], hits: &[Option<Hit>]) {
        self.slabs.clear();
        self.ends.clear();
        for (rays, hits) in rays.chunks(LANES).zip(hits.chunks(LANES)) {
            let segments = segments(rays, hits);
            let through = medium::slabs(&scene.media, &segments, &jitter(pixel), &mut self.slabs);
            let end =
                |lane: usize| RayEnd { ray: rays[lane], hit: hits[lane], through: through[lane] };
            self.ends.extend((0..LANES).map(end));
        }
    }
}

/// So many rays all over the lens, the exposure and a pixel's filter, which is widened by `spread`.
pub fn rays(scene: &Scene, film: &Film, pixel: UVec2, count: u32, spread: f32) -> Vec<Ray> {
    let (middle, shift) = (pixel.as_vec2() + 0.5, dither(pixel));
    let ray = |index| {
        let point = middle + (film.filtered(pixel, hammersley(index, count)) - middle) * spread;
        scene.ray(point, camera_lattice(index, count, shift))
    };
    (0..count).map(ray).collect()
}

/// A packet's rays, each with the distance to its surface.
pub fn segments(rays: &[Ray], hits: &[Option<Hit>]) -> [(Ray, f64); LANES] {
    std::array::from_fn(|lane| (rays[lane], hits[lane].map_or(f64::INFINITY, |hit| hit.distance)))
}

/// Where in a step each ray of a pixel's packet looks. The stride keeps that out of step with its
/// place in the pixel and with its time.
pub fn jitter(pixel: UVec2) -> [f32; LANES] {
    let shift = dither(pixel);
    std::array::from_fn(|lane| ((lane * 5 % LANES) as f32 + shift) / LANES as f32)
}
