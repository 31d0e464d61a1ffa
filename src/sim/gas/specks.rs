//! Small things that stop light, drawn into a grid of extinction: grains, and the puffs of a trail.

use std::sync::Arc;

use glam::{IVec3, Vec3};
use rayon::prelude::*;

use super::Gas;
use crate::frame::Grid;
use crate::grid::{Block, Mask, Topology, coords_within};

/// In voxels. A wider speck is drawn this wide.
const WIDEST: f32 = 8.0;

#[derive(Clone, Copy)]
pub struct Speck {
    pub position: Vec3,
    /// In metres. It is drawn with at least a voxel's.
    pub radius: f32,
    /// Its cross-section, in m².
    pub extinction: f32,
}

impl Gas {
    /// Adds the specks that are within the bounds to a grid with `factor` voxels along each of the gas's.
    pub fn with_specks(&self, grid: Grid, specks: &[Speck], factor: i32) -> Grid {
        let [first, last] = self.domain.cells_from(IVec3::ZERO);
        added(grid, specks, [first * factor, (last + 1) * factor - 1])
    }
}

/// The grid with a tent for each speck, whose integral is the speck's extinction. It stays within
/// the first and the last of the `cells`.
fn added(grid: Grid, specks: &[Speck], cells: [IVec3; 2]) -> Grid {
    if specks.is_empty() {
        return grid;
    }
    let (to_index, voxel) =
        (grid.index_to_world.inverse(), grid.index_to_world.matrix3.x_axis.length() as f32);
    // Its first and last voxel, its centre from the first, and its radius.
    let footprint = |speck: &Speck| {
        let (centre, radius) = (
            to_index.transform_point3(speck.position.into()),
            (speck.radius / voxel).clamp(1.0, WIDEST),
        );
        let first = (centre - f64::from(radius)).floor().as_ivec3() + 1;
        let last = (centre + f64::from(radius)).floor().as_ivec3();
        let nearest = centre.round().as_ivec3();
        let is_inside = nearest.clamp(cells[0], cells[1]) == nearest;
        let (first, last) =
            (first.max(cells[0]), if is_inside { last.min(cells[1]) } else { IVec3::MIN });
        ([first, last], (centre - first.as_dvec3()).as_vec3(), radius)
    };
    let touched = specks.par_iter().enumerate().flat_map_iter(|(number, speck)| {
        let ([first, last], ..) = footprint(speck);
        coords_within(first >> 3, last >> 3).map(move |coord| (coord.to_array(), number as u32))
    });
    let mut touched: Vec<([i32; 3], u32)> = touched.collect();
    touched.par_sort_unstable();
    let coords = touched.chunk_by(|a, b| a.0 == b.0).map(|run| IVec3::from(run[0].0));
    let topology = Topology::new(coords.chain(grid.topology.coords().iter().copied()).collect());
    let blocks = (0..topology.len()).into_par_iter().map(|block| {
        let coord = topology.coords()[block];
        let found = grid.topology.find(coord);
        let mut values = found.map_or(Block::ZERO, |found| grid.channels[0][found]);
        let start = touched.partition_point(|entry| entry.0 < coord.to_array());
        for (_, number) in touched[start..].iter().take_while(|entry| entry.0 == coord.to_array()) {
            let speck = &specks[*number as usize];
            let ([first, last], centre, radius) = footprint(speck);
            let tent = |axis: usize, at: i32| {
                (radius - ((at - first[axis]) as f32 - centre[axis]).abs()).max(0.0)
            };
            let sums = [0, 1, 2]
                .map(|axis| (first[axis]..=last[axis]).map(|at| tent(axis, at)).sum::<f32>());
            let scale = speck.extinction / (Vec3::from(sums) * voxel).element_product();
            for cell in coords_within(first.max(coord * 8), last.min(coord * 8 + 7)) {
                values[crate::grid::voxel_index(cell)] +=
                    scale * tent(0, cell.x) * tent(1, cell.y) * tent(2, cell.z);
            }
        }
        let active = found.map_or(Mask::default(), |found| grid.active[found]);
        (values, active.or(Mask::from_fn(|at| values[at] > 0.0)))
    });
    let (mut values, mut active) = (Vec::new(), Vec::new());
    blocks.unzip_into_vecs(&mut values, &mut active);
    Grid { topology: Arc::new(topology), active, channels: vec![values], ..grid }
}

#[cfg(test)]
mod tests {
    use glam::{DAffine3, DVec3};

    use super::*;
    use crate::math::random::Random;
    use crate::par;

    #[test]
    fn specks_of_any_size_keep_their_cross_section_within_the_bounds() {
        let mut random = Random::keyed(&[8]);
        let mut speck = || {
            let position = Vec3::from([(); 3].map(|()| 2.0 * random.unit() - 1.0));
            Speck { position, radius: 0.6 * random.unit() * random.unit(), extinction: 0.01 }
        };
        let specks: Vec<Speck> = (0..200).map(|_| speck()).collect();
        let empty =
            Grid { index_to_world: DAffine3::from_scale(DVec3::splat(0.05)), ..Grid::empty(1) };
        // The specks fill the box from -1 to 1, and these cells leave out those under z = -0.025.
        let cells = [IVec3::new(-20, -20, 0), IVec3::splat(20)];
        let grid = added(added(empty, &specks[..50], cells), &specks[50..], cells);
        let due = 0.01 * specks.iter().filter(|speck| speck.position.z > -0.025).count() as f64;
        assert!(grid.topology.coords().iter().all(|coord| coord.z >= 0));
        let total = par::sum(grid.channels[0].par_iter().map(Block::sum)) * 0.05 * 0.05 * 0.05;
        assert!((total - due).abs() < 1e-4, "{total}");
    }
}
