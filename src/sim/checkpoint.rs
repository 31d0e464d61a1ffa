//! Checkpoints: saves a world's changing state, and loads it into a world built from the same
//! scene.
//!
//! As in Boost.Serialization, one function does both through an `Archive`, so the two cannot
//! disagree. A new field needs a new [`FORMAT`], and a value for checkpoints that lack it.

use std::collections::BTreeMap;

use glam::{DMat3, DVec3, IVec3, Vec3};

use crate::grid::Block;

/// That of the checkpoints that this release writes.
pub const FORMAT: u32 = 3;
/// Bytes to buffer before they are passed to the sink.
const CHUNK: usize = 1 << 20;

/// A byte stream that is being either written or read.
pub struct Archive<'a>(Direction<'a>, u32);

enum Direction<'a> {
    Saving(Vec<u8>, &'a mut dyn FnMut(&[u8])),
    /// The unread bytes, or `None` after a mismatch.
    Loading(Option<&'a [u8]>),
}

pub trait Checkpoint {
    fn checkpoint(&mut self, archive: &mut Archive);
}

/// Hands the bytes to `sink` in pieces, so that a large world needs no second copy.
pub fn save(value: &mut impl Checkpoint, sink: &mut dyn FnMut(&[u8])) {
    let mut archive = Archive(Direction::Saving(Vec::new(), sink), FORMAT);
    value.checkpoint(&mut archive);
    if let Direction::Saving(rest, sink) = archive.0 {
        sink(&rest);
    }
}

/// Returns whether the bytes matched the value's layout. If not, the value is left unusable.
#[must_use]
pub fn load(value: &mut impl Checkpoint, bytes: &[u8], format: u32) -> bool {
    let mut archive = Archive(Direction::Loading(Some(bytes)), format);
    value.checkpoint(&mut archive);
    matches!(archive.0, Direction::Loading(Some([])))
}

impl Archive<'_> {
    pub fn is_loading(&self) -> bool {
        matches!(self.0, Direction::Loading(_))
    }

    pub fn format(&self) -> u32 {
        self.1
    }

    /// Marks the load as failed unless `fits`.
    pub fn require(&mut self, fits: bool) {
        if !fits && let Direction::Loading(left) = &mut self.0 {
            *left = None;
        }
    }

    /// Returns `value` when saving, and what was saved when loading.
    pub fn transfer<T: Checkpoint>(&mut self, mut value: T) -> T {
        value.checkpoint(self);
        value
    }

    /// Saves or loads an `Option`. `blank` constructs the value to load into.
    pub fn optional<T: Checkpoint>(
        &mut self,
        slot: &mut Option<T>,
        blank: impl FnOnce() -> Option<T>,
    ) {
        let is_there = self.transfer(slot.is_some());
        if self.is_loading() {
            *slot = is_there.then(blank).flatten();
            self.require(slot.is_some() == is_there);
        }
        slot.iter_mut().for_each(|value| value.checkpoint(self));
    }

    /// Saves or loads items in place. The scene fixes their number, which is only checked.
    pub fn each<'a, T: Checkpoint + 'a>(&mut self, items: impl IntoIterator<Item = &'a mut T>) {
        let mut count = 0usize;
        for item in items {
            item.checkpoint(self);
            count += 1;
        }
        let saved = self.transfer(count);
        self.require(saved == count);
    }

    #[inline]
    pub fn bytes(&mut self, bytes: &mut [u8]) {
        match &mut self.0 {
            Direction::Saving(gathered, sink) => {
                gathered.extend_from_slice(bytes);
                if gathered.len() >= CHUNK {
                    sink(gathered);
                    gathered.clear();
                }
            }
            Direction::Loading(left) => {
                *left = left.and_then(|left| left.split_at_checked(bytes.len())).map(|split| {
                    bytes.copy_from_slice(split.0);
                    split.1
                });
            }
        }
    }
}

/// Implements [`Checkpoint`] for a struct. The first list of fields is saved. `fixed` fields are
/// collections whose length the scene fixes, `since` fields came with that format, and `skip` fields come from the scene or are
/// recomputed in each step. Every field must be named, so a new one cannot be forgotten. `then`
/// runs last, with the whole value and the archive.
macro_rules! checkpoint {
    ($type:ty: $($kept:ident),* $(; fixed $($fixed:ident),+)? $(; since $format:literal: $($new:ident),+)? $(; skip $($skipped:ident),+)? $(; then $then:expr)?) => {
        impl $crate::sim::checkpoint::Checkpoint for $type {
            fn checkpoint(&mut self, archive: &mut $crate::sim::checkpoint::Archive) {
                let Self { $($kept,)* $($($fixed,)+)? $($($new,)+)? $($($skipped: _,)+)? } = self;
                $($crate::sim::checkpoint::Checkpoint::checkpoint($kept, archive);)*
                $($(archive.each($fixed.iter_mut());)+)?
                $(if archive.format() >= $format {
                    $($crate::sim::checkpoint::Checkpoint::checkpoint($new, archive);)+
                })?
                $(($then as fn(&mut Self, &mut $crate::sim::checkpoint::Archive))(self, archive);)?
            }
        }
    };
}
pub(super) use checkpoint;

/// Stores each type through a lossless conversion to another.
macro_rules! checkpoint_as {
    ($($type:ty: $there:expr, $back:expr;)+) => {$(
        impl Checkpoint for $type {
            #[inline]
            fn checkpoint(&mut self, archive: &mut Archive) {
                *self = $back(archive.transfer($there(*self)));
            }
        }
    )+};
}

checkpoint_as! {
    bool: u8::from, |byte| byte != 0;
    usize: |count| count as u64, |count| count as usize;
    IVec3: <[i32; 3]>::from, IVec3::from;
    Vec3: <[f32; 3]>::from, Vec3::from;
    DVec3: <[f64; 3]>::from, DVec3::from;
    DMat3: |matrix: DMat3| matrix.to_cols_array(), |columns| DMat3::from_cols_array(&columns);
}

macro_rules! checkpoint_numbers {
    ($($type:ty),+) => {$(
        impl Checkpoint for $type {
            #[inline]
            fn checkpoint(&mut self, archive: &mut Archive) {
                let mut bytes = self.to_le_bytes();
                archive.bytes(&mut bytes);
                *self = Self::from_le_bytes(bytes);
            }
        }
    )+};
}

checkpoint_numbers!(u8, u16, u32, u64, i32, f32, f64);

/// A uniform block is stored as one value: most blocks of most fields are clear air.
impl Checkpoint for Block {
    fn checkpoint(&mut self, archive: &mut Archive) {
        let bits: &[u32] = bytemuck::cast_slice(&self.0);
        if !archive.transfer(bits[1..] == bits[..bits.len() - 1]) {
            return archive.bytes(bytemuck::bytes_of_mut(self));
        }
        let value = archive.transfer(self[0]);
        if archive.is_loading() {
            self.fill(value);
        }
    }
}

impl<T: Checkpoint, const N: usize> Checkpoint for [T; N] {
    #[inline]
    fn checkpoint(&mut self, archive: &mut Archive) {
        self.iter_mut().for_each(|item| item.checkpoint(archive));
    }
}

impl<A: Checkpoint, B: Checkpoint> Checkpoint for (A, B) {
    fn checkpoint(&mut self, archive: &mut Archive) {
        self.0.checkpoint(archive);
        self.1.checkpoint(archive);
    }
}

impl<T: Checkpoint> Checkpoint for Box<T> {
    fn checkpoint(&mut self, archive: &mut Archive) {
        T::checkpoint(self, archive);
    }
}

impl<T: Checkpoint + Default> Checkpoint for Option<T> {
    fn checkpoint(&mut self, archive: &mut Archive) {
        archive.optional(self, || Some(T::default()));
    }
}

impl<T: Checkpoint + Default> Checkpoint for Vec<T> {
    fn checkpoint(&mut self, archive: &mut Archive) {
        let count = archive.transfer(self.len());
        if let Direction::Loading(left) = archive.0 {
            // Each item takes a byte at least.
            let fits = left.is_some_and(|left| count <= left.len());
            archive.require(fits);
            self.resize_with(if fits { count } else { 0 }, T::default);
        }
        self.iter_mut().for_each(|item| item.checkpoint(archive));
    }
}

impl<K: Checkpoint + Default + Ord, V: Checkpoint + Default> Checkpoint for BTreeMap<K, V> {
    fn checkpoint(&mut self, archive: &mut Archive) {
        *self = archive.transfer(Vec::from_iter(std::mem::take(self))).into_iter().collect();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Sample = (Vec<Block>, BTreeMap<[u32; 2], Option<DVec3>>);

    fn saved(sample: &mut Sample) -> Vec<u8> {
        let mut bytes = Vec::new();
        save(sample, &mut |piece| bytes.extend(piece));
        bytes
    }

    #[test]
    fn every_bit_comes_back_and_any_other_length_is_a_misfit() {
        let signed_zeros = Block::from_fn(|voxel| if voxel == 511 { -0.0 } else { 0.0 });
        let places = [([1, 2], Some(DVec3::new(0.1, f64::NAN, -0.0))), ([0, 7], None)];
        let bytes = saved(&mut (vec![Block::filled(2.5), signed_zeros], places.into()));
        assert_eq!(bytes.len(), 8 + 5 + 2049 + 8 + 9 + 33);

        let mut other: Sample = (vec![signed_zeros; 3], [([9, 9], None)].into());
        let load = |value: &mut Sample, bytes: &[u8]| load(value, bytes, FORMAT);
        assert!(load(&mut other, &bytes));
        assert_eq!(saved(&mut other), bytes);
        assert!((0..bytes.len()).all(|length| !load(&mut Sample::default(), &bytes[..length])));
        assert!(!load(&mut other, &[&bytes[..], &[0]].concat()));
        assert!(!load(&mut other, &[0xFF; 64]));
    }
}
