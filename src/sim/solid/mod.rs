//! Finite-element solids: their meshes, their linear analyses, and their motion.

mod analysis;
mod assembly;
pub(super) mod cases;
mod collision_mesh;
mod contact;
mod detect;
mod element;
mod export;
mod impact;
mod law;
pub mod mesher;
mod model;
mod newton;
mod part;
mod restitution;
mod rigid;
mod skin;
mod sparse;
mod step;
mod stretch;
mod supports;
mod surface_topology;
mod sweep;
mod system;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::DVec3;
use rayon::prelude::*;

use crate::error::Result;
use crate::par;
use crate::scene::body::Body;
use crate::scene::simulation::Simulation;
use crate::sim::checkpoint::checkpoint;
pub use analysis::longest;
use collision_mesh::CollisionMesh;
pub use collision_mesh::{ClosestPoint, SurfacePoint};
use contact::{ContactHistory, Key};
pub use export::Fields;
use impact::Impacts;
pub use model::{Model, von_mises};
use part::Part;
use step::State;
use sweep::Pending;
pub use sweep::{SurfaceImpulse, SweptSurface};

/// In one step, surfaces may close by this many elements, and a solid may turn this many radians.
const TRAVEL: f64 = 1.0;
const TURN: f64 = 0.2;
/// Speed never asks for more steps than this in a frame.
const MOST_STEPS: f64 = 256.0;

/// All the solids of a scene, which take their steps together.
#[derive(Default)]
pub struct Solids {
    parts: Vec<Part>,
    state: State,
    /// For each node and axis, 0 if a pin holds it, or else 1.
    free: Vec<DVec3>,
    /// Nodal forces from gas, powder and liquid, during the current interval.
    fluid_forces: Vec<DVec3>,
    pending: Vec<Pending>,
    history: BTreeMap<Key, ContactHistory>,
    impacts: Impacts,
    /// The longest step at present but for impacts, in seconds.
    usual_step: f64,

    gravity: DVec3,
    ground: bool,
    obstacles: Vec<Body>,
    frame_seconds: f64,

    /// Steps for which matrices are still to be kept definite.
    cautious: u32,
    work: Work,
    /// Steps of the whole shot that ended before they had converged.
    unsolved: usize,
}

checkpoint!(Solids: state, pending, history, cautious, work, unsolved; fixed parts, free;
since 3: impacts; skip usual_step, fluid_forces, gravity, ground, obstacles, frame_seconds; then |solids, archive| {
    for part in solids.parts.iter_mut().filter(|_| archive.is_loading()) {
        let positions = solids.state.positions[part.nodes.clone()].to_vec();
        part.collision_mesh =
            Arc::new(CollisionMesh::new(part.collision_mesh.topology.clone(), positions));
    }
});

/// Solver statistics of the last frame.
#[derive(Default)]
struct Work {
    steps: usize,
    /// Those that fell back on backward Euler.
    rough: usize,
    newton: usize,
    linear: usize,
}

checkpoint!(Work: steps, rough, newton, linear);

impl Solids {
    pub fn new(
        models: Vec<Model>,
        settings: &Simulation,
        start: f64,
        frame_seconds: f64,
    ) -> Result<Self> {
        let mut solids = Self {
            parts: par::finish_all(models.into_par_iter().map(|model| Part::new(model, start)))?,
            gravity: DVec3::NEG_Z * settings.air.gravity,
            ground: settings.ground,
            obstacles: settings.colliders.clone(),
            frame_seconds,
            ..Self::default()
        };
        let State { positions, velocities, accelerations } = &mut solids.state;
        for part in &mut solids.parts {
            part.nodes = positions.len()..positions.len() + part.model().nodes();
            let (model, placed) = (part.model(), &part.collision_mesh.positions);
            let centre = rigid::momentum(model, placed) / part.mass;
            let (velocity, spin) =
                (model.settings.velocity, model.settings.spin.map(f64::to_radians));
            let moving = placed.iter().zip(model.supports.free(model.nodes(), start));
            velocities.extend(moving.map(|(at, free)| (velocity + spin.cross(at - centre)) * free));
            positions.extend(placed);
            part.ledger.others = rigid::momentum(model, &velocities[part.nodes.clone()]);
        }
        *accelerations = vec![solids.gravity; positions.len()];
        solids.free = vec![DVec3::ZERO; positions.len()];
        solids.fluid_forces = solids.free.clone();
        Ok(solids)
    }

    pub fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    pub fn start_frame(&mut self) {
        self.work = Work::default();
    }

    /// Splits what is left of the interval evenly by the longest step, unless a collision comes first.
    pub fn advance(&mut self, [mut time, end]: [f64; 2]) -> Result<()> {
        self.deliver(end - time);
        while time < end {
            self.hold(time);
            self.usual_step = self.longest_step(time);
            self.impacts.end_if_over(self.usual_step);
            let longest = self.impacts.next_step.unwrap_or(self.usual_step);
            let steps = ((end - time) / longest - 1e-6).ceil();
            let mut next = if steps > 1.0 { time + (end - time) / steps } else { end };
            let mut contacts = self.find_contacts([time, next]);
            let free_time = self.time_to_impact(&contacts, next - time);
            if free_time < 0.99 * (next - time) && time + free_time > time {
                next = time + free_time;
                contacts = self.find_contacts([time, next]);
            }
            if self.step([time, next], contacts)? {
                time = next;
            }
        }
        Ok(())
    }

    fn longest_step(&self, time: f64) -> f64 {
        let frame = self.frame_seconds;
        let velocity_bounds: Vec<_> =
            self.parts.iter().map(|part| part.velocity_bound(&self.state.velocities)).collect();
        let steps = self.parts.iter().zip(&velocity_bounds).map(|(part, velocity_bound)| {
            if let Some(steps) = part.model().settings.steps_per_frame {
                return steps.0.into();
            }
            let solids = self.parts.iter().zip(&velocity_bounds).map(|(other, theirs)| {
                (
                    other.collision_mesh.bounds,
                    velocity_bound.mean.distance(theirs.mean) + theirs.spread,
                )
            });
            let obstacles = self.obstacles.iter().map(|body| {
                let speed =
                    velocity_bound.mean.length() + body.travel([time, time + frame]) / frame;
                (body.shape.bounds(&body.pose(time)), speed)
            });
            let others =
                solids.chain(obstacles).filter(|&(bounds, _)| bounds != part.collision_mesh.bounds);
            let near = others.filter(|&(bounds, speed)| {
                part.collision_mesh.may_touch(bounds, (speed + velocity_bound.spread) * frame / 2.0)
            });
            let closing = velocity_bound.spread + near.map(|(_, speed)| speed).fold(0.0, f64::max);
            let for_speed = (closing / (TRAVEL * part.size()))
                .max(velocity_bound.spread / (TURN * 2.0 * part.radius));
            part.steps(frame).max((for_speed * frame).min(MOST_STEPS))
        });
        frame / steps.fold(1.0, f64::max)
    }

    /// The fastest node's speed.
    pub fn speed(&self) -> f64 {
        self.state.velocities.iter().map(|velocity| velocity.length()).fold(0.0, f64::max)
    }

    /// The least effective mass per area, in kg/m², that a load `width` metres across moves within
    /// `seconds`.
    pub fn least_mass_per_area(&self, width: f64, seconds: f64) -> f64 {
        let layer = |part: &Part| {
            let (model, density) = (part.model(), part.model().substance.density);
            let node = part.size() / if model.tets.width == 4 { 1.0 } else { 2.0 };
            let reach = node.max((model.lame()[1] / density).sqrt() * seconds);
            let covered = (reach / width).min(1.0);
            (part.mass / part.area).min(density * reach / 2.0) * covered * covered
        };
        self.parts.iter().map(layer).fold(f64::INFINITY, f64::min)
    }

    /// The solid that a node belongs to.
    fn owner(&self, node: u32) -> usize {
        self.parts.partition_point(|part| part.nodes.end <= node as usize)
    }

    pub fn warning(&self) -> Option<String> {
        (self.unsolved > 0).then(|| {
            format!(
                "{} of the solids' steps ended before they had converged, which damps the motion\n  help: raise a solid's steps_per_frame if it looks sluggish",
                self.unsolved
            )
        })
    }
}
