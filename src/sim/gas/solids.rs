//! Finite-element solids in the gas: the faces that they shut, and the force on those faces.
//!
//! Pressure accelerates only the open share of a face. The solid takes the rest, so the two gain
//! equal and opposite momentum (Batty, Bertails and Bridson 2007).

use glam::{DVec3, IVec3};
use rayon::prelude::*;

use super::Gas;
use super::collider::THICKNESS;
use super::domain::Domain;
use super::obstacles::Obstacles;
use crate::grid::{Block, Field, SIDE, Side};
use crate::sim::solid::{ClosestPoint, Solids, SurfaceImpulse, SurfacePoint, SweptSurface};

/// In voxels: from the middle of 2³ cells to their furthest face, and how far beyond that a surface
/// can matter to one.
const CUBE_REACH: f64 = 1.25;
const SURFACE_REACH: f64 = 1.5;

/// A solid as one block sees it at the end of a step.
pub struct SolidNearby<'a> {
    pub sweep: &'a SweptSurface,
    voxel_size: f64,
    first_cell: IVec3,
    /// The surface's nearest point to the middle of each cube of 2³ cells.
    cubes: Vec<Option<ClosestPoint>>,
}

/// A low face that a solid shuts in part or whole.
pub struct Wetted {
    pub axis: usize,
    pub voxel: usize,
    pub open: f32,
    pub solid: usize,
    pub location: SurfacePoint,
}

impl<'a> SolidNearby<'a> {
    /// `None` if the block is clear of it.
    pub fn new(sweep: &'a SweptSurface, domain: &Domain, block: IVec3) -> Option<Self> {
        let (collision_mesh, voxel_size, first_cell) =
            (&sweep.collision_meshes[1], domain.voxel_size, block * SIDE);
        let corner = domain.centre(first_cell);
        let reach = (CUBE_REACH + SURFACE_REACH) * voxel_size;
        if !collision_mesh.may_touch([corner, corner + 7.0 * voxel_size], reach) {
            return None;
        }
        let middle = collision_mesh.nearest(corner + 3.5 * voxel_size, f64::INFINITY)?;
        let cube = |index: i32| {
            let offset = IVec3::new(index / 16, index / 4 % 4, index % 4).as_dvec3() * 2.0 + 0.5;
            let point = corner + offset * voxel_size;
            let least = middle.distance - (offset - 3.5).length() * voxel_size;
            let near =
                (least < reach).then(|| collision_mesh.nearest(point, f64::INFINITY)).flatten();
            near.filter(|near| near.distance < reach)
        };
        let cubes: Vec<_> = (0..64).map(cube).collect();
        cubes.iter().any(Option::is_some).then_some(Self { sweep, voxel_size, first_cell, cubes })
    }

    /// For a point in a cell: its distance in voxels from the dilated solid, and the nearest
    /// surface point. `None` if it is well clear.
    pub fn at(&self, cell: IVec3, point: DVec3) -> Option<(f64, SurfacePoint)> {
        let cube = (cell - self.first_cell).clamp(IVec3::ZERO, IVec3::splat(SIDE - 1)) / 2;
        let mut near = self.cubes[(cube.x * 16 + cube.y * 4 + cube.z) as usize]?;
        let voxels = near.distance / self.voxel_size;
        if voxels > -(CUBE_REACH + SURFACE_REACH) {
            let reach = if voxels > 0.0 { SURFACE_REACH } else { CUBE_REACH - voxels + 0.1 };
            near = self.sweep.collision_meshes[1].nearest(point, reach * self.voxel_size)?;
        }
        let growth = (THICKNESS - self.sweep.depth(near.location) / self.voxel_size).max(0.0) / 2.0;
        Some((near.distance / self.voxel_size - growth, near.location))
    }
}

impl Gas {
    /// Gives the solids the impulse of `pressure` on the closed part of each face.
    pub(super) fn apply_pressure_to_solids(
        &self,
        solids: &mut Solids,
        pressure: &Field,
        obstacles: &Obstacles,
        seconds: f64,
    ) {
        let pushes = self.on_solids(
            obstacles,
            |block, axis| {
                let mut drop = self.state.topology.adjacent(pressure, block, Side::low(axis), 0.0);
                drop.update(|voxel, below| below - pressure[block][voxel]);
                drop
            },
            |open| 1.0 - open,
        );
        let thickness = THICKNESS * self.domain.voxel_size;
        solids.receive_pressure(pushes, seconds, [self.thermal.air_density, thickness]);
    }

    /// The momentum that viscosity has passed into the shut faces, which move with the solid.
    pub(super) fn friction_on_solids(
        &self,
        obstacles: &Obstacles,
        seconds: f64,
    ) -> Vec<SurfaceImpulse> {
        let (state, voxel_size) = (&self.state, self.domain.voxel_size);
        let number = (self.settings.gas.viscosity * seconds / (voxel_size * voxel_size)) as f32;
        self.on_solids(
            obstacles,
            |block, axis| {
                let (field, mut gain) = (&state.velocity[axis], Block::ZERO);
                for side in Side::ALL {
                    let beside = state.topology.adjacent(field, block, side, state.wind[axis]);
                    gain.update(|voxel, gain| {
                        gain + number * (beside[voxel] - field[block][voxel])
                    });
                }
                gain
            },
            |open| f32::from(open == 0.0),
        )
    }

    /// Impulses on the solids. `gain` is a change of velocity on a block's low faces, and `taken`
    /// maps a face's open fraction to the solid's part of that change.
    fn on_solids(
        &self,
        obstacles: &Obstacles,
        gain: impl Fn(usize, usize) -> Block + Sync,
        taken: fn(f32) -> f32,
    ) -> Vec<SurfaceImpulse> {
        let mass = self.thermal.air_density * self.domain.cell_volume();
        let blocks = (0..self.state.topology.len()).into_par_iter();
        let wetted = blocks.filter_map(|block| Some((block, obstacles.cut(block)?)));
        let pushes =
            wetted.filter(|(_, cut)| !cut.wetted.is_empty()).flat_map_iter(|(block, cut)| {
                let gains = [0, 1, 2].map(|axis| gain(block, axis));
                cut.wetted.iter().filter_map(
                    move |&Wetted { axis, voxel, solid, location, .. }| {
                        let open = cut.open[2 * axis][voxel];
                        let impulse = mass * f64::from(gains[axis][voxel] * taken(open));
                        (impulse != 0.0).then(|| SurfaceImpulse {
                            solid,
                            location,
                            impulse: DVec3::AXES[axis] * impulse,
                        })
                    },
                )
            });
        pushes.collect()
    }
}
