//! What the solvers' validation cases share.

use super::World;
use crate::error::{Error, Result};
use crate::evidence::{Case, Trial};
use crate::frame::Frame;
use crate::scene::simulation::Simulation;

/// By the name of the system.
pub const SYSTEMS: [(&str, &[Case]); 7] = [
    ("Smoke", super::gas::cases::CASES),
    ("Plumes and flames", super::gas::plume_cases::CASES),
    ("Dust", super::dust::cases::CASES),
    ("Liquid", super::liquid::cases::CASES),
    ("Solids", super::solid::cases::CASES),
    ("Balloon", super::balloon::cases::CASES),
    ("Light", super::photons::cases::CASES),
];

pub fn simulation(trial: &mut Trial, text: &str) -> Result<Simulation> {
    trial.scene(text)?.simulation.ok_or_else(nothing)
}

pub fn nothing() -> Error {
    Error::input("the edits leave the case nothing to simulate\n  help: change single keys")
}

/// Of a scene without solids.
pub fn world(trial: &mut Trial, text: &str) -> Result<World> {
    World::new(&simulation(trial, text)?, 0.0, &[], Default::default())
}

/// The frames from the world's time up to `seconds`, with nothing but their numbers and `time`.
pub fn run(world: &mut World, seconds: f64, fps: f64) -> Result<Vec<Frame>> {
    let numbers = (world.time * fps).round() as u32 + 1..=(seconds * fps).round() as u32;
    let frames = numbers.map(|number| {
        let time = f64::from(number) / fps;
        world.advance_to(time)?;
        let mut stats = world.frame(0.0).stats;
        stats.push(("time".into(), time));
        Ok(Frame { stats, ..Frame::default() })
    });
    frames.collect()
}

/// Against time.
pub fn history(frames: &[Frame], column: &str) -> Vec<(f64, f64)> {
    frames.iter().map(|frame| (frame.stat("time"), frame.stat(column))).collect()
}

pub fn last(frames: &[Frame], column: &str) -> f64 {
    frames.last().map_or(f64::NAN, |frame| frame.stat(column))
}

/// The greatest magnitude.
pub fn peak(frames: &[Frame], column: &str) -> f64 {
    frames.iter().map(|frame| frame.stat(column).abs()).fold(f64::NAN, f64::max)
}

pub fn books_close(trial: &mut Trial, frames: &[Frame], of: &str) {
    trial.at_most(format!("Error of the ledger's mass{of}"), peak(frames, "mass_error"), 0.01);
    trial.at_most(format!("Error of the ledger's energy{of}"), peak(frames, "energy_error"), 0.01);
}

pub fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (count, sum) = values.fold((0.0, 0.0), |(count, sum), value| (count + 1.0, sum + value));
    sum / count
}

/// In hertz, between 0.5 and 4: where the spectrum of a history is strongest.
pub fn strongest_frequency(history: &[(f64, f64)]) -> f64 {
    let level = mean(history.iter().map(|sample| sample.1));
    let power = |hertz: f64| {
        let turns = history.iter().map(|&(time, value)| {
            glam::DVec2::from_angle(std::f64::consts::TAU * hertz * time) * (value - level)
        });
        turns.sum::<glam::DVec2>().length_squared()
    };
    // A window of ±0.1 Hz joins the lines of a puffing that is not quite regular.
    let powers: Vec<f64> = (40..=410).map(|step| power(f64::from(step) / 100.0)).collect();
    let bands = powers.windows(21).map(|band| {
        band.iter()
            .zip(-10..)
            .map(|(power, at): (_, i32)| power * f64::from(11 - at.abs()))
            .sum::<f64>()
    });
    bands
        .zip(50..)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map_or(f64::NAN, |(_, step)| f64::from(step) / 100.0)
}
