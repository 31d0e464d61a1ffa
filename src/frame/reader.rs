//! Reads any grid at any point.

use glam::{DAffine3, DVec3, IVec3, Vec3A};

use super::Grid;
use crate::grid::{Block, voxel_index, voxel_offset};

/// It is quick while points stay near the last one.
#[derive(Clone)]
pub struct Reader<'a> {
    grid: &'a Grid,
    to_index: DAffine3,
    /// The value of the voxels that are not active in a block.
    outside: Vec3A,
    /// The last block found of each parity, so that the eight around a corner all stay.
    recent: [(IVec3, Option<usize>); 8],
}

impl<'a> Reader<'a> {
    /// `space` leads from the coordinates of the points that will be asked for to metres.
    pub fn new(grid: &'a Grid, space: DAffine3) -> Self {
        let to_index = grid.index_to_world.inverse() * space;
        Self { grid, to_index, outside: Vec3A::ZERO, recent: [(IVec3::MAX, None); 8] }
    }

    pub fn around(self, outside: Vec3A) -> Self {
        Self { outside, ..self }
    }

    #[inline]
    fn voxel(&mut self, index: IVec3) -> Vec3A {
        let (coord, voxel): (IVec3, _) = (index >> 3, voxel_index(index));
        let recent =
            &mut self.recent[(coord.x & 1 | (coord.y & 1) << 1 | (coord.z & 1) << 2) as usize];
        if recent.0 != coord {
            *recent = (coord, self.grid.topology.find(coord));
        }
        match (
            recent.1.filter(|&block| self.grid.active[block].get(voxel)),
            &self.grid.channels[..],
        ) {
            (Some(block), [x, y, z]) => {
                Vec3A::new(x[block][voxel], y[block][voxel], z[block][voxel])
            }
            (Some(block), [x, ..]) => Vec3A::splat(x[block][voxel]),
            _ => self.outside,
        }
    }

    /// The values from `first` on, each times its weights along the three axes.
    #[inline]
    fn weighed<const N: usize>(&mut self, first: IVec3, weights: [Vec3A; N]) -> Vec3A {
        let mut sum = Vec3A::ZERO;
        for (x, along_x) in (0..).zip(weights) {
            for (y, along_y) in (0..).zip(weights) {
                for (z, along_z) in (0..).zip(weights) {
                    let value = self.voxel(first.wrapping_add(IVec3::new(x, y, z)));
                    sum += value * (along_x.x * along_y.y * along_z.z);
                }
            }
        }
        sum
    }

    #[inline]
    fn locate(&self, point: DVec3, shift: f64) -> (IVec3, Vec3A) {
        let index = self.to_index.transform_point3(point) + shift;
        let first = index.floor();
        (first.as_ivec3(), (index - first).as_vec3a())
    }

    #[inline]
    pub fn trilinear(&mut self, point: DVec3) -> Vec3A {
        let (first, along) = self.locate(point, 0.0);
        self.weighed(first, [1.0 - along, along])
    }

    /// By the quadratic B-spline, which has no crease and keeps the sum.
    #[inline]
    pub fn smooth(&mut self, point: DVec3) -> f32 {
        let (first, along) = self.locate(point, -0.5);
        let [before, after] = [1.0 - along, along].map(|share| share * share / 2.0);
        self.weighed(first, [before, 1.0 - before - after, after]).x
    }

    /// The slope of `measure` of the values, along the axes of the points.
    #[inline]
    pub fn gradient(&mut self, point: DVec3, measure: impl Fn(f32) -> f32) -> Vec3A {
        let (first, along) = self.locate(point, 0.0);
        let mut slope = Vec3A::ZERO;
        for corner in (0..8).map(|at| IVec3::new(at >> 2, at >> 1 & 1, at & 1)) {
            let value = measure(self.voxel(first.wrapping_add(corner)).x);
            let weights = (1.0 - corner.as_vec3a() - along).abs();
            let others =
                Vec3A::new(weights.y * weights.z, weights.x * weights.z, weights.x * weights.y);
            slope += (corner * 2 - 1).as_vec3a() * others * value;
        }
        (self.to_index.matrix3.transpose() * slope.as_dvec3()).as_vec3a()
    }

    /// Each channel at the whole points of a block.
    pub fn block(&mut self, coord: IVec3) -> [Block; 3] {
        let aligned = self.to_index.abs_diff_eq(DAffine3::IDENTITY, 1e-6);
        let mut blocks = [Block::ZERO; 3];
        for voxel in 0..512 {
            let index = coord * 8 + voxel_offset(voxel);
            let value = if aligned { self.voxel(index) } else { self.trilinear(index.as_dvec3()) };
            blocks.iter_mut().zip(value.to_array()).for_each(|(block, value)| block[voxel] = value);
        }
        blocks
    }
}
