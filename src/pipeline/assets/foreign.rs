//! Imports other programs' VDB and PLY caches, converted to our conventions.

use glam::IVec3;
use rayon::prelude::*;

use super::grids::VolumeFile;
use super::{inputs, sequence};
use crate::error::{Error, Result};
use crate::formats::vdb::{Archive, Summary};
use crate::frame::{Grid, Piece, Points, Tile};
use crate::grid::{Mask, SIDE};
use crate::pipeline::shot::Shot;
use crate::render;
use crate::scene::foreign::{Cloud, Import, Volume};

/// VDB tiles at least this many voxels wide may be rendered on a grid that is `COARSER` times
/// coarser.
const LARGE_TILE: i32 = 128;
const COARSER: i32 = LARGE_TILE / SIDE;

/// Which grids of a volume to read: density, also temperature, or also velocity.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Reading {
    Density,
    Glow,
    Motion,
}

/// Reads one frame of a `[volume.NAME]`, with one piece for each grid that has the density's name:
/// Houdini stores several volumes that way. The result is empty if this frame lacks the grid but
/// other frames have it.
pub fn volume(
    shot: &Shot,
    (name, volume): (&String, &Volume),
    frame: u32,
    reading: Reading,
) -> Result<Vec<Piece>> {
    let read = |bytes: &[u8]| {
        VolumeFile::new(shot, (name, volume), &Archive::parse(bytes)?).pieces(reading)
    };
    with_frame(shot, ["volume", name], &volume.import, frame, read)
}

/// Converts a level set to a fog volume: 1 inside and 0 outside, with a ramp one voxel wide. Other
/// grids pass through.
pub fn as_fog(mut grid: Grid) -> Grid {
    if grid.text("class") != Some("level set") {
        return grid;
    }
    let voxel = libm::cbrt(grid.index_to_world.matrix3.determinant().abs()) as f32;
    grid.map_values(|distance| (0.5 - distance / voxel).clamp(0.0, 1.0));
    (&mut grid.active, &grid.channels[0])
        .into_par_iter()
        .for_each(|(active, values)| *active = Mask::from_fn(|voxel| values[voxel] > 0.0));
    grid.tiles.retain(|tile| tile.value[0] > 0.0);
    grid.tiles.iter_mut().for_each(|tile| tile.active = true);
    Grid { background: [0.0; 3], metadata: Vec::new(), ..grid }
}

impl Piece {
    /// If large tiles make the volume too wide for the renderer, splits them off as a second piece
    /// with coarser voxels.
    pub fn renderable(mut self) -> Vec<Self> {
        let is_large = |tile: &mut Tile| tile.active && tile.side >= LARGE_TILE;
        let too_wide = |grid: &Grid| !Summary::of(grid).bounds.is_none_or(render::can_span);
        if !self.density.tiles.iter_mut().any(is_large) || !too_wide(&self.density) {
            return vec![self];
        }
        let coarse = self.density.tiles.extract_if(.., |tile| is_large(tile)).map(|tile| Tile {
            origin: tile.origin.div_euclid(IVec3::splat(COARSER)),
            side: tile.side / COARSER,
            ..tile
        });
        let density = Grid {
            tiles: coarse.collect(),
            name: self.density.name.clone(),
            index_to_world: self.density.index_to_world * Grid::coarse_to_fine(COARSER),
            ..Grid::empty(1)
        };
        let (temperature, warmth) = (self.temperature.clone(), self.warmth.clone());
        vec![Self { temperature, warmth, flame: self.flame.clone(), ..Self::new(density) }, self]
    }
}

/// Reads one frame of a `[points.NAME]`, in the file's own space and relative to the cloud's
/// origin.
pub fn points(shot: &Shot, named @ (name, cloud): (&String, &Cloud), frame: u32) -> Result<Points> {
    let read = |bytes: &[u8]| super::clouds::read(shot, named, frame, bytes);
    with_frame(shot, ["points", name], &cloud.import, frame, read)
}

/// Calls `read` with the bytes of the frame's file. Errors name the scene key and the file.
fn with_frame<T>(
    shot: &Shot,
    [table, name]: [&str; 2],
    import: &Import,
    frame: u32,
    read: impl FnOnce(&[u8]) -> Result<T>,
) -> Result<T> {
    let path = shot.beside(&import.numbered(frame).unwrap_or_else(|| import.file.clone()));
    let outcome = if import.is_still() || path.exists() {
        inputs::with_bytes(&path, read)
    } else {
        sequence::check_padding(&shot.beside(&import.file), import.number(frame)).and(Err(Error::input(format!(
            "cannot read frame {frame}: the sequence has no such file\n  help: fill the gap, or set frame_offset, time.frames or --frames to fit the files"
        ))
        .at(path.display())))
    };
    outcome.map_err(|error| error.at(shot.scene.document.place(&[table, name, "file"])))
}
