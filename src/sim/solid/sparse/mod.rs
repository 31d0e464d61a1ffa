//! Sparse symmetric matrices of 3 × 3 blocks: their pattern, factors and lowest modes.

mod cholesky;
mod dense;
mod dissect;
mod eigen;
#[cfg(test)]
mod tests;

use std::ops::Range;

use glam::{DMat3, DVec3};
use rayon::prelude::*;

use crate::par;
use crate::simd::wide;
pub use cholesky::Factor;
pub use dissect::Dissection;
pub use eigen::{lowest_modes, symmetric_eigen};

/// Nodes in one task. Sums are grouped by it, so it must not depend on the threads.
pub const CHUNK: usize = 512;

/// A list of indices for each node, in compressed sparse row (CSR) form.
#[derive(Clone)]
pub struct Lists {
    starts: Vec<u32>,
    pub items: Vec<u32>,
}

impl Default for Lists {
    fn default() -> Self {
        Self { starts: vec![0], items: Vec::new() }
    }
}

impl Lists {
    /// For each of `count` keys, the places in `keys` that hold it.
    pub fn places_of(keys: &[u32], count: usize) -> Self {
        let mut starts = vec![0; count + 2];
        keys.iter().for_each(|&key| starts[key as usize + 2] += 1);
        (2..starts.len()).for_each(|key| starts[key] += starts[key - 1]);
        let mut items = vec![0; keys.len()];
        for (place, &key) in (0..).zip(keys) {
            items[starts[key as usize + 1] as usize] = place;
            starts[key as usize + 1] += 1;
        }
        starts.pop();
        Self { starts, items }
    }

    pub fn push(&mut self, list: impl IntoIterator<Item = u32>) {
        self.items.extend(list);
        self.starts.push(self.items.len() as u32);
    }

    pub fn len(&self) -> usize {
        self.starts.len() - 1
    }

    #[inline(always)]
    pub fn range(&self, node: usize) -> Range<usize> {
        self.starts[node] as usize..self.starts[node + 1] as usize
    }

    #[inline(always)]
    pub fn of(&self, node: usize) -> &[u32] {
        &self.items[self.range(node)]
    }

    /// Lets `fill` write each node's share of `values`, which has one for each item.
    pub fn fill<T: Send>(&self, mut values: &mut [T], fill: impl Fn(usize, &mut [T]) + Sync) {
        let rows = (0..self.len()).map(|node| values.split_off_mut(..self.range(node).len()));
        let rows: Vec<&mut [T]> = rows.flatten().collect();
        rows.into_par_iter().enumerate().with_min_len(64).for_each(|(node, row)| fill(node, row));
    }

    /// With these lists as the columns of each row: a matrix of blocks times a vector.
    pub fn multiply(&self, blocks: &[DMat3], vector: &[DVec3], product: &mut [DVec3]) {
        product.par_chunks_mut(CHUNK).enumerate().for_each(|(chunk, product)| {
            wide!(for (node, product) in (chunk * CHUNK..).zip(product.iter_mut()) {
                *product = DVec3::ZERO;
                for (block, &column) in blocks[self.range(node)].iter().zip(self.of(node)) {
                    *product += *block * vector[column as usize];
                }
            });
        });
    }

    /// The same for a matrix whose blocks are multiples of the identity.
    pub fn scale(&self, factors: &[f64], vector: &[DVec3]) -> Vec<DVec3> {
        let row = |node| {
            let terms = factors[self.range(node)].iter().zip(self.of(node));
            terms.map(|(factor, &column)| factor * vector[column as usize]).sum()
        };
        (0..self.len()).into_par_iter().with_min_len(CHUNK).map(row).collect()
    }
}

pub fn dot(a: &[DVec3], b: &[DVec3]) -> f64 {
    let part = |(a, b): (&[DVec3], &[DVec3])| {
        a.iter().zip(b).map(|(a, b)| a * b).sum::<DVec3>().element_sum()
    };
    if a.len() < 16 * CHUNK {
        return part((a, b));
    }
    par::sum(a.par_chunks(4 * CHUNK).zip(b.par_chunks(4 * CHUNK)).map(part))
}

/// `target += factor * source`.
pub fn add_scaled(target: &mut [DVec3], factor: f64, source: &[DVec3]) {
    target.iter_mut().zip(source).for_each(|(target, source)| *target += factor * source);
}
