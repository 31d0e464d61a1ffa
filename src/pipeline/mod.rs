//! Decides which stages a scene needs, and runs them: simulate, export, render, develop (EXR to a
//! display image) and the movies.
//!
//! Work is incremental, as in a build system. A finished task leaves a receipt under `state/` with
//! the settings that it depended on and the hashes of its files, and runs again only if these no
//! longer match. The simulation's record is a `Bake`, as in Blender. Costly work that an edit would
//! overwrite is archived under `previous/`, and restored if the edit is undone.
//!
//! Each module imports only from those after it: `commands`, `stages`, `preflight`, `cache`,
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
