//! Stencils without per-voxel look-ups: a block is copied one voxel over, then combined in flat loops.

use fearless_simd::{f32x8, prelude::*};
use glam::IVec3;

use super::{Block, Mask, OFFSETS, Topology, voxel_index, voxel_offset};
use crate::simd::{prefetch, wide};

/// One of the six directions along the axes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Side {
    pub axis: usize,
    pub high: bool,
}

impl Side {
    /// In the order of [`Self::index`].
    pub const ALL: [Self; 6] =
        [Self::low(0), Self::high(0), Self::low(1), Self::high(1), Self::low(2), Self::high(2)];

    pub const fn low(axis: usize) -> Self {
        Self { axis, high: false }
    }

    pub const fn high(axis: usize) -> Self {
        Self { axis, high: true }
    }

    #[inline(always)]
    pub fn index(self) -> usize {
        self.axis * 2 + usize::from(self.high)
    }

    #[inline(always)]
    pub fn offset(self) -> IVec3 {
        IVec3::AXES[self.axis] * if self.high { 1 } else { -1 }
    }
}

impl Topology {
    #[inline(always)]
    pub fn beside(&self, block: usize, side: Side) -> Option<usize> {
        self.neighbour(block, side.offset())
    }

    /// Blocks are worked on in order, and those beside them along x and y lie too far off for the
    /// processor to foresee. This fetches the faces that touch the next block.
    #[inline(always)]
    pub fn prefetch_after(&self, field: &[Block], block: usize) {
        let next = (block + 1).min(self.len() - 1);
        for (side, x) in [(Side::low(0), 7), (Side::high(0), 0)] {
            if let Some(beside) = self.beside(next, side) {
                prefetch(&field[beside].planes()[x]);
            }
        }
        if let Some(beside) = self.beside(next, Side::high(1)) {
            field[beside].planes().iter().for_each(|plane| prefetch(&plane[0]));
        }
    }

    /// For each voxel of `block`, the value next to it on `side`; `outside` where no block is.
    pub fn adjacent(&self, field: &[Block], block: usize, side: Side, outside: f32) -> Block {
        let mut shifted = Block::ZERO;
        let (field, place) = ((field, outside), (block, side));
        wide!(simd => self.adjacent_rows(simd, field, place, #[inline(always)] |row, _, beside| {
            shifted.rows_mut()[row] = beside.to_array();
        }));
        shifted
    }

    /// As [`Self::adjacent`] without the copy: `each` gets a row's number, its values, and those
    /// next to them.
    #[inline(always)]
    pub fn adjacent_rows<S: Simd>(
        &self,
        simd: S,
        (field, outside): (&[Block], f32),
        (block, side): (usize, Side),
        mut each: impl FnMut(usize, f32x8<S>, f32x8<S>),
    ) {
        let (own, missing) = (field[block].rows(), [outside; 8]);
        let next = self.beside(block, side).map(|next| field[next].rows());
        let coming = field[(block + 1).min(field.len() - 1)].rows();
        let beyond = |row: usize| next.map_or(&missing, |next| &next[row % 64]);
        if side.axis == 0 {
            self.prefetch_after(field, block);
        }
        if side.axis == 2 {
            for (row, values) in own.iter().enumerate() {
                let values = f32x8::load_array_ref(simd, values);
                prefetch(&coming[row]);
                let far = f32x8::load_array_ref(simd, beyond(row));
                each(
                    row,
                    values,
                    if side.high { values.slide::<1>(far) } else { far.slide::<7>(values) },
                );
            }
            return;
        }
        let stride = if side.axis == 0 { 8 } else { 1 };
        let (edge, step) = if side.high { (7 * stride, stride) } else { (0, 64 - stride) };
        for (row, values) in own.iter().enumerate() {
            prefetch(&coming[row]);
            let beside = if row & (7 * stride) == edge {
                beyond(row ^ (7 * stride))
            } else {
                &own[(row + step) % 64]
            };
            each(row, f32x8::load_array_ref(simd, values), f32x8::load_array_ref(simd, beside));
        }
    }

    /// Sets `mean` to the field half a voxel toward `side`.
    pub fn midway(&self, field: (&[Block], f32), place: (usize, Side), mean: &mut Block) {
        wide!(simd => self.adjacent_rows(simd, field, place, #[inline(always)] |row, own, beside| {
            mean.rows_mut()[row] = ((own + beside) * 0.5).to_array();
        }));
    }

    /// Sets `smooth` to the field filtered by 1-2-1 along an axis. A missing neighbour is mirrored,
    /// which keeps the sum.
    pub fn smooth_along(&self, field: &[Block], block: usize, axis: usize, smooth: &mut Block) {
        let own = &field[block];
        let [low, high] = [(Side::low(axis), 0.0), (Side::high(axis), 7.0)].map(|(side, edge)| {
            let mut beside = self.adjacent(field, block, side, 0.0);
            if self.beside(block, side).is_none() {
                wide!(beside.update(|at, beside| if OFFSETS[axis][at] == edge {
                    own[at]
                } else {
                    beside
                }));
            }
            beside
        });
        wide!(smooth.update(|at, _| 0.5 * own[at] + 0.25 * (low[at] + high[at])));
    }

    /// As [`Self::adjacent`] for flags, which are off where no block is.
    pub fn adjacent_mask(&self, masks: &[Mask], block: usize, side: Side) -> Mask {
        masks[block].shifted(side, self.beside(block, side).map_or(Mask::default(), |at| masks[at]))
    }

    /// A block's flags, and those of the cells that share a face with one that is on.
    pub fn dilated(&self, masks: &[Mask], block: usize) -> Mask {
        Side::ALL
            .iter()
            .fold(masks[block], |all, &side| all.or(self.adjacent_mask(masks, block, side)))
    }

    /// The block and the voxel next to a cell.
    pub fn cell_beside(
        &self,
        (block, voxel): (usize, usize),
        side: Side,
    ) -> Option<(usize, usize)> {
        let offset = voxel_offset(voxel) + side.offset();
        Some((self.neighbour(block, offset >> 3)?, voxel_index(offset)))
    }
}

impl Mask {
    /// For each voxel, the flag next to it on `side`, where the block `next` lies.
    #[inline]
    pub fn shifted(self, side: Side, next: Self) -> Self {
        const LOW_Z: u64 = 0x0101_0101_0101_0101;
        let (own, next) = (self.0, next.0);
        Mask(std::array::from_fn(|x| match (side.axis, side.high) {
            (0, false) => {
                if x == 0 {
                    next[7]
                } else {
                    own[x - 1]
                }
            }
            (0, true) => {
                if x == 7 {
                    next[0]
                } else {
                    own[x + 1]
                }
            }
            (1, false) => own[x] << 8 | next[x] >> 56,
            (1, true) => own[x] >> 8 | next[x] << 56,
            (_, false) => own[x] << 1 & !LOW_Z | next[x] >> 7 & LOW_Z,
            (_, true) => own[x] >> 1 & !(LOW_Z << 7) | (next[x] & LOW_Z) << 7,
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::grid::SIDE;
    use crate::math::random::Random;

    #[test]
    fn shifts_agree_with_looking_up_each_voxel() {
        let mut random = Random::keyed(&[1]);
        let mut coord = || (random.bits() % 3) as i32 - 1;
        let coords = (0..16).map(|_| IVec3::new(coord(), coord(), coord())).collect();
        let topology = Topology::periodic(coords, IVec3::new(0, 2, 0));
        let field: Vec<Block> =
            (0..topology.len()).map(|_| Block::from_fn(|_| random.unit())).collect();
        let masks: Vec<Mask> =
            field.iter().map(|block| Mask::from_fn(|voxel| block[voxel] > 0.5)).collect();
        for (block, &coord) in topology.coords().iter().enumerate() {
            for side in Side::ALL {
                let expected = Block::from_fn(|voxel| {
                    let at = coord * SIDE + voxel_offset(voxel) + side.offset();
                    topology.find(at >> 3).map_or(-1.0, |found| field[found][voxel_index(at)])
                });
                assert_eq!(topology.adjacent(&field, block, side, -1.0), expected);
                let mut mean = Block::ZERO;
                topology.midway((&field, -1.0), (block, side), &mut mean);
                assert_eq!(mean, Block::from_fn(|at| (field[block][at] + expected[at]) / 2.0));
                let flags = Mask::from_fn(|voxel| expected[voxel] > 0.5);
                assert_eq!(topology.adjacent_mask(&masks, block, side), flags);
            }
        }
    }
}
