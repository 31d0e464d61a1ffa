//! Solid primitives, centred on the origin.

use glam::{DVec2, DVec3};

use super::Pose;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Sphere {
        radius: f64,
    },
    Box {
        size: DVec3,
    },
    /// Its axis is z.
    Cylinder {
        radius: f64,
        height: f64,
    },
}

impl Shape {
    /// The exact distance to the surface, negative inside.
    #[inline]
    pub fn distance(&self, point: DVec3) -> f64 {
        match *self {
            Self::Sphere { radius } => point.length() - radius,
            Self::Box { size } => {
                let beyond = point.abs() - size / 2.0;
                beyond.max(DVec3::ZERO).length() + beyond.max_element().min(0.0)
            }
            Self::Cylinder { radius, height } => {
                let beyond =
                    DVec2::new(point.truncate().length() - radius, point.z.abs() - height / 2.0);
                beyond.max(DVec2::ZERO).length() + beyond.max_element().min(0.0)
            }
        }
    }

    pub fn half_size(&self) -> DVec3 {
        match *self {
            Self::Sphere { radius } => DVec3::splat(radius),
            Self::Box { size } => size / 2.0,
            Self::Cylinder { radius, height } => DVec3::new(radius, radius, height / 2.0),
        }
    }

    /// The corners of an axis-aligned box around the placed shape.
    pub fn bounds(&self, pose: &Pose) -> [DVec3; 2] {
        let reach = match *self {
            Self::Sphere { radius } => DVec3::splat(radius),
            _ => pose.rotation.abs() * self.half_size(),
        };
        [pose.position - reach, pose.position + reach]
    }

    /// The shape, grown where needed to be `width` thick, so that a grid cannot miss it.
    pub fn at_least(&self, width: f64) -> Self {
        match *self {
            Self::Sphere { radius } => Self::Sphere { radius: radius.max(width / 2.0) },
            Self::Box { size } => Self::Box { size: size.max(DVec3::splat(width)) },
            Self::Cylinder { radius, height } => {
                Self::Cylinder { radius: radius.max(width / 2.0), height: height.max(width) }
            }
        }
    }
}
