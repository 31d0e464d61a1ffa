//! A panorama as a light. Shadow rays and photons take only its bright parts: scattered rays find
//! the rest better (after Karlík et al. 2019).

use std::f32::consts::{PI, TAU};
use std::sync::{Arc, OnceLock};

use glam::{Vec2, Vec3A};

use super::LightSample;
use crate::optics::{Bitmap, Rgb, mean};
use crate::par;
use crate::scene::light;

/// The most cells, across and down, that directions are drawn from.
const CELLS: [usize; 2] = [1024, 512];
/// A cell is bright from this many times the mean on.
const BRIGHT: f32 = 2.0;

pub struct Environment {
    bitmap: Arc<OnceLock<Bitmap>>,
    strength: Rgb,
    /// In turns.
    rotation: f32,
    /// The z at the top of each row of cells, and at the bottom of the last.
    heights: Vec<f32>,
    /// The marginal CDF of the rows, and each row's conditional CDF.
    rows: Vec<f32>,
    cells: Vec<Vec<f32>>,
    pub mean_radiance: f32,
    /// Roughly that of its bright parts.
    pub bright_irradiance: f32,
}

impl Environment {
    /// `None` if it is black. The tables of an `earlier` one are kept if they still hold.
    pub fn new(settings: &light::Environment, time: f64, earlier: Option<Self>) -> Option<Self> {
        let (bitmap, strength) =
            (settings.file.bitmap.get()?, settings.strength.at(time).0.as_vec3a());
        let rotation = (settings.rotation.at(time) / 360.0).fract() as f32;
        if let Some(earlier) = earlier
            && Arc::ptr_eq(&earlier.bitmap, &settings.file.bitmap)
            && earlier.strength == strength
        {
            return Some(Self { rotation, ..earlier });
        }
        let (across, down) = ((4 * bitmap.width).min(CELLS[0]), (4 * bitmap.height).min(CELLS[1]));
        let heights: Vec<f32> =
            (0..=down).map(|row| libm::cosf(PI * row as f32 / down as f32)).collect();
        let level = |x: usize, y: usize| {
            let pixel = bitmap.pixels[y.min(bitmap.height - 1) * bitmap.width + x % bitmap.width];
            mean(Rgb::from(pixel) * strength)
        };
        // A cell is looked at up to its edges, in steps of a pixel at most.
        let steps = bitmap.width.div_ceil(across).max(bitmap.height.div_ceil(down));
        let peaks = par::map(down, |row| {
            let peak = |column: usize| {
                let points = (0..=steps).flat_map(|x| (0..=steps).map(move |y| [x, y]));
                let levels = points.map(|[x, y]| {
                    let along =
                        |cell, step, cells| (cell * steps + step) as f32 / (cells * steps) as f32;
                    let point = Vec2::new(along(column, x, across), along(row, y, down));
                    mean(interpolated(bitmap, point) * strength)
                });
                levels.fold(0.0, f32::max)
            };
            (0..across).map(peak).collect::<Vec<f32>>()
        });
        let solid_angle = |row: usize| TAU * (heights[row] - heights[row + 1]) / across as f32;
        let plain = |row: usize| {
            let y = (2 * row + 1) * bitmap.height / (2 * down);
            (0..bitmap.width).map(|x| level(x, y)).sum::<f32>() * across as f32
                / bitmap.width as f32
        };
        let mean_radiance =
            (0..down).map(|row| plain(row) * solid_angle(row)).sum::<f32>() / (4.0 * PI);
        let bright = |&peak: &f32| if peak > BRIGHT * mean_radiance { peak } else { 0.0 };
        let (cells, sums): (Vec<_>, Vec<f32>) =
            peaks.iter().map(|row| cdf(row.iter().map(bright))).unzip();
        let (rows, total) = cdf((0..down).map(|row| sums[row] * solid_angle(row)));
        (mean_radiance + total > 0.0).then(|| Self {
            bitmap: settings.file.bitmap.clone(),
            strength,
            rotation,
            heights,
            rows,
            cells,
            mean_radiance,
            bright_irradiance: total / 2.0,
        })
    }

    /// The radiance from a direction, and the pdf of sampling there, which is 0 where it is dim.
    #[inline]
    pub fn radiance_and_pdf(&self, direction: Vec3A) -> (Rgb, f32) {
        let turn = 0.5 + self.rotation - libm::atan2f(direction.y, direction.x) / TAU;
        let point = Vec2::new((turn + 2.0).fract(), libm::acosf(direction.z.clamp(-1.0, 1.0)) / PI);
        let row = ((point.y * self.rows.len() as f32) as usize).min(self.rows.len() - 1);
        let column = (point.x * self.cells[row].len() as f32) as usize % self.cells[row].len();
        (self.radiance(point), self.pdf(row, column))
    }

    #[inline]
    pub fn sample(&self, [u, v]: [f32; 2]) -> Option<LightSample> {
        let (row, down) = invert(&self.rows, u)?;
        let (column, across) = invert(&self.cells[row], v)?;
        let z = self.heights[row] + (self.heights[row + 1] - self.heights[row]) * down;
        let point =
            Vec2::new((column as f32 + across) / self.cells[row].len() as f32, libm::acosf(z) / PI);
        let (y, x) = libm::sincosf((0.5 + self.rotation - point.x) * TAU);
        let pdf = self.pdf(row, column);
        Some(LightSample {
            direction: (Vec3A::new(x, y, 0.0) * (1.0 - z * z).max(0.0).sqrt()).with_z(z),
            distance: f64::INFINITY,
            light: self.radiance(point) / pdf,
            pdf,
            fire_filter: None,
        })
    }

    #[inline]
    fn radiance(&self, point: Vec2) -> Rgb {
        self.bitmap.get().map_or(Rgb::ZERO, |bitmap| self.strength * interpolated(bitmap, point))
    }

    #[inline]
    fn pdf(&self, row: usize, column: usize) -> f32 {
        let cells = &self.cells[row];
        let solid_angle = TAU * (self.heights[row] - self.heights[row + 1]) / cells.len() as f32;
        probability(&self.rows, row) * probability(cells, column) / solid_angle
    }
}

/// It does not wrap round at the poles.
#[inline]
fn interpolated(bitmap: &Bitmap, point: Vec2) -> Rgb {
    let pole = 0.5 / bitmap.height as f32;
    bitmap.at(point.with_y(point.y.clamp(pole, 1.0 - pole)))
}

/// The CDF of some weights, and their sum.
fn cdf(weights: impl Iterator<Item = f32>) -> (Vec<f32>, f32) {
    let mut total = 0.0;
    let mut add = |weight: f32| {
        total += f64::from(weight);
        total
    };
    let sums: Vec<f64> = weights.map(&mut add).collect();
    (sums.iter().map(|sum| (sum / total.max(f64::MIN_POSITIVE)) as f32).collect(), total as f32)
}

#[inline]
fn probability(cdf: &[f32], bin: usize) -> f32 {
    cdf[bin] - if bin == 0 { 0.0 } else { cdf[bin - 1] }
}

/// The bin that a number in [0, 1) falls on, and how far along it.
#[inline]
fn invert(cdf: &[f32], pick: f32) -> Option<(usize, f32)> {
    let bin = cdf.partition_point(|&share| share <= pick);
    Some((bin, 1.0 - (cdf.get(bin)? - pick) / probability(cdf, bin)))
}

#[cfg(test)]
mod tests {
    use glam::Vec3;

    use super::*;
    use crate::optics::ImageFile;
    use crate::optics::chi_square::assert_follows;
    use crate::scene::value::Colour;

    #[test]
    fn samples_follow_their_density_and_the_middle_faces_x() {
        let level = |at: usize| match (at % 16, at / 16) {
            (7 | 8, 3 | 4) => 50.0,
            (2, 2) => 20.0,
            _ => 0.1,
        };
        let pixels = (0..128).map(|at| Vec3::splat(level(at))).collect();
        let bitmap = Arc::new(Bitmap::new(16, 8, pixels).into());
        let file = ImageFile { bitmap, ..ImageFile::default() };
        let settings = light::Environment {
            file,
            strength: Colour::grey(2.0).into(),
            rotation: 90.0.into(),
            colour_space: None,
            layer: None,
        };
        let environment = Environment::new(&settings, 0.0, None).unwrap();
        assert_eq!(environment.radiance_and_pdf(Vec3A::Y).0, Rgb::splat(100.0));
        assert_follows(
            |[u, v, _]| Some(environment.sample([u, v])?.direction),
            |direction| environment.radiance_and_pdf(direction).1,
        );
    }
}
