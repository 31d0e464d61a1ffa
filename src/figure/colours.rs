//! Colours that stay apart for colour-blind readers and in grey print.

use glam::{Mat3, Vec3};

use crate::math::srgb;
use crate::scene::figure::ColourMap;

/// Okabe and Ito's, without the yellow, which is faint on white.
pub const LINES: [&str; 7] =
    ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000"];

/// A map's lightness at its ends in Oklab (Ottosson 2020), and its a and b at even steps.
type Ramp = ([f32; 2], [[f32; 2]; 5]);

const COOL: Ramp =
    ([0.27, 0.93], [[0.07, -0.09], [-0.01, -0.1], [-0.09, -0.02], [-0.14, 0.1], [-0.05, 0.17]]);
const FIRE: Ramp =
    ([0.13, 0.97], [[0.0, -0.03], [0.09, -0.1], [0.17, 0.03], [0.08, 0.14], [-0.03, 0.09]]);
const GREY: Ramp = ([1.0, 0.15], [[0.0; 2]; 5]);
/// The two halves of the diverging map, from its middle.
const BELOW: Ramp =
    ([0.97, 0.38], [[0.0, 0.0], [-0.025, -0.045], [-0.04, -0.09], [-0.04, -0.12], [-0.025, -0.12]]);
const ABOVE: Ramp =
    ([0.97, 0.38], [[0.0, 0.0], [0.04, 0.05], [0.085, 0.09], [0.13, 0.09], [0.12, 0.06]]);

/// sRGB codes for a share from 0 to 1. Lightness is linear in the share.
pub fn shade(map: ColourMap, share: f64) -> [u8; 3] {
    let share = if share > 0.0 { share.min(1.0) as f32 } else { 0.0 };
    let (([first, last], hues), along) = match map {
        ColourMap::Cool => (COOL, share),
        ColourMap::Fire => (FIRE, share),
        ColourMap::Grey => (GREY, share),
        ColourMap::Diverging => {
            (if share < 0.5 { BELOW } else { ABOVE }, (2.0 * share - 1.0).abs())
        }
    };
    let before = ((along * 4.0) as usize).min(3);
    let [a, b] = glam::Vec2::from(hues[before])
        .lerp(hues[before + 1].into(), along * 4.0 - before as f32)
        .to_array();
    let roots = Mat3::from_cols_array_2d(&[
        [1.0; 3],
        [0.396_338, -0.105_561, -0.089_484],
        [0.215_804, -0.063_854, -1.291_486],
    ]) * Vec3::new(first + (last - first) * along, a, b);
    let light = Mat3::from_cols_array_2d(&[
        [4.076_742, -1.268_438, -0.004_196],
        [-3.307_712, 2.609_757, -0.703_419],
        [0.230_97, -0.341_319, 1.707_615],
    ]) * (roots * roots * roots);
    light.to_array().map(|level| (srgb::encode(level.clamp(0.0, 1.0)) * 255.0).round() as u8)
}
