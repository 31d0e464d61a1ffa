//! After an edit `run` redoes what it must and no more, and `status` says why.

use crate::workspace::{Workspace, fixture};

const RUN: &str = "run a.toml -o out";

/// A shot of two frames that has been run.
fn finished() -> Workspace {
    let workspace = Workspace::new();
    let scene =
        workspace.text("puff.toml").replace("frames = 4", "frames = 2").replace("0.05", "0.1");
    workspace.write("a.toml", scene + "[develop]\nexposure = 0\nmovie = false\n");
    workspace.succeed(RUN);
    workspace
}

fn edit(workspace: &Workspace, old: &str, new: &str) {
    let scene = workspace.text("a.toml");
    assert!(scene.contains(old), "{old}");
    workspace.write("a.toml", scene.replace(old, new));
}

/// The folders of frames that a run writes in.
#[track_caller]
fn redone(workspace: &Workspace, flags: &str) -> Vec<&'static str> {
    let (written, _) = workspace.rewritten("out", format!("{RUN} {flags}").trim());
    let folders = ["cache", "exr", "png"].into_iter();
    folders.filter(|folder| written.iter().any(|name| name.starts_with(folder))).collect()
}

#[track_caller]
fn assert_status(workspace: &Workspace, phrases: &[&str]) {
    let before = workspace.files(".");
    let status = workspace.succeed("status a.toml -o out").stdout;
    let words = status.split_whitespace().collect::<Vec<_>>().join(" ");
    phrases.iter().for_each(|phrase| assert!(words.contains(phrase), "no `{phrase}` in\n{status}"));
    assert_eq!(workspace.files("."), before);
}

#[track_caller]
fn assert_as_if_fresh(workspace: &Workspace) {
    workspace.succeed("run a.toml -o fresh --force");
    workspace.assert_same("out", "fresh");
}

#[test]
fn comments_order_spelling_and_threads_change_nothing() {
    let workspace = finished();
    edit(
        &workspace,
        "vorticity = 1\nturbulence = 0.5",
        "turbulence = 5e-1 # calm\nvorticity = 1.0",
    );
    edit(&workspace, "shape.sphere = { radius = 0.2 }", "shape.sphere.radius = 0.2");
    edit(&workspace, "\n", "\r\n");
    assert_status(&workspace, &["simulate 2 of 2 frames done", "export done", "nothing to do"]);
    let (written, outcome) = workspace.rewritten("out", &format!("{RUN} --threads 1 --set seed=3"));
    outcome.expect(0, &["everything is done"]);
    assert!(written.is_empty(), "{written:?}");
    assert_eq!(redone(&workspace, "--force"), ["cache", "exr", "png"]);
}

#[test]
fn a_light_a_camera_or_a_look_renders_again() {
    let workspace = finished();
    edit(&workspace, "[sun]", "[sun]\nirradiance = 8");
    assert_status(
        &workspace,
        &["simulate 2 of 2", "render 0 of 2 frames done 1-2: stale (sun.irradiance: not set -> 8)"],
    );
    assert_eq!(redone(&workspace, ""), ["exr", "png"]);
    assert_as_if_fresh(&workspace);
    for set in [
        "camera.fov=30",
        "gas.look.albedo=0.2",
        "object.ball.material.diffuse.albedo=0.1",
        "object.prop={shape.sphere.radius=0.1,collides=false}",
    ] {
        assert_eq!(redone(&workspace, &format!("--set {set}")), ["exr", "png"], "{set}");
    }
}

#[test]
fn an_exposure_develops_again_from_the_exr() {
    let workspace = finished();
    edit(
        &workspace,
        "samples = 4",
        "samples = 4\ncolour_space = 'acescg'\nlayers = ['depth', 'scatter']",
    );
    workspace.succeed(RUN);
    edit(&workspace, "exposure = 0", "exposure = 1.5\nglare = 0.2");
    assert_status(
        &workspace,
        &["render 2 of 2", "1-2: stale (develop.exposure: 0 -> 1.5; develop.glare"],
    );
    assert_eq!(redone(&workspace, ""), ["png"]);
    assert_as_if_fresh(&workspace);
}

#[test]
fn a_longer_shot_continues_and_a_shorter_one_loses_nothing() {
    let workspace = finished();
    edit(&workspace, "frames = 2", "frames = 3");
    assert_status(&workspace, &["simulate 2 of 3 frames done 3: to do", "checkpoint frame 2"]);
    let (written, outcome) = workspace.rewritten("out", RUN);
    outcome.expect(0, &["checkpoint of frame 2"]);
    let frames: Vec<_> = written.iter().filter(|name| name.contains(".000")).collect();
    assert_eq!(frames, ["cache/gas.0003.vdb", "exr/a.0003.exr", "png/a.0003.png"]);
    assert_as_if_fresh(&workspace);

    assert!(redone(&workspace, "--set time.frames=1").is_empty());
    assert_eq!(workspace.column("out", "frame"), [1.0]);
    assert!(redone(&workspace, "").is_empty());
    workspace.assert_same("out", "fresh");
}

#[test]
fn a_displaced_simulation_is_set_aside_and_comes_back() {
    let workspace = finished();
    workspace.write("out/cache/notes.txt", "mine");
    let (first, cache) = (workspace.files("out"), workspace.files("out/cache"));
    edit(&workspace, "vorticity = 1", "vorticity = 2");
    assert_status(&workspace, &["simulate 0 of 2 frames done 1-2: stale (gas.vorticity: 1 -> 2)"]);
    for command in ["render", "export", "meter"] {
        workspace
            .run(&format!("{command} a.toml -o out"))
            .expect(2, &["gas.vorticity: 1 -> 2", "--force"]);
    }
    assert_eq!(workspace.files("out"), first);
    workspace
        .run(RUN)
        .expect(0, &["warning: out: ", "gas.vorticity: 1 -> 2", "moved to out/previous/"]);
    assert_ne!(workspace.files("out/cache"), cache);

    edit(&workspace, "vorticity = 2", "vorticity = 1");
    workspace.run(RUN).expect(0, &["taking back", "simulate: every frame is done"]);
    let mut now = workspace.files("out");
    now.retain(|name, _| !name.starts_with("previous/"));
    assert_eq!(now, first);

    // A file of the user's outlives `clean`.
    let aside =
        workspace.names("out/previous").pop().unwrap().replace("stats.csv", "cache/gas.0001.vdb");
    workspace.write(&format!("out/previous/{aside}"), "mine now");
    workspace.succeed("clean a.toml -o out");
    assert_eq!(workspace.names("out/previous"), [aside.as_str()]);
    assert_eq!(workspace.text(&format!("out/previous/{aside}")), "mine now");
    assert_eq!(workspace.text("out/cache/notes.txt"), "mine");
}

#[test]
fn trials_of_one_frame_spare_a_finished_simulation() {
    let workspace = finished();
    let cache = workspace.files("out/cache");
    for trial in ["--force", "--force", "--set seed=7", "--set seed=8", "--set seed=9"] {
        workspace.succeed(&format!("simulate a.toml -o out --frames 1 {trial}"));
    }
    workspace.run(RUN).expect(0, &["taking back", "simulate: every frame is done"]);
    assert_eq!(workspace.files("out/cache"), cache);
}

#[test]
fn no_input_and_no_file_of_the_user_s_is_replaced() {
    let workspace = finished();
    workspace.write("assets/cloud.vdb", workspace.read("cloud.vdb"));
    workspace.write("out/figures/lab.csv", "time,smoke mass\n0.1,1\n");
    workspace.write("theirs/blender.py", "mine");
    let before = workspace.files(".");
    for (line, phrase) in [
        (
            "run still.toml -o . --force --set volume.cloud.file='assets/cloud.vdb'",
            "assets/, where",
        ),
        ("figure plot a.toml -o out --name lab --measured out/figures/lab.csv", "figures/, where"),
        ("simulate a.toml -o out --set gas.initial='out/cache/gas.0002.vdb'", "cache/, where"),
        ("run a.toml -o theirs", "blender.py: Flashpot has no record"),
        ("export still.toml -o theirs", "blender.py: Flashpot has no record"),
    ] {
        workspace.run(line).expect(2, &[phrase]);
    }
    assert_eq!(workspace.files("."), before);
}

#[test]
fn copies_that_run_does_not_make_are_called_stale() {
    let workspace = finished();
    workspace.succeed("export a.toml -o out --up y");
    assert_status(&workspace, &["nothing to do"]);
    edit(&workspace, "[sun]", "[sun]\nirradiance = 8");
    workspace
        .run("figure strip a.toml -o out")
        .expect(0, &["stale (sun.irradiance", "no scale bar"]);
    assert!(workspace.text("out/figures/strip.csv").lines().skip(1).all(|row| row.ends_with(',')));
    workspace.run(RUN).expect(0, &["y-up: this copy is stale"]);
    assert_status(&workspace, &["y-up stale (sun.irradiance"]);
}

#[test]
fn an_input_counts_by_its_bytes_and_a_sequence_by_its_frames() {
    let workspace = Workspace::new();
    let scene = workspace.text("still.toml").replace("cloud.vdb", "c.#.vdb");
    workspace.write("a.toml", format!("time.frames = 2\ndevelop.movie = false\n{scene}"));
    ["c.1.vdb", "c.2.vdb", "d.1.vdb", "d.2.vdb"]
        .iter()
        .for_each(|name| workspace.write(name, workspace.read("cloud.vdb")));
    workspace.succeed(RUN);
    assert!(redone(&workspace, "--set volume.cloud.file='d.#.vdb'").is_empty());
    workspace.write("c.2.vdb", fixture("vdb/ovdb10_empty.vdb"));
    assert_status(&workspace, &["render 1 of 2 frames done 2: stale (volume.cloud.file: file "]);
    workspace.run(RUN).expect(0, &["1 of 2 frames are done"]);
    assert_as_if_fresh(&workspace);

    // Photons meet the volume, so now it is part of the simulation.
    let lit = "simulate a.toml -o out --set burst.b={photons=9}";
    workspace.succeed(lit);
    workspace.write("c.2.vdb", workspace.read("cloud.vdb"));
    workspace.run(lit).expect(0, &["volume.cloud.file: file ", "on frame 2"]);

    workspace.write("b.toml", "gas = { voxel_size = 0.4, initial = 'c.2.vdb' }");
    workspace.succeed("simulate b.toml");
    workspace.write("c.2.vdb", fixture("vdb/ovdb10_empty.vdb"));
    assert!(workspace.succeed("status b.toml").stdout.contains("stale (gas.initial: file "));
}

#[test]
fn another_scene_s_folder_and_an_unknown_cache_are_refused() {
    let workspace = finished();
    let before = workspace.files("out");
    for command in ["run", "simulate", "render", "export", "figure plot", "analyze modes"] {
        workspace
            .run(&format!("{command} puff.toml -o out"))
            .expect(2, &["out: ", "another scene, `a`", "--force"]);
    }
    assert!(workspace.succeed("status still.toml -o out").stdout.contains("another scene, `a`"));
    assert_eq!(workspace.files("out"), before);
    workspace.succeed("run still.toml -o out --force");
    workspace.succeed("run still.toml -o out");

    workspace.write("theirs/cache/gas.0001.vdb", "a week's work");
    workspace.run("run a.toml -o theirs").expect(2, &["no record", "--force"]);
    assert_eq!(workspace.files("theirs").len(), 1);
}

#[test]
fn a_flight_is_summed_up_again_with_nothing_to_do() {
    let workspace = Workspace::new();
    workspace.write("a.toml", "time.frames = 3\nballoon.a.position = [0, 0, 9]");
    let first = workspace.succeed(RUN).stdout;
    assert!(first.contains("highest"), "{first}");
    assert_eq!(workspace.succeed(RUN).stdout, first);
}
