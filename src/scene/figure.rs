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
    Spectrum,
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

/// One name, or a list of them.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "toml::Value")]
pub struct Names(pub Vec<String>);

impl TryFrom<toml::Value> for Names {
    type Error = &'static str;

    fn try_from(value: toml::Value) -> Result<Self, Self::Error> {
        let names = value.as_str().map(|name| vec![name.into()]).or(value.try_into().ok());
        names.filter(|names| !names.is_empty()).map(Self).ok_or(
            "this names no field\n  help: write \"temperature\", or a list such as [\"temperature\", \"vz\"]",
        )
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Figure {
    /// What it shows.
    pub kind: Kind,
    /// The figure's title. Default: where and when, or none.
    pub title: Option<String>,
    /// From 50 to 1000, "column" for 85, or "page" for 175. Text is 7 to 9 points at any width.
    /// Unit: mm. Default: `"column"`.
    pub width: Option<Width>,
    /// The height of each panel. Unit: mm. Default: by the width.
    #[serde(default, deserialize_with = "millimetres")]
    pub height: Option<f64>,
    /// The resolution of the PNG. Unit: dots/inch. Default: `300`.
    pub dpi: Option<Whole<30, 2400>>,
    /// Makes the horizontal axis logarithmic. Over zeros it needs a range, which leaves them out.
    #[serde(default)]
    pub log_x: bool,
    /// The same for the vertical axis.
    #[serde(default)]
    pub log_y: bool,
    /// The limits of the horizontal axis. Unit: the axis's. Default: by the data.
    pub x_range: Option<Span>,
    /// The limits of the vertical axis. Unit: the axis's. Default: by the data.
    pub y_range: Option<Span>,
    /// The frame to show. Unit: frame. Default: the last of `--frames`.
    pub frame: Option<Whole<0, { u32::MAX }>>,
    /// The name of the burst, pot, liquid, solid or balloon. For a slice or a profile, that of the
    /// source to pass through, or of the balloon whose flame to show. Default: the first, or the most
    /// central source.
    pub of: Option<String>,
    /// The number of frames, bins, tracks or modes, or of the segments that a spectrum averages.
    /// Unit: count. Default: `6` frames or modes, `30` bins, `24` tracks, up to `8` segments.
    pub count: Option<Whole<1, 1000>>,
    /// Pictures in a row. Unit: count. Default: by the count.
    pub columns: Option<Whole<1, 12>>,

    /// The column of `stats.csv` that runs across. Default: `time`.
    pub x: Option<String>,
    /// The columns to draw. A last part, such as "altitude", means all that end with it. Each unit
    /// gets a panel. Default: the scene's main quantities, or for a spectrum each probe's `vz`.
    #[serde(default)]
    pub y: Vec<String>,
    /// Other output folders to compare.
    #[serde(default)]
    pub runs: Vec<PathBuf>,
    /// A CSV of measurements to lay over a plot or a profile, with any error bars. Default: none.
    pub measured: Option<PathBuf>,

    /// A grid, or "vx", "vy", "vz", "speed" or "temperature_rise". A profile takes a list, and gives
    /// each a panel. For a histogram, any property of the PLY, or "speed". Default: by what is shown.
    pub field: Option<Names>,
    /// The axis that is looked along. Default: `"y"`.
    pub axis: Option<Direction>,
    /// The position of the slice along the axis. Unit: m. Default: through the source.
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
    /// The colour map. Its lightness is even in Oklab, so it reads in grey and without red or
    /// green. Default: by the field.
    pub colours: Option<ColourMap>,
    /// The limits of the colour map. Unit: the field's. Default: by the data.
    pub range: Option<Span>,
    /// Colours by the logarithm.
    #[serde(default)]
    pub log: bool,
    /// One end of a profile. Unit: m. Default: a line straight up through the source.
    #[schemars(with = "Option<Vector>")]
    pub from: Option<DVec3>,
    /// Its other end. Unit: m. Default: as for `from`.
    #[schemars(with = "Option<Vector>")]
    pub to: Option<DVec3>,
    /// Shows the mean of a slice or a profile over time.
    #[serde(default)]
    pub average: bool,
    /// Shows the r.m.s. of the fluctuation about that mean. With `average`, a profile shows both.
    #[serde(default)]
    pub rms: bool,
    /// The time that a mean, an r.m.s. or a spectrum is taken over. Alone, it gives the mean.
    /// Unit: s. Default: all of `--frames`.
    pub during: Option<Span>,
}

impl Figure {
    /// Whether a slice or a profile shows a statistic of several frames.
    pub fn is_over_time(&self) -> bool {
        self.average || self.rms || self.during.is_some()
    }
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Probe {
    /// Where it measures. Unit: m.
    pub position: Track<DVec3>,
}
