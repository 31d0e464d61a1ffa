//! Figures for reports: charts and rows of pictures, as SVG, PDF and PNG, and as the table of their data.

mod canvas;
mod chart;
mod colours;
mod gallery;
mod legend;
mod map;
mod pdf;
mod scale;
#[cfg(test)]
mod tests;
mod units;

pub use canvas::{Drawing, escaped};
pub use chart::{Axis, Chart, Panel, Series, Style};
pub use colours::shade;
pub use gallery::{Gallery, Tile};
pub use map::{Legend, Map};
pub use units::quantity;

/// Points in a millimetre.
const PER_MILLIMETRE: f64 = 72.0 / 25.4;
