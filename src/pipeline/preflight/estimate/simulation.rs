//! Estimates the cost of the simulate stage, and the size of the cache that the renderer will load.

use super::{Cost, SimulationInputs};
use crate::formats::vdb::Summary;
use crate::pipeline::preflight::liquids::Workload;
use crate::pipeline::preflight::rates::{self, Rate};
use crate::pipeline::shot::Shot;
use crate::scene::export::Precision;
use crate::scene::simulation::GasSetup;
use crate::sim::estimate::{Plumes, gas_speed};

/// Number of times in the shot at which the gas's voxel count is estimated.
const TIME_SAMPLES: usize = 16;
/// A photon's assumed mean free path, in metres.
const TYPICAL_PATH: f64 = 2.0;
/// A burner's jet speed in m/s, divided by the CFL number.
const FLAME_SPEED: f64 = 5.0;
const BALLOON_TRIANGLES: f64 = 65e3;
const CHECKPOINTS: f64 = 2.0;
/// The share of the active voxels in which the up-res finds something to see.
const FILLED: f64 = 0.45;

/// A count of voxels or particles: its mean over the frames, and its peak.
#[derive(Clone, Copy, Default)]
pub struct Count {
    pub mean: f64,
    pub peak: f64,
}

impl From<f64> for Count {
    fn from(count: f64) -> Self {
        Self { mean: count, peak: count }
    }
}

/// What one frame of the cache gives the renderer to load.
#[derive(Default)]
pub struct Load {
    pub voxels: Count,
    /// Of the up-res, in the mean.
    pub fine_voxels: f64,
    pub points: f64,
    pub triangles: f64,
    pub glows: bool,
}

#[derive(Default)]
pub struct Survey {
    pub cost: Cost,
    pub load: Load,
    pub lines: Vec<String>,
}

impl Cost {
    fn add(&mut self, count: impl Into<Count>, rate: Rate, frames: Frames, steps_per_frame: f64) {
        let Count { mean, peak } = count.into();
        self.seconds += mean * frames.stepped * steps_per_frame * rate.seconds
            + mean * frames.retimed * rate.cache * rates::RETIMED_BYTE;
        self.memory += peak * rate.memory;
        self.disk += mean
            * ((frames.cached + frames.retimed) * rate.cache + frames.shown * rate.usd)
            + peak * CHECKPOINTS * rate.checkpoint;
    }
}

/// How many frames each part of the work has.
#[derive(Clone, Copy)]
struct Frames {
    /// With the pre-roll.
    stepped: f64,
    cached: f64,
    retimed: f64,
    /// On the stage.
    shown: f64,
}

pub fn survey(shot: &Shot, inputs: &SimulationInputs) -> Survey {
    let (settings, (first, last)) = (inputs.settings, inputs.frames.clone().into_inner());
    let (film, shot) = (shot, shot.unretimed());
    let (time, cached) = (shot.time(), f64::from(last - first + 1));
    let (preroll, frame) = (time.preroll_frames(), time.speed / time.fps);
    let retimed = if film.is_retimed { film.frames.clone().count() as f64 } else { 0.0 };
    let shown = if film.is_retimed { retimed } else { cached };
    let frames = Frames { stepped: cached + f64::from(preroll), cached, retimed, shown };
    let (mut cost, mut upres_cost, mut load) = (Cost::default(), Cost::default(), Load::default());
    cost.add(1.0, rates::ROW, frames, 1.0);
    let mut lines = vec![format!("simulate  frames {first}-{last}")];
    if preroll > 0 {
        lines[0] += &format!(", after {preroll} of pre-roll");
    }
    let share = if settings.export.precision == Precision::Half { 0.58 } else { 1.0 };
    let stored = |rate: Rate| Rate { cache: rate.cache * share, ..rate };
    let has_usd = f64::from(settings.export.stage);
    let surface = Rate { usd: rates::TRIANGLE.usd * has_usd, ..rates::TRIANGLE };
    // The USD export thins a large point set by a power of two.
    let sampled = |count: f64, rate: Rate| {
        let stride =
            (count as u64).div_ceil(settings.export.stage_points.0.into()).next_power_of_two();
        Rate { usd: rate.usd * has_usd / stride as f64, ..rate }
    };

    if let Some(setup) = &settings.gas {
        let (gas, voxels) = (&setup.gas, voxels(shot, inputs, setup));
        let by_speed =
            (frame * gas_speed(setup) / (2.0 * gas.cfl * gas.voxel_size)).ceil().max(1.0);
        let steps = gas.steps_per_frame.map_or(by_speed, |steps| steps.0.into());
        // Only the gas that is shown is retimed.
        let retimed = if shot.scene.upres.is_some() { 0.0 } else { retimed };
        cost.add(voxels, stored(rates::voxel(setup)), Frames { retimed, ..frames }, steps);
        (load.voxels, load.glows) = (voxels, setup.fire.is_some());
        let (size, millions) = (gas.voxel_size, voxels.peak / 1e6);
        lines
            .push(format!("gas       voxels of {size} m, about {millions:.2} million at the peak"));
        if let Some(upres) = &shot.scene.upres {
            let share = FILLED * f64::from(upres.factor.0.pow(3));
            let fine = Count { mean: share * voxels.mean, peak: share * voxels.peak };
            upres_cost.add(fine, stored(rates::fine_voxel(upres)), frames, steps);
            upres_cost.memory *= if film.is_retimed { rates::RETIMED_MEMORY } else { 1.0 };
            load.fine_voxels = fine.mean;
            let (size, millions) = (size / f64::from(upres.factor.0), fine.peak / 1e6);
            lines.push(format!(
                "upres     voxels of {size:.4} m, about {millions:.1} million at the peak"
            ));
        }
        for pot in setup.pots.values() {
            let parcels = f64::from(pot.particles.0);
            cost.add(parcels, sampled(parcels, rates::PARCEL), frames, 1.0);
        }
    }
    for Workload { name, particles, mean_particles, steps_per_frame: steps } in inputs.liquids {
        let count = Count { mean: *mean_particles, peak: *particles as f64 };
        if shot.surfaced_liquids().any(|(surfaced, _)| surfaced == name) {
            let [mean, peak] = [count.mean, count.peak].map(rates::liquid_triangles);
            cost.add(count, Rate { usd: 0.0, ..rates::DROP }, frames, *steps);
            cost.add(Count { mean, peak }, surface, frames, 1.0);
            load.triangles += peak;
        } else {
            cost.add(count, sampled(count.peak, rates::DROP), frames, *steps);
            load.points += count.peak;
        }
        lines.push(format!("liquid    {name}: {particles} particles, {steps} steps a frame"));
    }
    for model in inputs.solids {
        let (name, nodes, elements) = (&model.name, model.nodes(), model.tets.len());
        cost.add(nodes as f64, rates::NODE, frames, 1.0);
        cost.add(model.visible_triangles() as f64, surface, frames, 1.0);
        load.triangles += model.visible_triangles() as f64;
        let order = if model.tets.width == 4 { "linear" } else { "quadratic" };
        let mass = model.volume() * model.substance.density;
        lines.push(format!(
            "solid     {name}: {elements} {order} elements, {nodes} nodes, {mass:.3} kg"
        ));
    }
    for burst in settings.bursts.iter().flat_map(|setup| setup.bursts.values()) {
        let photons = f64::from(burst.photons.0);
        cost.add(
            photons,
            sampled(photons, rates::PHOTON),
            frames,
            1.0 + frame * burst.speed / TYPICAL_PATH,
        );
        load.points += photons;
    }
    let balloons = settings.balloons.iter().flat_map(|setup| setup.balloons.values());
    for balloon in balloons.filter(|balloon| balloon.is_visible()) {
        let throttle = balloon.burner.iter().flat_map(|track| track.values());
        let burns = balloon.autopilot.is_some() || throttle.sum::<f64>() > 0.0;
        let voxels = if burns { rates::flame_voxels(balloon) } else { 0.0 };
        // Only the last second before a frame is simulated for a burner's flame.
        let steps = frame.min(1.0) * FLAME_SPEED / balloon.voxel_size;
        cost.add(voxels, stored(rates::BURNING_VOXEL), frames, steps);
        cost.add(BALLOON_TRIANGLES, surface, frames, 1.0);
        load.voxels = Count { mean: load.voxels.mean + voxels, peak: load.voxels.peak + voxels };
        load.triangles += BALLOON_TRIANGLES;
        load.glows |= burns;
    }
    if shot.scene.upres.is_some() {
        // It follows the simulation, which it steps again.
        cost.seconds = 2.0 * cost.seconds + upres_cost.seconds;
        (cost.memory, cost.disk) =
            (cost.memory.max(upres_cost.memory), cost.disk + upres_cost.disk);
    }
    Survey { cost, load, lines }
}

fn voxels(shot: &Shot, inputs: &SimulationInputs, setup: &GasSetup) -> Count {
    let (time, size) = (shot.time(), setup.gas.voxel_size);
    let given = inputs.initial.iter().map(|grid| {
        let volume = grid.index_to_world.matrix3.determinant().abs();
        Summary::of(grid).active as f64 * volume / (size * size * size)
    });
    let (given, plumes) = (given.fold(0.0, f64::max), Plumes::new(setup, time.origin()));
    let duration = time.of_frame(*shot.frames.end()) - time.origin();
    let at = |share: f64| plumes.voxels(time.origin() + share * duration).max(given);
    let moments = (0..TIME_SAMPLES).map(|moment| (moment as f64 + 0.5) / TIME_SAMPLES as f64);
    Count { mean: moments.map(at).sum::<f64>() / TIME_SAMPLES as f64, peak: at(1.0) }
}
