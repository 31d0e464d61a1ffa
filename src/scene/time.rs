//! The clock of a shot.

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Document;
use super::value::{Whole, positive};
use crate::error::Result;

/// In seconds of the scene: eleven days.
const LONGEST_FRAME: f64 = 1e6;

/// `[time]`.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Time {
    /// Frames a second of film.
    #[serde(deserialize_with = "positive")]
    pub fps: f64,
    /// How many frames the shot has.
    frames: Whole<1, 1_000_000>,
    /// The first frame's number.
    first: Whole<0, 1_000_000>,
    /// The time at which the simulation starts.
    pub start: f64,
    /// Simulated seconds per second of film.
    #[serde(deserialize_with = "positive")]
    pub speed: f64,
}

impl Default for Time {
    fn default() -> Self {
        Self { fps: 24.0, frames: Whole(1), first: Whole(1), start: 0.0, speed: 1.0 }
    }
}

impl Time {
    pub(super) fn validate(&self, document: &Document) -> Result<()> {
        let frame = self.speed / self.fps;
        let last = self.of_frame(*self.frames().end());
        if frame > LONGEST_FRAME {
            let problem =
                format!("a frame would last {frame:.1e} s, and the limit is {LONGEST_FRAME:e}");
            Err(document.error(&["time", "fps"], &problem, "raise fps, or lower speed"))
        } else if last + frame / 1024.0 == last {
            let problem = format!("frames of {frame:.1e} s cannot be told apart at {last:.1e} s");
            Err(document.error(&["time"], &problem, "bring start nearer to 0, or lower fps"))
        } else {
            Ok(())
        }
    }

    pub fn frames(&self) -> RangeInclusive<u32> {
        self.first.0..=self.first.0 + self.frames.0 - 1
    }

    /// The time that a frame shows, in seconds.
    pub fn of_frame(&self, frame: u32) -> f64 {
        self.start + (f64::from(frame) - f64::from(self.first.0) + 1.0) * self.speed / self.fps
    }
}
