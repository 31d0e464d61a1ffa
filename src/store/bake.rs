//! The record of a folder's simulation or up-res: its settings, and each finished frame's files and numbers.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::sealed::{self, Found};
use super::stamp::{self, Stamp, is_taken};
use super::{Checkpoints, Freshness, Manifest, Settings, aside, digest, prepare, stats, write};
use crate::error::{Error, Result};

const STATS: &str = "stats.csv";

/// The stages that step through the frames in order. Each has a record and checkpoints of its own.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum BakeKind {
    #[default]
    Simulation,
    Upres,
}

impl BakeKind {
    pub const ALL: [Self; 2] = [Self::Simulation, Self::Upres];

    /// For messages.
    pub fn noun(self) -> &'static str {
        ["simulation", "up-res"][self as usize]
    }

    /// Where its files are.
    pub fn directory(self) -> &'static str {
        ["cache/", "upres/"][self as usize]
    }

    fn record(self) -> &'static str {
        ["state/simulation", "state/upres"][self as usize]
    }
}

/// The elements of the solids that name no `order`.
#[derive(Clone, Copy, Default, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum DefaultOrder {
    /// Linear, unless a mesh's file has quadratic ones. A record that does not say has these.
    #[default]
    Linear,
    Quadratic,
}

impl DefaultOrder {
    fn is_linear(&self) -> bool {
        *self == Self::Linear
    }
}

#[derive(Clone, Default, Deserialize, Serialize)]
pub struct Bake {
    pub settings: Settings,
    /// The files of sequences that each frame reads.
    pub inputs: BTreeMap<u32, Settings>,
    #[serde(default, skip_serializing_if = "DefaultOrder::is_linear")]
    pub default_order: DefaultOrder,
    header: String,
    frames: BTreeMap<u32, Entry>,
    pub ending: Option<Ending>,
    /// From `--force` until a command has succeeded, which may be a later one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_forced: bool,
    #[serde(skip)]
    pub kind: BakeKind,
    #[serde(skip)]
    pub root: PathBuf,
    #[serde(skip)]
    written: Option<SystemTime>,
    #[serde(skip)]
    is_unsaved: bool,
}

#[derive(Clone, Deserialize, Serialize)]
struct Entry {
    row: String,
    files: Vec<Stamp>,
    /// Once damage has been seen, a newer record must not vouch for the files.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_suspect: bool,
}

/// What the world had to say at the furthest frame that a command ended on.
#[derive(Clone, Deserialize, Serialize)]
pub struct Ending {
    pub frame: u32,
    pub warnings: Vec<String>,
    pub summaries: Vec<String>,
}

impl Bake {
    pub fn new(root: &Path, kind: BakeKind, settings: Settings) -> Self {
        let default_order = DefaultOrder::Quadratic;
        Self {
            root: root.into(),
            kind,
            settings,
            default_order,
            is_unsaved: true,
            ..Self::default()
        }
    }

    /// `None` if the folder has no record, or a damaged one.
    pub fn read(root: &Path, kind: BakeKind) -> Result<Option<Self>> {
        let written = stamp::written(&root.join(kind.record()));
        let found = sealed::read_record(&root.join(kind.record())).map(Found::whole)?;
        let bake = found.map(|bake| Self { root: root.into(), kind, written, ..bake });
        Ok(bake.filter(|bake| bake.stamps().all(Stamp::is_inside)))
    }

    /// A folder's readable ones, of every kind.
    pub fn all(root: &Path) -> impl Iterator<Item = Self> {
        BakeKind::ALL.into_iter().filter_map(|kind| Self::read(root, kind).ok()?)
    }

    /// Those that have been set aside in a folder.
    pub fn previous(root: &Path, kind: BakeKind) -> Vec<Self> {
        aside::archives(root).iter().filter_map(|archive| Self::read(archive, kind).ok()?).collect()
    }

    pub fn is_forced(&self) -> bool {
        self.is_forced
    }

    pub fn set_forced(&mut self, is_forced: bool) {
        self.is_unsaved |= std::mem::replace(&mut self.is_forced, is_forced) != is_forced;
    }

    /// When its record was last written, or moved.
    pub fn written(&self) -> Option<SystemTime> {
        self.written
    }

    /// Whether the two are one simulation, with the same bytes on the frames that both have.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let is_same = |a: &Entry, b: &Entry| a.row == b.row && a.files == b.files;
        self.settings == other.settings
            && self.inputs.iter().all(|(frame, a)| other.inputs.get(frame).is_none_or(|b| a == b))
            && self
                .frames
                .iter()
                .all(|(frame, a)| other.frames.get(frame).is_none_or(|b| is_same(a, b)))
    }

    /// Whether it has, undamaged, all that the other has.
    pub fn covers(&self, other: &Self) -> bool {
        self.agrees_with(other) && other.frames.keys().all(|&frame| self.freshness(frame).is_done())
    }

    pub fn frame_count(&self) -> usize {
        self.frames.len()
    }

    /// Of one frame's files.
    pub fn bytes_of(&self, frame: u32) -> u64 {
        self.frames.get(&frame).iter().flat_map(|entry| &entry.files).map(|stamp| stamp.bytes).sum()
    }

    pub(super) fn stamps(&self) -> impl Iterator<Item = &Stamp> {
        self.frames.values().flat_map(|entry| &entry.files)
    }

    pub fn freshness(&self, frame: u32) -> Freshness {
        self.frames.get(&frame).map_or(Freshness::Missing, |entry| {
            Freshness::of(&entry.files, &self.root, self.written.filter(|_| !entry.is_suspect))
        })
    }

    /// Looks at every file, and returns the frames in the range that are not done.
    pub fn audit(&mut self, wanted: RangeInclusive<u32>) -> Vec<u32> {
        let frames: Vec<u32> = self.frames.keys().copied().collect();
        let faults: Vec<bool> =
            frames.par_iter().map(|&frame| !self.freshness(frame).is_done()).collect();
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

    /// Whether it has the frame, with these very numbers.
    pub fn has_row(&self, (frame, time): (u32, f64), columns: &[(String, f64)]) -> bool {
        self.frames.get(&frame).is_some_and(|entry| entry.row == stats::row(frame, time, columns))
    }

    /// Whether the two stepped through the same states, on the frames that both have.
    pub fn follows(&self, other: &Self) -> bool {
        self.frames
            .iter()
            .all(|(frame, own)| other.frames.get(frame).is_none_or(|its| own.row == its.row))
    }

    pub fn is_damaged(&self, frame: u32) -> bool {
        self.frames.get(&frame).is_some_and(|entry| entry.is_suspect)
    }

    pub fn add(
        &mut self,
        (frame, time): (u32, f64),
        columns: &[(String, f64)],
        (files, manifest): (&[PathBuf], &Manifest),
    ) -> Result<()> {
        if self.frames.is_empty() {
            self.header = stats::header(columns);
        }
        let (row, files) = (stats::row(frame, time, columns), manifest.stamps(files)?);
        self.frames.insert(frame, Entry { row, files, is_suspect: false });
        self.is_unsaved = true;
        Ok(())
    }

    /// Writes what has changed of the record, and of `stats.csv` up to the shot's `last` frame.
    pub fn save(&mut self, manifest: &Manifest, last: u32, durable: bool) -> Result<()> {
        if self.is_unsaved {
            sealed::write_record(&self.root.join(self.kind.record()), durable, self)?;
            self.is_unsaved = false;
        }
        if self.frames.is_empty() || self.kind == BakeKind::Upres || self.has_stats(last) {
            return Ok(());
        }
        manifest.write(&self.root.join(STATS), |file| {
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

    /// Of `stats.csv`, if it holds nothing but rows of this simulation.
    pub(super) fn stats_stamp(&self) -> Option<Stamp> {
        let path = self.root.join(STATS);
        let text = std::fs::read(&path).ok().filter(|_| self.kind == BakeKind::Simulation)?;
        let is_ours = text.ends_with(b"\n") && self.stats(u32::MAX).as_bytes().starts_with(&text);
        Stamp::of(STATS.into(), &path).ok().filter(|_| is_ours)
    }

    /// The files that are still what we wrote. One that the user has changed is never moved along.
    fn intact(&self) -> Vec<Stamp> {
        let intact = self.frames.par_iter().flat_map_iter(|(_, entry)| {
            let written = self.written.filter(|_| !entry.is_suspect);
            entry.files.iter().filter(move |stamp| stamp.is_intact(&self.root, written)).cloned()
        });
        intact.chain(self.stats_stamp()).collect()
    }

    /// Moves it to `previous/`, and returns its place. It joins a run of the same simulation that lies
    /// there, which may be the half of it that a killed command had moved.
    pub fn set_aside(&self, manifest: &Manifest) -> Result<PathBuf> {
        let twin =
            Self::previous(&self.root, self.kind).into_iter().find(|other| self.agrees_with(other));
        let archive = twin.as_ref().map(|twin| twin.root.clone()).unwrap_or_else(|| {
            let all = [&self.settings].into_iter().chain(self.inputs.values());
            let label = digest(all.map(Settings::digest));
            aside::free_archive(&self.root, &label, |archive| {
                !is_taken(&archive.join(self.kind.record()))
            })
        });
        let is_longer = twin.as_ref().is_some_and(|twin| twin.frame_count() > self.frame_count());
        let archived_stats = twin.and_then(|twin| twin.stats_stamp());
        self.move_to(&archive, !is_longer, |stamp| {
            let [from, to] = [&self.root, &archive].map(|folder| folder.join(&stamp.name));
            let is_ours = stamp.is_intact(&archive, None)
                || (stamp.name == STATS && archived_stats.is_some());
            if is_taken(&to) && !is_ours {
                let found = Stamp::of(stamp.name.clone(), &to).ok();
                aside::archive_file(&self.root, "changed", (&to, &stamp.name), found)?;
            }
            manifest.enter(stamp, || match is_longer && stamp.name == STATS {
                true => write::remove(&from),
                false => write::relocate(&from, &to),
            })
        })?;
        Ok(archive)
    }

    /// Moves it from `previous/` into the folder.
    pub fn take_back(&self, manifest: &Manifest) -> Result<()> {
        self.move_to(manifest.root(), true, |stamp| {
            manifest.move_in(&self.root.join(&stamp.name), stamp)
        })
    }

    /// Its record is written there first and removed here last, so a kill leaves no file unrecorded.
    fn move_to(
        &self,
        root: &Path,
        with_record: bool,
        move_file: impl Fn(&Stamp) -> Result<()>,
    ) -> Result<()> {
        prepare(&root.join("state"))?;
        let intact = self.intact();
        if with_record {
            // The record must not vouch for a file that it finds there.
            let frames = self.frames.iter().map(|(&frame, entry)| {
                let is_there = entry.files.iter().any(|stamp| is_taken(&root.join(&stamp.name)));
                (frame, Entry { is_suspect: entry.is_suspect || is_there, ..entry.clone() })
            });
            sealed::write_record(
                &root.join(self.kind.record()),
                true,
                &Self { frames: frames.collect(), is_forced: false, ..self.clone() },
            )?;
        }
        intact.iter().try_for_each(move_file)?;
        for name in Checkpoints::names(&self.root, self.kind) {
            write::relocate(&self.root.join(&name), &root.join(&name))?;
        }
        self.remove_record()
    }

    /// Leaves any file that is no longer what we wrote.
    pub fn delete(&self) -> Result<()> {
        let names = self.intact().into_iter().map(|stamp| PathBuf::from(stamp.name));
        for name in names.chain(Checkpoints::names(&self.root, self.kind)) {
            write::remove(&self.root.join(name))?;
        }
        self.remove_record()
    }

    /// Relative to the folder.
    pub fn file_names(&self) -> BTreeSet<&str> {
        self.stamps().map(|stamp| stamp.name.as_str()).collect()
    }

    fn remove_record(&self) -> Result<()> {
        write::remove(&self.root.join(self.kind.record()))?;
        if self.root.parent().is_some_and(|parent| parent.ends_with(aside::PREVIOUS)) {
            [self.kind.directory(), "state/"]
                .iter()
                .for_each(|name| aside::prune(&self.root, name));
        }
        Ok(())
    }
}
