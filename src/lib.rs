//! Flashpot simulates, renders and exports fire, smoke, liquids, solids, balloons and light, with
//! the same bytes every time.
//!
#![doc = include_str!("../docs/library.md")]
#![warn(missing_docs)]

mod develop;
mod error;
mod evidence;
mod figure;
mod formats;
mod frame;
mod geom;
mod grid;
mod math;
mod optics;
mod par;
mod pipeline;
mod render;
mod scene;
mod sim;
mod simd;
mod store;

pub use error::Error;
pub use pipeline::{
    Analysis, Contents, Estimate, Event, Farm, Findings, Options, PRESETS, Scheduler, Shot,
    Validation, Verdict, inspect, new_scene, starting_scene, validate, wedge,
};
pub use scene::Quality;
pub use scene::foreign::Up;
pub use scene::schema::{key_reference, schema};
