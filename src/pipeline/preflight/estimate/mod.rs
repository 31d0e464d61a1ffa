//! The report of `check`: a shot's work, and estimates of its time, memory and disk space.

mod picture;
mod simulation;

use std::fmt;
use std::ops::RangeInclusive;

use super::liquids::Workload;
use super::rates;
use crate::error::Result;
use crate::event::{Event, Listener};
use crate::frame::Grid;
use crate::pipeline::memory::{budget, bytes};
use crate::pipeline::shot::Shot;
use crate::scene::picture::Picture;
use crate::scene::simulation::Simulation;
use crate::sim::solid::Model;

/// What a shot is likely to cost, from its sizes alone. It displays as a report for people.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Estimate {
    /// Wall-clock time in seconds, on the shot's threads.
    pub seconds: f64,
    /// Peak memory in bytes.
    pub memory: u64,
    /// Bytes in the output folder.
    pub disk: u64,
    report: String,
}

impl fmt::Display for Estimate {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.report)
    }
}

/// What the simulate stage has loaded.
pub struct SimulationInputs<'a> {
    pub settings: &'a Simulation,
    pub frames: RangeInclusive<u32>,
    pub initial: &'a [Grid],
    pub liquids: &'a [Workload],
    pub solids: &'a [Model],
}

/// What the render stage has loaded, and can measure from a frame's files.
pub trait RenderInputs {
    fn picture(&self) -> &Picture;

    /// The peak number of blocks in the imported volumes, and the frame that has it.
    fn most_blocks(&self) -> (usize, u32);

    /// The bytes that a frame needs, from its files. It is an error if they exceed the budget.
    fn memory(&self, frame: u32) -> Result<f64>;

    /// The bytes for the pixels and the imported files alone.
    fn memory_of_imports(&self) -> Result<f64>;
}

/// The cost of one stage: seconds on one core, and bytes of memory and disk.
#[derive(Default)]
struct Cost {
    seconds: f64,
    memory: f64,
    disk: f64,
}

pub fn report(
    shot: &Shot,
    inputs: Option<&SimulationInputs>,
    renderer: Option<&dyn RenderInputs>,
    listener: Listener,
) -> Result<Estimate> {
    let simulation::Survey { cost: simulating, load, lines } =
        inputs.map(|inputs| simulation::survey(shot, inputs)).unwrap_or_default();
    let mut lines = [vec![format!("{} is valid.", shot.path.display())], lines].concat();
    if shot.is_retimed {
        let (first, last) = shot.frames.clone().into_inner();
        let [from, to] = [*shot.sources(first).start(), *shot.sources(last).end()];
        let fps = shot.scene.time.fps;
        lines.push(format!(
            "retime    frames {first}-{last} at {fps} a second, from frames {from}-{to} of the cache"
        ));
    }
    let mut rendering = Cost::default();
    if let Some(renderer) = renderer {
        let (first, last) = shot.frames.clone().into_inner();
        let render = &renderer.picture().render;
        let [width, height] = render.size.map(|pixels| pixels.0);
        let method = format!("{:?}", render.method).to_lowercase();
        lines.push(format!("render    frames {first}-{last}, {width} x {height} pixels, {method}"));
        rendering = picture::cost(shot, renderer, &load)?;
    }

    let threads = rayon::current_num_threads();
    let [stepping, drawing] = [&simulating, &rendering].map(|cost| cost.seconds / threads as f64);
    let memory = rates::IDLE_BYTES + simulating.memory.max(rendering.memory);
    let disk = rates::SCRIPT_BYTES + simulating.disk + rendering.disk;
    let split = match (inputs, renderer) {
        (Some(_), Some(_)) => format!(", of which {} to simulate", duration(stepping)),
        _ => String::new(),
    };
    lines.extend([
        format!("output    {}", shot.folder.root.display()),
        "Estimates from sizes alone:".into(),
        format!("time      {} with --threads {threads}{split}", duration(stepping + drawing)),
        format!("memory    {}", bytes(memory)),
        format!("disk      {}", bytes(disk)),
    ]);
    let budget = budget() as f64;
    if memory > budget {
        listener(Event::Warning(&format!(
            "{}: it may outgrow the {} of memory that there is\n  help: try --quality preview, or a larger machine",
            shot.path.display(),
            bytes(budget)
        )));
    }
    let (seconds, report) = (stepping + drawing, lines.join("\n"));
    Ok(Estimate { seconds, memory: memory as u64, disk: disk as u64, report })
}

fn duration(seconds: f64) -> String {
    match seconds {
        ..120.0 => format!("{} s", seconds.ceil()),
        ..7200.0 => format!("{:.0} min", seconds / 60.0),
        _ => format!("{:.0} h", seconds / 3600.0),
    }
}
