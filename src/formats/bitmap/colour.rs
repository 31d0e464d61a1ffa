//! What a file's values mean: a transfer function for each channel, and primaries.

use glam::{DMat3, Vec3};
use rayon::prelude::*;

use super::Format;
use crate::math::srgb;
use crate::optics::{InputSpace, Primaries};

pub const ADOBE_GAMMA: f32 = 563.0 / 256.0;
/// ITU-R BT.2408 puts diffuse white at this many cd/m² in PQ, and at this signal in HLG.
const PQ_WHITE: f32 = 203.0;
const HLG_WHITE: f32 = 0.75;

/// From a stored level to linear light.
#[derive(Clone, Debug, PartialEq)]
pub enum Transfer {
    Linear,
    Srgb,
    Gamma(f32),
    /// ICC's g, a, b, c, d, e and f: (ax + b)^g + e from d on, and cx + f below.
    Parametric([f32; 7]),
    /// At two or more even steps.
    Table(Vec<u16>),
    Pq,
    Hlg,
}

impl Transfer {
    pub fn decode(&self, level: f32) -> f32 {
        match self {
            Self::Linear => level,
            Self::Srgb => srgb::decode(level),
            Self::Gamma(gamma) => libm::powf(level.max(0.0), *gamma),
            &Self::Parametric([g, a, b, c, d, e, f]) => match level >= d {
                true => libm::powf((a * level + b).max(0.0), g) + e,
                false => c * level + f,
            },
            Self::Table(table) => {
                let place = level.clamp(0.0, 1.0) * (table.len() - 1) as f32;
                let below = (place as usize).min(table.len() - 2);
                let [low, high] = [table[below], table[below + 1]].map(f32::from);
                (low + (high - low) * (place - below as f32)) / 65535.0
            }
            // SMPTE ST 2084.
            Self::Pq => {
                let root = libm::powf(level.clamp(0.0, 1.0), 1.0 / 78.843_75);
                let ratio = (root - 0.835_937_5).max(0.0) / (18.851_563 - 18.6875 * root);
                libm::powf(ratio, 1.0 / 0.159_301_76) * 1e4 / PQ_WHITE
            }
            Self::Hlg => hlg(level.clamp(0.0, 1.0)) / hlg(HLG_WHITE),
        }
    }
}

/// The inverse of ITU-R BT.2100's camera curve.
fn hlg(level: f32) -> f32 {
    if level <= 0.5 {
        level * level / 3.0
    } else {
        (libm::expf((level - 0.559_910_7) / 0.178_832_77) + 0.284_668_92) / 12.0
    }
}

#[derive(Clone, Debug)]
pub struct ColourSpace {
    pub name: String,
    pub transfer: [Transfer; 3],
    pub to_rec709: DMat3,
}

impl ColourSpace {
    /// `None` if the primaries span no gamut.
    pub fn new(name: impl Into<String>, transfer: Transfer, primaries: Primaries) -> Option<Self> {
        let to_rec709 = match primaries {
            Primaries::REC_709 => DMat3::IDENTITY,
            _ => primaries.to_rec709(None)?,
        };
        Some(Self { name: name.into(), transfer: [(); 3].map(|()| transfer.clone()), to_rec709 })
    }

    pub fn usual(format: Format) -> Self {
        if format.holds_floats() { InputSpace::Linear } else { InputSpace::Srgb }.into()
    }

    /// A file's own numbers, under the name that they have if they are well known.
    pub fn of_chromaticities(transfer: Transfer, primaries: Primaries) -> Result<Self, String> {
        let listed = format!("{:.4?}", primaries.0.map(|xy| xy.to_array()));
        let name = match transfer {
            Transfer::Gamma(gamma) => format!("gamma {gamma:.2} with chromaticities {listed}"),
            _ => format!("chromaticities {listed}"),
        };
        let space = Self::new(name, transfer, primaries)
            .ok_or_else(|| format!("its chromaticities {listed} span no gamut"))?;
        let known = InputSpace::ALL.map(Self::from).into_iter().find(|known| known.is_like(&space));
        Ok(Self { name: known.map_or(space.name, |known| known.name), ..space })
    }

    /// From the code points of ITU-T H.273.
    pub fn of_cicp(primaries: u8, transfer: u8) -> Option<Self> {
        let name = format!("CICP {primaries}/{transfer}");
        let primaries = match primaries {
            1 | 2 => Primaries::REC_709,
            5 => Primaries::REC_601_PAL,
            6 | 7 => Primaries::REC_601_NTSC,
            9 => Primaries::REC_2020,
            12 => Primaries::P3_D65,
            _ => return None,
        };
        let transfer = match transfer {
            // Video is graded on a BT.1886 display.
            1 | 6 | 14 | 15 => Transfer::Gamma(2.4),
            2 | 13 => Transfer::Srgb,
            4 => Transfer::Gamma(2.2),
            5 => Transfer::Gamma(2.8),
            8 => Transfer::Linear,
            16 => Transfer::Pq,
            18 => Transfer::Hlg,
            _ => return None,
        };
        Self::new(name, transfer, primaries)
    }

    /// From an ID of the Color Interop Forum, such as `lin_ap1_scene`.
    pub fn of_interop_id(id: &str) -> Option<Self> {
        let [transfer, primaries, "scene" | "display"] = id.split('_').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let transfer = match (transfer, primaries) {
            ("lin", _) => Transfer::Linear,
            ("srgb" | "srgbe", _) => Transfer::Srgb,
            ("g22", "adobergb") => Transfer::Gamma(ADOBE_GAMMA),
            ("pq", _) => Transfer::Pq,
            ("hlg", _) => Transfer::Hlg,
            _ => Transfer::Gamma(f32::from(transfer.strip_prefix('g')?.parse::<u8>().ok()?) / 10.0),
        };
        let primaries = match primaries {
            "rec709" => Primaries::REC_709,
            "rec2020" => Primaries::REC_2020,
            "p3d65" => Primaries::P3_D65,
            "adobergb" => Primaries::ADOBE_RGB,
            "ap0" => Primaries::ACES_AP0,
            "ap1" => Primaries::ACES_AP1,
            "ciexyzd65" | "xyzd65" => Primaries::CIE_XYZ,
            _ => return None,
        };
        Self::new(id, transfer, primaries)
    }

    /// To within the rounding of the numbers in files.
    pub fn is_like(&self, other: &Self) -> bool {
        let agree = |(ours, theirs): (&Transfer, &Transfer)| {
            (0..=32).map(|step| step as f32 / 32.0).all(|level| {
                let [a, b] = [ours, theirs].map(|curve| srgb::encode(curve.decode(level)));
                (a - b).abs() < 0.5 / 255.0
            })
        };
        self.to_rec709.abs_diff_eq(other.to_rec709, 2e-3)
            && self.transfer.iter().zip(&other.transfer).all(agree)
    }

    pub fn is_hdr(&self) -> bool {
        matches!(self.transfer[0], Transfer::Pq | Transfer::Hlg)
    }

    /// Turns a format's stored values, which are finite, into linear Rec.709.
    pub fn linearise(&self, pixels: &mut [Vec3], format: Format) {
        /// The matrix then cannot overflow.
        const LARGEST: f32 = 1e30;
        if !format.holds_floats() {
            let table = |curve: &Transfer| -> Vec<f32> {
                crate::par::map(1 << 16, |code| curve.decode(code as f32 / 65535.0))
            };
            let red = table(&self.transfer[0]);
            let own = [1, 2].map(|at| {
                (self.transfer[at] != self.transfer[0]).then(|| table(&self.transfer[at]))
            });
            let [green, blue] = own.each_ref().map(|own| own.as_ref().unwrap_or(&red));
            pixels.par_iter_mut().for_each(|at| {
                *at = Vec3::new(red[at.x as usize], green[at.y as usize], blue[at.z as usize]);
            });
        } else if self.transfer[0] != Transfer::Linear {
            let decode = |level| self.transfer[0].decode(level).min(LARGEST);
            pixels.par_iter_mut().for_each(|pixel| *pixel = pixel.map(decode));
        }
        if self.to_rec709 != DMat3::IDENTITY {
            let matrix = self.to_rec709.as_mat3();
            let bounded = |value: f32| value.clamp(-LARGEST, LARGEST);
            pixels.par_iter_mut().for_each(|pixel| *pixel = matrix * pixel.map(bounded));
        }
    }
}

impl From<InputSpace> for ColourSpace {
    fn from(space: InputSpace) -> Self {
        let (name, transfer, primaries) = match space {
            InputSpace::Srgb => ("sRGB", Transfer::Srgb, Primaries::REC_709),
            InputSpace::Bt1886 => ("Rec.709 video", Transfer::Gamma(2.4), Primaries::REC_709),
            InputSpace::DisplayP3 => ("Display P3", Transfer::Srgb, Primaries::P3_D65),
            InputSpace::AdobeRgb => {
                ("Adobe RGB", Transfer::Gamma(ADOBE_GAMMA), Primaries::ADOBE_RGB)
            }
            InputSpace::Linear => ("linear Rec.709", Transfer::Linear, Primaries::REC_709),
            InputSpace::LinearP3 => ("linear P3-D65", Transfer::Linear, Primaries::P3_D65),
            InputSpace::LinearRec2020 => ("linear Rec.2020", Transfer::Linear, Primaries::REC_2020),
            InputSpace::Acescg => ("ACEScg", Transfer::Linear, Primaries::ACES_AP1),
            InputSpace::Aces2065 => ("ACES2065-1", Transfer::Linear, Primaries::ACES_AP0),
        };
        Self::new(name, transfer, primaries).expect("standard primaries span a gamut")
    }
}
