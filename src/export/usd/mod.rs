//! The USD stage: `stage.usda`, and the layers and assets that it refers to.

mod clips;
mod lights;
mod materials;
mod set;
mod volumes;
mod writer;

use super::shot::ShotView;
use crate::formats::usd::Value as _;
use crate::scene::foreign::Up;
use crate::scene::material::Material;
pub use writer::Writer;

/// Raised when the layout of the stage changes.
const STAGE_FORMAT: u32 = 1;

/// How particles are drawn.
pub enum Drawn<'a> {
    Spheres(&'a Material),
    /// As blackbodies, times a brightness on each frame.
    Embers(Vec<f64>),
    /// In their own colours, likewise.
    Sparks(Vec<f64>),
}

pub fn stage_metadata(shot: &ShotView, up: Up) -> [String; 8] {
    let (frames, fps) = (&shot.frames, shot.fps().spelt());
    [
        format!("customLayerData = {{ int flashpotFormat = {STAGE_FORMAT} }}"),
        "defaultPrim = \"shot\"".into(),
        "metersPerUnit = 1".into(),
        format!("upAxis = \"{up:?}\""),
        format!("startTimeCode = {}", frames.start()),
        format!("endTimeCode = {}", frames.end()),
        format!("timeCodesPerSecond = {fps}"),
        format!("framesPerSecond = {fps}"),
    ]
}
