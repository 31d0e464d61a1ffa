//! The commands, as methods of `Shot`. Each validates its input, claims the folder and runs its
//! stages.

pub mod analyze;
mod claim;
mod clean;
pub mod farm;
mod figure;
pub mod inspect;
mod inspect_stage;
mod load;
mod planned;
pub mod starter;
mod status;
pub mod suggest;
pub mod wedge;

use std::ops::RangeInclusive;
use std::path::PathBuf;

use super::cache::coverage;
use super::cache::keys::Keys;
use super::cache::records::Records;
use super::preflight::estimate::{self, Estimate, RenderInputs};
use super::preflight::limits::{self, Work};
use super::shot::Shot;
use super::stages::render::Renderer;
use super::stages::simulate::Simulator;
use super::stages::{export, movie, retime, surface};
use crate::error::{Error, Result};
use crate::event::{Event, Listener};
use crate::export::Exporter;
use crate::scene::foreign::Up;
use analyze::{Analysis, Findings};
use claim::{Claim, Role};
use status::Status;

impl Shot {
    /// Simulates if anything moves, exports, then renders and makes the movies if there is a camera.
    /// It ends with the scene's figures.
    pub fn run(&self, listener: impl Fn(Event) + Sync) -> Result<()> {
        limits::admit(self, Work::All)?;
        self.command(&listener, |listener| {
            let simulator = Simulator::new(self, listener)?;
            figure::check(self, simulator.as_ref())?;
            self.move_former_folder(listener)?;
            let keys = Keys::new(self);
            let mut claim = Claim::new(self, Role::MaySimulate, self.planned_by_run(), listener)?;
            // Building these reads all the scene's files, so skip it if everything is up to date.
            let (mut renderer, mut exporter) = (None, None);
            if self.force || !Status::of(&Records::read(self, &keys)?)?.is_done() {
                renderer = Renderer::new(self, listener)?;
                exporter =
                    self.scene.export.stage.then(|| export::exporter(self, listener)).transpose()?;
            } else {
                listener(Event::Note("everything is done; --force does it again"));
            }
            claim.commit()?;
            renderer.iter().try_for_each(Renderer::prepare_folder)?;
            self.figures().take(1).try_for_each(|_| self.folder.prepare_figures())?;
            simulator.map(|simulator| simulator.run(&keys, claim.simulates_again())).transpose()?;

            let records = retime::run(Records::read(self, &keys)?, listener)?;
            retime::prune(self)?;
            surface::run(&records, self.surfaced_frames(), listener)?;
            let usd_frames = coverage::usd_frames(&records);
            if let Some(exporter) = exporter {
                self.export_current_frames(&exporter, &records, usd_frames.clone(), listener)?;
            }
            if let Some(changes) = records.y_up_changes(usd_frames)? {
                listener(Event::Warning(&format!(
                    "{}: this copy is stale ({changes})\n  help: run `flashpot export --up y` again",
                    self.folder.root.join("y-up").display()
                )));
            }
            renderer.iter().try_for_each(|renderer| renderer.run(&records))?;
            movie::make(&records, listener)?;
            if self.figures().next().is_none() {
                return Ok(());
            }
            let pictures = records.pictures()?;
            self.figures().try_for_each(|name| {
                records.figure(name, &pictures).unless_done(self.force, || {
                    let svg = figure::make(self, name, &mut || Ok(()), listener)?;
                    Ok(figure::EXTENSIONS.map(|extension| svg.with_extension(extension)).into())
                })
            })
        })
    }

    /// Exports `frames` unless that is up to date. `asked` has loaded only the requested frames, so
    /// a wider range needs a new exporter.
    fn export_current_frames(
        &self,
        asked: &Exporter,
        records: &Records,
        frames: RangeInclusive<u32>,
        listener: Listener,
    ) -> Result<()> {
        records.export(Up::Z, frames.clone()).unless_done(self.force, || {
            let wider = self.over(frames);
            if wider.frames == self.frames {
                return asked.run(Up::Z);
            }
            export::exporter(&wider, listener)?.run(Up::Z)
        })
    }

    /// Writes `cache/`, `stats.csv` and any `upres/`, from the shot's first frame to the last one asked
    /// for, and then any `retimed/` and `surface/`.
    pub fn simulate(&self, listener: impl Fn(Event) + Sync) -> Result<()> {
        limits::admit(self, Work::Simulation)?;
        self.command(&listener, |listener| {
            let help = "add a [source.NAME], [gas], [liquid.NAME] or [solid.NAME], or use `flashpot render`";
            let nothing = || self.lacks("there is nothing to simulate", help);
            let simulator = Simulator::new(self, listener)?.ok_or_else(nothing)?;
            let (keys, planned) = (Keys::new(self), self.planned_cache().chain(self.planned_retimed()));
            let planned = planned.chain(self.planned_surfaces());
            let mut claim = Claim::new(self, Role::MaySimulate, planned, listener)?;
            claim.commit()?;
            simulator.run(&keys, claim.simulates_again())?;
            if self.is_retimed || self.surfaced_liquids().next().is_some() {
                let records = retime::run(Records::read(self, &keys)?, listener)?;
surface::run(&records, self.surfaced_frames(), listener)?;
            }
            retime::prune(self)
        })
    }

    /// Writes `exr/` and `png/`, from the cache if the scene has gas.
    pub fn render(&self, listener: impl Fn(Event) + Sync) -> Result<()> {
        limits::admit(self, Work::Picture)?;
        self.command(&listener, |listener| {
            let renderer = self.renderer(listener)?;
            let keys = Keys::new(self);
            let planned = self.planned_retimed().chain(self.planned_pictures());
            let mut claim = Claim::new(self, Role::ReadsCache, planned, listener)?;
            let records = self.shown_cache(&keys, &mut claim, listener)?;
            renderer.check_cache(&records)?;
            claim.commit()?;
            renderer.prepare_folder()?;
            renderer.run(&records)
        })
    }

    /// The `develop.exposure` that suits the whole shot, in stops. It needs the cache, and writes nothing.
    pub fn meter(&self, listener: impl Fn(Event) + Sync) -> Result<f64> {
        if let Some(former) = self.before_renaming() {
            return former.meter(listener);
        }
        if self.folder.is_region {
            self.scene.document.warn(&[], "--region is ignored: the meter reads whole frames");
        }
        let black = || self.lacks("the picture is black", "add [sun], [sky] or a [light.NAME]");
        self.command(&listener, |listener| {
            let renderer = self.renderer(listener)?;
            let keys = Keys::new(self);
            let records = Records::read(self, &keys)?;
            records.check_cache(self.force, listener)?;
            retime::check_done(&records)?;
            renderer.meter()?.ok_or_else(black)
        })
    }

    /// Writes the SVG, PDF, PNG and CSV of the scene's `[figure.NAME]` under `figures/`, from what
    /// is in the folder. Returns the path of the SVG.
    pub fn figure(&self, name: &str, listener: impl Fn(Event) + Sync) -> Result<PathBuf> {
        self.command(&listener, |listener| {
            let mut claim =
                Claim::new(self, Role::ReadsCache, self.planned_figure(name), listener)?;
            Records::read(self, &Keys::new(self))?.check_cache(true, listener)?;
            claim.commit_if_filled()?;
            figure::make(self, name, &mut || claim.commit(), listener)
        })
    }

    /// Writes `stage.usda`, `blender.py` and any `surface/` from the cache, and for [`Up::Y`] also a turned copy of
    /// the stage and the cache under `y-up/`.
    pub fn export(&self, up: Up, listener: impl Fn(Event) + Sync) -> Result<()> {
        self.command(&listener, |listener| {
            let exporter = export::exporter(self, listener)?;
            self.move_former_folder(listener)?;
            let turned = if up == Up::Y { self.planned_usd(up) } else { Vec::new() };
            let (keys, planned) = (Keys::new(self), [self.planned_usd(Up::Z), turned].concat());
            let planned = self.planned_retimed().chain(self.planned_surfaces()).chain(planned);
            let mut claim = Claim::new(self, Role::ReadsCache, planned, listener)?;
            let records = self.shown_cache(&keys, &mut claim, listener)?;
            exporter.check_cache()?;
            claim.commit()?;
            surface::run(&records, self.frames.clone(), listener)?;
            let export =
                |up| records.export(up, self.frames.clone()).finish(&exporter.run(up)?).map(drop);
            export(Up::Z)?;
            if up == Up::Y { export(up) } else { Ok(()) }
        })
    }

    /// Checks the files that the scene names, writes nothing, and describes the work and its
    /// rough cost.
    pub fn check(&self, listener: impl Fn(Event) + Sync) -> Result<Estimate> {
        if let Some(former) = self.before_renaming() {
            return former.check(listener);
        }
        limits::admit(self, Work::All)?;
        self.command(&listener, |listener| {
            let simulator = Simulator::new(self, listener)?;
            figure::check(self, simulator.as_ref())?;
            let renderer = Renderer::new(self, listener)?;
            let simulation = simulator.as_ref().map(Simulator::inputs);
            let render = renderer.as_ref().map(|renderer| renderer as &dyn RenderInputs);
            estimate::report(self, simulation.as_ref(), render, listener)
        })
    }

    /// Describes what is done, what is stale and why, and writes nothing. The text is for people,
    /// and its wording may change.
    pub fn status(&self) -> Result<String> {
        self.pool.install(|| status::report(self.before_renaming().as_ref().unwrap_or(self)))
    }

    /// Deletes what is set aside under `previous/`, but no file that Flashpot did not write. The text is
    /// for people, and its wording may change.
    pub fn clean(&self, listener: impl Fn(Event) + Sync) -> Result<String> {
        self.command(&listener, |listener| clean::run(self, listener))
    }

    /// Analyzes each solid as it is held and loaded at the last frame, and writes its deformed
    /// shapes under `analysis/`.
    pub fn analyze(&self, analysis: Analysis, listener: impl Fn(Event) + Sync) -> Result<Findings> {
        limits::admit(self, Work::Simulation)?;
        self.command(&listener, |listener| {
            let mut claim =
                Claim::new(self, Role::ReadsCache, self.planned_analysis(analysis), listener)?;
            analyze::run(self, analysis, &mut || claim.commit())
        })
    }

    /// Checks a cache that an earlier command left, and retimes what needs it.
    fn shown_cache<'a>(
        &'a self,
        keys: &'a Keys<'a>,
        claim: &mut Claim,
        listener: Listener,
    ) -> Result<Records<'a>> {
        let records = Records::read(self, keys)?;
        records.check_cache(self.force, listener)?;
        if retime::has_work(&records) {
            retime::check_sources(self)?;
            claim.commit()?;
        }
        retime::run(records, listener)
    }

    /// Runs `work` on the shot's thread pool. Queued warnings about files are flushed before each
    /// event, and at the end.
    fn command<T: Send>(
        &self,
        listener: Listener,
        work: impl FnOnce(Listener) -> Result<T> + Send,
    ) -> Result<T> {
        let manifest = &self.folder.manifest;
        let report_warnings = || {
            for warning in [self.scene.document.take_warnings(), manifest.take_warnings()].concat()
            {
                listener(Event::Warning(&warning));
            }
        };
        let outcome = self.pool.install(|| {
            work(&|event| {
                report_warnings();
                listener(event);
            })
        });
        report_warnings();
        let closed = manifest.close();
        outcome.and_then(|value| closed.map(|()| value))
    }

    fn renderer<'a>(&'a self, listener: Listener<'a>) -> Result<Renderer<'a>> {
        let help = "add [camera] with a position, or use `flashpot simulate`";
        Renderer::new(self, listener)?
            .ok_or_else(|| self.lacks("there is no camera to render from", help))
    }

    fn lacks(&self, problem: &str, help: &str) -> Error {
        Error::input(format!("{problem}\n  help: {help}")).at(self.path.display())
    }
}
