//! The simulate stage: steps the world, and writes each frame while the next is computed.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::save_timer::SaveTimer;
use super::storage;
use crate::error::{Error, Result};
use crate::event::{Event, Listener};
use crate::formats::ply;
use crate::formats::vdb::{self, Archive};
use crate::frame::{Frame, Grid, Metadata};
use crate::par;
use crate::pipeline::assets::feeds::SourceFiles;
use crate::pipeline::assets::foreign::{self, Reading};
use crate::pipeline::assets::{animation, inputs, pictures, solids};
use crate::pipeline::cache::archiving;
use crate::pipeline::cache::keys::Keys;
use crate::pipeline::memory;
use crate::pipeline::preflight::estimate::SimulationInputs;
use crate::pipeline::preflight::liquids::{self, Workload};
use crate::pipeline::preflight::{placement, rates};
use crate::pipeline::shot::Shot;
use crate::scene::simulation::{COLDEST, Simulation};
use crate::sim::balloon::Fleet;
use crate::sim::solid::{Model, Solids, SweptSurface};
use crate::sim::{World, ledger};
use crate::store::{Bake, BakeKind, Checkpoints, DefaultOrder, Ending, Sequence};

/// Raised when the names, units or meaning of the cache's grids change.
const CACHE_FORMAT: f64 = 1.0;

/// Above this fraction of the memory limit the next frame may not fit, so every frame gets a
/// checkpoint.
pub(super) const HIGH_MEMORY_USE: f64 = 0.6;
/// After this much run time the work is worth an fsync on each save.
pub(super) const FSYNC_AFTER: Duration = Duration::from_secs(60);

/// The grids that `gas.initial` may supply: the accepted names of each, and its channel count.
const INITIAL_GRIDS: [(&[&str], usize); 3] =
    [(&["density"], 1), (&["temperature"], 1), (&["vel", "velocity", "v"], 3)];

pub struct Simulator<'a> {
    pub(super) shot: &'a Shot,
    pub(super) settings: &'a Simulation,
    initial: Vec<Grid>,
    liquids: Vec<Workload>,
    solids: Vec<Model>,
    pub(super) listener: Listener<'a>,
    /// Whether `initial` and `solids` have gone into a world.
    is_spent: bool,
    /// What `solids` were meshed with.
    default_order: DefaultOrder,
}

impl<'a> Simulator<'a> {
    /// Reads `gas.initial` and counts the liquids' particles. `None` if the scene has nothing to simulate.
    pub fn new(shot: &'a Shot, listener: Listener<'a>) -> Result<Option<Self>> {
        let (shot, time) = (shot.unretimed(), shot.scene.time.of_cache());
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
        shot.scene.sounding_note.iter().for_each(|note| listener(Event::Note(note)));
        animation::verify(
            settings.deforming(),
            time.first_simulated().max(0) as u32..=*shot.frames.end(),
            false,
        )?;
        SourceFiles::all(shot).iter().try_for_each(SourceFiles::verify)?;
        let default_order = archiving::default_order(shot);
        let solids = solids::models(shot, default_order)?;
        let surfaces =
            par::map(solids.len(), |at| SweptSurface::at_start(&solids[at], time.origin()));
        placement::check(&shot.scene, settings, (&solids, &surfaces), listener)?;
        let liquids =
            liquids::survey(&shot.scene, settings, (&surfaces, *shot.frames.end()), listener)?;
        let fleet = settings.balloons.as_ref().map(|setup| Fleet::new(setup, time.origin()));
        for (name, warning) in fleet.iter().flat_map(Fleet::warnings) {
            let place = shot.scene.document.place(&["balloon", name]);
            listener(Event::Warning(&format!("{place}: {warning}")));
        }
        let simulator = Self {
            shot,
            settings,
            initial,
            liquids,
            solids,
            listener,
            is_spent: false,
            default_order,
        };
        if settings.bursts.is_some() {
            pictures::read_all(shot)?;
            simulator.frames().try_for_each(|frame| simulator.volumes(frame).map(drop))?;
        }
        Ok(Some(simulator))
    }

    /// The density grids of each `[volume.NAME]`. They are read only if there are photons to
    /// scatter in them.
    pub(super) fn volumes(&self, frame: u32) -> Result<Vec<Vec<Grid>>> {
        let volumes = self.settings.bursts.iter().flat_map(|setup| &setup.volumes);
        let grids = volumes.map(|volume| {
            let pieces = foreign::volume(self.shot, volume, frame, Reading::Density)?;
            Ok(pieces.into_iter().map(|piece| piece.density).collect())
        });
        grids.collect()
    }

    pub fn inputs(&self) -> SimulationInputs<'_> {
        let Self { settings, initial, liquids, solids, .. } = self;
        SimulationInputs { settings, frames: self.frames(), initial, liquids, solids }
    }

    /// The columns that `stats.csv` will have, from a world that takes no step.
    pub fn columns(&self) -> Result<Vec<String>> {
        let (time, settings) = (self.shot.time(), self.settings);
        let (start, step) = (time.origin(), time.speed / time.fps);
        let world =
            Solids::new(solids::models(self.shot, self.default_order)?, settings, start, step)
                .and_then(|solids| World::new(settings, start, &[], solids))
                .map_err(|error| error.at(self.shot.path.display()))?;
        let names = world.frame(step).stats.into_iter().map(|(name, _)| name);
        Ok(["frame".into(), "time".into()].into_iter().chain(names).collect())
    }

    /// The frames to simulate. They start at the shot's first, as each depends on the one before.
    pub(super) fn frames(&self) -> RangeInclusive<u32> {
        *self.shot.scene.time.frames().start()..=*self.shot.frames.end()
    }

    /// The frames to step through, with those of the pre-roll.
    pub(super) fn steps(&self) -> RangeInclusive<i64> {
        self.shot.time().first_simulated()..=i64::from(*self.shot.frames.end())
    }

    /// The frame whose imported files a step reads. The pre-roll holds the first one's.
    pub(super) fn frame_of_step(&self, step: i64) -> u32 {
        step.max(i64::from(*self.frames().start())) as u32
    }

    /// For messages.
    pub(super) fn name_of_step(&self, step: i64) -> String {
        let time = self.shot.time();
        match step < i64::from(*time.frames().start()) {
            true => format!("the pre-roll at {:.3} s", time.of_simulated(step)),
            false => format!("frame {step}"),
        }
    }

    /// Says so if a stage that goes on from `step` has some of the pre-roll to do.
    pub(super) fn note_preroll(&self, stage: &str, step: i64) {
        let left = i64::from(*self.frames().start()) - step;
        if left > 0 {
            (self.listener)(Event::Note(&format!("{stage}: {left} frames of pre-roll come first")));
        }
    }

    /// Simulates the frames that are missing or damaged, from the nearest checkpoints, and then makes
    /// their up-res. `again` redoes them all.
    pub fn run(mut self, keys: &Keys, again: bool) -> Result<()> {
        let (shot, last) = (self.shot, *self.shot.frames.end());
        let mut bake =
            archiving::select_bake(shot, keys, (BakeKind::Simulation, again), self.listener)?;
        if shot.scene.upres.is_none() {
            archiving::retire_upres(shot, self.listener)?;
        }
        shot.folder.prepare(Sequence::Gas)?;
        if std::mem::replace(&mut self.default_order, bake.default_order) != bake.default_order {
            self.solids = solids::models(shot, bake.default_order)?;
            shot.scene.document.take_warnings();
        }
        let missing = bake.audit(self.frames());
        let mut checkpoints = Checkpoints::of(&bake);
        let mut writer = BakeWriter {
            bake,
            save_timer: SaveTimer::default(),
            began: Instant::now(),
            resumed: false,
            is_ledger_off: false,
        };
        if let Some(frame) = missing.iter().find(|&&frame| writer.bake.is_damaged(frame)) {
            self.warn(&format!(
                "frame {frame} of the cache is damaged or deleted, and is made again"
            ));
        }
        let outcome = if missing.is_empty() {
            (self.listener)(Event::Note("simulate: every frame is done"));
            Ok(())
        } else {
            self.note_stored_elements();
            writer.bake.inputs.extend(keys.simulation_inputs(self.frames()));
            self.world().and_then(|world| self.step(world, &missing, &mut checkpoints, &mut writer))
        };
        if outcome.is_ok() {
            writer.bake.set_forced(false);
        }
        let saved = writer.record(shot);
        outcome.and(saved)?;
        checkpoints.finish()?;
        archiving::prune_archived(shot, &writer.bake, self.listener)?;
        if let Some(ending) = writer.bake.ending.as_ref().filter(|ending| ending.frame == last) {
            ending.warnings.iter().for_each(|warning| self.warn(warning));
            ending.summaries.iter().for_each(|summary| (self.listener)(Event::Summary(summary)));
        }
        if shot.scene.upres.is_none() && shot.scene.document.values.contains_key("upres") {
            (self.listener)(Event::Note("upres: a draft leaves it out; --quality preview has it"));
        }
        shot.scene.upres.iter().try_for_each(|upres| self.upres(upres, (keys, again), &writer.bake))
    }

    /// At the start of the pre-roll.
    pub(super) fn world(&mut self) -> Result<World> {
        if std::mem::replace(&mut self.is_spent, true) {
            // Any warnings have been given.
            let again = Simulator::new(self.shot, &|_| ())?.expect("the scene has a simulation");
            (self.initial, self.solids) = (again.initial, again.solids);
            self.shot.scene.document.take_warnings();
        }
        let time = self.shot.time();
        let (initial, models) =
            (std::mem::take(&mut self.initial), std::mem::take(&mut self.solids));
        let mut world = Solids::new(models, self.settings, time.origin(), time.speed / time.fps)
            .and_then(|solids| World::new(self.settings, time.origin(), &initial, solids))
            .map_err(|error| error.at(self.shot.path.display()))?;
        if let Some(gas) = &self.settings.gas {
            world.limit_memory(memory::budget() as f64 / rates::voxel(gas).memory);
        }
        for files in SourceFiles::all(self.shot) {
            world.feed(&files.name.clone(), files.into_feed());
        }
        Ok(world)
    }

    /// Says which solids the stored simulation has in other elements than a new one would.
    fn note_stored_elements(&self) {
        let is_kept = |model: &&Model| {
            model.tets.width == 4 && self.settings.solids[&model.name].order.is_none()
        };
        for model in self.solids.iter().filter(is_kept) {
            (self.listener)(Event::Note(&format!(
                "simulate: solid.{} keeps the linear elements of the stored simulation\n  help: --force simulates the shot anew with quadratic ones, which bend as they should",
                model.name
            )));
        }
    }

    fn step(
        &self,
        mut world: World,
        missing: &[u32],
        checkpoints: &mut Checkpoints,
        writer: &mut BakeWriter,
    ) -> Result<()> {
        let (time, (mut next, last)) = (self.shot.time(), self.steps().into_inner());
        let (mut unsaved, mut save_timer, mut start) = (None, SaveTimer::default(), None);
        let end = i64::from(missing[missing.len() - 1]) + 1;
        for &written in missing {
            let wanted = i64::from(written);
            let warn = |warning: &str| (self.listener)(Event::Warning(warning));
            if let Some((frame, format)) = checkpoints.load(next..=wanted, &mut world, warn)? {
                (self.listener)(Event::Note(&format!(
                    "simulate: continuing from the checkpoint of {}",
                    self.name_of_step(frame)
                )));
                if let Some(note) = world.migration_note(format) {
                    (self.listener)(Event::Note(&format!("simulate: {note}")));
                }
                (next, writer.resumed) = (frame + 1, true);
            }
            let report = |start: i64, next: i64| {
                let (done, total) = (next - start, end - start);
                (self.listener)(Event::Progress {
                    stage: "simulate",
                    done: done as f64,
                    total: total as usize,
                });
            };
            let start = *start.get_or_insert_with(|| {
                self.note_preroll("simulate", next);
                report(next.min(wanted), next.min(wanted));
                next.min(wanted)
            });
            for number in next..=wanted {
                world.volumes = self.volumes(self.frame_of_step(number))?;
                // Save first, so that a single thread frees the last frame's memory before it
                // steps.
                let (saved, advanced) = rayon::join(
                    || self.save(unsaved.take(), writer),
                    || world.advance_to(time.of_simulated(number)),
                );
                saved?;
                advanced.map_err(|error| {
                    error.at(format_args!(
                        "{}: {}",
                        self.shot.path.display(),
                        self.name_of_step(number)
                    ))
                })?;
                // Always checkpoint the last two frames, so that a finished folder does not depend
                // on timing.
                if number + 1 >= last
                    || save_timer.is_due()
                    || world.memory_share() > HIGH_MEMORY_USE
                {
                    save_timer.time(|| {
                        writer.record(self.shot)?;
                        checkpoints.save(number, &mut world, writer.is_durable())
                    })?;
                }
                report(start, number + 1);
            }
            report(start, wanted + 1);
            self.save(unsaved.take(), writer)?;
            (next, unsaved) = (wanted + 1, Some((written, world.frame(time.speed / time.fps))));
        }
        let (is_whole, last) = (next > last, *self.frames().end());
        if is_whole && writer.bake.ending.as_ref().is_none_or(|ending| ending.frame < last) {
            let (warnings, summaries) = (world.warnings().collect(), world.summaries().collect());
            writer.bake.ending = Some(Ending { frame: last, warnings, summaries });
        }
        drop(world);
        self.save(unsaved, writer)
    }

    fn save(&self, unsaved: Option<(u32, Frame)>, writer: &mut BakeWriter) -> Result<()> {
        let Some((number, mut frame)) = unsaved else { return Ok(()) };
        let time = self.shot.time().of_frame(number);
        if let Some(problem) = ledger::imbalance(&frame.stats).filter(|_| !writer.is_ledger_off) {
            writer.is_ledger_off = true;
            self.warn(&format!("frame {number}: {problem}"));
        }
        let files = self.write(number, &mut frame)?;
        writer.bake.add((number, time), &frame.stats, (&files, &self.shot.folder.manifest))?;
        if writer.save_timer.is_due() { writer.record(self.shot) } else { Ok(()) }
    }

    /// Writes one frame's VDB and PLY files, and returns their paths.
    fn write(&self, number: u32, frame: &mut Frame) -> Result<Vec<PathBuf>> {
        let (folder, mut files) = (&self.shot.folder, Vec::new());
        for (name, grids) in std::mem::take(&mut frame.volumes) {
            files.extend(self.write_grids(Sequence::Volume(&name), number, grids)?);
        }
        files.extend(self.write_gas(Sequence::Gas, number, std::mem::take(&mut frame.gas))?);
        let mut file = |sequence| {
            files.push(folder.file(sequence, number));
            folder.file(sequence, number)
        };
        let style = ply::Style { encoding: self.settings.export.ply, ..ply::Style::default() };
        for points in &frame.points {
            folder.write(&file(Sequence::Points(&points.name)), |out| {
                ply::write(out, points, style)
            })?;
        }
        for surface in &frame.surfaces {
            let path = file(Sequence::Points(&surface.name));
            folder.write(&path, |out| ply::write_surface(out, surface, style))?;
        }
        Ok(files)
    }

    /// Writes those of the gas's grids that `[export]` asks for.
    pub(super) fn write_gas(
        &self,
        sequence: Sequence,
        number: u32,
        mut grids: Vec<Grid>,
    ) -> Result<Option<PathBuf>> {
        if let Some(look) = &self.shot.scene.exported_look {
            storage::add_emission(&mut grids, look, self.shot.time().of_frame(number))?;
        }
        grids.retain(|grid| self.settings.export.keeps(&grid.name));
        self.write_grids(sequence, number, grids)
    }

    /// Returns the file's path, unless there are no grids.
    fn write_grids(
        &self,
        sequence: Sequence,
        number: u32,
        mut grids: Vec<Grid>,
    ) -> Result<Option<PathBuf>> {
        let (folder, export) = (&self.shot.folder, self.settings.export);
        let (fps, time) = (self.shot.time().fps, self.shot.time().of_frame(number));
        let clock = [("frame_rate", fps), ("time", time), ("cache_format", CACHE_FORMAT)];
        for grid in &mut grids {
            storage::convert(grid, &export);
            grid.metadata.extend(clock.map(|(name, value)| (name.into(), Metadata::Number(value))));
        }
        let path = Some(folder.file(sequence, number)).filter(|_| !grids.is_empty());
        path.iter()
            .try_for_each(|path| folder.write(path, |out| vdb::write(out, &grids, export)))?;
        Ok(path)
    }

    pub(super) fn warn(&self, warning: &str) {
        (self.listener)(Event::Warning(&format!("{}: {warning}", self.shot.path.display())));
    }
}

/// The bake's record, saved on a timer. Rewriting it after every frame would dominate a run that
/// writes little else.
struct BakeWriter {
    bake: Bake,
    save_timer: SaveTimer,
    began: Instant,
    resumed: bool,
    /// Whether that has been reported.
    is_ledger_off: bool,
}

impl BakeWriter {
    fn record(&mut self, shot: &Shot) -> Result<()> {
        let (last, durable) = (*shot.time().frames().end(), self.is_durable());
        self.save_timer.time(|| self.bake.save(&shot.folder.manifest, last, durable))
    }

    fn is_durable(&self) -> bool {
        self.resumed || self.began.elapsed() > FSYNC_AFTER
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
