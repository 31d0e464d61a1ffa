//! The CFL limit on the time step, and detection of a solver that has diverged.

use glam::DVec3;
use rayon::prelude::*;

use super::Gas;
use super::activation::Extrema;
use super::domain::Boundary;
use crate::error::{Error, Result};
use crate::grid::{Block, Side, Window};
use crate::par;
use crate::sim::dust::Powder;
use crate::simd::wide;

/// Speed in m/s that counts as divergence. It is far past the speed of sound, and the model is
/// low-Mach.
const FASTEST: f64 = 1000.0;
/// Length in seconds of the first substep after a pot is lit.
const FIRST_FLAME_STEP: f64 = 5e-4;
/// Target dilation of a typical burning cell in one substep.
const MILD_DILATION: f64 = 0.3;
/// Largest ratio of one step to the last, in a scene with fire. It lets frames of one and of two
/// steps alternate.
const STEP_GROWTH: f64 = 2.05;

/// The bounds that set the time step over the rest of a frame.
pub struct CflLimit {
    /// Top speed in m/s, of the gas now or of anything that drives it.
    speed: f64,
    /// Top acceleration in m/s².
    pub acceleration: f64,
    /// The longest step, in seconds, that sources and flames allow.
    longest: f64,
}

impl Gas {
    pub(super) fn cfl_limit(
        &self,
        extrema: &Extrema,
        powders: &[Powder],
        solids_speed: f64,
        interval @ [from, to]: [f64; 2],
    ) -> Result<CflLimit> {
        let settings = &self.settings;
        let fastest = |track: &crate::math::track::Track<DVec3>| {
            let times = track.times_within(from, to).chain(interval);
            times.map(|time| track.at(time).abs().max_element()).fold(0.0, f64::max)
        };
        let wind = fastest(&settings.air.wind);
        let mut speed = f64::from(extrema.speed).max(wind).max(solids_speed);
        for side in Side::ALL {
            if let Boundary::NoSlip(velocity) = self.domain.boundary(side) {
                speed = speed.max(fastest(velocity));
            }
        }
        for powder in powders {
            speed = speed.max(powder.speed(to).into());
        }
        for collider in &settings.colliders {
            speed = speed.max(collider.travel(interval) / (to - from));
        }

        let (mut overheat, mut longest) =
            (self.thermal.overheat(extrema.heat).abs(), self.flame_step(powders, from));
        let mut heating = 0.0;
        for emitter in self.emitters.iter().filter(|emitter| emitter.running(interval).is_some()) {
            let source = &emitter.settings;
            let jet = source.velocity.as_ref().map_or(0.0, fastest);
            // After a longer step, its puffs would not touch.
            longest = longest.min(emitter.thickness() / jet.max(wind));
            speed = speed.max(jet);
            if let Some(kelvin) = &source.hold.temperature {
                overheat = overheat.max(self.thermal.overheat_at(kelvin.at(to) as f32).abs());
            }
            let outflow = source.emit.heat.integral(from, to) / (to - from) / self.thermal.enthalpy;
            heating += outflow;
            if self.thermal.expands {
                speed = speed.max(outflow / emitter.surface());
            }
            if source.emit.fuel.integral(from, to) > 0.0 {
                overheat = f32::MAX;
            }
        }
        // A light bubble has to shift the air around it, so it gains at most 2 g.
        let buoyancy = f64::from(overheat.max(extrema.smoke * self.thermal.smoke_weight));
        let buoyancy = if self.thermal.expands { buoyancy.min(2.0) } else { buoyancy };
        let acceleration = settings.air.gravity * buoyancy + settings.gas.turbulence.at(to);

        if !(extrema.speed + extrema.smoke + extrema.heat).is_finite() {
            return Err(self.diverged("its values are no longer numbers", heating > 0.0));
        }
        if speed.max((acceleration * self.domain.voxel_size).sqrt()) > FASTEST {
            return Err(
                self.diverged(&format!("it moves faster than {FASTEST} m/s"), heating > 0.0)
            );
        }
        Ok(CflLimit { speed, acceleration, longest })
    }

    /// The step limit from combustion. A substep's dilation is applied in the next one, so it must
    /// be small and the two similar in length.
    fn flame_step(&self, powders: &[Powder], time: f64) -> f64 {
        if self.settings.fire.is_none() {
            return f64::INFINITY;
        }
        let ignitions = powders.iter().filter_map(Powder::ignition);
        let longest = ignitions
            .map(|at| (at - time).max(0.0) / 2.0 + FIRST_FLAME_STEP)
            .fold(f64::INFINITY, f64::min);
        let [squares, magnitudes] = par::sums(self.state.dilation.par_iter().map(|dilation| {
            wide!([dilation.dot(dilation), Block::from_fn(|voxel| dilation[voxel].abs()).sum()])
        }));
        if magnitudes == 0.0 {
            return longest;
        }
        longest.min(
            self.state.substep_length * (MILD_DILATION * magnitudes / squares).min(STEP_GROWTH),
        )
    }

    /// The longest step that keeps the CFL limit, allowing for the speed gained in it.
    pub(super) fn longest_step(&self, cfl_limit: &CflLimit) -> f64 {
        let distance = self.settings.gas.cfl * self.domain.voxel_size;
        let root =
            (cfl_limit.speed * cfl_limit.speed + 4.0 * cfl_limit.acceleration * distance).sqrt();
        (2.0 * distance / (cfl_limit.speed + root)).min(cfl_limit.longest)
    }

    /// Refuses a fixed step that carries the gas further than it can be traced.
    pub(super) fn check_fixed_step(&self, cfl_limit: &CflLimit, step: f64) -> Result<()> {
        let voxels =
            (cfl_limit.speed + cfl_limit.acceleration * step) * step / self.domain.voxel_size;
        if voxels <= f64::from(Window::REACH) - 8.0 {
            return Ok(());
        }
        Err(Error::failure(format!(
            "the gas solver diverged: one step would cross {voxels:.0} voxels\n  help: raise gas.steps_per_frame, or remove it so that steps follow the flow"
        )))
    }

    pub(super) fn diverged(&self, symptom: &str, heated: bool) -> Error {
        let gas = &self.settings.gas;
        let suspects = [
            (gas.vorticity.values().any(|&rate| rate > 0.0), "lower gas.vorticity"),
            (gas.turbulence.values().any(|&rate| rate > 0.0), "lower gas.turbulence"),
            (heated, "lower the sources' emit.heat"),
            (gas.steps_per_frame.is_some(), "raise gas.steps_per_frame"),
            (
                true,
                "check air.gravity, and the speeds and temperatures of sources, objects and air.wind",
            ),
        ];
        let help: Vec<&str> =
            suspects.iter().filter(|suspect| suspect.0).map(|suspect| suspect.1).collect();
        Error::failure(format!(
            "the gas solver diverged: {symptom}\n  help: {}",
            help.join("; or ")
        ))
    }
}
