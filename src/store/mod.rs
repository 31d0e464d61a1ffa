//! The output folder: where each file goes, how it gets there whole, and the records of what is done.

mod bake;
mod checkpoints;
mod folder;
mod lock;
mod receipt;
mod samples;
mod sealed;
mod settings;
mod stats;
mod write;

pub use bake::{Bake, Ending};
pub use checkpoints::Checkpoints;
pub use folder::{Folder, Sequence};
pub use lock::{Access, Lock};
pub use receipt::{Standing, Task, hash_of};
pub use samples::Samples;
pub use settings::{Settings, digest};
pub use write::{prepare, write};
