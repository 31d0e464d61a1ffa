//! A rigid object that moves while photons fly.

use glam::DVec3;

use super::targets::{Impact, RAY_OFFSET, Trajectory};
use crate::geom::{Pose, Shape, ShapeHit, box_span};
use crate::optics::Place;
use crate::scene::body::Body;
use crate::scene::material::Material;
use crate::scene::object::Object;

/// Limit on the chords between two keyframes, which overrides their tolerance.
const MOST_CHORDS: f64 = 1024.0;

pub struct MovingBody<'a> {
    body: &'a Body,
    material: &'a Material,
    /// A bounding box of all its poses, and the motion segments between them.
    swept: [DVec3; 2],
    segments: Vec<MotionSegment>,
    /// In metres.
    tolerance: f64,
}

struct MotionSegment {
    times: [f64; 2],
    poses: [Pose; 2],
}

impl<'a> MovingBody<'a> {
    /// `None` if it stands still. See [`super::Targets::new`] for the last pair.
    pub fn new(
        Object { body, material, .. }: &'a Object,
        [from, to]: [f64; 2],
        (speed, tolerance): (f64, f64),
    ) -> Option<Self> {
        let corners = [&[from], &body.times_within(from, to)[..], &[to]].concat();
        let mut segments = Vec::new();
        for pair in corners.windows(2) {
            let count = chords(body, [pair[0], pair[1]], speed, tolerance);
            let time = |chord: f64| pair[0] + (pair[1] - pair[0]) * chord / count;
            segments.extend((0..count as u32).map(f64::from).map(|chord| {
                let times =
                    [time(chord), if chord + 1.0 < count { time(chord + 1.0) } else { pair[1] }];
                // Just before its end, since a key there may be a jump.
                MotionSegment {
                    times,
                    poses: [body.pose(times[0]), body.pose(times[1].next_down())],
                }
            }));
        }
        let pose = body.pose(to.next_down());
        let poses = || segments.iter().flat_map(|segment| segment.poses);
        let swept = poses()
            .map(|pose| body.shape.bounds(&pose))
            .fold(body.shape.bounds(&pose), |a, b| [a[0].min(b[0]), a[1].max(b[1])]);
        let (moves, margin) = (poses().any(|other| other != pose), 1e-3 * body.shape.reach());
        let swept = [swept[0] - margin, swept[1] + margin];
        moves.then_some(Self { body, material, swept, segments, tolerance })
    }

    pub fn fills(&self, point: DVec3, time: f64) -> bool {
        self.body.fills(point, time)
    }

    /// At a point of its own frame. It is `drawn` in another pose.
    #[inline]
    pub fn impact(
        &self,
        (target, drawn): (usize, &Pose),
        time: f64,
        (local, hit): (DVec3, &ShapeHit),
        wavelength: f32,
    ) -> Impact {
        let (Self { body, material, segments, .. }, detail) =
            (self, self.body.shape.detail(local, hit));
        let uv = if material.needs_uv() { body.shape.uv(local, hit) } else { Default::default() };
        let segment =
            &segments[segments.partition_point(|it| it.times[1] <= time).min(segments.len() - 1)];
        let (pose, MotionSegment { times, poses }) = (segment.pose(body, time), segment);
        let (position, normal) = (pose.world_point(local), pose.rotation * detail.normal);
        let shift = poses[1].world_point(local) - poses[0].world_point(local);
        let place = Place {
            position: local,
            outward: detail.normal,
            uv,
            tint: detail.colour.into(),
            blur: 0.0,
        };
        Impact {
            target: target.try_into().ok(),
            bsdf: material.bsdf(&place, wavelength),
            position,
            drawn_at: drawn.world_point(local),
            ray_offset: RAY_OFFSET * (1.0 + position.abs().max_element()) + self.tolerance,
            normal,
            shading: (pose.rotation * detail.shading).as_vec3a(),
            speed: shift.dot(normal) / (times[1] - times[0]),
            has_inside: body.shape.is_closed(),
        }
    }

    /// The time of the first intersection before `until`, and its place in the body's own frame.
    #[inline]
    pub fn meet(&self, trajectory: &Trajectory, until: f64) -> Option<(f64, DVec3, ShapeHit)> {
        let shape: &Shape = &self.body.shape;
        let [enter, leave] = box_span(trajectory.position, trajectory.velocity, self.swept)?;
        let (enter, leave) = (trajectory.time + enter.max(0.0), until.min(trajectory.time + leave));
        let first = self.segments.partition_point(|segment| segment.times[1] <= enter);
        let near = self.segments[first..].iter().take_while(|segment| segment.times[0] < leave);
        near.into_iter().find_map(|segment| {
            let (start, end) = (trajectory.time.max(segment.times[0]), segment.times[1]);
            let from = segment.pose(self.body, start).local_point(trajectory.at(start));
            let chord = segment.poses[1].local_point(trajectory.at(end)) - from;
            let hit = shape.hit(from, chord, ((until - start) / (end - start)).min(1.0))?;
            Some((start + (end - start) * hit.distance, from + chord * hit.distance, hit))
        })
    }
}

impl MotionSegment {
    fn pose(&self, body: &Body, time: f64) -> Pose {
        if time <= self.times[0] {
            self.poses[0]
        } else {
            body.pose(time.min(self.times[1].next_down()))
        }
    }
}

/// How many chords an interval between keys needs. Their sag falls with the square of the count.
fn chords(body: &Body, [from, to]: [f64; 2], speed: f64, tolerance: f64) -> f64 {
    let at = |share: f64| body.pose((from + (to - from) * share).min(to.next_down())).position;
    let bend = [0.25, 0.75].map(|share| at(share).distance(at(0.0).lerp(at(1.0), share)));
    let turned = body.transform.turn([from, to]);
    let passing = speed * (to - from) + body.travel([from, to]);
    let sag = 4.0 * bend[0].max(bend[1]) + turned * passing / 2.0;
    (sag / tolerance).sqrt().ceil().clamp(1.0, MOST_CHORDS)
}
