//! Pictures for textures and environments: PNG, JPEG, Radiance HDR and OpenEXR.

use std::io::Cursor;

use exr::meta::MetaData;
use exr::prelude::{ReadChannels, ReadLayers};
use glam::Vec3;
use image::{ColorType, ImageReader, Limits};

use crate::error::{Error, Result};
use crate::math::srgb;
use crate::optics::Bitmap;

/// A panorama 16,384 pixels wide.
const MOST_PIXELS: usize = 1 << 27;

/// Floats are taken as linear Rec.709 and whole numbers as sRGB. Negative values become 0.
pub fn read(bytes: &[u8]) -> Result<Bitmap> {
    let bitmap = if bytes.starts_with(&super::exr::MAGIC) {
        read_exr(bytes).map_err(|cause| cause.to_string())
    } else {
        read_other(bytes).map_err(|cause| cause.to_string())
    };
    let mut bitmap = bitmap.map_err(|cause| {
        Error::input(format!(
            "cannot read the picture: {cause}\n  help: save it again as PNG, JPEG, HDR or RGB EXR"
        ))
    })?;
    if bitmap.pixels.is_empty() || !bitmap.pixels.iter().all(|pixel| pixel.is_finite()) {
        return Err(Error::input(
            "the picture is empty, or holds NaN or infinity\n  help: repair it in the program that made it",
        ));
    }
    bitmap.pixels.iter_mut().for_each(|pixel| *pixel = pixel.max(Vec3::ZERO));
    Ok(bitmap)
}

/// Whether its pixels are scene light, and not ready to show.
pub fn holds_light(bytes: &[u8]) -> bool {
    bytes.starts_with(&super::exr::MAGIC)
        || image::guess_format(bytes).is_ok_and(|format| format == image::ImageFormat::Hdr)
}

fn read_exr(bytes: &[u8]) -> exr::error::Result<Bitmap> {
    let headers = MetaData::read_from_buffered(bytes, false)?.headers;
    if headers.iter().any(|header| header.layer_size.area() > MOST_PIXELS) {
        return Err(exr::error::Error::NotSupported("more than 134 million pixels".into()));
    }
    let reader = exr::prelude::read().no_deep_data().largest_resolution_level().rgba_channels(
        |size, _| Bitmap {
            width: size.x(),
            height: size.y(),
            pixels: vec![Vec3::ZERO; size.area()],
        },
        |bitmap: &mut Bitmap, at, (red, green, blue, _): (f32, f32, f32, f32)| {
            bitmap.pixels[at.y() * bitmap.width + at.x()] = Vec3::new(red, green, blue);
        },
    );
    let image = reader.first_valid_layer().all_attributes().from_buffered(Cursor::new(bytes))?;
    Ok(image.layer_data.channel_data.pixels)
}

fn read_other(bytes: &[u8]) -> image::ImageResult<Bitmap> {
    let mut reader = ImageReader::new(Cursor::new(bytes)).with_guessed_format()?;
    let mut limits = Limits::default();
    limits.max_alloc = Some((MOST_PIXELS * size_of::<Vec3>()) as u64);
    reader.limits(limits);
    let image = reader.decode()?;
    let (width, height) = (image.width() as usize, image.height() as usize);
    let pixels = if image.color() == ColorType::Rgb32F {
        image.into_rgb32f().pixels().map(|pixel| Vec3::from(pixel.0)).collect()
    } else {
        let levels: Vec<f32> =
            (0..=u16::MAX).map(|code| srgb::decode(f32::from(code) / 65535.0)).collect();
        let colour = |codes: [u16; 3]| Vec3::from(codes.map(|code| levels[usize::from(code)]));
        image.into_rgb16().pixels().map(|pixel| colour(pixel.0)).collect()
    };
    Ok(Bitmap { width, height, pixels })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::{exr, png};
    use crate::frame::Image;
    use crate::math::random::Random;

    /// Files of two pixels, one over the other: (1, 0.5, 0) and black.
    fn files() -> [Vec<u8>; 3] {
        let (mut as_png, mut as_exr) = (Vec::new(), Cursor::new(Vec::new()));
        let codes = image::RgbImage::from_vec(1, 2, vec![255, 188, 0, 0, 0, 0]).unwrap();
        png::write(&mut as_png, &codes.into()).unwrap();
        let pixels = vec![[1.0, 0.5, 0.0, 1.0], [-1.0, 0.0, 0.0, 1.0]];
        exr::write(
            &mut as_exr,
            &Image { width: 1, height: 2, pixels, layers: Vec::new() },
            crate::scene::render::ColourSpace::Rec709,
        )
        .unwrap();
        let header = b"#?RADIANCE\nFORMAT=32-bit_rle_rgbe\n\n-Y 2 +X 1\n";
        [as_png, as_exr.into_inner(), [&header[..], &[128, 64, 0, 129, 0, 0, 0, 0]].concat()]
    }

    #[test]
    fn every_format_gives_linear_light_from_the_top() {
        for file in files() {
            let Bitmap { width: 1, height: 2, pixels } = read(&file).unwrap() else { panic!() };
            assert!(pixels[0].abs_diff_eq(Vec3::new(1.0, 0.5, 0.0), 0.004), "{pixels:?}");
            assert_eq!(pixels[1], Vec3::ZERO);
        }
    }

    #[test]
    fn cut_and_damaged_files_are_bad_input() {
        for file in files() {
            assert!(read(&file[..file.len() / 2]).unwrap_err().is_bad_input());
            for trial in 0..200 {
                let (mut bytes, mut random) = (file.clone(), Random::keyed(&[trial]));
                bytes[random.bits() as usize % file.len()] = random.bits() as u8;
                assert!(read(&bytes).err().is_none_or(|error| error.is_bad_input()));
            }
        }
    }
}
