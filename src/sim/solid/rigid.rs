//! The rigid part of a solid's motion, weighted by its own mass matrix.

use glam::{DMat3, DVec3};

use super::element::{outer, trace};
use super::model::Model;

/// A solid's inertia as it lies at some positions.
pub struct Inertia {
    pub mass: f64,
    pub centre: DVec3,
    tensor: DMat3,
    /// The mass matrix times each node's offset from the centre.
    levers: Vec<DVec3>,
}

impl Inertia {
    pub fn new(model: &Model, positions: &[DVec3]) -> Self {
        let mass: f64 = model.weights.iter().sum();
        let centre = momentum(model, positions) / mass;
        let arms: Vec<DVec3> = positions.iter().map(|position| position - centre).collect();
        let levers = model.pattern.scale(&model.mass, &arms);
        let spread: DMat3 = arms.iter().zip(&levers).map(|(&arm, &lever)| outer(arm, lever)).sum();
        // The small extra keeps a solid that is crushed to a line invertible.
        let tensor = DMat3::IDENTITY * (trace(&spread) * (1.0 + 1e-14) + 1e-80) - spread;
        Self { mass, centre, tensor, levers }
    }

    /// The momentum of a field of velocities, and its angular momentum about the centre.
    pub fn momenta(&self, model: &Model, field: &[DVec3]) -> [DVec3; 2] {
        let turning = self.levers.iter().zip(field).map(|(lever, &value)| lever.cross(value));
        [momentum(model, field), turning.sum()]
    }

    /// The velocity and the angular velocity that have these momenta.
    pub fn rates(&self, [linear, angular]: [DVec3; 2]) -> [DVec3; 2] {
        [linear / self.mass, self.tensor.inverse() * angular]
    }

    /// Twice the kinetic energy of the rigid part of a field.
    pub fn square(&self, model: &Model, field: &[DVec3]) -> f64 {
        let momenta = self.momenta(model, field);
        self.rates(momenta).into_iter().zip(momenta).map(|(rate, part)| rate.dot(part)).sum()
    }

    /// Moves `positions` by `change`, with `share` of all but its rigid part. That part is made a
    /// true turn, since a straight step along it would stretch a stiff solid.
    pub fn carry(&self, model: &Model, positions: &mut [DVec3], change: &[DVec3], share: f64) {
        let [shift, turn] = self.rates(self.momenta(model, change));
        let rotation = match turn.try_normalize() {
            Some(axis) => DMat3::from_axis_angle(axis, turn.length()),
            None => DMat3::IDENTITY,
        };
        for (position, change) in positions.iter_mut().zip(change) {
            let arm = *position - self.centre;
            let bent = arm + (change - shift - turn.cross(arm)) * share;
            *position += shift + (rotation * bent - arm);
        }
    }
}

pub fn momentum(model: &Model, velocities: &[DVec3]) -> DVec3 {
    model.weights.iter().zip(velocities).map(|(weight, velocity)| weight * velocity).sum()
}
