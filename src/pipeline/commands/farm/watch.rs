//! Waits for Slurm's jobs and reports those that failed. It polls only `squeue`, as not every
//! cluster has accounting for `sacct`.

use std::collections::BTreeMap;
use std::process::Command;
use std::time::Duration;

use super::{Plan, Step, slurm, span};
use crate::error::{Error, Result};
use crate::event::{Event, Listener};

/// Longest polling interval. By default Slurm forgets a job five minutes after it ends.
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// Consecutive `squeue` failures to tolerate: a controller may take minutes to restart.
const MOST_REFUSALS: usize = 20;
const MOST_REPORTED: usize = 10;

const DONE: &str = "COMPLETED";
const FORGOTTEN: &str = "FORGOTTEN";
const FAILED: [&str; 8] = [
    "BOOT_FAIL",
    "CANCELLED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "TIMEOUT",
];

/// The last state that was seen of each step, or of each of its tasks.
#[derive(Default)]
struct States(BTreeMap<(Step, Option<usize>), String>);

impl States {
    /// Each line of the listing is a job's id, a task's number and a state.
    fn update(&mut self, jobs: &[(Step, String)], listing: &str) {
        self.0.values_mut().filter(|state| !has_ended(state)).for_each(|s| *s = FORGOTTEN.into());
        for line in listing.lines() {
            if let [id, task, state] = line.split_whitespace().collect::<Vec<_>>()[..]
                && let Some((step, _)) = jobs.iter().find(|job| job.1 == id)
            {
                self.0.insert((*step, task.parse().ok()), state.into());
            }
        }
    }

    fn is(&self, step: Step, task: Option<usize>, state: &str) -> bool {
        self.0.get(&(step, task)).is_some_and(|seen| seen == state)
    }
}

fn has_ended(state: &str) -> bool {
    state == DONE || state == FORGOTTEN || FAILED.contains(&state)
}

pub fn wait(plan: &Plan, jobs: &[(Step, String)], listener: Listener) -> Result<()> {
    let ids = jobs.iter().map(|job| job.1.as_str()).collect::<Vec<_>>().join(",");
    let mut squeue = Command::new("squeue");
    squeue.args(["--noheader", "--array", "--states=all", "--format=%F %K %T", "--jobs", &ids]);
    let (mut states, mut pause, mut refusals) = (States::default(), Duration::from_millis(500), 0);
    loop {
        match slurm::output(&mut squeue) {
            Ok(listing) => {
                refusals = 0;
                states.update(jobs, &listing);
                report_progress(plan, &states, listener);
                if states.0.values().all(|state| has_ended(state)) {
                    return verdict(plan, &states);
                }
            }
            Err(said) if refusals == MOST_REFUSALS => {
                return Err(Error::failure(format!(
                    "squeue failed: {said}\n  help: jobs {ids} go on, and `flashpot status` shows what is done"
                )));
            }
            Err(_) => refusals += 1,
        }
        std::thread::sleep(pause);
        pause = pause.mul_f64(1.2).min(LONGEST_PAUSE);
    }
}

fn report_progress(plan: &Plan, states: &States, listener: Listener) {
    let is_simulated =
        !plan.steps.contains(&Step::Simulate) || states.is(Step::Simulate, None, DONE);
    if is_simulated && plan.steps.contains(&Step::Render) {
        let tasks = plan.tasks().into_iter().enumerate();
        let finished = tasks.filter(|(task, _)| states.is(Step::Render, Some(*task), DONE));
        let done = finished.map(|(_, frames)| frames.count() as f64).sum();
        listener(Event::Progress { stage: "render", done, total: plan.frames.clone().count() });
    }
}

/// Success if the last job completed, as it runs only after all the others succeed. Otherwise
/// reports the first step that failed: later ones were merely cancelled.
fn verdict(plan: &Plan, states: &States) -> Result<()> {
    if states.is(Step::Finish, None, DONE) {
        return Ok(());
    }
    let failed = || states.0.iter().filter(|(_, state)| FAILED.contains(&state.as_str()));
    let Some((&(first, _), _)) = failed().next() else {
        return Err(Error::failure(
            "Slurm forgot the jobs before their end was seen\n  help: `flashpot status` shows what is done",
        ));
    };
    let (tasks, culprits) = (plan.tasks(), failed().filter(|((step, _), _)| *step == first));
    let mut lines = vec![format!("{} of the jobs failed", culprits.clone().count())];
    for (&(step, task), state) in culprits.take(MOST_REPORTED) {
        let frames = span(task.and_then(|task| tasks.get(task)).unwrap_or(&plan.frames));
        let log = plan.directory.join(slurm::log(step, &task.unwrap_or(0).to_string()));
        lines.push(format!("  {} {frames}: {state}, see {}", step.name(), log.display()));
        let text = std::fs::read_to_string(log).unwrap_or_default();
        lines.extend(
            text.lines().rfind(|line| line.contains("error: ")).map(|l| format!("    {l}")),
        );
    }
    lines.push("  help: finished work is kept. Mend the cause, or raise --time or --memory, and submit again".into());
    Err(Error::failure(lines.join("\n")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_keeps_its_end_after_slurm_forgets_it_and_may_be_requeued() {
        let jobs = [(Step::Simulate, "7".into()), (Step::Render, "8".into())];
        let mut states = States::default();
        states.update(&jobs, "7 N/A COMPLETED\n8 0 NODE_FAIL\n8 1 RUNNING\n80 2 FAILED");
        states.update(&jobs, "8 0 PENDING");
        assert_eq!(states.0.values().collect::<Vec<_>>(), [DONE, "PENDING", FORGOTTEN]);
    }
}
