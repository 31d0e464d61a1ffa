//! Trilinear interpolation at 512 points at once.
//!
//! The voxels around the points are first copied into a small dense window, so that a point costs
//! four paired loads and no block look-up.

use glam::IVec3;

use super::{Block, SIDE, Topology, VOXELS};
use crate::simd::{max, min, wide};

/// Points near one block, and the values at their corners. Reuse it: it owns its buffers.
pub struct Window {
    block: usize,
    /// The voxels that the points touch, inclusive, counted from the block's first voxel.
    /// In z they are rounded out to whole rows.
    low: IVec3,
    high: IVec3,
    /// Where each point's lowest corner is in `values`.
    corners: [u32; VOXELS],
    fractions: [Block; 3],
    values: Vec<f32>,
    /// For each of a point's four x-y corners, the two values along z.
    pairs: [[[f32; 2]; VOXELS]; 4],
}

impl Window {
    /// How far points may lie from their own voxel; keeps window offsets exact in an f32.
    pub const REACH: f32 = 96.0;

    pub fn new() -> Box<Self> {
        Box::new(Self {
            block: 0,
            low: IVec3::ZERO,
            high: IVec3::ZERO,
            corners: [0; VOXELS],
            fractions: [Block::ZERO; 3],
            values: Vec::new(),
            pairs: [[[0.0; 2]; VOXELS]; 4],
        })
    }

    /// Puts a point `moves` voxels away from each voxel of `block`, within `limits`, which
    /// count from the block's first voxel.
    pub fn aim(&mut self, block: usize, moves: [&Block; 3], limits: [[f32; 2]; 3]) {
        self.block = block;
        wide!({
            let mut floors = [Block::ZERO; 3];
            for axis in 0..3 {
                let [first, last] =
                    limits[axis].map(|limit| limit.clamp(-Self::REACH, Self::REACH));
                let (floor, fraction) = (&mut floors[axis], &mut self.fractions[axis]);
                for voxel in 0..VOXELS {
                    let at = min(max(OFFSETS[axis][voxel] + moves[axis][voxel], first), last);
                    floor[voxel] = at.floor();
                    fraction[voxel] = at - floor[voxel];
                }
                let [lowest, highest] = floor.range();
                (self.low[axis], self.high[axis]) = (lowest as i32, highest as i32 + 1);
            }
            self.low.z &= !7;
            self.high.z |= 7;
            let strides = self.strides().as_vec3();
            // Adding 2^23 leaves a whole number in an f32's mantissa: a cast that vectorises.
            let base = 8_388_608.0 - self.low.as_vec3().dot(strides);
            let [x, y, z] = &floors;
            for voxel in 0..VOXELS {
                let offset = x[voxel] * strides.x + y[voxel] * strides.y + z[voxel] + base;
                self.corners[voxel] = offset.to_bits() & 0x7F_FFFF;
            }
        });
    }

    /// The field at each point; `outside` stands in where no block is.
    pub fn sample(&mut self, topology: &Topology, field: &[Block], outside: f32) -> Block {
        wide!({
            self.copy_voxels(topology, field, outside);
            self.gather();
            let [tx, ty, tz] = &self.fractions;
            let [p00, p01, p10, p11] = &self.pairs;
            let lerp = |from: f32, to: f32, along: f32| from + (to - from) * along;
            let mut sampled = Block::ZERO;
            for point in 0..VOXELS {
                let along_z = |pair: [f32; 2]| lerp(pair[0], pair[1], tz[point]);
                let near = lerp(along_z(p00[point]), along_z(p01[point]), ty[point]);
                let far = lerp(along_z(p10[point]), along_z(p11[point]), ty[point]);
                sampled[point] = lerp(near, far, tx[point]);
            }
            sampled
        })
    }

    /// The least and the greatest of the eight values around each point.
    pub fn extremes(&mut self, topology: &Topology, field: &[Block], outside: f32) -> [Block; 2] {
        wide!({
            self.copy_voxels(topology, field, outside);
            self.gather();
            let [p00, p01, p10, p11] = &self.pairs;
            let mut extremes = [Block::ZERO; 2];
            for point in 0..VOXELS {
                let ([a, b], [c, d], [e, f], [g, h]) =
                    (p00[point], p01[point], p10[point], p11[point]);
                extremes[0][point] = min(min(min(a, b), min(c, d)), min(min(e, f), min(g, h)));
                extremes[1][point] = max(max(max(a, b), max(c, d)), max(max(e, f), max(g, h)));
            }
            extremes
        })
    }

    #[inline(always)]
    fn strides(&self) -> IVec3 {
        let size = self.high - self.low + 1;
        IVec3::new(size.y * size.z, size.z, 1)
    }

    #[inline(always)]
    fn copy_voxels(&mut self, topology: &Topology, field: &[Block], outside: f32) {
        let (low, high, strides) = (self.low, self.high, self.strides());
        let length = ((high.x - low.x + 1) * strides.x) as usize;
        if self.values.len() < length {
            self.values.resize(length, 0.0);
        }
        let rows = self.values.as_chunks_mut::<8>().0;
        let (x_rows, y_rows) = (strides.x as usize / 8, strides.y as usize / 8);
        for offset in super::coords_within(low >> 3, high >> 3) {
            let origin = offset * SIDE;
            let (first, last) = (low.max(origin), high.min(origin + 7));
            let source = topology.neighbour(self.block, offset).map(|found| field[found].rows());
            let mut line = (first - low).dot(strides) as usize / 8;
            let across = (first.y & 7) as usize..(last.y & 7) as usize + 1;
            for x in (first.x & 7) as usize..(last.x & 7) as usize + 1 {
                for (step, y) in across.clone().enumerate() {
                    rows[line + step * y_rows] =
                        source.map_or([outside; 8], |source| source[x * 8 + y]);
                }
                line += x_rows;
            }
        }
    }

    #[inline(always)]
    fn gather(&mut self) {
        let strides = self.strides();
        let (x, y) = (strides.x as usize, strides.y as usize);
        // Equal lengths let one bounds check serve all four loads.
        let length = self.values.len() - x - y;
        let lines = [0, y, x, x + y].map(|start| &self.values[start..][..length]);
        for (point, &corner) in self.corners.iter().enumerate() {
            for (pairs, line) in self.pairs.iter_mut().zip(lines) {
                pairs[point].copy_from_slice(&line[corner as usize..corner as usize + 2]);
            }
        }
    }
}

/// Each voxel's offset in its block, by axis.
pub static OFFSETS: [Block; 3] = {
    let mut offsets = [Block::ZERO; 3];
    let mut voxel = 0;
    while voxel < VOXELS {
        offsets[0].0[voxel] = (voxel / 64) as f32;
        offsets[1].0[voxel] = (voxel / 8 % 8) as f32;
        offsets[2].0[voxel] = (voxel % 8) as f32;
        voxel += 1;
    }
    offsets
};

#[cfg(test)]
mod tests {
    use glam::Vec3;

    use super::*;
    use crate::grid::{coords_within, voxel_offset};
    use crate::math::random::Random;

    #[test]
    fn a_linear_field_is_reproduced_at_any_distance() {
        let linear = |at: Vec3| at.dot(Vec3::new(0.5, -2.0, 1.25));
        let topology = Topology::new(coords_within(IVec3::splat(-4), IVec3::splat(4)).collect());
        let fill = |coord: &IVec3| {
            Block::from_fn(|voxel| linear((coord * SIDE + voxel_offset(voxel)).as_vec3()))
        };
        let field: Vec<Block> = topology.coords().iter().map(fill).collect();
        let (mut window, mut random) = (Window::new(), Random::keyed(&[2]));
        for reach in [0.0, 0.7, 30.0, 5.0] {
            let moves = [(); 3].map(|()| Block::from_fn(|_| (2.0 * random.unit() - 1.0) * reach));
            window.aim(topology.find(IVec3::ZERO).unwrap(), moves.each_ref(), [[-99.0, 99.0]; 3]);
            let sampled = window.sample(&topology, &field, f32::NAN);
            let [least, greatest] = window.extremes(&topology, &field, f32::NAN);
            for voxel in 0..VOXELS {
                let at = voxel_offset(voxel).as_vec3()
                    + Vec3::from(moves.each_ref().map(|block| block[voxel]));
                assert!((sampled[voxel] - linear(at)).abs() < 1e-4);
                assert_eq!(least[voxel], linear(at.floor()) - 2.0);
                assert_eq!(greatest[voxel], linear(at.floor()) + 1.75);
            }
        }
    }
}
