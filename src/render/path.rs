//! The `path` method: each pixel is the mean of its paths.

use std::ops::Range;

use glam::{DVec4, UVec2};

use super::film::{Film, TILE, TilePixels};
use super::sampler::Sampler;
use super::stage::Stage;
use super::tracer::{Aids, Site, WAVE, Wave};
use crate::frame::Image;

pub const DEFAULT_SAMPLES: u32 = 64;

pub fn render(stage: &Stage, film: &Film, aids: Aids, samples: u32) -> Image {
    let tiles = film.map_tiles(0.0..1.0, |tile| {
        let sums = sums(stage, film, aids, film.squares(tile, 1), 0..samples);
        means(film, tile, &sums, samples)
    });
    film.image(&tiles)
}

/// For each pixel, the sum of the light and the alpha of the paths with these numbers.
pub fn sums(
    stage: &Stage,
    film: &Film,
    aids: Aids,
    pixels: impl Iterator<Item = UVec2>,
    numbers: Range<u32>,
) -> Vec<DVec4> {
    let pixels: Vec<(UVec2, u64)> = pixels.map(|pixel| (pixel, stage.key(pixel))).collect();
    let mut sums = vec![DVec4::ZERO; pixels.len()];
    let mut wave = Wave::new(stage, aids);
    let samples = numbers.len() as u32;
    let paths = pixels.len() as u32 * samples;
    for first in (0..paths).step_by(WAVE) {
        let starts = (first..paths).take(WAVE).map(|path| {
            let (pixel, key) = pixels[(path / samples) as usize];
            let sampler = Sampler::new(key, numbers.start + path % samples);
            (sampler, move |square| film.filtered(pixel, square))
        });
        for (path, sample) in (first..).zip(wave.trace(starts)) {
            let alpha = f32::from(sample.site != Site::Sky);
            sums[(path / samples) as usize] += sample.radiance().extend(alpha).as_dvec4();
        }
    }
    sums
}

pub fn means(film: &Film, tile: UVec2, sums: &[DVec4], samples: u32) -> TilePixels {
    let mut means = TilePixels::default();
    for (pixel, sum) in film.squares(tile, 1).zip(sums) {
        let UVec2 { x, y } = pixel % TILE;
        means[y as usize][x as usize] = (sum / f64::from(samples)).as_vec4();
    }
    means
}
