//! Which stages a scene needs, and running them.
//!
//! Each of these imports only from those after it: `commands`, `stages`, `preflight`, `cache`,
//! `assets`, and then `shot` and `memory`.

mod assets;
mod cache;
mod commands;
mod memory;
mod preflight;
mod shot;
mod stages;

pub use commands::analyze::{Analysis, Findings};
pub use commands::farm::{Farm, Scheduler};
pub use commands::inspect::{Contents, inspect, starting_scene};
pub use commands::starter::{PRESETS, new_scene};
pub use commands::wedge::wedge;
pub use preflight::estimate::Estimate;
pub use shot::{Options, Shot};
