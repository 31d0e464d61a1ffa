//! An inflow boundary. Particles enter in layers, at times that the flow rate alone sets, and each
//! layer is carried clear of the mouth before it is set free.

use std::f64::consts::{PI, TAU};
use std::ops::Range;

use glam::{DVec2, DVec3, Vec3};
use rayon::prelude::*;

use super::{Particle, Pool};
use crate::math::random::Random;
use crate::scene::inflow::Inflow;
use crate::sim::checkpoint::checkpoint;

/// In radians. It spreads the points of a spiral evenly over a disc (Vogel 1979).
const GOLDEN_ANGLE: f64 = 2.399_963_229_728_653;
/// A layer is this much wider than at the rest density, so that its unevenness makes no pressure.
const LOOSENESS: f64 = 1.04;
/// In spacings: how far beyond a layer's rim other particles are kept, and the depth inside that at
/// which they are turned out at full speed.
const RIM: f64 = 0.6;
const SOFTNESS: f64 = 0.2;
/// The least speed for that, as a fraction of the pool's fastest flow.
const LEAST_PUSH: f64 = 0.2;

pub struct Tap {
    /// Its liquid's place in the pool.
    member: usize,
    centre: DVec3,
    axis: DVec3,
    speed: f64,
    spacing: f64,
    /// The particles of a whole layer, and its radius.
    per_layer: u32,
    radius: f64,
    /// In seconds: when it opens, and from one layer to the next.
    opening: f64,
    interval: f64,
    /// The particles that it will ever pour, and has poured.
    total: u32,
    poured: u32,
    /// The first id of the latest layer.
    latest: u32,
}

checkpoint!(Tap: poured, latest;
    skip member, centre, axis, speed, spacing, per_layer, radius, opening, interval, total);

impl Tap {
    /// The simulation starts at `origin`.
    pub fn new(member: usize, inflow: &Inflow, spacing: f64, origin: f64) -> Self {
        let (cell, volume) = (spacing * spacing, spacing * spacing * spacing);
        // Rounding up keeps the layers at least a spacing apart.
        let per_layer = (inflow.area() / cell).ceil();
        Self {
            member,
            centre: inflow.position,
            axis: inflow.direction.normalize(),
            speed: inflow.speed(),
            spacing,
            per_layer: per_layer as u32,
            radius: LOOSENESS * (per_layer * cell / PI).sqrt(),
            opening: inflow.opening(origin),
            interval: per_layer * volume / (inflow.area() * inflow.speed()),
            total: (inflow.volume([origin, f64::INFINITY]) / volume).round() as u32,
            poured: 0,
            latest: 0,
        }
    }

    /// The particles that it has poured by a time. A layer enters halfway through its interval.
    pub fn poured_by(&self, time: f64) -> u32 {
        let layers = ((time - self.opening) / self.interval).round() as u32;
        layers.saturating_mul(self.per_layer).min(self.total)
    }

    /// The path of each particle of a layer while it is carried.
    pub fn paths(&self) -> impl Iterator<Item = [DVec3; 2]> {
        let site = |index| self.site(0, index);
        (0..self.per_layer).map(move |index| [site(index), site(index) + self.axis * self.spacing])
    }

    /// Where a particle enters. Each layer is turned at random, so the stream has no grain.
    fn site(&self, layer: u32, index: u32) -> DVec3 {
        let turn = TAU * f64::from(Random::keyed(&[layer.into()]).unit());
        let share = (f64::from(index) + 0.5) / f64::from(self.per_layer);
        let radius = if self.per_layer > 1 { self.radius * share.sqrt() } else { 0.0 };
        let offset = DVec2::from_angle(turn + GOLDEN_ANGLE * f64::from(index)) * radius;
        let (u, v) = self.axis.any_orthonormal_pair();
        self.centre + u * offset.x + v * offset.y
    }

    /// How far a layer has come from the mouth by a time, in metres.
    fn travel(&self, layer: u32, time: f64) -> f64 {
        self.speed * (time - self.opening - (f64::from(layer) + 0.5) * self.interval)
    }

    fn carried(&self, layer: u32, index: u32, time: f64) -> [Vec3; 2] {
        let position = self.site(layer, index) + self.axis * self.travel(layer, time);
        [position, self.axis * self.speed].map(|vector| vector.as_vec3())
    }

    /// The latest layer and its ids, until it is a spacing from the mouth.
    fn held(&self, time: f64) -> Option<(u32, Range<u32>)> {
        let layer = self.poured.checked_sub(1)? / self.per_layer;
        let ids = self.latest..self.latest + self.poured - layer * self.per_layer;
        (self.travel(layer, time) < self.spacing).then_some((layer, ids))
    }

    /// Whether it keeps its mouth clear of other liquid, as it must from a little before it opens.
    pub fn is_open(&self, time: f64) -> bool {
        time > self.opening - self.interval
            && (self.poured < self.total || self.held(time).is_some())
    }

    /// For a point in the space that entering particles need: its depth, and the nearest way out.
    pub fn way_out(&self, point: DVec3) -> Option<(f64, DVec3)> {
        let offset = point - self.centre;
        let (along, aside) = (offset.dot(self.axis), offset.reject_from_normalized(self.axis));
        let depths =
            [self.spacing - along.abs(), self.radius + RIM * self.spacing - aside.length()];
        (depths[0] > 0.0 && depths[1] > 0.0).then(|| match depths[0] < depths[1] {
            true => (depths[0], self.axis * along.signum()),
            false => (depths[1], aside.normalize_or(self.axis)),
        })
    }

    /// The next layer raises the latest one's density at once, which must not pass for a sound wave.
    fn ready_latest(&self, particles: &mut [Particle]) {
        let ids = self.latest..self.latest + self.poured.min(self.per_layer);
        let latest = particles.par_iter_mut().with_min_len(4096).filter(|it| ids.contains(&it.id));
        latest.for_each(|particle| particle.density = particle.density.max(1.0));
    }

    /// Carries the latest layer, and turns other particles out of its way at up to `push` m/s.
    fn steer(&self, particles: &mut [Particle], time: f64, push: f64) {
        let (layer, ids) = self.held(time).unwrap_or_default();
        particles.par_iter_mut().with_min_len(4096).for_each(|particle| {
            if ids.contains(&particle.id) {
                [particle.position, particle.velocity] =
                    self.carried(layer, particle.id - ids.start, time);
            } else if let Some((depth, way)) = self.way_out(particle.position.as_dvec3()) {
                let wanted = push * (depth / (SOFTNESS * self.spacing)).min(1.0);
                let lack = (wanted - way.dot(particle.velocity.as_dvec3())).max(0.0);
                particle.velocity += (way * lack).as_vec3();
            }
        });
    }
}

impl Pool {
    /// Brings the taps to the time at which a step has ended.
    pub(super) fn pour(&mut self, time: f64) {
        for tap in self.taps.iter_mut().filter(|tap| tap.is_open(time)) {
            while tap.poured < tap.poured_by(time) {
                let layer = tap.poured / tap.per_layer;
                let count = tap.per_layer.min(tap.total - tap.poured);
                let motions = (0..count).map(|index| tap.carried(layer, index, time));
                tap.ready_latest(&mut self.solver.particles);
                tap.latest = self.solver.add(tap.member, motions.collect());
                tap.poured += count;
            }
            let push = tap.speed.max(LEAST_PUSH * self.plan.fastest_flow());
            tap.steer(&mut self.solver.particles, time, push);
        }
    }
}
