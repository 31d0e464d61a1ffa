//! The output folder: where each file goes, how it gets there whole, and the records of what is done.

pub mod aside;
mod bake;
mod checkpoints;
mod film_checkpoint;
mod folder;
mod lock;
mod manifest;
pub mod owner;
mod receipt;
mod sealed;
mod settings;
mod stamp;
mod stats;
mod task;
mod write;

pub use bake::{Bake, BakeKind, DefaultOrder, Ending};
pub use checkpoints::Checkpoints;
pub use film_checkpoint::FilmCheckpoint;
pub use folder::{Folder, RETIMED, SURFACE, Sequence};
pub use lock::{Access, Lock};
pub use manifest::Manifest;
pub use receipt::{Freshness, Receipt};
pub use settings::{Settings, digest};
pub use stamp::hash_of;
pub use task::Task;
pub use write::prepare;
use write::write;
