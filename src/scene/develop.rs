//! The settings that turn an EXR into a display image.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::value::{Whole, fraction, range};
use crate::math::track::Track;
use crate::optics::InputSpace;

range!(stops, "stops from -40 to 40", |stops| stops.abs() <= 40.0);
range!(kelvin, "kelvin from 2000 to 40000", |kelvin| (2e3..=4e4).contains(&kelvin));

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum View {
    Filmic,
    #[serde(alias = "plain")]
    Srgb,
    Aces,
    Agx,
}

/// What a LUT's numbers are.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LutSpace {
    Display,
    Acescct,
    Acescg,
    Linear,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Png,
    Png16,
    Jpeg,
}

/// `[develop]`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Develop {
    /// The exposure. `flashpot meter` prints a good value. Unit: stops.
    #[serde(deserialize_with = "stops")]
    pub exposure: Track<f64>,
    /// The blackbody that is shown as grey, by the Bradford transform. Around 4000 makes firelight
    /// less red. Unit: K. Default: none, which is D65.
    #[serde(deserialize_with = "kelvin")]
    pub white_balance: Option<Track<f64>>,
    /// The light that the lens loses in the corners. Try 0.5. A plate keeps its own. Unit: stops.
    #[serde(deserialize_with = "stops")]
    pub vignette: Track<f64>,
    /// Glare, or bloom: the part of all light that the lens spreads into a halo. Try 0.03 to 0.1.
    /// Unit: fraction.
    #[serde(deserialize_with = "fraction")]
    pub glare: Track<f64>,
    /// The view transform. "srgb" clips at 1, and shows 0.18 as code 118. "aces" is ACES 2.0 for an
    /// sRGB display, and "agx" is Blender's.
    pub view: View,
    /// A `.cube` file: 1D, 3D, or a shaper and 3D. Default: none.
    pub lut: Option<PathBuf>,
    /// What the LUT takes. "display" is the view's sRGB picture. The others are the light after
    /// exposure, and "linear" is in Rec.709.
    pub lut_input: LutSpace,
    /// What the LUT gives. One from light to "display" takes the place of the view, and one from
    /// light to light comes before it.
    pub lut_output: LutSpace,
    /// Film grain: the standard deviation of a middle tone, over white. Try 0.01. It is new in each
    /// frame. Unit: fraction.
    #[serde(deserialize_with = "fraction")]
    pub grain: Track<f64>,
    /// A picture that shows where alpha is below 1, or a sequence such as "street.####.jpg".
    /// Default: none.
    pub plate: Option<PathBuf>,
    /// What the plate's values are. Default: what its tags say, or else "srgb" for a PNG or JPEG
    /// and "linear" for an HDR or EXR.
    pub plate_colour_space: Option<InputSpace>,
    /// The layer of an EXR plate to read. Default: the beauty pass.
    pub plate_layer: Option<String>,
    /// The format of developed frames. JPEGs go to `jpg/`.
    pub format: Format,
    /// Higher is finer and larger. Unit: per cent.
    pub jpeg_quality: Whole<1, 100>,
    /// Whether `run` ends with the movies.
    pub movie: bool,
}

impl Default for Develop {
    fn default() -> Self {
        Self {
            exposure: Track::default(),
            white_balance: None,
            vignette: Track::default(),
            glare: Track::default(),
            view: View::Filmic,
            lut: None,
            lut_input: LutSpace::Display,
            lut_output: LutSpace::Display,
            grain: Track::default(),
            plate: None,
            plate_colour_space: None,
            plate_layer: None,
            format: Format::Png,
            jpeg_quality: Whole(92),
            movie: true,
        }
    }
}
