//! Counts each liquid's particles and steps before a run, and refuses those that cannot be
//! simulated.

use super::limits::MOST_STEPS;
use crate::error::Result;
use crate::event::{Event, Listener};
use crate::scene::Scene;
use crate::scene::simulation::Simulation;
use crate::sim::liquid::Plan;
use crate::sim::solid::SweptSurface;

pub struct Workload {
    pub name: String,
    pub particles: usize,
    pub steps_per_frame: f64,
}

pub fn survey(
    scene: &Scene,
    settings: &Simulation,
    solids: &[SweptSurface],
    listener: Listener,
) -> Result<Vec<Workload>> {
    let (time, document) = (scene.time.of_cache(), &scene.document);
    let plans = Plan::all(settings, time.origin()).into_iter();
    let plans: Vec<Plan> = plans.map(|plan| plan.around(solids.to_vec())).collect();
    let mut workloads = Vec::new();
    for (number, plan) in plans.iter().enumerate() {
        let (step, limit) = plan.step();
        let steps_per_frame = (time.speed / time.fps / step).ceil();
        let (first_name, first) = &plan.liquids[0];
        if steps_per_frame > MOST_STEPS {
            return Err(document.error(
                &["liquid", first_name, limit],
                &format!("a frame would take {steps_per_frame:.1e} steps, and the limit is {MOST_STEPS:e}"),
                &format!("use a larger spacing, or a lower {limit} in the liquids of this tank"),
            ));
        }
        let mut earlier = plans[..number].iter().map(|other| &other.liquids[0]);
        if let Some((other, _)) = earlier.find(|(_, other)| other.room() == first.room()) {
            listener(Event::Warning(&format!(
                "{}: this liquid will pass through liquid.{other}\n  help: give both the same spacing",
                document.place(&["liquid", first_name, "spacing"])
            )));
        }
        for (member, (name, _)) in plan.liquids.iter().enumerate() {
            let particles = plan.sites(member).count();
            if particles == 0 {
                return Err(document.error(
                    &["liquid", name, "shape"],
                    &format!("no particle fits at a spacing of {} m", plan.spacing),
                    "lower spacing or raise --quality, and put the shape inside its tank, above the ground and clear of objects, solids and other liquids",
                ));
            }
            workloads.push(Workload { name: name.clone(), particles, steps_per_frame });
        }
    }
    Ok(workloads)
}
