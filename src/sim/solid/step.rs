//! Time integration by SDIRK2 (Alexander 1977), a Runge-Kutta method of two implicit substeps. It
//! is second-order and L-stable, so it keeps the vibrations that a step resolves and damps the
//! rest.
//!
//! It overshoots an impact that is shorter than a step, and could gain energy there or among
//! inverted elements. Such a step is taken again: in [shorter ones](super::impact) if the impact
//! could bounce, or else with backward Euler, which can only lose energy.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};
use std::sync::Arc;

use glam::DVec3;

use super::Solids;
use super::collision_mesh::CollisionMesh;
use super::contact::Contact;
use super::newton::ImplicitSubstep;
use super::rigid::Inertia;
use super::sparse::{add_scaled, dot};
use crate::error::{Error, Result};
use crate::scene::solid::Law;
use crate::sim::checkpoint::checkpoint;

/// The diagonal coefficient γ of SDIRK2: each substep's length, as a fraction of the step.
pub const GAMMA: f64 = 1.0 - FRAC_1_SQRT_2;
/// An impact is unresolved if the two substeps disagree by this fraction of a solid's speed.
const ABRUPT: f64 = 0.3;
/// The error, over the tolerance, of a step that is of no use.
const FAILED: f64 = 10.0;
/// A solid with more than this share of its elements inverted is tangled.
const TANGLED: f64 = 0.01;
/// Steps for which a matrix is kept definite, once it has been found not to be.
const CAUTIOUS_STEPS: u32 = 4;

/// The nodes of all the solids.
#[derive(Clone, Default)]
pub struct State {
    pub positions: Vec<DVec3>,
    pub velocities: Vec<DVec3>,
    /// In the last substep.
    pub accelerations: Vec<DVec3>,
}

checkpoint!(State: ; fixed positions, velocities, accelerations);

/// What stays the same through the substeps of a step, and what they add up.
struct Step {
    interval: [f64; 2],
    contacts: Vec<Contact>,
    definite: bool,
    converged: bool,
    /// Whether each solid has touched anything.
    touched: Vec<bool>,
    /// The impulse of pins, contacts and loads on each solid.
    impulses: Vec<DVec3>,
    /// On each solid, from loads and fluids: the impulse, and its moment about the centre.
    pushes: Vec<[DVec3; 2]>,
}

/// What came of trying a step with SDIRK2.
enum Attempt {
    /// With its error over the tolerance, during an impact.
    Solved(State, Option<f64>),
    /// It does not resolve an impact that was not being followed.
    Abrupt,
    /// It did not converge, or a solid is tangled.
    Failed,
}

impl Solids {
    /// Returns whether it took the step. If not, it has chosen a shorter one.
    pub(super) fn step(
        &mut self,
        interval @ [from, to]: [f64; 2],
        contacts: Vec<Contact>,
    ) -> Result<bool> {
        let seconds = to - from;
        self.note_impacts(&contacts, seconds, false);
        let mut step = Step {
            interval,
            contacts,
            definite: self.cautious > 0,
            converged: true,
            touched: vec![false; self.parts.len()],
            impulses: vec![DVec3::ZERO; self.parts.len()],
            pushes: vec![[DVec3::ZERO; 2]; self.parts.len()],
        };
        let attempt = if self.is_tangled() { Attempt::Failed } else { self.sdirk2(&mut step) };
        let (error, may_shorten) = match attempt {
            Attempt::Solved(_, error) => (error, self.may_shorten(seconds, false)),
            Attempt::Abrupt | Attempt::Failed => {
                step.contacts.iter_mut().for_each(|contact| contact.history.rewind());
                self.note_impacts(&step.contacts, seconds, true);
                (Some(FAILED), self.may_shorten(seconds, matches!(attempt, Attempt::Failed)))
            }
        };
        // A step far below the rounding of the time would never end.
        let may_shorten = may_shorten && seconds > 1e-12 * to.abs();
        match error {
            Some(error) if may_shorten || error <= 1.0 => self.impacts.adapt(seconds, error),
            _ => self.impacts.next_step.iter_mut().for_each(|next| *next = 2.0 * seconds),
        }
        if may_shorten && error.is_some_and(|error| error > 1.0) {
            for part in &mut self.parts {
                part.strain_energy =
                    part.assembly.evaluate(&self.state.positions[part.nodes.clone()])[0];
            }
            return Ok(false);
        }
        let mut end = match attempt {
            Attempt::Solved(end, error) if error.is_none_or(|error| error < FAILED) => end,
            _ => self.backward_euler(&mut step),
        };
        if let Some(part) = self.parts.iter().find(|part| !part.strain_energy.is_finite()) {
            let name = &part.model().name;
            return Err(Error::failure(format!(
                "solid.{name} diverged at {from:.4} s\n  help: look for an extreme load, speed or stiffness, or raise solid.{name}.steps_per_frame"
            )));
        }
        self.conserve_momenta(&mut end, &step);
        let before = std::mem::replace(&mut self.state, end);
        for (part, impulse) in self.parts.iter_mut().zip(&step.impulses) {
            let positions = &self.state.positions[part.nodes.clone()];
            if part.assembly.settle() {
                part.strain_energy = part.assembly.evaluate(positions)[0];
            }
            part.collision_mesh = Arc::new(CollisionMesh::new(
                part.collision_mesh.topology.clone(),
                positions.to_vec(),
            ));
            part.ledger.others += impulse + self.gravity * part.mass * (to - from);
        }
        self.remember(&step.contacts);
        self.lose_rebound(&step.contacts, &before.velocities, seconds);
        self.cautious = match self.cautious {
            0 if step.definite => CAUTIOUS_STEPS,
            steps => steps.saturating_sub(1),
        };
        self.work.steps += 1;
        self.unsolved += usize::from(!step.converged);
        Ok(true)
    }

    /// Frees the nodes whose pins have stopped.
    pub(super) fn hold(&mut self, time: f64) {
        for part in &mut self.parts {
            let free = part.model().supports.free(part.nodes.len(), time);
            let is_free = free.iter().all(|&free| free == DVec3::ONE);
            part.is_loose = is_free && part.model().substance.law != Law::Linear;
            if self.free[part.nodes.clone()] != free {
                self.free[part.nodes.clone()].copy_from_slice(&free);
                part.system.forget();
            }
        }
    }

    fn is_tangled(&self) -> bool {
        let mut parts = self.parts.iter();
        parts.any(|part| part.assembly.inverted() as f64 > TANGLED * part.model().tets.len() as f64)
    }

    fn sdirk2(&mut self, step: &mut Step) -> Attempt {
        let (start, seconds) = (self.state.clone(), step.interval[1] - step.interval[0]);
        let (length, beyond) = (GAMMA * seconds, (1.0 - GAMMA) / GAMMA);
        self.anchor(&start, 1.0, length);
        let first = self.substep(
            step,
            &start,
            self.guess(&start, &start, length, length),
            [GAMMA, GAMMA, 1.0 - GAMMA],
        );
        if !step.converged {
            return Attempt::Failed;
        }
        let mut ahead = start.clone();
        add_scaled(&mut ahead.positions, beyond * length, &first.velocities);
        add_scaled(&mut ahead.velocities, beyond * length, &first.accelerations);
        self.anchor(&first, beyond, length);
        let second = self.substep(
            step,
            &ahead,
            self.guess(&first, &ahead, length, seconds - length),
            [GAMMA, 1.0, GAMMA],
        );
        if !step.converged || self.is_tangled() {
            return Attempt::Failed;
        }
        if let Some(error) = self.impact_error([&first, &second], &step.touched, seconds) {
            return Attempt::Solved(second, Some(error));
        }

        let mut touching = self.parts.iter().zip(&step.touched).filter(|(_, touched)| **touched);
        let is_abrupt = touching.any(|(part, _)| {
            let (model, nodes) = (part.model(), part.nodes.clone());
            let mut jerk = second.accelerations[nodes.clone()].to_vec();
            add_scaled(&mut jerk, -1.0, &first.accelerations[nodes.clone()]);
            let inertia = Inertia::new(model, &second.positions[nodes.clone()]);
            let velocities = &start.velocities[nodes];
            let motion = dot(&model.pattern.scale(&model.mass, velocities), velocities);
            let rest = part.mass * (0.1 * seconds * self.gravity).length_squared();
            inertia.square(model, &jerk) * seconds * seconds > ABRUPT * ABRUPT * (motion + rest)
        });
        if is_abrupt { Attempt::Abrupt } else { Attempt::Solved(second, None) }
    }

    fn backward_euler(&mut self, step: &mut Step) -> State {
        step.converged = true;
        step.impulses.fill(DVec3::ZERO);
        step.pushes.fill([DVec3::ZERO; 2]);
        for contact in &mut step.contacts {
            contact.history.rewind();
            contact.impulse = 0.0;
        }
        let (mut state, length) = (self.state.clone(), (step.interval[1] - step.interval[0]) / 2.0);
        for share in [0.5, 1.0] {
            state.accelerations.fill(DVec3::ZERO);
            self.anchor(&state, 1.0, length);
            state = self.substep(
                step,
                &state,
                self.guess(&state, &state, length, length),
                [0.5, share, 0.5],
            );
        }
        state.accelerations.fill(DVec3::ZERO);
        self.work.rough += 1;
        state
    }

    fn anchor(&mut self, state: &State, share: f64, length: f64) {
        for part in &mut self.parts {
            part.assembly.anchor(&state.positions[part.nodes.clone()], share, length);
        }
    }

    /// Newton's initial guess for a substep of that `length` from `base`, ending `seconds` after
    /// `state`, at constant acceleration. A solid that is stiff over that time keeps its shape.
    fn guess(&self, state: &State, base: &State, length: f64, seconds: f64) -> Vec<DVec3> {
        let mut guess = state.positions.clone();
        for part in &self.parts {
            let (nodes, phase) = (part.nodes.clone(), TAU * part.hertz * seconds);
            let bending = 1.0 / (1.0 + phase * phase * phase * phase);
            let course = |node: usize| {
                let curve = state.accelerations[node] * (length * length);
                base.positions[node] - state.positions[node]
                    + base.velocities[node] * length
                    + curve.clamp_length_max(0.2 * part.size())
            };
            let (change, guess): (Vec<DVec3>, _) =
                (nodes.clone().map(course).collect(), &mut guess[nodes]);
            match part.is_loose {
                true => {
                    Inertia::new(part.model(), guess).carry(part.model(), guess, &change, bending)
                }
                false => add_scaled(guess, 1.0, &change),
            }
        }
        guess
    }

    /// One backward Euler solve from `base`. `shares` are fractions of the step: the substep's
    /// length, its end time, and its Runge-Kutta weight.
    fn substep(
        &mut self,
        step: &mut Step,
        base: &State,
        mut positions: Vec<DVec3>,
        shares: [f64; 3],
    ) -> State {
        let [from, to] = step.interval;
        let [length, elapsed, weight] = shares.map(|share| share * (to - from));
        let mut forces = vec![DVec3::ZERO; positions.len()];
        for part in &self.parts {
            let (model, nodes) = (part.model(), part.nodes.clone());
            let placed = &mut positions[nodes.clone()];
            model.supports.place(&model.tets.nodes, placed, [from, from + elapsed]);
            model.supports.push(&model.tets, placed, from + elapsed, &mut forces[nodes]);
        }
        self.book(step, &forces, weight);
        add_scaled(&mut forces, 1.0, &self.fluid_forces);
        let fall = self.gravity * length;
        let coast = |(position, velocity): (&DVec3, &DVec3)| position + (velocity + fall) * length;
        let substep = ImplicitSubstep {
            parts: &mut self.parts,
            contacts: &mut step.contacts,
            start: &self.state.positions,
            share: shares[1],
            length,
            predicted: &base.positions.iter().zip(&base.velocities).map(coast).collect::<Vec<_>>(),
            forces: &forces,
            free: &self.free,
            definite: &mut step.definite,
        };
        let outcome = substep.solve(&mut positions);
        step.converged &= outcome.converged;
        self.book(step, &outcome.support, weight);
        self.work.newton += outcome.iterations[0];
        self.work.linear += outcome.iterations[1];

        for contact in &mut step.contacts {
            let force = contact.linearised.map_or(DVec3::ZERO, |linearised| linearised.force);
            contact.impulse += force.dot(contact.normal) * weight;
        }
        let closed = step.contacts.iter().filter(|contact| contact.linearised.is_some());
        for &(node, _) in closed.flat_map(|contact| &contact.terms) {
            step.touched[self.owner(node)] = true;
        }
        for (part, [impulse, moment]) in self.parts.iter().zip(&mut step.pushes) {
            let centre =
                super::rigid::momentum(part.model(), &positions[part.nodes.clone()]) / part.mass;
            for node in part.nodes.clone() {
                *impulse += forces[node] * weight;
                *moment += (positions[node] - centre).cross(forces[node]) * weight;
            }
        }
        let rate = |now: &[DVec3], before: &[DVec3]| -> Vec<DVec3> {
            now.iter().zip(before).map(|(now, before)| (now - before) / length).collect()
        };
        let velocities = rate(&positions, &base.positions);
        State { accelerations: rate(&velocities, &base.velocities), velocities, positions }
    }

    fn book(&self, step: &mut Step, forces: &[DVec3], seconds: f64) {
        for (part, impulse) in self.parts.iter().zip(&mut step.impulses) {
            *impulse += forces[part.nodes.clone()].iter().sum::<DVec3>() * seconds;
        }
    }

    /// Gives each solid in free flight the momentum and angular momentum that it should have, which
    /// the method and its inexact solves miss by a little in each step.
    fn conserve_momenta(&self, end: &mut State, step: &Step) {
        for (index, part) in self.parts.iter().enumerate() {
            if !part.is_loose || step.touched[index] {
                continue;
            }
            let (model, nodes) = (part.model(), part.nodes.clone());
            let [before, after] = [&self.state, &*end].map(|state| {
                let inertia = Inertia::new(model, &state.positions[nodes.clone()]);
                (inertia.momenta(model, &state.velocities[nodes.clone()]), inertia)
            });
            let mut missing = [0, 1].map(|at| before.0[at] + step.pushes[index][at] - after.0[at]);
            missing[0] += self.gravity * part.mass * (step.interval[1] - step.interval[0]);
            let [shift, turn] = after.1.rates(missing);
            for node in nodes {
                end.velocities[node] += shift + turn.cross(end.positions[node] - after.1.centre);
            }
        }
    }
}
