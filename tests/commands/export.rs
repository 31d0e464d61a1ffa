//! `export` and the keys of `[export]`. Blender and USD read the results in `tests/interop`.

use serde_json::Value;

use crate::workspace::{Workspace, fixture};

fn grid(workspace: &Workspace, file: &str, name: &str) -> Value {
    let contents = workspace.inspect(file);
    contents["grids"].as_array().unwrap().iter().find(|grid| grid["name"] == name).unwrap().clone()
}

fn numbers(list: &Value) -> Vec<f64> {
    list.as_array().unwrap().iter().map(|number| number.as_f64().unwrap()).collect()
}

#[test]
fn export_needs_a_whole_cache_and_then_writes_what_run_does() {
    let workspace = Workspace::new();
    workspace.run("export puff.toml -o out").expect(2, &["gas.0001.vdb", "flashpot simulate"]);
    workspace.succeed("simulate puff.toml -o out --frames 2");
    workspace.run("export puff.toml -o out").expect(2, &["frame 3 is not in the cache"]);
    assert!(!workspace.path("out/assets").exists());
    workspace.succeed("export puff.toml -o out --frames 1-2");
    workspace.succeed("run puff.toml -o run --frames 1-2");
    let whole = workspace.files("run");
    // The manifest of the run has its pictures too.
    let mut files = workspace.files("out").into_iter().filter(|file| file.0 != "state/files");
    assert!(files.all(|(name, hash)| whole[&name] == hash));

    workspace.write("out/cache/gas.0002.vdb", &workspace.read("out/cache/gas.0002.vdb")[..9000]);
    workspace.run("export puff.toml -o out --frames 1-2").expect(2, &["gas.0002.vdb", "cut short"]);
}

#[test]
fn a_longer_shot_only_adds_clips() {
    let workspace = Workspace::new();
    workspace.write("splash.toml", fixture("splash.toml"));
    workspace.succeed("run splash.toml -o out --quality preview --frames 1-2");
    let before = workspace.files("out/usd");
    workspace.succeed("run splash.toml -o out --quality preview");
    let after = workspace.files("out/usd");
    assert!(
        after.len() == before.len() + 2 && before.iter().all(|(name, hash)| after[name] == *hash)
    );
}

#[test]
fn a_scaled_temperature_renders_as_kelvin_does() {
    let workspace = Workspace::new();
    let [kelvin, scaled] = ["kelvin", "scaled"].map(|unit| {
        workspace.succeed(&format!(
            "run puff.toml --frames 1 -o {unit} --set source.vent.hold.temperature=1600 --set export.temperature='{unit}'"
        ));
        let hottest = numbers(&grid(&workspace, &format!("{unit}/cache/gas.0001.vdb"), "temperature")["max"]);
        (hottest[0], workspace.mean(&format!("{unit}/exr/puff.0001.exr"), "R"))
    });
    assert!((kelvin.0 / scaled.0 - 1000.0).abs() < 0.01, "{kelvin:?} {scaled:?}");
    assert!(kelvin.1 > 0.5 && (kelvin.1 / scaled.1 - 1.0).abs() < 0.01, "{kelvin:?} {scaled:?}");
}

#[test]
fn grids_are_chosen_and_velocity_is_coarsened() {
    let workspace = Workspace::new();
    workspace.succeed("simulate puff.toml --frames 2 -o fine");
    workspace.succeed(
        "run puff.toml --frames 2 -o coarse --set export={grids=['vel'],vel_coarsening=4}",
    );
    assert_eq!(
        workspace.inspect("coarse/cache/gas.0002.vdb")["grids"].as_array().unwrap().len(),
        2
    );
    let [fine, coarse] = ["fine", "coarse"]
        .map(|folder| grid(&workspace, &format!("{folder}/cache/gas.0002.vdb"), "vel"));
    assert_eq!(fine["active"].as_u64(), coarse["active"].as_u64().map(|voxels| 64 * voxels));
    assert!((numbers(&coarse["sum"])[0] * 64.0 / numbers(&fine["sum"])[0] - 1.0).abs() < 1e-4);
    assert!(
        (numbers(&coarse["origin"])[2] - numbers(&fine["origin"])[2] - 1.5 * 0.05).abs() < 1e-9
    );

    for (edit, phrase) in [
        ("export.grids=['velocity']", "did you mean `vel`"),
        ("export.vel_coarsening=3", "1, 2, 4 or 8"),
        ("export.grids=[] --set source.vent.emit.fuel=0.01", "needs `temperature`"),
    ] {
        workspace.run(&format!("check puff.toml --set {edit}")).expect(2, &[phrase]);
    }
}

#[test]
fn the_y_up_copy_turns_places_and_velocities() {
    let workspace = Workspace::new();
    let settings = "puff.toml -o out --frames 1 --set export.precision='half'";
    workspace.succeed(&format!("simulate {settings}"));
    workspace.succeed(&format!("export {settings} --up y"));
    let [ours, turned] = ["out", "out/y-up"]
        .map(|folder| grid(&workspace, &format!("{folder}/cache/gas.0001.vdb"), "vel"));
    for key in ["sum", "world_of_index_1_2_3"] {
        let [x, y, z] = numbers(&ours[key])[..] else { panic!("{key} is no vector") };
        assert_eq!(numbers(&turned[key]), [x, z, -y]);
    }
    assert_eq!(turned["half"], true);

    // Read back as Houdini's, it is the picture that it was.
    let scene = "still.toml --set camera.look_at=[0.3,0,0.5] --set volume.cloud.file=";
    workspace.succeed(&format!("render {scene}'out/cache/gas.0001.vdb' -o z"));
    workspace.succeed(&format!(
        "render {scene}'out/y-up/cache/gas.0001.vdb' -o y --set volume.cloud.up='y'"
    ));
    assert!(workspace.mean("z/exr/still.0001.exr", "A") > 0.01);
    assert_eq!(workspace.files("y/exr"), workspace.files("z/exr"));
}
