//! A loaded scene, and the things that can be done with it.

use std::num::NonZeroUsize;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::claim::{Claim, Role};
use super::export::Exporter;
use super::keys::{self, Keys};
use super::limits::{self, Work};
use super::records::Records;
use super::render::Renderer;
use super::simulate::Simulator;
use super::status::{self, Status};
use super::{
    Analysis, Estimate, Event, Findings, Listener, analyze, clean, coverage, estimate, figure,
    movie,
};
use crate::error::{Error, Result};
use crate::scene::foreign::Up;
use crate::scene::picture::Picture;
use crate::scene::{Quality, Scene, picture_check};
use crate::store::Folder;

/// What the command line's shared flags set. Start from [`Options::default`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// Without it, `renders/<scene>`, with the quality appended unless it is final, and the name of the
    /// scene's directory in front if another scene has that folder.
    pub output: Option<PathBuf>,
    /// Clipped to the shot. Without it, the whole shot.
    pub frames: Option<RangeInclusive<u32>>,
    /// How much of the scene's detail to compute.
    pub quality: Quality,
    /// Without it, one for each processor. No file depends on it.
    pub threads: Option<NonZeroUsize>,
    /// Changes to the scene, each `key.path=TOML_VALUE`, applied in order.
    pub edits: Vec<String>,
    /// The left, the top, the width and the height of the only pixels to render, into `region/`.
    pub region: Option<[u32; 4]>,
    /// Redo finished work, and set aside what another scene or the user left in its way.
    pub force: bool,
}

/// A scene that has been read and validated, with the frames to make and the folder to fill.
///
/// Each action checks all the files that it will read, and the folder, before any long work.
/// It does only what is missing or stale there, so after any interruption it continues.
pub struct Shot {
    pub(super) path: PathBuf,
    pub(super) scene: Arc<Scene>,
    /// See [`keys::digest_of_scene`].
    pub(super) digest: String,
    pub(super) frames: RangeInclusive<u32>,
    pub(super) folder: Folder,
    /// The default folder from before the scene was renamed. The first command that writes moves it.
    former: Option<PathBuf>,
    pub(super) pool: Arc<ThreadPool>,
    pub(super) quality: Quality,
    pub(super) force: bool,
}

impl Shot {
    /// Reads the scene file and the meshes that it names.
    pub fn load(path: &Path, options: &Options) -> Result<Self> {
        let text = limits::read_scene(path)?;
        let pool = pool(options.threads)?;
        let mut scene = pool.install(|| Scene::parse(path, &text, &options.edits))?;
        if scene.simulation.is_none() && scene.picture.is_none() {
            return Err(Error::input(
                "there is nothing to do\n  help: add a [source.NAME], [liquid.NAME] or [solid.NAME] to simulate, or a [camera] to render",
            )
            .at(path.display()));
        }
        if let Some(picture) = &scene.picture {
            picture_check::validate(picture, &scene.time, &scene.document)?;
        }
        scene.warn_of_unused_figure_keys();
        scene.warn_of_unused_render_keys(options.quality);
        options.quality.apply(&mut scene)?;
        if options.region.is_some() && scene.picture.is_none() {
            scene.document.warn(&[], "--region is ignored, as there is no camera");
        }
        if let Some(picture) = &mut scene.picture {
            picture.render.region =
                options.region.map(|region| edges(region, picture)).transpose()?;
        }

        let name = path.file_stem().unwrap_or_default().to_owned();
        let root = options.output.clone().unwrap_or_default();
        let shot = Self {
            path: path.into(),
            frames: clip(options.frames.clone(), &scene)?,
            scene: Arc::new(scene),
            digest: keys::digest_of_scene(&text),
            folder: Folder::new(root, name, options.region.is_some(), options.force),
            former: None,
            pool: Arc::new(pool),
            quality: options.quality,
            force: options.force,
        };
        if options.output.is_some() {
            return Ok(shot);
        }
        let (root, former) = shot.pool.install(|| shot.default_folder());
        if !root.exists() && root != shot.plain_folder() {
            shot.scene.document.warn(
                &[],
                &format!(
                    "{} is another scene's, so this one gets {}",
                    shot.plain_folder().display(),
                    root.display()
                ),
            );
        }
        Ok(Self { former, ..shot.in_folder(root) })
    }

    fn over(&self, frames: RangeInclusive<u32>) -> Self {
        Self {
            path: self.path.clone(),
            scene: self.scene.clone(),
            digest: self.digest.clone(),
            frames,
            folder: self.folder.clone(),
            former: None,
            pool: self.pool.clone(),
            ..*self
        }
    }

    pub(super) fn in_folder(&self, root: PathBuf) -> Self {
        let Folder { scene, is_region, .. } = &self.folder;
        let folder = Folder::new(root, scene.clone(), *is_region, self.force);
        Self { folder, ..self.over(self.frames.clone()) }
    }

    /// The shot where its work lies, if that is still under the scene's former name.
    pub(super) fn before_renaming(&self) -> Option<Self> {
        let former =
            self.former.clone().filter(|former| former.exists() && !self.folder.root.exists());
        former.map(|former| self.in_folder(former))
    }

    /// Where the files go.
    pub fn folder(&self) -> &Path {
        &self.folder.root
    }

    /// Simulates if anything moves, exports, then renders and makes the movies if there is a camera.
    /// It ends with the scene's figures.
    pub fn run(&self, listener: impl Fn(Event) + Sync) -> Result<()> {
        limits::admit(self, Work::All)?;
        self.command(&listener, |listener| {
            figure::check(self)?;
            let simulator = Simulator::new(self, listener)?;
            self.move_former_folder(listener)?;
            let keys = Keys::new(self);
            let mut claim = Claim::new(self, Role::MaySimulate, self.planned_by_run(), listener)?;
            // These two read all the scene's files, which finished work has no need of.
            let (mut renderer, mut exporter) = (None, None);
            if self.force || !Status::of(&Records::read(self, &keys)?)?.is_done() {
                renderer = Renderer::new(self, listener)?;
                exporter =
                    self.scene.export.stage.then(|| Exporter::new(self, listener)).transpose()?;
            } else {
                listener(Event::Note("everything is done; --force does it again"));
            }
            claim.settle()?;
            renderer.iter().try_for_each(Renderer::prepare_folder)?;
            self.figures().take(1).try_for_each(|_| self.folder.prepare_figures())?;
            simulator.map(|simulator| simulator.run(&keys, claim.simulates_again())).transpose()?;

            let records = Records::read(self, &keys)?;
            let stage = coverage::stage(&records);
            if let Some(exporter) = exporter {
                self.export_current_frames(&exporter, &records, stage.clone(), listener)?;
            }
            if let Some(changes) = records.y_up_changes(stage)? {
                listener(Event::Warning(&format!(
                    "{}: this copy is stale ({changes})\n  help: run `flashpot export --up y` again",
                    self.folder.root.join("y-up").display()
                )));
            }
            renderer.iter().try_for_each(|renderer| renderer.run(&records))?;
            let pictures = records.pictures()?;
            movie::make(&records, listener)?;
            self.figures().try_for_each(|name| {
                records.figure(name, &pictures).unless_done(self.force, || {
                    let svg = figure::make(self, name, &mut || Ok(()), listener)?;
                    Ok(["csv", "png", "svg"].map(|extension| svg.with_extension(extension)).into())
                })
            })
        })
    }

    /// `asked` has read the files of the frames that were asked for, and no others.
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
            Exporter::new(&wider, listener)?.run(Up::Z)
        })
    }

    /// Writes `cache/` and `stats.csv`, from the shot's first frame to the last one asked for.
    pub fn simulate(&self, listener: impl Fn(Event) + Sync) -> Result<()> {
        limits::admit(self, Work::Simulation)?;
        self.command(&listener, |listener| {
            let help = "add a [source.NAME], [gas], [liquid.NAME] or [solid.NAME], or use `flashpot render`";
            let nothing = || self.lacks("there is nothing to simulate", help);
            let simulator = Simulator::new(self, listener)?.ok_or_else(nothing)?;
            let mut claim = Claim::new(self, Role::MaySimulate, self.planned_cache(), listener)?;
            claim.settle()?;
            simulator.run(&Keys::new(self), claim.simulates_again())
        })
    }

    /// Writes `exr/` and `png/`, from the cache if the scene has gas.
    pub fn render(&self, listener: impl Fn(Event) + Sync) -> Result<()> {
        limits::admit(self, Work::Picture)?;
        self.command(&listener, |listener| {
            let renderer = self.renderer(listener)?;
            let keys = Keys::new(self);
            let mut claim = Claim::new(self, Role::ReadsCache, self.planned_pictures(), listener)?;
            let records = Records::read(self, &keys)?;
            records.check_cache(self.force, listener)?;
            renderer.check_cache(&records)?;
            claim.settle()?;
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
            Records::read(self, &Keys::new(self))?.check_cache(self.force, listener)?;
            renderer.meter()?.ok_or_else(black)
        })
    }

    /// Writes the SVG, the PNG and the CSV of the scene's `[figure.NAME]` under `figures/`, from what
    /// is in the folder. Returns the path of the SVG.
    pub fn figure(&self, name: &str, listener: impl Fn(Event) + Sync) -> Result<PathBuf> {
        self.command(&listener, |listener| {
            let mut claim =
                Claim::new(self, Role::ReadsCache, self.planned_figure(name), listener)?;
            Records::read(self, &Keys::new(self))?.check_cache(true, listener)?;
            claim.settle_if_filled()?;
            figure::make(self, name, &mut || claim.settle(), listener)
        })
    }

    /// Writes `stage.usda` and `blender.py` from the cache, and for [`Up::Y`] also a turned copy of
    /// the stage and the cache under `y-up/`.
    pub fn export(&self, up: Up, listener: impl Fn(Event) + Sync) -> Result<()> {
        self.command(&listener, |listener| {
            let exporter = Exporter::new(self, listener)?;
            self.move_former_folder(listener)?;
            let turned = if up == Up::Y { self.planned_stage(up) } else { Vec::new() };
            let (keys, planned) = (Keys::new(self), [self.planned_stage(Up::Z), turned].concat());
            let mut claim = Claim::new(self, Role::ReadsCache, planned, listener)?;
            let records = Records::read(self, &keys)?;
            records.check_cache(self.force, listener)?;
            exporter.check_cache()?;
            claim.settle()?;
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
            figure::check(self)?;
            let simulator = Simulator::new(self, listener)?;
            let renderer = Renderer::new(self, listener)?;
            estimate::report(self, simulator.as_ref(), renderer.as_ref(), listener)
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
            analyze::run(self, analysis, &mut || claim.settle(), listener)
        })
    }

    /// Runs `work` on the shot's threads. Warnings of files that it reads or moves aside are reported
    /// before each event, and at the end.
    pub(super) fn command<T: Send>(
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

    pub(super) fn renderer<'a>(&'a self, listener: Listener<'a>) -> Result<Renderer<'a>> {
        let help = "add [camera] with a position, or use `flashpot simulate`";
        Renderer::new(self, listener)?
            .ok_or_else(|| self.lacks("there is no camera to render from", help))
    }

    /// The names of those that `run` makes. One of a frame beyond `--frames` waits for a longer run.
    pub(super) fn figures(&self) -> impl Iterator<Item = &String> {
        let figures = self.scene.figures.iter().filter(|(_, keys)| {
            !self.folder.is_region && keys.frame.is_none_or(|frame| frame.0 <= *self.frames.end())
        });
        figures.map(|(name, _)| name)
    }

    /// Where a file that the scene names lies.
    pub(super) fn beside(&self, file: &Path) -> PathBuf {
        self.path.with_file_name(file)
    }

    fn lacks(&self, problem: &str, help: &str) -> Error {
        Error::input(format!("{problem}\n  help: {help}")).at(self.path.display())
    }
}

pub(super) fn pool(threads: Option<NonZeroUsize>) -> Result<ThreadPool> {
    let pool = ThreadPoolBuilder::new().num_threads(threads.map_or(0, usize::from)).build();
    pool.map_err(|cause| {
        Error::failure(format!("cannot start threads: {cause}\n  help: lower --threads"))
    })
}

fn edges([left, top, width, height]: [u32; 4], picture: &Picture) -> Result<[u32; 4]> {
    let [across, down] = picture.render.size.map(|side| side.0);
    let (right, bottom) = (left.saturating_add(width), top.saturating_add(height));
    if width == 0 || height == 0 || right > across || bottom > down {
        return Err(Error::input(format!(
            "--region {left},{top},{width},{height} is not a part of the frame, which at this quality is {across} × {down}\n  help: give LEFT,TOP,WIDTH,HEIGHT in pixels from the top left corner"
        )));
    }
    Ok([left, top, right, bottom])
}

fn clip(wanted: Option<RangeInclusive<u32>>, scene: &Scene) -> Result<RangeInclusive<u32>> {
    let (first, last) = scene.time.frames().into_inner();
    let (from, to) = wanted.map_or((first, last), RangeInclusive::into_inner);
    let frames = from.max(first)..=to.min(last);
    if frames.is_empty() {
        return Err(scene.document.error(
            &["time", "frames"],
            &format!("--frames {from}-{to} has no frame of the shot"),
            &format!("choose from {first}-{last}, or lengthen the shot"),
        ));
    }
    Ok(frames)
}
