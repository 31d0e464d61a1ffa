//! What a running command reports to its caller.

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
        /// `simulate`, `upres`, `retime`, `export`, `render` or `validate`.
        stage: &'static str,
        /// Frames done, with the share of the one at hand.
        done: f64,
        /// Frames to do in all.
        total: usize,
    },
}

pub type Listener<'a> = &'a (dyn Fn(Event) + Sync);
