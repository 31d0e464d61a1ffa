//! Reads the files of sources that have `from`.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;

use glam::DVec3;

use super::grids::VolumeFile;
use super::{clouds, inputs, sequence};
use crate::error::{Error, Result};
use crate::formats::vdb::{self, Summary};
use crate::frame::Points;
use crate::geom::survey;
use crate::pipeline::shot::Shot;
use crate::scene::foreign::{Wanted, numbered};
use crate::scene::source::{FirstFile, Source, SourceFile};
use crate::sim::{Emission, Feed};

/// In seconds: how far ahead the flight of points counts towards a source's size.
const FLIGHT: f32 = 0.25;

/// One source's file or sequence.
pub struct SourceFiles {
    shot: Shot,
    pub name: String,
    source: Source,
    file: SourceFile,
    /// The frames from its first file to its last. `None` for a single file.
    frames: Option<RangeInclusive<i64>>,
}

impl SourceFiles {
    pub fn all(shot: &Shot) -> Vec<Self> {
        let gas = shot.scene.simulation.iter().flat_map(|simulation| &simulation.gas);
        let sources = gas.flat_map(|gas| &gas.sources).filter_map(|(name, source)| {
            let mut file = source.file.clone()?;
            // A preset would take `flame` for the temperature, which suits a picture and not a source.
            if let SourceFile::Volume(_, volume) = &mut file {
                volume.has_preset = false;
                if let Wanted::Usual(names) = &mut volume.temperature_grid {
                    *names = vec!["temperature"];
                }
            }
            let import = file.import();
            let frames = (!import.is_still()).then(|| {
                let found = sequence::files(&shot.beside(&import.file));
                let ends = found.keys().next().zip(found.keys().next_back());
                let (first, last) = ends.map_or((i64::MAX / 2, 0), |(first, last)| (*first, *last));
                first - import.number(0)..=last - import.number(0)
            });
            let shot = shot.unretimed().over(shot.unretimed().frames.clone());
            Some(Self { shot, name: name.clone(), source: source.clone(), file, frames })
        });
        sources.collect()
    }

    /// The file of a frame, as the scene names it. `None` where the source is off. A volume that is on
    /// when the shot starts holds its first file through the pre-roll.
    pub fn file_of(&self, mut frame: i64) -> Option<PathBuf> {
        let import = self.file.import();
        let Some(frames) = &self.frames else { return Some(import.file.clone()) };
        let first = i64::from(*self.shot.time().frames().start());
        if matches!(self.file, SourceFile::Volume(..)) && *frames.start() <= first {
            frame = frame.max(*frames.start());
        }
        numbered(&import.file, frame + import.number(0)).filter(|_| frames.contains(&frame))
    }

    /// The frames that the simulation reads on its way to `last`.
    pub fn frames_up_to(&self, last: u32) -> RangeInclusive<i64> {
        self.shot.time().first_simulated() - 1..=last.into()
    }

    fn at_its_key(&self, error: Error) -> Error {
        let [table, name] = self.file.key();
        error.at(self.shot.scene.document.place(&[table, name, "file"]))
    }

    fn read(&self, frame: i64) -> Result<Option<Emission>> {
        let (shot, time) = (&self.shot, self.shot.time().of_simulated(frame));
        let Some(path) = self.file_of(frame).map(|file| shot.beside(&file)) else {
            return Ok(None);
        };
        if self.frames.is_some() && !path.exists() {
            let gap = Error::input("the sequence has a gap here\n  help: export every frame");
            return Err(self.at_its_key(gap.at(path.display())));
        }
        let emission = match &self.file {
            SourceFile::Volume(name, volume) => inputs::with_archive(&path, |archive| {
                let file = VolumeFile::new(shot, (name, volume), archive);
                let pieces = file.emissions((&self.name, &self.source), time)?;
                Ok(Emission::Volume(pieces, volume.import.placement(time)))
            }),
            SourceFile::Points(name, cloud) => inputs::with_bytes(&path, |bytes| {
                let mut points = clouds::read(shot, (name, cloud), frame.max(0) as u32, bytes)?
                    .placed(&cloud.placement(time));
                if self.frames.is_some() {
                    let drift = cloud.import.velocity(time, shot.time().clock().1).as_vec3();
                    let moves = points.velocity.iter().any(|velocity| velocity.length() > 0.0);
                    points
                        .velocity
                        .iter_mut()
                        .filter(|_| moves)
                        .for_each(|velocity| *velocity += drift);
                }
                Ok(Emission::Points(self.chosen(&points)))
            }),
        };
        emission.map(Some).map_err(|error| self.at_its_key(error))
    }

    /// Those that `min_radius` and `min_temperature` leave.
    fn chosen(&self, points: &Points) -> Points {
        let (radius, kelvin) = (self.source.min_radius as f32, self.source.min_temperature as f32);
        let kept = (0..points.id.len()).filter(|&at| {
            points.radius[at] >= radius && (kelvin == 0.0 || points.temperature[at] >= kelvin)
        });
        let kept: Vec<usize> = kept.collect();
        Points {
            position: kept.iter().map(|&at| points.position[at]).collect(),
            velocity: kept.iter().map(|&at| points.velocity[at]).collect(),
            radius: kept.iter().map(|&at| points.radius[at]).collect(),
            id: kept.iter().map(|&at| points.id[at]).collect(),
            ..Points::default()
        }
    }

    /// Reads each file that the simulation needs, to find a bad one before any work is done.
    pub fn verify(&self) -> Result<()> {
        let (import, shot) = (self.file.import(), &self.shot);
        let whole = self.frames_up_to(*shot.time().frames().end());
        if !whole.clone().any(|frame| self.file_of(frame).is_some()) {
            let (pattern, first) = (shot.beside(&import.file), *shot.time().frames().start());
            sequence::check_padding(&pattern, import.number(first))
                .map_err(|error| self.at_its_key(error))?;
            let message = match self.frames.as_ref().filter(|frames| !frames.is_empty()) {
                Some(frames) => format!(
                    "its files are all outside the shot\n  help: set frame_offset = {} to start with the first",
                    frames.start() + import.number(0) - i64::from(first)
                ),
                None => "no file fits this pattern\n  help: check the path; each # stands for a digit of the frame".into(),
            };
            return Err(self.at_its_key(Error::input(message).at(pattern.display())));
        }
        let (mut last, mut is_empty) = (None, true);
        for frame in self.frames_up_to(*shot.frames.end()) {
            if std::mem::replace(&mut last, self.file_of(frame)) != last {
                is_empty &= self.read(frame)?.as_ref().and_then(bounds).is_none();
            }
        }
        if is_empty && shot.frames.end() == shot.time().frames().end() {
            let help = match self.file {
                SourceFile::Volume(..) => "set the volume's `grid`",
                SourceFile::Points(..) => {
                    "lower any min_radius and min_temperature. `flashpot inspect` shows what a file has"
                }
            };
            shot.scene.document.warn(
                &["source", &self.name, "from"],
                &format!("its files give nothing to emit from\n  help: {help}"),
            );
        }
        Ok(())
    }

    /// The first file that holds anything. `None` if none can be read.
    pub fn first_file(&self) -> Option<FirstFile> {
        let first = self.shot.time().first_simulated();
        let frames =
            self.frames.clone().map_or(first..=first, |all| first.max(*all.start())..=*all.end());
        let mut files = frames.map_while(|frame| Some((frame, self.read(frame).ok()??)));
        files.find_map(|(frame, emission)| {
            let is_late = frame > first && self.file_of(frame - 1) != self.file_of(frame);
            Some(FirstFile {
                bounds: bounds(&emission)?,
                points: if let Emission::Points(points) = &emission {
                    Some(points.id.len())
                } else {
                    None
                },
                start: is_late.then(|| self.shot.time().of_simulated(frame - 1)),
            })
        })
    }

    pub fn into_feed(self) -> Feed {
        let (clock, is_still) = (self.shot.time().clock(), self.frames.is_none());
        Feed { clock, is_still, read: Arc::new(move |frame| self.read(frame)) }
    }
}

/// `None` if it is empty.
fn bounds(emission: &Emission) -> Option<[DVec3; 2]> {
    let corners: Vec<DVec3> = match emission {
        Emission::Points(points) => {
            let each = points.position.iter().zip(&points.velocity).zip(&points.radius);
            let corners = each.flat_map(|((at, velocity), radius)| {
                [at - radius, at + radius, at + FLIGHT * velocity]
            });
            corners.map(DVec3::from).collect()
        }
        Emission::Volume(pieces, placement) => {
            let boxes = pieces.iter().filter_map(|piece| {
                Some(vdb::corners(
                    Summary::of(&piece.density).bounds?,
                    &(placement * piece.density.index_to_world),
                ))
            });
            boxes.flatten().collect()
        }
    };
    (!corners.is_empty()).then(|| survey::bounds(corners.into_iter()))
}
