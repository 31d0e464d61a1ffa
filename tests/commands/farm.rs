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
#[cfg(unix)]
fn sbatch_gets_the_requests_as_flags_which_the_environment_cannot_override() {
    let workspace = Workspace::new();
    workspace.program("sbatch", "echo \"$*\" >>calls; echo 7");
    workspace.succeed("farm slurm puff.toml -o out --partition big,small --time 60");
    let script = workspace.text("out/farm/finish.sh");
    workspace.write(
        "out/farm/finish.sh",
        script.replace("--time=60", "--time=5\n#SBATCH --comment='a b'"),
    );
    let mut submit = std::process::Command::new("/bin/sh");
    submit
        .arg("out/farm/submit.sh")
        .current_dir(workspace.path(""))
        .env("PATH", workspace.path("bin"));
    Outcome::of(&mut submit).expect(0, &[]);
    let calls = workspace.text("calls");
    let calls: Vec<&str> = calls.lines().collect();
    for (call, flags) in calls.iter().zip(["--time=60", "--array=0-3", "--time=5"]) {
        assert!(
            [flags, "--partition=big,small", "--exclusive"]
                .iter()
                .all(|flag| call.contains(&format!(" {flag} "))),
            "{call}"
        );
    }
    assert!(calls.len() == 3 && !calls[2].contains("comment"), "{calls:?}");
}

#[test]
fn the_schedulers_limits_are_minded() {
    let workspace = Workspace::new();
    let farm = |scheduler: &str, flags: &str| {
        workspace.run(&format!("farm {scheduler} still.toml -o out {flags}"))
    };
    farm("slurm", "--set time.frames=1500 --frames-per-task 1")
        .expect(0, &["1500 tasks", "MaxArraySize", "--frames-per-task 2"]);
    assert_eq!(farm("slurm", "--set time.frames=1001 --frames-per-task 1").stderr, "");

    let edits = |edit: &str| format!("--threads 2{}", format!(" --set {edit}").repeat(48));
    farm("openjd", &format!("{} --set light={{a={{position=[0,0,3]}}}}", edits("seed=4")))
        .expect(0, &[]);
    let template: Value = serde_json::from_str(&workspace.text("out/farm/template.json")).unwrap();
    assert_eq!(template["parameterDefinitions"].as_array().unwrap().len(), 4);
    let arguments = template["steps"][0]["script"]["actions"]["onRun"]["args"].as_array().unwrap();
    assert_eq!(arguments.iter().filter(|word| *word == "--set=seed=4").count(), 48);
    farm("openjd", &edits("light={a={position=[0,0,3]}}")).expect(2, &["50 parameters"]);
}

#[test]
fn a_machine_without_slurm_says_so() {
    let workspace = Workspace::new();
    let mut command = workspace.command("farm slurm puff.toml --submit");
    Outcome::of(command.env("PATH", "")).expect(1, &["not submitted", "sbatch"]);
}
