//! Dense kernels on strips of eight rows. A strip lists its columns in turn, so a product reads
//! both of its operands straight through. Each sum runs in one order at any vector width.

use fearless_simd::f64x8;
use fearless_simd::prelude::*;

use crate::sim::checkpoint::{Archive, Checkpoint};

/// One column of a strip.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub struct Column(pub [f64; 8]);

impl Checkpoint for Column {
    fn checkpoint(&mut self, archive: &mut Archive) {
        self.0.checkpoint(archive);
    }
}

/// A pivot this far below its entry of the matrix is rounding error.
const SINGULAR: f64 = 1e-12;

/// Where each strip of a lower triangle starts, when no strip is longer than `limit` columns.
pub fn strip_start(strip: usize, limit: usize) -> usize {
    let growing = strip.min(limit / 8);
    4 * growing * (growing + 1) + (strip - growing) * limit
}

/// The strips of such a triangle.
pub fn strips_mut(mut columns: &mut [Column], limit: usize) -> Vec<&mut [Column]> {
    let lengths = (1..).map(|strip| (8 * strip).min(limit)).take_while(|&length| length > 0);
    lengths.map_while(|length| columns.split_off_mut(..length)).collect()
}

/// `tile -= a bᵀ`, four columns at a time, which fits the registers of AVX2.
#[inline(always)]
pub fn subtract_product<S: Simd>(simd: S, tile: &mut [Column], a: &[Column], b: &[Column]) {
    for half in [0, 4] {
        let mut sums = [f64x8::splat(simd, 0.0); 4];
        for (a, b) in a.iter().zip(b) {
            let a = f64x8::load_array_ref(simd, &a.0);
            for (column, sum) in sums.iter_mut().enumerate() {
                *sum += a * b.0[half + column];
            }
        }
        for (column, sum) in tile[half..].iter_mut().zip(sums) {
            column.0 = (f64x8::load_array_ref(simd, &column.0) - sum).to_array();
        }
    }
}

/// Turns the first `tiles` tiles of a strip into the factor's, given the finished strips `above`.
#[inline(always)]
pub fn eliminate<S: Simd>(simd: S, strip: &mut [Column], above: &[Column], tiles: usize) {
    for tile in 0..tiles {
        let pivot = &above[strip_start(tile, usize::MAX)..][..8 * (tile + 1)];
        let (done, rest) = strip.split_at_mut(8 * tile);
        subtract_product(simd, rest, done, pivot);
        let diagonal = &pivot[8 * tile..];
        for column in 0..8 {
            let mut value = f64x8::load_array_ref(simd, &rest[column].0);
            for before in 0..column {
                value -= f64x8::load_array_ref(simd, &rest[before].0) * diagonal[before].0[column];
            }
            rest[column].0 = (value * diagonal[column].0[column]).to_array();
        }
    }
}

/// Factors the tile on the diagonal, and keeps the reciprocals of its pivots. `entries` is the
/// matrix's own diagonal there. The error is a row that is not positive.
#[inline(always)]
pub fn factor_diagonal<S: Simd>(
    simd: S,
    strip: &mut [Column],
    entries: &[f64],
) -> Result<(), usize> {
    let (done, tile) = strip.split_at_mut(strip.len() - 8);
    subtract_product(simd, tile, done, done);
    for column in 0..8 {
        let mut value = f64x8::load_array_ref(simd, &tile[column].0);
        for before in &tile[..column] {
            value -= f64x8::load_array_ref(simd, &before.0) * before.0[column];
        }
        let pivot = value.to_array()[column];
        if pivot.is_nan() || pivot <= SINGULAR * entries[column].abs() {
            return Err(column);
        }
        let reciprocal = 1.0 / pivot.sqrt();
        tile[column].0 = (value * reciprocal).to_array();
        tile[column].0[..column].fill(0.0);
        tile[column].0[column] = reciprocal;
    }
    Ok(())
}

/// Solves L y = b for `N` right-hand sides in the first `pivots` rows, and updates the others.
#[inline(always)]
pub fn forward<S: Simd, const N: usize>(
    simd: S,
    factor: &[Column],
    pivots: usize,
    values: &mut [[f64; N]],
) {
    for strip in 0..values.len() / 8 {
        let (columns, known) = (&factor[strip_start(strip, pivots)..], pivots.min(8 * strip));
        let mut sums = [f64x8::splat(simd, 0.0); N];
        for (column, value) in columns.iter().zip(&values[..known]) {
            let column = f64x8::load_array_ref(simd, &column.0);
            for side in 0..N {
                sums[side] += column * value[side];
            }
        }
        let rows = &mut values[8 * strip..][..8];
        for (side, sum) in sums.into_iter().enumerate() {
            rows.iter_mut().zip(sum.to_array()).for_each(|(row, sum)| row[side] -= sum);
        }
        for (row, column) in columns[known..].iter().take(8.min(pivots - known)).enumerate() {
            let value = rows[row].map(|value| value * column.0[row]);
            rows[row] = value;
            for (later, entry) in rows.iter_mut().zip(column.0).skip(row + 1) {
                (0..N).for_each(|side| later[side] -= entry * value[side]);
            }
        }
    }
}

/// Solves Lᵀ x = y in the first `pivots` rows, given x in the others.
#[inline(always)]
pub fn backward<S: Simd, const N: usize>(
    simd: S,
    factor: &[Column],
    pivots: usize,
    values: &mut [[f64; N]],
) {
    let strips = values.len() / 8;
    for tile in (0..pivots / 8).rev() {
        let mut sums = [[0.0; N]; 8];
        for side in 0..N {
            let mut lanes = [f64x8::splat(simd, 0.0); 8];
            for strip in tile + 1..strips {
                let rows = &values[8 * strip..][..8];
                let known = f64x8::load_array(simd, std::array::from_fn(|row| rows[row][side]));
                let columns = &factor[strip_start(strip, pivots) + 8 * tile..][..8];
                for (lanes, column) in lanes.iter_mut().zip(columns) {
                    *lanes += f64x8::load_array_ref(simd, &column.0) * known;
                }
            }
            for (sum, lanes) in sums.iter_mut().zip(lanes) {
                sum[side] = lanes.to_array().iter().sum();
            }
        }
        let columns = &factor[strip_start(tile, pivots) + 8 * tile..][..8];
        let rows = &mut values[8 * tile..][..8];
        for row in (0..8).rev() {
            for side in 0..N {
                let later: f64 = (row + 1..8).map(|at| columns[row].0[at] * rows[at][side]).sum();
                rows[row][side] = (rows[row][side] - sums[row][side] - later) * columns[row].0[row];
            }
        }
    }
}
