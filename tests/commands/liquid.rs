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

#[test]
fn cut_files_are_bad_input() {
    let workspace = splash();
    workspace.succeed("simulate splash.toml -o out --frames 1");
    workspace.write("cut.ply", &workspace.read("out/cache/water.0001.ply")[..5000]);
    workspace.run("inspect cut.ply").expect(2, &["cut.ply: the PLY is cut short at vertex"]);
}

/// SPlisHSPlasH's DFSPH ends with its front at 2.24 m and a mean height of 0.27 m.
#[test]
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
