//! Forces, sources from files, and the page of recipes.

use crate::cases::assert_within;
use crate::workspace::Workspace;

const PLUME: &str = "[time]\nfps = 12\nframes = 6\n[gas]\nvoxel_size = 0.08
[source.a]\nshape.sphere.radius = 0.2\nhold = { density = 5, temperature = 400 }\ncolour = [1, 0.2, 0]\n";

/// A point that flies along x at 6 m/s, and a speck that stands still.
fn write_debris(workspace: &Workspace, frames: impl Iterator<Item = u32>) {
    let properties =
        ["x", "y", "z", "vx", "vy", "vz", "radius"].map(|name| format!("property float {name}\n"));
    for frame in frames {
        let rows = format!("{} 0 1 6 0 0 0.05\n0 2 1 0 0 0 0.001\n", f64::from(frame) / 2.0);
        let text = format!(
            "ply\nformat ascii 1.0\nelement vertex 2\n{}end_header\n{rows}",
            properties.concat()
        );
        workspace.write(&format!("debris.{frame:04}.ply"), text);
    }
}

const TRAILS: &str = "[time]\nfps = 12\nframes = 6\n[gas]\nvoxel_size = 0.08
[points.debris]\nfile = 'debris.####.ply'\nvisible = false\n[source.trails]\nfrom = 'points.debris'\nemit.smoke = 1e-4\n";

#[test]
fn forces_colours_and_files_give_the_same_bytes_on_any_threads_and_after_a_stop() {
    let workspace = Workspace::new();
    write_debris(&workspace, 1..=6);
    let more = "[source.a]\nshape.sphere.radius = 0.2\nhold = { density = 5, temperature = 400 }\ncolour = [1, 0.2, 0]
        [source.b]\nfrom = 'cloud'\n[volume.cloud]\nfile = 'cloud.vdb'\nscale = 0.3
        [force.all]\nvortex = { speed = 1, radius = 0.2, height = 0.5 }\nturbulence = 3\nattract = 1\ndrag = 0.5
        [force.path]\ncurve = { points = [[0, 0, 0], [0.3, 0, 0.4], [0.8, 0, 0.5]], speed = 1, radius = 0.1, swirl = 0.3 }
        [pot.dust]\nlit = false\npowder_mass = 0.01\nparticles = 300\nlift_ratio = 0.001\nclods = 4
        [liquid.drop]\nshape.sphere.radius = 0.1\nspacing = 0.04\n";
    workspace.write("a.toml", format!("{TRAILS}{more}"));
    let simulate =
        |flags: &str| workspace.succeed(&format!("simulate a.toml --set gas.buoyancy=1.5 {flags}"));
    simulate("-o whole --threads 1");
    simulate("-o parts --threads 3 --frames 1-3");
    assert!(simulate("-o parts --threads 2").stderr.contains("checkpoint of frame 3"));
    assert_eq!(workspace.outputs("parts"), workspace.outputs("whole"));
    assert!(workspace.column("whole", "force.path.work")[5] > 0.0);
    assert!(workspace.column("whole", "ledger.mass_error").iter().all(|error| error.abs() < 2e-3));
    assert!(workspace.path("whole/cache/dust.clods.0006.ply").exists());
}

#[test]
fn points_emit_while_their_files_last_and_a_changed_file_makes_the_cache_stale() {
    let workspace = Workspace::new();
    write_debris(&workspace, 1..=4);
    workspace.write("a.toml", TRAILS);
    let mass = |flags: &str| {
        workspace.succeed(format!("simulate a.toml -o out {flags}").trim());
        workspace.column("out", "gas.smoke_mass")[5]
    };
    assert_within(mass("--set source.trails.min_radius=0.01"), 1e-4 / 3.0, 2e-3);
    assert_within(mass(""), 2e-4 / 3.0, 2e-3);
    let (rewritten, _) =
        workspace.rewritten("out", "simulate a.toml -o out --set points.debris.material.metal={}");
    assert_eq!(rewritten, [""; 0]);
    write_debris(&workspace, 5..=6);
    assert_within(mass(""), 1e-4, 2e-3);
}

#[test]
fn our_own_cache_as_a_source_is_held_with_its_heat_and_is_not_drawn() {
    let workspace = Workspace::new();
    workspace.write("a.toml", PLUME);
    workspace.succeed("simulate a.toml -o first");
    let scene = "[time]\nfps = 12\nframes = 6\n[gas]\nvoxel_size = 0.06\n[volume.old]\nfile = 'first/cache/gas.####.vdb'
        position = [5, 0, 0]\n[source.new]\nfrom = 'volume.old'\n";
    workspace.write("b.toml", scene);
    workspace
        .run("run b.toml -o second")
        .expect(0, &["source.new does not use grid `smoke_colour`"]);
    for column in ["gas.smoke_mass", "gas.heat", "gas.plume_height"] {
        let [first, second] = ["first", "second"].map(|folder| workspace.column(folder, column)[5]);
        assert!((0.9..1.6).contains(&(second / first)), "{column}: {first} and {second}");
    }
    assert!(!workspace.text("second/stage.usda").contains("old"));
}

#[test]
fn a_bad_source_file_is_named_before_any_work() {
    let workspace = Workspace::new();
    workspace.write("a.toml", TRAILS);
    let refused = |flags: &str, phrases: &[&str]| {
        workspace.run(format!("simulate a.toml -o out {flags}").trim()).expect(2, phrases);
        assert!(!workspace.path("out/cache").exists());
    };
    refused("", &["a.toml:7: points.debris.file", "no file fits"]);
    refused("--set points.debris.file='debris.$F4.ply'", &["points.debris.file", "####"]);
    write_debris(&workspace, [101, 102, 104].into_iter());
    refused("", &["outside the shot", "frame_offset = 100"]);
    refused("--set points.debris.frame_offset=100", &["debris.0103.ply", "gap"]);
    refused(
        "--set source.trails.from='points.debri'",
        &["source.trails.from", "did you mean `points.debris`"],
    );
    refused("--set source.trails.position=[0,0,1]", &["source.trails.position", "points.debris"]);
    refused("--set source.trails.shape.sphere.radius=1", &["source.trails.from", "not both"]);
}

#[test]
fn a_force_that_is_too_strong_is_named_and_finished_work_stays() {
    let workspace = Workspace::new();
    workspace.write(
        "a.toml",
        format!("{PLUME}[force.gust]\nshape.sphere.radius = 0.5\npush = [2, 0, 0]\n"),
    );
    workspace.succeed("simulate a.toml -o out");
    let before = workspace.files("out");
    for (edit, phrases) in [
        ("push=[1e6,0,0]", &["force.gust.push", "too strong", "use less than"][..]),
        ("shape.sphere.radius=400", &["force.gust", "voxels", "smaller"]),
        ("strength=1e6", &["a.toml:12: force.gust.push", "too strong"]),
        ("attract=-1e9", &["force.gust.attract", "too strong"]),
        ("vortex={speed=900,radius=1}", &["force.gust.vortex.speed", "-340 to 340"]),
        ("curve={points=[[0,0,1]],speed=1,radius=1}", &["force.gust.curve.points", "from 2"]),
        ("parent='nothing'", &["force.gust.parent", "source.a"]),
    ] {
        workspace
            .run(&format!("simulate a.toml -o out --set force.gust.{edit}"))
            .expect(2, phrases);
    }
    workspace
        .run("simulate a.toml -o out --set force.idle.position=[0,0,1]")
        .expect(2, &["force.idle", "does nothing"]);
    assert_eq!(workspace.files("out"), before);
}

#[test]
fn a_force_or_a_key_of_one_that_does_nothing_gets_a_warning() {
    let workspace = Workspace::new();
    let forces = "[force.far]\nvortex = { speed = 1, radius = 0.1 }\nposition = [9, 0, 0]
        [force.wide]\npush = [1, 0, 0]\nfalloff = 1\n[force.late]\npush = [1, 0, 0]\nstart = 9\n";
    workspace.write("a.toml", format!("{PLUME}{forces}"));
    let outcome = workspace
        .run("simulate a.toml -o out")
        .expect(0, &["force.far met no smoke", "force.wide.falloff: this is ignored"]);
    assert!(!outcome.stderr.contains("force.late"), "{outcome:?}");
}

#[test]
fn retimed_clods_and_colours_lie_between_their_neighbours() {
    let workspace = Workspace::new();
    let pot = "[pot.hit]\nlit = false\nposition = [2, 0, 0]\npowder_mass = 0.01\nparticles = 300\nlift_ratio = 0.002\nclods = 20\n";
    workspace.write("a.toml", format!("{PLUME}{pot}[retime]\nspeed = 0.5\n"));
    workspace.succeed("run a.toml -o out --frames 4-6");
    let grids = workspace.inspect("out/retimed/gas.0005.vdb")["grids"].take();
    let names: Vec<&str> =
        grids.as_array().unwrap().iter().map(|grid| grid["name"].as_str().unwrap()).collect();
    assert!(
        names[0] == "density" && names.contains(&"smoke_colour") && names.contains(&"smoke_share"),
        "{names:?}"
    );
    let [before, between, after] =
        [4, 5, 6].map(|frame| workspace.read(&format!("out/retimed/hit.clods.{frame:04}.ply")));
    assert!(before.len() == between.len() && before != between && between != after);
}

/// Each block of the page starts with a comment that names the preset which it changes.
#[test]
fn every_recipe_is_at_most_six_lines_and_fits_its_preset() {
    let (workspace, page) =
        (Workspace::new(), include_str!("../../docs/recipes.md").replace('\r', ""));
    let blocks = page.split("```toml\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let mut count = 0;
    for (heading, recipe) in blocks.map(|block| block.split_once('\n').unwrap()) {
        assert!(recipe.lines().filter(|line| !line.is_empty()).count() <= 6, "{recipe}");
        let preset = flashpot::PRESETS
            .iter()
            .find(|preset| heading == format!("# flashpot new {}", preset.0));
        let mut scene: toml::Table = preset.unwrap().1.parse().unwrap();
        merge(&mut scene, recipe.parse().unwrap());
        workspace.write("a.toml", scene.to_string());
        let outcome = workspace.succeed("check a.toml --quality draft");
        assert!(!outcome.stderr.contains("warning"), "{recipe}: {outcome:?}");
        count += 1;
    }
    assert!(count >= 7);
}

fn merge(table: &mut toml::Table, edits: toml::Table) {
    for (key, value) in edits {
        match (table.get_mut(&key), value) {
            (Some(toml::Value::Table(old)), toml::Value::Table(new)) => merge(old, new),
            (_, value) => drop(table.insert(key, value)),
        }
    }
}

#[test]
fn a_hot_volume_that_begins_late_is_as_gentle_as_one_that_begins_with_the_shot() {
    let workspace = Workspace::new();
    workspace.write("a.toml", PLUME);
    workspace.succeed("simulate a.toml -o first");
    let scene = "[time]\nfps = 12\nframes = 3\n[gas]\nvoxel_size = 0.08\n[volume.old]\nfile = 'first/cache/gas.####.vdb'\n[source.new]\nfrom = 'old'\n";
    workspace.write("b.toml", scene);
    workspace.succeed("simulate b.toml -o early");
    workspace.succeed("simulate b.toml -o late --set volume.old.frame_offset=-2");
    for column in ["gas.max_speed", "gas.smoke_mass"] {
        assert_within(
            workspace.column("late", column)[2],
            workspace.column("early", column)[0],
            0.05,
        );
    }
}

#[test]
fn points_far_apart_outside_the_bounds_or_huge_cost_little() {
    let workspace = Workspace::new();
    let header = "ply\nformat ascii 1.0\nelement vertex 2\nproperty float x\nproperty float y\nproperty float z\nproperty float vx\nproperty float radius\nend_header";
    let steps = |second: &str, flags: &str| {
        workspace.write("a.ply", format!("{header}\n0 0 0 0 0.05\n{second}\n"));
        workspace.write(
            "a.toml",
            "[points.a]\nfile = 'a.ply'\n[source.a]\nfrom = 'a'\nemit.smoke = 1e-5\n",
        );
        workspace.succeed(format!("simulate a.toml -o out {flags}").trim());
        workspace.column("out", "gas.steps")[0]
    };
    let bounds = "--set gas.bounds={min=[-0.2,-0.2,-0.2],max=[0.2,0.2,0.2]}";
    let usual = steps("50 50 50 0 0.05", "");
    assert_eq!(steps("500 0 0 300 0.05", bounds), usual);
    assert_eq!(steps("0 0 0 0 2000", bounds), usual);
}

#[test]
fn a_frame_number_for_a_time_and_a_force_past_a_third_of_sound_get_a_warning() {
    let workspace = Workspace::new();
    workspace.write("a.toml", PLUME);
    let check = |edit: &str| {
        workspace.succeed(&format!("check a.toml --set time.first=1001 --set {edit}")).stderr
    };
    for (edit, phrase) in [
        ("source.a.start=1003", "if 1003 is a frame, write 0.250"),
        ("source.a.position.keys=[[1001,[0,0,0]],[1006,[1,0,0]]]", "write 0.500"),
        ("time.start=1001", "`first` alone"),
        ("force.a.push=[1000,0,0]", "force.a: it drives the flow to about 126 m/s"),
        ("force.a.vortex={speed=300,radius=0.2}", "about 300 m/s"),
    ] {
        assert!(check(edit).contains(phrase), "{edit}: {}", check(edit));
    }
    assert!(!check("source.a.position.keys=[[0,[0,0,0]],[1006,[1,0,0]]]").contains("warning"));
}
