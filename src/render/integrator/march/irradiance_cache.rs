//! The cache of indirect light: what smoke and surfaces, if white, would send to the camera. Unlike
//! Ward's, it lies in screen space.
//!
//! Its nodes stand every few pixels across the image, in one layer for each face of a surface
//! and for each step in depth through smoke. Light is thus never averaged across a silhouette,
//! and needs no direction, since the camera has only one. Samples are spread and read back with
//! the same tent weights, which keeps the image's mean.

use std::collections::BTreeMap;

use glam::{IVec2, UVec2, Vec2};
use serde::{Deserialize, Serialize};

use crate::optics::Rgb;
use crate::render::film::pixel::GROUPS;
use crate::render::film::{Film, TILE};
use crate::render::medium::Medium;

/// Pixels between nodes.
pub const CELL: u32 = 4;
/// Nodes along a tile's side, both borders included.
const SIDE: usize = (TILE / CELL) as usize + 1;
pub const NODES: usize = SIDE * SIDE;
/// The same light is smoother across a larger image. For each of so many pixels along its longer
/// side, a node averages over one more ring of nodes.
const PIXELS_PER_REACH: f32 = 600.0;
/// The same for the second ring in a scene of fire, whose cells have fewer and noisier paths.
const FIERY_PIXELS_PER_REACH: f32 = 320.0;
/// The trust that a node puts in its surroundings, as a share of a cell's paths.
const PRIOR_WEIGHT: f32 = 1e-6;
/// The same close to flames, for each cell that it averages. A pebble's one path would be a speck.
const PRIOR_WEIGHT_BY_FIRE: f32 = 2e-3;

#[derive(Clone, Copy, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub enum Layer {
    Depth(u32),
    Face(u32),
    /// A face close to flames, at a step in depth. Firelight falls off within a pixel or two
    /// on ground that is seen at a grazing angle.
    ByFire(u32, u32),
    /// Not light, but the share of a wide sun's that smoke lets through to a face.
    Sunlit(u32),
}

impl Layer {
    const KINDS: usize = 4;

    fn kind(self) -> usize {
        match self {
            Self::Depth(_) => 0,
            Self::Face(_) => 1,
            Self::Sunlit(_) => 2,
            Self::ByFire(..) => 3,
        }
    }
}

/// Metres between layers: a few voxels, or more where that would make very many layers.
pub fn layer_spacing(media: &[Medium]) -> f64 {
    let spacings = media.iter().map(|medium| {
        let [low, high] = medium.bricks.bounds;
        let diagonal = medium.to_world.transform_vector3(high - low).length();
        (diagonal / 64.0).max(3.0 * medium.voxel)
    });
    spacings.fold(f64::MIN_POSITIVE, f64::max)
}

/// The layer before a distance, and the share of the way to the next.
#[inline(always)]
pub fn layer_at(distance: f64, spacing: f64) -> (u32, f32) {
    let position = (distance / spacing).min(f64::from(u32::MAX - 1));
    (position as u32, (position - f64::from(position as u32)) as f32)
}

/// Where a lane's pixel is in its cell.
#[inline(always)]
pub fn offset_of(lane: usize) -> UVec2 {
    UVec2::new(lane as u32 % CELL, lane as u32 / CELL)
}

/// Four nodes of a tile, and their weights.
pub type Corners = [(usize, f32); 4];

/// The nodes around a point, given in pixels from the tile's corner.
#[inline(always)]
pub fn corners(point: Vec2) -> Corners {
    let point = point / CELL as f32;
    let cell = point.as_ivec2();
    let [a, b, c, d] = tents(point - cell.as_vec2());
    let node = cell.y as usize * SIDE + cell.x as usize;
    [(node, a), (node + 1, b), (node + SIDE, c), (node + SIDE + 1, d)]
}

/// The weights of the unit square's corners at a point in it, row by row.
#[inline(always)]
fn tents(Vec2 { x, y }: Vec2) -> [f32; 4] {
    [(1.0 - x) * (1.0 - y), x * (1.0 - y), (1.0 - x) * y, x * y]
}

/// For each layer, its nodes' sums one after another. A node has its weight, its light, and the
/// light of each group.
type Sums = BTreeMap<Layer, Vec<Rgb>>;

#[inline(always)]
fn add_scaled(sums: &mut [Rgb], values: &[Rgb], share: f32) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value * share);
}

/// The samples of one cell, summed at its corners.
#[derive(Default)]
pub struct CellSums(Sums);

impl CellSums {
    /// `point` is in the unit square, and `values` are those of a node.
    #[inline]
    pub fn add(&mut self, layer: Layer, share: f32, point: Vec2, values: &[Rgb]) {
        let sums = self.0.entry(layer).or_insert_with(|| vec![Rgb::ZERO; 4 * values.len()]);
        for (corner, tent) in tents(point).into_iter().enumerate() {
            add_scaled(&mut sums[corner * values.len()..], values, share * tent);
        }
    }
}

/// The samples of one tile, summed at its nodes.
#[derive(Default, Deserialize, Serialize)]
pub struct TileSums(Sums);

impl TileSums {
    /// Every cell counts alike, however many paths it took. `corner` is in pixels from the tile's.
    pub fn add(&mut self, corner: UVec2, cell: &CellSums, paths: f64) {
        for (layer, sums) in &cell.0 {
            let width = sums.len() / 4;
            let nodes = self.0.entry(*layer).or_insert_with(|| vec![Rgb::ZERO; NODES * width]);
            for ((node, _), sums) in corners(corner.as_vec2()).into_iter().zip(sums.chunks(width)) {
                add_scaled(&mut nodes[node * width..], sums, 1.0 / paths as f32);
            }
        }
    }
}

/// The light at a tile's nodes: all of it, and then that of each group.
type Means = Vec<[Rgb; NODES]>;

/// The finished cache of one tile.
pub struct TileLight {
    layers: BTreeMap<Layer, Means>,
    /// The means over all layers of each kind, for those that no path reached.
    unreached: [Means; Layer::KINDS],
}

impl TileLight {
    /// Completes a tile's nodes with its neighbours' samples. Faces are blurred `noisy` times as far.
    pub fn new(gathered: &[TileSums], film: &Film, tile: UVec2, fiery: bool, noisy: f32) -> Self {
        let (side, width) = (film.size.max_element() as f32, 2 + film.channels - GROUPS);
        let least = if fiery { (side / FIERY_PIXELS_PER_REACH).clamp(1.0, 2.0) } else { 1.0 };
        let reach = (side / PIXELS_PER_REACH).clamp(least, SIDE as f32 - 1.0);
        let mut sums = Sums::new();
        for offset in (0..9).map(|around| IVec2::new(around % 3, around / 3) - 1) {
            let other = tile.wrapping_add_signed(offset);
            if other.cmpge(film.tiles()).any() || gathered[film.number(other) as usize].0.is_empty()
            {
                continue;
            }
            let links =
                [1.0, noisy].map(|times| links(offset, (reach * times).min(SIDE as f32 - 1.0)));
            for (layer, theirs) in &gathered[film.number(other) as usize].0 {
                let ours = sums.entry(*layer).or_insert_with(|| vec![Rgb::ZERO; NODES * width]);
                for &(our_node, their_node, share) in
                    &links[usize::from(matches!(layer, Layer::Face(_)))]
                {
                    add_scaled(
                        &mut ours[our_node * width..],
                        &theirs[their_node * width..][..width],
                        share,
                    );
                }
            }
        }
        // Each mean tends to its prior where there are no samples.
        let means = |sums: &[Rgb], priors: &Means, weight: f32| -> Means {
            let mean = |slot: usize, node: usize| {
                (sums[node * width + 1 + slot] + priors[slot][node] * weight)
                    / (sums[node * width] + weight)
            };
            (0..width - 1).map(|slot| std::array::from_fn(|node| mean(slot, node))).collect()
        };
        let unreached: [Means; Layer::KINDS] = std::array::from_fn(|kind| {
            let (mut columns, mut total) = (vec![Rgb::ZERO; NODES * width], vec![Rgb::ZERO; width]);
            for (_, nodes) in sums.iter().filter(|(layer, _)| layer.kind() == kind) {
                add_scaled(&mut columns, nodes, 1.0);
            }
            columns.chunks(width).for_each(|column| add_scaled(&mut total, column, 1.0));
            let overall =
                total[1..].iter().map(|light| [light / (total[0] + f32::MIN_POSITIVE); NODES]);
            means(&columns, &overall.collect(), PRIOR_WEIGHT)
        });
        let layers = sums.iter().map(|(layer, nodes)| {
            let weight = match layer {
                Layer::ByFire(..) => PRIOR_WEIGHT_BY_FIRE * reach * reach,
                _ => PRIOR_WEIGHT,
            };
            (*layer, means(nodes, &unreached[layer.kind()], weight))
        });
        Self { layers: layers.collect(), unreached }
    }

    /// A layer's nodes: for all its light, and then for that of each group.
    #[inline]
    pub fn nodes(&self, layer: Layer) -> &[[Rgb; NODES]] {
        self.layers.get(&layer).unwrap_or(&self.unreached[layer.kind()])
    }
}

/// The value between these corners.
#[inline]
pub fn interpolate(nodes: &[Rgb; NODES], corners: &Corners) -> Rgb {
    corners.iter().map(|&(node, share)| nodes[node] * share).sum()
}

/// Each node of a tile, each node less than `reach` from it in the tile `offset` away, and its weight.
fn links(offset: IVec2, reach: f32) -> Vec<(usize, usize, f32)> {
    let place = |node: usize| Vec2::new((node % SIDE) as f32, (node / SIDE) as f32);
    let shift = offset.as_vec2() * (SIDE - 1) as f32;
    let pairs =
        (0..SIDE * SIDE).flat_map(|ours| (0..SIDE * SIDE).map(move |theirs| (ours, theirs)));
    let weighted = pairs.filter_map(|(ours, theirs)| {
        let tents = 1.0 - (place(theirs) + shift - place(ours)).abs() / reach;
        (tents.min_element() > 0.0).then_some((ours, theirs, tents.element_product()))
    });
    weighted.collect()
}
