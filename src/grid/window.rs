//! Trilinear interpolation at 512 points at once.
//!
//! The voxels around the points are first copied into a small dense window. The points of a row
//! that have moved by the same whole number of voxels then share eight plain vector loads, and in
//! a smooth flow that is most of them.

use fearless_simd::{f32x8, f32x16, prelude::*, u32x8};
use glam::IVec3;

use super::{Block, SIDE, Topology, VOXELS};
use crate::simd::{lerp, wide};

/// Spare values at each end of the window, which the loads of a row may run into.
const PADDING: usize = 16;

/// Points near one block, and the values at their corners. Reuse it: it owns its buffers.
pub struct Window {
    block: usize,
    /// The voxels that the points touch, inclusive, counted from the block's first voxel.
    /// In z they are rounded out to whole rows.
    low: IVec3,
    high: IVec3,
    /// Where in `values` each point's lowest corner is, less the point's place in its row.
    starts: [u32; VOXELS],
    floors: [Block; 3],
    fractions: [Block; 3],
    /// Whole blocks only for their alignment.
    values: Vec<Block>,
}

impl Window {
    /// How far points may lie from their own voxel; keeps window offsets exact in an f32.
    pub const REACH: f32 = 96.0;

    pub fn new() -> Box<Self> {
        Box::new(Self {
            block: 0,
            low: IVec3::ZERO,
            high: IVec3::ZERO,
            starts: [0; VOXELS],
            floors: [Block::ZERO; 3],
            fractions: [Block::ZERO; 3],
            values: Vec::new(),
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
            let base = 8_388_608.0 + PADDING as f32 - self.low.as_vec3().dot(strides);
            let [x, y, z] = &self.floors;
            for voxel in 0..VOXELS {
                let offset = x[voxel] * strides.x + y[voxel] * strides.y + (z[voxel] - OFFSETS[2][voxel]) + base;
                self.starts[voxel] = offset.to_bits() & 0x7F_FFFF;
            }
        });
    }

    /// Copies the voxels around the points; `outside` stands in where no block is.
    pub fn load(&mut self, topology: &Topology, field: &[Block], outside: f32) {
        topology.prefetch_after(field, self.block);
        wide!(self.copy_voxels(topology, field, outside));
    }

    /// Whether some of the voxels around the points are in no block.
    pub fn overhangs(&self, topology: &Topology) -> bool {
        let mut offsets = super::coords_within(self.low >> 3, self.high >> 3);
        offsets.any(|offset| topology.neighbour(self.block, offset).is_none())
    }

    /// The loaded field at each point.
    pub fn sample(&self, sampled: &mut Block) {
        wide!(simd => {
            let lines = self.lines();
            for (row, sampled) in sampled.rows_mut().iter_mut().enumerate() {
                *sampled = self.interpolate(row, self.corners(simd, &lines, row)).to_array();
            }
        });
    }

    /// The same, with the least and the greatest of the eight values around each point.
    pub fn sample_with_extremes(&self, [sampled, least, greatest]: [&mut Block; 3]) {
        wide!(simd => {
            let lines = self.lines();
            for row in 0..64 {
                let corners = self.corners(simd, &lines, row);
                let [a, b, c, d, e, f, g, h] = corners;
                least.rows_mut()[row] = a.min(b).min(c.min(d)).min(e.min(f).min(g.min(h))).to_array();
                greatest.rows_mut()[row] = a.max(b).max(c.max(d)).max(e.max(f).max(g.max(h))).to_array();
                sampled.rows_mut()[row] = self.interpolate(row, corners).to_array();
            }
        });
    }

    #[inline(always)]
    fn interpolate<S: Simd>(
        &self,
        row: usize,
        [a, b, c, d, e, f, g, h]: [f32x8<S>; 8],
    ) -> f32x8<S> {
        let x = f32x8::load_array_ref(a.simd, &self.fractions[0].rows()[row]);
        let y = f32x8::load_array_ref(a.simd, &self.fractions[1].rows()[row]);
        let z = f32x8::load_array_ref(a.simd, &self.fractions[2].rows()[row]);
        lerp(lerp(lerp(a, b, z), lerp(c, d, z), y), lerp(lerp(e, f, z), lerp(g, h, z), y), x)
    }

    #[inline(always)]
    fn strides(&self) -> IVec3 {
        let size = self.high - self.low + 1;
        IVec3::new(size.y * size.z, size.z, 1)
    }

    #[inline(always)]
    fn copy_voxels(&mut self, topology: &Topology, field: &[Block], outside: f32) {
        let (low, high, strides) = (self.low, self.high, self.strides());
        let length = ((high.x - low.x + 1) * strides.x) as usize + 2 * PADDING;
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
            let mut line = ((first - low).dot(strides) as usize + PADDING) / 8;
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

    /// The window from each of a cell's four x-y corners on. Equal lengths let one bounds check
    /// serve them all.
    #[inline(always)]
    fn lines(&self) -> [&[f32]; 4] {
        let strides = self.strides();
        let (x, y) = (strides.x as usize, strides.y as usize);
        let values: &[f32] = bytemuck::cast_slice(&self.values);
        let length = values.len() - x - y;
        [
            &values[..length],
            &values[y..][..length],
            &values[x..][..length],
            &values[x + y..][..length],
        ]
    }

    /// The eight values around each point of a row, with z fastest.
    #[inline(always)]
    fn corners<S: Simd>(&self, simd: S, lines: &[&[f32]; 4], row: usize) -> [f32x8<S>; 8] {
        let starts = &self.starts.as_chunks::<8>().0[row];
        let wanted = u32x8::load_array_ref(simd, starts);
        let mut corners = cells_from(simd, lines, starts[0]);
        let mut left = wanted.simd_eq(starts[0]).to_bitmask() ^ 0xFF;
        while left != 0 {
            let start = starts[left.trailing_zeros() as usize % 8];
            let (served, found) = (wanted.simd_eq(start), cells_from(simd, lines, start));
            for corner in 0..8 {
                corners[corner] = served.select(found[corner], corners[corner]);
            }
            left &= !served.to_bitmask();
        }
        corners
    }
}

/// The corners of eight cells that follow each other along z.
#[inline(always)]
fn cells_from<S: Simd>(simd: S, lines: &[&[f32]; 4], start: u32) -> [f32x8<S>; 8] {
    let mut corners = [f32x8::splat(simd, 0.0); 8];
    for line in 0..4 {
        let values = &lines[line][start as usize..start as usize + 9];
        corners[2 * line] = f32x8::from_slice(simd, &values[..8]);
        corners[2 * line + 1] = f32x8::from_slice(simd, &values[1..]);
    }
    corners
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
            window.load(&topology, &field, f32::NAN);
            let [mut plain, mut sampled, mut least, mut greatest] = [Block::ZERO; 4];
            window.sample(&mut plain);
            window.sample_with_extremes([&mut sampled, &mut least, &mut greatest]);
            assert_eq!(plain, sampled);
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
