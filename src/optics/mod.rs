//! How light meets matter.

mod scatter;
mod spectrum;

pub use scatter::{Cone, Scatter, henyey_greenstein};
pub use spectrum::{Rgb, angstrom_factors, mean};
