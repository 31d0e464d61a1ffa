//! What the caches and the imported files hold for one frame.

use std::sync::Arc;

use glam::Vec3;

use super::medium::Volume;
use crate::frame::{Grid, Points};
use crate::geom::MeshTree;
use crate::optics::{FlameColour, Rgb};
use crate::scene::burst::Burst;
use crate::scene::material::Material;

/// What one frame's files add to the picture.
#[derive(Default)]
pub struct Contents<'a> {
    pub volumes: Vec<Volume<'a>>,
    pub embers: Vec<Embers<'a>>,
    pub reaction_zone: Option<ReactionZone<'a>>,
    pub trails: Vec<PhotonTrails<'a>>,
    /// Particles that are drawn as spheres.
    pub liquids: Vec<(&'a Points, &'a Material)>,
    pub meshes: Vec<MovingMesh<'a>>,
}

/// Particles that shine as blackbodies.
pub struct Embers<'a> {
    pub points: &'a Points,
    /// Multiplies their light.
    pub brightness: f32,
    pub colour: Option<&'a FlameColour>,
}

impl Embers<'_> {
    /// A blackbody's `light` at so many kelvin, in the colour of the flames.
    #[inline]
    pub(super) fn coloured(&self, light: Rgb, kelvin: f32) -> Rgb {
        self.colour.map_or(light, |colour| colour.of_ember(light, kelvin))
    }
}

/// Where a gas flame burns, which shines blue.
pub struct ReactionZone<'a> {
    pub flame: &'a Grid,
    pub velocity: Option<&'a Grid>,
    /// Multiplies its light.
    pub brightness: f32,
    pub colour: Option<&'a FlameColour>,
}

/// Photons in flight.
#[derive(Clone, Copy)]
pub struct PhotonTrails<'a> {
    pub points: &'a Points,
    /// The radiance of a fresh, white one.
    pub brightness: f32,
    /// In metres.
    pub trail: f32,
    pub pulse: Pulse<'a>,
}

impl PhotonTrails<'_> {
    pub(super) fn glows(&self) -> bool {
        self.brightness > 0.0 && !self.points.position.is_empty()
    }
}

/// The light of a burst. Times are the simulation's, in seconds.
#[derive(Clone, Copy)]
pub struct Pulse<'a> {
    pub burst: &'a Burst,
    /// A lamp's intensity times seconds.
    pub energy: f64,
    /// When it starts to leave, the middle of the exposure, and the exposure's length.
    pub start: f64,
    pub time: f64,
    pub shutter: f64,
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
    pub(super) fn is_drawn(&self) -> bool {
        !self.tree.mesh.triangles.is_empty()
    }
}

impl Contents<'_> {
    pub(super) fn drawn_meshes(&self) -> impl Iterator<Item = &MovingMesh<'_>> {
        self.meshes.iter().filter(|mesh| mesh.is_drawn())
    }
}
