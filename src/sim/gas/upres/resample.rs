//! Prolongation and restriction between a coarse block and the leaves of its tile.

use glam::IVec3;

use crate::grid::{Block, Row, Topology, coords_within, voxel_index};
use crate::simd::wide;

/// Fine voxels along a tile at the greatest factor.
const MOST_SIDE: usize = 32;
/// A coarse block with one more voxel all round.
const PATCH: usize = 10;

/// A coarse field on one tile, by the quadratic B-spline, which has no crease and keeps the sum.
pub struct Prolongation {
    /// For each fine voxel along an axis: the first of its three coarse ones, and their weights.
    taps: Vec<(usize, [f32; 3])>,
    /// Already fine along y and z.
    planes: Box<[[[f32; MOST_SIDE]; MOST_SIDE]; PATCH]>,
    /// The value, if it is the same all over the tile.
    uniform: Option<f32>,
}

/// The weights of three samples, for a point that is `along` their spacing past the middle one.
pub fn spline_weights(along: f32) -> [f32; 3] {
    let (before, after) =
        (0.5 * (0.5 - along) * (0.5 - along), 0.5 * (0.5 + along) * (0.5 + along));
    [before, 1.0 - before - after, after]
}

impl Prolongation {
    pub fn new(factor: i32) -> Self {
        let tap = |fine: i32| {
            let along = ((fine % factor) as f32 + 0.5) / factor as f32 - 0.5;
            ((fine / factor) as usize, spline_weights(along))
        };
        let planes = Box::new([[[0.0; MOST_SIDE]; MOST_SIDE]; PATCH]);
        Self { taps: (0..8 * factor).map(tap).collect(), planes, uniform: None }
    }

    /// Where a neighbour is missing, the block's own edge stands in.
    pub fn load(&mut self, topology: &Topology, field: &[Block], block: usize) {
        let mut patch = [[[0.0; PATCH]; PATCH]; PATCH];
        for cell in coords_within(IVec3::new(-1, -1, 0), IVec3::new(8, 8, 0)) {
            let value = |z: i32| {
                let cell = cell.with_z(z);
                match topology.neighbour(block, cell >> 3) {
                    Some(found) => &field[found][voxel_index(cell)..],
                    None => &field[block][voxel_index(cell.clamp(IVec3::ZERO, IVec3::splat(7)))..],
                }
            };
            let line = &mut patch[(cell.x + 1) as usize][(cell.y + 1) as usize];
            line[1..9].copy_from_slice(&value(0)[..8]);
            (line[0], line[9]) = (value(-1)[0], value(8)[0]);
        }
        let values = patch.as_flattened().as_flattened();
        self.uniform = Some(values[0]).filter(|first| values.iter().all(|value| value == first));
        if self.uniform.is_some() {
            return;
        }
        // Each coarse voxel's weight in each fine one, so that a line is a sum of whole vectors.
        let mut basis = [[0.0; MOST_SIDE]; PATCH];
        for (fine, &(first, weights)) in self.taps.iter().enumerate() {
            (0..3).for_each(|tap| basis[first + tap][fine] = weights[tap]);
        }
        wide!(for (plane, coarse) in self.planes.iter_mut().zip(&patch) {
            let mut lines = [[0.0; MOST_SIDE]; PATCH];
            for (line, coarse) in lines.iter_mut().zip(coarse) {
                for (value, basis) in coarse.iter().zip(&basis) {
                    (0..MOST_SIDE).for_each(|z| line[z] += value * basis[z]);
                }
            }
            for (line, &(first, [a, b, c])) in plane.iter_mut().zip(&self.taps) {
                for z in 0..MOST_SIDE {
                    line[z] =
                        a * lines[first][z] + b * lines[first + 1][z] + c * lines[first + 2][z];
                }
            }
        });
    }

    /// The values on the leaf that is `offset` leaves from the tile's first.
    pub fn fill(&self, offset: IVec3, values: &mut Block) {
        if let Some(value) = self.uniform {
            return values.fill(value);
        }
        let [x, y, z] = offset.to_array().map(|leaves| leaves as usize);
        let planes = values.rows_mut().as_chunks_mut::<8>().0;
        wide!(for (rows, &(first, [a, b, c])) in planes.iter_mut().zip(&self.taps[8 * x..]) {
            for (line, row) in rows.iter_mut().enumerate() {
                let [low, middle, high]: [Row; 3] = std::array::from_fn(|tap| {
                    self.planes[first + tap][8 * y + line].as_chunks::<8>().0[z]
                });
                *row = std::array::from_fn(|z| a * low[z] + b * middle[z] + c * high[z]);
            }
        });
    }
}

/// Adds a leaf's part of the mean of each coarse voxel.
pub fn restrict(values: &Block, offset: IVec3, factor: i32, means: &mut Block) {
    let [xs, ys, zs] = offset.to_array().map(|leaves| {
        std::array::from_fn::<_, 8, _>(|at| ((8 * leaves + at as i32) / factor) as usize)
    });
    // A leaf reaches into at most four coarse voxels along an axis.
    let mut columns = [[[0.0; 8]; 4]; 4];
    wide!(for (row, values) in values.rows().iter().enumerate() {
        let sum = &mut columns[(xs[row / 8] - xs[0]) % 4][(ys[row % 8] - ys[0]) % 4];
        *sum = std::array::from_fn(|z| sum[z] + values[z]);
    });
    let share = 1.0 / factor.pow(3) as f32;
    for x in xs[0]..=xs[7] {
        for y in ys[0]..=ys[7] {
            for (z, sum) in zs.into_iter().zip(columns[x - xs[0]][y - ys[0]]) {
                means[x * 64 + y * 8 + z] += share * sum;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use glam::Vec3;

    use super::*;
    use crate::grid::voxel_offset;

    #[test]
    fn a_linear_field_is_exact_on_the_way_down_and_back() {
        let linear = |at: Vec3| at.dot(Vec3::new(0.5, -2.0, 1.25));
        let topology = Topology::new(coords_within(IVec3::NEG_ONE, IVec3::ONE).collect());
        let fill =
            |&coord: &IVec3| Block::from_fn(|at| linear((coord * 8 + voxel_offset(at)).as_vec3()));
        let field: Vec<Block> = topology.coords().iter().map(fill).collect();
        for factor in 2..=4 {
            let (mut prolongation, [mut fine, mut means]) =
                (Prolongation::new(factor), [Block::ZERO; 2]);
            prolongation.load(&topology, &field, 13);
            for offset in coords_within(IVec3::ZERO, IVec3::splat(factor - 1)) {
                prolongation.fill(offset, &mut fine);
                for (at, value) in fine.iter().enumerate() {
                    let centre = (offset * 8 + voxel_offset(at)).as_vec3() + 0.5;
                    assert!((value - linear(centre / factor as f32 - 0.5)).abs() < 1e-4);
                }
                restrict(&fine, offset, factor, &mut means);
            }
            assert!(means.iter().zip(field[13].iter()).all(|(a, b)| (a - b).abs() < 1e-4));
        }
    }
}
