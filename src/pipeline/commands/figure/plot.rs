//! `plot`: columns of `stats.csv`, with other runs and measurements over them.

use std::path::{Path, PathBuf};

use super::Job;
use crate::error::{Error, Result};
use crate::figure::{Axis, Chart, Panel, Series, Style, quantity};
use crate::formats::table;
use crate::pipeline::assets::inputs;

/// Default columns for each kind of simulation. The plot takes the first set that `stats.csv` has.
const MAIN: [&[&str]; 6] = [
    &["balloon.altitude", "balloon.temperature", "balloon.fuel"],
    &["solid.max_displacement", "solid.kinetic_energy", "solid.elastic_energy"],
    &["gas.fireball_diameter", "gas.heat_release_rate", "gas.peak_temperature"],
    &["gas.plume_height", "gas.smoke_mass", "gas.max_speed"],
    &["liquid.front", "liquid.kinetic_energy", "liquid.potential_energy"],
    &["burst.photons", "burst.mean_bounces"],
];

/// A column of `stats.csv`.
pub struct History {
    pub title: String,
    pub values: Vec<f64>,
}

/// The columns of an output folder's `stats.csv`.
pub fn stats(folder: &Path) -> Result<Vec<History>> {
    let path = folder.join("stats.csv");
    if !path.exists() {
        let help = "run `flashpot simulate` first, with the same -o and --quality";
        return Err(Error::input(format!("nothing has been simulated here\n  help: {help}"))
            .at(path.display()));
    }
    inputs::with_bytes(&path, |bytes| {
        let columns = table::read(bytes)?;
        columns.iter().try_for_each(|column| column.numbers().map(drop))?;
        Ok(columns.into_iter().map(|it| History { title: it.title, values: it.values }).collect())
    })
}

impl Job<'_> {
    /// `own` has this run's columns.
    pub(super) fn plot(&self, own: Vec<History>) -> Result<Chart> {
        let own: (PathBuf, _) = (self.shot.folder.root.clone(), own);
        let others = self.keys.runs.iter().map(|run| self.shot.beside(run));
        let others = others.map(|run| stats(&run).map(|columns| (run, columns)));
        let runs = [Ok(own)].into_iter().chain(others).collect::<Result<Vec<_>>>();
        let runs = runs.map_err(|error| self.at("runs", error))?;
        let titles: Vec<&str> = runs[0].1.iter().map(|column| column.title.as_str()).collect();
        let x = self.column("x", self.keys.x.as_deref().unwrap_or("time"), &titles)?[0];
        let mut ys = self.chosen_columns(&titles)?;
        if ys.is_empty() {
            ys = main_columns(&titles);
        }

        // Quantities with the same unit share a panel, unless one of them occurs for several
        // objects.
        let count = |name: &str| ys.iter().filter(|y| quantity(y).name == name).count();
        let mut groups: Vec<(Axis, Vec<&str>)> = Vec::new();
        for (y, axis) in ys.iter().map(|y| (*y, quantity(y))) {
            let shares = |other: &Axis| {
                let mix = !axis.unit.is_empty() && count(&axis.name) + count(&other.name) == 2;
                other.unit == axis.unit && (other.name == axis.name || mix)
            };
            match groups.iter_mut().find(|group| shares(&group.0)) {
                Some(group) => group.1.push(y),
                None => groups.push((axis, vec![y])),
            }
        }
        let mut chart = Chart { x: quantity(x), ..Chart::default() };
        for (axis, ys) in &groups {
            let mut panel = Panel { y: axis.clone(), ..Panel::default() };
            if ys.iter().any(|y| quantity(y).name != axis.name) {
                panel.y.name = common_ending(ys);
            }
            for (y, (number, (folder, columns))) in
                ys.iter().flat_map(|y| runs.iter().enumerate().map(move |run| (y, run)))
            {
                let [xs, values] =
                    [x, y].map(|title| columns.iter().find(|column| column.title == title));
                let Some((xs, values)) = xs.zip(values) else {
                    return Err(self.refuse(
                        "runs",
                        &format!("{} lacks {x} or {y}", folder.display()),
                        "compare runs of like scenes",
                    ));
                };
                let run = folder.file_name().unwrap_or_default().to_string_lossy();
                let name = match (runs.len(), ys.len()) {
                    (1, _) => short_name(y, ys),
                    (_, 1) => run.into(),
                    _ => format!("{run}: {}", short_name(y, ys)),
                };
                let frames = columns[0]
                    .values
                    .iter()
                    .map(|&frame| self.shot.frames.contains(&(frame as u32)) || number > 0);
                let points =
                    xs.values.iter().zip(&values.values).zip(frames).filter(|point| point.1);
                let style = if number % 2 == 1 { Style::Dashed } else { Style::Line };
                panel.series.push(Series::new(&name, style, points.map(|((&x, &y), _)| (x, y))));
            }
            chart.panels.push(panel);
        }
        let names = groups.iter().map(|group| group.1.iter().map(|&y| y.into()).collect());
        self.overlay(&mut chart, &[x], &names.collect::<Vec<_>>())?;
        Ok(chart)
    }

    /// Those that `y` names.
    pub(super) fn chosen_columns<'a>(&self, titles: &[&'a str]) -> Result<Vec<&'a str>> {
        let chosen = self.keys.y.iter().map(|wanted| self.column("y", wanted, titles));
        Ok(chosen.collect::<Result<Vec<_>>>()?.concat())
    }

    /// The column with this name, or else all that end with it.
    fn column<'a>(&self, key: &str, wanted: &str, titles: &[&'a str]) -> Result<Vec<&'a str>> {
        let ending: Vec<&str> =
            titles.iter().copied().filter(|title| title.ends_with(&format!(".{wanted}"))).collect();
        if titles.contains(&wanted) || ending.is_empty() {
            return Ok(vec![self.choose(key, "column", Some(wanted), titles)?]);
        }
        Ok(ending)
    }
}

fn main_columns<'a>(titles: &[&'a str]) -> Vec<&'a str> {
    let matching = |pattern: &&str| {
        let (table, last) = pattern.split_once('.').unwrap_or_default();
        let fits = |title: &&str| {
            title.starts_with(&format!("{table}.")) && title.ends_with(&format!(".{last}"))
        };
        titles.iter().copied().filter(fits).collect::<Vec<_>>()
    };
    let set = MAIN.iter().find(|set| !matching(&set[0]).is_empty());
    set.map_or(titles[..1].to_vec(), |set| set.iter().flat_map(matching).collect())
}

/// A legend label: the parts of a column's dotted name that differ from the others'.
pub fn short_name(column: &str, others: &[&str]) -> String {
    let parts = column.split('.').enumerate();
    let telling = parts
        .filter(|&(at, part)| others.iter().any(|other| other.split('.').nth(at) != Some(part)));
    let name = telling.map(|(_, part)| part.replace('_', " ")).collect::<Vec<_>>().join(", ");
    if name.is_empty() { "Flashpot".into() } else { name }
}

/// An axis label from the columns' common last word, such as "Energy" for kinetic and potential
/// energy.
fn common_ending(columns: &[&str]) -> String {
    let ending = |column: &str| quantity(column.rsplit('_').next().unwrap_or_default()).name;
    let first = ending(columns[0]);
    if columns.iter().all(|column| ending(column) == first) { first } else { "Value".into() }
}
