//! One solid's Hessian in Newton's method, and its preconditioner.
//!
//! A soft solid needs only block Jacobi. A stiff one needs a Cholesky factor, which is reused,
//! rotated with the solid, until the extra iterations would have paid for a new one.

use glam::{DMat3, DVec3};

use super::assembly::ElementAssembly;
use super::element::trace;
use super::law::is_definite;
use super::sparse::{Dissection, Factor};
use crate::sim::checkpoint::{Archive, Checkpoint, checkpoint};

/// How many of a factorisation's multiplications take as long as one in a product or a solve.
const DENSE_SPEED: f64 = 4.0;
/// Iterations that even a new factor takes, since it lacks the contacts between nodes.
const FAIR_ITERATIONS: f64 = 2.0;
/// A matrix whose diagonal is at most this many times its inertia may serve this many iterations.
const SOFT: f64 = 30.0;
const LIFETIME: u32 = 6;

/// The matrix turned out not to be positive definite.
pub struct Indefinite;

pub struct System {
    pub blocks: Vec<DMat3>,
    plan: Dissection,
    /// In iterations that use a factor: the cost of making one, and of an iteration without one.
    factor_cost: f64,
    plain_cost: f64,
    /// The mean diagonal over inertia's part of it, which is about the matrix's condition.
    stiffness: f64,
    inertia: f64,
    /// Iterations of Newton's method since it was assembled.
    age: u32,
    preconditioner: Preconditioner,
}

checkpoint!(System: stiffness, inertia, age, preconditioner; fixed blocks;
    skip plan, factor_cost, plain_cost);

enum Preconditioner {
    Diagonal(Vec<DMat3>),
    Factored {
        factor: Factor,
        /// The solid's rotation when it was made, and its turn since.
        made_at: DMat3,
        turn: DMat3,
        /// Iterations beyond the fair ones, in all and in the last solve.
        wasted: f64,
        last: f64,
        /// The inertia and the contacts that it was made with.
        made_with: (f64, Vec<DMat3>),
    },
}

/// A stale factor affects the inexact solves, so it is saved: refactoring on resume would change
/// the bits.
impl Checkpoint for Preconditioner {
    fn checkpoint(&mut self, archive: &mut Archive) {
        let is_factored = archive.transfer(matches!(self, Self::Factored { .. }));
        if archive.is_loading() {
            *self = match is_factored {
                false => Self::Diagonal(Vec::new()),
                true => Self::Factored {
                    factor: Factor::default(),
                    made_at: DMat3::ZERO,
                    turn: DMat3::ZERO,
                    wasted: 0.0,
                    last: 0.0,
                    made_with: Default::default(),
                },
            };
        }
        match self {
            Self::Diagonal(inverses) => inverses.checkpoint(archive),
            Self::Factored { factor, made_at, turn, wasted, last, made_with } => {
                let values: [&mut dyn Checkpoint; 6] =
                    [factor, made_at, turn, wasted, last, made_with];
                values.into_iter().for_each(|value| value.checkpoint(archive));
            }
        }
    }
}

impl System {
    pub fn new(assembly: &ElementAssembly, plan: Dissection) -> Self {
        let blocks = vec![DMat3::ZERO; assembly.model.pattern.items.len()];
        let ([numbers, multiplications], product) = (plan.cost(), 9.0 * blocks.len() as f64);
        let iteration = product + 2.0 * numbers;
        Self {
            factor_cost: (multiplications / DENSE_SPEED + 8.0 * numbers) / iteration,
            plain_cost: product / iteration,
            stiffness: 1.0,
            inertia: 0.0,
            age: 0,
            preconditioner: Preconditioner::Diagonal(Vec::new()),
            blocks,
            plan,
        }
    }

    /// Drops the factor, as when the pins have changed.
    pub fn forget(&mut self) {
        self.preconditioner = Preconditioner::Diagonal(Vec::new());
    }

    /// `inertia` is one over the square of the substep's length. Unless it is `urgent`, a soft
    /// solid keeps its matrix for a while: its inertia outweighs what changes.
    pub fn assemble(
        &mut self,
        assembly: &mut ElementAssembly,
        inertia: f64,
        definite: bool,
        urgent: bool,
    ) {
        self.age += 1;
        let is_alike = (inertia / self.inertia - 1.0).abs() < 1e-3;
        if !urgent && is_alike && self.age < LIFETIME && self.is_soft() {
            return;
        }
        self.age = 0;
        assembly.assemble(inertia, definite, &mut self.blocks);
        self.inertia = inertia;
        let model = &assembly.model;
        let diagonal: f64 = model.diagonals.iter().map(|&place| trace(&self.blocks[place])).sum();
        self.stiffness =
            (diagonal / (3.0 * inertia * model.lumped_masses.iter().sum::<f64>())).max(1.0);
    }

    fn is_soft(&self) -> bool {
        self.stiffness < SOFT
    }

    fn needs_no_factor(&self) -> bool {
        3.0 * self.stiffness.sqrt() * self.plain_cost
            < 2.0 * FAIR_ITERATIONS + self.factor_cost / 2.0
    }

    /// Readies the preconditioner for a solve. `contact` is added to each node's own block.
    pub fn prepare(
        &mut self,
        assembly: &ElementAssembly,
        free: &[DVec3],
        contact: &[DMat3],
    ) -> Result<(), Indefinite> {
        let model = &assembly.model;
        if self.needs_no_factor() {
            let inverse = |node: usize| {
                let (kept, held) =
                    (DMat3::from_diagonal(free[node]), DMat3::from_diagonal(1.0 - free[node]));
                let block =
                    kept * (self.blocks[model.diagonals[node]] + contact[node]) * kept + held;
                is_definite(&block).then(|| block.inverse()).ok_or(Indefinite)
            };
            let inverses = (0..model.nodes()).map(inverse).collect::<Result<_, _>>()?;
            self.preconditioner = Preconditioner::Diagonal(inverses);
            return Ok(());
        }
        // Pins do not turn with the solid.
        let is_free = free.iter().all(|&free| free == DVec3::ONE);
        let rotation = if is_free { assembly.rotation() } else { DMat3::IDENTITY };
        if let Preconditioner::Factored { made_at, turn, wasted, last, made_with, .. } =
            &mut self.preconditioner
            && !is_much_stiffer(
                made_with,
                (self.inertia, contact),
                model.lumped_masses.iter().sum(),
            )
            && *wasted + last.max(0.0) < self.factor_cost
        {
            (*turn, *last) = (rotation * made_at.transpose(), -FAIR_ITERATIONS);
            return Ok(());
        }
        self.forget();
        let block = |node: usize, place: usize| match place == model.diagonals[node] {
            true => self.blocks[place] + contact[node],
            false => self.blocks[place],
        };
        self.preconditioner = Preconditioner::Factored {
            factor: Factor::new(&self.plan, &model.pattern, free, block).or(Err(Indefinite))?,
            made_at: rotation,
            turn: DMat3::IDENTITY,
            wasted: 0.0,
            made_with: (self.inertia, contact.to_vec()),
            last: -FAIR_ITERATIONS,
        };
        Ok(())
    }

    /// Counts an iteration that left this solid unsolved. Returns whether its factor is spent.
    pub fn charge(&mut self) -> bool {
        let Preconditioner::Factored { wasted, last, .. } = &mut self.preconditioner else {
            return false;
        };
        *wasted += f64::from(*last >= 0.0);
        *last += 1.0;
        *wasted >= self.factor_cost
    }

    /// Returns what the product of `residual` and `out` must be multiplied by to bound twice the
    /// energy of the error.
    pub fn precondition(&self, residual: &[DVec3], out: &mut [DVec3]) -> f64 {
        match &self.preconditioner {
            Preconditioner::Diagonal(inverses) => {
                for ((out, inverse), &residual) in out.iter_mut().zip(inverses).zip(residual) {
                    *out = *inverse * residual;
                }
                self.stiffness
            }
            Preconditioner::Factored { factor, turn, .. } => {
                for (out, &residual) in out.iter_mut().zip(residual) {
                    *out = turn.transpose_mul_vec3(residual);
                }
                factor.solve::<1>(&self.plan, &mut [&mut *out]);
                out.iter_mut().for_each(|out| *out = *turn * *out);
                1.0
            }
        }
    }
}

/// Whether an old inertia and old contacts far outweigh the new ones in some direction. A factor
/// that was made with them would hide errors.
fn is_much_stiffer(then: &(f64, Vec<DMat3>), now: (f64, &[DMat3]), mass: f64) -> bool {
    let mut touched = then.1.iter().zip(now.1).filter(|(then, _)| **then != DMat3::ZERO);
    let share = DMat3::IDENTITY * (now.0 * mass / touched.clone().count() as f64);
    then.0 > 4.0 * now.0 || touched.any(|(then, now)| !is_definite(&((*now + share) * 4.0 - *then)))
}
