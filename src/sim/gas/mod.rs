//! Air that carries heat and smoke, at low Mach number, on a staggered sparse grid.

mod advect;
mod diffuse;
mod domain;
mod export;
mod follow;
mod forces;
mod initial;
mod obstacles;
mod pace;
mod poisson;
mod project;
mod scratch;
mod source;
#[cfg(test)]
mod tests;
mod thermal;
mod waves;

use std::sync::Arc;

use glam::Vec3;
use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::frame::Grid;
use crate::grid::{Block, Field, Side, Topology};
use crate::math::random::Random;
use crate::par;
use crate::scene::simulation::{Advection, GasSetup};
use crate::simd::wide;
use advect::{Carried, Paths, by_block};
use domain::Domain;
use follow::Survey;
use obstacles::Obstacles;
use scratch::Scratch;
use source::Emitter;
pub use thermal::Thermal;
use waves::Waves;

/// Values below this share of the faintest that is followed are dropped.
const FLOOR: f32 = 1e-3;
/// A projection that leaves this much |divergence| × step has no solution.
const UNSOLVED: f32 = 0.1;

pub struct Gas {
    settings: GasSetup,
    domain: Arc<Domain>,
    thermal: Thermal,
    emitters: Vec<Emitter>,
    turbulence: Waves,
    state: State,
    scratch: Scratch,
    work: Work,
}

#[derive(Default)]
pub struct State {
    topology: Arc<Topology>,
    /// In m/s, each component on the cells' low faces across its axis.
    velocity: [Field; 3],
    /// The velocity where no block is.
    wind: Vec3,
    /// Extinction per metre.
    smoke: Field,
    /// See [`thermal`].
    heat: Field,
    /// The logarithm of the growth in volume that the last heating asked of each cell.
    swelling: Field,
    /// Heat that the gas gains by that growth, which the next transport brings about.
    heat_due: f64,
    /// The last step's pressure and length, as a guess for the next.
    pressure: Field,
    pressure_step: f64,
    /// ρ/ρ₀ − 1 and whether a block holds smoke or heat. Both are worked out anew in each stage.
    excess: Field,
    content: Vec<bool>,
}

/// What the last frame took.
#[derive(Default)]
struct Work {
    steps: usize,
    projections: usize,
    iterations: usize,
    residual: f32,
}

impl State {
    /// The fields that outlive a step, each with its value in clear air.
    fn lasting_fields(&mut self) -> [(&mut Field, f32); 7] {
        let [u, v, w] = &mut self.velocity;
        [
            (u, self.wind.x),
            (v, self.wind.y),
            (w, self.wind.z),
            (&mut self.smoke, 0.0),
            (&mut self.heat, 0.0),
            (&mut self.swelling, 0.0),
            (&mut self.pressure, 0.0),
        ]
    }

    /// Whether a block or one that shares a face with it holds smoke or heat.
    fn near_content(&self, block: usize) -> bool {
        let beside = Side::ALL.into_iter().filter_map(|side| self.topology.beside(block, side));
        [block].into_iter().chain(beside).any(|block| self.content[block])
    }
}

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
            turbulence: Waves::new(
                random,
                gas.turbulence_size,
                gas.turbulence_period,
                gas.voxel_size,
            ),
            state: State {
                wind: domain.along_walls(settings.air.wind.at(start)).as_vec3(),
                ..State::default()
            },
            scratch: Scratch::default(),
            work: Work::default(),
            settings: settings.clone(),
            domain,
        };
        if new.domain.dense {
            new.activate(vec![new.domain.all_blocks()])?;
        }
        new.start_from(initial)?;
        Ok(new)
    }

    /// Steps through one frame, splitting what is left of it evenly by the CFL limit.
    pub fn advance(&mut self, [mut time, end]: [f64; 2]) -> Result<()> {
        self.work = Work::default();
        let stages = if self.settings.gas.advection == Advection::Reflection { 2 } else { 1 };
        loop {
            let survey = Survey::of(&self.state);
            let pace = self.pace(&survey, [time, end])?;
            if time >= end {
                return Ok(());
            }
            let steps_left = match self.settings.gas.steps_per_frame {
                Some(steps) => f64::from(steps.0) - self.work.steps as f64,
                None => ((end - time) / (self.longest_step(&pace) * f64::from(stages))).ceil(),
            };
            let next = if steps_left > 1.0 { time + (end - time) / steps_left } else { end };
            self.check_fixed_step(&pace, (next - time) / f64::from(stages))?;
            self.follow(&survey, [time, next], pace.acceleration * (next - time))?;
            self.step(&survey, [time, next], stages)?;
            self.work.steps += 1;
            time = next;
        }
    }

    /// One stage, or the two of advection-reflection (Zehnder, Narain and Thomaszewski 2018).
    ///
    /// There the first stage's pressure acts twice, which gives back the energy that projection
    /// takes, and the second stage's pressure only corrects the rest.
    fn step(&mut self, survey: &Survey, [from, to]: [f64; 2], stages: u32) -> Result<()> {
        let (domain, topology) = (self.domain.clone(), self.state.topology.clone());
        let length = (to - from) / f64::from(stages);
        let trace = |gas: &mut Self| {
            Paths::trace(
                &domain,
                &topology,
                &gas.state.velocity,
                gas.state.wind,
                length,
                &mut gas.scratch,
            )
        };

        let paths = trace(self);
        let mut pressure = std::mem::take(&mut self.state.pressure);
        let rescale = if self.state.pressure_step > 0.0 {
            (length / self.state.pressure_step).min(2.0) as f32
        } else {
            0.0
        };
        pressure
            .par_iter_mut()
            .for_each(|block| wide!(block.update(|_, pressure| pressure * rescale)));
        let obstacles = self.stage(paths, survey, [from, from + length], &mut pressure)?;

        if stages == 2 {
            let paths = trace(self);
            self.push(&pressure, &obstacles);
            let [mut correction] = self.scratch.take(topology.len());
            correction.par_iter_mut().for_each(|block| *block = Block::ZERO);
            self.stage(paths, survey, [from + length, to], &mut correction)?;
            self.scratch.give([correction]);
        }
        (self.state.pressure, self.state.pressure_step) = (pressure, length);
        Ok(())
    }

    /// The order of the physics.
    fn stage(
        &mut self,
        paths: Paths,
        survey: &Survey,
        interval: [f64; 2],
        pressure: &mut Field,
    ) -> Result<Obstacles> {
        let wind = self.state.wind.as_dvec3();
        let obstacles = Obstacles::new(
            &self.domain,
            &self.state.topology,
            &self.settings.colliders,
            wind,
            interval,
        );
        let heat_before = self.transport(paths, survey, &obstacles);
        self.change_wind(interval[1]);
        self.decay(interval);
        self.emit(&obstacles, interval);
        self.diffuse(&obstacles, interval);
        self.weigh(heat_before);
        self.accelerate(&obstacles, interval);
        let outcome = self.project(pressure, &obstacles, interval[1] - interval[0]);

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

    /// Carries everything along the paths, and returns the sum of the heat.
    fn transport(&mut self, paths: Paths, survey: &Survey, obstacles: &Obstacles) -> f64 {
        let State { velocity, smoke, heat, swelling, heat_due, content, .. } = &mut self.state;
        let expands = self.thermal.expands;
        paths.carry_velocity(velocity, obstacles, &mut self.scratch);
        let thinning = expands.then_some(&*swelling);
        paths.carry(
            Carried {
                field: smoke,
                floor: FLOOR * survey.faint_smoke(),
                swelling: thinning,
                gain: 0.0,
            },
            obstacles,
            &mut self.scratch,
        );
        paths.carry(
            Carried {
                field: heat,
                floor: FLOOR * survey.faint_heat(),
                swelling: None,
                gain: *heat_due,
            },
            obstacles,
            &mut self.scratch,
        );
        paths.recycle(&mut self.scratch);

        content.resize(smoke.len(), false);
        par::sum((&*smoke, &*heat, swelling, content).into_par_iter().map(
            |(smoke, heat, swelling, content)| {
                if expands {
                    *swelling = Block::ZERO;
                }
                wide!({
                    *content = smoke.peak() != 0.0 || heat.peak() != 0.0;
                    heat.sum()
                })
            },
        ))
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
        let [warmth_left, smoke_left] =
            [&gas.cooling, &gas.dissipation].map(|rate| libm::exp(-rate.integral(from, to)) as f32);
        let (State { smoke, heat, swelling, content, .. }, thermal) =
            (&mut self.state, self.thermal);
        (smoke, heat, swelling, &*content).into_par_iter().filter(|block| *block.3).for_each(
            |(smoke, heat, swelling, _)| {
                wide!({
                    if smoke_left < 1.0 {
                        smoke.update(|_, smoke| smoke * smoke_left);
                    }
                    if warmth_left < 1.0 {
                        let cooled = Block::from_fn(|voxel| {
                            thermal.heat_of_warmth(thermal.warmth(heat[voxel]) * warmth_left)
                        });
                        thermal.change(heat, &cooled, swelling);
                    }
                });
            },
        );
    }

    /// Works out densities, and books the heat that swelling has yet to spread.
    fn weigh(&mut self, heat_before: f64) {
        let (State { smoke, heat, swelling, excess, content, heat_due, .. }, thermal) =
            (&mut self.state, self.thermal);
        excess.resize(smoke.len(), Block::ZERO);
        let owed = par::sum((excess, &*smoke, &*heat, &*swelling, content).into_par_iter().map(
            |(excess, smoke, heat, swelling, content)| {
                wide!({
                    excess.update(|voxel, _| thermal.excess_density(heat[voxel], smoke[voxel]));
                    *content |= excess.peak() != 0.0;
                    if thermal.expands { swelling.sum() - heat.sum() } else { 0.0 }
                })
            },
        ));
        *heat_due =
            if thermal.expands && !self.domain.is_sealed() { heat_before + owed } else { 0.0 };
    }
}
