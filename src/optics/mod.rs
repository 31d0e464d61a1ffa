//! How light meets matter.

mod blackbody;
mod bsdf;
#[cfg(test)]
pub mod chi_square;
mod flame_colour;
mod gamut;
mod gloss;
mod lut;
mod primaries;
mod scatter;
mod spectrum;
mod texture;

pub use blackbody::{
    BLACKBODY, Blackbody, CHEMILUMINESCENCE, COLDEST_GLOW, HOTTEST_GLOW, XYZ_TO_RGB, luminance,
    planck_xyz,
};
pub use bsdf::{Bsdf, Lobe};
pub use flame_colour::{FlameColour, RampInput};
pub use gamut::{Gamut, filter_firelight};
pub use gloss::{Substance, fresnel, is_sharp};
pub use lut::{Lut, Table};
pub use primaries::{Primaries, XYZ_TO_CONES, xyz_to_rec709};
pub use scatter::{Cone, Guide, Scatter, henyey_greenstein, on_circle};
pub use spectrum::{D_LINE, Rgb, angstrom_factors, cauchy, mean, wavelength_and_colour};
pub use texture::{Bitmap, ImageFile, ImageOptions, InputSpace, Place, Texture};
