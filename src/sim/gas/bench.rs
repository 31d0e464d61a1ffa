//! Sets the gas up by formulas and reads it, for the validation cases and the tests.

use glam::{DVec3, IVec3};

use super::Gas;
use crate::error::Result;
use crate::grid::{Block, Field, SIDE, VOXELS, voxel_index, voxel_offset};

pub const INVISCID: &str = "viscosity = 0\nheat_diffusion = 0\nsmoke_diffusion = 0\n";

/// The start of a `[gas]` table for a slab in x and z, `cells` voxels wide.
pub fn slab(width: f64, height: f64, cells: u32) -> String {
    let voxel = width / f64::from(cells);
    let depth = 8.0 * voxel;
    format!(
        "[gas]\nvoxel_size = {voxel}\nsparse = false\nbounds = {{ min = [0, 0, 0], max = [{width}, {depth}, {height}] }}\n"
    )
}

impl Gas {
    pub(super) fn try_run(&mut self, from: f64, to: f64, frames: u32) -> Result<()> {
        let time = |frame: u32| from + (to - from) * f64::from(frame) / f64::from(frames);
        (0..frames).try_for_each(|frame| {
            self.advance(&mut [], &mut Default::default(), [time(frame), time(frame + 1)])
        })
    }

    pub(super) fn stat(&self, name: &str) -> f64 {
        self.frame(0.0).stat(name)
    }

    /// A formula at the cell centres, or on the faces across an axis.
    pub(super) fn field(&self, faces: Option<usize>, formula: impl Fn(DVec3) -> f64) -> Field {
        let place =
            |cell| faces.map_or(self.domain.centre(cell), |axis| self.domain.face(cell, axis));
        let block = |coord: &IVec3| {
            Block::from_fn(|voxel| formula(place(coord * SIDE + voxel_offset(voxel))) as f32)
        };
        self.state.topology.coords().iter().map(block).collect()
    }

    pub(super) fn set_velocity(&mut self, formula: impl Fn(DVec3) -> DVec3) {
        self.state.velocity = [0, 1, 2].map(|axis| self.field(Some(axis), |at| formula(at)[axis]));
    }

    pub(super) fn value(&self, field: &Field, cell: IVec3) -> f64 {
        self.state
            .topology
            .find(cell >> 3)
            .map_or(0.0, |block| field[block][voxel_index(cell)].into())
    }

    /// Each cell's centre and value.
    pub(super) fn cells<'a>(&'a self, field: &'a Field) -> impl Iterator<Item = (DVec3, f64)> + 'a {
        self.state.topology.coords().iter().zip(field).flat_map(move |(&coord, block)| {
            (0..VOXELS).map(move |voxel| {
                (self.domain.centre(coord * SIDE + voxel_offset(voxel)), block[voxel].into())
            })
        })
    }

    /// The mean of a function of place, weighted by the smoke.
    pub(super) fn smoke_mean(&self, of: impl Fn(DVec3) -> f64) -> f64 {
        let smoke = self.extinction();
        let total: f64 = self.cells(&smoke).map(|(_, smoke)| smoke).sum();
        self.cells(&smoke).map(|(at, smoke)| of(at) * smoke).sum::<f64>() / total
    }
}
