//! `[render]`.

use glam::{DVec2, UVec2};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::value::{Whole, range};

/// In pixels, of any picture.
pub const LONGEST_SIDE: u32 = 16384;

range!(noise, "a share from 0.0001 to 1", |share| (1e-4..=1.0).contains(&share));
range!(pixel_aspect, "a ratio from 0.25 to 4", |ratio| (0.25..=4.0).contains(&ratio));
range!(hot_air, "a factor from 0 to 100", |factor| (0.0..=100.0).contains(&factor));

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    Path,
    March,
    Photon,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Filter {
    Box,
    Tent,
    Gaussian,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LayerKind {
    Emission,
    Scatter,
    Surfaces,
    Lights,
    Depth,
    Normal,
    Albedo,
    Motion,
    Masks,
    Cryptomatte,
    Position,
    Temperature,
    Effect,
    Shadow,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Compression {
    Zip,
    Dwaa,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ColourSpace {
    Rec709,
    Acescg,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Render {
    /// Path tracing for stills, ray marching for sequences, or photon mapping for caustics.
    /// Default: "photon" if the scene has smooth glass, a mirror or smooth metal and also a sun, a
    /// lamp or an emitter, and else "path".
    #[schemars(skip_serializing_if = "has_no_fixed_default")]
    pub method: Method,
    /// The resolution, across and down. Unit: pixels.
    pub size: [Whole<1, LONGEST_SIDE>; 2],
    /// Pixels that the EXR has beyond `size`: at the left and the right, and at the top and the
    /// bottom. Unit: pixels.
    pub overscan: [Whole<0, 4096>; 2],
    /// A pixel's width over its height: 2 for an anamorphic lens. Developed pictures are stretched
    /// to square pixels. Unit: ratio.
    #[serde(deserialize_with = "pixel_aspect")]
    pub pixel_aspect: f64,
    /// Camera rays a pixel, or with `adaptive` the most. "photon" sends as many photons. "march"
    /// takes at least 4, and four times as many halve the noise of its indirect light. Unit: count.
    /// Default: `64`, or `4` for `"march"`.
    pub samples: Option<Whole<1, 65536>>,
    /// The most times that light scatters on its way to the camera. 0 gives silhouettes and 1 only
    /// direct light. Thick smoke with an albedo near 1 needs hundreds. Unit: count.
    pub bounces: Whole<0, 100_000>,
    /// The pixel filter. "box" is one pixel wide, "tent" two, and "gaussian", the softest, three.
    pub filter: Filter,
    /// Adaptive sampling: "path" doubles the samples of each 4 × 4 square, from 16 up to `samples`,
    /// until it has converged. "march" always does this, and "photon" never.
    pub adaptive: bool,
    /// The noise threshold: the relative standard error that counts as converged. Dark pixels are
    /// allowed that of a fifth of the median's level. Unit: fraction.
    #[serde(deserialize_with = "noise")]
    pub noise: f64,
    /// Runs Intel's Open Image Denoise 2.
    pub denoise: bool,
    /// AOVs, or render passes: more channels for the EXR.
    pub layers: Vec<LayerKind>,
    /// Also writes each frame as a deep EXR, under `deep/`.
    pub deep: bool,
    /// The colour space of the EXR.
    pub colour_space: ColourSpace,
    /// The compression of the EXR. "dwaa" is smaller and loses a little of the light. Alpha and
    /// data layers stay exact.
    pub compression: Compression,
    /// Leaves the sky out, for a plate to take its place.
    pub transparent: bool,
    /// Heat distortion: it multiplies how far hot air bends light. Unit: factor.
    #[serde(deserialize_with = "hot_air")]
    pub hot_air: f64,
    /// The left, top, right and bottom edges, in pixels, of the only part that is wanted. They count
    /// from the corner of the display window.
    #[serde(skip)]
    pub region: Option<[u32; 4]>,
    /// Leaves volumes at their own voxels, whatever their looks say.
    #[serde(skip)]
    pub draft: bool,
}

impl Render {
    /// Pixels across and down the display window, which the camera's field of view spans.
    pub fn display_size(&self) -> UVec2 {
        self.size.map(|side| side.0).into()
    }

    /// The overscan: where the display window starts in the data window.
    pub fn margin(&self) -> UVec2 {
        self.overscan.map(|side| side.0).into()
    }

    /// Of the data window: all the pixels that are rendered.
    pub fn data_size(&self) -> UVec2 {
        self.display_size() + 2 * self.margin()
    }

    /// Of a developed picture: the display window, with one side stretched until its pixels are square.
    pub fn developed_size(&self) -> UVec2 {
        let stretch = DVec2::new(self.pixel_aspect, self.pixel_aspect.recip()).max(DVec2::ONE);
        (self.display_size().as_dvec2() * stretch).round().as_uvec2()
    }
}

/// Keeps a default that depends on the scene out of the schema.
fn has_no_fixed_default(_: &Method) -> bool {
    true
}

impl Default for Render {
    fn default() -> Self {
        Self {
            method: Method::Path,
            size: [Whole(1280), Whole(720)],
            overscan: [Whole(0); 2],
            pixel_aspect: 1.0,
            samples: None,
            bounces: Whole(64),
            filter: Filter::Tent,
            adaptive: false,
            noise: 0.02,
            denoise: false,
            layers: Vec::new(),
            deep: false,
            colour_space: ColourSpace::Rec709,
            compression: Compression::Zip,
            transparent: false,
            hot_air: 1.0,
            region: None,
            draft: false,
        }
    }
}
