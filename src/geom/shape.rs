//! Shapes in their own frame, and distances to them.

use std::sync::Arc;

use glam::{DVec2, DVec3};

use super::triangle::{nearest_weights, point_at};
use super::{Mesh, MeshTree, Pose};

/// The sphere, the box and the cylinder are centred on the origin.
#[derive(Clone, Debug, PartialEq)]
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
    /// Spans its two edges from the origin. Its front faces `u × v`.
    Rectangle {
        u: DVec3,
        v: DVec3,
    },
    Mesh(Arc<MeshTree>),
}

impl Default for Shape {
    fn default() -> Self {
        Self::Sphere { radius: 1.0 }
    }
}

impl From<Mesh> for Shape {
    fn from(mesh: Mesh) -> Self {
        Self::Mesh(Arc::new(MeshTree::new(mesh)))
    }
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
            Self::Rectangle { u, v } => nearest_on_rectangle(u, v, point).distance(point),
            Self::Mesh(ref tree) => tree.distance(point),
        }
    }

    pub fn contains(&self, point: DVec3) -> bool {
        match self {
            Self::Mesh(tree) => tree.contains(point),
            _ => self.distance(point) < 0.0,
        }
    }

    /// The nearest point of the surface, if it is nearer than `reach`.
    pub fn nearest(&self, point: DVec3, reach: f64) -> Option<DVec3> {
        let nearest = match *self {
            Self::Mesh(ref tree) => tree.nearest(point, reach)?.point,
            Self::Rectangle { u, v } => nearest_on_rectangle(u, v, point),
            Self::Box { size } if !self.contains(point) => point.clamp(-size / 2.0, size / 2.0),
            Self::Cylinder { radius, height } if !self.contains(point) => {
                let radial = point.with_z(0.0).clamp_length_max(radius);
                radial.with_z(point.z.clamp(-height / 2.0, height / 2.0))
            }
            _ => point - self.normal_and_face(point).0 * self.distance(point),
        };
        (nearest.distance(point) < reach).then_some(nearest)
    }

    /// Whether it has an inside that its surface seals off.
    pub fn is_closed(&self) -> bool {
        match self {
            Self::Rectangle { .. } => false,
            Self::Mesh(tree) => tree.is_closed(),
            _ => true,
        }
    }

    /// The corners of a box around it.
    pub fn extent(&self) -> [DVec3; 2] {
        let half = match *self {
            Self::Sphere { radius } => DVec3::splat(radius),
            Self::Box { size } => size / 2.0,
            Self::Cylinder { radius, height } => DVec3::new(radius, radius, height / 2.0),
            Self::Rectangle { u, v } => {
                return [DVec3::min, DVec3::max]
                    .map(|pick| pick(u, DVec3::ZERO) + pick(v, DVec3::ZERO));
            }
            Self::Mesh(ref tree) => return tree.extent(),
        };
        [-half, half]
    }

    pub fn centre(&self) -> DVec3 {
        let [low, high] = self.extent();
        (low + high) / 2.0
    }

    pub fn half_size(&self) -> DVec3 {
        let [low, high] = self.extent();
        (high - low) / 2.0
    }

    /// The middle one of its three sizes: a pole's thickness, and a sheet's shorter side.
    pub fn width(&self) -> f64 {
        let size = 2.0 * self.half_size();
        size.element_sum() - size.min_element() - size.max_element()
    }

    /// A bound on how far it reaches from its origin.
    pub fn reach(&self) -> f64 {
        (self.centre().abs() + self.half_size()).length()
    }

    /// The centre and radius of a ball around the placed shape.
    pub fn ball(&self, pose: &Pose) -> (DVec3, f64) {
        let radius =
            if let Self::Sphere { radius } = *self { radius } else { self.half_size().length() };
        (pose.world_point(self.centre()), radius)
    }

    /// The corners of an axis-aligned box around the placed shape.
    pub fn bounds(&self, pose: &Pose) -> [DVec3; 2] {
        let reach = match *self {
            Self::Sphere { radius } => DVec3::splat(radius),
            _ => pose.rotation.abs() * self.half_size(),
        };
        let centre = pose.world_point(self.centre());
        [centre - reach, centre + reach]
    }

    /// Stretched along its own axes. A sphere or a cylinder that is no longer round becomes a mesh.
    pub fn scaled(&self, by: DVec3) -> Self {
        match *self {
            Self::Sphere { radius } if by.x == by.y && by.y == by.z => {
                Self::Sphere { radius: radius * by.x }
            }
            Self::Box { size } => Self::Box { size: size * by },
            Self::Cylinder { radius, height } if by.x == by.y => {
                Self::Cylinder { radius: radius * by.x, height: height * by.z }
            }
            Self::Rectangle { u, v } => Self::Rectangle { u: u * by, v: v * by },
            _ => {
                let mut mesh = self.to_mesh();
                mesh.scale(by);
                mesh.into()
            }
        }
    }
}

fn nearest_on_rectangle(u: DVec3, v: DVec3, point: DVec3) -> DVec3 {
    let [near, far] = [[DVec3::ZERO, u, v], [u + v, v, u]]
        .map(|half| point_at(half, nearest_weights(half, point)));
    if near.distance_squared(point) <= far.distance_squared(point) { near } else { far }
}
