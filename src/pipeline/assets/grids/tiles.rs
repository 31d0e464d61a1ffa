//! Turning a grid's constant tiles into blocks, for the code that samples voxels.

use std::collections::HashMap;
use std::sync::Arc;

use glam::{DVec3, IVec3};
use rayon::prelude::*;

use crate::frame::{Grid, Tile, TileTable};
use crate::grid::{Block, Mask, SIDE, Topology, coords_within};

/// Number of blocks that tiles may always expand to: 128 MB for each channel.
const MOST_BLOCKS: usize = 1 << 16;
/// Further blocks allowed for each block of the density grid.
const PER_BLOCK: usize = 8;
/// How far interpolation and `detail` sample outside the smoke, in its voxels.
const MARGIN: f64 = 6.0;

/// Expands all active tiles. Returns `false`, and changes nothing, if that takes too many blocks.
pub fn expand_all(grid: &mut Grid) -> bool {
    let Some(tiles) = expandable(grid) else { return false };
    if !tiles.is_empty() {
        let blocks = tiles.iter().flat_map(|tile| blocks_of(tile).map(|coord| (coord, tile.value)));
        add(grid, blocks.collect());
    }
    true
}

/// The active tiles, or `None` if they would make too many blocks.
fn expandable(grid: &Grid) -> Option<Vec<Tile>> {
    let tiles: Vec<Tile> = grid.tiles.iter().filter(|tile| tile.active).copied().collect();
    let count: u64 = tiles.iter().map(|tile| ((tile.side / SIDE) as u64).pow(3)).sum();
    (count <= (MOST_BLOCKS + grid.topology.len()) as u64).then_some(tiles)
}

/// Expands tiles near the smoke and drops the rest. Returns `false`, and changes nothing, if that
/// takes too many blocks.
pub fn expand_near(grid: &mut Grid, smoke: &Grid) -> bool {
    !grid.tiles.iter().any(|tile| tile.active) || fill_near(grid, smoke, None)
}

/// The same for a velocity, whose inactive values count too: a steady wind is often the background.
pub fn expand_flow(grid: &mut Grid, smoke: &Grid) -> bool {
    if grid.background == [0.0; 3] {
        return expand_near(grid, smoke);
    }
    grid.active.fill(Mask::FULL);
    grid.tiles.iter_mut().for_each(|tile| tile.active = true);
    let background = std::mem::take(&mut grid.background);
    fill_near(grid, smoke, Some(background))
}

fn fill_near(grid: &mut Grid, smoke: &Grid, background: Option<[f32; 3]>) -> bool {
    let Some(mut near) = blocks_near(grid, smoke) else { return false };
    // Other renderers blur by the velocity well outside the smoke.
    let small = grid.tiles.iter().filter(|tile| tile.side == SIDE).take(MOST_BLOCKS);
    near.extend(small.map(|tile| tile.origin / SIDE));
    near.retain(|&coord| grid.topology.find(coord).is_none());
    let tiles = TileTable::of(grid);
    let blocks =
        near.into_iter().filter_map(|coord| Some((coord, tiles.at(coord * SIDE).or(background)?)));
    add(grid, blocks.collect());
    true
}

/// Coordinates of the blocks of `grid` within `MARGIN` of the smoke. `None` if they are too many.
fn blocks_near(grid: &Grid, smoke: &Grid) -> Option<Vec<IVec3>> {
    let to_grid = grid.index_to_world.inverse() * smoke.index_to_world;
    let tiles = expandable(smoke).into_iter().flatten().map(|tile| (tile.origin, tile.side));
    let cubes = smoke.topology.coords().iter().map(|coord| (coord * SIDE, SIDE)).chain(tiles);
    let boxes = cubes.map(|(origin, side)| {
        let half = f64::from(side - 1) / 2.0;
        let centre = to_grid.transform_point3(origin.as_dvec3() + half);
        let reach = to_grid.matrix3.abs() * DVec3::splat(half + MARGIN) + 1.0;
        [centre - reach, centre + reach].map(|corner| corner.floor().as_ivec3() >> 3)
    });
    let boxes: Vec<[IVec3; 2]> = boxes.collect();
    let most = MOST_BLOCKS + PER_BLOCK * smoke.topology.len();
    let count = |[low, high]: &[IVec3; 2]| (high - low + 1).as_dvec3().element_product();
    // Neighbouring boxes overlap, so this sum may count a block 27 times.
    if boxes.iter().map(count).sum::<f64>() > 27.0 * most as f64 {
        return None;
    }
    let mut coords: Vec<IVec3> =
        boxes.into_iter().flat_map(|[low, high]| coords_within(low, high)).collect();
    coords.par_sort_unstable_by_key(IVec3::to_array);
    coords.dedup();
    (coords.len() <= most).then_some(coords)
}

fn blocks_of(tile: &Tile) -> impl Iterator<Item = IVec3> + use<> {
    let first = tile.origin / SIDE;
    coords_within(first, first + (tile.side / SIDE - 1))
}

/// Replaces all of the grid's tiles with these constant blocks.
fn add(grid: &mut Grid, blocks: HashMap<IVec3, [f32; 3]>) {
    let old = grid.topology.clone();
    let all = Topology::new(old.coords().iter().chain(blocks.keys()).copied().collect());
    let sources = || all.coords().par_iter().map(|coord| old.find(*coord).ok_or(coord));
    grid.active = sources().map(|old| old.map_or(Mask::FULL, |old| grid.active[old])).collect();
    for (channel, field) in grid.channels.iter_mut().enumerate() {
        let block = |source: Result<usize, &IVec3>| match source {
            Ok(old) => field[old],
            Err(coord) => Block::filled(blocks[coord][channel]),
        };
        *field = sources().map(block).collect();
    }
    (grid.topology, grid.tiles) = (Arc::new(all), Vec::new());
}
