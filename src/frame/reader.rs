//! Reads any grid at any point.

use glam::{DAffine3, DMat3, DVec3, I64Vec3, IVec3, Vec2, Vec3A, Vec4, Vec4Swizzles};

use super::Grid;
use super::patch::Patch;
use crate::grid::{Block, Field, VOXELS, voxel_index, voxel_offset};
use crate::math::noise::split;
use crate::simd::wide;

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

    /// The value of a voxel that is active in a block.
    #[inline(always)]
    pub fn active(&mut self, index: IVec3) -> Option<Vec3A> {
        let voxel = voxel_index(index);
        let block = self.block_of(index).filter(|&block| self.grid.active[block].get(voxel));
        block.map(|block| value_of(&self.grid.channels, block, voxel))
    }

    #[inline(always)]
    fn voxel(&mut self, index: IVec3) -> Vec3A {
        self.active(index).unwrap_or(self.outside)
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

    /// The voxel below a point that is moved by `shift` voxels, and the fraction of the way to the next.
    #[inline]
    pub fn locate(&self, point: DVec3, shift: f64) -> (IVec3, Vec3A) {
        let index = self.to_index.transform_point3(point) + shift;
        let [x, y, z] = [split(index.x), split(index.y), split(index.z)];
        let first = I64Vec3::new(x.0, y.0, z.0).clamp(IVec3::MIN.into(), IVec3::MAX.into());
        (first.as_ivec3(), Vec3A::new(x.1, y.1, z.1))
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
        if self.to_index.abs_diff_eq(DAffine3::IDENTITY, 1e-6) {
            let mut blocks = [Block::ZERO; 3];
            let (grid, found) = (self.grid, self.grid.topology.find(coord));
            for (channel, block) in blocks.iter_mut().enumerate() {
                let field = grid.channels.get(channel).unwrap_or(&grid.channels[0]);
                *block = found.map_or(Block::ZERO, |found| field[found]);
                let active = found.map(|found| grid.active[found]).unwrap_or_default();
                active.fill_off(block, self.outside[channel]);
            }
            return blocks;
        }
        let corner = coord * 8;
        self.aligned_block(corner).unwrap_or_else(|| {
            let values: [Vec3A; VOXELS] =
                std::array::from_fn(|at| self.trilinear((corner + voxel_offset(at)).as_dvec3()));
            [0, 1, 2].map(|channel| Block::from_fn(|at| values[at][channel]))
        })
    }

    /// The same one axis at a time, if the points' axes are the grid's and the points lie close.
    fn aligned_block(&self, corner: IVec3) -> Option<[Block; 3]> {
        let (axes, channels) = (self.to_index.matrix3, &self.grid.channels[..]);
        if !axes.abs_diff_eq(DMat3::from_diagonal(axes.diagonal()), 1e-9) {
            return None;
        }
        let ((first, along), step) = (self.locate(corner.as_dvec3(), 0.0), axes.diagonal());
        let point = |at: usize| along + step.as_vec3a() * at as f32;
        let low = point(0).min(point(7)).floor();
        let mut patch = Patch::new(point(0).max(point(7)) - low, 2.0, self.outside)?;
        patch.fill(self.grid, first.wrapping_add(low.as_ivec3()), |value, block, voxel| {
            *value = value_of(channels, block, voxel);
        });
        let lattice = [0, 1, 2].map(|axis| std::array::from_fn(|at| (point(at) - low)[axis]));
        Some(patch.trilinear(lattice))
    }

    /// The first channels of this grid and of a `second`, by the quadratic B-spline, at points that
    /// are `offsets` from `origin`. Two grids on one lattice cost little more than one.
    pub fn smooth_blocks(
        &self,
        second: Option<&Self>,
        origin: DVec3,
        offsets: &[Block; 3],
    ) -> [Block; 2] {
        if let Some(second) = second.filter(|second| second.to_index != self.to_index) {
            return [self, second].map(|reader| reader.smooth_blocks(None, origin, offsets)[0]);
        }
        let ((first, along), axes) = (self.locate(origin, -0.5), self.to_index.matrix3.as_mat3());
        let (mut points, mut low, mut high) = ([Block::ZERO; 3], Vec3A::ZERO, Vec3A::ZERO);
        wide!(for (axis, points) in points.iter_mut().enumerate() {
            let ([x, y, z], row) = (offsets, axes.row(axis));
            points.update(|at, _| along[axis] + (row.x * x[at] + row.y * y[at] + row.z * z[at]));
            [low[axis], high[axis]] = points.range();
        });
        let (readers, low) = ([Some(self), second], low.floor());
        let outside = readers.map(|reader| reader.map_or(0.0, |reader| reader.outside.x));
        let Some(mut patch) = Patch::new(high - low, 3.0, outside) else {
            let point = |at: usize| {
                origin + DVec3::from(offsets.each_ref().map(|axis| f64::from(axis[at])))
            };
            return readers.map(|reader| match reader.cloned() {
                Some(mut reader) => Block::from_fn(|at| reader.smooth(point(at))),
                None => Block::ZERO,
            });
        };
        for (part, Self { grid, .. }) in readers.into_iter().flatten().enumerate() {
            let field = &grid.channels[0];
            patch.fill(grid, first.wrapping_add(low.as_ivec3()), |pair, block, voxel| {
                pair[part] = field[block][voxel];
            });
        }
        wide!(simd => patch.smooth(simd, &points, low))
    }
}

/// A grid of numbers gives the same in all three.
#[inline(always)]
fn value_of(channels: &[Field], block: usize, voxel: usize) -> Vec3A {
    match channels {
        [x, y, z] => Vec3A::new(x[block][voxel], y[block][voxel], z[block][voxel]),
        _ => Vec3A::splat(channels[0][block][voxel]),
    }
}

/// The weights of three voxels along each axis.
#[inline(always)]
fn spline(along: Vec3A) -> [Vec3A; 3] {
    let (before, after) = ((1.0 - along) * (1.0 - along) / 2.0, along * along / 2.0);
    [before, 1.0 - before - after, after]
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::grid::{Mask, OFFSETS, Topology, coords_within};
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
        let mut grid = |to_world| {
            let mut field =
                || (0..27).map(|_| Block::from_fn(|_| random.unit())).collect::<Field>();
            let mut grid = Grid::all_active("", to_world, &topology, field());
            grid.channels.extend([field(), field()]);
            grid.active[13] = Mask::from_fn(|voxel| voxel % 7 != 0);
            grid
        };
        let [own, twin, shifted] =
            [0.0, 0.0, 0.4].map(|shift| grid(DAffine3::from_translation(DVec3::splat(shift))));
        for (scale, turn) in
            [(0.3, 0.4), (1.0, 0.4), (5.0, 0.4), (0.3, 0.0), (-1.7, 0.0), (5.0, 0.0)]
        {
            let space = DAffine3::from_rotation_z(turn)
                * DAffine3::from_scale(DVec3::new(scale, 0.9 * scale, scale))
                * DAffine3::from_translation(DVec3::splat(-2.6));
            let (mut reader, origin) = (Reader::new(&own, space), DVec3::new(-3.3, -2.0, 0.5));
            let offsets = OFFSETS.map(|axis| Block::from_fn(|at| axis[at] + random.unit()));
            let plain = reader.block(IVec3::ZERO);
            for mut second in [&twin, &shifted].map(|grid| Reader::new(grid, space)) {
                let smooth = reader.smooth_blocks(Some(&second), origin, &offsets);
                for at in 0..VOXELS {
                    let point =
                        origin + DVec3::from(offsets.each_ref().map(|axis| f64::from(axis[at])));
                    assert!((smooth[0][at] - reader.smooth(point)).abs() < 1e-4);
                    assert!((smooth[1][at] - second.smooth(point)).abs() < 1e-4);
                    let whole = reader.trilinear(voxel_offset(at).as_dvec3());
                    assert!(whole.abs_diff_eq(plain.each_ref().map(|part| part[at]).into(), 1e-4));
                }
            }
        }
    }
}
