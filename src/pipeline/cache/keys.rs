//! Cache keys: the scene settings and input files that each stage depends on.
//!
//! A setting counts unless it is listed as irrelevant, so a new one can cost a needless rerun but
//! never leave a stale file.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use toml::{Table, Value};

use crate::formats::stage::is_stage;
use crate::formats::tets;
use crate::pipeline::assets::feeds::SourceFiles;
use crate::pipeline::assets::files::admit_file;
use crate::pipeline::assets::sequence;
use crate::pipeline::shot::Shot;
use crate::scene::foreign::numbered;
use crate::sim::balloon::Fleet;
use crate::store::{self, BakeKind, Settings};

/// Top-level tables that switch something on even when they are empty.
const SWITCHES: [&str; 7] = ["camera", "fire", "gas", "ground", "sky", "sun", "upres"];
/// Scene keys whose value is a file's path.
const FILES: [&str; 7] = ["file", "initial", "lut", "measured", "mesh", "plate", "sounding"];

/// Keys of a volume or of points that a source made from them does not read.
const LOOKS: [&str; 12] = [
    "albedo",
    "angstrom",
    "anisotropy",
    "colour_grid",
    "detail",
    "emission",
    "interpolation",
    "material",
    "ramp",
    "tint",
    "tint_strength",
    "visible",
];

/// Computes each stage's `Settings` for a shot, and remembers the hashes of input files.
pub struct Keys<'a> {
    shot: &'a Shot,
    /// Every table and value of the scene, with its dotted path.
    entries: Vec<(Vec<&'a str>, &'a Value)>,
    hashes: Mutex<BTreeMap<PathBuf, Option<String>>>,
    included: Mutex<BTreeMap<PathBuf, Vec<PathBuf>>>,
}

impl<'a> Keys<'a> {
    pub fn new(shot: &'a Shot) -> Self {
        let mut entries = Vec::new();
        flatten(&shot.scene.document.values, &[], &mut entries);
        Self { shot, entries, hashes: Mutex::default(), included: Mutex::default() }
    }

    /// Each key that names a file, and the file.
    pub fn files(&self) -> impl Iterator<Item = (&[&str], PathBuf)> {
        let named = self.entries.iter().filter(|(_, value)| value.is_str());
        named.filter_map(|(path, value)| {
            Some((&path[..], self.shot.beside(&named_files(path, value).pop()?)))
        })
    }

    pub fn simulation(&self) -> Settings {
        self.simulation_where(|path| self.affects_simulation(path))
    }

    /// Whether a stored simulation lacks only objects that no balloon comes near. Those of releases
    /// whose balloons met nothing lack them all.
    pub fn differs_by_scenery(&self, stored: &Settings) -> bool {
        let (scene, time) = (&self.shot.scene, self.shot.scene.time.of_cache());
        let Some(setup) = scene.simulation.as_ref().and_then(|it| it.balloons.as_ref()) else {
            return false;
        };
        *stored == self.simulation_where(|path| self.affects(path, false))
            && Fleet::ignores_objects(setup, [time.origin(), time.of_frame(*time.frames().end())])
    }

    fn simulation_where(&self, counts: impl Fn(&[&str]) -> bool) -> Settings {
        let has_gas = self.shot.scene.simulation.as_ref().is_some_and(|all| all.gas.is_some());
        let settings = self.settings_where(counts);
        // A source implies `[gas]`. Always include it, so that adding `[gas.look]` does not change
        // the key.
        if has_gas { settings.with("gas", Settings::TABLE) } else { settings }
    }

    pub fn of_bake(&self, kind: BakeKind) -> Settings {
        match kind {
            BakeKind::Simulation => self.simulation(),
            BakeKind::Upres => {
                self.simulation().and(self.settings_where(|path| path[0] == "upres"))
            }
        }
    }

    /// For each frame, the hashes of the imported sequence files that the simulation reads.
    pub fn simulation_inputs(&self, frames: RangeInclusive<u32>) -> BTreeMap<u32, Settings> {
        let (sources, first) = (SourceFiles::all(self.shot), *self.shot.time().frames().start());
        let inputs = |frame| {
            let imported =
                self.sequences_on(|_| frame..=frame, |path| self.affects_simulation(path));
            let all = sources.iter().fold(imported, |settings, files| {
                let read = if frame == first {
                    files.frames_up_to(first)
                } else {
                    frame.into()..=frame.into()
                };
                let read: Vec<PathBuf> = read.filter_map(|frame| files.file_of(frame)).collect();
                let text = self.contents(&read).unwrap_or("an unreadable file".into());
                settings.with(&dotted(&["source", &files.name, "from"]), &text)
            });
            (frame, all)
        };
        let is_read = |path: &[&str]| path[0] == "volume" && self.affects_simulation(path);
        if sources.is_empty() && !self.entries.iter().any(|(path, _)| is_read(path)) {
            return BTreeMap::new();
        }
        frames.into_par_iter().map(inputs).filter(|(_, files)| !files.is_empty()).collect()
    }

    /// What a retimed frame depends on, beside the frames of the cache that it is made of.
    pub fn retime(&self) -> Settings {
        let counts =
            |path: &[&str]| matches!(path, ["time" | "retime", key, ..] if *key != "frames");
        let settings = self.settings_where(counts);
        with_release(settings).without(Settings::QUALITY)
    }

    /// What a liquid's mesh depends on, beside its particles.
    pub fn surface(&self) -> Settings {
        let counts =
            |path: &[&str]| matches!(path, ["liquid", _, "draw"]) || self.affects_simulation(path);
        with_release(self.settings_where(counts)).without(Settings::QUALITY)
    }

    pub fn render(&self, frame: u32) -> Settings {
        let counts = |path: &[&str]| {
            !matches!(
                path,
                ["develop" | "figure" | "probe", ..]
                    | ["time" | "retime", "frames"]
                    | ["export", "stage" | "stage_points"]
            )
        };
        let settings = self.settings_where(counts).and(self.sequences(frame, counts));
        match self.shot.scene.picture.as_ref().and_then(|picture| picture.render.region) {
            Some(edges) => with_release(settings).with("--region", &format!("{edges:?}")),
            None => with_release(settings),
        }
    }

    pub fn develop(&self, frame: u32) -> Settings {
        let counts = |path: &[&str]| match path {
            ["develop" | "time", key, ..] => !["movie", "frames"].contains(key),
            _ => path == ["retime", "fps"],
        };
        with_release(self.settings_where(counts).and(self.sequences(frame, counts)))
    }

    pub fn movie(&self, frames: RangeInclusive<u32>) -> Settings {
        over_frames(self.settings_where(|path| matches!(path, ["time" | "retime", "fps"])), frames)
    }

    /// The settings of the export, or of the named figure. Both depend on the whole frame range.
    pub fn whole_shot(&self, figure: Option<&str>, frames: RangeInclusive<u32>) -> Settings {
        let counts = |path: &[&str]| path[0] != "figure" || path.get(1).copied() == figure;
        let sequences: Vec<String> = frames
            .clone()
            .into_par_iter()
            .map(|frame| self.sequences(frame, counts).digest())
            .collect();
        // File names count here, as well as contents: they appear in copied assets and in captions.
        let names =
            self.entries.iter().filter(|(path, _)| counts(path)).flat_map(|(path, value)| {
                let files = named_files(path, value);
                files.into_iter().map(|file| {
                    file.iter().next_back().unwrap_or_default().to_string_lossy().into_owned()
                })
            });
        over_frames(self.settings_where(counts), frames)
            .with("(input files)", &store::digest(names.chain(sequences)))
    }

    /// Whether each imported sequence has a file for the frame.
    pub fn has_imports(&self, frame: u32) -> bool {
        let imports = self.entries.iter().filter(|(path, _)| path[0] != "develop");
        let mut files = imports.flat_map(|(path, _)| {
            self.shot.sources(frame).filter_map(|frame| self.file_of_frame(path, frame))
        });
        files.all(|file| self.shot.beside(&file).is_file())
    }

    /// Whether a key can change the cache or `stats.csv`.
    fn affects_simulation(&self, path: &[&str]) -> bool {
        self.affects(path, true)
    }

    fn affects(&self, path: &[&str], balloons_collide: bool) -> bool {
        let scene = &self.shot.scene;
        let Some(simulation) = &scene.simulation else { return false };
        // Simulated photons bounce off materials and volumes, so with a burst those affect the
        // cache.
        let is_lit = simulation.bursts.is_some();
        let collides = simulation.gas.is_some()
            || !simulation.liquids.is_empty()
            || !simulation.solids.is_empty();
        let table = |kind: &str| scene.document.values.get(kind).and_then(Value::as_table);
        let files =
            || simulation.gas.iter().flat_map(|gas| gas.sources.values()).flat_map(|it| &it.file);
        match path {
            [table, name, key, ..] if files().any(|file| file.key() == [*table, *name]) => {
                (is_lit && *table == "volume") || !LOOKS.contains(key)
            }
            ["light", name, "position" | "parent", ..] => self.carries("light", name),
            // A balloon writes meshes by default only if there is a camera.
            ["camera"] => table("balloon")
                .is_some_and(|all| all.values().any(|keys| keys.get("visible").is_none())),
            ["camera" | "sun" | "sky" | "environment" | "light" | "points", ..]
            | ["render" | "develop" | "figure" | "upres" | "retime", ..]
            | ["time", "frames"]
            | ["export", "stage" | "stage_points"]
            | ["burst", _, "look", ..]
            | ["balloon", _, "flame", ..]
            | ["solid", _, "colour_max"] => false,
            ["gas", "look", ..] => is_lit || scene.exported_look.is_some(),
            ["volume", ..]
            | ["ground", "material" | "matte", ..]
            | ["liquid", _, "draw"]
            | ["liquid" | "balloon", _, "material", ..]
            | ["object" | "solid", _, "material" | "matte" | "colour", ..] => is_lit,
            ["object", name, ..] => {
                let flag =
                    table("object").and_then(|all| all.get(*name)?.get("collides")?.as_bool());
                let collides = collides || (balloons_collide && simulation.balloons.is_some());
                is_lit || (collides && flag != Some(false)) || self.carries("object", name)
            }
            // Without it, a balloon may go down into a valley.
            ["ground", ..] => {
                let has_terrain =
                    simulation.balloons.as_ref().is_some_and(|it| !it.objects.is_empty());
                is_lit || collides || (balloons_collide && has_terrain)
            }
            _ => true,
        }
    }

    /// Whether a source or an object hangs on a thing, by itself or through lamps.
    fn carries(&self, table: &str, name: &str) -> bool {
        self.entries.iter().any(|(path, value)| match (&path[..], value.as_str()) {
            (&[own_table, own_name, "parent"], Some(parent)) => {
                (own_table, own_name) != (table, name)
                    && (parent == name || parent == format!("{table}.{name}"))
                    && (own_table != "light" || self.carries(own_table, own_name))
            }
            _ => false,
        })
    }

    /// The settings whose paths pass `counts`. A file is represented by its hash, so moving it
    /// changes nothing.
    fn settings_where(&self, counts: impl Fn(&[&str]) -> bool) -> Settings {
        let quality = self.shot.quality.to_string();
        let entries = self.entries.iter().filter(|(path, _)| counts(path));
        entries.fold(
            Settings::default().with(Settings::QUALITY, &quality),
            |settings, (path, value)| {
                let files = self.with_included(named_files(path, value));
                let text = match value {
                    Value::Table(_) => Settings::TABLE.into(),
                    _ if files.is_empty() => canonical_text(value),
                    _ if self.is_sequence(path, &files) => "a sequence".into(),
                    _ => {
                        self.contents(&files).unwrap_or("an unreadable file".into())
                            + &self.numbering(value)
                    }
                };
                settings.with(&dotted(path), &text)
            },
        )
    }

    /// Whether each frame has a file of its own, whether it is drawn or only feeds a source.
    fn is_sequence(&self, path: &[&str], files: &[PathBuf]) -> bool {
        self.file_of_frame(path, 0).is_some()
            || (matches!(path, ["volume" | "points", _, "file"])
                && numbered(&files[0], 0).is_some())
    }

    /// The frames of a sequence of meshes, which its files' contents do not tell.
    fn numbering(&self, value: &Value) -> String {
        let file = value
            .as_str()
            .map(Path::new)
            .filter(|&file| self.shot.scene.file_parts.contains_key(file));
        let frames = file.map(|file| sequence::files(&self.shot.beside(file))).unwrap_or_default();
        frames.keys().next().map_or(String::new(), |first| format!(" from frame {first}"))
    }

    /// Adds the files that an Abaqus deck includes, and takes a stage or a sequence of meshes apart.
    fn with_included(&self, mut files: Vec<PathBuf>) -> Vec<PathBuf> {
        if let Some(parts) = files.first().and_then(|file| self.shot.scene.file_parts.get(file)) {
            return parts.clone();
        }
        let is_deck =
            |file: &&PathBuf| file.extension().is_some_and(|kind| kind.eq_ignore_ascii_case("inp"));
        if let Some(deck) = files.first().filter(is_deck).cloned() {
            let mut known = self.included.lock().unwrap_or_else(PoisonError::into_inner);
            let included = known.entry(deck).or_insert_with_key(|deck| {
                let found = tets::files_of(&self.shot.beside(deck));
                found.iter().filter_map(|file| std::path::absolute(file).ok()).collect()
            });
            files.extend(included.iter().cloned());
        }
        files
    }

    /// Hashes of the sequence files that a frame shows. Caches are retimed, and plates are not.
    fn sequences(&self, frame: u32, counts: impl Fn(&[&str]) -> bool) -> Settings {
        let sources = self.shot.sources(frame);
        let frames = |table: &str| if table == "develop" { frame..=frame } else { sources.clone() };
        self.sequences_on(frames, counts)
    }

    /// The same on the `frames` that each table reads. An unreadable file is left out, for its reader
    /// to report.
    fn sequences_on(
        &self,
        frames: impl Fn(&str) -> RangeInclusive<u32>,
        counts: impl Fn(&[&str]) -> bool,
    ) -> Settings {
        let files = self.entries.iter().filter_map(|(path, _)| {
            let files = frames(path[0]).map(|frame| self.file_of_frame(path, frame));
            let files = files.collect::<Option<Vec<_>>>().filter(|_| counts(path))?;
            Some((dotted(path), self.contents(&files)?))
        });
        files.fold(Settings::default(), |settings, (key, file)| settings.with(&key, &file))
    }

    /// The frame's file, if the key names a sequence.
    fn file_of_frame(&self, path: &[&str], frame: u32) -> Option<PathBuf> {
        let scene = &self.shot.scene;
        let picture = scene.picture.as_ref().or(scene.unfilmed.as_ref())?;
        match path {
            ["volume", name, "file"] => picture.volumes.get(*name)?.import.numbered(frame),
            ["points", name, "file"] => picture.points.get(*name)?.import.numbered(frame),
            ["develop", "plate"] => numbered(scene.develop.plate.as_ref()?, frame.into()),
            _ => None,
        }
    }

    fn contents(&self, files: &[PathBuf]) -> Option<String> {
        let known = || self.hashes.lock().unwrap_or_else(PoisonError::into_inner);
        let hashes = files.iter().map(|file| {
            if let Some(hash) = known().get(file) {
                return hash.clone();
            }
            let path = self.shot.beside(file);
            // A stage is never read whole, so it may be of any size.
            let is_read = admit_file(&path).is_ok() || (is_stage(&path) && path.is_file());
            let hash = is_read.then(|| store::hash_of(&path).ok()).flatten();
            known().insert(file.clone(), hash.clone());
            hash
        });
        Some(format!("file {}", store::digest(hashes.collect::<Option<Vec<_>>>()?)))
    }
}

/// Hash of a scene file's keys and values. It ignores formatting, and is taken before `--set`
/// edits.
pub fn digest_of_scene(text: &str) -> String {
    store::digest([text.parse().map_or(text.into(), |table| canonical_text(&Value::Table(table)))])
}

fn over_frames(settings: Settings, frames: RangeInclusive<u32>) -> Settings {
    with_release(settings).with("--frames", &format!("{}-{}", frames.start(), frames.end()))
}

/// Adds the version and the source hash. Another build may render differently, and a shot must not
/// change its look half way.
fn with_release(settings: Settings) -> Settings {
    settings.with("(release)", concat!(env!("CARGO_PKG_VERSION"), " ", env!("FLASHPOT_CODE")))
}

fn flatten<'a>(table: &'a Table, parent: &[&'a str], entries: &mut Vec<(Vec<&'a str>, &'a Value)>) {
    for (key, value) in table {
        let path = [parent, &[key]].concat();
        let is_heading = parent.is_empty() && value.is_table() && !SWITCHES.contains(&path[0]);
        if !is_heading && path != ["format"] {
            entries.push((path.clone(), value));
        }
        if let Value::Table(inner) = value {
            flatten(inner, &path, entries);
        }
    }
}

/// The files that are read because of a key.
fn named_files(path: &[&str], value: &Value) -> Vec<PathBuf> {
    match (path, value) {
        (["figure", _, "runs"], Value::Array(runs)) => runs
            .iter()
            .filter_map(Value::as_str)
            .map(|run| Path::new(run).join("stats.csv"))
            .collect(),
        ([.., key], Value::String(name)) if FILES.contains(key) => {
            let file = PathBuf::from(name);
            // TetGen's meshes are two files.
            match file.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
                Some("node") => vec![file.with_extension("ele"), file],
                Some("ele") => vec![file.clone(), file.with_extension("node")],
                _ => vec![file],
            }
        }
        _ => Vec::new(),
    }
}

fn dotted(path: &[&str]) -> String {
    let is_bare =
        |key: &str| key.chars().all(|mark| mark.is_ascii_alphanumeric() || "_-".contains(mark));
    let keys =
        path.iter().map(|&key| if is_bare(key) { key.into() } else { canonical_text(&key.into()) });
    keys.collect::<Vec<String>>().join(".")
}

/// A value as text that does not depend on its spelling: 1 for 1.0, and keys sorted.
fn canonical_text(value: &Value) -> String {
    match value {
        Value::Float(number) => number.to_string(),
        Value::String(text) => serde_json::Value::from(text.as_str()).to_string(),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(canonical_text).collect::<Vec<_>>().join(", "))
        }
        Value::Table(table) => {
            let mut pairs: Vec<String> = table
                .iter()
                .map(|(key, value)| format!("{} = {}", dotted(&[key]), canonical_text(value)))
                .collect();
            pairs.sort();
            format!("{{{}}}", pairs.join(", "))
        }
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pipeline::Options;

    /// What the solvers are given.
    fn given(shot: &Shot) -> String {
        let scene = &shot.scene;
        let Some(simulation) = &scene.simulation else { return String::new() };
        let (clock, look) = (scene.time.of_frame(7), &scene.exported_look);
        format!(
            "{:?}",
            (
                clock,
                look,
                &simulation.gas,
                &simulation.forces,
                &simulation.liquids,
                &simulation.solids,
                &simulation.bursts,
                &simulation.balloons
            )
        )
    }

    #[test]
    fn every_number_that_reaches_a_solver_is_in_the_key_and_few_others_are() {
        let (mut reaching, mut others, mut needless) = (0, 0, Vec::new());
        for name in [
            "tests/fixtures/puff",
            "tests/fixtures/solids",
            "tests/fixtures/flights",
            "scenes/fireball",
            "scenes/smoke",
            "scenes/dam-break",
            "scenes/balloon",
        ] {
            let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(name).with_extension("toml");
            let load = |edits| {
                Shot::load(
                    &path,
                    &Options { edits, threads: 1.try_into().ok(), ..Options::default() },
                )
            };
            let shot = load(Vec::new()).unwrap();
            let (keys, before) = (Keys::new(&shot), given(&shot));
            for (key, value) in &keys.entries {
                let Some(number) =
                    value.as_float().or(value.as_integer().map(|whole| whole as f64))
                else {
                    continue;
                };
                let Ok(edited) = load(vec![format!("{}={}", dotted(key), number / 2.0)]) else {
                    continue;
                };
                let is_stale = Keys::new(&edited).simulation() != keys.simulation();
                if given(&edited) != before {
                    assert!(is_stale, "{name}: {key:?}");
                    reaching += 1;
                } else if is_stale {
                    needless.push(dotted(key));
                } else {
                    others += 1;
                }
            }
        }
        assert!(
            reaching > 40 && others > 40 && needless.len() < 10,
            "{reaching} {others} {needless:?}"
        );
    }
}
