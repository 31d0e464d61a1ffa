//! Trilinear interpolation at 512 points at once.
//!
//! The voxels around the points are first copied into a small dense window, so that a point costs
//! four paired loads and no block look-up.

use fearless_simd::{f32x16, prelude::*};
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
    floors: [Block; 3],
    fractions: [Block; 3],
    /// Whole blocks only for their alignment.
    values: Vec<Block>,
    /// For each of a point's four x-y corners, the two values along z.
    /// The spare entries keep the four from sharing cache sets.
    pairs: [[[f32; 2]; VOXELS + 8]; 4],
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
            floors: [Block::ZERO; 3],
            fractions: [Block::ZERO; 3],
            values: Vec::new(),
            pairs: [[[0.0; 2]; VOXELS + 8]; 4],
        })
    }

    /// Puts a point `moves` voxels away from each voxel of `block`, within `limits`, which
    /// count from the block's first voxel.
    pub fn aim(&mut self, block: usize, moves: [&Block; 3], limits: [[f32; 2]; 3]) {
        self.block = block;
        wide!(simd => {
            for axis in 0..3 {
                let first = f32x16::splat(simd, limits[axis][0].clamp(-Self::REACH, Self::REACH));
                let last = f32x16::splat(simd, limits[axis][1].clamp(-Self::REACH, Self::REACH));
                let (mut lowest, mut highest) = (last.floor(), first.floor());
                let (starts, moves) = (lanes(&OFFSETS[axis]), lanes(moves[axis]));
                for chunk in 0..VOXELS / 16 {
                    let at = f32x16::load_array(simd, starts[chunk]) + f32x16::load_array(simd, moves[chunk]);
                    let at = at.max(first).min(last);
                    let floor = at.floor();
                    floor.store_slice(&mut self.floors[axis][chunk * 16..][..16]);
                    (at - floor).store_slice(&mut self.fractions[axis][chunk * 16..][..16]);
                    (lowest, highest) = (lowest.min(floor), highest.max(floor));
                }
                self.low[axis] = lowest.reduce_min() as i32;
                self.high[axis] = highest.reduce_max() as i32 + 1;
            }
            self.low.z &= !7;
            self.high.z |= 7;
            let strides = self.strides().as_vec3();
            // Adding 2^23 leaves a whole number in an f32's mantissa: a cast that vectorises.
            let base = 8_388_608.0 - self.low.as_vec3().dot(strides);
            let [x, y, z] = &self.floors;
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
        if self.values.len() * VOXELS < length {
            self.values.resize(length.div_ceil(VOXELS), Block::ZERO);
        }
        let missing = [[outside; 8]; 8];
        let rows: &mut [[f32; 8]] = bytemuck::cast_slice_mut(&mut self.values);
        let (x_rows, y_rows) = (strides.x as usize / 8, strides.y as usize / 8);
        for offset in super::coords_within(low >> 3, high >> 3) {
            let origin = offset * SIDE;
            let (first, last) = (low.max(origin), high.min(origin + 7));
            let source = topology.neighbour(self.block, offset).map(|found| field[found].rows());
            let mut line = (first - low).dot(strides) as usize / 8;
            let (start, count) = ((first.y & 7) as usize, (last.y - first.y) as usize + 1);
            for x in (first.x & 7) as usize..(last.x & 7) as usize + 1 {
                let from = source.map_or(&missing[..], |source| &source[x * 8..][..8]);
                for (step, row) in from[start..][..count].iter().enumerate() {
                    rows[line + step * y_rows] = *row;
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
        let values: &[f32] = bytemuck::cast_slice(&self.values);
        let length = values.len() - x - y;
        let lines = [
            &values[..length],
            &values[y..][..length],
            &values[x..][..length],
            &values[x + y..][..length],
        ];
        for (point, &corner) in self.corners.iter().enumerate() {
            for (pairs, line) in self.pairs.iter_mut().zip(&lines) {
                pairs[point].copy_from_slice(&line[corner as usize..corner as usize + 2]);
            }
        }
    }
}

#[inline(always)]
fn lanes(block: &Block) -> &[[f32; 16]; VOXELS / 16] {
    bytemuck::cast_ref(block)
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
