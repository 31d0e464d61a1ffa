//! The settings that turn an EXR into a display image.

use std::path::PathBuf;

use serde::Deserialize;

use super::value::{Whole, fraction, range};
use crate::math::track::Track;

range!(stops, "stops from -40 to 40", |stops| stops.abs() <= 40.0);
range!(kelvin, "kelvin from 2000 to 40000", |kelvin| (2e3..=4e4).contains(&kelvin));

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum View {
    Filmic,
    #[serde(alias = "plain")]
    Srgb,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Png,
    Png16,
    Jpeg,
}

/// `[develop]`.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Develop {
    /// In stops.
    #[serde(deserialize_with = "stops")]
    pub exposure: Track<f64>,
    /// The temperature of the blackbody that is shown as grey.
    #[serde(deserialize_with = "kelvin")]
    pub white_balance: Option<Track<f64>>,
    /// The share of the light that the lens scatters.
    #[serde(deserialize_with = "fraction")]
    pub glare: Track<f64>,
    pub view: View,
    /// The standard deviation of a middle tone, as a share of white.
    #[serde(deserialize_with = "fraction")]
    pub grain: Track<f64>,
    /// Relative to the scene file. A run of `#` in the name stands for the frame number.
    pub plate: Option<PathBuf>,
    pub format: Format,
    pub jpeg_quality: Whole<1, 100>,
    pub movie: bool,
}

impl Default for Develop {
    fn default() -> Self {
        Self {
            exposure: Track::default(),
            white_balance: None,
            glare: Track::default(),
            view: View::Filmic,
            grain: Track::default(),
            plate: None,
            format: Format::Png,
            jpeg_quality: Whole(92),
            movie: true,
        }
    }
}
