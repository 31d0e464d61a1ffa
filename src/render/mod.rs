//! Pictures from volumes, surfaces and lights. Knows no solver.
//!
//! Each folder imports only from those before it: [`medium`], [`light`], [`scene`], [`film`],
//! [`flight`], [`transport`], [`integrator`], [`deep`]. [`compose`] makes the image and its layers from the film.

mod cases;
mod compose;
mod contents;
mod deep;
mod dither;
mod film;
pub mod flight;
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

pub use cases::CASES;
pub use compose::{Denoise, Rendered, render};
pub use contents::{Contents, Embers, MovingMesh, PhotonTrails, Pulse, ReactionZone};
pub use film::Control;
pub use film::checkpoint::CheckpointStore;
pub use film::denoise::Denoiser;
pub use footprint::{VolumeSize, frame_memory};
pub use medium::{Volume, can_glow, can_span, emission_grid};
pub use panorama::{panorama, sunlight};
pub use scene::Scene;
pub use scene::camera::camera_pose;
pub use scene::hot_air::shows_hot_air;
