//! The settings that only the render stage sees.

use std::collections::BTreeMap;
use std::path::PathBuf;

use glam::DVec3;
use serde::Deserialize;

use super::object::{Ground, Material, Object};
use super::value::{Colour, Whole, fraction, non_negative, range};
use crate::math::track::Track;

/// Everything that decides the EXR, apart from the volumes' files.
#[derive(Clone, Debug)]
pub struct Picture {
    pub seed: u64,
    pub camera: Camera,
    pub render: Render,
    pub sun: Option<Sun>,
    pub sky: Option<Sky>,
    pub ground: Option<Ground>,
    pub objects: Vec<Object>,
    pub volumes: BTreeMap<String, Volume>,
    /// How the simulated gas looks, if there is any.
    pub gas: Option<Look>,
    /// Each liquid's particles are spheres of this material.
    pub liquids: BTreeMap<String, Material>,
}

range!(field_of_view, "degrees above 0 and below 180", |degrees| degrees > 0.0 && degrees < 180.0);
range!(sun_angle, "degrees from 0 to 90", |degrees| (0.0..=90.0).contains(&degrees));
range!(anisotropy, "a number from -0.99 to 0.99", |g| g.abs() <= 0.99);
range!(angstrom, "a number from -4 to 4", |exponent| exponent.abs() <= 4.0);

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Camera {
    pub position: Track<DVec3>,
    #[serde(default)]
    pub look_at: Track<DVec3>,
    /// Horizontal, in degrees.
    #[serde(default = "default_fov", deserialize_with = "field_of_view")]
    pub fov: Track<f64>,
}

fn default_fov() -> Track<f64> {
    40.0.into()
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sun {
    pub toward: Track<DVec3>,
    /// On a surface that faces the sun.
    #[serde(deserialize_with = "non_negative")]
    pub irradiance: Track<Colour>,
    /// Angular diameter in degrees.
    #[serde(deserialize_with = "sun_angle")]
    pub angle: f64,
}

impl Default for Sun {
    fn default() -> Self {
        Self {
            toward: DVec3::new(0.64, -0.48, 0.6).into(),
            irradiance: Colour::grey(4.0).into(),
            angle: 0.53,
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sky {
    #[serde(deserialize_with = "non_negative")]
    pub radiance: Track<Colour>,
    /// The radiance at the horizon, which fades into `radiance` overhead. Without it the sky is even.
    #[serde(deserialize_with = "non_negative")]
    pub horizon: Option<Track<Colour>>,
}

impl Default for Sky {
    fn default() -> Self {
        Self { radiance: Colour(DVec3::new(0.1, 0.15, 0.25)).into(), horizon: None }
    }
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    Path,
    March,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Filter {
    Box,
    Tent,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Render {
    pub method: Method,
    pub size: [Whole<1, 16384>; 2],
    /// Camera paths a pixel. Without it each method has its own number.
    pub samples: Option<Whole<1, 65536>>,
    pub bounces: Whole<0, 100_000>,
    pub filter: Filter,
    pub adaptive: bool,
    pub denoise: bool,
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
            denoise: false,
        }
    }
}

/// How a density grid meets light: `[gas.look]`, and the same keys of `[volume.NAME]`.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Look {
    /// Grid value × this = extinction per metre at 550 nm.
    #[serde(deserialize_with = "non_negative")]
    pub density_scale: Track<f64>,
    #[serde(deserialize_with = "fraction")]
    pub albedo: Colour,
    /// Henyey-Greenstein g.
    #[serde(deserialize_with = "anisotropy")]
    pub anisotropy: f64,
    /// Extinction varies as wavelength^-angstrom.
    #[serde(deserialize_with = "angstrom")]
    pub angstrom: f64,
}

impl Default for Look {
    fn default() -> Self {
        Self {
            density_scale: 1.0.into(),
            albedo: Colour::grey(0.8),
            anisotropy: 0.3,
            angstrom: 0.0,
        }
    }
}

/// `[volume.NAME]`.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "VolumeKeys")]
pub struct Volume {
    /// Relative to the scene file. A run of `#` in the name stands for the frame number.
    pub file: PathBuf,
    pub grid: String,
    /// Added to the file's own placement.
    pub position: Track<DVec3>,
    pub look: Look,
    pub emission: Option<f64>,
}

/// Spells out [`Look`]'s keys, because serde's `flatten` loses lines and unknown keys.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct VolumeKeys {
    file: PathBuf,
    grid: Option<String>,
    #[serde(default)]
    position: Track<DVec3>,
    #[serde(default, deserialize_with = "non_negative")]
    density_scale: Option<Track<f64>>,
    #[serde(default, deserialize_with = "fraction")]
    albedo: Option<Colour>,
    #[serde(default, deserialize_with = "anisotropy")]
    anisotropy: Option<f64>,
    #[serde(default, deserialize_with = "angstrom")]
    angstrom: Option<f64>,
    #[serde(default, deserialize_with = "non_negative")]
    emission: Option<f64>,
}

impl From<VolumeKeys> for Volume {
    fn from(keys: VolumeKeys) -> Self {
        let default = Look::default();
        Self {
            file: keys.file,
            grid: keys.grid.unwrap_or_else(|| "density".into()),
            position: keys.position,
            look: Look {
                density_scale: keys.density_scale.unwrap_or(default.density_scale),
                albedo: keys.albedo.unwrap_or(default.albedo),
                anisotropy: keys.anisotropy.unwrap_or(default.anisotropy),
                angstrom: keys.angstrom.unwrap_or(default.angstrom),
            },
            emission: keys.emission,
        }
    }
}
