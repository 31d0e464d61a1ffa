//! A volume's grids, and what is done to them before rays meet them.

use std::sync::Arc;

use glam::{DAffine3, DVec3, IVec3};
use rayon::prelude::*;

use super::{refine, smear};
use crate::frame::Grid;
use crate::grid::{Block, Mask, Topology};
use crate::render::scene::camera::Camera;
use crate::scene::picture::{Look, Picture};

/// A density grid as it stands in one frame.
#[derive(Clone, Copy)]
pub struct Volume<'a> {
    pub density: &'a Grid,
    /// Makes the density glow. It and `velocity` have transforms and topologies of their own.
    pub temperature: Option<&'a Grid>,
    /// In m/s, before the placement.
    pub velocity: Option<&'a Grid>,
    pub look: &'a Look,
    /// Follows the grids' own transforms.
    pub placement: DAffine3,
    /// How fast all of it moves, beside `velocity`.
    pub drift: DVec3,
    /// Whether its voxels are parts of larger ones, so that nothing in it is thinner than two.
    pub refined: bool,
}

/// Grids that take the place of a volume's own.
pub struct Reworked {
    pub(super) density: Grid,
    pub(super) temperature: Option<Grid>,
}

impl Reworked {
    /// From each block's coordinates, density and temperature, in any order.
    pub(super) fn new(
        volume: &Volume,
        to_world: DAffine3,
        mut blocks: Vec<(IVec3, Box<[Block; 2]>)>,
    ) -> Self {
        blocks.par_sort_unstable_by_key(|block| block.0.to_array());
        let topology = Arc::new(Topology::new(blocks.iter().map(|block| block.0).collect()));
        let grid = |like: &Grid, part: usize| {
            let values = blocks.par_iter().map(|block| block.1[part]).collect();
            Grid::all_active(&like.name, to_world, &topology, values)
        };
        Self {
            density: grid(volume.density, 0),
            temperature: volume.temperature.map(|kelvin| grid(kelvin, 1)),
        }
    }
}

impl<'a> Volume<'a> {
    /// One that stands still where its grid says.
    pub fn new(density: &'a Grid, temperature: Option<&'a Grid>, look: &'a Look) -> Self {
        Self {
            density,
            temperature,
            velocity: None,
            look,
            placement: DAffine3::IDENTITY,
            drift: DVec3::ZERO,
            refined: false,
        }
    }

    /// With the detail that its look asks for, and blurred by its motion. `None` if that changes
    /// nothing. Tiles, which no simulation leaves in its smoke, are not reworked.
    pub fn reworked(&self, picture: &Picture, camera: &Camera, time: f64) -> Option<Reworked> {
        let density = self.density;
        if density.channels.len() != 1 || density.tiles.iter().any(|tile| tile.active) {
            return None;
        }
        let scale = self.look.temperature_scale as f32;
        let glows = |grid: &&Grid| self.look.emits() && super::can_glow(grid, scale);
        let volume = Self { temperature: self.temperature.filter(glows), ..*self };
        let refined = (!picture.render.draft).then(|| refine::refined(&volume, camera, time));
        let refined = refined.flatten();
        let fine = volume.with(&refined);
        // Refining adds no feature that is thinner than the voxels that it started from.
        smear::smeared(&fine, picture.shutter, divisions(density, fine.density)).or(refined)
    }

    pub fn with(self, reworked: &'a Option<Reworked>) -> Self {
        reworked.as_ref().map_or(self, |grids| Self {
            density: &grids.density,
            temperature: grids.temperature.as_ref(),
            refined: divisions(self.density, &grids.density) > 1.0,
            ..self
        })
    }
}

/// How many fine voxels lie along a coarse one.
fn divisions(coarse: &Grid, fine: &Grid) -> f32 {
    (coarse.index_to_world.x_axis.length() / fine.index_to_world.x_axis.length()).round() as f32
}

/// The blocks that hold any smoke, and the box of those voxels.
pub fn filled(density: &Grid) -> Vec<(usize, [IVec3; 2])> {
    let boxes = crate::par::map(density.topology.len(), |block| {
        let smoky = Mask::from_fn(|voxel| density.channels[0][block][voxel] > 0.0);
        let corner = density.topology.coords()[block] * 8;
        Some((block, smoky.and(density.active[block]).bounds()?.map(|offset| corner + offset)))
    });
    boxes.into_iter().flatten().collect()
}
