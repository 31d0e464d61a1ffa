//! Fills a tile's cache with paths, doubling their number until its noise is low enough.

use glam::{UVec2, Vec2};

use super::March;
use super::cache::{self, CELL, Layer, TileSums};
use crate::optics::{henyey_greenstein, mean};
use crate::render::film::TILE;
use crate::render::ray::Ray;
use crate::render::sampler::Sampler;
use crate::render::tracer::{Sample, Site, WAVE, Wave};

/// The paths of a cell, for each of the method's `samples`: at first, and at most.
const FEWEST_PATHS: u32 = 16;
const MOST_PATHS: u32 = 2048;
/// The relative standard error that a cell may keep with one sample. Each pixel draws on about
/// four cells and the paths are stratified, so less than half of it shows.
const TOLERANCE: f64 = 0.08;

impl March<'_> {
    pub(super) fn gather(&self, tile: UVec2) -> TileSums {
        let cells: Vec<(Vec2, u64)> = (self.film.squares(tile, CELL))
            .map(|corner| (corner.as_vec2(), self.stage.key(corner)))
            .collect();
        let mut noises = vec![Noise::default(); cells.len()];
        let mut sums = TileSums::default();
        let mut wave = Wave::new(self.stage, (!self.wide_sun).then_some(&self.shadows));
        loop {
            let (done, more) = (sums.paths, sums.paths.max(FEWEST_PATHS * self.samples));
            let paths = cells.len() as u32 * more;
            for first in (0..paths).step_by(WAVE) {
                let starts = (first..paths).take(WAVE).map(|path| {
                    let (corner, key) = cells[(path / more) as usize];
                    let place = move |square| corner + square * CELL as f32;
                    (Sampler::new(key, done + path % more), place)
                });
                let samples = wave.trace(starts);
                if self.wide_sun {
                    self.keep_only_marched_sunlight(samples);
                }
                for (path, sample) in (first..).zip(samples) {
                    self.store(sample, tile, &mut sums, &mut noises[(path / more) as usize]);
                }
            }
            sums.paths += more;

            let errors: Vec<f64> = noises.iter().filter_map(Noise::squared_error).collect();
            let allowed = TOLERANCE * TOLERANCE / f64::from(self.samples) * errors.len() as f64;
            if errors.iter().sum::<f64>() <= allowed || sums.paths >= MOST_PATHS * self.samples {
                return sums;
            }
        }
    }

    #[inline]
    fn store(&self, sample: &Sample, tile: UVec2, sums: &mut TileSums, noise: &mut Noise) {
        noise.total += f64::from(mean(sample.radiance()));
        let point = sample.point - (tile * TILE).as_vec2();
        let mut add = |layer, share| sums.add(layer, share, point, sample.indirect, sample.weight);
        let layer = match sample.site {
            Site::Sky => return,
            Site::Face(face) => {
                add(Layer::Face(face), 1.0);
                Layer::Face(face)
            }
            Site::Medium(_) => {
                let (before, along) = cache::layer_at(sample.distance, self.layer_spacing);
                add(Layer::Depth(before), 1.0 - along);
                add(Layer::Depth(before + 1), along);
                Layer::Depth(before)
            }
        };
        let light = f64::from(mean(sample.albedo * sample.indirect));
        let [count, sum, squares] = &mut noise.moments[layer.kind()];
        (*count, *sum, *squares) = (*count + 1.0, *sum + light, *squares + light * light);
    }

    /// Under a wide sun, marching lights smoke as a point would, for the sake of fine detail,
    /// and surfaces not at all. The cache takes the difference from the true light.
    fn keep_only_marched_sunlight(&self, samples: &mut [Sample]) {
        let Some(sun) = &self.stage.sun else { return };
        let (mut points, mut gains) = (Vec::new(), Vec::new());
        for (index, sample) in samples.iter_mut().enumerate() {
            sample.indirect += std::mem::take(&mut sample.sunlight);
            let Site::Medium(medium) = sample.site else { continue };
            let ray = self.stage.camera.ray(sample.point);
            let to_sun = Ray { origin: ray.at(sample.distance), direction: sun.disc.axis };
            if self.stage.bounces > 0 && !self.stage.surfaces.block(&to_sun) {
                let anisotropy = self.stage.media[medium].anisotropy;
                let phase = henyey_greenstein(anisotropy, ray.direction.dot(sun.disc.axis));
                points.push(to_sun.origin);
                gains.push((index, sample.weight * sun.strength * phase));
            }
        }
        for ((index, gain), through) in gains.into_iter().zip(self.shadows.transmittance(&points)) {
            samples[index].sunlight = gain * through;
            samples[index].indirect -= gain * through;
        }
    }
}

/// How much the samples of one cell vary.
#[derive(Clone, Default)]
struct Noise {
    /// The sum of all the light that they brought.
    total: f64,
    /// The count, sum and sum of squares of the indirect light, from smoke and from surfaces.
    moments: [[f64; 3]; 2],
}

impl Noise {
    /// The variance that the cache adds to the cell, over the square of the cell's brightness.
    /// `None` for a cell that is black or shows only sky.
    fn squared_error(&self) -> Option<f64> {
        let seen = self.moments.iter().filter(|[count, ..]| *count > 0.0);
        let scatter = seen.map(|[count, sum, squares]| squares - sum * sum / count);
        let scatter = scatter.reduce(|a, b| a + b)?;
        (self.total > 0.0).then(|| scatter / (self.total * self.total))
    }
}
