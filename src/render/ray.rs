//! A ray in world space.

use glam::{DVec3, Vec3A};

#[derive(Clone, Copy)]
pub struct Ray {
    /// In metres. Doubles keep contact shadows tight far from the origin.
    pub origin: DVec3,
    /// A unit vector.
    pub direction: Vec3A,
    /// From -½ when the shutter opens to ½ when it closes.
    pub time: f32,
}

impl Ray {
    /// In the middle of the exposure.
    #[inline]
    pub fn new(origin: DVec3, direction: Vec3A) -> Self {
        Self { origin, direction, time: 0.0 }
    }

    #[inline]
    pub fn at(&self, distance: f64) -> DVec3 {
        self.origin + self.direction.as_dvec3() * distance
    }
}
