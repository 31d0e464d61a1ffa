//! The ambient flow on the faces of a finer grid, by trilinear interpolation.

use glam::{DVec3, IVec3, Vec3};

use super::Ambient;
use crate::grid::{Block, Field, SIDE, coords_within, voxel_index};
use crate::sim::gas::domain::Domain;
use crate::simd::wide;

/// Coarse samples along an axis that serve a block of voxels at most half as wide.
const PATCH: usize = 6;

/// A block of points, and the coarse samples round them.
struct Patch {
    /// The block and voxel of each sample, with z fastest.
    cells: Vec<(usize, usize)>,
    size: IVec3,
    /// By axis and point: the sample below it, and how far it is toward the next.
    places: [[(usize, f32); 8]; 3],
}

impl Ambient {
    /// One component on the low faces of a block of `domain`. `None` where the wind is free.
    pub fn velocity(&self, domain: &Domain, coord: IVec3, axis: usize, time: f64) -> Option<Block> {
        let (level, patch) =
            self.patch(domain.face(coord * SIDE, axis), domain.voxel_size, axis)?;
        Some(patch.interpolate(|cell| level.velocity_in(cell, axis, time)))
    }

    pub fn velocity_at(&self, point: DVec3, time: f64) -> Option<Vec3> {
        let [x, y, z] = [0, 1, 2].map(|axis| {
            let (level, patch) = self.patch(point, 0.0, axis)?;
            let mut total = 0.0;
            for (offset, cell) in coords_within(IVec3::ZERO, IVec3::ONE).zip(patch.cells) {
                let along = Vec3::from(patch.places.map(|places| places[0].1));
                let weight = Vec3::select(offset.cmpeq(IVec3::ONE), along, 1.0 - along);
                total += weight.element_product() * level.velocity_in(cell, axis, time);
            }
            Some(total)
        });
        Some(Vec3::new(x?, y?, z?))
    }

    /// In m/s², as [`Self::velocity`].
    pub fn acceleration(&self, domain: &Domain, coord: IVec3, axis: usize) -> Option<Block> {
        let (level, patch) =
            self.patch(domain.face(coord * SIDE, axis), domain.voxel_size, axis)?;
        let field: &Field = &level.acceleration[axis];
        Some(patch.interpolate(|(block, voxel)| field[block][voxel]))
    }

    #[inline(always)]
    fn velocity_in(&self, (block, voxel): (usize, usize), axis: usize, time: f64) -> f32 {
        let after = self.after[axis][block][voxel];
        match self.interval {
            Some([from, to]) if time < to && from < to => {
                let earlier = ((to - time) / (to - from)).min(1.0) as f32;
                after + (self.before[axis][block][voxel] - after) * earlier
            }
            _ => after,
        }
    }

    /// The finest level that has samples all round 8³ points.
    fn patch(&self, first: DVec3, spacing: f64, axis: usize) -> Option<(&Self, Patch)> {
        self.interval?;
        let own = self.own_patch(first, spacing, axis).map(|patch| (self, patch));
        own.or_else(|| self.gas.ambient.as_ref()?.patch(first, spacing, axis))
    }

    fn own_patch(&self, first: DVec3, spacing: f64, axis: usize) -> Option<Patch> {
        let (domain, topology) = (&self.gas.domain, &self.gas.state.topology);
        let start = (first - domain.face(IVec3::ZERO, axis)) / domain.voxel_size;
        let (step, low) = (spacing / domain.voxel_size, start.floor().as_ivec3());
        let places = [0, 1, 2].map(|axis| {
            std::array::from_fn(|point| {
                let at =
                    (start[axis] - f64::from(low[axis]) + step * point as f64).clamp(0.0, 4.999);
                (at as usize, at.fract() as f32)
            })
        });
        let size = IVec3::from(places.map(|places: [(usize, f32); 8]| places[7].0 as i32 + 2));
        // Beyond a wall, the flow is that beside it.
        let [least, greatest] = domain.cells_from(IVec3::ZERO);
        let corner = low.clamp(least, greatest) >> 3;
        let home = topology.find(corner)?;
        let cells = coords_within(low, low + size - 1).map(|cell| {
            let cell = cell.clamp(least, greatest);
            Some((topology.neighbour(home, (cell >> 3) - corner)?, voxel_index(cell)))
        });
        Some(Patch { cells: cells.collect::<Option<_>>()?, size, places })
    }
}

impl Patch {
    fn interpolate(&self, value: impl Fn((usize, usize)) -> f32) -> Block {
        let [along_x, along_y, along_z] = &self.places;
        let mut rows = [[[0.0; 8]; PATCH]; PATCH];
        for (line, cells) in self.cells.chunks(self.size.z as usize).enumerate() {
            let mut samples = [0.0; PATCH];
            samples.iter_mut().zip(cells).for_each(|(sample, &cell)| *sample = value(cell));
            rows[line / self.size.y as usize][line % self.size.y as usize] =
                along_z.map(|(z, by)| samples[z] + (samples[z + 1] - samples[z]) * by);
        }
        let mut block = Block::ZERO;
        wide!(for (row, values) in block.rows_mut().iter_mut().enumerate() {
            let ((x, by_x), (y, by_y)) = (along_x[row / 8], along_y[row % 8]);
            let (a, b, c, d) = (rows[x][y], rows[x][y + 1], rows[x + 1][y], rows[x + 1][y + 1]);
            for z in 0..8 {
                let (near, far) = (a[z] + (b[z] - a[z]) * by_y, c[z] + (d[z] - c[z]) * by_y);
                values[z] = near + (far - near) * by_x;
            }
        });
        block
    }
}
