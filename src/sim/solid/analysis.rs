//! Linear analyses of a solid at rest: its deflection under load, and its modes of vibration.

use std::f64::consts::TAU;

use glam::{DMat3, DVec3};

use super::element::trace;
use super::model::Model;
use super::sparse::{Dissection, Factor, dot, lowest_modes};
use super::supports::rigid_motions;
use crate::error::{Error, Result};
use crate::par;

/// Numbers in a factor: 32 GB.
const LARGEST_FACTOR: f64 = 4e9;
/// Makes the stiffness of a free solid definite, as a share of its mean diagonal over the mass's.
const SHIFT: f64 = 1e-9;
/// Each is a whole vector to keep and to orthogonalise against.
const MOST_RIGID_MOTIONS: usize = 600;

pub struct Deflection {
    pub displacement: Vec<DVec3>,
    /// The sum of the pins' forces on the solid.
    pub reaction: DVec3,
    pub strain_energy: f64,
}

pub struct Modes {
    /// Motions without strain, which are not listed.
    pub rigid: usize,
    /// Hertz, rising, each with a shape of unit modal mass.
    pub elastic: Vec<(f64, Vec<DVec3>)>,
}

impl Model {
    pub fn dissect(&self) -> Result<Dissection> {
        let plan = Dissection::new(&self.pattern, &self.tets.nodes);
        let [numbers, _] = plan.cost();
        if numbers > LARGEST_FACTOR {
            return Err(Error::input(format!(
                "solving for its {} nodes would take {:.0} GB\n  help: use larger elements, or order = 1 if nothing bends",
                self.nodes(),
                numbers * 8e-9
            )));
        }
        Ok(plan)
    }

    /// Refuses a solid that its pins at that time leave free to move.
    pub fn check_held(&self, time: f64) -> Result<()> {
        let free = self.supports.free(self.nodes(), time);
        let Some(motion) = rigid_motions(&self.tets, &free).next() else { return Ok(()) };
        let node = longest(&motion);
        Err(Error::input(format!(
            "the solid is free to move: nothing holds the node at {:.4} along {:.2}\n  help: add a pin, so that no piece can slide or turn",
            self.tets.nodes[node],
            motion[node].normalize() + 0.0,
        )))
    }

    /// Under its weight, and its loads and pins at that time, which must pass [`Self::check_held`].
    pub fn deflect(&self, plan: &Dissection, gravity: f64, time: f64) -> Result<Deflection> {
        let (rest, free) = (&self.tets.nodes, self.supports.free(self.nodes(), time));
        let stiffness = self.stiffness();
        let factor = Factor::new(plan, &self.pattern, &free, |_, place| stiffness[place])
            .map_err(|node| self.hinge(node))?;

        let mut loads: Vec<DVec3> =
            self.weights.iter().map(|mass| DVec3::NEG_Z * gravity * mass).collect();
        self.supports.push(&self.tets, rest, time, &mut loads);
        let mut displacement = rest.clone();
        self.supports.place(rest, &mut displacement, [time; 2]);
        displacement.iter_mut().zip(rest).for_each(|(moved, rest)| *moved -= rest);

        let mut forces = vec![DVec3::ZERO; rest.len()];
        self.pattern.multiply(&stiffness, &displacement, &mut forces);
        let mut change = par::map(rest.len(), |node| (loads[node] - forces[node]) * free[node]);
        factor.solve::<1>(plan, &mut [&mut change]);
        displacement.iter_mut().zip(change).for_each(|(moved, change)| *moved += change);

        self.pattern.multiply(&stiffness, &displacement, &mut forces);
        let reactions = (0..rest.len()).map(|at| (forces[at] - loads[at]) * (1.0 - free[at]));
        let strain_energy = dot(&forces, &displacement) / 2.0;
        Ok(Deflection { reaction: reactions.sum(), strain_energy, displacement })
    }

    /// With the pins that hold at that time. See [`lowest_modes`] for `tolerance`.
    pub fn modes(
        &self,
        plan: &Dissection,
        count: usize,
        time: f64,
        tolerance: f64,
    ) -> Result<Modes> {
        let (stiffness, free) = (self.stiffness(), self.supports.free(self.nodes(), time));
        let rigid: Vec<_> = rigid_motions(&self.tets, &free).take(MOST_RIGID_MOTIONS + 1).collect();
        if rigid.len() > MOST_RIGID_MOTIONS {
            return Err(Error::input(
                "the mesh falls into over a hundred loose pieces\n  help: merge the nodes that its elements should share",
            ));
        }
        let diagonal = self.diagonals.iter().map(|&place| trace(&stiffness[place]));
        let free_shift =
            SHIFT * diagonal.sum::<f64>() / (3.0 * self.lumped_masses.iter().sum::<f64>());
        let shift = if rigid.is_empty() { 0.0 } else { free_shift };
        let block =
            |_, place: usize| stiffness[place] + DMat3::IDENTITY * (shift * self.mass[place]);
        let factor =
            Factor::new(plan, &self.pattern, &free, block).map_err(|node| self.hinge(node))?;
        drop(stiffness);

        let mass = |vector: &[DVec3]| {
            let mut product = self.pattern.scale(&self.mass, vector);
            product.iter_mut().zip(&free).for_each(|(product, free)| *product *= free);
            product
        };
        let count_rigid = rigid.len();
        let found = lowest_modes((&factor, plan), mass, &free, rigid, count, tolerance);
        let mode = |(value, mut shape): (f64, Vec<DVec3>)| {
            let peak = shape[longest(&shape)];
            let sign = peak[peak.abs().max_position()].signum();
            shape.iter_mut().for_each(|node| *node *= sign);
            ((value - shift).max(0.0).sqrt() / TAU, shape)
        };
        Ok(Modes { rigid: count_rigid, elastic: found.into_iter().map(mode).collect() })
    }

    /// Roughly, with the pins that never stop. For a mechanism, or a solid with nothing free, it
    /// is that of a shear wave across it.
    pub fn lowest_hertz(&self, plan: &Dissection) -> f64 {
        let [low, high] = self.tets.bounds();
        let wave = (self.lame()[1] / self.substance.density).sqrt() / (2.0 * low.distance(high));
        let modes = self.modes(plan, 1, f64::MAX, 0.03).ok();
        let lowest = modes.and_then(|modes| Some(modes.elastic.first()?.0));
        lowest.filter(|&hertz| hertz > 1e-5 * wave).unwrap_or(wave)
    }

    /// At the nodes, for a small displacement.
    pub fn linear_stress(&self, displacement: &[DVec3]) -> Vec<DMat3> {
        let [lambda, mu] = self.lame();
        self.at_nodes(&par::map(self.quadrature.volumes.len(), |point| {
            let gradient = self.quadrature.gradient(&self.tets, displacement, point);
            (gradient + gradient.transpose()) * mu + DMat3::IDENTITY * (lambda * trace(&gradient))
        }))
    }

    fn hinge(&self, node: usize) -> Error {
        Error::input(format!(
            "the solid is free to move: nothing resists the node at {:.4}\n  help: pin any part that hangs by one node or edge, or mesh it again",
            self.tets.nodes[node]
        ))
    }
}

/// The index of the longest vector.
pub fn longest(vectors: &[DVec3]) -> usize {
    let length = |at: &usize| vectors[*at].length_squared();
    (0..vectors.len()).max_by(|a, b| length(a).total_cmp(&length(b))).unwrap_or(0)
}
