//! The files that `farm` writes. In tests/interop, Slurm and `openjd` run them.

use serde_json::{Value, json};

use crate::workspace::{Outcome, Workspace};

#[test]
fn the_jobs_ask_for_what_the_flags_say() {
    let workspace = Workspace::new();
    let flags = "-o out --frames 2-4 --frames-per-task 2 --time 1:30:00 --memory 2G --threads 3";
    let outcome = workspace.succeed(&format!("farm slurm puff.toml {flags} --partition long"));
    assert_eq!(outcome.stdout, "out/farm/submit.sh\n");
    let script = workspace.text("out/farm/render.sh");
    for request in ["array=0-1", "time=90", "mem=2048M", "cpus-per-task=3", "partition=long"] {
        assert!(script.contains(&format!("#SBATCH --{request}\n")), "{script}");
    }

    workspace.succeed(&format!("farm openjd puff.toml {flags}"));
    let template: Value = serde_json::from_str(&workspace.text("out/farm/template.json")).unwrap();
    let render = &template["steps"][1];
    let range = &render["parameterSpace"]["taskParameterDefinitions"][0]["range"];
    assert_eq!(range, &json!(["2-3", "4-4"]));
    assert_eq!(render["script"]["actions"]["onRun"]["timeout"], 5400);
    assert_eq!(render["hostRequirements"]["amounts"][1]["min"], 2048);
}

#[test]
fn a_scene_gets_only_the_jobs_that_it_needs_and_few_enough_tasks() {
    let workspace = Workspace::new();
    workspace.succeed("farm slurm still.toml -o still --set time.frames=2500");
    assert_eq!(workspace.names("still/farm"), ["finish.sh", "render.sh", "submit.sh"]);
    assert!(workspace.text("still/farm/render.sh").contains("--array=0-833\n"));
    workspace.write("flight.toml", "[balloon.ours]");
    workspace.succeed("farm slurm flight.toml -o flight");
    assert_eq!(workspace.names("flight/farm"), ["finish.sh", "simulate.sh", "submit.sh"]);
}

#[test]
fn what_would_fail_on_the_farm_is_refused_here() {
    let workspace = Workspace::new();
    for (arguments, phrase) in [
        ("slurm still.toml --set volume.cloud.file='absent.vdb'", "absent.vdb: cannot read"),
        ("slurm puff.toml --partition a\n#SBATCH", "not the name of a partition"),
        ("slurm puff.toml --time soon", "1:30:00"),
        ("slurm puff.toml --memory lots", "16G"),
        ("slurm puff.toml --frames-per-task 0", "--frames-per-task"),
        ("openjd puff.toml --set time.frames=2000 --frames-per-task 1", "the limit is 1000"),
    ] {
        workspace.run(&format!("farm {arguments}")).expect(2, &[phrase]);
    }
    assert!(!workspace.path("renders").exists());
}

#[test]
fn another_scenes_folder_is_refused_and_forced_before_any_job() {
    let workspace = Workspace::new();
    workspace.succeed("run still.toml -o out");
    workspace.run("farm slurm puff.toml -o out").expect(2, &["belongs to another scene"]);
    workspace.succeed("farm slurm puff.toml -o out --force");
    assert!(!workspace.text("out/farm/simulate.sh").contains("--force"));
    workspace.succeed("simulate puff.toml -o out --frames 1");
}

#[test]
fn a_machine_without_slurm_says_so() {
    let workspace = Workspace::new();
    let mut command = workspace.command("farm slurm puff.toml --submit");
    Outcome::of(command.env("PATH", "")).expect(1, &["not submitted", "sbatch"]);
}
