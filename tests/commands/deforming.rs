//! Meshes that a file deforms, and things that hang on others.
//!
//! A sequence that only moves a box must act as that box does by keyframes, also if it is meshed
//! anew on each frame.

use std::fmt::Write;

use glam::{DVec2, DVec3};

use crate::cases::assert_within;
use crate::shots::{centroid, lit};
use crate::workspace::{Outcome, Workspace, fixture};

/// A cube from -1 to 1 with so many quads along an edge, each vertex put through `place`.
fn cube(cuts: u32, place: impl Fn(DVec3) -> DVec3) -> String {
    let mut text = String::new();
    for (axis, sign) in (0..3).flat_map(|axis| [(axis, -1.0), (axis, 1.0)]) {
        let [normal, across, up] = [0, 1, 2].map(|turn| DVec3::AXES[(axis + turn) % 3]);
        for (u, v) in (0..cuts).flat_map(|u| (0..cuts).map(move |v| (u, v))) {
            for (du, dv) in [(0, 0), (1, 0), (1, 1), (0, 1)] {
                let [u, v] = [u + du, v + dv]
                    .map(|step| (f64::from(2 * step) - f64::from(cuts)) / f64::from(cuts));
                let at = place((normal + across * u) * sign + up * v);
                writeln!(text, "v {:.6} {:.6} {:.6}", at.x, at.y, at.z).unwrap();
            }
            text += "f -4 -3 -2 -1\n";
        }
    }
    text
}

/// The keys of a box that moves at a steady velocity: by keyframes, as a sequence, and as one that
/// changes its topology.
fn moving_box(workspace: &Workspace, size: DVec3, start: DVec3, velocity: DVec3) -> [String; 3] {
    for frame in 0..=13 {
        let place = |corner| corner * size / 2.0 + start + velocity * f64::from(frame) / 24.0;
        workspace.write(&format!("same.{frame:04}.obj"), cube(2, place));
        workspace.write(&format!("new.{frame:04}.obj"), cube(2 + frame % 3, place));
    }
    [
        format!(
            "shape.box.size = {size}\nposition.keys = [[0, {start}], [1, {}]]",
            start + velocity
        ),
        "shape.mesh.file = 'same.####.obj'".into(),
        "shape.mesh.file = 'new.####.obj'".into(),
    ]
}

/// The last values of some columns must be those of the first scene, which must be over `least`.
#[track_caller]
fn assert_alike(workspace: &Workspace, scenes: &[String], columns: &[(&str, f64)], share: f64) {
    let results = scenes.iter().enumerate().map(|(number, scene)| {
        workspace.write("a.toml", scene);
        workspace.succeed(&format!("simulate a.toml -o {number}"));
        let last =
            |(name, _): &(&str, f64)| workspace.column(&number.to_string(), name).pop().unwrap();
        columns.iter().map(last).collect::<Vec<_>>()
    });
    let results: Vec<_> = results.collect();
    println!("{columns:?}: {results:?}");
    for (at, (name, least)) in columns.iter().enumerate() {
        assert!(results[0][at] > *least, "{name}: {results:?}");
        results.iter().for_each(|result| assert_within(result[at], results[0][at], share));
    }
}

const STILL_AIR: &str = "air.gravity = 0\ngas = { voxel_size = 0.04, sparse = false, bounds = { min = [-1, -0.64, -0.64], max = [1, 0.64, 0.64] } }";

#[test]
fn it_stirs_the_air_and_pushes_smoke_as_a_keyframed_object_does() {
    let workspace = Workspace::new();
    for thickness in [0.3, 0.004] {
        let scenes = moving_box(&workspace, DVec3::new(thickness, 0.4, 0.4), DVec3::X * -0.5, DVec3::X * 2.0).map(|keys| {
            format!("time.frames = 6\n{STILL_AIR}\nprobe.ahead.position = [0.3, 0, 0]\nsource.a = {{ shape.sphere.radius = 0.5, hold.density = 1, stop = 0.01 }}\n[object.paddle]\n{keys}")
        });
        assert_alike(
            &workspace,
            &scenes,
            &[("probe.ahead.vx", 0.2), ("gas.rms_speed", 0.1), ("gas.smoke_mass", 0.0)],
            0.1,
        );
    }
}

#[test]
fn a_ball_that_swells_drives_the_flow_of_a_point_source() {
    let workspace = Workspace::new();
    let radius = |frame: u32| 0.16 + 0.02 * f64::from(frame);
    (0..=4).for_each(|frame| {
        workspace.write(&format!("ball.{frame}.obj"), cube(8, |at| at.normalize() * radius(frame)))
    });
    let rest = "source.a = { shape.sphere.radius = 0.5, hold.density = 1, stop = 0.01 }\nobject.ball.shape.mesh.file = 'ball.#.obj'";
    workspace.write(
        "a.toml",
        format!("time.frames = 3\n{STILL_AIR}\nprobe.a.position = [0, 0.32, 0]\n{rest}"),
    );
    // Frame n is the file's frame n, so at half the speed it swells twice as fast.
    for speed in [1.0, 0.5] {
        workspace.succeed(&format!("simulate a.toml -o {speed} --set time.speed={speed}"));
        let exact = 0.48 / speed * (radius(3) / 0.32) * (radius(3) / 0.32);
        assert_within(workspace.column(&speed.to_string(), "probe.a.vy")[2], exact, 0.1);
    }
}

#[test]
fn a_fast_source_leaves_an_unbroken_trail() {
    let workspace = Workspace::new();
    let probes: String = (0..25)
        .map(|at| format!("probe.p{at}.position = [{}, 0, 0]\n", 0.1 + 0.07 * f64::from(at)))
        .collect();
    for (number, keys) in
        moving_box(&workspace, DVec3::splat(0.1), DVec3::ZERO, DVec3::X * 24.0).iter().enumerate()
    {
        workspace.write("a.toml", format!("time.frames = 2\nair.gravity = 0\ngas.voxel_size = 0.025\n{probes}[source.a]\n{keys}\nemit.smoke = 1e-5"));
        workspace.succeed(&format!("simulate a.toml -o {number}"));
        let last = |name: &str| workspace.column(&number.to_string(), name)[1];
        assert_within(last("gas.smoke_mass"), 1e-5 / 12.0, 1e-3);
        (0..25).for_each(|at| {
            assert_within(last(&format!("probe.p{at}.density")), last("probe.p12.density"), 0.1)
        });
        assert!(last("probe.p12.density") > 0.0);
    }
}

#[test]
fn it_lifts_liquid_and_solids_as_a_keyframed_object_does() {
    let workspace = Workspace::new();
    let floors =
        moving_box(&workspace, DVec3::new(0.6, 0.6, 0.1), DVec3::Z * -0.05, DVec3::Z * 0.6);
    let scenes = |thing: &str| {
        floors.clone().map(|keys| format!("time.frames = 10\n{thing}\n[object.floor]\n{keys}"))
    };
    let water = "liquid.a = { shape.box.size = [0.2, 0.2, 0.1], position = [0, 0, 0.05], spacing = 0.02, tank = { min = [-0.1, -0.1, -1], max = [0.1, 0.1, 2] } }";
    assert_alike(&workspace, &scenes(water), &[("liquid.a.mean_height", 0.27)], 0.03);
    let block = "solid.a = { shape.box.size = [0.1, 0.1, 0.1], position = [0, 0, 0.05], element_size = 0.05, order = 1, preset = 'rubber' }";
    assert_alike(&workspace, &scenes(block), &[("solid.a.max_displacement", 0.2)], 0.03);
}

#[test]
fn it_sweeps_up_powder_and_photons_however_thin_and_fast() {
    let workspace = Workspace::new();
    let walls =
        moving_box(&workspace, DVec3::new(0.002, 3.0, 3.0), DVec3::X * -0.5, DVec3::X * 6.0);
    let powder = "gas.voxel_size = 0.1\nair.gravity = 0\npot.a = { kind = 'cloud', shape.sphere.radius = 0.2, particles = 500, powder_mass = 0.01, grain_size = 0.005 }";
    let photons = "burst.a = { photons = 500, speed = 20, direction = [-1, 0, 0], spread = 40 }";
    for (number, keys) in walls.iter().enumerate() {
        for thing in [powder, photons] {
            workspace.write(
                "a.toml",
                format!("time.frames = 4\n{thing}\n[object.wall]\nmaterial.mirror = {{}}\n{keys}"),
            );
            workspace.succeed(&format!("simulate a.toml -o {number} --force"));
            let points =
                workspace.inspect(&format!("{number}/cache/a.0004.ply"))["elements"][0].take();
            let (count, least) =
                (points["count"].as_u64().unwrap(), points["properties"][0]["min"].as_f64());
            assert!(least.is_some_and(|x| x > 0.49) && count >= 500, "{keys}\n{thing}: {points}");
        }
    }
}

#[test]
fn it_blurs_and_has_motion_vectors_as_a_keyframed_object_has() {
    let workspace = Workspace::new();
    let streaks = moving_box(&workspace, DVec3::splat(0.2), DVec3::X * -1.0, DVec3::X * 12.0).map(|keys| {
        let view = "camera = { position = [0, -5, 0], orthographic = 2, shutter = 360 }\nrender = { size = [80, 20], layers = ['motion'] }";
        workspace.write("a.toml", format!("time.frames = 3\n{view}\n[object.a]\nmaterial.emitter = {{}}\n{keys}"));
        workspace.succeed("render a.toml -o out --frames 2");
        let pixels = lit(&workspace, "out/exr/a.0002.exr");
        let squared: Vec<_> = pixels.iter().map(|&(at, light)| ((at - 40.0) * (at - 40.0), light)).collect();
        assert!(centroid(pixels.iter()).distance(DVec2::new(40.0, 10.0)) < 0.1);
        [centroid(squared.iter()).x, workspace.mean("out/exr/a.0002.exr", "motion.X")]
    });
    for [variance, motion] in streaks {
        // It is 8 pixels wide, and moves 20.
        assert_within(variance, (64.0 + 400.0) / 12.0, 0.05);
        assert_within(motion, 20.0 * 64.0 / 1600.0, 0.02);
    }
}

/// A burning arm that is its own collider, with a car going by.
fn stunt() -> Workspace {
    let (workspace, arm) = (Workspace::new(), "shape.mesh = { file = 'shot.abc', path = 'arm' }");
    workspace.write("shot.abc", fixture("shots/shot.abc"));
    workspace.write("a.toml", format!(
        "time = {{ fps = 25, first = 1010, frames = 4 }}\ngas.voxel_size = 0.09\ncamera.file = 'shot.abc'\nrender = {{ size = [48, 20], samples = 4 }}\n[sky]
        [source.arm]\n{arm}\nemit.fuel = 0.02\n[object.arm]\n{arm}\n[object.car]\nshape.mesh = {{ file = 'shot.abc', path = 'car' }}
        [source.exhaust]\nparent = 'car'\nposition = [-1.3, 0, 0]\nshape.sphere.radius = 0.15\nemit.smoke = 1e-4\nvelocity = [-1, 0, 0]"
    ));
    workspace
}

#[test]
fn a_shot_has_the_same_bytes_on_any_threads_and_when_it_is_continued() {
    let workspace = stunt();
    let outcome = workspace.succeed("run a.toml -o one --threads 1");
    assert!(!outcome.stderr.contains("warning"), "{outcome:?}");
    assert!(workspace.column("one", "gas.heat_release_rate")[3] > 1e4);
    Outcome::of(
        workspace.command("run a.toml -o five --threads 5").env("FLASHPOT_SIMD", "baseline"),
    )
    .expect(0, &[]);
    workspace.assert_same("five", "one");
    workspace.succeed("simulate a.toml -o later --frames 1011");
    workspace.succeed("run a.toml -o later").expect(0, &["continuing"]);
    assert_eq!(workspace.outputs("later"), workspace.outputs("one"));
}

#[test]
fn children_ride_a_rigid_parent_from_any_file_and_the_skin_of_one_that_bends() {
    let workspace = Workspace::new();
    let centre = |scene: String| {
        let view = "camera = { position = [0, -9, 1], look_at = [0, 0, 1], orthographic = 10 }\nrender.size = [400, 120]";
        workspace.write(
            "a.toml",
            format!("time = {{ fps = 25, first = 1001, frames = 24 }}\n{view}\n{scene}"),
        );
        workspace.succeed("render a.toml -o out --frames 1024");
        (centroid(lit(&workspace, "out/exr/a.1024.exr").iter()) - DVec2::new(200.0, 100.0))
            / DVec2::new(40.0, -40.0)
    };
    for file in ["shot.usdc", "skinned.usda", "y-up-cm.usdc", "shot.abc"] {
        workspace.write(file, fixture(&format!("shots/{file}")));
        let on = |path: &str, position: &str| {
            centre(format!(
            "object.it = {{ shape.mesh = {{ file = '{file}', path = '{path}' }}, material.diffuse.albedo = 0 }}
            light.between = {{ parent = 'it', position = {position}, intensity = 0 }}
            object.mark = {{ parent = 'light.between', shape.sphere.radius = 0.05, position = [0, -0.05, 0], material.emitter = {{}} }}"
        ))
        };
        // By the file's script the car ends at x = 3, turned by 0.6237 radians.
        let (found, due) = (on("car", "[1, 0.05, 1]"), DVec2::new(3.0 + libm::cos(0.6237), 1.45));
        assert!(found.distance(due) < 0.01, "{file}: {found} is not {due}");
        // The upper bone turns by 1.3075 about the elbow, a metre up.
        let (found, due) = (
            on("arm", "[0, -0.2, 1.9]"),
            DVec2::new(-0.9 * libm::sin(1.3075), 1.0 + 0.9 * libm::cos(1.3075)),
        );
        assert!(found.distance(due) < 0.01, "{file}: {found} is not {due}");
    }
}

#[test]
fn a_parent_turns_a_jet_adds_its_speed_and_counts_for_the_cache() {
    let workspace = Workspace::new();
    workspace.write("a.toml", "time.frames = 2\nair.gravity = 0\ngas.voxel_size = 0.05\nprobe.a.position = [0.25, 1, 0]
        object.cart = { shape.sphere.radius = 0.1, collides = false, rotation = [0, 0, 90], position.keys = [[0, [0, 0, 0]], [1, [3, 0, 0]]] }
        source.jet = { parent = 'object.cart', position = [1, 0, 0], shape.sphere.radius = 0.3, velocity = [2, 0, 0], hold.density = 1 }");
    workspace.succeed("simulate a.toml -o out");
    let [x, y] = ["probe.a.vx", "probe.a.vy"].map(|name| workspace.column("out", name)[1]);
    assert!(y > 1.0 && (x / y - 1.5).abs() < 0.15, "{x}, {y}");
    workspace.succeed("simulate a.toml -o out --set object.cart.rotation=[0,0,0]");
    assert_eq!(workspace.column("out", "probe.a.density")[1], 0.0);
    workspace
        .run("check a.toml --set object.cart.parent='jet'")
        .expect(2, &["circle", "source.jet"]);
    workspace
        .run("check a.toml --set source.jet.parent='object.car'")
        .expect(2, &["source.jet.parent", "object.cart"]);
}

#[test]
fn a_gap_or_a_bad_file_in_a_sequence_is_found_before_any_work() {
    let workspace = Workspace::new();
    let [_, keys, _] = moving_box(&workspace, DVec3::splat(0.2), DVec3::ZERO, DVec3::X);
    workspace.write(
        "a.toml",
        format!("time.frames = 12\ncamera.position = [0, -5, 0]\nrender.size = [8, 8]\n[sky]\n[object.a]\n{keys}"),
    );
    let commands = ["render a.toml -o out", "simulate a.toml -o out --set gas.voxel_size=0.1"];
    workspace.write("same.0009.obj", "v 0 0 0\nf 1 2 3\n");
    for command in commands {
        workspace.run(command).expect(2, &["same.0009.obj: line 2"]);
    }
    std::fs::remove_file(workspace.path("same.0009.obj")).unwrap();
    for command in commands {
        workspace.run(command).expect(2, &["same.0009.obj", "gap"]);
    }
    assert!(
        !workspace.path("out/exr/a.0001.exr").exists()
            && !workspace.path("out/cache/gas.0001.vdb").exists()
    );
}
