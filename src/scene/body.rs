//! A shape and its motion.

use std::sync::Arc;

use glam::{DVec3, Vec3};

use super::transform::{Transform, linear};
use crate::error::Result;
use crate::geom::{Deformation, Mesh, Morph, Pose, Shape};
use crate::math::track::Track;

#[derive(Clone, Debug, Default)]
pub struct Body {
    /// If it deforms, as it is on the first frame that has it.
    pub shape: Shape,
    pub transform: Transform,
    pub deformation: Option<Arc<Deformation>>,
    /// Whether particles may be inside it, as they may be in an open mesh.
    pub hollow: bool,
}

impl Body {
    pub fn is_solid(&self) -> bool {
        self.is_solid_as(&self.shape)
    }

    /// With the shape that it has [`at`](Self::at) some time.
    pub fn is_solid_as(&self, shape: &Shape) -> bool {
        !self.hollow && shape.is_closed()
    }

    /// Whether it leaves no room for a particle at a point of the world.
    pub fn fills(&self, point: DVec3, time: f64) -> bool {
        let (shape, pose) = self.at(time);
        self.is_solid_as(&shape) && shape.contains(pose.local_point(point))
    }

    /// Its shape at a time, and where that stands.
    pub fn at(&self, time: f64) -> (Shape, Pose) {
        match &self.deformation {
            Some(deformation) => {
                (Shape::Mesh(deformation.tree(time, self.pose(time))), Pose::IDENTITY)
            }
            None => (self.shape.clone(), self.pose(time)),
        }
    }

    pub fn pose(&self, time: f64) -> Pose {
        self.transform.pose(time)
    }

    /// At a `moment` of the frame at `time`.
    pub fn pose_near(&self, time: f64, moment: f64) -> Pose {
        self.transform.pose_near(time, moment)
    }

    /// The pose from which it moves to that at the end of an interval.
    pub fn pose_before(&self, interval: [f64; 2]) -> Pose {
        self.transform.pose_before(interval)
    }

    /// If it deforms, its surface in the world through an interval that lies within a frame.
    pub fn morph(&self, interval: [f64; 2], shaded: bool) -> Option<Morph> {
        let deformation = self.deformation.as_ref()?;
        Some(deformation.morph(
            interval,
            [self.pose_before(interval), self.pose(interval[1])],
            shaded,
        ))
    }

    /// If it deforms, its mesh in the world at a frame's time, and its vertices' velocities in m/s.
    /// Its pose's motion is the mean over `span` seconds.
    pub fn deformed(&self, time: f64, span: f64) -> Option<(Mesh, Vec<Vec3>)> {
        let (mut mesh, mut velocities) = self.deformation.as_ref()?.at(time, true);
        let [before, now, after] =
            [-0.5, 0.0, 0.5].map(|by| self.pose_near(time, time + by * span));
        for (velocity, at) in velocities.iter_mut().zip(&mesh.positions) {
            let carried = after.world_point(at.as_dvec3()) - before.world_point(at.as_dvec3());
            *velocity = (now.rotation * velocity.as_dvec3() + carried / span).as_vec3();
        }
        mesh.place(&now);
        Some((mesh, velocities))
    }

    /// Fails if a frame of its file that was needed could not be read.
    pub fn check(&self) -> Result<()> {
        self.deformation.iter().try_for_each(|deformation| deformation.check())
    }

    /// The corners of a box around it. If it deforms, that is through the frame up to the time.
    pub fn bounds(&self, time: f64) -> [DVec3; 2] {
        let pose = self.pose(time);
        let Some([low, high]) =
            self.deformation.as_ref().map(|deformation| deformation.bounds(time))
        else {
            return self.shape.bounds(&pose);
        };
        Shape::Box { size: high - low }
            .bounds(&Pose { position: pose.world_point(low.midpoint(high)), ..pose })
    }

    /// A bound on how far any of its points moves in an interval, in metres.
    pub fn travel(&self, interval: [f64; 2]) -> f64 {
        let Some(deformation) = &self.deformation else {
            return self.transform.travel(interval, self.shape.reach());
        };
        let reach = deformation.bounds(interval[1]).map(DVec3::abs);
        deformation.travel(interval)
            + self.transform.travel(interval, reach[0].max(reach[1]).length())
    }

    /// The times of its keys and frames strictly between two others, in order.
    pub fn times_within(&self, from: f64, to: f64) -> Vec<f64> {
        let frames =
            self.deformation.iter().flat_map(|deformation| deformation.times_within(from, to));
        let mut times: Vec<f64> = self.transform.times_within(from, to).chain(frames).collect();
        times.sort_by(f64::total_cmp);
        times.dedup();
        times
    }

    /// The parts of an interval between its keys and frames.
    pub fn spans(&self, [from, to]: [f64; 2]) -> Vec<[f64; 2]> {
        let times = [&[from], &self.times_within(from, to)[..], &[to]].concat();
        let spans = times.windows(2).map(|pair| [pair[0], pair[1]]);
        // Rounding would swamp the speed over a shorter time, as between a frame and its key.
        spans.filter(|span| span[1] - span[0] > 1e-6 * (to - from)).collect()
    }

    /// The speed of its fastest point at the fastest time in an interval, in m/s.
    pub fn top_speed(&self, interval: [f64; 2]) -> f64 {
        /// Of the time between two keys, as a smooth motion is fastest halfway.
        const PARTS: u32 = 5;
        let speeds = self.spans(interval).into_iter().flat_map(|span| {
            let (start, length) = (span[0], (span[1] - span[0]) / f64::from(PARTS));
            let part = move |part: u32| [part, part + 1].map(|end| start + length * f64::from(end));
            (0..PARTS).map(move |at| self.travel(part(at)) / length)
        });
        speeds.fold(0.0, f64::max)
    }

    /// Roughly the path of a point of its shape, or if it deforms of its middle.
    pub fn path(&self, local: DVec3) -> Track<DVec3> {
        if let Some(position) = self.transform.own_position().filter(|_| self.deformation.is_none())
        {
            let offset = self.pose(0.0).rotation * local;
            return position.map(|at| at + offset);
        }
        let place = |time| match self.deformation {
            Some(_) => self.bounds(time).iter().sum::<DVec3>() / 2.0,
            None => self.pose(time).world_point(local),
        };
        let mut keys: Vec<_> = self
            .times_within(f64::MIN, f64::MAX)
            .into_iter()
            .map(|time| (time, place(time)))
            .collect();
        if keys.iter().all(|key| key.1 == keys[0].1) {
            keys.truncate(1);
        }
        linear(keys)
    }

    /// How far its shape reaches from the path of its origin, in metres.
    pub fn reach(&self) -> f64 {
        if self.deformation.is_some() {
            self.shape.half_size().length()
        } else {
            self.shape.reach()
        }
    }
}
