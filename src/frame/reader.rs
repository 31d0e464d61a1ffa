//! Reads any grid at any point.

use glam::{DAffine3, DVec3, IVec3, Mat3A, Vec2, Vec3A, Vec4, Vec4Swizzles};

use super::Grid;
use crate::grid::{Block, VOXELS, coords_within, voxel_index, voxel_offset};

/// The most voxels that are copied out for the points of one block.
const LARGEST_PATCH: f32 = 16_384.0;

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

    #[inline(always)]
    fn block_of(&mut self, index: IVec3) -> Option<usize> {
        let coord: IVec3 = index >> 3;
        let recent =
            &mut self.recent[(coord.x & 1 | (coord.y & 1) << 1 | (coord.z & 1) << 2) as usize];
        if recent.0 != coord {
            *recent = (coord, self.grid.topology.find(coord));
        }
        recent.1
    }

    #[inline(always)]
    fn voxel(&mut self, index: IVec3) -> Vec3A {
        let voxel = voxel_index(index);
        match (
            self.block_of(index).filter(|&block| self.grid.active[block].get(voxel)),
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
    fn smooth(&mut self, point: DVec3) -> f32 {
        let (first, along) = self.locate(point, -0.5);
        self.weighed(first, spline(along)).x
    }

    /// The first channel in the 2 × 2 × 2 voxels from `first` on, with z fastest.
    #[inline(always)]
    fn corners(&mut self, first: IVec3) -> [Vec4; 2] {
        if (first & 7i32).cmplt(IVec3::splat(7)).all() {
            let Some(block) = self.block_of(first) else { return [Vec4::splat(self.outside.x); 2] };
            if self.grid.active[block].0.iter().fold(u64::MAX, |all, word| all & word) == u64::MAX {
                let values = &self.grid.channels[0][block][voxel_index(first)..][..74];
                let face = |at: usize| {
                    Vec4::new(values[at], values[at + 1], values[at + 8], values[at + 9])
                };
                return [face(0), face(64)];
            }
        }
        let mut values = [0.0; 8];
        for (at, value) in (0..).zip(&mut values) {
            *value = self.voxel(first.wrapping_add(IVec3::new(at >> 2, at >> 1 & 1, at & 1))).x;
        }
        [Vec4::from_slice(&values), Vec4::from_slice(&values[4..])]
    }

    /// The slope of `measure` of the values, which it takes four at a time, along the axes of the points.
    #[inline]
    pub fn gradient(&mut self, point: DVec3, measure: impl Fn(Vec4) -> Vec4) -> Vec3A {
        let (first, along) = self.locate(point, 0.0);
        let [near, far] = self.corners(first);
        if near == far && near == near.xxxx() {
            return Vec3A::ZERO;
        }
        let (near, far) = (measure(near), measure(far));
        let (face, rise) = (near.lerp(far, along.x), far - near);
        let rise = rise.xy().lerp(rise.zw(), along.y);
        let (across, up) = (face.zw() - face.xy(), face.yw() - face.xz());
        let blend = |pair: Vec2, along: f32| pair.x + (pair.y - pair.x) * along;
        let slope = Vec3A::new(blend(rise, along.z), blend(across, along.z), blend(up, along.y));
        (self.to_index.matrix3.transpose() * slope.as_dvec3()).as_vec3a()
    }

    /// Each channel at the whole points of a block.
    pub fn block(&mut self, coord: IVec3) -> [Block; 3] {
        let mut blocks = [Block::ZERO; 3];
        if self.to_index.abs_diff_eq(DAffine3::IDENTITY, 1e-6) {
            let (grid, found) = (self.grid, self.grid.topology.find(coord));
            for (channel, block) in blocks.iter_mut().enumerate() {
                let field = grid.channels.get(channel).unwrap_or(&grid.channels[0]);
                *block = found.map_or(Block::ZERO, |found| field[found]);
                let active = found.map(|found| grid.active[found]).unwrap_or_default();
                active.fill_off(block, self.outside[channel]);
            }
            return blocks;
        }
        let mut put = |voxel: usize, value: Vec3A| {
            [blocks[0][voxel], blocks[1][voxel], blocks[2][voxel]] = value.to_array();
        };
        let (corner, offsets) = (coord * 8, std::array::from_fn(|at| voxel_offset(at).as_vec3a()));
        if let Some(patch) = self.patch(corner.as_dvec3(), &offsets, 2, |value| value) {
            (0..VOXELS).for_each(|voxel| put(voxel, patch.trilinear(voxel)));
        } else {
            let point = |voxel| (corner + voxel_offset(voxel)).as_dvec3();
            (0..VOXELS).for_each(|voxel| put(voxel, self.trilinear(point(voxel))));
        }
        blocks
    }

    /// The first channel by the quadratic B-spline, at points that are `offsets` from `origin`.
    pub fn smooth_block(&mut self, origin: DVec3, offsets: &[Vec3A; VOXELS]) -> Block {
        match self.patch(origin, offsets, 3, |value| value.x) {
            Some(patch) => Block::from_fn(|point| patch.smooth(point)),
            None => Block::from_fn(|point| self.smooth(origin + offsets[point].as_dvec3())),
        }
    }

    /// The voxels that a filter `width` wide needs for these points, unless they lie too far apart.
    fn patch<T: Default>(
        &mut self,
        origin: DVec3,
        offsets: &[Vec3A; VOXELS],
        width: i32,
        keep: impl Fn(Vec3A) -> T,
    ) -> Option<Patch<T>> {
        let (first, along) = self.locate(origin, 1.0 - f64::from(width) / 2.0);
        let to_index = Mat3A::from(self.to_index.matrix3.as_mat3());
        let mut points: Vec<Vec3A> = offsets.iter().map(|&at| along + to_index * at).collect();
        let (low, high) = (points.iter())
            .fold((Vec3A::MAX, Vec3A::MIN), |(low, high), &at| (low.min(at), high.max(at)));
        let low = low.floor();
        let size = (high - low).floor() + width as f32;
        if !(size.is_finite() && size.element_product() <= LARGEST_PATCH) {
            return None;
        }
        points.iter_mut().for_each(|point| *point -= low);
        let (first, size) = (first.wrapping_add(low.as_ivec3()), size.as_ivec3());
        let mut values = Vec::with_capacity(size.element_product() as usize + 1);
        for offset in coords_within(IVec3::ZERO, size - 1) {
            values.push(keep(self.voxel(first.wrapping_add(offset))));
        }
        // Three values are loaded as four.
        values.push(T::default());
        Some(Patch { values, strides: [size.y * size.z, size.z].map(|at| at as usize), points })
    }
}

/// The weights of three voxels along each axis.
#[inline(always)]
fn spline(along: Vec3A) -> [Vec3A; 3] {
    let (before, after) = ((1.0 - along) * (1.0 - along) / 2.0, along * along / 2.0);
    [before, 1.0 - before - after, after]
}

/// A dense box of voxels, in which a point needs no look-up of blocks.
struct Patch<T> {
    values: Vec<T>,
    /// Along x and y.
    strides: [usize; 2],
    points: Vec<Vec3A>,
}

impl<T> Patch<T> {
    /// The values from a point's first voxel on, and how far past that voxel the point is.
    #[inline(always)]
    fn around(&self, point: usize) -> (&[T], Vec3A) {
        let (point, [x, y]) = (self.points[point], self.strides);
        let first = point.as_ivec3();
        let start = first.x as usize * x + first.y as usize * y + first.z as usize;
        (&self.values[start..], point - first.as_vec3a())
    }
}

impl Patch<Vec3A> {
    #[inline(always)]
    fn trilinear(&self, point: usize) -> Vec3A {
        let ((values, along), [x, y]) = (self.around(point), self.strides);
        let row = |at: usize| values[at].lerp(values[at + 1], along.z);
        row(0).lerp(row(y), along.y).lerp(row(x).lerp(row(x + y), along.y), along.x)
    }
}

impl Patch<f32> {
    #[inline(always)]
    fn smooth(&self, point: usize) -> f32 {
        let ((values, along), [x, y]) = (self.around(point), self.strides);
        let [a, b, c] = spline(along);
        let row = |at: usize| Vec3A::from_vec4(Vec4::from_slice(&values[at..at + 4]));
        let plane = |at: usize| row(at) * a.y + row(at + y) * b.y + row(at + 2 * y) * c.y;
        (plane(0) * a.x + plane(x) * b.x + plane(2 * x) * c.x).dot(Vec3A::new(a.z, b.z, c.z))
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::grid::{Mask, Topology};
    use crate::math::random::Random;

    #[test]
    fn the_gradient_of_a_product_of_coordinates_is_exact() {
        let topology = Arc::new(Topology::new(vec![IVec3::ZERO]));
        let values = Block::from_fn(|at| voxel_offset(at).element_product() as f32);
        let grid = Grid::all_active("", DAffine3::IDENTITY, &topology, vec![values]);
        let mut reader = Reader::new(&grid, DAffine3::IDENTITY);
        let slope = reader.gradient(DVec3::new(1.25, 2.5, 3.75), |values| 2.0 * values);
        assert_eq!(slope, 2.0 * Vec3A::new(2.5 * 3.75, 1.25 * 3.75, 1.25 * 2.5));
        // Beyond the block's face the values are 0.
        let slope = reader.gradient(DVec3::new(7.5, 2.0, 3.0), |values| values);
        assert_eq!(slope, Vec3A::new(-42.0, 10.5, 7.0));
        assert_eq!(reader.gradient(DVec3::splat(20.5), |values| values), Vec3A::ZERO);
    }

    #[test]
    fn a_block_reads_as_its_points_do_one_by_one() {
        let mut random = Random::keyed(&[5]);
        let topology = Arc::new(Topology::new(coords_within(IVec3::NEG_ONE, IVec3::ONE).collect()));
        let values = (0..27).map(|_| Block::from_fn(|_| random.unit())).collect();
        let mut grid = Grid::all_active("", DAffine3::IDENTITY, &topology, values);
        grid.active[13] = Mask::from_fn(|voxel| voxel % 7 != 0);
        for scale in [0.3, 1.0, 5.0] {
            let space = DAffine3::from_rotation_z(0.4) * DAffine3::from_scale(DVec3::splat(scale));
            let (mut reader, origin) = (Reader::new(&grid, space), DVec3::new(-3.3, -2.0, 0.5));
            let offsets = std::array::from_fn(|at| voxel_offset(at).as_vec3a() + random.unit());
            let (smooth, plain) =
                (reader.smooth_block(origin, &offsets), reader.block(IVec3::ZERO));
            for (at, offset) in offsets.into_iter().enumerate() {
                assert!((smooth[at] - reader.smooth(origin + offset.as_dvec3())).abs() < 1e-4);
                assert!(
                    (plain[0][at] - reader.trilinear(voxel_offset(at).as_dvec3()).x).abs() < 1e-4
                );
            }
        }
    }
}
