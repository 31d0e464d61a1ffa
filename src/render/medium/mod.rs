//! Volumes as rays see them.

pub mod bricks;
pub mod emission;
pub mod flight;
pub mod glow;
pub mod layout;
pub mod packet;
pub mod refine;
pub mod smear;
pub mod tracking;
pub mod volume;

use glam::{DAffine3, DVec3};
use rayon::prelude::*;

use super::Volume;
use super::ray::Ray;
use crate::error::{Error, Result};
use crate::frame::Grid;
use crate::geom::{Span, box_span};
use crate::optics::{COLDEST_GLOW, Rgb, angstrom_factors};
pub use bricks::{Brick, Bricks, voxel_number};
pub use flight::{FLAME_ROULETTE, Flight, Probe, SUN_ROULETTE, fly, optical_depth, transmittance};
use glow::Glow;
pub use layout::can_span;
pub use packet::{Packet, Step, THIN_STEP, marched, marched_transmittance, transmittance_down_to};

/// A voxel of this optical depth is as opaque as any, and tracking takes time in proportion.
const THICKEST_VOXEL: f64 = 256.0;
/// A volume of more voxels than this has no single one that matters to a ray, and takes longer steps.
const FINE_VOLUME: f64 = 1.6e7;

pub struct Medium {
    /// Extinction per metre at 550 nm.
    pub bricks: Bricks,
    /// From metres to the bricks' coordinates, which are in voxels.
    pub to_local: DAffine3,
    /// A voxel's shortest edge, in metres.
    pub voxel: f64,
    /// Whether it is a fine volume that was refined, whose thin smoke needs only half the steps.
    pub oversampled: bool,
    /// Each channel's extinction over that at 550 nm.
    pub tint: Rgb,
    pub albedo: Rgb,
    pub anisotropy: f32,
    pub glow: Option<Glow>,
    /// How far all of it moves in the exposure.
    pub travel: DVec3,
}

impl Medium {
    /// `None` for a volume that stops no light.
    pub fn new(volume: &Volume, time: f64, shutter: f64) -> Result<Option<Self>> {
        let Volume { density, temperature, look, placement, .. } = *volume;
        let to_world = placement * density.index_to_world;
        let voxel = shortest_edge(density, to_world).map_err(in_grid(density))?;
        let scale = look.density_scale.at(time) as f32;
        let bricks = Bricks::new(density, scale, (THICKEST_VOXEL / voxel) as f32);
        let Some(bricks) = bricks.map_err(in_grid(density))? else { return Ok(None) };
        let albedo = look.albedo.0.as_vec3a();
        let glow = temperature.map(|temperature| {
            let to_index = temperature.index_to_world.inverse() * density.index_to_world;
            let emissivity = (1.0 - albedo) * look.emission.at(time) as f32;
            let kelvin = (temperature, look.temperature_scale as f32);
            shortest_edge(temperature, temperature.index_to_world)
                .and_then(|_| Glow::new(&bricks, kelvin, to_index, emissivity))
                .map_err(in_grid(temperature))
        });
        Ok(Some(Self {
            to_local: (to_world * DAffine3::from_translation(bricks.origin)).inverse(),
            glow: glow.transpose()?.flatten(),
            travel: volume.drift * shutter,
            oversampled: volume.refined && bricks.filled_voxels > FINE_VOLUME,
            bricks,
            voxel,
            tint: angstrom_factors(look.angstrom),
            albedo,
            anisotropy: look.anisotropy as f32,
        }))
    }

    /// Whether all channels have the same extinction.
    pub fn is_grey(&self) -> bool {
        self.tint == Rgb::ONE
    }

    /// Per metre at 550 nm.
    #[inline]
    pub fn extinction(&self, position: DVec3) -> f32 {
        self.bricks.at(self.to_local.transform_point3(position).as_vec3a())
    }

    /// The centre and radius of a ball around it.
    pub fn ball(&self) -> (DVec3, f64) {
        let ([low, high], to_world) = (self.bricks.bounds, self.to_local.inverse());
        let reach = to_world.matrix3.abs() * (high - low) / 2.0;
        (to_world.transform_point3((low + high) / 2.0), reach.length())
    }

    /// The part of a ray, up to `limit` metres, that is within the volume's box.
    #[inline]
    pub fn chord(&self, ray: &Ray, limit: f64) -> Option<Chord> {
        let origin = self.to_local.transform_point3(ray.origin - self.travel * f64::from(ray.time));
        let velocity = self.to_local.transform_vector3(ray.direction.as_dvec3());
        let [enter, leave] = box_span(origin, velocity, self.bricks.bounds)?;
        let span = [enter.max(0.0), leave.min(limit)];
        (span[0] < span[1]).then_some(Chord { origin, velocity, span })
    }
}

/// Whether any value of a grid, times `scale`, is a temperature that glows.
pub fn can_glow(temperature: &Grid, scale: f32) -> bool {
    let hot = |value: f32| value * scale > COLDEST_GLOW;
    temperature.tiles.iter().any(|tile| hot(tile.value[0]))
        || temperature.channels[0].par_iter().any(|block| hot(block.range()[1]))
}

fn in_grid(grid: &Grid) -> impl Fn(Error) -> Error {
    |error| error.at(format!("grid `{}`", grid.name))
}

/// Of a voxel, in metres. Refuses a grid that cannot be rendered.
fn shortest_edge(grid: &Grid, to_world: DAffine3) -> Result<f64> {
    if grid.channels.len() != 1 {
        return Err(Error::input(
            "this must be a grid of numbers, not of vectors\n  help: name another grid",
        ));
    }
    let axes = to_world.matrix3;
    let edges = DVec3::new(axes.x_axis.length(), axes.y_axis.length(), axes.z_axis.length());
    let solid = axes.determinant().abs() > 1e-6 * edges.element_product();
    let finite = to_world.is_finite();
    if !(finite && solid && edges.min_element() > 1e-12 && edges.max_element() < 1e12) {
        return Err(Error::input(format!(
            "its transform is flat or out of range, with voxel edges of {edges} m\n  \
             help: export it again with a voxel size from 1e-12 to 1e12 m"
        )));
    }
    Ok(edges.min_element())
}

/// A ray in a medium's own coordinates, where it is at `origin + velocity * distance`.
#[derive(Clone, Copy)]
pub struct Chord {
    pub origin: DVec3,
    pub velocity: DVec3,
    pub span: Span,
}
