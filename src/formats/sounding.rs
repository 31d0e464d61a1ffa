//! A measured profile of the air, from a CSV as a spreadsheet saves it.

use glam::DVec3;

use super::table::{cells, number};
use crate::error::{Error, Result};
use crate::scene::air::Sounding;

const EXAMPLE: &str =
    "height (m), temperature (C), pressure (hPa), wind speed (m/s), wind direction (deg)";

struct Quantity {
    name: &'static str,
    /// A column is this one if its title has one of these words.
    words: &'static [&'static str],
    /// Spellings, and the factor and the offset that give SI units.
    units: &'static [(&'static [&'static str], f64, f64)],
    /// In SI units. Anything else is a mistake, or a mark for a missing value.
    range: [f64; 2],
}

const QUANTITIES: [Quantity; 5] = [
    Quantity {
        name: "height",
        words: &["height", "altitude", "alt", "hght", "elevation", "z"],
        units: &[
            (&["m", "metres", "meters", "gpm"], 1.0, 0.0),
            (&["km"], 1000.0, 0.0),
            (&["ft", "feet"], 0.3048, 0.0),
        ],
        range: [-1000.0, 84_000.0],
    },
    Quantity {
        name: "temperature",
        words: &["temperature", "temp", "t"],
        units: &[
            (&["c", "degc", "celsius"], 1.0, 273.15),
            (&["k", "kelvin"], 1.0, 0.0),
            (&["f", "degf", "fahrenheit"], 5.0 / 9.0, 459.67 * 5.0 / 9.0),
        ],
        range: [150.0, 350.0],
    },
    Quantity {
        name: "pressure",
        words: &["pressure", "pres", "p"],
        units: &[
            (&["hpa", "mb", "mbar"], 100.0, 0.0),
            (&["pa"], 1.0, 0.0),
            (&["kpa"], 1000.0, 0.0),
            (&["inhg"], 3386.39, 0.0),
        ],
        range: [0.1, 120_000.0],
    },
    Quantity {
        name: "wind direction",
        words: &["direction", "dir", "drct", "wdir"],
        units: &[(&["deg", "degree", "degrees", "true", ""], 1.0, 0.0)],
        range: [0.0, 360.0],
    },
    Quantity {
        name: "wind speed",
        words: &["speed", "sknt", "sped", "wspd", "windspeed", "wind"],
        units: &[
            (&["m/s", "mps"], 1.0, 0.0),
            (&["kt", "kts", "kn", "knot", "knots"], 1852.0 / 3600.0, 0.0),
            (&["km/h", "kmh", "kph"], 1.0 / 3.6, 0.0),
            (&["mph"], 0.44704, 0.0),
        ],
        range: [0.0, 200.0],
    },
];
/// Words of columns that only look like ours.
const OTHERS: [&str; 11] = [
    "dew",
    "dewpoint",
    "frost",
    "ice",
    "potential",
    "virtual",
    "wet",
    "vapour",
    "vapor",
    "gust",
    "vertical",
];

/// Where a quantity is, and how it becomes SI.
#[derive(Clone, Copy)]
struct Column {
    index: usize,
    factor: f64,
    offset: f64,
}

/// `ground` is the altitude that heights marked AGL count from.
pub fn read(bytes: &[u8], ground: f64) -> Result<Sounding> {
    let text = String::from_utf8_lossy(bytes);
    let lines = super::table::lines(&text);
    let lines: Vec<(usize, &str)> = lines.collect();
    let header =
        lines.iter().enumerate().flat_map(|line| [';', '\t', ','].map(|mark| (line, mark))).find(
            |&((_, line), mark)| {
                let named: Vec<usize> =
                    cells(line.1, mark).iter().filter_map(|title| quantity_of(title)).collect();
                named.contains(&0) && named.iter().any(|&quantity| quantity > 0)
            },
        );
    let Some(((row, &(line, titles)), mark)) = header else {
        return Err(Error::input(format!(
            "no row names a height and a temperature, pressure or wind\n  help: save UTF-8 CSV with a header such as: {EXAMPLE}"
        )));
    };
    let (mut titles, mut rows) = (cells(titles, mark), &lines[row + 1..]);
    if let [(_, units), rest @ ..] = rows
        && cells(units, mark).iter().all(|cell| number(cell).is_none())
    {
        titles
            .iter_mut()
            .zip(cells(units, mark))
            .for_each(|(title, unit)| *title += &format!(" {unit}"));
        rows = rest;
    }
    let columns = columns(&titles, ground).map_err(|problem| at_line(line, problem))?;
    let has = |mark: char| {
        rows.iter().find(|(_, row)| {
            cells(row, ';').iter().any(|cell| number(cell).is_some() && cell.contains(mark))
        })
    };
    if let (Some(&(line, _)), Some(_), ';') = (has('.'), has(','), mark) {
        let problem = "numbers have both points and commas\n  help: save them without separators for thousands";
        return Err(at_line(line, problem.into()));
    }

    let mut levels = Vec::new();
    for &(line, row) in rows {
        let cells = cells(row, mark);
        if cells.iter().skip(titles.len()).any(|cell| !cell.is_empty()) {
            let problem =
                "this row has more cells than the header\n  help: use a point for decimals";
            return Err(at_line(line, problem.into()));
        }
        let values = values(&cells, &columns).map_err(|problem| at_line(line, problem))?;
        levels.extend(values[0].map(|height| (height, line, values)));
    }
    levels.sort_by(|a, b| a.0.total_cmp(&b.0));
    levels.dedup_by(|a, b| a.2 == b.2);
    if let Some(twins) = levels.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        let problem =
            format!("line {} has other values for the same height\n  help: delete one", twins[0].1);
        return Err(at_line(twins[1].1, problem));
    }
    let profile = |quantity: usize| {
        levels.iter().filter_map(|level| Some((level.0, level.2[quantity]?))).collect()
    };
    // A direction is the one that the wind comes from, clockwise from north, which is +y.
    let wind = levels.iter().filter_map(|&(height, _, [.., direction, speed])| {
        let angle = direction.or(speed.filter(|&speed| speed == 0.0))?.to_radians();
        Some((height, -speed? * DVec3::new(libm::sin(angle), libm::cos(angle), 0.0)))
    });
    let sounding = Sounding { temperature: profile(1), pressure: profile(2), wind: wind.collect() };
    if sounding == Sounding::default() {
        return Err(at_line(
            line,
            "no values follow this header\n  help: add a row for each height".into(),
        ));
    }
    Ok(sounding)
}

fn at_line(line: usize, problem: String) -> Error {
    Error::input(problem).at(format_args!("line {line}"))
}

fn words(title: &str) -> Vec<String> {
    let title =
        title.to_lowercase().replace("m_s", "m/s").replace("m s-1", "m/s").replace("km_h", "km/h");
    let words = title.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '/');
    words
        .map(|word| word.trim_matches('/'))
        .filter(|word| !word.is_empty())
        .map(str::to_owned)
        .collect()
}

fn quantity_of(title: &str) -> Option<usize> {
    let words = words(title);
    let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(&word.as_str()));
    QUANTITIES.iter().position(|quantity| has(quantity.words)).filter(|_| !has(&OTHERS))
}

fn columns(titles: &[String], ground: f64) -> std::result::Result<[Option<Column>; 5], String> {
    let mut columns = [None; 5];
    for (index, title) in titles.iter().enumerate() {
        let Some(number) = quantity_of(title) else { continue };
        let (quantity, words) = (&QUANTITIES[number], words(title));
        let has = |spelling: &&str| words.iter().any(|word| word == spelling);
        let unit = quantity
            .units
            .iter()
            .find(|unit| unit.0.iter().any(|spelling| spelling.is_empty() || has(spelling)));
        let Some(&(_, factor, offset)) = unit else {
            let known: Vec<&str> = quantity.units.iter().map(|unit| unit.0[0]).collect();
            return Err(format!(
                "`{title}` has no unit that is known\n  help: write one of {} after it, in brackets",
                known.join(", ")
            ));
        };
        let offset = if number == 0 && has(&"agl") { ground } else { offset };
        if let Some(Column { index: other, .. }) =
            columns[number].replace(Column { index, factor, offset })
        {
            return Err(format!(
                "both `{}` and `{title}` could be the {}\n  help: rename or delete one",
                titles[other], quantity.name
            ));
        }
    }
    if columns[3].is_some() != columns[4].is_some() {
        return Err(format!(
            "a wind needs both a speed and a direction\n  help: use a header such as: {EXAMPLE}"
        ));
    }
    Ok(columns)
}

/// A row's quantities in SI units. Empty cells have none.
fn values(
    cells: &[String],
    columns: &[Option<Column>; 5],
) -> std::result::Result<[Option<f64>; 5], String> {
    let mut values = [None; 5];
    for ((value, column), Quantity { name, range: [low, high], .. }) in
        values.iter_mut().zip(columns).zip(&QUANTITIES)
    {
        let Some(column) = column else { continue };
        let Some(cell) = cells.get(column.index).filter(|cell| !cell.is_empty()) else { continue };
        *value = number(cell).map(|number| number * column.factor + column.offset);
        if !value.is_some_and(|value| (low..=high).contains(&&value)) {
            return Err(format!(
                "`{cell}` cannot be a {name}\n  help: check the header's unit, and leave a missing value's cell empty"
            ));
        }
    }
    Ok(values)
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str =
        "height (m),temperature (C),pressure (hPa),wind speed (m/s),wind direction (deg)
100,12.5,1001,2,270\n900,8,,5.5,180\n2000,-1.5,795,9,\n";

    #[test]
    fn columns_come_in_si_units_with_gaps_left_out() {
        let sounding = read(CLEAN.as_bytes(), 0.0).unwrap();
        assert_eq!(sounding.temperature, [(100.0, 285.65), (900.0, 281.15), (2000.0, 271.65)]);
        assert_eq!(sounding.pressure, [(100.0, 100_100.0), (2000.0, 79_500.0)]);
        let winds: Vec<DVec3> = sounding.wind.iter().map(|level| level.1).collect();
        assert!(
            winds.len() == 2
                && winds[0].distance(DVec3::X * 2.0) + winds[1].distance(DVec3::Y * 5.5) < 1e-12
        );

        let other = read(b"Alt_ft AGL\tT [F]\tDRCT\tSKNT knots\n1000\t32\t0\t10", 50.0).unwrap();
        assert!(
            (other.temperature[0].0 - 354.8).abs() + (other.temperature[0].1 - 273.15).abs() < 1e-9
        );
        assert!((other.wind[0].1.y + 5.1444).abs() < 1e-4);
    }

    #[test]
    fn what_spreadsheets_do_changes_nothing() {
        let rows: Vec<&str> = CLEAN.lines().collect();
        let saved: [Vec<u8>; 7] = [
            format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")).into(),
            CLEAN.replace(',', ";").replace('.', ",").into(),
            format!(
                "Height and temperature at dawn,,,,\n,,,,\n{}\n,,,,\n",
                CLEAN.to_uppercase().replace('\n', "\n\n")
            )
            .into(),
            [rows[0], rows[3], rows[2], rows[2], rows[1]].join("\n").into(),
            CLEAN
                .replace("temperature (C)", "\"Temperature, °C\"")
                .replace("12.5", "\" 12,5\"")
                .into(),
            [
                b"HGHT,TEMP,PRES,SPED,DRCT,dew point temperature\nm,\xb0C,hPa,m/s,deg,C\n",
                rows[1..].join(",3\n").as_bytes(),
            ]
            .concat(),
            CLEAN
                .replace("height (m)", "height_m")
                .replace("wind speed (m/s)", "wind_speed_m_s")
                .into(),
        ];
        for (number, bytes) in saved.iter().enumerate() {
            assert_eq!(
                read(bytes, 0.0).map_err(|error| error.to_string()),
                Ok(read(CLEAN.as_bytes(), 0.0).unwrap()),
                "{number}"
            );
        }
    }

    #[test]
    fn what_is_ambiguous_names_its_cause() {
        for (text, message) in [
            (CLEAN.replace(" (C)", ""), "line 1: `temperature` has no unit"),
            (CLEAN.replace("(C)", "(K)"), "line 2: `12.5` cannot be a temperature"),
            (CLEAN.replace(",8,", ",-9999,"), "line 3: `-9999` cannot be"),
            (CLEAN.replace("12.5", "12,5"), "line 2: this row has more cells"),
            (CLEAN.replace("900", "100"), "line 3: line 2 has other values"),
            (CLEAN.replace("pressure (hPa)", "altitude (ft)"), "could be the height"),
            (CLEAN.replace("wind direction", "bearing"), "both a speed and a direction"),
            (CLEAN.replace(',', ";").replace("2000", "2,000"), "both points and commas"),
            (CLEAN.replace("height", "level"), "no row names a height"),
            (CLEAN.lines().next().unwrap().into(), "no values"),
        ] {
            let error = read(text.as_bytes(), 0.0).unwrap_err();
            assert!(error.is_bad_input() && error.to_string().contains(message), "{error}");
        }
    }
}
