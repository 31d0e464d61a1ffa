//! A solid's moving surface as gas, powder and liquid see it, and the impulses that they apply to
//! it.

use std::sync::Arc;

use glam::DVec3;

use super::collision_mesh::{CollisionMesh, SurfacePoint};
use super::sparse::add_scaled;
use super::surface_topology::SurfaceTopology;
use super::{Model, Solids, longest};
use crate::sim::checkpoint::checkpoint;

/// Added mass of a square plate, over the fluid's density × its side cubed.
const ADDED_MASS: f64 = 0.46;

/// A solid's surface through an interval, in which each node is taken to move straight.
#[derive(Clone)]
pub struct SweptSurface {
    /// At the start and at the end.
    pub collision_meshes: [Arc<CollisionMesh>; 2],
    seconds: f64,
    /// The furthest that any node moves.
    pub travel: f64,
    /// The solid's thickness under each boundary node, in metres.
    depths: Arc<[f64]>,
}

/// An impulse in N·s at a point of the solid with index `solid`.
#[derive(Clone, Copy)]
pub struct SurfaceImpulse {
    pub solid: usize,
    pub location: SurfacePoint,
    pub impulse: DVec3,
}

impl SweptSurface {
    /// A solid as it stands before the simulation.
    pub fn at_start(model: &Model, start: f64) -> Self {
        let (rest, mut placed) = (&model.tets.nodes, model.tets.nodes.clone());
        model.supports.place(rest, &mut placed, [start; 2]);
        let collision_mesh =
            Arc::new(CollisionMesh::new(Arc::new(SurfaceTopology::new(model)), placed));
        Self {
            depths: depths(&collision_mesh),
            collision_meshes: [collision_mesh.clone(), collision_mesh],
            seconds: 0.0,
            travel: 0.0,
        }
    }

    /// Whether the point is inside at the start of the interval.
    pub fn contains(&self, point: DVec3) -> bool {
        let collision_mesh = &self.collision_meshes[0];
        collision_mesh.may_touch([point; 2], 0.0)
            && collision_mesh.nearest(point, f64::INFINITY).is_some_and(|near| near.distance < 0.0)
    }

    pub fn velocity(&self, location: SurfacePoint) -> DVec3 {
        let moved =
            self.collision_meshes[1].point(location) - self.collision_meshes[0].point(location);
        if self.seconds > 0.0 { moved / self.seconds } else { DVec3::ZERO }
    }

    pub fn depth(&self, location: SurfacePoint) -> f64 {
        self.collision_meshes[0]
            .terms(location)
            .map(|(node, share)| self.depths[node as usize] * share)
            .sum()
    }

    pub fn may_touch(&self, corners: [DVec3; 2], reach: f64) -> bool {
        self.collision_meshes[0].may_touch(corners, reach + self.travel)
    }

    /// The interval in `count` equal parts.
    pub fn split(&self, count: u64) -> impl Iterator<Item = Self> {
        let ([start, end], parts) = (&self.collision_meshes, count as f64);
        (1..=count).scan(start.clone(), move |last, done| {
            let pairs = start.positions.iter().zip(&end.positions);
            let between = pairs.map(|(from, to)| from.lerp(*to, done as f64 / parts));
            let next = match done < count {
                true => Arc::new(CollisionMesh::new(start.topology.clone(), between.collect())),
                false => end.clone(),
            };
            Some(Self {
                collision_meshes: [std::mem::replace(last, next.clone()), next],
                seconds: self.seconds / parts,
                travel: self.travel / parts,
                depths: self.depths.clone(),
            })
        })
    }

    /// This one, and then one that follows it.
    fn then(&self, next: &Self) -> Self {
        let collision_meshes = [self.collision_meshes[0].clone(), next.collision_meshes[1].clone()];
        let pairs = collision_meshes[0].positions.iter().zip(&collision_meshes[1].positions);
        let travel = pairs.map(|(from, to)| from.distance(*to)).fold(0.0, f64::max);
        Self {
            collision_meshes,
            seconds: self.seconds + next.seconds,
            travel,
            depths: self.depths.clone(),
        }
    }
}

impl Solids {
    /// The solids as they stand.
    pub fn still(&self) -> Vec<SweptSurface> {
        let sweep = |part: &super::Part| SweptSurface {
            collision_meshes: [part.collision_mesh.clone(), part.collision_mesh.clone()],
            seconds: 0.0,
            travel: 0.0,
            depths: part.depths.clone(),
        };
        self.parts.iter().map(sweep).collect()
    }

    /// The surfaces between two times from now, predicted at constant velocity.
    pub fn coasting(&self, times: [f64; 2]) -> Vec<SweptSurface> {
        let sweep = |part: &super::Part| {
            let (velocities, seconds) =
                (&self.state.velocities[part.nodes.clone()], times[1] - times[0]);
            let collision_meshes = times.map(|time| {
                let mut positions = part.collision_mesh.positions.clone();
                add_scaled(&mut positions, time, velocities);
                Arc::new(CollisionMesh::new(part.collision_mesh.topology.clone(), positions))
            });
            let travel = velocities[longest(velocities)].length() * seconds;
            SweptSurface { collision_meshes, seconds, travel, depths: part.depths.clone() }
        };
        self.parts.iter().map(sweep).collect()
    }

    /// From where they stood `seconds` ago.
    pub fn swept_from(&self, before: &[SweptSurface], seconds: f64) -> Vec<SweptSurface> {
        let sweep = |(before, now): (&SweptSurface, SweptSurface)| {
            before.then(&SweptSurface { seconds, ..now })
        };
        before.iter().zip(self.still()).map(sweep).collect()
    }

    /// Queues impulses. They act evenly through the next `seconds`, or through the next interval
    /// that the solids advance by if that is longer.
    pub fn receive(&mut self, pushes: impl IntoIterator<Item = SurfaceImpulse>, seconds: f64) {
        if !self.is_empty() {
            self.pending.push(self.gather(pushes, seconds));
        }
    }

    /// The same for the pressure of a gas of this density, in which solids are dilated to this
    /// thickness.
    ///
    /// The pressure lags a solid's acceleration by one step, so a solid lighter than its added mass
    /// would be unstable. The impulse is therefore under-relaxed: a fraction acts now and the rest
    /// in later steps. The lag also feeds vibrations whose period is a few steps, and those are
    /// damped to match.
    pub fn receive_pressure(
        &mut self,
        pushes: Vec<SurfaceImpulse>,
        seconds: f64,
        [density, thickness]: [f64; 2],
    ) {
        if self.is_empty() {
            return;
        }
        let mut pending = self.gather(pushes, seconds);
        for (part, total) in self.parts.iter_mut().zip(&mut pending.totals) {
            let face = part.area / 2.0;
            let added_mass = density * face * (ADDED_MASS * face.sqrt() + thickness);
            let share = (1.0 / (0.4 + 3.0 * added_mass / part.mass)).min(1.0);
            part.assembly.least_retardation = 2.0 * share * added_mass / part.mass * seconds;
            for (impulse, owed) in pending.nodes[part.nodes.clone()].iter_mut().zip(&mut part.owed)
            {
                let taken = (*impulse + *owed) * share;
                *total += taken - *impulse;
                (*impulse, *owed) = (taken, *impulse + *owed - taken);
            }
        }
        self.pending.push(pending);
    }

    fn gather(&self, pushes: impl IntoIterator<Item = SurfaceImpulse>, seconds: f64) -> Pending {
        let mut nodes = vec![DVec3::ZERO; self.free.len()];
        let mut totals = vec![DVec3::ZERO; self.parts.len()];
        for SurfaceImpulse { solid, location, impulse } in pushes {
            let part = &self.parts[solid];
            for (node, share) in part.collision_mesh.terms(location) {
                nodes[part.nodes.start + node as usize] += impulse * share;
            }
            totals[solid] += impulse;
        }
        Pending { nodes, totals, seconds }
    }

    /// Turns the impulses due in the next `seconds` into forces, and enters them in the ledger.
    pub(super) fn deliver(&mut self, seconds: f64) {
        self.fluid_forces.fill(DVec3::ZERO);
        for pending in &mut self.pending {
            let share =
                if pending.seconds > 1.001 * seconds { seconds / pending.seconds } else { 1.0 };
            for (force, impulse) in self.fluid_forces.iter_mut().zip(&mut pending.nodes) {
                *force += *impulse * (share / seconds);
                *impulse *= 1.0 - share;
            }
            for (part, total) in self.parts.iter_mut().zip(&mut pending.totals) {
                part.ledger.given += *total * share;
                part.ledger.peak = part.ledger.peak.max(part.ledger.given.length());
                *total *= 1.0 - share;
            }
            pending.seconds *= 1.0 - share;
        }
        self.pending.retain(|pending| pending.seconds > 0.0);
    }
}

/// Impulses that have yet to act: on each node, and on each solid in all.
#[derive(Default)]
pub struct Pending {
    nodes: Vec<DVec3>,
    totals: Vec<DVec3>,
    seconds: f64,
}

checkpoint!(Pending: nodes, totals, seconds);

/// Under each node, the least way through the solid from a face of an element around it.
pub fn depths(rest: &CollisionMesh) -> Arc<[f64]> {
    let (topology, span) = (&rest.topology, rest.bounds[0].distance(rest.bounds[1]));
    let mut of_elements =
        vec![span; topology.elements.iter().max().map_or(0, |&last| last as usize + 1)];
    for (triangle, &element) in (0..).zip(&topology.elements) {
        let middle = rest.point(SurfacePoint { triangle, weights: [1.0 / 3.0; 2] });
        let through = rest.crossing(middle, rest.faces[triangle as usize] * -span, true);
        let depth = &mut of_elements[element as usize];
        *depth = depth.min(through.map_or(span, |(along, _)| along * span));
    }
    let mut depths = vec![span; rest.positions.len()];
    for (nodes, &element) in topology.triangles.iter().zip(&topology.elements) {
        for &node in nodes {
            depths[node as usize] = depths[node as usize].min(of_elements[element as usize]);
        }
    }
    depths.into()
}
