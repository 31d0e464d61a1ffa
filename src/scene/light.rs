//! Lamps, the daylight sky and the environment.

use glam::DVec3;
use schemars::JsonSchema;
use serde::Deserialize;

use super::material::{glowing, hundredths};
use super::value::{Colour, fraction, non_negative, positive, range};
use crate::math::track::Track;
use crate::optics::{BLACKBODY, ImageFile, ImageOptions, InputSpace, Rgb};

range!(spot_angle, "degrees from 0.1 to 179", |degrees| (0.1..=179.0).contains(&degrees));
range!(haze, "an optical depth from 0 to 2", |depth| (0.0..=2.0).contains(&depth));

/// `[light.NAME]`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Light {
    /// The type of lamp. Its size softens its shadows and leaves its brightness alone. Default:
    /// `point`.
    #[serde(default)]
    pub kind: Kind,
    /// The lamp's position. Unit: m.
    pub position: Track<DVec3>,
    /// Where a spot or an area light points. Unit: m.
    #[serde(default)]
    pub look_at: Track<DVec3>,
    /// An object, a source or a lamp that carries it, such as "object.car". `position` and
    /// `look_at` then count from that. Default: none.
    pub(super) parent: Option<String>,
    /// The luminous intensity along its axis. A surface that faces it d metres away gets
    /// `intensity` / d². Unit: 683 cd.
    #[serde(default = "default_intensity", deserialize_with = "non_negative")]
    pub intensity: Track<Colour>,
    /// The colour temperature: it multiplies the intensity by a blackbody's hue. Unit: K. Default:
    /// none.
    #[serde(default, deserialize_with = "glowing")]
    temperature: Option<Track<f64>>,
    /// The light layer that it adds to. Default: one of its own.
    pub group: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase", deny_unknown_fields)]
pub enum Kind {
    /// Shines in all directions.
    Point {
        /// The radius of the bulb. Unit: m.
        #[serde(default, deserialize_with = "non_negative")]
        radius: f64,
    },
    /// Shines in a cone.
    Spot {
        /// The radius of the bulb. Unit: m.
        #[serde(default, deserialize_with = "non_negative")]
        radius: f64,
        /// The cone's full angle. Unit: degrees.
        #[serde(default = "default_spot_angle", deserialize_with = "spot_angle")]
        angle: f64,
        /// The penumbra: the part of the angle over which the edge fades. Unit: fraction.
        #[serde(default = "hundredths::<20>", deserialize_with = "fraction")]
        softness: f64,
    },
    /// A level rectangle that glows on its front.
    Area {
        /// The rectangle's width. Unit: m.
        #[serde(default = "hundredths::<100>", deserialize_with = "positive")]
        width: f64,
        /// The rectangle's height. Unit: m. Default: `width`.
        #[serde(default, deserialize_with = "positive")]
        height: Option<f64>,
    },
}

fn default_intensity() -> Track<Colour> {
    Colour::grey(10.0).into()
}

fn default_spot_angle() -> f64 {
    40.0
}

impl Default for Kind {
    fn default() -> Self {
        Self::Point { radius: 0.0 }
    }
}

impl Track<Colour> {
    /// Whether any keyframe is not black.
    pub(super) fn shines(&self) -> bool {
        self.values().any(|colour| colour.0 != DVec3::ZERO)
    }
}

impl Light {
    pub fn intensity_at(&self, time: f64) -> Rgb {
        let hue = self.temperature.as_ref().map(|kelvin| BLACKBODY.hue(kelvin.at(time) as f32));
        self.intensity.at(time).0.as_vec3a() * hue.unwrap_or(Rgb::ONE)
    }
}

/// `sky.daylight`: the air, lit by the sun.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Daylight {
    /// The aerosol overhead, at 550 nm. 0.02 is mountain air and 0.3 a hazy day. Unit: optical
    /// depth.
    #[serde(deserialize_with = "haze")]
    pub haze: Track<f64>,
    /// Roughly the share of the sky that a thin, high layer covers. It casts no shadow, and `seed`
    /// chooses its shapes. Unit: fraction.
    #[serde(deserialize_with = "fraction")]
    pub clouds: Track<f64>,
}

impl Default for Daylight {
    fn default() -> Self {
        Self { haze: 0.06.into(), clouds: 0.0.into() }
    }
}

/// `[environment]`: a panorama of the light from far away.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Environment {
    /// A latitude-longitude panorama: HDR, EXR, PNG or JPEG.
    pub file: ImageFile,
    /// What the file's values are. Default: what its tags say, or else "srgb" for a PNG or JPEG and
    /// "linear" for an HDR or EXR.
    pub colour_space: Option<InputSpace>,
    /// The layer of an EXR to read. Default: the beauty pass.
    pub layer: Option<String>,
    /// Multiplies the panorama. Unit: factor.
    #[serde(default = "default_strength", deserialize_with = "non_negative")]
    pub strength: Track<Colour>,
    /// The rotation about z. At 0 the middle of the picture lies along +x. Unit: degrees.
    #[serde(default)]
    pub rotation: Track<f64>,
}

impl Environment {
    /// Its file, with the keys that say how to read it.
    pub fn picture(&self) -> ImageFile {
        let options = ImageOptions { colour_space: self.colour_space, layer: self.layer.clone() };
        ImageFile { options, ..self.file.clone() }
    }
}

fn default_strength() -> Track<Colour> {
    Colour::grey(1.0).into()
}
