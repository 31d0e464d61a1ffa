//! The segments that say what a JPEG's values mean.

use image::ImageFormat;

use super::{Stored, icc, raster};
use crate::error::Result;

const APP0: u8 = 0xE0;
const APP1: u8 = 0xE1;
const APP2: u8 = 0xE2;
const START_OF_SCAN: u8 = 0xDA;
/// Baseline, extended and progressive.
const START_OF_FRAME: [u8; 3] = [0xC0, 0xC1, 0xC2];
const END_OF_IMAGE: [u8; 2] = [0xFF, 0xD9];

pub fn read(bytes: &[u8]) -> Result<Stored> {
    let (segments, scans) = segments(bytes);
    let find = |marker: u8, label: &[u8]| {
        let mut marked = segments.iter().filter(|segment| segment.0 == marker);
        marked.find_map(|segment| segment.1.strip_prefix(label))
    };
    let mut stored = raster::read(bytes, ImageFormat::Jpeg, find(APP1, b"Exif\0\0"))?;
    if matches!(stored.tag, Ok(None)) && find(APP2, b"ICC_PROFILE\0").is_some() {
        stored.tag = Err(icc::DAMAGED.into());
    }
    let frame = START_OF_FRAME.into_iter().find_map(|marker| find(marker, b""));
    if let Some([_, _, _, _, _, 4, ..]) = frame {
        stored.tag = Ok(None);
        stored.warn(
            "it is CMYK, and is converted without an ink profile, so its colours are rough",
            "convert it to RGB in the program that made it",
        );
    }
    if let Some(&[_, _, _, x0, x1, y0, y1, ..]) = find(APP0, b"JFIF\0") {
        let density = [[x0, x1], [y0, y1]].map(|pair| u16::from_be_bytes(pair).into());
        raster::check_density(&mut stored, density);
    }
    // The decoder fills in what is missing without a word.
    if scans.is_some_and(|scans| !scans.windows(2).any(|pair| pair == END_OF_IMAGE)) {
        stored.warn("it is cut short, so part of the picture may be missing", "copy it again");
    }
    Ok(stored)
}

/// A marker and its data.
type Segment<'a> = (u8, &'a [u8]);

/// Those up to the first scan, and the bytes from there on.
fn segments(bytes: &[u8]) -> (Vec<Segment<'_>>, Option<&[u8]>) {
    let (mut segments, mut rest) = (Vec::new(), &bytes[2..]);
    loop {
        rest = match rest {
            [0xFF, START_OF_SCAN, scans @ ..] => return (segments, Some(scans)),
            &[0xFF, marker @ 1..=0xFE, high, low, ref after @ ..] => {
                let length = usize::from(u16::from_be_bytes([high, low])).saturating_sub(2);
                let Some((data, after)) = after.split_at_checked(length) else {
                    return (segments, None);
                };
                segments.push((marker, data));
                after
            }
            // Padding.
            [_, after @ ..] => after,
            [] => return (segments, None),
        };
    }
}
