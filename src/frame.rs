//! What leaves a simulation, and what a VDB file holds: named grids and numbers in physical units.

use std::sync::Arc;

use glam::{DAffine3, IVec3, Vec3};

use crate::geom::Mesh;
use crate::grid::{Field, Mask, Topology};

/// The state of the world at one frame's time.
#[derive(Default)]
pub struct Frame {
    /// Empty if no gas is simulated.
    pub gas: Vec<Grid>,
    pub points: Vec<Points>,
    pub surfaces: Vec<Surface>,
    /// Gas that is apart from the rest, by name.
    pub volumes: Vec<(String, Vec<Grid>)>,
    /// Columns of `stats.csv`.
    pub stats: Vec<(String, f64)>,
}

/// Particles, as lists of equal length.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Points {
    pub name: String,
    pub position: Vec<Vec3>,
    pub velocity: Vec<Vec3>,
    pub radius: Vec<f32>,
    pub temperature: Vec<f32>,
    /// Stays with a particle from frame to frame.
    pub id: Vec<u32>,
    /// Further properties, by name. `red`, `green` and `blue` are sRGB levels up to 255.
    pub extra: Vec<(String, Vec<f32>)>,
    /// Lines between pairs of points.
    pub edges: Vec<[u32; 2]>,
}

impl Points {
    pub fn property(&self, name: &str) -> Option<&[f32]> {
        self.extra.iter().find(|extra| extra.0 == name).map(|extra| &extra.1[..])
    }
}

/// A mesh in the world's frame.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Surface {
    pub name: String,
    pub mesh: Mesh,
    /// At each vertex, or empty.
    pub velocity: Vec<Vec3>,
    /// Further properties of the vertices, by name.
    pub extra: Vec<(String, Vec<f32>)>,
}

/// A sparse scalar or vector volume.
#[derive(Clone, Debug, PartialEq)]
pub struct Grid {
    pub name: String,
    /// Integer indices are voxel centres; world space is in metres.
    pub index_to_world: DAffine3,
    pub topology: Arc<Topology>,
    /// The active voxels of each block. A block with none is not written to a file.
    pub active: Vec<Mask>,
    /// One field for a scalar grid, three for a vector grid. Inactive voxels have values too.
    pub channels: Vec<Field>,
    /// The value outside all blocks and tiles, per channel.
    pub background: [f32; 3],
    /// Constant cubes, which only grids read from files have.
    pub tiles: Vec<Tile>,
    /// Written to a file beside the entries that the format itself needs.
    pub metadata: Vec<(String, Metadata)>,
}

/// A cube of one value that overlaps no block.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tile {
    /// The lowest voxel.
    pub origin: IVec3,
    /// In voxels: 8, 128 or 4096.
    pub side: i32,
    pub value: [f32; 3],
    pub active: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Metadata {
    Text(String),
    Number(f64),
}

/// A rendered frame: linear Rec.709, premultiplied, row by row from the top left.
#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    pub width: usize,
    pub height: usize,
    /// Red, green, blue and alpha.
    pub pixels: Vec<[f32; 4]>,
}
