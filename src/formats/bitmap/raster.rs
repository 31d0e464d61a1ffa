//! What PNG and JPEG share: whole-number pixels, an ICC profile, EXIF and a pixel density.

use std::io::Cursor;

use exif::{Exif, In, Tag, Value};
use glam::Vec3;
use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader, Limits};

use super::{MOST_PIXELS, Stored, admit, icc, unreadable};
use crate::error::Result;
use crate::optics::{Bitmap, InputSpace};

/// Upright, and tagged by its ICC profile, or else by its EXIF.
pub fn read(bytes: &[u8], format: ImageFormat, exif: Option<&[u8]>) -> Result<Stored> {
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    let mut limits = Limits::default();
    limits.max_alloc = Some((MOST_PIXELS * size_of::<Vec3>()) as u64);
    reader.limits(limits);
    let mut decoder = reader.into_decoder().map_err(unreadable)?;
    let (width, height) = decoder.dimensions();
    admit(width as usize, height as usize)?;
    let profile = decoder.icc_profile().map_err(unreadable)?;
    let mut stored = codes(DynamicImage::from_decoder(decoder).map_err(unreadable)?);
    stored.tag = profile.map(|bytes| icc::colour_space(&bytes)).transpose();
    match exif.map(parse_exif) {
        Some(Some(exif)) => apply_exif(&exif, &mut stored),
        Some(None) => stored.warn(
            "its EXIF block is damaged, so its orientation is unknown",
            "if it does not stand upright, save it again",
        ),
        None => {}
    }
    Ok(stored)
}

fn codes(image: DynamicImage) -> Stored {
    let (width, height) = (image.width() as usize, image.height() as usize);
    let colour = |codes: &[u16]| Vec3::new(codes[0].into(), codes[1].into(), codes[2].into());
    let (pixels, is_opaque) = if image.color().has_alpha() {
        let image = image.into_rgba16();
        let is_opaque = image.pixels().all(|pixel| pixel[3] == u16::MAX);
        (image.pixels().map(|pixel| colour(&pixel.0)).collect(), is_opaque)
    } else {
        (image.into_rgb16().pixels().map(|pixel| colour(&pixel.0)).collect(), true)
    };
    let mut stored = Stored::new(Bitmap::new(width, height, pixels));
    if !is_opaque {
        stored.warn(
            "its alpha is ignored, so transparent pixels show the colour that they hide",
            "flatten it on a background",
        );
    }
    stored
}

/// Makers' notes are often malformed, and the rest is then still good.
fn parse_exif(block: &[u8]) -> Option<Exif> {
    let tiff = block.strip_prefix(b"Exif\0\0").unwrap_or(block);
    let outcome = exif::Reader::new().continue_on_error(true).read_raw(tiff.into());
    outcome.or_else(|error| error.distill_partial_result(drop)).ok()
}

fn apply_exif(exif: &Exif, stored: &mut Stored) {
    let value = |tag| exif.get_field(tag, In::PRIMARY).map(|field| &field.value);
    let code = value(Tag::Orientation).and_then(|value| u8::try_from(value.get_uint(0)?).ok());
    stored.orient(code.and_then(Orientation::from_exif).unwrap_or(Orientation::NoTransforms));
    // Cameras embed no profile for Adobe RGB: DCF marks such a file R03.
    if let (Ok(None), Some(Value::Ascii(words))) = (&stored.tag, value(Tag::InteroperabilityIndex))
        && words.first().is_some_and(|word| word == b"R03")
    {
        stored.tag = Ok(Some(InputSpace::AdobeRgb.into()));
    }
}

/// FFmpeg writes a pixel's aspect in these fields, and the standards ask for its inverse.
pub fn check_density(stored: &mut Stored, [across, down]: [u32; 2]) {
    let (least, most) = (f64::from(across.min(down)), f64::from(across.max(down)));
    if least > 0.0 && most > 1.005 * least {
        stored.warn(
            format!(
                "its pixel density is {across} by {down}, which programs mean in opposite ways, so its pixels are taken as square"
            ),
            "resample it to square pixels, or save it as EXR with a pixelAspectRatio",
        );
    }
}
