//! Walls and colliders as cut cells: the open fraction of each face (Batty, Bertails and Bridson
//! 2007).

use glam::{DVec3, IVec3};
use rayon::prelude::*;

use super::domain::Domain;
use super::solids::{SolidNearby, Wetted};
use crate::geom::{Pose, Thickened};
use crate::grid::{Block, Mask, SIDE, Side, Topology, VOXELS, voxel_index, voxel_offset};
use crate::scene::object::Body;
use crate::sim::solid::SweptSurface;
use crate::simd::wide;

/// A face with a smaller open fraction is closed, as slivers get very large velocities.
const SLIVER: f64 = 0.1;

/// A block that a wall or a collider reaches into. Arrays are indexed by [`Side::index`].
pub struct Cut {
    /// Open fraction of each face, from 0 to 1.
    pub open: [Block; 6],
    /// The solid's velocity along the face's axis, in m/s.
    pub velocity: [Block; 6],
    /// Whether a collider is near, and not only walls.
    collides: bool,
    pub wetted: Vec<Wetted>,
}

pub struct Obstacles {
    cuts: Vec<Option<Box<Cut>>>,
    /// The cells that hold smoke and heat: those whose centre is in no solid. The slivers of gas
    /// in other cells pass the flow on, but are never flushed by it.
    pub fluid: Vec<Mask>,
}

/// A body as the grid sees it.
pub struct Collider {
    body: Body,
    shape: Thickened,
}

impl Collider {
    pub fn new(body: &Body, voxel_size: f64) -> Self {
        Self { body: body.clone(), shape: Thickened::new(&body.shape, voxel_size, 2.0, false) }
    }
}

/// A collider during one step.
struct Placed<'a> {
    shape: &'a Thickened,
    before: Pose,
    now: Pose,
}

impl Obstacles {
    /// The obstacles at the end of a step. Cells beyond the bounds are shut and move with the wind.
    pub fn new(
        domain: &Domain,
        topology: &Topology,
        colliders: &[Collider],
        solids: &[SweptSurface],
        wind: DVec3,
        [from, to]: [f64; 2],
    ) -> Self {
        let voxel = domain.voxel_size;
        let placed = colliders.iter().map(|Collider { body, shape }| Placed {
            shape,
            before: body.pose_before([from, to]),
            now: body.pose(to),
        });
        let placed: Vec<Placed> = placed.collect();
        let blocks = (0..topology.len()).into_par_iter().map(|block| {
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
            let mut fluid = domain.inside(coord);
            let enclosed = placed.iter().any(|placed| placed.may_enclose(middle));
            let solids = solids.iter().map(|sweep| SolidNearby::new(sweep, domain, coord));
            let solids: Vec<_> =
                solids.enumerate().filter_map(|(at, near)| Some((at, near?))).collect();
            let cut = (walled
                || enclosed
                || !near.is_empty()
                || !solids.is_empty()
                || fluid != Mask::FULL)
                .then(|| {
                    let mut cut = Cut::of_walls(domain, coord, wind);
                    cut.collides = enclosed;
                    for collider in near {
                        cut.add_collider(domain, coord, |cell, axis, _| {
                            collider.at(domain.face(cell, axis), axis, domain.voxel_size, to - from)
                        });
                        let centre = |voxel| {
                            collider
                                .now
                                .local_point(domain.centre(coord * SIDE + voxel_offset(voxel)))
                        };
                        fluid = fluid.and(Mask::from_fn(|voxel| {
                            collider.shape.distance(centre(voxel)) >= 0.0
                        }));
                    }
                    for (number, solid) in &solids {
                        cut.add_solid(domain, coord, *number, solid);
                        fluid = fluid.and(Mask::from_fn(|voxel| {
                            let cell = coord * SIDE + voxel_offset(voxel);
                            solid
                                .at(cell, domain.centre(cell))
                                .is_none_or(|(distance, _)| distance >= 0.0)
                        }));
                    }
                    cut
                });
            (cut, fluid)
        });
        let (cuts, fluid) = blocks.unzip();
        let mut obstacles = Self { cuts, fluid };
        obstacles.fill_pockets(topology);
        obstacles
    }

    /// Makes solid the gas that colliders cut off, as between stacked logs: no pressure could
    /// let it expand. Gas counts as free if it reaches a block with no collider, or the open air.
    fn fill_pockets(&mut self, topology: &Topology) {
        let crowded: Vec<(usize, [Mask; 6])> = (self.cuts.par_iter().enumerate())
            .filter_map(|(block, cut)| {
                Some((block, cut.as_ref().filter(|cut| cut.collides)?.open_faces()))
            })
            .collect();
        let everywhere = vec![Mask::FULL; topology.len()];
        let mut free = everywhere.clone();
        for (block, open) in &crowded {
            let to_open_air = |side: Side| {
                open[side.index()].without(topology.adjacent_mask(&everywhere, *block, side))
            };
            free[*block] = Side::ALL.into_iter().map(to_open_air).fold(Mask::default(), Mask::or);
        }
        if free.iter().all(|mask| *mask == Mask::default()) {
            return;
        }
        let mut spreading = true;
        while std::mem::take(&mut spreading) {
            for (block, open) in &crowded {
                for side in Side::ALL {
                    let grown = free[*block]
                        .or(open[side.index()].and(topology.adjacent_mask(&free, *block, side)));
                    spreading |= std::mem::replace(&mut free[*block], grown) != grown;
                }
            }
        }
        (&mut self.cuts, &mut self.fluid, free).into_par_iter().for_each(|(cut, fluid, free)| {
            *fluid = fluid.and(free);
            if let Some(cut) = cut.as_mut().filter(|cut| cut.collides) {
                wide!(cut.open.iter_mut().for_each(|open| free.fill_off(open, 0.0)));
            }
        });
    }

    pub fn cut(&self, block: usize) -> Option<&Cut> {
        self.cuts[block].as_deref()
    }

    /// The cells with an open face.
    pub fn unsealed(&self, block: usize) -> Mask {
        self.cut(block)
            .map_or(Mask::FULL, |cut| cut.open_faces().into_iter().fold(Mask::default(), Mask::or))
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
    fn open_faces(&self) -> [Mask; 6] {
        self.open.each_ref().map(|open| wide!(Mask::from_fn(|voxel| open[voxel] > 0.0)))
    }

    fn of_walls(domain: &Domain, coord: IVec3, wind: DVec3) -> Box<Self> {
        let mut cut = Box::new(Self {
            open: [Block::filled(1.0); 6],
            velocity: [Block::ZERO; 6],
            collides: false,
            wetted: Vec::new(),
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

    /// Cuts the faces by one solid. `at` returns the open fraction of a cell's low face, and the
    /// solid's velocity there. For a face of this block it is also given the voxel and the open
    /// fraction so far.
    fn add_collider(
        &mut self,
        domain: &Domain,
        coord: IVec3,
        mut at: impl FnMut(IVec3, usize, Option<(usize, f32)>) -> (f32, f32),
    ) {
        self.collides = true;
        let period = domain.period() * SIDE;
        for axis in 0..3 {
            for voxel in 0..VOXELS {
                let (offset, so_far) = (voxel_offset(voxel), self.open[2 * axis][voxel]);
                let mut add = |side: Side, voxel: usize, (open, velocity): (f32, f32)| {
                    if open < self.open[side.index()][voxel] {
                        self.open[side.index()][voxel] = open;
                        self.velocity[side.index()][voxel] = velocity;
                    }
                };
                let mut cell = coord * SIDE + offset;
                let face = at(cell, axis, Some((voxel, so_far)));
                add(Side::low(axis), voxel, face);
                if offset[axis] > 0 {
                    add(Side::high(axis), voxel_index(offset - IVec3::AXES[axis]), face);
                }
                if offset[axis] == SIDE - 1 {
                    cell[axis] += 1;
                    if period[axis] > 0 {
                        cell[axis] %= period[axis];
                    }
                    add(Side::high(axis), voxel, at(cell, axis, None));
                }
            }
        }
    }

    fn add_solid(&mut self, domain: &Domain, coord: IVec3, number: usize, solid: &SolidNearby) {
        let mut wetted = Vec::new();
        self.add_collider(domain, coord, |cell, axis, own| {
            let Some((distance, location)) = solid.at(cell, domain.face(cell, axis)) else {
                return (1.0, 0.0);
            };
            let open = if 0.5 + distance < SLIVER { 0.0 } else { 0.5 + distance as f32 };
            if let Some((voxel, _)) = own.filter(|&(_, so_far)| open < so_far) {
                wetted.push(Wetted { axis, voxel, open, solid: number, location });
            }
            (open, solid.sweep.velocity(location)[axis] as f32)
        });
        self.wetted.retain(|face| self.open[2 * face.axis][face.voxel] == face.open);
        self.wetted.extend(wetted);
    }
}

impl Placed<'_> {
    fn may_enclose(&self, point: DVec3) -> bool {
        self.shape.may_enclose(self.now.local_point(point))
    }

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
