//! Colours outside Rec.709. They are held in Rec.709 with negative channels.

use glam::{Mat3A, Vec3A};

use super::blackbody::luminance;
use super::spectrum::Rgb;

/// An RGB space whose white is (1, 1, 1), by its matrices from and to Rec.709.
#[derive(Clone, Copy)]
pub struct Gamut {
    pub from_rec709: Mat3A,
    pub to_rec709: Mat3A,
}

impl Gamut {
    pub const REC_709: Self = Self { from_rec709: Mat3A::IDENTITY, to_rec709: Mat3A::IDENTITY };

    pub const REC_2020: Self = Self {
        from_rec709: Mat3A::from_cols(
            Vec3A::new(0.627_403_9, 0.069_097_29, 0.016_391_44),
            Vec3A::new(0.329_283_04, 0.919_540_4, 0.088_013_31),
            Vec3A::new(0.043_313_067, 0.011_362_316, 0.895_595_25),
        ),
        to_rec709: Mat3A::from_cols(
            Vec3A::new(1.660_491, -0.124_550_48, -0.018_150_764),
            Vec3A::new(-0.587_641_1, 1.132_899_9, -0.100_578_9),
            Vec3A::new(-0.072_849_86, -0.008_349_423, 1.118_729_7),
        ),
    };

    /// ACES AP1, with Bradford's change of white.
    pub const ACESCG: Self = Self {
        from_rec709: Mat3A::from_cols(
            Vec3A::new(0.613_097_4, 0.070_193_7, 0.020_615_6),
            Vec3A::new(0.339_523_1, 0.916_353_9, 0.109_569_8),
            Vec3A::new(0.047_379_5, 0.013_452_4, 0.869_814_6),
        ),
        to_rec709: Mat3A::from_cols(
            Vec3A::new(1.705_051, -0.130_256_37, -0.024_003_373),
            Vec3A::new(-0.621_792, 1.140_804_7, -0.128_969),
            Vec3A::new(-0.083_258_97, -0.010_548_316, 1.152_972_4),
        ),
    };

    /// A Rec.709 colour in this space's own coordinates. One outside it is desaturated toward
    /// white until it fits, which keeps its luminance and its dominant wavelength.
    #[inline]
    pub fn fit(&self, colour: Rgb) -> Rgb {
        let own = self.from_rec709 * colour;
        let (least, grey) = (own.min_element(), luminance(colour));
        if least >= 0.0 || least.is_nan() || grey.is_nan() {
            own
        } else if grey > 0.0 {
            own.lerp(Rgb::splat(grey), least / (least - grey)).max(Rgb::ZERO)
        } else {
            Rgb::ZERO
        }
    }
}

/// Firelight times a factor that varies with wavelength, such as the transmittance of soot.
///
/// The product is taken in Rec.2020, whose primaries are single wavelengths. In Rec.709 a negative
/// channel would be scaled as if it were light, and miss soot's chromaticity by 0.007.
#[inline]
pub fn filter_firelight(light: Rgb, factor: Rgb) -> Rgb {
    if factor == Rgb::splat(factor.x) {
        return light * factor;
    }
    Gamut::REC_2020.to_rec709 * (Gamut::REC_2020.from_rec709 * light * factor)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::random::Random;
    use crate::optics::Primaries;

    #[test]
    fn the_matrices_follow_from_the_primaries() {
        for (gamut, primaries) in
            [(Gamut::REC_2020, Primaries::REC_2020), (Gamut::ACESCG, Primaries::ACES_AP1)]
        {
            let exact = Mat3A::from(primaries.to_rec709(None).unwrap().as_mat3());
            assert!(gamut.to_rec709.abs_diff_eq(exact, 1e-5));
            assert!((gamut.to_rec709 * gamut.from_rec709).abs_diff_eq(Mat3A::IDENTITY, 1e-6));
        }
    }

    #[test]
    fn fitting_keeps_the_luminance_and_the_direction_from_white() {
        let mut random = Random::keyed(&[4]);
        for _ in 0..1000 {
            let colour = Rgb::new(1.0, random.unit() - 0.1, random.unit() * 0.4 - 0.2);
            let (fitted, grey) = (Gamut::REC_709.fit(colour), luminance(colour));
            assert!(fitted.min_element() >= 0.0 && (luminance(fitted) / grey - 1.0).abs() < 1e-4);
            assert!((fitted - grey).normalize().abs_diff_eq((colour - grey).normalize(), 1e-4));
            assert!(colour.min_element() < 0.0 || fitted == colour);
        }
    }
}
