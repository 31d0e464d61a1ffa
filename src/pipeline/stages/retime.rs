//! The retime stage: makes the film's frames of the cache's, under `retimed/`.

use std::path::{Path, PathBuf};

use glam::{DAffine3, DVec3};
use rayon::prelude::*;

use crate::error::{Error, Result};
use crate::event::{Event, Listener};
use crate::formats::{ply, vdb};
use crate::frame::retime::{self, Air, VELOCITY};
use crate::frame::{Grid, Metadata, Surface, kelvin_per_unit};
use crate::par;
use crate::pipeline::assets::{cache_files, inputs, retimed};
use crate::pipeline::cache::records::Records;
use crate::pipeline::shot::Shot;
use crate::scene::retime::Moment;
use crate::scene::simulation::Simulation;
use crate::store::{Access, Lock, RETIMED, SURFACE, Sequence};

/// The frames that are missing, stale or damaged, or all of them `again`.
fn wanting<'a>(records: &'a Records, again: bool) -> impl Iterator<Item = u32> + 'a {
    let shot = records.shot;
    let frames = shot.frames.clone().filter(|_| shot.is_retimed && shot.scene.simulation.is_some());
    frames.filter(move |&frame| again || !records.is_cache_verified(frame))
}

pub fn has_work(records: &Records) -> bool {
    wanting(records, records.shot.force).next().is_some()
}

/// For a command that writes nothing.
pub fn check_done(records: &Records) -> Result<()> {
    wanting(records, false).next().map_or(Ok(()), |frame| {
        Err(records.shot.scene.document.error(
            &["retime"],
            &format!("frame {frame} is not retimed yet"),
            "run `flashpot simulate` first, with the same -o and --quality; it keeps a finished cache",
        ))
    })
}

/// Finds a missing file of the cache before any is written.
pub fn check_sources(shot: &Shot) -> Result<()> {
    let (cache, sequences) = (shot.unretimed(), shot.cache_sequences());
    for frame in shot.frames.clone().flat_map(|frame| shot.sources(frame)) {
        for (name, extension) in &sequences {
            cache_files::existing(cache, source(cache, (name, extension), frame), frame)?;
        }
    }
    Ok(())
}

/// Retimes the frames that need it, and returns the records as they then are.
pub fn run<'a>(records: Records<'a>, listener: Listener) -> Result<Records<'a>> {
    let (shot, frames) = (records.shot, Vec::from_iter(wanting(&records, records.shot.force)));
    let Some(simulation) = shot.scene.simulation.as_ref().filter(|_| !frames.is_empty()) else {
        return Ok(records);
    };
    shot.folder.prepare_retimed()?;
    let report = |done: usize| {
        listener(Event::Progress { stage: "retime", done: done as f64, total: frames.len() });
    };
    for (done, &frame) in frames.iter().enumerate() {
        report(done);
        let ((task, is_verified), moment) = (records.retime(frame), shot.moment(frame));
        let job = Job { shot, simulation, frame, moment: moment.expect("the shot is retimed") };
        // Another process may have the same frame in hand.
        let lock = shot.folder.state(&format!("frames/{frame:04}.retime.lock"));
        let _alone = Lock::wait(&lock, Access::Alone, || shot.note_waiting(listener))?;
        task.unless_done(shot.force || !is_verified, || job.write_all())?;
    }
    report(frames.len());
    Records::read(shot, records.keys)
}

/// Deletes the frames that a longer film left, which would pass for this one's.
pub fn prune(shot: &Shot) -> Result<()> {
    if !shot.is_retimed || !shot.folder.root.join(RETIMED).exists() {
        return Ok(());
    }
    shot.folder.manifest.remove(|name| {
        let frame = name.rsplit('.').nth(1).and_then(|number| number.parse().ok());
        [RETIMED, SURFACE].iter().any(|directory| Path::new(name).starts_with(directory))
            && frame.is_some_and(|frame| !shot.scene.time.frames().contains(&frame))
    })
}

/// The files of the cache that a sequence of the film is made of.
fn source<'a>(cache: &Shot, (name, extension): (&'a str, &str), frame: u32) -> Sequence<'a> {
    match (name, extension) {
        ("gas", _) => cache.shown_gas(frame),
        (_, "vdb") => Sequence::Volume(name),
        _ => Sequence::Points(name),
    }
}

/// One frame of the film.
struct Job<'a> {
    shot: &'a Shot,
    simulation: &'a Simulation,
    frame: u32,
    moment: Moment,
}

impl Job<'_> {
    fn write_all(&self) -> Result<Vec<PathBuf>> {
        let files = self.shot.cache_sequences().into_par_iter().map(|(name, extension)| {
            let sequence = source(self.shot.unretimed(), (&name, extension), self.moment.after);
            let path = self.shot.folder.retimed(sequence, self.frame);
            let is_surface = self.simulation.solids.contains_key(&name)
                || [".envelope", ".rig", ".clods"].iter().any(|part| name.ends_with(part));
            match extension {
                "vdb" => self.write_volume(&name, sequence, &path),
                _ if is_surface => self.write_surface(&name, &path),
                _ => self.write_points(&name, &path),
            }
            .map(|()| path)
        });
        par::finish_all(files)
    }

    /// The frames before and after the moment.
    fn neighbours<T: Send>(
        &self,
        sequence: Sequence,
        parse: impl Fn(&[u8]) -> Result<T> + Sync,
    ) -> Result<(Option<T>, T)> {
        let read = |frame| {
            inputs::with_bytes(
                &cache_files::existing(self.shot.unretimed(), sequence, frame)?,
                &parse,
            )
        };
        let (before, after) =
            rayon::join(|| self.moment.before.map(read), || read(self.moment.after));
        Ok((before.transpose()?, after?))
    }

    fn style(&self) -> ply::Style {
        ply::Style { encoding: self.simulation.export.ply, ..ply::Style::default() }
    }

    fn write_points(&self, name: &str, path: &Path) -> Result<()> {
        let (before, mut points) =
            self.neighbours(Sequence::Points(name), |bytes| ply::read(name, bytes))?;
        if !self.moment.is_whole() {
            let follow = if name.ends_with(".paths") { retime::paths } else { retime::points };
            points = follow(before.as_ref(), &points, retimed::between(self.shot, self.moment));
        }
        retimed::pace(&mut points.velocity, self.moment);
        self.shot.folder.write(path, |out| ply::write(out, &points, self.style()))
    }

    fn surfaces(&self, name: &str) -> Result<(Option<Surface>, Surface)> {
        self.neighbours(Sequence::Points(name), |bytes| ply::read_surface(name, bytes))
    }

    fn write_surface(&self, name: &str, path: &Path) -> Result<()> {
        let (before, mut surface) = self.surfaces(name)?;
        if !self.moment.is_whole() {
            surface =
                retime::surface(before.as_ref(), surface, retimed::between(self.shot, self.moment));
        }
        retimed::pace(&mut surface.velocity, self.moment);
        self.shot.folder.write(path, |out| ply::write_surface(out, &surface, self.style()))
    }

    fn write_volume(&self, name: &str, sequence: Sequence, path: &Path) -> Result<()> {
        let (before, mut grids) = self.neighbours(sequence, read_grids)?;
        if !self.moment.is_whole() {
            grids = self.carried(name, before, grids)?;
        }
        let time = &self.shot.scene.time;
        let clock = [("frame_rate", time.fps), ("time", time.of_frame(self.frame))];
        for grid in &mut grids {
            if grid.name == VELOCITY {
                retimed::pace_grid(grid, self.moment);
            }
            if let Some(unit) = grid.text("unit").map(String::from) {
                grid.describe(&unit);
            }
            grid.metadata.retain(|(key, _)| clock.iter().all(|(name, _)| name != key));
            grid.metadata.extend(clock.map(|(name, value)| (name.into(), Metadata::Number(value))));
        }
        self.shot.folder.write(path, |out| vdb::write(out, &grids, self.simulation.export))
    }

    fn carried(
        &self,
        name: &str,
        mut before: Option<Vec<Grid>>,
        mut after: Vec<Grid>,
    ) -> Result<Vec<Grid>> {
        let temperature = after.iter().find(|grid| grid.name == "temperature");
        let kelvin_per_unit = temperature.map_or(1.0, |grid| kelvin_per_unit(&grid.metadata));
        let mut air = Air { kelvin_per_unit, ..Air::new(self.simulation.air.temperature) };
        if let Some(balloon) = name.strip_suffix(".flame") {
            air.drift = self.ride(balloon, before.as_deref_mut(), &mut after)?;
        } else if let Some(setup) = &self.simulation.gas {
            if after.iter().all(|grid| grid.name != VELOCITY) {
                return Err(self.shot.scene.document.error(
                    &["retime", "speed"],
                    "the cache has no velocity to carry the gas along between frames",
                    "simulate it with \"vel\" in export.grids, or keep to whole frames, as at speed = 2",
                ));
            }
            air.bounds = setup.gas.bounds.map_or(air.bounds, |bounds| [bounds.min, bounds.max]);
            if setup.ground {
                air.bounds[0].z = air.bounds[0].z.max(0.0);
            }
            // Ahead of its first frame, such a gas grows from clear air.
            if self.shot.scene.time.preroll == 0.0 && setup.gas.initial.is_none() {
                before.get_or_insert_default();
            }
        }
        Ok(retime::volume(before, after, retimed::between(self.shot, self.moment), &air))
    }

    /// Moves a burner's grids on both frames to where its rig is at the moment. Returns the velocity
    /// that this stands for.
    fn ride(
        &self,
        balloon: &str,
        before: Option<&mut [Grid]>,
        after: &mut [Grid],
    ) -> Result<DVec3> {
        let ((earlier, later), along) =
            (self.surfaces(&format!("{balloon}.rig"))?, self.moment.along);
        let place =
            |rig: &Surface| rig.mesh.positions.first().copied().unwrap_or_default().as_dvec3();
        let chord = earlier.as_ref().map_or(place(&later), place).lerp(place(&later), along);
        let rig =
            retime::surface(earlier.as_ref(), later, retimed::between(self.shot, self.moment));
        let before = before.unwrap_or_default();
        for grid in after {
            let twin = before.iter_mut().find(|twin| twin.name == grid.name);
            let ends = [twin.as_deref().unwrap_or(grid), grid].map(|it| it.index_to_world);
            let [(_, turned, from), (scale, turn, to)] =
                ends.map(|it| it.to_scale_rotation_translation());
            let position = from.lerp(to, along) + place(&rig) - chord;
            grid.index_to_world = DAffine3::from_scale_rotation_translation(
                scale,
                turned.lerp(turn, along),
                position,
            );
            twin.into_iter().for_each(|twin| twin.index_to_world = grid.index_to_world);
        }
        Ok(rig.velocity.first().copied().unwrap_or_default().as_dvec3())
    }
}

/// All of a file's grids, in the units that they are stored in.
fn read_grids(bytes: &[u8]) -> Result<Vec<Grid>> {
    let read = |entry: &vdb::Entry| {
        let unusable =
            || Error::input(format!("grid `{}` holds neither numbers nor vectors", entry.name));
        let mut grid = inputs::decode(entry, entry.channels().ok_or_else(unusable)?)?;
        let kelvin = kelvin_per_unit(&grid.metadata);
        if kelvin != 1.0 {
            grid.map_values(|value| value / kelvin);
        }
        Ok(grid)
    };
    vdb::Archive::parse(bytes)?.entries.iter().map(read).collect()
}
