//! Blocks with any axis outermost, so that one kernel sweeps along all three.

use fearless_simd::{f32x16, prelude::*};

use crate::grid::Block;
use crate::simd::wide;

/// The cells at one place along the outermost axis.
pub type Layer = [f32; 64];

#[inline(always)]
pub fn layers(block: &Block) -> &[Layer; 8] {
    bytemuck::cast_ref(block)
}

#[inline(always)]
pub fn layers_mut(block: &mut Block) -> &mut [Layer; 8] {
    bytemuck::cast_mut(block)
}

/// Copies a block that has the axis `from` outermost to one that has `to`. The axes keep their
/// cyclic order, so this rotates the bits of each index, by three perfect shuffles.
pub fn turn(block: &Block, [from, to]: [usize; 2], turned: &mut Block) {
    if from == to {
        return *turned = *block;
    }
    let (block, turned) = (block.as_chunks::<16>().0, turned.as_chunks_mut::<16>().0);
    wide!(simd => for group in 0..4 {
        let mut vectors = [f32x16::splat(simd, 0.0); 8];
        if to == (from + 1) % 3 {
            for at in 0..8 {
                vectors[at] = f32x16::load_array_ref(simd, &block[4 * at + group]);
            }
            for _ in 0..3 {
                let old = vectors;
                for at in 0..4 {
                    (vectors[2 * at], vectors[2 * at + 1]) = old[at].interleave(old[at + 4]);
                }
            }
            for at in 0..8 {
                turned[8 * group + at] = vectors[at].to_array();
            }
        } else {
            for at in 0..8 {
                vectors[at] = f32x16::load_array_ref(simd, &block[8 * group + at]);
            }
            for _ in 0..3 {
                let old = vectors;
                for at in 0..4 {
                    (vectors[at], vectors[at + 4]) = old[2 * at].deinterleave(old[2 * at + 1]);
                }
            }
            for at in 0..8 {
                turned[4 * at + group] = vectors[at].to_array();
            }
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::grid::OFFSETS;

    #[test]
    fn any_turn_puts_its_axis_outermost() {
        for (from, to) in (0..9).map(|pair| (pair / 3, pair % 3)) {
            let [mut first, mut second] = [Block::ZERO; 2];
            turn(&OFFSETS[to], [0, from], &mut first);
            turn(&first, [from, to], &mut second);
            assert_eq!(second, OFFSETS[0]);
        }
    }
}
