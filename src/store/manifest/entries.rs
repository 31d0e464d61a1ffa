//! The manifest on disk: a record, and a write-ahead journal of the files that are coming or going.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::store::sealed;
use crate::store::stamp::{Stamp, is_taken};

const RECORD: &str = "state/files";
/// One entry on each line, as JSON.
const JOURNAL: &str = "state/files.journal";

#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub struct Entry {
    #[serde(flatten)]
    pub stamp: Stamp,
    #[serde(default, rename = "preserved", skip_serializing_if = "std::ops::Not::not")]
    pub is_preserved: bool,
}

/// By name, what each file may be. The latest is last.
pub type Entries = BTreeMap<String, Vec<Entry>>;

impl Entry {
    /// Of a file that is probably ours, but whose hash was never recorded.
    pub fn unverified(name: String) -> Self {
        Self { stamp: Stamp { name, bytes: 0, hash: String::new() }, is_preserved: false }
    }

    pub fn is_verified(&self) -> bool {
        !self.stamp.hash.is_empty()
    }
}

pub fn gather(all: impl IntoIterator<Item = Entry>) -> Entries {
    let mut entries = Entries::new();
    for entry in all.into_iter().filter(|entry| entry.stamp.is_inside()) {
        entries.entry(entry.stamp.name.clone()).or_default().push(entry);
    }
    entries
}

pub fn has_journal(root: &Path) -> bool {
    root.join(JOURNAL).exists()
}

/// A line that a kill or a full disk has cut is left out.
pub fn journal(root: &Path) -> Vec<Entry> {
    let text = std::fs::read(root.join(JOURNAL)).unwrap_or_default();
    text.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
}

/// `None` if the record is missing or damaged. It needs no lock: the journal is read first, and
/// removed only after the record has its lines.
pub fn read(root: &Path) -> Result<Option<Entries>> {
    let journal = journal(root);
    let recorded: Option<Vec<Entry>> = sealed::read_record(&root.join(RECORD))?.whole();
    Ok(recorded.map(|recorded| gather(recorded.into_iter().chain(journal))))
}

pub fn append(root: &Path, entry: &Entry) -> Result<()> {
    let path = root.join(JOURNAL);
    // The break comes first, to end any line that was cut.
    let line = format!("\n{}", serde_json::to_string(entry).map_err(Error::unwritable)?);
    let file = File::options().append(true).create(true).open(&path);
    file.and_then(|mut file| file.write_all(line.as_bytes()))
        .map_err(|cause| Error::unwritable(cause).at(path.display()))
}

/// Leaves each file of the journal the one entry that it has turned out to be, or none if it is gone.
pub fn settle(root: &Path, entries: &mut Entries) {
    for name in gather(journal(root)).keys().filter(|name| !is_taken(&root.join(name))) {
        entries.remove(name);
    }
    for (name, all) in entries.iter_mut().filter(|(_, all)| all.len() > 1) {
        // The size nearly always tells, which saves reading every replaced file again.
        let path = root.join(name);
        let size = path.metadata().ok().map(|found| found.len());
        let mut fitting: Vec<&Entry> =
            all.iter().filter(|at| Some(at.stamp.bytes) == size).collect();
        if fitting.iter().any(|entry| entry.stamp != fitting[0].stamp) {
            let found = Stamp::of(name.clone(), &path).ok();
            fitting.retain(|entry| Some(&entry.stamp) == found.as_ref());
        }
        *all = fitting.pop().or(all.last()).cloned().into_iter().collect();
    }
}

pub fn write(root: &Path, entries: &Entries) -> Result<()> {
    let (path, all) = (root.join(RECORD), entries.values().flatten().cloned().collect::<Vec<_>>());
    let stored = sealed::read_record::<Vec<Entry>>(&path).ok().and_then(sealed::Found::whole);
    if stored.as_ref() != Some(&all) {
        sealed::write_record(&path, false, &all)?;
    }
    crate::store::write::remove(&root.join(JOURNAL))
}
