//! The settings that only the render stage sees.

mod flame_colour;

use std::collections::BTreeMap;

use glam::DVec3;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::balloon::BalloonLook;
use super::burst::BurstLook;
use super::camera::Camera;
use super::foreign::{Cloud, Volume};
use super::light::{Daylight, Environment, Light};
use super::liquid_look::LiquidLook;
use super::material::Material;
use super::object::{Ground, Object};
use super::render::{LayerKind, Render};
use super::subject::Subject;
use super::value::{Colour, fraction, non_negative, positive, range};
use crate::math::track::Track;
pub(super) use flame_colour::{Ramp, tint};

/// Everything that decides the EXR, apart from the volumes' files.
#[derive(Clone, Debug)]
pub struct Picture {
    pub seed: u64,
    pub camera: Camera,
    /// What the camera follows, and what it watches.
    pub subjects: [Option<Subject>; 2],
    /// In seconds of the scene: from one frame to the next, and while the shutter is open.
    pub frame_time: f64,
    pub shutter: f64,
    /// The still air's kelvin and pascals.
    pub air: [f64; 2],
    pub render: Render,
    pub sun: Option<Sun>,
    pub sky: Option<Sky>,
    pub environment: Option<Environment>,
    pub lights: BTreeMap<String, Light>,
    pub ground: Option<Ground>,
    pub objects: Vec<Object>,
    pub volumes: BTreeMap<String, Volume>,
    pub points: BTreeMap<String, Cloud>,
    /// How the simulated gas looks, if there is any.
    pub gas: Option<GasLook>,
    pub liquids: BTreeMap<String, LiquidLook>,
    pub bursts: BTreeMap<String, BurstLook>,
    pub balloons: BTreeMap<String, BalloonLook>,
    pub solids: BTreeMap<String, super::solid::SolidLook>,
}

impl Picture {
    /// The material of every surface, with the name of its table.
    pub fn materials(&self) -> impl Iterator<Item = (String, &Material)> {
        let named = (self.objects.iter().map(|object| ("object", &object.name, &object.material)))
            .chain(self.liquids.iter().map(|(name, look)| ("liquid", name, &look.material)))
            .chain(self.solids.iter().map(|(name, look)| ("solid", name, &look.material)))
            .chain(self.points.iter().map(|(name, cloud)| ("points", name, &cloud.material)))
            .chain(self.balloons.iter().map(|(name, look)| ("balloon", name, &look.cloth)));
        let ground = self.ground.iter().map(|ground| ("ground".into(), &ground.material));
        named.map(|(kind, name, material)| (format!("{kind}.{name}"), material)).chain(ground)
    }

    /// Whether the velocity of volumes can change it.
    pub fn needs_flow(&self) -> bool {
        let looks = (self.gas.iter().flat_map(|gas| [&gas.smoke, &gas.dust]))
            .chain(self.volumes.values().map(|volume| &volume.look));
        self.shutter > 0.0
            || self.render.layers.contains(&LayerKind::Motion)
            || looks.filter_map(|look| look.detail).next().is_some()
    }
}

range!(sun_angle, "degrees from 0 to 90", |degrees| (0.0..=90.0).contains(&degrees));
range!(pub(super) anisotropy, "a number from -0.99 to 0.99", |g| g.abs() <= 0.99);
range!(pub(super) emission, "a factor from 0 to 1e9", |factor| (0.0..=1e9).contains(&factor));
range!(pub(super) angstrom, "a number from -4 to 4", |exponent| exponent.abs() <= 4.0);

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Sun {
    /// The direction to the sun, of any length. Unit: direction.
    pub toward: Track<DVec3>,
    /// The irradiance of a surface that faces it, at any `angle`. A noon sun is near 150. Unit: 683
    /// lx.
    #[serde(deserialize_with = "non_negative")]
    pub irradiance: Track<Colour>,
    /// Its angular diameter. Unit: degrees.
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

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Sky {
    /// The radiance overhead. Beside `daylight` it is the glow of the night. Unit: 683 cd/m².
    /// Default: `[0.1, 0.15, 0.25]`, or with `daylight` 10,000 times less.
    #[serde(deserialize_with = "non_negative")]
    radiance: Option<Track<Colour>>,
    /// The radiance at and below the horizon. Between the two the sky is `radiance + (horizon −
    /// radiance) × (1 − sin elevation)⁴`. Unit: 683 cd/m². Default: as `radiance`.
    #[serde(deserialize_with = "non_negative")]
    pub horizon: Option<Track<Colour>>,
    /// A physical sky: it adds the light that the air scatters from the sun. Default: none.
    pub daylight: Option<Daylight>,
}

impl Sky {
    /// The radiance overhead. Beside `daylight` it is the glow of the night.
    pub fn zenith(&self) -> Track<Colour> {
        let level = if self.daylight.is_some() { 1e-4 } else { 1.0 };
        self.radiance.clone().unwrap_or(Colour(DVec3::new(0.1, 0.15, 0.25) * level).into())
    }
}

/// `detail`: swirls that are finer than the voxels.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Detail {
    /// How far they displace the smoke, over their size, and at most 4 voxels. Unit: fraction.
    #[serde(deserialize_with = "fraction")]
    pub strength: f64,
    /// The width of the largest. Unit: m. Default: three voxels.
    #[serde(deserialize_with = "positive")]
    pub size: Option<f64>,
    /// The time for which one is advected by the flow. Unit: s.
    #[serde(deserialize_with = "positive")]
    pub period: f64,
}

impl Default for Detail {
    fn default() -> Self {
        Self { strength: 0.4, size: None, period: 0.25 }
    }
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Sampling {
    Trilinear,
    Smooth,
}

/// How a density grid meets light.
#[derive(Clone, Debug)]
pub struct Look {
    /// Grid value × this = extinction per metre at 550 nm.
    pub density_scale: Track<f64>,
    pub albedo: Colour,
    /// Henyey-Greenstein g.
    pub anisotropy: f64,
    /// Extinction varies as wavelength^-angstrom.
    pub angstrom: f64,
    /// Multiplies the glow.
    pub emission: Track<f64>,
    /// The hue of the glow, and how far it replaces Planck's. A ramp comes before a tint.
    pub tint: Option<Track<Colour>>,
    pub ramp: Option<Ramp>,
    pub tint_strength: Track<f64>,
    /// Grid value × this = kelvin.
    pub temperature_scale: f64,
    pub interpolation: Sampling,
    pub detail: Option<Detail>,
}

impl Default for Look {
    fn default() -> Self {
        Self {
            density_scale: 1.0.into(),
            albedo: Colour::grey(0.8),
            anisotropy: 0.3,
            angstrom: 0.0,
            emission: 1.0.into(),
            tint: None,
            ramp: None,
            tint_strength: 1.0.into(),
            temperature_scale: 1.0,
            interpolation: Sampling::Trilinear,
            detail: None,
        }
    }
}

impl Look {
    /// Whether `emission` is ever above 0.
    pub fn emits(&self) -> bool {
        self.emission.values().any(|&emission| emission > 0.0)
    }
}

/// Declares a table with [`Look`]'s keys and more. Serde's `flatten` loses lines and unknown keys.
macro_rules! look_keys {
    ($(#[$about:meta])* $visibility:vis struct $name:ident { $($more:tt)* }) => {
        #[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
        #[serde(deny_unknown_fields)]
        $(#[$about])*
        $visibility struct $name {
            $($more)*
            /// The grid's value times this is extinction per metre. Unit: factor. Default: `1`.
            #[serde(default, deserialize_with = "non_negative")]
            density_scale: Option<Track<f64>>,
            /// The smoke's colour: its single-scattering albedo. Unit: RGB. Default: `0.8`, or
            /// `0.25` for soot and `0.9` for dust.
            #[serde(default, deserialize_with = "fraction")]
            albedo: Option<Colour>,
            /// The Henyey-Greenstein phase function's. Above 0 it scatters forwards. Unit: g.
            /// Default: `0.3`.
            #[serde(default, deserialize_with = "anisotropy")]
            anisotropy: Option<f64>,
            /// The Ångström exponent: extinction varies as wavelength^−`angstrom` about 550 nm.
            /// Unit: exponent. Default: `0`, or `1` for soot with no `tint` or `ramp`.
            #[serde(default, deserialize_with = "angstrom")]
            angstrom: Option<f64>,
            /// Multiplies the glow. At 0 the temperature is not read. Unit: factor. Default: `1`,
            /// or `0` for dust.
            #[serde(default, deserialize_with = "emission")]
            emission: Option<Track<f64>>,
            /// The hue of the flames: [0.1, 1, 0.2] is green. They keep the luminance of a
            /// blackbody. Unit: RGB. Default: a blackbody's own.
            #[serde(default, deserialize_with = "crate::scene::picture::tint")]
            tint: Option<Track<Colour>>,
            /// A colour ramp in place of `tint`: `{ keys = [[1100, [0, 0.2, 1]], [1700, [0.2, 1,
            /// 0.3]]] }`. Default: none.
            ramp: Option<$crate::scene::picture::Ramp>,
            /// Blends from the blackbody's hue at 0 to that of `tint` or `ramp` at 1. Unit:
            /// fraction. Default: `1`.
            #[serde(default, deserialize_with = "fraction")]
            tint_strength: Option<Track<f64>>,
            /// The temperature grid's value times this is kelvin. Unit: factor. Default: `1`.
            #[serde(default, deserialize_with = "positive")]
            temperature_scale: Option<f64>,
            /// "smooth" is a quadratic B-spline, which has no creases. Default: `"trilinear"`.
            interpolation: Option<Sampling>,
            /// `detail = {}` adds swirls finer than the voxels, which move with the flow. It
            /// implies "smooth". Default: none.
            detail: Option<Detail>,
        }

        impl $name {
            fn colours_flames(&self) -> bool {
                self.tint.is_some() || self.ramp.is_some()
            }

            fn over(&self, unset: Look) -> Look {
                // Soot stops blue the most, so a blue flame would turn grey behind its own smoke.
                let angstrom = if self.colours_flames() { 0.0 } else { unset.angstrom };
                Look {
                    density_scale: self.density_scale.clone().unwrap_or(unset.density_scale),
                    albedo: self.albedo.unwrap_or(unset.albedo),
                    anisotropy: self.anisotropy.unwrap_or(unset.anisotropy),
                    angstrom: self.angstrom.unwrap_or(angstrom),
                    emission: self.emission.clone().unwrap_or(unset.emission),
                    tint: self.tint.clone(),
                    ramp: self.ramp.clone(),
                    tint_strength: self.tint_strength.clone().unwrap_or(unset.tint_strength),
                    temperature_scale: self.temperature_scale.unwrap_or(unset.temperature_scale),
                    interpolation: self.interpolation.unwrap_or(unset.interpolation),
                    detail: self.detail.or(unset.detail),
                }
            }
        }
    };
}
pub(super) use look_keys;

look_keys! {
    /// `[gas.look]`.
    #[schemars(rename = "Look")]
    pub struct GasLookKeys {
        /// How unburnt powder, dust from the ground and the trails of embers look.
        #[serde(default)]
        dust: DustKeys,
        /// Multiplies the light of hot particles. At 0 the pots' PLYs are not read. Unit: factor.
        /// Default: `1`.
        #[serde(default, deserialize_with = "emission")]
        embers: Option<Track<f64>>,
        /// Multiplies the blue light of a gas flame's reaction zone, which needs the `flame` grid.
        /// Unit: factor. Default: `1` if a source gives any fuel but hydrogen.
        #[serde(default, deserialize_with = "emission")]
        blue: Option<Track<f64>>,
    }
}

look_keys! {
    /// `[gas.look.dust]`.
    struct DustKeys {}
}

/// How the simulated gas looks, and what it carries.
#[derive(Clone, Debug)]
pub struct GasLook {
    pub smoke: Look,
    pub dust: Look,
    /// Multiplies the light of hot particles.
    pub embers: Track<f64>,
    /// And that of the reaction zone, if it is drawn.
    pub blue: Option<Track<f64>>,
    /// The names of the pots.
    pub pots: Vec<String>,
    /// Whether there is a `dust` grid.
    pub has_dust: bool,
    /// Whether a source has a colour, so that there are `smoke_colour` and `smoke_share` grids.
    pub has_colours: bool,
    pub burns: bool,
}

impl GasLook {
    /// Whether there is a `flame` grid that a ramp reads.
    pub fn reads_flame(&self) -> bool {
        self.burns && (self.smoke.reads_flame() || (self.has_dust && self.dust.reads_flame()))
    }

    pub fn new(keys: &GasLookKeys, pots: Vec<String>, burns: bool) -> Self {
        let soot = Look { albedo: Colour::grey(0.25), angstrom: 1.0, ..Look::default() };
        // Powder is colder than the gas around it, so it does not glow at that temperature.
        let powder = Look { albedo: Colour::grey(0.9), emission: 0.0.into(), ..Look::default() };
        Self {
            smoke: keys.over(if burns { soot } else { Look::default() }),
            dust: keys.dust.over(powder),
            embers: keys.embers.clone().unwrap_or(1.0.into()),
            blue: keys.blue.clone(),
            has_dust: !pots.is_empty(),
            has_colours: false,
            pots,
            burns,
        }
    }
}
