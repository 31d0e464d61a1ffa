//! The command line: arguments, progress and printing. It uses only the library's public API.

mod arguments;
mod figure;
mod progress;

use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use clap::Parser;
use flashpot::{Analysis, Error, Event, Shot, Up};

use arguments::{AnalysisCommand, Arguments, Command, UpName};
use progress::Reporter;

const BAD_INPUT: u8 = 2;

pub fn main() -> ExitCode {
    let command = Arguments::parse().command;
    let reporter = Reporter::default();
    let mut status = ExitCode::SUCCESS;
    let outcome = execute(command, |event| reporter.show(event), &mut status);
    drop(reporter);
    match outcome.map(|result| writeln!(std::io::stdout(), "{}", result.trim_end())) {
        // A reader such as `head` that has seen enough is no failure.
        Ok(Err(cause)) if cause.kind() != ErrorKind::BrokenPipe => {
            note(&format!("error: cannot write to standard output: {cause}"));
            ExitCode::FAILURE
        }
        Ok(_) => status,
        Err(error) => {
            note(&format!("error: {error}"));
            if error.is_bad_input() { BAD_INPUT.into() } else { ExitCode::FAILURE }
        }
    }
}

/// Returns the text for standard output. A command that ran, but found a fault, sets `status`.
fn execute(
    command: Command,
    listener: impl Fn(Event) + Sync,
    status: &mut ExitCode,
) -> Result<String, Error> {
    let fill = |shot: Shot, action: &dyn Fn(&Shot) -> Result<(), Error>| {
        action(&shot).map(|()| shot.folder().display().to_string())
    };
    match command {
        Command::Run(scene) => fill(scene.load()?, &|shot| shot.run(&listener)),
        Command::Simulate(scene) => fill(scene.load()?, &|shot| shot.simulate(&listener)),
        Command::Render(scene) => fill(scene.load()?, &|shot| shot.render(&listener)),
        Command::Export { scene, up } => {
            let up = if up == UpName::Y { Up::Y } else { Up::Z };
            fill(scene.load()?, &|shot| shot.export(up, &listener))
        }
        Command::Meter(scene) => {
            Ok(format!("develop.exposure = {:.1}", scene.load()?.meter(listener)?))
        }
        Command::Wedge { scene, vary } => {
            let sheet = flashpot::wedge(&scene.scene.clone(), &scene.options(), &vary, listener)?;
            Ok(sheet.display().to_string())
        }
        Command::Figure(mut figure) => {
            let (name, edits) = figure.edits();
            figure.scene.set.extend(edits);
            Ok(figure.scene.load()?.figure(&name, listener)?.display().to_string())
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
            Ok(verdict.to_string())
        }
        Command::Check(scene) => scene.load()?.check(listener),
        Command::Status(scene) => scene.load()?.status(),
        Command::Analyze(command) => {
            let (analysis, arguments) = match command {
                AnalysisCommand::Static(arguments) => (Analysis::Static, arguments),
                AnalysisCommand::Modes { arguments, count } => {
                    (Analysis::Modes(count.into()), arguments)
                }
            };
            let findings = arguments.scene.load()?.analyze(analysis, listener)?;
            Ok(if arguments.json { findings.to_json() } else { findings.to_string() })
        }
        Command::Inspect { file, scene: true, .. } => flashpot::starting_scene(&file),
        Command::Inspect { file, json, .. } => flashpot::inspect(&file)
            .map(|contents| if json { contents.to_json() } else { contents.to_string() }),
    }
}

/// A line on standard error. If that is closed there is nobody to tell, and the work goes on.
fn note(line: &str) {
    writeln!(std::io::stderr(), "{line}").ok();
}
