//! A contact sheet: pictures in rows, each with a line of text under it.

use ab_glyph::{Font, FontRef, ScaleFont, point};
use image::imageops::{overlay, thumbnail};
use image::{Rgb, RgbImage};

/// In pixels.
const WIDEST_PICTURE: u32 = 480;
const GAP: u32 = 6;
const TEXT: f32 = 15.0;
const LINE: u32 = 18;
const PAPER: u8 = 24;
const INK: f32 = 235.0;

/// A label may have several lines. One that is wider than its picture is set smaller.
pub fn contact_sheet(cells: &[(RgbImage, String)], columns: usize) -> RgbImage {
    let small = cells.iter().map(|(picture, _)| shrunk(picture, WIDEST_PICTURE));
    let small: Vec<RgbImage> = small.collect();
    let width = small.iter().map(RgbImage::width).fold(WIDEST_PICTURE / 2, u32::max);
    let height = small.iter().map(RgbImage::height).fold(0, u32::max);
    let lines = cells.iter().map(|(_, label)| label.lines().count()).fold(0, usize::max) as u32;
    let (across, down) = (width + GAP, height + lines * LINE + 2 * GAP);
    let rows = cells.len().div_ceil(columns) as u32;
    let mut sheet =
        RgbImage::from_pixel(columns as u32 * across + GAP, rows * down + GAP, Rgb([PAPER; 3]));
    for (index, (picture, (_, label))) in small.iter().zip(cells).enumerate() {
        let [left, top] =
            [(index % columns) as u32 * across, (index / columns) as u32 * down].map(|at| at + GAP);
        overlay(&mut sheet, picture, left.into(), top.into());
        for (line, text) in (1..).zip(label.lines()) {
            write(&mut sheet, text, [left, top + height + line * LINE], width);
        }
    }
    sheet
}

/// To at most `widest` pixels, by averaging.
pub fn shrunk(picture: &RgbImage, widest: u32) -> RgbImage {
    let factor = picture.width().div_ceil(widest);
    let [width, height] = [picture.width(), picture.height()].map(|side| side.div_ceil(factor));
    if factor == 1 { picture.clone() } else { thumbnail(picture, width, height) }
}

fn write(sheet: &mut RgbImage, text: &str, [left, baseline]: [u32; 2], room: u32) {
    let font = FontRef::try_from_slice(dejavu::sans::regular()).expect("the font is built in");
    let usual = font.as_scaled(TEXT);
    let length: f32 = text.chars().map(|letter| usual.h_advance(usual.glyph_id(letter))).sum();
    let font = font.as_scaled(TEXT * (room as f32 / length).min(1.0));
    let mut pen = left as f32;
    for mut glyph in text.chars().map(|letter| font.scaled_glyph(letter)) {
        glyph.position = point(pen, baseline as f32);
        pen += font.h_advance(glyph.id);
        let Some(outline) = font.outline_glyph(glyph) else { continue };
        let corner = outline.px_bounds().min;
        outline.draw(|x, y, cover| {
            if let Some(pixel) =
                sheet.get_pixel_mut_checked(corner.x as u32 + x, corner.y as u32 + y)
            {
                pixel.0 =
                    pixel.0.map(|level| (f32::from(level) * (1.0 - cover) + INK * cover) as u8);
            }
        });
    }
}
