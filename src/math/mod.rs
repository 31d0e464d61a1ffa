//! Keyed random numbers, noise and keyframe curves.

pub mod noise;
pub mod random;
pub mod srgb;
pub mod track;
