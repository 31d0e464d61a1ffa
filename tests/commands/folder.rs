//! Nothing of the user's and no finished work is lost from an output folder.

use std::collections::BTreeSet;

use crate::workspace::{Workspace, fixture};

/// Six frames of smoke, as the scene files of these names.
fn with_scenes(names: &[&str]) -> Workspace {
    let workspace = Workspace::new();
    let scene = String::from_utf8(fixture("folder/s.toml")).unwrap().replace("0.05", "0.1");
    names.iter().for_each(|name| workspace.write(name, &scene));
    workspace
}

fn rename(workspace: &Workspace, from: &str, to: &str) {
    workspace.write(to, workspace.read(from));
    std::fs::remove_file(workspace.path(from)).unwrap();
}

fn hashes(workspace: &Workspace, folder: &str) -> BTreeSet<String> {
    workspace.files(folder).values().map(ToString::to_string).collect()
}

#[track_caller]
fn assert_no_work(workspace: &Workspace, command: &str) {
    let stderr = workspace.succeed(command).stderr;
    assert!(stderr.contains("everything is done") && !stderr.contains("warning"), "{stderr}");
}

#[test]
fn a_file_that_flashpot_did_not_write_is_refused_by_name_before_any_work() {
    let workspace = with_scenes(&["s.toml"]);
    let solid = "solids.toml --set gas.voxel_size=0.2";
    workspace.write("solids.toml", fixture("solids.toml"));
    let cases = [
        ("run s.toml", "s.gif"),
        ("run s.toml", "exr/s.0006.exr"),
        ("run s.toml", "png/s.0001.png"),
        ("run s.toml", "cache/gas.0004.vdb"),
        ("run s.toml", "assets/ground.usda"),
        ("run s.toml", "assets/sky.exr"),
        ("run s.toml", "state/export"),
        ("run s.toml --set figure.rise.kind='plot'", "figures/rise.csv"),
        ("run s.toml --region 0,0,8,8", "region/s.0002.png"),
        ("simulate s.toml", "stats.csv"),
        ("export s.toml --up y", "y-up/cache/gas.0001.vdb"),
        ("figure slice s.toml", "figures/slice.svg"),
        ("figure slice s.toml", "figures/slice.pdf"),
        ("wedge s.toml --vary seed=1,2", "wedge/sheet.png"),
        ("wedge s.toml --vary seed=1,2", "wedge/2/exr/s.0001.exr"),
        ("farm slurm s.toml", "farm/render.sh"),
        ("farm openjd s.toml", "stage.usda"),
        ("validate --quick", "validation.html"),
        (&format!("run {solid}"), "usd/jelly.0001.usda"),
        (&format!("analyze modes {solid}"), "analysis/jelly.mode2.vtu"),
    ];
    for (number, (command, file)) in cases.iter().enumerate() {
        workspace.write(&format!("{number}/{file}"), "mine");
        workspace.run(&format!("{command} -o {number}")).expect(2, &[file, "no record"]);
        assert_eq!(Vec::from_iter(workspace.files(&number.to_string()).into_keys()), [*file]);
    }
}

#[test]
fn it_is_refused_in_a_used_folder_too_and_force_moves_it_out_of_reach_of_clean() {
    let workspace = with_scenes(&["s.toml"]);
    workspace.succeed("run s.toml -o . --frames 1");
    workspace.write("exr/s.0002.exr", "footage");
    workspace.run("run s.toml -o .").expect(2, &["s.0002.exr", "--force"]);
    workspace.run("run s.toml -o . --force").expect(0, &["moved to"]);
    assert!(workspace.succeed("clean s.toml -o .").stdout.contains("no file of yours"));
    assert_eq!(workspace.text("previous/unrecorded/exr/s.0002.exr"), "footage");
}

#[test]
fn a_file_that_has_changed_is_moved_aside_and_made_again() {
    let workspace = with_scenes(&["s.toml"]);
    let run = "run s.toml -o out --set figure.rise={kind='plot',dpi=30}";
    workspace.succeed(run);
    let whole = workspace.outputs("out");
    let names = [
        "blender.py",
        "stats.csv",
        "s.gif",
        "cache/gas.0002.vdb",
        "png/s.0003.png",
        "figures/rise.svg",
    ];
    for shelf in ["changed", "changed-2"] {
        names
            .iter()
            .for_each(|name| workspace.write(&format!("out/{name}"), format!("{shelf} {name}")));
        workspace.run(run).expect(0, &["blender.py: it has changed since", shelf]);
    }
    for (shelf, name) in
        ["changed", "changed-2"].iter().flat_map(|shelf| names.map(|name| (shelf, name)))
    {
        assert_eq!(
            workspace.text(&format!("out/previous/{shelf}/{name}")),
            format!("{shelf} {name}")
        );
    }
    assert!(workspace.succeed("status s.toml -o out").stdout.contains("6 files"));
    workspace.succeed("clean s.toml -o out");
    assert_eq!(workspace.outputs("out"), whole);
    assert!(!workspace.path("out/previous").exists());
}

#[test]
fn a_final_outlives_a_draft_and_a_preview_and_comes_back_without_work() {
    let workspace = with_scenes(&["s.toml"]);
    workspace.succeed("run s.toml -o out");
    let (finished, whole) = (
        ["cache", "exr", "png"].map(|name| hashes(&workspace, &format!("out/{name}"))),
        workspace.outputs("out"),
    );
    for quality in ["draft", "preview", "draft"] {
        workspace.succeed(&format!("run s.toml -o out --quality {quality}"));
        assert!(finished.iter().all(|files| files.is_subset(&hashes(&workspace, "out/previous"))));
    }
    let status = workspace.succeed("status s.toml -o out").stdout;
    for phrase in [
        "MB, a final simulation of 6 frames",
        "a preview simulation",
        "final-frames",
        "flashpot clean",
    ] {
        assert!(status.contains(phrase), "{status}");
    }
    // A frame that is moved keeps its time, and one that is rendered again does not.
    let time = |file: &str| workspace.path(file).metadata().unwrap().modified().unwrap();
    let before = time("out/previous/final-frames/exr/s.0004.exr");
    workspace.run("run s.toml -o out").expect(0, &["taking back", "simulate: every frame is done"]);
    assert_eq!(time("out/exr/s.0004.exr"), before);
    workspace.succeed("clean s.toml -o out");
    assert_eq!(workspace.outputs("out"), whole);
}

#[test]
fn frames_of_a_draft_s_cache_do_not_replace_a_final_s() {
    let workspace = with_scenes(&["s.toml"]);
    workspace.succeed("run s.toml -o out --frames 1");
    let frames = hashes(&workspace, "out/exr");
    workspace.succeed("simulate s.toml -o out --frames 1 --quality draft");
    workspace.succeed("render s.toml -o out --frames 1");
    assert!(frames.is_subset(&hashes(&workspace, "out/previous")));
}

#[test]
fn only_a_draft_that_succeeds_pushes_out_an_older_draft() {
    let workspace = with_scenes(&["s.toml"]);
    let count = |what| workspace.succeed("status s.toml -o out").stdout.matches(what).count();
    let simulate =
        |flags: &str| workspace.run(&format!("simulate s.toml -o out --set time.frames=3 {flags}"));
    for quality in ["final", "preview", "draft"] {
        for seed in 1..=3 {
            simulate(&format!("--quality {quality} --set seed={seed}")).expect(0, &[]);
        }
    }
    assert_eq!(["a final sim", "a preview sim", "a draft sim"].map(count), [3, 3, 1]);
    let overflows = "--set export.precision='half' --set source.ball.hold.density={keys=[[0,1],[0.1,9e6]],interpolation='step'}";
    simulate(&format!("--quality draft {overflows}")).expect(1, &["gas.0003.vdb"]);
    assert_eq!(["a final sim", "a preview sim", "a draft sim"].map(count), [3, 3, 2]);
}

#[test]
fn a_forced_run_that_fails_keeps_the_simulation() {
    let workspace = with_scenes(&["s.toml"]);
    workspace.succeed("simulate s.toml -o out");
    let cache = hashes(&workspace, "out/cache");
    workspace.succeed("simulate s.toml -o out --force");
    assert!(!workspace.path("out/previous").exists());
    let absurd = "source.ball.velocity={keys=[[0,[0,0,1]],[0.1,[0,0,1e4]]],interpolation='step'}";
    workspace
        .run(&format!("simulate s.toml -o out --force --set {absurd}"))
        .expect(1, &["frame 3"]);
    assert!(cache.is_subset(&hashes(&workspace, "out/previous")));
}

#[test]
fn scenes_of_one_name_get_a_folder_each_and_keep_it_when_they_move() {
    let workspace = with_scenes(&[]);
    let scene =
        String::from_utf8(fixture("folder/s.toml")).unwrap().replace("frames = 6", "frames = 1");
    let shots = [
        ("sh010", "density = 10", "density = 11", "smoke"),
        ("sh020", "density = 10", "density = 20", "sh020-smoke"),
        ("close", "-3, 0.6", "-1.5, 0.6", "close-smoke"),
        ("wide", "-3, 0.6", "-4, 0.6", "wide-smoke"),
    ];
    for (shot, old, new, folder) in shots {
        workspace.write(&format!("{shot}/smoke.toml"), scene.replace(old, new));
        assert_eq!(
            workspace.succeed(&format!("run {shot}/smoke.toml")).stdout.trim().replace('\\', "/"),
            format!("renders/{folder}")
        );
    }
    workspace
        .run("run close/smoke.toml -o renders/wide-smoke")
        .expect(2, &["another scene", "wide"]);
    for (shot, ..) in shots {
        assert_no_work(&workspace, &format!("run {shot}/smoke.toml"));
        rename(&workspace, &format!("{shot}/smoke.toml"), &format!("reel/{shot}/smoke.toml"));
    }
    for (shot, ..) in shots.iter().rev() {
        assert_no_work(&workspace, &format!("run reel/{shot}/smoke.toml"));
    }
}

#[test]
fn a_renamed_or_copied_scene_keeps_its_work() {
    let workspace = with_scenes(&["s.toml", "copy.toml", "other/s.toml"]);
    workspace.succeed("run s.toml -o out");
    assert_no_work(&workspace, "run other/s.toml -o out");
    workspace.run("run other/s.toml -o out --frames 1").expect(0, &[]);
    workspace.write("other/s.toml", workspace.text("s.toml").replace("-3", "-2"));
    workspace.run("run other/s.toml -o out").expect(2, &["another scene"]);

    let (written, _) = workspace.rewritten("out", "run copy.toml -o out");
    assert!(written.iter().all(|name| name.contains("copy.")), "{written:?}");
    assert_eq!(workspace.read("out/exr/copy.0006.exr"), workspace.read("out/exr/s.0006.exr"));
    // Taking the folder from another scene is no reason to simulate again.
    let (written, _) = workspace.rewritten("out", "run other/s.toml -o out --force");
    assert!(!written.iter().any(|name| name.starts_with("cache/")), "{written:?}");
    assert_eq!(
        workspace.read("out/previous/replaced/exr/s.0006.exr"),
        workspace.read("out/exr/copy.0006.exr")
    );

    workspace.succeed("run s.toml");
    rename(&workspace, "s.toml", "street.v2.toml");
    assert!(workspace.succeed("status street.v2.toml").stdout.contains("nothing to do"));
    assert_no_work(&workspace, "run street.v2.toml");
    workspace.succeed("run street.v2.toml -o renders/fresh");
    workspace.assert_same("renders/street.v2", "renders/fresh");

    // With an edit on the way, it keeps its simulation. A picture that has no receipt is renamed too.
    std::fs::remove_file(workspace.path("renders/street.v2/state/frames/0002.develop")).unwrap();
    rename(&workspace, "street.v2.toml", "v3.toml");
    workspace.write("v3.toml", workspace.text("v3.toml").replace("-3", "-2"));
    workspace.run("run v3.toml").expect(0, &["simulate: every frame is done"]);
    assert!(!workspace.path("renders/v3/png/street.v2.0002.png").exists());
    assert!(workspace.path("renders/fresh/png/street.v2.0001.png").exists());
}

#[test]
fn an_output_folder_under_previous_is_not_taken_for_work_set_aside() {
    let workspace = with_scenes(&["s.toml"]);
    workspace.succeed("run s.toml -o previous/approved --frames 1");
    let approved = workspace.files("previous");
    workspace.succeed("run s.toml -o . --frames 1");
    workspace.succeed("clean s.toml -o .");
    assert_eq!(workspace.files("previous"), approved);
}

#[test]
fn final_pictures_that_have_lost_their_receipts_still_outlive_a_draft() {
    let workspace = with_scenes(&["s.toml", "b.toml"]);
    let run = |scene: &str| workspace.succeed(&format!("run {scene} -o out --frames 1"));
    run("s.toml");
    let finished = [hashes(&workspace, "out/exr"), hashes(&workspace, "out/png")];
    run("s.toml --set develop.format='jpeg'");
    run("b.toml");
    workspace.write("b.toml", workspace.text("b.toml").replace("-3", "-2"));
    run("b.toml");
    std::fs::remove_file(workspace.path("b.toml")).unwrap();
    run("s.toml --quality draft");
    assert!(finished.iter().all(|files| files.is_subset(&hashes(&workspace, "out/previous"))));
}

#[test]
fn jobs_that_were_forced_simulate_again() {
    let workspace = with_scenes(&["s.toml"]);
    workspace.succeed("simulate s.toml -o out");
    workspace.succeed("farm slurm s.toml -o out --force");
    let stderr = workspace.succeed("simulate s.toml -o out").stderr;
    assert!(stderr.contains("6/6 frames") && !workspace.path("out/previous").exists(), "{stderr}");
}

#[test]
fn wedges_and_figures_follow_a_renamed_scene() {
    let workspace = with_scenes(&["s.toml", "other/b.toml"]);
    let wedge = |scene: &str| {
        workspace.succeed(&format!("wedge {scene} --frames 1 --vary sun.irradiance=1,2"))
    };
    wedge("s.toml");
    workspace.succeed("run s.toml -o out --frames 1");
    rename(&workspace, "s.toml", "b.toml");
    assert!(wedge("b.toml").stderr.contains("simulate: every frame is done"));
    assert!(wedge("other/b.toml").stdout.contains("other-b"));
    workspace.succeed("figure strip b.toml -o out --dpi 30");
}

#[test]
fn a_range_leaves_the_movies_and_the_stage_with_every_current_frame() {
    let workspace = with_scenes(&["s.toml"]);
    let covered = || {
        let gif =
            gif::DecodeOptions::new().read_info(std::io::Cursor::new(workspace.read("out/s.gif")));
        let stage = workspace.text("out/stage.usda");
        let code = |key: &str| stage.split_once(key).unwrap().1[..1].parse::<u32>().unwrap();
        (gif.unwrap().into_iter().count(), code("startTimeCode = "), code("endTimeCode = "))
    };
    workspace.succeed("run s.toml -o out --frames 1-2");
    assert_eq!(covered(), (2, 1, 2));
    workspace.run("run s.toml -o out --frames 5").expect(0, &["leave out frames", "from frame 3"]);
    assert_eq!(covered(), (3, 1, 5));
    workspace.succeed("run s.toml -o out");
    assert_no_work(&workspace, "run s.toml -o out --frames 3-4");
    std::fs::remove_file(workspace.path("out/png/s.0003.png")).unwrap();
    assert_eq!(workspace.rewritten("out", "run s.toml -o out --frames 3").0, ["png/s.0003.png"]);
    workspace.succeed("run s.toml -o out --frames 2-3 --set sun.irradiance=9");
    assert_eq!(covered(), (2, 1, 6));

    let still = "run still.toml -o still --set time.frames=4";
    workspace.succeed(still);
    assert_no_work(&workspace, &format!("{still} --frames 2"));
}

#[test]
fn a_folder_of_release_0_1_continues_and_its_frames_are_stale() {
    let workspace = Workspace::new();
    let kept = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/release-0.1");
    for name in workspace.files(kept).keys() {
        workspace.write(name, fixture(&format!("release-0.1/{name}")));
    }
    let status = workspace.succeed("status shot.toml -o take").stdout;
    assert!(
        status.contains("2 of 4 frames done") && status.contains("1-2: stale (new release)"),
        "{status}"
    );
    workspace.succeed("render shot.toml -o take --frames 1-2");
    let (written, outcome) = workspace.rewritten("take", "run shot.toml -o take");
    outcome.expect(0, &["continuing from the checkpoint of frame 2"]);
    assert!(
        !written.iter().any(|name| name.contains("gas.0002") || name.contains("shot.0002")),
        "{written:?}"
    );
    assert!(workspace.mean("take/exr/shot.0004.exr", "A") > 0.01);

    // That release kept no record of a figure, so it cannot be known to be unchanged.
    let figure = workspace.read("take/figures/plot.csv");
    workspace.succeed("figure plot shot.toml -o take --dpi 30");
    assert_eq!(workspace.read("take/previous/unrecorded/figures/plot.csv"), figure);
    assert!(!workspace.names("take/previous").iter().any(|name| name.contains("exr")));
}
