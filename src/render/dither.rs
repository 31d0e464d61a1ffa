//! A number for each pixel that decides where its few rays fall.

use glam::UVec2;

use crate::math::random::Random;

/// Squares of up to 2 to this power on a side share the range evenly.
const LEVELS: u32 = 3;

/// In [0, 1). Neighbours differ much, so their errors cancel, and yet there is no pattern to see:
/// the quarters of each square take their digits in a shuffled order (Ahmed and Wonka 2020).
pub fn dither(pixel: UVec2) -> f32 {
    let hash = |square: UVec2, level: u32| {
        Random::keyed(&[u64::from(square.x) << 34 | u64::from(square.y) << 2 | u64::from(level)])
    };
    let mut digits = 0;
    for level in 0..LEVELS {
        let UVec2 { x, y } = (pixel >> level) & 1u32;
        let shuffle = hash(pixel >> (level + 1), level + 1).bits() as u32;
        let turned = if shuffle & 4 == 0 { x } else { y };
        digits = digits << 2 | (((x ^ y) << 1 | turned) ^ (shuffle & 3));
    }
    let rest = hash(pixel >> LEVELS, 0).bits() as u32 >> (8 + 2 * LEVELS);
    (digits << (24 - 2 * LEVELS) | rest) as f32 / (1 << 24) as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    fn square(corner: UVec2, side: u32) -> impl Iterator<Item = UVec2> {
        (0..side * side).map(move |at| corner + UVec2::new(at % side, at / side))
    }

    #[test]
    fn each_square_has_one_pixel_in_each_part_of_the_range() {
        for (side, place) in
            (1..=LEVELS).flat_map(|level| square(UVec2::ZERO, 9).map(move |at| (1 << level, at)))
        {
            let part = |pixel| (dither(pixel) * (side * side) as f32) as u32;
            let mut parts: Vec<u32> = square(place * side, side).map(part).collect();
            parts.sort_unstable();
            assert!(parts.into_iter().eq(0..side * side), "{side} at {place}");
        }
    }

    #[test]
    fn no_shift_of_the_image_repeats_it() {
        for shift in square(UVec2::ZERO, 12).filter(|shift| shift.max_element() > 1) {
            let products =
                square(UVec2::ZERO, 64).map(|at| (dither(at) - 0.5) * (dither(at + shift) - 0.5));
            let correlation = products.sum::<f32>() * 12.0 / 4096.0;
            assert!(correlation.abs() < 0.1, "{correlation} at {shift}");
        }
    }
}
