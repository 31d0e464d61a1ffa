//! An animation that needs no other program. One palette serves every frame, and the dither is
//! fixed, so that what stands still does not shimmer.

use std::io::Write;

use color_quant::NeuQuant;
use gif::{Encoder, Frame, Repeat};
use image::RgbImage;
use rayon::prelude::*;

use crate::error::{Error, Result};

/// Browsers slow down anything faster.
pub const FASTEST: f64 = 50.0;
/// The pixels that the palette is learnt from.
const LESSONS: usize = 1 << 18;
/// In codes: about the distance between neighbours of the palette.
const DITHER: f32 = 7.0;

/// The frames are all of one size.
pub fn write(file: impl Write, frames: &[RgbImage], fps: f64) -> Result<()> {
    let [width, height] = [frames[0].width(), frames[0].height()].map(|side| side as u16);
    let pixels = frames.iter().flat_map(RgbImage::pixels);
    let stride = (frames.len() * frames[0].pixels().len() / LESSONS) | 1;
    let lessons = pixels.step_by(stride).flat_map(|pixel| [pixel[0], pixel[1], pixel[2], 255]);
    let palette = NeuQuant::new(1, 256, &lessons.collect::<Vec<u8>>());
    let encoded = frames.par_iter().enumerate().map(|(number, picture)| {
        let indices = picture.enumerate_pixels().map(|(x, y, pixel)| {
            let turn = (0.754_877_7 * x as f32 + 0.569_840_3 * y as f32).fract();
            let [red, green, blue] =
                pixel.0.map(|code| (f32::from(code) + 0.5 + DITHER * (turn - 0.5)) as u8);
            palette.index_of(&[red, green, blue, 255]) as u8
        });
        // Delays are whole hundredths of a second, and keep the pace on average.
        let clock = |frame: usize| (100.0 * frame as f64 / fps).round();
        let mut frame =
            Frame::from_indexed_pixels(width, height, indices.collect::<Vec<u8>>(), None);
        frame.delay = (clock(number + 1) - clock(number)) as u16;
        frame.make_lzw_pre_encoded();
        frame
    });
    let attempt = || {
        let mut encoder = Encoder::new(file, width, height, &palette.color_map_rgb())?;
        encoder.set_repeat(Repeat::Infinite)?;
        encoded
            .collect::<Vec<_>>()
            .iter()
            .try_for_each(|frame| encoder.write_lzw_pre_encoded_frame(frame))?;
        encoder.into_inner().map(drop)
    };
    attempt().map_err(Error::unwritable)
}
