//! `spectrum`: the power spectral density of probes, or of any column of `stats.csv`.

use super::Job;
use super::plot::{self, History, short_name};
use crate::error::Result;
use crate::event::Event;
use crate::figure::{Axis, Chart, Panel, Series, Style, quantity};
use crate::math::spectrum::{SHORTEST, most_segments, welch};

/// By default there are up to this many segments, each of at least so many samples.
const SEGMENTS: usize = 8;
const USUAL_LENGTH: usize = 128;

impl Job<'_> {
    pub(super) fn spectrum_columns<'a>(&self, titles: &[&'a str]) -> Result<Vec<&'a str>> {
        let mut columns = self.chosen_columns(titles)?;
        if columns.is_empty() {
            columns
                .extend(titles.iter().filter(|it| it.starts_with("probe.") && it.ends_with(".vz")));
        }
        if columns.is_empty() {
            let help = "add a [probe.NAME], or name a column of stats.csv in `y`";
            return Err(self.refuse("kind", "the scene has no probe", help));
        }
        Ok(columns)
    }

    pub(super) fn segments(&self, samples: usize) -> Result<usize> {
        let usual = (2 * samples / USUAL_LENGTH).saturating_sub(1).clamp(1, SEGMENTS);
        let (count, most) =
            (self.keys.count.map_or(usual, |it| it.0 as usize), most_segments(samples));
        if count > most {
            let problem = format!("{samples} frames are too few for {count} segments");
            return Err(self.refuse("count", &problem, &format!("use at most {most}")));
        }
        Ok(count)
    }

    pub(super) fn spectrum(&self) -> Result<Chart> {
        let stats = plot::stats(&self.shot.folder.root)?;
        let titles: Vec<&str> = stats.iter().map(|column| column.title.as_str()).collect();
        let (columns, frames) = (self.spectrum_columns(&titles)?, self.window(SHORTEST)?);
        let within = |column: &History| -> Vec<f64> {
            let rows = stats[0].values.iter().zip(&column.values);
            rows.filter(|row| frames.contains(&(*row.0 as u32))).map(|row| *row.1).collect()
        };
        let (time, samples) = (self.shot.time(), frames.clone().count());
        let segments = self.segments(samples)?;
        let mut panels: Vec<Panel> = Vec::new();
        for column in stats.iter().filter(|column| columns.contains(&column.title.as_str())) {
            let (title, signal) = (column.title.as_str(), within(column));
            if signal.len() < samples || signal.iter().any(|value| !value.is_finite()) {
                let problem = format!("stats.csv lacks values of {title} in that time");
                return Err(self.refuse("during", &problem, "run `flashpot simulate` to its end"));
            }
            let mut bins = welch(&signal, time.speed / time.fps, segments).split_off(1);
            bins.retain(|bin| bin[1] > 0.0);
            let Some([peak, _]) = bins.iter().max_by(|a, b| a[1].total_cmp(&b[1])) else {
                let warning =
                    format!("figure.{}: {title} does not vary, and is left out", self.name);
                (self.listener)(Event::Warning(&warning));
                continue;
            };
            // A maximum at the lowest frequency is a drift.
            if *peak > bins[0][0] {
                let decimals = (2.0 - libm::log10(*peak).floor()).max(0.0) as usize;
                (self.listener)(Event::Note(&format!(
                    "{title}: the peak is at {peak:.decimals$} Hz"
                )));
            }
            let y = density_axis(title);
            let alike: Vec<&str> = columns
                .iter()
                .copied()
                .filter(|other| density_axis(other).name == y.name)
                .collect();
            let series = Series::new(&short_name(title, &alike), Style::Line, bins);
            match panels.iter_mut().find(|panel| panel.y.name == y.name) {
                Some(panel) => panel.series.push(series),
                None => panels.push(Panel { y, series: vec![series], ..Panel::default() }),
            }
        }
        if panels.is_empty() {
            let help = "choose another column or time, or move the probe into the flow";
            return Err(self.refuse("y", "nothing varies, so there is no spectrum", help));
        }
        let [first, last] = [frames.start(), frames.end()].map(|&frame| self.time_of(frame));
        let x = Axis { log: true, ..Axis::new("Frequency", "Hz") };
        Ok(Chart { title: format!("Power spectrum of {first} to {last}"), x, panels })
    }
}

fn density_axis(column: &str) -> Axis {
    let Axis { name, unit, .. } = quantity(column);
    let unit = match unit.as_str() {
        "" => "1/Hz".into(),
        plain if plain.chars().all(char::is_alphabetic) => format!("{plain}²/Hz"),
        compound => format!("({compound})²/Hz"),
    };
    Axis { log: true, ..Axis::new(&format!("PSD of {}", name.to_lowercase()), &unit) }
}
