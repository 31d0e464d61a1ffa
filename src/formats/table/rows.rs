//! Text to rows of cells, and which of them are a table's data.

use std::ops::Range;

use super::at_line;
use super::number::{is_missing, is_number};
use crate::error::Result;

#[derive(Clone, Copy, PartialEq)]
pub enum Separator {
    Semicolon,
    Tab,
    Comma,
    /// Fixed columns, as the University of Wyoming lists a sounding.
    Blanks,
}

impl Separator {
    /// Those that are rarer within a cell come first.
    pub const ALL: [Self; 4] = [Self::Semicolon, Self::Tab, Self::Comma, Self::Blanks];

    fn mark(self) -> char {
        match self {
            Self::Semicolon => ';',
            Self::Tab => '\t',
            Self::Comma => ',',
            Self::Blanks => ' ',
        }
    }
}

#[derive(Default)]
pub struct Row {
    pub line: usize,
    pub cells: Vec<String>,
    /// It starts with `#`, which is not in its first cell. NumPy writes its header so.
    pub is_comment: bool,
    /// Between blanks, the letters of the line that each cell takes.
    spans: Vec<Range<usize>>,
}

impl Row {
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    pub fn numbers(&self) -> usize {
        self.cells.iter().filter(|cell| is_number(cell)).count()
    }

    pub fn filled(&self) -> impl Iterator<Item = &String> {
        self.cells.iter().filter(|cell| !cell.is_empty())
    }
}

/// The rows that have a letter or a digit. Lines end in `\n`.
pub fn split(text: &str, separator: Separator) -> Vec<Row> {
    let mut rows = match separator {
        _ if !text.contains(separator.mark()) => Vec::new(),
        Separator::Blanks => {
            (1..).zip(text.lines()).map(|(line, text)| words(line, text)).collect()
        }
        _ => records(text, separator.mark()),
    };
    rows.retain(|row| row.cells.iter().any(|cell| cell.contains(char::is_alphanumeric)));
    for row in &mut rows {
        let first = &mut row.cells[0];
        // A spreadsheet's errors, such as `#DIV/0!`, are data.
        row.is_comment = first.starts_with('#') && !is_missing(first) && !is_error(first);
        if row.is_comment {
            *first = first.trim_start_matches(['#', ' ']).into();
            if first.is_empty() && separator == Separator::Blanks {
                row.cells.remove(0);
                row.spans.remove(0);
            }
        }
    }
    rows
}

fn is_error(cell: &str) -> bool {
    cell.ends_with(['!', '?'])
        && !cell.contains(|letter: char| letter == ' ' || letter.is_lowercase())
}

fn records(text: &str, mark: char) -> Vec<Row> {
    // People type a space after the separator, where CSV allows none before a quote.
    let text = text.replace(&format!("{mark} \""), &format!("{mark}\""));
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(mark as u8).has_headers(false).flexible(true);
    // Text in memory, with rows of any length, gives no errors.
    let records = builder.from_reader(text.as_bytes()).into_records().flatten();
    let row = |record: csv::StringRecord| {
        let line = record.position().map_or(1, |start| {
            let rest = text.bytes().skip(start.byte() as usize);
            start.line() as usize + rest.take_while(|&byte| byte == b'\n').count()
        });
        Row {
            line,
            cells: record.iter().map(|cell| cell.trim().into()).collect(),
            ..Row::default()
        }
    };
    records.map(row).collect()
}

/// A word in brackets is the unit of the one before it.
fn words(line: usize, text: &str) -> Row {
    let (mut row, mut start) = (Row { line, ..Row::default() }, 0);
    for word in text.split(char::is_whitespace) {
        let end = start + word.chars().count();
        match row.cells.last_mut().zip(row.spans.last_mut()) {
            _ if word.is_empty() => {}
            Some((name, span)) if word.starts_with(['(', '[']) && !name.starts_with(['(', '[']) => {
                *name += &format!(" {word}");
                span.end = end;
            }
            _ => {
                row.cells.push(word.into());
                row.spans.push(start..end);
            }
        }
        start = end + 1;
    }
    row
}

/// Between blanks a missing cell leaves no trace, so the others go to the names that they stand
/// under: flush with them, or if not `is_flush`, merely touching.
pub fn aligned(names: &Row, row: Row, separator: Separator, is_flush: bool) -> Result<Row> {
    if separator != Separator::Blanks || row.cells.len() == names.cells.len() {
        return Ok(row);
    }
    let mut cells = vec![String::new(); names.cells.len()];
    for (cell, span) in row.cells.into_iter().zip(row.spans) {
        let column = names.spans.iter().position(|name| match is_flush {
            true => name.end == span.end || name.start == span.start,
            false => name.start < span.end && span.start < name.end,
        });
        let Some(column) = column.filter(|&column| cells[column].is_empty()) else {
            return Err(at_line(
                row.line,
                format!(
                    "`{cell:.40}` stands under no one name\n  help: line the columns up, or save the table as CSV"
                ),
            ));
        };
        cells[column] = cell;
    }
    Ok(Row { line: row.line, cells, ..Row::default() })
}

/// The data among the rows under the header, without comments and lines of prose.
pub fn body(names: &Row, rows: Vec<Row>, separator: Separator) -> Result<Vec<Row>> {
    let (width, mut data) = (names.cells.len(), Vec::new());
    let is_comma = separator == Separator::Comma;
    let is_even = rows.iter().any(|row| row.cells.len() == width);
    for row in rows.into_iter().filter(|row| !row.is_comment) {
        let refuse = |problem: &str| Err(at_line(row.line, problem));
        let is_names =
            separator == Separator::Blanks && row.numbers() == 0 && row.cell(0) == names.cell(0);
        if is_names || row.filled().eq(names.filled()) {
            return refuse("the header comes again\n  help: keep one table in a file");
        }
        let is_row = |line: &str| {
            line.split(separator.mark()).filter(|cell| is_number(cell.trim())).count() > 1
        };
        if row.cells.iter().any(|cell| cell.lines().skip(1).any(is_row)) {
            return refuse(
                "a quote is not closed, and takes in the next row\n  help: close or remove it",
            );
        }
        let words = row.filled().filter(|cell| !is_number(cell) && !is_missing(cell)).count();
        let is_prose = match separator {
            Separator::Blanks => {
                row.numbers() == 0 || (words >= row.numbers() && row.cells.len() != width)
            }
            _ => {
                row.filled().count() == 1
                    && words == 1
                    && !row.cell(0).starts_with(|c: char| c.is_ascii_digit())
            }
        };
        if is_prose {
            continue;
        }
        // An empty last cell would hide the one that `1,500` adds.
        let is_split =
            is_comma && is_even && row.cells.windows(2).any(|pair| is_grouped(&pair[0], &pair[1]));
        let beyond = row.cells.get(width..).unwrap_or_default();
        if beyond.iter().any(|cell| !cell.is_empty()) || (is_split && !beyond.is_empty()) {
            return refuse(
                "this row has more cells than the header\n  help: use a point for decimals, and nothing between thousands",
            );
        }
        data.push(aligned(names, row, separator, true)?);
    }
    Ok(data)
}

/// Whether two cells could be one number with a comma between its thousands.
fn is_grouped(first: &str, second: &str) -> bool {
    let is_short =
        first.parse::<i16>().is_ok_and(|number| (1..1000).contains(&number.unsigned_abs()));
    is_short && is_number(second) && second.split('.').next().is_some_and(|whole| whole.len() == 3)
}
