//! The settings that turn an EXR into a display image.

use serde::Deserialize;

use super::value::range;
use crate::math::track::Track;

range!(stops, "stops from -40 to 40", |stops| stops.abs() <= 40.0);
range!(kelvin, "kelvin from 2000 to 40000", |kelvin| (2e3..=4e4).contains(&kelvin));

/// `[develop]`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Develop {
    /// In stops.
    #[serde(deserialize_with = "stops")]
    pub exposure: Track<f64>,
    /// The temperature of the blackbody that is shown as grey.
    #[serde(deserialize_with = "kelvin")]
    pub white_balance: Option<Track<f64>>,
}
