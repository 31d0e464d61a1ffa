//! The pixels of a tile, one cache cell of sixteen rays at a time.

use glam::{UVec2, Vec2, Vec4};

use super::March;
use super::cache::{self, CELL, Layer, TileLight};
use super::smoke::Beam;
use crate::optics::{Rgb, Scatter, mean};
use crate::render::film::{TILE, TilePixels};
use crate::render::lanes::LANES;
use crate::render::ray::Ray;
use crate::render::surfaces::Hit;

/// Rays from a surface to the sun's disc, for each sample.
const SHADOW_RAYS: u32 = 4;

impl March<'_> {
    pub(super) fn shade(&self, tile: UVec2, light: &TileLight) -> TilePixels {
        let mut means = TilePixels::default();
        for corner in self.film.squares(tile, CELL) {
            let pixels: [UVec2; LANES] = std::array::from_fn(|lane| {
                corner + UVec2::new(lane as u32 % CELL, lane as u32 / CELL)
            });
            let corners = pixels.map(|pixel| cache::corners((pixel % TILE).as_vec2() + 0.5));
            let shifts = pixels.map(dither);
            let mut sums = [Vec4::ZERO; LANES];
            for sample in 0..self.samples {
                let square = pattern(sample, self.samples);
                let rays =
                    pixels.map(|pixel| self.stage.camera.ray(self.film.filtered(pixel, square)));
                let hits = rays.map(|ray| self.stage.surfaces.hit(&ray));
                let jitter = shifts.map(|shift| (sample as f32 + shift) / self.samples as f32);
                let beam = Beam { rays, hits, jitter, corners: &corners, light };
                let (glow, through) = self.through_smoke(&beam);
                let behind = self.behind_smoke(&beam, sample);
                for (lane, sum) in sums.iter_mut().enumerate() {
                    let alpha = if hits[lane].is_some() { 1.0 } else { 1.0 - mean(through[lane]) };
                    *sum += (glow[lane] + through[lane] * behind[lane]).extend(alpha);
                }
            }
            for (pixel, sum) in pixels.into_iter().zip(sums) {
                let UVec2 { x, y } = pixel % TILE;
                means[y as usize][x as usize] = (sum / self.samples as f32).max(Vec4::ZERO);
            }
        }
        means
    }

    /// The radiance of the surface or sky that each ray ends on.
    fn behind_smoke(&self, beam: &Beam, sample: u32) -> [Rgb; LANES] {
        let sun = self.stage.sun.as_ref().filter(|_| !self.wide_sun && self.stage.bounces > 0);
        let mut radiance = beam.rays.map(|ray| self.stage.sky.radiance(ray.direction));
        if beam.hits.iter().all(Option::<Hit>::is_none) {
            return radiance;
        }
        let to_sun = sun.map(|sun| {
            std::array::from_fn::<_, { SHADOW_RAYS as usize }, _>(|ray| {
                let index = ray as u32 * self.samples + sample;
                sun.disc.sample(pattern(index, SHADOW_RAYS * self.samples).into())
            })
        });

        let mut points = beam.rays.map(|ray| ray.origin);
        let mut sunlight = [Rgb::ZERO; LANES];
        for (lane, (ray, hit)) in beam.rays.iter().zip(beam.hits).enumerate() {
            let Some(hit) = hit else { continue };
            let point = self.stage.surfaces.point(ray, hit);
            let nodes = beam.light.nodes(Layer::Face(point.face));
            let indirect: Rgb = beam.corners[lane].iter().map(|&(node, w)| nodes[node] * w).sum();
            radiance[lane] = point.albedo * indirect;
            if let (Some(sun), Some(to_sun)) = (sun, to_sun) {
                let blocked = |direction| {
                    self.stage.surfaces.block(&Ray { origin: point.position, direction })
                };
                let open = to_sun.into_iter().filter(|&direction| !blocked(direction)).count();
                let density = Scatter::Diffuse { normal: point.normal }.density(sun.disc.axis);
                sunlight[lane] =
                    point.albedo * sun.strength * (density * open as f32 / SHADOW_RAYS as f32);
                points[lane] = point.position;
            }
        }
        let through = self.shadows.transmittance(&points);
        std::array::from_fn(|lane| radiance[lane] + sunlight[lane] * through[lane])
    }
}

/// Point `index` of a centred Hammersley set; four make the rotated grid. Every pixel uses the
/// same points, so edges have no noise.
fn pattern(index: u32, count: u32) -> Vec2 {
    let rows = count.next_power_of_two();
    let row = (u64::from(index.reverse_bits() ^ 0x5555_5555) * u64::from(rows)) >> 32;
    Vec2::new((index as f32 + 0.5) / count as f32, (row as f32 + 0.5) / rows as f32)
}

/// A number in [0, 1) that differs as much as it can between neighbours: Roberts's R2 lattice.
fn dither(pixel: UVec2) -> f32 {
    let turns = pixel.x.wrapping_mul(0xC13F_A9A9).wrapping_add(pixel.y.wrapping_mul(0x91E1_0DA5));
    (turns >> 8) as f32 / (1 << 24) as f32
}
