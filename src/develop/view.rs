//! The filmic view: scene light of any brightness to display light from 0 to 1.

use glam::Vec3A;

use crate::optics::Rgb;

const MIDDLE_GREY: f32 = 0.18;
/// The slope of the shadows, in display stops per scene stop.
const CONTRAST: f32 = 1.35;
/// The curve has reached white long before this, and nothing overflows below it.
const BRIGHTEST: f32 = 1e12;

/// One S-curve (Naka and Rushton's) on the brightest channel, then a fade toward white.
/// A curve per channel would turn every bright orange into the same yellow.
pub fn filmic(light: Rgb) -> Rgb {
    let light = Vec3A::select(light.cmpgt(Vec3A::ZERO), light, Vec3A::ZERO);
    let light = light.min(Vec3A::splat(BRIGHTEST));
    let peak = light.max_element();
    if peak == 0.0 {
        return Rgb::ZERO;
    }
    let response = libm::powf(peak / MIDDLE_GREY, CONTRAST) * MIDDLE_GREY;
    let level = response / (response + 1.0 - MIDDLE_GREY);
    let whiteness = level * level * level * level * level;
    (light / peak).lerp(Rgb::ONE, whiteness) * level
}

/// The sRGB transfer function (IEC 61966-2-1).
pub fn srgb(level: f32) -> f32 {
    if level <= 0.003_130_8 { 12.92 * level } else { 1.055 * libm::powf(level, 1.0 / 2.4) - 0.055 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_brightening_orange_rises_to_white_and_keeps_its_hue() {
        let orange = Rgb::new(1.0, 0.3, 0.05);
        let hue = |colour: Rgb| (colour.y - colour.z) / (colour.x - colour.z);
        let mut before = Rgb::ZERO;
        for stop in -10..=8 {
            let shown = filmic(orange * libm::exp2f(stop as f32));
            assert!(shown.cmpgt(before).all() && shown.max_element() < 1.0);
            assert!((hue(shown) - hue(orange)).abs() < 1e-3);
            before = shown;
        }
        assert!(before.min_element() > 0.99);
    }
}
