//! Balloons and photons, from the scene file to the cache and the picture.

use crate::workspace::{Outcome, Workspace, fixture};

fn flights() -> Workspace {
    let workspace = Workspace::new();
    workspace.write("flights.toml", fixture("flights.toml"));
    workspace
}

#[test]
fn every_file_is_written_and_repeats_on_any_threads_and_instruction_set() {
    let workspace = flights();
    let run = |threads: u32, simd: &str| {
        let arguments = format!("run flights.toml -o {threads}{simd} --threads {threads}");
        Outcome::of(workspace.command(&arguments).env("FLASHPOT_SIMD", simd)).expect(0, &[]);
        workspace.files(&format!("{threads}{simd}"))
    };
    let reference = run(1, "best");
    let cached = reference
        .keys()
        .filter_map(|name| name.strip_prefix("cache/"))
        .filter(|name| name.contains("0003"));
    assert_eq!(
        cached.collect::<Vec<_>>().join(" ").replace(".0003", ""),
        "flash.ply flash.paths.ply gas.vdb red.envelope.ply red.flame.vdb red.rig.ply"
    );
    assert_eq!(run(2, "baseline"), reference);
    assert_eq!(run(5, "best"), reference);
}

#[test]
fn a_camera_that_follows_stands_where_one_with_the_same_place_written_does() {
    let workspace = flights();
    workspace.succeed("run flights.toml -o out --frames 2 --set camera.follow='object.ball' --set camera.shutter=0");
    let followed = workspace.read("out/exr/flights.0002.exr");
    workspace.succeed("render flights.toml -o out --frames 2 --set camera={position=[-2.25,-58,6],look_at=[-2.25,-8,16],shutter=0}");
    assert!(workspace.read("out/exr/flights.0002.exr") == followed);
    workspace.succeed("render flights.toml -o out --frames 2 --set camera.shutter=0");
    assert!(workspace.read("out/exr/flights.0002.exr") != followed);
}

#[test]
fn photons_add_the_light_of_glowing_balls() {
    let workspace = Workspace::new();
    workspace.write(
        "a.toml",
        "[burst.a]\nphotons = 500\nradius = 0.01\nfade = 1e9\ncolouring = 'physical'\nspeed = 5\nlook.brightness = 3
[camera]\nposition = [0, -10, 0]\nfov = 10\n[render]\nsize = [40, 40]\nsamples = 1",
    );
    for trail in [0.0, 0.1] {
        workspace.succeed(&format!("run a.toml -o out --set burst.a.look.trail={trail}"));
        let channels = workspace.inspect("out/exr/a.0001.exr")["parts"][0]["channels"].clone();
        let green =
            channels.as_array().unwrap().iter().find(|channel| channel["name"] == "G").unwrap();
        // Their discs cover 0.157 m² of a view that is 1.75 m wide.
        assert!(
            (green["mean"].as_f64().unwrap() / (3.0 * 0.157_08 / 3.0617) - 1.0).abs() < 0.01,
            "{green}"
        );
    }
}

#[test]
fn the_shipped_flight_holds_its_altitude_lands_and_is_summed_up() {
    let workspace = Workspace::new();
    workspace.write("flight.toml", include_str!("../../scenes/flight.toml"));
    let outcome = workspace.succeed("run flight.toml -o out");
    assert!(!outcome.stderr.contains("warning"), "{}", outcome.stderr);
    for line in ["balloon.tour\n", "highest ", "hottest ", "fuel used ", "m/s down", "drift "] {
        assert!(outcome.stdout.contains(line), "{}", outcome.stdout);
    }
    let altitude = workspace.column("out", "balloon.tour.altitude");
    assert!(
        altitude[250..460].iter().all(|metres| (metres - 3000.0).abs() < 15.0)
            && altitude[719] == 300.0
    );
    assert!(!workspace.names("out").iter().any(|name| name.starts_with("cache")));
}

#[test]
fn a_sounding_steers_the_flight() {
    let workspace = Workspace::new();
    workspace.write(
        "my air.csv",
        "Höhe;;\nHEIGHT (ft);Wind speed (kt);Direction\n5000;20;90\n0;20;90\n",
    );
    workspace.write(
        "a.toml",
        "time.fps = 0.1\nair.sounding = 'my air.csv'\n[balloon.a]\nposition = [0, 0, 500]",
    );
    workspace.succeed("simulate a.toml -o out");
    assert!((workspace.column("out", "balloon.a.x")[0] + 102.89).abs() < 0.01);
    workspace.write("my air.csv", "height,temperature (C)\n0,15");
    workspace
        .run("check a.toml")
        .expect(2, &["a.toml:2: air.sounding", "my air.csv: line 1: `height` has no unit"]);
}

#[test]
fn bad_keys_are_named_and_a_heavy_load_is_warned_of() {
    let workspace = flights();
    for (edit, phrase) in [
        ("balloon.red.burner=1.5", "balloon.red.burner: 1.5 is out of range"),
        ("balloon.red.vent.keys=[[0,0],[1,-1]]", "out of range"),
        ("balloon.red.dry_mass=-5", "balloon.red.dry_mass: -5"),
        ("balloon.red.cargo=-5", "balloon.red.cargo: -5"),
        ("balloon.red.fuel=-5", "balloon.red.fuel: -5"),
        ("balloon.red.position=[0,0,-1]", "below the ground"),
        ("balloon.red.temperature=90", "100 °C is 373.15"),
        ("balloon.red.temperature='hot'", "use kelvin, or \"float\""),
        ("balloon.red.preset='78k'", "77k"),
        ("balloon.red.colours=[]", "empty"),
        ("balloon.red.autopilot.altitude=9", "the autopilot works this too"),
        ("burst.red={}", "the same name"),
        ("burst.flash.photons=1e9", "burst.flash.photons"),
        ("burst.flash.speed=0", "burst.flash.speed"),
        ("burst.flash.direction=[0,0,0]", "points nowhere"),
        ("camera.follow='baloon.red'", "did you mean `balloon.red`"),
    ] {
        workspace.run(&format!("check flights.toml --set {edit}")).expect(2, &[phrase]);
    }
    let heavy = "check flights.toml --set balloon.red={radius=8.8,dry_mass=990,fuel=40}";
    workspace.run(heavy).expect(0, &["1030 kg cannot fly below 120 °C", "lifts 934 kg"]);
}

#[test]
fn a_flight_is_made_again_only_for_an_object_that_it_comes_near() {
    let workspace = Workspace::new();
    workspace.write(
        "a.toml",
        "time = { fps = 1, frames = 20 }\nair.wind = [3, 0, 0]\nballoon.a.position = [0, 0, 60]",
    );
    workspace.succeed("simulate a.toml -o out");
    // This record names no object, as none did while balloons passed through them.
    let tower = |y: u32| {
        format!("a.toml --set object.tower={{shape.box.size=[20,50,200],position=[40,{y},100]}}")
    };
    workspace.run(&format!("simulate {} -o out", tower(90))).expect(0, &["every frame is done"]);
    workspace.run(&format!("simulate {} -o out", tower(0))).expect(0, &["settings have changed"]);
    assert!(workspace.column("out", "balloon.a.x")[19] < 30.0);

    workspace.succeed(&format!("simulate {} -o parts --frames 1-8", tower(0)));
    workspace.run(&format!("simulate {} -o parts", tower(0))).expect(0, &["continuing"]);
    assert_eq!(workspace.text("parts/stats.csv"), workspace.text("out/stats.csv"));
}
