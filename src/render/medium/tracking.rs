//! Null-collision tracking through one medium, sixteen rays at a time.
//!
//! Each ray adds up a random optical depth D for which the mean of exp(-D) is the transmittance:
//! a cell's least extinction counts exactly, and the excess over it at random tentative
//! collisions (residual ratio tracking, Novák, Selle and Jarosz 2014). A ray that stops where D
//! passes -ln(u) has an exact free flight, as in decomposition tracking (Kutz et al. 2017),
//! and one stratified number u then does most of the choosing.

use fearless_simd::mask32x16;
use fearless_simd::prelude::*;
use glam::Vec3A;

use super::flow::{Flow, WarpedRay};
use super::{Medium, TrackedRay, table};
use crate::optics::Rgb;
use crate::render::lanes::{self, Floats, Indices, LANES, Triples};
use crate::simd::{each_lane, wide};

/// How a ray fared in one medium.
#[derive(Clone, Copy, Default)]
pub struct Passage {
    /// Where it reached its target optical depth: in metres, and as a point of the bricks.
    pub stop: Option<(f64, Vec3A)>,
    /// D up to the stop or the limit.
    pub depth: Rgb,
}

impl Medium {
    /// `salt` sets this medium's random numbers apart from the others'.
    pub(super) fn track(&self, tracked_rays: &[TrackedRay], salt: u64) -> Vec<Passage> {
        let mut passages = vec![Passage::default(); tracked_rays.len()];
        let legs = self.legs(tracked_rays, salt);
        if !legs.is_empty() {
            wide!(simd => self.track_legs(simd, &legs, &mut passages));
        }
        passages
    }

    fn legs(&self, tracked_rays: &[TrackedRay], salt: u64) -> Vec<Leg> {
        let mut legs = Vec::with_capacity(tracked_rays.len());
        for (index, tracked) in tracked_rays.iter().enumerate() {
            let Some(chord) = self.chord(&tracked.ray, tracked.limit) else { continue };
            let ([enter, leave], speed) = (chord.span, chord.direction.length());
            let metres_per_voxel = 1.0 / speed;
            legs.push(Leg {
                origin: (chord.origin + chord.direction * enter).as_vec3a(),
                direction: (chord.direction * metres_per_voxel).as_vec3a(),
                length: ((leave - enter) * speed) as f32,
                metres_per_voxel: metres_per_voxel as f32,
                extinction_ratio: self.extinction_ratio[tracked.channel],
                target_depth: tracked.target_depth,
                random: (tracked.key.wrapping_mul(2 * salt + 1) >> 32) as u32,
                tracked: index,
                enter,
                time: tracked.ray.time,
            });
        }
        legs
    }

    /// A lane takes the next leg as soon as its own ends, so short rays wait for no long one.
    #[inline(always)]
    fn track_legs<S: Simd>(&self, simd: S, legs: &[Leg], passages: &mut [Passage]) {
        let mut rays = Rays::idle(simd);
        let mut waiting = legs.iter();
        let mut warped = [WarpedRay::default(); LANES];
        let mut running = [&legs[0]; LANES];
        let (mut busy, mut free) = (0, (1 << LANES) - 1);
        loop {
            for (lane, leg) in each_lane(free).zip(&mut waiting) {
                rays.start(lane, leg);
                running[lane] = leg;
                busy |= 1 << lane;
                if self.flow.is_some() {
                    let is_warped = leg.time != 0.0;
                    warped[lane] = WarpedRay::new(leg.origin, leg.direction, leg.time, leg.length);
                    rays.until[lane] = if is_warped { 0.0 } else { f32::INFINITY };
                }
            }
            if busy == 0 {
                return;
            }
            if let Some(flow) = &self.flow {
                rays.warp(flow, &mut warped, busy);
            }
            let (stopped, arrived) = rays.step(self, busy);
            free = (stopped | arrived) & busy;
            busy &= !free;
            for lane in each_lane(free) {
                let leg = running[lane];
                let distance = leg.enter + f64::from(rays.travelled[lane] * leg.metres_per_voxel);
                let point =
                    || rays.origin.get(lane) + rays.direction.get(lane) * rays.travelled[lane];
                passages[leg.tracked] = Passage {
                    stop: (stopped >> lane & 1 == 1).then(|| (distance, point())),
                    depth: if self.is_grey() {
                        Rgb::splat(rays.depth[lane])
                    } else {
                        rays.depths.get(lane)
                    },
                };
            }
        }
    }
}

/// The part of a ray within the medium's box, with lengths in voxels.
struct Leg {
    origin: Vec3A,
    direction: Vec3A,
    length: f32,
    metres_per_voxel: f32,
    /// Of the channel that the target is for.
    extinction_ratio: f32,
    target_depth: f32,
    random: u32,
    tracked: usize,
    /// Metres from the ray's origin.
    enter: f64,
    time: f32,
}

/// A [`Leg`] in each lane, and how far it has come.
struct Rays<S: Simd> {
    /// The line that it follows at rest, which holds up to `until`.
    origin: Triples<S>,
    direction: Triples<S>,
    until: Floats<S>,
    length: Floats<S>,
    metres_per_voxel: Floats<S>,
    extinction_ratio: Floats<S>,
    target_depth: Floats<S>,
    random: Indices<S>,
    travelled: Floats<S>,
    /// D in the target's channel.
    depth: Floats<S>,
    /// D in every channel, unless the medium is grey.
    depths: Triples<S>,
}

impl<S: Simd> Rays<S> {
    #[inline(always)]
    fn idle(simd: S) -> Self {
        let (zero, zeros) = (Floats::splat(simd, 0.0), Triples::splat(simd, Vec3A::ZERO));
        Self {
            origin: zeros,
            direction: zeros,
            until: zero + f32::INFINITY,
            length: zero,
            metres_per_voxel: zero,
            extinction_ratio: zero,
            target_depth: zero,
            random: Indices::splat(simd, 0),
            travelled: zero,
            depth: zero,
            depths: zeros,
        }
    }

    #[inline(always)]
    fn start(&mut self, lane: usize, leg: &Leg) {
        self.origin.set(lane, leg.origin);
        self.direction.set(lane, leg.direction);
        self.length[lane] = leg.length;
        self.metres_per_voxel[lane] = leg.metres_per_voxel;
        self.extinction_ratio[lane] = leg.extinction_ratio;
        self.target_depth[lane] = leg.target_depth;
        self.random[lane] = leg.random;
        self.travelled[lane] = 0.0;
        self.depth[lane] = 0.0;
        self.depths.set(lane, Vec3A::ZERO);
    }

    /// Gives the lanes that have reached the end of their line the next.
    #[inline(always)]
    fn warp(&mut self, flow: &Flow, warped: &mut [WarpedRay; LANES], busy: u64) {
        for lane in each_lane(self.travelled.simd_ge(self.until).to_bitmask() & busy) {
            let piece = flow.next_piece(&mut warped[lane], self.travelled[lane]);
            self.origin.set(lane, piece.origin);
            self.direction.set(lane, piece.direction);
            self.until[lane] = piece.until;
        }
    }

    /// Moves each ray to its cell's wall, a tentative collision or its end, whichever is first.
    /// Returns the lanes that reached their target, and those that reached their length.
    #[inline(always)]
    fn step(&mut self, medium: &Medium, busy: u64) -> (u64, u64) {
        let simd = self.length.simd;
        let point = self.origin.plus(self.direction, self.travelled);
        let places = medium.bricks.table.locate(point);
        let (least, greatest, whole) = medium.bricks.bounds_at(&places);
        let left = (self.length - self.travelled).max(0.0);
        let mut room =
            medium.bricks.table.exit_distances(&places, table::inverse(self.direction), whole);
        if let Some(flow) = &medium.flow {
            room = room.min(self.until - self.travelled).max(flow.least_step());
        }
        let room = room.min(left);

        let (spread, top_ratio) = (greatest - least, medium.extinction_ratio.max_element());
        let rate = (spread * self.metres_per_voxel * top_ratio).max(1e-30);
        let tentative = -lanes::ln(self.uniform()) / rate;
        let step = tentative.min(room);

        let steady = least * self.metres_per_voxel;
        let unspent = (self.target_depth - self.depth).max(0.0);
        let mut stopped = (steady * self.extinction_ratio * step).simd_gt(unspent);
        let step = stopped.select(unspent / (steady * self.extinction_ratio), step);
        self.travelled += step;
        self.depth += steady * self.extinction_ratio * step;

        // Few lanes collide in a step, so looking them up one by one beats a full gather.
        let colliding = tentative.simd_lt(room) & !stopped;
        let within = places.within.plus(self.direction, step).add(table::undershoot(point));
        let mut found = least;
        for lane in each_lane(colliding.to_bitmask() & busy) {
            found[lane] = medium.bricks.value(places.brick[lane], within.get(lane));
        }
        let excess = ((found - least) / spread.max(1e-30)).max(0.0).min(1.0) * (1.0 / top_ratio);
        let depth = self.depth + jump(excess * self.extinction_ratio);
        stopped |= colliding & depth.simd_gt(self.target_depth);
        self.depth = stopped.select(self.depth, depth);

        if !medium.is_grey() {
            let (excess, extinction_ratio) =
                (stopped.select(Floats::splat(simd, 0.0), excess), medium.extinction_ratio);
            let jumps = Triples {
                x: jump(excess * extinction_ratio.x),
                y: jump(excess * extinction_ratio.y),
                z: jump(excess * extinction_ratio.z),
            };
            self.depths = self.depths.plus_splat(extinction_ratio, steady * step).add(jumps);
        }
        let arrived: mask32x16<S> = step.simd_ge(left);
        (stopped.to_bitmask(), arrived.to_bitmask())
    }

    /// Strictly between 0 and 1: a counter through Wellons's `lowbias32` hash.
    #[inline(always)]
    fn uniform(&mut self) -> Floats<S> {
        self.random += 0x9E37_79B9;
        let mixed = (self.random ^ (self.random >> 16)) * 0x7FEB_352D;
        let mixed = (mixed ^ (mixed >> 15)) * 0x846C_A68B;
        (lanes::to_floats(mixed >> 9) + 0.5) * (1.0 / (1 << 23) as f32)
    }
}

/// What D gains at a tentative collision that would be real with this probability.
#[inline(always)]
fn jump<S: Simd>(probability: Floats<S>) -> Floats<S> {
    -lanes::ln((-probability + 1.0).max(1e-20))
}
