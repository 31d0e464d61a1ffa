//! A boundary that a liquid lies against.

use glam::DVec3;

use super::{Pose, Shape};

pub enum Wall {
    /// The liquid is where `normal · point` is above `offset`.
    Plane { normal: DVec3, offset: f64 },
    /// The liquid may be on either side.
    Shape(Shape, Pose),
}

impl Wall {
    /// Its tangent plane nearest to a point of the liquid, as a normal toward that point and an
    /// offset. `None` if that is beyond `reach`.
    #[inline]
    pub fn plane_near(&self, point: DVec3, reach: f64) -> Option<(DVec3, f64)> {
        match self {
            &Self::Plane { normal, offset } => {
                (normal.dot(point) - offset < reach).then_some((normal, offset))
            }
            Self::Shape(shape, pose) => {
                let nearest = pose.world_point(shape.nearest(pose.local_point(point), reach)?);
                let normal = (point - nearest).try_normalize()?;
                Some((normal, normal.dot(nearest)))
            }
        }
    }
}
