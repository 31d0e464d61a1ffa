//! The gas's fields as slices and profiles read them, and where those pass by default.

use std::ops::RangeInclusive;

use glam::{DAffine3, DVec3, Vec3A};

use super::window::Statistic;
use super::{Job, plot};
use crate::error::Result;
use crate::event::Event;
use crate::figure::{Axis, quantity};
use crate::formats::vdb::Summary;
use crate::frame::{Grid, Reader};
use crate::grid::voxel_offset;
use crate::pipeline::assets::{cache_files, inputs};
use crate::scene::export::GRID_NAMES;
use crate::scene::figure::Kind;
use crate::scene::simulation::GasSetup;
use crate::store::Sequence;

const SPEEDS: [&str; 4] = ["vx", "vy", "vz", "speed"];
/// The temperature above the air's.
const RISE: &str = "temperature_rise";
/// Limit on the samples along a slice's side or a profile's line.
pub const MOST_SAMPLES: f64 = 1024.0;
pub const LETTERS: [&str; 3] = ["x", "y", "z"];

/// One frame of one quantity.
pub struct Field<'a> {
    name: &'a str,
    grid: Grid,
    /// The value where the grid has none: that of the still air.
    pub ambient: Vec3A,
}

/// Where a field has data, through some frames.
pub struct Extent {
    pub bounds: [DVec3; 2],
    /// The smoke's centroid.
    centre: DVec3,
    pub voxel: f64,
}

impl Field<'_> {
    pub fn reader(&self) -> Reader<'_> {
        Reader::new(&self.grid, DAffine3::IDENTITY).around(self.ambient)
    }

    pub fn value(&self, reader: &mut Reader, point: DVec3) -> f32 {
        let channels = reader.trilinear(point);
        match SPEEDS.iter().position(|name| *name == self.name) {
            Some(3) => channels.length(),
            Some(axis) => channels[axis],
            None if self.name == RISE => channels.x - self.ambient.x,
            None if self.grid.channels.len() == 3 => crate::optics::luminance(channels),
            None => channels.x,
        }
    }
}

/// The fields that come from a grid.
fn fields_of(grid: &str) -> Vec<&str> {
    match grid {
        "vel" => SPEEDS.to_vec(),
        "temperature" => vec![grid, RISE],
        _ => vec![grid],
    }
}

pub fn axis_of(field: &str, statistic: Statistic) -> Axis {
    let axis = quantity(field);
    match statistic {
        Statistic::Mean => axis,
        Statistic::Rms => Axis { name: format!("RMS of {}", axis.name.to_lowercase()), ..axis },
    }
}

/// The horizontal and vertical axes of a view along the given axis.
pub fn plane_of(along: usize) -> [usize; 2] {
    [[1, 2], [0, 2], [0, 1]][along]
}

impl Job<'_> {
    fn gas(&self) -> Option<&GasSetup> {
        self.shot.scene.simulation.as_ref()?.gas.as_ref()
    }

    /// The balloon whose flame is shown, if it is not the gas.
    fn balloon(&self) -> Result<Option<&str>> {
        let setups = self.shot.scene.simulation.iter().flat_map(|it| &it.balloons);
        let balloons = setups.flat_map(|setup| &setup.balloons).filter(|it| it.1.is_visible());
        let flames: Vec<&str> = balloons.map(|balloon| balloon.0.as_str()).collect();
        let sources =
            self.gas().into_iter().flat_map(|gas| gas.sources.keys().chain(gas.pots.keys()));
        let names: Vec<&str> = (self.gas().iter().map(|_| "gas").chain(flames.iter().copied()))
            .chain(sources.map(String::as_str))
            .collect();
        let owner = self.choose("of", "gas", self.keys.of.as_deref(), &names)?;
        Ok(flames.into_iter().find(|&name| name == owner))
    }

    /// The fields to show. They are checked against what the scene will store.
    pub(super) fn field_names(&self) -> Result<Vec<&'static str>> {
        let is_flame = self.balloon()?.is_some();
        let burns = is_flame || self.gas().is_some_and(|gas| gas.fire.is_some());
        let export = self.shot.scene.simulation.as_ref().map(|simulation| simulation.export);
        let is_stored = |grid: &&str| {
            (burns || *grid != "flame") && (is_flame || export.is_some_and(|it| it.keeps(grid)))
        };
        let mut names: Vec<&str> =
            GRID_NAMES.into_iter().filter(is_stored).flat_map(fields_of).collect();
        names.sort_by_key(|&name| name != if burns { "temperature" } else { "density" });
        let Some(wanted) = &self.keys.field else { return Ok(vec![names[0]]) };
        let chosen = wanted.0.iter().map(|name| {
            let name = if name == "vel" { "speed" } else { name };
            match GRID_NAMES.into_iter().find(|grid| fields_of(grid).contains(&name)) {
                Some(grid) if !is_flame && export.is_some_and(|it| !it.keeps(grid)) => {
                    let help = format!("add \"{grid}\" to export.grids");
                    Err(self.refuse("field", &format!("the cache has no field `{name}`"), &help))
                }
                _ => self.choose("field", "field", Some(name), &names),
            }
        });
        chosen.collect()
    }

    pub(super) fn field<'a>(&self, frame: u32, name: &'a str) -> Result<Field<'a>> {
        let flame = self.balloon()?.map(|name| format!("{name}.flame"));
        // A picture shows the up-res, and numbers are the simulation's.
        let sequence = match &flame {
            Some(flame) => Sequence::Volume(flame),
            None if self.keys.kind == Kind::Slice && !self.keys.is_over_time() => {
                self.shot.shown_gas(frame)
            }
            None => Sequence::Gas,
        };
        inputs::with_archive(&cache_files::existing(self.shot, sequence, frame)?, |archive| {
            let grids = || archive.entries.iter().map(|entry| entry.name.as_str());
            self.choose(
                "field",
                "field",
                Some(name),
                &grids().flat_map(fields_of).collect::<Vec<_>>(),
            )?;
            let stored = grids().find(|grid| fields_of(grid).contains(&name)).unwrap_or(name);
            let channels = if ["vel", "emission"].contains(&stored) { 3 } else { 1 };
            let grid = inputs::decode(inputs::find(archive, stored)?, channels)?;
            let air = self.shot.scene.simulation.as_ref().map(|simulation| &simulation.air);
            let ambient = air.map_or(Vec3A::ZERO, |air| match stored {
                "temperature" => Vec3A::splat(air.temperature as f32),
                "vel" => air.wind.at(self.shot.time().of_frame(frame)).as_vec3a(),
                _ => Vec3A::ZERO,
            });
            Ok(Field { name, grid, ambient })
        })
    }

    /// It is an error if no frame holds anything.
    pub(super) fn extent(&self, frames: &RangeInclusive<u32>, name: &str) -> Result<Extent> {
        let (mut found, mut centres, mut voxel) = (None::<[DVec3; 2]>, Vec::new(), 0.0);
        for frame in frames.clone() {
            let (grid, smoke) = (self.field(frame, name)?.grid, self.field(frame, "density")?.grid);
            let has_smoke = smoke.range(0).is_some_and(|range| range[1] > 0.0);
            let outline = if has_smoke { &smoke } else { &grid };
            let is_vague = SPEEDS.contains(&name) || grid.topology.len() == 0;
            if let Some([low, high]) = bounds_of(if is_vague { outline } else { &grid }) {
                found = Some(found.map_or([low, high], |all| [all[0].min(low), all[1].max(high)]));
                centres.push(centre_of(outline).unwrap_or(low.midpoint(high)));
                voxel = grid.index_to_world.matrix3.x_axis.length();
            }
        }
        let bounds = found.ok_or_else(|| match self.keys.is_over_time() {
            true => self.refuse("during", "no frame holds anything", "choose another time"),
            false => {
                let problem = format!("frame {} holds nothing", frames.end());
                self.refuse("frame", &problem, "choose another frame")
            }
        })?;
        Ok(Extent { bounds, centre: centres.iter().sum::<DVec3>() / centres.len() as f64, voxel })
    }

    /// The point that a plane or a line passes through by default, of which only these `axes` matter:
    /// the source, or if the data have left it their middle.
    pub(super) fn anchor(
        &self,
        frames: &RangeInclusive<u32>,
        extent: &Extent,
        axes: &[usize],
    ) -> Result<DVec3> {
        let [low, high] = extent.bounds;
        let meets =
            |point: &DVec3| axes.iter().all(|&at| (low[at]..=high[at]).contains(&point[at]));
        let mut sources = self.sources(frames)?;
        let had_sources = !sources.is_empty();
        sources.retain(meets);
        if had_sources && sources.is_empty() {
            let note = "the gas has left its source, so this passes through the smoke's middle";
            (self.listener)(Event::Note(&format!("figure.{}: {note}", self.name)));
        }
        // Of several, the most central: their mean might lie between them.
        let middle = sources.iter().sum::<DVec3>() / sources.len() as f64;
        let offset = |point: &DVec3| (point.distance(middle) / extent.voxel * 1e3).round() as u64;
        let point = sources.into_iter().min_by_key(offset).unwrap_or(extent.centre);
        let per_metre = libm::exp10((1.0 - libm::log10(extent.voxel).floor()).max(3.0));
        Ok((point * per_metre).round() / per_metre + 0.0)
    }

    /// The centre of each source and pot that has begun, or of the one that `of` names, or the burner.
    fn sources(&self, frames: &RangeInclusive<u32>) -> Result<Vec<DVec3>> {
        let middle = frames.start().midpoint(*frames.end());
        if let Some(balloon) = self.balloon()? {
            let stats = plot::stats(&self.shot.folder.root)?;
            let row = stats[0].values.iter().position(|&frame| frame == f64::from(middle));
            let [x, y] = ["x", "y"].map(|axis| {
                let title = format!("balloon.{balloon}.{axis}");
                stats.iter().find(|column| column.title == title)?.values.get(row?).copied()
            });
            let foot = bounds_of(&self.field(middle, "temperature")?.grid).map(|box_| box_[0].z);
            return Ok(x
                .zip(y)
                .zip(foot)
                .map(|((x, y), z)| DVec3::new(x, y, z))
                .into_iter()
                .collect());
        }
        let Some(gas) = self.gas() else { return Ok(Vec::new()) };
        let [time, end] = [middle, *frames.end()].map(|frame| self.shot.time().of_frame(frame));
        let counts = |name: &str, start: Option<f64>| match self.keys.of.as_deref() {
            None | Some("gas") => start.is_none_or(|start| start <= end),
            Some(wanted) => wanted == name,
        };
        // What comes from a file has no shape to aim at.
        let sources =
            gas.sources.iter().filter(|(name, it)| it.file.is_none() && counts(name, it.start));
        let sources = sources.map(|(_, source)| {
            let time = time.max(source.start.unwrap_or(time)).min(source.stop.unwrap_or(f64::MAX));
            let [low, high] = source.body.bounds(time);
            low.midpoint(high)
        });
        let pots = gas.pots.iter().filter(|(name, pot)| counts(name, Some(pot.fire_at)));
        Ok(sources.chain(pots.map(|(_, pot)| pot.position)).collect())
    }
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
