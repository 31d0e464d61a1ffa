//! Starter scenes, the reference of keys, completions and `--json`.

use std::process::Command;

use serde_json::{Value, json};

use crate::workspace::{Outcome, Workspace};

#[test]
#[ignore = "slow, so .ci/run runs it apart"]
fn every_preset_runs_with_no_other_file_and_no_warning() {
    let workspace = Workspace::new();
    for (name, _) in flashpot::PRESETS {
        assert_eq!(workspace.succeed(&format!("new {name}")).stdout, format!("{name}.toml\n"));
        let small = "--quality draft --frames 1 --set render.size=[32,32]";
        let outcome = workspace.succeed(&format!("run {name}.toml -o {name} {small}"));
        assert!(!outcome.stderr.contains("warning"), "{outcome:?}");
        assert!(workspace.mean(&format!("{name}/exr/{name}.0001.exr"), "G") > 0.001, "{name}");
    }
}

#[test]
fn new_replaces_no_file_and_lists_its_presets() {
    let workspace = Workspace::new();
    let before = workspace.read("puff.toml");
    workspace.run("new smoke -o puff.toml").expect(2, &["puff.toml: this file exists"]);
    assert_eq!(workspace.read("puff.toml"), before);
    workspace.run("new water").expect(2, &["smoke, fire, fireball, candle"]);
    workspace.succeed("new fire -o shots/один.toml");
    assert!(workspace.text("shots/один.toml").contains("[fire]"));
}

#[test]
fn the_reference_of_keys_is_current() {
    let made = Workspace::new().succeed("schema --reference").stdout;
    let is_current = made == include_str!("../../docs/keys.md").replace('\r', "");
    assert!(is_current, "run: cargo run -- schema --reference > docs/keys.md");
}

#[test]
fn bash_completes_commands_flags_and_presets() {
    let workspace = Workspace::new();
    workspace.write("script", workspace.succeed("completions bash").stdout);
    for (typed, completed) in
        [("sim", "simulate"), ("new ball", "balloon"), ("farm slurm --part", "--partition")]
    {
        let script = format!(
            "source ./script; COMP_WORDS=(flashpot {typed}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _flashpot flashpot ${{COMP_WORDS[-1]}} ${{COMP_WORDS[-2]}}; echo -n ${{COMPREPLY[@]}}"
        );
        let mut bash = Command::new("bash");
        let outcome = Outcome::of(bash.args(["-c", &script]).current_dir(workspace.path("")));
        assert_eq!(outcome.stdout, completed, "{outcome:?}");
    }
}

fn objects(text: &str) -> Vec<Value> {
    text.lines().map(|line| serde_json::from_str(line).expect(line)).collect()
}

#[test]
fn with_json_every_line_is_an_object() {
    let workspace = Workspace::new();
    let outcome = workspace.succeed("run puff.toml -o out --frames 1-2 --json");
    assert_eq!(objects(&outcome.stdout), [json!({ "event": "done", "path": "out" })]);
    let events = objects(&outcome.stderr);
    for stage in ["simulate", "render"] {
        let steps = events.iter().filter(|event| event["stage"] == stage && event["total"] == 2);
        let done: Vec<f64> = steps.map(|event| event["done"].as_f64().unwrap()).collect();
        assert!(done.is_sorted() && done.contains(&1.0) && done.contains(&2.0), "{events:?}");
    }

    let dark = workspace.succeed("check still.toml --json --set sky.radiance=0");
    assert_eq!(objects(&dark.stderr)[0]["event"], "warning");
    let [error] = &objects(&workspace.run("run absent.toml --json").expect(2, &[]).stderr)[..]
    else {
        panic!("an error is one line");
    };
    assert_eq!((&error["event"], &error["status"]), (&json!("error"), &json!(2)));
    assert!(error["message"].as_str().unwrap().starts_with("absent.toml: cannot read"));
}
