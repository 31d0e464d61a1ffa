//! The light of hot matter: Planck's law as the CIE 1931 observer sees it.

use std::sync::LazyLock;

use glam::{DMat3, DVec3};

use super::{Gamut, Rgb};

/// Colder matter, in kelvin, counts as dark. Its luminance is under a millionth of that at 1500 K.
pub const COLDEST_GLOW: f32 = 750.0;
/// Hotter matter glows as this does.
pub const HOTTEST_GLOW: f32 = 1e5;

/// The radiance of a hydrocarbon flame's reaction zone, for each W/m² of heat release along a ray. It has the
/// blue of CH* and C₂*, at x = 0.19 and y = 0.17, and 0.5 lm/kW. Both are our estimates, with which a
/// Bunsen flame has about 100 cd/m².
pub const CHEMILUMINESCENCE: Rgb = Rgb::new(1.22e-8, 5.53e-8, 2.24e-7);

/// The radiation constants: 2hc² in W·m²/sr, and hc/k in m·K.
const FIRST_CONSTANT: f64 = 1.191_042_972e-16;
const SECOND_CONSTANT: f64 = 1.438_776_877e-2;

/// The CIE 1931 2° colour-matching functions, every 10 nm from 380 nm.
pub const OBSERVER: [[f64; 3]; 46] = [
    [0.001368, 3.900e-5, 0.00645],
    [0.004243, 1.200e-4, 0.02005],
    [0.01431, 3.960e-4, 0.06785],
    [0.04351, 0.00121, 0.2074],
    [0.1344, 0.004, 0.6456],
    [0.2839, 0.0116, 1.386],
    [0.3483, 0.023, 1.747],
    [0.3362, 0.038, 1.772],
    [0.2908, 0.06, 1.669],
    [0.1954, 0.09098, 1.288],
    [0.09564, 0.139, 0.813],
    [0.03201, 0.208, 0.4652],
    [0.0049, 0.323, 0.272],
    [0.0093, 0.503, 0.1582],
    [0.06327, 0.71, 0.07825],
    [0.1655, 0.862, 0.04216],
    [0.2904, 0.954, 0.0203],
    [0.4334, 0.995, 0.00875],
    [0.5945, 0.995, 0.0039],
    [0.7621, 0.952, 0.0021],
    [0.9163, 0.87, 0.00165],
    [1.026, 0.757, 0.0011],
    [1.062, 0.631, 8.000e-4],
    [1.003, 0.503, 3.400e-4],
    [0.8544, 0.381, 1.900e-4],
    [0.6424, 0.265, 5.000e-5],
    [0.4479, 0.175, 2.000e-5],
    [0.2835, 0.107, 0.0],
    [0.1649, 0.061, 0.0],
    [0.0874, 0.032, 0.0],
    [0.04677, 0.017, 0.0],
    [0.0227, 0.00821, 0.0],
    [0.01136, 0.004102, 0.0],
    [0.00579, 0.002091, 0.0],
    [0.002899, 0.001047, 0.0],
    [0.00144, 5.200e-4, 0.0],
    [6.901e-4, 2.492e-4, 0.0],
    [3.323e-4, 1.200e-4, 0.0],
    [1.662e-4, 6.000e-5, 0.0],
    [8.308e-5, 3.000e-5, 0.0],
    [4.151e-5, 1.499e-5, 0.0],
    [2.067e-5, 7.466e-6, 0.0],
    [1.025e-5, 3.703e-6, 0.0],
    [5.086e-6, 1.837e-6, 0.0],
    [2.523e-6, 9.109e-7, 0.0],
    [1.251e-6, 4.518e-7, 0.0],
];

/// From XYZ to linear Rec.709.
pub const XYZ_TO_RGB: DMat3 = DMat3::from_cols(
    DVec3::new(3.240_97, -0.969_244, 0.055_63),
    DVec3::new(-1.537_383, 1.875_968, -0.203_977),
    DVec3::new(-0.498_611, 0.041_555, 1.056_972),
);

/// A blackbody's radiance as X, Y and Z, where Y = 1 is 683 cd/m².
pub fn planck_xyz(kelvin: f64) -> DVec3 {
    let bands = OBSERVER.iter().zip((380..).step_by(10)).map(|(&response, nanometres)| {
        let metres = f64::from(nanometres) * 1e-9;
        let quanta = libm::expm1(SECOND_CONSTANT / (metres * kelvin));
        DVec3::from(response) * FIRST_CONSTANT / (libm::pow(metres, 5.0) * quanta)
    });
    bands.sum::<DVec3>() * 10e-9
}

#[inline]
pub fn luminance(colour: Rgb) -> f32 {
    colour.dot(Rgb::new(0.212_639, 0.715_169, 0.072_192))
}

/// Radiance in Rec.709, at even steps in 1 / kelvin. Along those it is nearly an exponential, so
/// straight lines between the entries are equally good everywhere: to a few parts in 10,000.
#[derive(Clone)]
pub struct Blackbody {
    /// Red, green and blue. The entry of a temperature is [`Self::KELVIN_AT_ONE`] over it.
    pub channels: [Vec<f32>; 3],
}

pub static BLACKBODY: LazyLock<Blackbody> = LazyLock::new(|| {
    let entries = (Blackbody::KELVIN_AT_ONE / COLDEST_GLOW) as u32 + 2;
    let colours = (0..entries)
        .map(|entry| planck_xyz((Blackbody::KELVIN_AT_ONE / entry.max(1) as f32).into()))
        .map(|xyz| (XYZ_TO_RGB * xyz).as_vec3a());
    Blackbody::from_entries(colours)
});

impl Blackbody {
    pub const KELVIN_AT_ONE: f32 = 1.5e6;

    pub(super) fn from_entries(colours: impl Iterator<Item = Rgb>) -> Self {
        let colours: Vec<Rgb> = colours.collect();
        Self { channels: [0, 1, 2].map(|at| colours.iter().map(|colour| colour[at]).collect()) }
    }

    #[inline(always)]
    pub(super) fn entry(&self, number: usize) -> Rgb {
        let [red, green, blue] = &self.channels;
        Rgb::new(red[number], green[number], blue[number])
    }

    /// Below about 1900 K its blue is negative: the colour lies outside Rec.709.
    #[inline]
    pub fn radiance(&self, kelvin: f32) -> Rgb {
        if kelvin <= COLDEST_GLOW {
            return Rgb::ZERO;
        }
        let position = Self::KELVIN_AT_ONE / kelvin.min(HOTTEST_GLOW);
        let entry = position as usize;
        self.entry(entry).lerp(self.entry(entry + 1), position - entry as f32)
    }

    /// The same within Rec.709, for materials and for other programs.
    pub fn in_gamut(&self, kelvin: f32) -> Rgb {
        Gamut::REC_709.fit(self.radiance(kelvin))
    }

    /// That colour at a luminance of 1. It must be hot enough to glow.
    pub fn hue(&self, kelvin: f32) -> Rgb {
        let radiance = self.in_gamut(kelvin);
        radiance / luminance(radiance)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_keeps_every_colour() {
        for kelvin in [1200.0, 1650.0, 2000.0, 2856.0, 6500.0] {
            let back = XYZ_TO_RGB.inverse() * BLACKBODY.radiance(kelvin as f32).as_dvec3();
            assert!(
                (back / planck_xyz(kelvin) - 1.0).abs().max_element() < 1e-3,
                "{back} at {kelvin} K"
            );
        }
        assert!(BLACKBODY.in_gamut(1000.0).min_element() >= 0.0);
    }

    #[test]
    fn the_cold_are_dark_and_the_hottest_finite() {
        assert_eq!(BLACKBODY.radiance(300.0), Rgb::ZERO);
        assert!(luminance(BLACKBODY.radiance(COLDEST_GLOW + 0.01)) < 11.3e-6);
        assert_eq!(BLACKBODY.radiance(f32::MAX), BLACKBODY.radiance(HOTTEST_GLOW));
    }
}
