//! One implicit substep of all the solids together. It minimises the incremental potential by
//! Newton's method, with preconditioned conjugate gradients and a backtracking line search.

use glam::{DMat3, DVec3};
use rayon::prelude::*;

use super::contact::{Contact, Phase};
use super::part::Part;
use super::rigid::Inertia;
use super::sparse::{add_scaled, dot};
use super::system::Indefinite;
use crate::par;

/// Tolerance on a substep's velocities, relative to their change.
const TOLERANCE: f64 = 0.01;
/// The forcing term of inexact Newton: each linear solve lowers the error by at most this factor.
const FORCING: f64 = 0.01;
/// After this many iterations, each gets a new matrix.
const SLOW: usize = 6;
/// Iterations before [`Phase::Frozen`].
const FREEZE: usize = 10;
const MOST_ITERATIONS: usize = 30;
const MOST_LINEAR_ITERATIONS: usize = 400;
const MOST_HALVINGS: usize = 12;

pub struct ImplicitSubstep<'a> {
    pub parts: &'a mut [Part],
    pub contacts: &'a mut [Contact],
    /// The positions at the start of the step, and the fraction of the step that has passed when
    /// this substep ends.
    pub start: &'a [DVec3],
    pub share: f64,
    /// The substep's length, in seconds.
    pub length: f64,
    /// Where each node would get with only gravity to act on it.
    pub predicted: &'a [DVec3],
    pub forces: &'a [DVec3],
    pub free: &'a [DVec3],
    /// Whether to project the Hessian to be positive definite. That converges more slowly, but
    /// always.
    pub definite: &'a mut bool,
}

pub struct Outcome {
    pub converged: bool,
    /// Of Newton's method, and of conjugate gradients.
    pub iterations: [usize; 2],
    /// The force of pins and contacts on each node.
    pub support: Vec<DVec3>,
}

/// The energy at some positions, without the contacts'.
struct Trial {
    energy: f64,
    /// The gradient of the inertia term.
    gradient: Vec<DVec3>,
    /// For each solid, the convergence threshold: twice the energy of an acceptable error.
    enough: Vec<f64>,
}

impl ImplicitSubstep<'_> {
    /// `positions` is a guess on entry, with the held nodes in place.
    pub fn solve(mut self, positions: &mut Vec<DVec3>) -> Outcome {
        let (mut trial, mut iterations) = (self.evaluate(positions), [0; 2]);
        let (mut stalled, mut urgent) = (false, false);
        loop {
            let phase = match iterations[0] {
                0 => Phase::Guess,
                1..FREEZE => Phase::Search,
                _ => Phase::Frozen,
            };
            for contact in self.contacts.iter_mut() {
                let motion = contact.motion(self.start, positions, self.share);
                contact.update(motion, phase);
            }
            let (residual, support) = self.residual(&trial);
            let converged = self.is_solved(positions, &residual, &trial, phase);
            if converged || stalled || iterations[0] == MOST_ITERATIONS {
                return Outcome { converged, iterations, support };
            }
            iterations[0] += 1;
            let step = loop {
                let (inertia, definite) = (1.0 / (self.length * self.length), *self.definite);
                self.parts.par_iter_mut().for_each(|part| {
                    part.system.assemble(&mut part.assembly, inertia, definite, urgent);
                });
                match self.solve_linear(residual.clone(), &trial.enough, &mut iterations[1]) {
                    Ok(step) => break step,
                    Err(Indefinite) if !(definite && urgent) => {
                        (*self.definite, urgent) = (true, true)
                    }
                    Err(Indefinite) => return Outcome { converged: false, iterations, support },
                }
            };
            let share;
            (trial, share) = self.search(positions, step, &trial);
            stalled = share == 0.0 && *self.definite && urgent;
            urgent = share < 1.0 || iterations[0] >= SLOW;
            *self.definite |= share < 0.2;
        }
    }

    fn is_solved(
        &self,
        positions: &[DVec3],
        residual: &[DVec3],
        trial: &Trial,
        phase: Phase,
    ) -> bool {
        let square = self.length * self.length;
        let errors = match phase {
            // Inertia alone bounds the error. A guess must be far better than is otherwise needed,
            // or its errors would add up from step to step.
            Phase::Guess => {
                let bound = |part: &Part| {
                    let nodes =
                        residual[part.nodes.clone()].iter().zip(&part.model().lumped_masses);
                    nodes.map(|(force, mass)| force.length_squared() / mass).sum::<f64>() * square
                };
                self.parts.iter().map(|part| 1e4 * bound(part)).collect()
            }
            _ => self.precondition(residual, &mut residual.to_vec()).1,
        };
        let unbalanced = self.parts.iter().map(|part| part.imbalance(positions, residual) * square);
        errors.iter().zip(unbalanced).zip(&trial.enough).all(|((a, b), enough)| a.max(b) <= *enough)
    }

    fn evaluate(&mut self, positions: &[DVec3]) -> Trial {
        let inertia = 1.0 / (self.length * self.length);
        let Self { start, predicted, forces, .. } = *self;
        let parts = self.parts.par_iter_mut().map(|part| {
            let nodes = part.nodes.clone();
            let [elastic, viscous] = part.assembly.evaluate(&positions[nodes.clone()]);
            part.strain_energy = elastic;
            let lag: Vec<DVec3> =
                nodes.clone().map(|at| (positions[at] - predicted[at]) * inertia).collect();
            let gradient = part.assembly.model.pattern.scale(&part.assembly.model.mass, &lag);
            let kinetic = dot(&gradient, &lag) / inertia;
            let work: f64 = nodes.map(|at| forces[at].dot(positions[at] - start[at])).sum();
            let enough = TOLERANCE * TOLERANCE * kinetic + part.least_energy(inertia);
            (kinetic / 2.0 + elastic + viscous - work, gradient, enough)
        });
        let mut trial = Trial { energy: 0.0, gradient: Vec::new(), enough: Vec::new() };
        for (energy, gradient, enough) in parts.collect::<Vec<_>>() {
            trial.energy += energy;
            trial.gradient.extend(gradient);
            trial.enough.push(enough);
        }
        trial
    }

    /// The force that is left over on each free unknown, and [`Outcome::support`].
    fn residual(&self, trial: &Trial) -> (Vec<DVec3>, Vec<DVec3>) {
        let mut gradient = trial.gradient.clone();
        self.parts
            .iter()
            .for_each(|part| part.assembly.add_energy_gradient(&mut gradient[part.nodes.clone()]));
        let mut support = vec![DVec3::ZERO; gradient.len()];
        for contact in self.contacts.iter() {
            contact
                .linearised
                .inspect(|linearised| contact.scatter(linearised.force, &mut support));
        }
        for (node, (gradient, support)) in gradient.iter_mut().zip(&mut support).enumerate() {
            let left = self.forces[node] + *support - *gradient;
            *gradient = left * self.free[node];
            *support += *gradient - left;
        }
        (gradient, support)
    }

    /// Returns the product of `residual` and `out`, and each solid's error.
    fn precondition(&self, residual: &[DVec3], out: &mut [DVec3]) -> (f64, Vec<f64>) {
        let shares = Part::split(self.parts, out).into_par_iter().map(|(part, out)| {
            let residual = &residual[part.nodes.clone()];
            let bound = part.system.precondition(residual, out);
            let product = dot(residual, out);
            (product, product * bound)
        });
        let (products, errors): (Vec<f64>, _) = shares.unzip();
        (products.iter().sum(), errors)
    }

    fn solve_linear(
        &mut self,
        mut residual: Vec<DVec3>,
        enough: &[f64],
        count: &mut usize,
    ) -> Result<Vec<DVec3>, Indefinite> {
        let mut diagonal = vec![DMat3::ZERO; residual.len()];
        let closed = self
            .contacts
            .iter()
            .filter_map(|contact| Some((contact, contact.linearised?.stiffness)));
        let closed: Vec<(&Contact, DMat3)> = closed.collect();
        for (contact, stiffness) in &closed {
            for &(node, weight) in &contact.terms {
                diagonal[node as usize] += *stiffness * (weight * weight);
            }
        }
        let [mut step, mut preconditioned, mut direction, mut image] =
            [(); 4].map(|()| vec![DVec3::ZERO; residual.len()]);
        let (mut restart, mut last, mut goals) = (true, 0.0, Vec::new());
        for iteration in 0..MOST_LINEAR_ITERATIONS {
            if restart {
                par::finish_all(self.parts.par_iter_mut().map(|part| {
                    let nodes = part.nodes.clone();
                    part.system.prepare(&part.assembly, &self.free[nodes.clone()], &diagonal[nodes])
                }))?;
            }
            let (product, errors) = self.precondition(&residual, &mut preconditioned);
            if restart {
                let floor =
                    FORCING * FORCING * errors.iter().sum::<f64>() / enough.iter().sum::<f64>();
                goals = enough.iter().map(|enough| enough * floor.max(0.25)).collect();
            }
            let unsolved = |part: usize| errors[part] > goals[part];
            if product <= 0.0 || (iteration > 0 && !(0..errors.len()).any(unsolved)) {
                break;
            }
            let kept = if restart { 0.0 } else { product / last };
            direction
                .iter_mut()
                .zip(&preconditioned)
                .for_each(|(old, new)| *old = new + *old * kept);
            Part::split(self.parts, &mut image).into_par_iter().for_each(|(part, image)| {
                let pattern = &part.assembly.model.pattern;
                pattern.multiply(&part.system.blocks, &direction[part.nodes.clone()], image);
            });
            for (contact, stiffness) in &closed {
                contact.scatter(*stiffness * contact.gather(|node| direction[node]), &mut image);
            }
            image.iter_mut().zip(self.free).for_each(|(image, free)| *image *= free);
            let curvature = dot(&direction, &image);
            if curvature.is_nan() || curvature <= 0.0 {
                return Err(Indefinite);
            }
            add_scaled(&mut step, product / curvature, &direction);
            add_scaled(&mut residual, -product / curvature, &image);
            let charged = self.parts.iter_mut().enumerate().filter(|(part, _)| unsolved(*part));
            restart = charged.fold(false, |spent, (_, part)| part.system.charge() | spent);
            (last, *count) = (product, *count + 1);
        }
        Ok(step)
    }

    /// Backtracking line search: halves the step until the energy does not rise. Returns the
    /// fraction taken, or 0.
    fn search(
        &mut self,
        positions: &mut Vec<DVec3>,
        mut step: Vec<DVec3>,
        from: &Trial,
    ) -> (Trial, f64) {
        let inertia = |part: &Part| {
            part.is_loose
                .then(|| Inertia::new(&part.assembly.model, &positions[part.nodes.clone()]))
        };
        let inertias: Vec<Option<Inertia>> = self.parts.iter().map(inertia).collect();
        let (limit, mut share) = (from.energy + 0.1 * from.enough.iter().sum::<f64>(), 1.0);
        for _ in 0..MOST_HALVINGS {
            let mut moved = positions.clone();
            for ((part, moved), inertia) in
                Part::split(self.parts, &mut moved).into_iter().zip(&inertias)
            {
                match inertia {
                    Some(inertia) => {
                        inertia.carry(&part.assembly.model, moved, &step[part.nodes.clone()], 1.0)
                    }
                    None => add_scaled(moved, 1.0, &step[part.nodes.clone()]),
                }
            }
            let trial = self.evaluate(&moved);
            let contacts = self.contacts.iter().filter_map(|contact| {
                Some(contact.linearised?.energy(contact.motion(self.start, &moved, self.share)))
            });
            if trial.energy + contacts.sum::<f64>() <= limit + 1e-12 * limit.abs() {
                *positions = moved;
                return (trial, share);
            }
            step.iter_mut().for_each(|step| *step /= 2.0);
            share /= 2.0;
        }
        (self.evaluate(positions), 0.0)
    }
}
