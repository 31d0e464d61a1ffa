//! How light meets matter.

mod blackbody;
mod scatter;
mod spectrum;

pub use blackbody::{
    BLACKBODY, Blackbody, COLDEST_GLOW, HOTTEST_GLOW, XYZ_TO_RGB, luminance, planck_xyz,
};
pub use scatter::{Cone, Guide, Scatter, henyey_greenstein};
pub use spectrum::{Rgb, angstrom_factors, mean};
