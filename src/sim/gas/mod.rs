//! Air that carries heat and smoke, at low Mach number, on a staggered sparse grid.

mod activation;
mod advect;
mod ambient;
mod backscatter;
mod bench;
mod burn;
mod carry;
pub(super) mod cases;
mod cfl;
mod choke;
mod collider;
mod colours;
mod couple;
mod diffuse;
mod domain;
mod emitter;
mod enclosures;
mod erosion;
mod expand;
mod export;
mod file_source;
mod flamelet;
mod footprint;
mod force_fields;
mod forces;
mod initial;
mod level_set;
mod migrate;
mod mix;
mod obstacles;
pub(super) mod plume_cases;
mod poisson;
mod project;
mod radiate;
mod scratch;
mod solids;
mod soot;
mod source;
mod specks;
mod standing;
mod state;
mod stir;
mod subgrid;
mod swept_source;
#[cfg(test)]
mod tests;
mod thermal;
mod transport;
mod upres;
mod vent;
mod wind;

use std::sync::Arc;

use rayon::prelude::*;

use super::checkpoint::checkpoint;
use super::dust::Powder;
use super::force::Forces;
use super::ledger::Ledger;
use super::solid::SweptSurface;
use super::solid_liquid::SolidLiquidSystem;
use super::waves::Waves;
use crate::error::{Error, Result};
use crate::frame::Grid;
use crate::grid::{Block, Field, SIDE, Topology, VOXELS};
use crate::math::random::Random;
use crate::math::track::Track;
use crate::par;
use crate::scene::simulation::{Advection, GasSetup};
use crate::scene::source::Source;
use crate::simd::wide;
use activation::Extrema;
use advect::Trajectories;
use ambient::{Ambient, Focus};
use collider::Collider;
use colours::Palette;
pub use couple::Coupling;
use domain::Domain;
use emitter::Emitter;
pub use file_source::{Emission, Feed};
use obstacles::Obstacles;
pub use radiate::STEFAN_BOLTZMANN;
use scratch::Scratch;
pub use specks::Speck;
use state::{FireFields, State};
use stir::Stirring;
pub use thermal::Thermal;
use upres::Upres;

/// A projection whose residual |∇·u| Δt exceeds this has failed to converge.
const UNSOLVED: f32 = 0.1;
/// Threshold for a jump in expansion: its speed through the active blocks' cross-section, over the
/// top speed.
const EXPANSION_JUMP: f64 = 0.05;

pub struct Gas {
    settings: Arc<GasSetup>,
    domain: Arc<Domain>,
    thermal: Thermal,
    emitters: Vec<Emitter>,
    palette: Palette,
    colliders: Vec<Collider>,
    turbulence: Waves,
    disturbance: Option<Waves>,
    backscatter_noise: Waves,
    stirrings: Vec<Stirring>,
    pub forces: Forces,
    /// The joules that `gas.buoyancy` has added, if it is ever other than 1.
    buoyancy_work: Option<f64>,
    pub ledger: Ledger,
    /// When the simulation began.
    start: f64,
    /// The joules that would have made the gas hotter than it can be.
    shed_heat: f64,
    state: State,
    ambient: Option<Box<Ambient>>,
    /// Whether the velocity is only the free wind so far, and not one from a file.
    is_free_wind: bool,
    /// Kept for the next substep, in case nothing moves.
    last_obstacles: Option<Obstacles>,
    /// Only in the up-res stage.
    upres: Option<Box<Upres>>,
    scratch: Scratch,
    work: Work,
    /// The number of voxels that fit in memory.
    pub affordable_voxels: f64,
}

checkpoint!(Gas: ledger, state, work, forces; fixed emitters; since 2: start, shed_heat;
skip settings, palette, domain, thermal, colliders, turbulence, disturbance, backscatter_noise, ambient, is_free_wind,
stirrings, buoyancy_work, last_obstacles, upres, scratch, affordable_voxels; then |gas, archive| {
    gas.buoyancy_work.iter_mut().for_each(|work| work.checkpoint(archive));
    match archive.format() {
        1 => gas.migrate_from_format_1(),
        _ => archive.each(&mut gas.ambient),
    }
    gas.upres.iter_mut().for_each(|upres| upres.checkpoint(archive));
});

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
        let mut gas = Self::empty(settings, Domain::new(settings), start);
        if gas.domain.dense {
            gas.activate(vec![gas.domain.all_blocks()], start)?;
        }
        // All that can fail here is the file's size in our voxels.
        gas.start_from(initial, start)
            .map_err(|error| Error::input(format!("gas.initial: {error}")))?;
        let [mass, heat] = gas.mass_and_heat();
        gas.ledger.mass_in = mass;
        gas.ledger.add_heat(heat);

        let corners = gas.state.topology.coords().iter().flat_map(|&coord| [coord, coord + 1]);
        let corners = corners.map(|corner| [gas.domain.centre(corner * SIDE); 2]);
        let extent = corners.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]);
        let given = extent.map(|[low, high]| Focus {
            position: ((low + high) / 2.0).into(),
            radius: (high - low).max_element() / 2.0,
            half_width: (high - low).min_element() / 2.0,
        });
        gas.ambient = Ambient::new(settings, &gas.domain, given.filter(|_| !initial.is_empty()));
        Ok(gas)
    }

    /// With no blocks.
    fn empty(settings: &GasSetup, domain: Domain, start: f64) -> Self {
        let gas = &settings.gas;
        let (random, palette) =
            (Random::named(settings.seed, "gas.turbulence"), Palette::new(settings));
        Self {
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
            backscatter_noise: backscatter::noise(settings),
            stirrings: (settings.pots.iter())
                .filter_map(|(name, pot)| Stirring::new(name, pot, settings, start))
                .collect(),
            forces: Forces::new(&settings.forces, gas.voxel_size),
            buoyancy_work: gas.buoyancy.values().any(|&factor| factor != 1.0).then_some(0.0),
            state: State {
                topology: Arc::new(Topology::periodic(Vec::new(), domain.period())),
                raised_dust: (settings.ground_dust > 0.0).then(Field::new),
                dyes: palette.empty_dyes(),
                fire: settings.fire.as_ref().map(|_| FireFields::default()),
                wind: domain.along_walls(settings.air.wind.at(start)).as_vec3(),
                ..State::default()
            },
            palette,
            scratch: Scratch::default(),
            work: Work::default(),
            affordable_voxels: f64::INFINITY,
            settings: Arc::new(settings.clone()),
            ledger: Ledger::default(),
            domain: Arc::new(domain),
            start,
            shed_heat: 0.0,
            ambient: None,
            is_free_wind: true,
            last_obstacles: None,
            upres: None,
        }
    }

    /// For a gas without objects, whose wind is known only a frame ahead.
    pub fn set_wind(&mut self, wind: Track<glam::DVec3>) {
        Arc::make_mut(&mut self.settings).air.wind = wind;
    }

    /// For changing their rates and velocities between frames.
    pub fn sources(&mut self) -> impl Iterator<Item = &mut Source> {
        self.emitters.iter_mut().map(|emitter| &mut emitter.settings)
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.emitters.iter().filter_map(Emitter::warning).chain(self.overheating())
    }

    /// Steps through one frame, splitting what is left of it evenly by the CFL limit.
    pub fn advance(
        &mut self,
        powders: &mut [Powder],
        solid_liquid: &mut SolidLiquidSystem,
        [mut time, end]: [f64; 2],
    ) -> Result<()> {
        self.work = Work::default();
        self.load_sources([time, end])?;
        self.start_ambient(time)?;
        powders.iter_mut().for_each(|powder| powder.start_frame(self.domain.voxel_size as f32));
        let substeps = if self.settings.gas.advection == Advection::Reflection { 2 } else { 1 };
        loop {
            let extrema = Extrema::of(&self.state, self.spare_smoke());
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
                cfl_limit.vent_speed + cfl_limit.acceleration * (next - time),
            )?;
            self.begin_upres_step();
            let before = (next == end && self.may_stand()).then(|| self.visible_fields());
            self.step(&extrema, powders, solid_liquid, [time, next, end], substeps)?;
            before.inspect(|before| self.find_standing(before, next - time));
            self.finish_upres_step([time, next])?;
            self.work.steps += 1;
            time = next;
        }
    }

    /// One time step: a single substep, or the two of advection-reflection (Zehnder, Narain and
    /// Thomaszewski 2018).
    ///
    /// Reflection applies the first substep's pressure twice, which restores the energy that
    /// projection removes. The second substep's pressure only corrects what is left. Its paths
    /// follow the velocity as extrapolated to the end of the step, which makes the step of second
    /// order (Narain, Zehnder and Thomaszewski 2019).
    fn step(
        &mut self,
        extrema: &Extrema,
        powders: &mut [Powder],
        solid_liquid: &mut SolidLiquidSystem,
        [from, to, frame_end]: [f64; 3],
        substeps: u32,
    ) -> Result<()> {
        let length = (to - from) / f64::from(substeps);
        let middle = if substeps == 2 { from + length } else { to };
        self.find_content();
        let (trajectories, outflow) = (self.trace([from, middle]), self.state.outflow);
        let first_velocity = (substeps == 2).then(|| self.copy_of_velocity());
        let mut pressure = std::mem::take(&mut self.state.pressure);
        let rescale = if self.state.substep_length > 0.0 {
            (length / self.state.substep_length).min(2.0) as f32
        } else {
            0.0
        };
        pressure
            .par_iter_mut()
            .for_each(|block| wide!(block.update(|_, pressure| pressure * rescale)));
        self.substep(
            trajectories,
            extrema,
            powders,
            solid_liquid,
            [from, middle, frame_end],
            &mut pressure,
        )?;

        if let Some(first_velocity) = first_velocity {
            let is_smooth = !self.has_expansion_jumped(outflow, extrema);
            let trajectories = self.trace_ahead(first_velocity, f32::from(is_smooth), [middle, to]);
            if is_smooth && let Some(obstacles) = self.last_obstacles.take() {
                self.apply_pressure_gradient(&pressure, &obstacles);
                self.apply_pressure_to_solids(
                    &mut solid_liquid.solids,
                    &pressure,
                    &obstacles,
                    length,
                );
                self.last_obstacles = Some(obstacles);
            }
            let [mut correction] = self.scratch.take(pressure.len());
            correction.par_iter_mut().for_each(|block| *block = Block::ZERO);
            self.substep(
                trajectories,
                extrema,
                powders,
                solid_liquid,
                [middle, to, frame_end],
                &mut correction,
            )?;
            self.scratch.give([correction]);
        }
        (self.state.pressure, self.state.substep_length) = (pressure, length);
        Ok(())
    }

    /// Whether the expansion has jumped since it was `outflow`, by enough to rival the flow.
    /// Reflecting such a jump would carry a flow twice as strong as the real one, and leave eddies.
    fn has_expansion_jumped(&self, outflow: f64, extrema: &Extrema) -> bool {
        let width =
            libm::cbrt((self.state.topology.len() * VOXELS) as f64) * self.domain.voxel_size;
        (self.state.outflow - outflow).abs()
            > EXPANSION_JUMP * f64::from(extrema.speed) * width * width
    }

    /// Operator splitting. Sources, burning and radiation set how much each cell swells. Forces and
    /// pressure then give the velocity that makes room for it, and that velocity moves the contents.
    fn substep(
        &mut self,
        trajectories: Trajectories,
        extrema: &Extrema,
        powders: &mut [Powder],
        solid_liquid: &mut SolidLiquidSystem,
        [from, to, frame_end]: [f64; 3],
        pressure: &mut Field,
    ) -> Result<()> {
        let (interval, seconds) = ([from, to], to - from);
        let sweeps = solid_liquid.advance(interval)?;
        let mut obstacles = self.obstacles(&sweeps, interval);
        self.advect_velocity(trajectories, &obstacles, from);
        self.follow_wind(&obstacles, interval, frame_end)?;

        self.compute_mass();
        self.decay(interval);
        let held = self.emit(&obstacles, interval);
        self.raise_dust(&obstacles, seconds);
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
        self.mix_flame_gas(interval);
        self.form_and_oxidise_soot(interval);
        self.radiate(interval);
        self.expand(interval);

        self.apply_viscosity(&obstacles, interval);
        solid_liquid.solids.receive(self.friction_on_solids(&obstacles, seconds), seconds);
        self.apply_hot_viscosity(&obstacles, interval);
        self.backscatter(&obstacles, interval);
        self.stir(&obstacles, interval);
        self.accelerate(&obstacles, interval);
        let impulses = self.apply_force_fields(&obstacles, interval);
        let outcome = self.project(pressure, &obstacles, seconds);
        let outcome = self.choke_cracks(pressure, &mut obstacles, seconds, outcome);
        self.book_work(impulses);
        self.apply_pressure_to_solids(&mut solid_liquid.solids, pressure, &obstacles, seconds);

        self.work.projections += 1;
        self.work.iterations += outcome.iterations;
        self.work.residual = self.work.residual.max(outcome.residual);
        if outcome.residual.is_finite() && outcome.residual > UNSOLVED {
            return Err(Error::failure(
                "the gas solver diverged: no pressure fits the flow\n  help: check for an object that crushes the gas against another, or one far faster than the rest",
            ));
        }

        self.estimate_subgrid_energy(&obstacles);
        self.transport(extrema, &obstacles, seconds);
        self.extend_flow_map(seconds);
        self.diffuse(&obstacles, interval);
        self.hold_smoke(held);
        self.find_content();
        self.last_obstacles = Some(obstacles);
        Ok(())
    }

    /// At the end of an interval.
    fn obstacles(&mut self, solids: &[SweptSurface], interval: [f64; 2]) -> Obstacles {
        let (last, State { topology, wind, .. }) = (self.last_obstacles.take(), &self.state);
        let bodies = (&self.colliders[..], solids);
        let mut obstacles =
            Obstacles::new(last, &self.domain, topology, bodies, wind.as_dvec3(), interval);
        if self.ambient.is_some() {
            obstacles.blow(&self.domain, |coord, axis| {
                self.sheltered_wind(coord, axis, interval[0]).unwrap_or(Block::filled(wind[axis]))
            });
        }
        obstacles
    }

    /// Cooling and dissipation, as exact exponentials.
    fn decay(&mut self, [from, to]: [f64; 2]) {
        let gas = &self.settings.gas;
        let [overheat_left, smoke_left] =
            [&gas.cooling, &gas.dissipation].map(|rate| libm::exp(-rate.integral(from, to)) as f32);
        if overheat_left == 1.0 && smoke_left == 1.0 {
            return;
        }
        let (State { smoke, heat, mass, fire, dyes, .. }, thermal) =
            (&mut self.state, self.thermal);
        for dye in dyes {
            dye.par_iter_mut().for_each(|block| wide!(block.update(|_, old| old * smoke_left)));
        }
        let lost_soot = fire.as_mut().map_or(0.0, |fire| {
            par::sum(fire.soot.par_iter_mut().map(|soot| {
                wide!({
                    let before = soot.sum();
                    soot.update(|_, soot| soot * smoke_left);
                    before - soot.sum()
                })
            }))
        });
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
        self.ledger.mass_out +=
            (lost_smoke + lost_soot) * self.domain.cell_volume() / gas.extinction;
        self.ledger.heat_out += lost_heat * self.domain.cell_volume() * thermal.enthalpy;
    }
}
