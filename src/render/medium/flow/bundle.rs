//! The polylines that sixteen rays follow at rest.

use fearless_simd::prelude::*;
use glam::{Mat3A, Vec3A};

use super::{Flow, WarpedRay};
use crate::render::lanes::{Floats, LANES, Triples};
use crate::simd::each_lane;

/// Rays of one time that stay within so many voxels of their mean share its look-back and the
/// Jacobian of that, which is a sixteenth of the work.
pub(super) const COHERENT: f32 = 3.0;

/// Each lane is at `origin + direction * s` at rest, up to s = `until`.
#[derive(Clone, Copy)]
pub struct Lines<S: Simd> {
    pub origin: Triples<S>,
    pub direction: Triples<S>,
    pub until: Floats<S>,
}

pub struct WarpedRays<'a, S: Simd> {
    flow: &'a Flow,
    /// Only the first is used if they are coherent, for their mean.
    rays: [WarpedRay; LANES],
    /// If they are: each one's origin and direction, less the mean's.
    offsets: Option<[Triples<S>; 2]>,
}

impl<'a, S: Simd> WarpedRays<'a, S> {
    /// Takes over those of the unwarped `lines` that have a time. They end at s = `ends`.
    #[inline(always)]
    pub fn new(
        flow: &'a Flow,
        lines: &mut Lines<S>,
        times: [Option<f32>; LANES],
        ends: Floats<S>,
    ) -> Self {
        let (mut rays, mut count) = ([WarpedRay::default(); LANES], 0.0);
        let (mut origin, mut direction) = (Vec3A::ZERO, Vec3A::ZERO);
        for (lane, time) in times.into_iter().enumerate() {
            let Some(time) = time else { continue };
            rays[lane] =
                WarpedRay::new(lines.origin.get(lane), lines.direction.get(lane), time, ends[lane]);
            lines.until[lane] = f32::MIN;
            (origin, direction, count) =
                (origin + rays[lane].origin, direction + rays[lane].direction, count + 1.0);
        }
        let time = times.iter().flatten().next().copied().unwrap_or_default();
        let mean = WarpedRay::new(origin / count, direction / count, time, ends.reduce_max());
        let is_near = |ray: &WarpedRay, s: f32| {
            (ray.origin - mean.origin + (ray.direction - mean.direction) * s).length_squared()
                < COHERENT * COHERENT
        };
        let is_coherent = times == [Some(time); LANES]
            && rays.iter().all(|ray| is_near(ray, 0.0) && is_near(ray, mean.end));
        let minus_one = Floats::splat(ends.simd, -1.0);
        let offsets = [
            lines.origin.plus_splat(mean.origin, minus_one),
            lines.direction.plus_splat(mean.direction, minus_one),
        ];
        if is_coherent {
            rays[0] = mean;
        }
        Self { flow, rays, offsets: is_coherent.then_some(offsets) }
    }

    /// Brings the lines up to s = `along`. Returns whether any changed.
    #[inline(always)]
    pub fn advance(&mut self, lines: &mut Lines<S>, along: Floats<S>) -> bool {
        let (simd, due) = (along.simd, along.simd_ge(lines.until));
        let Some([offset, spread]) = self.offsets else {
            for lane in each_lane(due.to_bitmask()) {
                let piece = self.flow.next_piece(&mut self.rays[lane], along[lane]);
                lines.origin.set(lane, piece.origin);
                lines.direction.set(lane, piece.direction);
                lines.until[lane] = piece.until;
            }
            return due.any_true();
        };
        if !due.any_true() {
            return false;
        }
        let mean = &mut self.rays[0];
        let piece = self.flow.next_piece(mean, along.reduce_max());
        *lines = Lines {
            origin: Triples::splat(simd, piece.origin),
            direction: Triples::splat(simd, piece.direction),
            until: Floats::splat(simd, piece.until),
        };
        if piece.direction != Vec3A::ZERO {
            let mut ends = [offset; 2];
            for (end, s) in ends.iter_mut().zip([piece.start, piece.until]) {
                let jacobian = self.flow.jacobian(mean.origin + mean.direction * s, mean.time);
                *end = offset
                    .plus(spread, Floats::splat(simd, s))
                    .multiplied(&(Mat3A::IDENTITY + jacobian.unwrap_or(Mat3A::ZERO)));
            }
            let per_run = 1.0 / (piece.until - piece.start).max(mean.per_voxel);
            let slope = ends[1].plus(ends[0], Floats::splat(simd, -1.0));
            lines.direction = lines.direction.plus(slope, Floats::splat(simd, per_run));
            lines.origin =
                lines.origin.add(ends[0]).plus(slope, Floats::splat(simd, -per_run * piece.start));
        }
        true
    }
}
