//! The validation report: one HTML page that needs no other file.

use super::{Outcome, Validation};
use crate::evidence::{Basis, Check, Proof, Trial};
use crate::figure::{Axis, Chart, Panel, Series, Style, escaped};

const STYLE: &str = "body { font: 15px/1.45 system-ui, sans-serif; color: #1a1a1a; background: white; max-width: 78rem; margin: 2rem auto; padding: 0 1rem }
h2 { margin-top: 2.5rem; border-bottom: 2px solid #1a1a1a } h3 { margin: 2rem 0 .3rem } p { margin: .3rem 0 }
table { border-collapse: collapse; font-size: 13px } th, td { padding: .15rem .6rem; border-bottom: 1px solid #ddd; text-align: left; vertical-align: top }
td:first-child { white-space: nowrap } .checks td { white-space: nowrap; font-variant-numeric: tabular-nums } a { color: #0072b2; white-space: nowrap }
.pass { color: #00664a } .fail { color: #b03000; font-weight: bold } .source { color: #555; font-size: 13px }
.case { display: flex; flex-wrap: wrap; gap: 1rem 2rem; align-items: flex-start; margin-top: .6rem } .case > svg { width: 26rem; max-width: 100%; height: auto }
.case > div { overflow-x: auto } pre { background: #f4f4f4; padding: .5rem; overflow-x: auto; font-size: 12px }";

pub fn basis(basis: Basis) -> &'static str {
    match basis {
        Basis::Exact => "exact",
        Basis::Measurement => "measurement",
        Basis::Correlation => "correlation",
    }
}

pub fn proof(proof: Proof) -> &'static str {
    match proof {
        Proof::Exact => "exact",
        Proof::Measured => "measured",
        Proof::Calibrated => "calibrated",
    }
}

/// How many cases pass, of each kind apart.
pub fn counts(outcomes: &[Outcome]) -> String {
    let [exact, measured, calibrated] =
        [Proof::Exact, Proof::Measured, Proof::Calibrated].map(|kind| {
            let cases = || outcomes.iter().filter(move |outcome| outcome.case.proof() == kind);
            let passed = cases().filter(|outcome| outcome.passes()).count();
            format!("{passed} of {} {}", cases().count(), proof(kind))
        });
    format!("{exact}, {measured} and {calibrated} cases pass")
}

/// To six figures at most.
pub fn figure(value: f64) -> String {
    let rounded: f64 = format!("{value:.5e}").parse().unwrap_or(value);
    let plain = value == 0.0 || (1e-3..1e6).contains(&value.abs());
    (if plain { rounded.to_string() } else { format!("{value:.2e}") }).replace('-', "−")
}

pub fn tolerance(Check { expected, allowed: [low, high], .. }: &Check) -> String {
    let (below, above) = (expected - low, high - expected);
    if *low == 0.0 && *expected == 0.0 {
        format!("≤ {}", figure(*high))
    } else if (below - above).abs() > 1e-6 * above.abs() {
        format!("{} to {}", figure(*low), figure(*high))
    } else if *expected == 0.0 || figure(above).len() < figure(100.0 * above / expected.abs()).len()
    {
        format!("± {}", figure(above))
    } else {
        format!("± {}", percent(above / expected.abs()))
    }
}

fn percent(share: f64) -> String {
    let rounded: f64 = format!("{:.1e}", 100.0 * share).parse().unwrap_or(share);
    format!("{} %", figure(if rounded.abs() < 1e-6 { 0.0 } else { rounded }))
}

fn verdict(passes: bool) -> &'static str {
    if passes {
        r#"<span class="pass">passes</span>"#
    } else {
        r#"<span class="fail">fails</span>"#
    }
}

pub fn page(outcomes: &[Outcome], total: usize, settings: &Validation) -> String {
    let counts = counts(outcomes);
    let mut notes = vec![
        if settings.quick {
            "The cases ran at their small sizes."
        } else {
            "The cases ran at full size."
        }
        .to_owned(),
    ];
    notes.extend(
        (outcomes.len() < total).then(|| {
            format!("<strong>Only {} of {total} have run so far.</strong>", outcomes.len())
        }),
    );
    notes.extend(settings.edits.iter().map(|edit| {
        format!("<strong>Their scenes were changed by <code>{}</code>.</strong>", escaped(edit))
    }));
    let rows = outcomes.iter().map(|outcome| {
        let (name, Outcome { system, case, .. }) = (outcome.name(), outcome);
        let (proof, verdict, about) = (proof(case.proof()), verdict(outcome.passes()), escaped(case.about));
        format!(r##"<tr><td>{system}</td><td><a href="#{name}">{name}</a></td><td>{proof}</td><td>{verdict}</td><td>{about}</td></tr>"##)
    });
    let systems = outcomes.chunk_by(|a, b| a.system == b.system);
    let sections = systems.map(|cases| {
        format!("<h2>{}</h2>\n{}", cases[0].system, cases.iter().map(section).collect::<String>())
    });
    format!(
        r#"<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>Flashpot validation</title>
<style>{STYLE}</style></head><body>
<h1>Flashpot {} validation</h1>
<p><strong>{counts}.</strong> {} Run <code>flashpot validate</code> to make this page again.</p>
<p>An <em>exact</em> case has a formula or a far more precise computation as its reference: it shows that the equations are solved
rightly. A <em>measured</em> case predicts an experiment that no constant was fitted to: it shows that they are the right equations.
In a <em>calibrated</em> case some constant was chosen with the reference in view, so it proves nothing new.</p>
<table><tr><th>System</th><th>Case</th><th>Kind</th><th>Verdict</th><th>Set-up</th></tr>
{}</table>
{}</body></html>
"#,
        env!("CARGO_PKG_VERSION"),
        notes.join(" "),
        rows.collect::<Vec<_>>().join("\n"),
        sections.collect::<String>()
    )
}

fn section(outcome: &Outcome) -> String {
    let (name, Outcome { case, trial, .. }) = (outcome.name(), outcome);
    let rows = trial.checks.iter().map(|check| {
        let gap = check.found - check.expected;
        let error =
            if check.expected == 0.0 { String::new() } else { percent(gap / check.expected.abs()) };
        let cells = [
            escaped(&check.what),
            figure(check.found),
            figure(check.expected),
            error,
            tolerance(check),
            verdict(check.passes()).into(),
        ];
        format!("<tr><td>{}</td></tr>\n", cells.join("</td><td>"))
    });
    let scenes = trial.scenes.iter().map(|scene| {
        format!("<pre>{}</pre>", scene.lines().map(escaped).collect::<Vec<_>>().join("\n"))
    });
    let scenes = (!trial.scenes.is_empty()).then(|| {
        format!("<details><summary>Its scenes</summary>{}</details>", scenes.collect::<String>())
    });
    format!(
        r#"<h3 id="{name}">{name} {}</h3><p>{}.</p><p class="source">Reference ({}): {}.</p>{}
<div class="case">{}<div><table class="checks"><tr><th>Quantity</th><th>Flashpot</th><th>Reference</th><th>Error</th><th>Tolerance</th><th></th></tr>
{}</table></div></div>{}
"#,
        verdict(outcome.passes()),
        escaped(case.about),
        basis(case.basis),
        escaped(case.source),
        outcome
            .error
            .iter()
            .map(|error| format!(r#"<p class="fail">It stopped: {}</p>"#, escaped(error)))
            .collect::<String>(),
        chart(trial).draw(100.0, None).map(|drawing| drawing.svg).unwrap_or_default(),
        rows.collect::<String>(),
        scenes.unwrap_or_default()
    )
}

/// A case without curves of its own shows each result's error against its tolerance.
fn chart(trial: &Trial) -> Chart {
    let series = trial.curves.iter().map(|curve| {
        let style = [[Style::Points, Style::Line], [Style::Points, Style::Dashed]]
            [usize::from(curve.is_reference)][usize::from(curve.is_line)];
        Series::new(&curve.name, style, curve.points.iter().copied())
    });
    let (mut series, mut axes): (Vec<Series>, _) = (series.collect(), trial.axes);
    if series.is_empty() {
        let checks =
            (1..).map(f64::from).zip(&trial.checks).filter(|(_, check)| check.expected != 0.0);
        let share =
            |row: f64, value: f64, check: &Check| (row, 100.0 * (value / check.expected - 1.0));
        let bars = checks.clone().flat_map(|(row, check)| {
            [check.allowed[0], check.allowed[1], f64::NAN].map(|end| share(row, end, check))
        });
        series = vec![
            Series::new(
                "Flashpot",
                Style::Points,
                checks.clone().map(|(row, check)| share(row, check.found, check)),
            ),
            Series::new("Tolerance", Style::Line, bars),
        ];
        axes = ["Row of the table", "Difference from the reference (%)"];
    }
    let [x, y] = axes.map(|name| Axis { log: trial.is_log, ..Axis::new(name, "") });
    Chart { title: String::new(), x, panels: vec![Panel { y, series, ..Panel::default() }] }
}
