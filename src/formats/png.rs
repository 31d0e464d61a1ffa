//! Display-ready pictures.

use std::io::Write;

use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{ExtendedColorType, ImageEncoder};

use crate::error::{Error, Result};

/// `srgb` is 8-bit red, green and blue, row by row from the top left.
pub fn write(file: impl Write, [width, height]: [usize; 2], srgb: &[u8]) -> Result<()> {
    PngEncoder::new_with_quality(file, CompressionType::Fast, FilterType::Adaptive)
        .write_image(srgb, width as u32, height as u32, ExtendedColorType::Rgb8)
        .map_err(Error::unwritable)
}
