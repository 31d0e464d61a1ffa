//! Finding the row of names among titles and notes, and the units that go with them.

use super::number::is_missing;
use super::rows::Row;

/// Enough of them to tell a row of units from a row of names, and a title's last word from its name.
#[rustfmt::skip]
const UNITS: [&str; 66] = [
    "s", "sec", "secs", "seconds", "ms", "min", "mins", "minutes", "h", "hr", "hours", "minute", "hour", "us",
    "m", "metres", "meters", "gpm", "mm", "cm", "km", "ft", "feet", "foot", "in", "inches", "l", "litres", "gal",
    "k", "kelvin", "c", "degc", "celsius", "f", "degf", "fahrenheit", "deg", "degree", "degrees", "rad",
    "pa", "hpa", "kpa", "mpa", "mb", "mbar", "bar", "psi", "inhg", "kt", "kts", "knot", "knots", "mph",
    "g", "kg", "lb", "lbs", "n", "kn", "j", "kj", "w", "kw", "mw",
];
const OPENING: [char; 3] = ['(', '[', '（'];
const CLOSING: [char; 3] = [')', ']', '）'];

fn is_unit(word: &str) -> bool {
    let is_simple = |word: &str| {
        let word = word.trim_end_matches(['2', '3', '²', '³', '^']).to_lowercase();
        UNITS.contains(&word.as_str())
    };
    word.starts_with(['°', '%', '℃', '\u{fffd}']) || word.split(['/', '·']).all(is_simple)
}

pub fn is_units(row: &Row) -> bool {
    let is_like = |cell: &&String| cell.starts_with(OPENING) || *cell == "-" || is_unit(cell);
    row.numbers() == 0 && 2 * row.filled().filter(is_like).count() >= row.filled().count().max(1)
}

/// The first row of names with a row of this many numbers under it, before any other row of names.
pub fn find(rows: &[Row], numbers: usize, is_header: &dyn Fn(&[String]) -> bool) -> Option<usize> {
    let mut found: Option<usize> = None;
    for (index, row) in rows.iter().enumerate() {
        let count = row.numbers();
        if found.is_some() && !row.is_comment && count >= numbers.max(1) {
            return found;
        }
        let is_names = count == 0 && row.filled().filter(|cell| !is_missing(cell)).count() >= 2;
        let is_below = found.is_some_and(|names| match index - names {
            1 => is_units(row),
            // A logger's third row must not take the place of the names and their units.
            2 => rows[names + 1].filled().filter(|cell| is_unit(cell)).count() >= 2,
            _ => false,
        });
        // A comment stands in for a header only where there is no other.
        let is_aside = row.is_comment && found.is_some_and(|names| !rows[names].is_comment);
        if is_names && !is_below && !is_aside && is_header(&row.cells) {
            found = Some(index);
        }
    }
    found.filter(|_| numbers == 0)
}

pub fn add_unit(title: &mut String, unit: &str) {
    let unit = unit.trim_start_matches(OPENING).trim_end_matches(CLOSING);
    if !["", "-"].contains(&unit) && !split_unit(title).1.eq_ignore_ascii_case(unit) {
        *title += &format!(" ({unit})");
    }
}

/// The name and the unit in `time (s)`, `time [s]`, `time, s` or `time_s`.
pub fn split_unit(title: &str) -> (&str, &str) {
    let bracketed =
        title.split_once(OPENING).map(|(name, unit)| (name, unit.trim_end_matches(CLOSING)));
    let last = |marks: &[char]| title.rsplit_once(marks).filter(|(_, unit)| is_unit(unit.trim()));
    let found = bracketed.or_else(|| last(&[' ', '_', ','])).or_else(|| last(&['/']));
    let (name, unit) = found.unwrap_or((title, ""));
    (name.trim_end_matches([' ', ',', '/']), unit.trim())
}
