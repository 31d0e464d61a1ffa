//! `histogram` and `paths`.

use std::collections::BTreeMap;

use glam::{DVec2, DVec3};

use super::fields::plane_of;
use super::{Job, evenly, plot};
use crate::error::Result;
use crate::figure::{Axis, Chart, Panel, Series, Style, quantity};
use crate::frame::Points;
use crate::pipeline::assets::cache_files::read_points;
use crate::scene::figure::Direction;
use crate::scene::simulation::Simulation;

const BINS: u32 = 30;
const TRACKS: u32 = 24;

/// The name of each particle set, with the property that its histogram shows by default.
fn sets(simulation: &Simulation) -> Vec<(&str, &str)> {
    let bursts = simulation
        .bursts
        .iter()
        .flat_map(|setup| setup.bursts.keys())
        .map(|name| (name, "bounces"));
    let pots =
        simulation.gas.iter().flat_map(|setup| setup.pots.keys()).map(|name| (name, "temperature"));
    let liquids = simulation.liquids.keys().map(|name| (name, "speed"));
    let solids = simulation.solids.keys().map(|name| (name, "von_mises"));
    bursts
        .chain(pots)
        .chain(liquids)
        .chain(solids)
        .map(|(name, usual)| (name.as_str(), usual))
        .collect()
}

fn properties(points: &Points) -> Vec<(&str, Vec<f32>)> {
    let axis =
        |vectors: &[glam::Vec3], axis: usize| vectors.iter().map(|vector| vector[axis]).collect();
    let places = ["x", "y", "z"]
        .into_iter()
        .enumerate()
        .map(|(at, name)| (name, axis(&points.position, at)));
    let speeds = ["vx", "vy", "vz"]
        .into_iter()
        .enumerate()
        .map(|(at, name)| (name, axis(&points.velocity, at)));
    let speed = points.velocity.iter().map(|velocity| velocity.length()).collect();
    let usual = [
        ("speed", speed),
        ("radius", points.radius.clone()),
        ("temperature", points.temperature.clone()),
    ];
    places
        .chain(speeds)
        .chain(usual)
        .chain(points.extra.iter().map(|(name, values)| (name.as_str(), values.clone())))
        .collect()
}

impl Job<'_> {
    pub(super) fn histogram(&self) -> Result<Chart> {
        let (keys, sets) =
            (self.keys, self.shot.scene.simulation.as_ref().map(sets).unwrap_or_default());
        let name = self.choose(
            "of",
            "set of particles",
            keys.of.as_deref(),
            &sets.iter().map(|set| set.0).collect::<Vec<_>>(),
        )?;
        let (frame, usual) =
            (self.frame()?, sets.iter().find(|set| set.0 == name).map(|set| set.1));
        let points = read_points(self.shot, name, frame)?;
        let properties = properties(&points);
        let names: Vec<&str> = properties.iter().map(|property| property.0).collect();
        let wanted = match keys.field.as_ref().map(|names| &names.0[..]) {
            None => usual,
            Some([one]) => Some(one.as_str()),
            Some(_) => {
                return Err(self.refuse(
                    "field",
                    "a histogram shows one property",
                    "make a figure of each",
                ));
            }
        };
        let property = self.choose("field", "property", wanted, &names)?;
        let values = properties
            .iter()
            .filter(|found| found.0 == property)
            .flat_map(|found| &found.1)
            .map(|&value| f64::from(value));
        let Some(range) =
            values.clone().map(|value| [value; 2]).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])])
        else {
            return Err(self.refuse(
                "frame",
                &format!("frame {frame} has no particles"),
                "choose another frame",
            ));
        };

        let [low, high] = keys.x_range.map_or(range, |span| span.0);
        let even = |value: f64| if keys.log_x && low > 0.0 { libm::log(value) } else { value };
        let mut bins = keys.count.map_or(BINS, |count| count.0);
        let (mut start, mut width) = (
            even(low),
            (even(high) - even(low)).max(1e-3 * even(high).abs()).max(1e-30) / f64::from(bins),
        );
        if !keys.log_x && values.clone().all(|value| value.fract() == 0.0) {
            // Whole numbers get whole bins, or some bins would hold more of them than others.
            (start, width) = (low - 0.5, width.ceil());
            bins = ((high - start) / width).ceil() as u32;
        }
        let mut counts = vec![0.0; bins as usize + 1];
        for value in values.filter(|value| (low..=high).contains(value)) {
            counts[(((even(value) - start) / width) as usize).min(bins as usize - 1)] += 1.0;
        }
        let edges = (0..=bins).map(|bin| start + width * f64::from(bin));
        let edges = edges.map(|edge| if keys.log_x && low > 0.0 { libm::exp(edge) } else { edge });
        let series = vec![Series::new(name, Style::Bars, edges.zip(counts))];
        let panel = Panel { y: Axis::new("Count", ""), series, ..Panel::default() };
        Ok(Chart {
            title: format!("{name}, t = {}", self.time_of(frame)),
            x: quantity(property),
            panels: vec![panel],
        })
    }

    pub(super) fn paths(&self) -> Result<Chart> {
        let simulation = self.shot.scene.simulation.as_ref();
        let balloons = simulation
            .iter()
            .flat_map(|simulation| &simulation.balloons)
            .flat_map(|setup| setup.balloons.keys());
        let balloons: Vec<&str> = balloons.map(String::as_str).collect();
        let particles =
            simulation.map(sets).unwrap_or_default().into_iter().filter(|set| set.1 != "von_mises");
        let names: Vec<&str> = balloons.iter().copied().chain(particles.map(|set| set.0)).collect();
        let name =
            self.choose("of", "balloon or set of particles", self.keys.of.as_deref(), &names)?;
        let flies = balloons.contains(&name);
        let tracks = if flies { self.flights(&balloons)? } else { self.tracks(name)? };

        let [across, up] = plane_of(self.keys.axis.unwrap_or(Direction::Y) as usize);
        let series = tracks.iter().map(|(name, track)| {
            let points = track.iter().map(|point| DVec2::new(point[across], point[up]));
            Series::new(name, if flies { Style::Line } else { Style::Track }, points)
        });
        let [x, y] = [across, up].map(|axis| quantity(["x", "y", "z"][axis]));
        let title = if flies { String::new() } else { format!("{name}: {} paths", tracks.len()) };
        Ok(Chart {
            title,
            x,
            panels: vec![Panel {
                y,
                series: series.collect(),
                true_shape: !flies || up == 1,
                map: None,
            }],
        })
    }

    fn flights(&self, balloons: &[&str]) -> Result<Vec<(String, Vec<DVec3>)>> {
        let stats = plot::stats(&self.shot.folder.root)?;
        let chosen = balloons
            .iter()
            .filter(|&&name| self.keys.of.as_ref().is_none_or(|wanted| wanted == name));
        let flights = chosen.filter_map(|name| {
            let column = |axis| {
                Some(
                    &stats
                        .iter()
                        .find(|column| column.title == format!("balloon.{name}.{axis}"))?
                        .values,
                )
            };
            let (x, y, z) = (column("x")?, column("y")?, column("z")?);
            let rows = (0..x.len())
                .filter(|&row| self.shot.frames.contains(&(stats[0].values[row] as u32)));
            Some((name.to_string(), rows.map(|row| DVec3::new(x[row], y[row], z[row])).collect()))
        });
        Ok(flights.collect())
    }

    /// Particle trajectories: a burst's recorded paths if it has them, or else the positions in
    /// each frame.
    fn tracks(&self, name: &str) -> Result<Vec<(String, Vec<DVec3>)>> {
        let bursts = self.shot.scene.simulation.iter().flat_map(|simulation| &simulation.bursts);
        let written =
            bursts.filter_map(|setup| setup.bursts.get(name)).any(|burst| burst.paths.0 > 0);
        let (file, last) =
            (if written { format!("{name}.paths") } else { name.into() }, self.frame()?);
        let frames: Vec<u32> =
            (if written { last } else { *self.shot.frames.start().min(&last) }..=last).collect();
        let mut ids = Vec::new();
        for frame in evenly(&frames, 4) {
            ids.extend(read_points(self.shot, &file, frame)?.id);
        }
        ids.sort_unstable();
        ids.dedup();
        let chosen = evenly(&ids, self.keys.count.map_or(TRACKS, |count| count.0) as usize);
        let mut tracks: BTreeMap<u32, Vec<DVec3>> =
            chosen.into_iter().map(|id| (id, Vec::new())).collect();
        for frame in frames {
            let points = read_points(self.shot, &file, frame)?;
            for (id, position) in points.id.iter().zip(&points.position) {
                tracks.get_mut(id).into_iter().for_each(|track| track.push(position.as_dvec3()));
            }
        }
        Ok(tracks.into_iter().map(|(id, track)| (format!("id {id}"), track)).collect())
    }
}
