//! `[export]`: how the cache is stored, and what the stage holds.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Document;
use super::picture::GasLook;
use super::value::{Whole, range};
use crate::error::Result;

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    #[default]
    Float,
    Half,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Compression {
    #[default]
    Blosc,
    Zip,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum TemperatureUnit {
    #[default]
    Kelvin,
    /// Thousands of kelvin, which Blender's Principled Volume expects.
    Scaled,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum PlyEncoding {
    #[default]
    Binary,
    Text,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum GridName {
    Density,
    Dust,
    Emission,
    Flame,
    Temperature,
    Vel,
    #[serde(rename = "smoke_colour")]
    Colour,
    #[serde(rename = "smoke_share")]
    Coloured,
}

const COLOUR: &str = "smoke_colour";
const COLOURED: &str = "smoke_share";
pub const GRID_NAMES: [&str; 8] =
    ["density", "dust", "emission", "flame", "temperature", "vel", COLOUR, COLOURED];

/// One bit for each of [`GRID_NAMES`].
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(from = "Vec<GridName>")]
#[schemars(with = "Vec<GridName>")]
pub struct Grids(u8);

impl From<Vec<GridName>> for Grids {
    fn from(names: Vec<GridName>) -> Self {
        Self(names.into_iter().fold(0, |bits, name| bits | 1 << name as u8))
    }
}

range!(coarsening, "1, 2, 4 or 8", |factor| [1.0, 2.0, 4.0, 8.0].contains(&factor));

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Export {
    /// The precision of the values in a VDB.
    pub precision: Precision,
    /// The compression of a VDB. "zip" is slower, but suits an OpenVDB built without Blosc.
    pub compression: Compression,
    /// Those to write, beside `density`. With a camera, fire needs `temperature`, a pot needs
    /// `dust` and coloured smoke needs `smoke_colour`, which brings `smoke_share` with it. Default:
    /// all that the gas has but `emission`.
    pub grids: Option<Grids>,
    /// Adds the `emission` grid, as listing it does.
    pub emission: bool,
    /// The unit of the `temperature` grid. "scaled" is thousands of kelvin. Flashpot reads either
    /// back as kelvin.
    pub temperature: TemperatureUnit,
    /// How many times as wide the voxels of `vel`, the largest grid, are. Unit: factor.
    #[serde(deserialize_with = "coarsening")]
    pub vel_coarsening: f64,
    /// How particles and surfaces are stored.
    pub ply: PlyEncoding,
    /// Whether `run` also exports.
    pub stage: bool,
    /// Of a larger set the stage holds one point in 2, 4, 8 or more, chosen by id. Blender still
    /// gets them all. Unit: count.
    pub stage_points: Whole<1, 1_000_000_000>,
}

impl Default for Export {
    fn default() -> Self {
        Self {
            precision: Precision::default(),
            compression: Compression::default(),
            grids: None,
            emission: false,
            temperature: TemperatureUnit::default(),
            vel_coarsening: 1.0,
            ply: PlyEncoding::default(),
            stage: true,
            stage_points: Whole(200_000),
        }
    }
}

impl Export {
    /// Whether the gas's file gets this grid. Without `density` Blender fills the bounds with smoke.
    pub fn keeps(&self, grid: &str) -> bool {
        // Neither of these two means anything alone.
        let is_colour = |name| [COLOUR, COLOURED].contains(&name);
        let listed = |Grids(bits)| {
            let mut names = GRID_NAMES.into_iter().enumerate().filter(|it| bits >> it.0 & 1 == 1);
            names.any(|(_, name)| name == grid || (is_colour(name) && is_colour(grid)))
        };
        match grid {
            "density" => true,
            "standing" => self.keeps("vel"),
            "emission" => self.emission || self.grids.is_some_and(listed),
            _ => self.grids.is_none_or(listed),
        }
    }

    /// Refuses to leave out a grid that the scene's own picture reads from the cache.
    pub(super) fn validate(&self, gas: &GasLook, document: &Document) -> Result<()> {
        let needs = [
            ("temperature", gas.burns && gas.smoke.emits()),
            ("dust", gas.has_dust),
            ("flame", gas.blue.is_some() || gas.reads_flame()),
            (COLOUR, gas.has_colours),
        ];
        match needs.into_iter().find(|&(grid, needed)| needed && !self.keeps(grid)) {
            Some((grid, _)) => Err(document.error(
                &["export", "grids"],
                &format!("the picture is rendered from the cache, and needs `{grid}`"),
                &format!("add \"{grid}\" to the list, or remove [camera]"),
            )),
            None => Ok(()),
        }
    }
}
