//! The frames that a mean, an r.m.s. or a spectrum is taken over, and those statistics.

use std::ops::RangeInclusive;

use super::Job;
use crate::error::Result;
use crate::event::Event;

#[derive(Clone, Copy, PartialEq)]
pub enum Statistic {
    /// The value itself, if there is one frame.
    Mean,
    /// The root mean square of the fluctuation about the mean.
    Rms,
}

/// The running mean and variance at each of some places, by Welford's method (1962).
pub struct Moments {
    count: f64,
    means: Vec<f64>,
    squares: Vec<f64>,
}

impl Moments {
    pub fn new(places: usize) -> Self {
        Self { count: 0.0, means: vec![0.0; places], squares: vec![0.0; places] }
    }

    pub fn add(&mut self, values: impl IntoIterator<Item = f32>) {
        self.count += 1.0;
        for ((mean, squares), value) in self.means.iter_mut().zip(&mut self.squares).zip(values) {
            let surprise = f64::from(value) - *mean;
            *mean += surprise / self.count;
            *squares += surprise * (f64::from(value) - *mean);
        }
    }

    pub fn of(&self, statistic: Statistic) -> Vec<f64> {
        match statistic {
            Statistic::Mean => self.means.clone(),
            Statistic::Rms => self.squares.iter().map(|sum| (sum / self.count).sqrt()).collect(),
        }
    }
}

impl Job<'_> {
    pub(super) fn statistics(&self) -> Vec<Statistic> {
        match (self.keys.average, self.keys.rms) {
            (true, true) => vec![Statistic::Mean, Statistic::Rms],
            (false, true) => vec![Statistic::Rms],
            (_, false) => vec![Statistic::Mean],
        }
    }

    /// The frames that a slice or a profile reads.
    pub(super) fn sampled_frames(&self) -> Result<RangeInclusive<u32>> {
        match self.keys.is_over_time() {
            true => self.window(if self.keys.rms { 2 } else { 1 }),
            false => self.frame().map(|frame| frame..=frame),
        }
    }

    /// The frames `during` the chosen time, of which there must be `fewest`.
    pub(super) fn window(&self, fewest: usize) -> Result<RangeInclusive<u32>> {
        let time = self.shot.time();
        let (step, [from, to]) =
            (time.speed / time.fps, self.keys.during.map_or([f64::MIN, f64::MAX], |span| span.0));
        let is_within =
            |frame: &u32| (from - 1e-6 * step..=to + 1e-6 * step).contains(&time.of_frame(*frame));
        let frames: Vec<u32> = self.frames.clone().filter(is_within).collect();
        let [first, last] = [*self.frames.start(), *self.frames.end()];
        let there =
            format!("the frames run from {} to {}", self.time_of(first), self.time_of(last));
        let key = if self.keys.during.is_some() { "during" } else { "kind" };
        if frames.len() < fewest {
            let problem = format!("that time has {} frames, and it needs {fewest}", frames.len());
            return Err(self.refuse(key, &problem, &format!("choose a longer time: {there}")));
        }
        let is_cut = from < time.of_frame(first) - 1.5 * step || to > time.of_frame(last) + step;
        if self.keys.during.is_some() && is_cut {
            let place = self.shot.scene.document.place(&["figure", self.name, key]);
            (self.listener)(Event::Warning(&format!("{place}: part of it is left out: {there}")));
        }
        Ok(frames[0]..=frames[frames.len() - 1])
    }

    /// For a title.
    pub(super) fn when(&self, frames: &RangeInclusive<u32>) -> String {
        let [first, last] = [frames.start(), frames.end()].map(|&frame| self.time_of(frame));
        match (self.keys.is_over_time(), self.keys.rms) {
            (false, _) => format!("t = {last}"),
            (true, false) => format!("mean of {first} to {last}"),
            (true, true) => format!("{first} to {last}"),
        }
    }
}
