//! Radiance HDR. The header is read here, since `image` takes one signature and one orientation.

use std::io::Read;

use glam::{DVec2, Vec3};
use image::DynamicImage;
use image::codecs::hdr::HdrDecoder;
use image::metadata::Orientation;

use super::colour::{ColourSpace, Transfer};
use super::{Stored, admit, unreadable};
use crate::error::Result;
use crate::optics::{Bitmap, Primaries};

pub fn read(bytes: &[u8]) -> Result<Stored> {
    let mut rest = bytes;
    let mut next_line = || {
        let end = rest.iter().position(|&byte| byte == b'\n');
        let (line, after) = rest.split_at(end.ok_or_else(|| unreadable("it is cut short"))?);
        rest = &after[1..];
        Ok(String::from_utf8_lossy(line).trim_end().to_owned())
    };
    let mut header = Vec::new();
    while let Some(line) = Some(next_line()?).filter(|line| !line.is_empty()) {
        header.push(line);
    }
    let (orientation, [length, lines]) = resolution(&next_line()?)?;
    admit(length, lines)?;
    // An indented line is the history of a file that this one was made from.
    let values = |key: &'static str| {
        header.iter().filter_map(move |line| Some(line.strip_prefix(key)?.trim()))
    };
    if let Some(format) = values("FORMAT=").find(|&format| format != "32-bit_rle_rgbe") {
        return Err(unreadable(format_args!("its pixels are {}", format.escape_debug())));
    }

    let plain = format!("#?RADIANCE\n\n-Y {lines} +X {length}\n");
    let image = HdrDecoder::new(plain.as_bytes().chain(rest)).and_then(DynamicImage::from_decoder);
    let image = image.map_err(unreadable)?.into_rgb32f();
    let pixels = image.pixels().map(|pixel| Vec3::from(pixel.0)).collect();
    let mut stored = Stored::new(Bitmap::new(length, lines, pixels));
    stored.bitmap.is_verbatim = header[0] == "#?RADIANCE";
    stored.orient(orientation);

    let (mut gain, mut tallness) = (Vec3::ONE, 1.0);
    for key in ["EXPOSURE=", "COLORCORR=", "PIXASPECT=", "PRIMARIES=", "GAMMA="] {
        for text in values(key) {
            let numbers = text.split_whitespace().map(|word| word.parse::<f32>().ok());
            let numbers: Vec<f32> = numbers.collect::<Option<_>>().unwrap_or_default();
            let are_factors = numbers.iter().all(|number| (1e-20..1e20).contains(number));
            match (key, &numbers[..]) {
                // Some programs write zeros for what they do not know.
                (_, [_, ..]) if numbers.iter().all(|&number| number == 0.0) => {}
                ("EXPOSURE=", &[factor]) if are_factors => gain *= factor,
                ("COLORCORR=", &[red, green, blue]) if are_factors => {
                    gain *= Vec3::new(red, green, blue);
                }
                ("PIXASPECT=", &[ratio]) if are_factors => tallness *= ratio,
                ("PRIMARIES=", [_, _, _, _, _, _, _, _]) => {
                    let xy = |at: usize| DVec2::new(numbers[at].into(), numbers[at + 1].into());
                    let primaries = Primaries([0, 2, 4, 6].map(xy));
                    stored.tag =
                        ColourSpace::of_chromaticities(Transfer::Linear, primaries).map(Some);
                }
                ("GAMMA=", [1.0]) => {}
                _ => stored.warn(
                    format!("its header line `{key}{}` is ignored", text.escape_debug()),
                    "if it looks wrong, save it again as EXR",
                ),
            }
        }
    }
    // The header records what the radiance has been multiplied by.
    if gain != Vec3::ONE {
        stored.bitmap.pixels.iter_mut().for_each(|pixel| *pixel /= gain);
        stored.bitmap.is_verbatim = false;
    }
    stored.set_pixel_aspect(1.0 / tallness);
    Ok(stored)
}

/// The way up, then the length and the number of the scan lines. Y points up.
fn resolution(line: &str) -> Result<(Orientation, [usize; 2])> {
    let attempt = || {
        let [slow, lines, fast, length] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            return None;
        };
        let orientation = match (slow, fast) {
            ("-Y", "+X") => Orientation::NoTransforms,
            ("-Y", "-X") => Orientation::FlipHorizontal,
            ("+Y", "-X") => Orientation::Rotate180,
            ("+Y", "+X") => Orientation::FlipVertical,
            ("+X", "-Y") => Orientation::Rotate90FlipH,
            ("-X", "-Y") => Orientation::Rotate90,
            ("-X", "+Y") => Orientation::Rotate270FlipH,
            ("+X", "+Y") => Orientation::Rotate270,
            _ => return None,
        };
        Some((orientation, [length.parse().ok()?, lines.parse().ok()?]))
    };
    attempt().ok_or_else(|| unreadable("its header ends in no resolution such as -Y 512 +X 1024"))
}
