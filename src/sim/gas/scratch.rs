//! A pool of temporary fields. Fresh memory would cost a page fault every two blocks.

use rayon::prelude::*;

use crate::grid::{Block, Field};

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

    /// Makes `new` the value of `field`, and keeps the old memory.
    pub fn replace(&mut self, field: &mut Field, new: Field) {
        self.0.push(std::mem::replace(field, new));
    }
}
