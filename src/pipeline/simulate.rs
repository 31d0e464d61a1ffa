//! The simulate stage: steps the world, and writes each frame while the next is computed.

use std::ops::RangeInclusive;

use super::foreign::{self, Reading};
use super::liquids::{self, Workload};
use super::{Event, Listener, Shot, inputs, pictures, solids, storage};
use crate::error::{Error, Result};
use crate::formats::ply;
use crate::formats::vdb::{self, Archive};
use crate::frame::{Frame, Grid, Metadata};
use crate::scene::simulation::{COLDEST, Simulation};
use crate::sim::World;
use crate::sim::balloon::Fleet;
use crate::sim::solid::{Model, Solids};
use crate::store::{self, Sequence, Stats};

/// Raised when the names, units or meaning of the cache's grids change.
const CACHE_FORMAT: f64 = 1.0;

/// The grids that `gas.initial` may give: the names of each, and its channels.
const INITIAL_GRIDS: [(&[&str], usize); 3] =
    [(&["density"], 1), (&["temperature"], 1), (&["vel", "velocity", "v"], 3)];

pub struct Simulator<'a> {
    shot: &'a Shot,
    pub settings: &'a Simulation,
    pub initial: Vec<Grid>,
    pub liquids: Vec<Workload>,
    pub solids: Vec<Model>,
    listener: Listener<'a>,
}

impl<'a> Simulator<'a> {
    /// Reads `gas.initial` and counts the liquids' particles. `None` if the scene has nothing to simulate.
    pub fn new(shot: &'a Shot, listener: Listener<'a>) -> Result<Option<Self>> {
        let Some(settings) = &shot.scene.simulation else { return Ok(None) };
        let place = shot.scene.document.place(&["gas", "initial"]);
        let warn = |warning: &str| listener(Event::Warning(&format!("{place}: {warning}")));
        let initial = match settings.gas.as_ref().and_then(|setup| setup.gas.initial.as_ref()) {
            Some(file) => {
                inputs::with_archive(&shot.beside(file), |archive| initial_grids(archive, warn))
                    .map_err(|error| error.at(&place))?
            }
            None => Vec::new(),
        };
        let liquids = liquids::survey(&shot.scene, settings, listener)?;
        let fleet =
            settings.balloons.as_ref().map(|setup| Fleet::new(setup, shot.scene.time.start));
        for (name, warning) in fleet.iter().flat_map(Fleet::overloads) {
            let place = shot.scene.document.place(&["balloon", name]);
            listener(Event::Warning(&format!("{place}: {warning}")));
        }
        let simulator =
            Self { shot, settings, initial, liquids, solids: solids::models(shot)?, listener };
        if settings.bursts.is_some() {
            pictures::read_all(shot)?;
            simulator.frames().try_for_each(|frame| simulator.volumes(frame).map(drop))?;
        }
        Ok(Some(simulator))
    }

    /// The densities of each `[volume.NAME]`, if there are photons to meet them.
    fn volumes(&self, frame: u32) -> Result<Vec<Vec<Grid>>> {
        let volumes = self.settings.bursts.iter().flat_map(|setup| &setup.volumes);
        let grids = volumes.map(|volume| {
            let pieces = foreign::volume(self.shot, volume, frame, Reading::Density)?;
            Ok(pieces.into_iter().map(|piece| piece.density).collect())
        });
        grids.collect()
    }

    /// A frame needs all those before it.
    pub fn frames(&self) -> RangeInclusive<u32> {
        *self.shot.scene.time.frames().start()..=*self.shot.frames.end()
    }

    pub fn run(mut self) -> Result<()> {
        let time = &self.shot.scene.time;
        self.shot.folder.prepare(Sequence::Gas)?;
        self.report(0);
        let initial = std::mem::take(&mut self.initial);
        let models = std::mem::take(&mut self.solids);
        let mut world = Solids::new(models, self.settings, time.start, time.speed / time.fps)
            .and_then(|solids| World::new(self.settings, time.start, &initial, solids))
            .map_err(|error| error.at(self.shot.path.display()))?;
        drop(initial);

        let mut stats = Stats::default();
        let outcome = self.step(&mut world, &mut stats);
        let saved = stats.save(&self.shot.folder.stats());
        outcome.and(saved)?;
        world.summaries().for_each(|summary| (self.listener)(Event::Summary(&summary)));
        Ok(())
    }

    fn step(&self, world: &mut World, stats: &mut Stats) -> Result<()> {
        let time = &self.shot.scene.time;
        let mut save = |unsaved: Option<(u32, Frame)>| match unsaved {
            Some((number, frame)) => self.save(number, frame, stats),
            None => Ok(()),
        };
        let mut unsaved = None;
        for number in self.frames() {
            world.volumes = self.volumes(number)?;
            // Saving comes first, so that one thread frees the frame before it steps.
            let (saved, advanced) =
                rayon::join(|| save(unsaved.take()), || world.advance_to(time.of_frame(number)));
            saved?;
            advanced.map_err(|error| {
                error.at(format_args!("{}: frame {number}", self.shot.path.display()))
            })?;
            unsaved = Some((number, world.frame(time.speed / time.fps)));
        }
        for warning in world.warnings() {
            (self.listener)(Event::Warning(&format!("{}: {warning}", self.shot.path.display())));
        }
        save(unsaved)
    }

    fn save(&self, number: u32, mut frame: Frame, stats: &mut Stats) -> Result<()> {
        let Shot { scene, folder, .. } = self.shot;
        let time = scene.time.of_frame(number);
        if let Some(look) = &scene.exported_look {
            storage::add_emission(&mut frame.gas, look, time)?;
        }
        let export = self.settings.export;
        frame.gas.retain(|grid| export.keeps(&grid.name));
        let style = ply::Style { encoding: export.ply, ..ply::Style::default() };
        let clock =
            [("frame_rate", scene.time.fps), ("time", time), ("cache_format", CACHE_FORMAT)];
        let others = frame.volumes.iter_mut().map(|(name, grids)| (Sequence::Volume(name), grids));
        for (sequence, grids) in others.chain([(Sequence::Gas, &mut frame.gas)]) {
            for grid in grids.iter_mut() {
                storage::convert(grid, &export);
                grid.metadata
                    .extend(clock.map(|(name, value)| (name.into(), Metadata::Number(value))));
            }
            if !grids.is_empty() {
                store::write(&folder.file(sequence, number), |file| {
                    vdb::write(file, grids, export)
                })?;
            }
        }
        for points in &frame.points {
            let path = folder.file(Sequence::Points(&points.name), number);
            store::write(&path, |file| ply::write(file, points, style))?;
        }
        for surface in &frame.surfaces {
            let path = folder.file(Sequence::Points(&surface.name), number);
            store::write(&path, |file| ply::write_surface(file, surface, style))?;
        }
        stats.add_row(number, time, &frame.stats);
        // Rewriting it after every frame would be most of the work of a run that has no other files.
        if !(frame.gas.is_empty() && frame.points.is_empty() && frame.surfaces.is_empty()) {
            stats.save(&folder.stats())?;
        }
        self.report(number - self.frames().start() + 1);
        Ok(())
    }

    fn report(&self, done: u32) {
        let total = self.frames().count();
        (self.listener)(Event::Progress { stage: "simulate", done: done.into(), total });
    }
}

fn initial_grids(archive: &Archive, warn: impl Fn(&str)) -> Result<Vec<Grid>> {
    let found = INITIAL_GRIDS.iter().filter_map(|&(names, channels)| {
        let entry = names.iter().find_map(|name| inputs::find(archive, name).ok())?;
        Some(inputs::decode(entry, channels))
    });
    let grids = found.collect::<Result<Vec<Grid>>>()?;
    let names = archive.entries.iter().map(|entry| entry.name.as_str());
    let unused: Vec<&str> =
        names.filter(|&name| grids.iter().all(|grid| grid.name != name)).collect();
    let help = "only grids named density, temperature and vel (or velocity, or v) are read";
    if grids.is_empty() {
        return Err(Error::input(format!(
            "there is no grid to start from among [{}]\n  help: {help}",
            unused.join(", ")
        )));
    }
    for grid in grids.iter().filter(|grid| grid.name == "temperature") {
        let peaks = grid.channels[0]
            .iter()
            .map(|block| block.peak())
            .chain(grid.tiles.iter().map(|tile| tile.value[0]));
        if peaks.reduce(f32::max).is_some_and(|peak| f64::from(peak) < COLDEST) {
            warn(&format!(
                "ignoring temperature: it stays under {COLDEST}, so it is not in kelvin"
            ));
        }
    }
    if !unused.is_empty() {
        warn(&format!("ignoring {}: {help}", unused.join(", ")));
    }
    Ok(grids)
}
