//! Shape functions, quadrature and mass matrices of linear and quadratic tetrahedra.

use glam::{DMat3, DVec3};
use rayon::prelude::*;

use crate::geom::{EDGES, Tets};
use crate::scene::solid::Mass;

/// The four-point rule is exact to degree 2. Each point has the first of these as its barycentric
/// coordinate for one corner, (5 + 3√5)/20, and the second for the others.
const NEAR: f64 = 0.585_410_196_624_968_5;
const FAR: f64 = (1.0 - NEAR) / 3.0;

/// The points at which elements are sampled: one in a linear element, and four in a quadratic one.
#[derive(Clone)]
pub struct Quadrature {
    pub per_element: usize,
    /// For each point in turn, the gradient of each of its element's shape functions.
    pub gradients: Vec<DVec3>,
    /// The volume that each point stands for.
    pub volumes: Vec<f64>,
}

impl Quadrature {
    /// The error is an element whose curved edges fold it over.
    pub fn new(tets: &Tets) -> Result<Self, usize> {
        let per_element = if tets.width == 4 { 1 } else { 4 };
        let mut gradients = vec![DVec3::ZERO; tets.len() * per_element * tets.width];
        let sample = |(point, gradients): (usize, &mut [DVec3])| {
            let slopes = [DVec3::NEG_ONE, DVec3::X, DVec3::Y, DVec3::Z];
            let share = |corner| if corner == point % 4 { NEAR } else { FAR };
            gradients[..4].copy_from_slice(&slopes);
            if let Some((corners, middles)) = gradients.split_at_mut_checked(4)
                && !middles.is_empty()
            {
                (0..4).for_each(|corner| corners[corner] *= 4.0 * share(corner) - 1.0);
                for (middle, [a, b]) in middles.iter_mut().zip(EDGES) {
                    *middle = 4.0 * (share(a) * slopes[b] + share(b) * slopes[a]);
                }
            }
            let jacobian = gradient(&tets.nodes, tets.element(point / per_element), gradients);
            let inverse = jacobian.inverse().transpose();
            gradients.iter_mut().for_each(|gradient| *gradient = inverse * *gradient);
            jacobian.determinant() / (6 * per_element) as f64
        };
        let volumes: Vec<f64> =
            gradients.par_chunks_mut(tets.width).enumerate().map(sample).collect();
        match volumes.iter().position(|&volume| volume <= 0.0) {
            Some(point) => Err(point / per_element),
            None => Ok(Self { per_element, gradients, volumes }),
        }
    }

    #[inline(always)]
    pub fn gradients_at(&self, point: usize, width: usize) -> &[DVec3] {
        &self.gradients[point * width..][..width]
    }

    #[inline(always)]
    pub fn points_of(&self, element: usize) -> std::ops::Range<usize> {
        element * self.per_element..(element + 1) * self.per_element
    }

    pub fn element_volume(&self, element: usize) -> f64 {
        self.volumes[self.points_of(element)].iter().sum()
    }

    /// The gradient at a point of a field that is given at the nodes.
    #[inline(always)]
    pub fn gradient(&self, tets: &Tets, field: &[DVec3], point: usize) -> DMat3 {
        let element = if self.per_element == 1 { point } else { point / 4 };
        gradient(field, tets.element(element), self.gradients_at(point, tets.width))
    }

    /// How much of the value at an element's `point`-th point goes into that at one of its nodes:
    /// the weights of the linear field through its points.
    pub fn extrapolation(&self, point: usize, node: usize) -> f64 {
        let corner = |corner| (f64::from(corner == point) - FAR) / (NEAR - FAR);
        match node {
            _ if self.per_element == 1 => 1.0,
            0..4 => corner(node),
            _ => EDGES[node - 4].map(corner).iter().sum::<f64>() / 2.0,
        }
    }
}

/// Differences from the first node keep the digits of a solid that is far from the origin.
#[inline(always)]
fn gradient(field: &[DVec3], nodes: &[u32], gradients: &[DVec3]) -> DMat3 {
    let (first, mut sum) = (field[nodes[0] as usize], DMat3::ZERO);
    for (&node, gradient) in nodes[1..].iter().zip(&gradients[1..]) {
        sum += outer(field[node as usize] - first, *gradient);
    }
    sum
}

/// `a bᵀ`.
#[inline(always)]
pub fn outer(a: DVec3, b: DVec3) -> DMat3 {
    DMat3::from_cols(a * b.x, a * b.y, a * b.z)
}

#[inline(always)]
pub fn trace(matrix: &DMat3) -> f64 {
    matrix.x_axis.x + matrix.y_axis.y + matrix.z_axis.z
}

/// The sum of the squares of the entries.
#[inline(always)]
pub fn square(matrix: &DMat3) -> f64 {
    matrix.x_axis.length_squared() + matrix.y_axis.length_squared() + matrix.z_axis.length_squared()
}

/// The shape functions at a point with these barycentric coordinates. Those past `width` are 0.
pub fn shape_functions(shares: [f64; 4], width: usize) -> [f64; 10] {
    std::array::from_fn(|node| match (node, width) {
        (0..4, 4) => shares[node],
        (_, 4) => 0.0,
        (0..4, _) => shares[node] * (2.0 * shares[node] - 1.0),
        _ => 4.0 * shares[EDGES[node - 4][0]] * shares[EDGES[node - 4][1]],
    })
}

/// The block of an element's mass matrix between two of its nodes is this share of its mass times
/// the identity. Lumping scales the diagonal (Hinton, Rock and Zienkiewicz 1976): row sums would
/// give the corners of a quadratic element a negative mass.
pub fn mass_share(kind: Mass, width: usize, a: usize, b: usize) -> f64 {
    let (a, b, same) = (a.min(b), a.max(b), f64::from(a == b));
    match (kind, width) {
        (Mass::Lumped, 4) => same / 4.0,
        (Mass::Lumped, _) => same * if a < 4 { 1.0 / 36.0 } else { 4.0 / 27.0 },
        (Mass::Consistent, 4) => (1.0 + same) / 20.0,
        (Mass::Consistent, _) if b < 4 => (1.0 + 5.0 * same) / 420.0,
        (Mass::Consistent, _) => {
            let ends = EDGES[b - 4];
            if a < 4 {
                return if ends.contains(&a) { -4.0 } else { -6.0 } / 420.0;
            }
            let shared = EDGES[a - 4].iter().filter(|end| ends.contains(end)).count();
            f64::from(8 << shared) / 420.0
        }
    }
}
