//! Refuses work that cannot fit in memory, before any of it is allocated.
//!
//! These are lower bounds. Gas that outgrows the memory later stops with a checkpoint.

mod frame;

use glam::{DVec3, UVec3};

use super::rates;
use crate::error::Result;
use crate::geom::Shape;
use crate::pipeline::cache::archiving;
use crate::pipeline::memory::{budget, bytes};
use crate::pipeline::shot::Shot;
use crate::scene::gas_check::MOST_VOXELS;
use crate::scene::simulation::{GasSetup, Simulation};
use crate::sim::estimate::{Plumes, gas_speed};
use crate::store::DefaultOrder;
pub use frame::{admit_frame, memory_of_frame};

/// Limit on the time steps in one frame of gas or liquid.
pub const MOST_STEPS: f64 = 1e6;

#[derive(Clone, Copy, PartialEq)]
pub enum Work {
    Simulation,
    Picture,
    All,
}

/// The memory that one table of the scene needs.
struct Need<'a> {
    key: Vec<&'a str>,
    count: f64,
    things: &'static str,
    bytes_each: f64,
    help: &'static str,
}

impl Need<'_> {
    fn bytes(&self) -> f64 {
        self.count * self.bytes_each
    }
}

pub fn admit(shot: &Shot, work: Work) -> Result<()> {
    admit_within(shot, work, budget())
}

pub fn admit_within(shot: &Shot, work: Work, budget: u64) -> Result<()> {
    let scene = &shot.scene;
    if let Some(simulation) = scene.simulation.as_ref().filter(|_| work != Work::Picture) {
        let time = scene.time.of_cache();
        let span = [time.origin(), time.of_frame(*shot.unretimed().frames.end())];
        let mut needs = particles(simulation, span, archiving::default_order(shot.unretimed()));
        needs.extend(simulation.gas.as_ref().map(|gas| voxels(shot.unretimed(), gas)).transpose()?);
        fit(shot, &needs, budget)?;
    }
    let pixels = scene.picture.iter().filter(|_| work != Work::Simulation).map(|picture| Need {
        key: vec!["render", "size"],
        count: rates::pixels(&picture.render),
        things: "pixels",
        bytes_each: rates::bytes_per_pixel(&picture.render),
        help: "lower render.size, or list fewer render.layers",
    });
    fit(shot, &pixels.collect::<Vec<_>>(), budget)
}

/// Fails if `needs`, which are held at the same time, exceed `budget` bytes. The error points at
/// the largest.
fn fit(shot: &Shot, needs: &[Need], budget: u64) -> Result<()> {
    let total: f64 = needs.iter().map(Need::bytes).sum();
    match needs.iter().max_by(|a, b| a.bytes().total_cmp(&b.bytes())) {
        Some(Need { key, count, things, help, .. }) if total > budget as f64 => {
            let (total, budget) = (bytes(total), bytes(budget as f64));
            let problem = format!(
                "with {count:.1e} {things} this needs {total} of memory, and there is {budget}"
            );
            Err(shot.scene.document.error(key, &problem, help))
        }
        _ => Ok(()),
    }
}

fn voxels<'a>(shot: &Shot, settings: &'a GasSetup) -> Result<Need<'a>> {
    let (time, document, gas) = (shot.time(), &shot.scene.document, &settings.gas);
    let (plumes, end) = (Plumes::new(settings, time.origin()), time.of_frame(*shot.frames.end()));
    let (key, count, help) = match (plumes.least_voxels(end), plumes.largest_force(end)) {
        (least, Some((name, count))) if count > least => (
            vec!["force", name],
            count,
            "all the air in its region is simulated: make that smaller, or set on = [\"smoke\"]; lengths are in metres",
        ),
        (least, _) => (
            vec!["gas", "voxel_size"],
            least,
            "use a larger voxel_size or smaller sources, or set gas.bounds; lengths are in metres",
        ),
    };
    if count > MOST_VOXELS {
        let problem = format!("this takes {count:.1e} voxels, and the limit is {MOST_VOXELS:e}");
        return Err(document.error(&key, &problem, help));
    }
    let (frame, speed) = (time.speed / time.fps, gas_speed(settings));
    let steps = frame * speed / (gas.cfl * gas.voxel_size);
    if gas.steps_per_frame.is_none() && steps > MOST_STEPS {
        let problem = format!(
            "a frame of {frame:.1e} s would take {steps:.1e} steps at {speed:.1e} m/s, and the limit is {MOST_STEPS:e}"
        );
        let help = "raise time.fps or voxel_size, or lower time.speed or the gas's speed";
        return Err(document.error(&["gas", "voxel_size"], &problem, help));
    }
    let bytes_each = rates::voxel(settings).memory;
    Ok(Need { key, count, things: "voxels", bytes_each, help })
}

/// `span` is the simulation's first and last time.
fn particles(
    simulation: &Simulation,
    span: [f64; 2],
    default_order: DefaultOrder,
) -> Vec<Need<'_>> {
    let pots = simulation.gas.iter().flat_map(|gas| &gas.pots).map(|(name, pot)| Need {
        key: vec!["pot", name, "particles"],
        count: f64::from(pot.particles.0 + pot.embers.0),
        things: "particles",
        bytes_each: rates::PARCEL.memory,
        help: "use fewer particles",
    });
    let liquids = simulation.liquids.iter().map(|(name, liquid)| {
        let ([low, high], pose) = (liquid.room().map(|corner| corner.as_dvec3()), liquid.pose());
        let is_free = |point| {
            let point = pose.world_point(point);
            point.clamp(low, high) == point && !(simulation.ground && point.z < 0.0)
        };
        let poured = liquid.inflow.as_ref().map_or(0.0, |inflow| inflow.volume(span));
        Need {
            key: vec!["liquid", name, "spacing"],
            count: liquid.lattice().element_product() * filled_share(&liquid.shape, is_free)
                + poured / (liquid.spacing * liquid.spacing * liquid.spacing),
            things: "particles",
            bytes_each: rates::DROP.memory,
            help: "use a larger spacing",
        }
    });
    let bursts =
        simulation.bursts.iter().flat_map(|setup| &setup.bursts).map(|(name, burst)| Need {
            key: vec!["burst", name, "photons"],
            count: burst.photons.0.into(),
            things: "photons",
            bytes_each: rates::PHOTON.memory,
            help: "use fewer photons",
        });
    let solids = simulation.solids.iter().filter_map(|(name, solid)| {
        let (shape, size) = (solid.shape.as_ref()?, solid.element_size?);
        let default = if default_order == DefaultOrder::Linear { 1 } else { 2 };
        let order = f64::from(solid.order.map_or(default, |order| order.0));
        let corners = (2.0 * shape.half_size() / size).floor().max(DVec3::ONE) * order + 1.0;
        Some(Need {
            key: vec!["solid", name, "element_size"],
            count: corners.element_product() * filled_share(shape, |_| true),
            things: "nodes",
            bytes_each: rates::NODE.memory,
            help: "use a larger element_size, or order = 1 if nothing bends; lengths are in metres",
        })
    });
    let balloons = simulation.balloons.iter().flat_map(|setup| &setup.balloons);
    let flames = balloons.filter(|(_, balloon)| balloon.is_visible()).map(|(name, balloon)| Need {
        key: vec!["balloon", name, "voxel_size"],
        count: rates::flame_voxels(balloon),
        things: "voxels of flame",
        bytes_each: rates::BURNING_VOXEL.memory,
        help: "use a larger voxel_size",
    });
    pots.chain(liquids).chain(bursts).chain(solids).chain(flames).collect()
}

/// The fraction of a shape's bounding box that is inside the shape and passes `is_free`, from a
/// lattice of samples.
fn filled_share(shape: &Shape, is_free: impl Fn(DVec3) -> bool) -> f64 {
    const SIDE: u32 = 12;
    let [low, high] = shape.extent();
    let cells = (0..SIDE.pow(3)).map(|n| UVec3::new(n % SIDE, n / SIDE % SIDE, n / SIDE / SIDE));
    let points = cells.map(|cell| low + (high - low) * (cell.as_dvec3() + 0.5) / f64::from(SIDE));
    points.filter(|&point| shape.contains(point) && is_free(point)).count() as f64
        / f64::from(SIDE.pow(3))
}
