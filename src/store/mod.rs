//! The output folder: where each file goes, and how it gets there whole.

mod folder;
mod stats;
mod write;

pub use folder::{Folder, Sequence};
pub use stats::Stats;
pub use write::{prepare, write};
