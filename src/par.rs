//! Parallel maps and sums whose results do not depend on the number of threads.

use std::num::NonZeroUsize;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::error::Error;

/// Rayon's own pieces are so few that one thread may be left with all the dear items.
const PIECES_PER_THREAD: usize = 16;

/// `None` gives one thread for each processor.
pub fn pool(threads: Option<NonZeroUsize>) -> Result<ThreadPool, Error> {
    let pool = ThreadPoolBuilder::new().num_threads(threads.map_or(0, usize::from)).build();
    pool.map_err(|cause| {
        Error::failure(format!("cannot start threads: {cause}\n  help: lower --threads"))
    })
}

/// `item(0)`, `item(1)`, ... in order.
pub fn map<T: Send>(count: usize, item: impl Fn(usize) -> T + Sync + Send) -> Vec<T> {
    let piece = count.div_ceil(PIECES_PER_THREAD * rayon::current_num_threads());
    (0..count).into_par_iter().with_max_len(piece).map(item).collect()
}

/// Runs every task, and returns their values or the first one's error. Rayon's own ways stop at an
/// error, and timing then decides which other tasks have run.
pub fn finish_all<T: Send, E: Send>(
    tasks: impl ParallelIterator<Item = Result<T, E>>,
) -> Result<Vec<T>, E> {
    tasks.collect::<Vec<_>>().into_iter().collect()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_stops_no_task_and_the_first_is_returned() {
        let mut ran = [false; 1000];
        let outcome = finish_all(ran.par_iter_mut().enumerate().map(|(index, ran)| {
            *ran = true;
            if index % 100 == 7 { Err(index) } else { Ok(()) }
        }));
        assert_eq!((outcome, ran), (Err(7), [true; 1000]));
    }
}
