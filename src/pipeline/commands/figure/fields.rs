//! `slice` and `profile`: the gas on a plane and along a line.

use glam::{DAffine3, DVec2, DVec3, Vec3A};

use super::Job;
use crate::error::Result;
use crate::figure::{Axis, Chart, Legend, Map, Panel, Series, Style, quantity};
use crate::formats::vdb::Summary;
use crate::frame::{Grid, Reader};
use crate::grid::voxel_offset;
use crate::par;
use crate::pipeline::assets::{cache_files, inputs};
use crate::scene::export::GRID_NAMES;
use crate::scene::figure::Kind;
use crate::scene::figure::{ColourMap, Direction};
use crate::store::Sequence;

const SPEEDS: [&str; 4] = ["vx", "vy", "vz", "speed"];
/// Limit on the samples along a slice's side or a profile's line.
const MOST_SAMPLES: f64 = 1024.0;
/// Margin around the data in a slice, as a fraction of their size.
const MARGIN: f64 = 0.06;

/// One frame of one quantity.
struct Field {
    name: String,
    grid: Grid,
    /// The value where the grid has none: that of the still air.
    ambient: Vec3A,
    /// Bounding box of the data, and the smoke's centroid.
    bounds: [DVec3; 2],
    centre: DVec3,
    /// If set, `bounds` and `centre` are meaningless.
    is_empty: bool,
}

impl Field {
    fn reader(&self) -> Reader<'_> {
        Reader::new(&self.grid, DAffine3::IDENTITY).around(self.ambient)
    }

    fn value(&self, reader: &mut Reader, point: DVec3) -> f32 {
        let channels = reader.trilinear(point);
        match SPEEDS.iter().position(|name| *name == self.name) {
            Some(3) => channels.length(),
            Some(axis) => channels[axis],
            None if self.grid.channels.len() == 3 => crate::optics::luminance(channels),
            None => channels.x,
        }
    }

    fn voxel(&self) -> f64 {
        self.grid.index_to_world.matrix3.x_axis.length()
    }
}

impl Job<'_> {
    pub(super) fn check_field(&self) -> Result<()> {
        let names = [&GRID_NAMES[..], &SPEEDS].concat();
        self.choose("field", "field", self.keys.field.as_deref(), &names).map(drop)
    }

    /// The field that the figure plots. An empty frame is an error.
    fn main_field(&self, frame: u32) -> Result<Field> {
        let field = self.field(frame, self.keys.field.as_deref())?;
        if field.is_empty {
            let problem = format!("frame {frame} holds nothing");
            return Err(self.refuse("frame", &problem, "choose another frame"));
        }
        Ok(field)
    }

    fn field(&self, frame: u32, wanted: Option<&str>) -> Result<Field> {
        let scene = &self.shot.scene;
        let simulation = scene.simulation.iter();
        let balloons = simulation
            .clone()
            .flat_map(|simulation| &simulation.balloons)
            .flat_map(|setup| &setup.balloons);
        let flames =
            balloons.filter(|balloon| balloon.1.is_visible()).map(|balloon| balloon.0.as_str());
        let gas = simulation.clone().find_map(|simulation| simulation.gas.as_ref());
        let names: Vec<&str> = gas.iter().map(|_| "gas").chain(flames).collect();
        let owner = self.choose("of", "gas", self.keys.of.as_deref(), &names)?;
        let flame = format!("{owner}.flame");
        // A picture shows the up-res, and numbers are the simulation's.
        let sequence = match (owner, self.keys.kind) {
            ("gas", Kind::Slice) => self.shot.shown_gas(frame),
            ("gas", _) => Sequence::Gas,
            _ => Sequence::Volume(&flame),
        };
        let path = cache_files::existing(self.shot, sequence, frame)?;
        let burns = owner != "gas" || gas.is_some_and(|gas| gas.fire.is_some());
        inputs::with_archive(&path, |archive| {
            let stored = archive.entries.iter().map(|entry| entry.name.as_str());
            let mut names: Vec<&str> = stored
                .flat_map(|name| if name == "vel" { SPEEDS.to_vec() } else { vec![name] })
                .collect();
            names.sort_by_key(|&name| name != if burns { "temperature" } else { "density" });
            let name = self.choose(
                "field",
                "field",
                wanted.map(|name| if name == "vel" { "speed" } else { name }),
                &names,
            )?;
            let read = |name: &str| {
                inputs::decode(
                    inputs::find(archive, name)?,
                    if ["vel", "emission"].contains(&name) { 3 } else { 1 },
                )
            };
            let (air, time) = (
                simulation.map(|simulation| &simulation.air).next(),
                self.shot.time().of_frame(frame),
            );
            let (grid, ambient) = match name {
                "temperature" => (read(name)?, air.map(|air| Vec3A::splat(air.temperature as f32))),
                _ if SPEEDS.contains(&name) => {
                    (read("vel")?, air.map(|air| air.wind.at(time).as_vec3a()))
                }
                _ => (read(name)?, None),
            };
            let smoke = read("density")
                .ok()
                .filter(|smoke| smoke.range(0).is_some_and(|range| range[1] > 0.0));
            let outline = smoke.as_ref().unwrap_or(&grid);
            let extent =
                if SPEEDS.contains(&name) || grid.topology.len() == 0 { outline } else { &grid };
            let found = bounds_of(extent);
            let bounds = found.unwrap_or_default();
            let centre = centre_of(outline).unwrap_or(bounds[0].midpoint(bounds[1]));
            Ok(Field {
                name: name.into(),
                grid,
                ambient: ambient.unwrap_or_default(),
                bounds,
                centre,
                is_empty: found.is_none(),
            })
        })
    }

    pub(super) fn slice(&self) -> Result<Chart> {
        let (keys, frame) = (self.keys, self.frame()?);
        let field = self.main_field(frame)?;
        let along = keys.axis.unwrap_or(Direction::Y) as usize;
        let ([across, up], [low, high]) = (plane_of(along), field.bounds);
        let at = keys.at.unwrap_or((field.centre[along] * 1e3).round() / 1e3);
        let letter = |axis: usize| ["x", "y", "z"][axis];
        if keys.at.is_some() && !keys.sum && !(low[along]..=high[along]).contains(&at) {
            let help = format!(
                "they lie from {} = {:.3} to {:.3} m in this frame",
                letter(along),
                low[along],
                high[along]
            );
            return Err(self.refuse("at", "the plane misses the data", &help));
        }

        let flat = |point: DVec3| DVec2::new(point[across], point[up]);
        let mut corners = framed([flat(low), flat(high)]);
        if up == 2 && low.z > -field.voxel() && corners[0].y < 0.0 {
            corners = corners.map(|corner| corner - DVec2::Y * corners[0].y);
        }
        for (axis, span) in [keys.x_range, keys.y_range]
            .into_iter()
            .enumerate()
            .filter_map(|(axis, span)| Some((axis, span?.0)))
        {
            [corners[0][axis], corners[1][axis]] = span;
        }
        let size = ((corners[1] - corners[0]) / field.voxel())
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
        let layers = ((high[along] - low[along]) / field.voxel()).round() as u32 + 2;
        let values = par::map(size.y as usize, |row| {
            let mut reader = field.reader();
            let still = field.value(&mut reader, DVec3::splat(1e6));
            let value = |column| {
                if !keys.sum {
                    return field.value(&mut reader, point(column, row, at));
                }
                let depths =
                    (0..layers).map(|layer| low[along] + (f64::from(layer) - 0.5) * field.voxel());
                depths
                    .map(|depth| field.value(&mut reader, point(column, row, depth)) - still)
                    .sum::<f32>()
                    * field.voxel() as f32
            };
            (0..size.x as usize).map(value).collect::<Vec<f32>>()
        });
        let mut flow = Vec::new();
        if keys.arrows {
            let velocity = self.field(frame, Some("speed"))?;
            let mut reader = velocity.reader();
            let cells = (0..size.y as usize)
                .flat_map(|row| (0..size.x as usize).map(move |column| (column, row)));
            flow.extend(
                cells
                    .map(|(column, row)| flat(reader.trilinear(point(column, row, at)).as_dvec3())),
            );
        }

        let mut axis =
            Axis { log: keys.log, range: keys.range.map(|span| span.0), ..quantity(&field.name) };
        let mut title =
            format!("{} = {at} m, t = {}", letter(along), self.time_of(frame)).replace('-', "−");
        if keys.sum {
            title = format!("Summed along {}, t = {}", letter(along), self.time_of(frame));
            (axis.name, axis.unit) = match (axis.unit.as_str(), field.ambient == Vec3A::ZERO) {
                ("1/m", _) => ("Optical depth".into(), String::new()),
                ("", _) => (axis.name, "m".into()),
                (unit, true) => (axis.name, format!("{unit} × m")),
                (unit, false) => (axis.name + " above the air's", format!("{unit} × m")),
            };
        }
        let usual = match field.name.as_str() {
            "vx" | "vy" | "vz" => ColourMap::Diverging,
            "temperature" | "flame" | "emission" => ColourMap::Fire,
            _ => ColourMap::Cool,
        };
        let legend = Legend { axis, colours: keys.colours.unwrap_or(usual) };
        let map = Map {
            corners,
            columns: size.x as usize,
            values: values.concat(),
            legend,
            contours: keys.contours,
            flow,
        };
        let panel =
            Panel { y: quantity(letter(up)), map: Some(map), true_shape: true, series: Vec::new() };
        Ok(Chart { title, x: quantity(letter(across)), panels: vec![panel] })
    }

    pub(super) fn profile(&self) -> Result<Chart> {
        let (keys, frame) = (self.keys, self.frame()?);
        let field = self.main_field(frame)?;
        let [from, to] = match (keys.from, keys.to) {
            (Some(from), Some(to)) if from != to => [from, to],
            (None, None) => {
                field.bounds.map(|corner| ((field.centre * 1e3).round() / 1e3).with_z(corner.z))
            }
            _ => {
                return Err(self.refuse(
                    "from",
                    "a line needs two different ends",
                    "give both `from` and `to`, or neither",
                ));
            }
        };
        if crate::geom::box_span(from, to - from, field.bounds)
            .is_none_or(|span| span[0] > 1.0 || span[1] < 0.0)
        {
            let help = format!(
                "they lie between {:.3} and {:.3} m in this frame",
                field.bounds[0], field.bounds[1]
            );
            return Err(self.refuse("from", "the line misses the data", &help));
        }
        let steps = (from.distance(to) / field.voxel()).ceil().min(MOST_SAMPLES);
        let points: Vec<DVec3> =
            (0..=steps as u32).map(|step| from.lerp(to, f64::from(step) / steps)).collect();
        let frames = if keys.average { self.frames.clone() } else { frame..=frame };
        let mut means = vec![0.0; points.len()];
        for frame in frames.clone() {
            let field = self.field(frame, Some(&field.name))?;
            let mut reader = field.reader();
            for (mean, &point) in means.iter_mut().zip(&points) {
                *mean += f64::from(field.value(&mut reader, point)) / frames.clone().count() as f64;
            }
        }

        let changing: Vec<usize> = (0..3).filter(|&axis| from[axis] != to[axis]).collect();
        let (x, line, distance): (_, _, &dyn Fn(DVec3) -> f64) = match changing[..] {
            [axis] => {
                let fixed = plane_of(axis)
                    .map(|axis| format!("{} = {} m", ["x", "y", "z"][axis], from[axis]));
                (quantity(["x", "y", "z"][axis]), fixed.join(", "), &move |point| point[axis])
            }
            _ => (Axis::new("Distance", "m"), format!("From {from} to {to}"), &|point| {
                point.distance(from)
            }),
        };
        let when = match keys.average {
            true => format!(
                "mean of {} to {}",
                self.time_of(*frames.start()),
                self.time_of(*frames.end())
            ),
            false => format!("t = {}", self.time_of(frame)),
        };
        let series = vec![Series::new(
            &field.name,
            Style::Line,
            points.into_iter().map(distance).zip(means),
        )];
        let panel = Panel { y: quantity(&field.name), series, ..Panel::default() };
        Ok(Chart { title: format!("{line}, {when}").replace('-', "−"), x, panels: vec![panel] })
    }
}

/// The horizontal and vertical axes of a view along the given axis.
pub fn plane_of(along: usize) -> [usize; 2] {
    [[1, 2], [0, 2], [0, 1]][along]
}

/// Adds a margin to a rectangle, and limits its aspect ratio to suit a page.
fn framed([low, high]: [DVec2; 2]) -> [DVec2; 2] {
    let size = (high - low) * (1.0 + 2.0 * MARGIN);
    let size = size.max(DVec2::new(size.y / 1.3, size.x / 1.6));
    [-0.5, 0.5].map(|side| low.midpoint(high) + size * side)
}

fn bounds_of(grid: &Grid) -> Option<[DVec3; 2]> {
    let [low, high] = Summary::of(grid).bounds?.map(|index| index.as_dvec3());
    let [a, b] = [low - 0.5, high + 0.5].map(|index| grid.index_to_world.transform_point3(index));
    Some([a.min(b), a.max(b)])
}

/// The centroid, weighted by the magnitude of the values.
fn centre_of(grid: &Grid) -> Option<DVec3> {
    let blocks = grid.topology.coords().iter().zip(&grid.channels[0]);
    let voxels = blocks.flat_map(|(coord, block)| {
        (0..512).map(move |voxel| {
            (coord * 8 + voxel_offset(voxel)).as_dvec3().extend(1.0) * f64::from(block[voxel].abs())
        })
    });
    let sum: glam::DVec4 = voxels.sum();
    (sum.w > 0.0).then(|| grid.index_to_world.transform_point3(sum.truncate() / sum.w))
}
