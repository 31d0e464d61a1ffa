//! What each command leaves in the output folder, and what it prints.

use crate::workspace::{Outcome, Workspace, fixture};

#[test]
fn run_fills_the_default_folder_and_names_it() {
    let workspace = Workspace::new();
    let outcome = workspace
        .run("run puff.toml --quality preview --frames 2-3")
        .expect(0, &["simulate: 1/3 frames, ", " left\n", "render: 2/2 frames in "]);
    assert_eq!(outcome.stdout, "renders/puff-preview\n");
    assert!(!outcome.stderr.contains(['\r', '\x1b']) && !outcome.stderr.contains("warning"));
    let mut names = workspace.names("renders/puff-preview");
    // It is there only where ffmpeg is.
    names.retain(|name| name != "puff.mp4");
    assert_eq!(
        names,
        [
            "assets/ball.usda",
            "assets/ground.usda",
            "assets/sky.exr",
            "blender.py",
            "cache/gas.0001.vdb",
            "cache/gas.0002.vdb",
            "cache/gas.0003.vdb",
            "exr/puff.0002.exr",
            "exr/puff.0003.exr",
            "png/puff.0002.png",
            "png/puff.0003.png",
            "puff.gif",
            "stage.usda",
            "stats.csv",
        ]
    );
    let png = image::open(workspace.path("renders/puff-preview/png/puff.0003.png")).unwrap();
    assert_eq!((png.width(), png.height(), png.color()), (25, 19, image::ColorType::Rgb8));
}

#[test]
fn the_cache_and_the_statistics_follow_the_clock() {
    let workspace = Workspace::new();
    let clock = "time={first=1001,frames=2,fps=16,start=1,speed=2}";
    workspace.succeed(&format!("simulate puff.toml -o out --frames 0-5000 --set {clock}"));
    assert_eq!(workspace.names("out"), ["cache/gas.1001.vdb", "cache/gas.1002.vdb", "stats.csv"]);

    let stats = workspace.text("out/stats.csv");
    let rows: Vec<Vec<&str>> = stats.lines().map(|line| line.split(',').collect()).collect();
    let clock: Vec<_> = rows.iter().map(|row| &row[..2]).collect();
    assert_eq!(clock, [["frame", "time"], ["1001", "1.125"], ["1002", "1.25"]]);
    assert!(rows[0].len() > 2 && rows.iter().all(|row| row.len() == rows[0].len()));
    assert!(rows[1..].concat().iter().all(|cell| cell.parse().is_ok_and(f64::is_finite)));

    let contents = workspace.inspect("out/cache/gas.1002.vdb");
    let grids = contents["grids"].as_array().unwrap();
    let names: Vec<_> = grids.iter().map(|grid| &grid["name"]).collect();
    assert_eq!(names, ["density", "temperature", "vel"]);
    for metadata in grids.iter().map(|grid| &grid["metadata"]) {
        assert_eq!(
            ["frame_rate", "time", "cache_format"].map(|key| &metadata[key]),
            [16.0, 1.25, 1.0]
        );
    }
}

#[test]
fn without_a_camera_run_simulates_and_exports() {
    let workspace = Workspace::new();
    workspace.write("blind.toml", "[source.a]\nshape.sphere.radius = 0.1\nhold.density = 1");
    workspace.succeed("run blind.toml");
    assert_eq!(
        workspace.names("renders/blind"),
        ["blender.py", "cache/gas.0001.vdb", "stage.usda", "stats.csv"]
    );
    workspace.succeed("run blind.toml -o bare --set export.stage=false");
    assert_eq!(workspace.names("bare"), ["cache/gas.0001.vdb", "stats.csv"]);
    workspace.run("render blind.toml").expect(2, &["blind.toml: there is no camera"]);
}

#[test]
fn a_scene_without_gas_renders_with_no_cache() {
    let workspace = Workspace::new();
    workspace.succeed("render still.toml");
    assert_eq!(workspace.names("renders/still"), ["exr/still.0001.exr", "png/still.0001.png"]);
    workspace.run("simulate still.toml").expect(2, &["still.toml: there is nothing to simulate"]);
}

#[test]
fn files_are_found_beside_the_scene_under_any_name() {
    let workspace = Workspace::new();
    let scene = workspace.text("still.toml").replace("cloud.vdb", "données/煙 ###.vdb");
    workspace.write("my shots/дым v1.2.toml", format!("\u{feff}{}", scene.replace('\n', "\r\n")));
    workspace.write("my shots/données/煙 001.vdb", fixture("vdb/ovdb10_empty.vdb"));
    workspace.write("my shots/données/煙 002.vdb", fixture("vdb/ovdb13_codec_zip.vdb"));
    let mut command = workspace.command("run --set time.frames=2");
    Outcome::of(command.arg("my shots/дым v1.2.toml")).expect(0, &[]);
    workspace.succeed("run still.toml --set time.frames=2");

    // The two clouds hold the same voxels, so only the empty first frame differs.
    let (sequence, still) = (workspace.files("renders/дым v1.2"), workspace.files("renders/still"));
    assert_ne!(sequence["exr/дым v1.2.0001.exr"], still["exr/still.0001.exr"]);
    assert_eq!(sequence["exr/дым v1.2.0002.exr"], still["exr/still.0002.exr"]);
}

#[test]
fn the_cache_renders_like_anyone_s_sequence() {
    let workspace = Workspace::new();
    workspace.succeed("run puff.toml -o gas --frames 2");
    let scene = workspace.text("puff.toml");
    let (before, after) = (scene.split("[gas]").next().unwrap(), scene.find("[object").unwrap());
    let volume = "[volume.gas]\nfile = 'gas/cache/gas.####.vdb'\n";
    workspace.write("puff.toml", [before, volume, &scene[after..]].concat());
    workspace.succeed("run puff.toml -o volume --frames 2 --set camera.shutter=180");
    assert_eq!(workspace.files("volume/exr"), workspace.files("gas/exr"));
}

#[test]
fn a_simulation_starts_from_a_file() {
    let workspace = Workspace::new();
    workspace.write("fire.vdb", fixture("vdb/mantaflow_fire.vdb"));
    workspace.write("a.toml", "air.gravity = 0\n[gas]\nvoxel_size = 0.1\ninitial = 'cloud.vdb'");
    workspace.succeed("simulate a.toml -o out");
    let sum = |file| workspace.inspect(file)["grids"][0]["sum"][0].as_f64().unwrap();
    assert!((sum("out/cache/gas.0001.vdb") / sum("cloud.vdb") - 1.0).abs() < 0.01);
    workspace
        .run("check a.toml --set gas.initial='fire.vdb'")
        .expect(0, &["warning: ", "gas.initial: ignoring shadow, flame"]);
}

#[test]
fn a_frame_that_cannot_be_stored_keeps_those_before_it() {
    let workspace = Workspace::new();
    let density = "source.vent.hold.density={keys=[[0,1],[0.18,2e5]],interpolation='step'}";
    workspace
        .run(&format!("run puff.toml -o out --set export.precision='half' --set {density}"))
        .expect(1, &["gas.0003.vdb: grid `density`", "export.precision"]);
    assert_eq!(workspace.names("out"), ["cache/gas.0001.vdb", "cache/gas.0002.vdb", "stats.csv"]);
    assert_eq!(workspace.text("out/stats.csv").lines().count(), 3);
}

#[test]
fn a_solver_that_fails_names_the_frame_and_keeps_those_before_it() {
    let workspace = Workspace::new();
    let velocity =
        "source.vent.velocity={keys=[[0,[0,0,1]],[0.18,[0,0,1e4]]],interpolation='step'}";
    workspace
        .run(&format!("run puff.toml -o out --set {velocity}"))
        .expect(1, &["error: puff.toml: frame 3: ", "help: "]);
    assert_eq!(workspace.names("out"), ["cache/gas.0001.vdb", "cache/gas.0002.vdb", "stats.csv"]);
    assert_eq!(workspace.text("out/stats.csv").lines().count(), 3);
}

#[test]
fn a_folder_that_takes_no_pictures_fails_before_the_simulation() {
    let workspace = Workspace::new();
    workspace.write("out/png", "a file where a folder must go");
    workspace.run("run puff.toml -o out").expect(1, &["out/png: cannot write", "-o"]);
    assert_eq!(workspace.names("out"), ["png"]);
}

#[test]
fn check_describes_the_work_and_writes_nothing() {
    let workspace = Workspace::new();
    let before = workspace.files(".");
    let report = workspace.succeed("check puff.toml --quality draft --frames 3-9").stdout;
    for phrase in
        ["frames 1-4", "voxels of 0.2 m", "frames 3-4, 13 x 10 pixels, march", "Estimates"]
    {
        assert!(report.contains(phrase), "{report}");
    }
    assert!(["time", "memory", "disk"].iter().all(|cost| report.contains(&format!("\n{cost} "))));
    assert_eq!(workspace.files("."), before);
    assert!(!workspace.path("renders").exists());
}

#[test]
fn settings_that_do_nothing_are_warned_of() {
    let workspace = Workspace::new();
    assert_eq!(workspace.succeed("check still.toml --set volume.cloud.emission=0").stderr, "");
    workspace.run("run still.toml --set sky.radiance=0 --set volume.cloud.emission=2").expect(
        0,
        &[
            "warning: still.toml:4: camera: there is no light",
            "emission: nothing in this volume is hot",
        ],
    );
    workspace
        .run("check still.toml --set render.layers=['shadow']")
        .expect(0, &["nothing catches shadows"]);
}

#[test]
fn flags_and_keys_that_a_command_would_drop_are_named() {
    let workspace = Workspace::new();
    workspace.write("lab.csv", "time,smoke mass\n0.1,1\n");
    workspace.succeed("simulate puff.toml --quality draft --frames 1");
    for (command, key) in [
        ("figure slice puff.toml --average --frame 1 --dpi 30", "figure.slice.frame"),
        ("figure slice puff.toml --measured lab.csv --dpi 30", "figure.slice.measured"),
        ("check puff.toml --set figure.a={kind='strip',log_x=true}", "figure.a.log_x"),
        ("check puff.toml --set gas.look.detail={}", "gas.look.detail"),
        ("check still.toml --set volume.cloud.detail={}", "volume.cloud.detail"),
        ("check puff.toml --set render.noise=0.1", "render.noise"),
    ] {
        let phrase = format!("{key}: this is ignored");
        workspace.run(&format!("{command} --quality draft --frames 1")).expect(0, &[&phrase]);
    }
    let used = "--set gas.look.detail={} --set figure.a={kind='slice',log=true,average=false}";
    assert_eq!(workspace.succeed(&format!("check puff.toml {used}")).stderr, "");
}

#[test]
fn closed_pipes_do_not_stop_the_work() {
    let workspace = Workspace::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = workspace.command("run still.toml -o out");
    Outcome::of(command.stdout(writer.try_clone().unwrap()).stderr(writer)).expect(0, &[]);
    assert!(workspace.path("out/png/still.0001.png").exists());
}
