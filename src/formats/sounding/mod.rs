//! A measured profile of the air, from a table as it is downloaded or typed.

mod names;
#[cfg(test)]
mod tests;

use std::ops::{Add, Div};

use glam::DVec3;

use super::table::{Table, at_line, is_sentinel};
use crate::error::{Error, Result};
use crate::scene::air::Sounding;
use names::{
    DIRECTION, EASTWARD, EXAMPLE, HEIGHT, NORTHWARD, PRESSURE, QUANTITIES, SPEED, Source,
    TEMPERATURE,
};

/// In metres. Up to 84 km, real pressures are well within a factor of 5 of those that it gives.
const SCALE_HEIGHT: f64 = 7000.0;
/// Rows of one height that differ by more than this are not the noise of one ascent: kelvin, a
/// share of the pressure, and m/s.
const NOISE: [f64; 3] = [2.0, 0.02, 5.0];
/// A sonde may sink a little. Falling back by this share of its range, it is another ascent.
const DIP: f64 = 0.1;

pub struct SoundingFile {
    pub sounding: Sounding,
    /// Which columns were read.
    pub note: String,
    pub warnings: Vec<String>,
}

/// In SI units.
struct Level {
    line: usize,
    height: f64,
    temperature: Option<f64>,
    pressure: Option<f64>,
    wind: Option<DVec3>,
}

/// `ground` is the altitude that heights marked AGL count from.
pub fn read(bytes: &[u8], ground: f64) -> Result<SoundingFile> {
    let is_header = |titles: &[String]| {
        let named: Vec<usize> =
            titles.iter().filter_map(|title| names::quantity_of(title)).collect();
        named.contains(&HEIGHT) && named.iter().any(|&quantity| quantity != HEIGHT)
    };
    let Some(table) = Table::find(bytes, &is_header)? else {
        return Err(Error::input(format!(
            "no row names a height and a temperature, pressure or wind\n  help: save UTF-8 CSV with a header such as: {EXAMPLE}"
        )));
    };
    let sources = names::sources(&table.columns, ground)
        .map_err(|problem| at_line(table.header_line, problem))?;
    let mut levels = Vec::new();
    for row in 0..table.len() {
        levels.extend(level(&table, row, &sources)?);
    }
    let mut warnings: Vec<String> = turning_back(&levels).into_iter().collect();
    levels.sort_by(|a, b| a.height.total_cmp(&b.height));
    warnings.extend(levels.windows(2).find_map(|pair| contradiction(&pair[0], &pair[1])));
    let sounding = Sounding {
        temperature: profile(&levels, |level| level.temperature),
        pressure: profile(&levels, |level| level.pressure),
        wind: profile(&levels, |level| level.wind),
    };
    if sounding == Sounding::default() {
        let problem = "no values follow this header\n  help: add a row for each height";
        return Err(at_line(table.header_line, problem));
    }
    warnings.extend(omissions(&table, &sources, &sounding));
    let used = QUANTITIES.iter().zip(sources).filter_map(|(quantity, source)| {
        Some(format!("{} from `{}`", quantity.name, table.columns[source?.column].title))
    });
    Ok(SoundingFile { sounding, note: used.collect::<Vec<_>>().join(", "), warnings })
}

/// `None` for a row without a height.
fn level(table: &Table, row: usize, sources: &[Option<Source>; 7]) -> Result<Option<Level>> {
    let (line, mut values) = (table.line(row), [None; 7]);
    for (quantity, source) in sources.iter().enumerate() {
        let Some(Source { column, factor, offset }) = *source else { continue };
        let Some(&number) = table.columns[column].numbers()?.get(row) else { continue };
        let ([low, high], value) = (QUANTITIES[quantity].range, number * factor + offset);
        let is_possible = (low..=high).contains(&value);
        if number.is_nan() || ((!is_possible || number <= -999.0) && is_sentinel(number)) {
            continue;
        }
        let refuse = |what: String| {
            let help = "check the header's units, and leave a missing value's cell empty";
            Err(at_line(
                line,
                format!("`{}` cannot be {what}\n  help: {help}", table.text(row, column)),
            ))
        };
        match values[HEIGHT] {
            None if quantity != HEIGHT => break,
            _ if !is_possible => return refuse(format!("a {}", QUANTITIES[quantity].name)),
            Some(height) if quantity == PRESSURE && !is_plausible(value, height) => {
                return refuse(format!("the pressure at {height:.0} m"));
            }
            _ => values[quantity] = Some(value),
        }
    }
    // A direction is the one that the wind comes from, clockwise from north, which is +y.
    let polar = values[SPEED].and_then(|speed: f64| {
        let angle = values[DIRECTION].or((speed == 0.0).then_some(0.0))?.to_radians();
        Some(-speed * DVec3::new(libm::sin(angle), libm::cos(angle), 0.0))
    });
    let wind = polar.or_else(|| Some(DVec3::new(values[EASTWARD]?, values[NORTHWARD]?, 0.0)));
    let (temperature, pressure) = (values[TEMPERATURE], values[PRESSURE]);
    Ok(values[HEIGHT].map(|height| Level { line, height, temperature, pressure, wind }))
}

/// It catches a wrong unit for either.
fn is_plausible(pascals: f64, height: f64) -> bool {
    (0.2..5.0).contains(&(pascals / (101_325.0 * libm::exp(-height / SCALE_HEIGHT))))
}

/// The mean of the different values at each height. `levels` rise.
fn profile<T: Copy + PartialEq + Add<Output = T> + Div<f64, Output = T>>(
    levels: &[Level],
    value: fn(&Level) -> Option<T>,
) -> Vec<(f64, T)> {
    let mean = |twins: &[Level]| {
        let mut values: Vec<T> = twins.iter().filter_map(value).collect();
        values.dedup();
        Some((twins[0].height, values.iter().copied().reduce(T::add)? / values.len() as f64))
    };
    levels.chunk_by(|a, b| a.height == b.height).filter_map(mean).collect()
}

fn contradiction(a: &Level, b: &Level) -> Option<String> {
    let differences = [
        a.temperature.zip(b.temperature).map(|(a, b)| a - b),
        a.pressure.zip(b.pressure).map(|(a, b)| a / b - 1.0),
        a.wind.zip(b.wind).map(|(a, b)| a.distance(b)),
    ];
    let differ =
        differences.iter().zip(NOISE).any(|(by, noise)| by.is_some_and(|by| by.abs() > noise));
    (a.height == b.height && differ).then(|| {
        format!(
            "lines {} and {} give one height very different values, and their mean is used\n  help: delete one",
            a.line, b.line
        )
    })
}

/// `levels` are in the order of the file, which may rise or fall.
fn turning_back(levels: &[Level]) -> Option<String> {
    let heights = levels.iter().map(|level| level.height);
    let range = heights.clone().reduce(f64::max)? - heights.reduce(f64::min)?;
    let [up, down] = [1.0, -1.0].map(|way: f64| {
        let mut furthest = f64::NEG_INFINITY;
        levels.iter().find(|level| {
            furthest = furthest.max(way * level.height);
            furthest - way * level.height > DIP * range
        })
    });
    Some(format!(
        "line {}: the heights turn back, and all rows are read as one profile\n  help: keep one ascent, sorted by height",
        up?.line.max(down?.line)
    ))
}

/// Quantities that the file may have been meant to give, and does not.
fn omissions(table: &Table, sources: &[Option<Source>; 7], sounding: &Sounding) -> Vec<String> {
    let found = sources.iter().flatten().map(|source| &table.columns[source.column]);
    let mut warnings: Vec<String> = (found.filter(|column| !column.has_numbers()))
        .map(|column| format!("`{}` has no values\n  help: fill it in, or delete it", column.title))
        .collect();
    let Sounding { temperature, pressure, wind } = sounding;
    let counts =
        [(TEMPERATURE, temperature.len()), (PRESSURE, pressure.len()), (SPEED, wind.len())];
    let lacking: Vec<usize> =
        counts.iter().filter(|count| count.1 == 0).map(|count| count.0).collect();
    let unknown = table
        .columns
        .iter()
        .filter(|column| !column.title.is_empty())
        .filter(|column| column.has_numbers() && names::may_be(&column.title, &lacking));
    let unknown: Vec<String> = unknown.map(|column| format!("`{}`", column.title)).collect();
    if !unknown.is_empty() {
        let lacking: Vec<&str> =
            lacking.iter().map(|&quantity| QUANTITIES[quantity].name).collect();
        warnings.push(format!(
            "{} {} not read, and there is no {}\n  help: if that is what the file holds, use names such as: {EXAMPLE}",
            unknown.join(", "),
            if unknown.len() == 1 { "is" } else { "are" },
            lacking.join(" or ")
        ));
    }
    warnings
}
