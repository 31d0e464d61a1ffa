//! Counts, sums and bounds of a grid's active values.

use glam::{BVec3, DAffine3, DVec3, IVec3};

use crate::frame::Grid;
use crate::grid::{SIDE, VOXELS};

/// Of the box that holds these two voxels whole, in metres.
pub fn corners([low, high]: [IVec3; 2], index_to_world: &DAffine3) -> [DVec3; 8] {
    std::array::from_fn(|at| {
        let is_high = BVec3::from([4, 2, 1].map(|bit| at & bit != 0));
        let index = DVec3::select(is_high, high.as_dvec3() + 0.5, low.as_dvec3() - 0.5);
        index_to_world.transform_point3(index)
    })
}

pub struct Summary {
    /// Voxels, those inside active tiles included.
    pub active: u64,
    /// The lowest and highest active voxel, inclusive.
    pub bounds: Option<[IVec3; 2]>,
}

impl Summary {
    pub fn of(grid: &Grid) -> Self {
        let blocks = grid.topology.coords().iter().zip(&grid.active).filter_map(|(coord, mask)| {
            Some((mask.count() as u64, mask.bounds()?.map(|offset| coord * SIDE + offset)))
        });
        let tiles =
            grid.tiles.iter().filter(|tile| tile.active).map(|tile| {
                ((tile.side as u64).pow(3), [tile.origin, tile.origin + (tile.side - 1)])
            });
        let mut summary = Self { active: 0, bounds: None };
        for (count, [low, high]) in blocks.chain(tiles) {
            let [lowest, highest] = summary.bounds.unwrap_or([low, high]);
            summary.bounds = Some([lowest.min(low), highest.max(high)]);
            summary.active += count;
        }
        summary
    }

    /// Each active value of one channel, with the number of voxels that it fills.
    fn values(grid: &Grid, channel: usize) -> impl Iterator<Item = (f64, f64)> {
        let voxels = grid.channels[channel].iter().zip(&grid.active).flat_map(|(block, mask)| {
            (0..VOXELS).filter(|&voxel| mask.get(voxel)).map(|voxel| (block[voxel].into(), 1.0))
        });
        let tiles = grid.tiles.iter().filter(|tile| tile.active);
        voxels.chain(
            tiles.map(move |tile| (tile.value[channel].into(), (tile.side as u64).pow(3) as f64)),
        )
    }

    pub fn sum(grid: &Grid, channel: usize) -> f64 {
        Self::values(grid, channel).fold(0.0, |sum, (value, voxels)| sum + value * voxels)
    }
}
