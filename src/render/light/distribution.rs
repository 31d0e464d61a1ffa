//! A piecewise-constant distribution over the voxels of a sparse grid.

use glam::{IVec3, Vec3A};

use crate::par;

/// A cube of 4³ voxels, cut into `N` equal parts: 64 or 8.
pub struct Cell<const N: usize> {
    /// Its lowest voxel.
    pub corner: IVec3,
    /// Over its parts, with z fastest.
    cdf: [f32; N],
    pub weight: f64,
}

/// The cells come in eights, which each make a block of 8³ voxels, with z fastest.
pub struct Distribution<const N: usize> {
    pub cells: Vec<Cell<N>>,
    /// The running sum of the cells' weights.
    cdf: Vec<f64>,
    /// The cells at even steps of that, both ends included (Chen and Asau 1974).
    guide_table: Vec<u32>,
}

/// Where the eighth with this number lies in a cube, as 0 or 1 along each axis.
pub fn octant(number: usize) -> IVec3 {
    glam::usizevec3(number >> 2, number >> 1 & 1, number & 1).as_ivec3()
}

impl<const N: usize> Cell<N> {
    /// Parts along its side, and voxels along a part's.
    const SIDE: usize = if N == 64 { 4 } else { 2 };
    const PART: i32 = 4 / Self::SIDE as i32;

    /// `weight` is that of the part whose lowest voxel is so far from the corner.
    pub fn new(corner: IVec3, weight: impl Fn(IVec3) -> f64) -> Self {
        let mut total = 0.0;
        let sums: [f64; N] = std::array::from_fn(|part| {
            total += weight(Self::offset(part));
            total
        });
        let cdf = sums.map(|sum| (sum / total.max(f64::MIN_POSITIVE)) as f32);
        Self { corner, cdf, weight: total }
    }

    #[inline]
    fn offset(part: usize) -> IVec3 {
        let side = Self::SIDE;
        glam::usizevec3(part / (side * side), part / side % side, part % side).as_ivec3()
            * Self::PART
    }

    /// The part for a number in [0, 1), and the point at a `place` of the unit cube in it.
    #[inline]
    pub fn sample(&self, pick: f32, place: Vec3A) -> (usize, Vec3A) {
        let part = self.cdf.partition_point(|&sum| sum <= pick).min(N - 1);
        (part, (self.corner + Self::offset(part)).as_vec3a() + place * Self::PART as f32)
    }

    /// Its weight per voxel in one part.
    #[inline]
    fn density(&self, part: usize) -> f64 {
        let probability = self.cdf[part] - if part == 0 { 0.0 } else { self.cdf[part - 1] };
        self.weight * f64::from(probability) / f64::from(Self::PART.pow(3))
    }
}

impl<const N: usize> Distribution<N> {
    pub fn new(blocks: Vec<[Cell<N>; 8]>) -> Self {
        let (cells, mut total) = (blocks.into_flattened(), 0.0);
        let sums = cells.iter().map(|cell| {
            total += cell.weight;
            total
        });
        let cdf: Vec<f64> = sums.collect();
        // With a power of two, a pick's step is found without rounding.
        let steps = (cdf.len() / 16).next_power_of_two();
        let guide_table = par::map(steps + 1, |at| {
            cdf.partition_point(|&sum| sum <= at as f64 / steps as f64 * total) as u32
        });
        Self { cells, cdf, guide_table }
    }

    #[inline]
    pub fn total(&self) -> f64 {
        self.cdf.last().copied().unwrap_or_default()
    }

    /// The point for `pick` in [0, 1) and a place in the unit cube, and its pdf per voxel.
    #[inline]
    pub fn sample(&self, pick: f64, place: Vec3A) -> Option<(Vec3A, f64)> {
        let (height, step) =
            (pick * self.total(), (pick * (self.guide_table.len() - 1) as f64) as usize);
        let [low, high] =
            [self.guide_table[step], *self.guide_table.get(step + 1)?].map(|at| at as usize);
        let index = low + self.cdf[low..high].partition_point(|&sum| sum <= height);
        let cell = self.cells.get(index)?;
        let (part, point) =
            cell.sample((1.0 - (self.cdf[index] - height) / cell.weight) as f32, place);
        Some((point, cell.density(part) / self.total()))
    }

    /// The cell that holds a point of a block, from 0 to 8 along each axis.
    #[inline]
    pub fn cell(&self, block: usize, within: Vec3A) -> &Cell<N> {
        &self.cells[block * 8 + (within.as_usizevec3() / 4).dot([4, 2, 1].into())]
    }

    /// Per voxel, at such a point.
    #[inline]
    pub fn pdf(&self, block: usize, within: Vec3A) -> f64 {
        let (side, part) = (Cell::<N>::SIDE, within.as_usizevec3() % 4 / Cell::<N>::PART as usize);
        self.cell(block, within).density(part.dot([side * side, side, 1].into())) / self.total()
    }
}
