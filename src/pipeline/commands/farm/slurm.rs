//! The jobs as scripts for Slurm's `sbatch`.
//!
//! No path is in an `#SBATCH` line, which has a quoting of its own.

use std::path::Path;
use std::process::Command;

use super::{JobFile, Plan, Step, span};
use crate::error::{Error, Result};
use crate::event::{Event, Listener};

const SUBMIT: &str = r#"#!/bin/sh
# Submits the jobs, each to wait for the one before. Run it again to do whatever is missing.
set -eu
submitted= after=
submit() {
    # SBATCH_* variables override a script's #SBATCH lines, and flags override both. So what a
    # script asks for is given again as flags.
    flags=
    while read -r word flag rest; do
        case "$word $flag" in
        '#SBATCH --'*[!-=.,:%_[:alnum:]]*) ;;
        '#SBATCH --'*=* | '#SBATCH --exclusive' | '#SBATCH --requeue') flags="$flags $flag" ;;
        esac
    done <"$3"
    if ! job=$(sbatch --parsable $flags $after "$@"); then
        [ -z "$submitted" ] || scancel $submitted
        exit 1
    fi
    job=${job%%;*}
    echo "$job"
    submitted="$submitted $job"
    after="--dependency=afterok:$job --kill-on-invalid-dep=yes"
}
"#;

/// Slurm's default `MaxArraySize`.
const USUAL_ARRAY_SIZE: usize = 1001;

/// A script for each step, and last `submit.sh`, which submits them.
pub fn scripts(plan: &Plan, listener: Listener) -> Result<Vec<JobFile>> {
    let is_name = |name: &str| {
        !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_.,".contains(c))
    };
    if let Some(name) = plan.farm.partition.as_deref().filter(|name| !is_name(name)) {
        return Err(Error::input(format!(
            "--partition {name:?} is not the name of a partition\n  help: `sinfo` lists them; join several with commas"
        )));
    }
    let directory = format!("{}/farm", plan.output);
    if directory.contains('\\') {
        let message = "Slurm cannot write logs to a path with a backslash\n  help: choose another folder with -o";
        return Err(Error::input(message).at(&plan.output));
    }
    let tasks = plan.tasks().len();
    if tasks > USUAL_ARRAY_SIZE && plan.steps.contains(&Step::Render) {
        listener(Event::Warning(&format!(
            "--frames-per-task {} makes {tasks} tasks, and Slurm takes {USUAL_ARRAY_SIZE} unless its MaxArraySize is raised\n  help: use --frames-per-task {}, or leave it out",
            plan.frames_per_task,
            plan.frames.clone().count().div_ceil(USUAL_ARRAY_SIZE)
        )));
    }
    let (mut submit, mut files) = (SUBMIT.to_owned(), Vec::new());
    for &step in &plan.steps {
        let name = format!("{}.sh", step.name());
        // Slurm expands `%` anywhere in a log's path, even in the working directory's part.
        let log = format!("--output={}/{}", directory.replace('%', "%%"), log(step, "%a"));
        let start = format!("--chdir={directory}");
        submit += &line(["submit", &start, &log, &format!("{directory}/{name}")])?;
        submit.push('\n');
        files.push((name, job(plan, step)?));
    }
    files.push(("submit.sh".into(), submit));
    Ok(files)
}

fn line<'a>(words: impl IntoIterator<Item = &'a str>) -> Result<String> {
    shlex::try_join(words)
        .map_err(|cause| Error::input(format!("{cause}\n  help: remove it from the flags")))
}

/// A job's log file, relative to the scripts' folder.
pub fn log(step: Step, task: &str) -> String {
    match step {
        Step::Render => format!("logs/render-{task}.log"),
        _ => format!("logs/{}.log", step.name()),
    }
}

fn job(plan: &Plan, step: Step) -> Result<String> {
    let (farm, is_array) = (plan.farm, step == Step::Render);
    let requests = [
        Some(format!("job-name={}-{}", plan.name, step.name())),
        is_array.then(|| format!("array=0-{}", plan.tasks().len() - 1)),
        Some("nodes=1".into()),
        Some(plan.threads.map_or("exclusive".into(), |count| format!("cpus-per-task={count}"))),
        farm.partition.as_ref().map(|name| format!("partition={name}")),
        farm.seconds.map(|seconds| format!("time={}", seconds.get().div_ceil(60))),
        farm.mebibytes.map(|size| format!("mem={size}M")),
        Some("requeue".into()),
    ];
    let mut lines = vec!["#!/bin/sh".to_owned()];
    lines.extend(requests.into_iter().flatten().map(|request| format!("#SBATCH --{request}")));
    lines.push("set -eu".into());
    let mut frames = span(&plan.frames);
    if is_array {
        let (first, last) = plan.frames.clone().into_inner();
        let size = u64::from(plan.frames_per_task);
        lines.push(format!("first=$(({first} + {size} * SLURM_ARRAY_TASK_ID))"));
        lines.push(format!("last=$((first + {size} > {last} ? {last} : first + {size} - 1))"));
        frames = "\"$first-$last\"".into();
    }
    let words = [&plan.program, step.command(), &plan.scene, "-o", &plan.output].into_iter();
    let command = line(words.chain(plan.flags.iter().map(String::as_str)))?;
    lines.push(format!("exec {command} --frames {frames}\n"));
    Ok(lines.join("\n"))
}

/// Returns each step with the id of its job.
pub fn submit(plan: &Plan, script: &Path) -> Result<Vec<(Step, String)>> {
    let ids = output(Command::new("sh").arg("--").arg(script)).map_err(|said| {
        Error::failure(format!(
            "the jobs were not submitted: {said}\n  help: submit from a machine that has Slurm's sbatch, and ask for no more than a node has"
        ))
        .at(script.display())
    })?;
    Ok(plan.steps.iter().copied().zip(ids.lines().map(String::from)).collect())
}

/// Runs a command. Returns its standard output, or its standard error if it fails.
pub fn output(command: &mut Command) -> std::result::Result<String, String> {
    let done = command.output().map_err(|cause| cause.to_string())?;
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    if done.status.success() { Ok(text(&done.stdout)) } else { Err(text(&done.stderr)) }
}
