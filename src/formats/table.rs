//! Columns of numbers in CSV: ours, and those that a spreadsheet saves.

use std::io::Write;

use crate::error::{Error, Result};

pub struct Column {
    pub title: String,
    /// NaN for an empty cell.
    pub values: Vec<f64>,
    /// Its first cell, if it has text and no number.
    pub text: Option<String>,
}

/// Those with a letter or a digit, and their numbers. Spreadsheets end them in three ways.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = text.lines().flat_map(|line| line.split('\r'));
    (1..).zip(lines).filter(|(_, line)| line.contains(char::is_alphanumeric))
}

/// The cells of a line, without their quotes.
pub fn cells(line: &str, mark: char) -> Vec<String> {
    let mut quoted = false;
    let parts = line.split(|letter| {
        quoted ^= letter == '"';
        letter == mark && !quoted
    });
    let unquoted = |cell: &str| match cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"'))
    {
        Some(inner) => inner.replace("\"\"", "\"").trim().to_owned(),
        None => cell.to_owned(),
    };
    parts
        .map(|cell| {
            unquoted(cell.trim_matches(|mark: char| mark.is_whitespace() || mark == '\u{FEFF}'))
        })
        .collect()
}

/// With a point or a comma for decimals.
pub fn number(cell: &str) -> Option<f64> {
    cell.replace(',', ".")
        .replace('\u{2212}', "-")
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite())
}

/// The header is the row above the first with two numbers, or with a row of units the one above that.
/// Empty columns are left out.
pub fn read(bytes: &[u8]) -> Result<Vec<Column>> {
    let text = String::from_utf8_lossy(bytes);
    let lines: Vec<(usize, &str)> =
        lines(&text).filter(|(_, line)| !line.starts_with('#')).collect();
    let numbers =
        |line: &str, mark| cells(line, mark).iter().filter_map(|cell| number(cell)).count();
    let found = [';', '\t', ',']
        .into_iter()
        .find_map(|mark| Some((lines.iter().position(|line| numbers(line.1, mark) >= 2)?, mark)));
    let Some((first @ 1.., mark)) = found else {
        return Err(Error::input(
            "there is no row of names with rows of numbers under it\n  help: save UTF-8 CSV with a header such as: time, altitude",
        ));
    };
    let mut titles = cells(lines[first - 1].1, mark);
    let filled = |cells: &[String]| cells.iter().filter(|cell| !cell.is_empty()).count();
    if let Some(names) = first.checked_sub(2).map(|row| cells(lines[row].1, mark))
        && names.len() == titles.len()
        && filled(&names) >= filled(&titles).max(2)
    {
        let bare = |unit: &String| unit.trim_matches(['(', ')', '[', ']']).to_owned();
        titles = names
            .iter()
            .zip(&titles)
            .map(|(name, unit)| match bare(unit) {
                unit if name.ends_with(&format!("({unit})")) => name.clone(),
                unit => format!("{name} ({unit})"),
            })
            .collect();
    }
    let rows: Vec<(usize, Vec<String>)> =
        lines[first..].iter().map(|&(line, row)| (line, cells(row, mark))).collect();
    let refuse =
        |line: usize, problem: &str| Err(Error::input(problem).at(format_args!("line {line}")));
    if let Some((line, _)) =
        rows.iter().find(|(_, cells)| filled(cells.get(titles.len()..).unwrap_or_default()) > 0)
    {
        return refuse(
            *line,
            "this row has more cells than the header\n  help: use a point for decimals",
        );
    }
    let with = |mark: char| {
        rows.iter().find(|(_, cells)| {
            cells.iter().any(|cell| cell.contains(mark) && number(cell).is_some())
        })
    };
    if let (Some(_), Some((line, _))) = (with('.'), with(',')) {
        return refuse(
            *line,
            "numbers have both points and commas\n  help: save them without separators for thousands",
        );
    }

    let mut columns = Vec::new();
    for (index, title) in titles.into_iter().enumerate() {
        let column = || {
            rows.iter().map(|(line, cells)| (*line, cells.get(index).map_or("", String::as_str)))
        };
        let values: Vec<f64> = column().map(|(_, cell)| number(cell).unwrap_or(f64::NAN)).collect();
        let is_gap = |cell: &str| {
            ["", "-", "na", "n/a", "nan", "#n/a", "inf", "-inf"].contains(&&*cell.to_lowercase())
        };
        match column().find(|(_, cell)| number(cell).is_none() && !is_gap(cell)) {
            text if values.iter().all(|value| value.is_nan()) => {
                let text = text.map(|(_, cell)| cell.to_owned());
                columns.extend(text.is_some().then_some(Column { title, values, text }));
            }
            Some((line, cell)) => {
                return refuse(
                    line,
                    &format!(
                        "`{cell}` under `{title}` is no number\n  help: write a plain number, or leave the cell empty"
                    ),
                );
            }
            None => columns.push(Column { title, values, text: None }),
        }
    }
    Ok(columns)
}

/// Text that a spreadsheet would run as a formula gets an apostrophe first.
pub fn cell(text: &str) -> String {
    let is_formula =
        text.trim_start().starts_with(['=', '+', '-', '@']) && text.parse::<f64>().is_err();
    let text =
        if is_formula || text.starts_with(['\t', '\r']) { format!("'{text}") } else { text.into() };
    if text.contains([',', ';', '"', '\n', '\r', '\t']) {
        format!("\"{}\"", text.replace('"', "\"\""))
    } else {
        text
    }
}

pub fn write(mut file: impl Write, rows: &[Vec<String>]) -> Result<()> {
    let line = |row: &Vec<String>| row.iter().map(|text| cell(text)).collect::<Vec<_>>().join(",");
    rows.iter().try_for_each(|row| writeln!(file, "{}", line(row))).map_err(Error::unwritable)
}

#[cfg(test)]
mod tests {
    use super::*;

    const CLEAN: &str = "time (s),height (m)\n0,-1.5\n2.5,\n3,1e3\n";

    fn summary(text: &str) -> String {
        let columns = read(text.as_bytes()).map(|columns| {
            columns
                .iter()
                .filter(|column| column.text.is_none())
                .map(|column| format!("{}{:?}", column.title, column.values))
                .collect()
        });
        columns.unwrap_or_else(|error| error.to_string())
    }

    #[test]
    fn what_spreadsheets_do_changes_nothing() {
        for text in [
            CLEAN,
            "time (s),height (m)\rs,m\r0,-1.5\r2.5,\r3,1e3\r",
            "\u{FEFF}\"time (s)\";\"height (m)\"\r\n0;−1,5\r\n;\r\n2,5;n/a\r\n3;1000\r\n",
            "Flight of 3 May\t\t\n\ntime\theight\tnote\n[s]\t[m]\t\n0\t-1.5\tgusty\n2.5\n3\t1000\t",
            "# Source\ntime (s), height (m),\n0, \"-1.5\",\n2.5,,\n3, 1000,\n",
        ] {
            assert_eq!(
                summary(text),
                "time (s)[0.0, 2.5, 3.0]height (m)[-1.5, NaN, 1000.0]",
                "{text}"
            );
        }
    }

    #[test]
    fn what_is_ambiguous_names_its_line_and_cause() {
        for (text, cause) in [
            ("1,2\n3,4", "no row of names"),
            ("t,h\n1,2\n1,5,2,5", "line 3: this row has more cells"),
            ("t;h\n1,5;2\n2;1.000", "both points and commas"),
            ("t,h\n1,2\n2,3 m", "line 3: `3 m` under `h`"),
        ] {
            assert!(summary(text).contains(cause), "{}", summary(text));
        }
    }

    #[test]
    fn no_cell_can_run_as_a_formula() {
        let written = ["=1+1", "-2+3", "@a", " +b", "a;=b", "-2.5e-3", "a\"b"].map(cell);
        assert_eq!(written, ["'=1+1", "'-2+3", "'@a", "' +b", "\"a;=b\"", "-2.5e-3", "\"a\"\"b\""]);
    }
}
