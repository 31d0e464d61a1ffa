//! Progress on standard error: a bar on a terminal, and plain lines in a log.

use std::io::{IsTerminal, Write};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use flashpot::Event;
use indicatif::{FormattedDuration, ProgressBar, ProgressFinish, ProgressStyle};

use super::note;

/// A log gets a line for each frame, and one this often within a slow frame.
const LONGEST_SILENCE: Duration = Duration::from_secs(30);
/// A longer shot gets a line every few frames.
const MOST_LINES: usize = 200;
const BAR_STEPS: f64 = 10_000.0;
/// In frames. Before this much is done, the time so far is all preparation and foretells nothing.
const LEAST_TO_ESTIMATE_FROM: f64 = 0.05;

#[derive(Default)]
pub struct Reporter(Mutex<Option<StageProgress>>);

struct StageProgress {
    name: &'static str,
    started: Instant,
    done: f64,
    last_line: Instant,
    /// Only on a terminal, and only until the stage is done.
    bar: Option<ProgressBar>,
}

impl Reporter {
    pub fn show(&self, event: Event) {
        match event {
            Event::Warning(warning) => note(&format!("warning: {warning}")),
            Event::Note(line) => note(line),
            // Whether standard output takes text shows when the result is written.
            Event::Summary(summary) => drop(writeln!(std::io::stdout(), "{summary}")),
            Event::Progress { stage: name, done, total, .. } => {
                let mut current = self.0.lock().unwrap_or_else(PoisonError::into_inner);
                current.take_if(|stage| stage.name != name);
                current.get_or_insert_with(|| StageProgress::start(name)).advance(done, total);
            }
            _ => {}
        }
    }
}

impl StageProgress {
    fn start(name: &'static str) -> Self {
        let bar = std::io::stderr().is_terminal().then(|| {
            let style = ProgressStyle::with_template("{prefix:8} {wide_bar} {msg}");
            ProgressBar::new(BAR_STEPS as u64)
                .with_style(style.expect("the template is a constant"))
                .with_prefix(name)
                .with_finish(ProgressFinish::AndClear)
        });
        Self { name, started: Instant::now(), done: 0.0, last_line: Instant::now(), bar }
    }

    /// Threads may report out of order.
    fn advance(&mut self, done: f64, total: usize) {
        let stride = total.div_ceil(MOST_LINES).max(1) as f64;
        let finished_a_frame = (done / stride).floor() > (self.done / stride).floor()
            || (done >= total as f64 && self.done < done);
        self.done = self.done.max(done);
        // The bar clears itself, and a plain line takes its place.
        self.bar.take_if(|_| self.done >= total as f64);
        if let Some(bar) = &self.bar {
            bar.set_message(self.status(total));
            bar.set_position((self.done / total as f64 * BAR_STEPS) as u64);
        } else if finished_a_frame || self.last_line.elapsed() > LONGEST_SILENCE {
            note(&format!("{}: {}", self.name, self.status(total)));
            self.last_line = Instant::now();
        }
    }

    fn status(&self, total: usize) -> String {
        let unit = if self.name == "validate" { "cases" } else { "frames" };
        let timing = timing(self.started.elapsed(), self.done, total);
        format!("{}/{total} {unit}{timing}", self.done.floor())
    }
}

fn timing(elapsed: Duration, done: f64, total: usize) -> String {
    let to_do = total as f64 - done;
    if done < LEAST_TO_ESTIMATE_FROM {
        String::new()
    } else if to_do <= 0.0 {
        format!(" in {}", FormattedDuration(elapsed))
    } else {
        format!(", {} left", FormattedDuration(elapsed.mul_f64(to_do / done)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_left_waits_for_enough_work_to_estimate_from() {
        let minute = Duration::from_secs(60);
        assert_eq!(timing(minute, 0.0, 1), "");
        assert_eq!(timing(minute, 3e-5, 1), "");
        assert_eq!(timing(minute, 0.25, 1), ", 00:03:00 left");
        assert_eq!(timing(minute, 4.0, 4), " in 00:01:00");
    }
}
