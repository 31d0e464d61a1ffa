//! The limits on the time step, and detection of a solver that has diverged. None depends on the
//! length of a frame.

use std::ops::{Add, Mul};

use glam::DVec3;

use super::Gas;
use super::activation::Extrema;
use super::domain::Boundary;
use crate::error::{Error, Result};
use crate::grid::{Side, Window};
use crate::math::track::Track;
use crate::scene::body::Body;
use crate::scene::force;
use crate::scene::gas_check::{FASTEST, JUMP_HELP};
use crate::sim::dust::Powder;

/// Length in seconds of the first substep after a pot is lit.
const FIRST_FLAME_STEP: f64 = 5e-4;
/// Target dilation of a typical burning or heated cell in one substep.
const MILD_DILATION: f64 = 0.3;
/// Largest ratio of one substep to the last, in a scene with fire. It lets frames of one and of two
/// steps alternate.
const STEP_GROWTH: f64 = 2.05;
/// The longest substep, over the time √(Δ/a) in which buoyancy overturns a voxel.
const OVERTURN_SHARE: f64 = 0.4;
/// The fewest substeps in the time for which a source has been on.
const YOUNG_STEPS: f64 = 25.0;
/// Substeps in the period of a noise, whose shortest waves are five times as quick.
const STEPS_PER_PERIOD: f64 = 10.0;
/// In seconds. A quicker noise is not followed.
const SHORTEST_NOISE_STEP: f64 = 2e-3;

/// The bounds that set the time step over the rest of a frame.
pub struct CflLimit {
    /// Top speed in m/s, of the gas now or of anything that drives it.
    speed: f64,
    /// Top acceleration in m/s².
    pub acceleration: f64,
    /// Of the gas that swells out of a source, in m/s.
    pub vent_speed: f64,
    /// The longest substep, in seconds, that sources and flames allow.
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
        let mut speed =
            f64::from(extrema.speed).max(self.driving_speed(interval)).max(solids_speed);
        for powder in powders {
            speed = speed.max(powder.speed(to).into());
        }
        let [forced_speed, forced_acceleration] = self.force_bounds(interval);
        speed = speed.max(forced_speed);
        let gravity =
            settings.air.gravity * largest(&settings.gas.buoyancy, interval, f64::abs).max(1.0);
        let (voxel_size, thermal) = (self.domain.voxel_size, self.thermal);
        let wind = fastest(&settings.air.wind, interval);
        let mut overheat = thermal.overheat(extrema.heat).abs();
        let mut longest = self.flame_step(powders, interval).min(self.noise_step(interval));
        // The ages of the youngest source that started with the simulation, and of any later one.
        let (mut heating, mut ages, mut vent_speed) = (0.0, [f64::INFINITY; 2], 0.0_f64);
        for emitter in &self.emitters {
            let Some(running) = emitter.running(interval) else { continue };
            let source = &emitter.settings;
            let jet = source.velocity.as_ref().map_or(0.0, |jet| fastest(jet, running));
            let jet = source.held_velocity(running).map_or(0.0, |held| jet.max(held.length()));
            let jet = jet + emitter.scales().map_or(0.0, |file| file.speed);
            overheat = overheat.max(emitter.scales().map_or(0.0, |file| file.overheat));
            // After a longer step, its puffs would not touch.
            longest = longest
                .min(emitter.thickness() / jet.max(wind))
                .min(emitter.longest_sweep(running));
            speed = speed.max(jet);
            let start = source.start.map_or(self.start, |start| start.max(self.start));
            let age = &mut ages[usize::from(start > self.start)];
            *age = age.min(from - start);
            if let Some(kelvin) = &source.hold.temperature {
                let held = |kelvin: f64| f64::from(thermal.overheat_at(kelvin as f32).abs());
                overheat = overheat.max(largest(kelvin, running, held) as f32);
            }
            let [smoke, heat, fuel] = [&source.emit.smoke, &source.emit.heat, &source.emit.fuel]
                .map(|rate| largest(rate, running, |rate| rate));
            if fuel > 0.0 {
                overheat = f32::MAX;
            }
            // In m³/s: the volume that it adds, and the weight as a volume of air.
            let extinction = smoke * settings.gas.extinction;
            let warming = heat / thermal.enthalpy;
            let added = fuel / thermal.air_density + extinction * f64::from(thermal.smoke_volume);
            let weight = warming + extinction * f64::from(thermal.smoke_weight.abs());
            heating += warming;
            vent_speed =
                vent_speed.max((f64::from(thermal.expands) * warming + added) / emitter.surface());
            // Gas at rest gains buoyancy steadily, and so rises a voxel in about this time.
            longest = longest.min(
                OVERTURN_SHARE * libm::cbrt(voxel_size * emitter.volume() / (gravity * weight)),
            );
            longest = longest.min(MILD_DILATION * emitter.volume() / (warming + added));
        }
        speed = speed.max(vent_speed);
        // A light bubble has to shift the air around it, so it gains at most 2 g.
        let buoyancy = f64::from(overheat.max(extrema.smoke * thermal.smoke_weight.abs()));
        let buoyancy = if thermal.expands { buoyancy.min(2.0) } else { buoyancy };
        let acceleration = gravity * buoyancy
            + largest(&settings.gas.turbulence, interval, |at| at)
            + forced_acceleration;
        // Buoyancy is explicit, so a step must resolve the time in which it overturns a voxel.
        longest = longest.min(OVERTURN_SHARE * (voxel_size / acceleration).sqrt());
        // The error of a step counts most while a flow is young.
        let young = |longest: f64, age: f64| (longest + age.max(0.0)) / YOUNG_STEPS;
        // A share of the growth limit would shrink each step, and never reach a later source's start.
        let late = young(longest, ages[1]);
        if self.settings.fire.is_some() && self.state.dilation_rate != 0.0 {
            longest = longest.min(STEP_GROWTH * self.state.substep_length);
        }
        longest = longest.min(young(longest, ages[0])).min(late);
        if extrema.smoke + extrema.heat > 0.0 {
            longest = longest.min(voxel_size / solids_speed);
            for collider in &self.colliders {
                longest = longest.min(collider.longest_move() / collider.body.top_speed(interval));
            }
        }

        if !(extrema.speed + extrema.smoke + extrema.heat).is_finite() {
            return Err(self.diverged("its values are no longer numbers", heating > 0.0));
        }
        let is_too_fast = |body: &&Body| speed > FASTEST && body.top_speed(interval) > FASTEST;
        if let Some(body) = settings.colliders.iter().find(is_too_fast) {
            let [low, high] = body.bounds(from);
            return Err(Error::failure(format!(
                "the object near {:.1} moves at {:.0} m/s, and the gas can follow only {FASTEST}\n  help: {JUMP_HELP}",
                low.midpoint(high),
                body.top_speed(interval)
            )));
        }
        if speed.max((acceleration * self.domain.voxel_size).sqrt()) > FASTEST {
            return Err(
                self.diverged(&format!("it moves faster than {FASTEST} m/s"), heating > 0.0)
            );
        }
        Ok(CflLimit { speed, acceleration, vent_speed, longest })
    }

    /// The top speed of the wind, the walls and the objects, in m/s.
    pub(super) fn driving_speed(&self, interval: [f64; 2]) -> f64 {
        let walls = Side::ALL.into_iter().filter_map(|side| match self.domain.boundary(side) {
            Boundary::NoSlip(velocity) => Some(velocity),
            _ => None,
        });
        let given = walls.chain([&self.settings.air.wind]).map(|track| fastest(track, interval));
        let objects = self.settings.colliders.iter().map(|body| body.top_speed(interval));
        given.chain(objects).fold(0.0, f64::max)
    }

    /// The limit from the noises that are on, which are sampled once in a substep.
    fn noise_step(&self, interval: [f64; 2]) -> f64 {
        let (gas, fire) = (&self.settings.gas, self.settings.fire.iter());
        let sources = self.emitters.iter().filter(|emitter| emitter.running(interval).is_some());
        let noises = sources
            .map(|emitter| (&emitter.settings.unevenness, emitter.settings.unevenness_period))
            .chain(fire.map(|fire| (&fire.disturbance, fire.disturbance_period)))
            .chain(self.settings.forces.values().filter_map(|force| {
                force
                    .running(interval)
                    .and(force.turbulence.as_ref())
                    .zip(Some(force.turbulence_period))
            }))
            .chain([(&gas.turbulence, gas.turbulence_period)]);
        let on = noises.filter(|noise| largest(noise.0, interval, |strength| strength) > 0.0);
        on.map(|(_, period)| (period / STEPS_PER_PERIOD).max(SHORTEST_NOISE_STEP))
            .fold(f64::INFINITY, f64::min)
    }

    /// The limit from combustion, which must swell a cell only a little in a substep.
    fn flame_step(&self, powders: &[Powder], [from, to]: [f64; 2]) -> f64 {
        let Some(fire) = &self.settings.fire else { return f64::INFINITY };
        let rate = &fire.burn_rate;
        // Fuel that has gathered burns all at once when `burn_rate` leaves zero.
        let lit = (rate.at(from.next_down()) == 0.0 && rate.integral(from, to) > 0.0).then(|| {
            let unlit =
                rate.times_within(from, to).take_while(|&key| rate.integral(from, key) == 0.0);
            unlit.last().unwrap_or(from)
        });
        let ignitions = powders.iter().filter_map(Powder::ignition).chain(lit);
        let longest = ignitions
            .map(|at| (at - from).max(0.0) / 2.0 + FIRST_FLAME_STEP)
            .fold(f64::INFINITY, f64::min);
        if self.state.dilation_rate == 0.0 {
            return longest;
        }
        longest.min(MILD_DILATION / self.state.dilation_rate)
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
        let forces = force::suspects(&self.settings.forces);
        let suspects = [
            (forces.is_some(), forces.as_deref().unwrap_or_default()),
            (self.buoyancy_work.is_some(), "bring gas.buoyancy nearer to 1"),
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

/// The largest `size` of a track's values at its keys in an interval, and at the ends.
fn largest<T>(track: &Track<T>, interval @ [from, to]: [f64; 2], size: impl Fn(T) -> f64) -> f64
where
    T: Copy + Add<Output = T> + Mul<f64, Output = T>,
{
    track
        .times_within(from, to)
        .chain(interval)
        .map(|time| size(track.at(time)))
        .fold(0.0, f64::max)
}

fn fastest(velocity: &Track<DVec3>, interval: [f64; 2]) -> f64 {
    largest(velocity, interval, |velocity| velocity.abs().max_element())
}
