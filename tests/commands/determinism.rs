//! The same scene gives the same bytes in every file, for any thread count, instruction set,
//! frame order or folder.

use crate::workspace::{Outcome, Workspace};

fn assert_repeatable(settings: &str) {
    let workspace = Workspace::new();
    let run = |folder: &str, threads: u32, simd: &str| {
        let arguments = format!("run puff.toml {settings} -o {folder} --threads {threads}");
        Outcome::of(workspace.command(&arguments).env("FLASHPOT_SIMD", simd)).expect(0, &[]);
        workspace.files(folder)
    };
    let reference = run("one", 1, "best");
    assert_eq!(workspace.names("one").iter().filter(|name| name.contains(".000")).count(), 3 * 4);
    assert_eq!(run("two", 2, "best"), reference);
    assert_eq!(run("five", 5, "best"), reference);
    assert_eq!(run("baseline", 2, "baseline"), reference);

    // Frame 3 alone, from a cache that stops there.
    workspace.succeed(&format!("simulate puff.toml {settings} -o alone --frames 3"));
    workspace.succeed(&format!("render puff.toml {settings} -o alone --frames 3"));
    let mut alone = workspace.outputs("alone");
    alone.remove("stats.csv");
    assert_eq!(alone.len(), 3 + 2);
    for (name, hash) in alone {
        assert_eq!(hash, reference[&name], "{name}");
    }
    assert!(workspace.text("one/stats.csv").starts_with(&workspace.text("alone/stats.csv")));
}

#[test]
fn path_tracing_and_the_default_solver_repeat() {
    assert_repeatable("--set render.method='path'");
}

#[test]
fn marching_and_the_other_solver_and_storage_repeat() {
    assert_repeatable(
        "--set render.method='march' --set gas.model='boussinesq' --set gas.advection='maccormack' \
         --set export={precision='half',compression='zip'}",
    );
}

#[test]
fn the_seed_changes_the_smoke_and_the_light_does_not() {
    let workspace = Workspace::new();
    let run = |edit: &str| {
        workspace.succeed(&format!("run puff.toml --frames 2 -o out --set {edit}"));
        let files = workspace.files("out");
        ["cache/gas.0002.vdb", "exr/puff.0002.exr", "png/puff.0002.png"].map(|name| files[name])
    };
    let reference = run("seed=3");
    let changes = |edit| {
        std::array::from_fn({
            let edited = run(edit);
            move |file| edited[file] != reference[file]
        })
    };
    assert_eq!(changes("seed=4"), [true, true, true]);
    assert_eq!(changes("sun.irradiance=8"), [false, true, true]);
    assert_eq!(changes("develop.exposure=1"), [false, false, true]);
}
