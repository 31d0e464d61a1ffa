//! Air that carries heat and smoke, at low Mach number, on a staggered sparse grid.

mod activation;
mod advect;
mod bench;
mod burn;
pub(super) mod cases;
mod cfl;
mod couple;
mod diffuse;
mod domain;
mod expand;
mod export;
mod forces;
mod initial;
mod islands;
mod obstacles;
mod poisson;
mod project;
mod radiate;
mod scratch;
mod solids;
mod source;
mod state;
#[cfg(test)]
mod tests;
mod thermal;
mod waves;

use std::sync::Arc;

use glam::Vec3;
use rayon::prelude::*;

use super::checkpoint::checkpoint;
use super::dust::Powder;
use super::ledger::Ledger;
use super::solid_liquid::SolidLiquidSystem;
use crate::error::{Error, Result};
use crate::frame::Grid;
use crate::grid::{Block, Field};
use crate::math::random::Random;
use crate::par;
use crate::scene::simulation::{Advection, GasSetup, Source};
use crate::simd::wide;
use activation::Extrema;
use advect::{Trajectories, by_block};
pub use couple::Coupling;
use domain::Domain;
use obstacles::{Collider, Obstacles};
pub use radiate::STEFAN_BOLTZMANN;
use scratch::Scratch;
use source::Emitter;
use state::{FireFields, State};
pub use thermal::Thermal;
use waves::Waves;

/// A projection whose residual |∇·u| Δt exceeds this has failed to converge.
const UNSOLVED: f32 = 0.1;

pub struct Gas {
    settings: Arc<GasSetup>,
    domain: Arc<Domain>,
    thermal: Thermal,
    emitters: Vec<Emitter>,
    colliders: Vec<Collider>,
    turbulence: Waves,
    disturbance: Option<Waves>,
    pub ledger: Ledger,
    state: State,
    scratch: Scratch,
    work: Work,
    /// The number of voxels that fit in memory.
    pub affordable_voxels: f64,
}

checkpoint!(Gas: ledger, state, work; fixed emitters;
skip settings, domain, thermal, colliders, turbulence, disturbance, scratch, affordable_voxels);

/// Solver statistics of the last frame.
#[derive(Default)]
struct Work {
    steps: usize,
    projections: usize,
    iterations: usize,
    residual: f32,
}

checkpoint!(Work: steps, projections, iterations, residual);

impl Gas {
    pub fn new(settings: &GasSetup, start: f64, initial: &[Grid]) -> Result<Self> {
        let (gas, domain) = (&settings.gas, Arc::new(Domain::new(settings)));
        let random = Random::named(settings.seed, "gas.turbulence");
        let mut new = Self {
            thermal: Thermal::new(settings),
            emitters: settings
                .sources
                .iter()
                .map(|(name, source)| Emitter::new(name, source, settings))
                .collect(),
            colliders: settings
                .colliders
                .iter()
                .map(|body| Collider::new(body, gas.voxel_size))
                .collect(),
            turbulence: Waves::new(
                random,
                gas.turbulence_size,
                gas.turbulence_period,
                gas.voxel_size,
            ),
            disturbance: settings.fire.as_ref().map(|fire| {
                let random = Random::named(settings.seed, "fire.disturbance");
                Waves::new(random, fire.disturbance_size, fire.disturbance_period, gas.voxel_size)
            }),
            state: State {
                fire: settings.fire.as_ref().map(|_| FireFields::default()),
                wind: domain.along_walls(settings.air.wind.at(start)).as_vec3(),
                ..State::default()
            },
            scratch: Scratch::default(),
            work: Work::default(),
            affordable_voxels: f64::INFINITY,
            settings: Arc::new(settings.clone()),
            ledger: Ledger::default(),
            domain,
        };
        if new.domain.dense {
            new.activate(vec![new.domain.all_blocks()])?;
        }
        // All that can fail here is the file's size in our voxels.
        new.start_from(initial).map_err(|error| Error::input(format!("gas.initial: {error}")))?;
        [new.ledger.mass_in, new.ledger.heat_in] = new.mass_and_heat();
        Ok(new)
    }

    /// For changing their rates and velocities between frames.
    pub fn sources(&mut self) -> impl Iterator<Item = &mut Source> {
        self.emitters.iter_mut().map(|emitter| &mut emitter.settings)
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.emitters.iter().filter_map(Emitter::warning)
    }

    /// Steps through one frame, splitting what is left of it evenly by the CFL limit.
    pub fn advance(
        &mut self,
        powders: &mut [Powder],
        solid_liquid: &mut SolidLiquidSystem,
        [mut time, end]: [f64; 2],
    ) -> Result<()> {
        self.work = Work::default();
        powders.iter_mut().for_each(|powder| powder.start_frame(self.domain.voxel_size as f32));
        let substeps = if self.settings.gas.advection == Advection::Reflection { 2 } else { 1 };
        loop {
            let extrema = Extrema::of(&self.state);
            let cfl_limit =
                self.cfl_limit(&extrema, powders, solid_liquid.solids.speed(), [time, end])?;
            if time >= end {
                return Ok(());
            }
            let steps_left = match self.settings.gas.steps_per_frame {
                Some(steps) => f64::from(steps.0) - self.work.steps as f64,
                None => {
                    ((end - time) / (self.longest_step(&cfl_limit) * f64::from(substeps))).ceil()
                }
            };
            let next = if steps_left > 1.0 { time + (end - time) / steps_left } else { end };
            self.check_fixed_step(&cfl_limit, (next - time) / f64::from(substeps))?;
            self.activate_topology(
                &extrema,
                powders,
                &solid_liquid.solids,
                [time, next],
                cfl_limit.acceleration * (next - time),
            )?;
            self.step(&extrema, powders, solid_liquid, [time, next], substeps)?;
            self.work.steps += 1;
            time = next;
        }
    }

    /// One time step: a single substep, or the two of advection-reflection (Zehnder, Narain and
    /// Thomaszewski 2018).
    ///
    /// Reflection applies the first substep's pressure twice, which restores the energy that
    /// projection removes. The second substep's pressure only corrects what is left.
    fn step(
        &mut self,
        extrema: &Extrema,
        powders: &mut [Powder],
        solid_liquid: &mut SolidLiquidSystem,
        [from, to]: [f64; 2],
        substeps: u32,
    ) -> Result<()> {
        let (domain, topology) = (self.domain.clone(), self.state.topology.clone());
        let length = (to - from) / f64::from(substeps);
        let trace = |gas: &mut Self| {
            Trajectories::trace(
                &domain,
                &topology,
                &gas.state.velocity,
                gas.state.wind,
                length,
                &mut gas.scratch,
            )
        };

        let (trajectories, outflow) = (trace(self), self.state.outflow);
        let mut pressure = std::mem::take(&mut self.state.pressure);
        let rescale = if self.state.substep_length > 0.0 {
            (length / self.state.substep_length).min(2.0) as f32
        } else {
            0.0
        };
        pressure
            .par_iter_mut()
            .for_each(|block| wide!(block.update(|_, pressure| pressure * rescale)));
        let obstacles = self.substep(
            trajectories,
            extrema,
            powders,
            solid_liquid,
            [from, from + length],
            &mut pressure,
        )?;

        if substeps == 2 {
            let trajectories = trace(self);
            if !self.has_expansion_jumped(outflow, extrema) {
                self.apply_pressure_gradient(&pressure, &obstacles);
                self.apply_pressure_to_solids(
                    &mut solid_liquid.solids,
                    &pressure,
                    &obstacles,
                    length,
                );
            }
            let [mut correction] = self.scratch.take(topology.len());
            correction.par_iter_mut().for_each(|block| *block = Block::ZERO);
            self.substep(
                trajectories,
                extrema,
                powders,
                solid_liquid,
                [from + length, to],
                &mut correction,
            )?;
            self.scratch.give([correction]);
        }
        (self.state.pressure, self.state.substep_length) = (pressure, length);
        Ok(())
    }

    /// Operator splitting: advection, diffusion, sources, combustion, powder, radiation, expansion,
    /// forces, and last the pressure projection.
    fn substep(
        &mut self,
        trajectories: Trajectories,
        extrema: &Extrema,
        powders: &mut [Powder],
        solid_liquid: &mut SolidLiquidSystem,
        interval: [f64; 2],
        pressure: &mut Field,
    ) -> Result<Obstacles> {
        let (wind, seconds) = (self.state.wind.as_dvec3(), interval[1] - interval[0]);
        let sweeps = solid_liquid.advance(interval)?;
        let obstacles = Obstacles::new(
            &self.domain,
            &self.state.topology,
            &self.colliders,
            &sweeps,
            wind,
            interval,
        );
        self.transport(trajectories, extrema, &obstacles);
        self.change_wind(interval[1]);
        self.diffuse(&obstacles, interval);

        self.compute_mass();
        self.decay(interval);
        self.emit(&obstacles, interval);
        self.burn_fuel(interval);
        let settings = self.settings.clone();
        for powder in powders {
            if let Some(positions) = powder.positions(interval[1]) {
                let pushes = powder.step(
                    self.couple(&obstacles, &positions, interval),
                    positions,
                    &settings,
                    &sweeps,
                    interval,
                );
                solid_liquid.solids.receive(pushes, seconds);
            }
        }
        self.radiate(interval);
        self.expand(&obstacles, interval);

        self.apply_viscosity(&obstacles, interval);
        solid_liquid.solids.receive(self.friction_on_solids(&obstacles, seconds), seconds);
        self.accelerate(&obstacles, interval);
        let outcome = self.project(pressure, &obstacles, seconds);
        self.apply_pressure_to_solids(&mut solid_liquid.solids, pressure, &obstacles, seconds);

        self.work.projections += 1;
        self.work.iterations += outcome.iterations;
        self.work.residual = self.work.residual.max(outcome.residual);
        if outcome.residual.is_finite() && outcome.residual > UNSOLVED {
            return Err(Error::failure(
                "the gas solver diverged: no pressure fits the flow\n  help: leave a gap where objects seal in gas that is heated or squeezed",
            ));
        }
        Ok(obstacles)
    }

    /// A change of wind is a pressure gradient that acts on all the air alike.
    fn change_wind(&mut self, time: f64) {
        let wind = self.domain.along_walls(self.settings.air.wind.at(time)).as_vec3();
        let gust = wind - std::mem::replace(&mut self.state.wind, wind);
        if gust != Vec3::ZERO {
            by_block(&mut self.state.velocity).for_each(|velocity| {
                (0..3).for_each(|axis| velocity[axis].update(|_, speed| speed + gust[axis]));
            });
        }
    }

    /// Cooling and dissipation, as exact exponentials.
    fn decay(&mut self, [from, to]: [f64; 2]) {
        let gas = &self.settings.gas;
        let [overheat_left, smoke_left] =
            [&gas.cooling, &gas.dissipation].map(|rate| libm::exp(-rate.integral(from, to)) as f32);
        if overheat_left == 1.0 && smoke_left == 1.0 {
            return;
        }
        let (State { smoke, heat, mass, .. }, thermal) = (&mut self.state, self.thermal);
        let [lost_smoke, lost_heat] =
            par::sums((smoke, heat, &*mass).into_par_iter().map(|(smoke, heat, mass)| {
                wide!({
                    let before = [smoke.sum(), heat.sum()];
                    smoke.update(|_, smoke| smoke * smoke_left);
                    heat.update(|voxel, heat| {
                        thermal.heat_of(
                            thermal.overheat_of(heat, mass[voxel]) * overheat_left,
                            mass[voxel],
                        )
                    });
                    [before[0] - smoke.sum(), before[1] - heat.sum()]
                })
            }));
        self.ledger.mass_out += lost_smoke * self.domain.cell_volume() / gas.extinction;
        self.ledger.heat_out += lost_heat * self.domain.cell_volume() * thermal.enthalpy;
    }
}
