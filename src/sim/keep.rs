//! Saving a world's changing values, and putting them back into one that is built from the same scene.
//!
//! One function does both, so the two cannot disagree. Any change to what is kept, or to its order,
//! needs a new format of checkpoint, and a reader for the old one.

use std::collections::BTreeMap;

use glam::{DMat3, DVec3, IVec3, Vec3};

use crate::grid::Block;

/// Bytes that are gathered before they are handed on.
const CHUNK: usize = 1 << 20;

pub struct Tape<'a>(Direction<'a>);

enum Direction<'a> {
    Saving(Vec<u8>, &'a mut dyn FnMut(&[u8])),
    /// What is left, or `None` once the bytes have turned out not to fit.
    Loading(Option<&'a [u8]>),
}

pub trait Keep {
    fn keep(&mut self, tape: &mut Tape);
}

/// Hands the bytes to `sink` in pieces, so that a large world needs no second copy.
pub fn save(value: &mut impl Keep, sink: &mut dyn FnMut(&[u8])) {
    let mut tape = Tape(Direction::Saving(Vec::new(), sink));
    value.keep(&mut tape);
    if let Direction::Saving(rest, sink) = tape.0 {
        sink(&rest);
    }
}

/// Returns whether the bytes fitted. If not, the value is of no use.
#[must_use]
pub fn load(value: &mut impl Keep, bytes: &[u8]) -> bool {
    let mut tape = Tape(Direction::Loading(Some(bytes)));
    value.keep(&mut tape);
    matches!(tape.0, Direction::Loading(Some([])))
}

impl Tape<'_> {
    pub fn is_loading(&self) -> bool {
        matches!(self.0, Direction::Loading(_))
    }

    /// Notes a misfit unless `fits`.
    pub fn require(&mut self, fits: bool) {
        if !fits && let Direction::Loading(left) = &mut self.0 {
            *left = None;
        }
    }

    /// Returns `value` when saving, and what was saved when loading.
    pub fn pass<T: Keep>(&mut self, mut value: T) -> T {
        value.keep(self);
        value
    }

    /// For what may be absent. `blank` makes the thing to load into.
    pub fn optional<T: Keep>(&mut self, slot: &mut Option<T>, blank: impl FnOnce() -> Option<T>) {
        let is_there = self.pass(slot.is_some());
        if self.is_loading() {
            *slot = is_there.then(blank).flatten();
            self.require(slot.is_some() == is_there);
        }
        slot.iter_mut().for_each(|value| value.keep(self));
    }

    /// For things whose number the scene fixes.
    pub fn each<'a, T: Keep + 'a>(&mut self, items: impl IntoIterator<Item = &'a mut T>) {
        let mut count = 0usize;
        for item in items {
            item.keep(self);
            count += 1;
        }
        let saved = self.pass(count);
        self.require(saved == count);
    }

    #[inline]
    fn bytes(&mut self, bytes: &mut [u8]) {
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

/// Keeps the fields in the first list. `fixed` are those whose number the scene fixes, and `skip`
/// those that the scene gives or that each step works out anew. Every field must be named, so a new
/// one cannot be forgotten. `then` runs last, with the whole value and the tape.
macro_rules! keep {
    ($type:ty: $($kept:ident),* $(; fixed $($fixed:ident),+)? $(; skip $($skipped:ident),+)? $(; then $then:expr)?) => {
        impl $crate::sim::keep::Keep for $type {
            fn keep(&mut self, tape: &mut $crate::sim::keep::Tape) {
                let Self { $($kept,)* $($($fixed,)+)? $($($skipped: _,)+)? } = self;
                $($crate::sim::keep::Keep::keep($kept, tape);)*
                $($(tape.each($fixed.iter_mut());)+)?
                $(($then as fn(&mut Self, &mut $crate::sim::keep::Tape))(self, tape);)?
            }
        }
    };
}
pub(super) use keep;

/// Keeps each type as another that holds all its values.
macro_rules! keep_as {
    ($($type:ty: $there:expr, $back:expr;)+) => {$(
        impl Keep for $type {
            #[inline]
            fn keep(&mut self, tape: &mut Tape) {
                *self = $back(tape.pass($there(*self)));
            }
        }
    )+};
}

keep_as! {
    bool: u8::from, |byte| byte != 0;
    usize: |count| count as u64, |count| count as usize;
    IVec3: <[i32; 3]>::from, IVec3::from;
    Vec3: <[f32; 3]>::from, Vec3::from;
    DVec3: <[f64; 3]>::from, DVec3::from;
    DMat3: |matrix: DMat3| matrix.to_cols_array(), |columns| DMat3::from_cols_array(&columns);
}

macro_rules! keep_numbers {
    ($($type:ty),+) => {$(
        impl Keep for $type {
            #[inline]
            fn keep(&mut self, tape: &mut Tape) {
                let mut bytes = self.to_le_bytes();
                tape.bytes(&mut bytes);
                *self = Self::from_le_bytes(bytes);
            }
        }
    )+};
}

keep_numbers!(u8, u16, u32, u64, i32, f32, f64);

/// Most blocks of most fields are clear air, and take one value.
impl Keep for Block {
    fn keep(&mut self, tape: &mut Tape) {
        let bits: &[u32] = bytemuck::cast_slice(&self.0);
        if !tape.pass(bits[1..] == bits[..bits.len() - 1]) {
            return tape.bytes(bytemuck::bytes_of_mut(self));
        }
        let value = tape.pass(self[0]);
        if tape.is_loading() {
            self.fill(value);
        }
    }
}

impl<T: Keep, const N: usize> Keep for [T; N] {
    #[inline]
    fn keep(&mut self, tape: &mut Tape) {
        self.iter_mut().for_each(|item| item.keep(tape));
    }
}

impl<A: Keep, B: Keep> Keep for (A, B) {
    fn keep(&mut self, tape: &mut Tape) {
        self.0.keep(tape);
        self.1.keep(tape);
    }
}

impl<T: Keep> Keep for Box<T> {
    fn keep(&mut self, tape: &mut Tape) {
        T::keep(self, tape);
    }
}

impl<T: Keep + Default> Keep for Option<T> {
    fn keep(&mut self, tape: &mut Tape) {
        tape.optional(self, || Some(T::default()));
    }
}

impl<T: Keep + Default> Keep for Vec<T> {
    fn keep(&mut self, tape: &mut Tape) {
        let count = tape.pass(self.len());
        if let Direction::Loading(left) = tape.0 {
            // Each item takes a byte at least.
            let fits = left.is_some_and(|left| count <= left.len());
            tape.require(fits);
            self.resize_with(if fits { count } else { 0 }, T::default);
        }
        self.iter_mut().for_each(|item| item.keep(tape));
    }
}

impl<K: Keep + Default + Ord, V: Keep + Default> Keep for BTreeMap<K, V> {
    fn keep(&mut self, tape: &mut Tape) {
        *self = tape.pass(Vec::from_iter(std::mem::take(self))).into_iter().collect();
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
        assert!(load(&mut other, &bytes));
        assert_eq!(saved(&mut other), bytes);
        assert!((0..bytes.len()).all(|length| !load(&mut Sample::default(), &bytes[..length])));
        assert!(!load(&mut other, &[&bytes[..], &[0]].concat()));
        assert!(!load(&mut other, &[0xFF; 64]));
    }
}
