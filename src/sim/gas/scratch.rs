//! A pool of temporary fields. Fresh memory would cost a page fault every two blocks.

use rayon::prelude::*;

use crate::grid::{Block, Field, Topology};

#[derive(Default)]
pub struct Scratch(Vec<Field>);

impl Scratch {
    /// Fields of `blocks` blocks with stale values: write each before reading it.
    pub fn take<const N: usize>(&mut self, blocks: usize) -> [Field; N] {
        std::array::from_fn(|_| {
            let mut field = self.0.pop().unwrap_or_default();
            if field.capacity() < blocks {
                // Growing in place would copy values that nobody wants.
                field = Vec::with_capacity(blocks + blocks / 2);
            }
            field.truncate(blocks);
            field.par_extend(rayon::iter::repeat_n(Block::ZERO, blocks - field.len()));
            field
        })
    }

    pub fn give(&mut self, fields: impl IntoIterator<Item = Field>) {
        self.0.extend(fields);
    }

    /// The field filtered by 1-2-1 along each axis, so many times.
    pub fn smoothed(&mut self, topology: &Topology, mut field: Field, passes: usize) -> Field {
        for axis in (0..3).cycle().take(3 * passes) {
            let [mut next] = self.take(topology.len());
            let blocks = next.par_iter_mut().enumerate();
            blocks.for_each(|(block, next)| topology.smooth_along(&field, block, axis, next));
            self.replace(&mut field, next);
        }
        field
    }

    /// Makes `new` the value of `field`, and keeps the old memory.
    pub fn replace(&mut self, field: &mut Field, new: Field) {
        self.0.push(std::mem::replace(field, new));
    }
}
