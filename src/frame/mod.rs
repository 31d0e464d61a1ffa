//! What leaves a simulation, and what a VDB file holds: named grids and numbers in physical units.

mod deep;
mod patch;
mod reader;
mod resample;
pub mod retime;
mod surfacing;

use std::collections::HashMap;
use std::sync::Arc;

use glam::{DAffine3, DVec3, IVec3, Vec3, Vec3A};
use rayon::prelude::*;

use crate::geom::Mesh;
use crate::grid::{Field, Mask, Topology};
pub use deep::{Deep, DeepSample};
pub use reader::Reader;
pub use surfacing::liquid_surface;

/// The grid with the share of the gas's motion that a flame in it does not follow.
pub const STANDING: &str = "standing";

/// The grid with the share of the `density` that is smoke with a colour of its own.
pub const COLOURED: &str = "smoke_share";
/// That smoke's albedo times that share. Neither name sorts before `density`, as Blender shows the first.
pub const COLOUR: &str = "smoke_colour";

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

impl Frame {
    /// The first of its numbers whose name is this or ends with it, or NaN.
    pub fn stat(&self, name: &str) -> f64 {
        let is_it = |column: &str| {
            column.strip_suffix(name).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        };
        self.stats.iter().find(|stat| is_it(&stat.0)).map_or(f64::NAN, |stat| stat.1)
    }
}

/// The ids of a pot's grains are below this, and those of its embers are not.
pub const FIRST_EMBER_ID: u32 = 16_000_000;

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
    /// Spheres stay round: their radii take the mean scale.
    pub fn placed(mut self, placement: &DAffine3) -> Self {
        let change = |vectors: &mut Vec<Vec3>, map: &(dyn Fn(DVec3) -> DVec3 + Sync)| {
            vectors.par_iter_mut().for_each(|vector| *vector = map(vector.as_dvec3()).as_vec3());
        };
        change(&mut self.position, &|point| placement.transform_point3(point));
        change(&mut self.velocity, &|velocity| placement.matrix3 * velocity);
        let scale = libm::cbrt(placement.matrix3.determinant().abs()) as f32;
        self.radius.iter_mut().for_each(|radius| *radius *= scale);
        self
    }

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

impl Grid {
    pub fn empty(channels: usize) -> Self {
        Self {
            name: String::new(),
            index_to_world: DAffine3::IDENTITY,
            topology: Arc::default(),
            active: Vec::new(),
            channels: vec![Vec::new(); channels],
            background: [0.0; 3],
            tiles: Vec::new(),
            metadata: Vec::new(),
        }
    }

    /// Of single numbers.
    pub fn all_active(
        name: &str,
        index_to_world: DAffine3,
        topology: &Arc<Topology>,
        values: Field,
    ) -> Self {
        let (active, channels) = (vec![Mask::FULL; topology.len()], vec![values]);
        Self {
            name: name.into(),
            index_to_world,
            topology: topology.clone(),
            active,
            channels,
            ..Self::empty(1)
        }
    }

    /// From the indices of voxels `factor` times as wide to those of the voxels that they cover.
    pub fn coarse_to_fine(factor: i32) -> DAffine3 {
        let factor = DVec3::splat(factor.into());
        DAffine3::from_translation((factor - 1.0) / 2.0) * DAffine3::from_scale(factor)
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.metadata.iter().find_map(|(name, value)| match value {
            Metadata::Text(text) if name == key => Some(text.as_str()),
            _ => None,
        })
    }

    /// Changes every value of a scalar grid but its background, active or not.
    pub fn map_values(&mut self, change: impl Fn(f32) -> f32 + Sync) {
        self.channels[0].par_iter_mut().for_each(|block| block.update(|_, value| change(value)));
        self.tiles.iter_mut().for_each(|tile| tile.value[0] = change(tile.value[0]));
    }

    /// The least and the greatest active value of a channel.
    pub fn range(&self, channel: usize) -> Option<[f32; 2]> {
        let blocks = (&self.channels[channel], &self.active).into_par_iter();
        let blocks = blocks.map(|(values, active)| active.range(values));
        let tiles =
            self.tiles.iter().filter(|tile| tile.active).map(|tile| [tile.value[channel]; 2]);
        let all = blocks.collect::<Vec<_>>().into_iter().chain(tiles);
        all.reduce(widest).filter(|range| range[0] <= range[1])
    }

    /// Records the unit and the range of its values as they are now.
    pub fn describe(&mut self, unit: &str) {
        let ranges = (0..self.channels.len()).filter_map(|channel| self.range(channel));
        let range = ranges.reduce(widest).unwrap_or_default();
        let [least, greatest] = range.map(|value| Metadata::Number(value.into()));
        for (key, value) in
            [("unit", Metadata::Text(unit.into())), ("minimum", least), ("maximum", greatest)]
        {
            self.metadata.retain(|(name, _)| name != key);
            self.metadata.push((key.into(), value));
        }
    }
}

fn widest(a: [f32; 2], b: [f32; 2]) -> [f32; 2] {
    [a[0].min(b[0]), a[1].max(b[1])]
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

/// A grid's active tiles, by their sides and origins.
pub struct TileTable(HashMap<(i32, IVec3), [f32; 3]>);

impl TileTable {
    pub fn of(grid: &Grid) -> Self {
        let active = grid.tiles.iter().filter(|tile| tile.active);
        Self(active.map(|tile| ((tile.side, tile.origin), tile.value)).collect())
    }

    /// The value of the tile that holds a voxel.
    pub fn at(&self, index: IVec3) -> Option<[f32; 3]> {
        [8, 128, 4096].iter().find_map(|&side| self.0.get(&(side, index & -side)).copied())
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Metadata {
    Text(String),
    Number(f64),
}

/// A rendered frame: linear Rec.709, premultiplied, row by row from the top left. A colour outside
/// that gamut has negative channels.
#[derive(Clone, Debug, PartialEq)]
pub struct Image {
    pub width: usize,
    pub height: usize,
    /// Red, green, blue and alpha.
    pub pixels: Vec<[f32; 4]>,
    pub layers: Vec<Layer>,
}

/// Further channels of an image.
#[derive(Clone, Debug, PartialEq)]
pub struct Layer {
    pub name: String,
    /// Each one's letter and its values.
    pub channels: Vec<(char, Vec<f32>)>,
}

impl Layer {
    /// It takes as many of each pixel's numbers as there are `letters`.
    pub fn new(
        name: &str,
        letters: &str,
        count: usize,
        pixel: impl Fn(usize) -> Vec3A + Sync,
    ) -> Self {
        let channel = |(axis, letter)| (letter, crate::par::map(count, |at| pixel(at)[axis]));
        Self { name: name.into(), channels: letters.chars().enumerate().map(channel).collect() }
    }
}

impl Image {
    /// Zeroes some pixels, by their numbers, in every layer.
    pub fn clear(&mut self, chosen: impl Fn(usize) -> bool) {
        for index in (0..self.pixels.len()).filter(|&index| chosen(index)) {
            self.pixels[index] = [0.0; 4];
            let channels = self.layers.iter_mut().flat_map(|layer| &mut layer.channels);
            channels.for_each(|(_, values)| values[index] = 0.0);
        }
    }
}

/// A density grid of a file, with the grids that go with it.
#[derive(Clone)]
pub struct Piece {
    pub density: Grid,
    /// Only if it glows.
    pub temperature: Option<Grid>,
    /// The temperature if it does not glow, for the `temperature` layer.
    pub warmth: Option<Grid>,
    pub velocity: Option<Grid>,
    /// [`COLOUR`] and [`COLOURED`]. Unless they are empty, the density has no active tiles.
    pub colours: Option<[Grid; 2]>,
    /// Only if a ramp reads it.
    pub flame: Option<Grid>,
}

impl Piece {
    pub fn new(density: Grid) -> Self {
        Self {
            density,
            temperature: None,
            warmth: None,
            velocity: None,
            colours: None,
            flame: None,
        }
    }
}

/// The heat release, in W/m³, at which the `flame` grid is one half.
pub const HALF_FLAME: f32 = 1e6;

/// The value of the `flame` grid, for a heat release in W/m³.
#[inline(always)]
pub fn flame_of(release: f32) -> f32 {
    release / (release + HALF_FLAME)
}

/// The inverse, up to what a half float can tell from 1.
pub fn release_of(flame: f32) -> f32 {
    HALF_FLAME * flame / (1.0 - flame).max(2.5e-4)
}

/// The `unit` of a scaled temperature, and the kelvin in one.
pub const SCALED_UNIT: &str = "1000 K";
pub const SCALED_KELVIN: f32 = 1000.0;

/// What turns a temperature grid with this metadata into kelvin.
pub fn kelvin_per_unit(metadata: &[(String, Metadata)]) -> f32 {
    let scaled = ("unit".to_owned(), Metadata::Text(SCALED_UNIT.into()));
    if metadata.contains(&scaled) { SCALED_KELVIN } else { 1.0 }
}
