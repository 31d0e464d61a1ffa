//! Finding sources, pots and solids that start inside something else.

use glam::{DVec3, IVec3};
use rayon::prelude::*;

use crate::error::Result;
use crate::event::{Event, Listener};
use crate::grid::coords_within;
use crate::scene::Scene;
use crate::scene::simulation::Simulation;
use crate::sim::solid::{Model, SweptSurface};

/// `surfaces` has the starting surface of each of the `models`.
pub fn check(
    Scene { time, document, .. }: &Scene,
    settings: &Simulation,
    (models, surfaces): (&[Model], &[SweptSurface]),
    listener: Listener,
) -> Result<()> {
    let solid_at = |point: DVec3, except: Option<&str>| {
        let mut others = models.iter().zip(surfaces).filter(|other| Some(&*other.0.name) != except);
        others.find(|other| other.1.contains(point)).map(|other| format!("solid.{}", other.0.name))
    };
    for (name, pot) in settings.gas.iter().flat_map(|gas| &gas.pots) {
        // Check only a pot that fires at the start: later the solid may have moved away.
        let mouth = pot.mouth().filter(|_| pot.fire_at <= time.origin());
        if let Some(solid) = mouth.and_then(|mouth| solid_at(mouth, None)) {
            let problem = format!("the pot is inside {solid}");
            return Err(document.error(&["pot", name, "position"], &problem, "move it out"));
        }
    }
    for (name, source) in settings.gas.iter().flat_map(|gas| &gas.sources) {
        let start = source.start.map_or(time.origin(), |start| start.max(time.origin()));
        let [low, high] = source.body.bounds(start);
        // Test the corners of the central half of its bounding box.
        let shares = coords_within(IVec3::ZERO, IVec3::ONE).map(|at| at.as_dvec3() / 2.0 + 0.25);
        let points: Vec<DVec3> = shares.map(|share| low + (high - low) * share).collect();
        if !source.coats
            && source.file.is_none()
            && settings.colliders.iter().any(|body| points.iter().all(|&at| body.fills(at, start)))
        {
            listener(Event::Warning(&format!(
                "{}: the source starts inside an object, where it gives next to nothing\n  help: move it out, or give the object hollow = true or collides = false",
                document.place(&["source", name, "position"])
            )));
        }
    }
    for (model, own) in models.iter().zip(surfaces) {
        // Skip pinned elements, which may be set in the ground or a wall on purpose.
        let free = model.supports.free(model.nodes(), time.origin());
        let host = (0..model.tets.len()).into_par_iter().find_map_first(|element| {
            let corners = model.tets.element(element)[..4].iter().map(|&node| node as usize);
            let middle =
                corners.clone().map(|node| own.collision_meshes[0].positions[node]).sum::<DVec3>()
                    / 4.0;
            if corners.clone().any(|node| free[node] != DVec3::ONE) {
                None
            } else if settings.ground && middle.z < 0.0 {
                Some("the ground".into())
            } else if settings.colliders.iter().any(|body| body.fills(middle, time.origin())) {
                Some("an object".into())
            } else {
                solid_at(middle, Some(&model.name))
            }
        });
        if let Some(host) = host {
            listener(Event::Warning(&format!(
                "{}: the solid starts inside {host}, and may stay stuck there\n  help: move it clear; position is the middle of its shape",
                document.place(&["solid", &model.name, "position"])
            )));
        }
    }
    Ok(())
}
