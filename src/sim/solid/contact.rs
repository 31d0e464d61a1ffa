//! A penalty contact during one step: a stiff spring along a fixed normal, and Coulomb friction as
//! a tangential spring that keeps its load (Cundall and Strack 1979), so that nothing creeps.

use glam::{DMat3, DVec3};

use super::element::outer;
use crate::sim::checkpoint::checkpoint;

/// Identifies a pair of features. It stays the same from step to step while they touch.
pub type Key = [u32; 4];

pub struct Contact {
    pub key: Key,
    /// The weighted nodes that give the motion of one side relative to the other.
    pub terms: Vec<(u32, f64)>,
    pub normal: DVec3,
    /// The gap in metres at the start of the step. Negative if they overlap.
    pub gap: f64,
    /// How far an obstacle's surface moves in the step.
    pub drift: DVec3,
    pub stiffness: f64,
    pub friction: f64,
    pub history: ContactHistory,
    /// What it has given along the normal in the step, in N·s.
    pub impulse: f64,
    pub linearised: Option<LinearisedContact>,
}

/// What a contact hands on from step to step.
#[derive(Clone, Copy, Default)]
pub struct ContactHistory {
    /// Overlap that is tolerated because it existed when the contact was first found, in metres.
    pub slack: f64,
    /// The force across the normal at the start of the step.
    shear: DVec3,
    /// The latest estimates of the force along the normal, and of friction over its limit.
    load: f64,
    lean: DVec3,
}

checkpoint!(ContactHistory: slack, shear, load, lean);

/// How far Newton's method has got in a substep.
#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    /// The positions are a guess, which says little about the force of a stiff spring.
    Guess,
    Search,
    /// Contacts may no longer open or change their load, which ends an iteration that cycles.
    Frozen,
}

/// The linear law that stands in for a closed contact during one iteration of Newton's method.
#[derive(Clone, Copy)]
pub struct LinearisedContact {
    /// The force after this relative motion.
    motion: DVec3,
    pub force: DVec3,
    pub stiffness: DMat3,
}

impl Contact {
    pub fn gather(&self, field: impl Fn(usize) -> DVec3) -> DVec3 {
        self.terms.iter().map(|&(node, weight)| field(node as usize) * weight).sum()
    }

    pub fn scatter(&self, value: DVec3, field: &mut [DVec3]) {
        self.terms.iter().for_each(|&(node, weight)| field[node as usize] += value * weight);
    }

    /// Since the start of the step, of which `share` has passed.
    pub fn motion(&self, start: &[DVec3], positions: &[DVec3], share: f64) -> DVec3 {
        self.gather(|node| positions[node] - start[node]) - self.drift * share
    }

    /// Decides whether the contact is open, sticking or slipping. The normalised friction force,
    /// `lean`, is a dual variable (Chan, Golub and Mulet 1999): without it a slip would overshoot
    /// every stop.
    pub fn update(&mut self, motion: DVec3, phase: Phase) {
        let (normal, stiffness, history) = (self.normal, self.stiffness, &mut self.history);
        let pressing = -stiffness * (self.gap + normal.dot(motion));
        if phase == Phase::Search || history.load == 0.0 {
            history.load = pressing.max(0.0);
        }
        let (before, limit) = (self.linearised.take(), self.friction * history.load);
        if history.load == 0.0 {
            history.lean = DVec3::ZERO;
            return;
        }
        if let Some(linearised) = before.filter(|_| phase != Phase::Guess && limit > 0.0) {
            let force = linearised.force - linearised.stiffness * (motion - linearised.motion);
            history.lean = (force.reject_from_normalized(normal) / limit).clamp_length_max(1.0);
        }
        let trial = (history.shear - stiffness * motion).reject_from_normalized(normal);
        let (along, mut share) = (outer(normal, normal), f64::from(limit > 0.0));
        let mut across = DMat3::IDENTITY - along;
        if trial.length() > limit {
            let leaning = outer(history.lean.reject_from_normalized(normal), trial.normalize());
            across -= (leaning + leaning.transpose()) * 0.5;
            share = limit / trial.length();
        }
        let force = normal * pressing + trial * share;
        self.linearised = Some(LinearisedContact {
            motion,
            force,
            stiffness: (along + across * share) * stiffness,
        });
    }

    pub fn history_for_next_step(&self) -> ContactHistory {
        let force = self.linearised.map_or(DVec3::ZERO, |linearised| linearised.force);
        let load = force.dot(self.normal).max(0.0);
        ContactHistory { shear: force.reject_from_normalized(self.normal), load, ..self.history }
    }
}

impl ContactHistory {
    /// Of a contact that has just been found.
    pub fn blank() -> Self {
        Self { slack: f64::INFINITY, ..Self::default() }
    }

    /// The force along the normal, in newtons.
    pub fn load(&self) -> f64 {
        self.load
    }

    /// Resets the force estimates before a step is retried.
    pub fn rewind(&mut self) {
        (self.load, self.lean) = (0.0, DVec3::ZERO);
    }
}

impl LinearisedContact {
    /// The change in energy from the motion at which it was linearised.
    pub fn energy(&self, motion: DVec3) -> f64 {
        let change = motion - self.motion;
        change.dot(self.stiffness * change / 2.0 - self.force)
    }
}
