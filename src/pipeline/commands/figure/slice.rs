//! `slice`: the gas on a plane.

use glam::{DVec2, DVec3, Vec3A};

use super::Job;
use super::fields::{Field, LETTERS, MOST_SAMPLES, axis_of, plane_of};
use super::window::{Moments, Statistic};
use crate::error::Result;
use crate::figure::{Axis, Chart, Legend, Map, Panel, quantity};
use crate::par;
use crate::scene::figure::{ColourMap, Direction};

/// Margin around the data, as a fraction of their size.
const MARGIN: f64 = 0.06;

impl Job<'_> {
    /// The field and its statistic.
    pub(super) fn slice_subject(&self) -> Result<(&str, Statistic)> {
        let help = "make a figure of each";
        if self.keys.log_x || self.keys.log_y {
            return Err(self.refuse(
                "log_x",
                "a slice has its true shape",
                "use `log` for the colours",
            ));
        }
        match (&self.field_names()?[..], &self.statistics()[..]) {
            (&[name], &[statistic]) => Ok((name, statistic)),
            ([_], _) => Err(self.refuse("rms", "a slice shows the mean or the r.m.s.", help)),
            _ => Err(self.refuse("field", "a slice shows one field", help)),
        }
    }

    pub(super) fn slice(&self) -> Result<Chart> {
        let (keys, frames, (name, statistic)) =
            (self.keys, self.sampled_frames()?, self.slice_subject()?);
        let extent = self.extent(&frames, name)?;
        let along = keys.axis.unwrap_or(Direction::Y) as usize;
        let ([across, up], [low, high], voxel) = (plane_of(along), extent.bounds, extent.voxel);
        let at = match keys.at {
            Some(at) => at,
            None => self.anchor(&frames, &extent, &[along])?[along],
        };
        if keys.at.is_some() && !keys.sum && !(low[along]..=high[along]).contains(&at) {
            let (letter, low, high) = (LETTERS[along], low[along], high[along]);
            let help = format!("they lie from {letter} = {low:.3} to {high:.3} m");
            return Err(self.refuse("at", "the plane misses the data", &help));
        }

        let flat = |point: DVec3| DVec2::new(point[across], point[up]);
        let mut corners = framed([flat(low), flat(high)]);
        if up == 2 && low.z > -voxel && corners[0].y < 0.0 {
            corners = corners.map(|corner| corner - DVec2::Y * corners[0].y);
        }
        for (axis, span) in [keys.x_range, keys.y_range]
            .into_iter()
            .enumerate()
            .filter_map(|(axis, span)| Some((axis, span?.0)))
        {
            [corners[0][axis], corners[1][axis]] = span;
        }
        let size = ((corners[1] - corners[0]) / voxel)
            .ceil()
            .clamp(DVec2::splat(2.0), DVec2::splat(MOST_SAMPLES));
        let point = |column: usize, row: usize, depth: f64| {
            let (mut point, place) = (
                DVec3::splat(depth),
                corners[0]
                    + (corners[1] - corners[0]) * (DVec2::new(column as f64, row as f64) + 0.5)
                        / size,
            );
            [point[across], point[up]] = place.to_array();
            point
        };
        let layers = ((high[along] - low[along]) / voxel).round() as u32 + 2;
        let (columns, rows) = (size.x as usize, size.y as usize);
        let sample = |field: &Field, row: usize| {
            let mut reader = field.reader();
            let still = field.value(&mut reader, DVec3::splat(1e6));
            let value = |column| {
                if !keys.sum {
                    return field.value(&mut reader, point(column, row, at));
                }
                let depths = (0..layers).map(|layer| low[along] + (f64::from(layer) - 0.5) * voxel);
                depths
                    .map(|depth| field.value(&mut reader, point(column, row, depth)) - still)
                    .sum::<f32>()
                    * voxel as f32
            };
            (0..columns).map(value).collect::<Vec<f32>>()
        };
        let (mut moments, mut has_ambient) = (Moments::new(columns * rows), false);
        let mut flow = vec![DVec2::ZERO; if keys.arrows { columns * rows } else { 0 }];
        for frame in frames.clone() {
            let field = self.field(frame, name)?;
            has_ambient |= field.ambient != Vec3A::ZERO && name != "temperature_rise";
            moments.add(par::map(rows, |row| sample(&field, row)).concat());
            if keys.arrows {
                let velocity = self.field(frame, "speed")?;
                let (mut reader, count) = (velocity.reader(), frames.clone().count() as f64);
                for (cell, mean) in flow.iter_mut().enumerate() {
                    let here = reader.trilinear(point(cell % columns, cell / columns, at));
                    *mean += flat(here.as_dvec3()) / count;
                }
            }
        }

        let range = keys.range.map(|span| span.0);
        let mut axis = Axis { log: keys.log, range, ..axis_of(name, statistic) };
        let mut title = format!("{} = {at} m, {}", LETTERS[along], self.when(&frames));
        if keys.sum {
            title = format!("Summed along {}, {}", LETTERS[along], self.when(&frames));
            (axis.name, axis.unit) = match (axis.unit.as_str(), has_ambient) {
                ("1/m", _) => (axis_of("optical_depth", statistic).name, String::new()),
                ("", _) => (axis.name, "m".into()),
                (unit, false) => (axis.name, format!("{unit} × m")),
                (unit, true) => (axis.name + " above the air's", format!("{unit} × m")),
            };
        }
        let usual = match name {
            "vx" | "vy" | "vz" if statistic == Statistic::Mean => ColourMap::Diverging,
            "temperature" | "temperature_rise" | "flame" | "emission" => ColourMap::Fire,
            _ => ColourMap::Cool,
        };
        let map = Map {
            corners,
            columns,
            values: moments.of(statistic).into_iter().map(|value| value as f32).collect(),
            legend: Legend { axis, colours: keys.colours.unwrap_or(usual) },
            contours: keys.contours,
            flow,
        };
        let [x, y] = [across, up].map(|axis| quantity(LETTERS[axis]));
        let panel = Panel { y, map: Some(map), true_shape: true, series: Vec::new() };
        Ok(Chart { title: title.replace('-', "−"), x, panels: vec![panel] })
    }
}

/// Adds a margin to a rectangle, and limits its aspect ratio to suit a page.
fn framed([low, high]: [DVec2; 2]) -> [DVec2; 2] {
    let size = (high - low) * (1.0 + 2.0 * MARGIN);
    let size = size.max(DVec2::new(size.y / 1.3, size.x / 1.6));
    [-0.5, 0.5].map(|side| low.midpoint(high) + size * side)
}
