//! Parallel maps and sums whose results do not depend on the number of threads.

use rayon::prelude::*;

/// `item(0)`, `item(1)`, ... in order.
pub fn map<T: Send>(count: usize, item: impl Fn(usize) -> T + Sync + Send) -> Vec<T> {
    (0..count).into_par_iter().map(item).collect()
}

/// Adds in index order, whichever thread made each term.
pub fn sum(terms: impl IndexedParallelIterator<Item = f64>) -> f64 {
    terms.collect::<Vec<f64>>().iter().sum()
}

/// The greatest of some magnitudes; NaN if any is.
pub fn peak(magnitudes: impl ParallelIterator<Item = f32>) -> f32 {
    f32::from_bits(magnitudes.map(|magnitude| magnitude.abs().to_bits()).max().unwrap_or(0))
}

/// As [`sum`], for several sums at once.
pub fn sums<const N: usize>(terms: impl IndexedParallelIterator<Item = [f64; N]>) -> [f64; N] {
    let terms: Vec<[f64; N]> = terms.collect();
    std::array::from_fn(|part| terms.iter().map(|term| term[part]).sum())
}
