//! The jobs as a template of Open Job Description 2023-09.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::{MOST_TASKS, Plan, Step, span};
use crate::error::{Error, Result};

pub fn write(plan: &Plan) -> Result<PathBuf> {
    let tasks = plan.tasks().len();
    if tasks > MOST_TASKS && plan.steps.contains(&Step::Render) {
        return Err(Error::input(format!(
            "--frames-per-task {} makes {tasks} tasks, and the limit is {MOST_TASKS}\n  help: raise it, or leave it out",
            plan.frames_per_task
        )));
    }
    // The user's text is all in parameters, whose values are never searched for {{ }}. They are
    // strings, as the default of a path may not lead out of the template's folder.
    let places = [("Program", &plan.program), ("Scene", &plan.scene), ("Output", &plan.output)];
    let flags = (1..).zip(&plan.flags).map(|(number, flag)| (format!("Flag{number}"), flag));
    let parameters = places.map(|(name, text)| (name.into(), text)).into_iter().chain(flags);
    let parameters =
        parameters.map(|(name, text)| json!({ "name": name, "type": "STRING", "default": text }));
    let template = json!({
        "specificationVersion": "jobtemplate-2023-09",
        "name": format!("Flashpot {}", plan.name),
        "parameterDefinitions": parameters.collect::<Vec<_>>(),
        "steps": (0..plan.steps.len()).map(|number| step(plan, number)).collect::<Vec<_>>(),
    });
    plan.save("template.json", &format!("{template:#}\n"))
}

fn step(plan: &Plan, number: usize) -> Value {
    let step = plan.steps[number];
    let mut entry = json!({ "name": step.name() });
    if let Some(before) = plan.steps[..number].last() {
        entry["dependencies"] = json!([{ "dependsOn": before.name() }]);
    }
    let mut frames = span(&plan.frames);
    if step == Step::Render {
        frames = "{{Task.Param.Frames}}".into();
        let range: Vec<String> = plan.tasks().iter().map(span).collect();
        entry["parameterSpace"]["taskParameterDefinitions"] =
            json!([{ "name": "Frames", "type": "STRING", "range": range }]);
    }
    let needs = [
        plan.threads.map(|count| json!({ "name": "amount.worker.vcpu", "min": count })),
        plan.farm.mebibytes.map(|size| json!({ "name": "amount.worker.memory", "min": size })),
    ];
    if needs.iter().any(Option::is_some) {
        entry["hostRequirements"]["amounts"] = needs.into_iter().flatten().collect();
    }

    let start =
        [step.command(), "{{Param.Scene}}", "--output={{Param.Output}}", "--frames", &frames];
    let arguments = (start.map(String::from).into_iter())
        .chain((1..=plan.flags.len()).map(|number| format!("{{{{Param.Flag{number}}}}}")));
    let mut action = json!({
        "command": "{{Param.Program}}",
        "args": arguments.collect::<Vec<_>>(),
        // A signal first lets the work so far be saved.
        "cancelation": { "mode": "NOTIFY_THEN_TERMINATE" },
    });
    if let Some(seconds) = plan.farm.seconds {
        action["timeout"] = json!(seconds);
    }
    entry["script"]["actions"]["onRun"] = action;
    entry
}
