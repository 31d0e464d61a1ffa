//! A solid at rest: its mesh, its mass, and how the entries of its matrices are put together.

use std::sync::Arc;

use glam::{DMat3, DVec3};
use rayon::prelude::*;

use super::element::{Quadrature, mass_share, outer, square, trace};
use super::skin::Skin;
use super::sparse::{CHUNK, Lists};
use super::supports::Supports;
use crate::error::Result;
use crate::geom::{Facet, MeshTree, Shape, Tets};
use crate::scene::Document;
use crate::scene::solid::{Mass, Solid, Substance};
use crate::simd::wide;

pub struct Model {
    pub name: String,
    pub settings: Solid,
    pub substance: Substance,
    /// In world space.
    pub tets: Tets,
    pub boundary: Vec<Facet>,
    pub supports: Supports,
    pub skin: Option<Skin>,
    pub quadrature: Quadrature,
    /// For each node, its indices in `tets.members`.
    pub incidence: Lists,
    /// The sparsity pattern: for each node, the sorted nodes that share an element with it.
    /// Matrices have a 3 × 3 block for each.
    pub pattern: Lists,
    /// For each item of `incidence`, where its element's nodes are in that node's row.
    slots: Vec<u32>,
    /// The mass matrix, over `pattern`.
    pub mass: Vec<f64>,
    /// The lumped mass of each node, in kg. It is positive whichever mass matrix is used.
    pub lumped_masses: Vec<f64>,
    /// The sums of the mass matrix's rows, which turn velocities into momentum.
    pub weights: Vec<f64>,
    /// Where each node's own block is in a matrix.
    pub diagonals: Vec<usize>,
}

impl Model {
    /// `tets` is in the solid's own frame.
    pub fn new(name: &str, settings: &Solid, tets: Tets, document: &Document) -> Result<Self> {
        let width = settings.element_width();
        let (mut tets, pose) = (tets.with_width(width), settings.pose());
        tets.nodes.iter_mut().for_each(|node| *node = pose.world_point(*node));
        let quadrature = Quadrature::new(&tets).map_err(|element| {
            let place = tets.corners(element).iter().sum::<DVec3>() / 4.0;
            document.error(
                &["solid", name, if settings.mesh.is_some() { "mesh" } else { "element_size" }],
                &format!("the element at {place:.4} is flat, or its curved edges fold it over"),
                "use smaller elements there, or order = 1",
            )
        })?;
        let boundary = tets.boundary();
        let supports = Supports::new(name, settings, &tets, &boundary, document)?;
        let incidence = Lists::places_of(&tets.members, tets.nodes.len());
        let rows = crate::par::map(tets.nodes.len(), |node| {
            let elements = incidence.of(node).iter().map(|&place| place as usize / width);
            let others = elements.flat_map(|element| tets.element(element));
            let mut row: Vec<u32> = others.clone().copied().collect();
            row.sort_unstable();
            row.dedup();
            let slots: Vec<u32> = others.map(|a| row.partition_point(|b| b < a) as u32).collect();
            (row, slots)
        });
        let (mut pattern, mut slots) = (Lists::default(), Vec::new());
        for (row, row_slots) in rows {
            pattern.push(row);
            slots.extend(row_slots);
        }
        let diagonal = |node: usize| {
            let before = pattern.of(node).partition_point(|&other| (other as usize) < node);
            pattern.range(node).start + before
        };
        let mut model = Self {
            name: name.into(),
            substance: settings.substance(),
            settings: settings.clone(),
            mass: Vec::new(),
            lumped_masses: Vec::new(),
            weights: Vec::new(),
            diagonals: (0..pattern.len()).map(diagonal).collect(),
            tets,
            boundary,
            supports,
            skin: None,
            quadrature,
            incidence,
            pattern,
            slots,
        };
        model.mass = model.mass_matrix(settings.mass);
        let lumped = model.mass_matrix(Mass::Lumped);
        model.lumped_masses = model.diagonals.iter().map(|&place| lumped[place]).collect();
        let row_sum = |node| model.mass[model.pattern.range(node)].iter().sum();
        model.weights = (0..model.nodes()).map(row_sum).collect();
        let surface = settings.rider().map(|shape| match shape {
            Shape::Mesh(tree) => tree.clone(),
            _ => Arc::new(MeshTree::new(shape.to_mesh())),
        });
        model.skin = surface.map(|surface| Skin::new(&model, surface));
        Ok(model)
    }

    pub fn nodes(&self) -> usize {
        self.tets.nodes.len()
    }

    pub fn volume(&self) -> f64 {
        self.quadrature.volumes.iter().sum()
    }

    /// The elements of a node, each with the node's place in it and its nodes' slots in the row.
    #[inline(always)]
    pub fn around(&self, node: usize) -> impl Iterator<Item = (usize, usize, &[u32])> {
        let width = self.tets.width;
        self.incidence.range(node).map(move |item| {
            let place = self.incidence.items[item] as usize;
            let element = if width == 4 { place / 4 } else { place / 10 };
            (element, place - element * width, &self.slots[item * width..][..width])
        })
    }

    fn mass_matrix(&self, kind: Mass) -> Vec<f64> {
        let mut matrix = vec![0.0; self.pattern.items.len()];
        self.pattern.fill(&mut matrix, |node, row| {
            for (element, own, slots) in self.around(node) {
                let mass = self.substance.density * self.quadrature.element_volume(element);
                for (other, &slot) in slots.iter().enumerate() {
                    row[slot as usize] += mass * mass_share(kind, slots.len(), own, other);
                }
            }
        });
        matrix
    }

    /// Lamé's λ and μ.
    pub fn lame(&self) -> [f64; 2] {
        let Substance { young, poisson, .. } = self.substance;
        let shear = young / (2.0 * (1.0 + poisson));
        [2.0 * shear * poisson / (1.0 - 2.0 * poisson), shear]
    }

    /// The stiffness matrix for small strains.
    pub fn stiffness(&self) -> Vec<DMat3> {
        let ([lambda, mu], quadrature) = (self.lame(), &self.quadrature);
        let mut blocks = vec![DMat3::ZERO; self.pattern.items.len()];
        self.pattern.fill(&mut blocks, |node, row| {
            wide!({
                for (element, own, slots) in self.around(node) {
                    for point in quadrature.points_of(element) {
                        let gradients = quadrature.gradients_at(point, slots.len());
                        let weighted = gradients[own] * quadrature.volumes[point];
                        for (&other, &slot) in gradients.iter().zip(slots) {
                            row[slot as usize] += outer(weighted, other);
                        }
                    }
                }
                for block in row.iter_mut() {
                    *block =
                        *block * lambda + (block.transpose() + DMat3::IDENTITY * trace(block)) * mu;
                }
            });
        });
        blocks
    }

    /// A tensor at each node: the mean, by volume, of what its elements' points extrapolate to.
    pub fn at_nodes(&self, at_points: &[DMat3]) -> Vec<DMat3> {
        let mean = |node| {
            let (mut sum, mut total) = (DMat3::ZERO, 0.0);
            for (element, own, _) in self.around(node) {
                let volume = self.quadrature.element_volume(element);
                for (index, stress) in
                    at_points[self.quadrature.points_of(element)].iter().enumerate()
                {
                    sum += *stress * (volume * self.quadrature.extrapolation(index, own));
                }
                total += volume;
            }
            sum / total
        };
        (0..self.nodes()).into_par_iter().with_min_len(CHUNK).map(mean).collect()
    }
}

pub fn von_mises(stress: &DMat3) -> f64 {
    (1.5 * square(&(*stress - DMat3::IDENTITY * (trace(stress) / 3.0)))).sqrt()
}
