//! A ray in world space.

use glam::{DVec3, Vec3A};

#[derive(Clone, Copy)]
pub struct Ray {
    /// In metres. Doubles keep contact shadows tight far from the origin.
    pub origin: DVec3,
    /// A unit vector.
    pub direction: Vec3A,
}

impl Ray {
    #[inline]
    pub fn at(&self, distance: f64) -> DVec3 {
        self.origin + self.direction.as_dvec3() * distance
    }
}
