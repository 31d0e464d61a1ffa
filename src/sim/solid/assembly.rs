//! Element assembly: a deforming solid's strain energy, forces and stiffness matrix at given node
//! positions.

use fearless_simd::Simd;
use glam::{DMat3, DVec3};
use rayon::prelude::*;

use super::law::{CRUSHED, Material, Tangent};
use super::model::Model;
use super::sparse::CHUNK;
use super::stretch::Stretch;
use crate::par;
use crate::scene::solid::Law;
use crate::sim::checkpoint::checkpoint;
use crate::simd::wide;

/// Quadrature points in one task.
const BATCH: usize = 512;

pub struct ElementAssembly {
    /// Plastic flow changes the gradients of its shape functions.
    pub model: Model,
    material: Material,
    /// Kelvin-Voigt damping. The viscosity is this modulus, in pascals, times the longer of two
    /// retardation times: the material's own, and one that keeps the coupling with a gas stable.
    modulus: f64,
    retardation: f64,
    pub least_retardation: f64,
    /// The viscosity over the length of the current substep, in pascals.
    drag: f64,

    /// The positions of the last evaluation, if it may have skipped the SVD of some `stretches`. A
    /// skipped one is out of date, but neither it nor the true one is below `CRUSHED`.
    skipped_at: Option<Vec<DVec3>>,

    // At each quadrature point, as of the last evaluation.
    stretches: Vec<Stretch>,
    /// The first Piola-Kirchhoff stress, times the point's volume.
    stresses: Vec<DMat3>,
    tangents: Vec<Tangent>,
    /// The strain that the dashpot pulls towards.
    anchors: Vec<DMat3>,
    /// Equivalent plastic strain.
    plastic_strain: Vec<f64>,
}

checkpoint!(ElementAssembly: least_retardation, skipped_at; fixed stretches, plastic_strain;
skip model, material, modulus, retardation, drag, stresses, tangents, anchors;
then |assembly, archive| {
    if assembly.material.yields() {
        archive.each(&mut assembly.model.quadrature.gradients);
    }
});

impl ElementAssembly {
    /// `lowest` is the angular frequency of the lowest mode, which the damping is given for.
    pub fn new(model: Model, lowest: f64) -> Self {
        let (points, substance) = (model.quadrature.volumes.len(), model.substance);
        // The dashpot has no part for the change of volume. In bending the rest of the strain holds
        // (1 + 2ν²)/(1 + ν) of the energy.
        let modulus = substance.young / (2.0 + 4.0 * substance.poisson * substance.poisson);
        Self {
            material: Material::new(&substance, model.lame()),
            modulus,
            retardation: 2.0 * substance.damping / lowest,
            least_retardation: 0.0,
            drag: 0.0,
            skipped_at: None,
            stretches: vec![Stretch::NONE; points],
            stresses: vec![DMat3::ZERO; points],
            tangents: vec![Tangent::ZERO; points],
            anchors: vec![DMat3::ZERO; points],
            plastic_strain: vec![0.0; points],
            model,
        }
    }

    /// Starts a substep of `length` seconds. The dashpot's reference strains move `share` of the
    /// way to the strain at `positions`.
    pub fn anchor(&mut self, positions: &[DVec3], share: f64, length: f64) {
        let Self { model, material, anchors, .. } = self;
        self.drag = self.modulus * self.retardation.max(self.least_retardation) / length;
        if self.drag > 0.0 {
            anchors.par_iter_mut().enumerate().with_min_len(BATCH).for_each(|(point, anchor)| {
                let strain =
                    material.strain(&model.quadrature.gradient(&model.tets, positions, point));
                *anchor = if share == 1.0 { strain } else { *anchor + (strain - *anchor) * share };
            });
        }
    }

    /// Returns the strain energy and the dashpot's, and keeps what the other methods need.
    pub fn evaluate(&mut self, positions: &[DVec3]) -> [f64; 2] {
        let (mut stretches, mut stresses) =
            (std::mem::take(&mut self.stretches), std::mem::take(&mut self.stresses));
        let batches = stretches.par_chunks_mut(BATCH).zip(stresses.par_chunks_mut(BATCH));
        let energies = par::sums(batches.enumerate().map(|(batch, (stretches, stresses))| {
            wide!(simd => self.evaluate_batch(simd, positions, batch * BATCH, stretches, stresses))
        }));
        (self.stretches, self.stresses) = (stretches, stresses);
        self.skipped_at = (self.material.law == Law::NeoHookean).then(|| positions.to_vec());
        energies
    }

    /// Brings the stretches up to date.
    fn decompose(&mut self) {
        let Some(positions) = self.skipped_at.take() else { return };
        let model = &self.model;
        self.stretches.par_chunks_mut(BATCH).enumerate().for_each(|(batch, stretches)| {
            wide!(simd => for (first, out) in (batch * BATCH..).step_by(8).zip(stretches.chunks_mut(8)) {
                Stretch::of(simd, &gradients(model, &positions, first), out);
            });
        });
    }

    #[inline(always)]
    fn evaluate_batch<S: Simd>(
        &self,
        simd: S,
        positions: &[DVec3],
        first: usize,
        stretches: &mut [Stretch],
        stresses: &mut [DMat3],
    ) -> [f64; 2] {
        let mut energies = [0.0; 2];
        let groups = stretches.chunks_mut(8).zip(stresses.chunks_mut(8));
        for (first, (stretches, stresses)) in (first..).step_by(8).zip(groups) {
            let gradients = gradients(&self.model, positions, first);
            let mut is_decomposed = self.material.law == Law::Linear;
            for (lane, out) in stresses.iter_mut().enumerate() {
                let (point, gradient) = (first + lane, &gradients[lane]);
                let may_skip =
                    self.material.law == Law::NeoHookean && stretches[lane].values.z > CRUSHED;
                let quick = if may_skip { self.material.elastic_at_once(gradient) } else { None };
                let (energy, mut stress) = match quick {
                    Some(found) => found,
                    None => {
                        if !std::mem::replace(&mut is_decomposed, true) {
                            Stretch::of(simd, &gradients, stretches);
                        }
                        self.material.elastic(
                            gradient,
                            &stretches[lane],
                            self.plastic_strain[point],
                        )
                    }
                };
                let volume = self.model.quadrature.volumes[point];
                energies[0] += energy * volume;
                if self.drag > 0.0 {
                    let viscous = self.material.viscous(gradient, &self.anchors[point], self.drag);
                    energies[1] += viscous.0 * volume;
                    stress += viscous.1;
                }
                *out = stress * volume;
            }
        }
        energies
    }

    /// Adds the gradient of those energies, which is minus the force on each node.
    pub fn add_energy_gradient(&self, slope: &mut [DVec3]) {
        let quadrature = &self.model.quadrature;
        slope.par_chunks_mut(CHUNK).enumerate().for_each(|(chunk, slope)| {
            wide!(for (node, slope) in (chunk * CHUNK..).zip(slope.iter_mut()) {
                let mut sum = DVec3::ZERO;
                for (element, own, slots) in self.model.around(node) {
                    for point in quadrature.points_of(element) {
                        sum +=
                            self.stresses[point] * quadrature.gradients[point * slots.len() + own];
                    }
                }
                *slope += sum;
            });
        });
    }

    /// Assembles their Hessian, plus `inertia` times the mass matrix, into `blocks`.
    pub fn assemble(&mut self, inertia: f64, definite: bool, blocks: &mut [DMat3]) {
        self.decompose();
        let Self { model, material, stretches, tangents, plastic_strain, drag, .. } = self;
        let quadrature = &model.quadrature;
        tangents.par_chunks_mut(BATCH).enumerate().for_each(|(batch, tangents)| {
            wide!(for (point, tangent) in (batch * BATCH..).zip(tangents.iter_mut()) {
                let scales = [*drag, quadrature.volumes[point]];
                *tangent = material.tangent(
                    stretches[point].values,
                    plastic_strain[point],
                    scales,
                    definite,
                );
            });
        });
        model.pattern.fill(blocks, |node, row| {
            wide!({
                for (block, mass) in row.iter_mut().zip(&model.mass[model.pattern.range(node)]) {
                    *block = DMat3::from_diagonal(DVec3::splat(inertia * mass));
                }
                for (element, own, slots) in model.around(node) {
                    for point in quadrature.points_of(element) {
                        let (gradients, stretch) =
                            (quadrature.gradients_at(point, slots.len()), &stretches[point]);
                        let [x, y, z] = tangents[point].blocks(stretch, gradients[own]);
                        for (&gradient, &slot) in gradients.iter().zip(slots) {
                            let other = stretch.v.transpose_mul_vec3(gradient);
                            row[slot as usize] += x * other.x + y * other.y + z * other.z;
                        }
                    }
                }
            });
        });
    }

    /// Ends a step, and commits the plastic flow of the last evaluation. Returns whether there was
    /// any.
    pub fn settle(&mut self) -> bool {
        self.decompose();
        let Self { model, material, stretches, plastic_strain, .. } = self;
        if !material.yields() {
            return false;
        }
        let points =
            model.quadrature.gradients.par_chunks_mut(model.tets.width).zip(plastic_strain);
        let flowed = points.zip(stretches).with_min_len(BATCH).filter_map(
            |((gradients, plastic_strain), stretch)| {
                let (kept, strain) = material.settle(stretch, *plastic_strain)?;
                gradients.iter_mut().for_each(|gradient| *gradient = kept * *gradient);
                *plastic_strain += strain;
                Some(())
            },
        );
        flowed.count() > 0
    }

    /// The mean rotation from the rest shape.
    pub fn rotation(&self) -> DMat3 {
        let stride = self.stretches.len().div_ceil(64);
        let sum: DMat3 = self.stretches.iter().step_by(stride).map(Stretch::rotation).sum();
        let mut mean = [Stretch::NONE];
        wide!(simd => Stretch::of(simd, &[sum; 8], &mut mean));
        mean[0].rotation()
    }

    /// The least stretch in an element, which is negative if it is inside out.
    pub fn least_stretch(&self, element: usize) -> f64 {
        let points = &self.stretches[self.model.quadrature.points_of(element)];
        points.iter().map(|stretch| stretch.values.z).fold(f64::INFINITY, f64::min)
    }

    pub fn inverted(&self) -> usize {
        (0..self.model.tets.len()).filter(|&element| self.least_stretch(element) <= 0.0).count()
    }

    pub fn peak_plastic_strain(&self) -> f64 {
        self.plastic_strain.iter().copied().fold(0.0, f64::max)
    }

    /// The stress at the nodes, after [`Self::settle`]. `positions` must be those of the last
    /// evaluation.
    pub fn stress(&self, positions: &[DVec3]) -> Vec<DMat3> {
        let Model { quadrature, tets, .. } = &self.model;
        self.model.at_nodes(&par::map(self.stretches.len(), |point| {
            let gradient = quadrature.gradient(tets, positions, point);
            self.material.true_stress(&gradient, &self.stretches[point], self.plastic_strain[point])
        }))
    }

    pub fn volume(&self) -> f64 {
        let points = self.stretches.iter().zip(&self.model.quadrature.volumes);
        points.map(|(stretch, volume)| stretch.values.element_product() * volume).sum()
    }
}

/// The deformation gradients at eight quadrature points from `first`, or at as many as are left.
#[inline(always)]
fn gradients(model: &Model, positions: &[DVec3], first: usize) -> [DMat3; 8] {
    let mut gradients = [DMat3::IDENTITY; 8];
    for (point, gradient) in (first..model.quadrature.volumes.len()).zip(&mut gradients) {
        *gradient = model.quadrature.gradient(&model.tets, positions, point);
    }
    gradients
}
