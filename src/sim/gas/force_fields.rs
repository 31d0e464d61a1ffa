//! The scene's `[force.NAME]`s and `gas.buoyancy` in the gas, and the work that they do.

use glam::{DVec3, IVec3, Vec3A};
use rayon::prelude::*;

use super::Gas;
use super::advect::{by_block, centre, on_low_faces};
use super::obstacles::Obstacles;
use crate::grid::{Block, Field, SIDE, Side, Topology, VOXELS, voxel_offset};
use crate::par;
use crate::scene::force::Target;
use crate::sim::force::{ForceField, Response};
use crate::simd::wide;

/// In voxels, from a block's middle to its farthest cell centre.
const BLOCK_RADIUS: f64 = 6.1;
/// How far a push blows clear air, in sizes of its region.
const JET_LENGTH: f64 = 5.0;

/// The change of velocity at the cell centres of each block that a force has reached, in m/s.
type Kicks = Vec<Option<Box<[Block; 3]>>>;

/// Each force's, with its number. That of `gas.buoyancy` has none.
pub struct Impulses(Vec<(Option<usize>, Kicks)>);

impl Gas {
    pub(super) fn apply_force_fields(
        &mut self,
        obstacles: &Obstacles,
        interval: [f64; 2],
    ) -> Impulses {
        let (forces, mut all, mut reached) =
            (std::mem::take(&mut self.forces), Vec::new(), Vec::new());
        let blocks = self.state.topology.len();
        if let Some(kicks) = self.extra_buoyancy(interval) {
            kick(&self.state.topology, &mut self.state.velocity, &kicks, obstacles);
            all.push((None, kicks));
        }
        for (number, field) in forces.acting(Target::Smoke, interval) {
            let kicks = par::map(blocks, |block| self.kicks_of(&field, block, obstacles));
            kick(&self.state.topology, &mut self.state.velocity, &kicks, obstacles);
            all.push((Some(number), kicks));
            reached.extend(
                (!forces.has_reached(number) && self.is_within_reach(&field)).then_some(number),
            );
        }
        self.forces = forces;
        reached.into_iter().for_each(|number| self.forces.mark_reached(number));
        Impulses(all)
    }

    /// Whether there is smoke in a force's region, or near enough for its jet.
    fn is_within_reach(&self, field: &ForceField) -> bool {
        let (force, voxel_size) = (field.settings(), self.domain.voxel_size);
        let size = force.size().filter(|_| force.push.is_some() && force.moves(Target::Air));
        let reach = BLOCK_RADIUS * voxel_size + JET_LENGTH * size.map_or(0.0, DVec3::max_element);
        (self.state.topology.coords(), &self.state.content).into_par_iter().any(
            |(&coord, &content)| {
                content
                    && field
                        .near(self.domain.centre(coord * SIDE) + 3.5 * voxel_size, reach)
                        .is_some()
            },
        )
    }

    /// Force times displacement. The gas moves with the projected velocity, so the part of a force
    /// that the pressure holds does no work.
    pub(super) fn book_work(&mut self, Impulses(all): Impulses) {
        for (number, kicks) in all {
            let sum = par::sum(kicks.par_iter().enumerate().map(|(block, kicks)| {
                let Some(kicks) = kicks else { return 0.0 };
                let (inertia, speeds) = (self.inertia(block), self.centred_velocity(block));
                wide!(
                    Block::from_fn(|at| {
                        inertia[at]
                            * (0..3).map(|axis| kicks[axis][at] * speeds[axis][at]).sum::<f32>()
                    })
                    .sum()
                )
            }));
            let joules = sum * self.thermal.air_density * self.domain.cell_volume();
            match number {
                Some(number) => self.forces.book(number, joules),
                None => self.buoyancy_work.iter_mut().for_each(|work| *work += joules),
            }
        }
    }

    /// The top speed in m/s and the top acceleration in m/s² that the forces give.
    pub(super) fn force_bounds(&self, interval @ [from, to]: [f64; 2]) -> [f64; 2] {
        let all = self.forces.acting(Target::Smoke, interval).map(|(_, field)| field.speeds());
        all.fold([0.0; 2], |[speed, sum], [gained, target]| {
            [target.max(speed), sum + gained / (to - from)]
        })
    }

    /// Boxes of cells in which clear air is driven, which must be active as they are in a dense box.
    pub(super) fn driven_cells(&self, interval: [f64; 2]) -> Vec<[IVec3; 2]> {
        let fields = self.forces.acting(Target::Air, interval).map(|(_, field)| field);
        let boxes = fields
            .filter(|field| field.stirs(self.state.wind.into()))
            .flat_map(|field| field.boxes());
        boxes.map(|corners| self.domain.cells_around(corners)).collect()
    }

    fn centred_velocity(&self, block: usize) -> [Block; 3] {
        let (state, mut speeds) = (&self.state, [Block::ZERO; 3]);
        for (axis, speeds) in speeds.iter_mut().enumerate() {
            centre(&state.topology, &state.velocity, block, axis, state.wind, speeds);
        }
        speeds
    }

    /// ρ/ρ₀, as the momentum equation has it.
    fn inertia(&self, block: usize) -> Block {
        let (excess, expands) = (&self.state.excess[block], f32::from(self.thermal.expands));
        wide!(Block::from_fn(|at| 1.0 + expands * excess[at]))
    }

    /// What `gas.buoyancy` adds to the true buoyancy, or takes from it.
    fn extra_buoyancy(&self, [from, to]: [f64; 2]) -> Option<Kicks> {
        self.buoyancy_work?;
        let seconds = self.settings.gas.buoyancy.integral(from, to) - (to - from);
        let fall = (self.settings.air.gravity * seconds) as f32;
        Some(par::map(self.state.topology.len(), |block| {
            self.state.content[block].then(|| {
                let (excess, inertia) = (&self.state.excess[block], self.inertia(block));
                Box::new([
                    Block::ZERO,
                    Block::ZERO,
                    wide!(Block::from_fn(|at| -fall * excess[at] / inertia[at])),
                ])
            })
        }))
    }

    fn kicks_of(
        &self,
        field: &ForceField,
        block: usize,
        obstacles: &Obstacles,
    ) -> Option<Box<[Block; 3]>> {
        let (state, voxel_size) = (&self.state, self.domain.voxel_size);
        let moves_air = field.settings().moves(Target::Air);
        if !(state.content[block] || (moves_air && field.stirs(DVec3::ONE))) {
            return None;
        }
        let origin = self.domain.centre(state.topology.coords()[block] * SIDE);
        let near = field.near(origin + 3.5 * voxel_size, BLOCK_RADIUS * voxel_size)?;
        let (speeds, smoke) = (self.centred_velocity(block), self.presence_with_dust(block));
        let noise = state.content[block].then(|| field.noise_on_block(origin)).flatten();
        let vector =
            |blocks: &[Block; 3], at: usize| Vec3A::from(blocks.each_ref().map(|block| block[at]));
        let (inertia, mut kicks) = (self.inertia(block), Box::new([Block::ZERO; 3]));
        for at in (0..VOXELS)
            .filter(|&at| obstacles.fluid[block].get(at) && (moves_air || smoke[at] > 0.0))
        {
            let point = origin + voxel_offset(at).as_dvec3() * voxel_size;
            let all = if moves_air { 1.0 } else { smoke[at] };
            let response = Response { all, smoke: smoke[at], centripetal: 1.0 / inertia[at] };
            let noise = || noise.as_ref().map_or(Vec3A::ZERO, |noise| vector(noise, at));
            let change = field.change(&near, point, vector(&speeds, at), response, noise);
            (0..3).for_each(|axis| kicks[axis][at] = change[axis]);
        }
        Some(kicks)
    }
}

/// Adds changes at cell centres to the velocity. Each face takes the mean of its two cells.
fn kick(topology: &Topology, velocity: &mut [Field; 3], kicks: &Kicks, obstacles: &Obstacles) {
    let of = |block: Option<usize>, axis: usize| Some(&kicks[block?].as_ref()?[axis]);
    by_block(velocity).enumerate().for_each(|(block, velocity)| {
        for (axis, velocity) in velocity.into_iter().enumerate() {
            let pair =
                [Some(block), topology.beside(block, Side::low(axis))].map(|at| of(at, axis));
            if pair.iter().any(Option::is_some) {
                let means = on_low_faces(pair.map(|it| it.unwrap_or(&Block::ZERO)), axis);
                wide!({
                    velocity.update(|at, speed| speed + means[at]);
                    obstacles.impose(block, axis, velocity);
                });
            }
        }
    });
}
