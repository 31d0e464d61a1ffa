//! Other programs' volumes and points, and the scenes that `inspect` suggests for them.

use crate::workspace::{Workspace, fixture};

const SMALL: &str = "--set render.size=[48,27]";
/// A metre-wide view from far away along +y, under an even white sky.
const VIEW: &str = "camera = { position = [0, -100, 0], fov = 0.573 }
sky.radiance = 1
render = { size = [32, 32], samples = 16, bounces = 1 }\n";

/// Renders a file as its suggested scene does, and returns the means of alpha, red and blue.
fn suggested(workspace: &Workspace, file: &str, edits: &str) -> [f64; 3] {
    let scene = workspace.succeed(&format!("inspect {file} --scene")).stdout;
    workspace.write("shown.toml", scene.replace("[ground]\nmaterial.diffuse.albedo = 0.15", ""));
    workspace.succeed(format!("render shown.toml -o out {SMALL} {edits}").trim());
    ["A", "R", "B"].map(|channel| workspace.mean("out/exr/shown.0001.exr", channel))
}

fn text_ply(properties: &str, rows: &[&str]) -> String {
    let properties: String =
        properties.split(' ').map(|name| format!("property float {name}\n")).collect();
    format!(
        "ply\nformat ascii 1.0\nelement vertex {}\n{properties}end_header\n{}\n",
        rows.len(),
        rows.join("\n")
    )
}

#[test]
fn suggested_scenes_frame_all_kinds_of_grid() {
    let workspace = Workspace::new();
    for name in ["affine", "levelset", "utf8_name", "same_name", "tiles", "root_tile", "negative"] {
        workspace.write("\"it's\".vdb", fixture(&format!("vdb/ovdb13_{name}.vdb")));
        let [alpha, ..] = suggested(&workspace, "\"it's\".vdb", "");
        assert!(
            (1e-5..0.5).contains(&alpha) && (alpha > 0.01 || name == "negative"),
            "{name} covers {alpha}"
        );
    }
    workspace.write("empty.vdb", fixture("vdb/ovdb13_empty.vdb"));
    workspace.run("inspect empty.vdb --scene").expect(2, &["empty.vdb: it holds no smoke"]);
}

#[test]
fn mantaflow_s_fire_burns_with_the_blender_preset() {
    let workspace = Workspace::new();
    workspace.write("fire.vdb", fixture("vdb/mantaflow_fire.vdb"));
    let [_, red, blue] = suggested(&workspace, "fire.vdb", "");
    assert!(workspace.text("shown.toml").contains("preset = \"blender\""));
    let [_, cold, _] =
        suggested(&workspace, "fire.vdb", "--set volume.cache.temperature_range=[0,700]");
    assert!(red > 1.3 * cold && red > blue, "{red} {cold} {blue}");
}

#[test]
fn a_level_set_is_a_solid_ball_of_fog() {
    let workspace = Workspace::new();
    workspace.write("ball.vdb", fixture("vdb/ovdb13_levelset.vdb"));
    let volume =
        "volume.ball = { file = 'ball.vdb', grid = 'surface', scale = 0.5, density_scale = 0.05 }";
    workspace.write("a.toml", [VIEW, volume].concat());
    workspace.succeed("render a.toml -o out --set render.samples=256");
    // Thin fog's alpha adds up to its volume times its extinction. The file's radius is 0.8.
    let expected = 0.05 * 4.0 / 3.0 * std::f64::consts::PI * 0.064;
    let alpha = workspace.mean("out/exr/a.0001.exr", "A");
    assert!((alpha / expected - 1.0).abs() < 0.07, "{alpha} is not {expected}");
}

#[test]
fn points_take_their_size_place_colour_and_frame() {
    let workspace = Workspace::new();
    workspace.write("p.1001.ply", text_ply("x y z", &[]));
    workspace.write("p.1002.ply", text_ply("x y z pscale red green blue", &["0 5 0 0.1 1 0 0"]));
    let points = "time.frames = 2\n[points.p]\nfile = 'p.####.ply'\nframe_offset = 1000\npreset = 'houdini'\nscale = 2\nposition = [0, 0, -10]";
    workspace.write("a.toml", [VIEW, points].concat());
    workspace.succeed("run a.toml -o out");
    assert_eq!(workspace.mean("out/exr/a.0001.exr", "A"), 0.0);
    let [alpha, red, blue] = ["A", "R", "B"].map(|name| workspace.mean("out/exr/a.0002.exr", name));
    assert!((alpha / (std::f64::consts::PI * 0.04) - 1.0).abs() < 0.03, "{alpha}");
    assert!((red - (1.0 - 0.5 * alpha)).abs() < 0.01 && (blue - (1.0 - alpha)).abs() < 0.01);
    assert!(workspace.succeed("inspect p.1002.ply").stdout.contains("first = 1001\nframes = 2"));

    let gap = ["a.toml:6: points.p.file: p.1003.ply: cannot read frame 3", "frame_offset"];
    workspace.run("check a.toml --set time.frames=3").expect(2, &gap);
    workspace.write("p.1002.ply", &workspace.read("p.1002.ply")[..30]);
    workspace.run("check a.toml").expect(2, &["points.p.file: p.1002.ply", "help"]);
}

#[test]
fn bad_keys_and_missing_grids_are_named() {
    let workspace = Workspace::new();
    for (edit, phrase) in [
        ("preset='maya'", "blender, houdini"),
        ("up='x'", "y, z"),
        ("frame_offset=0.5", "whole number"),
        ("temperature_range=[1500,900]", "rising"),
        ("temperature_grid='heat'", "no grid `heat`\n  help: the choices are density"),
        ("velocity_grid='v'", "no grid `v`"),
    ] {
        workspace.run(&format!("export still.toml --set volume.cloud.{edit}")).expect(2, &[phrase]);
    }
}
