//! The cache of indirect light: what smoke and surfaces, if white, would send to the camera.
//!
//! Its nodes stand every few pixels across the image, in one layer for each face of a surface
//! and for each step in depth through smoke. Light is thus never averaged across a silhouette,
//! and needs no direction, since the camera has only one. Samples are spread and read back with
//! the same tent weights, which keeps the image's mean.

use std::collections::BTreeMap;

use glam::{IVec2, UVec2, Vec2};

use crate::optics::Rgb;
use crate::render::film::TILE;
use crate::render::medium::Medium;

/// Pixels between nodes.
pub const CELL: u32 = 4;
/// Nodes along a tile's side, both borders included.
const SIDE: usize = (TILE / CELL) as usize + 1;
/// How many samples' worth of trust a node puts in its surroundings.
const PRIOR_WEIGHT: f32 = 0.01;

#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub enum Layer {
    Depth(u32),
    Face(u32),
}

impl Layer {
    /// 0 for smoke and 1 for surfaces.
    pub fn kind(self) -> usize {
        usize::from(matches!(self, Self::Face(_)))
    }
}

/// Metres between layers: a few voxels, or more where that would make very many layers.
pub fn layer_spacing(media: &[Medium]) -> f64 {
    let spacings = media.iter().map(|medium| {
        let [low, high] = medium.bricks.bounds;
        let diagonal = medium.to_local.inverse().transform_vector3(high - low).length();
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

/// The four nodes of a tile around a point, given in pixels from its corner, and their weights.
#[inline(always)]
pub fn corners(point: Vec2) -> [(usize, f32); 4] {
    let point = point / CELL as f32;
    let cell = point.as_ivec2().clamp(IVec2::ZERO, IVec2::splat(SIDE as i32 - 2));
    let Vec2 { x, y } = point - cell.as_vec2();
    let node = cell.y as usize * SIDE + cell.x as usize;
    [
        (node, (1.0 - x) * (1.0 - y)),
        (node + 1, x * (1.0 - y)),
        (node + SIDE, (1.0 - x) * y),
        (node + SIDE + 1, x * y),
    ]
}

#[derive(Clone, Copy, Default)]
struct Sum {
    light: Rgb,
    weight: Rgb,
}

impl Sum {
    #[inline]
    fn add(&mut self, other: Self, share: f32) {
        self.light += other.light * share;
        self.weight += other.weight * share;
    }

    /// The mean, which tends to `prior` where there are no samples.
    fn mean(&self, prior: Rgb, trust: f32) -> Rgb {
        (self.light + prior * trust) / (self.weight + trust)
    }
}

type Nodes<T> = [T; SIDE * SIDE];

/// The samples of one tile, summed at its nodes.
#[derive(Default)]
pub struct TileSums {
    layers: BTreeMap<Layer, Box<Nodes<Sum>>>,
    /// How many paths each cell had.
    pub paths: u32,
}

impl TileSums {
    #[inline]
    pub fn add(&mut self, layer: Layer, share: f32, point: Vec2, light: Rgb, weight: Rgb) {
        let nodes = self.layers.entry(layer).or_default();
        for (node, corner_share) in corners(point) {
            nodes[node].add(Sum { light, weight }, share * corner_share);
        }
    }
}

/// The finished cache of one tile.
pub struct TileLight {
    layers: BTreeMap<Layer, Nodes<Rgb>>,
    /// The means over all layers of each kind, for those that no path reached.
    unreached: [Nodes<Rgb>; 2],
}

impl TileLight {
    /// Completes the nodes on a tile's border with its neighbours' samples.
    pub fn new(gathered: &[TileSums], tiles: UVec2, tile: UVec2) -> Self {
        let sums_of = |tile: UVec2| &gathered[(tile.y * tiles.x + tile.x) as usize];
        let mut sums = BTreeMap::<Layer, Nodes<Sum>>::new();
        for offset in (0..9).map(|around| IVec2::new(around % 3, around / 3) - 1) {
            let other = tile.wrapping_add_signed(offset);
            if other.cmpge(tiles).any() {
                continue;
            }
            let shared = shared_nodes(offset);
            // A tile that took more paths must not outweigh its neighbour.
            let share = sums_of(tile).paths as f32 / sums_of(other).paths as f32;
            for (layer, theirs) in &sums_of(other).layers {
                let ours = sums.entry(*layer).or_default();
                for &(our_node, their_node) in &shared {
                    ours[our_node].add(theirs[their_node], share);
                }
            }
        }

        let mut columns = [Nodes::<Sum>::default(); 2];
        let mut totals = [Sum::default(); 2];
        for (layer, nodes) in &sums {
            for (column, &node) in columns[layer.kind()].iter_mut().zip(nodes) {
                column.add(node, 1.0);
                totals[layer.kind()].add(node, 1.0);
            }
        }
        let unreached = [0, 1].map(|kind| {
            let overall = totals[kind].mean(Rgb::ZERO, f32::MIN_POSITIVE);
            columns[kind].map(|column| column.mean(overall, PRIOR_WEIGHT))
        });
        let layers = sums.iter().map(|(layer, nodes)| {
            let prior = &unreached[layer.kind()];
            (*layer, std::array::from_fn(|node| nodes[node].mean(prior[node], PRIOR_WEIGHT)))
        });
        Self { layers: layers.collect(), unreached }
    }

    #[inline]
    pub fn nodes(&self, layer: Layer) -> &[Rgb] {
        self.layers.get(&layer).unwrap_or(&self.unreached[layer.kind()])
    }
}

/// The nodes that a tile shares with the one `offset` away, by their numbers in each.
fn shared_nodes(offset: IVec2) -> Vec<(usize, usize)> {
    let side = SIDE as i32;
    let pairs = (0..side * side).filter_map(|node| {
        let theirs = IVec2::new(node % side, node / side) - offset * (side - 1);
        (theirs.min_element() >= 0 && theirs.max_element() < side)
            .then_some((node as usize, (theirs.y * side + theirs.x) as usize))
    });
    pairs.collect()
}
