//! A volume's glow as a grid of colours, for other renderers.

use std::sync::Arc;

use glam::{IVec3, Vec3A};

use super::Volume;
use super::medium::Medium;
use crate::error::Result;
use crate::frame::{Grid, Metadata};
use crate::grid::{Block, Mask, Topology, VOXELS, coords_within, voxel_offset};
use crate::optics::Rgb;
use crate::par;

/// The radiance added per metre, on the density's lattice.
///
/// Each voxel holds the mean over its cube. Its centre's value would not do: interpolated, that
/// spreads a thin hot sheet over two voxels and makes a fireball several times too bright.
pub fn emission_grid(volume: &Volume, time: f64) -> Result<Grid> {
    let medium = Medium::new(volume, time, 0.0)?;
    let mut blocks = medium.as_ref().map(glowing_blocks).unwrap_or_default();
    blocks.retain(|(.., active)| *active != Mask::default());
    let channels: Vec<Vec<Block>> =
        (0..3).map(|channel| blocks.iter().map(|block| block.1[channel]).collect()).collect();
    let values = blocks.iter().flat_map(|(_, colours, active)| {
        let voxels = (0..VOXELS).filter(|&voxel| active.get(voxel));
        voxels.flat_map(|voxel| colours.iter().map(move |channel| [channel[voxel]; 2]))
    });
    let [least, greatest] =
        values.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or_default();
    Ok(Grid {
        name: "emission".into(),
        index_to_world: volume.density.index_to_world,
        topology: Arc::new(Topology::new(blocks.iter().map(|block| block.0).collect())),
        active: blocks.iter().map(|block| block.2).collect(),
        channels,
        background: [0.0; 3],
        tiles: Vec::new(),
        metadata: vec![
            ("unit".into(), Metadata::Text("683 cd/m^2 per m".into())),
            ("minimum".into(), Metadata::Number(least.into())),
            ("maximum".into(), Metadata::Number(greatest.into())),
        ],
    })
}

/// The coordinates, colours and active voxels of each block that may glow, in a topology's order.
fn glowing_blocks(medium: &Medium) -> Vec<(IVec3, [Block; 3], Mask)> {
    let Some(glow) = &medium.glow else { return Vec::new() };
    // A brick reaches half a voxel into the blocks above it.
    let hot = glow.blocks.iter().map(|block| block.as_ivec3());
    let reached = Topology::new(hot.flat_map(|block| coords_within(block, block + 1)).collect());
    let emission = |point: Vec3A| {
        let (brick, within) = glow.locate(&medium.bricks, point)?;
        Some(glow.source(brick, within) * medium.tint * medium.bricks.at(point))
    };
    par::map(reached.len(), |index| {
        let block = reached.coords()[index];
        let colours: [Rgb; VOXELS] = std::array::from_fn(|voxel| {
            let first = (block * 8 + voxel_offset(voxel)).as_vec3a() - 0.25;
            let eighths = coords_within(IVec3::ZERO, IVec3::ONE);
            eighths.filter_map(|eighth| emission(first + eighth.as_vec3a() / 2.0)).sum::<Rgb>()
                / 8.0
        });
        (
            block + (medium.bricks.origin / 8.0).as_ivec3(),
            [0, 1, 2].map(|channel| Block::from_fn(|voxel| colours[voxel][channel])),
            Mask::from_fn(|voxel| colours[voxel] != Rgb::ZERO),
        )
    })
}
