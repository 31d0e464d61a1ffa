//! Carries grids to a moment from the frames on both sides of it.

use std::sync::Arc;

use glam::{DAffine3, DVec3, IVec3};
use rayon::prelude::*;

use super::flow::{Flow, blocks_over, corners, covering};
use super::tricubic::{CHANNELS, Samples, Tricubic};
use crate::frame::{Grid, Reader};
use crate::grid::{Block, Mask, OFFSETS, SIDE, Topology, VOXELS, coords_within};
use crate::par;
use crate::simd::{max, wide};

/// Clear air's temperature counts as that of smoke with this share of the greatest density.
const THINNEST: f32 = 1e-3;

/// Each pair is a grid on the earlier and on the later frame, with 0 in its inactive voxels. Its
/// result is on the later one's lattice, and active where it is not 0. `weight` is the later frame's.
///
/// `smoke` has the places of a density and of its temperature. Each frame's temperature then counts by
/// its density, or new soot that blends with clear air would be dark.
pub fn carry(
    pairs: &[[Grid; 2]],
    smoke: Option<[usize; 2]>,
    flow: &Flow,
    weight: f32,
) -> Vec<Grid> {
    let lattices = |at: usize| pairs[at].each_ref().map(|grid| grid.index_to_world);
    let channels = |at: &usize| pairs[*at][1].channels.len();
    // Grids on the same lattices share their points, and one pass of the interpolation.
    let smoke = smoke.filter(|&[density, heat]| lattices(density) == lattices(heat));
    let mut batches = Vec::from_iter(smoke.map(Vec::from));
    for at in (0..pairs.len()).filter(|at| smoke.is_none_or(|both| !both.contains(at))) {
        let has_room = |batch: &&mut Vec<usize>| {
            lattices(batch[0]) == lattices(at)
                && batch.iter().chain([&at]).map(channels).sum::<usize>() <= CHANNELS
        };
        match batches.iter_mut().find(has_room) {
            Some(batch) => batch.push(at),
            None => batches.push(vec![at]),
        }
    }
    let mut carried = vec![Grid::empty(0); pairs.len()];
    for batch in batches {
        let frames = [0, 1].map(|end| batch.iter().map(|&at| &pairs[at][end]).collect());
        let thinnest = smoke.filter(|both| batch.starts_with(both)).map(|[density, _]| {
            let peaks = pairs[density].iter().filter_map(|grid| grid.range(0));
            peaks.fold(f32::EPSILON, |most, range| most.max(THINNEST * range[1]))
        });
        let grids =
            Batch { frames, to_world: lattices(batch[0])[1], flow, weight, thinnest }.carried();
        batch.into_iter().zip(grids).for_each(|(at, grid)| carried[at] = grid);
    }
    carried
}

struct Batch<'a> {
    frames: [Vec<&'a Grid>; 2],
    to_world: DAffine3,
    flow: &'a Flow,
    weight: f32,
    /// If the second channel counts by the first: what is added to that.
    thinnest: Option<f32>,
}

/// A thread's buffers.
struct Scratch {
    tricubic: Tricubic,
    found: Samples,
}

impl Batch<'_> {
    fn carried(&self) -> Vec<Grid> {
        let reached = Topology::new(self.reached());
        let scratch = || {
            Box::new(Scratch { tricubic: Tricubic::default(), found: [[0.0; CHANNELS]; VOXELS] })
        };
        let blocks = reached.coords().par_iter().map_init(scratch, |scratch, &coord| {
            let mut channels = self.block(coord, scratch).into_iter();
            let of_grid = |grid: &&Grid| {
                let values: Vec<Block> = channels.by_ref().take(grid.channels.len()).collect();
                let masks = values.iter().map(|it| wide!(Mask::from_fn(|at| it[at] != 0.0)));
                let active = masks.fold(Mask::default(), Mask::or);
                (active != Mask::default()).then_some((coord, active, values))
            };
            self.frames[1].iter().map(of_grid).collect::<Vec<_>>()
        });
        let mut blocks: Vec<_> = blocks.collect();
        let grid = |(number, model): (usize, &&Grid)| {
            let own: Vec<_> = blocks.iter_mut().filter_map(|all| all[number].take()).collect();
            let channel = |channel: usize| par::map(own.len(), |block| own[block].2[channel]);
            Grid {
                name: model.name.clone(),
                index_to_world: self.to_world,
                topology: Arc::new(Topology::new(own.iter().map(|block| block.0).collect())),
                active: own.iter().map(|block| block.1).collect(),
                channels: (0..model.channels.len()).map(channel).collect(),
                metadata: model.metadata.clone(),
                ..Grid::empty(0)
            }
        };
        self.frames[1].iter().enumerate().map(grid).collect()
    }

    /// The blocks that may get something: those of both frames, and those whose paths lead to them.
    fn reached(&self) -> Vec<IVec3> {
        let over = |to_world: DAffine3, voxels| {
            let [low, high] = blocks_over(self.to_world.inverse() * to_world, voxels);
            coords_within(low, high)
        };
        let mut coords = Vec::new();
        for grid in self.frames.iter().flatten() {
            coords.extend(covering(grid, self.to_world.inverse() * grid.index_to_world));
        }
        let lattice = &self.flow.weights;
        let flowing = lattice.topology.coords().par_iter().enumerate();
        coords.par_extend(flowing.flat_map_iter(|(block, &coord)| {
            let [low, high] = corners(coord);
            let cells = [low - 0.5, high + 0.5];
            let finds = |(moves, grids): (&Grid, &Vec<&Grid>)| {
                let ranges = [0, 1, 2].map(|axis| wide!(moves.channels[axis][block].range()));
                let ends = [(0, -1.0), (1, 1.0)].map(|(end, margin)| {
                    cells[end] + DVec3::from(ranges.map(|range| f64::from(range[end]))) + margin
                });
                grids.iter().any(|grid| {
                    let map = grid.index_to_world.inverse() * lattice.index_to_world;
                    let [low, high] = blocks_over(map, ends);
                    coords_within(low, high).any(|coord| grid.topology.find(coord).is_some())
                })
            };
            let is_reached = self.flow.moves.iter().zip(&self.frames).any(finds);
            // A little less than the cells, whose faces may be those of blocks.
            let inner = [low - 0.499, high + 0.499];
            is_reached.then(|| over(lattice.index_to_world, inner)).into_iter().flatten()
        }));
        coords
    }

    fn block(&self, coord: IVec3, Scratch { tricubic, found }: &mut Scratch) -> [Block; CHANNELS] {
        let read = |grid| Reader::new(grid, self.to_world).block(coord);
        let weights = read(&self.flow.weights);
        let (mut sums, mut mass) = ([Block::ZERO; CHANNELS], Block::ZERO);
        let mut add = |weights: &Block, values: &[&Block]| {
            for (channel, (sum, own)) in sums.iter_mut().zip(values).enumerate() {
                let Some(thinnest) = self.thinnest.filter(|_| channel == 1) else {
                    wide!(sum.update(|at, sum| sum + weights[at] * own[at]));
                    continue;
                };
                let density = values[0];
                wide!({
                    let weights =
                        Block::from_fn(|at| weights[at] * (max(density[at], 0.0) + thinnest));
                    sum.update(|at, sum| sum + weights[at] * own[at]);
                    mass.update(|at, mass| mass + weights[at]);
                });
            }
        };
        for (end, grids) in self.frames.iter().enumerate() {
            let to_index = grids[0].index_to_world.inverse();
            let map = to_index * self.to_world;
            let first = map.transform_point3(coord.as_dvec3() * f64::from(SIDE));
            let (origin, axes) = (first.round(), map.matrix3.as_mat3());
            let start = (first - origin).as_vec3();
            let in_place = [0, 1, 2].map(|axis| {
                let (row, [x, y, z]) = (axes.row(axis), &OFFSETS);
                wide!(Block::from_fn(|at| start[axis]
                    + row.x * x[at]
                    + row.y * y[at]
                    + row.z * z[at]))
            });
            let mut sampled = |points: &[Block; 3]| {
                tricubic.sample(grids, origin.as_ivec3(), points, found);
                [0, 1, 2, 3].map(|channel| Block::from_fn(|at| found[at][channel]))
            };
            if wide!(weights[end].peak()) > 0.0 {
                let moves = &self.flow.moves[end];
                let (axes, [x, y, z]) =
                    ((to_index * moves.index_to_world).matrix3.as_mat3(), read(moves));
                let moved = [0, 1, 2].map(|axis| {
                    let (row, start) = (axes.row(axis), &in_place[axis]);
                    wide!(Block::from_fn(
                        |at| start[at] + (row.x * x[at] + row.y * y[at] + row.z * z[at])
                    ))
                });
                add(&weights[end], &sampled(&moved).each_ref());
            }
            let share = [1.0 - self.weight, self.weight][end];
            let faded = wide!(Block::from_fn(|at| {
                // Rounding must not leave a faint copy of each frame.
                let rest = 1.0 - weights[2][at];
                if rest > 1e-5 { share * rest } else { 0.0 }
            }));
            if !map.abs_diff_eq(DAffine3::IDENTITY, 1e-6) {
                add(&faded, &sampled(&in_place).each_ref());
                continue;
            }
            let own = grids.iter().flat_map(|grid| {
                let block = grid.topology.find(coord);
                grid.channels
                    .iter()
                    .map(move |field| block.map_or(&Block::ZERO, |block| &field[block]))
            });
            add(&faded, &own.collect::<Vec<_>>());
        }
        if self.thinnest.is_some() {
            wide!(sums[1].update(|at, sum| sum / max(mass[at], f32::MIN_POSITIVE)));
        }
        sums
    }
}
