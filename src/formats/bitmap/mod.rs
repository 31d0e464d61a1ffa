//! Pictures for plates, textures and environments: PNG, JPEG, Radiance HDR and OpenEXR.
//!
//! Each format's reader gives the stored values, upright and cut to the frame, and the colour space
//! that the file states. [`read`] turns them into linear Rec.709.

mod colour;
mod icc;
mod jpeg;
mod layers;
mod openexr;
mod png;
mod radiance;
mod raster;
mod repair;
#[cfg(test)]
mod tests;

use std::fmt;

use glam::Vec3;
use image::metadata::Orientation;
use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::optics::{Bitmap, ImageOptions};
use colour::ColourSpace;

/// A panorama 16,384 pixels wide.
const MOST_PIXELS: usize = 1 << 27;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Png,
    Jpeg,
    Hdr,
    Exr,
}

impl Format {
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let signatures: [(&[u8], _); 4] = [
            (b"\x89PNG\r\n\x1a\n", Self::Png),
            (b"\xff\xd8\xff", Self::Jpeg),
            // The writer's name follows: RADIANCE, RGBE and others.
            (b"#?", Self::Hdr),
            (&super::exr::MAGIC, Self::Exr),
        ];
        signatures.into_iter().find(|(start, _)| bytes.starts_with(start)).map(|found| found.1)
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Png => "png",
            Self::Jpeg => "jpg",
            Self::Hdr => "hdr",
            Self::Exr => "exr",
        }
    }

    /// Untagged floats are linear Rec.709, and untagged whole numbers are sRGB.
    pub fn holds_floats(self) -> bool {
        matches!(self, Self::Hdr | Self::Exr)
    }
}

/// Something in a file that was repaired, guessed at or left out.
#[derive(Clone, Debug, PartialEq)]
pub struct Warning {
    pub problem: String,
    /// The same for all warnings of one kind.
    pub help: &'static str,
}

impl fmt::Display for Warning {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}\n  help: {}", self.problem, self.help)
    }
}

#[derive(Debug)]
pub struct Decoded {
    pub bitmap: Bitmap,
    /// Whether its pixels are scene light, and not ready to show.
    pub is_light: bool,
    /// The name of the one that it was read in.
    pub colour_space: String,
    /// Those of an EXR that were read.
    pub channels: Vec<String>,
    pub warnings: Vec<Warning>,
}

/// What a format's reader finds.
struct Stored {
    /// Whole numbers are kept as their 16-bit codes.
    bitmap: Bitmap,
    /// `Ok(None)` if the file is untagged, and a problem if its tag cannot be applied.
    tag: std::result::Result<Option<ColourSpace>, String>,
    channels: Vec<String>,
    warnings: Vec<Warning>,
}

impl Stored {
    fn new(bitmap: Bitmap) -> Self {
        let bitmap = Bitmap { is_verbatim: true, ..bitmap };
        Self { bitmap, tag: Ok(None), channels: Vec::new(), warnings: Vec::new() }
    }

    /// Other programs may settle the doubt in another way.
    fn warn(&mut self, problem: impl Into<String>, help: &'static str) {
        self.warnings.push(Warning { problem: problem.into(), help });
        self.bitmap.is_verbatim = false;
    }

    fn set_pixel_aspect(&mut self, aspect: f32) {
        if (0.01..=100.0).contains(&aspect) {
            self.bitmap.pixel_aspect = aspect;
        } else {
            self.warn(
                format!("its pixel aspect of {aspect} is ignored"),
                "save it with a true one",
            );
        }
    }

    fn orient(&mut self, orientation: Orientation) {
        let (transposes, flips_x, flips_y) = match orientation {
            Orientation::NoTransforms => return,
            Orientation::FlipHorizontal => (false, true, false),
            Orientation::Rotate180 => (false, true, true),
            Orientation::FlipVertical => (false, false, true),
            Orientation::Rotate90FlipH => (true, false, false),
            Orientation::Rotate90 => (true, true, false),
            Orientation::Rotate270FlipH => (true, true, true),
            Orientation::Rotate270 => (true, false, true),
        };
        let old = &self.bitmap;
        let (width, height) =
            if transposes { (old.height, old.width) } else { (old.width, old.height) };
        let pixels = crate::par::map(old.pixels.len(), |at| {
            let x = if flips_x { width - 1 - at % width } else { at % width };
            let y = if flips_y { height - 1 - at / width } else { at / width };
            old.pixels[if transposes { x * old.width + y } else { y * old.width + x }]
        });
        self.bitmap = Bitmap::new(width, height, pixels);
    }

    /// The scene's word goes before the file's.
    fn colour_space(&mut self, format: Format, options: &ImageOptions) -> ColourSpace {
        let usual = ColourSpace::usual(format);
        let tag = std::mem::replace(&mut self.tag, Ok(None));
        let is_tagged_otherwise = |space: &ColourSpace| match &tag {
            Ok(tag) => tag.as_ref().is_some_and(|tag| !tag.is_like(space)),
            Err(_) => true,
        };
        self.bitmap.is_verbatim &= !is_tagged_otherwise(&usual);
        let chosen = match (options.colour_space.map(ColourSpace::from), &tag) {
            (Some(stated), Ok(Some(tag))) if !tag.is_like(&stated) => {
                self.warn(
                    format!("it is tagged as {}, but the scene says {}", tag.name, stated.name),
                    "the scene's colour space is used: remove that key to go by the tag",
                );
                stated
            }
            (Some(stated), _) => stated,
            (None, Ok(tag)) => tag.clone().unwrap_or(usual.clone()),
            (None, Err(problem)) => {
                self.warn(
                    format!("{problem}, so it is read as {}", usual.name),
                    "convert it, or state what it holds with colour_space (plate_colour_space for a plate)",
                );
                usual.clone()
            }
        };
        // A profile only approximates sRGB, and such a plate must come out as it went in.
        if chosen.is_like(&usual) {
            return usual;
        }
        self.bitmap.is_verbatim = false;
        chosen
    }
}

/// Colours outside Rec.709 lose their negative channels.
pub fn read(bytes: &[u8], options: &ImageOptions) -> Result<Decoded> {
    let format = Format::of(bytes).ok_or_else(|| unreadable("its format is unknown"))?;
    if let Some(layer) = options.layer.as_ref().filter(|_| format != Format::Exr) {
        return Err(Error::input(format!(
            "there is no layer `{layer}`\n  help: only an EXR has layers, so remove that key"
        )));
    }
    let mut stored = match format {
        Format::Png => png::read(bytes),
        Format::Jpeg => jpeg::read(bytes),
        Format::Hdr => radiance::read(bytes),
        Format::Exr => openexr::read(bytes, options.layer.as_deref()),
    }?;
    repair::non_finite(&mut stored)?;
    let space = stored.colour_space(format, options);
    let Stored { mut bitmap, channels, warnings, .. } = stored;
    space.linearise(&mut bitmap.pixels, format);
    if bitmap.pixels.par_iter().any(|pixel| pixel.min_element() < 0.0) {
        bitmap.pixels.par_iter_mut().for_each(|pixel| *pixel = pixel.max(Vec3::ZERO));
        bitmap.is_verbatim = false;
    }
    let is_light = format.holds_floats() || space.is_hdr();
    Ok(Decoded { bitmap, is_light, colour_space: space.name, channels, warnings })
}

/// Before anything of that size is allocated.
fn admit(width: usize, height: usize) -> Result<()> {
    match width.saturating_mul(height) {
        0 => Err(unreadable("it has no pixels")),
        1..=MOST_PIXELS => Ok(()),
        _ => Err(Error::input(format!(
            "the picture is {width} × {height}, and the limit is 134 million pixels\n  help: scale it down"
        ))),
    }
}

fn unreadable(cause: impl fmt::Display) -> Error {
    Error::input(format!(
        "cannot read the picture: {cause}\n  help: save it again as PNG, JPEG, HDR or RGB EXR"
    ))
}
