//! ICC profiles of curves and a matrix.
//!
//! `moxcms` only parses them: its transforms choose SIMD code, with fused multiply-add, at run time.

use glam::{DMat3, DVec3};
use moxcms::{ColorProfile, DataColorSpace, ProfileText, ToneReprCurve};

use super::colour::{ColourSpace, Transfer};
use crate::optics::xyz_to_rec709;

/// The white of the profile connection space.
const D50: DVec3 = DVec3::new(0.9642, 1.0, 0.8249);
pub const DAMAGED: &str = "its ICC profile is damaged";

/// The error says why the profile cannot be applied.
pub fn colour_space(bytes: &[u8]) -> Result<ColourSpace, String> {
    let profile = ColorProfile::new_from_slice(bytes).map_err(|_| DAMAGED)?;
    let name = name(&profile);
    // The curves of a PQ or HLG profile are only a tone-mapped stand-in.
    let cicp = profile.cicp.and_then(|cicp| {
        ColourSpace::of_cicp(cicp.color_primaries as u8, cicp.transfer_characteristics as u8)
    });
    if let Some(space) = cicp.filter(ColourSpace::is_hdr) {
        return Ok(ColourSpace { name, ..space });
    }
    let (curves, to_rec709) = match profile.color_space {
        DataColorSpace::Gray if profile.pcs == DataColorSpace::Xyz => {
            ([&profile.gray_trc; 3], DMat3::IDENTITY)
        }
        DataColorSpace::Rgb => {
            let [red, green, blue] =
                [profile.red_colorant, profile.green_colorant, profile.blue_colorant]
                    .map(|xyz| DVec3::new(xyz.x, xyz.y, xyz.z));
            let matrix = xyz_to_rec709(D50) * DMat3::from_cols(red, green, blue);
            ([&profile.red_trc, &profile.green_trc, &profile.blue_trc], matrix)
        }
        _ => return Err(format!("its {name} is not for RGB or grey values")),
    };
    match curves.map(|curve| transfer(curve.as_ref()?)) {
        [Some(red), Some(green), Some(blue)] if to_rec709.determinant().abs() > 1e-3 => {
            Ok(ColourSpace { name, transfer: [red, green, blue], to_rec709 })
        }
        _ => Err(format!("its {name} has no curves and matrix that can be applied")),
    }
}

fn name(profile: &ColorProfile) -> String {
    let text = match &profile.description {
        Some(ProfileText::PlainString(text)) => text,
        Some(ProfileText::Description(text)) => &text.ascii_string,
        Some(ProfileText::Localizable(texts)) if !texts.is_empty() => &texts[0].value,
        _ => return "ICC profile".into(),
    };
    let shown: String = text.chars().filter(|mark| !mark.is_control()).take(80).collect();
    format!("ICC profile `{shown}`")
}

fn transfer(curve: &ToneReprCurve) -> Option<Transfer> {
    let transfer = match curve {
        ToneReprCurve::Lut(table) => match table[..] {
            [] => Transfer::Linear,
            [gamma] => Transfer::Gamma(f32::from(gamma) / 256.0),
            _ => Transfer::Table(table.clone()),
        },
        ToneReprCurve::Parametric(numbers) => match numbers[..] {
            [g] => Transfer::Gamma(g),
            [g, a, b] => Transfer::Parametric([g, a, b, 0.0, -b / a, 0.0, 0.0]),
            [g, a, b, c] => Transfer::Parametric([g, a, b, 0.0, -b / a, c, c]),
            [g, a, b, c, d] => Transfer::Parametric([g, a, b, c, d, 0.0, 0.0]),
            [g, a, b, c, d, e, f] => Transfer::Parametric([g, a, b, c, d, e, f]),
            _ => return None,
        },
    };
    // With a positive exponent each piece is monotonic, so its ends bound it.
    let (exponent, joint) = match transfer {
        Transfer::Gamma(g) => (g, 0.0),
        Transfer::Parametric([g, _, _, _, d, ..]) => (g, d.clamp(0.0, 1.0)),
        _ => (1.0, 0.0),
    };
    let is_bounded = [0.0, joint, 1.0].iter().all(|&level| transfer.decode(level).abs() < 1e3);
    (exponent > 0.0 && is_bounded).then_some(transfer)
}
