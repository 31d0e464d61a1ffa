//! Keyed random numbers, noise and keyframe curves.

pub mod noise;
pub mod random;
pub mod spectrum;
pub mod srgb;
pub mod track;

pub fn greatest_common_divisor(a: u32, b: u32) -> u32 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
