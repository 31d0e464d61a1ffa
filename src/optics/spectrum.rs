//! Colour as three bands of wavelength.

use glam::Vec3A;

/// Linear Rec.709.
pub type Rgb = Vec3A;

/// The wavelength that stands for each channel, in nanometres.
const WAVELENGTHS: [f64; 3] = [610.0, 550.0, 465.0];

/// Each channel's extinction over that at 550 nm, where it varies as wavelength^-`exponent`.
pub fn angstrom_factors(exponent: f64) -> Rgb {
    WAVELENGTHS.map(|wavelength| libm::pow(wavelength / 550.0, -exponent) as f32).into()
}

#[inline]
pub fn mean(colour: Rgb) -> f32 {
    colour.element_sum() / 3.0
}
