//! A density grid laid out for rays.
//!
//! A brick is a block with one more layer of voxels on its upper sides, so interpolation never
//! leaves it. Each 4³ eighth of a brick, a cell, knows its least and greatest value.

use fearless_simd::prelude::*;
use glam::{DVec3, IVec3, UVec3, Vec3A};
use rayon::prelude::*;

use super::layout::{Layout, Source};
use crate::error::Result;
use crate::frame::Grid;
use crate::grid::coords_within;
use crate::render::lanes;
use crate::render::lanes::{Floats, Indices, Triples};
use crate::simd;

pub const SIDE: usize = 9;
pub const VALUES: usize = SIDE * SIDE * SIDE;
/// Bricks below this number are empty, with that many layers of empty blocks around them.
const EMPTY_BRICKS: u32 = 12;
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
    table: Vec<u32>,
    size: UVec3,
    values: Vec<Brick>,
    ranges: Vec<[[f32; 2]; 8]>,
    /// Rays overshoot a cell by this many voxels, so that rounding cannot hold them in it.
    overshoot: f32,
}

/// Where sixteen points lie.
#[derive(Clone, Copy)]
pub struct Places<S: Simd> {
    pub block: Indices<S>,
    pub brick: Indices<S>,
    /// From 0 to 8 along each axis.
    pub within: Triples<S>,
}

impl Bricks {
    /// The active values times `scale`, held between 0 and `most`. `None` if all are 0.
    pub fn new(grid: &Grid, scale: f32, most: f32) -> Result<Option<Self>> {
        let Some(layout) = (if scale > 0.0 { Layout::new(grid)? } else { None }) else {
            return Ok(None);
        };
        let mut values = vec![[0.0; VALUES]; EMPTY_BRICKS as usize];
        values.par_extend(layout.recipes.par_iter().map(|recipe| {
            let mut brick = fill(grid, recipe);
            for value in &mut brick {
                *value = simd::min(simd::max(*value * scale, 0.0), most);
            }
            brick
        }));
        let ranges: Vec<_> = values.par_iter().map(cell_ranges).collect();

        let clearances = layout.clearances(EMPTY_BRICKS as u8);
        let Layout { origin, size, mut table, .. } = layout;
        let filled_blocks = table.iter().filter(|&&brick| brick != 0).count();
        for (brick, clearance) in table.iter_mut().zip(clearances) {
            *brick = if *brick == 0 { clearance.into() } else { *brick + EMPTY_BRICKS } - 1;
        }
        Ok(Some(Self {
            origin: origin.as_dvec3() * 8.0,
            bounds: [DVec3::splat(7.0), (size - 1).as_dvec3() * 8.0],
            greatest: ranges.as_flattened().iter().fold(0.0, |most, range| range[1].max(most)),
            filled_voxels: filled_blocks as f64 * 512.0,
            table,
            size,
            values,
            ranges,
            overshoot: (size.max_element() as f32 * 8.0 * 4.0 * f32::EPSILON).max(1e-4),
        }))
    }

    /// Points outside the table land in its empty border.
    #[inline(always)]
    pub fn locate<S: Simd>(&self, point: Triples<S>) -> Places<S> {
        let point = point.within(self.size.as_vec3a() * 8.0 - 1.0);
        let (x, within_x) = lanes::split(point.x * 0.125);
        let (y, within_y) = lanes::split(point.y * 0.125);
        let (z, within_z) = lanes::split(point.z * 0.125);
        let block = (x * self.size.y + y) * self.size.z + z;
        Places {
            block,
            brick: lanes::gather(&self.table, block),
            within: Triples { x: within_x * 8.0, y: within_y * 8.0, z: within_z * 8.0 },
        }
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
        let (block, within) = self.block_at(point);
        interpolate(self.brick(block), within)
    }

    /// A point's block and its place in it, as [`Self::locate`] finds them.
    #[inline]
    pub fn block_at(&self, point: Vec3A) -> (UVec3, Vec3A) {
        let point = point.max(Vec3A::ZERO).min(self.size.as_vec3a() * 8.0 - 1.0);
        let block = (point * 0.125).as_ivec3();
        (block.as_uvec3(), point - block.as_vec3a() * 8.0)
    }

    pub fn block_count(&self) -> usize {
        self.table.len()
    }

    #[inline]
    pub fn block_number(&self, block: UVec3) -> usize {
        ((block.x * self.size.y + block.y) * self.size.z + block.z) as usize
    }

    #[inline]
    pub fn brick(&self, block: UVec3) -> &Brick {
        &self.values[self.table[self.block_number(block)] as usize]
    }

    pub fn filled_blocks(&self) -> impl Iterator<Item = UVec3> {
        let blocks = coords_within(IVec3::ZERO, self.size.as_ivec3() - 1).zip(&self.table);
        blocks.filter(|block| *block.1 >= EMPTY_BRICKS).map(|block| block.0.as_uvec3())
    }

    /// No value in the box with these corners is greater.
    pub fn greatest_within(&self, [low, high]: [DVec3; 2]) -> f32 {
        // A brick holds its upper faces too, so a box that ends on one needs no further brick.
        let [low, high] =
            [low + 0.01, high - 0.01].map(|corner| self.block_at(corner.as_vec3a()).0.as_ivec3());
        let bricks = coords_within(low.min(high), low.max(high))
            .map(|block| self.table[self.block_number(block.as_uvec3())]);
        let ranges = bricks.flat_map(|brick| &self.ranges[brick as usize]);
        ranges.fold(0.0, |most, range| range[1].max(most))
    }

    /// The least and greatest values in each point's cell.
    #[inline(always)]
    pub fn ranges<S: Simd>(&self, places: &Places<S>) -> (Floats<S>, Floats<S>) {
        let Triples { x, y, z } = places.within;
        let [x, y, z] =
            [lanes::split(x * 0.25).0, lanes::split(y * 0.25).0, lanes::split(z * 0.25).0];
        let cell = (places.brick << 3) + (x << 2) + (y << 1) + z;
        lanes::gather_pairs(self.ranges.as_flattened().as_flattened(), cell << 1)
    }

    /// How far each ray stays in its cell, or in the cube of empty blocks around it.
    /// `slowness` is from [`slowness`].
    #[inline(always)]
    pub fn stay<S: Simd>(&self, places: &Places<S>, slowness: Triples<S>) -> Floats<S> {
        let simd = places.brick.simd;
        let brick = lanes::to_floats(places.brick);
        let empty = brick.simd_lt(EMPTY_BRICKS as f32);
        let half = empty.select(brick * 8.0 + 4.0, Floats::splat(simd, 2.0)) + self.overshoot;
        let to_middle = empty.select(Floats::splat(simd, 0.0), Floats::splat(simd, 2.0));
        let mut stay = Floats::splat(simd, f32::MAX);
        let Triples { x, y, z } = places.within;
        for (within, slowness) in [(x, slowness.x), (y, slowness.y), (z, slowness.z)] {
            let from_middle = within - 4.0 - to_middle.copysign(within - 4.0);
            stay = stay.min(half * slowness.abs() - from_middle * slowness);
        }
        stay
    }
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

/// One over each component of a velocity, kept finite.
#[inline(always)]
pub fn slowness<S: Simd>(velocity: Triples<S>) -> Triples<S> {
    let one = Floats::splat(velocity.x.simd, 1.0);
    Triples {
        x: one / velocity.x.abs().max(1e-30).copysign(velocity.x),
        y: one / velocity.y.abs().max(1e-30).copysign(velocity.y),
        z: one / velocity.z.abs().max(1e-30).copysign(velocity.z),
    }
}

fn fill(grid: &Grid, recipe: &[Source; 8]) -> Brick {
    let mut brick = [0.0; VALUES];
    for (index, row) in brick.as_chunks_mut::<SIDE>().0.iter_mut().enumerate() {
        let (x, y) = (index / SIDE, index % SIDE);
        let (source, start) = (x / 8 * 4 + y / 8 * 2, x % 8 * 64 + y % 8 * 8);
        let (own, next) = row.split_at_mut(8);
        copy_row(grid, recipe[source], start, own);
        copy_row(grid, recipe[source + 1], start, next);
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
