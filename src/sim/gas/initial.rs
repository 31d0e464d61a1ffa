//! Starting from the `density`, `temperature` and `vel` of a file, at any voxel size and placement.

use std::collections::HashMap;

use glam::{DAffine3, DVec3, IVec3};
use rayon::prelude::*;

use super::Gas;
use super::advect::by_block;
use super::flamelet::all_mixed;
use crate::error::Result;
use crate::frame::{Grid, Tile};
use crate::grid::{Block, Field, SIDE, Side, coords_within, voxel_index, voxel_offset};
use crate::scene::simulation::COLDEST;

impl Gas {
    pub(super) fn start_from(&mut self, grids: &[Grid], time: f64) -> Result<()> {
        let find = |names: &[&str], channels: usize| {
            grids
                .iter()
                .find(|grid| names.contains(&grid.name.as_str()) && grid.channels.len() == channels)
        };
        let (density, temperature) = (find(&["density"], 1), find(&["temperature"], 1));
        let velocity = find(&["vel", "velocity", "v"], 3);
        if !self.domain.dense {
            let used = [density, temperature, velocity].into_iter().flatten();
            let boxes = used
                .flat_map(|grid| extents(grid, DAffine3::IDENTITY))
                .map(|corners| self.domain.blocks_over(self.domain.cells_around(corners)));
            self.activate(boxes.collect(), time)?;
        }

        if let Some(grid) = density {
            self.state.smoke = self.resample(grid, 0, 0.0, |extinction| extinction.max(0.0));
            self.state.fit_dyes();
        }
        if let Some(grid) = temperature {
            // Fog volumes hold 0 where there is nothing.
            let thermal = self.thermal;
            let overheat =
                |kelvin| if kelvin >= COLDEST as f32 { thermal.overheat_at(kelvin) } else { 0.0 };
            let heat = |kelvin| thermal.heat_of(overheat(kelvin), thermal.mass(overheat(kelvin)));
            self.state.heat = self.resample(grid, 0, 0.0, heat);
            let thinned = self.state.fire.is_some().then(|| {
                self.resample(grid, 0, 0.0, |kelvin| 1.0 - thermal.mass(overheat(kelvin)))
            });
            if let (Some(fire), Some(thinned)) = (&mut self.state.fire, thinned) {
                (fire.depletion, fire.deficit) = (thinned.clone(), thinned);
                fire.flame_gas = all_mixed(&self.state.heat, &self.state.dilation, &fire.deficit);
            }
        }
        if let Some(grid) = velocity {
            self.is_free_wind = false;
            let wind = self.state.wind;
            let centres =
                [0, 1, 2].map(|axis| self.resample(grid, axis, wind[axis], |speed| speed));
            let topology = &self.state.topology;
            by_block(&mut self.state.velocity).enumerate().for_each(|(block, velocity)| {
                for axis in 0..3 {
                    let below =
                        topology.adjacent(&centres[axis], block, Side::low(axis), wind[axis]);
                    velocity[axis]
                        .update(|voxel, _| 0.5 * (centres[axis][block][voxel] + below[voxel]));
                }
            });
        }
        Ok(())
    }

    /// One channel at our cell centres, trilinearly. Inactive voxels count as `clear`.
    fn resample(
        &self,
        grid: &Grid,
        channel: usize,
        clear: f32,
        convert: impl Fn(f32) -> f32 + Sync,
    ) -> Field {
        let to_index: DAffine3 = grid.index_to_world.inverse() * self.domain.index_to_world();
        let active_tiles = grid.tiles.iter().filter(|tile| tile.active);
        let tiles: HashMap<(IVec3, i32), &Tile> =
            active_tiles.map(|tile| ((tile.origin, tile.side), tile)).collect();
        let resample_block = |&coord: &IVec3| {
            let mut last = (IVec3::MAX, None);
            let mut value = |voxel: IVec3| {
                if last.0 != voxel >> 3 {
                    last = (voxel >> 3, grid.topology.find(voxel >> 3));
                }
                let stored = match last.1 {
                    Some(block) => Some(grid.channels[channel][block][voxel_index(voxel)])
                        .filter(|_| grid.active[block].get(voxel_index(voxel))),
                    None => [8, 128, 4096]
                        .iter()
                        .find_map(|&side| tiles.get(&(voxel & -side, side)))
                        .map(|tile| tile.value[channel]),
                };
                stored.map_or(clear, &convert)
            };
            let mut block = Block::from_fn(|voxel| {
                let at = to_index.transform_point3((coord * SIDE + voxel_offset(voxel)).as_dvec3());
                // Rounding lets a file on our own lattice come through exactly.
                let at =
                    ((at * 4096.0).round() / 4096.0).clamp(DVec3::splat(-2e9), DVec3::splat(2e9));
                let corners = coords_within(at.floor().as_ivec3(), at.ceil().as_ivec3());
                corners
                    .map(|corner| {
                        (1.0 - (at - corner.as_dvec3()).abs()).element_product() as f32
                            * value(corner)
                    })
                    .sum()
            });
            self.domain.inside(coord).fill_off(&mut block, clear);
            block
        };
        self.state.topology.coords().par_iter().map(resample_block).collect()
    }
}

/// Boxes in world space around a placed grid's active blocks and tiles.
pub fn extents(grid: &Grid, placement: DAffine3) -> impl Iterator<Item = [DVec3; 2]> {
    let to_world = placement * grid.index_to_world;
    let blocks = grid.topology.coords().iter().zip(&grid.active);
    let blocks = blocks.filter_map(|(&coord, active)| {
        Some(active.bounds()?.map(|offset| (coord * SIDE + offset).as_dvec3()))
    });
    let tiles = grid.tiles.iter().filter(|tile| tile.active);
    let tiles = tiles
        .map(|tile| [tile.origin.as_dvec3(), tile.origin.as_dvec3() + f64::from(tile.side - 1)]);
    blocks.chain(tiles).map(move |[low, high]| {
        let middle = to_world.transform_point3((low + high) / 2.0);
        let reach = to_world.matrix3.abs() * ((high - low) / 2.0 + 1.0);
        [middle - reach, middle + reach]
    })
}
