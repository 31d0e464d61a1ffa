//! The jobs as a template of Open Job Description 2023-09.

use serde_json::{Value, json};

use super::{JobFile, MOST_TASKS, Plan, Step, span};
use crate::error::{Error, Result};

/// The specification allows 50 job parameters. The program, the scene and the output take three.
const MOST_FLAGS: usize = 47;
/// The specification's limit on a parameter's value, in characters.
const LONGEST_VALUE: usize = 1024;

pub fn template(plan: &Plan) -> Result<JobFile> {
    let tasks = plan.tasks().len();
    if tasks > MOST_TASKS && plan.steps.contains(&Step::Render) {
        return Err(Error::input(format!(
            "--frames-per-task {} makes {tasks} tasks, and the limit is {MOST_TASKS}\n  help: raise it, or leave it out",
            plan.frames_per_task
        )));
    }
    // User text goes in parameters, whose values are not expanded for `{{ }}`. They are STRING and
    // not PATH, because a PATH's default may not leave the template's folder.
    let places = [("Program", &plan.program), ("Scene", &plan.scene), ("Output", &plan.output)];
    let mut parameters = places.map(|(name, text)| (name.to_owned(), text)).to_vec();
    let mut flags = Vec::new();
    for (number, flag) in (1..).zip(&plan.flags) {
        // Past the limits on parameters, a flag without markup is passed as a literal argument.
        let is_plain =
            !(flag.contains("{{") || flag.contains("}}") || flag.contains(char::is_control));
        let is_long = flag.chars().count() > LONGEST_VALUE;
        if is_plain && (is_long || plan.flags.len() > MOST_FLAGS) {
            flags.push(flag.clone());
        } else if is_long || parameters.len() == places.len() + MOST_FLAGS {
            return Err(Error::input(format!(
                "{flag}: a template takes 50 parameters of {LONGEST_VALUE} characters, and this is one too many or too long\n  help: write the edit in the scene file"
            )));
        } else {
            flags.push(format!("{{{{Param.Flag{number}}}}}"));
            parameters.push((format!("Flag{number}"), flag));
        }
    }
    let parameters = parameters
        .iter()
        .map(|(name, text)| json!({ "name": name, "type": "STRING", "default": text }));
    let template = json!({
        "specificationVersion": "jobtemplate-2023-09",
        "name": format!("Flashpot {}", plan.name),
        "parameterDefinitions": parameters.collect::<Vec<_>>(),
        "steps": (0..plan.steps.len()).map(|number| step(plan, number, &flags)).collect::<Vec<_>>(),
    });
    Ok(("template.json".into(), format!("{template:#}\n")))
}

fn step(plan: &Plan, number: usize, flags: &[String]) -> Value {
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
    let arguments = start.map(String::from).into_iter().chain(flags.iter().cloned());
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
