//! Catmull-Rom interpolation of a grid's channels at once, clamped to the eight nearest voxels so
//! that it makes no new extremes.

use std::ops::Range;

use fearless_simd::{f32x4, f32x16, prelude::*};
use glam::{IVec3, Vec3};

use crate::frame::Grid;
use crate::grid::{Block, VOXELS, coords_within};
use crate::simd::wide;

pub const CHANNELS: usize = 4;
/// The most voxels that are copied out at once. Points that span more are taken in halves.
const LARGEST: f32 = 32_768.0;

pub type Samples = [[f32; CHANNELS]; VOXELS];

/// A dense copy of a box of some grids. Reuse it: it owns its buffer.
#[derive(Default)]
pub struct Tricubic {
    values: Vec<[f32; CHANNELS]>,
}

impl Tricubic {
    /// The channels of `grids`, one after another, at `points` that count from the voxel `origin`.
    /// Inactive voxels must hold 0.
    pub fn sample(
        &mut self,
        grids: &[&Grid],
        origin: IVec3,
        points: &[Block; 3],
        found: &mut Samples,
    ) {
        self.sample_some(grids, origin, points, 0..VOXELS, found);
    }

    fn sample_some(
        &mut self,
        grids: &[&Grid],
        origin: IVec3,
        points: &[Block; 3],
        some: Range<usize>,
        found: &mut Samples,
    ) {
        let ranges = points.each_ref().map(|axis| match some.len() {
            VOXELS => wide!(axis.range()),
            _ => (axis[some.clone()].iter())
                .fold([f32::MAX, f32::MIN], |[low, high], &at| [low.min(at), high.max(at)]),
        });
        let [low, high] = [0, 1].map(|end| Vec3::from(ranges.map(|range| range[end])).floor());
        let size = high - low + 4.0;
        if size.element_product() > LARGEST {
            let middle = some.start.midpoint(some.end);
            self.sample_some(grids, origin, points, some.start..middle, found);
            self.sample_some(grids, origin, points, middle..some.end, found);
        } else if self.load(grids, origin.saturating_add(low.as_ivec3() - 1), size.as_ivec3()) {
            self.interpolate((low, size.as_ivec3()), points, some, found);
        } else {
            found[some].fill([0.0; CHANNELS]);
        }
    }

    /// Returns whether any block has some of the box.
    fn load(&mut self, grids: &[&Grid], first: IVec3, size: IVec3) -> bool {
        let (skipped, mut channel, mut any) = (first & 7, 0, false);
        for grid in grids {
            for step in coords_within(IVec3::ZERO, (skipped + size - 1) >> 3) {
                let Some(block) = grid.topology.find((first >> 3) + step) else { continue };
                if !std::mem::replace(&mut any, true) {
                    self.values.clear();
                    self.values.resize(size.element_product() as usize, [0.0; CHANNELS]);
                }
                let corner = step * 8 - skipped;
                let (low, end) = (corner.max(IVec3::ZERO), (corner + 8).min(size));
                let along = (low.z - corner.z) as usize..(end.z - corner.z) as usize;
                for (field, channel) in grid.channels.iter().zip(channel..CHANNELS) {
                    let planes = field[block].planes();
                    for x in low.x..end.x {
                        for y in low.y..end.y {
                            let row = &planes[(x - corner.x) as usize][(y - corner.y) as usize];
                            let start = ((x * size.y + y) * size.z + low.z) as usize;
                            let values = self.values[start..].iter_mut().zip(&row[along.clone()]);
                            values.for_each(|(voxel, &value)| voxel[channel] = value);
                        }
                    }
                }
            }
            channel += grid.channels.len();
        }
        any
    }

    /// The box has `size` voxels, from the one below `low`.
    fn interpolate(
        &self,
        (low, size): (Vec3, IVec3),
        points: &[Block; 3],
        some: Range<usize>,
        found: &mut Samples,
    ) {
        let strides = [size.y * size.z, size.z, 1].map(|stride| stride as usize * CHANNELS);
        let ([plane, line, _], values) = (strides, self.values.as_flattened());
        let (mut starts, mut weights) = (Block::ZERO, [[Block::ZERO; 4]; 3]);
        wide!(simd => {
            for (axis, [a, b, c, d]) in weights.iter_mut().enumerate() {
                for chunk in some.start / 16..some.end.div_ceil(16) {
                    let place = chunk * 16..chunk * 16 + 16;
                    let point = f32x16::from_slice(simd, &points[axis][place.clone()]);
                    let t = point - point.floor();
                    let rest = -t + 1.0;
                    let (before, after) = (t * rest * rest * -0.5, t * t * rest * -0.5);
                    before.store_slice(&mut a[place.clone()]);
                    (rest - before * 2.0 + after).store_slice(&mut b[place.clone()]);
                    (t + before - after * 2.0).store_slice(&mut c[place.clone()]);
                    after.store_slice(&mut d[place.clone()]);
                    let start = f32x16::from_slice(simd, &starts[place.clone()]);
                    (start + (point.floor() - low[axis]) * strides[axis] as f32).store_slice(&mut starts[place]);
                }
            }
            let [along_x, along_y, along_z] = &weights;
            for at in some.clone() {
                let cube = &values[starts[at] as usize..][..3 * (plane + line) + 16];
                let mut sum = f32x16::splat(simd, 0.0);
                let (mut least, mut most) = (f32x16::splat(simd, f32::MAX), f32x16::splat(simd, f32::MIN));
                for x in 0..4 {
                    let mut layer = f32x16::splat(simd, 0.0);
                    for y in 0..4 {
                        let four = f32x16::from_slice(simd, &cube[x * plane + y * line..][..16]);
                        if (1..3).contains(&x) && (1..3).contains(&y) {
                            (least, most) = (least.min(four), most.max(four));
                        }
                        layer += four * along_y[y][at];
                    }
                    sum += layer * along_x[x][at];
                }
                let ([a, b, c, d], least, most) = (voxels(sum), voxels(least), voxels(most));
                let value = (a * along_z[0][at] + b * along_z[1][at]) + (c * along_z[2][at] + d * along_z[3][at]);
                found[at] = value.max(least[1].min(least[2])).min(most[1].max(most[2])).to_array();
            }
        });
    }
}

/// The four of a line along z.
#[inline(always)]
fn voxels<S: Simd>(line: f32x16<S>) -> [f32x4<S>; 4] {
    let (low, high) = line.split();
    let ((a, b), (c, d)) = (low.split(), high.split());
    [a, b, c, d]
}
