//! The image's tiles, its pixel filter, and the count of work done.

pub mod aov;
pub mod checkpoint;
pub mod denoise;
pub mod embers;
pub mod photon_trails;
pub mod pixel;
pub mod plate;

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use glam::{IVec2, UVec2, Vec2};
use rayon::prelude::*;

use crate::scene::render::{Filter, Render};
use checkpoint::Shelf;
use pixel::Pixel;

/// Pixels along a tile's side.
pub const TILE: u32 = 16;

/// The Gaussian filter's standard deviation in pixels, and its weight beyond the three where it ends.
const GAUSSIAN: [f32; 2] = [0.5, 0.011_109];

/// Row by row.
pub type TilePixels = [[Pixel; TILE as usize]; TILE as usize];

pub struct Film<'a> {
    pub size: UVec2,
    filter: Filter,
    /// The first pixel that is wanted, and the one past the last.
    region: [UVec2; 2],
    progress: &'a (dyn Fn(f32) + Sync),
    pub shelf: Shelf<'a>,
}

impl<'a> Film<'a> {
    pub fn new(settings: &Render, progress: &'a (dyn Fn(f32) + Sync)) -> Self {
        let size: UVec2 = settings.size.map(|side| side.0).into();
        let [left, top, right, bottom] = settings.region.unwrap_or([0, 0, size.x, size.y]);
        let region = [UVec2::new(left, top), UVec2::new(right, bottom)];
        Self { size, filter: settings.filter, region, progress, shelf: Shelf::default() }
    }

    pub fn kept_on(self, shelf: Shelf<'a>) -> Self {
        Self { shelf, ..self }
    }

    /// Its place among the tiles, row by row.
    pub fn number(&self, tile: UVec2) -> u32 {
        tile.y * self.tiles().x + tile.x
    }

    /// Whether a tile lies within `margin` tiles of the region.
    pub fn wants(&self, tile: UVec2, margin: u32) -> bool {
        let [first, end] = self.region;
        (tile + margin).cmpge(first / TILE).all() && tile.cmple((end - 1) / TILE + margin).all()
    }

    /// Whether the pixel with this number, row by row, is in the region.
    pub fn shows(&self, index: usize) -> bool {
        let pixel = UVec2::new(index as u32 % self.size.x, index as u32 / self.size.x);
        pixel.cmpge(self.region[0]).all() && pixel.cmplt(self.region[1]).all()
    }

    /// The pixels that a square has in the image.
    pub fn within(&self, corner: UVec2, side: u32) -> Vec<UVec2> {
        let pixels = (0..side * side).map(|at| corner + UVec2::new(at % side, at / side));
        pixels.filter(|pixel| pixel.cmplt(self.size).all()).collect()
    }

    /// Tiles across and down.
    pub fn tiles(&self) -> UVec2 {
        (self.size + TILE - 1) / TILE
    }

    /// The top left pixels of the squares of this side that a tile has in the image.
    pub fn squares(&self, tile: UVec2, side: u32) -> impl Iterator<Item = UVec2> {
        let (start, end) = (tile * TILE, ((tile + 1) * TILE).min(self.size));
        (start.y..end.y).step_by(side as usize).flat_map(move |y| {
            (start.x..end.x).step_by(side as usize).map(move |x| UVec2::new(x, y))
        })
    }

    /// Spreads the unit square around a pixel as densely as the filter weighs it.
    #[inline]
    pub fn filtered(&self, pixel: UVec2, square: Vec2) -> Vec2 {
        let tent =
            |u: f32| if u < 0.5 { (2.0 * u).sqrt() - 0.5 } else { 1.5 - (2.0 - 2.0 * u).sqrt() };
        pixel.as_vec2()
            + match self.filter {
                Filter::Box => square,
                Filter::Tent => square.map(tent),
                Filter::Gaussian => {
                    let [width, tail] = GAUSSIAN;
                    let radius = (-2.0 * libm::logf(1.0 - square.x * (1.0 - tail))).sqrt();
                    let (y, x) = libm::sincosf(std::f32::consts::TAU * square.y);
                    Vec2::new(x, y) * (width * radius) + 0.5
                }
            }
    }

    /// The pixels whose filters see a point, and their shares of it.
    #[inline]
    pub fn spread(&self, point: Vec2) -> [(IVec2, f32); 4] {
        let corner = (point - 0.5).floor();
        let along = match self.filter {
            Filter::Box => (point - corner).floor(),
            Filter::Tent | Filter::Gaussian => point - 0.5 - corner,
        };
        [IVec2::ZERO, IVec2::X, IVec2::Y, IVec2::ONE].map(|offset| {
            (corner.as_ivec2() + offset, (1.0 - offset.as_vec2() - along).abs().element_product())
        })
    }

    /// Works on each tile, row by row, while the progress moves through `share`.
    pub fn map_tiles<T: Send>(
        &self,
        share: Range<f32>,
        work: impl Fn(UVec2) -> T + Sync,
    ) -> Vec<T> {
        let tiles = self.tiles();
        let (done, reporting) = (AtomicUsize::new(0), Mutex::new(()));
        // Tiles differ a thousandfold in cost, so each is a job of its own.
        let jobs = (0..tiles.element_product()).into_par_iter().with_max_len(1);
        jobs.map(|index| {
            let result = work(UVec2::new(index % tiles.x, index / tiles.x));
            let _in_order = reporting.lock().unwrap_or_else(PoisonError::into_inner);
            let done = done.fetch_add(1, Ordering::Relaxed) + 1;
            let along = done as f32 / tiles.element_product() as f32;
            (self.progress)(share.start * (1.0 - along) + share.end * along);
            result
        })
        .collect()
    }

    /// Joins the tiles, which come row by row.
    pub fn join<T: Copy + Send + Sync>(
        &self,
        tiles: &[[[T; TILE as usize]; TILE as usize]],
    ) -> Vec<T> {
        let [width, height, side, across] =
            [self.size.x, self.size.y, TILE, self.tiles().x].map(|count| count as usize);
        crate::par::map(width * height, |index| {
            let (x, y) = (index % width, index / width);
            tiles[y / side * across + x / side][y % side][x % side]
        })
    }
}
