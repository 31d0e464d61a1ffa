//! Counts each liquid's particles and steps before a run, and refuses those that cannot be
//! simulated.

use super::limits::MOST_STEPS;
use crate::error::Result;
use crate::event::{Event, Listener};
use crate::scene::liquid::MOST_SITES;
use crate::scene::simulation::Simulation;
use crate::scene::{Document, Scene};
use crate::sim::liquid::Plan;
use crate::sim::solid::SweptSurface;

/// The times at which a growing count is sampled for its mean.
const PARTS: u32 = 32;

pub struct Workload {
    pub name: String,
    /// In the last frame, and on average over the frames.
    pub particles: usize,
    pub mean_particles: f64,
    pub steps_per_frame: f64,
}

pub fn survey(
    scene: &Scene,
    settings: &Simulation,
    (solids, last_frame): (&[SweptSurface], u32),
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
        let mut pooled = 0;
        for (member, (name, liquid)) in plan.liquids.iter().enumerate() {
            let filled = plan.sites(member).count();
            if filled == 0 && liquid.has_shape() {
                return Err(document.error(
                    &["liquid", name, "shape"],
                    &format!("no particle fits at a spacing of {} m", plan.spacing),
                    "lower spacing or raise --quality, and put the shape inside its tank, above the ground and clear of objects, solids and other liquids",
                ));
            }
            let [start, end] = [time.origin(), time.of_frame(last_frame)];
            let poured = |part: u32| {
                plan.poured(
                    member,
                    start + (end - start) * (f64::from(part) + 0.5) / f64::from(PARTS),
                )
            };
            let mean_particles =
                filled as f64 + (0..PARTS).map(poured).sum::<usize>() as f64 / f64::from(PARTS);
            let particles = filled + plan.poured(member, end);
            pooled += particles;
            if liquid.inflow.is_some() {
                check_inflow(plan, member, [filled, particles], document)?;
            }
            workloads.push(Workload {
                name: name.clone(),
                particles,
                mean_particles,
                steps_per_frame,
            });
        }
        check_tank(plan, pooled, document)?;
    }
    Ok(workloads)
}

/// `counts` are the liquid's particles at the start and in the last frame.
fn check_inflow(plan: &Plan, member: usize, counts: [usize; 2], document: &Document) -> Result<()> {
    let key = ["liquid", &plan.liquids[member].0, "inflow"];
    if counts[1] as f64 > MOST_SITES {
        let problem = format!("it pours over {MOST_SITES} particles, which is the limit");
        return Err(document.error(&key, &problem, "use a larger spacing, or an earlier stop"));
    }
    if plan.is_tap_blocked(member) {
        return Err(document.error(
            &key,
            "the tap's mouth is blocked",
            "put it inside its tank and above the ground, with a spacing of room ahead of it that is clear of objects and solids",
        ));
    }
    if counts[0] == counts[1] {
        let warning = "it pours no particle by the last frame\n  help: check its start and stop, or lower the liquid's spacing";
        document.warn(&key, warning);
    }
    Ok(())
}

/// Refuses inflows that would overfill their tank, which has a lid.
fn check_tank(plan: &Plan, particles: usize, document: &Document) -> Result<()> {
    let Some((name, liquid)) = plan.liquids.iter().find(|(_, liquid)| liquid.inflow.is_some())
    else {
        return Ok(());
    };
    let ([low, high], spacing) = (liquid.room(), plan.spacing);
    let room = (high - low).as_dvec3().element_product();
    let volume = particles as f64 * spacing * spacing * spacing;
    if volume <= room {
        return Ok(());
    }
    Err(document.error(
        &["liquid", name, "inflow"],
        &format!(
            "by the last frame there is {volume:.3e} m³ of liquid in a closed tank of {room:.3e} m³"
        ),
        "give it a stop, or use a larger tank; to overflow, pour into an object",
    ))
}
