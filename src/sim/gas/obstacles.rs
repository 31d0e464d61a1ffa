//! Walls and colliders as the open share of each cell face (Batty, Bertails and Bridson 2007).

use glam::{DVec3, IVec3};

use super::domain::Domain;
use crate::geom::{Pose, Shape};
use crate::grid::{Block, Mask, SIDE, Side, Topology, VOXELS, voxel_index, voxel_offset};
use crate::par;
use crate::scene::object::Body;

/// A face less open than this is shut: slivers carry wild velocities.
const SLIVER: f64 = 0.1;

/// A block that a wall or a collider reaches into. Arrays are indexed by [`Side::index`].
pub struct Cut {
    /// From 0, shut, to 1.
    pub open: [Block; 6],
    /// Of the solid, along the face's axis.
    pub velocity: [Block; 6],
    /// Cells with an open face.
    pub fluid: Mask,
}

pub struct Obstacles(Vec<Option<Box<Cut>>>);

/// A collider during one step.
struct Placed {
    shape: Shape,
    before: Pose,
    now: Pose,
}

impl Obstacles {
    /// The obstacles at the end of a step. Cells beyond the bounds are shut and move with the wind.
    pub fn new(
        domain: &Domain,
        topology: &Topology,
        colliders: &[Body],
        wind: DVec3,
        [from, to]: [f64; 2],
    ) -> Self {
        let voxel = domain.voxel_size;
        let place = |body: &Body| Placed {
            shape: body.shape.at_least(2.0 * voxel),
            before: body.pose(from),
            now: body.pose(to),
        };
        let placed: Vec<Placed> = colliders.iter().map(place).collect();
        Self(par::map(topology.len(), |block| {
            let coord = topology.coords()[block];
            let middle = domain.centre(coord * SIDE) + 3.5 * voxel;
            // 7.5 voxels cover the half diagonal of a block and the width of a surface.
            let near: Vec<&Placed> = placed
                .iter()
                .filter(|placed| {
                    placed.shape.distance(placed.now.local_point(middle)) < 7.5 * voxel
                })
                .collect();
            let walled = Side::ALL.iter().any(|&side| domain.wall_layer(coord, side).is_some());
            (walled || !near.is_empty() || domain.inside(coord) != Mask::FULL).then(|| {
                let mut cut = Cut::of_walls(domain, coord, wind);
                for collider in near {
                    cut.add_collider(domain, coord, collider, to - from);
                }
                let open = &cut.open;
                let any_open = Block::from_fn(|voxel| open.iter().map(|side| side[voxel]).sum());
                cut.fluid = Mask::from_fn(|voxel| any_open[voxel] > 0.0);
                cut
            })
        }))
    }

    pub fn cut(&self, block: usize) -> Option<&Cut> {
        self.0[block].as_deref()
    }

    pub fn fluid(&self, block: usize) -> Mask {
        self.cut(block).map_or(Mask::FULL, |cut| cut.fluid)
    }

    /// Gives shut faces the velocity of the solid.
    #[inline(always)]
    pub fn impose(&self, block: usize, axis: usize, velocity: &mut Block) {
        if let Some(cut) = self.cut(block) {
            let (open, solid) = (&cut.open[2 * axis], &cut.velocity[2 * axis]);
            velocity.update(|voxel, free| if open[voxel] > 0.0 { free } else { solid[voxel] });
        }
    }
}

impl Cut {
    fn of_walls(domain: &Domain, coord: IVec3, wind: DVec3) -> Box<Self> {
        let mut cut = Box::new(Self {
            open: [Block::filled(1.0); 6],
            velocity: [Block::ZERO; 6],
            fluid: Mask::FULL,
        });
        for side in Side::ALL {
            let mut open = domain.cells_from(coord);
            if domain.is_wall(side) {
                open[usize::from(side.high)] -= side.offset();
            }
            Mask::within(open[0], open[1]).fill_off(&mut cut.open[side.index()], 0.0);
            cut.velocity[side.index()].fill(wind[side.axis] as f32);
        }
        cut
    }

    fn add_collider(&mut self, domain: &Domain, coord: IVec3, collider: &Placed, step: f64) {
        let period = domain.period() * SIDE;
        for axis in 0..3 {
            let mut add = |side: Side, voxel: usize, (open, velocity): (f32, f32)| {
                if open < self.open[side.index()][voxel] {
                    self.open[side.index()][voxel] = open;
                    self.velocity[side.index()][voxel] = velocity;
                }
            };
            let at_face = |mut cell: IVec3| {
                if period[axis] > 0 {
                    cell[axis] %= period[axis];
                }
                collider.at(domain.face(cell, axis), axis, domain.voxel_size, step)
            };
            for voxel in 0..VOXELS {
                let offset = voxel_offset(voxel);
                let face = at_face(coord * SIDE + offset);
                add(Side::low(axis), voxel, face);
                if offset[axis] > 0 {
                    add(Side::high(axis), voxel_index(offset - IVec3::AXES[axis]), face);
                }
                if offset[axis] == SIDE - 1 {
                    add(
                        Side::high(axis),
                        voxel,
                        at_face(coord * SIDE + offset + IVec3::AXES[axis]),
                    );
                }
            }
        }
    }
}

impl Placed {
    /// How open a face is, and the solid's velocity along its axis.
    #[inline]
    fn at(&self, point: DVec3, axis: usize, voxel_size: f64, step: f64) -> (f32, f32) {
        let local = self.now.local_point(point);
        let open = 0.5 + self.shape.distance(local) / voxel_size;
        if open >= 1.0 {
            return (1.0, 0.0);
        }
        let moved = self.now.world_point(local)[axis] - self.before.world_point(local)[axis];
        (if open < SLIVER { 0.0 } else { open as f32 }, (moved / step) as f32)
    }
}
