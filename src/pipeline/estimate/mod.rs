//! What `check` says: the work that a shot is, and a guess at its cost.

mod picture;
pub mod rates;
mod simulation;

use std::fmt;

use super::render::Renderer;
use super::simulate::Simulator;
use super::{Event, Listener, Shot, limits};
use crate::error::Result;

/// What a shot is likely to cost, from its sizes alone. It displays as a report for people.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Estimate {
    /// From start to end, on the shot's threads.
    pub seconds: f64,
    /// Bytes at the peak.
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

/// Of one stage. Seconds are those of one core.
#[derive(Default)]
struct Cost {
    seconds: f64,
    memory: f64,
    disk: f64,
}

pub fn report(
    shot: &Shot,
    simulator: Option<&Simulator>,
    renderer: Option<&Renderer>,
    listener: Listener,
) -> Result<Estimate> {
    let simulation::Survey { cost: simulating, load, lines } =
        simulator.map(|simulator| simulation::survey(shot, simulator)).unwrap_or_default();
    let mut lines = [vec![format!("{} is valid.", shot.path.display())], lines].concat();
    let mut rendering = Cost::default();
    if let Some(renderer) = renderer {
        let (first, last) = shot.frames.clone().into_inner();
        let render = &renderer.picture.render;
        let [width, height] = render.size.map(|pixels| pixels.0);
        let method = format!("{:?}", render.method).to_lowercase();
        lines.push(format!("render    frames {first}-{last}, {width} x {height} pixels, {method}"));
        rendering = picture::cost(shot, renderer, &load)?;
    }

    let threads = rayon::current_num_threads();
    let [stepping, drawing] = [&simulating, &rendering].map(|cost| cost.seconds / threads as f64);
    let memory = rates::IDLE_BYTES + simulating.memory.max(rendering.memory);
    let disk = rates::SCRIPT_BYTES + simulating.disk + rendering.disk;
    let split = match (simulator, renderer) {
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
    let budget = limits::budget() as f64;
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

pub fn bytes(count: f64) -> String {
    match count {
        ..1e6 => format!("{} kB", (count / 1e3).ceil()),
        ..1e9 => format!("{} MB", (count / 1e6).ceil()),
        _ => format!("{:.1} GB", count / 1e9),
    }
}
