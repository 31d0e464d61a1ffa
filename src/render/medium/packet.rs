//! Sixteen neighbouring rays that step through one medium together.

use fearless_simd::prelude::*;
use glam::Vec3A;

use super::{Bricks, Chord, bricks};
use crate::render::lanes::{Floats, LANES, Triples};

pub struct Packet<'a, S: Simd> {
    bricks: &'a Bricks,
    /// Where the first ray enters. Lanes count from here, which keeps single precision enough.
    pub start: f64,
    /// Where each ray is at `start`.
    origin: Triples<S>,
    velocity: Triples<S>,
    slowness: Triples<S>,
    enter: Floats<S>,
    leave: Floats<S>,
}

/// What a step found.
pub enum Step<S: Simd> {
    /// The extinction at these points, in the medium's own coordinates.
    Filled { extinction: Floats<S>, points: Triples<S> },
    /// No ray meets anything before this distance, which is infinite once all have left.
    ClearUntil(f64),
}

impl<'a, S: Simd> Packet<'a, S> {
    /// `None` if every ray misses.
    #[inline(always)]
    pub fn new(simd: S, bricks: &'a Bricks, chords: &[Option<Chord>; LANES]) -> Option<Self> {
        let start = chords.iter().flatten().map(|chord| chord.span[0]).reduce(f64::min)?;
        let zeros = Triples::splat(simd, Vec3A::ZERO);
        let (mut origin, mut velocity) = (zeros, zeros);
        let (mut enter, mut leave) = (zeros.x, Floats::splat(simd, f32::MIN));
        for (lane, chord) in chords.iter().enumerate() {
            if let Some(chord) = chord {
                origin.set(lane, (chord.origin + chord.velocity * start).as_vec3a());
                velocity.set(lane, chord.velocity.as_vec3a());
                [enter[lane], leave[lane]] = chord.span.map(|end| (end - start) as f32);
            }
        }
        let slowness = bricks::slowness(velocity);
        Some(Self { bricks, start, origin, velocity, slowness, enter, leave })
    }

    /// How much of the stretch from `distance` on, `length` long, each ray has still to go.
    #[inline(always)]
    pub fn clipped(&self, distance: f64, length: f32) -> Floats<S> {
        (self.leave - (distance - self.start) as f32).max(0.0).min(length)
    }

    /// Looks at the points `ahead` of `distance`.
    #[inline(always)]
    pub fn step(&self, distance: f64, ahead: Floats<S>) -> Step<S> {
        let along = ahead + (distance - self.start) as f32;
        let points = self.origin.plus(self.velocity, along);
        let places = self.bricks.locate(points);
        let inside = along.simd_lt(self.leave);
        if (self.bricks.ranges(&places).1.simd_gt(0.0) & inside).any_true() {
            return Step::Filled { extinction: self.bricks.values(&places), points };
        }
        let clear = (along + self.bricks.stay(&places, self.slowness)).max(self.enter);
        let never = Floats::splat(along.simd, f32::INFINITY);
        let clear = (inside & clear.simd_lt(self.leave)).select(clear, never);
        Step::ClearUntil(self.start + f64::from(clear.reduce_min()))
    }
}
