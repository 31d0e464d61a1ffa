//! Splits a velocity grid into a rigid translation and a [`Flow`], and finds the swept blocks.

use std::cell::LazyCell;

use glam::{DAffine3, DVec3, IVec3, Vec3A, Vec4};
use rayon::prelude::*;

use super::bundle::COHERENT;
use super::velocity::Velocity;
use super::{Flow, Node};
use crate::error::{Error, Result};
use crate::frame::Grid;
use crate::grid::{Topology, coords_within};
use crate::par;
use crate::render::medium::bricks::{self, Bricks};
use crate::render::medium::table::BlockTable;

/// In voxels, beside the translation. A shorter streak does not show.
const SHORTEST_STREAK: f32 = 0.125;
/// In voxels before any refinement. A longer streak is cut.
const LONGEST_STREAK: f32 = 128.0;
/// Up to 8 GB of nodes.
const MOST_SWEPT_BLOCKS: usize = 1 << 21;

/// How the smoke of one block travels in the exposure, in voxels.
struct Survey {
    mean: Vec3A,
    range: [Vec3A; 2],
}

/// The median travel of the smoke, in voxels, and the flow that is left. The translation is exact
/// at any speed, and costs rays nothing. `space` leads from the bricks' coordinates to metres, and
/// `divisions` of their voxels make one of the volume's own.
pub fn motion(
    bricks: &Bricks,
    grid: &Grid,
    space: DAffine3,
    shutter: f64,
    divisions: f64,
) -> Result<(Vec3A, Option<Flow>)> {
    let velocity = Velocity::new(grid, space, shutter);
    // About two of the velocity's own voxels to a lattice cell.
    let volumes = grid.index_to_world.matrix3.determinant() / space.matrix3.determinant();
    let cells = if libm::cbrt(volumes.abs()) < 1.5 { 4 } else { 2 };
    let filled: Vec<IVec3> = bricks.table.filled_blocks().map(|block| block.as_ivec3()).collect();
    let surveys = par::map(filled.len(), |at| survey(bricks, velocity.clone(), filled[at], cells));
    let rigid = median(surveys.iter().flatten().map(|survey| survey.mean));
    let streak =
        |survey: &Survey| (survey.range[0] - rigid).abs().max((survey.range[1] - rigid).abs());
    let streaks: Vec<Vec3A> =
        surveys.iter().map(|survey| survey.as_ref().map_or(Vec3A::ZERO, streak)).collect();
    if streaks.iter().all(|streak| streak.max_element() < SHORTEST_STREAK) {
        return Ok((rigid, None));
    }
    let longest = LONGEST_STREAK * divisions as f32;
    let swept = swept_blocks(bricks, &filled, &streaks, longest)?;
    let mut means = vec![None; swept.len()];
    for (block, survey) in filled.iter().zip(&surveys) {
        let number = swept.find(*block).expect("a block sweeps itself");
        means[number] = survey.as_ref().map(|survey| survey.mean);
    }
    let means = extrapolate(&swept, means, rigid);
    let own = par::map(swept.len(), |number| {
        let fallback = || corner_means(&swept, &means, number);
        look_backs(velocity.clone(), swept.coords()[number], cells, rigid, longest, fallback)
    });
    let layout = node_layout(cells);
    let nodes = |number: usize| with_upper_faces(&swept, &own, number, &layout);
    let kept = (0..swept.len())
        .into_par_iter()
        .filter(|&number| meets_smoke(bricks, swept.coords()[number], nodes(number)));
    let kept: Vec<usize> = kept.collect();
    let mut all = vec![Node::default(); kept.len() * (cells as usize + 1).pow(3)];
    all.par_chunks_mut((cells as usize + 1).pow(3)).zip(&kept).for_each(|(slots, &number)| {
        slots.iter_mut().zip(nodes(number)).for_each(|(slot, node)| *slot = node);
    });
    let blocks = kept.iter().map(|&number| swept.coords()[number]).collect();
    Ok((rigid, Flow::new(blocks, all, cells as usize)))
}

/// For each node of a block, upper faces included: the offset of the block that owns it, its number
/// there, and the number of the block's own nearest node.
fn node_layout(cells: i32) -> Vec<(IVec3, usize, usize)> {
    let number = |node| index_in(IVec3::splat(cells), node);
    let nodes = coords_within(IVec3::ZERO, IVec3::splat(cells));
    nodes
        .map(|node| (node / cells, number(node % cells), number(node.min(IVec3::splat(cells - 1)))))
        .collect()
}

/// A block's `own` nodes and those of its upper faces, which belong to its neighbours.
fn with_upper_faces<'a>(
    swept: &'a Topology,
    own: &'a [Vec<Node>],
    block: usize,
    layout: &'a [(IVec3, usize, usize)],
) -> impl Iterator<Item = Node> + 'a {
    layout.iter().map(move |&(offset, theirs, nearest)| match swept.neighbour(block, offset) {
        Some(other) => own[other][theirs],
        None => own[block][nearest],
    })
}

impl Flow {
    fn new(blocks: Vec<IVec3>, nodes: Vec<Node>, cells: usize) -> Option<Self> {
        let low = blocks.iter().copied().reduce(IVec3::min)?;
        let high = blocks.iter().copied().reduce(IVec3::max)?;
        let (padding, size) = (1 - low, high - low + 3);
        let mut numbers = vec![0; size.element_product() as usize];
        for (number, block) in (1..).zip(&blocks) {
            numbers[index_in(size, block + padding)] = number;
        }
        let bounds = [low, high + 1].map(|corner| corner.as_dvec3() * 8.0);
        let table = BlockTable::new(size.as_uvec3(), numbers);
        Some(Self { table, padding, cells, nodes, blocks, bounds })
    }
}

fn index_in(size: IVec3, block: IVec3) -> usize {
    ((block.x * size.y + block.y) * size.z + block.z) as usize
}

/// A block's own lattice points, from its lowest corner.
fn lattice(cells: i32) -> impl Iterator<Item = Vec3A> {
    coords_within(IVec3::ZERO, IVec3::splat(cells - 1))
        .map(move |node| (node * 8 / cells).as_vec3a())
}

/// `None` if no lattice point has smoke or a velocity. Smoke without a velocity stands still.
fn survey(bricks: &Bricks, mut velocity: Velocity, block: IVec3, cells: i32) -> Option<Survey> {
    let brick = bricks.brick(block.as_uvec3());
    let (mut sum, mut total, mut range) = (DVec3::ZERO, 0.0, [Vec3A::MAX, Vec3A::MIN]);
    for offset in lattice(cells) {
        let extinction = brick[bricks::voxel_number(offset.as_ivec3())];
        let travel = velocity.travel(block.as_vec3a() * 8.0 + offset);
        let Some(travel) = travel.or((extinction > 0.0).then_some(Vec3A::ZERO)) else { continue };
        let weight = f64::from(extinction) + 1e-30;
        (sum, total) = (sum + travel.as_dvec3() * weight, total + weight);
        range = [range[0].min(travel), range[1].max(travel)];
    }
    (total > 0.0).then(|| Survey { mean: (sum / total).as_vec3a(), range })
}

/// Along each axis.
fn median(travels: impl Iterator<Item = Vec3A> + Clone) -> Vec3A {
    Vec3A::from([0, 1, 2].map(|axis| {
        let mut values: Vec<f32> = travels.clone().map(|travel| travel[axis]).collect();
        values.sort_unstable_by(f32::total_cmp);
        values.get(values.len() / 2).copied().unwrap_or_default()
    }))
}

/// The blocks within half a streak of each filled one.
fn swept_blocks(
    bricks: &Bricks,
    filled: &[IVec3],
    streaks: &[Vec3A],
    longest: f32,
) -> Result<Topology> {
    let padding = ((longest / 2.0 + COHERENT) / 8.0).ceil() as i32;
    let size = bricks.table.size.as_ivec3() + 2 * padding;
    let mut is_swept = vec![false; size.element_product() as usize];
    for (block, streak) in filled.iter().zip(streaks) {
        let reach = ((streak / 2.0 + COHERENT) / 8.0)
            .ceil()
            .as_ivec3()
            .clamp(IVec3::ONE, IVec3::splat(padding));
        let (low, high) = (block + padding - reach, block + padding + reach);
        for row in coords_within(low, high.with_z(low.z)) {
            is_swept[index_in(size, row)..=index_in(size, row.with_z(high.z))].fill(true);
        }
    }
    let blocks = coords_within(IVec3::ZERO, size - 1).zip(is_swept).filter(|block| block.1);
    let blocks: Vec<IVec3> = blocks.map(|block| block.0 - padding).collect();
    if blocks.len() > MOST_SWEPT_BLOCKS {
        return Err(Error::input(
            "its smoke sweeps over a billion voxels while the shutter is open\n  \
             help: resample the volume to larger voxels, or set camera.shutter = 0",
        ));
    }
    Ok(Topology::new(blocks))
}

/// Gives each block without a value the mean of its neighbours', layer by layer.
fn extrapolate(swept: &Topology, mut means: Vec<Option<Vec3A>>, otherwise: Vec3A) -> Vec<Vec3A> {
    loop {
        let grown = par::map(means.len(), |block| {
            means[block].or_else(|| {
                let around = coords_within(IVec3::NEG_ONE, IVec3::ONE);
                average(around.filter_map(|offset| means[swept.neighbour(block, offset)?]))
            })
        });
        if grown == means {
            return means.into_iter().map(|mean| mean.unwrap_or(otherwise)).collect();
        }
        means = grown;
    }
}

fn average(values: impl Iterator<Item = Vec3A>) -> Option<Vec3A> {
    let sum: Vec4 = values.map(|value| value.extend(1.0)).sum();
    (sum.w > 0.0).then(|| Vec3A::from_vec4(sum) / sum.w)
}

/// At each corner of a block, with z fastest, the mean of the blocks that meet there.
fn corner_means(swept: &Topology, means: &[Vec3A], block: usize) -> Vec<Vec3A> {
    let corners = coords_within(IVec3::ZERO, IVec3::ONE).map(|corner| {
        let around = coords_within(corner - 1, corner);
        average(around.filter_map(|offset| Some(means[swept.neighbour(block, offset)?])))
    });
    corners.map(Option::unwrap_or_default).collect()
}

/// A block's nodes. Where the grid has no velocity, that between the `fallback` corners is used.
fn look_backs(
    mut velocity: Velocity,
    block: IVec3,
    cells: i32,
    rigid: Vec3A,
    longest: f32,
    fallback: impl FnOnce() -> Vec<Vec3A>,
) -> Vec<Node> {
    let fallback = LazyCell::new(fallback);
    let relative = |travel: Vec3A| (travel - rigid).clamp_length_max(longest);
    let nodes = lattice(cells).map(|offset| {
        let (point, along) = (block.as_vec3a() * 8.0 + offset, offset / 8.0);
        let here = relative(velocity.travel(point).unwrap_or_else(|| {
            let line = |at: usize| fallback[at].lerp(fallback[at + 1], along.z);
            line(0).lerp(line(2), along.y).lerp(line(4).lerp(line(6), along.y), along.x)
        }));
        // The velocity at a time is the one that has been advected there.
        let [opening, closing] = [-0.5, 0.5]
            .map(|time: f32| velocity.travel(point - here * time).map_or(here, relative) * -time);
        Node { linear: closing - opening, quadratic: 2.0 * (closing + opening) }
    });
    nodes.collect()
}

/// Whether any point of a block, or a ray that is coherent with one, may look back into smoke.
fn meets_smoke(bricks: &Bricks, block: IVec3, nodes: impl Iterator<Item = Node>) -> bool {
    let reaches = nodes.map(|node| node.linear.abs() / 2.0 + node.quadratic.abs() / 4.0);
    let (reach, corner) =
        (reaches.fold(Vec3A::ZERO, Vec3A::max) + COHERENT, block.as_vec3a() * 8.0);
    bricks.any_within([corner - reach, corner + 8.0 + reach])
}
