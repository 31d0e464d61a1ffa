//! Caches as EmberGen, Houdini and Bifrost name and number them.

use serde_json::Value;

use crate::pictures::case;
use crate::workspace::Workspace;

fn greatest(workspace: &Workspace, file: &str, channel: &str) -> f64 {
    let channels = workspace.inspect(file)["parts"][0]["channels"].take();
    let found = channels.as_array().unwrap().iter().find(|found| found["name"] == channel);
    found.map(|found| &found["max"]).and_then(Value::as_f64).unwrap()
}

/// The scene that `inspect` suggests must show fire in its own colours, in daylight that is not lost.
#[track_caller]
fn assert_shows_fire(workspace: &Workspace, file: &str, edits: &str) -> String {
    let scene = workspace.succeed(&format!("inspect {file} --scene")).stdout;
    workspace.write("made.toml", &scene);
    let command = format!("render made.toml -o out --set render.size=[48,32] {edits}");
    let outcome = workspace.succeed(command.trim());
    assert!(!outcome.stderr.contains("warning"), "{}", outcome.stderr);
    let picture =
        image::load_from_memory(&workspace.read("out/png/made.0001.png")).unwrap().into_rgb8();
    let fiery = picture.pixels().filter(|pixel| pixel[0] > 220 && pixel[2] < 170).count();
    let white = picture.pixels().filter(|pixel| pixel[2] > 235).count();
    assert!(fiery >= 8 && white == 0, "{fiery} fiery and {white} white pixels from\n{scene}");
    assert!((40..200).contains(&picture[(0, 0)][2]), "the sky is {:?}", picture[(0, 0)]);
    scene
}

#[test]
fn three_grids_of_velocity_move_as_one_of_vectors_does() {
    let workspace = case("houdini-vel");
    for scene in ["vector", "split", "named"] {
        let outcome =
            workspace.succeed(&format!("run {scene}.toml -o {scene} --set export.stage=true"));
        let file = format!("{scene}/exr/{scene}.0001.exr");
        let pixels = greatest(&workspace, &file, "motion.X");
        assert!(
            (pixels - 7.9).abs() < 0.05 && !outcome.stderr.contains("warning"),
            "{pixels} {outcome:?}"
        );
        assert!(workspace.read(&file) == workspace.read("vector/exr/vector.0001.exr"));
        assert_eq!(
            workspace.inspect(&format!("{scene}/assets/v.vdb"))["grids"][2]["sum"][0],
            20.0 * 729.0
        );
    }
}

#[test]
fn embergen_s_flames_burn_or_are_named_as_unused() {
    let workspace = case("vdb-embergen-no-fire");
    assert!(
        assert_shows_fire(&workspace, "blast.vdb", "").contains("temperature_grid = \"flames\"")
    );
    let own = "check still.toml --set volume.cloud.file='blast.vdb'";
    workspace.run(own).expect(0, &["not in kelvin", "`flames` is not used"]);
    let named = format!("{own} --set volume.cloud.temperature_grid='flames'");
    workspace.run(&named).expect(0, &["grid `flames` gives under 750 K", "temperature_range"]);
}

#[test]
fn a_houdini_flame_beyond_1_and_a_temperature_in_kelvin_are_exposed_to_show() {
    let workspace = case("vdb-preset-overexposed");
    assert_shows_fire(&workspace, "flame4.vdb", "");
    let named = "--set volume.cache.temperature_grid='temperature'";
    assert_shows_fire(&workspace, "kelvin.vdb", named);

    // The preset's range leaves kelvin alone.
    let own = "render still.toml --set volume.cloud={file='kelvin.vdb'";
    workspace.succeed(&format!("{own},up='y',albedo=0.5}} -o plain"));
    workspace
        .succeed(&format!("{own},preset='houdini',temperature_grid='temperature'}} -o preset"));
    assert!(greatest(&workspace, "plain/exr/still.0001.exr", "R") > 1.0);
    assert_eq!(workspace.files("plain/exr"), workspace.files("preset/exr"));
}

#[test]
fn bifrost_s_smoke_and_fire_are_found() {
    let scene = assert_shows_fire(&case("vdb-scene-wrong-grid"), "aero.vdb", "");
    for line in ["grid = \"voxel_fog_density\"", "temperature_grid = \"voxel_temperature\""] {
        assert!(scene.lines().any(|found| found == line), "{scene}");
    }
}

#[test]
fn a_frame_without_the_density_is_drawn_and_exported_empty() {
    let workspace = case("vdb-frame-without-density");
    let scene = "scene.toml --set render.size=[24,16]";
    let warning = ["s.1001.vdb: there is no grid `density`"];
    let outcome = workspace.run(&format!("run {scene} -o out")).expect(0, &warning);
    assert_eq!(outcome.stderr.matches("no grid").count(), 1);
    for (frame, is_empty) in [(1001, true), (1002, false), (1003, false)] {
        assert_eq!(
            greatest(&workspace, &format!("out/exr/scene.{frame}.exr"), "A") == 0.0,
            is_empty
        );
        assert_eq!(
            workspace.inspect(&format!("out/assets/v.{frame}.vdb"))["grids"][0]["active"] == 0,
            is_empty
        );
    }
    workspace.run(&format!("run {scene} -o alone --frames 1001")).expect(0, &warning);
    workspace
        .run(&format!("check {scene} --set volume.v.grid='densty'"))
        .expect(2, &["did you mean `density`"]);
    assert!(!workspace.succeed("inspect s.1001.vdb --scene").stdout.contains("\ngrid ="));
}

#[test]
fn unpadded_numbers_are_one_sequence() {
    let workspace = case("vdb-unpadded-sequence");
    let scene = workspace.succeed("inspect puff_10.vdb --scene").stdout;
    assert!(
        scene.contains("first = 8\nframes = 4\n") && scene.contains("file = \"puff_#.vdb\""),
        "{scene}"
    );
    workspace.write("made.toml", scene);
    workspace.succeed("check made.toml");
    workspace
        .run("check made.toml --set volume.cache.file='puff_####.vdb'")
        .expect(2, &["write \"puff_#.vdb\""]);
}
