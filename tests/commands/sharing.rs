//! Several processes in one folder.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::workspace::Workspace;

const SHOT: &str = "puff.toml --set gas.voxel_size=0.1 --set develop.movie=false";

fn together(workspace: &Workspace, commands: &[String]) {
    std::thread::scope(|scope| {
        for command in commands {
            scope.spawn(|| workspace.succeed(command));
        }
    });
}

#[test]
fn runs_and_renders_at_once_give_the_bytes_of_one_run() {
    let workspace = Workspace::new();
    workspace.succeed(&format!("run {SHOT} -o whole"));
    together(&workspace, &vec![format!("run {SHOT} -o runs"); 3]);
    workspace.assert_same("runs", "whole");

    workspace.succeed(&format!("simulate {SHOT} -o farm"));
    together(
        &workspace,
        &["1-2", "3-4", "1-4", "2-3"]
            .map(|frames| format!("render {SHOT} -o farm --frames {frames}")),
    );
    let (written, _) = workspace.rewritten("farm", &format!("run {SHOT} -o farm"));
    assert!(written.iter().all(|name| !name.contains(".000")), "{written:?}");
    workspace.assert_same("farm", "whole");
}

#[test]
fn runs_with_other_settings_at_once_leave_a_folder_that_can_be_trusted() {
    let workspace = Workspace::new();
    let run = format!("run {SHOT} --frames 1-2");
    workspace.succeed(&format!("{run} -o whole"));
    together(
        &workspace,
        &["seed=4", "sun.irradiance=2", "seed=3"].map(|edit| format!("{run} -o out --set {edit}")),
    );
    workspace.succeed(&format!("{run} -o out"));
    let mut found = workspace.files("out");
    found.retain(|name, _| !name.starts_with("previous/"));
    assert_eq!(found, workspace.files("whole"));
}

#[test]
fn a_render_waits_only_for_the_frame_that_another_has_in_hand() {
    let workspace = Workspace::new();
    workspace.succeed(&format!("simulate {SHOT} -o out"));
    let hold = |name: &str| {
        let file = File::create(workspace.path(&format!("out/state/{name}"))).unwrap();
        file.lock().unwrap();
        file
    };
    let (_simulating, rendering) = (hold("run.lock"), hold("frames/0001.lock"));
    let mut command = workspace.command(&format!("render {SHOT} -o out --frames 1-3"));
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("waiting for another run")));
    assert_eq!(workspace.names("out/png"), ["puff.0002.png", "puff.0003.png"]);
    drop(rendering);
    assert!(child.wait().unwrap().success());
    assert_eq!(workspace.names("out/png").len(), 3);
}

#[test]
fn a_folder_that_takes_no_records_fails_before_the_work() {
    let workspace = Workspace::new();
    workspace.write("out/state", "a file where a folder must go");
    let outcome =
        workspace.run("run puff.toml -o out").expect(1, &["out/state", "cannot write", "-o"]);
    assert!(!outcome.stderr.contains("simulate:"), "{outcome:?}");
}
