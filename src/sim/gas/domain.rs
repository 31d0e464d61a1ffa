//! The lattice of cells, and what lies at its six faces.

use glam::{DAffine3, DVec3, IVec3};

use crate::grid::{Mask, SIDE, Side};
use crate::math::track::Track;
use crate::scene::simulation::GasSetup;

/// Cells that an unbounded domain reaches from its origin.
const UNBOUNDED: i32 = 1 << 28;

#[derive(Clone, Debug, PartialEq)]
pub enum Boundary {
    Open,
    Periodic,
    FreeSlip,
    /// With the wall's own velocity.
    NoSlip(Track<DVec3>),
}

/// Cell `i` spans `origin + [i, i + 1] * voxel_size`, and stores the velocities on its low faces.
pub struct Domain {
    pub voxel_size: f64,
    origin: DVec3,
    /// The first and the last cell.
    cells: [IVec3; 2],
    boundaries: [Boundary; 6],
    /// Whether all blocks are always active.
    pub dense: bool,
}

impl Domain {
    pub fn new(settings: &GasSetup) -> Self {
        let gas = &settings.gas;
        let mut boundaries = [const { Boundary::Open }; 6];
        let (origin, mut cells) = match settings.cell_box() {
            Some((origin, counts)) => (origin, [IVec3::ZERO, counts.as_ivec3() - 1]),
            None => (DVec3::ZERO, [IVec3::splat(-UNBOUNDED), IVec3::splat(UNBOUNDED - 1)]),
        };
        if settings.ground && origin.z == 0.0 {
            cells[0].z = 0;
            boundaries[Side::low(2).index()] = Boundary::NoSlip(Track::default());
        }
        for &face in &gas.walls {
            boundaries[face as usize] = Boundary::FreeSlip;
        }
        for &face in &gas.no_slip {
            boundaries[face as usize] = Boundary::NoSlip(Track::default());
        }
        for (&face, velocity) in &gas.moving {
            boundaries[face as usize] = Boundary::NoSlip(velocity.clone());
        }
        for &axis in &gas.periodic {
            boundaries[2 * axis as usize..][..2].fill(Boundary::Periodic);
        }
        Self { voxel_size: gas.voxel_size, origin, cells, boundaries, dense: settings.is_dense() }
    }

    /// The same walls on a lattice of larger voxels, with no bounds where there is no wall.
    pub fn coarsened(&self, voxel_size: f64) -> Self {
        let mut cells = [IVec3::splat(-UNBOUNDED), IVec3::splat(UNBOUNDED - 1)];
        for side in Side::ALL.into_iter().filter(|&side| self.is_wall(side)) {
            let length = f64::from(self.cells[1][side.axis] + 1) * self.voxel_size;
            let last = ((length / voxel_size).round() as i32 - 1).max(0);
            cells[usize::from(side.high)][side.axis] = if side.high { last } else { 0 };
        }
        let boundaries = self.boundaries.clone();
        Self { voxel_size, origin: self.origin, cells, boundaries, dense: false }
    }

    pub fn boundary(&self, side: Side) -> &Boundary {
        &self.boundaries[side.index()]
    }

    pub fn is_wall(&self, side: Side) -> bool {
        matches!(self.boundary(side), Boundary::FreeSlip | Boundary::NoSlip(_))
    }

    pub fn is_bounded(&self) -> bool {
        self.cells[1].x < UNBOUNDED - 1
    }

    /// In blocks; 0 on an axis that does not repeat.
    pub fn period(&self) -> IVec3 {
        IVec3::from(std::array::from_fn(|axis| match self.boundary(Side::low(axis)) {
            Boundary::Periodic => (self.cells[1][axis] + 1) / SIDE,
            _ => 0,
        }))
    }

    /// Drops the parts of a velocity that would blow through a wall.
    pub fn along_walls(&self, velocity: DVec3) -> DVec3 {
        let walled = |axis| self.is_wall(Side::low(axis)) || self.is_wall(Side::high(axis));
        DVec3::from(std::array::from_fn(|axis| if walled(axis) { 0.0 } else { velocity[axis] }))
    }

    pub fn index_to_world(&self) -> DAffine3 {
        DAffine3::from_translation(self.centre(IVec3::ZERO))
            * DAffine3::from_scale(DVec3::splat(self.voxel_size))
    }

    pub fn cell_volume(&self) -> f64 {
        self.voxel_size * self.voxel_size * self.voxel_size
    }

    pub fn centre(&self, cell: IVec3) -> DVec3 {
        self.origin + (cell.as_dvec3() + 0.5) * self.voxel_size
    }

    /// The centre of a cell's low face on `axis`.
    pub fn face(&self, cell: IVec3, axis: usize) -> DVec3 {
        self.centre(cell) - DVec3::AXES[axis] * (self.voxel_size / 2.0)
    }

    /// The cells that hold the corners of a box in world space.
    pub fn cells_around(&self, corners: [DVec3; 2]) -> [IVec3; 2] {
        let far = DVec3::splat(2.0 * f64::from(UNBOUNDED));
        corners.map(|corner| {
            ((corner - self.origin) / self.voxel_size).floor().clamp(-far, far).as_ivec3()
        })
    }

    /// The first and last block over a range of cells, within the domain. Periodic axes may run over.
    pub fn blocks_over(&self, [low, high]: [IVec3; 2]) -> [IVec3; 2] {
        let slack = self.period() * SIDE;
        [low.max(self.cells[0] - slack) >> 3, high.min(self.cells[1] + slack) >> 3]
    }

    pub fn all_blocks(&self) -> [IVec3; 2] {
        self.cells.map(|cell| cell >> 3)
    }

    /// The domain's first and last cell, counted from the first cell of a block.
    pub fn cells_from(&self, block: IVec3) -> [IVec3; 2] {
        self.cells.map(|cell| cell - block * SIDE)
    }

    /// The cells of a block that lie in the domain.
    pub fn inside(&self, block: IVec3) -> Mask {
        let [first, last] = self.cells_from(block);
        Mask::within(first, last)
    }

    /// The cells of a block that lie beyond an open face, and beyond no wall.
    pub fn in_open_air(&self, block: IVec3) -> Mask {
        let [first, mut last] = self.cells_from(block);
        (0..3).filter(|&axis| !self.is_wall(Side::high(axis))).for_each(|axis| last[axis] = SIDE);
        Mask::within(first, last).without(self.inside(block))
    }

    /// The offset of the layer of cells that a wall touches, if the block has it.
    pub fn wall_layer(&self, block: IVec3, side: Side) -> Option<i32> {
        let layer = self.cells_from(block)[usize::from(side.high)][side.axis];
        (self.is_wall(side) && (0..SIDE).contains(&layer)).then_some(layer)
    }

    /// How far interpolation may reach from a block before it would cross a wall.
    /// `staggered` is the axis of a velocity component, which has one more sample there.
    pub fn sampling_limits(&self, block: IVec3, staggered: usize) -> [[f32; 2]; 3] {
        // Stopping just short of the last sample keeps the one beyond it out of the stencil.
        const SHORT: f32 = 1.0 / 65_536.0;
        let [first, last] = self.cells_from(block);
        std::array::from_fn(|axis| {
            let last = last[axis] + i32::from(staggered == axis);
            [
                if self.is_wall(Side::low(axis)) { first[axis] as f32 } else { f32::MIN },
                if self.is_wall(Side::high(axis)) { last as f32 - SHORT } else { f32::MAX },
            ]
        })
    }
}
