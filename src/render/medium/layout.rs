//! Which brick stands for each 8³ block of a grid's bounding box.

use std::collections::HashMap;

use glam::{I64Vec3, IVec3, UVec3};
use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::frame::Grid;
use crate::grid::SIDE;

/// Bounds the tables at a few hundred megabytes. It is a cube 2,580 voxels wide.
const MOST_BLOCKS: i64 = 1 << 25;
/// Single precision resolves a 128th of a voxel this many blocks from the origin.
const LONGEST_SIDE: i64 = 1 << 13;

/// What fills a block of the grid.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
pub enum Source {
    Nothing,
    /// One of the grid's blocks.
    Block(u32),
    /// The bits of a tile's value.
    Constant(u32),
}

/// A box of blocks, laid out like a block's voxels: z runs fastest.
pub struct Layout {
    /// The lowest block. A layer of empty ones surrounds the grid's own.
    pub origin: I64Vec3,
    pub size: UVec3,
    /// For each block, 0 or one more than the number of its neighbourhood.
    pub table: Vec<u32>,
    /// The 2 × 2 × 2 blocks that each brick draws on. The inside of a tile needs only one.
    pub neighbourhoods: Vec<[Source; 8]>,
}

impl Layout {
    /// `None` for a grid with no active value above zero.
    pub fn new(grid: &Grid) -> Result<Option<Self>> {
        let cubes = filled_cubes(grid);
        let corners = cubes.iter().map(|&(low, side, _)| (low - 1, low + side));
        let Some((low, high)) = corners.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))) else {
            return Ok(None);
        };
        let size = high - low + 1;
        if !fits(size) {
            let I64Vec3 { x, y, z } = (size - 2) * i64::from(SIDE);
            return Err(Error::input(format!(
                "its values span {x} × {y} × {z} voxels, and at most 2,500³ or 65,000 along one \
                 axis can be rendered\n  \
                 help: resample it to larger voxels, or put distant parts into separate files"
            )));
        }

        let count = size.element_product() as usize;
        let mut layout = Self {
            origin: low,
            size: size.as_uvec3(),
            table: vec![0; count],
            neighbourhoods: Vec::new(),
        };
        let [x, y, z] = layout.strides();
        let (mut sources, mut owners) = (vec![Source::Nothing], vec![0u32; count]);
        for (corner, side, source) in cubes {
            let start = (corner - low).as_usizevec3().dot([x, y, z].into());
            let side = side as usize;
            for row in (0..side * side).map(|row| start + row / side * x + row % side * y) {
                owners[row..row + side].fill(sources.len() as u32);
            }
            sources.push(source);
        }

        // Rows that wrap around pair the empty top layer with the empty bottom one.
        let offsets = [0, z, y, y + z, x, x + z, x + y, x + y + z];
        let mut numbers = HashMap::new();
        for block in 0..count - offsets[7] {
            let around = offsets.map(|offset| owners[block + offset]);
            if around != [0; 8] {
                let neighbourhood = around.map(|owner| sources[owner as usize]);
                let mut add = || {
                    layout.neighbourhoods.push(neighbourhood);
                    layout.neighbourhoods.len() as u32
                };
                // Only tiles repeat.
                let is_alone =
                    neighbourhood.iter().any(|source| matches!(source, Source::Block(_)));
                layout.table[block] = if is_alone {
                    add()
                } else {
                    *numbers.entry(neighbourhood).or_insert_with(add)
                };
            }
        }
        Ok(Some(layout))
    }

    fn strides(&self) -> [usize; 3] {
        [self.size.y * self.size.z, self.size.z, 1].map(|stride| stride as usize)
    }
}

/// Whether a grid with values from the one voxel to the other can be rendered.
pub fn can_span([low, high]: [IVec3; 2]) -> bool {
    fits((high >> 3i32).as_i64vec3() - (low >> 3i32).as_i64vec3() + 3)
}

fn fits(blocks: I64Vec3) -> bool {
    blocks.max_element() <= LONGEST_SIDE && blocks.element_product() <= MOST_BLOCKS
}

/// The lowest block, the side in blocks and the source of each leaf and tile that holds smoke.
fn filled_cubes(grid: &Grid) -> Vec<(I64Vec3, i64, Source)> {
    let blocks = grid.topology.coords().par_iter().zip(&grid.channels[0]).zip(&grid.active);
    let blocks = blocks.enumerate().filter_map(|(index, ((coord, values), active))| {
        let filled = values.iter().enumerate().any(|(at, &value)| value > 0.0 && active.get(at));
        filled.then_some((coord.as_i64vec3(), 1, Source::Block(index as u32)))
    });
    let tiles = grid.tiles.iter().filter(|tile| tile.active && tile.value[0] > 0.0).map(|tile| {
        let corner = tile.origin.div_euclid(IVec3::splat(SIDE)).as_i64vec3();
        (corner, i64::from(tile.side / SIDE), Source::Constant(tile.value[0].to_bits()))
    });
    blocks.collect::<Vec<_>>().into_iter().chain(tiles).collect()
}
