//! Flashpot simulates, renders and exports fire, smoke, liquids, solids, balloons and light, with
//! the same bytes every time.
//!
#![doc = include_str!("../docs/library.md")]
#![warn(missing_docs)]

mod develop;
mod error;
mod event;
mod evidence;
mod export;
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
mod validation;

pub use error::Error;
pub use event::Event;
pub use pipeline::{
    Analysis, Contents, Estimate, Farm, Findings, Options, PRESETS, Scheduler, Shot, inspect,
    new_scene, starting_scene, wedge,
};
pub use scene::Quality;
pub use scene::foreign::Up;
pub use scene::schema::{key_reference, schema};
pub use validation::{Validation, Verdict, validate};
