//! Pictures from volumes, surfaces and lights. Knows no solver.
//!
//! All methods see the same [`stage::Stage`]. `path` averages the paths of [`tracer`]; `photon`
//! adds light that is followed from its source;
//! `march` keeps a smoothed few of them for the indirect light and integrates the rest.

mod beacons;
mod camera;
mod culling;
mod embers;
mod emission;
mod film;
mod flames;
mod interior;
mod lamps;
mod lanes;
mod lanterns;
mod march;
mod medium;
mod panorama;
mod path;
mod photon;
mod point;
mod ray;
mod sampler;
mod shadow;
mod sky;
mod sparks;
mod spheres;
mod spread;
mod stage;
mod surfaces;
#[cfg(test)]
mod tests;
mod tracer;

use std::sync::Arc;

use glam::DAffine3;

use crate::error::Result;
use crate::frame::{Grid, Image, Points};
use crate::geom::MeshTree;
use crate::scene::material::Material;
use crate::scene::picture::{Look, Method, Picture};
pub use emission::emission_grid;
use film::Film;
pub use medium::{can_glow, can_span};
pub use panorama::{panorama, sunlight};
use stage::Stage;
use tracer::Aids;

/// What one frame's files add to the picture.
#[derive(Default)]
pub struct Contents<'a> {
    pub volumes: Vec<Volume<'a>>,
    pub embers: Vec<Embers<'a>>,
    pub sparks: Vec<Sparks<'a>>,
    /// Particles that are drawn as spheres.
    pub liquids: Vec<(&'a Points, &'a Material)>,
    /// In world space. Vertex colours multiply the material's.
    pub meshes: Vec<(Arc<MeshTree>, &'a Material)>,
}

/// Particles that shine as blackbodies.
pub struct Embers<'a> {
    pub points: &'a Points,
    /// Multiplies their light.
    pub brightness: f32,
    /// The seconds over which they streak.
    pub shutter: f64,
}

/// Photons in flight.
pub struct Sparks<'a> {
    pub points: &'a Points,
    /// The radiance of a fresh, white one.
    pub brightness: f32,
    /// In metres.
    pub trail: f32,
}

/// A density grid as it stands in one frame.
pub struct Volume<'a> {
    pub density: &'a Grid,
    /// Makes the density glow. It has a transform and a topology of its own.
    pub temperature: Option<&'a Grid>,
    pub look: &'a Look,
    /// Follows the grids' own transforms.
    pub placement: DAffine3,
}

/// Renders the frame at `time`, in seconds. `progress` hears the share done, rising to 1.
pub fn render(
    picture: &Picture,
    time: f64,
    contents: &Contents,
    progress: &(dyn Fn(f32) + Sync),
) -> Result<Image> {
    let stage = Stage::new(picture, time, contents)?;
    let film = Film::new(&picture.render, progress);
    let samples = picture.render.samples.map(|samples| samples.0);
    let mut image = match picture.render.method {
        Method::Path => {
            path::render(&stage, &film, Aids::default(), samples.unwrap_or(path::DEFAULT_SAMPLES))
        }
        Method::Photon => photon::render(&stage, &film, samples.unwrap_or(path::DEFAULT_SAMPLES)),
        Method::March => march::render(&stage, &film, samples.unwrap_or(march::DEFAULT_SAMPLES)),
    };
    embers::draw(&stage, &film, &contents.embers, &mut image);
    contents.sparks.iter().for_each(|sparks| sparks::draw(&stage, &film, sparks, &mut image));
    Ok(image)
}
