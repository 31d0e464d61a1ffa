//! A density grid laid out for rays.
//!
//! A brick is a block with one more layer of voxels on its upper sides, so interpolation never
//! leaves it. Each 4³ eighth of a brick, a cell, knows its minorant and majorant: its
//! least and greatest value.

use fearless_simd::{i32x16, mask32x16, prelude::*};
use glam::{DVec3, IVec3, UVec3, Vec3A};
use rayon::prelude::*;

use super::layout::{Layout, Source};
use super::table::{BlockTable, EMPTY_ENTRIES, Places};
use crate::error::Result;
use crate::frame::Grid;
use crate::grid::coords_within;
use crate::render::lanes;
use crate::render::lanes::{Floats, Triples};
use crate::simd;

pub const SIDE: usize = 9;
pub const VALUES: usize = SIDE * SIDE * SIDE;

/// Rays cross a brick in one step if its values differ by less than this optical depth across it.
const THIN_BRICK: f32 = 0.15;
/// The greatest coordinate in a brick.
const BRICK_END: f32 = 8f32.next_down();

pub type Brick = [f32; VALUES];

pub struct Bricks {
    /// The grid's index at this one's zero.
    pub origin: DVec3,
    /// Nothing lies outside this box.
    pub bounds: [DVec3; 2],
    pub greatest: f32,
    /// How many voxels the bricks that are not empty cover.
    pub filled_voxels: f64,
    /// The brick of each block.
    pub table: BlockTable,
    values: Vec<Brick>,
    ranges: Vec<[[f32; 2]; 8]>,
    /// The same for tracking. A thin brick has its whole range in each cell, and negates the minorant.
    tracking_ranges: Vec<[[f32; 2]; 8]>,
}

impl Bricks {
    /// The active values times `scale`, held between 0 and `most`. `None` if all are 0. `voxel`
    /// is in metres if they are extinctions.
    pub fn new(grid: &Grid, scale: f32, most: f32, voxel: Option<f32>) -> Result<Option<Self>> {
        let Some(layout) = (if scale > 0.0 { Layout::new(grid)? } else { None }) else {
            return Ok(None);
        };
        let mut values = vec![[0.0; VALUES]; EMPTY_ENTRIES as usize];
        values.par_extend(layout.neighbourhoods.par_iter().map(|neighbourhood| {
            let mut brick = fill(grid, neighbourhood);
            for value in &mut brick {
                *value = simd::min(simd::max(*value * scale, 0.0), most);
            }
            brick
        }));
        let ranges: Vec<_> = values.par_iter().map(cell_ranges).collect();

        let merged = |cells: &[[f32; 2]; 8]| {
            let [least, greatest] =
                cells.iter().fold([f32::MAX, 0.0], |a, b| [a[0].min(b[0]), a[1].max(b[1])]);
            Some(if (greatest - least) * 8.0 * voxel? < THIN_BRICK {
                [[-least.abs(), greatest]; 8]
            } else {
                cells.map(|[least, greatest]| [least.abs(), greatest])
            })
        };
        let tracking_ranges = ranges.par_iter().filter_map(merged).collect();
        let Layout { origin, size, table, .. } = layout;
        let filled_blocks = table.iter().filter(|&&brick| brick != 0).count();
        Ok(Some(Self {
            origin: origin.as_dvec3() * 8.0,
            bounds: [DVec3::splat(7.0), (size - 1).as_dvec3() * 8.0],
            greatest: ranges.as_flattened().iter().fold(0.0, |most, range| range[1].max(most)),
            filled_voxels: filled_blocks as f64 * 512.0,
            table: BlockTable::new(size, table),
            values,
            ranges,
            tracking_ranges,
        }))
    }

    #[inline(always)]
    pub fn values<S: Simd>(&self, places: &Places<S>) -> Floats<S> {
        let start = places.brick * VALUES as u32;
        lanes::trilinear(self.values.as_flattened(), start, SIDE as u32, places.within)
    }

    /// The value at one point, which is held within the brick.
    #[inline(always)]
    pub fn value(&self, brick: u32, within: Vec3A) -> f32 {
        interpolate(&self.values[brick as usize], within)
    }

    /// The value at any one point.
    #[inline]
    pub fn at(&self, point: Vec3A) -> f32 {
        let (block, within) = self.table.block_at(point);
        interpolate(self.brick(block), within)
    }

    #[inline]
    pub fn brick(&self, block: UVec3) -> &Brick {
        &self.values[self.table.entry(block) as usize]
    }

    /// The brick of an entry of the table.
    #[inline]
    pub fn numbered(&self, entry: u32) -> &Brick {
        &self.values[entry as usize]
    }

    /// Whether the box with these corners touches any block that is not empty.
    pub fn any_within(&self, [low, high]: [Vec3A; 2]) -> bool {
        let [low, high] = [low, high].map(|corner| self.table.block_at(corner).0.as_ivec3());
        coords_within(low, high).any(|block| self.table.entry(block.as_uvec3()) >= EMPTY_ENTRIES)
    }

    /// No value in the box with these corners is greater.
    pub fn greatest_within(&self, [low, high]: [DVec3; 2]) -> f32 {
        // A brick holds its upper faces too, so a box that ends on one needs no further brick.
        let [low, high] = [low + 0.01, high - 0.01]
            .map(|corner| self.table.block_at(corner.as_vec3a()).0.as_ivec3());
        let bricks = coords_within(low.min(high), low.max(high))
            .map(|block| self.table.entry(block.as_uvec3()));
        let ranges = bricks.flat_map(|brick| &self.ranges[brick as usize]);
        ranges.fold(0.0, |most, range| range[1].max(most))
    }

    /// The greatest value in each point's cell.
    #[inline(always)]
    pub fn majorants<S: Simd>(&self, places: &Places<S>) -> Floats<S> {
        gather_ranges(&self.ranges, places).1
    }

    /// The minorant and the majorant at each point, and whether they hold for all of its brick rather
    /// than for its cell.
    #[inline(always)]
    pub fn bounds_at<S: Simd>(&self, places: &Places<S>) -> (Floats<S>, Floats<S>, mask32x16<S>) {
        let (least, greatest) = gather_ranges(&self.tracking_ranges, places);
        (least.abs(), greatest, least.bitcast::<i32x16<S>>().simd_lt(0))
    }
}

#[inline(always)]
fn gather_ranges<S: Simd>(ranges: &[[[f32; 2]; 8]], places: &Places<S>) -> (Floats<S>, Floats<S>) {
    let Triples { x, y, z } = places.within;
    let [x, y, z] = [lanes::split(x * 0.25).0, lanes::split(y * 0.25).0, lanes::split(z * 0.25).0];
    let cell = (places.brick << 3) + (x << 2) + (y << 1) + z;
    lanes::gather_pairs(ranges.as_flattened().as_flattened(), cell << 1)
}

/// Where a voxel, from 0 to 8 along each axis, lies in a brick.
#[inline(always)]
pub fn voxel_number(voxel: IVec3) -> usize {
    (voxel.x as usize * SIDE + voxel.y as usize) * SIDE + voxel.z as usize
}

/// The value at a point, which is held within the brick.
#[inline(always)]
pub fn interpolate(brick: &Brick, within: Vec3A) -> f32 {
    let within = within.clamp(Vec3A::ZERO, Vec3A::splat(BRICK_END));
    let voxel = within.as_ivec3();
    let (along, corner) = (within - voxel.as_vec3a(), voxel_number(voxel));
    let cube = &brick[corner..corner + SIDE * SIDE + SIDE + 2];
    let face = |at: usize| glam::vec4(cube[at], cube[at + 1], cube[at + 9], cube[at + 10]);
    let face = face(0) + (face(SIDE * SIDE) - face(0)) * along.x;
    let (near, far) = (face.x + (face.z - face.x) * along.y, face.y + (face.w - face.y) * along.y);
    near + (far - near) * along.z
}

pub fn fill(grid: &Grid, neighbourhood: &[Source; 8]) -> Brick {
    let mut brick = [0.0; VALUES];
    for (index, row) in brick.as_chunks_mut::<SIDE>().0.iter_mut().enumerate() {
        let (x, y) = (index / SIDE, index % SIDE);
        let (source, start) = (x / 8 * 4 + y / 8 * 2, x % 8 * 64 + y % 8 * 8);
        let (own, next) = row.split_at_mut(8);
        copy_row(grid, neighbourhood[source], start, own);
        copy_row(grid, neighbourhood[source + 1], start, next);
    }
    brick
}

#[inline(always)]
fn copy_row(grid: &Grid, source: Source, start: usize, row: &mut [f32]) {
    match source {
        Source::Nothing => {}
        Source::Constant(bits) => row.fill(f32::from_bits(bits)),
        Source::Block(block) => {
            let (values, active) =
                (&grid.channels[0][block as usize], &grid.active[block as usize]);
            for (slot, voxel) in row.iter_mut().zip(start..) {
                *slot = if active.get(voxel) { values[voxel] } else { 0.0 };
            }
        }
    }
}

fn cell_ranges(brick: &Brick) -> [[f32; 2]; 8] {
    std::array::from_fn(|cell| {
        let corner = (((cell >> 2) * SIDE + (cell >> 1 & 1)) * SIDE + (cell & 1)) * 4;
        let (mut least, mut greatest) = ([f32::MAX; 5], [0.0; 5]);
        for row in (0..25).map(|row| corner + (row / 5 * SIDE + row % 5) * SIDE) {
            for (z, &value) in brick[row..row + 5].iter().enumerate() {
                least[z] = simd::min(least[z], value);
                greatest[z] = simd::max(greatest[z], value);
            }
        }
        [least.into_iter().fold(f32::MAX, simd::min), greatest.into_iter().fold(0.0, simd::max)]
    })
}
