//! Solids, from the scene and its mesh to the cache, the picture and the analyses.

use serde_json::Value;

use crate::workspace::{Outcome, Workspace, fixture};

/// A fine mesh gives it 0.3192 mm and 40.81 Hz.
const BEAM: &str = "air.gravity = 0
[solid.beam]
shape.box.size = [1, 0.05, 0.05]
element_size = 0.025
order = 2
young = 200e9
density = 7850
pin = [{ max = [-0.5, 1, 1] }]
load = [{ min = [0.5, -1, -1], force = [0, 0, -100] }]
";

/// Two tetrahedra with gaps in their numbers, and a triangle among them.
const MESH: &str = "$MeshFormat\n2.2 0 8\n$EndMeshFormat
$Nodes\n5\n10 0 0 0\n20 1 0 0\n30 0 1 0\n45 0 0 1\n99 1 1 1\n$EndNodes
$Elements\n3\n1 2 0 10 20 30\n7 4 0 10 20 30 45\n8 4 0 20 30 45 99\n$EndElements\n";
const MESHED: &str = "[solid.part]
mesh = 'part.msh'
order = 1
preset = 'rubber'
pin = [{ max = [9, 9, 0] }]
";

fn workspace() -> Workspace {
    let workspace = Workspace::new();
    workspace.write("solids.toml", fixture("solids.toml"));
    workspace.write("beam.toml", BEAM);
    workspace.write("part.toml", MESHED);
    workspace.write("part.msh", MESH);
    workspace
}

fn analyze(workspace: &Workspace, arguments: &str) -> Value {
    serde_json::from_str(&workspace.succeed(&format!("analyze {arguments} --json")).stdout).unwrap()
}

#[track_caller]
fn assert_near(found: &Value, expected: f64, share: f64) {
    assert!((found.as_f64().unwrap() / expected - 1.0).abs() < share, "{found} for {expected}");
}

#[test]
fn analyses_print_a_table_or_json_and_write_their_shapes() {
    let workspace = workspace();
    let bent = &analyze(&workspace, "static beam.toml -o out")["beam"];
    assert_near(&bent["max_displacement"], 0.3192e-3, 0.01);
    assert_near(&bent["load_displacements"][0][2], -0.3192e-3, 0.01);
    assert_near(&bent["reaction"][2], 100.0, 1e-6);
    let modes = &analyze(&workspace, "modes beam.toml -o out --count 2")["beam"];
    assert_near(&modes["hertz"][1], 40.81, 0.01);
    let files = ["mode1", "mode2", "static"]
        .map(|case| ["ply", "vtu"].map(|kind| format!("analysis/beam.{case}.{kind}")));
    assert_eq!(workspace.names("out"), files.as_flattened());

    let table = workspace.succeed("analyze modes beam.toml -o out");
    assert!(table.stdout.contains("mode 6") && table.stderr.is_empty(), "{table:?}");
    workspace.write("plain.toml", BEAM.replace("order = 2\n", ""));
    assert_eq!(&analyze(&workspace, "static plain.toml")["beam"], bent);
    workspace.write("file.toml", MESHED.replace("order = 1\n", ""));
    assert_eq!(analyze(&workspace, "static file.toml")["part"]["order"], 2);
    workspace.run("analyze static puff.toml").expect(2, &["nothing to analyze"]);
}

#[test]
fn each_frame_has_its_surfaces_and_energies() {
    let workspace = workspace();
    let report = workspace.succeed("check solids.toml").stdout;
    assert!(report.contains("plank: 72 quadratic elements, 195 nodes, 1.320 kg"), "{report}");
    workspace.succeed("simulate solids.toml -o out");
    let plank = workspace.inspect("out/cache/plank.0003.ply");
    assert_eq!(plank["mesh"]["closed"], true);
    let properties = plank["elements"][0]["properties"].as_array().unwrap();
    let names: Vec<&str> = properties.iter().map(|at| at["name"].as_str().unwrap()).collect();
    assert_eq!(names.join(" "), "x y z vx vy vz rest_x rest_y rest_z von_mises displacement");
    let column = |name: &str| workspace.column("out", &format!("solid.plank.{name}"))[2];
    assert_near(&properties[9]["max"], column("max_von_mises"), 1e-6);
    assert!(column("elastic_energy") > 0.0 && column("kinetic_energy") > 0.0);
    assert!(column("fluid_impulse_z") > 0.0);
}

#[test]
fn the_bytes_do_not_depend_on_threads_or_instruction_set() {
    let workspace = workspace();
    let run = |threads: u32, simd: &str| {
        for command in [
            "run solids.toml",
            "analyze static beam.toml --force",
            "analyze modes beam.toml --force",
        ] {
            let arguments = format!("{command} -o {simd}{threads} --threads {threads}");
            Outcome::of(workspace.command(&arguments).env("FLASHPOT_SIMD", simd)).expect(0, &[]);
        }
        workspace.files(&format!("{simd}{threads}"))
    };
    let reference = run(1, "best");
    for file in ["cache/jelly.0003.ply", "exr/solids.0003.exr", "analysis/beam.mode6.vtu"] {
        assert!(reference.contains_key(file), "{file}");
    }
    for (threads, simd) in [(2, "best"), (5, "best"), (2, "baseline")] {
        assert_eq!(run(threads, simd), reference, "{threads} threads, {simd}");
    }
}

/// One plate's matrix fails to factor while the others' are being made.
#[test]
fn plates_that_buckle_together_do_not_depend_on_threads() {
    let plate = |number: u32| {
        let [speed, force] = [3.0, 30e3].map(|first| first / f64::from(number));
        format!(
            "[solid.plate{number}]\nshape.box.size = [0.01, 0.6, 1.2]\nposition = [0, {}, 0.6]
            element_size = 0.3\norder = 2\nyoung = 70e9\ndensity = 2700\nvelocity = [{speed}, 0, 0]
            pin = [{{ max = [9, 9, 0] }}]\nload = [{{ min = [-9, -9, 1.2], force = [0, 0, -{force}] }}]\n",
            number - 1
        )
    };
    let workspace = Workspace::new();
    workspace.write("a.toml", format!("time.frames = 4\n{}", [1, 2, 3, 4].map(plate).concat()));
    for threads in [1, 2, 5] {
        workspace.succeed(&format!("simulate a.toml -o {threads} --threads {threads}"));
        workspace.assert_same(&threads.to_string(), "1");
    }
    // Five times Euler's load folds it, and it springs back.
    assert!(workspace.column("1", "solid.plate1.max_displacement").iter().any(|&bent| bent > 0.5));
}

/// The camera travels with the solid, so only a pattern that stayed behind would change the picture.
#[test]
fn a_pattern_moves_with_its_solid_and_colours_follow_the_stress() {
    let workspace = workspace();
    workspace.write(
        "drift.toml",
        "time.frames = 2\nair.gravity = 0\nsun.toward = [0, -1, 0]
        camera = { follow = 'solid.a', position = [0, -1, 0] }
        render = { size = [16, 16], samples = 4 }
        [solid.a]\nshape.box.size = [1, 1, 1]\nelement_size = 1\npreset = 'jelly'\nvelocity = [3, 0, 0]
        material.diffuse.albedo.checker.size = 0.3",
    );
    let mean = |frame: u32, channel: &str| {
        let exr = workspace.inspect(&format!("out/exr/drift.000{frame}.exr"));
        let channels = exr["parts"][0]["channels"].as_array().unwrap();
        channels.iter().find(|at| at["name"] == channel).unwrap()["mean"].as_f64().unwrap()
    };
    workspace.succeed("run drift.toml -o out");
    assert_near(&mean(1, "G").into(), mean(2, "G"), 1e-3);
    let edits = "--set solid.a.colour='displacement' --set solid.a.colour_max=0.25";
    workspace.succeed(&format!("render drift.toml -o out {edits}"));
    assert!(mean(1, "G") > 2.0 * mean(1, "R") && mean(2, "R") > 9.0 * mean(2, "G"));
}

#[test]
fn bad_solids_are_refused_with_their_key() {
    let workspace = workspace();
    for (edit, phrase) in [
        ("poisson=0.5", "solid.beam.poisson: 0.5 is out of range"),
        ("poisson=0.7", "solid.beam.poisson: 0.7 is out of range"),
        ("young=0", "solid.beam.young: 0 is out of range"),
        ("order=3", "solid.beam.order"),
        ("element_size=1e-5", "solid.beam.element_size: with 2.0e13 nodes"),
        ("mesh='part.msh'", "the solid has a mesh and a shape"),
        ("pin=[{min=[5,5,5]}]", "solid.beam.pin: pin 1 selects no node"),
        ("pin=[{group='root'}]", "pin 1 names the group `root`"),
        ("load=[{min=[5,5,5],force=[0,0,1]}]", "solid.beam.load: load 1 selects no node"),
        ("load=[{min=[0,0,0]}]", "load 1 has no force or pressure"),
    ] {
        for command in ["check", "simulate", "analyze static"] {
            let line = format!("{command} beam.toml --set solid.beam.{edit}");
            workspace.run(&line).expect(2, &[phrase, "help"]);
        }
    }
    for pins in ["[]", "[{max=[-0.5,1,1],axes=['x','z']}]"] {
        let line = format!("analyze static beam.toml --set solid.beam.pin={pins}");
        workspace.run(&line).expect(2, &["solid.beam.pin: the solid is free to move"]);
    }
    assert!(!workspace.path("renders").exists());
}

#[test]
fn what_starts_inside_something_else_is_named() {
    let workspace = workspace();
    assert!(!workspace.succeed("check solids.toml").stderr.contains("inside"));
    let drop = "liquid.a={shape.sphere.radius=0.03,position=[0,0,0.4],spacing=0.01}";
    for (edit, status, phrase) in [
        (
            "solid.jelly.position=[0,0,0]",
            0,
            "solid.jelly.position: the solid starts inside the ground",
        ),
        ("solid.jelly.position=[0,0,0.3]", 0, "inside solid.plank"),
        ("object.a={shape.sphere.radius=0.05,position=[0,0,0.45]}", 0, "inside an object"),
        ("object.a={shape.sphere.radius=0.1,position=[0.15,0,0.1]}", 0, "source starts inside"),
        ("camera.position=[0,2,-3]", 0, "the camera is under the ground"),
        ("pot.a.position=[0,0,0.4]", 2, "the pot is inside solid.jelly"),
        (drop, 2, "no particle fits"),
    ] {
        workspace.run(&format!("check solids.toml --set {edit}")).expect(status, &[phrase]);
    }
}

#[test]
fn a_mesh_may_have_either_orientation_and_its_faults_are_named() {
    let workspace = workspace();
    let sag = analyze(&workspace, "static part.toml")["part"]["max_displacement"].clone();
    let turned = MESH.replace("30 45", "45 30").replace('\n', "\r\n");
    workspace.write("part.msh", turned);
    let found = &analyze(&workspace, "static part.toml")["part"];
    assert_near(&found["max_displacement"], sag.as_f64().unwrap(), 1e-9);
    assert_near(&found["volume"], 0.5, 1e-12);

    for (mesh, phrase) in [
        (MESH.replace("45 0 0 1", "45 2 2 0"), "element 7 is flat"),
        (MESH.replace("45 99", "45 98"), "element 8 has node 98, which is missing"),
        (MESH[..70].into(), "part.msh: line"),
    ] {
        workspace.write("part.msh", mesh);
        for command in ["check", "simulate", "analyze modes"] {
            let phrases = ["part.toml:2: solid.part.mesh", phrase, "help"];
            workspace.run(&format!("{command} part.toml")).expect(2, &phrases);
        }
    }
}

#[test]
fn a_solid_that_flies_four_times_its_width_in_the_exposure_covers_a_quarter_of_its_streak() {
    let workspace = Workspace::new();
    workspace.write(
        "a.toml",
        "air.gravity = 0\ncamera = { position = [0.8, -9, 0], look_at = [0.8, 0, 0], orthographic = 0.8 }
        render = { size = [32, 8], samples = 256, adaptive = false }\nsky = {}
        solid.a = { shape.box.size = [0.1, 0.1, 0.1], element_size = 0.05, preset = 'wood', velocity = [19.2, 0, 0] }",
    );
    workspace.succeed("run a.toml -o out");
    let channels = workspace.inspect("out/exr/a.0001.exr")["parts"][0]["channels"].take();
    let alpha = channels.as_array().unwrap().iter().find(|channel| channel["name"] == "A").unwrap();
    assert!((alpha["max"].as_f64().unwrap() - 0.25).abs() < 0.04, "{alpha}");
}
