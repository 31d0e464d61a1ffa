//! Bad input exits with 2 before any work, and says where it is and what to do.

use crate::workspace::{Workspace, fixture};

#[track_caller]
fn assert_refused(workspace: &Workspace, arguments: &str, phrases: &[&str]) {
    for command in ["check", "run"] {
        let outcome = workspace.run(&format!("{command} {arguments}")).expect(2, phrases);
        assert!(outcome.stdout.is_empty() && outcome.stderr.contains("help"), "{outcome:?}");
        assert!(!workspace.path("renders").exists());
    }
}

/// Each file with what its refusal must say.
fn bad_volumes() -> [(Vec<u8>, &'static str); 6] {
    let whole = fixture("vdb/ovdb13_codec_none.vdb");
    let mut not_a_number = whole.clone();
    let voxel = whole.windows(4).position(|bytes| bytes == 0.42155728f32.to_le_bytes()).unwrap();
    not_a_number[voxel..][..4].copy_from_slice(&f32::NAN.to_le_bytes());
    [
        (whole[..whole.len() - 1].to_vec(), "cut short"),
        (Vec::new(), "cut short"),
        (b"format = 1 # not a volume".to_vec(), "not a VDB"),
        (not_a_number, "`density` holds NaN"),
        (fixture("vdb/ovdb13_levelset.vdb"), "surface"),
        (fixture("vdb/ovdb13_utf8_name.vdb"), "densité"),
    ]
}

#[test]
fn bad_scenes_and_flags() {
    let workspace = Workspace::new();
    workspace.write("typo.toml", "[gas]\nvoxelsize = 1");
    workspace.write("empty.toml", "");
    workspace.write("utf16.toml", b"\xFF\xFE[\0");
    for (arguments, phrases) in [
        ("absent.toml", &["absent.toml: cannot read"][..]),
        ("typo.toml", &["typo.toml:2: gas.voxelsize", "did you mean `voxel_size`"]),
        ("empty.toml", &["empty.toml: there is nothing to do"]),
        ("utf16.toml", &["utf16.toml", "UTF-8"]),
        ("puff.toml --set gas.voxel_size=nan", &["--set gas.voxel_size=nan"]),
        ("puff.toml --frames 5-9", &["puff.toml:6", "choose from 1-4"]),
        ("puff.toml --frames 3-2", &["rising range"]),
        ("puff.toml --threads 0", &["--threads"]),
        ("puff.toml --quality best", &["draft, preview, final"]),
    ] {
        assert_refused(&workspace, arguments, phrases);
    }
}

#[test]
fn bad_volume_files() {
    let workspace = Workspace::new();
    let place = "still.toml:2: volume.cloud.file: cloud.vdb: ";
    for (bytes, problem) in bad_volumes() {
        workspace.write("cloud.vdb", bytes);
        assert_refused(&workspace, "still.toml", &[place, problem]);
    }
    workspace.write("cloud.vdb", fixture("vdb/ovdb10_multi.vdb"));
    let choices = "did you mean `density`? The choices are density, temperature, velocity";
    assert_refused(&workspace, "still.toml --set volume.cloud.grid='Density'", &[place, choices]);
    assert_refused(&workspace, "still.toml --set volume.cloud.grid='velocity'", &[place, "vec3s"]);
    std::fs::remove_file(workspace.path("cloud.vdb")).unwrap();
    assert_refused(&workspace, "still.toml", &[place, "cannot read"]);
}

#[test]
fn bad_initial_files() {
    let workspace = Workspace::new();
    workspace.write("a.toml", "[gas]\ninitial = 'start.vdb'");
    let place = "a.toml:2: gas.initial: start.vdb: ";
    assert_refused(&workspace, "a.toml", &[place, "cannot read"]);
    for (bytes, problem) in bad_volumes() {
        workspace.write("start.vdb", bytes);
        assert_refused(&workspace, "a.toml", &[place, problem]);
    }
}

#[test]
fn a_gap_late_in_a_sequence_is_found_before_the_simulation() {
    let workspace = Workspace::new();
    for frame in 1..=3 {
        workspace.write(&format!("fog.0{frame}.vdb"), workspace.read("cloud.vdb"));
    }
    let arguments = "puff.toml --set volume.fog.file='fog.##.vdb'";
    assert_refused(&workspace, arguments, &["fog.04.vdb: cannot read frame 4"]);
    workspace.succeed(&format!("check {arguments} --frames 1-3"));
}

#[test]
fn render_needs_a_whole_cache() {
    let workspace = Workspace::new();
    workspace.run("render puff.toml -o out").expect(2, &["gas.0001.vdb", "flashpot simulate"]);
    workspace.succeed("simulate puff.toml -o out --frames 2");
    workspace.run("render puff.toml -o out").expect(2, &["gas.0003.vdb", "flashpot simulate"]);
    workspace.write("out/cache/gas.0002.vdb", &workspace.read("out/cache/gas.0002.vdb")[..9000]);
    workspace.run("render puff.toml -o out --frames 1-2").expect(2, &["gas.0002.vdb", "cut short"]);
    assert!(!workspace.path("out/exr").exists());
}

#[test]
fn bad_materials_lights_and_pictures() {
    let workspace = Workspace::new();
    workspace.write("cut.png", b"\x89PNG\r\n\x1a\n\0\0");
    for (edit, phrases) in [
        ("ground.material.glas={}", &["did you mean `glass`"][..]),
        ("ground.material.glass.ior=0.5", &["ground.material.glass.ior", "from 1.001 to 5"]),
        ("ground.material.metal.rough=1", &["did you mean `roughness`"]),
        ("ground.material.cloth.albedo=[1,2,1]", &["from 0 to 1"]),
        ("ground.material.diffuse.albedo={}", &["checker, mottled or image"]),
        ("ground.material.diffuse.albedo.checker.size=0", &["above 0"]),
        ("ground.material.emitter.temperature=20", &["from 800"]),
        (
            "ground.material.diffuse.albedo.image.file='absent.png'",
            &["ground.material", "absent.png: cannot read"],
        ),
        ("environment.file='cut.png'", &["environment.file", "cut.png: cannot read the picture"]),
        ("environment.file='cloud.vdb'", &["PNG, JPEG, HDR"]),
        ("light.key.intensity=5", &["`position` is missing"]),
        ("light.key={position=[0,0,0],kind.spot={}}", &["light.key.position", "looks at"]),
        ("light.key={position=[0,0,1],kind.spot.angle=200}", &["0.1 to 179"]),
        ("sky.daylight={}", &["sky.daylight", "needs a sun"]),
    ] {
        assert_refused(&workspace, &format!("still.toml --set {edit}"), phrases);
    }
}

#[test]
fn only_a_scene_with_no_light_is_warned_of() {
    let workspace = Workspace::new();
    let dark = "check still.toml --set sky.radiance=0";
    workspace.run(dark).expect(0, &["there is no light"]);
    for light in ["light.key.position=[0,0,5]", "ground.material.emitter.temperature=1500"] {
        assert_eq!(workspace.succeed(&format!("{dark} --set {light}")).stderr, "");
    }
}

#[test]
fn a_no_break_space_is_named() {
    let workspace = Workspace::new();
    workspace.write("a.toml", "seed = 1\nformat\u{a0}= 1");
    workspace.run("check a.toml").expect(2, &["a.toml:2", "no-break space"]);
}
