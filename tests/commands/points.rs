//! Other programs' points and scanned meshes: colours, velocities and survey coordinates.

use crate::cases::{assert_within, case};
use crate::meshes::ball;
use crate::workspace::Workspace;

const VIEW: &str =
    "camera = { position = [0, -6, 1], look_at = [0, 0, 1] }\nsky.radiance = 1\nexport.stage = false
render = { method = 'march', size = [16, 16] }\n";
const UTM: [f64; 3] = [512_000.0, 5_403_000.0, 0.0];
const BACK: &str = "position = [-512000, -5403000, 0]";

/// The colour of a thing, and the messages.
fn colour(workspace: &Workspace, thing: &str) -> ([f64; 3], String) {
    workspace.write("a.toml", format!("{VIEW}{thing}"));
    let messages = workspace.succeed("run a.toml -o out").stderr;
    (reflected(workspace, "out/exr/a.0001.exr"), messages)
}

/// The mean light from things under a white sky, without that of the sky itself.
fn reflected(workspace: &Workspace, exr: &str) -> [f64; 3] {
    ["R", "G", "B"].map(|channel| workspace.mean(exr, channel) - (1.0 - workspace.mean(exr, "A")))
}

/// A sloping row of points that share further properties, as text.
fn cloud([x, y, z]: [f64; 3], properties: &str, values: &str) -> String {
    let (kind, names) = properties.split_once(' ').unwrap();
    let header: String = names.split(' ').map(|name| format!("property {kind} {name}\n")).collect();
    let rows = (0..10).map(|step| 0.11 * f64::from(step));
    let rows: String =
        rows.map(|by| format!("{} {} {} {values}\n", x + by, y + by, z + 1.0 + by)).collect();
    format!(
        "ply\nformat ascii 1.0\nelement vertex 10\nproperty float x\nproperty float y\nproperty float z\n{header}end_header\n{rows}"
    )
}

#[test]
fn points_have_their_colour_under_its_usual_names() {
    let workspace = Workspace::new();
    let shown = |properties, values| {
        workspace.write("p.ply", cloud([0.0; 3], properties, values));
        colour(&workspace, "points.p = { file = 'p.ply', radius = 0.3 }")
    };
    let (due, messages) = shown("uchar red green blue", "204 51 102");
    assert!(due[0] > 10.0 * due[1] && !messages.contains("warning"), "{due:?} {messages}");
    for (properties, values) in [
        ("uchar diffuse_red diffuse_green diffuse_blue", "204 51 102"),
        ("uchar r g b", "204 51 102"),
        ("float red green blue", "204 51 102"),
        ("float Red Green Blue", ".8 .2 .4"),
        ("ushort red green blue", "52428 13107 26214"),
        ("float Cd1 Cd2 Cd3", "0.60383 0.0331 0.13287"),
        ("float f_dc_0 f_dc_1 f_dc_2 opacity", "1.06347 -1.06347 -0.35449 4"),
    ] {
        let (found, messages) = shown(properties, values);
        found.iter().zip(due).for_each(|(&found, due)| assert_within(found, due, 2e-3));
        assert_eq!(messages.contains("warning"), properties.contains("opacity"), "{messages}");
    }
    assert!(shown("uint rgb", "13382502").1.contains("p.ply: `rgb` is not read"));
}

#[test]
fn meshes_have_colours_on_faces_or_out_of_255() {
    let workspace = case("ply-colours-lost");
    let shown = |file| colour(&workspace, &format!("object.a.shape.mesh.file = '{file}'")).0;
    // Half is (230, 40, 30) and half (30, 60, 220), or the two blend evenly.
    for [red, green, blue] in ["facecol.ply", "col255.obj"].map(shown) {
        assert_within(red / blue, (0.7913 + 0.0130) / (0.0130 + 0.7157), 0.1);
        assert_within(green / blue, (0.0212 + 0.0452) / (0.0130 + 0.7157), 0.1);
    }
}

#[test]
fn velocities_unused_nan_and_texture_coordinates_on_faces_are_read() {
    let workspace = case("ply-names");
    for scene in ["ours", "blender", "nan", "texcoord"] {
        let line = format!("run {scene}.toml -o {scene} --set sky.radiance=1");
        let messages = workspace.succeed(&line).stderr;
        assert!(!messages.contains("warning"), "{messages}");
    }
    let mean =
        |scene: &str, channel| workspace.mean(&format!("{scene}/exr/{scene}.0001.exr"), channel);
    assert!(mean("ours", "motion.X") > 0.1 && mean("nan", "A") > 0.01);
    assert_eq!(mean("blender", "motion.X"), mean("ours", "motion.X"));
    let [red, _, blue] = reflected(&workspace, "texcoord/exr/texcoord.0001.exr");
    assert!(red > 0.1 && blue < 0.02 * red, "{red} {blue}");
    workspace.succeed("export nan.toml -o stage");
}

#[test]
fn text_as_programs_write_it_is_read() {
    let workspace = case("ply-text");
    for (file, count, sum_of_x) in [
        ("blank-line", 2, 1.0),
        ("exponents", 2, 1.00001),
        ("latin1-comment", 1, 0.0),
        ("leading-point", 2, 1.5),
        ("odd-name", 1, 0.0),
        ("spaces", 2, 1.0),
        ("trailing-point", 2, 2.0),
    ] {
        let vertices = workspace.inspect(&format!("{file}.ply"))["elements"][0].take();
        assert_eq!(vertices["count"], count, "{file}");
        assert_within(
            vertices["properties"][0]["mean"].as_f64().unwrap() * f64::from(count),
            sum_of_x,
            1e-6,
        );
    }
    workspace.write("a.toml", format!("{VIEW}points.p.file = 'odd-name.ply'"));
    workspace.succeed("export a.toml -o out");
    let copy = workspace.inspect("out/assets/p.ply").to_string();
    assert!(copy.contains("scalar_Roughness__0_1_"), "{copy}");
}

#[test]
fn points_in_survey_coordinates_are_placed_before_they_are_rounded() {
    let workspace = Workspace::new();
    let shown = |origin, keys: &str| {
        workspace.write("p.ply", cloud(origin, "uchar red green blue", "204 51 102"));
        let messages =
            colour(&workspace, &format!("[points.p]\nfile = 'p.ply'\nradius = 0.2\n{keys}")).1;
        (workspace.mean("out/exr/a.0001.exr", "A"), messages)
    };
    let (near, far) = (shown([0.0; 3], ""), shown(UTM, BACK));
    assert_within(far.0, near.0, 1e-5);
    assert!(near.0 > 0.01 && !far.1.contains("warning"), "{}", far.1);
    assert!(shown(UTM, "").1.contains("p.ply: it lies 5403001 m from the origin"));

    workspace.write("made.toml", workspace.succeed("inspect p.ply --scene").stdout);
    let made = workspace.succeed("run made.toml -o made --set render.size=[16,16]");
    assert!(!made.stderr.contains("warning"), "{}", made.stderr);
    assert!(workspace.text("made.toml").contains("position = [-512000."));
}

#[test]
fn a_mesh_in_survey_coordinates_is_the_same_for_every_use() {
    let workspace = Workspace::new();
    for (file, origin) in [("near.obj", [0.0; 3]), ("utm.obj", UTM)] {
        // Whole 1024ths are exact wherever they are added.
        let moved = |line: &str| match line.strip_prefix("v ") {
            Some(numbers) => {
                numbers.split(' ').zip(origin).fold("v".into(), |line, (number, by)| {
                    format!(
                        "{line} {}",
                        (number.parse::<f64>().unwrap() * 1024.0).round() / 1024.0 + by
                    )
                })
            }
            None => line.to_owned(),
        };
        workspace.write(file, ball(1.0).lines().map(moved).collect::<Vec<_>>().join("\n"));
    }
    let [near, far] = ["near.obj", "utm.obj"].map(|file| workspace.inspect(file)["mesh"].take());
    assert_eq!([&far["area"], &far["triangles"]], [&near["area"], &near["triangles"]]);
    assert_eq!(far["bbox"][1][1], 5_403_001.0);

    for (table, keys) in [
        ("object", ""),
        ("source", "emit.smoke = 1e-3\n[gas]\nvoxel_size = 0.25"),
        ("liquid", "spacing = 0.25"),
        ("solid", "preset = 'jelly'\nelement_size = 0.7"),
        ("pot", "kind = 'cloud'\nfire_at = 9\nparticles = 200\n[gas]\nvoxel_size = 0.5"),
    ] {
        let [near, far] = [("near", ""), ("utm", BACK)].map(|(file, position)| {
            let thing = format!("[{table}.a]\nshape.mesh.file = '{file}.obj'\n{position}\n{keys}");
            workspace.write("a.toml", format!("time.frames = 1\n{VIEW}{thing}"));
            let messages = workspace.succeed(&format!("run a.toml -o {table}-{file}")).stderr;
            assert!(!messages.contains(".obj"), "{messages}");
            let mut files = workspace.outputs(&format!("{table}-{file}"));
            files.retain(|name, _| name.starts_with("cache/") || name.starts_with("exr/"));
            files
        });
        assert!(!near.is_empty() && near == far, "{table}");
    }
    let messages = colour(&workspace, "object.a.shape.mesh.file = 'utm.obj'").1;
    assert!(messages.contains("add [-512000, -5403000, 1] to its position"), "{messages}");
}
