//! The record of a folder's simulation: its settings, and each finished frame's files and numbers.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::io::Write;
use std::ops::RangeInclusive;
use std::path::{Component, Path, PathBuf};
use std::time::SystemTime;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::receipt::{self, Stamp};
use super::sealed::{self, Found};
use super::{Checkpoints, Settings, Standing, digest, prepare, stats};
use crate::error::{Error, Result};

const RECORD: &str = "state/simulation";
const STATS: &str = "stats.csv";
/// Holds the simulations that edits have displaced, each as an output folder of its own.
const PREVIOUS: &str = "previous";

#[derive(Default, Deserialize, Serialize)]
pub struct Bake {
    pub settings: Settings,
    /// The files of sequences that each frame reads.
    pub inputs: BTreeMap<u32, Settings>,
    header: String,
    frames: BTreeMap<u32, Entry>,
    pub ending: Option<Ending>,
    #[serde(skip)]
    pub root: PathBuf,
    #[serde(skip)]
    written: Option<SystemTime>,
    #[serde(skip)]
    is_unsaved: bool,
}

#[derive(Deserialize, Serialize)]
struct Entry {
    row: String,
    files: Vec<Stamp>,
    /// Once damage has been seen, a newer record must not vouch for the files.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_suspect: bool,
}

/// What the world had to say at the furthest frame that a command ended on.
#[derive(Deserialize, Serialize)]
pub struct Ending {
    pub frame: u32,
    pub warnings: Vec<String>,
    pub summaries: Vec<String>,
}

impl Bake {
    pub fn new(root: &Path, settings: Settings) -> Self {
        Self { root: root.into(), settings, is_unsaved: true, ..Self::default() }
    }

    /// `None` if the folder has no record, or a damaged one.
    pub fn read(root: &Path) -> Result<Option<Self>> {
        let written = receipt::written(&root.join(RECORD));
        let found = sealed::read_record(&root.join(RECORD)).map(Found::whole)?;
        let bake = found.map(|bake| Self { root: root.into(), written, ..bake });
        // These names are moved and deleted.
        let is_inside = |stamp: &Stamp| {
            Path::new(&stamp.name).components().all(|part| matches!(part, Component::Normal(_)))
        };
        Ok(bake.filter(|bake| bake.stamps().all(is_inside)))
    }

    /// Those that have been set aside in a folder.
    pub fn previous(root: &Path) -> Vec<Self> {
        let folders = root.join(PREVIOUS).read_dir().into_iter().flatten().flatten();
        folders.filter_map(|folder| Self::read(&folder.path()).ok()?).collect()
    }

    /// Where it is to be set aside.
    pub fn place_aside(&self) -> PathBuf {
        let all = [&self.settings].into_iter().chain(self.inputs.values());
        self.root.join(PREVIOUS).join(digest(all.map(Settings::digest)))
    }

    pub fn frame_count(&self) -> usize {
        self.frames.len()
    }

    pub fn bytes(&self) -> u64 {
        self.stamps().map(|stamp| stamp.bytes).sum()
    }

    fn stamps(&self) -> impl Iterator<Item = &Stamp> {
        self.frames.values().flat_map(|entry| &entry.files)
    }

    pub fn standing(&self, frame: u32) -> Standing {
        self.frames.get(&frame).map_or(Standing::Missing, |entry| {
            Stamp::standing(&entry.files, &self.root, self.written.filter(|_| !entry.is_suspect))
        })
    }

    /// Looks at every file, and returns the frames in the range that are not done.
    pub fn audit(&mut self, wanted: RangeInclusive<u32>) -> Vec<u32> {
        let frames: Vec<u32> = self.frames.keys().copied().collect();
        let faults: Vec<bool> =
            frames.par_iter().map(|&frame| !self.standing(frame).is_done()).collect();
        // A new record saves the next command from reading the files of a copied folder again.
        let is_newer =
            |stamp: &Stamp| stamp.changed(&self.root, self.written) == Some(Ordering::Greater);
        let is_copied = self.stamps().any(is_newer);
        self.is_unsaved |= is_copied;
        for (entry, is_damaged) in self.frames.values_mut().zip(faults) {
            self.is_unsaved |= std::mem::replace(&mut entry.is_suspect, is_damaged) != is_damaged;
        }
        wanted.filter(|frame| self.frames.get(frame).is_none_or(|entry| entry.is_suspect)).collect()
    }

    pub fn is_damaged(&self, frame: u32) -> bool {
        self.frames.get(&frame).is_some_and(|entry| entry.is_suspect)
    }

    pub fn add(
        &mut self,
        (frame, time): (u32, f64),
        columns: &[(String, f64)],
        files: &[PathBuf],
    ) -> Result<()> {
        if self.frames.is_empty() {
            self.header = stats::header(columns);
        }
        let (row, files) = (stats::row(frame, time, columns), Stamp::all(&self.root, files)?);
        self.frames.insert(frame, Entry { row, files, is_suspect: false });
        self.is_unsaved = true;
        Ok(())
    }

    /// Writes what has changed of the record, and of `stats.csv` up to the shot's `last` frame.
    pub fn save(&mut self, last: u32, durable: bool) -> Result<()> {
        if self.is_unsaved {
            sealed::write_record(&self.root.join(RECORD), durable, self)?;
            self.is_unsaved = false;
        }
        if self.frames.is_empty() || self.has_stats(last) {
            return Ok(());
        }
        super::write(&self.root.join(STATS), |file| {
            file.write_all(self.stats(last).as_bytes()).map_err(Error::unwritable)
        })
    }

    pub fn stats(&self, last: u32) -> String {
        let rows = self.frames.range(..=last).map(|(_, entry)| entry.row.as_str());
        [self.header.as_str()].into_iter().chain(rows).collect()
    }

    fn has_stats(&self, last: u32) -> bool {
        std::fs::read(self.root.join(STATS)).is_ok_and(|text| text == self.stats(last).as_bytes())
    }

    /// Its record is written there first and removed here last, so a kill leaves no file unrecorded.
    pub fn move_to(&self, root: &Path) -> Result<()> {
        ["cache", "state"].iter().try_for_each(|name| prepare(&root.join(name)))?;
        sealed::write_record(&root.join(RECORD), true, self)?;
        let names = self.stamps().map(|stamp| PathBuf::from(&stamp.name));
        for name in names.chain(Checkpoints::names(&self.root)).chain([STATS.into()]) {
            let (from, to) = (self.root.join(&name), root.join(&name));
            // The cache may be a link to another disk.
            let copy = |_| std::fs::copy(&from, &to).and_then(|_| std::fs::remove_file(&from));
            if from.is_file() {
                let moved = std::fs::rename(&from, &to).or_else(copy);
                moved.map_err(|cause| Error::unwritable(cause).at(to.display()))?;
            }
        }
        self.remove_record()
    }

    /// Leaves any file that is no longer what we wrote.
    pub fn delete(&self) -> Result<()> {
        let stats = std::fs::read(self.root.join(STATS));
        let is_ours = stats.is_ok_and(|text| self.stats(u32::MAX).as_bytes().starts_with(&text));
        let intact = self.stamps().filter(|stamp| stamp.is_intact(&self.root, self.written));
        let names = intact.map(|stamp| PathBuf::from(&stamp.name));
        for name in names.chain(Checkpoints::names(&self.root)).chain(is_ours.then(|| STATS.into()))
        {
            super::write::remove(&self.root.join(name))?;
        }
        self.remove_record()
    }

    fn remove_record(&self) -> Result<()> {
        super::write::remove(&self.root.join(RECORD))?;
        if let Some(previous) = self.root.parent().filter(|parent| parent.ends_with(PREVIOUS)) {
            // These go only if they are empty.
            for directory in
                [&self.root.join("cache"), &self.root.join("state"), &self.root, previous]
            {
                std::fs::remove_dir(directory).ok();
            }
        }
        Ok(())
    }
}
