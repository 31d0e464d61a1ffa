//! Fills a tile's cache with paths, doubling their number in each cell until it is quiet enough.

use std::f32::consts::PI;

use glam::{DVec3, UVec2, Vec2};

use super::irradiance_cache as cache;
use super::irradiance_cache::{CELL, CellSums, Layer, TileSums};
use super::vpl::Receiver;
use super::{MARGIN, March};
use crate::optics::{D_LINE, Rgb, henyey_greenstein, mean};
use crate::render::film::TILE;
use crate::render::medium;
use crate::render::ray::Ray;
use crate::render::sampler::Sampler;
use crate::render::scene::camera::CENTRE;
use crate::render::transport::{Sample, Site, WAVE, Wave};

/// The paths of a cell, for each of the method's `samples`: at first, and at most.
const FEWEST_PATHS: u32 = 16;
const MOST_PATHS: f64 = 16384.0;
/// Paths that meet nothing cost little, so those that do have a lower limit.
const MOST_HITS: f64 = 1024.0;
/// A cell that shows only surfaces has this many times fewer still. Their light is smooth, so the
/// cache can make up for it by a wider blur.
const FACE_HIT_COST: f64 = 8.0;
/// Paths through fire are slow and seldom grow quiet. There a hit uses up this many of
/// [`MOST_HITS`]: on white smoke and on soot, whose noise shows less.
const FIERY_HIT_COSTS: [f32; 2] = [4.0, 32.0];
/// The relative standard error that a cell may keep with one sample. Each pixel draws on about
/// four cells and the paths are stratified, so less than half of it shows.
const TOLERANCE: f64 = 0.08;
/// Pixels along the longer side.
const SMALL_IMAGE: f64 = 200.0;
/// Light below this share of a white surface's in the sun is black on any display.
const NEGLIGIBLE: f32 = 1e-3;

/// The daylight sky is smooth, so stratified paths keep only this share of its variation as noise.
const SKY_NOISE: f32 = 0.3;

/// One cell's gathering so far.
struct Cell {
    corner: UVec2,
    key: u64,
    /// Roughly what the vpls add to it.
    firelight: f32,
    sums: CellSums,
    tally: Tally,
}

impl March<'_> {
    /// The tile's part of the cache, and a tally for each of its cells in the image.
    pub(super) fn gather(&self, tile: UVec2) -> (TileSums, Vec<Tally>) {
        let corners: Vec<UVec2> = self.film.squares(tile, CELL).collect();
        if !self.film.wants(tile, MARGIN + 1) {
            return (
                TileSums::default(),
                vec![Tally { paths: 1.0, ..Tally::default() }; corners.len()],
            );
        }
        let mut cells: Vec<Cell> = (corners.iter().zip(self.firelight_in(&corners)))
            .map(|(&corner, firelight)| Cell {
                corner,
                key: self.scene.key(corner),
                firelight,
                sums: CellSums::default(),
                tally: Tally::default(),
            })
            .collect();
        let mut wave = Wave::new(self.scene, self.aids());
        let mut noisy: Vec<&mut Cell> = cells.iter_mut().collect();
        let mut done = 0;
        while !noisy.is_empty() {
            let more = done.max(FEWEST_PATHS * self.budget.effort());
            let paths = noisy.len() * more as usize;
            for first in (0..paths).step_by(WAVE) {
                let starts = (first..paths).take(WAVE).map(|path| {
                    let Cell { corner, key, .. } = *noisy[path / more as usize];
                    let index = done + (path % more as usize) as u32;
                    (Sampler::new(key, index), move |square| self.place(corner, square))
                });
                let samples = wave.trace(starts);
                if self.wide_sun {
                    self.leave_soft_shadows_to_cache(samples);
                }
                for (path, sample) in (first..).zip(samples) {
                    let cell = &mut noisy[path / more as usize];
                    self.store(sample, &mut cell.sums);
                    cell.tally.add(sample, self.wide_sun);
                }
            }
            done += more;
            noisy.retain(|cell| self.needs_more(cell));
        }

        let mut sums = TileSums::default();
        for cell in &cells {
            sums.add(cell.corner % TILE, &cell.sums, cell.tally.paths);
        }
        (sums, cells.into_iter().map(|cell| cell.tally).collect())
    }

    /// The vpls' light on the surface in the middle of each cell, as the camera sees it.
    fn firelight_in(&self, corners: &[UVec2]) -> Vec<f32> {
        let (mut firelight, surfaces) = (vec![0.0; corners.len()], &self.scene.surfaces);
        let Some(vpls) = &self.vpls else { return firelight };
        let (mut lit, mut sights) = (Vec::new(), Vec::new());
        for (cell, corner) in corners.iter().enumerate() {
            let ray = self.scene.ray((corner + CELL / 2).as_vec2(), CENTRE);
            if let Some(hit) = surfaces.hit(&ray) {
                lit.push((cell, surfaces.point(&ray, hit, D_LINE)));
                sights.push((ray, hit.distance));
            }
        }
        let receivers: Vec<_> = (lit.iter().zip(&sights))
            .map(|((_, point), (ray, _))| Receiver { point, ray, dither: 0.5, other: 0.0 })
            .collect();
        let lights = vpls.light(surfaces, &receivers, self.budget.rough_vpl_rays());
        let through = medium::marched_transmittance(&self.scene.media, &sights);
        for (at, (cell, point)) in lit.iter().enumerate() {
            firelight[*cell] = mean(through[at] * point.matte(&sights[at].0).1 * lights[at][0]);
        }
        firelight
    }

    /// Picks a pixel of a cell, and a point of the film that its filter sees.
    #[inline]
    fn place(&self, corner: UVec2, square: Vec2) -> Vec2 {
        let within = square * CELL as f32;
        let pixel = within.as_uvec2();
        self.film.filtered(corner + pixel, within - pixel.as_vec2())
    }

    #[inline]
    fn store(&self, sample: &Sample, sums: &mut CellSums) {
        let point = sample.square;
        match sample.site {
            Site::Sky => {}
            Site::Face(face) => {
                for (layer, share) in self.face_layers(face, &sample.ray, sample.distance) {
                    sums.add(layer, share, point, sample.indirect, sample.weight);
                }
                if let Some(sun) = self.scene.sun.as_ref().filter(|_| self.wide_sun) {
                    let share = 1.0 / mean(sun.strength);
                    sums.add(
                        Layer::Sunlit(face),
                        share,
                        point,
                        sample.sunlight,
                        sample.undimmed_sunlight,
                    );
                }
            }
            Site::Medium(_) => {
                // Where media overlap, each counts by how much it scatters.
                let (light, weight) =
                    (sample.indirect * sample.albedo, sample.weight * sample.albedo);
                let (before, along) = cache::layer_at(sample.distance, self.layer_spacing);
                sums.add(Layer::Depth(before), 1.0 - along, point, light, weight);
                sums.add(Layer::Depth(before + 1), along, point, light, weight);
            }
        }
    }

    fn needs_more(&self, Cell { tally, firelight, .. }: &Cell) -> bool {
        // A small image blurs more of the scene into a cell, and has time for the paths that
        // restoring needs to undo it.
        let smallness = SMALL_IMAGE / f64::from(self.film.size.max_element());
        let samples = f64::from(self.budget.effort()) * (smallness * smallness).clamp(1.0, 4.0);
        let [paths, hits] = if self.scene.fiery {
            [
                tally.paths * f64::from(FIERY_HIT_COSTS[1]),
                tally.fiery_hits * if tally.is_clear() { 2.0 } else { 1.0 },
            ]
        } else if tally.is_clear() {
            [tally.paths, tally.moments[1][0] * FACE_HIT_COST]
        } else {
            [tally.paths, tally.moments[0][0] + tally.moments[1][0]]
        };
        if paths >= (MOST_PATHS * samples).min(f64::from(u32::MAX / 4))
            || hits >= MOST_HITS * samples
        {
            return false;
        }
        let sun = self.scene.sun.as_ref().map_or(0.0, |sun| mean(sun.strength));
        let peaks = self.scene.media.iter().map(|medium| {
            let albedo = mean(medium.albedo);
            albedo * albedo * henyey_greenstein(medium.anisotropy.abs(), 1.0)
        });
        // Half of the most that a second scattering can bring from the sun.
        let glint = sun * peaks.fold(0.0, f32::max) / 2.0;
        let floor = NEGLIGIBLE * sun / PI + firelight;
        let error = tally.squared_error(glint.into(), floor.into());
        error.is_some_and(|error| error > TOLERANCE * TOLERANCE / samples)
    }

    /// How many times the noise that they should have is left in the cells that show only surfaces.
    pub(super) fn surplus_noise(&self, tallies: &[Vec<Tally>]) -> f32 {
        let clear = tallies.iter().flatten().filter(|tally| tally.is_clear());
        let errors = clear.filter_map(|tally| tally.squared_error(0.0, 0.0));
        let mut errors: Vec<f64> = errors.collect();
        errors.sort_by(f64::total_cmp);
        let usual = errors.get(errors.len() * 2 / 3);
        usual.map_or(1.0, |error| {
            ((error * f64::from(self.budget.effort())).sqrt() / TOLERANCE).max(1.0) as f32
        })
    }

    /// Marching lights smoke as a point sun would, for the sake of fine detail. What a wide sun
    /// does differently joins the indirect light.
    fn leave_soft_shadows_to_cache(&self, samples: &mut [Sample]) {
        let Some(sun) = &self.scene.sun else { return };
        let (mut points, mut gains) = (Vec::new(), Vec::new());
        for (index, sample) in samples.iter_mut().enumerate() {
            let Site::Medium(medium) = sample.site else { continue };
            sample.indirect += std::mem::take(&mut sample.sunlight);
            let ray = sample.ray;
            let to_sun = Ray::new(ray.at(sample.distance), sun.disc.axis);
            if self.scene.bounces > 0 && !self.scene.surfaces.block(&to_sun) {
                let anisotropy = self.scene.media[medium].anisotropy;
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

/// What the paths of one cell brought, unsmoothed. All that the cache holds counts as indirect.
#[derive(Clone, Default)]
pub struct Tally {
    paths: f64,
    /// The sum of all their light.
    total: f64,
    /// The sum of their [`FIERY_HIT_COSTS`].
    fiery_hits: f64,
    indirect: DVec3,
    /// The count, sum and sum of squares of the indirect light, from smoke and from surfaces.
    moments: [[f64; 3]; 2],
    /// The sum and sum of squares from surfaces again, with the variation of the sky played down.
    calmed: [f64; 2],
}

impl Tally {
    #[inline]
    fn add(&mut self, sample: &Sample, wide_sun: bool) {
        self.paths += 1.0;
        self.total += f64::from(mean(sample.radiance()));
        if sample.site != Site::Sky {
            let on_face = matches!(sample.site, Site::Face(_));
            let ([least, most], albedo) = (FIERY_HIT_COSTS, sample.albedo.max_element());
            let cost = if on_face { 2.0 * least } else { (least / (albedo * albedo)).min(most) };
            self.fiery_hits += f64::from(cost);
            let cached_sunlight = if wide_sun && on_face { sample.sunlight } else { Rgb::ZERO };
            let indirect = sample.albedo * (sample.indirect + cached_sunlight);
            self.indirect += indirect.as_dvec3();
            let level = f64::from(mean(indirect));
            let [count, sum, squares] = &mut self.moments[usize::from(on_face)];
            (*count, *sum, *squares) = (*count + 1.0, *sum + level, *squares + level * level);
            if on_face {
                let calm =
                    level - f64::from((1.0 - SKY_NOISE) * sample.sky_excess * mean(sample.albedo));
                self.calmed = [self.calmed[0] + calm, self.calmed[1] + calm * calm];
            }
        }
    }

    fn is_clear(&self) -> bool {
        self.moments[0][0] == 0.0
    }

    /// The cell's mean indirect light in the mean of the channels, and the variance its paths show.
    pub fn measured(&self) -> [f64; 2] {
        let [smoke, surfaces] = self.moments;
        let (sum, squares) = (smoke[1] + surfaces[1], smoke[2] + surfaces[2]);
        [sum / self.paths, (squares - sum * sum / self.paths).max(0.0) / (self.paths * self.paths)]
    }

    /// The cell's mean indirect light, and that estimate's variance in the mean of the channels.
    pub fn indirect(&self) -> (Rgb, f64) {
        // A few bright paths are assumed missed, or a cell that met none of a wisp would seem exact.
        let unmet = 3.0 * self.total / (self.paths * self.paths);
        ((self.indirect / self.paths).as_vec3a(), self.measured()[1] + unmet * unmet)
    }

    /// The variance that the cache adds to the cell, over the square of the cell's brightness
    /// plus `floor`. `None` for a cell that is black or shows only sky. Smoke is assumed to have
    /// one more path as bright as `glint`, or a cell that has not yet met a rare one would stop.
    fn squared_error(&self, glint: f64, floor: f64) -> Option<f64> {
        let moments = [self.moments[0], [self.moments[1][0], self.calmed[0], self.calmed[1]]];
        let seen = moments.iter().filter(|[count, ..]| *count > 0.0);
        let scatter = seen.map(|[count, sum, squares]| squares - sum * sum / count);
        let (scatter, scale) = (scatter.reduce(|a, b| a + b)?, self.total + floor * self.paths);
        let unmet = if self.moments[0][0] > 0.0 { glint * glint } else { 0.0 };
        (self.total > 0.0).then(|| (scatter + unmet) / (scale * scale))
    }
}
