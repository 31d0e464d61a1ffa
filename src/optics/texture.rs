//! Colours that vary over a surface.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use glam::{DMat3, DVec3, Vec2, Vec3};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::spectrum::Rgb;
use crate::math::noise::{split, value_noise};

#[derive(Clone, Debug)]
pub enum Texture {
    Plain(Rgb),
    /// Cubes of two colours, with edges of `size` metres.
    Checker {
        colours: [Rgb; 2],
        size: f64,
    },
    /// Patches of two colours, about `size` metres across, with grain at every finer scale.
    Mottled {
        colours: [Rgb; 2],
        size: f64,
    },
    /// One copy is `size` wide in the surface's coordinates, or else fills their unit square.
    Image {
        picture: ImageFile,
        size: Option<f32>,
    },
}

/// A picture that a scene names. Its clones share the pixels, once they have been read.
#[derive(Clone, Debug, Default)]
pub struct ImageFile {
    pub file: PathBuf,
    pub options: ImageOptions,
    pub bitmap: Arc<OnceLock<Bitmap>>,
}

/// What a scene says about a picture's file.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ImageOptions {
    pub colour_space: Option<InputSpace>,
    pub layer: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum InputSpace {
    Srgb,
    Bt1886,
    DisplayP3,
    AdobeRgb,
    Linear,
    LinearP3,
    LinearRec2020,
    Acescg,
    #[serde(rename = "aces2065-1")]
    Aces2065,
}

impl InputSpace {
    pub const ALL: [Self; 9] = [
        Self::Srgb,
        Self::Bt1886,
        Self::DisplayP3,
        Self::AdobeRgb,
        Self::Linear,
        Self::LinearP3,
        Self::LinearRec2020,
        Self::Acescg,
        Self::Aces2065,
    ];
}

/// Linear Rec.709, row by row from the top left.
#[derive(Debug)]
pub struct Bitmap {
    pub width: usize,
    pub height: usize,
    pub pixels: Vec<Vec3>,
    /// A pixel's width over its height.
    pub pixel_aspect: f32,
    /// Whether a program that ignores tags finds these same pixels in its file.
    pub is_verbatim: bool,
}

/// A point of a surface, in its object's own space.
#[derive(Clone, Copy)]
pub struct Place {
    pub position: DVec3,
    pub outward: DVec3,
    pub uv: Vec2,
    /// Multiplies the material's colour.
    pub tint: Rgb,
    /// Patterns leave out detail finer than this many metres.
    pub blur: f64,
}

impl Texture {
    #[inline]
    pub fn at(&self, place: &Place) -> Rgb {
        place.tint
            * match self {
                Self::Plain(colour) => *colour,
                Self::Checker { colours: [dark, light], size } => {
                    // Just inside, or a face that lies between two layers of cubes would speckle.
                    let point = place.position / *size - place.outward * 1e-4;
                    let widths = (1.0 - place.outward.abs()) * (place.blur / size);
                    let waves = [0, 1, 2].map(|axis| square_wave(point[axis], widths[axis]));
                    dark.lerp(*light, 0.5 - 0.5 * waves.iter().product::<f64>() as f32)
                }
                Self::Mottled { colours, size } => {
                    mottle(*colours, place.position / *size, (place.blur / size) as f32)
                }
                Self::Image { picture, size } => picture.bitmap.get().map_or(Rgb::ONE, |bitmap| {
                    let scale =
                        size.map_or(Vec2::ONE, |size| Vec2::new(1.0, bitmap.aspect()) / size);
                    bitmap.at(place.uv * scale * Vec2::new(1.0, -1.0)).min(Rgb::ONE)
                }),
            }
    }
}

impl Bitmap {
    pub fn new(width: usize, height: usize, pixels: Vec<Vec3>) -> Self {
        Self { width, height, pixels, pixel_aspect: 1.0, is_verbatim: false }
    }

    /// The picture's width over its height, as it is shown.
    #[inline]
    pub fn aspect(&self) -> f32 {
        self.width as f32 * self.pixel_aspect / self.height as f32
    }

    /// Interpolates between pixel centres. The unit square is the picture, and it repeats.
    #[inline]
    pub fn at(&self, point: Vec2) -> Rgb {
        let around = |at: f32, side: usize| {
            let (cell, along) = split(f64::from(at) * side as f64 - 0.5);
            let first = cell.rem_euclid(side as i64) as usize;
            ([first, (first + 1) % side], along)
        };
        let ((columns, across), (rows, down)) =
            (around(point.x, self.width), around(point.y, self.height));
        let [upper, lower] = rows.map(|row| {
            let [left, right] = columns.map(|at| Rgb::from(self.pixels[row * self.width + at]));
            left.lerp(right, across)
        });
        upper.lerp(lower, down)
    }
}

/// The mean, over `width` around `x`, of a wave that is 1 from 0 to 1 and -1 from 1 to 2.
fn square_wave(x: f64, width: f64) -> f64 {
    let integral = |x: f64| 1.0 - (x.rem_euclid(2.0) - 1.0).abs();
    let width = width.max(1e-5);
    ((integral(x + width / 2.0) - integral(x - width / 2.0)) / width).clamp(-1.0, 1.0)
}

/// Coarse octaves choose between the colours, and fine ones add grain.
fn mottle([dark, light]: [Rgb; 2], point: DVec3, blur: f32) -> Rgb {
    /// Each octave's weight in the patches and in the grain.
    const OCTAVES: [[f32; 2]; 10] = [
        [0.5, 0.1],
        [0.6, 0.0],
        [0.7, 0.0],
        [0.55, 0.05],
        [0.45, 0.1],
        [0.35, 0.15],
        [0.3, 0.2],
        [0.25, 0.25],
        [0.2, 0.3],
        [0.1, 0.3],
    ];
    const FINER: f32 = 2.3;
    /// Turns each octave's lattice away from the axes and from the others'.
    const TURN: DMat3 =
        DMat3::from_cols_array(&[0., 0.8, 0.6, -0.8, 0.36, -0.48, -0.6, -0.48, 0.64]);
    let (mut point, mut blur) = (point / f64::from(FINER * FINER), blur / (FINER * FINER));
    let mut sums = Vec2::ZERO;
    for weights in OCTAVES {
        let shown = (2.0 - 3.0 * blur).min(1.0);
        if shown <= 0.0 {
            break;
        }
        point = TURN * point + 17.3;
        sums += Vec2::from(weights) * (value_noise(point) * shown);
        (point, blur) = (point * f64::from(FINER), blur * FINER);
    }
    let patch = 0.5 + 0.5 * sums.x / (0.2 + sums.x * sums.x).sqrt();
    let contrast = (light - dark).abs().element_sum() / (light + dark).element_sum().max(1e-9);
    (dark.lerp(light, patch) * (1.0 + sums.y * (2.5 * contrast).min(1.0)))
        .clamp(Rgb::ZERO, Rgb::ONE)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on_ground(x: f64, y: f64, blur: f64) -> Place {
        let (position, uv) = (DVec3::new(x, y, 0.0), Vec2::new(x as f32, y as f32));
        Place { position, outward: DVec3::Z, uv, tint: Rgb::ONE, blur }
    }

    #[test]
    fn a_checker_alternates_and_blurs_to_its_mean() {
        let checker = Texture::Checker { colours: [Rgb::ZERO, Rgb::ONE], size: 0.5 };
        for (x, y, level) in [(0.2, 0.2, 1.0), (0.7, 0.2, 0.0), (-0.2, 0.2, 0.0), (-0.2, -0.2, 1.0)]
        {
            assert!((checker.at(&on_ground(x, y, 0.0)).x - level).abs() < 1e-6);
            assert!((checker.at(&on_ground(x, y, 5.0)).x - 0.5).abs() < 1e-3);
        }
    }

    #[test]
    fn mottle_keeps_its_mean_at_any_blur() {
        let mottled = Texture::Mottled { colours: [Rgb::splat(0.1), Rgb::splat(0.3)], size: 2.0 };
        for blur in [0.0, 0.3, 100.0] {
            let levels = (0..4000).map(|at| mottled.at(&on_ground(at as f64 * 7.1, -3.0, blur)).x);
            assert!((levels.sum::<f32>() / 4000.0 - 0.2).abs() < 0.01);
        }
    }

    #[test]
    fn an_image_stands_upright_keeps_its_aspect_and_repeats() {
        let pixels = (0..8).map(|at| Vec3::splat(at as f32 / 10.0)).collect();
        let bitmap = Arc::new(Bitmap::new(4, 2, pixels).into());
        let image = Texture::Image {
            picture: ImageFile { bitmap, ..ImageFile::default() },
            size: Some(4.0),
        };
        for (x, y, level) in [(0.5, 1.5, 0.0), (3.5, 0.5, 0.7), (-0.5, 2.5, 0.7), (1.0, 1.5, 0.05)]
        {
            assert!((image.at(&on_ground(x, y, 0.0)).x - level).abs() < 1e-6);
        }
    }
}
