//! The meshes of liquids, from the cache to `surface/`, the stage and the picture.

use crate::workspace::{Workspace, fixture};

const CAMERA: &str =
    "--set camera.position=[0.3,-1,0.4] --set sky={} --set render={size=[24,16],samples=4}";

fn splash() -> Workspace {
    let workspace = Workspace::new();
    workspace.write("splash.toml", fixture("splash.toml"));
    workspace
}

#[test]
fn a_cache_without_meshes_gets_the_same_ones_and_is_not_simulated_again() {
    let workspace = splash();
    workspace.succeed("run splash.toml -o new");
    let spheres = "--set liquid.water.draw='spheres' --set liquid.oil.draw='spheres'";
    workspace.succeed(&format!("run splash.toml -o old {spheres}"));
    assert!(!workspace.path("old/surface").exists());
    assert!(workspace.text("old/stage.usda").contains("def Points \"water\""));
    workspace.succeed("status splash.toml -o old").expect(0, &[]);
    let (rewritten, _) = workspace.rewritten("old", "run splash.toml -o old");
    assert!(!rewritten.iter().any(|name| name.starts_with("cache/")), "{rewritten:?}");
    assert_eq!(workspace.files("old/surface"), workspace.files("new/surface"));
    assert_eq!(workspace.names("new/surface").len(), 2 * 3);
    assert!(workspace.text("old/stage.usda").contains("def Mesh \"water\""));

    workspace.truncate("new/surface/water.0002.ply");
    assert!(workspace.succeed("status splash.toml -o new").stdout.contains("2 of 3 frames done"));
    workspace.succeed("export splash.toml -o new --up y");
    assert_eq!(workspace.files("old/surface"), workspace.files("new/surface"));
    assert_eq!(workspace.names("new/y-up/surface"), workspace.names("new/surface"));
}

#[test]
fn a_file_of_the_user_s_is_not_replaced_by_a_mesh() {
    let workspace = splash();
    workspace.write("out/surface/water.0002.ply", "mine");
    workspace.run("simulate splash.toml -o out").expect(2, &["surface/water.0002.ply"]);
    assert!(
        workspace.text("out/surface/water.0002.ply") == "mine"
            && !workspace.path("out/cache").exists()
    );
}

#[test]
fn a_retimed_film_is_meshed_on_its_own_frames_at_its_own_speed() {
    let workspace = splash();
    workspace.succeed("simulate splash.toml -o whole");
    workspace.succeed("simulate splash.toml -o half --set retime.speed=0.5");
    assert_eq!(workspace.names("half/surface").len(), 2 * 6);
    let fall = |file: &str| {
        workspace.inspect(file)["elements"][0]["properties"][5]["mean"].as_f64().unwrap()
    };
    let ratio = fall("half/surface/oil.0002.ply") / fall("whole/surface/oil.0001.ply");
    assert!((ratio - 0.5).abs() < 1e-3, "{ratio}");
    workspace.succeed("simulate splash.toml -o half --set retime.speed=1.5");
    assert_eq!(workspace.names("half/surface").len(), 2 * 2);
}

/// Clear water neither adds light to an even sky nor takes any, but its red is absorbed.
#[test]
fn a_liquid_is_water_unless_it_has_a_material() {
    let workspace = splash();
    let mean = |edits: &str, channel| {
        workspace.succeed(&format!("run splash.toml -o out --frames 1 {CAMERA} {edits}"));
        workspace.mean("out/exr/splash.0001.exr", channel)
    };
    let even = "--set sky={radiance=1,horizon=1} --set object.paddle.material.mirror={} --set render.bounces=40";
    let [red, blue] = ["R", "B"].map(|channel| mean(even, channel));
    assert!((blue - 1.0).abs() < 0.01 && red < blue - 0.003, "{red} {blue}");
    assert!(mean(&format!("{even} --set liquid.water.material.diffuse.albedo=0"), "B") < 0.95);
}
