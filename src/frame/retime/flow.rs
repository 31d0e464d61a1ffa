//! Where the gas of a moment lies on the frames before and after it, and how far to trust that.

use std::sync::Arc;

use glam::{DAffine3, DMat3, DVec3, IVec3, Vec3, Vec3A};
use rayon::prelude::*;

use super::{Air, Between};
use crate::frame::{Grid, Reader};
use crate::grid::{Block, Field, Mask, SIDE, Topology, Window, coords_within, voxel_offset};
use crate::par;
use crate::simd::{max, min, wide};

/// No path is followed further than this, in voxels of the lattice. A [`Window`] must reach its end.
const LONGEST_PATH: f32 = 64.0;
/// The fastest gas goes this many voxels in a step along its path, unless that takes too many.
const STRIDE: f32 = 4.0;
const MOST_STEPS: f32 = 8.0;
/// The lattice is the velocity's, but its voxels are from 1 to this many of the finest grid's wide.
const COARSEST: f64 = 8.0;

type Vectors = [Field; 3];

/// All on one lattice. Outside its blocks nothing is carried.
pub struct Flow {
    /// To the earlier and to the later frame, in the lattice's voxels.
    pub moves: [Grid; 2],
    /// The weights of what is found at those two ends, and their sum. The rest is a cross-fade.
    pub weights: Grid,
    /// At the moment, in m/s.
    pub velocity: Grid,
}

/// What a flow is found from.
pub struct Frames<'a> {
    /// Of each frame that has one, in m/s.
    pub velocities: [Option<&'a Grid>; 2],
    pub standing: Option<&'a Grid>,
    /// Each scalar grid on both frames. Their inactive voxels hold 0.
    pub scalars: Vec<&'a [Grid; 2]>,
    /// Whether the earlier frame holds anything to compare the later with.
    pub has_both: bool,
    /// The later frame's weight.
    pub weight: f32,
}

struct Lattice {
    to_world: DAffine3,
    topology: Arc<Topology>,
}

impl Flow {
    /// With it, grids only cross-fade.
    pub fn none() -> Self {
        let nothing = Grid::empty(3);
        Self {
            moves: [nothing.clone(), nothing.clone()],
            weights: nothing.clone(),
            velocity: nothing,
        }
    }

    pub fn new(frames: &Frames, between: Between, air: &Air) -> Self {
        let Some(lattice) = Lattice::around(frames, between) else { return Self::none() };
        let (along, topology) = (between.along, &*lattice.topology);
        let to_voxels = lattice.to_world.matrix3.inverse() * f64::from(between.seconds);
        // In voxels a frame.
        let paces = |velocity: &Vectors| {
            let shift = -(to_voxels * air.drift).as_vec3();
            transformed(velocity, to_voxels, shift)
        };
        let velocities = lattice.velocities(frames.velocities);
        let mut ends = velocities.each_ref().map(paces);

        // The velocity is carried by itself, so a rough path first finds it at the moment.
        let (spans, faded) = ([-along, 1.0 - along], mixed(&ends, along));
        let velocity = [0, 1].map(|end| {
            let moves = trace(topology, [&faded, &ends[end]], spans[end], 2.0 * STRIDE);
            let found = sampled(topology, &moves, &velocities[end].each_ref());
            found.try_into().expect("there is a field for each axis")
        });
        let velocity = mixed(&velocity, along);
        drop((faded, velocities));
        let mut middle = paces(&velocity);
        if let Some(standing) = frames.standing {
            let shares = lattice.resampled(standing);
            for field in ends.iter_mut().chain([&mut middle]).flatten() {
                (field, &shares).into_par_iter().for_each(|(paces, shares)| {
                    wide!(paces.update(|at, pace| pace * (1.0 - shares[at])));
                });
            }
        }
        let moves = [0, 1].map(|end| trace(topology, [&middle, &ends[end]], spans[end], STRIDE));
        drop((middle, ends));
        let weights = lattice.weights(frames, &moves, air.bounds);
        Self {
            moves: moves.map(|moves| lattice.grid(moves)),
            weights: lattice.grid(weights),
            velocity: lattice.grid(velocity),
        }
    }
}

fn voxel_size(grid: &Grid) -> f64 {
    libm::cbrt(grid.index_to_world.matrix3.determinant().abs())
}

/// The blocks that hold a box of voxels, once `map` has moved it.
pub fn blocks_over(map: DAffine3, [low, high]: [DVec3; 2]) -> [IVec3; 2] {
    let middle = map.transform_point3(low.midpoint(high));
    let half = map.matrix3.abs() * (high - low) / 2.0;
    [(middle - half).round(), (middle + half).round()].map(|corner| corner.as_ivec3() >> 3)
}

/// The blocks that hold those of a grid, once `map` has moved them. Some come more than once.
pub fn covering(grid: &Grid, map: DAffine3) -> impl Iterator<Item = IVec3> {
    grid.topology.coords().iter().flat_map(move |&coord| {
        let [low, high] = blocks_over(map, corners(coord));
        coords_within(low, high)
    })
}

/// A block's first and last voxel.
pub fn corners(coord: IVec3) -> [DVec3; 2] {
    [0.0, 7.0].map(|offset| coord.as_dvec3() * f64::from(SIDE) + offset)
}

impl Lattice {
    /// Over all that the scalars reach between the frames. `None` if there is nothing to carry.
    fn around(frames: &Frames, between: Between) -> Option<Self> {
        let scalars =
            || frames.scalars.iter().copied().flatten().filter(|it| it.topology.len() > 0);
        let finest = scalars().map(voxel_size).reduce(f64::min)?;
        let velocity = frames.velocities[1].or(frames.velocities[0])?;
        let own = voxel_size(velocity);
        let scale = own.clamp(0.999 * finest, 1.001 * COARSEST * finest) / own;
        let to_world = velocity.index_to_world * DAffine3::from_scale(DVec3::splat(scale));
        // A much coarser grid would need a vast lattice. Away from the others it cross-fades.
        let covered = scalars().filter(|grid| voxel_size(grid) < COARSEST * own * scale);
        let coords =
            covered.flat_map(|grid| covering(grid, to_world.inverse() * grid.index_to_world));
        let filled = Topology::new(coords.collect());

        let span = between.along.max(1.0 - between.along) * between.seconds;
        let to_voxels = (to_world.matrix3.inverse().abs() * f64::from(span)).as_mat3();
        let reached = filled.coords().par_iter().flat_map_iter(|&coord| {
            let peaks = frames.velocities.into_iter().flatten().map(|velocity| {
                let mut reader = Reader::new(velocity, to_world).around(velocity.background.into());
                Vec3::from(reader.block(coord).each_ref().map(|speeds| wide!(speeds.peak())))
            });
            let travel = to_voxels * peaks.fold(Vec3::ZERO, Vec3::max);
            let reach = (travel.min(Vec3::splat(LONGEST_PATH)) / SIDE as f32).as_ivec3() + 1;
            coords_within(coord - reach, coord + reach)
        });
        Some(Self { to_world, topology: Arc::new(Topology::new(reached.collect())) })
    }

    fn grid(&self, channels: Vectors) -> Grid {
        let (active, topology) = (vec![Mask::FULL; self.topology.len()], self.topology.clone());
        let channels = channels.into();
        Grid { index_to_world: self.to_world, topology, active, channels, ..Grid::empty(3) }
    }

    fn resampled(&self, scalar: &Grid) -> Field {
        let coords = self.topology.coords().par_iter();
        coords.map(|&coord| Reader::new(scalar, self.to_world).block(coord)[0]).collect()
    }

    /// On both frames. Other programs often keep a velocity only in their smoke, so where one frame has
    /// none it takes the other's, or else the mean of the nearest block that has some.
    fn velocities(&self, grids: [Option<&Grid>; 2]) -> [Vectors; 2] {
        let (topology, unknown) = (&self.topology, [Block::filled(f32::NAN); 3]);
        let mut blocks = par::map(topology.len(), |block| {
            let mut both = grids.map(|grid| {
                grid.map_or(unknown, |grid| {
                    let outside = if grid.background == [0.0; 3] {
                        Vec3A::NAN
                    } else {
                        grid.background.into()
                    };
                    Reader::new(grid, self.to_world).around(outside).block(topology.coords()[block])
                })
            });
            let [before, after] = &mut both;
            for (before, after) in before.iter_mut().zip(after) {
                wide!(before.update(|at, own| if own.is_nan() { after[at] } else { own }));
                wide!(after.update(|at, own| if own.is_nan() { before[at] } else { own }));
            }
            both
        });
        let mut means = par::map(blocks.len(), |block| {
            let speeds = &blocks[block][1];
            let known = Mask::from_fn(|at| !speeds[0][at].is_nan());
            let sum = DVec3::from(speeds.each_ref().map(|speeds| known.sum(speeds)));
            (known.count() > 0).then(|| (sum / known.count() as f64).as_vec3())
        });
        for _ in 0..=LONGEST_PATH as i32 / SIDE {
            means = par::map(means.len(), |block| {
                means[block].or_else(|| {
                    let near = topology.around(block).filter_map(|other| means[other]);
                    let (sum, count) =
                        near.fold((Vec3::ZERO, 0.0), |all, mean| (all.0 + mean, all.1 + 1.0));
                    (count > 0.0).then(|| sum / count)
                })
            });
        }
        (&mut blocks, means).into_par_iter().for_each(|(both, mean)| {
            let means = mean.unwrap_or_default().to_array().into_iter().cycle();
            for (speeds, mean) in both.iter_mut().flatten().zip(means) {
                wide!(speeds.update(|_, own| if own.is_nan() { mean } else { own }));
            }
        });
        [0, 1].map(|end| [0, 1, 2].map(|axis| par::map(blocks.len(), |at| blocks[at][end][axis])))
    }

    /// See [`Flow::weights`]. An end outside the `bounds` tells nothing, so the other counts alone.
    fn weights(&self, frames: &Frames, moves: &[Vectors; 2], bounds: [DVec3; 2]) -> Vectors {
        let carried = frames.has_both.then(|| self.carried_share(&frames.scalars, moves));
        let blocks = par::map(self.topology.len(), |block| {
            let first = corners(self.topology.coords()[block])[0];
            let is_inside = |at: usize, moved: Vec3| {
                let voxel = first + (voxel_offset(at).as_vec3() + moved).as_dvec3();
                let point = self.to_world.transform_point3(voxel);
                f32::from(point.cmpge(bounds[0]).all() && point.cmple(bounds[1]).all())
            };
            let mut weights = [Block::ZERO; 3];
            for at in 0..weights[0].len() {
                let [before, after] =
                    [(0, 1.0 - frames.weight), (1, frames.weight)].map(|(end, weight)| {
                        weight
                            * is_inside(
                                at,
                                moves[end].each_ref().map(|moves| moves[block][at]).into(),
                            )
                    });
                let share = carried.as_ref().map_or(1.0, |carried| carried[block][at]);
                let total = if frames.has_both { before + after } else { 1.0 };
                let scale =
                    if total > 0.0 { share * is_inside(at, Vec3::ZERO) / total } else { 0.0 };
                [weights[0][at], weights[1][at], weights[2][at]] =
                    [before, after, total].map(|it| it * scale);
            }
            weights
        });
        [0, 1, 2].map(|part| par::map(blocks.len(), |block| blocks[block][part]))
    }

    /// At a source, and in a steady flame, the picture stands while its gas streams through. There the
    /// frames agree better where they are than along the path, and a cross-fade is the truer.
    fn carried_share(&self, scalars: &[&[Grid; 2]], moves: &[Vectors; 2]) -> Field {
        let topology = &*self.topology;
        // Squared differences between the frames: along the path, and the most in place on it.
        let mut misfits = [(); 2].map(|()| vec![Block::ZERO; topology.len()]);
        for pair in scalars {
            let [before, after] = pair.each_ref().map(|grid| self.resampled(grid));
            let change = par::map(topology.len(), |block| {
                wide!(Block::from_fn(|at| (after[block][at] - before[block][at]).abs()))
            });
            // Each grid counts alike, whatever its unit. One that does not change counts most.
            let squares = |field: &Field| par::sum(field.par_iter().map(|it| wide!(it.dot(it))));
            let unit = (squares(&change) + 1e-6 * squares(&after)).sqrt() as f32;
            if !unit.is_normal() {
                continue;
            }
            let from = sampled(topology, &moves[0], &[&before, &change]);
            let to = sampled(topology, &moves[1], &[&after, &change]);
            let [along, in_place] = &mut misfits;
            (along, in_place).into_par_iter().enumerate().for_each(|(block, (along, in_place))| {
                let [from, to] = [&from, &to].map(|found| [&found[0][block], &found[1][block]]);
                let (change, square) =
                    (&change[block], |value: f32| (value / unit) * (value / unit));
                wide!(along.update(|at, sum| sum + square(to[0][at] - from[0][at])));
                wide!(
                    in_place.update(
                        |at, sum| sum + square(max(change[at], max(from[1][at], to[1][at])))
                    )
                );
            });
        }
        let [along, in_place] = misfits.map(|field| {
            (0..3).fold(field, |field, axis| {
                par::map(topology.len(), |block| {
                    let mut smooth = Block::ZERO;
                    topology.smooth_along(&field, block, axis, &mut smooth);
                    smooth
                })
            })
        });
        par::map(topology.len(), |block| {
            wide!(Block::from_fn(|at| {
                let bad =
                    along[block][at] / (along[block][at] + in_place[block][at] + f32::MIN_POSITIVE);
                let good = 1.0 - bad;
                good * good / (good * good + bad * bad)
            }))
        })
    }
}

fn transformed(vectors: &Vectors, map: DMat3, shift: Vec3) -> Vectors {
    [0, 1, 2].map(|axis| {
        let (row, shift) = (map.row(axis).as_vec3(), shift[axis]);
        par::map(vectors[0].len(), |block| {
            let [x, y, z] = vectors.each_ref().map(|field| &field[block]);
            wide!(Block::from_fn(|at| row.x * x[at] + row.y * y[at] + row.z * z[at] + shift))
        })
    })
}

fn mixed([from, to]: &[Vectors; 2], along: f32) -> Vectors {
    [0, 1, 2].map(|axis| {
        par::map(from[axis].len(), |block| {
            let (from, to) = (&from[axis][block], &to[axis][block]);
            wide!(Block::from_fn(|at| from[at] + (to[at] - from[at]) * along))
        })
    })
}

const ANYWHERE: [[f32; 2]; 3] = [[-Window::REACH, Window::REACH]; 3];

/// Each field where its voxels' `moves` lead.
fn sampled(topology: &Topology, moves: &Vectors, fields: &[&Field]) -> Vec<Field> {
    let sample = |field: &&Field| {
        let mut found = vec![Block::ZERO; topology.len()];
        found.par_iter_mut().enumerate().for_each_init(Window::new, |window, (block, found)| {
            window.aim(block, moves.each_ref().map(|moves| &moves[block]), ANYWHERE);
            window.load(topology, field, 0.0);
            window.sample(found);
        });
        found
    };
    fields.iter().map(sample).collect()
}

/// How far each voxel's gas moves in `span` frames, by the midpoint rule, while its pace goes linearly
/// from the first of `paces` to the second.
fn trace(topology: &Topology, paces: [&Vectors; 2], span: f32, stride: f32) -> Vectors {
    let blocks = (0..topology.len()).into_par_iter().map_init(Window::new, |window, block| {
        let near =
            topology.around(block).flat_map(|other| paces[0].iter().map(move |it| &it[other]));
        let fastest = near.map(|paces| wide!(paces.peak())).fold(0.0, f32::max);
        let steps = (fastest * span.abs() / stride).ceil().clamp(1.0, MOST_STEPS);
        // `moves` plus the pace at `place` for a `share` of a step, at a `time` in steps.
        let mut advanced = |moves: &[Block; 3], place: &[Block; 3], time: f32, share: f32| {
            let (mut moves, mut ends) = (*moves, [Block::ZERO; 2]);
            let (along, length) = (time / steps, share * span / steps);
            window.aim(block, place.each_ref(), ANYWHERE);
            for (axis, moves) in moves.iter_mut().enumerate() {
                for (paces, end) in paces.iter().zip(&mut ends) {
                    window.load(topology, &paces[axis], 0.0);
                    window.sample(end);
                }
                let [from, to] = &ends;
                wide!(moves.update(|at, moved| {
                    let moved = moved + length * (from[at] + (to[at] - from[at]) * along);
                    min(max(moved, -LONGEST_PATH), LONGEST_PATH)
                }));
            }
            moves
        };
        (0..steps as u8).map(f32::from).fold([Block::ZERO; 3], |moves, step| {
            let midway = advanced(&moves, &moves, step, 0.5);
            advanced(&moves, &midway, step + 0.5, 1.0)
        })
    });
    let blocks: Vec<[Block; 3]> = blocks.collect();
    [0, 1, 2].map(|axis| par::map(blocks.len(), |block| blocks[block][axis]))
}
