//! Whatever stops a run or spoils a file, the same command ends in the bytes of an unbroken run.

use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::fire::BLAZE;
use crate::workspace::{Outcome, Workspace, fixture};

const KILLS: u32 = 10;
const PUFF: &str = "simulate puff.toml --set gas.voxel_size=0.1";

/// Water throws a bar against the ground, where it yields, slides and keeps a factored matrix.
const WRECK: &str = "
time = { frames = 5, fps = 60 }
ground = {}
liquid.water = { shape.box.size = [0.12, 0.12, 0.12], position = [0, 0, 0.16], spacing = 0.04, velocity = [0, 0, -2] }
[solid.bar]
shape.box.size = [0.4, 0.1, 0.05]
position = [0, 0, 0.07]
rotation = [0, 12, 0]
velocity = [1, 0, -3]
element_size = 0.1
order = 1
young = 1e9
density = 2000
yield = 1e5
";

/// From 0 to 1.
fn random(seed: &str) -> f64 {
    f64::from(blake3::hash(seed.as_bytes()).as_bytes()[0]) / 255.0
}

fn start(workspace: &Workspace, arguments: &str) -> std::process::Child {
    workspace.command(arguments).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

fn wait_until(is_so: impl Fn() -> bool) {
    let began = Instant::now();
    while !is_so() {
        assert!(began.elapsed() < Duration::from_secs(300), "it never happened");
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// `scene` is the file's name and its flags.
fn assert_resumes(workspace: &Workspace, scene: &str) {
    let began = Instant::now();
    workspace.succeed(&format!("run {scene} -o whole"));
    let (length, run) = (began.elapsed(), format!("run {scene} -o killed"));
    for kill in 0..KILLS {
        let mut child = start(workspace, &run);
        std::thread::sleep(length.mul_f64(0.3 * random(&format!("{scene} {kill}"))));
        child.kill().unwrap();
        child.wait().unwrap();
    }
    workspace.succeed(&run);
    workspace.assert_same("killed", "whole");
    let cached = workspace.names("killed/cache");
    workspace.truncate(&format!(
        "killed/cache/{}",
        cached.iter().find(|name| name.contains("0002")).unwrap()
    ));
    workspace.run(&run).expect(0, &["frame 2 of the cache is damaged"]);
    workspace.assert_same("killed", "whole");

    // Kills may miss a frame's checkpoint. Here every one is loaded.
    let frames = workspace.column("whole", "frame").len();
    for frame in 1..=frames {
        let outcome = workspace.succeed(&format!("simulate {scene} -o stepped --frames {frame}"));
        assert!(
            frame == 1 || outcome.stderr.contains(&format!("checkpoint of frame {}", frame - 1))
        );
    }
    let whole = workspace.files("whole");
    // The manifest of the whole run has its pictures too.
    for (name, hash) in
        workspace.files("stepped").into_iter().filter(|file| file.0 != "state/files")
    {
        assert_eq!(hash, whole[&name], "{name}");
    }
}

fn with_scene(text: impl AsRef<[u8]>) -> Workspace {
    let workspace = Workspace::new();
    workspace.write("a.toml", text);
    workspace
}

/// ffmpeg would take most of the time.
const QUICK: &str = "--set develop.movie=false --set render={size=[16,12],samples=1}";

#[test]
fn smoke_resumes_with_its_movies_and_figures() {
    let more = "--set gas.voxel_size=0.08 --set figure.rise={kind='plot',dpi=50}";
    assert_resumes(&Workspace::new(), &format!("puff.toml {more}"));
}

#[test]
fn fire_and_powder_resume() {
    let smaller = "--set gas.voxel_size=0.3 --set pot.main.particles=300 --set time.speed=0.5";
    assert_resumes(&with_scene(BLAZE), &format!("a.toml {smaller} {QUICK}"));
}

#[test]
fn liquids_resume() {
    assert_resumes(&with_scene(fixture("splash.toml")), "a.toml --quality preview");
}

#[test]
fn solids_resume_in_gas_and_among_photons() {
    let smaller = "--set gas.voxel_size=0.12 --set solid.jelly.element_size=0.08";
    assert_resumes(&with_scene(fixture("solids.toml")), &format!("a.toml {smaller} {QUICK}"));
}

#[test]
fn a_yielding_solid_resumes_under_water() {
    let workspace = with_scene(WRECK);
    assert_resumes(&workspace, "a.toml");
    assert!(workspace.column("whole", "solid.bar.max_plastic_strain")[2] > 0.0);
}

#[test]
fn balloons_and_photons_resume() {
    let smaller =
        "--set time.fps=12 --set balloon.red.voxel_size=0.25 --set burst.flash.photons=300";
    assert_resumes(&with_scene(fixture("flights.toml")), &format!("a.toml {smaller} {QUICK}"));
}

#[test]
#[ignore = "a draft of the whole shot, several times over"]
fn the_blast_resumes() {
    let scenery = concat!(env!("CARGO_MANIFEST_DIR"), "/scenes/scenery/");
    let scene = include_str!("../../scenes/blast.toml").replace("scenery/", scenery);
    assert_resumes(&with_scene(scene.into_bytes()), "a.toml --quality draft");
}

#[test]
fn an_interrupted_frame_goes_on_from_its_samples() {
    // Slow enough for their samples to be worth keeping.
    for (method, size, samples) in [("path", "[64,32]", 200), ("photon", "[20,12]", 1000)] {
        let workspace = Workspace::new();
        let scene = format!(
            "render still.toml --threads 1 --set light.a={{position=[0,0,3],intensity=9}} --set ground={{}} --set render={{method='{method}',size={size},samples={samples}}}"
        );
        let mut child = start(&workspace, &format!("{scene} -o out"));
        let samples = workspace.path("out/state/frames/0001.render.samples/0");
        wait_until(|| samples.metadata().is_ok_and(|file| file.len() > 20_000));
        // Not with Ctrl-C's signal, which a script's background jobs ignore.
        child.kill().unwrap();
        assert!(!child.wait().unwrap().success(), "{method} was not interrupted");
        let kept = std::fs::read(&samples).unwrap();
        std::fs::write(&samples, [&kept[..], &kept[..99]].concat()).unwrap();

        let relit = format!("{scene} --set sky.radiance=3");
        workspace.write("relit/state/frames/0001.render.samples/0", kept);
        workspace
            .run(&format!("{scene} -o out"))
            .expect(0, &["continuing frame 1 from its samples"]);
        workspace.succeed(&format!("{scene} -o whole"));
        workspace.assert_same("out", "whole");
        if method == "path" {
            // Samples of other settings are not used.
            ["relit", "fresh"]
                .iter()
                .for_each(|folder| drop(workspace.succeed(&format!("{relit} -o {folder}"))));
            workspace.assert_same("relit", "fresh");
        }
    }
}

#[test]
#[cfg(unix)]
fn a_full_disk_loses_nothing() {
    let workspace = Workspace::new();
    let run = "run puff.toml --set gas.voxel_size=0.1 --set develop.movie=false";
    workspace.succeed(&format!("{run} -o whole"));
    // Writes fail beyond so many blocks of 512 bytes in a file.
    let failures = [0, 1, 8, 40, 100, 200].into_iter().filter(|blocks| {
        let line = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" {run} -o out");
        let mut shell = std::process::Command::new("sh");
        shell.current_dir(workspace.path("")).args(["-c", &line, env!("CARGO_BIN_EXE_flashpot")]);
        let outcome = Outcome::of(&mut shell);
        assert!(workspace.files("out").keys().all(|name| !name.ends_with(".part")));
        outcome.status != Some(0)
            && outcome.expect(1, &["cannot write", "free space"]).stdout.is_empty()
    });
    assert!(failures.count() >= 4);
    workspace.succeed(&format!("{run} -o out"));
    workspace.assert_same("out", "whole");
}

#[test]
fn any_missing_or_damaged_file_is_made_again() {
    let workspace = Workspace::new();
    let run = "run puff.toml --set gas.voxel_size=0.1 --set time.frames=2 --set figure.rise={kind='plot',dpi=50}";
    ["whole", "out"]
        .iter()
        .for_each(|folder| drop(workspace.succeed(&format!("{run} -o {folder}"))));
    let names = workspace.files("out").into_keys();
    // Only a longer shot reads the last checkpoints.
    for (number, name) in
        names.filter(|name| !name.contains("checkpoint") && !name.ends_with(".lock")).enumerate()
    {
        let path = format!("out/{name}");
        match number % 3 {
            0 => workspace.corrupt(&path),
            1 => workspace.truncate(&path),
            _ => std::fs::remove_file(workspace.path(&path)).unwrap(),
        }
        workspace.succeed(&format!("{run} -o out"));
        workspace.assert_same("out", "whole");
    }
    workspace.corrupt("out/cache/gas.0001.vdb");
    assert_eq!(workspace.rewritten("out", &format!("{run} -o out")).0, ["cache/gas.0001.vdb"]);
}

#[test]
fn a_damaged_checkpoint_falls_back_and_a_newer_one_is_refused() {
    let workspace = Workspace::new();
    workspace.succeed(&format!("{PUFF} -o whole"));
    workspace.succeed(&format!("{PUFF} -o out --frames 3"));
    let latest = "out/state/checkpoint.0003";
    let bytes = workspace.read(latest);
    let body = bytes.strip_prefix(b"flashpot checkpoint 3").unwrap();
    workspace.write(latest, [b"flashpot checkpoint 4", body].concat());
    let before = workspace.files("out");
    workspace.run(&format!("{PUFF} -o out")).expect(2, &[latest, "has format 4", "--force"]);
    assert_eq!(workspace.files("out"), before);

    workspace.write(latest, bytes);
    workspace.corrupt(latest);
    workspace
        .run(&format!("{PUFF} -o out"))
        .expect(0, &["checkpoint.0003: the checkpoint is damaged", "checkpoint of frame 2"]);
    workspace.assert_same("out", "whole");
    assert_eq!(workspace.files("out").keys().filter(|name| name.contains("checkpoint")).count(), 2);
}

#[test]
fn gas_that_outgrows_the_memory_stops_at_a_checkpoint() {
    let workspace = with_scene(
        "time.frames = 6\ngas.voxel_size = 0.1\n[source.a]\nshape.sphere.radius = 0.1\nhold.density = 1\nposition.keys = [[0.1, [0, 0, 0]], [0.25, [30, 0, 0]]]",
    );
    workspace.succeed("simulate a.toml -o whole");
    let voxels = workspace.column("whole", "gas.active_voxels");
    let gigabytes = (voxels[4] * 210e-9).to_string();
    Outcome::of(workspace.command("simulate a.toml -o out").env("FLASHPOT_MEMORY_GB", gigabytes))
        .expect(1, &["outgrown the memory", "gas.voxel_size"]);
    let done = workspace.column("out", "frame").len();
    assert!((3..6).contains(&done), "{done} of {voxels:?}");
    workspace.run("simulate a.toml -o out").expect(0, &[&format!("checkpoint of frame {done}")]);
    workspace.assert_same("out", "whole");
}

/// A scene of format 1, and its stored folder as `out`.
fn with_format_1(scene: &str, folder: &str) -> Workspace {
    let workspace = Workspace::new();
    workspace.write(scene, fixture(&format!("format-1/{scene}")));
    let kept = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1").join(folder);
    for name in workspace.files(kept.to_str().unwrap()).keys() {
        workspace.write(&format!("out/{name}"), fixture(&format!("format-1/{folder}/{name}")));
    }
    workspace
}

#[test]
fn a_cache_and_a_checkpoint_of_format_1_render_and_continue() {
    let workspace = with_format_1("all.toml", "shot");
    workspace.succeed("render all.toml -o out --frames 1");
    assert!(workspace.mean("out/exr/all.0001.exr", "G") > 0.01);
    let (written, outcome) = workspace.rewritten("out", "simulate all.toml -o out");
    outcome.expect(
        0,
        &["continuing from the checkpoint of frame 1", "physics of gas and fire has changed"],
    );
    let (meshes, written): (Vec<_>, Vec<_>) =
        written.iter().partition(|name| name.starts_with("surface/"));
    assert_eq!(meshes, ["surface/drop.0001.ply", "surface/drop.0002.ply"]);
    assert!(written.len() == 6 && written.iter().all(|name| !name.contains("0001")), "{written:?}");

    // The block names no order. It keeps its linear elements, also in a later run.
    let vertices = |frame: u32| {
        workspace.inspect(&format!("out/cache/block.000{frame}.ply"))["elements"][0]["count"]
            .clone()
    };
    let longer = "simulate all.toml -o out --set time.frames=3";
    workspace.run(longer).expect(0, &["checkpoint of frame 2", "solid.block keeps the linear"]);
    assert_eq!([vertices(2), vertices(3)], [8, 8]);

    // A later solver may give other bits, but not another state.
    let outcome = workspace.succeed("simulate all.toml -o fresh");
    assert!(!outcome.stderr.contains("ledger"), "{outcome:?}");
    for name in [
        "liquid.drop.kinetic_energy",
        "solid.block.centre_z",
        "burst.flash.photons",
        "balloon.far.temperature",
    ] {
        let [continued, fresh] = ["out", "fresh"].map(|folder| workspace.column(folder, name)[1]);
        assert!((continued / fresh - 1.0).abs() < 0.1, "{name}: {continued} against {fresh}");
    }
    // The stored frame's source started with a blast, so the gas is held to that frame.
    for name in ["gas.smoke_mass", "gas.heat"] {
        let values = workspace.column("out", name);
        assert!((1.0..1.02).contains(&(values[1] / values[0])), "{name}: {values:?}");
    }
    workspace.succeed("simulate all.toml -o out --force");
    assert_eq!(vertices(2), 26);
}

#[test]
fn a_burning_fire_of_format_1_continues_with_its_heat_and_its_smoke() {
    let workspace = with_format_1("fire.toml", "fire");
    let outcome = workspace.run("simulate fire.toml -o out --set time.frames=4");
    let outcome =
        outcome.expect(0, &["checkpoint of frame 1", "physics of gas and fire has changed"]);
    assert!(!outcome.stderr.contains("warning"), "{outcome:?}");
    let [heat, rate] =
        ["gas.heat", "gas.heat_release_rate"].map(|name| workspace.column("out", name));
    assert!(heat[1] > heat[0] && rate[3] > rate[1] && rate[1] > 0.0, "{heat:?} {rate:?}");
    assert!(workspace.column("out", "ledger.energy_error")[3].abs() < 1e-3);
}

#[test]
fn sheltered_wind_continues_from_a_checkpoint_to_the_same_bytes() {
    let workspace = with_scene(
        "time.frames = 4\nair.wind = [3, 0, 0]\ngas.voxel_size = 0.1\n[ground]\n[source.a]\nshape.sphere.radius = 0.2\nposition = [0, 0, 0.4]\nemit.fuel = 0.003
        [object.wall]\nshape.box.size = [0.3, 5, 2.5]\nposition = [-2, 0, 1.25]",
    );
    workspace.succeed("simulate a.toml -o whole");
    workspace.succeed("simulate a.toml -o out --frames 2 --threads 1");
    workspace.succeed("simulate a.toml -o out");
    workspace.assert_same("out", "whole");
}
