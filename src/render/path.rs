//! The `path` method: each pixel is the mean of its paths.

use glam::{DVec4, UVec2};

use super::film::{Film, TILE, TilePixels};
use super::sampler::Sampler;
use super::stage::Stage;
use super::tracer::{Site, WAVE, Wave};
use crate::frame::Image;

pub const DEFAULT_SAMPLES: u32 = 64;

pub fn render(stage: &Stage, film: &Film, samples: u32) -> Image {
    let tiles = film.map_tiles(0.0..1.0, |tile| {
        let pixels: Vec<(UVec2, u64)> =
            film.squares(tile, 1).map(|pixel| (pixel, stage.key(pixel))).collect();
        let mut sums = vec![DVec4::ZERO; pixels.len()];
        let mut wave = Wave::new(stage, None, None);
        let paths = pixels.len() as u32 * samples;
        for first in (0..paths).step_by(WAVE) {
            let starts = (first..paths).take(WAVE).map(|path| {
                let (pixel, key) = pixels[(path / samples) as usize];
                (Sampler::new(key, path % samples), move |square| film.filtered(pixel, square))
            });
            for (path, sample) in (first..).zip(wave.trace(starts)) {
                let alpha = f32::from(sample.site != Site::Sky);
                sums[(path / samples) as usize] += sample.radiance().extend(alpha).as_dvec4();
            }
        }

        let mut means = TilePixels::default();
        for ((pixel, _), sum) in pixels.into_iter().zip(sums) {
            let UVec2 { x, y } = pixel % TILE;
            means[y as usize][x as usize] = (sum / f64::from(samples)).as_vec4();
        }
        means
    });
    film.image(&tiles)
}
