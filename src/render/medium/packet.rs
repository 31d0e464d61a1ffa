//! Sixteen neighbouring rays that step through one medium together.

use fearless_simd::{mask32x16, prelude::*};
use glam::Vec3A;

use super::flow::{Lines, WarpedRays};
use super::table::{self, Places};
use super::{Bricks, Chord, Medium};
use crate::optics::Rgb;
use crate::render::lanes::{Floats, LANES, Triples};
use crate::render::ray::Ray;
use crate::simd::wide;

/// An optical depth that nothing shows through.
const BLACK: f32 = 24.0;
/// In a refined medium a step is twice as long while its optical depth stays below this.
pub const THIN_STEP: f32 = 0.15;
/// Behind this optical depth all steps are doubled, in any medium.
const BURIED: f32 = 6.0;

pub struct Packet<'a, S: Simd> {
    bricks: &'a Bricks,
    /// Where the first ray enters. Lanes count from here, which keeps single precision enough.
    pub start: f64,
    /// What each ray follows at rest, from `start`.
    lines: Lines<S>,
    inverse_direction: Triples<S>,
    enter: Floats<S>,
    leave: Floats<S>,
    /// Unless all rays are at rest.
    warped: Option<WarpedRays<'a, S>>,
}

/// What a step found.
pub enum Step<S: Simd> {
    /// The extinction at these points of the bricks, and the majorant around them.
    Filled { extinction: Floats<S>, points: Triples<S>, places: Places<S>, greatest: Floats<S> },
    /// No ray meets anything before this distance, which is infinite once all have left.
    ClearUntil(f64),
}

impl<'a, S: Simd> Packet<'a, S> {
    /// `None` if every ray misses.
    #[inline(always)]
    pub fn new(simd: S, medium: &'a Medium, chords: &[Option<Chord>; LANES]) -> Option<Self> {
        let start = chords.iter().flatten().map(|chord| chord.span[0]).reduce(f64::min)?;
        let zeros = Triples::splat(simd, Vec3A::ZERO);
        let mut lines = Lines { origin: zeros, direction: zeros, until: zeros.x + f32::INFINITY };
        let (mut enter, mut leave) = (zeros.x, Floats::splat(simd, f32::MIN));
        let mut times = [None; LANES];
        for (lane, chord) in chords.iter().enumerate() {
            let Some(chord) = chord else { continue };
            lines.origin.set(lane, (chord.origin + chord.direction * start).as_vec3a());
            lines.direction.set(lane, chord.direction.as_vec3a());
            [enter[lane], leave[lane]] = chord.span.map(|end| (end - start) as f32);
            times[lane] = Some(chord.time).filter(|&time| time != 0.0);
        }
        let warped = match &medium.flow {
            Some(flow) if times != [None; LANES] => {
                Some(WarpedRays::new(flow, &mut lines, times, leave))
            }
            _ => None,
        };
        let (bricks, inverse_direction) = (&medium.bricks, table::inverse(lines.direction));
        Some(Self { bricks, start, lines, inverse_direction, enter, leave, warped })
    }

    /// How much of the stretch from `distance` on, `length` long, each ray has still to go.
    #[inline(always)]
    pub fn clipped(&self, distance: f64, length: f32) -> Floats<S> {
        (self.leave - (distance - self.start) as f32).max(0.0).min(length)
    }

    /// Looks at the points `ahead` of `distance`, which must not go back.
    #[inline(always)]
    pub fn step(&mut self, distance: f64, ahead: Floats<S>) -> Step<S> {
        let along = ahead + (distance - self.start) as f32;
        if let Some(warped) = &mut self.warped
            && warped.advance(&mut self.lines, along)
        {
            self.inverse_direction = table::inverse(self.lines.direction);
        }
        let points = self.lines.origin.plus(self.lines.direction, along);
        let places = self.bricks.table.locate(points);
        let inside = along.simd_lt(self.leave);
        let greatest = self.bricks.majorants(&places);
        if (greatest.simd_gt(0.0) & inside).any_true() {
            return Step::Filled {
                extinction: self.bricks.values(&places),
                points,
                places,
                greatest,
            };
        }
        let exit = along
            + self.bricks.table.exit_distances(
                &places,
                self.inverse_direction,
                mask32x16::splat(along.simd, false),
            );
        let clear = exit.min(self.lines.until).max(self.enter);
        let never = Floats::splat(along.simd, f32::INFINITY);
        let clear = (inside & clear.simd_lt(self.leave)).select(clear, never);
        Step::ClearUntil(self.start + f64::from(clear.reduce_min()))
    }
}

/// The transmittance along each ray up to its distance, by short steps and without noise.
pub fn marched_transmittance(media: &[Medium], segments: &[(Ray, f64)]) -> Vec<Rgb> {
    transmittance_down_to(BLACK, 1.0, media, segments)
}

/// The same, where it is enough to know that an optical depth is more than `enough`. Its
/// steps are `coarseness` times as long.
pub fn transmittance_down_to(
    enough: f32,
    coarseness: f64,
    media: &[Medium],
    segments: &[(Ray, f64)],
) -> Vec<Rgb> {
    let mut depths = vec![Rgb::ZERO; segments.len()];
    for medium in media {
        let found = marched(medium, segments, enough.min(BLACK), coarseness)
            .map(|(depth, _)| medium.extinction_ratio * depth);
        depths.iter_mut().zip(found).for_each(|(depth, more)| *depth += more);
    }
    depths.into_iter().map(|depth| (-depth).map(libm::expf)).collect()
}

/// Along each ray: the optical depth at 550 nm, and the mean distance of what is seen of the medium.
/// It may stop at a depth that is `enough`.
pub fn marched(
    medium: &Medium,
    segments: &[(Ray, f64)],
    enough: f32,
    coarseness: f64,
) -> impl Iterator<Item = (f32, f64)> {
    segments.chunks(LANES).flat_map(move |segments| {
        let chords = std::array::from_fn(|lane| {
            segments.get(lane).and_then(|(ray, distance)| medium.chord(ray, *distance))
        });
        wide!(simd => optical_depths(simd, medium, &chords, enough, coarseness))
            .into_iter()
            .take(segments.len())
    })
}

#[inline(always)]
fn optical_depths<S: Simd>(
    simd: S,
    medium: &Medium,
    chords: &[Option<Chord>; LANES],
    enough: f32,
    coarseness: f64,
) -> [(f32, f64); LANES] {
    let Some(mut packet) = Packet::new(simd, medium, chords) else {
        return [(0.0, 0.0); LANES];
    };
    let (mut distance, mut depth) = (packet.start, Floats::splat(simd, 0.0));
    let (mut hidden, mut moment) = (depth, depth);
    let usual = (coarseness * medium.voxel * medium.feature_size / 2.0).max(distance * 1e-14);
    let thin_step = THIN_STEP * (medium.feature_size - 1.0) as f32;
    let mut stride = usual;
    while distance.is_finite() {
        let length = packet.clipped(distance, stride as f32);
        match packet.step(distance, length * 0.5) {
            Step::Filled { extinction, greatest, .. } => {
                let step = extinction * length;
                // Near enough to 1 - exp(-step) for a distance.
                let seen = (-hidden + 1.0) * step / (step + 1.0);
                moment += seen * (distance + stride / 2.0 - packet.start) as f32;
                (depth, hidden) = (depth + step, hidden + seen);
                distance += stride;
                if ((depth * medium.extinction_ratio.min_element()).simd_gt(enough)
                    | length.simd_le(0.0))
                .all_true()
                {
                    break;
                }
                let is_thick = (greatest
                    * (medium.extinction_ratio.max_element() * 2.0 * usual as f32))
                    .simd_gt(thin_step)
                    & (depth * medium.extinction_ratio.min_element()).simd_lt(BURIED);
                stride = if is_thick.any_true() { usual } else { 2.0 * usual };
            }
            Step::ClearUntil(end) => (distance, stride) = (end.max(distance + stride), usual),
        }
    }
    let along = moment / hidden.max(f32::MIN_POSITIVE);
    std::array::from_fn(|lane| (depth[lane], packet.start + f64::from(along[lane])))
}
