//! A volume's grids, as they come from a cache or a file.

use glam::{DAffine3, DVec3, IVec3};

use crate::frame::Grid;
use crate::grid::Mask;
use crate::scene::picture::Look;

/// A density grid as it stands in one frame.
#[derive(Clone, Copy)]
pub struct Volume<'a> {
    /// In a Cryptomatte.
    pub name: &'a str,
    pub density: &'a Grid,
    /// Makes the density glow. It and `velocity` have transforms and topologies of their own.
    pub temperature: Option<&'a Grid>,
    /// In its place, a temperature that only the `temperature` layer shows.
    pub warmth: Option<&'a Grid>,
    /// The grids `smoke_colour` and `smoke_share`, if some of the smoke has a colour of its own.
    pub colours: Option<[&'a Grid; 2]>,
    /// What a ramp over `flame` reads.
    pub flame: Option<&'a Grid>,
    /// In m/s, before the placement.
    pub velocity: Option<&'a Grid>,
    pub look: &'a Look,
    /// Follows the grids' own transforms.
    pub placement: DAffine3,
    /// How fast all of it moves, beside `velocity`.
    pub drift: DVec3,
    /// Volumes with the same number have the same grids, so an updated scene keeps their media.
    pub revision: Option<u64>,
}

impl<'a> Volume<'a> {
    /// One that stands still where its grid says.
    pub fn new(density: &'a Grid, temperature: Option<&'a Grid>, look: &'a Look) -> Self {
        Self {
            name: &density.name,
            density,
            temperature,
            warmth: None,
            colours: None,
            flame: None,
            velocity: None,
            look,
            placement: DAffine3::IDENTITY,
            drift: DVec3::ZERO,
            revision: None,
        }
    }

    /// `None` too if no voxel has a colour, or if there are tiles, which have no voxels to colour.
    pub(super) fn drawn_colours(&self) -> Option<[&'a Grid; 2]> {
        let has_voxels = self.density.channels.len() == 1 && !super::has_tiles(self.density);
        self.colours.filter(|[_, coloured]| has_voxels && coloured.topology.len() > 0)
    }
}

/// The box of the voxels that hold smoke, for each block that has any.
pub fn filled(density: &Grid) -> Vec<[IVec3; 2]> {
    let boxes = crate::par::map(density.topology.len(), |block| {
        let smoky = Mask::from_fn(|voxel| density.channels[0][block][voxel] > 0.0);
        let corner = density.topology.coords()[block] * 8;
        Some(smoky.and(density.active[block]).bounds()?.map(|offset| corner + offset))
    });
    boxes.into_iter().flatten().collect()
}
