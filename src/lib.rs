//! Flashpot simulates, renders and exports smoke, fire and liquids, with the same bytes every time.
//!
//! Load a scene as a [`Shot`], then run it. The command line does no more than this:
//!
//! ```no_run
//! let mut options = flashpot::Options::default();
//! options.quality = flashpot::Quality::Draft;
//! let shot = flashpot::Shot::load("scenes/smoke.toml".as_ref(), &options)?;
//! shot.run(|event| eprintln!("{event:?}"))?;
//! println!("{}", shot.folder().display());
//! # Ok::<(), flashpot::Error>(())
//! ```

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
    Analysis, Contents, Event, Findings, Options, Shot, Validation, Verdict, inspect,
    starting_scene, validate, wedge,
};
pub use scene::Quality;
pub use scene::foreign::Up;
