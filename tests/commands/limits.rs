//! Absurd sizes are refused before anything is allocated.

use std::process::Command;

use crate::workspace::{Outcome, Workspace};

/// With 2 GB of address space and a second of processor time.
fn capped(workspace: &Workspace, arguments: &str) -> Outcome {
    let mut shell = Command::new("sh");
    shell.args(["-c", "ulimit -v 2000000 && ulimit -t 1 && exec \"$@\"", "sh"]);
    shell.arg(env!("CARGO_BIN_EXE_flashpot")).args(arguments.split(' '));
    Outcome::of(shell.current_dir(workspace.path("")))
}

/// A preset, its edits, and what the refusal says.
const ABSURD: &[(&str, &str, &str)] = &[
    ("smoke", "time.fps=0", "above 0"),
    ("smoke", "time.fps=1e-12", "a frame would last"),
    ("smoke", "time.fps=1e-5", "steps"),
    ("smoke", "time.speed=1e12", "a frame would last"),
    ("smoke", "time.start=1e15", "told apart"),
    ("smoke", "time.frames=1e12", "to 1000000"),
    ("smoke", "time.first=1e12", "to 1000000"),
    ("smoke", "render.size=[900000,900000]", "to 16384"),
    ("smoke", "render.size=[16000,16000]", "of memory"),
    ("smoke", "render.samples=1e12", "to 65536"),
    ("smoke", "render.bounces=1e12", "to 100000"),
    ("smoke", "gas.voxel_size=2e-6", "the limit is 2e9"),
    ("smoke", "gas.voxel_size=5e-4", "of memory"),
    ("smoke", "gas.voxel_size=1e12", "to 10000"),
    ("smoke", "gas.steps_per_frame=1e12", "to 100000"),
    ("smoke", "gas.sparse=false gas.bounds={min=[0,0,0],max=[1e6,1e6,1e6]}", "the limit is 2e9"),
    ("smoke", "gas.sparse=false gas.bounds={min=[0,0,0],max=[20,20,20]}", "of memory"),
    ("smoke", "source.drum.shape.cylinder.radius=1e6", "the limit is 2e9"),
    ("smoke", "source.drum.scale=100", "of memory"),
    ("smoke", "source.drum.velocity=[0,0,1e12]", "steps"),
    ("smoke", "air.wind=[1e12,0,0]", "steps"),
    ("smoke", "export.stage_points=1e12", "to 1000000000"),
    ("smoke", "figure.a={kind='plot',dpi=1e6}", "to 2400"),
    ("smoke", "figure.a={kind='plot',width=1e6}", "to 1000"),
    ("smoke", "figure.a={kind='strip',count=1e6}", "to 1000"),
    ("fireball", "gas.voxel_size=2e-6", "the limit is 2e9"),
    ("fireball", "gas.voxel_size=0.005", "of memory"),
    ("fireball", "pot.main.particles=1e12", "to 16000000"),
    ("fireball", "pot.main.particles=16e6", "of memory"),
    ("fireball", "pot.main.embers=1e12", "to 500000"),
    ("fireball", "pot.main.powder_mass=1e12", "voxels"),
    ("liquid", "liquid.water.spacing=2e-6", "the limit is 16777216"),
    ("liquid", "liquid.water.spacing=0.0028", "of memory"),
    ("liquid", "liquid.water.scale=1e6", "the limit is 16777216"),
    ("liquid", "liquid.water.viscosity=1e12", "steps"),
    ("solid", "solid.jelly.element_size=2e-6", "of memory"),
    ("solid", "solid.jelly.element_size=0.001", "of memory"),
    ("solid", "solid.jelly.scale=1e6", "of memory"),
    ("solid", "solid.jelly.steps_per_frame=1e12", "to 100000"),
    ("photons", "burst.beam.photons=1e12", "to 16777216"),
    ("photons", "burst.beam.photons=16e6", "of memory"),
    ("photons", "burst.beam.paths=1e12", "to 100000"),
    ("balloon", "balloon.ours.voxel_size=2e-6", "from 0.01"),
    ("balloon", "balloon.ours.radius=1e6", "to 50"),
    ("balloon", "balloon.ours.gores=1e6", "to 64"),
    ("balloon", "time.speed=1e7", "a flight may last"),
];

#[test]
fn absurd_sizes_are_refused_at_once_under_a_memory_cap() {
    let workspace = Workspace::new();
    for (name, text) in flashpot::PRESETS {
        workspace.write(name, text);
    }
    for (preset, edits, phrase) in ABSURD {
        for command in ["check", "run"] {
            let edits = edits.replace(' ', " --set ");
            let outcome = capped(&workspace, &format!("{command} {preset} --set {edits}"));
            assert!(outcome.stderr.contains(phrase), "{preset} {edits}: {outcome:?}");
            outcome.expect(2, &[&format!("error: {preset}"), "help: "]);
        }
    }
    assert!(!workspace.path("renders").exists());
}

#[test]
fn endless_huge_and_deep_files_are_refused() {
    let workspace = Workspace::new();
    capped(&workspace, "check /dev/zero").expect(2, &["a scene may have 16 MB"]);
    let endless = "run still.toml --set volume.cloud.file='/dev/zero'";
    capped(&workspace, endless).expect(2, &["volume.cloud.file", "not a file"]);

    // A file of holes takes no room.
    std::fs::File::create(workspace.path("cloud.vdb")).unwrap().set_len(3 << 30).unwrap();
    for arguments in ["run still.toml", "inspect cloud.vdb"] {
        capped(&workspace, arguments).expect(2, &["cloud.vdb: the file has 3.2 GB"]);
    }
    for text in ["a = [", "a = {b = ", "a."].map(|level| level.repeat(20_000) + "c = 1") {
        workspace.write("deep.toml", text);
        capped(&workspace, "check deep.toml").expect(2, &["deep.toml:1"]);
    }
    workspace.write("deep.toml", format!("seed = {}{}", "[".repeat(999), "]".repeat(999)));
    capped(&workspace, "check deep.toml").expect(2, &["nest 80 deep"]);
}

#[test]
fn a_stage_needs_only_its_own_memory() {
    let workspace = Workspace::new();
    let run = |command: &str| {
        let arguments = format!("{command} puff.toml --frames 1 --set render.size=[4000,4000]");
        Outcome::of(workspace.command(&arguments).env("FLASHPOT_MEMORY_GB", "1"))
    };
    run("run").expect(2, &["render.size", "there is 1.0 GB"]);
    run("simulate").expect(0, &[]);
    // The farm's machines are not this one.
    run("farm slurm").expect(0, &[]);
    run("farm slurm --memory 2G").expect(2, &["render.size", "there is 2.1 GB"]);
}

#[test]
fn a_frame_whose_cache_will_not_fit_is_refused_before_it_is_laid_out() {
    let workspace = Workspace::new();
    workspace.write("big.toml", crate::workspace::fixture("folder/big.toml"));
    // Rendering it was measured to take 1.44 GB.
    let assert_estimate_is_near = || {
        let report = workspace.succeed("check big.toml --json").stdout;
        let memory = serde_json::from_str::<serde_json::Value>(&report).unwrap()["memory"].as_f64();
        assert!((0.72e9..2.88e9).contains(&memory.unwrap()), "{report}");
    };
    assert_estimate_is_near();
    workspace.succeed("simulate big.toml");
    assert_estimate_is_near();
    let import = "run still.toml --set volume.cloud={file='renders/big/cache/gas.0001.vdb',detail={}} --set render.size=[1280,720] --set sun={} --set render.method='march'";
    for command in ["check big.toml", "render big.toml", "run big.toml", import] {
        let mut shell = Command::new("sh");
        shell.args(["-c", "ulimit -v 600000 && exec \"$@\" --threads 1", "sh"]);
        shell.arg(env!("CARGO_BIN_EXE_flashpot")).args(command.split(' '));
        Outcome::of(shell.current_dir(workspace.path("")))
            .expect(2, &["frame 1 needs", "there is 615 MB"]);
    }
    // Nor are its grids decoded if even they will not fit.
    let mut render = workspace.command("render big.toml --set render.size=[8,8]");
    Outcome::of(render.env("FLASHPOT_MEMORY_GB", "0.02"))
        .expect(2, &["gas.0001.vdb: grid `", "in use"]);
}

#[test]
fn the_estimate_of_the_disk_is_near_that_of_a_run() {
    let workspace = Workspace::new();
    let report = workspace.succeed("check puff.toml --json").stdout;
    let disk =
        serde_json::from_str::<serde_json::Value>(&report).unwrap()["disk"].as_f64().unwrap();
    workspace.succeed("run puff.toml -o out");
    let sizes =
        workspace.names("out").into_iter().map(|name| workspace.read(&format!("out/{name}")).len());
    let ratio = disk / sizes.sum::<usize>() as f64;
    assert!((0.5..2.0).contains(&ratio), "{ratio}");
}
