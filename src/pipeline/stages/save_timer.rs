//! Decides how often to save progress. The clock affects only how much a kill would lose, never a
//! result.

use std::time::{Duration, Instant};

/// Time between saves, as a multiple of the last save's duration. It keeps saving to 2 % of the
/// run.
const WORK_PER_SAVE: u32 = 50;

#[derive(Default)]
pub struct SaveTimer {
    /// When the last save ended, and how long it took.
    last: Option<(Instant, Duration)>,
}

impl SaveTimer {
    pub fn is_due(&self) -> bool {
        self.last.is_none_or(|(ended, took)| ended.elapsed() >= took * WORK_PER_SAVE)
    }

    /// Runs `save`, and restarts the timer from its duration.
    pub fn time<T>(&mut self, save: impl FnOnce() -> T) -> T {
        let began = Instant::now();
        let outcome = save();
        self.last = Some((Instant::now(), began.elapsed()));
        outcome
    }
}
