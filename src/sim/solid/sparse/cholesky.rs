//! Multifrontal Cholesky factors (Duff and Reid 1983). Subtrees and strips run in parallel, and
//! each number has one writer, so the bits do not depend on the threads.

use glam::{DMat3, DVec3};
use rayon::prelude::*;

use super::dense::{self, Column, strip_start, strips_mut};
use super::dissect::Front;
use super::{Dissection, Lists};
use crate::sim::checkpoint::checkpoint;
use crate::simd::wide;

/// Subtrees with fewer nodes are not worth a task of their own.
const SMALL: usize = 200;

/// One front's columns of L, and its children's.
#[derive(Default)]
pub struct Factor {
    columns: Vec<Column>,
    children: Option<Box<[Factor; 2]>>,
}

checkpoint!(Factor: columns, children);

struct Source<'a> {
    plan: &'a Dissection,
    pattern: &'a Lists,
    free: &'a [DVec3],
    block: &'a (dyn Fn(usize, usize) -> DMat3 + Sync),
}

fn join<T: Send>(
    front: &Front,
    a: impl FnOnce() -> T + Send,
    b: impl FnOnce() -> T + Send,
) -> [T; 2] {
    if front.size < SMALL { [a(), b()] } else { rayon::join(a, b).into() }
}

impl Factor {
    /// `block` gives the entry of a node and a place in `pattern`. Unknowns whose `free` is 0 lose
    /// their rows and columns. The error is a node at which the matrix is not positive definite.
    pub fn new(
        plan: &Dissection,
        pattern: &Lists,
        free: &[DVec3],
        block: impl Fn(usize, usize) -> DMat3 + Sync,
    ) -> Result<Self, usize> {
        Source { plan, pattern, free, block: &block }.factor(&plan.root).map(|(factor, _)| factor)
    }

    /// Replaces up to `N` right-hand sides with their solutions.
    pub fn solve<const N: usize>(&self, plan: &Dissection, sides: &mut [&mut [DVec3]]) {
        let mut values = vec![[0.0; N]; 3 * plan.order.len()];
        for (side, vector) in sides.iter().enumerate() {
            for (rows, &node) in values.chunks_mut(3).zip(&plan.order) {
                (0..3).for_each(|axis| rows[axis][side] = vector[node as usize][axis]);
            }
        }
        self.forward(&plan.root, &mut values);
        self.backward(&plan.root, &mut values, &[]);
        for (side, vector) in sides.iter_mut().enumerate() {
            for (rows, &node) in values.chunks(3).zip(&plan.order) {
                vector[node as usize] = DVec3::new(rows[0][side], rows[1][side], rows[2][side]);
            }
        }
    }

    /// `values` are the subtree's. Returns what it adds to its border.
    fn forward<const N: usize>(&self, front: &Front, values: &mut [[f64; N]]) -> Vec<[f64; N]> {
        let (below, own) = values.split_at_mut(3 * (front.size - front.own.len()));
        let mut local = rows_of(front, own);
        if let (Some(factors), Some(fronts)) = (&self.children, &front.children) {
            let (left, right) = below.split_at_mut(3 * fronts[0].size);
            let updates = join(
                front,
                || factors[0].forward(&fronts[0], left),
                || factors[1].forward(&fronts[1], right),
            );
            for (child, update) in fronts.iter().zip(updates) {
                for (&place, value) in child.places.iter().zip(update) {
                    (0..N).for_each(|side| local[place as usize][side] += value[side]);
                }
            }
        }
        wide!(simd => dense::forward(simd, &self.columns, front.pivots(), &mut local));
        own.copy_from_slice(&local[..own.len()]);
        local.split_off(front.pivots())
    }

    fn backward<const N: usize>(
        &self,
        front: &Front,
        values: &mut [[f64; N]],
        parent: &[[f64; N]],
    ) {
        let (below, own) = values.split_at_mut(3 * (front.size - front.own.len()));
        let mut local = rows_of(front, own);
        for (row, &place) in local[front.pivots()..].iter_mut().zip(&front.places) {
            *row = parent[place as usize];
        }
        wide!(simd => dense::backward(simd, &self.columns, front.pivots(), &mut local));
        own.copy_from_slice(&local[..own.len()]);
        if let (Some(factors), Some(fronts)) = (&self.children, &front.children) {
            let (left, right) = below.split_at_mut(3 * fronts[0].size);
            join(
                front,
                || factors[0].backward(&fronts[0], left, &local),
                || factors[1].backward(&fronts[1], right, &local),
            );
        }
    }
}

/// A value for each row of a front: its own, and then zeros.
fn rows_of<const N: usize>(front: &Front, own: &[[f64; N]]) -> Vec<[f64; N]> {
    let mut rows = vec![[0.0; N]; front.pivots() + (3 * front.border.len()).next_multiple_of(8)];
    rows[..own.len()].copy_from_slice(own);
    rows
}

impl Source<'_> {
    /// Also returns the lower triangle of what the subtree adds to its border.
    fn factor(&self, front: &Front) -> Result<(Factor, Vec<Column>), usize> {
        let below = match front.children.as_deref() {
            Some([left, right]) => {
                let [left, right] = join(front, || self.factor(left), || self.factor(right));
                Some([left?, right?])
            }
            None => None,
        };
        let (pivots, border) = (front.pivots(), (3 * front.border.len()).div_ceil(8));
        let mut columns = vec![Column::default(); strip_start(pivots / 8 + border, pivots)];
        let mut update = vec![Column::default(); strip_start(border, usize::MAX)];
        let diagonal = self.gather(front, &mut columns);
        let children = below.zip(front.children.as_deref()).map(|([left, right], fronts)| {
            extend_add(&fronts[0].places, &left.1, pivots, &mut columns, &mut update);
            extend_add(&fronts[1].places, &right.1, pivots, &mut columns, &mut update);
            Box::new([left.0, right.0])
        });

        for tile in 0..pivots / 8 {
            let (above, rest) = columns.split_at_mut(strip_start(tile, pivots));
            let strip = &mut rest[..8 * (tile + 1)];
            wide!(simd => {
                dense::eliminate(simd, strip, above, tile);
                dense::factor_diagonal(simd, strip, &diagonal[8 * tile..])
            })
            .map_err(|row| self.plan.order[front.own.start + (8 * tile + row) / 3] as usize)?;
        }
        if pivots > 0 {
            let batch = if front.size < SMALL { usize::MAX } else { 1 };
            let (above, lower) = columns.split_at_mut(strip_start(pivots / 8, pivots));
            lower.par_chunks_mut(pivots).with_min_len(batch).for_each(|strip| {
                wide!(simd => dense::eliminate(simd, strip, above, pivots / 8));
            });
            let strips = strips_mut(&mut update, usize::MAX).into_par_iter();
            strips.zip(lower.par_chunks(pivots)).with_min_len(batch).for_each(|(strip, own)| {
                wide!(simd => for (tile, other) in strip.chunks_mut(8).zip(lower.chunks(pivots)) {
                    dense::subtract_product(simd, tile, own, other);
                });
            });
        }
        Ok((Factor { columns, children }, update))
    }

    /// Writes the matrix's entries in the front's own columns, and returns their diagonal.
    fn gather(&self, front: &Front, columns: &mut [Column]) -> Vec<f64> {
        let pivots = front.pivots();
        let mut diagonal = vec![1.0; pivots];
        for (first, rank) in (0..).step_by(3).zip(front.own.clone()) {
            let node = self.plan.order[rank] as usize;
            for (place, &other) in self.pattern.range(node).zip(self.pattern.of(node)) {
                let other_rank = self.plan.ranks[other as usize];
                if (other_rank as usize) < rank {
                    continue;
                }
                let (block, top) = ((self.block)(node, place), front.row(other_rank));
                for (down, across) in (0..9).map(|entry| (entry / 3, entry % 3)) {
                    let (row, column) = (top + down, first + across);
                    if self.free[node][across] * self.free[other as usize][down] == 0.0 {
                        continue;
                    }
                    let entry = block.col(down)[across];
                    if row == column {
                        diagonal[row] = entry;
                    } else if row > column {
                        columns[strip_start(row / 8, pivots) + column].0[row % 8] = entry;
                    }
                }
            }
        }
        for (row, &entry) in diagonal.iter().enumerate() {
            columns[strip_start(row / 8, pivots) + row].0[row % 8] = entry;
        }
        diagonal
    }
}

/// Adds a child's update to its parent's front, whose first `pivots` columns are kept apart.
fn extend_add(
    places: &[u32],
    child: &[Column],
    pivots: usize,
    columns: &mut [Column],
    update: &mut [Column],
) {
    let split = places.partition_point(|&place| (place as usize) < pivots);
    for (row, &place) in places.iter().enumerate() {
        let source = &child[strip_start(row / 8, usize::MAX)..][..=row];
        let (strip, lane, from) = (place as usize / 8, place as usize % 8, row % 8);
        let target = &mut columns[strip_start(strip, pivots)..];
        for (entry, &column) in source.iter().zip(&places[..split]) {
            target[column as usize].0[lane] += entry.0[from];
        }
        if row >= split {
            let target = &mut update[strip_start(strip - pivots / 8, usize::MAX)..];
            for (entry, &column) in source[split..].iter().zip(&places[split..]) {
                target[column as usize - pivots].0[lane] += entry.0[from];
            }
        }
    }
}
