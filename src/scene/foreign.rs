//! Other programs' caches: `[volume.NAME]` and `[points.NAME]`.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use glam::{DAffine3, DMat3, DVec3};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::material::Material;
use super::picture::{Detail, Look, Sampling, angstrom, anisotropy, emission, look_keys};
use super::shape::Scale;
use super::value::{Colour, fraction, non_negative, positive, range};
use crate::geom::Pose;
use crate::math::track::Track;

/// The axis that points up. Space is right-handed with either.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Up {
    /// As in Houdini.
    Y,
    /// As in Flashpot and Blender.
    #[default]
    Z,
}

impl Up {
    /// Turns its coordinates into ours.
    pub(crate) fn to_z_up(self) -> DMat3 {
        match self {
            Self::Y => DMat3::from_cols(DVec3::X, DVec3::Z, DVec3::NEG_Y),
            Self::Z => DMat3::IDENTITY,
        }
    }
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Preset {
    Blender,
    Houdini,
}

impl Preset {
    pub fn up(self) -> Up {
        if self == Self::Houdini { Up::Y } else { Up::Z }
    }

    /// Mantaflow's smoke is drawn five times as thick as its grid says, and mid-grey.
    pub fn look(self) -> Look {
        match self {
            Self::Blender => {
                Look { density_scale: 5.0.into(), albedo: Colour::grey(0.5), ..Look::default() }
            }
            Self::Houdini => Look { albedo: Colour::grey(0.5), ..Look::default() },
        }
    }
}

/// The kelvin that the presets give to a `flame` of 0 and 1: from dull red to yellow.
pub const FLAME_KELVIN: [f64; 2] = [1000.0, 1600.0];

range!(offset, "a whole number of frames within ±1000000", |frames| {
    frames.fract() == 0.0 && frames.abs() <= 1e6
});

/// Which file shows on each frame, and where.
#[derive(Clone, Debug)]
pub struct Import {
    /// Relative to the scene file. A run of `#` in the name stands for a number.
    pub file: PathBuf,
    frame_offset: i64,
    up: Up,
    scale: Scale,
    rotation: Track<DVec3>,
    position: Track<DVec3>,
}

/// Both tables spell it with the same keys.
macro_rules! import {
    ($keys:ident) => {
        Import {
            file: $keys.file,
            frame_offset: $keys.frame_offset as i64,
            up: $keys.up.or($keys.preset.map(Preset::up)).unwrap_or_default(),
            scale: $keys.scale,
            rotation: $keys.rotation,
            position: $keys.position,
        }
    };
}

/// The file with this number, if the name has a run of `#`. The last run is the number.
pub fn numbered(pattern: &Path, number: i64) -> Option<PathBuf> {
    let (before, after) = pattern.file_name()?.to_str()?.rsplit_once('#')?;
    let stem = before.trim_end_matches('#');
    let digits = before.len() - stem.len() + 1;
    Some(pattern.with_file_name(format!("{stem}{number:0digits$}{after}")))
}

impl Import {
    pub fn numbered(&self, frame: u32) -> Option<PathBuf> {
        numbered(&self.file, self.number(frame))
    }

    /// The one in the name of a frame's file.
    pub fn number(&self, frame: u32) -> i64 {
        i64::from(frame) + self.frame_offset
    }

    /// How fast its `position` moves over the `span` of seconds around `time`.
    pub fn velocity(&self, time: f64, span: f64) -> DVec3 {
        self.position.rate(time, span)
    }

    pub fn is_still(&self) -> bool {
        self.numbered(0).is_none()
    }

    /// From the file's space to the world: stood upright, scaled, turned and moved.
    pub fn placement(&self, time: f64) -> DAffine3 {
        let pose = Pose::new(self.position.at(time), self.rotation.at(time));
        let axes = pose.rotation * DMat3::from_diagonal(self.scale.factors()) * self.up.to_z_up();
        DAffine3::from_mat3_translation(axes, pose.position)
    }
}

/// The kelvin at a grid's 0 and at its 1.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Vec<f64>")]
#[schemars(with = "[f64; 2]")]
struct KelvinRange([f64; 2]);

impl TryFrom<Vec<f64>> for KelvinRange {
    type Error = &'static str;

    fn try_from(kelvin: Vec<f64>) -> Result<Self, Self::Error> {
        match kelvin[..] {
            [low, high] if 0.0 <= low && low < high && high <= 1e5 => Ok(Self([low, high])),
            _ => Err(
                "this is no range of temperature\n  help: write the kelvin at 0 and then at 1, rising and up to 100000: [1000, 1600]",
            ),
        }
    }
}

look_keys! {
    struct VolumeKeys {
        /// The last run of `#` in the name is a number, padded to its length: `smoke.####.vdb` on
        /// frame 12 is `smoke.0012.vdb`, and `smoke_#.vdb` is `smoke_12.vdb`.
        file: PathBuf,
        /// The program that wrote it. It only changes defaults. Default: none.
        preset: Option<Preset>,
        /// Every grid of this name is drawn. A level set becomes fog of density 1. Default:
        /// `"density"`.
        grid: Option<String>,
        /// The grid of temperature. It may have its own transform and topology. Default:
        /// `"temperature"` if there is one, or with a preset `"flame"`.
        temperature_grid: Option<String>,
        /// The kelvin that values just over 0, and 1, stand for. [0, 1] leaves kelvin as it is.
        /// Unit: K. Default: none, or a preset's `[1000, 1600]`.
        temperature_range: Option<KelvinRange>,
        /// The velocity in m/s: a grid of vectors, or one of three such as "vel.x". It is passed on
        /// to the stage. Default: `"vel"`, `"velocity"` or `"v"`, if there is one.
        velocity_grid: Option<String>,
        /// The smoke's colour, which multiplies `albedo`: a grid of vectors, or one of three such
        /// as "color_r". "" is none. Default: `"Cd"` or `"color"` if there is one.
        colour_grid: Option<String>,
        /// Whether it is drawn and exported. Default: `true`, unless a source takes it with `from`.
        visible: Option<bool>,
        /// Added to the frame to give the number in the file's name. Unit: frames.
        #[serde(default, deserialize_with = "offset")]
        frame_offset: f64,
        /// The file's up axis. Default: `"z"`.
        up: Option<Up>,
        /// Scales it once it stands upright. Extinction stays per metre. Unit: factor.
        #[serde(default)]
        scale: Scale,
        /// Turns it about x, y and then z, after `scale`. Unit: degrees.
        #[serde(default)]
        rotation: Track<DVec3>,
        /// Moves it, last of all. Unit: m.
        #[serde(default)]
        position: Track<DVec3>,
    }
}

/// A grid that a volume can do without.
#[derive(Clone, Debug)]
pub enum Wanted {
    /// The file must have it.
    Named(String),
    /// The first of these that the file has, if any.
    Usual(Vec<&'static str>),
}

/// `[volume.NAME]`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(from = "VolumeKeys")]
#[schemars(with = "VolumeKeys")]
pub struct Volume {
    pub import: Import,
    pub grid: String,
    pub temperature_grid: Wanted,
    /// The scene's own. A preset has another, for grids that are not in kelvin.
    pub temperature_range: Option<[f64; 2]>,
    pub has_preset: bool,
    pub visible: Option<bool>,
    pub velocity_grid: Wanted,
    pub colour_grid: Option<String>,
    pub look: Look,
    /// Whether the scene itself asks for a glow, by `emission` or a key of the temperature.
    pub meant_to_glow: bool,
    /// Once a frame has lacked a grid: those of each file of the sequence, by its number.
    pub listings: Arc<OnceLock<Vec<(i64, Listing)>>>,
}

/// Each grid's name, and whether it holds vectors.
pub type Listing = Vec<(String, bool)>;

impl From<VolumeKeys> for Volume {
    fn from(keys: VolumeKeys) -> Self {
        let look = keys.over(keys.preset.map(Preset::look).unwrap_or_default());
        // Both programs have a temperature that only drives buoyancy, even in cold smoke.
        let heat = vec![if keys.preset.is_some() { "flame" } else { "temperature" }];
        // Mantaflow's velocity is not in m/s.
        let is_blender = keys.preset == Some(Preset::Blender);
        let speeds = if is_blender { Vec::new() } else { vec!["vel", "velocity", "v"] };
        let range = keys.temperature_range.map(|range| range.0);
        let asks_for_glow = keys.emission.is_some()
            || keys.colours_flames()
            || keys.temperature_grid.is_some()
            || keys.temperature_scale.is_some()
            || range.is_some();
        Self {
            grid: keys.grid.unwrap_or_else(|| "density".into()),
            temperature_grid: keys.temperature_grid.map_or(Wanted::Usual(heat), Wanted::Named),
            temperature_range: range,
            visible: keys.visible,
            has_preset: keys.preset.is_some(),
            velocity_grid: keys.velocity_grid.map_or(Wanted::Usual(speeds), Wanted::Named),
            colour_grid: keys.colour_grid,
            meant_to_glow: asks_for_glow && look.emits(),
            listings: Arc::default(),
            look,
            import: import!(keys),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct CloudKeys {
    /// The last run of `#` in the name is a number, as for a volume.
    file: PathBuf,
    /// Each point is a sphere of this radius, and `scale` applies to it. Unit: m. Default: the
    /// file's `radius` or `pscale`, or else `0.01`.
    #[serde(default, deserialize_with = "positive")]
    radius: Option<f64>,
    /// The file's `red`, `green` and `blue` multiply its colour. Default: `diffuse`.
    #[serde(default)]
    material: Material,
    /// Whether they are drawn and exported. A source may still take them. Default: `true`.
    visible: Option<bool>,
    /// Moves it, last of all. Unit: m.
    #[serde(default)]
    position: Track<DVec3>,
    /// Turns it about x, y and then z, after `scale`. Unit: degrees.
    #[serde(default)]
    rotation: Track<DVec3>,
    /// The program that wrote it. It only changes defaults. Default: none.
    preset: Option<Preset>,
    /// The file's up axis. Default: `"z"`.
    up: Option<Up>,
    /// Scales it once it stands upright. Unit: factor.
    #[serde(default)]
    scale: Scale,
    /// Added to the frame to give the number in the file's name. Unit: frames.
    #[serde(default, deserialize_with = "offset")]
    frame_offset: f64,
}

/// `[points.NAME]`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(from = "CloudKeys")]
#[schemars(with = "CloudKeys")]
pub struct Cloud {
    pub import: Import,
    /// In the file's units. Without it, the file's own.
    pub radius: Option<f64>,
    pub material: Material,
    pub visible: bool,
}

impl From<CloudKeys> for Cloud {
    fn from(keys: CloudKeys) -> Self {
        Self {
            radius: keys.radius,
            material: keys.material,
            visible: keys.visible != Some(false),
            import: import!(keys),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn import(keys: &str) -> Import {
        toml::from_str::<Cloud>(keys).unwrap().import
    }

    #[test]
    fn the_last_run_of_hashes_in_the_name_is_the_frame() {
        for (keys, file) in [
            ("file = 'take#2/smoke.####.vdb'", Some("take#2/smoke.0012.vdb")),
            ("file = '#1 smoke_#.vdb'\nframe_offset = 1000", Some("#1 smoke_1012.vdb")),
            ("file = 'take#2/smoke.vdb'", None),
        ] {
            assert_eq!(import(keys).numbered(12), file.map(PathBuf::from));
        }
    }

    #[test]
    fn a_file_stands_upright_before_it_is_scaled_turned_and_moved() {
        let keys = "file = 'a'\npreset = 'houdini'\nscale = [1, 2, 3]\nrotation = [0, 0, 90]\nposition = [10, 0, 0]";
        let placed = import(keys).placement(0.0).transform_point3(DVec3::ONE);
        assert!(placed.distance(DVec3::new(12.0, 1.0, 3.0)) < 1e-12, "{placed}");
    }
}
