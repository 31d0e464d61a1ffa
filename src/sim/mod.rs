//! The solvers, and the world that steps them.

mod estimate;
mod gas;

pub use estimate::estimate_voxels;

use crate::error::Result;
use crate::frame::{Frame, Grid};
use crate::scene::simulation::Simulation;
use gas::Gas;

/// Everything that is simulated, on one clock.
pub struct World {
    time: f64,
    gas: Gas,
}

impl World {
    /// `initial` holds the grids of `gas.initial`'s file.
    pub fn new(settings: &Simulation, start: f64, initial: &[Grid]) -> Result<Self> {
        Ok(Self { time: start, gas: Gas::new(settings, start, initial)? })
    }

    /// Steps to the time of the next frame.
    pub fn advance_to(&mut self, time: f64) -> Result<()> {
        self.gas.advance([self.time, time])?;
        self.time = time;
        Ok(())
    }

    /// `frame_seconds` is the simulated time between frames.
    pub fn frame(&self, frame_seconds: f64) -> Frame {
        self.gas.frame(frame_seconds)
    }
}
