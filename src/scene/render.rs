//! `[render]`.

use serde::Deserialize;

use super::value::{Whole, range};

range!(noise, "a share from 0.0001 to 1", |share| (1e-4..=1.0).contains(&share));
range!(hot_air, "a factor from 0 to 100", |factor| (0.0..=100.0).contains(&factor));

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    Path,
    March,
    Photon,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Filter {
    Box,
    Tent,
    Gaussian,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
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
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum ColourSpace {
    Rec709,
    Acescg,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Render {
    pub method: Method,
    pub size: [Whole<1, 16384>; 2],
    /// Camera paths a pixel, or with `adaptive` the most. Without it each method has its own number.
    pub samples: Option<Whole<1, 65536>>,
    pub bounces: Whole<0, 100_000>,
    pub filter: Filter,
    pub adaptive: bool,
    /// The relative standard error at which adaptive sampling stops.
    #[serde(deserialize_with = "noise")]
    pub noise: f64,
    pub denoise: bool,
    pub layers: Vec<LayerKind>,
    pub colour_space: ColourSpace,
    /// Leaves the sky out, for a plate to take its place.
    pub transparent: bool,
    /// Multiplies how far hot air bends light.
    #[serde(deserialize_with = "hot_air")]
    pub hot_air: f64,
    /// The left, top, right and bottom edges, in pixels, of the only part that is wanted.
    #[serde(skip)]
    pub region: Option<[u32; 4]>,
    /// Leaves volumes at their own voxels, whatever their looks say.
    #[serde(skip)]
    pub hasty: bool,
}

impl Default for Render {
    fn default() -> Self {
        Self {
            method: Method::Path,
            size: [Whole(1280), Whole(720)],
            samples: None,
            bounces: Whole(64),
            filter: Filter::Tent,
            adaptive: false,
            noise: 0.02,
            denoise: false,
            layers: Vec::new(),
            colour_space: ColourSpace::Rec709,
            transparent: false,
            hot_air: 1.0,
            region: None,
            hasty: false,
        }
    }
}
