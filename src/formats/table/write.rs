//! CSV that a spreadsheet opens safely.

use std::io::Write;

use crate::error::{Error, Result};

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

    #[test]
    fn no_cell_can_run_as_a_formula() {
        let written = ["=1+1", "-2+3", "@a", " +b", "a;=b", "-2.5e-3", "a\"b"].map(cell);
        assert_eq!(written, ["'=1+1", "'-2+3", "'@a", "' +b", "\"a;=b\"", "-2.5e-3", "\"a\"\"b\""]);
    }
}
