//! The chunks that say what a PNG's values mean.

use glam::DVec2;
use image::ImageFormat;

use super::colour::{ColourSpace, Transfer};
use super::{Stored, icc, raster};
use crate::error::Result;
use crate::optics::{InputSpace, Primaries};

/// `gAMA` and `cHRM` count in these.
const UNIT: f64 = 100_000.0;
/// Writers put 1 / 2.2 in `gAMA` to stand for the sRGB curve.
const SRGB_GAMMA: std::ops::RangeInclusive<u32> = 45_000..=46_000;

pub fn read(bytes: &[u8]) -> Result<Stored> {
    let mut stored = raster::read(bytes, ImageFormat::Png, chunk(bytes, b"eXIf"))?;
    // The standard's order is cICP, iCCP, sRGB, then gAMA with cHRM.
    stored.tag = match (chunk(bytes, b"cICP"), stored.tag) {
        // 2 is "unspecified".
        (Some(&[2, 2, 0, 1]), Ok(None)) => gamma_and_chromaticities(bytes),
        (Some(&[primaries, transfer, 0, 1]), lesser) => {
            match ColourSpace::of_cicp(primaries, transfer).or(lesser.ok().flatten()) {
                None => Err(format!("its cICP colour space {primaries}/{transfer} is unknown")),
                known => Ok(known),
            }
        }
        (Some(_), _) => Err("its cICP chunk is not for full-range RGB".into()),
        (None, Ok(None)) if chunk(bytes, b"iCCP").is_some() => Err(icc::DAMAGED.into()),
        (None, Ok(None)) if chunk(bytes, b"sRGB").is_some() => Ok(Some(InputSpace::Srgb.into())),
        (None, Ok(None)) => gamma_and_chromaticities(bytes),
        (None, profile) => profile,
    };
    if let Some(density) = numbers(bytes, b"pHYs") {
        raster::check_density(&mut stored, density);
    }
    if numbers(bytes, b"acTL").is_some_and(|[frames]| frames > 1) {
        stored.warn("it is animated, and only its first picture is read", "save numbered files");
    }
    Ok(stored)
}

fn gamma_and_chromaticities(bytes: &[u8]) -> std::result::Result<Option<ColourSpace>, String> {
    let transfer = match numbers(bytes, b"gAMA") {
        None | Some([0]) => None,
        Some([gamma]) if SRGB_GAMMA.contains(&gamma) => Some(Transfer::Srgb),
        // ffmpeg puts 1 / 1.961 on frames of video, whose codes are not of that curve.
        Some([50_900..=51_100]) => Some(Transfer::Srgb),
        Some([gamma]) => Some(Transfer::Gamma((UNIT / f64::from(gamma)) as f32)),
    };
    let primaries = numbers::<8>(bytes, b"cHRM").map(|numbers| {
        // White comes first.
        let xy = |at: usize| DVec2::new(numbers[at].into(), numbers[at + 1].into()) / UNIT;
        Primaries([2, 4, 6, 0].map(xy))
    });
    if transfer.is_none() && primaries.is_none() {
        return Ok(None);
    }
    let transfer = transfer.unwrap_or(Transfer::Srgb);
    ColourSpace::of_chromaticities(transfer, primaries.unwrap_or(Primaries::REC_709)).map(Some)
}

/// The first of its kind. Decoders stop at the pixels, and `eXIf` often follows them.
fn chunk<'a>(bytes: &'a [u8], kind: &[u8; 4]) -> Option<&'a [u8]> {
    let mut rest = bytes.get(8..)?;
    loop {
        let (length, after) = rest.split_first_chunk()?;
        let (found, after) = after.split_first_chunk::<4>()?;
        let (data, after) = after.split_at_checked(u32::from_be_bytes(*length) as usize)?;
        match found {
            _ if found == kind => return Some(data),
            b"IEND" => return None,
            _ => rest = after.get(4..)?,
        }
    }
}

fn numbers<const N: usize>(bytes: &[u8], kind: &[u8; 4]) -> Option<[u32; N]> {
    Some(chunk(bytes, kind)?.as_chunks().0.first_chunk()?.map(u32::from_be_bytes))
}
