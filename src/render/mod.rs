//! Pictures from volumes, surfaces and lights. Knows no solver.
//!
//! All methods see the same [`scene::Scene`]. `path` averages the paths of [`tracer`]; `photon`
//! adds light that is followed from its source;
//! `march` keeps a smoothed few of them for the indirect light and integrates the rest.
//! [`compose`] makes the image and its layers from their pixels.

mod cases;
mod compose;
mod dither;
mod film;
mod footprint;
mod integrator;
mod lanes;
mod light;
mod medium;
mod panorama;
mod ray;
mod sampler;
mod scene;
#[cfg(test)]
mod tests;
mod transport;

use std::sync::Arc;

use glam::Vec3;

use crate::frame::Points;
use crate::geom::MeshTree;
use crate::scene::material::Material;
use crate::scene::picture::Picture;
pub use cases::CASES;
pub use compose::{Denoise, render};
pub use film::checkpoint::Stash;
pub use film::denoise::Denoiser;
pub use footprint::{VolumeSize, frame_memory};
pub use medium::emission::emission_grid;
pub use medium::volume::Volume;
pub use medium::{can_glow, can_span};
pub use panorama::{panorama, sunlight};
use scene::camera::Camera;
pub use scene::camera::camera_pose;
use scene::hot_air::HotAir;

/// What one frame's files add to the picture.
#[derive(Default)]
pub struct Contents<'a> {
    pub volumes: Vec<Volume<'a>>,
    pub embers: Vec<Embers<'a>>,
    pub trails: Vec<PhotonTrails<'a>>,
    /// Particles that are drawn as spheres.
    pub liquids: Vec<(&'a Points, &'a Material)>,
    pub meshes: Vec<MovingMesh<'a>>,
    /// The samples of earlier attempts at this frame, and a place for this one's.
    pub stash: Option<&'a dyn Stash>,
}

/// Particles that shine as blackbodies.
pub struct Embers<'a> {
    pub points: &'a Points,
    /// Multiplies their light.
    pub brightness: f32,
}

/// Photons in flight.
pub struct PhotonTrails<'a> {
    pub points: &'a Points,
    /// The radiance of a fresh, white one.
    pub brightness: f32,
    /// In metres.
    pub trail: f32,
}

/// In world space. Its vertex colours multiply the material's.
#[derive(Clone)]
pub struct MovingMesh<'a> {
    pub name: String,
    pub tree: Arc<MeshTree>,
    /// At each vertex, or empty.
    pub velocity: &'a [Vec3],
    pub material: &'a Material,
}

impl MovingMesh<'_> {
    fn is_drawn(&self) -> bool {
        !self.tree.mesh.triangles.is_empty()
    }
}

impl Contents<'_> {
    fn drawn_meshes(&self) -> impl Iterator<Item = &MovingMesh<'_>> {
        self.meshes.iter().filter(|mesh| mesh.is_drawn())
    }
}

/// Whether the picture needs the temperature of gas that does not glow.
pub fn shows_hot_air(picture: &Picture, time: f64) -> bool {
    Camera::new(picture, time, 0.0).is_ok_and(|camera| HotAir::would_show(picture, &camera))
}
