//! The flags of `farm`.

use std::num::{NonZeroU32, NonZeroU64};
use std::path::PathBuf;

use clap::{Args, Subcommand};
use flashpot::{Error, Event, Farm, Scheduler};

use super::arguments::SceneArguments;

#[derive(Subcommand)]
pub enum FarmCommand {
    /// Write Slurm jobs under farm/: a simulation, an array of renders, then the movies and the export
    Slurm {
        #[command(flatten)]
        job: JobArguments,
        /// Where the jobs run [default: the cluster's]
        #[arg(long, value_name = "NAME", help_heading = "Farm")]
        partition: Option<String>,
        /// Submit them
        #[arg(long, help_heading = "Farm")]
        submit: bool,
        /// Submit them, wait for their end, and report those that fail
        #[arg(long, help_heading = "Farm")]
        wait: bool,
    },
    /// Write the same steps as an Open Job Description template, farm/template.json
    Openjd(JobArguments),
}

#[derive(Args)]
pub struct JobArguments {
    #[command(flatten)]
    scene: SceneArguments,
    /// Frames that one render task makes [default: 1, or more for over 1000 frames]
    #[arg(long, value_name = "N", help_heading = "Farm")]
    frames_per_task: Option<NonZeroU32>,
    /// The longest that a job may run, as Slurm writes it: 90, 1:30:00 or 2-12 [default: the farm's]
    #[arg(long, value_parser = seconds, help_heading = "Farm")]
    time: Option<NonZeroU64>,
    /// The memory of each job, such as 800M or 16G [default: the farm's]
    #[arg(long, visible_alias = "mem", value_name = "SIZE", value_parser = mebibytes, help_heading = "Farm")]
    memory: Option<NonZeroU64>,
    /// Where the farm's machines find flashpot [default: where this one is]
    #[arg(long, value_name = "PATH", help_heading = "Farm")]
    program: Option<PathBuf>,
}

impl FarmCommand {
    pub fn send(self, listener: impl Fn(Event) + Sync) -> Result<PathBuf, Error> {
        let (job, partition, scheduler) = match self {
            Self::Openjd(job) => (job, None, Scheduler::OpenJd),
            Self::Slurm { job, partition, wait: true, .. } => {
                (job, partition, Scheduler::SlurmWait)
            }
            Self::Slurm { job, partition, submit: true, .. } => {
                (job, partition, Scheduler::SlurmSubmit)
            }
            Self::Slurm { job, partition, .. } => (job, partition, Scheduler::Slurm),
        };
        let mut farm = Farm::default();
        (farm.program, farm.partition) = (job.program, partition);
        (farm.frames_per_task, farm.seconds, farm.mebibytes) =
            (job.frames_per_task, job.time, job.memory);
        farm.send(&job.scene.scene.clone(), &job.scene.options(), scheduler, listener)
    }
}

/// The six forms of `sbatch --time`.
fn seconds(text: &str) -> Result<NonZeroU64, &'static str> {
    let units: &[u64] = match (text.find('-'), text.matches(':').count()) {
        (None, 0 | 1) => &[60, 1],
        (None, _) => &[3600, 60, 1],
        (Some(_), _) => &[86_400, 3600, 60, 1],
    };
    let parts = text.replacen('-', ":", 1);
    let terms = parts
        .split(':')
        .enumerate()
        .map(|(at, part)| Some(u64::from(part.parse::<u32>().ok()?) * units.get(at)?));
    terms.sum::<Option<u64>>().and_then(NonZeroU64::new).ok_or(
        "write minutes, hours:minutes:seconds or days-hours, above 0, such as 90, 1:30:00 or 2-12",
    )
}

/// As for `sbatch --mem`, the units are powers of 1024, and mebibytes if there is none.
fn mebibytes(text: &str) -> Result<NonZeroU64, &'static str> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let unit = match text[number.len()..].to_uppercase().trim_end_matches(['B', 'I']) {
        "" | "M" => 1.0,
        "G" => 1024.0,
        "T" => 1024.0 * 1024.0,
        _ => f64::NAN,
    };
    let size = number.trim().parse::<f64>().ok().map(|number| (number * unit).ceil());
    size.filter(|size| *size < 1e9)
        .and_then(|size| NonZeroU64::new(size as u64))
        .ok_or("write a size above 0, such as 800M or 16G")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_and_sizes_mean_what_they_do_to_slurm() {
        let times =
            ["90", "2:30", "1:30:00", "2-12", "1-0:30", "1-0:0:5", "0", "1:2:3:4", "-5", "1h"];
        assert_eq!(
            times.map(|text| seconds(text).map_or(0, u64::from)),
            [5400, 150, 5400, 216_000, 88_200, 86_405, 0, 0, 0, 0]
        );
        let sizes = ["800", "800M", "16g", "1.5 GiB", "1TB", "0", "-1G", "16X", "G", "1e30G"];
        assert_eq!(
            sizes.map(|text| mebibytes(text).map_or(0, u64::from)),
            [800, 800, 16_384, 1536, 1 << 20, 0, 0, 0, 0, 0]
        );
    }
}
