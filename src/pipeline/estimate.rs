//! What `check` says: the work that a shot is, and a guess at its cost.

use super::Shot;
use super::liquids::Workload;
use super::render::Renderer;
use super::simulate::Simulator;
use crate::formats::vdb::Summary;
use crate::grid::VOXELS;
use crate::scene::export::Precision;
use crate::scene::render::Method;
use crate::sim::{self, solid::Model};

const SOLVER_BYTES_PER_VOXEL: f64 = 130.0;
const SOLVER_SECONDS_PER_VOXEL_STEP: f64 = 280e-9;
/// Advections of a plume in a frame, at voxels of 1 m. Finer voxels take more.
const TYPICAL_STEPS_PER_FRAME: f64 = 0.1;
/// Fire is faster and carries more fields.
const FIRE_FACTOR: f64 = 4.0;
/// Density, temperature and three of velocity.
const CACHED_CHANNELS: f64 = 5.0;

const LIQUID_BYTES_PER_PARTICLE: f64 = 175.0;
const LIQUID_SECONDS_PER_PARTICLE_STEP: f64 = 180e-9;
const LIQUID_DISK_BYTES_PER_PARTICLE: f64 = 40.0;

const POWDER_BYTES_PER_PARCEL: f64 = 320.0;
const POWDER_SECONDS_PER_PARCEL_FRAME: f64 = 2e-6;
const POWDER_DISK_BYTES_PER_PARCEL: f64 = 44.0;

/// Between a soft solid, which needs many steps, and a stiff one, which needs a factor.
const SOLID_SECONDS_PER_NODE_FRAME: f64 = 200e-6;
const SOLID_BYTES_PER_NODE: f64 = 22e3;
const SOLID_DISK_BYTES_PER_TRIANGLE: f64 = 40.0;

/// For each bounce and each frame, with a bounce every so many metres.
const PHOTON_SECONDS: f64 = 200e-9;
const TYPICAL_PATH: f64 = 2.0;
const PHOTON_BYTES: f64 = 200.0;
const PHOTON_DISK_BYTES: f64 = 51.0;

/// The cubic metres that a burner's flame keeps active, and its m/s over the CFL limit.
const FLAME_VOLUME: f64 = 40.0;
const FLAME_SPEED: f64 = 12.0;
const BALLOON_DISK_BYTES: f64 = 1.5e6;

const RENDER_BYTES_PER_VOXEL: f64 = 40.0;
const RENDER_BYTES_PER_PIXEL: f64 = 60.0;
/// An EXR and a PNG together.
const DISK_BYTES_PER_PIXEL: f64 = 6.0;

/// Of one stage. Seconds are those of one core.
#[derive(Default)]
struct Cost {
    seconds: f64,
    memory: f64,
    disk: f64,
}

pub fn report(shot: &Shot, simulator: Option<&Simulator>, renderer: Option<&Renderer>) -> String {
    let mut lines = vec![format!("{} is valid.", shot.path.display())];
    let voxels = simulator.map_or(0.0, |simulator| peak_voxels(shot, simulator));
    let (mut simulation, mut rendering) = (Cost::default(), Cost::default());
    if let Some(simulator) = simulator {
        let (first, last) = simulator.frames().into_inner();
        let gas = simulator.settings.gas.as_ref();
        let size =
            gas.map_or(String::new(), |setup| format!(", voxels of {} m", setup.gas.voxel_size));
        lines.push(format!("simulate  frames {first}-{last}{size}"));
        simulation = simulation_cost(simulator, voxels);
        for Workload { name, particles, steps_per_frame } in &simulator.liquids {
            lines.push(format!(
                "liquid    {name}: {particles} particles, {steps_per_frame} steps a frame"
            ));
            let particle_frames = (particles * simulator.frames().count()) as f64;
            simulation.seconds +=
                particle_frames * steps_per_frame * LIQUID_SECONDS_PER_PARTICLE_STEP;
            simulation.memory += *particles as f64 * LIQUID_BYTES_PER_PARTICLE;
            simulation.disk += particle_frames * LIQUID_DISK_BYTES_PER_PARTICLE;
        }
    }
    let pots = simulator.and_then(|simulator| {
        Some((simulator.frames().count() as f64, &simulator.settings.gas.as_ref()?.pots))
    });
    if let Some((frames, pots)) = pots {
        let parcels: f64 = pots.values().map(|pot| f64::from(pot.particles.0)).sum();
        simulation.seconds += parcels * frames * POWDER_SECONDS_PER_PARCEL_FRAME;
        simulation.memory += parcels * POWDER_BYTES_PER_PARCEL;
        simulation.disk += parcels * frames * POWDER_DISK_BYTES_PER_PARCEL;
    }
    if let Some(simulator) = simulator {
        add_flights(shot, simulator, &mut simulation);
        lines.extend(add_solids(simulator, &mut simulation));
    }
    if let Some(renderer) = renderer {
        let (first, last) = shot.frames.clone().into_inner();
        let render = &renderer.picture.render;
        let [width, height] = render.size.map(|pixels| pixels.0);
        let method = format!("{:?}", render.method).to_lowercase();
        lines.push(format!("render    frames {first}-{last}, {width} x {height} pixels, {method}"));
        rendering = rendering_cost(shot, renderer, voxels);
    }
    lines.push(format!("output    {}", shot.folder.root.display()));

    let threads = rayon::current_num_threads();
    let seconds = (simulation.seconds + rendering.seconds) / threads as f64;
    lines.push("Rough guesses from sizes alone, which can be several times off:".into());
    if simulator.is_some_and(|simulator| simulator.settings.gas.is_some()) {
        lines.push(format!("voxels    {:.1} million at the peak", voxels / 1e6));
    }
    lines.extend([
        format!("time      {} with --threads {threads}", duration(seconds)),
        format!("memory    {}", bytes(simulation.memory.max(rendering.memory))),
        format!("disk      {}", bytes(simulation.disk + rendering.disk)),
    ]);
    lines.join("\n")
}

/// Returns a line on each.
fn add_solids(simulator: &Simulator, cost: &mut Cost) -> Vec<String> {
    let frames = simulator.frames().count() as f64;
    let add = |model: &Model| {
        let (name, nodes, elements) = (&model.name, model.nodes(), model.tets.len());
        cost.seconds += nodes as f64 * frames * SOLID_SECONDS_PER_NODE_FRAME;
        cost.memory += nodes as f64 * SOLID_BYTES_PER_NODE;
        cost.disk += model.visible_triangles() as f64 * frames * SOLID_DISK_BYTES_PER_TRIANGLE;
        let (order, mass) = (
            if model.tets.width == 4 { "linear" } else { "quadratic" },
            model.volume() * model.substance.density,
        );
        format!("solid     {name}: {elements} {order} elements, {nodes} nodes, {mass:.3} kg")
    };
    simulator.solids.iter().map(add).collect()
}

/// Photons, and balloons with their flames.
fn add_flights(shot: &Shot, simulator: &Simulator, cost: &mut Cost) {
    let (settings, frames) = (simulator.settings, simulator.frames().count() as f64);
    let seconds = frames * shot.scene.time.speed / shot.scene.time.fps;
    for burst in settings.bursts.iter().flat_map(|setup| setup.bursts.values()) {
        let photons = f64::from(burst.photons.0);
        cost.seconds += photons * (frames + seconds * burst.speed / TYPICAL_PATH) * PHOTON_SECONDS;
        cost.memory += photons * PHOTON_BYTES;
        cost.disk += photons * frames * PHOTON_DISK_BYTES;
    }
    let balloons = settings.balloons.iter().flat_map(|setup| setup.balloons.values());
    for balloon in balloons.filter(|balloon| balloon.is_visible()) {
        let voxels = FLAME_VOLUME / (balloon.voxel_size * balloon.voxel_size * balloon.voxel_size);
        let steps = seconds.min(frames) * FLAME_SPEED / balloon.voxel_size;
        cost.seconds += voxels * steps * SOLVER_SECONDS_PER_VOXEL_STEP;
        cost.memory += voxels * SOLVER_BYTES_PER_VOXEL;
        cost.disk += frames * (BALLOON_DISK_BYTES + voxels * CACHED_CHANNELS);
    }
}

fn peak_voxels(shot: &Shot, simulator: &Simulator) -> f64 {
    let Some(settings) = &simulator.settings.gas else { return 0.0 };
    let time = &shot.scene.time;
    let grown = sim::estimate_voxels(settings, time.of_frame(*shot.frames.end()) - time.start);
    let voxel_size = settings.gas.voxel_size;
    let given = simulator.initial.iter().map(|grid| {
        let volume = grid.index_to_world.matrix3.determinant().abs();
        Summary::of(grid).active as f64 * volume / (voxel_size * voxel_size * voxel_size)
    });
    given.fold(grown, f64::max)
}

fn simulation_cost(simulator: &Simulator, peak_voxels: f64) -> Cost {
    let Some(settings) = &simulator.settings.gas else { return Cost::default() };
    let steps = settings.gas.steps_per_frame.map_or_else(
        || {
            let factor = if settings.fire.is_some() { FIRE_FACTOR } else { 1.0 };
            (factor * TYPICAL_STEPS_PER_FRAME / settings.gas.voxel_size).max(2.0)
        },
        |steps| steps.0.into(),
    );
    // A sparse grid grows from nothing.
    let mean_voxels = if settings.gas.sparse { peak_voxels / 2.0 } else { peak_voxels };
    let voxel_frames = mean_voxels * simulator.frames().count() as f64;
    let compressed_bytes =
        if simulator.settings.export.precision == Precision::Half { 1.5 } else { 3.0 };
    Cost {
        seconds: voxel_frames * steps * SOLVER_SECONDS_PER_VOXEL_STEP,
        memory: peak_voxels * SOLVER_BYTES_PER_VOXEL,
        disk: voxel_frames * CACHED_CHANNELS * compressed_bytes,
    }
}

fn rendering_cost(shot: &Shot, renderer: &Renderer, gas_voxels: f64) -> Cost {
    let render = &renderer.picture.render;
    let frames = shot.frames.clone().count() as f64;
    let pixels: f64 = render.size.iter().map(|pixels| f64::from(pixels.0)).product();
    let voxels = gas_voxels + (renderer.most_blocks * VOXELS) as f64;
    // Between a cloud that fills the picture and a plume that leaves most of it empty.
    let (typical_samples, per_sample, per_voxel) = match render.method {
        Method::Path => (64, 0.5e-6, 20e-9),
        Method::Photon => (64, 2e-6, 20e-9),
        Method::March => (4, 2e-6, 100e-9),
    };
    let samples = pixels * f64::from(render.samples.map_or(typical_samples, |samples| samples.0));
    Cost {
        seconds: frames * (samples * per_sample + voxels * per_voxel),
        memory: voxels * RENDER_BYTES_PER_VOXEL + pixels * RENDER_BYTES_PER_PIXEL,
        disk: frames * pixels * DISK_BYTES_PER_PIXEL,
    }
}

fn duration(seconds: f64) -> String {
    match seconds {
        ..120.0 => format!("{} s", seconds.ceil()),
        ..7200.0 => format!("{:.0} min", seconds / 60.0),
        _ => format!("{:.0} h", seconds / 3600.0),
    }
}

fn bytes(count: f64) -> String {
    match count {
        ..1e9 => format!("{} MB", (count / 1e6).ceil()),
        _ => format!("{:.1} GB", count / 1e9),
    }
}
