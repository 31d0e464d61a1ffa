//! Telling our files from the user's in a folder whose manifest is lost, or that Flashpot 0.1 wrote.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::entries::{self, Entries, Entry};
use crate::store::folder::OURS;
use crate::store::receipt::Receipt;
use crate::store::stamp::name_in;
use crate::store::{Bake, aside};

/// Files that Flashpot 0.1 wrote with no `state/` beside them: the start and end of the name of one
/// that holds these words, and the start of the names of those that came with it.
const SIGNED: [([&str; 2], &str, &str); 4] = [
    (["analysis/", ".ply"], "comment Flashpot:", "analysis/"),
    (["farm/", "submit.sh"], "sbatch --parsable", "farm/"),
    (["farm/", "template.json"], "\"name\": \"Flashpot ", "farm/"),
    (["", "validation.html"], "<title>Flashpot validation", "validation."),
];

/// The files that the other records have stamps of.
pub fn stamped(root: &Path) -> Entries {
    let receipts = Receipt::all(root).into_iter().flat_map(|(_, receipt)| receipt.files);
    let bakes: Vec<Bake> = Bake::all(root).collect();
    let cache = bakes.iter().flat_map(|bake| bake.stamps().cloned().chain(bake.stats_stamp()));
    let entries = receipts.chain(cache).map(|stamp| Entry { stamp, is_preserved: false });
    entries::gather(entries.chain(entries::journal(root)))
}

/// Those, and the files that are probably ours. The latter are moved aside and never replaced.
pub fn entries(root: &Path) -> Entries {
    let directories = OURS.iter().filter(|name| !["state", aside::PREVIOUS].contains(name));
    let inner = directories.flat_map(|name| aside::files_under(&root.join(name)));
    let top = ["blender.py", "stage.usda", "stats.csv", "validation.html", "validation.json"];
    let top = top.map(|name| root.join(name)).into_iter().filter(|path| path.is_file());
    let mut names: Vec<String> = inner.chain(top).map(|path| name_in(root, &path)).collect();
    if !root.join("state/scene").exists() {
        let signed = SIGNED.iter().filter(|([start, end], words, _)| {
            let is_named = |name: &&String| name.starts_with(start) && name.ends_with(end);
            names.iter().filter(is_named).any(|name| begins_with_words(&root.join(name), words))
        });
        let starts: Vec<&str> = signed.map(|(.., start)| *start).collect();
        names.retain(|name| starts.iter().any(|start| name.starts_with(start)));
    }
    // A wedge's sheet lies beside the folders of its variants.
    let has_sheet = root.join("1/state/scene").exists() && root.join("sheet.png").exists();
    names.extend(has_sheet.then(|| "sheet.png".into()));
    let mut entries = stamped(root);
    for name in names {
        entries.entry(name.clone()).or_insert_with(|| vec![Entry::unverified(name)]);
    }
    entries
}

/// In a `state/` that Flashpot has never used, the files that have the names of its records.
pub fn foreign_state(root: &Path) -> Vec<PathBuf> {
    const STEMS: [&str; 11] = [
        "checkpoint",
        "export",
        "figure",
        "files",
        "gif",
        "mp4",
        "scene",
        "simulation",
        "source",
        "upres",
        "y-up",
    ];
    let state = root.join("state");
    let files = state.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let is_record = |path: &PathBuf| {
        let stem = path.file_stem().and_then(|stem| stem.to_str()).unwrap_or_default();
        let has_parts = ["checkpoint", "figure"].contains(&stem);
        STEMS.contains(&stem) && has_parts == path.extension().is_some()
    };
    let found: Vec<PathBuf> =
        files.filter(is_record).filter(|path| !begins_with_words(path, "flashpot ")).collect();
    // There they are damaged records.
    let is_used = ["run.lock", "files.lock"].iter().any(|name| state.join(name).exists());
    if is_used { Vec::new() } else { found }
}

fn begins_with_words(path: &Path, words: &str) -> bool {
    let mut start = Vec::new();
    File::open(path).and_then(|file| file.take(1024).read_to_end(&mut start)).is_ok()
        && String::from_utf8_lossy(&start).contains(words)
}
