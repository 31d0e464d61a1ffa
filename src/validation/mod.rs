//! `validate`: runs the validation cases, and reports them as a page and as JSON.

mod report;

use std::fmt;
use std::io::Write;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::event::Event;
use crate::evidence::{Case, TestTier, Trial};
use crate::par;
use crate::render;
use crate::scene::advice;
use crate::sim;
use crate::store::Manifest;

/// Raised when the JSON's keys change their meaning.
const FORMAT: u32 = 1;

/// What [`validate`] is to run. Start from [`Validation::default`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Validation {
    /// Their names. Without any, all.
    pub cases: Vec<String>,
    /// Runs smaller sizes, and leaves out the slow cases unless they are named.
    pub quick: bool,
    /// Without it, `renders/validation`.
    pub output: Option<PathBuf>,
    /// Without it, one for each processor.
    pub threads: Option<NonZeroUsize>,
    /// Changes to the scenes of the cases, each `key.path=TOML_VALUE`.
    pub edits: Vec<String>,
}

/// How the cases came out. It displays as a few lines for people.
#[derive(Clone, Debug)]
pub struct Verdict {
    failed: Vec<String>,
    counts: String,
    page: PathBuf,
}

struct Outcome {
    pub system: &'static str,
    pub case: &'static Case,
    pub trial: Trial,
    /// Why it stopped early.
    pub error: Option<String>,
}

impl Outcome {
    pub fn name(&self) -> String {
        self.case.id.replace('_', "-")
    }

    pub fn passes(&self) -> bool {
        self.error.is_none() && self.trial.checks.iter().all(|check| check.passes())
    }

    fn to_json(&self) -> Value {
        let checks = self.trial.checks.iter().map(|check| {
            json!({
                "quantity": check.what, "found": check.found, "expected": check.expected,
                "error": check.found - check.expected, "allowed": check.allowed, "passed": check.passes(),
            })
        });
        let curves = self.trial.curves.iter().map(|curve| json!({ "name": curve.name, "reference": curve.is_reference, "points": curve.points }));
        json!({
            "name": self.name(), "system": self.system, "passed": self.passes(), "error": self.error,
            "reference": report::basis(self.case.basis), "proof": report::proof(self.case.proof()),
            "about": self.case.about, "source": self.case.source,
            "checks": checks.collect::<Value>(), "axes": self.trial.axes, "curves": curves.collect::<Value>(),
            "scenes": self.trial.scenes,
        })
    }
}

/// Runs cases through the solvers, and writes `validation.html` and `validation.json` after each.
pub fn validate(settings: &Validation, listener: impl Fn(Event) + Sync) -> Result<Verdict> {
    let systems = sim::SYSTEMS.into_iter().chain([("Light", render::CASES)]);
    let all = systems.flat_map(|(system, cases)| {
        cases.iter().map(move |case| Outcome { system, case, trial: Trial::default(), error: None })
    });
    let mut outcomes: Vec<Outcome> = all.collect();
    let names: Vec<String> = outcomes.iter().map(Outcome::name).collect();
    let wanted: Vec<String> =
        settings.cases.iter().map(|name| name.to_lowercase().replace('_', "-")).collect();
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(name)) {
        let help = advice::suggest(unknown, &names.iter().map(String::as_str).collect::<Vec<_>>());
        return Err(Error::input(format!("there is no case `{unknown}`\n  help: {help}")));
    }
    outcomes.retain(|outcome| match &wanted[..] {
        [] => !settings.quick || outcome.case.tier == TestTier::Quick,
        _ => wanted.contains(&outcome.name()),
    });

    let folder = settings.output.clone().unwrap_or("renders/validation".into());
    let (manifest, page) = (Manifest::new(folder.clone(), false), folder.join("validation.html"));
    manifest.admit([page.clone(), page.with_extension("json")])?;
    manifest.open()?;
    let (pool, total) = (par::pool(settings.threads)?, outcomes.len());
    for done in 0..total {
        listener(Event::Progress { stage: "validate", done: done as f64, total });
        let outcome = &mut outcomes[done];
        (outcome.trial.is_full, outcome.trial.edits) = (!settings.quick, settings.edits.clone());
        match pool.install(|| (outcome.case.run)(&mut outcome.trial)) {
            Err(error) if error.is_bad_input() => return Err(error.at(outcome.name())),
            ended => outcome.error = ended.err().map(|error| error.to_string()),
        }
        let finished = &outcomes[..=done];
        let cases: Value = finished.iter().map(Outcome::to_json).collect();
        let data = json!({
            "format": FORMAT, "version": env!("CARGO_PKG_VERSION"), "quick": settings.quick, "edits": settings.edits,
            "complete": finished.len() == total, "passed": finished.iter().all(Outcome::passes), "cases": cases,
        });
        for (path, text) in [
            (&page, report::page(finished, total, settings)),
            (&page.with_extension("json"), format!("{data:#}\n")),
        ] {
            manifest
                .write(path, |file| file.write_all(text.as_bytes()).map_err(Error::unwritable))?;
        }
        manifest.take_warnings().iter().for_each(|warning| listener(Event::Warning(warning)));
    }
    manifest.close()?;
    listener(Event::Progress { stage: "validate", done: total as f64, total });
    let failures = outcomes.iter().filter(|outcome| !outcome.passes()).map(|outcome| {
        let failed = outcome.trial.checks.iter().filter(|check| !check.passes());
        let lines = failed.map(|check| {
            format!(
                "{}: {}, allowed {}",
                check.what,
                report::figure(check.found),
                report::tolerance(check)
            )
        });
        lines
            .chain(outcome.error.clone())
            .fold(format!("{} fails", outcome.name()), |text, line| format!("{text}\n  {line}"))
    });
    Ok(Verdict { failed: failures.collect(), counts: report::counts(&outcomes), page })
}

impl Verdict {
    /// Whether every case did.
    pub fn passed(&self) -> bool {
        self.failed.is_empty()
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.failed.iter().try_for_each(|failure| writeln!(out, "{failure}"))?;
        write!(out, "{}\n{}", self.counts, self.page.display())
    }
}
