//! The solvers, and the world that steps them.

mod estimate;
mod gas;
mod sph;

pub use estimate::estimate_voxels;

use crate::error::Result;
use crate::frame::{Frame, Grid};
use crate::scene::simulation::Simulation;
use gas::Gas;

/// Everything that is simulated, on one clock.
pub struct World {
    time: f64,
    gas: Option<Gas>,
}

impl World {
    /// `initial` holds the grids of `gas.initial`'s file.
    pub fn new(settings: &Simulation, start: f64, initial: &[Grid]) -> Result<Self> {
        let gas = settings.gas.as_ref().map(|gas| Gas::new(gas, start, initial)).transpose()?;
        Ok(Self { time: start, gas })
    }

    /// Steps to the time of the next frame.
    pub fn advance_to(&mut self, time: f64) -> Result<()> {
        if let Some(gas) = &mut self.gas {
            gas.advance([self.time, time])?;
        }
        self.time = time;
        Ok(())
    }

    /// `frame_seconds` is the simulated time between frames.
    pub fn frame(&self, frame_seconds: f64) -> Frame {
        self.gas.as_ref().map(|gas| gas.frame(frame_seconds)).unwrap_or_default()
    }
}
