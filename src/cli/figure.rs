//! The flags of `figure`. Each sets the key of the same name in a `[figure.NAME]` table.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use serde::Serialize;
use toml::Value;

use super::arguments::SceneArguments;

#[derive(Clone, Copy, Serialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
enum Kind {
    /// Columns of stats.csv against time or each other
    Plot,
    /// A field of the gas on a plane, or summed along an axis
    Slice,
    /// Rendered frames, with times and scale bars
    Strip,
    /// A field of the gas along a line
    Profile,
    /// A property of particles
    Histogram,
    /// The tracks of photons, particles or balloons
    Paths,
    /// A solid's mode shapes and their frequencies
    Modes,
    /// The power spectrum of a probe, or of any column of stats.csv
    Spectrum,
}

#[derive(Args, Serialize)]
pub struct FigureArguments {
    kind: Kind,
    #[command(flatten)]
    #[serde(skip)]
    pub scene: SceneArguments,
    /// Of its files, and of the scene's [figure.NAME] to start from [default: the kind]
    #[arg(long, help_heading = "Any figure")]
    #[serde(skip)]
    name: Option<String>,
    #[arg(long, help_heading = "Any figure")]
    title: Option<String>,
    /// Millimetres, column (85) or page (175) [default: column]
    #[arg(long, value_parser = width, help_heading = "Any figure")]
    width: Option<Value>,
    /// Of each panel, in millimetres
    #[arg(long, help_heading = "Any figure")]
    height: Option<f64>,
    /// Of the PNG [default: 300]
    #[arg(long, help_heading = "Any figure")]
    dpi: Option<u32>,
    #[arg(long, help_heading = "Any figure")]
    log_x: bool,
    #[arg(long, help_heading = "Any figure")]
    log_y: bool,
    #[arg(
        long,
        value_name = "LOW,HIGH",
        value_delimiter = ',',
        allow_hyphen_values = true,
        help_heading = "Any figure"
    )]
    x_range: Vec<f64>,
    #[arg(
        long,
        value_name = "LOW,HIGH",
        value_delimiter = ',',
        allow_hyphen_values = true,
        help_heading = "Any figure"
    )]
    y_range: Vec<f64>,
    /// [default: the last]
    #[arg(long, help_heading = "Any figure")]
    frame: Option<u32>,
    /// The name of the burst, pot, liquid, solid or balloon [default: the first]
    #[arg(long, value_name = "NAME", help_heading = "Any figure")]
    of: Option<String>,
    /// Of frames, bins, tracks, modes, or segments of a spectrum
    #[arg(long, help_heading = "Any figure")]
    count: Option<u32>,
    /// Pictures in a row
    #[arg(long, help_heading = "Any figure")]
    columns: Option<u32>,

    /// The column across [default: time]
    #[arg(long, value_name = "COLUMN", help_heading = "Plot")]
    x: Option<String>,
    /// The columns to draw [default: the scene's main quantities]
    #[arg(long, value_name = "COLUMN,…", value_delimiter = ',', help_heading = "Plot")]
    y: Vec<String>,
    /// Another run's output folder; may be repeated
    #[arg(long = "run", value_name = "DIR", value_parser = absolute, help_heading = "Plot")]
    runs: Vec<PathBuf>,
    /// Measurements to lay over a plot or a profile
    #[arg(long, value_name = "CSV", value_parser = absolute, help_heading = "Plot")]
    measured: Option<PathBuf>,

    /// A grid, vx, vy, vz, speed or temperature_rise; or a property of particles. A profile takes several
    #[arg(long, value_delimiter = ',', help_heading = "Fields and particles")]
    field: Vec<String>,
    /// The axis to look along [default: y]
    #[arg(long, value_name = "x|y|z", help_heading = "Fields and particles")]
    axis: Option<String>,
    /// Where the plane cuts it [default: through the source]
    #[arg(
        long,
        value_name = "METRES",
        allow_hyphen_values = true,
        help_heading = "Fields and particles"
    )]
    at: Option<f64>,
    /// Sum along the axis
    #[arg(long, help_heading = "Fields and particles")]
    sum: bool,
    #[arg(long, help_heading = "Fields and particles")]
    contours: bool,
    /// Draw the velocity
    #[arg(long, help_heading = "Fields and particles")]
    arrows: bool,
    #[arg(long, value_name = "cool|fire|grey|diverging", help_heading = "Fields and particles")]
    colours: Option<String>,
    /// Of the colours
    #[arg(
        long,
        value_name = "LOW,HIGH",
        value_delimiter = ',',
        allow_hyphen_values = true,
        help_heading = "Fields and particles"
    )]
    range: Vec<f64>,
    /// Colour by the logarithm
    #[arg(long, help_heading = "Fields and particles")]
    log: bool,
    /// One end of a profile [default: straight up through the source]
    #[arg(
        long,
        value_name = "X,Y,Z",
        value_delimiter = ',',
        allow_hyphen_values = true,
        help_heading = "Fields and particles"
    )]
    from: Vec<f64>,
    #[arg(
        long,
        value_name = "X,Y,Z",
        value_delimiter = ',',
        allow_hyphen_values = true,
        help_heading = "Fields and particles"
    )]
    to: Vec<f64>,

    /// Show the mean of a slice or a profile
    #[arg(long, help_heading = "Over time")]
    average: bool,
    /// Show the r.m.s. of its fluctuation
    #[arg(long, help_heading = "Over time")]
    rms: bool,
    /// Seconds that a mean, an r.m.s. or a spectrum is taken over [default: all of --frames]
    #[arg(
        long,
        value_name = "FROM,TO",
        value_delimiter = ',',
        allow_hyphen_values = true,
        help_heading = "Over time"
    )]
    during: Vec<f64>,
}

impl FigureArguments {
    /// The figure's name, and the edits to the scene that the given flags stand for.
    pub fn edits(&self) -> (String, Vec<String>) {
        let keys = toml::Table::try_from(self).expect("flags are plain values");
        let name =
            self.name.clone().unwrap_or_else(|| keys["kind"].as_str().unwrap_or_default().into());
        let given = keys.iter().filter(|(_, value)| {
            value.as_bool() != Some(false) && value.as_array().is_none_or(|list| !list.is_empty())
        });
        let edits = given
            .map(|(key, value)| format!("figure.{}.{key}={value}", Value::from(name.as_str())))
            .collect();
        (name, edits)
    }
}

fn width(text: &str) -> Result<Value, std::convert::Infallible> {
    Ok(text.trim_end_matches("mm").parse::<f64>().map_or(text.into(), Value::from))
}

/// Files in a scene are relative to it, and those in flags to the current folder.
fn absolute(text: &str) -> Result<PathBuf, String> {
    let path = std::path::absolute(text).map_err(|cause| cause.to_string())?;
    path.to_str().map(PathBuf::from).ok_or("the current folder's name is not UTF-8".into())
}
