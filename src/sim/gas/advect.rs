//! Advection of the velocity by clamped MacCormack (Selle et al. 2008), with trajectories traced by
//! the midpoint rule.

use glam::Vec3;
use rayon::prelude::*;

use super::Gas;
use super::obstacles::Obstacles;
use crate::grid::{Block, Field, Side, Topology, Window};
use crate::simd::{max, min, wide};

/// Backward and forward semi-Lagrangian displacements of each cell centre over one substep, in
/// voxels.
pub struct Trajectories {
    /// Voxels travelled at 1 m/s.
    scale: f32,
    back: [Field; 3],
    ahead: [Field; 3],
}

/// Scratch buffers, one set for each thread.
struct ThreadScratch {
    window: Box<Window>,
    moves: [Block; 3],
    spare: Block,
}

impl ThreadScratch {
    fn new() -> Box<Self> {
        Box::new(Self { window: Window::new(), moves: [Block::ZERO; 3], spare: Block::ZERO })
    }
}

impl Gas {
    pub(super) fn trace(&mut self, [from, to]: [f64; 2]) -> Trajectories {
        let (scale, blocks) =
            (((to - from) / self.domain.voxel_size) as f32, self.state.topology.len());
        let (mut back, mut ahead) = (self.scratch.take(blocks), self.scratch.take(blocks));
        let (topology, velocity, wind) =
            (&self.state.topology, &self.state.velocity, self.state.wind);
        let outputs = by_block(&mut back).zip(by_block(&mut ahead)).enumerate();
        outputs.for_each_init(ThreadScratch::new, |buffers, (block, (back, ahead))| {
            let ThreadScratch { window, moves: halfway, spare } = &mut **buffers;
            for (axis, halfway) in halfway.iter_mut().enumerate() {
                centre(topology, velocity, block, axis, wind, halfway);
                wide!(halfway.update(|_, speed| -0.5 * scale * speed));
            }
            for axis in 0..3 {
                let own = &halfway[axis];
                wide!(spare.update(|voxel, _| own[voxel] + 0.5));
                let mut moves = halfway.each_ref();
                moves[axis] = spare;
                window.aim(
                    block,
                    moves,
                    self.domain.sampling_limits(topology.coords()[block], axis),
                );
                window.load(topology, &velocity[axis], wind[axis]);
                window.sample(spare);
                self.shelter(window, &velocity[axis], (block, axis), from, spare);
                // To second order, the path ahead bends just as the path back does.
                wide!({
                    back[axis].update(|voxel, _| -scale * spare[voxel]);
                    ahead[axis].update(|voxel, _| -scale * spare[voxel] - 4.0 * own[voxel]);
                });
            }
        });
        Trajectories { scale, back, ahead }
    }

    pub(super) fn copy_of_velocity(&mut self) -> [Field; 3] {
        let mut copy = self.scratch.take(self.state.topology.len());
        for (copy, field) in copy.iter_mut().zip(&self.state.velocity) {
            copy.par_iter_mut().zip(field).for_each(|(copy, block)| *copy = *block);
        }
        copy
    }

    /// As [`Self::trace`], with `share` of the velocity's change since it was `earlier` added to it.
    pub(super) fn trace_ahead(
        &mut self,
        mut earlier: [Field; 3],
        share: f32,
        interval: [f64; 2],
    ) -> Trajectories {
        for (earlier, field) in earlier.iter_mut().zip(&self.state.velocity) {
            earlier.par_iter_mut().zip(field).for_each(|(earlier, now)| {
                wide!(earlier.update(|voxel, old| now[voxel] + share * (now[voxel] - old)));
            });
        }
        let velocity = std::mem::replace(&mut self.state.velocity, earlier);
        let trajectories = self.trace(interval);
        self.scratch.give(std::mem::replace(&mut self.state.velocity, velocity));
        trajectories
    }

    /// `time` is the start of the substep.
    pub(super) fn advect_velocity(
        &mut self,
        paths: Trajectories,
        obstacles: &Obstacles,
        time: f64,
    ) {
        let mut velocity = std::mem::take(&mut self.state.velocity);
        let mut estimates = self.scratch.take(self.state.topology.len());
        let (topology, wind) = (&self.state.topology, self.state.wind);
        for (axis, field) in velocity.iter_mut().enumerate() {
            by_block(&mut estimates).enumerate().for_each_init(
                ThreadScratch::new,
                |buffers, (block, [rough, least, greatest])| {
                    self.aim(buffers, &paths, (block, axis), false);
                    buffers.window.load(topology, field, wind[axis]);
                    buffers.window.sample_with_extremes([rough, least, greatest]);
                    if let Some(beyond) =
                        self.shelter(&mut buffers.window, field, (block, axis), time, rough)
                    {
                        wide!(for bound in [least, greatest] {
                            bound.update(
                                |at, bound| if beyond[at] > 0.0 { rough[at] } else { bound },
                            );
                        });
                    }
                },
            );
            let [rough, least, greatest] = &estimates;
            field.par_iter_mut().enumerate().for_each_init(
                ThreadScratch::new,
                |buffers, (block, speed)| {
                    self.aim(buffers, &paths, (block, axis), true);
                    // A round trip that leaves the active blocks gives NaN, and no correction.
                    let ThreadScratch { window, spare: returned, .. } = &mut **buffers;
                    window.load(topology, rough, f32::NAN);
                    window.sample(returned);
                    let (rough, least, greatest) = (&rough[block], &least[block], &greatest[block]);
                    wide!({
                        speed.update(
                            #[inline(always)]
                            |at, old| {
                                let error =
                                    if returned[at].is_nan() { 0.0 } else { returned[at] - old };
                                min(max(rough[at] - 0.5 * error, least[at]), greatest[at])
                            },
                        );
                        obstacles.impose(block, axis, speed);
                    });
                },
            );
        }
        self.state.velocity = velocity;
        self.scratch.give(estimates.into_iter().chain(paths.back).chain(paths.ahead));
    }

    /// Where values were `sampled` from beyond the blocks, replaces the free wind in them by the
    /// ambient flow. Returns the share of each that came from there.
    fn shelter(
        &self,
        window: &mut Window,
        field: &Field,
        (block, axis): (usize, usize),
        time: f64,
        sampled: &mut Block,
    ) -> Option<Box<Block>> {
        let (topology, wind) = (&self.state.topology, self.state.wind[axis]);
        if self.ambient.is_none() || !window.overhangs(topology) {
            return None;
        }
        let ambient = self.sheltered_wind(topology.coords()[block], axis, time)?;
        let mut beyond = Box::new(Block::ZERO);
        window.load(topology, field, wind + 1.0);
        window.sample(&mut beyond);
        wide!({
            beyond.update(|voxel, raised| raised - sampled[voxel]);
            sampled.update(|voxel, speed| speed + beyond[voxel] * (ambient[voxel] - wind));
        });
        Some(beyond)
    }

    /// Sets the window's sample points to the departure points of a block's low faces on an axis,
    /// or with `ahead` to their arrival points.
    fn aim(
        &self,
        buffers: &mut ThreadScratch,
        paths: &Trajectories,
        (block, face): (usize, usize),
        ahead: bool,
    ) {
        let (moves, sign) = if ahead { (&paths.ahead, 1.0) } else { (&paths.back, -1.0) };
        let topology = &self.state.topology;
        for (axis, on_faces) in buffers.moves.iter_mut().enumerate() {
            let outside = sign * paths.scale * self.state.wind[axis];
            topology.midway((&moves[axis], outside), (block, Side::low(face)), on_faces);
        }
        let limits = self.domain.sampling_limits(topology.coords()[block], face);
        buffers.window.aim(block, buffers.moves.each_ref(), limits);
    }
}

/// One component of a staggered velocity at the cell centres of a block.
pub fn centre(
    topology: &Topology,
    velocity: &[Field; 3],
    block: usize,
    axis: usize,
    wind: Vec3,
    speed: &mut Block,
) {
    topology.midway((&velocity[axis], wind[axis]), (block, Side::high(axis)), speed);
}

/// Three fields, block by block.
pub fn by_block(fields: &mut [Field; 3]) -> impl IndexedParallelIterator<Item = [&mut Block; 3]> {
    let [x, y, z] = fields;
    (x, y, z).into_par_iter().map(|(x, y, z)| [x, y, z])
}

/// The mean of the two cells at each low face, from a block and the one below it on that axis.
pub fn on_low_faces([own, below]: [&Block; 2], axis: usize) -> Block {
    let stride = [64, 8, 1][axis];
    Block::from_fn(|at| {
        let lower = if at / stride % 8 == 0 { below[at + 7 * stride] } else { own[at - stride] };
        0.5 * (own[at] + lower)
    })
}
