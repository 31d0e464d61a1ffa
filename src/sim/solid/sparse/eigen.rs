//! The lowest modes of K x = λ M x, by block Lanczos on K⁻¹M with full reorthogonalisation.

use glam::DVec3;
use rayon::prelude::*;

use super::{CHUNK, Dissection, Factor, add_scaled, dot};
use crate::math::random::Random;

/// Vectors solved for in one pass over the factor. It bounds how often a frequency may repeat.
const BLOCK: usize = 8;
/// A vector that shrinks this much in orthogonalisation holds nothing new.
const DEPENDENT: f64 = 1e-11;

/// Vectors that are orthonormal under the mass, and the mass times each.
struct Basis<M> {
    mass: M,
    vectors: Vec<Vec<DVec3>>,
    weighted: Vec<Vec<DVec3>>,
}

impl<M: Fn(&[DVec3]) -> Vec<DVec3>> Basis<M> {
    /// Adds what is new in a vector, and returns its coordinates.
    fn add(&mut self, mut vector: Vec<DVec3>) -> Vec<f64> {
        let mut coordinates = vec![0.0; self.vectors.len()];
        for _ in 0..2 {
            let shares: Vec<f64> = self.weighted.par_iter().map(|w| dot(w, &vector)).collect();
            vector.par_chunks_mut(CHUNK).enumerate().for_each(|(chunk, part)| {
                for (share, other) in shares.iter().zip(&self.vectors) {
                    add_scaled(part, -share, &other[chunk * CHUNK..]);
                }
            });
            coordinates.iter_mut().zip(shares).for_each(|(sum, share)| *sum += share);
        }
        let weighted = (self.mass)(&vector);
        let length = dot(&weighted, &vector).sqrt();
        if length > DEPENDENT * coordinates.iter().map(|share| share * share).sum::<f64>().sqrt() {
            self.vectors.push(vector.iter().map(|value| value / length).collect());
            self.weighted.push(weighted.iter().map(|value| value / length).collect());
            coordinates.push(length);
        }
        coordinates
    }
}

/// Up to `count` eigenvalues, rising, with shapes of unit modal mass. `factor` is K's, `mass`
/// multiplies by M within the `free` unknowns, and the shapes in `known` are left out.
/// An eigenvalue's relative error is about the square of `tolerance`.
pub fn lowest_modes(
    (factor, plan): (&Factor, &Dissection),
    mass: impl Fn(&[DVec3]) -> Vec<DVec3>,
    free: &[DVec3],
    known: Vec<Vec<DVec3>>,
    count: usize,
    tolerance: f64,
) -> Vec<(f64, Vec<DVec3>)> {
    let mut basis = Basis { mass, vectors: Vec::new(), weighted: Vec::new() };
    known.into_iter().for_each(|shape| drop(basis.add(shape)));
    let first = basis.vectors.len();
    let mut random = Random::keyed(&[]);
    for _ in 0..BLOCK {
        let mut noise = || f64::from(random.unit()) - 0.5;
        basis.add(free.iter().map(|free| free * DVec3::new(noise(), noise(), noise())).collect());
    }
    // The coordinates of K⁻¹M times each vector after the known ones.
    let mut images: Vec<Vec<f64>> = Vec::new();
    loop {
        let mut block = basis.weighted[first + images.len()..].to_vec();
        factor
            .solve::<BLOCK>(plan, &mut block.iter_mut().map(Vec::as_mut_slice).collect::<Vec<_>>());
        images.extend(block.into_iter().map(|image| basis.add(image).split_off(first)));

        let (size, all) = (images.len(), basis.vectors.len() - first);
        let entry = |row: usize, column: usize| images[column].get(row).copied().unwrap_or(0.0);
        let row = |row: usize| (0..size).map(|at| entry(row.max(at), row.min(at))).collect();
        let mut pairs = symmetric_eigen((0..size).map(row).collect());
        pairs.reverse();
        pairs.truncate(count);
        let converged = |(value, shares): &(f64, Vec<f64>)| {
            let beyond = |row| (0..size).map(|at| entry(row, at) * shares[at]).sum::<f64>();
            (size..all).map(|row| beyond(row) * beyond(row)).sum::<f64>().sqrt() < tolerance * value
        };
        if size == all || (size >= count && pairs.iter().all(converged)) {
            let mode = |(value, shares): (f64, Vec<f64>)| {
                let mut shape = vec![DVec3::ZERO; free.len()];
                for (share, vector) in shares.into_iter().zip(&basis.vectors[first..]) {
                    add_scaled(&mut shape, share, vector);
                }
                (1.0 / value, shape)
            };
            return pairs.into_iter().map(mode).collect();
        }
    }
}

/// The rising eigenvalues of a small matrix with their unit vectors, by Jacobi's rotations.
pub fn symmetric_eigen(mut matrix: Vec<Vec<f64>>) -> Vec<(f64, Vec<f64>)> {
    const MOST_SWEEPS: usize = 40;
    let size = matrix.len();
    let unit = |row| (0..size).map(|column| f64::from(row == column)).collect();
    let mut vectors: Vec<Vec<f64>> = (0..size).map(unit).collect();
    for _ in 0..MOST_SWEEPS {
        let mut turned = false;
        for (p, q) in (0..size).flat_map(|q| (0..q).map(move |p| (p, q))) {
            let (a, b, between) = (matrix[p][p], matrix[q][q], matrix[p][q]);
            if between.abs() <= 1e-15 * (a * b).abs().sqrt() {
                continue;
            }
            turned = true;
            let ratio = (b - a) / (2.0 * between);
            let tangent = ratio.signum() / (ratio.abs() + (1.0 + ratio * ratio).sqrt());
            let cosine = 1.0 / (1.0 + tangent * tangent).sqrt();
            let turn = |x: f64, y: f64| (cosine * (x - tangent * y), cosine * (tangent * x + y));
            for rows in [&mut matrix, &mut vectors] {
                let (before, after) = rows.split_at_mut(q);
                before[p].iter_mut().zip(&mut after[0]).for_each(|(x, y)| (*x, *y) = turn(*x, *y));
            }
            matrix.iter_mut().for_each(|row| (row[p], row[q]) = turn(row[p], row[q]));
            (matrix[p][q], matrix[q][p]) = (0.0, 0.0);
        }
        if !turned {
            break;
        }
    }
    let mut pairs: Vec<_> = (0..size).map(|at| matrix[at][at]).zip(vectors).collect();
    pairs.sort_by(|a, b| a.0.total_cmp(&b.0));
    pairs
}
