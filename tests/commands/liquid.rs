//! Liquids, from the scene to the PLY files and `stats.csv`.

use serde_json::json;

use crate::workspace::{Outcome, Workspace, fixture};

fn splash() -> Workspace {
    let workspace = Workspace::new();
    workspace.write("splash.toml", fixture("splash.toml"));
    workspace
}

#[test]
fn each_liquid_has_its_files_and_columns_and_there_is_no_vdb() {
    let workspace = splash();
    let report = workspace.succeed("check splash.toml").stdout;
    assert!(report.contains("water: 1800 particles") && !report.contains("voxels"), "{report}");
    workspace.succeed("simulate splash.toml -o out --frames 2");
    let files = ["oil.0001.ply", "oil.0002.ply", "water.0001.ply", "water.0002.ply"];
    assert_eq!(workspace.names("out/cache"), files);

    let vertices = &workspace.inspect("out/cache/water.0002.ply")["elements"][0];
    assert_eq!((&vertices["name"], &vertices["count"]), (&json!("vertex"), &json!(1800)));
    let figure =
        |property: usize, key: &str| vertices["properties"][property][key].as_f64().unwrap();
    assert!((figure(0, "max") - workspace.column("out", "liquid.water.front")[1]).abs() < 1e-12);
    assert!(
        (figure(2, "mean") - workspace.column("out", "liquid.water.mean_height")[1]).abs() < 1e-12
    );
    let text = workspace.succeed("inspect out/cache/oil.0001.ply").stdout;
    assert!(text.contains("  property 9 of 10:\n    name: id\n    type: int\n"), "{text}");

    workspace.succeed("simulate splash.toml -o out --frames 1 --quality preview");
    assert_eq!(workspace.column("out", "liquid.water.particles"), [7.0 * 5.0 * 6.0]);
}

#[test]
fn the_bytes_do_not_depend_on_threads_or_instruction_set() {
    let workspace = splash();
    let run = |threads: u32, simd: &str| {
        let arguments = format!("simulate splash.toml -o {simd}{threads} --threads {threads}");
        Outcome::of(workspace.command(&arguments).env("FLASHPOT_SIMD", simd)).expect(0, &[]);
        workspace.files(&format!("{simd}{threads}"))
    };
    let reference = run(1, "best");
    assert_eq!(workspace.names("best1").len(), 2 * 2 * 3 + 1);
    for (threads, simd) in [(2, "best"), (5, "best"), (2, "baseline")] {
        assert_eq!(run(threads, simd), reference, "{threads} threads, {simd}");
    }
}

#[test]
fn bad_liquids_are_refused_with_their_key() {
    let workspace = splash();
    let ball = "{shape.sphere.radius=0.1,position=[0,0,9]}";
    for (edit, phrase) in [
        ("liquid.water.spacing=0", "liquid.water.spacing: 0 is out of range"),
        ("liquid.water.spacing=-1", "liquid.water.spacing: -1 is out of range"),
        ("liquid.water.density=0", "liquid.water.density: 0 is out of range"),
        ("liquid.water.viscosity=-1", "liquid.water.viscosity: -1 is out of range"),
        ("liquid.water.spacing=1e-5", "liquid.water.spacing: a box around the shape holds 1.4e13"),
        ("liquid.water.spacing=0.5", "splash.toml:8: liquid.water.shape: no particle fits"),
        ("liquid.water.position=[5,0,0]", "liquid.water.shape: no particle fits"),
        ("liquid.water.position=[1e9,0,0]", "liquid.water.position: the liquid lies over"),
        ("liquid.water.tank.max=[1,0,1]", "liquid.water.tank: the tank has no inside"),
        ("liquid.oil.viscosity=1e9", "liquid.oil.viscosity: a frame would take"),
        (&format!("liquid.Gas={ball}"), "liquid.Gas: its files would have the same name"),
        (&format!("liquid.Water={ball}"), "as those of liquid.Water"),
        (&format!("liquid.'../up'={ball}"), "liquid.../up: this cannot be the name of a file"),
        ("pot.oil={}", "as those of pot.oil"),
    ] {
        for command in ["check", "simulate"] {
            workspace
                .run(&format!("{command} splash.toml --set {edit}"))
                .expect(2, &[phrase, "help"]);
        }
    }
    assert!(!workspace.path("renders").exists());
    let apart = workspace.succeed("check splash.toml --set liquid.water.spacing=0.025");
    apart.expect(0, &["liquid.water.spacing: this liquid will pass through liquid.oil"]);
}

#[test]
fn a_liquid_that_is_too_soft_names_the_frame_and_the_setting() {
    let workspace = splash();
    let edits = "--set liquid.water.sound_speed=0.5 --set liquid.oil.sound_speed=0.5";
    let outcome = workspace.run(&format!("simulate splash.toml {edits} --set time.frames=12"));
    outcome.expect(1, &["splash.toml: frame ", "diverged", "raise liquid.oil.sound_speed"]);
}

/// It is dry in the first frame, has surface tension and a force, and a block squeezes it.
const POUR: &str = "time = { frames = 8, fps = 40 }
camera = { position = [0, -0.2, 0.05], look_at = [0, 0, 0.02] }
render = { size = [16, 12], samples = 1 }
sky = {}
force.breeze.push = [0.5, 0, 0]
object.block = { shape.box.size = [0.02, 0.02, 0.02], position.keys = [[0.1, [0.016, 0, 0.02]], [0.2, [0.016, 0, 0.01]]] }
[liquid.water]
spacing = 0.004
tank = { min = [-0.02, -0.02, 0], max = [0.03, 0.02, 0.1] }
inflow = { position = [-0.005, 0, 0.03], radius = 0.01, speed = 0.5, start = 0.03, stop = 0.18 }
";

#[test]
fn a_pour_starts_dry_and_is_the_same_when_resumed_or_on_other_threads() {
    let workspace = Workspace::new();
    workspace.write("pour.toml", POUR);
    let report = workspace.succeed("check pour.toml").stdout;
    assert!(report.contains("water: 368 particles"), "{report}");
    workspace.succeed("simulate pour.toml -o whole --threads 1");
    let counts = workspace.column("whole", "liquid.water.particles");
    assert_eq!([counts[0], counts[7]], [0.0, 368.0]);
    for frames in [1, 4, 7, 8] {
        let arguments = format!("simulate pour.toml -o out --threads 5 --frames {frames}");
        Outcome::of(workspace.command(&arguments).env("FLASHPOT_SIMD", "baseline")).expect(0, &[]);
    }
    workspace.assert_same("out", "whole");
    workspace.succeed("run pour.toml -o out --frames 1-2");
}

#[test]
fn bad_inflows_are_refused_with_their_key() {
    let workspace = Workspace::new();
    workspace.write("pour.toml", POUR);
    for (edit, phrase) in [
        ("inflow.rate=0.001", "inflow.rate: the inflow has a speed and a rate"),
        ("inflow={position=[0,0,0.05],radius=0.01}", "the inflow has no speed and no rate"),
        ("inflow.direction=[0,0,0]", "inflow.direction: this points nowhere"),
        ("inflow.stop=0", "inflow.stop: it stops before it starts"),
        ("inflow.radius=0", "inflow.radius: 0 is out of range"),
        ("inflow.position=[0,0,1]", "inflow: the tap's mouth is blocked"),
        ("inflow.position=[0.016,0,0.02]", "inflow: the tap's mouth is blocked"),
        ("inflow.speed=20", "liquid in a closed tank"),
        ("position=[0,0,1]", "water.position: this is of the liquid's shape"),
        ("surface_tension=-1", "surface_tension: -1 is out of range"),
    ] {
        let line = format!("check pour.toml --set liquid.water.{edit}");
        workspace.run(&line).expect(2, &[phrase, "help"]);
    }
    workspace.run("check pour.toml --set liquid.oil={}").expect(2, &["no shape and no inflow"]);
    workspace.run("check pour.toml --frames 1").expect(0, &["pours no particle"]);
}

#[test]
fn cut_files_are_bad_input() {
    let workspace = splash();
    workspace.succeed("simulate splash.toml -o out --frames 1");
    workspace.write("cut.ply", &workspace.read("out/cache/water.0001.ply")[..5000]);
    workspace.run("inspect cut.ply").expect(2, &["cut.ply: the PLY is cut short at vertex"]);
}

/// SPlisHSPlasH's DFSPH ends with its front at 2.24 m and a mean height of 0.27 m.
#[test]
#[ignore = "slow, so .ci/run runs it apart"]
fn the_benchmark_s_dam_breaks_as_in_another_solver() {
    let workspace = Workspace::new();
    workspace.write("dam.toml", include_str!("../../benches/scenes/dam-break.toml"));
    workspace.succeed("simulate dam.toml -o out");
    let water = |quantity: &str| workspace.column("out", &format!("liquid.water.{quantity}"));
    assert_eq!(water("particles"), [101_200.0; 10]);
    assert!(water("mean_compression").iter().all(|&compression| compression < 0.01));
    assert!((water("front")[9] / 2.2 - 1.0).abs() < 0.1);
    assert!((water("mean_height")[9] / 0.26 - 1.0).abs() < 0.12);
    let energy = |row: usize| water("kinetic_energy")[row] + water("potential_energy")[row];
    assert!((0.9..1.0).contains(&(energy(9) / energy(0))));
}
