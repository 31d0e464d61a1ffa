//! Pre-roll and retiming.

use std::collections::BTreeMap;
use std::io::Cursor;

use crate::workspace::{Outcome, Workspace, fixture};

/// With a fixed number of steps a second, it is one simulation at 12 and at 24 frames a second.
const PLUME: &str = "
time = { fps = 12, frames = 10 }
air.wind = [0.35, 0, 0]
gas = { voxel_size = 0.05, turbulence = 2.5, steps_per_frame = 4 }
export.stage = false
[source.drum]
shape.cylinder = { radius = 0.25, height = 0.1 }
position = [0, 0, 0.3]
hold = { density = 50, temperature = 700 }
velocity = [0, 0, 1.2]
unevenness = 1
unevenness_size = 0.12
";

const FIRE: &str = "
time = { fps = 16, frames = 3 }
gas.voxel_size = 0.06
source.fire = { shape.sphere.radius = 0.15, position = [0, 0, 0.2], emit.fuel = 0.004, unevenness = 1 }
camera = { position = [0, -3, 0.8], look_at = [0, 0, 0.8], shutter = 0 }
render = { size = [32, 32], method = 'march', samples = 1 }
develop.movie = false
";

type Voxels = BTreeMap<[i32; 3], f64>;

fn scene(text: &str) -> Workspace {
    let workspace = Workspace::new();
    workspace.write("a.toml", text);
    workspace
}

fn density(workspace: &Workspace, folder: &str, frame: u32) -> Voxels {
    let bytes = workspace.read(&format!("{folder}/gas.{frame:04}.vdb"));
    let mut reader = vdb_rs::VdbReader::new(Cursor::new(bytes)).unwrap();
    let grid = reader.read_grid::<f32>("density").unwrap();
    grid.iter().map(|(at, value, _)| (at.as_ivec3().to_array(), value.into())).collect()
}

/// The sum of the magnitudes of a weighted sum of grids.
fn norm(terms: &[(f64, &Voxels)]) -> f64 {
    let mut sum = Voxels::new();
    for (weight, voxels) in terms {
        voxels.iter().for_each(|(at, value)| *sum.entry(*at).or_default() += weight * value);
    }
    sum.values().map(|value| value.abs()).sum()
}

/// The norm of the gradient.
fn sharpness(voxels: &Voxels) -> f64 {
    let slopes = voxels.iter().flat_map(|(&[x, y, z], value)| {
        [[x + 1, y, z], [x, y + 1, z], [x, y, z + 1]]
            .map(|at| value - voxels.get(&at).unwrap_or(&0.0))
    });
    slopes.map(|slope| slope * slope).sum::<f64>().sqrt()
}

/// The vertices of a PLY in text, by their properties' names.
fn vertices(workspace: &Workspace, file: &str) -> Vec<BTreeMap<String, f64>> {
    let text = workspace.text(file);
    let (header, body) = text.split_once("end_header\n").unwrap();
    let mut lines = header.split("element ").nth(1).unwrap().lines();
    let count = lines.next().unwrap().strip_prefix("vertex ").unwrap().parse().unwrap();
    let names: Vec<String> = lines.map(|line| line.rsplit(' ').next().unwrap().into()).collect();
    let row = |line: &str| {
        names
            .iter()
            .cloned()
            .zip(line.split_whitespace().map(|word| word.parse().unwrap()))
            .collect()
    };
    body.lines().take(count).map(row).collect()
}

fn distance(a: &BTreeMap<String, f64>, b: &BTreeMap<String, f64>) -> f64 {
    ["x", "y", "z"]
        .iter()
        .map(|&axis| (a[axis] - b[axis]) * (a[axis] - b[axis]))
        .sum::<f64>()
        .sqrt()
}

#[track_caller]
fn assert_near(found: f64, due: f64, share: f64) {
    assert!((found / due - 1.0).abs() < share, "{found} against {due}");
}

#[test]
fn a_fire_is_already_burning_and_its_ledger_closes() {
    let workspace = scene(FIRE);
    workspace.succeed("simulate a.toml -o cold");
    workspace.write("a.toml", FIRE.replace("frames = 3", "preroll = 1"));
    assert!(workspace.succeed("check a.toml").stdout.contains("after 16 of pre-roll"));
    workspace.run("simulate a.toml -o lit").expect(0, &["16 frames of pre-roll", "17/17"]);
    assert_eq!(workspace.names("lit"), ["cache/gas.0001.vdb", "stats.csv"]);
    assert_eq!(workspace.column("lit", "time"), [1.0 / 16.0]);
    let [cold, lit] = ["cold", "lit"].map(|folder| workspace.column(folder, "gas.plume_height")[0]);
    // The source's top is at 0.35 m.
    assert!(cold < 0.45 && lit > 1.0, "{cold} m and {lit} m");
    for column in ["ledger.mass_error", "ledger.energy_error"] {
        assert!(workspace.column("lit", column)[0].abs() < 1e-3, "{column}");
    }
}

#[test]
fn a_pre_roll_is_the_same_shot_started_earlier_in_every_system() {
    let blaze = "time.frames = 1\ngas = { voxel_size = 0.2, steps_per_frame = 3 }\nupres.factor = 2
        pot.main = { powder_mass = 0.1, particles = 300, fire_at = -0.03 }
        source.jet = { shape.sphere.radius = 0.3, position = [1, 0, 0.4], emit.fuel = 0.01 }
        liquid.drop = { shape.sphere.radius = 0.1, spacing = 0.04, position = [3, 0, 0.3] }";
    for text in [blaze.into(), fixture("solids.toml"), fixture("flights.toml")] {
        let workspace = Workspace::new();
        workspace.write("a.toml", text);
        // At this rate every time is exact.
        let command = "simulate a.toml --set time.fps=32";
        workspace.succeed(&format!(
            "{command} -o a --set time.frames=1 --set time.first=3 --set time.preroll=0.0625"
        ));
        workspace.succeed(&format!("{command} -o b --set time.frames=3 --set time.start=-0.0625"));
        let (mut rolled, early) = (workspace.outputs("a"), workspace.outputs("b"));
        rolled.remove("stats.csv");
        assert_eq!(3 * rolled.len() + 1, early.len());
        assert!(rolled.iter().all(|(name, hash)| early[name] == *hash), "{rolled:?}");
        let [a, b] = ["a/stats.csv", "b/stats.csv"].map(|file| workspace.text(file));
        assert_eq!(a.lines().last(), b.lines().last());
    }
}

#[test]
fn a_pre_roll_goes_on_from_its_checkpoint() {
    let workspace = scene(&FIRE.replace("frames = 3", "frames = 1, first = 0, preroll = 0.2"));
    workspace.succeed("simulate a.toml -o whole");
    workspace.succeed("simulate a.toml -o out");
    for file in ["cache/gas.0000.vdb", "state/checkpoint.0000"] {
        std::fs::remove_file(workspace.path(&format!("out/{file}"))).unwrap();
    }
    assert!(workspace.succeed("status a.toml -o out").stdout.contains("in the pre-roll"));
    workspace.run("simulate a.toml -o out").expect(0, &["checkpoint of the pre-roll"]);
    assert_eq!(workspace.outputs("out"), workspace.outputs("whole"));
    workspace.run("check a.toml --set time.preroll=-1").expect(2, &["time.preroll"]);
    workspace.run("check a.toml --set time.preroll=1e9").expect(2, &["time.preroll", "limit"]);
    workspace.run("check still.toml --set time.preroll=1").expect(0, &["time.preroll", "ignored"]);
}

#[test]
fn a_plume_retimed_from_12_to_24_has_under_half_the_error_of_a_cross_fade() {
    let workspace = scene(PLUME);
    workspace.succeed("simulate a.toml -o out --set retime.fps=24");
    workspace.succeed(
        "simulate a.toml -o true --set time.fps=24 --set time.frames=20 --set gas.steps_per_frame=2",
    );
    let (mut carried, mut faded) = (0.0, 0.0);
    for frame in (3..20).step_by(2) {
        let [before, after] =
            [frame / 2, frame / 2 + 1].map(|at| density(&workspace, "out/cache", at));
        let [found, due] =
            ["out/retimed", "true/cache"].map(|folder| density(&workspace, folder, frame));
        carried += norm(&[(1.0, &found), (-1.0, &due)]);
        faded += norm(&[(0.5, &before), (0.5, &after), (-1.0, &due)]);
        assert_near(norm(&[(1.0, &found)]), norm(&[(1.0, &due)]), 0.03);
        assert_near(sharpness(&found), sharpness(&due), 0.04);
        assert!(density(&workspace, "out/retimed", frame + 1) == after);
    }
    println!("{} of a cross-fade's error", carried / faded);
    assert!(carried < 0.5 * faded, "{carried} against {faded}");
}

#[test]
fn half_speed_simulates_nothing_halves_the_motion_and_does_not_flicker() {
    let text = FIRE.replace("frames = 3", "frames = 3, preroll = 0.5") + "upres.factor = 2\n";
    let workspace = scene(&text);
    workspace.succeed("run a.toml -o out");
    let light = |frame: u32| workspace.mean(&format!("out/exr/a.{frame:04}.exr"), "G");
    let whole = [1, 2, 3].map(light);

    workspace.write("a.toml", format!("{text}[retime]\nspeed = 0.5"));
    assert!(workspace.succeed("status a.toml -o out").stdout.contains("retime      0 of 6"));
    let (written, _) = workspace.rewritten("out", "run a.toml -o out");
    let is_simulated =
        |name: &String| ["cache/", "upres/", "stats"].iter().any(|it| name.starts_with(it));
    assert!(!written.iter().any(is_simulated), "{written:?}");
    assert_eq!([2, 4, 6].map(light), whole);
    assert_near(light(3), whole[0].midpoint(whole[1]), 0.04);
    assert_near(light(5), whole[1].midpoint(whole[2]), 0.04);
    let grid = |file: &str, name: &str| {
        let grids = workspace.inspect(&format!("out/{file}.vdb"))["grids"].take();
        grids.as_array().unwrap().iter().find(|grid| grid["name"] == name).unwrap().clone()
    };
    let [slow, own] =
        ["retimed/gas.0006", "upres/gas.0003"].map(|file| grid(file, "vel")["max"].take());
    assert_eq!(2.0 * slow[2].as_f64().unwrap() as f32, own[2].as_f64().unwrap() as f32);
    assert_eq!(
        grid("retimed/gas.0005", "density")["voxel_size"],
        grid("upres/gas.0003", "density")["voxel_size"]
    );

    workspace.succeed("export a.toml -o out --up y");
    for stage in ["out/stage.usda", "out/y-up/stage.usda"] {
        let text = workspace.text(stage);
        assert!(text.contains("retimed/gas.0005.vdb") && !text.contains("upres/"));
    }
    assert!(workspace.path("out/y-up/retimed/gas.0005.vdb").exists());
    assert!(workspace.succeed("status a.toml -o out").stdout.contains("nothing to do"));
}

#[test]
fn a_growing_fireball_does_not_dim_between_frames() {
    let workspace = scene(
        "time.frames = 3\ngas.voxel_size = 0.14\nretime.speed = 0.5\nfire.soot = 2.5\nexport.stage = false
        pot.main = { powder_mass = 0.5, particles = 4000, embers = 0, position = [0, 0, 0.2] }
        camera = { position = [0, -9, 1.5], look_at = [0, 0, 1.5], shutter = 0 }
        render = { size = [48, 48], method = 'march', samples = 1 }\ndevelop.movie = false",
    );
    workspace.succeed("run a.toml -o out --frames 4-6");
    let [before, between, after] =
        [4, 5, 6].map(|at| workspace.mean(&format!("out/exr/a.{at:04}.exr"), "G"));
    assert_near(between, before.midpoint(after), 0.08);
}

#[test]
fn the_camera_keeps_the_films_clock_unless_it_follows_the_simulation() {
    let workspace = scene(
        "time = { fps = 4, frames = 2 }\nretime.speed = 0.5\ngas.voxel_size = 0.2
        source.s = { shape.sphere.radius = 0.2, position.keys = [[0, [0, 0, 0]], [1, [2, 0, 0]]] }
        liquid.drop = { shape.box.size = [0.2, 0.2, 0.2], spacing = 0.1, position = [0, 3, 0], velocity = [4, 0, 0] }
        camera = { position.keys = [[0, [0, -5, 0]], [1, [8, -5, 0]]] }",
    );
    // On frame 3, which is 0.75 s into the film and 0.375 s into the cache.
    for (follow, due) in [("", 6.0), ("source.s", 6.75), ("liquid.drop", 7.5)] {
        let edit = if follow.is_empty() {
            String::new()
        } else {
            format!(" --set camera.follow='{follow}'")
        };
        workspace.succeed(&format!("simulate a.toml -o out --frames 3{edit}"));
        workspace.succeed(&format!("export a.toml -o out --frames 3{edit}"));
        let stage = workspace.text("out/stage.usda");
        let (_, matrix) = stage.split_once("def Camera").unwrap().1.split_once("matrix4d").unwrap();
        let x = matrix.split('(').nth(5).unwrap().split(',').next().unwrap();
        assert_near(x.parse().unwrap(), due, 1e-3);
    }
}

#[test]
fn retimed_frames_are_made_once_in_any_order_and_again_when_stale() {
    let workspace = Workspace::new();
    let ramp = "[retime]\nspeed.keys = [[0, 1], [0.2, 0.4]]\n[figure.a]\nkind = 'slice'\n[develop]\nmovie = false";
    let text = String::from_utf8(fixture("puff.toml")).unwrap().replace("[50, 37]", "[12, 8]");
    workspace.write("a.toml", text.replace("frames = 4", "frames = 3") + ramp);
    workspace.run("run a.toml -o whole").expect(0, &["object.ball", "the two part"]);
    assert_eq!(workspace.column("whole", "frame").len(), 3);
    workspace.run("render a.toml -o out").expect(2, &["not in the cache"]);
    assert!(!workspace.path("out").exists());
    workspace.succeed("simulate a.toml -o out --frames 2");
    assert_eq!(workspace.column("out", "frame").len(), 2);
    let mut narrow = workspace.command("simulate a.toml -o out --frames 5 --threads 1");
    Outcome::of(narrow.env("FLASHPOT_SIMD", "baseline")).expect(0, &["retime: 1/1"]);
    workspace.run("meter a.toml -o out").expect(2, &["retime", "frame 1"]);
    workspace.succeed("render a.toml -o out --frames 3-4 --threads 5");
    workspace.succeed("run a.toml -o out");
    assert_eq!(workspace.outputs("out"), workspace.outputs("whole"));

    workspace.corrupt("out/retimed/gas.0003.vdb");
    assert_eq!(workspace.rewritten("out", "render a.toml -o out").0, ["retimed/gas.0003.vdb"]);
    let status = workspace.succeed("status a.toml -o out --set retime.speed=1.5").stdout;
    assert!(
        status.contains("3 of 3 frames done") && status.contains("stale (retime.speed"),
        "{status}"
    );
    workspace.succeed("simulate a.toml -o out --set retime.speed=1.5");
    assert_eq!(workspace.names("out/retimed"), ["gas.0001.vdb", "gas.0002.vdb"]);

    workspace.succeed("wedge a.toml -o w --vary retime.speed=1,1.5");
    assert!(workspace.path("w/wedge/2/retimed/gas.0002.vdb").exists());
    assert!(!workspace.path("w/wedge/2/cache").exists());
}

#[test]
fn particles_and_meshes_follow_their_own_paths() {
    let workspace = scene(
        "time = { fps = 8, frames = 2 }\nexport.ply = 'text'\nground.material.mirror.albedo = 1
        liquid.drop = { shape.sphere.radius = 0.1, spacing = 0.05, position = [0, 0, 3], velocity = [1, 0, 2] }
        solid.die = { shape.box.size = [0.2, 0.2, 0.2], element_size = 0.1, preset = 'wood', position = [1, 0, 3], velocity = [0, 1, 2] }
        burst.flash = { photons = 200, paths = 20, position = [5, 0, 1], speed = 6 }",
    );
    workspace.succeed("run a.toml -o out --set retime.speed=0.5");
    workspace.succeed("simulate a.toml -o true --set time.fps=16 --set time.frames=3");
    assert!(workspace.text("out/blender.py").contains("retimed/flash"));
    // A straight line between the frames would miss a falling thing by 19 mm.
    for name in ["drop", "die", "flash", "flash.paths"] {
        let [found, due] = ["out/retimed", "true/cache"]
            .map(|folder| vertices(&workspace, &format!("{folder}/{name}.0003.ply")));
        assert_eq!(found.len(), due.len(), "{name}");
        for (found, due) in found.iter().zip(&due) {
            assert!(distance(found, due) < 0.003, "{name}: {found:?} {due:?}");
            assert!((2.0 * found["vz"] - due["vz"]).abs() < 0.05, "{name}: {found:?} {due:?}");
            assert_eq!(found.get("bounces"), due.get("bounces"));
        }
    }
}

#[test]
fn a_burner_stays_with_its_balloon() {
    let workspace = Workspace::new();
    workspace.write("a.toml", fixture("flights.toml"));
    workspace.succeed(
        "simulate a.toml -o out --set retime.speed=0.5 --set time.frames=2 --set export.ply='text'",
    );
    let offset = |frame: u32| {
        let flame = workspace.inspect(&format!("out/retimed/red.flame.{frame:04}.vdb"));
        let rig = vertices(&workspace, &format!("out/retimed/red.rig.{frame:04}.ply"))[0]["x"];
        (rig, flame["grids"][0]["origin"][0].as_f64().unwrap() - rig)
    };
    let [before, between, after] = [2, 3, 4].map(offset);
    assert!(after.0 - before.0 > 0.5 && (between.0 - before.0.midpoint(after.0)).abs() < 0.02);
    assert!((between.1 - before.1).abs() < 0.02, "{before:?} {between:?}");
}

#[test]
fn another_programs_volume_is_retimed_as_our_own_is() {
    let workspace = scene(&PLUME.replace("frames = 10", "frames = 3"));
    workspace.succeed("simulate a.toml -o own --set retime.speed=0.5");
    let rest = "camera = { position = [0, -3, 0.5], look_at = [0, 0, 0.5] }\nsky = {}\ndevelop.movie = false
        render = { size = [12, 8], method = 'march', samples = 1 }\nretime.speed = 0.5";
    workspace.write(
        "b.toml",
        format!(
            "time = {{ fps = 12, frames = 3 }}\nvolume.gas.file = 'own/cache/gas.####.vdb'\n{rest}"
        ),
    );
    workspace.succeed("run b.toml -o out");
    let [found, due] = ["out/assets", "own/retimed"].map(|folder| density(&workspace, folder, 5));
    assert!(norm(&[(1.0, &found), (-1.0, &due)]) < 0.05 * norm(&[(1.0, &due)]));

    workspace.write("own/cache/gas.0002.vdb", workspace.read("own/cache/gas.0001.vdb"));
    let (written, _) = workspace.rewritten("out", "render b.toml -o out");
    let rendered: Vec<_> = written.iter().filter(|name| name.starts_with("exr/")).collect();
    assert_eq!(rendered, ["exr/b.0003.exr", "exr/b.0004.exr", "exr/b.0005.exr"]);

    (1..=3)
        .for_each(|frame| workspace.write(&format!("c.{frame}.vdb"), workspace.read("cloud.vdb")));
    let still = "run b.toml -o still --set volume.gas.file='c.#.vdb'";
    workspace.run(still).expect(2, &["volume.gas.velocity_grid", "c.1.vdb", "retime.speed"]);
    assert!(!workspace.path("still").exists());
    workspace.succeed(&format!("{still} --set retime.speed=3"));
}

#[test]
fn another_programs_points_follow_their_ids() {
    let workspace = scene(
        "time = { fps = 1, frames = 2 }\npoints.p.file = 'p.#.ply'\nretime.speed = 0.5\nexport.ply = 'text'
        camera.position = [0, -3, 0]\nrender = { size = [4, 4], samples = 1 }",
    );
    let write = |frame: u32, names: &[&str], rows: &[&str]| {
        let properties: String =
            names.iter().map(|name| format!("property float {name}\n")).collect();
        let header = format!(
            "ply\nformat ascii 1.0\nelement vertex {}\n{properties}end_header\n",
            rows.len()
        );
        workspace.write(&format!("p.{frame}.ply"), header + &rows.join("\n"));
    };
    // One is thrown up, and one lands: a plain cubic would take it under the floor.
    let names = ["x", "y", "z", "vx", "vy", "vz", "id"];
    write(1, &names, &["0 0 0 2 0 4 7", "5 0 0.1 0 0 -3 9"]);
    write(2, &names, &["5 0 0 0 0 0 9", "2 0 0 2 0 -4 7"]);
    workspace.succeed("export a.toml -o out");
    let found = vertices(&workspace, "out/assets/p.0003.ply");
    assert_eq!(["id", "x", "z", "vx"].map(|name| found[1][name]), [7.0, 1.0, 1.0, 1.0]);
    assert!((0.0..0.1).contains(&found[0]["z"]), "{found:?}");

    write(1, &names[..3], &["0 0 0"]);
    write(2, &names[..3], &["2 0 0"]);
    workspace.run("export a.toml -o out").expect(0, &["no ids", "no velocity"]);
    assert_eq!(vertices(&workspace, "out/assets/p.0003.ply")[0]["x"], 1.0);
    write(2, &names[..3], &["2 0 0", "3 0 0"]);
    workspace.run("export a.toml -o out").expect(2, &["points.p.file", "no ids", "retime.speed"]);
}

#[test]
fn a_retime_that_cannot_be_made_names_its_key_and_keeps_the_cache() {
    let workspace = scene(&PLUME.replace("frames = 10", "frames = 2"));
    workspace.succeed("simulate a.toml -o out");
    let before = workspace.files("out");
    for (edits, phrases) in [
        (
            "retime={speed=0.5,frames=5}",
            &["retime.frames", "frame 5", "retime.frames = 4", "time.frames = 3"][..],
        ),
        ("retime.speed=3", &["retime.speed", "past the end"]),
        ("retime.speed=-1", &["retime.speed", "out of range"]),
        ("retime.speed=1e-9", &["retime.speed", "retime.frames"]),
        ("retime.speed=0.5 --set export.grids=[]", &["retime.speed", "\"vel\""]),
    ] {
        workspace.run(&format!("run a.toml -o out --set {edits}")).expect(2, phrases);
    }
    assert_eq!(workspace.files("out"), before);
    let freeze = workspace.succeed("check a.toml --set retime.speed.keys=[[0,1],[0.25,0]]").stdout;
    assert!(freeze.contains("frames 1-3 at 12 a second, from frames 1-2"), "{freeze}");
    workspace.run("check still.toml --set retime.speed=0.5").expect(0, &["no cache to retime"]);
}
