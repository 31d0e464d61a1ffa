//! How light meets matter.

mod blackbody;
mod scatter;
mod spectrum;

pub use blackbody::{BLACKBODY, Blackbody, COLDEST_GLOW, HOTTEST_GLOW, luminance};
pub use scatter::{Cone, Scatter, henyey_greenstein};
pub use spectrum::{Rgb, angstrom_factors, mean};
