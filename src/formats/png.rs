//! Display-ready pictures.

use std::io::Write;

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{DynamicImage, RgbImage};

use crate::error::{Error, Result};

pub fn write(file: impl Write, picture: &DynamicImage) -> Result<()> {
    let encoder = PngEncoder::new_with_quality(file, CompressionType::Fast, FilterType::Adaptive);
    picture.write_with_encoder(encoder).map_err(Error::unwritable)
}

pub fn write_jpeg(file: impl Write, picture: &DynamicImage, quality: u8) -> Result<()> {
    picture
        .write_with_encoder(JpegEncoder::new_with_quality(file, quality))
        .map_err(Error::unwritable)
}

/// A PNG or a JPEG, as 8-bit codes.
pub fn read(bytes: &[u8]) -> Result<RgbImage> {
    image::load_from_memory(bytes).map(DynamicImage::into_rgb8).map_err(|cause| {
        Error::input(format!("cannot read the picture: {cause}\n  help: render it again"))
    })
}
