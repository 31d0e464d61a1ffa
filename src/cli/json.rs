//! `--json`: progress on standard error as one JSON object a line, for render managers.

use std::io::Write;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use flashpot::Event;
use serde_json::json;

use super::note;

/// Between the lines of one frame.
const PAUSE: Duration = Duration::from_secs(1);

/// The stage, the frames done and the time of the last line of progress.
#[derive(Default)]
pub struct Lines(Mutex<Option<(&'static str, f64, Instant)>>);

impl Lines {
    pub fn show(&self, event: Event) {
        let message = |event, message| json!({ "event": event, "message": message });
        match event {
            Event::Warning(warning) => note(&message("warning", warning).to_string()),
            Event::Note(text) => note(&message("note", text).to_string()),
            Event::Summary(text) => {
                drop(writeln!(std::io::stdout(), "{}", message("summary", text)))
            }
            Event::Progress { stage, done, total, .. } => {
                let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
                // Threads may report out of order.
                let is_news = last.is_none_or(|(name, before, at)| {
                    name != stage
                        || done.floor() > before
                        || (done > before && at.elapsed() > PAUSE)
                });
                if is_news {
                    *last = Some((stage, done, Instant::now()));
                    let done = (done * 1e3).floor() / 1e3;
                    let line = json!({ "event": "progress", "stage": stage, "done": done, "total": total });
                    note(&line.to_string());
                }
            }
            _ => {}
        }
    }
}
