//! A shot as jobs for a scheduler: simulate, render in pieces, then finish.
//!
//! A job is one of our own commands. Each does only what is missing, so it is safe to run again.

mod openjd;
mod slurm;
mod watch;

use std::io::Write;
use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};
use crate::event::Event;
use crate::pipeline::preflight::limits;
use crate::pipeline::shot::{Options, Shot};
use crate::pipeline::stages::render::Renderer;
use crate::pipeline::stages::simulate::Simulator;
use crate::store;

/// Slurm's default `MaxArraySize` allows 1001, and Open Job Description 1024.
const MOST_TASKS: usize = 1000;

/// What each job asks of the farm. Start from [`Farm::default`], which leaves all to the scheduler.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Farm {
    /// Path of `flashpot` on the farm's machines. The default is this program's path.
    pub program: Option<PathBuf>,
    /// Frames in each render task. The default is the fewest that keep a shot to 1000 tasks.
    pub frames_per_task: Option<NonZeroU32>,
    /// The longest that a job may run.
    pub seconds: Option<NonZeroU64>,
    /// The memory of each job.
    pub mebibytes: Option<NonZeroU64>,
    /// The Slurm partition. Other schedulers ignore it.
    pub partition: Option<String>,
}

/// Who is to run the jobs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Scheduler {
    /// Any scheduler that reads the Open Job Description template.
    OpenJd,
    /// Slurm, once the user runs the script that submits them.
    Slurm,
    /// Slurm, now.
    SlurmSubmit,
    /// Slurm, now, and this process waits for the end. A job that fails is an error.
    SlurmWait,
}

impl Farm {
    /// Checks the scene and writes its jobs under `farm/` in the output folder. Returns the path of
    /// the template, or of the script that submits them.
    pub fn send(
        &self,
        scene: &Path,
        options: &Options,
        scheduler: Scheduler,
        listener: impl Fn(Event) + Sync,
    ) -> Result<PathBuf> {
        let shot = Shot::load(scene, options)?;
        // This machine's memory says nothing of the farm's.
        let memory = self.mebibytes.map_or(u64::MAX, |size| size.get().saturating_mul(1 << 20));
        limits::admit_within(&shot, limits::Work::All, memory)?;
        let plan = Plan::new(self, &shot, options)?;
        let script = shot.command(&listener, |listener| {
            Simulator::new(&shot, listener)?;
            Renderer::new(&shot, listener)?;
            let files = match scheduler {
                Scheduler::OpenJd => vec![openjd::template(&plan)?],
                _ => slurm::scripts(&plan, listener)?,
            };
            let paths: Vec<PathBuf> =
                files.iter().map(|(name, _)| plan.directory.join(name)).collect();
            shot.claim_for_jobs(paths.clone(), listener)?;
            store::prepare(&plan.directory)?;
            for (path, (_, text)) in paths.iter().zip(&files) {
                shot.folder.write(path, |file| {
                    file.write_all(text.as_bytes()).map_err(Error::unwritable)
                })?;
            }
            Ok(paths[paths.len() - 1].clone())
        })?;
        if scheduler == Scheduler::OpenJd {
            return Ok(script);
        }
        store::prepare(&plan.directory.join("logs"))?;
        if scheduler != Scheduler::Slurm {
            let jobs = slurm::submit(&plan, &script)?;
            for (step, id) in &jobs {
                listener(Event::Summary(&format!("{}: job {id}", step.name())));
            }
            if scheduler == Scheduler::SlurmWait {
                watch::wait(&plan, &jobs, &listener)?;
            }
        }
        Ok(script)
    }
}

/// A file's name under `farm/`, and its text.
type JobFile = (String, String);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Step {
    Simulate,
    Render,
    /// The export, the movies and the figures.
    Finish,
}

impl Step {
    fn name(self) -> &'static str {
        ["simulate", "render", "finish"][self as usize]
    }

    fn command(self) -> &'static str {
        if self == Self::Finish { "run" } else { self.name() }
    }
}

struct Plan<'a> {
    farm: &'a Farm,
    /// The job's name, reduced to characters that no scheduler treats as markup.
    name: String,
    /// These three are absolute, as a job starts in some other folder.
    program: String,
    scene: String,
    output: String,
    /// The user's other flags, one argument each. `--force` is left out: it would make a job unsafe
    /// to rerun.
    flags: Vec<String>,
    threads: Option<NonZeroUsize>,
    /// Each step waits for the one before it.
    steps: Vec<Step>,
    frames: RangeInclusive<u32>,
    frames_per_task: u32,
    directory: PathBuf,
}

impl<'a> Plan<'a> {
    fn new(farm: &'a Farm, shot: &Shot, options: &Options) -> Result<Self> {
        let mut flags = vec![format!("--quality={}", options.quality)];
        flags.extend(options.threads.map(|threads| format!("--threads={threads}")));
        flags.extend(options.region.map(|[x, y, w, h]| format!("--region={x},{y},{w},{h}")));
        flags.extend(options.edits.iter().map(|edit| format!("--set={edit}")));
        let steps = [
            shot.scene.simulation.is_some().then_some(Step::Simulate),
            shot.scene.picture.is_some().then_some(Step::Render),
            Some(Step::Finish),
        ];
        let program = match &farm.program {
            // A bare name is for each machine's PATH.
            Some(name) if name.parent() == Some("".as_ref()) => name.display().to_string(),
            Some(path) => absolute(path)?,
            None => absolute(&std::env::current_exe().map_err(|cause| {
                Error::failure(format!("cannot find this program: {cause}\n  help: give --program"))
            })?)?,
        };
        let name = shot.folder.scene.to_string_lossy();
        let plain = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '-' };
        let fewest = shot.frames.clone().count().div_ceil(MOST_TASKS) as u32;
        Ok(Self {
            farm,
            name: name.chars().take(60).map(plain).collect(),
            program,
            scene: absolute(&shot.path)?,
            output: absolute(shot.folder())?,
            flags,
            threads: options.threads,
            steps: steps.into_iter().flatten().collect(),
            frames: shot.frames.clone(),
            frames_per_task: farm.frames_per_task.map_or(fewest, NonZeroU32::get),
            directory: shot.folder().join("farm"),
        })
    }

    /// The frames of each render task.
    fn tasks(&self) -> Vec<RangeInclusive<u32>> {
        let (size, last) = (self.frames_per_task, *self.frames.end());
        let firsts = self.frames.clone().step_by(size as usize);
        firsts.map(|first| first..=first.saturating_add(size - 1).min(last)).collect()
    }
}

/// Formats a range as `--frames` takes it.
fn span(frames: &RangeInclusive<u32>) -> String {
    format!("{}-{}", frames.start(), frames.end())
}

fn absolute(path: &Path) -> Result<String> {
    let whole = std::path::absolute(path).map_err(|cause| Error::unreadable(path, &cause))?;
    whole.to_str().map(String::from).ok_or_else(|| {
        Error::input("a job file cannot hold this path\n  help: give it a name in UTF-8")
            .at(whole.display())
    })
}
