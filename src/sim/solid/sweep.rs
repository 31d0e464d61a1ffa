//! A solid as gas, powder, liquid and light meet it, and the impulses that they give back.

use std::sync::Arc;

use glam::DVec3;

use super::hull::Hull;
use super::shell::{Shell, Spot};
use super::sparse::add_scaled;
use super::{Model, Solids, longest};
use crate::sim::keep::keep;

/// The fluid that a square plate carries along with it, in cubes of its side.
const ADDED_MASS: f64 = 0.46;

/// A solid's surface through an interval, in which each node is taken to move straight.
#[derive(Clone)]
pub struct Sweep {
    /// At the start and at the end.
    pub shells: [Arc<Shell>; 2],
    seconds: f64,
    /// The furthest that any node moves.
    pub travel: f64,
    /// How thick the solid is under each node of its hull.
    depths: Arc<[f64]>,
}

/// An impulse in N·s on the solid that has this place among the sweeps.
#[derive(Clone, Copy)]
pub struct Push {
    pub solid: usize,
    pub spot: Spot,
    pub impulse: DVec3,
}

impl Sweep {
    /// A solid as it stands before the simulation.
    pub fn at_start(model: &Model, start: f64) -> Self {
        let (rest, mut placed) = (&model.tets.nodes, model.tets.nodes.clone());
        model.supports.place(rest, &mut placed, [start; 2]);
        let shell = Arc::new(Shell::new(Arc::new(Hull::new(model)), placed));
        Self { depths: depths(&shell), shells: [shell.clone(), shell], seconds: 0.0, travel: 0.0 }
    }

    /// At the start.
    pub fn contains(&self, point: DVec3) -> bool {
        let shell = &self.shells[0];
        shell.may_touch([point; 2], 0.0)
            && shell.nearest(point, f64::INFINITY).is_some_and(|near| near.distance < 0.0)
    }

    pub fn velocity(&self, spot: Spot) -> DVec3 {
        let moved = self.shells[1].point(spot) - self.shells[0].point(spot);
        if self.seconds > 0.0 { moved / self.seconds } else { DVec3::ZERO }
    }

    pub fn depth(&self, spot: Spot) -> f64 {
        self.shells[0].terms(spot).map(|(node, share)| self.depths[node as usize] * share).sum()
    }

    pub fn may_touch(&self, corners: [DVec3; 2], reach: f64) -> bool {
        self.shells[0].may_touch(corners, reach + self.travel)
    }

    /// The interval in `count` equal parts.
    pub fn split(&self, count: u64) -> impl Iterator<Item = Self> {
        let ([start, end], parts) = (&self.shells, count as f64);
        (1..=count).scan(start.clone(), move |last, done| {
            let pairs = start.positions.iter().zip(&end.positions);
            let between = pairs.map(|(from, to)| from.lerp(*to, done as f64 / parts));
            let next = match done < count {
                true => Arc::new(Shell::new(start.hull.clone(), between.collect())),
                false => end.clone(),
            };
            Some(Self {
                shells: [std::mem::replace(last, next.clone()), next],
                seconds: self.seconds / parts,
                travel: self.travel / parts,
                depths: self.depths.clone(),
            })
        })
    }

    /// This one, and then one that follows it.
    fn then(&self, next: &Self) -> Self {
        let shells = [self.shells[0].clone(), next.shells[1].clone()];
        let pairs = shells[0].positions.iter().zip(&shells[1].positions);
        let travel = pairs.map(|(from, to)| from.distance(*to)).fold(0.0, f64::max);
        Self { shells, seconds: self.seconds + next.seconds, travel, depths: self.depths.clone() }
    }
}

impl Solids {
    /// The solids as they stand.
    pub fn still(&self) -> Vec<Sweep> {
        let sweep = |part: &super::Part| Sweep {
            shells: [part.shell.clone(), part.shell.clone()],
            seconds: 0.0,
            travel: 0.0,
            depths: part.depths.clone(),
        };
        self.parts.iter().map(sweep).collect()
    }

    /// Between two times from now, if every node keeps its velocity.
    pub fn coasting(&self, times: [f64; 2]) -> Vec<Sweep> {
        let sweep = |part: &super::Part| {
            let (velocities, seconds) =
                (&self.state.velocities[part.nodes.clone()], times[1] - times[0]);
            let shells = times.map(|time| {
                let mut positions = part.shell.positions.clone();
                add_scaled(&mut positions, time, velocities);
                Arc::new(Shell::new(part.shell.hull.clone(), positions))
            });
            let travel = velocities[longest(velocities)].length() * seconds;
            Sweep { shells, seconds, travel, depths: part.depths.clone() }
        };
        self.parts.iter().map(sweep).collect()
    }

    /// From where they stood `seconds` ago.
    pub fn swept_from(&self, before: &[Sweep], seconds: f64) -> Vec<Sweep> {
        let sweep = |(before, now): (&Sweep, Sweep)| before.then(&Sweep { seconds, ..now });
        before.iter().zip(self.still()).map(sweep).collect()
    }

    /// They act evenly through the next `seconds`, or through the next interval that the solids
    /// advance by if that is longer.
    pub fn receive(&mut self, pushes: impl IntoIterator<Item = Push>, seconds: f64) {
        if !self.is_empty() {
            self.pending.push(self.gather(pushes, seconds));
        }
    }

    /// The same for the pressure of a gas that has this density and grows a solid to this thickness.
    ///
    /// It answers a solid's acceleration one step late. A solid that is lighter than the gas that it
    /// must move would overshoot more each time, so it takes only
    /// a share at once and the rest in later steps. The delay also feeds vibrations whose period is
    /// a few steps, and those are damped to match.
    pub fn receive_pressure(
        &mut self,
        pushes: Vec<Push>,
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
            part.flesh.least_retardation = 2.0 * share * added_mass / part.mass * seconds;
            for (impulse, owed) in pending.nodes[part.nodes.clone()].iter_mut().zip(&mut part.owed)
            {
                let taken = (*impulse + *owed) * share;
                *total += taken - *impulse;
                (*impulse, *owed) = (taken, *impulse + *owed - taken);
            }
        }
        self.pending.push(pending);
    }

    fn gather(&self, pushes: impl IntoIterator<Item = Push>, seconds: f64) -> Pending {
        let mut nodes = vec![DVec3::ZERO; self.free.len()];
        let mut totals = vec![DVec3::ZERO; self.parts.len()];
        for Push { solid, spot, impulse } in pushes {
            let part = &self.parts[solid];
            for (node, share) in part.shell.terms(spot) {
                nodes[part.nodes.start + node as usize] += impulse * share;
            }
            totals[solid] += impulse;
        }
        Pending { nodes, totals, seconds }
    }

    /// Turns what is due in the next `seconds` into forces, and books it.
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
                part.books.given += *total * share;
                part.books.peak = part.books.peak.max(part.books.given.length());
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

keep!(Pending: nodes, totals, seconds);

/// Under each node, the least way through the solid from a face of an element around it.
pub fn depths(rest: &Shell) -> Arc<[f64]> {
    let (hull, span) = (&rest.hull, rest.bounds[0].distance(rest.bounds[1]));
    let mut of_elements =
        vec![span; hull.elements.iter().max().map_or(0, |&last| last as usize + 1)];
    for (triangle, &element) in (0..).zip(&hull.elements) {
        let middle = rest.point(Spot { triangle, weights: [1.0 / 3.0; 2] });
        let through = rest.crossing(middle, rest.faces[triangle as usize] * -span, true);
        let depth = &mut of_elements[element as usize];
        *depth = depth.min(through.map_or(span, |(along, _)| along * span));
    }
    let mut depths = vec![span; rest.positions.len()];
    for (nodes, &element) in hull.triangles.iter().zip(&hull.elements) {
        for &node in nodes {
            depths[node as usize] = depths[node as usize].min(of_elements[element as usize]);
        }
    }
    depths.into()
}
