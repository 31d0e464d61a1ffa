//! The clock of a shot.

use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Document;
use super::value::{Whole, non_negative, positive};
use crate::error::Result;
use crate::geom::Clock;

/// In seconds of the scene: eleven days.
const LONGEST_FRAME: f64 = 1e6;
/// Of a shot, and of its pre-roll.
pub(super) const MOST_FRAMES: u32 = 1_000_000;
/// The rates that NTSC slows by 1000/1001.
const NTSC: [u32; 7] = [15, 24, 30, 48, 60, 120, 240];

/// `[time]`.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Time {
    /// The frame rate. Unit: frames/s.
    #[serde(deserialize_with = "positive")]
    pub fps: f64,
    /// The length of the shot. Unit: count.
    frames: Whole<1, MOST_FRAMES>,
    /// The first frame's number. Unit: frame.
    first: Whole<0, 1_000_000>,
    /// The time at which the shot starts. The first frame is one frame later. Unit: s.
    pub start: f64,
    /// The time that is simulated before `start` and not written, so that the first frame is
    /// already under way. Unit: s.
    #[serde(deserialize_with = "non_negative")]
    pub preroll: f64,
    /// The time scale: simulated seconds in a second of film. Changing it simulates again, where
    /// `retime.speed` does not. Unit: factor.
    #[serde(deserialize_with = "positive")]
    pub speed: f64,
    /// On the clock of a retimed film: the `fps` and the `frames` of its cache.
    #[serde(skip)]
    cache: Option<(f64, u32)>,
}

impl Default for Time {
    fn default() -> Self {
        Self {
            fps: 24.0,
            frames: Whole(1),
            first: Whole(1),
            start: 0.0,
            preroll: 0.0,
            speed: 1.0,
            cache: None,
        }
    }
}

impl Time {
    pub(super) fn validate(&self, document: &Document) -> Result<()> {
        let frame = self.speed / self.fps;
        let last = self.of_frame(*self.frames().end()).abs().max(self.origin().abs());
        if frame > LONGEST_FRAME {
            let problem =
                format!("a frame would last {frame:.1e} s, and the limit is {LONGEST_FRAME:e}");
            Err(document.error(&[self.table(), "fps"], &problem, "raise fps, or lower speed"))
        } else if self.cache.is_none() && self.preroll / frame > MOST_FRAMES.into() {
            let frames = self.preroll / frame;
            let problem = format!("this is {frames:.1e} frames, and the limit is {MOST_FRAMES}");
            Err(document.error(&["time", "preroll"], &problem, "shorten it; it is in seconds"))
        } else if last + frame / 1024.0 == last {
            let problem = format!("frames of {frame:.1e} s cannot be told apart at {last:.1e} s");
            Err(document.error(&[self.table()], &problem, "bring start nearer to 0, or lower fps"))
        } else {
            Ok(())
        }
    }

    /// The clock of a film that is retimed from a cache with this one.
    pub(super) fn retimed(&self, fps: f64, frames: u32) -> Self {
        Self { fps, frames: Whole(frames), cache: Some((self.fps, self.frames.0)), ..*self }
    }

    /// The clock of the simulation and of imported caches: `[time]` as it is written.
    pub fn of_cache(&self) -> Self {
        let (fps, frames) = self.cache.unwrap_or((self.fps, self.frames.0));
        Self { fps, frames: Whole(frames), cache: None, ..*self }
    }

    /// The clock that numbers the frames of imported meshes. The simulation feels them, so no
    /// `retime.fps` may change it.
    pub(super) fn of_meshes(&self) -> Self {
        if self.of_cache().fps == self.fps { *self } else { self.of_cache() }
    }

    /// The table whose `fps` and `frames` set this clock.
    pub fn table(&self) -> &'static str {
        if self.cache.is_some() { "retime" } else { "time" }
    }

    /// The time at which the simulation starts.
    pub fn origin(&self) -> f64 {
        self.start - self.preroll
    }

    /// The pre-roll is stepped in frames, of which the first may be short.
    pub fn preroll_frames(&self) -> u32 {
        // Rounding must not leave a sliver of a frame.
        (self.preroll * self.fps / self.speed - 1e-6).ceil() as u32
    }

    /// The number of the first frame that is simulated. Those of the pre-roll may be negative.
    pub fn first_simulated(&self) -> i64 {
        i64::from(self.first.0) - i64::from(self.preroll_frames())
    }

    pub fn frames(&self) -> RangeInclusive<u32> {
        self.first.0..=self.first.0 + self.frames.0 - 1
    }

    /// Frames a second as a numerator and a denominator, each from 1 to `i32::MAX`. NTSC rates, however
    /// they are rounded, are exact: 23.976 and 23.98 are 24000/1001.
    pub fn frame_rate(&self) -> [u32; 2] {
        const LARGEST: f64 = i32::MAX as f64;
        let is_near = |whole: &u32| (self.fps - f64::from(*whole) / 1.001).abs() < 0.005;
        if let Some(whole) = NTSC.into_iter().find(is_near) {
            return [whole * 1000, 1001];
        }
        // The convergents of its continued fraction.
        let fps = self.fps.clamp(2.0 / LARGEST, LARGEST);
        let (mut before, mut best, mut rest) = ([1.0, 0.0], [fps.floor(), 1.0], fps.fract());
        while (best[0] / best[1] - fps).abs() > 1e-9 * fps && rest > 0.0 {
            let next = [0, 1].map(|at| rest.recip().floor() * best[at] + before[at]);
            if next[0].max(next[1]) > LARGEST {
                break;
            }
            (before, best, rest) = (best, next, rest.recip().fract());
        }
        best.map(|part| part as u32)
    }

    /// For frames between the whole ones, and outside the shot.
    pub fn clock(&self) -> Clock {
        Clock(self.of_frame(0), self.speed / self.fps)
    }

    /// The time that a frame shows, in seconds.
    pub fn of_frame(&self, frame: u32) -> f64 {
        self.of_simulated(frame.into())
    }

    /// The same for a frame that may be of the pre-roll.
    pub fn of_simulated(&self, frame: i64) -> f64 {
        self.start + (frame as f64 - f64::from(self.first.0) + 1.0) * self.speed / self.fps
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::random::Random;

    fn rate(fps: f64) -> [u32; 2] {
        Time { fps, ..Time::default() }.frame_rate()
    }

    #[test]
    fn ntsc_rates_are_exact_and_others_stay_as_they_are() {
        for (fps, whole) in [(23.976, 24), (23.98, 24), (29.97, 30), (47.952, 48), (119.88, 120)] {
            assert_eq!(rate(fps), [whole * 1000, 1001]);
        }
        let plain = [24.0, 12.5, 0.1, 23.9, 1.0 / 3.0].map(rate);
        assert_eq!(plain, [[24, 1], [25, 2], [1, 10], [239, 10], [1, 3]]);
    }

    #[test]
    fn any_rate_is_a_near_fraction_that_fits() {
        let mut random = Random::keyed(&[1]);
        for _ in 0..2000 {
            let fps = libm::exp10(f64::from(random.unit()) * 30.0 - 15.0);
            let [frames, seconds] = rate(fps);
            assert!([frames, seconds].iter().all(|part| (1..=i32::MAX as u32).contains(part)));
            let error = (f64::from(frames) / f64::from(seconds) / fps - 1.0).abs();
            assert!(error < 4e-4 || !(1e-5..1e9).contains(&fps), "{fps}: {frames}/{seconds}");
        }
    }
}
