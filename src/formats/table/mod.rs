//! Columns of numbers under a header: our own CSV, what a spreadsheet saves, and fixed columns.

mod header;
mod number;
mod rows;
#[cfg(test)]
mod tests;
mod write;

use crate::error::{Error, Result};
pub use header::split_unit;
pub use number::is_sentinel;
use rows::{Row, Separator};
pub use write::{cell, write};

/// Cells that short rows may leave out, beyond a few for each that they have.
const MOST_PADDING: usize = 1_000_000;

pub struct Column {
    /// With any unit from the row below it in brackets.
    pub title: String,
    /// NaN for a cell that is missing or is no number.
    pub values: Vec<f64>,
    /// Why it cannot be used. That matters only if it is wanted: notes and dates are columns too.
    fault: Option<String>,
}

pub struct Table {
    pub header_line: usize,
    pub columns: Vec<Column>,
    rows: Vec<Row>,
}

impl Column {
    /// Its values, if every cell is plainly a number or missing.
    pub fn numbers(&self) -> Result<&[f64]> {
        self.fault.as_ref().map_or(Ok(&self.values), |fault| Err(Error::input(fault)))
    }

    pub fn has_numbers(&self) -> bool {
        self.values.iter().any(|value| !value.is_nan())
    }
}

/// The columns that are not empty.
pub fn read(bytes: &[u8]) -> Result<Vec<Column>> {
    let table = Table::find(bytes, &|_| true)?.filter(|table| !table.rows.is_empty());
    let mut columns = table.map(|table| table.columns).unwrap_or_default();
    columns.retain(|column| column.has_numbers() || column.fault.is_some());
    if columns.is_empty() {
        return Err(Error::input(
            "there is no row of names with rows of numbers under it\n  help: save UTF-8 CSV with a header such as: time, altitude",
        ));
    }
    Ok(columns)
}

impl Table {
    /// The first table whose row of names `is_header` accepts.
    pub fn find(bytes: &[u8], is_header: &dyn Fn(&[String]) -> bool) -> Result<Option<Self>> {
        let text = String::from_utf8_lossy(bytes).replace("\r\n", "\n").replace('\r', "\n");
        let text = text.trim_start_matches('\u{feff}');
        // A header with rows of two numbers under it is surer than one with fewer.
        for numbers in [2, 1, 0] {
            for separator in Separator::ALL {
                let rows = rows::split(text, separator);
                if let Some(header) = header::find(&rows, numbers, is_header) {
                    return Self::new(rows, header, separator).map(Some);
                }
            }
        }
        Ok(None)
    }

    fn new(mut rows: Vec<Row>, header: usize, separator: Separator) -> Result<Self> {
        let mut rows = rows.split_off(header);
        let names = rows.remove(0);
        let mut titles = names.cells.clone();
        if rows.first().is_some_and(header::is_units) {
            let units = rows::aligned(&names, rows.remove(0), separator, false)?;
            titles
                .iter_mut()
                .zip(&units.cells)
                .for_each(|(name, unit)| header::add_unit(name, unit));
        }
        let rows = rows::body(&names, rows, separator)?;
        let widths = || rows.iter().map(|row| row.cells.len());
        if widths().max().unwrap_or_default() * rows.len()
            > MOST_PADDING + 8 * widths().sum::<usize>()
        {
            let problem =
                "most rows are far shorter than this header\n  help: save the table as CSV again";
            return Err(at_line(names.line, problem));
        }
        let columns = number::columns(titles, &rows, separator);
        Ok(Self { header_line: names.line, columns, rows })
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn line(&self, row: usize) -> usize {
        self.rows[row].line
    }

    /// As it is written.
    pub fn text(&self, row: usize, column: usize) -> &str {
        self.rows[row].cell(column)
    }
}

pub fn at_line(line: usize, problem: impl Into<String>) -> Error {
    Error::input(problem).at(format_args!("line {line}"))
}
