//! What `[export]` does to a frame's grids before they are written.

use std::sync::Arc;

use glam::IVec3;

use crate::error::Result;
use crate::frame::{COLOUR, COLOURED, Grid, SCALED_KELVIN, SCALED_UNIT};
use crate::grid::{Block, Mask, SIDE, Topology, VOXELS, coords_within, voxel_index, voxel_offset};
use crate::par;
use crate::render::{Volume, emission_grid};
use crate::scene::export::{Export, TemperatureUnit};
use crate::scene::picture::Look;

/// Inserts the emission grid that is computed from the look, keeping the grids sorted by name.
pub fn add_emission(grids: &mut Vec<Grid>, look: &Look, time: f64) -> Result<()> {
    let named = |name: &str| grids.iter().find(|grid| grid.name == name);
    if let Some(density) = named("density") {
        let volume = Volume {
            colours: named(COLOUR).zip(named(COLOURED)).map(Into::into),
            flame: named("flame"),
            ..Volume::new(density, named("temperature"), look)
        };
        let emission = emission_grid(&volume, time)?;
        grids.insert(grids.partition_point(|grid| grid.name < emission.name), emission);
    }
    Ok(())
}

/// Applies the export's temperature scaling or velocity coarsening to a grid.
pub fn convert(grid: &mut Grid, export: &Export) {
    if grid.name == "temperature" && export.temperature == TemperatureUnit::Scaled {
        grid.map_values(|kelvin| kelvin / SCALED_KELVIN);
        grid.describe(SCALED_UNIT);
    } else if grid.name == "vel" && export.vel_coarsening > 1.0 {
        (0..(export.vel_coarsening as u32).ilog2()).for_each(|_| *grid = halved(grid));
        grid.describe("m/s");
    }
}

/// Downsamples by two: each coarse voxel is the mean of the active voxels that it covers.
fn halved(fine: &Grid) -> Grid {
    let topology = Topology::new(fine.topology.coords().iter().map(|coord| coord >> 1).collect());
    let blocks = par::map(topology.len(), |block| {
        let (mut sums, mut counts) = (vec![Block::ZERO; fine.channels.len()], Block::ZERO);
        for eighth in coords_within(IVec3::ZERO, IVec3::ONE) {
            let Some(source) = fine.topology.find(topology.coords()[block] * 2 + eighth) else {
                continue;
            };
            for voxel in (0..VOXELS).filter(|&voxel| fine.active[source].get(voxel)) {
                let target = voxel_index((eighth * SIDE + voxel_offset(voxel)) >> 1);
                counts[target] += 1.0;
                for (sum, field) in sums.iter_mut().zip(&fine.channels) {
                    sum[target] += field[source][voxel];
                }
            }
        }
        sums.iter_mut().for_each(|sum| sum.update(|voxel, sum| sum / counts[voxel].max(1.0)));
        (sums, Mask::from_fn(|voxel| counts[voxel] > 0.0))
    });
    let channel = |channel: usize| blocks.iter().map(|block| block.0[channel]).collect();
    Grid {
        name: fine.name.clone(),
        index_to_world: fine.index_to_world * Grid::coarse_to_fine(2),
        topology: Arc::new(topology),
        active: blocks.iter().map(|block| block.1).collect(),
        channels: (0..fine.channels.len()).map(channel).collect(),
        background: fine.background,
        tiles: Vec::new(),
        metadata: fine.metadata.clone(),
    }
}
