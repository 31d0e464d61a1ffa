//! A velocity grid, read as voxels of the smoke travelled in one exposure.

use glam::{DAffine3, IVec3, Mat3A, Vec3A};

use crate::frame::{Grid, Reader};

#[derive(Clone)]
pub struct Velocity<'a> {
    reader: Reader<'a>,

    /// From m/s.
    to_travel: Mat3A,
}

impl<'a> Velocity<'a> {
    /// `space` leads from the smoke's voxels to metres. `shutter` is in seconds.
    pub fn new(grid: &'a Grid, space: DAffine3, shutter: f64) -> Self {
        let to_travel = (space.matrix3.inverse() * shutter).as_mat3().into();
        Self { reader: Reader::new(grid, space), to_travel }
    }

    /// Interpolated among the voxels that have a velocity. Programs store none outside the smoke,
    /// as inactive voxels or as exact zeros, and mixing those in would hold its edge back.
    #[inline]
    pub fn travel(&mut self, point: Vec3A) -> Option<Vec3A> {
        let (first, along) = self.reader.locate(point.as_dvec3(), 0.0);
        let (mut sum, mut total) = (Vec3A::ZERO, 0.0);
        for corner in 0..8 {
            let offset = IVec3::new(corner >> 2, corner >> 1 & 1, corner & 1);
            let weight = (1.0 - offset.as_vec3a() - along).abs().element_product();
            if weight > 0.0
                && let Some(value) = self.reader.active(first.wrapping_add(offset))
                && value != Vec3A::ZERO
            {
                (sum, total) = (sum + value * weight, total + weight);
            }
        }
        Some(self.to_travel * (sum / total)).filter(|travel| travel.length_squared().is_finite())
    }
}
