//! Ordinary set-ups of gas and fire, from `tests/fixtures/gas`.

use crate::cases::assert_within;
use crate::workspace::{Workspace, fixture};

/// Simulates a scene into `out`, with no warning and with its books closed.
fn simulated(name: &str, flags: &str) -> Workspace {
    let workspace = Workspace::new();
    workspace.write("a.toml", fixture(&format!("gas/{name}.toml")));
    workspace.write("room.obj", fixture("gas/room.obj"));
    let outcome = workspace.succeed(format!("simulate a.toml -o out {flags}").trim());
    assert!(
        outcome.stderr.lines().all(|line| !line.starts_with("warning") || line.contains("detail")),
        "{outcome:?}"
    );
    for column in ["ledger.mass_error", "ledger.energy_error"] {
        let errors = workspace.column("out", column);
        assert!(errors.iter().all(|error| error.abs() < 1e-3), "{column}: {errors:?}");
    }
    workspace
}

fn last(workspace: &Workspace, column: &str) -> f64 {
    workspace.column("out", column).pop().unwrap()
}

#[test]
fn smoke_leaves_a_flue_only_by_its_top() {
    for name in ["flue", "partition"] {
        let masses = simulated(name, "").column("out", "gas.smoke_mass");
        assert_within(masses[5], 1e-3, 1e-3);
        assert!(masses[6..].iter().all(|&mass| mass > 8e-4), "{name}: {masses:?}");
    }
}

#[test]
fn smoke_is_still_there_when_a_lid_slides_off() {
    let masses = simulated("lid", "").column("out", "gas.smoke_mass");
    masses[2..].iter().for_each(|&mass| assert_within(mass, masses[2], 1e-3));
}

#[test]
fn a_source_works_in_a_hollow_object() {
    assert!(last(&simulated("hollow", "--set object.room.hollow=true"), "gas.smoke_mass") > 1e-5);
}

#[test]
fn a_fire_stays_in_a_mesh_of_one_shell_however_it_is_wound() {
    let probes = "--set probe.in.position=[0,0,1.75] --set probe.above.position=[0,0,2.2] --set probe.below.position=[0,0,-0.15]";
    let workspace = simulated("room", probes);
    let (lines, mass) = (workspace.text("room.obj"), last(&workspace, "gas.smoke_mass"));
    assert!(last(&workspace, "probe.in.density") > 0.0);
    assert_eq!(
        last(&workspace, "probe.above.density") + last(&workspace, "probe.below.density"),
        0.0
    );

    let reversed = lines.lines().map(|line| match line.strip_prefix("f ") {
        Some(corners) => format!("f {}\n", corners.rsplit(' ').collect::<Vec<_>>().join(" ")),
        None => format!("{line}\n"),
    });
    workspace.write("room.obj", reversed.collect::<String>());
    workspace.succeed("simulate a.toml -o out");
    assert_within(last(&workspace, "gas.smoke_mass"), mass, 0.1);
}

#[test]
fn carbon_dioxide_fills_a_box_and_no_more() {
    assert!((0.93..0.954).contains(&last(&simulated("co2", ""), "gas.smoke_mass")));
}

#[test]
fn a_time_lapse_shows_the_plume_of_real_time() {
    let [lapse, real] =
        ["", "--set time.speed=1 --set time.frames=48"].map(|flags| simulated("lapse", flags));
    for column in ["gas.plume_height", "gas.peak_temperature"] {
        assert_within(last(&lapse, column), last(&real, column), 0.05);
    }
}

#[test]
fn a_wall_shelters_sparse_smoke_as_it_does_dense() {
    let [sparse, dense] = ["", "--set gas.sparse=false"]
        .map(|flags| simulated("lee", flags).column("out", "probe.p.vx"));
    assert!(sparse[0] < 1.8 && sparse[15] < -1.5, "{sparse:?}");
    assert!(sparse.iter().zip(&dense).all(|(a, b)| (a - b).abs() < 0.6), "{sparse:?} {dense:?}");
}

#[test]
fn a_candle_burns_all_its_fuel_and_ends_in_a_tip() {
    let workspace = simulated(
        "candle",
        "--set probe.flame.position=[0,0,0.025] --set probe.top.position=[0,0,0.066]",
    );
    assert_within(last(&workspace, "ledger.released"), 0.5 * 1.7e-6 * 45.75e6, 0.1);
    assert!(last(&workspace, "probe.top.density") < 0.01 * last(&workspace, "probe.flame.density"));
}

#[test]
fn a_tonne_of_powder_makes_a_fireball_of_forty_metres() {
    for edit in ["unevenness=0.9", "unevenness=0", "spread=70", "spread=180"] {
        let flags = format!("--quality preview --frames 24 --set pot.main.{edit}");
        let diameters = simulated("explosion", &flags).column("out", "gas.fireball_diameter");
        assert_within(diameters.into_iter().fold(0.0, f64::max), 40.0, 0.2);
    }
    for ratio in [0.06, 1.0] {
        simulated(
            "explosion",
            &format!("--quality draft --frames 2 --set pot.main.lift_ratio={ratio}"),
        );
    }
}

/// The stops by which each quality's fire is brighter than the last one's, over frames 6 to 20.
fn stops<const N: usize>(qualities: [(&str, u32); N]) -> [f64; N] {
    let workspace = Workspace::new();
    workspace.write("a.toml", fixture("gas/fireball.toml"));
    let light = qualities.map(|(quality, factor)| {
        let dark = "--set sun.irradiance=0 --set sky.radiance=0 --set sky.horizon=0 --set pot.main.embers=0";
        let size = format!("--set render.size=[{},{}]", 96 * factor, 54 * factor);
        workspace.succeed(&format!("run a.toml -o {quality} --quality {quality} --set time.frames=20 {dark} {size}"));
        (6..=20).map(|frame| workspace.mean(&format!("{quality}/exr/a.{frame:04}.exr"), "G")).sum::<f64>()
    });
    light.map(|own| libm::log2(own / light[N - 1]))
}

#[test]
fn a_fireball_is_as_bright_in_a_draft_as_in_a_preview() {
    let [draft, _] = stops([("draft", 4), ("preview", 2)]);
    assert!(draft.abs() < 0.4, "{draft}");
}

#[test]
#[ignore = "long"]
fn a_fireball_is_as_bright_at_any_quality() {
    let [draft, preview, _] = stops([("draft", 4), ("preview", 2), ("final", 1)]);
    println!("a draft is {draft:+.2} stop from its final, and a preview {preview:+.2}");
    assert!(draft.abs() < 0.75 && preview.abs() < 0.4, "{draft} and {preview}");
}

/// A speck that holds one value, and far from it a cubic metre that holds another for two frames.
fn speck_and_haze(key: &str, [speck, haze]: [f64; 2]) -> Workspace {
    let workspace = Workspace::new();
    workspace.write("a.toml", format!("time.frames = 4\nair.gravity = 0\ngas.voxel_size = 0.05\n[source.speck]\nshape.sphere.radius = 0.04\nhold.{key} = {speck}\nstop = 0.08
        [source.haze]\nshape.box.size = [1, 1, 1]\nposition = [3, 0, 0]\nhold.{key} = {haze}\nstop = 0.08"));
    workspace
}

#[test]
fn a_faint_haze_is_kept_beside_thick_smoke() {
    let workspace = speck_and_haze("density", [100.0, 0.005]);
    workspace.succeed("simulate a.toml -o out");
    let masses = workspace.column("out", "gas.smoke_mass");
    assert_within(masses[3], masses[1], 1e-3);
}

#[test]
fn a_ledger_that_is_off_names_the_frame() {
    // A fifth of a kelvin is too little to be kept beside a hot speck.
    let outcome = speck_and_haze("temperature", [900.0, 288.35])
        .run("simulate a.toml -o out")
        .expect(0, &["a.toml: frame 3: the ledger's energy is off by -"]);
    assert_eq!(outcome.stderr.matches("warning").count(), 1);
}

#[test]
fn heat_that_no_gas_could_hold_is_a_warning() {
    let workspace = Workspace::new();
    for (watts, warnings) in [(1e3, 0), (1e6, 1)] {
        workspace.write("a.toml", format!("time = {{ frames = 2, speed = 0.5 }}\ngas.voxel_size = 0.06\n[source.a]\nshape.sphere.radius = 0.08\nemit.heat = {watts}"));
        let outcome = workspace.succeed(&format!("simulate a.toml -o out{warnings}"));
        assert_eq!(outcome.stderr.matches("past 6000 K").count(), warnings, "{outcome:?}");
    }
}
