//! Laying a table of measurements over a plot.

use glam::DVec2;

use crate::error::{Error, Result};
use crate::figure::{Axis, Chart, Series, Style, quantity};
use crate::formats::table::{Column, is_sentinel, split_unit};

/// Other spellings of the axes' units.
const SYNONYMS: [(&str, &[&str]); 4] = [
    ("s", &["sec", "secs", "seconds"]),
    ("m", &["metres", "meters"]),
    ("K", &["kelvin"]),
    ("°", &["deg", "degree", "degrees"]),
];

/// Lays measured columns over the panels that have their names, or over the only panel. `groups`
/// has each panel's axis and columns. Returns a line on which columns were used.
pub fn overlay(
    chart: &mut Chart,
    x: &str,
    groups: &[(Axis, Vec<&str>)],
    measured: &[Column],
) -> Result<String> {
    let is = |column: &Column, ours: &str| {
        let name = split_unit(&column.title).0.to_lowercase().replace('_', " ");
        name == ours.to_lowercase().replace('_', " ") || name == quantity(ours).name.to_lowercase()
    };
    let panel_of =
        |column: &Column| groups.iter().position(|group| group.1.iter().any(|y| is(column, y)));
    let xs = (measured.iter().position(|column| is(column, x)))
        .or_else(|| measured.iter().position(|column| panel_of(column).is_none()));
    let Some(xs) = xs else {
        let help = format!("add one named {}", quantity(x).name.to_lowercase());
        return Err(Error::input(format!("there is no column for the x axis\n  help: {help}")));
    };
    let others = || (0..measured.len()).filter(|&column| column != xs);
    let mut placed: Vec<(usize, usize)> =
        others().filter_map(|column| Some((column, panel_of(&measured[column])?))).collect();
    if placed.is_empty() && groups.len() == 1 {
        placed.extend(others().filter(|&column| measured[column].has_numbers()).map(|at| (at, 0)));
    }
    if placed.is_empty() {
        let names: Vec<String> = groups.iter().map(|group| group.0.name.to_lowercase()).collect();
        return Err(Error::input(format!(
            "no column of numbers is named as a plotted one\n  help: name it {}, or plot only one",
            names.join(" or ")
        )));
    }
    let mut note = format!("x from `{}`", measured[xs].title);
    let across = values(&measured[xs], &chart.x, &mut note)?;
    for &(column, panel) in &placed {
        let alone = placed.iter().filter(|other| other.1 == panel).count() == 1;
        let (column, panel) = (&measured[column], &mut chart.panels[panel]);
        note += &format!(", {} from `{}`", panel.y.name.to_lowercase(), column.title);
        let points = across.iter().zip(values(column, &panel.y, &mut note)?);
        let name = if alone { "Measured" } else { split_unit(&column.title).0 };
        panel.series.push(Series::new(name, Style::Points, points.map(|(&x, y)| DVec2::new(x, y))));
    }
    let unused = others().filter(|&column| placed.iter().all(|used| used.0 != column));
    let unused = unused.map(|column| &measured[column]).filter(|column| column.has_numbers());
    let unused: Vec<String> = unused.map(|column| format!("`{}`", column.title)).collect();
    if !unused.is_empty() {
        note += &format!("; not plotted: {}", unused.join(", "));
    }
    Ok(note)
}

/// A column's values, with NaN for missing ones. Its unit must be the axis's.
fn values(column: &Column, axis: &Axis, note: &mut String) -> Result<Vec<f64>> {
    let (numbers, unit) = (column.numbers()?, split_unit(&column.title).1);
    let synonym = SYNONYMS.iter().find(|(_, others)| others.contains(&&*unit.to_lowercase()));
    let unit = synonym.map_or(unit, |synonym| synonym.0);
    if !(unit.is_empty() || axis.unit.is_empty() || unit.eq_ignore_ascii_case(&axis.unit)) {
        return Err(Error::input(format!(
            "`{}` is not in {1}, as its axis is\n  help: convert it to {1}",
            column.title, axis.unit
        )));
    }
    // A sentinel such as -999 means "missing" only if it lies far below the other values.
    let others = numbers.iter().filter(|&&number| !is_sentinel(number));
    let least = others.fold(0.0, |least: f64, &number| least.min(number));
    let is_mark = |number: f64| number <= -999.0 && number < 2.0 * least && is_sentinel(number);
    if let Some(mark) = numbers.iter().find(|&&number| is_mark(number)) {
        *note += &format!(" with {mark} as missing");
    }
    Ok(numbers.iter().map(|&number| if is_mark(number) { f64::NAN } else { number }).collect())
}
