//! Takes back the light that the cache smeared from bright places into dark ones.
//!
//! The paths of a cell give its indirect light without bias, and with a known variance. Where the
//! marched cells differ from them by more than noise, a smooth gain on the indirect light makes
//! up the difference. Elsewhere the picture stays as smooth as it is. It is a local Wiener filter
//! on the residual, with a threshold.

use glam::{IVec2, UVec2, Vec2, Vec4};

use super::gather::Tally;
use super::irradiance_cache::CELL;
use super::shade::{Shaded, offset_of};
use crate::optics::{Rgb, mean};
use crate::par;
use crate::render::film::pixel::{Pixel, Seen};
use crate::render::film::{Film, TILE, TilePixels};
use crate::render::lanes::LANES;

/// Gains blend into their neighbours', so they are found by a few rounds of correction.
const ROUNDS: usize = 4;
/// Noise alone seldom takes the surprise of nine cells past this: χ²(9) does 1 time in 20.
/// Cells that pool share their noise, and pass it up to 3 times in 20.
const CHANCE: f32 = 16.9;
/// Marching has errors of its own, up to about this share, which are not worth chasing.
const MARCHING_ERROR: f64 = 0.01;
/// A lone path may have been lucky, so no gain adds more than this many times the light.
const GREATEST_GAIN: f32 = 3.0;

/// How much of the doubt about the firelight around a cell counts against correcting it.
const FIRELIGHT_CAUTION: f64 = 4.0;
/// With flames, a cell judges by one more ring of cells for each of so many pixels along the image's
/// longer side, up to the most. Alone it has so few paths that its luck would show as a speck.
/// More rings would need a wider [`super::MARGIN`].
const POOLING: [u32; 2] = [640, 2];

/// `shaded` and `tallies` hold the cells of each tile.
pub fn restore(
    film: &Film,
    shaded: &[Vec<Shaded>],
    tallies: &[Vec<Tally>],
    flames: bool,
) -> Vec<TilePixels> {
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
    let rings = if flames { (film.size.max_element() / POOLING[0]).min(POOLING[1]) } else { 0 };
    let gaps = lattice.map(|cell| {
        let [tile, index] = place(cell);
        Gap::new(&shaded[tile][index], &tallies[tile][index])
    });
    let cells = lattice.map(|cell| {
        let [tile, index] = place(cell);
        let doubt = if flames { firelight_doubt(&lattice, &cell_tallies, cell) } else { 0.0 };
        Cell::new(&shaded[tile][index], Gap::pooled(&lattice, &gaps, cell, rings as i32), doubt)
    });
    let wanted = lattice.map(|cell| {
        let surprise = lattice.around(&cells, cell).map(|cell| cell.surprise).iter().sum::<f32>();
        let doubt = CHANCE / surprise;
        cells[lattice.index(cell)].shortfall * (1.0 - doubt * doubt).max(0.0)
    });

    let mut gains = vec![Rgb::ZERO; cells.len()];
    for _ in 0..ROUNDS {
        gains = lattice.map(|cell| {
            let index = lattice.index(cell);
            let added = cells[index].additions(lattice.around(&gains, cell));
            let missing = wanted[index] - added.iter().sum::<Rgb>() / LANES as f32;
            (gains[index] + missing / cells[index].size).clamp(-Rgb::ONE, Rgb::splat(GREATEST_GAIN))
        });
    }

    par::map(shaded.len(), |tile| {
        let tile = UVec2::new(tile as u32 % film.tiles().x, tile as u32 / film.tiles().x);
        let mut pixels = TilePixels::default();
        for corner in film.squares(tile, CELL) {
            let at = (corner / CELL).as_ivec2();
            let cell = &cells[lattice.index(at)];
            for (lane, added) in cell.additions(lattice.around(&gains, at)).into_iter().enumerate()
            {
                let UVec2 { x, y } = corner % TILE + offset_of(lane);
                pixels[y as usize][x as usize] = with_more(cell.shaded.pixels[lane], added);
            }
        }
        pixels
    })
}

/// Shares light among all the parts but the emission, by their sizes.
fn with_more(mut pixel: Pixel, added: Rgb) -> Pixel {
    let lit = &mut pixel.0[Seen::Scatter as usize..];
    let size = lit.iter().map(|part| part.abs()).sum::<Vec4>().max(Vec4::splat(1e-30));
    for part in lit {
        *part = (*part + added.extend(0.0) * (part.abs() / size)).max(Vec4::ZERO);
    }
    pixel
}

/// Firelight comes by rare bright paths, and a cell that met none would seem sure of its darkness.
/// The relative variance of the 5 × 5 cells around it tells a true edge from a lucky neighbour,
/// whose light would otherwise be gathered into a spot.
fn firelight_doubt(lattice: &Lattice, tallies: &[&Tally], cell: IVec2) -> f64 {
    let around = (0..25).map(|at| cell + IVec2::new(at % 5, at / 5) - 2);
    let [light, variance] = around
        .map(|cell| tallies[lattice.index(cell)].measured())
        .fold([0.0; 2], |a, b| [a[0] + b[0], a[1] + b[1]]);
    FIRELIGHT_CAUTION * variance / (light * light).max(f64::MIN_POSITIVE)
}

/// How a cell's marched indirect light compares with its paths'.
#[derive(Clone, Copy)]
struct Gap {
    /// The paths' mean, less the marched.
    shortfall: Rgb,
    /// Infinite if no path brought light, since there is then none to judge by.
    variance: f64,
    /// The mean magnitude of the marched light, which a wide sun can make negative.
    size: Rgb,
}

impl Gap {
    fn new(shaded: &Shaded, tally: &Tally) -> Self {
        let (traced, variance) = tally.indirect();
        let size = shaded.indirect.iter().map(|light| light.abs()).sum::<Rgb>() / LANES as f32;
        Self {
            shortfall: traced - shaded.indirect.iter().sum::<Rgb>() / LANES as f32,
            variance: if traced == Rgb::ZERO { f64::INFINITY } else { variance },
            size: size.max(Rgb::splat(1e-30)),
        }
    }

    /// That of the `rings` around a cell under a tent, scaled to the cell's own light.
    fn pooled(lattice: &Lattice, gaps: &[Self], cell: IVec2, rings: i32) -> Self {
        let own = gaps[lattice.index(cell)];
        if rings == 0 {
            return own;
        }
        let (mut shortfall, mut variance, mut size) = (Rgb::ZERO, None, Rgb::ZERO);
        let (low, high) = ((-cell).max(IVec2::splat(-rings)), lattice.size - 1 - cell);
        let high = high.min(IVec2::splat(rings));
        for offset in (low.y..=high.y).flat_map(|y| (low.x..=high.x).map(move |x| IVec2::new(x, y)))
        {
            let gap = gaps[lattice.index(cell + offset)];
            let weight = (rings + 1 - offset.abs()).element_product() as f32;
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

struct Cell<'a> {
    shaded: &'a Shaded,
    shortfall: Rgb,
    /// The square of that, over its variance.
    surprise: f32,
    size: Rgb,
}

impl<'a> Cell<'a> {
    /// `doubt` is a further variance, relative to the marched light.
    fn new(shaded: &'a Shaded, Gap { shortfall, variance, size }: Gap, doubt: f64) -> Self {
        let (gap, slack) =
            (f64::from(mean(shortfall)), (MARCHING_ERROR + doubt.sqrt()) * f64::from(mean(size)));
        Self { shaded, shortfall, surprise: (gap * gap / (variance + slack * slack)) as f32, size }
    }

    /// What the gains of this cell and those around it add to each pixel.
    fn additions(&self, gains: [&Rgb; 9]) -> [Rgb; LANES] {
        if gains.iter().all(|&&gain| gain == Rgb::ZERO) {
            return [Rgb::ZERO; LANES];
        }
        std::array::from_fn(|lane| {
            let position = (offset_of(lane).as_vec2() + 0.5) / CELL as f32 + 0.5;
            let first = position.as_usizevec2();
            let (Vec2 { x, y }, at) = (position - first.as_vec2(), first.y * 3 + first.x);
            let [upper, lower] = [at, at + 3].map(|at| gains[at].lerp(*gains[at + 1], x));
            upper.lerp(lower, y) * self.shaded.indirect[lane].abs()
        })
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
        let gap =
            |shortfall| Gap { shortfall: Rgb::splat(shortfall), variance: 1.0, size: Rgb::ONE };
        let common = Gap::pooled(&lattice, &[gap(0.5); 81], middle, 2);
        assert!(common.shortfall.abs_diff_eq(Rgb::splat(0.5), 1e-6));
        // The tent 1, 2, 3, 2, 1 adds up to 9, and its squares to 19.
        assert!((common.variance - 19.0 * 19.0 / (81.0 * 81.0)).abs() < 1e-6);
        // In a corner only 3, 2, 1 are left.
        let corner = Gap::pooled(&lattice, &[gap(0.5); 81], IVec2::ZERO, 2);
        assert!((corner.variance - 14.0 * 14.0 / (36.0 * 36.0)).abs() < 1e-6);
        let dark = Gap { variance: f64::INFINITY, ..gap(-1.0) };
        assert_eq!(Gap::pooled(&lattice, &[dark; 81], middle, 2).variance, f64::INFINITY);
        let gaps = lattice.map(|cell| if cell == middle { dark } else { gap(0.0) });
        let pooled = lattice.map(|cell| Gap::pooled(&lattice, &gaps, cell, 2).shortfall.x);
        assert!((pooled[lattice.index(middle)] + 1.0 / 9.0).abs() < 1e-6);
        assert!((pooled.iter().sum::<f32>() + 1.0).abs() < 1e-5);
    }
}
