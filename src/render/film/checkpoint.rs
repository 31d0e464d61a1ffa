//! Keeping the samples of a slow frame, so that it goes on after a kill.

use std::time::Instant;

use bytemuck::Pod;

/// Work is kept if it made its numbers more slowly than this. Writing them then adds under 1 %.
const BYTES_PER_SECOND: f64 = 2e6;

/// Numbered pieces of each pass over the image, which outlive the process.
pub trait Stash: Sync {
    fn recall(&self, pass: u32, each: &mut dyn FnMut(u32, &[u8]));
    fn add(&self, pass: u32, number: u32, bytes: &[u8]);
    /// In place of all the pass's pieces.
    fn replace(&self, pass: u32, number: u32, bytes: &[u8]);
}

/// One pass's part of the stash, if there is one.
#[derive(Clone, Copy, Default)]
pub struct Shelf<'a> {
    pub stash: Option<&'a dyn Stash>,
    pub pass: u32,
}

impl Shelf<'_> {
    pub fn recall<T: Pod>(&self, mut each: impl FnMut(u32, Vec<T>)) {
        let Some(stash) = self.stash else { return };
        stash.recall(self.pass, &mut |number, bytes| {
            each(
                number,
                bytes.chunks_exact(size_of::<T>()).map(bytemuck::pod_read_unaligned).collect(),
            );
        });
    }

    /// Whether so many bytes are worth keeping for work that began then.
    pub fn wants(&self, bytes: usize, began: Instant) -> bool {
        self.stash.is_some() && began.elapsed().as_secs_f64() * BYTES_PER_SECOND > bytes as f64
    }

    pub fn add<T: Pod>(&self, number: u32, values: &[T]) {
        self.stash.inspect(|stash| stash.add(self.pass, number, bytemuck::cast_slice(values)));
    }

    pub fn replace<T: Pod>(&self, number: u32, values: &[T]) {
        self.stash.inspect(|stash| stash.replace(self.pass, number, bytemuck::cast_slice(values)));
    }
}
