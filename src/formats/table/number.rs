//! Cells to numbers: decimal points and commas, separators of thousands, and missing values.

use super::Column;
use super::rows::{Row, Separator};

const MISSING: [&str; 12] =
    ["m", "mm", "na", "n/a", "n.a.", "#n/a", "nan", "null", "none", "missing", "inf", "-inf"];
/// They only ever part thousands.
const SPACERS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];
/// The two decimal marks. Each may part thousands where the other is used.
const MARKS: [char; 2] = ['.', ','];

/// A cell's value with each decimal mark.
#[derive(Clone, Copy)]
struct Readings([Option<f64>; 2]);

/// A word for it, or only marks such as `-` and `/////`.
pub fn is_missing(cell: &str) -> bool {
    cell.chars().all(|mark| "-–—/*?.".contains(mark))
        || MISSING.iter().any(|word| word.eq_ignore_ascii_case(cell))
}

/// Whether it is one of the numbers that loggers write for none, such as -9999 or 999.9.
pub fn is_sentinel(value: f64) -> bool {
    let text = format!("{}", value.abs());
    value == -32_768.0 || (value.abs() >= 99.0 && text.chars().all(|digit| "9.".contains(digit)))
}

pub fn is_number(cell: &str) -> bool {
    Readings::of(cell).any().is_some()
}

impl Readings {
    fn of(cell: &str) -> Self {
        Self([parse(cell, MARKS), parse(cell, [MARKS[1], MARKS[0]])])
    }

    fn any(self) -> Option<f64> {
        self.0[0].or(self.0[1])
    }

    /// As `1,500` is.
    fn is_ambiguous(self) -> bool {
        matches!(self.0, [Some(a), Some(b)] if a != b)
    }
}

fn parse(cell: &str, [decimal, other]: [char; 2]) -> Option<f64> {
    let cell = cell.replace('\u{2212}', "-");
    let (whole, fraction) = cell.split_once(decimal).unwrap_or((&cell, ""));
    let groups: Vec<&str> = whole.split(|mark| mark == other || SPACERS.contains(&mark)).collect();
    if let [first, rest @ ..] = &groups[..]
        && !rest.is_empty()
    {
        let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
        let first = first.trim_start_matches(['-', '+']);
        let leads = (1..=3).contains(&first.len()) && is_digits(first) && !first.starts_with('0');
        if !leads || rest.iter().any(|group| group.len() != 3 || !is_digits(group)) {
            return None;
        }
    }
    let point = if whole.len() < cell.len() { "." } else { "" };
    let plain = [&groups.concat(), point, fraction].concat();
    plain.parse().ok().filter(|number: &f64| number.is_finite())
}

/// For each decimal mark, whether some cell can be read only with it.
fn evidence<'a>(cells: impl Iterator<Item = &'a Readings> + Clone) -> [bool; 2] {
    [0, 1]
        .map(|mark| cells.clone().any(|cell| cell.0[mark].is_some() && cell.0[1 - mark].is_none()))
}

pub fn columns(titles: Vec<String>, rows: &[Row], separator: Separator) -> Vec<Column> {
    let width = rows.iter().map(|row| row.cells.len()).max().unwrap_or_default().min(titles.len());
    let read = |column| rows.iter().map(|row| Readings::of(row.cell(column))).collect();
    let readings: Vec<Vec<Readings>> = (0..width).map(read).collect();
    let text_in = |column: usize| {
        let mut cells = rows.iter().zip(readings.get(column)?);
        let found = cells.find(|(row, cell)| cell.any().is_none() && !is_missing(row.cell(column)));
        found.map(|(row, _)| row)
    };
    let numeric = (0..width).filter(|&column| text_in(column).is_none());
    let of_table = evidence(numeric.flat_map(|column| &readings[column]));

    let column = |(index, title): (usize, String)| {
        let Some(cells) = readings.get(index) else {
            return Column { title, values: Vec::new(), fault: None };
        };
        let mut fault = text_in(index).map(|row| {
            format!(
                "line {}: `{:.40}` under `{title}` is no number\n  help: write a plain number, with any unit in the header, or leave the cell empty",
                row.line,
                row.cell(index)
            )
        });
        let mut mark = 0;
        if let Some((row, cell)) = rows.iter().zip(cells).find(|cell| cell.1.is_ambiguous()) {
            let found =
                [evidence(cells.iter()), of_table].into_iter().find(|marks| marks.contains(&true));
            let chosen = match found {
                Some([point, comma]) => (point != comma).then_some(usize::from(comma)),
                None => by_custom(rows.iter().map(|row| row.cell(index)).zip(cells), separator),
            };
            mark = chosen.unwrap_or_default();
            if let (None, [Some(a), Some(b)]) = (chosen, cell.0) {
                let [small, large] = if a.abs() < b.abs() { [a, b] } else { [b, a] };
                fault.get_or_insert(format!(
                    "line {}: `{}` under `{title}` could be {small} or {large}, as its mark may be for decimals or for thousands\n  help: save the numbers with nothing between thousands, and other than three decimals",
                    row.line,
                    row.cell(index)
                ));
            }
        }
        let values = cells.iter().map(|cell| cell.0[mark].or(cell.any()).unwrap_or(f64::NAN));
        Column { title, values: values.collect(), fault }
    };
    titles.into_iter().enumerate().map(column).collect()
}

/// The decimal mark of a column in a table where no cell settles it, unless that is a guess.
fn by_custom<'a>(
    cells: impl Iterator<Item = (&'a str, &'a Readings)> + Clone,
    separator: Separator,
) -> Option<usize> {
    let doubtful = cells.clone().filter(|cell| cell.1.is_ambiguous()).map(|cell| cell.0);
    let plain = cells.filter(|cell| !cell.1.is_ambiguous()).filter_map(|cell| cell.1.any());
    let marks = MARKS.map(|mark| doubtful.clone().any(|cell| cell.contains(mark)));
    let mark = (marks[0] != marks[1]).then_some(usize::from(marks[1]))?;
    if plain.clone().any(|number| number.abs() >= 1000.0) {
        return Some(mark);
    }
    // Three fixed decimals would be on every number, and free ones would not end in a zero.
    let is_mixed = plain.clone().next().is_some();
    let looks_grouped = is_mixed && doubtful.clone().any(|cell| cell.ends_with('0'));
    match (separator, MARKS[mark]) {
        (Separator::Comma | Separator::Blanks, '.') => Some(mark),
        (Separator::Comma, _) if looks_grouped => Some(1 - mark),
        (Separator::Semicolon, ',') if !looks_grouped => Some(mark),
        (Separator::Tab, '.') if !is_mixed => Some(mark),
        _ => None,
    }
}
