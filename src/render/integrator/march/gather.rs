//! Fills a tile's cache with paths, doubling their number in each cell until it is quiet enough.

use std::f32::consts::PI;

use glam::{DVec3, UVec2, Vec2, Vec3};
use serde::{Deserialize, Serialize};

use super::gather_path::{GatherPaths, Notes};
use super::irradiance_cache::{CELL, CellSums, Layer, TileSums, layer_at, offset_of};
use super::vpl::Receiver;
use super::{MARGIN, March};
use crate::optics::{D_LINE, Rgb, henyey_greenstein, mean};
use crate::par;
use crate::render::film::TILE;
use crate::render::film::pixel::{CLEAR, SURFACES, Seen, index_in_tile};
use crate::render::lanes::LANES;
use crate::render::medium;
use crate::render::sampler::{CENTRE, Sampler};
use crate::render::transport::{Sample, Site, Term, WAVE, Wavefront};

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
/// One path that brings so many times the light of all its cell's others would show as a blot.
const FIREFLY: f64 = 1.5;
/// Its cell may take so many times the paths, which costs dim smoke under 1 % of its light.
const FIREFLY_DILUTION: f64 = 4.0;
/// The relative standard error that a cell may keep with one sample. Each pixel draws on about
/// four cells and the paths are stratified, so less than half of it shows.
const TOLERANCE: f64 = 0.08;
/// A cell is taken to have at least this share of the variance of the others in its tile.
const POOLED_VARIANCE: f64 = 0.5;
/// Pixels along the longer side.
const SMALL_IMAGE: f64 = 200.0;
/// Light below this share of a white surface's in the sun is black on any display.
const NEGLIGIBLE: f32 = 1e-3;

/// The daylight sky is smooth, so stratified paths keep only this share of its variation as noise.
const SKY_NOISE: f32 = 0.3;

/// One cell's gathering so far.
struct GatherCell {
    corner: UVec2,
    key: u64,
    /// Roughly what the VPLs add to it.
    firelight: f32,
    sums: CellSums,
    tally: Tally,
}

impl GatherCell {
    /// Its mean light without its brightest path.
    fn usual_light(&self) -> f64 {
        (self.tally.total() - self.tally.peak) / self.tally.paths + f64::from(self.firelight)
    }
}

impl March<'_> {
    /// The tile's part of the cache, and a tally for each of its cells in the image.
    pub(super) fn gather(&self, tile: UVec2) -> (TileSums, Vec<Tally>) {
        let corners: Vec<UVec2> = self.film.squares(tile, CELL).collect();
        if !self.film.wants(tile, MARGIN + 1 + u32::from(self.smoke_streak.is_some())) {
            return (
                TileSums::default(),
                vec![Tally { paths: 1.0, ..Tally::default() }; corners.len()],
            );
        }
        let mut cells: Vec<GatherCell> = (corners.iter().zip(self.firelight_in(&corners)))
            .map(|(&corner, firelight)| GatherCell {
                corner,
                key: self.scene.key(corner),
                firelight,
                sums: CellSums::default(),
                tally: Tally::default(),
            })
            .collect();
        let (mut wavefront, mut values) =
            (Wavefront::new(self.scene, GatherPaths::new(self)), Vec::new());
        wavefront.wave.group_only(Term::Indirect);
        let mut noisy: Vec<usize> = (0..cells.len()).collect();
        let mut done = 0;
        while !noisy.is_empty() {
            let more = done.max(FEWEST_PATHS * self.budget.effort());
            let paths = noisy.len() * more as usize;
            for first in (0..paths).step_by(WAVE) {
                let starts = (first..paths).take(WAVE).map(|path| {
                    let GatherCell { corner, key, .. } = cells[noisy[path / more as usize]];
                    let index = done + (path % more as usize) as u32;
                    (Sampler::new(key, index), move |square| self.place(corner, square))
                });
                wavefront.trace(starts);
                let samples = wavefront.wave.samples.iter().zip(&wavefront.integrator.notes);
                for (number, (sample, notes)) in samples.enumerate() {
                    let cell = &mut cells[noisy[(first + number) / more as usize]];
                    values.clear();
                    values.extend([sample.weight, sample.term(Term::Indirect)]);
                    values.extend(wavefront.wave.groups(number));
                    self.store(sample, notes, &mut values, &mut cell.sums);
                    cell.tally.add(sample, notes, self.wide_sun);
                }
            }
            done += more;
            let least_variance = self.least_variance(&cells);
            let usual = cells.iter().map(GatherCell::usual_light).sum::<f64>() / cells.len() as f64;
            noisy.retain(|&cell| self.needs_more(&cells[cell], least_variance, usual));
        }

        let mut sums = TileSums::default();
        for cell in &cells {
            sums.add(cell.corner % TILE, &cell.sums, cell.tally.paths);
        }
        (sums, cells.into_iter().map(|cell| cell.tally).collect())
    }

    /// The VPLs' light on the surface in the middle of each cell, as the camera sees it.
    fn firelight_in(&self, corners: &[UVec2]) -> Vec<f32> {
        let (mut firelight, surfaces) = (vec![0.0; corners.len()], &self.scene.surfaces);
        let Some(vpls) = &self.vpls else { return firelight };
        let (mut lit, mut segments) = (Vec::new(), Vec::new());
        for (cell, corner) in corners.iter().enumerate() {
            let ray = self.scene.ray((corner + CELL / 2).as_vec2(), CENTRE);
            if let Some(hit) = surfaces.hit(&ray) {
                lit.push((cell, surfaces.point(&ray, hit, D_LINE)));
                segments.push((ray, hit.distance));
            }
        }
        let receivers: Vec<_> = (lit.iter().zip(&segments))
            .map(|((_, point), (ray, _))| Receiver { point, ray, dither: 0.5, other: 0.0 })
            .collect();
        let lights = vpls.light(surfaces, &receivers, self.budget.rough_vpl_rays());
        let through = medium::marched_transmittance(&self.scene.media, &segments);
        for (at, (cell, point)) in lit.iter().enumerate() {
            firelight[*cell] = mean(through[at] * point.diffuse(&segments[at].0).1 * lights[at][0]);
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

    /// `values` are the sample's weight, its indirect light, and that of each group.
    #[inline]
    fn store(&self, sample: &Sample, notes: &Notes, values: &mut [Rgb], sums: &mut CellSums) {
        let point = sample.square;
        match sample.site {
            Site::Sky => {}
            Site::Face(face) => {
                for (layer, share) in self.face_layers(face, &sample.ray, sample.distance) {
                    sums.add(layer, share, point, values);
                }
                if let Some(sun) = self.scene.lights.sun.as_ref().filter(|_| self.wide_sun) {
                    values[..2]
                        .copy_from_slice(&[notes.undimmed_sunlight, sample.term(Term::Direct)]);
                    sums.add(Layer::Sunlit(face), 1.0 / mean(sun.strength), point, values);
                }
            }
            Site::Medium(_) => {
                // Where media overlap, each counts by how much it scatters.
                values.iter_mut().for_each(|value| *value *= sample.albedo);
                let (before, along) = layer_at(sample.distance, self.layer_spacing);
                sums.add(Layer::Depth(before), 1.0 - along, point, values);
                sums.add(Layer::Depth(before + 1), along, point, values);
            }
        }
    }

    /// Tiles with the mean of each cell's paths, which lack what the VPLs and the detail add.
    pub(super) fn preview(&self, tallies: &[Vec<Tally>]) -> Vec<Vec<Vec3>> {
        let film = self.film;
        par::map(tallies.len(), |number| {
            let mut pixels = vec![Vec3::ZERO; film.tile_len()];
            for (corner, tally) in film.squares(film.tile(number), CELL).zip(&tallies[number]) {
                for lane in 0..LANES {
                    let pixel =
                        &mut pixels[index_in_tile(corner + offset_of(lane)) * film.channels..];
                    pixel[SURFACES] = (tally.radiance / tally.paths).as_vec3();
                    pixel[CLEAR] = Vec3::splat(
                        1.0 - ((tally.moments[0][0] + tally.moments[1][0]) / tally.paths) as f32,
                    );
                }
            }
            pixels
        })
    }

    /// The least relative variance of one path that a cell without smoke may claim. One that has
    /// met none of the rare, bright paths that its neighbours have would stop too soon, and too dark.
    /// With fire there are too few paths to tell, and bias correction pools them instead.
    fn least_variance(&self, cells: &[GatherCell]) -> f64 {
        let clear = cells.iter().map(|cell| &cell.tally).filter(|tally| tally.is_clear());
        let variances =
            clear.filter_map(|tally| Some(tally.squared_error(0.0, 0.0)? * tally.paths));
        if self.scene.is_fiery {
            0.0
        } else {
            POOLED_VARIANCE * variances.sum::<f64>() / cells.len() as f64
        }
    }

    /// `least_variance` and the mean `usual_light` are those of the cell's tile.
    fn needs_more(&self, cell: &GatherCell, least_variance: f64, usual_light: f64) -> bool {
        let GatherCell { tally, firelight, .. } = cell;
        // A small image blurs more of the scene into a cell, and has time for the paths that
        // bias correction needs to undo it.
        let smallness = SMALL_IMAGE / f64::from(self.film.size.max_element());
        let samples = f64::from(self.budget.effort()) * (smallness * smallness).clamp(1.0, 4.0);
        let [paths, hits] = if self.scene.is_fiery {
            [
                tally.paths * f64::from(FIERY_HIT_COSTS[1]),
                tally.fiery_hits * if tally.is_clear() { 2.0 } else { 1.0 },
            ]
        } else if tally.is_clear() {
            [tally.paths, tally.moments[1][0] * FACE_HIT_COST]
        } else {
            [tally.paths, tally.moments[0][0] + tally.moments[1][0]]
        };
        let has_firefly = tally.peak / tally.paths > FIREFLY * usual_light.max(cell.usual_light());
        let most = samples * if has_firefly { FIREFLY_DILUTION } else { 1.0 };
        if paths >= (MOST_PATHS * most).min(f64::from(u32::MAX / 4)) || hits >= MOST_HITS * most {
            return false;
        }
        let sun = self.scene.lights.sun.as_ref().map_or(0.0, |sun| mean(sun.strength));
        let peaks = self.scene.media.iter().map(|medium| {
            let albedo = mean(medium.albedo);
            albedo * albedo * henyey_greenstein(medium.anisotropy.abs(), 1.0)
        });
        // Half of the most that a second scattering can bring from the sun.
        let glint = sun * peaks.fold(0.0, f32::max) / 2.0;
        let floor = NEGLIGIBLE * sun / PI + firelight;
        let error = tally.squared_error(glint.into(), floor.into());
        let least = if tally.is_clear() { least_variance / tally.paths } else { 0.0 };
        error.is_some_and(|error| error.max(least) > TOLERANCE * TOLERANCE / samples)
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
}

/// What the paths of one cell brought, unsmoothed. All that the cache holds counts as indirect.
#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Tally {
    paths: f64,
    /// The sum of all their light.
    radiance: DVec3,
    /// The sum of their [`FIERY_HIT_COSTS`].
    fiery_hits: f64,
    indirect: DVec3,
    /// The most of it that any one brought, in the mean of the channels.
    peak: f64,
    /// The count, sum and sum of squares of the indirect light, from smoke and from surfaces.
    moments: [[f64; 3]; 2],
    /// The sum and sum of squares from surfaces again, with the variation of the sky played down.
    sky_compensated: [f64; 2],
}

impl Tally {
    #[inline]
    fn add(&mut self, sample: &Sample, notes: &Notes, wide_sun: bool) {
        self.paths += 1.0;
        let (direct, indirect) = (sample.term(Term::Direct), sample.term(Term::Indirect));
        self.radiance +=
            (sample.term(Term::Emitted) + sample.albedo * (direct + indirect)).as_dvec3();
        if !matches!(sample.seen, Seen::Sky | Seen::Holdout) {
            let on_face = matches!(sample.site, Site::Face(_));
            let ([least, most], albedo) = (FIERY_HIT_COSTS, sample.albedo.max_element());
            let cost = if on_face { 2.0 * least } else { (least / (albedo * albedo)).min(most) };
            self.fiery_hits += f64::from(cost);
            let cached_sunlight = if wide_sun && on_face { direct } else { Rgb::ZERO };
            let indirect = sample.albedo * (indirect + cached_sunlight);
            self.indirect += indirect.as_dvec3();
            let level = f64::from(mean(indirect));
            self.peak = self.peak.max(level);
            let [count, sum, squares] = &mut self.moments[usize::from(on_face)];
            (*count, *sum, *squares) = (*count + 1.0, *sum + level, *squares + level * level);
            if on_face {
                let calm =
                    level - f64::from((1.0 - SKY_NOISE) * notes.sky_excess * mean(sample.albedo));
                self.sky_compensated =
                    [self.sky_compensated[0] + calm, self.sky_compensated[1] + calm * calm];
            }
        }
    }

    fn total(&self) -> f64 {
        self.radiance.element_sum() / 3.0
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

    /// The cell's mean indirect light, and that estimate's variance in the mean of the channels. It
    /// is scaled to the `coverage` that marching found, so that an edge's few rays leave no residual.
    pub fn indirect(&self, coverage: f32) -> (Rgb, f64) {
        // A few bright paths are assumed missed, or a cell that met none of a wisp would seem exact.
        let unmet = 3.0 * self.total() / (self.paths * self.paths);
        let hits = (self.moments[0][0] + self.moments[1][0]).max(1.0);
        ((self.indirect / hits).as_vec3a() * coverage, self.measured()[1] + unmet * unmet)
    }

    /// The variance that the cache adds to the cell, over the square of the cell's brightness
    /// plus `floor`. `None` for a cell that is black or shows only sky. Smoke is assumed to have
    /// one more path as bright as `glint`, or a cell that has not yet met a rare one would stop.
    fn squared_error(&self, glint: f64, floor: f64) -> Option<f64> {
        let moments = [
            self.moments[0],
            [self.moments[1][0], self.sky_compensated[0], self.sky_compensated[1]],
        ];
        let seen = moments.iter().filter(|[count, ..]| *count > 0.0);
        let scatter = seen.map(|[count, sum, squares]| squares - sum * sum / count);
        let (scatter, scale) = (scatter.reduce(|a, b| a + b)?, self.total() + floor * self.paths);
        let unmet = if self.moments[0][0] > 0.0 { glint * glint } else { 0.0 };
        (self.total() > 0.0).then(|| (scatter + unmet) / (scale * scale))
    }
}
