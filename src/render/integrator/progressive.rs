//! Progressive, adaptive sampling: passes over the whole film, each of which doubles its samples.

use std::ops::Range;
use std::time::{Duration, Instant};

use glam::{DVec3, UVec2, Vec3};
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::par;
use crate::render::film::pixel::{CATCHER_COVERAGE, CLEAR, EMISSION, GROUPS, index_in_tile};
use crate::render::film::{Film, TILE};
use crate::render::sampler::Sampler;
use crate::render::scene::Scene;
use crate::render::transport::{Integrator, WAVE, Wavefront};

/// Adaptive sampling judges squares of this side, since one pixel may have been lucky.
const SQUARE: u32 = 4;
/// The samples of the first pass. A square may stop after the second.
const FIRST_PASS: u32 = 8;
/// Noise is measured against a pixel's level plus this share of the image's typical one.
const DARK: f64 = 0.2;

/// One tile of a progressive film.
#[derive(Default, Deserialize, Serialize)]
pub struct Tile {
    /// Of the pixels that are still sampled.
    pub samples: u32,
    /// The channels of each pixel.
    pub means: Vec<Vec3>,
    /// A bit for each square that has converged.
    converged: u16,
    /// The time spent on it since it was last saved.
    #[serde(skip)]
    unsaved: Duration,
}

/// When a square has converged.
#[derive(Clone, Copy)]
pub struct Tolerance {
    /// A relative standard error,
    noise: f64,
    /// of a pixel's level plus this.
    floor: f64,
}

/// `noise` is the relative standard error at which a part of the image may stop early.
pub fn render<I: Integrator + Copy + Sync>(
    scene: &Scene,
    film: &Film,
    integrator: I,
    samples: u32,
    noise: Option<f64>,
) -> Result<Vec<Vec<Vec3>>> {
    let noise = noise.filter(|_| samples > 2 * FIRST_PASS);
    let tolerance = noise
        .map(|noise| Tolerance { noise, floor: DARK * typical_level(scene, film, integrator) });
    let checkpoint = film.checkpoint(0);
    let mut saved = checkpoint.read::<Tile>();
    let mut tiles = film.states(|number| saved.remove(&number));
    let mut done = 0;
    while done < samples {
        let next = (2 * done).max(FIRST_PASS).min(samples);
        let share = done as f32 / samples as f32..next as f32 / samples as f32;
        film.pass(share, &mut tiles, |place, tile| {
            let began = Instant::now();
            if tile.add_samples(scene, film, integrator, place, next, tolerance) {
                tile.unsaved += began.elapsed();
                if checkpoint.append(film.number(place), tile, tile.unsaved) {
                    tile.unsaved = Duration::ZERO;
                }
            }
        })?;
        film.preview(|| tiles.iter().map(|tile| tile.means.clone()).collect());
        done = next;
    }
    Ok(tiles.into_iter().map(|tile| tile.means).collect())
}

impl Tile {
    /// Brings the tile at `place` up to so many `samples`. Returns whether it took any.
    pub fn add_samples(
        &mut self,
        scene: &Scene,
        film: &Film,
        integrator: impl Integrator,
        place: UVec2,
        samples: u32,
        tolerance: Option<Tolerance>,
    ) -> bool {
        let bit = |pixel: UVec2| {
            1 << (pixel.y % TILE / SQUARE * (TILE / SQUARE) + pixel.x % TILE / SQUARE)
        };
        let pixels: Vec<UVec2> =
            film.squares(place, 1).filter(|&pixel| self.converged & bit(pixel) == 0).collect();
        if self.samples >= samples || pixels.is_empty() || !film.wants(place, 0) {
            return false;
        }
        self.means.resize(film.tile_len(), Vec3::ZERO);
        let sums = sums(scene, film, integrator, pixels.iter().copied(), self.samples..samples);
        let (before, after) = (f64::from(self.samples), f64::from(samples));
        // For each square: its pixels, and the sum of their squared errors.
        let mut errors = [[0.0; 2]; 16];
        for (&pixel, sums) in pixels.iter().zip(sums.chunks(film.channels)) {
            let means = &mut self.means[index_in_tile(pixel) * film.channels..][..film.channels];
            if let Some(Tolerance { floor, .. }) = tolerance {
                // Two halves of a Sobol sequence are each evenly spread, so their gap shows the
                // error that is really left. The samples' own variance would overstate it.
                let (earlier, later) = (
                    level(means.iter().map(|mean| mean.as_dvec3())) * before,
                    level(sums.iter().copied()),
                );
                let error = (earlier - later) / (earlier + later + floor * after).max(1e-300);
                // Over a plate alpha counts too. A catcher keeps all its samples, since its noise
                // must cancel against that of the stand-ins' render.
                let alpha_error =
                    (means[CLEAR].as_dvec3() * before - sums[CLEAR]).max_element().abs() / after;
                let error = match means[CATCHER_COVERAGE].max(sums[CATCHER_COVERAGE].as_vec3()) {
                    Vec3::ZERO => error.abs().max(alpha_error * f64::from(scene.is_over_plate)),
                    _ => f64::INFINITY,
                };
                let [count, sum] = &mut errors[u16::trailing_zeros(bit(pixel)) as usize];
                (*count, *sum) = (*count + 1.0, *sum + error * error);
            }
            for (mean, sum) in means.iter_mut().zip(sums) {
                *mean = ((mean.as_dvec3() * before + sum) / after).as_vec3();
            }
        }
        if let Some(Tolerance { noise, .. }) = tolerance.filter(|_| self.samples > 0) {
            for (square, [count, sum]) in errors.into_iter().enumerate() {
                self.converged |= u16::from(sum <= count * noise * noise) << square;
            }
        }
        self.samples = samples;
        true
    }
}

/// The sum of all the light in a pixel's channels.
fn level(channels: impl Iterator<Item = DVec3>) -> f64 {
    channels.take(GROUPS).skip(EMISSION).sum::<DVec3>().element_sum()
}

/// The median of the lit pixels, from a few paths all over the image.
fn typical_level(scene: &Scene, film: &Film, integrator: impl Integrator + Copy + Sync) -> f64 {
    const ROWS: u32 = 24;
    const SAMPLES: u32 = 16;
    let rows = par::map(ROWS as usize, |row| {
        let pixels = (0..ROWS).map(|column| UVec2::new(column, row as u32) * film.size / ROWS);
        sums(scene, film, integrator, pixels, 0..SAMPLES)
    });
    let levels = rows
        .iter()
        .flat_map(|row| row.chunks(film.channels))
        .map(|sums| level(sums.iter().copied()));
    let mut levels: Vec<f64> = levels.filter(|&sum| sum > 0.0).collect();
    levels.sort_by(f64::total_cmp);
    levels.get(levels.len() / 2).map_or(0.0, |sum| sum / f64::from(SAMPLES))
}

/// The channels of each pixel, summed over the samples with these numbers.
pub fn sums(
    scene: &Scene,
    film: &Film,
    integrator: impl Integrator,
    pixels: impl Iterator<Item = UVec2>,
    numbers: Range<u32>,
) -> Vec<DVec3> {
    let pixels: Vec<(UVec2, u64)> = pixels.map(|pixel| (pixel, scene.key(pixel))).collect();
    let mut sums = vec![DVec3::ZERO; pixels.len() * film.channels];
    let (mut wavefront, samples) = (Wavefront::new(scene, integrator), numbers.len() as u32);
    let paths = pixels.len() as u32 * samples;
    for first in (0..paths).step_by(WAVE) {
        wavefront.trace((first..paths).take(WAVE).map(|path| {
            let (pixel, key) = pixels[(path / samples) as usize];
            (Sampler::new(key, numbers.start + path % samples), move |square| {
                film.filtered(pixel, square)
            })
        }));
        for (sample, path) in (first..paths).take(WAVE).enumerate() {
            let pixel = &mut sums[(path / samples) as usize * film.channels..][..film.channels];
            wavefront.wave.add_to_pixel(sample, pixel);
        }
    }
    sums
}
