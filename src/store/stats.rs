//! `stats.csv`: one row a frame.

use std::io::Write;
use std::path::Path;

use crate::error::{Error, Result};
use crate::formats::table;

#[derive(Default)]
pub struct Stats {
    text: String,
}

impl Stats {
    /// The first row names the columns.
    pub fn add_row(&mut self, frame: u32, time: f64, columns: &[(String, f64)]) {
        if self.text.is_empty() {
            self.text.push_str("frame,time");
            self.text.extend(columns.iter().map(|(name, _)| format!(",{}", table::cell(name))));
            self.text.push('\n');
        }
        self.text.push_str(&format!("{frame},{time}"));
        self.text.extend(columns.iter().map(|&(_, value)| format!(",{}", number(value))));
        self.text.push('\n');
    }

    /// Leaves the folder alone if there is no row yet.
    pub fn save(&self, path: &Path) -> Result<()> {
        if self.text.is_empty() {
            return Ok(());
        }
        super::write(path, |file| file.write_all(self.text.as_bytes()).map_err(Error::unwritable))
    }
}

/// The shortest text that reads back exactly: counts have no point, and tiny values an exponent.
fn number(value: f64) -> String {
    if value.fract() == 0.0 { format!("{value}") } else { format!("{value:?}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rows_follow_one_header_and_awkward_names_are_quoted() {
        let mut stats = Stats::default();
        let row = |mass| [("gas.voxels".into(), 512.0), ("source.a,\"b\".mass".into(), mass)];
        stats.add_row(1, 0.5, &row(2.5e-9));
        stats.add_row(2, 1.0, &row(0.125));
        assert_eq!(
            stats.text,
            "frame,time,gas.voxels,\"source.a,\"\"b\"\".mass\"\n1,0.5,512,2.5e-9\n2,1,512,0.125\n"
        );
    }
}
