//! Warnings of frame numbers that stand where seconds belong.

use toml::Value;

use super::Document;
use super::time::Time;

/// Keys whose value is a time.
const MOMENTS: [&str; 3] = ["start", "stop", "fire_at"];
/// Keys whose keyframes are not over time.
const NOT_TIMED: [&str; 2] = ["ramp", "wind_aloft"];

/// A time is taken for a frame if it is the number of one, and well after the shot's end.
pub(super) fn warn_of_frame_numbers(time: &Time, document: &Document) {
    let (first, last) = time.frames().into_inner();
    let is_frame = |number: f64| {
        number.fract() == 0.0 && (first.max(1).into()..=last.into()).contains(&number)
    };
    if first > 1 && time.start == f64::from(first) {
        let warning = "this is in seconds, and keyframes count from 0\n  help: `first` alone numbers the frames";
        document.warn(&["time", "start"], warning);
    }
    let end = time.of_frame(last);
    let mut pending =
        Vec::from_iter(document.values.iter().map(|(key, value)| (vec![key.as_str()], value)));
    while let Some((path, value)) = pending.pop() {
        let number =
            |value: &Value| value.as_float().or(value.as_integer().map(|whole| whole as f64));
        let times: Vec<f64> = match (path[path.len() - 1], value) {
            (key, Value::Table(table)) if !NOT_TIMED.contains(&key) && key != "time" => {
                pending
                    .extend(table.iter().map(|(key, value)| ([&path[..], &[key]].concat(), value)));
                continue;
            }
            ("keys", Value::Array(keys)) => {
                keys.iter().filter_map(|key| number(key.get(0)?)).collect()
            }
            (key, _) if MOMENTS.contains(&key) => number(value).into_iter().collect(),
            _ => continue,
        };
        if let Some(&latest) = times.last().filter(|&&latest| latest > end + (end - time.start))
            && times.iter().all(|&time| is_frame(time))
        {
            document.warn(&path, &format!(
                "times are in seconds, and the shot ends at {end:.3} s\n  help: if {latest} is a frame, write {:.3}",
                time.of_frame(latest as u32)
            ));
        }
    }
}
