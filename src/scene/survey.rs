//! Files in survey coordinates, whose `position` is applied before they are rounded to f32.

use glam::{DAffine3, DVec3};

use super::foreign::Cloud;
use super::solid::Solid;
use crate::geom::Pose;
use crate::math::track::Track;

/// A cloud that is moved by more than this, in metres or in its file's units, counts from there.
const FAR: f64 = 1e3;

/// The point of a shape's own frame that a pose puts at the world's origin.
pub fn anchor(pose: &Pose) -> DVec3 {
    pose.local_point(DVec3::ZERO)
}

/// The pose at the first keys, unless it turns: it must then keep its pivot.
pub fn steady_pose(position: &Track<DVec3>, rotation: &Track<DVec3>) -> Option<Pose> {
    let angles = *rotation.values().next()?;
    let pose = Pose::new(*position.values().next()?, angles);
    rotation.values().all(|&other| other == angles).then_some(pose)
}

impl Cloud {
    /// What is subtracted from the file's coordinates as they are read.
    pub fn origin(&self) -> DVec3 {
        let placement = self.import.placement(0.0);
        let anchor = placement.inverse().translation;
        if anchor.length().max(placement.translation.length()) > FAR { anchor } else { DVec3::ZERO }
    }

    /// From coordinates that count from [`Self::origin`] to the world.
    pub fn placement(&self, time: f64) -> DAffine3 {
        let mut placement = self.import.placement(time);
        if self.origin() != DVec3::ZERO {
            placement.translation = placement.transform_point3(self.origin());
        }
        placement
    }
}

impl Solid {
    /// Moves its own frame to the world's origin. Its files must then count from [`Self::origin`].
    pub fn rebase(&mut self) {
        (self.origin, self.position) = (self.origin + anchor(&self.pose()), DVec3::ZERO);
    }
}
