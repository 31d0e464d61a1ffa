//! The whole world at the end of a frame, from which a simulation goes on.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use super::sealed::Kind;
use super::write::remove;
use super::{Bake, BakeKind, Settings};
use crate::error::{Error, Result};
use crate::sim::checkpoint::{self, Checkpoint};

/// A line with the frame and a digest of the settings, and then what [`Checkpoint`] saves.
const CHECKPOINT: Kind = Kind("checkpoint", checkpoint::FORMAT);

pub struct Checkpoints {
    root: PathBuf,
    kind: BakeKind,
    settings: Settings,
    /// Those of a pre-roll may be negative.
    frames: BTreeSet<i64>,
    /// Those that this run has loaded or saved. A repair's lie before the latest.
    recent: Vec<i64>,
}

/// What the names of a kind's checkpoints begin with.
fn prefix(kind: BakeKind) -> &'static str {
    ["checkpoint.", "checkpoint.upres-"][kind as usize]
}

fn name(kind: BakeKind, frame: i64) -> PathBuf {
    Path::new("state").join(format!("{}{frame:04}", prefix(kind)))
}

impl Checkpoints {
    pub fn of(bake: &Bake) -> Self {
        let (root, settings) = (bake.root.clone(), bake.settings.clone());
        Self {
            frames: Self::frames(&root, bake.kind),
            root,
            kind: bake.kind,
            settings,
            recent: Vec::new(),
        }
    }

    pub fn frames(root: &Path, kind: BakeKind) -> BTreeSet<i64> {
        let files = root.join("state").read_dir().into_iter().flatten().flatten();
        let frames = files.filter_map(|file| {
            let frame = file.file_name().to_str()?.strip_prefix(prefix(kind))?.parse().ok()?;
            file.path().ends_with(name(kind, frame)).then_some(frame)
        });
        frames.collect()
    }

    /// Relative to the folder.
    pub(super) fn names(root: &Path, kind: BakeKind) -> impl Iterator<Item = PathBuf> + use<> {
        Self::frames(root, kind).into_iter().map(move |frame| name(kind, frame))
    }

    pub fn refuse_newer(root: &Path) -> Result<()> {
        let mut names = BakeKind::ALL.into_iter().flat_map(|kind| Self::names(root, kind));
        names.try_for_each(|name| CHECKPOINT.refuse_newer(&root.join(name)))
    }

    pub fn remove_all(root: &Path, kind: BakeKind) -> Result<()> {
        Self::names(root, kind).try_for_each(|name| remove(&root.join(name)))
    }

    fn label(&self, frame: i64) -> String {
        format!("frame {frame} of {}\n", self.settings.digest())
    }

    pub fn save(&mut self, frame: i64, world: &mut impl Checkpoint, durable: bool) -> Result<()> {
        CHECKPOINT.write(&self.root.join(name(self.kind, frame)), durable, |sink| {
            sink(self.label(frame).as_bytes());
            checkpoint::save(world, sink);
        })?;
        self.frames.insert(frame);
        self.recent.push(frame);
        self.prune()
    }

    /// Loads the latest whole one in the range, and returns its frame and its format. It removes
    /// damaged ones.
    pub fn load(
        &mut self,
        range: RangeInclusive<i64>,
        world: &mut impl Checkpoint,
        warn: impl Fn(&str),
    ) -> Result<Option<(i64, u32)>> {
        while let Some(&frame) = self.frames.range(range.clone()).next_back() {
            let path = self.root.join(name(self.kind, frame));
            let format = CHECKPOINT.format_of(&path).unwrap_or(CHECKPOINT.1).min(CHECKPOINT.1);
            CHECKPOINT.refuse_newer(&path)?;
            let body = Kind(CHECKPOINT.0, format).read(&path)?.whole().unwrap_or_default();
            if let Some(bytes) = body.strip_prefix(self.label(frame).as_bytes()) {
                self.recent.push(frame);
                return checkpoint::load(world, bytes, format).then_some(Some((frame, format))).ok_or_else(|| {
                    let problem =
                        "this release builds the scene in another way than the one that saved it";
                    Error::input(format!(
                        "{problem}\n  help: use that Flashpot, or start again with --force"
                    ))
                    .at(path.display())
                });
            }
            warn(&format!(
                "{}: the checkpoint is damaged, so the simulation goes back further",
                path.display()
            ));
            remove(&path)?;
            self.frames.remove(&frame);
        }
        Ok(None)
    }

    /// Leaves only the latest.
    pub fn finish(mut self) -> Result<()> {
        self.recent.clear();
        self.prune()
    }

    fn prune(&mut self) -> Result<()> {
        // The latest, and one to fall back on. An up-res's is as large as several of its frames.
        let count = if self.kind == BakeKind::Upres { 1 } else { 2 };
        let latest =
            self.frames.iter().rev().take(count).chain(self.recent.iter().rev().take(count));
        let kept: BTreeSet<i64> = latest.copied().collect();
        let mut old = self.frames.extract_if(.., |frame| !kept.contains(frame));
        old.try_for_each(|frame| remove(&self.root.join(name(self.kind, frame))))
    }
}
