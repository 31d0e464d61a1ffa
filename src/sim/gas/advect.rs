//! Advection by clamped MacCormack (Selle et al. 2008), with trajectories traced by the midpoint
//! rule.

use glam::Vec3;
use rayon::prelude::*;

use super::domain::{Boundary, Domain};
use super::islands::Islands;
use super::obstacles::Obstacles;
use super::scratch::Scratch;
use crate::grid::{Block, Field, OFFSETS, Side, Topology, Window, coords_within};
use crate::par;
use crate::simd::{max, min, wide};

/// Backward and forward semi-Lagrangian displacements of each cell centre over one substep, in
/// voxels.
pub struct Trajectories<'a> {
    domain: &'a Domain,
    topology: &'a Topology,
    wind: Vec3,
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

impl<'a> Trajectories<'a> {
    /// `velocity` is staggered, and `wind` blows where no block is.
    pub fn trace(
        domain: &'a Domain,
        topology: &'a Topology,
        velocity: &[Field; 3],
        wind: Vec3,
        step: f64,
        scratch: &mut Scratch,
    ) -> Self {
        let scale = (step / domain.voxel_size) as f32;
        let (mut back, mut ahead) = (scratch.take(topology.len()), scratch.take(topology.len()));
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
                    domain.sampling_limits(topology.coords()[block], Some(axis)),
                );
                window.load(topology, &velocity[axis], wind[axis]);
                window.sample(spare);
                // To second order, the path ahead bends just as the path back does.
                wide!({
                    back[axis].update(|voxel, _| -scale * spare[voxel]);
                    ahead[axis].update(|voxel, _| -scale * spare[voxel] - 4.0 * own[voxel]);
                });
            }
        });
        Self { domain, topology, wind, scale, back, ahead }
    }

    pub fn recycle(self, scratch: &mut Scratch) {
        scratch.give(self.back.into_iter().chain(self.ahead));
    }

    pub fn advect_velocity(
        &self,
        velocity: &mut [Field; 3],
        obstacles: &Obstacles,
        scratch: &mut Scratch,
    ) {
        let topology = self.topology;
        let mut estimates = scratch.take(topology.len());
        for (axis, field) in velocity.iter_mut().enumerate() {
            by_block(&mut estimates).enumerate().for_each_init(
                ThreadScratch::new,
                |buffers, (block, found)| {
                    self.aim(buffers, block, Some(axis), false);
                    buffers.window.load(topology, field, self.wind[axis]);
                    buffers.window.sample_with_extremes(found);
                },
            );
            let [rough, least, greatest] = &estimates;
            field.par_iter_mut().enumerate().for_each_init(
                ThreadScratch::new,
                |buffers, (block, speed)| {
                    self.aim(buffers, block, Some(axis), true);
                    self.correct(buffers, block, rough, [&least[block], &greatest[block]], speed);
                    wide!(obstacles.impose(block, axis, speed));
                },
            );
        }
        scratch.give(estimates);
    }

    /// Advects an amount per volume conservatively. Its sum grows by each block's `owed`, less the
    /// outflow through open boundaries, which is returned. Magnitudes under `floor` become zero, so
    /// that clear air stays cheap.
    ///
    /// Interpolation does not conserve the sum. A mass fixer returns the error to cells that lie
    /// between their neighbours' extremes, which makes no new extreme (after Bermejo and Conde
    /// 2002). Each connected plume is fixed separately.
    pub fn advect(
        &self,
        field: &mut Field,
        floor: f32,
        owed: &[f64],
        obstacles: &Obstacles,
        scratch: &mut Scratch,
    ) -> f64 {
        let topology = self.topology;
        let occupied = par::map(topology.len(), |block| wide!(field[block].peak()) != 0.0);
        if !occupied.contains(&true) {
            return 0.0;
        }
        let sources = par::map(topology.len(), |block| self.sources(block, &occupied));
        let reached: Vec<bool> = sources.iter().map(|sources| !sources.is_empty()).collect();
        let mut islands = Islands::separate(topology.len());
        for (block, sources) in sources.iter().enumerate() {
            sources.iter().for_each(|&source| islands.join(block, source));
        }
        let mut estimates = scratch.take(topology.len());
        let kept = by_block(&mut estimates).enumerate().map_init(
            ThreadScratch::new,
            |buffers, (block, found)| {
                if !reached[block] {
                    *found[0] = Block::ZERO;
                    return [0.0; 2];
                }
                self.aim(buffers, block, None, false);
                buffers.window.load(topology, field, 0.0);
                buffers.window.sample_with_extremes(found);
                [wide!(field[block].sum()), self.staying(block, &field[block])]
            },
        );
        let kept: Vec<[f64; 2]> = kept.collect();

        // Reuse the buffers of the clamp bounds for each cell's distance to those bounds.
        let [rough, mut below, mut above] = estimates;
        let outputs = (&mut *field, &mut below, &mut above).into_par_iter().enumerate();
        let sums =
            outputs.map_init(ThreadScratch::new, |buffers, (block, (new, below, above))| {
                if !reached[block] {
                    *new = Block::ZERO;
                    return [0.0; 5];
                }
                self.aim(buffers, block, None, true);
                self.correct(buffers, block, &rough, [below, above], new);
                wide!({
                    obstacles.fluid[block].fill_off(new, 0.0);
                    new.update(|_, value| if value.abs() < floor { 0.0 } else { value });
                    for room in [&mut *below, &mut *above] {
                        room.update(|voxel, extreme| {
                            if new[voxel] == 0.0 { 0.0 } else { (extreme - new[voxel]).abs() }
                        });
                    }
                    [
                        kept[block][1] + owed[block] - new.sum(),
                        Block::from_fn(|voxel| between(below[voxel], above[voxel])).sum(),
                        below.sum(),
                        above.sum(),
                        Block::from_fn(|voxel| new[voxel].abs()).sum(),
                    ]
                })
            });

        let totals = islands.totals(&sums.collect::<Vec<_>>());
        let blocks = (field, &below, &above, totals, reached).into_par_iter();
        blocks
            .filter(|block| block.4)
            .for_each(|(new, below, above, totals, _)| restore(new, below, above, totals));
        scratch.give([rough, below, above]);
        kept.iter().map(|[before, staying]| before - staying).sum()
    }

    /// The occupied blocks that a block's air comes from, and itself if it is one.
    fn sources(&self, block: usize, occupied: &[bool]) -> Vec<usize> {
        let [x, y, z] = self.back.each_ref().map(|field| &field[block]);
        let ranges = wide!([x.range(), y.range(), z.range()]);
        let corner = |end: usize| {
            Vec3::from(ranges.map(|range| range[end].clamp(-Window::REACH, Window::REACH)))
        };
        let (low, high) = (corner(0).floor().as_ivec3(), corner(1).ceil().as_ivec3() + 7);
        let around = coords_within(low >> 3, high >> 3)
            .filter_map(|offset| self.topology.neighbour(block, offset));
        around.chain([block]).filter(|&source| occupied[source]).collect()
    }

    /// Sets the window's sample points to a block's departure points, or with `ahead` its arrival
    /// points. `staggered` is the axis of a face-centred field.
    fn aim(
        &self,
        buffers: &mut ThreadScratch,
        block: usize,
        staggered: Option<usize>,
        ahead: bool,
    ) {
        let (moves, sign) = if ahead { (&self.ahead, 1.0) } else { (&self.back, -1.0) };
        let limits = self.domain.sampling_limits(self.topology.coords()[block], staggered);
        let Some(face) = staggered else {
            return buffers.window.aim(block, moves.each_ref().map(|field| &field[block]), limits);
        };
        for (axis, on_faces) in buffers.moves.iter_mut().enumerate() {
            let outside = sign * self.scale * self.wind[axis];
            self.topology.midway((&moves[axis], outside), (block, Side::low(face)), on_faces);
        }
        buffers.window.aim(block, buffers.moves.each_ref(), limits);
    }

    /// The MacCormack correction: the `rough` semi-Lagrangian estimate, less half its round-trip
    /// error, clamped. A round trip that leaves the active blocks gives NaN, and no correction.
    fn correct(
        &self,
        ThreadScratch { window, spare: returned, .. }: &mut ThreadScratch,
        block: usize,
        rough: &Field,
        [least, greatest]: [&Block; 2],
        values: &mut Block,
    ) {
        window.load(self.topology, rough, f32::NAN);
        window.sample(returned);
        let rough = &rough[block];
        wide!(values.update(
            #[inline(always)]
            |voxel, old| {
                let error = if returned[voxel].is_nan() { 0.0 } else { returned[voxel] - old };
                min(max(rough[voxel] - 0.5 * error, least[voxel]), greatest[voxel])
            }
        ));
    }

    /// The sum of a block's values, less the fraction that leaves through an open boundary.
    fn staying(&self, block: usize, values: &Block) -> f64 {
        let cells = self.domain.cells_from(self.topology.coords()[block]);
        let mut values = *values;
        wide!({
            for side in Side::ALL {
                let edge = cells[usize::from(side.high)][side.axis] as f32;
                if *self.domain.boundary(side) == Boundary::Open && edge.abs() < Window::REACH {
                    let outwards = if side.high { 1.0 } else { -1.0 };
                    let (start, ahead) = (&OFFSETS[side.axis], &self.ahead[side.axis][block]);
                    values.update(|voxel, value| {
                        let beyond = outwards * (start[voxel] + ahead[voxel] - edge);
                        value * min(max(1.0 - beyond, 0.0), 1.0)
                    });
                }
            }
            values.sum()
        })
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

/// The mass fixer for one block. Its island's deficit goes first to cells between their clamp
/// bounds, then to any cell with room, and only then into a plain scaling.
fn restore(new: &mut Block, below: &Block, above: &Block, totals: [f64; 5]) {
    let [mut missing, total_between, total_below, total_above, magnitude] = totals;
    let (room, total_room) =
        if missing > 0.0 { (above, total_above) } else { (below, total_below) };
    let measures = [(total_between, 1.0), (total_room - total_between, 1.0), (magnitude, 0.5)];
    let [first, second, third] = measures.map(|(room, limit)| {
        let share = if room > 0.0 { (missing / room).clamp(-limit, limit) } else { 0.0 };
        missing -= share * room;
        share as f32
    });
    wide!(new.update(|voxel, value| {
        let between = between(below[voxel], above[voxel]);
        value + first * between + second * (room[voxel] - between) + third * value.abs()
    }));
}

/// The fixer's weight, from a value's distances to its two bounds: at most either, and largest half
/// way.
#[inline(always)]
fn between(below: f32, above: f32) -> f32 {
    below / max(below + above, f32::MIN_POSITIVE) * above
}
