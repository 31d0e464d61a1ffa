//! Catmull-Rom interpolation of all the fine fields at once, clamped to the eight nearest voxels
//! so that it makes no new extremes.

use fearless_simd::{f32x16, prelude::*};
use glam::IVec3;

use super::leaf::{FIELDS, FineFields, Voxels};
use crate::grid::{Block, VOXELS, coords_within};
use crate::simd::wide;

/// A dense copy of a box of the fine fields, in their stored units. Reuse it: it owns its buffers.
#[derive(Default)]
pub struct Tricubic {
    low: IVec3,
    size: IVec3,
    values: Vec<[f32; FIELDS]>,
}

impl Tricubic {
    /// Copies the voxels from `low` to `high`, inclusive. Returns whether any leaf has some of them.
    pub fn load(&mut self, fields: &FineFields, factor: i32, [low, high]: [IVec3; 2]) -> bool {
        let (low, high) = (low.with_z(low.z & !7), high.with_z(high.z | 7));
        (self.low, self.size) = (low, high - low + 1);
        let count = self.size.element_product() as usize;
        if self.values.len() < count {
            self.values.resize(count, [0.0; FIELDS]);
        }
        let (mut voxels, mut any) = ([[0.0; FIELDS]; VOXELS], false);
        let (rows, size) = (self.values.as_chunks_mut::<8>().0, self.size);
        for coord in coords_within(low >> 3, high >> 3) {
            let leaf = fields.leaf(coord, factor);
            leaf.inspect(|leaf| leaf.decode(&mut voxels));
            any |= leaf.is_some();
            let (first, last) = (low.max(coord * 8), high.min(coord * 8 + 7));
            let source = voxels.as_chunks::<8>().0;
            wide!(for x in first.x..last.x + 1 {
                for y in first.y..last.y + 1 {
                    let start = ((x - low.x) * size.y + y - low.y) * size.z + first.z - low.z;
                    rows[start as usize / 8] = match leaf {
                        Some(_) => source[((x & 7) * 8 + (y & 7)) as usize],
                        None => [[0.0; FIELDS]; 8],
                    };
                }
            });
        }
        any
    }

    /// The fields at `points`, which count from the voxel `origin`. Each needs one loaded voxel
    /// below it and two above.
    pub fn sample(&self, origin: IVec3, points: &[Block; 3], sampled: &mut Voxels) {
        let strides = [self.size.y * self.size.z, self.size.z, 1];
        let [x_stride, y_stride, _] = strides.map(|stride| stride as usize * FIELDS);
        let (shift, values) = (origin - self.low - 1, self.values.as_flattened());
        let (mut starts, mut weights) = ([0; VOXELS], [[Block::ZERO; 4]; 3]);
        wide!(simd => {
            for (axis, [a, b, c, d]) in weights.iter_mut().enumerate() {
                for (chunk, points) in points[axis].as_chunks::<16>().0.iter().enumerate() {
                    let point = f32x16::load_array_ref(simd, points);
                    let (t, place) = (point - point.floor(), chunk * 16..chunk * 16 + 16);
                    let rest = -t + 1.0;
                    let (before, after) = (t * rest * rest * -0.5, t * t * rest * -0.5);
                    before.store_slice(&mut a[place.clone()]);
                    (rest - before * 2.0 + after).store_slice(&mut b[place.clone()]);
                    (t + before - after * 2.0).store_slice(&mut c[place.clone()]);
                    after.store_slice(&mut d[place.clone()]);
                    let floors = point.floor().to_int::<fearless_simd::i32x16<_>>().to_array();
                    for (start, floor) in starts[place].iter_mut().zip(floors) {
                        *start += (floor + shift[axis]) * strides[axis];
                    }
                }
            }
            let [along_x, along_y, along_z] = &weights;
            for (at, sampled) in sampled.iter_mut().enumerate() {
                let cube = &values[starts[at] as usize * FIELDS..][..3 * (x_stride + y_stride) + 16];
                let mut sum = f32x16::splat(simd, 0.0);
                let (mut least, mut greatest) = (f32x16::splat(simd, f32::MAX), f32x16::splat(simd, f32::MIN));
                for x in 0..4 {
                    let plane = &cube[x * x_stride..][..3 * y_stride + 16];
                    let mut lines = [sum; 4];
                    for y in 0..4 {
                        lines[y] = f32x16::from_slice(simd, &plane[y * y_stride..][..16]);
                    }
                    let [a, b, c, d] = lines;
                    if x == 1 || x == 2 {
                        (least, greatest) = (least.min(b.min(c)), greatest.max(b.max(c)));
                    }
                    sum += ((a * along_y[0][at] + b * along_y[1][at]) + (c * along_y[2][at] + d * along_y[3][at]))
                        * along_x[x][at];
                }
                let [a, b, c, d] = quarters(sum);
                let value = (a * along_z[0][at] + b * along_z[1][at]) + (c * along_z[2][at] + d * along_z[3][at]);
                let (least, greatest) = (quarters(least), quarters(greatest));
                *sampled = value.max(least[1].min(least[2])).min(greatest[1].max(greatest[2])).to_array();
            }
        });
    }
}

/// The four voxels of a line along z.
#[inline(always)]
fn quarters<S: Simd>(line: f32x16<S>) -> [fearless_simd::f32x4<S>; 4] {
    let (low, high) = line.split();
    let ((a, b), (c, d)) = (low.split(), high.split());
    [a, b, c, d]
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use glam::Vec3;

    use super::super::leaf::{Leaf, leaf_offset};
    use super::*;
    use crate::grid::{OFFSETS, Topology, voxel_offset};
    use crate::math::random::Random;

    #[test]
    fn a_rising_quadratic_is_exact_and_a_step_does_not_ring() {
        // Whole numbers under 2048, which halves hold exactly.
        let exact =
            |at: Vec3| [at.x * at.x + at.y * at.z, 3.0 * at.z * at.z, at.y, f32::from(at.x > 7.5)];
        let leaf = |number: usize| {
            let voxel =
                |at: usize| exact((leaf_offset(number, 2) * 8 + voxel_offset(at)).as_vec3());
            let mut leaf = Box::<Leaf>::default();
            leaf.write(&[0, 1, 2, 3].map(|field| Block::from_fn(|at| voxel(at)[field])), [1.0; 4]);
            Some(leaf)
        };
        let topology = Arc::new(Topology::new(vec![IVec3::ZERO]));
        let fields = FineFields {
            topology,
            tiles: vec![(0..8).map(leaf).collect()],
            units: [1.0; 4],
            faint: [0.0; 4],
        };
        let (mut window, mut random) = (Tricubic::default(), Random::keyed(&[3]));
        assert!(window.load(&fields, 2, [IVec3::ONE, IVec3::splat(15)]));
        let points = OFFSETS.map(|axis| Block::from_fn(|at| axis[at] + 3.0 * random.unit() - 1.0));
        let mut sampled = [[0.0; FIELDS]; VOXELS];
        window.sample(IVec3::splat(3), &points, &mut sampled);
        for (at, found) in sampled.iter().enumerate() {
            let wanted = exact(Vec3::from(points.each_ref().map(|axis| axis[at])) + 3.0);
            assert!(
                (0..3).all(|field| (found[field] - wanted[field]).abs() < 1e-3),
                "{found:?} {wanted:?}"
            );
            assert!((0.0..=1.0).contains(&found[3]));
        }
    }
}
