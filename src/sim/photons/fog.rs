//! Smoke as photons meet it: by delta tracking (Woodcock et al. 1965), block by block.

use std::collections::BTreeMap;

use glam::{DAffine3, DVec3, IVec3};

use crate::frame::Grid;
use crate::geom::box_span;
use crate::grid::{SIDE, voxel_index};
use crate::math::random::Random;
use crate::scene::picture::Look;

/// Optical depth across a voxel, beyond which smoke counts as no thicker.
const THICKEST: f64 = 256.0;

/// Each voxel is a cube of even smoke.
pub struct Fog<'a> {
    grid: &'a Grid,
    pub look: &'a Look,
    /// To coordinates in which block n spans n to n + 1.
    to_blocks: DAffine3,
    bounds: [DVec3; 2],
    /// Grid value × this = extinction per metre, up to `most`.
    scale: f64,
    most: f64,
    peaks: Vec<f32>,
    /// By side and origin.
    tiles: BTreeMap<(i32, [i32; 3]), f32>,
}

impl<'a> Fog<'a> {
    /// `placement` follows the grid's own transform.
    pub fn new(grid: &'a Grid, look: &'a Look, placement: DAffine3, time: f64) -> Self {
        let to_world = placement * grid.index_to_world;
        let per_voxel = DAffine3::from_scale(DVec3::splat(1.0 / f64::from(SIDE)));
        let tiles = || grid.tiles.iter().filter(|tile| tile.active);
        let blocks = grid.topology.coords().iter().map(|&coord| [coord, coord + 1]);
        let spans = blocks
            .chain(tiles().map(|tile| [tile.origin / SIDE, tile.origin / SIDE + tile.side / SIDE]));
        let bounds = spans.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or_default();
        Self {
            grid,
            look,
            to_blocks: per_voxel
                * DAffine3::from_translation(DVec3::splat(0.5))
                * to_world.inverse(),
            bounds: bounds.map(IVec3::as_dvec3),
            scale: look.density_scale.at(time),
            most: THICKEST / libm::cbrt(to_world.matrix3.determinant().abs()),
            peaks: grid.channels[0].iter().map(|block| block.peak()).collect(),
            tiles: tiles().map(|tile| ((tile.side, tile.origin.into()), tile.value[0])).collect(),
        }
    }

    /// The metres that a photon flies before it meets smoke, if that is less than `limit`.
    pub fn collision(
        &self,
        position: DVec3,
        direction: DVec3,
        limit: f64,
        random: &mut Random,
    ) -> Option<f64> {
        let (origin, heading) =
            (self.to_blocks.transform_point3(position), self.to_blocks.matrix3 * direction);
        let [enter, leave] = box_span(origin, heading, self.bounds)?;
        let (mut distance, limit) = (enter.max(0.0), limit.min(leave));
        let mut coord = (origin + heading * distance).floor();
        while distance < limit {
            let exits = (coord + heading.signum().max(DVec3::ZERO) - origin) / heading;
            let exits = DVec3::select(exits.is_finite_mask(), exits, DVec3::INFINITY);
            let (exit, block) =
                (exits.min_element().min(limit), self.grid.topology.find(coord.as_ivec3()));
            let peak = block.map_or_else(|| self.tile(coord.as_ivec3()), |block| self.peaks[block]);
            let majorant = self.extinction(peak);
            let mut tried = distance;
            while majorant > 0.0 && tried < exit {
                tried -= libm::log(1.0 - f64::from(random.unit())) / majorant;
                let within = (origin + heading * tried - coord) * f64::from(SIDE);
                let voxel =
                    voxel_index(within.as_ivec3().clamp(IVec3::ZERO, IVec3::splat(SIDE - 1)));
                let value = block.map_or(peak, |block| {
                    self.grid.channels[0][block][voxel]
                        * f32::from(self.grid.active[block].get(voxel))
                });
                if tried < exit && f64::from(random.unit()) * majorant < self.extinction(value) {
                    return Some(tried);
                }
            }
            let axis = exits.min_position();
            coord[axis] += heading[axis].signum();
            distance = distance.max(exit);
        }
        None
    }

    fn extinction(&self, value: f32) -> f64 {
        (f64::from(value) * self.scale).min(self.most)
    }

    fn tile(&self, block: IVec3) -> f32 {
        let holder = |side: i32| {
            self.tiles.get(&(side, (block.wrapping_mul(IVec3::splat(SIDE)) & -side).into()))
        };
        [8, 128, 4096].into_iter().find_map(holder).copied().unwrap_or_default()
    }
}
