//! `figure`: gathers a figure's data from the output folder, and writes its SVG, PDF, PNG and CSV.

mod fields;
mod measured;
mod particles;
mod pictures;
mod plot;
mod profile;
mod slice;
mod spectrum;
mod window;

use std::io::Write;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use super::claim::CommitClaim;
use crate::error::{Error, Result};
use crate::event::{Event, Listener};
use crate::figure::{Chart, Drawing};
use crate::formats::{png, table};
use crate::math::spectrum::SHORTEST;
use crate::pipeline::shot::Shot;
use crate::pipeline::stages::simulate::Simulator;
use crate::scene::advice;
use crate::scene::figure::{Figure, Kind};
pub use pictures::mode_count;
use plot::History;

/// Of a figure's files.
pub const EXTENSIONS: [&str; 4] = ["csv", "pdf", "png", "svg"];

/// One figure that is being made.
struct Job<'a> {
    shot: &'a Shot,
    name: &'a str,
    keys: &'a Figure,
    /// The requested frames, cut off where the simulation has got to.
    frames: RangeInclusive<u32>,
    listener: Listener<'a>,
}

/// The drawing and the rows of its data.
type Output = (Drawing, Vec<Vec<String>>);

/// A strip shows the film. The other figures show the simulation, on its own clock.
fn clocked<'a>(shot: &'a Shot, keys: &Figure) -> &'a Shot {
    if keys.kind == Kind::Strip { shot } else { shot.unretimed() }
}

/// Validates the scene's figures as far as is possible without a cache.
pub fn check(shot: &Shot, simulator: Option<&Simulator>) -> Result<()> {
    // Finding the columns sets up the simulation, so it is done once, and only if one is named.
    let mut known = None;
    let mut titles = |job: &Job| -> Result<Vec<String>> {
        let Some(simulator) = simulator else {
            return Err(job.refuse("kind", "the scene simulates nothing", "choose a strip"));
        };
        if known.is_none() {
            known = Some(simulator.columns()?);
        }
        Ok(known.clone().unwrap_or_default())
    };
    shot.scene.figures.iter().try_for_each(|(name, keys)| {
        let shot = clocked(shot, keys);
        let job = Job { shot, name, keys, frames: shot.time().frames(), listener: &|_| () };
        job.frame()?;
        let names_nothing = keys.x.is_none()
            && keys.y.is_empty()
            && keys.runs.is_empty()
            && keys.measured.is_none();
        match keys.kind {
            Kind::Plot if names_nothing && simulator.is_some() => Ok(()),
            Kind::Plot => {
                let empty = |title| History { title, values: Vec::new() };
                job.plot(titles(&job)?.into_iter().map(empty).collect()).map(drop)
            }
            Kind::Spectrum => {
                job.spectrum_columns(
                    &titles(&job)?.iter().map(String::as_str).collect::<Vec<_>>(),
                )?;
                job.segments(job.window(SHORTEST)?.count()).map(drop)
            }
            Kind::Slice => job.slice_subject().and(job.sampled_frames()).map(drop),
            Kind::Profile => job.profile_axes().and(job.sampled_frames()).map(drop),
            Kind::Strip => job.picture().map(drop),
            Kind::Histogram | Kind::Paths | Kind::Modes => Ok(()),
        }
    })
}

/// Writes the figure's files, and returns the path of the SVG.
pub fn make(shot: &Shot, name: &str, commit: CommitClaim, listener: Listener) -> Result<PathBuf> {
    let Some(keys) = shot.scene.figures.get(name) else {
        let names: Vec<&str> = shot.scene.figures.keys().map(String::as_str).collect();
        let help = advice::suggest(name, &names);
        return Err(Error::input(format!("there is no [figure.{name}]\n  help: {help}"))
            .at(shot.path.display()));
    };
    let shot = clocked(shot, keys);
    let stats = plot::stats(&shot.folder.root).unwrap_or_default();
    let reached = stats.first().and_then(|frames| frames.values.last()).map(|&frame| frame as u32);
    let last = reached.filter(|frame| shot.frames.contains(frame)).unwrap_or(*shot.frames.end());
    let job = Job { shot, name, keys, frames: *shot.frames.start()..=last, listener };
    let (drawing, rows) = match keys.kind {
        Kind::Plot => job.chart(job.plot(plot::stats(&shot.folder.root)?)?),
        Kind::Spectrum => job.chart(job.spectrum()?),
        Kind::Slice => job.chart(job.slice()?),
        Kind::Profile => job.chart(job.profile()?),
        Kind::Histogram => job.chart(job.histogram()?),
        Kind::Paths => job.chart(job.paths()?),
        Kind::Strip => job.strip(),
        Kind::Modes => job.modes(commit),
    }?;
    let raster = drawing
        .raster(keys.dpi.map_or(300, |dpi| dpi.0).into())
        .map_err(|error| job.at("dpi", error))?;
    let pdf = drawing.pdf()?;
    if !drawing.missing_letters.is_empty() {
        let letters: String = drawing.missing_letters.iter().collect();
        listener(Event::Warning(&format!(
            "figure.{name}: the built-in font lacks `{letters}`, so the PDF and the PNG show boxes\n  help: use the SVG, which takes the system's fonts"
        )));
    }
    let file = |extension| shot.folder.figure(&format!("{name}.{extension}"));
    commit()?;
    shot.folder.prepare_figures()?;
    shot.folder.write(&file("csv"), |out| table::write(out, &rows))?;
    shot.folder.write(&file("pdf"), |out| out.write_all(&pdf).map_err(Error::unwritable))?;
    shot.folder.write(&file("png"), |out| png::write(out, &raster.into()))?;
    shot.folder.write(&file("svg"), |out| {
        out.write_all(drawing.svg.as_bytes()).map_err(Error::unwritable)
    })?;
    Ok(file("svg"))
}

impl Job<'_> {
    fn chart(&self, mut chart: Chart) -> Result<Output> {
        let keys = self.keys;
        chart.title = keys.title.clone().unwrap_or(chart.title);
        (chart.x.log, chart.x.range) = (chart.x.log || keys.log_x, keys.x_range.map(|span| span.0));
        for panel in &mut chart.panels {
            (panel.y.log, panel.y.range) =
                (panel.y.log || keys.log_y, keys.y_range.map(|span| span.0));
            panel.true_shape &= !(keys.log_x || keys.log_y);
        }
        let drawing =
            chart.draw(self.width(), keys.height).map_err(|error| self.at("kind", error))?;
        Ok((drawing, chart.rows()))
    }

    /// The figure's width in millimetres.
    fn width(&self) -> f64 {
        self.keys.width.map_or(85.0, |width| width.0)
    }

    fn frame(&self) -> Result<u32> {
        let (frames, last) = (self.shot.time().frames(), *self.frames.end());
        Some(self.keys.frame.map_or(last, |frame| frame.0))
            .filter(|frame| frames.contains(frame))
            .ok_or_else(|| {
                self.refuse(
                    "frame",
                    "the shot has no such frame",
                    &format!("choose from {}-{}", frames.start(), frames.end()),
                )
            })
    }

    /// A frame's time as a label, to at least three significant figures.
    fn time_of(&self, frame: u32) -> String {
        let time = self.shot.time().of_frame(frame);
        let decimals = if time == 0.0 { 0.0 } else { 2.0 - libm::log10(time.abs()).floor() };
        format!("{time:.*} s", decimals.max(0.0) as usize)
    }

    /// The one of `names` that a key asks for, or else the first.
    fn choose<'a>(
        &self,
        key: &str,
        what: &str,
        wanted: Option<&str>,
        names: &[&'a str],
    ) -> Result<&'a str> {
        let found = names.iter().find(|&&name| wanted.is_none_or(|wanted| wanted == name));
        found.copied().ok_or_else(|| match wanted.filter(|_| !names.is_empty()) {
            Some(wanted) => self.refuse(
                key,
                &format!("there is no {what} `{wanted}`"),
                &advice::suggest(wanted, names),
            ),
            None => self.refuse(
                "kind",
                &format!("the scene has no {what}"),
                "choose another kind of figure",
            ),
        })
    }

    fn refuse(&self, key: &str, problem: &str, help: &str) -> Error {
        self.at(key, Error::input(format!("{problem}\n  help: {help}")))
    }

    fn at(&self, key: &str, error: Error) -> Error {
        error.at(self.shot.scene.document.place(&["figure", self.name, key]))
    }
}

/// At most `count` of the items, evenly spread and ending with the last.
fn evenly<T: Copy>(items: &[T], count: usize) -> Vec<T> {
    let count = count.min(items.len());
    (1..=count).map(|number| items[number * items.len() / count - 1]).collect()
}
