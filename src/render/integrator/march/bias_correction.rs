//! Bias correction: takes back the light that the cache smeared from bright places into dark ones.
//!
//! The paths of a cell give its indirect light without bias, and with a known variance. Where the
//! marched cells differ from them by more than noise, a smooth gain on the indirect light makes
//! up the difference. Elsewhere the picture stays as smooth as it is. It is a local Wiener filter
//! on the residual, with a threshold.

use glam::{IVec2, Vec2, Vec3};
use rayon::prelude::*;

use super::gather::Tally;
use super::irradiance_cache::{CELL, offset_of};
use super::shade::ShadedTile;
use crate::optics::{Rgb, mean};
use crate::par;
use crate::render::film::pixel::{CLEAR, GROUPS, SCATTER, index_in_tile};
use crate::render::film::{Film, TILE};
use crate::render::lanes::LANES;

/// Gains blend into their neighbours', so they are found by a few rounds of correction.
const ROUNDS: usize = 4;
/// Noise alone seldom takes the χ² statistic of nine cells past this: χ²(9) does 1 time in 20.
/// Cells that pool share their noise, and pass it up to 3 times in 20.
const CRITICAL_VALUE: f32 = 16.9;
/// Marching has errors of its own, up to about this share, which are not worth chasing.
const MARCHING_ERROR: f64 = 0.01;
/// A lone path may have been lucky, so no gain adds more than this many times the light.
const GREATEST_GAIN: f32 = 3.0;

/// How much of the variance of the firelight around a cell counts against correcting it.
const FIRELIGHT_CAUTION: f64 = 4.0;
/// With flames, a cell judges by one more ring of cells for each of so many pixels along the image's
/// longer side, up to the most. Alone it has so few paths that its luck would show as a speck.
/// More rings would need a wider [`super::MARGIN`].
const POOLING: [f32; 2] = [640.0, 2.0];

/// The pixels of each tile. `tallies` holds its cells.
pub fn correct(
    film: &Film,
    shaded: Vec<ShadedTile>,
    tallies: &[Vec<Tally>],
    flames: bool,
) -> Vec<Vec<Vec3>> {
    let lattice = Lattice { size: ((film.size + CELL - 1) / CELL).as_ivec2() };
    let place = |cell: IVec2| {
        let (tile, within) = (cell.as_uvec2() * CELL / TILE, cell.as_uvec2() * CELL % TILE / CELL);
        let across = (film.size.x - tile.x * TILE).min(TILE).div_ceil(CELL);
        [tile.y * film.tiles().x + tile.x, within.y * across + within.x].map(|at| at as usize)
    };
    let cell_tallies = lattice.map(|cell| {
        let [tile, index] = place(cell);
        &tallies[tile][index]
    });
    let rings = f32::from(flames)
        * (film.size.max_element() as f32 / POOLING[0] - 0.5).clamp(0.0, POOLING[1]);
    let width = film.channels - SCATTER;
    // The sum and the magnitude of the light that each pixel of a cell has from the cache.
    let cached = |cell: IVec2, lane: usize| {
        let first = index_in_tile(cell.as_uvec2() * CELL + offset_of(lane)) * width;
        let parts =
            shaded[place(cell)[0]].cached.get(first..first + GROUPS - SCATTER).unwrap_or_default();
        [parts.iter().sum::<Vec3>(), parts.iter().map(|part| part.abs()).sum()].map(Rgb::from)
    };
    let coverage = |cell: IVec2| {
        let clear = (0..LANES).filter_map(|lane| {
            let index = index_in_tile(cell.as_uvec2() * CELL + offset_of(lane));
            shaded[place(cell)[0]].pixels.get(index * film.channels + CLEAR)
        });
        1.0 - mean(clear.sum::<Vec3>().into()) / LANES as f32
    };
    let residuals = lattice.map(|cell| {
        let tally = cell_tallies[lattice.index(cell)];
        Residual::new(
            std::array::from_fn(|lane| cached(cell, lane)),
            tally.indirect(coverage(cell)),
        )
    });
    let cells = lattice.map(|cell| {
        let extra_variance =
            if flames { firelight_variance(&lattice, &cell_tallies, cell) } else { 0.0 };
        GainCell::new(
            std::array::from_fn(|lane| cached(cell, lane)[1]),
            Residual::pooled(&lattice, &residuals, cell, rings),
            extra_variance,
        )
    });
    let wanted = lattice.map(|cell| {
        let chi_squared =
            lattice.around(&cells, cell).map(|cell| cell.chi_squared).iter().sum::<f32>();
        let ratio = CRITICAL_VALUE / chi_squared;
        cells[lattice.index(cell)].shortfall * (1.0 - ratio * ratio).max(0.0)
    });

    let mut gains = vec![Rgb::ZERO; cells.len()];
    for _ in 0..ROUNDS {
        gains = lattice.map(|cell| {
            let index = lattice.index(cell);
            let added =
                pixel_gains(lattice.around(&gains, cell)).into_iter().zip(cells[index].magnitudes);
            let missing =
                wanted[index] - added.map(|(gain, light)| gain * light).sum::<Rgb>() / LANES as f32;
            (gains[index] + missing / cells[index].size).clamp(-Rgb::ONE, Rgb::splat(GREATEST_GAIN))
        });
    }

    let tiles =
        shaded.into_par_iter().enumerate().map(|(number, ShadedTile { mut pixels, cached })| {
            for corner in film.squares(film.tile(number), CELL).filter(|_| !cached.is_empty()) {
                for (lane, gain) in pixel_gains(lattice.around(&gains, (corner / CELL).as_ivec2()))
                    .into_iter()
                    .enumerate()
                {
                    let index = index_in_tile(corner + offset_of(lane));
                    for (light, cached) in pixels[index * film.channels + SCATTER..]
                        .iter_mut()
                        .zip(&cached[index * width..][..width])
                    {
                        *light += Vec3::from(gain) * cached.abs();
                    }
                }
            }
            pixels
        });
    tiles.collect()
}

/// The gain at each pixel of a cell, from its own and those around it.
fn pixel_gains(gains: [&Rgb; 9]) -> [Rgb; LANES] {
    if gains.iter().all(|&&gain| gain == Rgb::ZERO) {
        return [Rgb::ZERO; LANES];
    }
    std::array::from_fn(|lane| {
        let position = (offset_of(lane).as_vec2() + 0.5) / CELL as f32 + 0.5;
        let first = position.as_usizevec2();
        let (Vec2 { x, y }, at) = (position - first.as_vec2(), first.y * 3 + first.x);
        let [upper, lower] = [at, at + 3].map(|at| gains[at].lerp(*gains[at + 1], x));
        upper.lerp(lower, y)
    })
}

/// Firelight comes by rare bright paths, and a cell that met none would seem sure of its darkness.
/// The relative variance of the 5 × 5 cells around it tells a true edge from a lucky neighbour,
/// whose light would otherwise be gathered into a spot.
fn firelight_variance(lattice: &Lattice, tallies: &[&Tally], cell: IVec2) -> f64 {
    let around = (0..25).map(|at| cell + IVec2::new(at % 5, at / 5) - 2);
    let [light, variance] = around
        .map(|cell| tallies[lattice.index(cell)].measured())
        .fold([0.0; 2], |a, b| [a[0] + b[0], a[1] + b[1]]);
    FIRELIGHT_CAUTION * variance / (light * light).max(f64::MIN_POSITIVE)
}

/// How a cell's marched indirect light compares with its paths'.
#[derive(Clone, Copy)]
struct Residual {
    /// The paths' mean, less the marched.
    shortfall: Rgb,
    /// Infinite if no path brought light, since there is then none to judge by.
    variance: f64,
    /// The mean magnitude of the marched light, which a wide sun can make negative.
    size: Rgb,
}

impl Residual {
    /// From the sum and the magnitude of the cached light in each pixel, and the paths' estimate.
    fn new(cached: [[Rgb; 2]; LANES], (traced, variance): (Rgb, f64)) -> Self {
        let [marched, size] =
            [0, 1].map(|part| cached.iter().map(|pixel| pixel[part]).sum::<Rgb>() / LANES as f32);
        Self {
            shortfall: traced - marched,
            variance: if traced == Rgb::ZERO { f64::INFINITY } else { variance },
            size: size.max(Rgb::splat(1e-30)),
        }
    }

    /// That of the `rings` around a cell under a tent, scaled to the cell's own light.
    fn pooled(lattice: &Lattice, residuals: &[Self], cell: IVec2, rings: f32) -> Self {
        let own = residuals[lattice.index(cell)];
        if rings == 0.0 {
            return own;
        }
        let (mut shortfall, mut variance, mut size) = (Rgb::ZERO, None, Rgb::ZERO);
        let (low, high) =
            ((-cell).max(IVec2::splat(-rings.ceil() as i32)), lattice.size - 1 - cell);
        let high = high.min(IVec2::splat(rings.ceil() as i32));
        for offset in (low.y..=high.y).flat_map(|y| (low.x..=high.x).map(move |x| IVec2::new(x, y)))
        {
            let gap = residuals[lattice.index(cell + offset)];
            let weight = (rings + 1.0 - offset.abs().as_vec2()).element_product();
            shortfall += gap.shortfall * weight;
            size += gap.size * weight;
            if gap.variance.is_finite() {
                *variance.get_or_insert(0.0) += gap.variance * f64::from(weight * weight);
            }
        }
        let scale = f64::from(mean(own.size)) / f64::from(mean(size));
        let variance = variance.map_or(f64::INFINITY, |variance| variance * scale * scale);
        Self { shortfall: shortfall * (own.size / size), variance, ..own }
    }
}

struct GainCell {
    /// Of the cached light in each pixel.
    magnitudes: [Rgb; LANES],
    shortfall: Rgb,
    /// The square of that, over its variance.
    chi_squared: f32,
    size: Rgb,
}

impl GainCell {
    /// `extra_variance` is a further variance, relative to the marched light.
    fn new(
        magnitudes: [Rgb; LANES],
        Residual { shortfall, variance, size }: Residual,
        extra_variance: f64,
    ) -> Self {
        let (gap, slack) = (
            f64::from(mean(shortfall)),
            (MARCHING_ERROR + extra_variance.sqrt()) * f64::from(mean(size)),
        );
        Self {
            magnitudes,
            shortfall,
            chi_squared: (gap * gap / (variance + slack * slack)) as f32,
            size,
        }
    }
}

/// The cells of the whole image, row by row.
struct Lattice {
    size: IVec2,
}

impl Lattice {
    /// Cells beyond the edge are those on it.
    fn index(&self, cell: IVec2) -> usize {
        let cell = cell.clamp(IVec2::ZERO, self.size - 1);
        (cell.y * self.size.x + cell.x) as usize
    }

    fn around<'a, T>(&self, values: &'a [T], cell: IVec2) -> [&'a T; 9] {
        std::array::from_fn(|at| {
            &values[self.index(cell + IVec2::new(at as i32 % 3, at as i32 / 3) - 1)]
        })
    }

    fn map<T: Send>(&self, value: impl Fn(IVec2) -> T + Sync) -> Vec<T> {
        par::map(self.size.element_product() as usize, |index| {
            value(IVec2::new(index as i32 % self.size.x, index as i32 / self.size.x))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pooling_keeps_a_common_shortfall_and_spreads_a_lone_one() {
        let (lattice, middle) = (Lattice { size: IVec2::splat(9) }, IVec2::splat(4));
        let gap = |shortfall| Residual {
            shortfall: Rgb::splat(shortfall),
            variance: 1.0,
            size: Rgb::ONE,
        };
        let common = Residual::pooled(&lattice, &[gap(0.5); 81], middle, 2.0);
        assert!(common.shortfall.abs_diff_eq(Rgb::splat(0.5), 1e-6));
        // The tent 1, 2, 3, 2, 1 adds up to 9, and its squares to 19.
        assert!((common.variance - 19.0 * 19.0 / (81.0 * 81.0)).abs() < 1e-6);
        // In a corner only 3, 2, 1 are left.
        let corner = Residual::pooled(&lattice, &[gap(0.5); 81], IVec2::ZERO, 2.0);
        assert!((corner.variance - 14.0 * 14.0 / (36.0 * 36.0)).abs() < 1e-6);
        let dark = Residual { variance: f64::INFINITY, ..gap(-1.0) };
        assert_eq!(Residual::pooled(&lattice, &[dark; 81], middle, 2.0).variance, f64::INFINITY);
        let residuals = lattice.map(|cell| if cell == middle { dark } else { gap(0.0) });
        let pooled =
            lattice.map(|cell| Residual::pooled(&lattice, &residuals, cell, 2.0).shortfall.x);
        assert!((pooled[lattice.index(middle)] + 1.0 / 9.0).abs() < 1e-6);
        assert!((pooled.iter().sum::<f32>() + 1.0).abs() < 1e-5);
    }
}
