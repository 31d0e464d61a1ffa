//! A mesh that deforms, as photons meet it: each vertex moves straight through the frame.

use glam::{DQuat, DVec3};

use super::targets::{Impact, RAY_OFFSET, Trajectory};
use crate::geom::{Encounter, Morph, Shape, ShapeHit};
use crate::optics::Place;
use crate::scene::material::Material;

pub struct DeformingSolid<'a> {
    material: &'a Material,
    surface: Morph,
    /// At the end of the frame.
    shape: Shape,
    is_closed: bool,
    start: f64,
    seconds: f64,
}

impl<'a> DeformingSolid<'a> {
    pub fn new(surface: Morph, material: &'a Material, [start, end]: [f64; 2]) -> Self {
        // Computed once here, as the test for a closed mesh runs in parallel itself.
        let (shape, is_closed) = (Shape::Mesh(surface.end.clone()), surface.end.is_closed());
        Self { material, surface, shape, is_closed, start, seconds: end - start }
    }

    pub fn fills(&self, point: DVec3, time: f64) -> bool {
        self.is_closed && self.surface.contains(point, (time - self.start) / self.seconds)
    }

    /// The time and position of the first intersection before `until`.
    pub fn meet(&self, trajectory: &Trajectory, until: f64) -> Option<(f64, DVec3, Encounter)> {
        let [now, limit] =
            [trajectory.time - self.start, until - trajectory.time].map(|t| t / self.seconds);
        let path = trajectory.velocity * self.seconds;
        let met = self.surface.meet(now, trajectory.position, path, limit)?;
        Some((
            trajectory.time + met.delay * self.seconds,
            trajectory.position + path * met.delay,
            met,
        ))
    }

    pub fn impact(
        &self,
        target: usize,
        position: DVec3,
        met: &Encounter,
        wavelength: f32,
    ) -> Impact {
        let weights = met.weights.as_vec2().into();
        let hit = ShapeHit { distance: met.delay, triangle: met.triangle, weights };
        let (detail, uv) = (self.shape.detail(position, &hit), self.shape.uv(position, &hit));
        let (rest, outward) = self.shape.at_rest(position, met.normal, &hit);
        let place = Place { position: rest, outward, uv, tint: detail.colour.into(), blur: 0.0 };
        Impact {
            target: target.try_into().ok(),
            bsdf: self.material.bsdf(&place, wavelength),
            position,
            drawn_at: position,
            ray_offset: RAY_OFFSET * (1.0 + position.abs().max_element()),
            normal: met.normal,
            shading: (DQuat::from_rotation_arc(detail.normal, met.normal) * detail.shading)
                .as_vec3a(),
            speed: met.speed / self.seconds,
            has_inside: self.is_closed,
        }
    }
}
