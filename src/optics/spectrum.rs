//! Colour as three bands of wavelength, and single wavelengths as colours.

use std::sync::LazyLock;

use glam::{DVec3, Vec3A};

use super::blackbody::{OBSERVER, XYZ_TO_RGB};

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

/// Helium's d line in nanometres, at which indices of refraction are quoted.
pub const D_LINE: f32 = 587.6;

/// Cauchy's index of refraction, for a glass with this index at [`D_LINE`] and this Abbe number.
#[inline]
pub fn cauchy(index: f32, abbe: f32, wavelength: f32) -> f32 {
    let term = |nanometres: f32| 1.0 / (nanometres * nanometres);
    index + (index - 1.0) / abbe * (term(wavelength) - term(D_LINE)) / (term(486.1) - term(656.3))
}

/// A wavelength from 410 to 670 nm for a number in [0, 1), and its colour. The colours average to
/// white; what lies outside Rec.709 is dropped.
#[inline]
pub fn wavelength_and_colour(pick: f32) -> (f32, Rgb) {
    const STEPS: usize = 26;
    static COLOURS: LazyLock<[Rgb; STEPS + 1]> = LazyLock::new(|| {
        let colours: [Rgb; STEPS + 1] = std::array::from_fn(|step| {
            (XYZ_TO_RGB * DVec3::from(OBSERVER[step + 3])).max(DVec3::ZERO).as_vec3a()
        });
        let total = colours.iter().sum::<Rgb>() - (colours[0] + colours[STEPS]) / 2.0;
        colours.map(|colour| colour * STEPS as f32 / total)
    });
    let position = pick * STEPS as f32;
    let step = (position as usize).min(STEPS - 1);
    (410.0 + 10.0 * position, COLOURS[step].lerp(COLOURS[step + 1], position - step as f32))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Schott's N-BK7 has 1.52238 at the F line and 1.51432 at the C line.
    #[test]
    fn dispersion_matches_a_crown_glass() {
        for (wavelength, index) in [(486.1, 1.52238), (D_LINE, 1.5168), (656.3, 1.51432)] {
            assert!((cauchy(1.5168, 64.17, wavelength) - index).abs() < 1e-4);
        }
    }

    #[test]
    fn the_spectrum_runs_from_blue_to_red_and_averages_to_white() {
        let colour = |step: u32| wavelength_and_colour((step as f32 + 0.5) / 1000.0).1;
        assert!(((0..1000).map(colour).sum::<Rgb>() / 1000.0).abs_diff_eq(Rgb::ONE, 1e-3));
        assert_eq!([150, 480, 800].map(|step| colour(step).max_position()), [2, 1, 0]);
    }
}
