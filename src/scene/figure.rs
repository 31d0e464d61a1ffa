//! `[figure.NAME]`, and `[probe.NAME]`, which measures for figures.

use std::path::PathBuf;

use glam::DVec3;
use serde::Deserialize;

use super::value::{Whole, range};
use crate::math::track::Track;

range!(millimetres, "millimetres from 20 to 1000", |length| (20.0..=1000.0).contains(&length));

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Plot,
    Slice,
    Strip,
    Profile,
    Histogram,
    Paths,
    Modes,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum ColourMap {
    Cool,
    Fire,
    Grey,
    Diverging,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    X,
    Y,
    Z,
}

/// In millimetres.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Width(pub f64);

impl TryFrom<toml::Value> for Width {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let named = value.as_str().and_then(|name| {
            [("column", 85.0), ("page", 175.0)].into_iter().find(|preset| preset.0 == name)
        });
        let width = named.map(|preset| preset.1).or(value.try_into().ok());
        width.filter(|width| (50.0..=1000.0).contains(width)).map(Self).ok_or(
            "this is no width\n  help: use millimetres from 50 to 1000, \"column\" for 85, or \"page\" for two columns, 175",
        )
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "Vec<f64>")]
pub struct Span(pub [f64; 2]);

impl TryFrom<Vec<f64>> for Span {
    type Error = &'static str;

    fn try_from(ends: Vec<f64>) -> Result<Self, Self::Error> {
        match ends[..] {
            [low, high] if low < high => Ok(Self([low, high])),
            _ => Err("this is no range\n  help: write the lower end and then the higher: [0, 10]"),
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Figure {
    pub kind: Kind,
    pub title: Option<String>,
    pub width: Option<Width>,
    /// Of each panel.
    #[serde(default, deserialize_with = "millimetres")]
    pub height: Option<f64>,
    pub dpi: Option<Whole<30, 2400>>,
    #[serde(default)]
    pub log_x: bool,
    #[serde(default)]
    pub log_y: bool,
    pub x_range: Option<Span>,
    pub y_range: Option<Span>,
    pub frame: Option<Whole<0, { u32::MAX }>>,
    /// The name of the table whose files are drawn.
    pub of: Option<String>,
    /// Of frames, bins, tracks or modes.
    pub count: Option<Whole<1, 1000>>,
    pub columns: Option<Whole<1, 12>>,

    pub x: Option<String>,
    #[serde(default)]
    pub y: Vec<String>,
    /// Output folders and a CSV, relative to the scene file.
    #[serde(default)]
    pub runs: Vec<PathBuf>,
    pub measured: Option<PathBuf>,

    /// A grid, or a property of particles.
    pub field: Option<String>,
    /// The one that is looked along.
    pub axis: Option<Direction>,
    pub at: Option<f64>,
    #[serde(default)]
    pub sum: bool,
    #[serde(default)]
    pub contours: bool,
    #[serde(default)]
    pub arrows: bool,
    pub colours: Option<ColourMap>,
    pub range: Option<Span>,
    #[serde(default)]
    pub log: bool,
    pub from: Option<DVec3>,
    pub to: Option<DVec3>,
    #[serde(default)]
    pub average: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Probe {
    pub position: Track<DVec3>,
}
