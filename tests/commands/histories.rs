//! Random histories of edits, qualities, ranges and kills, in a folder that has the user's files too.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Stdio;
use std::time::Instant;

use crate::workspace::Workspace;

const SCENE: &str = "
time = { frames = FRAMES, fps = 12 }
gas.voxel_size = 0.1
camera = { position = [4, 1, 4], look_at = [4, 4, 4] }
sun.irradiance = LIGHT
render = { size = [16, 12], samples = 1, bounces = 1 }
[source.ball]
shape.sphere.radius = 0.3
position = [4, 4, 4]
hold = { density = DENSITY, temperature = 500 }
";
const THEIRS: [&str; 5] = [
    "notes.txt",
    "cache/gas.vdb",
    "exr/plate.0001.exr",
    "assets/car.usda",
    "previous/mine/cache/gas.0001.vdb",
];
const STEPS: usize = 24;

struct Dice(blake3::OutputReader);

impl Dice {
    fn below(&mut self, count: usize) -> usize {
        let mut bytes = [0; 2];
        self.0.fill(&mut bytes);
        usize::from(u16::from_le_bytes(bytes)) % count
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}

type Hashes = BTreeSet<[u8; 32]>;

/// Of the files of the output folder whose names have any of these starts.
fn hashes(workspace: &Workspace, starts: &[&str]) -> Hashes {
    let files = workspace.outputs("out").into_iter();
    let chosen = files.filter(|(name, _)| {
        starts.iter().any(|start| name.starts_with(start)) && !name.ends_with(".part")
    });
    chosen.map(|(_, hash)| hash.into()).collect()
}

fn play(seed: u32) {
    let (workspace, mut dice) =
        (Workspace::new(), Dice(blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof()));
    THEIRS.iter().for_each(|name| workspace.write(&format!("out/{name}"), name));
    let mut keys = BTreeMap::from([("FRAMES", 3), ("LIGHT", 3), ("DENSITY", 3)]);
    // What may never be lost, and the final frames, which only a final may replace.
    let (mut precious, mut frames) = (hashes(&workspace, &[""]), Hashes::new());
    let (mut name, mut history, mut length) = ("a".to_owned(), Vec::new(), None);
    // Without ffmpeg, which would take most of the time.
    let command = |line: &str| {
        let mut command = workspace.command(line);
        command.env("PATH", "").stdout(Stdio::null());
        command
    };
    let finish = |line: &str| {
        let output = command(line).output().unwrap();
        assert!(
            output.status.success(),
            "seed {seed}, {line}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
    };

    for step in 0..STEPS {
        let is_renamed = step > 0 && dice.below(8) == 0;
        if is_renamed {
            // The folder must know the scene as it now is.
            finish(&format!("simulate {name}.toml -o out --frames 1 --quality draft"));
            std::fs::remove_file(workspace.path(&format!("{name}.toml"))).unwrap();
            name = format!("take{step}");
        } else if dice.below(2) == 0 {
            keys.insert(dice.pick(&["FRAMES", "LIGHT", "DENSITY"]), 2 + dice.below(3));
        }
        let scene = keys
            .iter()
            .fold(SCENE.to_owned(), |scene, (key, value)| scene.replace(key, &value.to_string()));
        workspace.write(&format!("{name}.toml"), scene);

        let retouched = dice.pick(&[
            "blender.py",
            "stats.csv",
            "cache/gas.0002.vdb",
            "",
            "",
            "",
            "",
            "",
            "",
            "",
        ]);
        let path = format!("out/{retouched}");
        if workspace.path(&path).is_file() {
            // What the user writes over is theirs to lose.
            precious.remove(blake3::hash(&workspace.read(&path)).as_bytes());
            workspace.write(&path, format!("retouched at step {step}"));
            precious.insert(blake3::hash(&workspace.read(&path)).into());
        }

        let (verb, quality) = (
            dice.pick(&["run", "run", "run", "simulate"]),
            dice.pick(&["final", "final", "preview", "draft"]),
        );
        let range = dice.pick(&["", "", "", " --frames 1", " --frames 2-3"]);
        let force = dice.pick(&["", "", "", "", "", " --force"]);
        let line = format!("{verb} {name}.toml -o out --quality {quality}{range}{force}");
        let kill = length.filter(|_| !is_renamed && dice.below(5) < 2);
        history.push(format!("{line} {keys:?} {retouched} killed: {}", kill.is_some()));
        if (verb, quality) == ("run", "final") {
            frames.clear();
        }
        let began = Instant::now();
        if let Some(length) = kill {
            let mut child = command(&line).stderr(Stdio::null()).spawn().unwrap();
            std::thread::sleep(length * dice.below(100) as u32 / 100);
            child.kill().unwrap();
            child.wait().unwrap();
        } else {
            finish(&line);
            length = length.or(Some(began.elapsed()));
            if quality != "draft" && range.is_empty() {
                let due = (1..=keys["FRAMES"]).map(|frame| format!("cache/gas.{frame:04}.vdb"));
                precious.extend(due.flat_map(|file| hashes(&workspace, &[&file])));
            }
            if (verb, quality, range) == ("run", "final", "") {
                let due = (1..=keys["FRAMES"]).flat_map(|frame| {
                    ["exr", "png"].map(|kind| format!("{kind}/{name}.{frame:04}"))
                });
                frames = due.flat_map(|file| hashes(&workspace, &[&file])).collect();
            }
        }
        let present = hashes(&workspace, &[""]);
        assert!(
            precious.is_subset(&present) && frames.is_subset(&present),
            "seed {seed}: {history:#?}"
        );
    }

    // The longest shot, so that no earlier one has left later frames.
    ["out", "fresh"]
        .iter()
        .for_each(|folder| finish(&format!("run {name}.toml -o {folder} --set time.frames=4")));
    assert!(precious.is_subset(&hashes(&workspace, &[""])), "seed {seed}: {history:#?}");
    finish(&format!("clean {name}.toml -o out"));
    let mut found = workspace.outputs("out");
    for name in THEIRS {
        assert_eq!(found.remove(name), Some(blake3::hash(name.as_bytes())), "seed {seed}: {name}");
    }
    assert_eq!(found, workspace.outputs("fresh"), "seed {seed}: {history:#?}");
}

#[test]
fn nothing_is_lost_and_the_last_run_is_as_a_fresh_one() {
    (0..8).for_each(play);
}

#[test]
#[ignore = "the same with many more seeds"]
fn nothing_is_lost_in_many_histories() {
    (8..200).for_each(play);
}
