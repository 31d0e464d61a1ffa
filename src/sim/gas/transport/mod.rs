//! Conservative transport of smoke, heat and species: flux-form semi-Lagrangian advection, one axis
//! at a time (Lin and Rood 1996).
//!
//! What leaves a cell enters its neighbour, and nothing crosses a shut face. The gas's volume is
//! carried too, as in Easter 1993, so each sweep is a monotone remap of concentrations at any
//! Courant number. Only a flow that would empty a cell within a sweep needs subcycles.

mod evict;
mod layout;
mod sweep;

use glam::Vec3;
use rayon::prelude::*;

use super::advect::by_block;
use super::domain::{Boundary, Domain};
use super::obstacles::Obstacles;
use super::scratch::Scratch;
use crate::grid::{Block, Field, Mask, SIDE, Side, Topology};
use crate::par;
use crate::simd::{max, min, wide};
use layout::{Layer, layers, turn};
use sweep::{Pencil, Sweep, role};

/// The most fields that travel together: all of [`super::State::species`].
const MOST_FIELDS: usize = 8 + super::colours::MOST_COLOURS;
/// The largest share of its volume that a cell may lose in one sweep: the Lipschitz number.
const DEFORMATION_LIMIT: f32 = 0.9;
/// The largest Courant number of one sweep, which sees one block upwind.
const COURANT_LIMIT: f32 = 4.5;
/// A flow that needs more has diverged, which the next step reports.
const MOST_CYCLES: f32 = 256.0;

/// An amount per cell volume.
pub struct Amount<'a> {
    pub field: &'a mut Field,
    /// Smaller magnitudes become zero, so that clear air stays cheap.
    pub floor: f32,
}

/// A projected velocity over one substep.
pub struct Flow<'a> {
    pub domain: &'a Domain,
    pub topology: &'a Topology,
    pub obstacles: &'a Obstacles,
    pub velocity: &'a [Field; 3],
    pub wind: Vec3,
    pub seconds: f64,
}

/// The volume that crosses each face in the substep, in cell volumes, with its axis outermost.
struct Fluxes {
    low: [Field; 3],
    /// For each block near content.
    blocks: Vec<BlockFluxes>,
}

struct BlockFluxes {
    block: usize,
    /// Through the high faces of the last layer.
    last: [Layer; 3],
    /// Of each cell, unless all are free gas.
    roles: Option<Box<Block>>,
    /// Whether what it loses leaves by an open face of the bounds.
    at_open_face: bool,
    cycles: f32,
}

/// Concentrations between sweeps. A block that is not `filled` counts as zero, whatever it holds.
struct Carried<'a> {
    amount: Amount<'a>,
    spare: Field,
    filled: Vec<bool>,
    /// The least and the greatest concentration at the start, with that of clear air.
    range: [f32; 2],
    outflow: f64,
}

impl Flow<'_> {
    /// Advects the amounts and the gas's volume, which is 1 + `dilation`. Returns the sum of each
    /// that left by open faces. `reversed` alternates the order of the axes (Strang 1968).
    pub fn advect(
        &self,
        amounts: Vec<Amount>,
        dilation: &mut Field,
        reversed: &mut bool,
        scratch: &mut Scratch,
    ) -> Vec<f64> {
        let count = self.topology.len();
        let mut carried: Vec<Carried> = Vec::new();
        for amount in amounts {
            let filled = filled_blocks(amount.field);
            let [spare] = if filled.contains(&true) { scratch.take(count) } else { [Vec::new()] };
            carried.push(Carried { amount, spare, filled, range: [0.0; 2], outflow: 0.0 });
        }
        let near = self.within_reach(&carried);
        if !near.contains(&true) {
            dilation.par_iter_mut().for_each(|dilation| *dilation = Block::ZERO);
            return vec![0.0; carried.len()];
        }

        let fluxes = self.fluxes(&near, dilation, scratch);
        let cycles = fluxes.blocks.iter().map(|block| block.cycles).fold(1.0, max);
        let cycles = cycles.ceil().min(MOST_CYCLES) as usize;
        let covered = self.stranded(&carried);
        // What seeps into a moving wall goes back before the next cycle can take it through.
        let batches = if self.obstacles.moves { cycles } else { 1 };
        let [mut spare_volume] = scratch.take(count);
        for batch in 0..batches {
            let mut axes = Vec::new();
            for _ in 0..cycles / batches {
                axes.extend(if *reversed { [2, 1, 0] } else { [0, 1, 2] });
                *reversed = !*reversed;
            }
            concentrate(&mut carried, dilation, &near, axes[0], batch == 0);
            for (at, &axis) in axes.iter().enumerate() {
                let turned_to = axes.get(at + 1).copied().unwrap_or(0);
                let sweep = Sweep { axis, turned_to, share: 1.0 / cycles as f32 };
                self.sweep(sweep, &fluxes, &near, &mut carried, [dilation, &mut spare_volume]);
            }
            restore(&mut carried, dilation, &near, self.obstacles.moves);
            let spared = (batch + 1 < batches).then_some(&covered[..]);
            self.evict(&mut carried, dilation, spared);
        }
        scratch.give(fluxes.low.into_iter().chain([spare_volume]));
        let outflows = carried.iter().map(|carried| carried.outflow).collect();
        scratch.give(carried.into_iter().map(|each| each.spare).filter(|spare| !spare.is_empty()));
        outflows
    }

    /// The blocks that hold something, or may by the end of the substep.
    fn within_reach(&self, carried: &[Carried]) -> Vec<bool> {
        let topology = self.topology;
        let mut near: Vec<bool> = (0..topology.len())
            .map(|block| carried.iter().any(|each| each.filled[block]))
            .collect();
        let speed =
            par::peak((0..near.len()).into_par_iter().filter(|&at| near[at]).map(|block| {
                wide!(self.velocity.iter().fold(0.0, |peak, field| max(field[block].peak(), peak)))
            }));
        let voxels = speed * (self.seconds.abs() / self.domain.voxel_size) as f32 + 1.0;
        for _ in 0..(voxels / SIDE as f32).ceil().min(16.0) as usize {
            near = par::map(near.len(), |block| topology.around(block).any(|other| near[other]));
        }
        near
    }

    fn fluxes(&self, near: &[bool], dilation: &Field, scratch: &mut Scratch) -> Fluxes {
        let mut low = scratch.take(near.len());
        let wanted = by_block(&mut low).enumerate().filter(|(block, _)| near[*block]);
        let blocks = wanted.map(|(block, low)| self.block_fluxes(block, &dilation[block], low));
        Fluxes { blocks: blocks.collect(), low }
    }

    fn block_fluxes(&self, block: usize, dilation: &Block, lows: [&mut Block; 3]) -> BlockFluxes {
        let (topology, obstacles) = (self.topology, self.obstacles);
        let scale = (self.seconds / self.domain.voxel_size) as f32;
        let cells = self.domain.cells_from(topology.coords()[block]);
        let (mut last, mut cycles, mut at_open_face) = ([[0.0; 64]; 3], 0.0, false);
        for (axis, turned) in lows.into_iter().enumerate() {
            let field = &self.velocity[axis];
            let mut faces =
                [field[block], topology.adjacent(field, block, Side::high(axis), self.wind[axis])];
            wide!({
                for (side, flux) in (2 * axis..).zip(&mut faces) {
                    match obstacles.cut(block) {
                        Some(cut) => flux.update(|voxel, gas| scale * cut.flow(side, voxel, gas)),
                        None => flux.update(|_, gas| scale * gas),
                    }
                }
                let [low, high] = &faces;
                // The middle sweep only ever leads from one of these states to the other.
                let deformation = if axis == 1 { 0.0 } else { 1.0 / DEFORMATION_LIMIT };
                let mut needed = Block::from_fn(|voxel| {
                    let volume = min(1.0 + dilation[voxel], 1.0);
                    let stretch = (high[voxel] - low[voxel]).abs() * deformation / volume;
                    max(stretch, low[voxel].abs() / COURANT_LIMIT)
                });
                obstacles.free[block].fill_off(&mut needed, 0.0);
                cycles = max(needed.peak(), cycles);
            });
            turn(&faces[0], [0, axis], turned);
            let [low, high] = &mut faces;
            turn(high, [0, axis], low);
            last[axis] = layers(low)[7];

            // No pressure acts on the outer faces of the rim, so they copy its inner ones.
            let open_layer = |side: Side| {
                let layer = cells[usize::from(side.high)][axis];
                (*self.domain.boundary(side) == Boundary::Open && (0..SIDE).contains(&layer))
                    .then_some(layer as usize)
            };
            let [first, end] = [Side::low(axis), Side::high(axis)].map(open_layer);
            at_open_face |= first.or(end).is_some();
            let is_last = topology.beside(block, Side::high(axis)).is_none()
                && self.domain.wall_layer(topology.coords()[block], Side::high(axis)).is_none();
            let turned = layout::layers_mut(turned);
            if let Some(end) = end.or(is_last.then_some(7)) {
                last[axis] = turned[end];
                turned[end..].fill(last[axis]);
            }
            if first == Some(0) {
                turned[0] = turned[1];
            }
        }
        let roles = (obstacles.free[block] != Mask::FULL).then(|| {
            let mut roles = Box::new(Block::filled(role::FREE));
            wide!({
                obstacles.free[block].fill_off(&mut roles, role::RIM);
                obstacles.gas[block].fill_off(&mut roles, role::SOLID);
                self.domain.inside(topology.coords()[block]).fill_off(&mut roles, role::OUTSIDE);
            });
            roles
        });
        BlockFluxes { block, last, roles, at_open_face, cycles }
    }

    fn sweep(
        &self,
        sweep: Sweep,
        fluxes: &Fluxes,
        near: &[bool],
        carried: &mut [Carried],
        [volume, new_volume]: [&mut Field; 2],
    ) {
        let mut moving: Vec<&mut Carried> =
            carried.iter_mut().filter(|each| !each.spare.is_empty()).collect();
        let (mut inputs, mut outputs) = (Vec::new(), vec![new_volume.iter_mut()]);
        for Carried { amount, spare, filled, .. } in moving.iter_mut().map(|each| &mut **each) {
            inputs.push((&*amount.field, &*filled));
            outputs.push(spare.iter_mut());
        }
        let mut targets = Vec::with_capacity(fluxes.blocks.len() * outputs.len());
        for &is_near in near {
            let blocks = outputs.iter_mut().filter_map(Iterator::next);
            blocks.filter(|_| is_near).for_each(|block| targets.push(block));
        }

        let work = targets.par_chunks_mut(inputs.len() + 1).zip(&fluxes.blocks);
        let swept = work.map_init(sweep::Buffers::new, |buffers, (targets, faces)| {
            let beside = |side| self.topology.beside(faces.block, side).filter(|&next| near[next]);
            let line =
                [beside(Side::low(sweep.axis)), Some(faces.block), beside(Side::high(sweep.axis))];
            let pencil = Pencil {
                volume: line.map(|at| at.map_or(&const { Block::filled(1.0) }, |at| &volume[at])),
                fields: std::array::from_fn(|number| {
                    let (field, filled) = inputs.get(number)?;
                    let line = line.map(|at| at.filter(|&at| filled[at]).map(|at| &field[at]));
                    line.iter()
                        .any(Option::is_some)
                        .then(|| line.map(|at| at.unwrap_or(&Block::ZERO)))
                }),
                low_faces: &fluxes.low[sweep.axis][faces.block],
                last_faces: &faces.last[sweep.axis],
                roles: faces.roles.as_deref(),
                ends: [line[0].is_none(), line[2].is_none()],
            };
            sweep.run(&pencil, buffers, targets)
        });
        let swept: Vec<_> = swept.collect();

        for (number, each) in moving.into_iter().enumerate() {
            std::mem::swap(each.amount.field, &mut each.spare);
            for (faces, swept) in fluxes.blocks.iter().zip(&swept) {
                each.filled[faces.block] = swept[number].filled;
                each.outflow += if faces.at_open_face { swept[number].lost } else { 0.0 };
            }
        }
        std::mem::swap(volume, new_volume);
    }
}

/// Whether each block holds anything but zero.
pub fn filled_blocks(field: &Field) -> Vec<bool> {
    par::map(field.len(), |block| wide!(field[block].peak()) != 0.0)
}

/// Turns amounts into concentrations and `dilation` into volume, with `axis` outermost.
fn concentrate(
    carried: &mut [Carried],
    dilation: &mut Field,
    near: &[bool],
    axis: usize,
    is_first: bool,
) {
    for Carried { amount, filled, range, .. } in carried {
        let blocks = (&mut *amount.field, &*dilation, &*filled).into_par_iter();
        let ranges = blocks.filter(|block| *block.2).map(|(values, dilation, _)| {
            let shares = wide!(Block::from_fn(|voxel| values[voxel] / (1.0 + dilation[voxel])));
            turn(&shares, [0, axis], values);
            wide!(shares.range())
        });
        let found = ranges.reduce(|| [0.0; 2], |a, b| [min(a[0], b[0]), max(a[1], b[1])]);
        if is_first {
            // Adding zero turns -0 into 0, so that the order of merging cannot show.
            *range = [min(found[0], 0.0) + 0.0, max(found[1], 0.0) + 0.0];
        }
    }
    dilation.par_iter_mut().zip(near).filter(|block| *block.1).for_each(|(dilation, _)| {
        turn(&wide!(Block::from_fn(|voxel| 1.0 + dilation[voxel])), [0, axis], dilation);
    });
}

/// The inverse of [`concentrate`]. The clamp only undoes rounding: what an object has `crushed`
/// together may lie further out of range, and is kept.
fn restore(carried: &mut [Carried], volume: &mut Field, near: &[bool], crushed: bool) {
    let rounding = if crushed { 1.0001 } else { f32::INFINITY };
    for each in carried.iter_mut().filter(|each| !each.spare.is_empty()) {
        let ([least, greatest], floor) = (each.range, each.amount.floor);
        (&mut *each.amount.field, &*volume, &mut each.filled).into_par_iter().for_each(
            |(values, volume, filled)| {
                if !*filled {
                    return *values = Block::ZERO;
                }
                wide!({
                    values.update(|voxel, share| {
                        let bounded = min(max(share, least), greatest);
                        let is_piled = (bounded != 0.0) & (share.abs() > rounding * bounded.abs());
                        let amount = if is_piled { share } else { bounded } * volume[voxel];
                        if amount.abs() < floor { 0.0 } else { amount }
                    });
                    *filled = values.peak() != 0.0;
                });
            },
        );
    }
    volume.par_iter_mut().zip(near).for_each(|(volume, &near)| match near {
        true => wide!(volume.update(|_, volume| volume - 1.0)),
        false => *volume = Block::ZERO,
    });
}
