//! Laying a table of measurements, with their error bars, over a plot or a profile.

use glam::DVec2;

use super::Job;
use crate::error::{Error, Result};
use crate::event::Event;
use crate::figure::{Axis, Chart, Series, Style, quantity};
use crate::formats::table::{self, Column, is_sentinel, split_unit};
use crate::pipeline::assets::inputs;

/// A column of error bars has one of these before or after its quantity's name, or alone.
const ERRORS: [&str; 11] = [
    "standard deviation",
    "standard error",
    "uncertainty",
    "error",
    "err",
    "sigma",
    "std",
    "sd",
    "σ",
    "±",
    "+/-",
];
/// Other spellings of the axes' units.
const SYNONYMS: [(&str, &[&str]); 4] = [
    ("s", &["sec", "secs", "seconds"]),
    ("m", &["metres", "meters"]),
    ("K", &["kelvin"]),
    ("°", &["deg", "degree", "degrees"]),
];

impl Job<'_> {
    /// `x` and each of `panels` have the names that a measured column may go by.
    pub(super) fn overlay(
        &self,
        chart: &mut Chart,
        x: &[&str],
        panels: &[Vec<String>],
    ) -> Result<()> {
        let Some(file) = &self.keys.measured else { return Ok(()) };
        let lay = |bytes: &[u8]| overlay(chart, x, panels, &table::read(bytes)?);
        let note = inputs::with_bytes(&self.shot.beside(file), lay)
            .map_err(|error| self.at("measured", error))?;
        (self.listener)(Event::Note(&format!("{}: {note}", file.display())));
        Ok(())
    }
}

fn plain(name: &str) -> String {
    name.to_lowercase().replace('_', " ").replace("r.m.s.", "rms")
}

fn name_of(column: &Column) -> String {
    plain(split_unit(&column.title).0)
}

/// If a column holds error bars, the name of their quantity, which may be empty.
fn subject_of(column: &Column) -> Option<String> {
    let name = name_of(column);
    ERRORS.iter().find_map(|word| {
        let is_sign = !word.starts_with(char::is_alphabetic);
        let is_apart = |edge: Option<char>| is_sign || edge.is_none_or(|edge| edge == ' ');
        let before = name.strip_suffix(word).filter(|rest| is_apart(rest.chars().last()));
        let after = name.strip_prefix(word).filter(|rest| is_apart(rest.chars().next()));
        let rest = before.or(after)?.trim();
        Some(rest.strip_prefix("of ").or(rest.strip_prefix("in ")).unwrap_or(rest).into())
    })
}

/// Lays measured columns over the panels that have their names, or over the only panel. Returns a
/// line on which columns were used.
fn overlay(
    chart: &mut Chart,
    x: &[&str],
    panels: &[Vec<String>],
    measured: &[Column],
) -> Result<String> {
    let is = |at: usize, ours: &str| {
        [plain(ours), plain(&quantity(ours).name)].contains(&name_of(&measured[at]))
    };
    let panel_of = |at: usize| panels.iter().position(|names| names.iter().any(|y| is(at, y)));
    // The column that one of error bars belongs to: the one it names, or else the one before it.
    let owner_of = |at: usize| match subject_of(&measured[at]).filter(|_| panel_of(at).is_none())? {
        subject if subject.is_empty() => at.checked_sub(1),
        subject => measured.iter().position(|column| name_of(column) == subject),
    };
    let data = || (0..measured.len()).filter(|&at| owner_of(at).is_none());
    let xs = (x.iter().find_map(|name| data().find(|&at| is(at, name))))
        .or_else(|| data().find(|&at| panel_of(at).is_none()));
    let Some(xs) = xs else {
        let help = format!("add one named {}", chart.x.name.to_lowercase());
        return Err(Error::input(format!("there is no column for the x axis\n  help: {help}")));
    };
    let others = || data().filter(|&at| at != xs);
    let mut placed: Vec<(usize, usize)> =
        others().filter_map(|at| Some((at, panel_of(at)?))).collect();
    if placed.is_empty() && panels.len() == 1 {
        placed.extend(others().filter(|&at| measured[at].has_numbers()).map(|at| (at, 0)));
    }
    if placed.is_empty() {
        let names: Vec<String> = chart.panels.iter().map(|it| it.y.name.to_lowercase()).collect();
        return Err(Error::input(format!(
            "no column of numbers is named as a plotted one\n  help: name it {}, or plot only one",
            names.join(" or ")
        )));
    }

    let (mut notes, mut used) = (Vec::new(), Vec::new());
    let mut read = |at: usize, axis: &Axis, label: &str| -> Result<Vec<[f64; 2]>> {
        let mut note = format!("{label} from `{}`", measured[at].title);
        let numbers = values(&measured[at], axis, &mut note)?;
        let bars = (0..measured.len()).find(|&other| owner_of(other) == Some(at));
        let errors =
            bars.map(|bars| errors(&measured[bars], &numbers, axis, &mut note)).transpose()?;
        used.extend([at].into_iter().chain(bars));
        notes.push(note);
        let errors = errors.into_iter().flatten().chain(std::iter::repeat(0.0));
        Ok(numbers.into_iter().zip(errors).map(<[f64; 2]>::from).collect())
    };
    let across = read(xs, &chart.x, "x")?;
    for &(at, panel) in &placed {
        let alone = placed.iter().filter(|other| other.1 == panel).count() == 1;
        let panel = &mut chart.panels[panel];
        let up = read(at, &panel.y, &panel.y.name.to_lowercase())?;
        let [points, errors]: [Vec<DVec2>; 2] = [0, 1].map(|part| {
            across.iter().zip(&up).map(|(x, y)| DVec2::new(x[part], y[part])).collect()
        });
        let name = if alone { "Measured" } else { split_unit(&measured[at].title).0 };
        let has_bars = errors.iter().any(|error| *error != DVec2::ZERO);
        let errors = if has_bars { errors } else { Vec::new() };
        panel.series.push(Series { errors, ..Series::new(name, Style::Points, points) });
    }
    let mut note = notes.join(", ");
    let unused = (0..measured.len()).filter(|at| !used.contains(at) && measured[*at].has_numbers());
    let unused: Vec<String> = unused.map(|at| format!("`{}`", measured[at].title)).collect();
    if !unused.is_empty() {
        note += &format!("; not plotted: {}", unused.join(", "));
    }
    Ok(note)
}

/// Half the length of the error bar on each of `numbers`, or 0 where it has none.
fn errors(column: &Column, numbers: &[f64], axis: &Axis, note: &mut String) -> Result<Vec<f64>> {
    *note += &format!(" with error bars from `{}`", column.title);
    let is_relative = split_unit(&column.title).1 == "%";
    let errors = values(column, &if is_relative { Axis::default() } else { axis.clone() }, note)?;
    if let Some(error) = errors.iter().find(|&&error| error < 0.0) {
        return Err(Error::input(format!(
            "`{}` has {error}, which is no length of an error bar\n  help: give the distance from the value to each end",
            column.title
        )));
    }
    let lengths = errors
        .iter()
        .zip(numbers)
        .map(|(&error, number)| if is_relative { error * number.abs() / 100.0 } else { error });
    Ok(lengths.map(|length| if length.is_finite() { length } else { 0.0 }).collect())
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
