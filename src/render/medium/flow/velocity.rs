//! A velocity grid, read as voxels of the smoke travelled in one exposure.

use std::collections::HashMap;

use glam::{DAffine3, IVec3, Mat3A, Vec3A};

use crate::frame::{Grid, Reader};

/// The value of each active tile, by its lowest voxel and its side.
pub type Tiles = HashMap<(IVec3, i32), Vec3A>;

pub fn tiles(grid: &Grid) -> Tiles {
    let active = grid.tiles.iter().filter(|tile| tile.active);
    active.map(|tile| ((tile.origin, tile.side), tile.value.into())).collect()
}

#[derive(Clone)]
pub struct Velocity<'a> {
    reader: Reader<'a>,
    tiles: &'a Tiles,
    /// From m/s.
    to_travel: Mat3A,
}

impl<'a> Velocity<'a> {
    /// `space` leads from the smoke's voxels to metres. `shutter` is in seconds.
    pub fn new(grid: &'a Grid, tiles: &'a Tiles, space: DAffine3, shutter: f64) -> Self {
        let to_travel = (space.matrix3.inverse() * shutter).as_mat3().into();
        Self { reader: Reader::new(grid, space), tiles, to_travel }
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
                && let Some(value) = self.voxel(first.wrapping_add(offset))
            {
                (sum, total) = (sum + value * weight, total + weight);
            }
        }
        Some(self.to_travel * (sum / total)).filter(|travel| travel.length_squared().is_finite())
    }

    #[inline]
    fn voxel(&mut self, index: IVec3) -> Option<Vec3A> {
        let in_tile = || {
            let mut sides = [8, 128, 4096].into_iter().filter(|_| !self.tiles.is_empty());
            sides.find_map(|side| self.tiles.get(&(index & -side, side)).copied())
        };
        self.reader.active(index).or_else(in_tile).filter(|&value| value != Vec3A::ZERO)
    }
}
