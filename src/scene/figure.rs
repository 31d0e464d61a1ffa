//! `[figure.NAME]`, and `[probe.NAME]`, which measures for figures.

use std::path::PathBuf;

use glam::DVec3;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::schema::Vector;
use super::value::{Whole, range};
use crate::math::track::Track;

range!(millimetres, "millimetres from 20 to 1000", |length| (20.0..=1000.0).contains(&length));

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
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

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ColourMap {
    Cool,
    Fire,
    Grey,
    Diverging,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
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

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "Vec<f64>")]
#[schemars(with = "[f64; 2]")]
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

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Figure {
    /// What it shows.
    pub kind: Kind,
    /// Without it, where and when, or none.
    pub title: Option<String>,
    /// Millimetres from 50 to 1000, "column" for 85, or "page" for 175. Text is 7 to 9 points at
    /// any width. Without it, a column.
    pub width: Option<Width>,
    /// Of each panel. Without it, by the width.
    #[serde(default, deserialize_with = "millimetres")]
    pub height: Option<f64>,
    /// Of the PNG. Without it, 300.
    pub dpi: Option<Whole<30, 2400>>,
    /// Makes the axis across logarithmic. Over zeros it needs a range, which leaves them out.
    #[serde(default)]
    pub log_x: bool,
    /// The same for the upright axis.
    #[serde(default)]
    pub log_y: bool,
    /// Without it, by the data.
    pub x_range: Option<Span>,
    /// Without it, by the data.
    pub y_range: Option<Span>,
    /// Without it, the last of `--frames`. Plots, strips, paths and `average` use them all.
    pub frame: Option<Whole<0, { u32::MAX }>>,
    /// The name of the burst, pot, liquid, solid or balloon. For a slice, a balloon's name means
    /// its flame. Without it, the first.
    pub of: Option<String>,
    /// Of frames, bins, tracks or modes.
    pub count: Option<Whole<1, 1000>>,
    /// Pictures in a row.
    pub columns: Option<Whole<1, 12>>,

    /// The column of `stats.csv` that runs across. Without it, `time`.
    pub x: Option<String>,
    /// The columns to draw. A last part, such as "altitude", means all that end with it. Each unit
    /// gets a panel. Without any, the scene's main quantities.
    #[serde(default)]
    pub y: Vec<String>,
    /// Other output folders to compare.
    #[serde(default)]
    pub runs: Vec<PathBuf>,
    /// A CSV of measurements to lay over a plot.
    pub measured: Option<PathBuf>,

    /// A grid, or "vx", "vy", "vz" or "speed". For a histogram, any property of the PLY, or
    /// "speed".
    pub field: Option<String>,
    /// The one that is looked along. Without it, "y".
    pub axis: Option<Direction>,
    /// Where the plane cuts the axis. Without it, the middle.
    pub at: Option<f64>,
    /// Integrates along the axis. For smoke that is the optical depth.
    #[serde(default)]
    pub sum: bool,
    /// Draws lines at the ticks of the colour bar.
    #[serde(default)]
    pub contours: bool,
    /// Draws the velocity in the plane.
    #[serde(default)]
    pub arrows: bool,
    /// Their lightness is even in Oklab, so they read in grey and without red or green. Without it,
    /// by the field.
    pub colours: Option<ColourMap>,
    /// Of the colours. Without it, by the data.
    pub range: Option<Span>,
    /// Colours by the logarithm.
    #[serde(default)]
    pub log: bool,
    /// One end of a profile. Without it, the line runs straight up through the smoke.
    #[schemars(with = "Option<Vector>")]
    pub from: Option<DVec3>,
    /// Its other end.
    #[schemars(with = "Option<Vector>")]
    pub to: Option<DVec3>,
    /// Averages a profile over the frames.
    #[serde(default)]
    pub average: bool,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Probe {
    /// Where it measures.
    pub position: Track<DVec3>,
}
