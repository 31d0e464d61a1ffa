//! The command line: arguments, progress and printing. It uses only the library's public API.

mod arguments;
mod farm;
mod figure;
mod json;
mod progress;

use std::io::{ErrorKind, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgMatches, CommandFactory, FromArgMatches};
use flashpot::{Analysis, Error, Estimate, Event, Shot, Up};
use serde_json::json;

use arguments::{AnalysisCommand, Arguments, Command, UpName};
use progress::Reporter;

const FAILURE: u8 = 1;
const BAD_INPUT: u8 = 2;

/// What a command has for standard output.
enum Answer {
    Path(PathBuf),
    Estimate(Estimate),
    /// For people.
    Text(String),
    /// Already in the form that was asked for.
    Document(String),
}

impl Answer {
    fn printed(self, as_json: bool) -> String {
        let object = match self {
            Self::Path(path) if as_json => {
                json!({ "event": "done", "path": path.to_string_lossy() })
            }
            Self::Text(text) if as_json => json!({ "event": "done", "message": text }),
            Self::Estimate(Estimate { seconds, memory, disk, .. }) if as_json => {
                json!({ "event": "done", "seconds": seconds.ceil(), "memory": memory, "disk": disk })
            }
            Self::Path(path) => return path.display().to_string(),
            Self::Estimate(estimate) => return estimate.to_string(),
            Self::Text(text) | Self::Document(text) => return text,
        };
        object.to_string()
    }
}

pub fn main() -> ExitCode {
    let matches = Arguments::command().get_matches();
    let arguments = Arguments::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let as_json = wants_json(&matches);
    let (reporter, lines) = (Reporter::default(), json::Lines::default());
    let listener = |event: Event| if as_json { lines.show(event) } else { reporter.show(event) };
    let mut status = ExitCode::SUCCESS;
    let outcome = execute(arguments.command, as_json, listener, &mut status);
    drop(reporter);
    let print =
        |answer: Answer| writeln!(std::io::stdout(), "{}", answer.printed(as_json).trim_end());
    let (message, code) = match outcome.map(print) {
        // A reader such as `head` that has seen enough is no failure.
        Ok(Err(cause)) if cause.kind() != ErrorKind::BrokenPipe => {
            (format!("cannot write to standard output: {cause}"), FAILURE)
        }
        Ok(_) => return status,
        Err(error) => (error.to_string(), if error.is_bad_input() { BAD_INPUT } else { FAILURE }),
    };
    note(&match as_json {
        true => json!({ "event": "error", "message": message, "status": code }).to_string(),
        false => format!("error: {message}"),
    });
    code.into()
}

/// Most commands have the flag, at one depth or another.
fn wants_json(matches: &ArgMatches) -> bool {
    match matches.subcommand() {
        Some((_, inner)) => wants_json(inner),
        None => matches!(matches.try_get_one("json"), Ok(Some(true))),
    }
}

/// A command that ran, but found a fault, sets `status`.
fn execute(
    command: Command,
    as_json: bool,
    listener: impl Fn(Event) + Sync,
    status: &mut ExitCode,
) -> Result<Answer, Error> {
    let fill = |shot: Shot, action: &dyn Fn(&Shot) -> Result<(), Error>| {
        action(&shot).map(|()| Answer::Path(shot.folder().into()))
    };
    match command {
        Command::New { preset, output } => {
            let path = output.unwrap_or_else(|| format!("{preset}.toml").into());
            flashpot::new_scene(&preset, &path).map(|()| Answer::Path(path))
        }
        Command::Run(scene) => fill(scene.load()?, &|shot| shot.run(&listener)),
        Command::Simulate(scene) => fill(scene.load()?, &|shot| shot.simulate(&listener)),
        Command::Render(scene) => fill(scene.load()?, &|shot| shot.render(&listener)),
        Command::Export { scene, up } => {
            let up = if up == UpName::Y { Up::Y } else { Up::Z };
            fill(scene.load()?, &|shot| shot.export(up, &listener))
        }
        Command::Farm(command) => command.send(listener).map(Answer::Path),
        Command::Meter(scene) => {
            Ok(Answer::Text(format!("develop.exposure = {:.1}", scene.load()?.meter(listener)?)))
        }
        Command::Wedge { scene, vary } => {
            flashpot::wedge(&scene.scene.clone(), &scene.options(), &vary, listener)
                .map(Answer::Path)
        }
        Command::Figure(mut figure) => {
            let (name, edits) = figure.edits();
            figure.scene.set.extend(edits);
            figure.scene.load()?.figure(&name, listener).map(Answer::Path)
        }
        Command::Validate { cases, quick, output, threads, set } => {
            let mut settings = flashpot::Validation::default();
            (settings.cases, settings.quick, settings.output, settings.edits) =
                (cases, quick, output, set);
            settings.threads =
                threads.and_then(|threads| std::num::NonZeroUsize::new(threads.into()));
            let verdict = flashpot::validate(&settings, listener)?;
            if !verdict.passed() {
                *status = ExitCode::FAILURE;
            }
            Ok(Answer::Text(verdict.to_string()))
        }
        Command::Check(scene) => scene.load()?.check(listener).map(Answer::Estimate),
        Command::Status(scene) => scene.load()?.status().map(Answer::Text),
        Command::Clean(scene) => scene.load()?.clean(listener).map(Answer::Text),
        Command::Analyze(command) => {
            let (analysis, scene) = match command {
                AnalysisCommand::Static(scene) => (Analysis::Static, scene),
                AnalysisCommand::Modes { scene, count } => (Analysis::Modes(count.into()), scene),
            };
            let findings = scene.load()?.analyze(analysis, listener)?;
            Ok(Answer::Document(if as_json { findings.to_json() } else { findings.to_string() }))
        }
        Command::Inspect { file, scene: true, .. } => {
            flashpot::starting_scene(&file).map(Answer::Document)
        }
        Command::Inspect { file, .. } => flashpot::inspect(&file).map(|contents| {
            Answer::Document(if as_json { contents.to_json() } else { contents.to_string() })
        }),
        Command::Schema { reference: true } => Ok(Answer::Document(flashpot::key_reference())),
        Command::Schema { .. } => Ok(Answer::Document(flashpot::schema())),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "flashpot", &mut script);
            Ok(Answer::Document(String::from_utf8_lossy(&script).into()))
        }
    }
}

/// A line on standard error, written at once so that those of several threads do not mix. If that
/// is closed there is nobody to tell, and the work goes on.
fn note(line: &str) {
    std::io::stderr().write_all(format!("{line}\n").as_bytes()).ok();
}
