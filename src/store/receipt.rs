//! What a piece of work was made from and what it wrote, so that it need not be done twice.

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;
use std::time::SystemTime;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::sealed::{self, Found};
use super::stamp::{Stamp, name_in};
use super::{Settings, digest};
use crate::error::Result;

/// Whether a task's output is up to date.
#[derive(Clone, Debug, PartialEq)]
pub enum Freshness {
    /// With a digest of its files.
    Done(String),
    Missing,
    /// With the changes of settings.
    Stale(String),
    /// Some of its files are gone or are no longer what was written.
    Damaged,
}

impl Freshness {
    /// Of files whose record was `written` then.
    pub(super) fn of(stamps: &[Stamp], root: &Path, written: Option<SystemTime>) -> Self {
        match stamps.par_iter().all(|stamp| stamp.is_intact(root, written)) {
            true => Self::Done(digest(stamps.iter().map(|stamp| &stamp.hash))),
            false => Self::Damaged,
        }
    }

    pub fn digest(&self) -> Option<&str> {
        if let Self::Done(digest) = self { Some(digest) } else { None }
    }

    pub fn is_done(&self) -> bool {
        self.digest().is_some()
    }
}

impl fmt::Display for Freshness {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Done(_) => write!(formatter, "done"),
            Self::Missing => write!(formatter, "to do"),
            Self::Stale(changes) => write!(formatter, "stale ({changes})"),
            Self::Damaged => write!(formatter, "damaged or deleted"),
        }
    }
}

#[derive(Deserialize, Serialize)]
pub struct Receipt {
    pub settings: Settings,
    pub(super) files: Vec<Stamp>,
}

impl Receipt {
    /// `name` is under the folder's `state/`.
    pub(super) fn read(root: &Path, name: &str) -> Result<Found<Self>> {
        Ok(match sealed::read_record::<Self>(&root.join("state").join(name))? {
            Found::Whole(receipt) if !receipt.files.iter().all(Stamp::is_inside) => Found::Damaged,
            other => other,
        })
    }

    /// `None` unless it is there, whole and readable.
    pub fn find(root: &Path, name: &str) -> Option<Self> {
        Self::read(root, name).ok()?.whole()
    }

    pub(super) fn write(&self, root: &Path, name: &str) -> Result<()> {
        sealed::write_record(&root.join("state").join(name), false, self)
    }

    /// A folder's whole ones, sorted by name.
    pub fn all(root: &Path) -> Vec<(String, Self)> {
        let state = root.join("state");
        let directories = ["", "frames"].map(|name| state.join(name).read_dir());
        let paths = directories.into_iter().flatten().flatten().flatten().map(|entry| entry.path());
        let mut names: Vec<String> =
            paths.filter(|path| path.is_file()).map(|path| name_in(&state, &path)).collect();
        // Checkpoints are large, and temporary files not yet receipts.
        names.retain(|name| !name.starts_with("checkpoint.") && !name.ends_with(".part"));
        names.sort();
        let read = |name: String| Some((name.clone(), Self::find(root, &name)?));
        names.into_iter().filter_map(read).collect()
    }

    /// The frames that have been rendered whole, with whatever settings.
    pub fn rendered_frames(root: &Path) -> BTreeSet<u32> {
        let entries = root.join("state/frames").read_dir().into_iter().flatten().flatten();
        entries
            .filter_map(|at| at.file_name().to_str()?.strip_suffix(".render")?.parse().ok())
            .collect()
    }

    /// Makes all of a folder's work stale. The receipts stay, as they tell the quality of its frames.
    pub fn outdate_all(root: &Path) -> Result<()> {
        Self::all(root).into_iter().try_for_each(|(name, receipt)| {
            let settings = receipt.settings.with("(start with --force)", "yes");
            Self { settings, ..receipt }.write(root, &name)
        })
    }
}
