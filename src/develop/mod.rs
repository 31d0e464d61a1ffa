//! From linear light to a display image.

mod balance;
mod view;

use glam::Vec3A;
use rayon::prelude::*;

use crate::frame::Image;
use crate::math::random::Random;
use crate::math::srgb;
use crate::scene::develop::Develop;

/// 8-bit sRGB triples, row by row from the top left.
pub fn develop(image: &Image, settings: &Develop, time: f64) -> Vec<u8> {
    let gain = libm::exp2(settings.exposure.at(time)) as f32;
    let balance =
        settings.white_balance.as_ref().map(|kelvin| balance::adapted_to(kelvin.at(time)));
    let mut codes = vec![[0; 3]; image.pixels.len()];
    codes.par_iter_mut().zip(&image.pixels).enumerate().for_each(|(index, (code, pixel))| {
        let light = Vec3A::from_slice(pixel);
        let display = view::filmic(balance.map_or(light, |balance| balance * light) * gain);
        // Rounding at a random threshold hides bands and keeps the mean, black and white exact.
        // The pattern is the same in every frame, so a still background stays still.
        let threshold = Random::keyed(&[index as u64]).unit() * 0.998 + 0.001;
        *code = display.to_array().map(|level| (srgb::encode(level) * 255.0 + threshold) as u8);
    });
    codes.into_flattened()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mean_code(level: f32, exposure: f64) -> f64 {
        let image = Image { width: 64, height: 64, pixels: vec![[level; 4]; 4096] };
        let codes =
            develop(&image, &Develop { exposure: exposure.into(), white_balance: None }, 0.0);
        codes.iter().map(|&code| f64::from(code)).sum::<f64>() / codes.len() as f64
    }

    #[test]
    fn middle_grey_keeps_its_srgb_code_to_a_fraction_of_a_step() {
        assert!((mean_code(0.18, 0.0) - 117.65).abs() < 0.05);
    }

    #[test]
    fn a_stop_doubles_the_light() {
        assert_eq!(mean_code(0.05, 2.0), mean_code(0.2, 0.0));
    }

    #[test]
    fn the_extremes_are_pure_black_and_white() {
        for level in [0.0, -1.0, f32::NAN] {
            assert_eq!(mean_code(level, 40.0), 0.0);
        }
        for level in [65504.0, f32::INFINITY] {
            assert_eq!(mean_code(level, 40.0), 255.0);
        }
    }
}
