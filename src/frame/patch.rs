//! A dense box of a grid's voxels, in which the points of a block need no look-up.

use fearless_simd::{f32x8, i32x8, prelude::*};
use glam::{IVec3, Vec3A};

use super::Grid;
use crate::grid::{Block, Row, coords_within, voxel_index};

/// The most voxels that are copied out for the points of one block.
const LARGEST: f32 = 16_384.0;

pub struct Patch<T> {
    /// With z fastest, and one to spare, since three are loaded as four.
    values: Vec<T>,
    size: IVec3,
}

impl<T: Copy> Patch<T> {
    /// For a filter `width` voxels wide, at points from zero to `high`. `None` if that is too large.
    pub fn new(high: Vec3A, width: f32, outside: T) -> Option<Self> {
        let size = high.floor() + width;
        (size.is_finite() && size.element_product() <= LARGEST).then(|| Self {
            values: vec![outside; size.element_product() as usize + 1],
            size: size.as_ivec3(),
        })
    }

    /// Visits each value that is active in the grid, from the voxel `first` on, with its block and
    /// its place in that.
    pub fn fill(&mut self, grid: &Grid, first: IVec3, put: impl Fn(&mut T, usize, usize)) {
        let (skipped, topology, mut last) = (first & 7, &grid.topology, None);
        for step in coords_within(IVec3::ZERO, (skipped + self.size - 1) >> 3) {
            let found = match last {
                Some((block, from)) => topology.neighbour(block, step - from),
                None => topology.find((first >> 3) + step),
            };
            let Some(block) = found else { continue };
            last = Some((block, step));
            let (corner, active) = (step * 8 - skipped, &grid.active[block]);
            let (low, end) = (corner.max(IVec3::ZERO), (corner + 8).min(self.size));
            for row in coords_within(low, (end - 1).with_z(low.z)) {
                let start = ((row.x * self.size.y + row.y) * self.size.z + row.z) as usize;
                let values = &mut self.values[start..][..(end.z - low.z) as usize];
                for (value, voxel) in values.iter_mut().zip(voxel_index(row - corner)..) {
                    if active.get(voxel) {
                        put(value, block, voxel);
                    }
                }
            }
        }
    }
}

impl Patch<Vec3A> {
    /// Each channel on the lattice that has these coordinates along x, y and z.
    pub fn trilinear(&self, lattice: [Row; 3]) -> [Block; 3] {
        let [xs, ys, zs] =
            lattice.map(|axis| axis.map(|at| (at as usize, at - (at as i32) as f32)));
        let lines = self.values.chunks_exact(self.size.z as usize).map(|line| {
            let found = zs.map(|(z, along)| line[z].lerp(line[z + 1], along));
            [0, 1, 2].map(|channel| found.map(|value| value[channel]))
        });
        let (lines, stride): (Vec<[Row; 3]>, _) = (lines.collect(), self.size.y as usize);
        let mix = |from: Row, to: Row, along: f32| -> Row {
            std::array::from_fn(|z| from[z] * (1.0 - along) + to[z] * along)
        };
        let mut blocks = [Block::ZERO; 3];
        for row in 0..64 {
            let ((x, along_x), (y, along_y)) = (xs[row / 8], ys[row % 8]);
            let (near, far) = (&lines[x * stride + y..][..2], &lines[(x + 1) * stride + y..][..2]);
            for (channel, block) in blocks.iter_mut().enumerate() {
                let near = mix(near[0][channel], near[1][channel], along_y);
                let far = mix(far[0][channel], far[1][channel], along_y);
                block.rows_mut()[row] = mix(near, far, along_x);
            }
        }
        blocks
    }
}

impl Patch<[f32; 2]> {
    /// Both values by the quadratic B-spline, at `points` less `low`.
    #[inline(always)]
    pub fn smooth<S: Simd>(&self, simd: S, points: &[Block; 3], low: Vec3A) -> [Block; 2] {
        let (values, mut blocks) = (self.values.as_flattened(), [Block::ZERO; 2]);
        let [line, plane] = [2 * self.size.z, 2 * self.size.z * self.size.y].map(|at| at as usize);
        for row in 0..64 {
            let (mut starts, mut weights) = (i32x8::splat(simd, 0), [[[0.0; 8]; 3]; 3]);
            for (axis, weights) in weights.iter_mut().enumerate() {
                let point = f32x8::load_array_ref(simd, &points[axis].rows()[row]) - low[axis];
                let first: i32x8<S> = point.to_int();
                let along = point - first.to_float::<f32x8<S>>();
                let (before, after) = ((-along + 1.0) * (-along + 1.0) * 0.5, along * along * 0.5);
                *weights =
                    [before.to_array(), (-before + 1.0 - after).to_array(), after.to_array()];
                starts = starts * self.size[axis] + first;
            }
            let ([along_x, along_y, along_z], mut lines) = (&weights, [[0.0; 8]; 8]);
            for (lane, start) in starts.to_array().into_iter().enumerate() {
                let cube = &values[2 * start as usize..][..2 * plane + 2 * line + 8];
                let mut sum = f32x8::splat(simd, 0.0);
                for (x, along_x) in along_x.iter().enumerate() {
                    let mut layer = f32x8::splat(simd, 0.0);
                    for (y, along_y) in along_y.iter().enumerate() {
                        let four = &cube[x * plane + y * line..][..8];
                        layer += f32x8::from_slice(simd, four) * along_y[lane];
                    }
                    sum += layer * along_x[lane];
                }
                lines[lane] = sum.to_array();
            }
            for (part, block) in blocks.iter_mut().enumerate() {
                let mut sum = f32x8::splat(simd, 0.0);
                for (z, &along_z) in along_z.iter().enumerate() {
                    let found = f32x8::from_fn(simd, |lane| lines[lane][2 * z + part]);
                    sum += found * f32x8::load_array(simd, along_z);
                }
                block.rows_mut()[row] = sum.to_array();
            }
        }
        blocks
    }
}
