//! Which stages a scene needs, and running them.

mod analyze;
mod cached;
mod claim;
mod clean;
mod clouds;
mod commands;
mod coverage;
mod displace;
mod estimate;
mod export;
mod farm;
mod figure;
mod finish;
mod follow;
mod foreign;
mod grids;
mod identity;
mod inputs;
mod inspect;
mod keys;
mod limits;
mod liquids;
mod meshes;
mod movie;
mod pace;
mod pictures;
mod placement;
mod planned;
mod records;
mod render;
mod report;
mod sequence;
mod shot;
mod simulate;
mod solid_look;
mod solids;
mod starter;
mod status;
mod storage;
mod suggest;
mod validate;
mod wedge;

pub use analyze::{Analysis, Findings};
pub use estimate::Estimate;
pub use farm::{Farm, Scheduler};
pub use inspect::{Contents, inspect, starting_scene};
pub use shot::{Options, Shot};
pub use starter::{PRESETS, new_scene};
pub use validate::{Validation, Verdict, validate};
pub use wedge::wedge;

/// Something that a running stage has to tell. It may come from any thread.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// Something that is allowed but probably not meant, with its place.
    Warning(&'a str),
    /// A line for people on what is being reused or waited for. Its wording may change.
    Note(&'a str),
    /// A few lines for people on how the simulation went. Their wording may change.
    Summary(&'a str),
    /// A stage has started, or got further.
    #[non_exhaustive]
    Progress {
        /// `simulate`, `export`, `render` or `validate`.
        stage: &'static str,
        /// Frames done, with the share of the one at hand.
        done: f64,
        /// Frames to do in all.
        total: usize,
    },
}

type Listener<'a> = &'a (dyn Fn(Event) + Sync);
