//! The lines of `stats.csv`: a header, and one row a frame.

use crate::formats::table;

pub fn header(columns: &[(String, f64)]) -> String {
    let names = columns.iter().map(|(name, _)| format!(",{}", table::cell(name)));
    format!("frame,time{}\n", names.collect::<String>())
}

pub fn row(frame: u32, time: f64, columns: &[(String, f64)]) -> String {
    let values = columns.iter().map(|&(_, value)| format!(",{}", number(value)));
    format!("{frame},{time}{}\n", values.collect::<String>())
}

/// The shortest text that reads back exactly: counts have no point, and tiny values an exponent.
fn number(value: f64) -> String {
    if value.fract() == 0.0 { format!("{value}") } else { format!("{value:?}") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_short_and_awkward_names_are_quoted() {
        let columns = |mass| [("gas.voxels".into(), 512.0), ("source.a,\"b\".mass".into(), mass)];
        assert_eq!(
            header(&columns(0.0)) + &row(1, 0.5, &columns(2.5e-9)) + &row(2, 1.0, &columns(0.125)),
            "frame,time,gas.voxels,\"source.a,\"\"b\"\".mass\"\n1,0.5,512,2.5e-9\n2,1,512,0.125\n"
        );
    }
}
