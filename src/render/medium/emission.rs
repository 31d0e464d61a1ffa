//! A volume's glow as a grid of colours, for other renderers.

use std::sync::Arc;

use glam::{IVec3, Vec3A};
use rayon::prelude::*;

use super::{Bricks, Medium, Recipe, Volume};
use crate::error::Result;
use crate::frame::Grid;
use crate::grid::{Block, Mask, Topology, VOXELS, coords_within, voxel_offset};
use crate::math::random::Random;
use crate::optics::{Gamut, Rgb, filter_firelight, luminance};
use crate::par;

/// The rays along each axis that measure the escaping light are this many by this many,
const RAYS: usize = 48;
/// with steps of this many voxels.
const STEP: f32 = 0.25;

/// The radiance added per metre, within Rec.709, on the density's lattice.
///
/// Each voxel holds its extinction times the mean glow over its cube. Its centre's would not do:
/// interpolated, that spreads a thin hot sheet over two voxels and doubles a fireball's light. Even
/// the mean moves some glow out from behind the soot, so the grid is scaled to let as much escape.
pub fn emission_grid(volume: &Volume, time: f64) -> Result<Grid> {
    let medium = Medium::new(volume, &Recipe::new(volume, time, 0.0, None))?;
    let mut blocks = medium.as_ref().map(glowing_blocks).unwrap_or_default();
    blocks.retain(|(.., active)| *active != Mask::default());
    let mut grid = Grid {
        name: "emission".into(),
        index_to_world: volume.density.index_to_world,
        topology: Arc::new(Topology::new(blocks.iter().map(|block| block.0).collect())),
        active: blocks.iter().map(|block| block.2).collect(),
        channels: vec![
            blocks.iter().map(|block| Block::from_fn(|at| luminance(block.1[at]))).collect(),
        ],
        ..Grid::empty(1)
    };
    let gain = match (&medium, Bricks::new(&grid, 1.0, f32::MAX, None)?) {
        (Some(medium), Some(interpolated)) => escape_ratio(medium, &interpolated),
        _ => 1.0,
    };
    let channel = |channel: usize| {
        blocks.iter().map(|block| Block::from_fn(|voxel| gain * block.1[voxel][channel])).collect()
    };
    grid.channels = (0..3).map(channel).collect();
    grid.describe("683 cd/m^2 per m");
    Ok(grid)
}

/// The emission over the extinction at 550 nm, at a point of the bricks.
fn source(medium: &Medium, point: Vec3A) -> Option<Rgb> {
    Some(filter_firelight(medium.source(point)?, medium.extinction_ratio))
}

/// The coordinates, colours and active voxels of each block that may glow, in a topology's order.
fn glowing_blocks(medium: &Medium) -> Vec<(IVec3, [Rgb; VOXELS], Mask)> {
    let Some(glow) = &medium.glow else { return Vec::new() };
    // A brick reaches half a voxel into the blocks above it.
    let hot = glow.blocks.iter().map(|block| block.as_ivec3());
    let reached = Topology::new(hot.flat_map(|block| coords_within(block, block + 1)).collect());
    par::map(reached.len(), |index| {
        let block = reached.coords()[index];
        let colours: [Rgb; VOXELS] = std::array::from_fn(|voxel| {
            let centre = (block * 8 + voxel_offset(voxel)).as_vec3a();
            let eighths = coords_within(IVec3::ZERO, IVec3::ONE);
            let sources =
                eighths.filter_map(|at| source(medium, centre - 0.25 + at.as_vec3a() / 2.0));
            Gamut::REC_709.fit(sources.sum()) * (medium.bricks.at(centre) / 8.0)
        });
        let active = Mask::from_fn(|voxel| colours[voxel] != Rgb::ZERO);
        (block + (medium.bricks.origin / 8.0).as_ivec3(), colours, active)
    })
}

/// The luminance that escapes the medium along the six axes, over that with `interpolated` for
/// its glow.
fn escape_ratio(medium: &Medium, interpolated: &Bricks) -> f32 {
    let shift = interpolated.origin - medium.bricks.origin;
    let [low, high] = interpolated.bounds.map(|corner| (corner + shift).as_vec3a());
    let [enter, leave] = medium.bricks.bounds.map(|corner| corner.as_vec3a());
    let along_ray = |ray: usize| {
        let (axis, across) = (ray % 3, [ray / 3 % RAYS, ray / 3 / RAYS]);
        let mut point = low;
        for (turn, place) in (1..).zip(across) {
            let other = (axis + turn) % 3;
            point[other] += (high - low)[other] * (place as f32 + 0.5) / RAYS as f32;
        }
        // The glow peaks sharply at voxel centres, which steps in a fixed phase would always miss.
        let jitter = Random::keyed(&[ray as u64]).unit();
        // The light that has left by the near end, and that which is on its way to the far one.
        let (mut back, mut forth, mut through) = ([0.0; 2], [0.0; 2], 1.0);
        for step in 0..((leave - enter)[axis] / STEP) as u32 {
            point[axis] = enter[axis] + (step as f32 + jitter) * STEP;
            let extinction = medium.bricks.at(point);
            let ours = source(medium, point).map_or(0.0, luminance) * extinction;
            let half = libm::exp(f64::from(-extinction * STEP / 2.0) * medium.voxel);
            for (at, glow) in
                [ours, interpolated.at(point - shift.as_vec3a())].into_iter().enumerate()
            {
                back[at] += through * half * f64::from(glow);
                forth[at] = (forth[at] * half + f64::from(glow)) * half;
            }
            through *= half * half;
        }
        [back[0] + forth[0], back[1] + forth[1]]
    };
    let [ours, theirs] = par::sums((0..3 * RAYS * RAYS).into_par_iter().map(along_ray));
    // Rays can miss a speck of flame, and then know nothing.
    if theirs > 0.0 { (ours / theirs).clamp(0.25, 2.0) as f32 } else { 1.0 }
}
