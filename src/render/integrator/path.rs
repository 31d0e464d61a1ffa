//! The `path` method: each pixel is the mean of its paths.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Instant;

use glam::{DVec4, UVec2, Vec4};

use crate::par;
use crate::render::film::pixel::{Pixel, PixelSum};
use crate::render::film::{Film, TILE, TilePixels};
use crate::render::sampler::Sampler;
use crate::render::scene::Scene;
use crate::render::transport::{Aids, WAVE, Wave};

pub const DEFAULT_SAMPLES: u32 = 64;

/// Adaptive sampling judges squares of this side, since one pixel may have been lucky.
const SQUARE: u32 = 4;
/// The paths of a pixel before its square may stop.
const FEWEST_SAMPLES: u32 = 16;
/// Noise is measured against a pixel's level plus this share of the image's typical one.
const DARK: f64 = 0.2;

/// `noise` is the relative standard error at which a part of the image may stop early.
pub fn render(
    scene: &Scene,
    film: &Film,
    aids: Aids,
    samples: u32,
    noise: Option<f64>,
) -> Vec<Pixel> {
    let goal = noise.filter(|_| samples > FEWEST_SAMPLES);
    let goal = goal.map(|noise| (noise, DARK * typical_level(scene, film, aids)));
    let mut kept = BTreeMap::new();
    film.shelf.recall(|number, values: Vec<[[f32; 4]; 5]>| drop(kept.insert(number, values)));
    let tiles = film.map_tiles(0.0..1.0, |tile| {
        let (mut means, began) = (TilePixels::default(), Instant::now());
        if let Some(values) = kept.get(&film.number(tile)) {
            let pixels = means.as_flattened_mut().iter_mut().zip(values);
            pixels.for_each(|(pixel, parts)| pixel.0 = parts.map(Vec4::from));
            return means;
        }
        let mut squares: Vec<Vec<UVec2>> = match goal {
            _ if !film.wants(tile, 0) => Vec::new(),
            None => vec![film.squares(tile, 1).collect()],
            Some(_) => film.squares(tile, SQUARE).map(|at| film.within(at, SQUARE)).collect(),
        };
        let mut totals = vec![PixelSum::default(); (TILE * TILE) as usize];
        let (mut done, mut next) = (0, if goal.is_some() { FEWEST_SAMPLES / 2 } else { samples });
        while !squares.is_empty() {
            let pixels = squares.iter().flatten().copied();
            let mut fresh = sums(scene, film, aids, pixels, done..next).into_iter();
            squares.retain(|pixels| {
                let mut variance = 0.0;
                for (pixel, more) in pixels.iter().zip(&mut fresh) {
                    let UVec2 { x, y } = pixel % TILE;
                    let total = &mut totals[(y * TILE + x) as usize];
                    // Two halves of a Sobol sequence are each evenly spread, so their gap shows
                    // the error that is really left. The samples' own variance would overstate it.
                    let (earlier, later) = (level(total), level(&more));
                    let floor = goal.map_or(0.0, |(_, floor)| floor) * f64::from(next);
                    let error = (earlier - later) / (earlier + later + floor).max(1e-300);
                    variance += error * error / pixels.len() as f64;
                    *total += more;
                    means[y as usize][x as usize] = total.mean(next);
                }
                next < samples
                    && goal.is_some_and(|(noise, _)| done == 0 || variance > noise * noise)
            });
            (done, next) = (next, (2 * next).min(samples));
        }
        if film.shelf.wants(size_of_val(&means), began) {
            let values = means.as_flattened().iter().map(|pixel| pixel.0.map(<[f32; 4]>::from));
            film.shelf.add(film.number(tile), &values.collect::<Vec<_>>());
        }
        means
    });
    film.join(&tiles)
}

fn level(sum: &PixelSum) -> f64 {
    sum.0.iter().sum::<DVec4>().truncate().element_sum()
}

/// The median of the lit pixels, from a few paths all over the image.
fn typical_level(scene: &Scene, film: &Film, aids: Aids) -> f64 {
    const ROWS: u32 = 24;
    let rows = par::map(ROWS as usize, |row| {
        let pixels = (0..ROWS).map(|column| UVec2::new(column, row as u32) * film.size / ROWS);
        sums(scene, film, aids, pixels, 0..FEWEST_SAMPLES)
    });
    let mut levels: Vec<f64> = rows.iter().flatten().map(level).filter(|&sum| sum > 0.0).collect();
    levels.sort_by(f64::total_cmp);
    levels.get(levels.len() / 2).map_or(0.0, |sum| sum / f64::from(FEWEST_SAMPLES))
}

/// For each pixel, the sum of the paths with these numbers.
pub fn sums(
    scene: &Scene,
    film: &Film,
    aids: Aids,
    pixels: impl Iterator<Item = UVec2>,
    numbers: Range<u32>,
) -> Vec<PixelSum> {
    let pixels: Vec<(UVec2, u64)> = pixels.map(|pixel| (pixel, scene.key(pixel))).collect();
    let mut sums = vec![PixelSum::default(); pixels.len()];
    let mut wave = Wave::new(scene, aids);
    let samples = numbers.len() as u32;
    let paths = pixels.len() as u32 * samples;
    for first in (0..paths).step_by(WAVE) {
        let starts = (first..paths).take(WAVE).map(|path| {
            let (pixel, key) = pixels[(path / samples) as usize];
            let sampler = Sampler::new(key, numbers.start + path % samples);
            (sampler, move |square| film.filtered(pixel, square))
        });
        for (path, sample) in (first..).zip(wave.trace(starts)) {
            let sum = &mut sums[(path / samples) as usize];
            for (seen, light) in sample.parts() {
                sum[seen] += light.as_dvec4();
            }
        }
    }
    sums
}
