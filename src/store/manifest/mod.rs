//! Which files of a folder Flashpot wrote. Every output goes through here, so that none replaces
//! a file of the user's.

mod entries;
mod recover;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use super::stamp::{Stamp, is_taken, name_in};
use super::{Access, Lock, aside, write};
use crate::error::{Error, Result};
use entries::{Entries, Entry};

/// Warnings of moved files that one command gives, and files that one refusal names.
const MOST_NAMED: usize = 5;

pub struct Manifest {
    root: PathBuf,
    /// Moves a file of the user's aside, where otherwise it is an error.
    force: bool,
    is_open: AtomicBool,
    /// As last read. Other processes add to them, so a file that matches none is looked up again.
    entries: Mutex<Entries>,
    recovered: OnceLock<Entries>,
    written: Mutex<BTreeMap<PathBuf, Stamp>>,
    /// With the number that have been taken.
    warnings: Mutex<(Vec<String>, usize)>,
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Manifest {
    pub fn new(root: PathBuf, force: bool) -> Self {
        let (is_open, entries, recovered, written, warnings) = Default::default();
        Self { root, force, is_open, entries, recovered, written, warnings }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Refuses, before any work, to write at paths that hold files of the user's.
    pub fn admit(&self, paths: impl IntoIterator<Item = PathBuf>) -> Result<()> {
        let foreign = if self.force { Vec::new() } else { self.foreign(paths)? };
        if foreign.is_empty() { Ok(()) } else { Err(self.refusal(&foreign)) }
    }

    /// For later commands that lack `--force`.
    pub fn move_foreign_aside(&self, paths: Vec<PathBuf>) -> Result<()> {
        self.foreign(paths)?.iter().try_for_each(|path| self.make_way(path, None))
    }

    fn foreign(&self, paths: impl IntoIterator<Item = PathBuf>) -> Result<Vec<PathBuf>> {
        // A file is entered before it appears, so the entries are read after the folder is.
        let mut foreign: Vec<PathBuf> = paths.into_iter().filter(|path| is_taken(path)).collect();
        if !foreign.is_empty() {
            let entries = entries::read(&self.root)?.unwrap_or_default();
            foreign.retain(|path| {
                let name = name_in(&self.root, path);
                !entries.contains_key(&name) && !self.recovered().contains_key(&name)
            });
        }
        foreign.extend(recover::foreign_state(&self.root));
        Ok(foreign)
    }

    fn refusal(&self, paths: &[PathBuf]) -> Error {
        let mut others: Vec<String> = paths[1..].iter().map(|at| name_in(&self.root, at)).collect();
        if others.len() > MOST_NAMED {
            let more = format!("and {} more", others.len() - MOST_NAMED);
            others.splice(MOST_NAMED.., [more]);
        }
        let likewise = match others.is_empty() {
            true => String::new(),
            false => format!("; likewise {}", others.join(", ")),
        };
        Error::input(format!(
            "Flashpot has no record of writing this file, and will not replace it{likewise}\n  help: move it, choose another folder with -o, or add --force to have it moved to {}/",
            aside::PREVIOUS
        ))
        .at(paths[0].display())
    }

    /// Makes the manifest if there is none, and takes in the journal that a killed run left.
    pub fn open(&self) -> Result<()> {
        write::prepare(&self.root.join("state"))?;
        for path in recover::foreign_state(&self.root) {
            self.make_way(&path, None)?;
        }
        self.is_open.store(true, Ordering::Relaxed);
        self.update(|_| ())
    }

    /// Takes in the journal, unless this process has only looked at the folder.
    pub fn close(&self) -> Result<()> {
        if self.is_open.load(Ordering::Relaxed) && entries::has_journal(&self.root) {
            self.update(|_| ())
        } else {
            Ok(())
        }
    }

    /// Has these files moved aside, and not replaced, when others are to take their place.
    pub fn preserve(&self, is_chosen: impl Fn(&str) -> bool) -> Result<()> {
        self.update(|entries| {
            let chosen = entries.iter_mut().filter(|(name, _)| is_chosen(name));
            chosen.flat_map(|(_, all)| all).for_each(|entry| entry.is_preserved = true);
        })
    }

    /// The same for one file, without rewriting the record.
    pub(super) fn preserve_one(&self, stamp: Stamp) -> Result<()> {
        self.journal(Entry { stamp, is_preserved: true }, || Ok(()))
    }

    fn update(&self, change: impl FnOnce(&mut Entries)) -> Result<()> {
        let (mut known, _alone) = (locked(&self.entries), self.lock()?);
        let stored = match entries::read(&self.root) {
            Err(_) if self.force => None,
            other => other?,
        };
        let mut entries = stored.unwrap_or_else(|| recover::entries(&self.root));
        entries::settle(&self.root, &mut entries);
        change(&mut entries);
        entries::write(&self.root, &entries)?;
        *known = entries;
        Ok(())
    }

    fn lock(&self) -> Result<Lock> {
        Lock::wait(&self.root.join("state/files.lock"), Access::Alone, || ())
    }

    /// As [`write::write`], but what was there is refused, moved aside or replaced, by whose it is.
    pub fn write(
        &self,
        path: &Path,
        fill: impl FnOnce(&mut BufWriter<&File>) -> Result<()>,
    ) -> Result<()> {
        let temporary = write::write_temporary(path, fill)?;
        let stamp = Stamp::of(name_in(&self.root, path), temporary.path());
        let stamp = stamp.map_err(|cause| Error::unwritable(cause).at(path.display()))?;
        self.make_way(path, Some(&stamp))?;
        self.enter(&stamp, || write::persist(temporary, path))?;
        locked(&self.written).insert(path.into(), stamp);
        Ok(())
    }

    /// The stamps of files that this process has written.
    pub(super) fn stamps(&self, paths: &[PathBuf]) -> Result<Vec<Stamp>> {
        let stamp = |path: &PathBuf| match locked(&self.written).remove(path) {
            Some(stamp) => Ok(stamp),
            None => Stamp::of(name_in(&self.root, path), path)
                .map_err(|cause| Error::unwritable(cause).at(path.display())),
        };
        paths.iter().map(stamp).collect()
    }

    /// Moves a file of ours to the name in its stamp.
    pub(super) fn move_in(&self, from: &Path, stamp: &Stamp) -> Result<()> {
        let path = self.root.join(&stamp.name);
        self.make_way(&path, Some(stamp))?;
        self.enter(stamp, || write::relocate(from, &path))
    }

    /// Lets `change` bring a file or take it away. The journal comes first, so that after a kill
    /// either state of the file is known to be ours.
    pub(super) fn enter(&self, stamp: &Stamp, change: impl FnOnce() -> Result<()>) -> Result<()> {
        self.journal(Entry { stamp: stamp.clone(), is_preserved: false }, change)
    }

    fn journal(&self, entry: Entry, change: impl FnOnce() -> Result<()>) -> Result<()> {
        let (mut known, _alone) = (locked(&self.entries), self.lock()?);
        entries::append(&self.root, &entry)?;
        change()?;
        known.insert(entry.stamp.name.clone(), vec![entry]);
        Ok(())
    }

    /// Afterwards `path` is free, or nothing is lost by replacing it with `new`.
    pub(super) fn make_way(&self, path: &Path, new: Option<&Stamp>) -> Result<()> {
        if !is_taken(path) {
            return Ok(());
        }
        let name = name_in(&self.root, path);
        let found = Stamp::of(name.clone(), path).ok();
        if found.is_some() && found.as_ref() == new {
            return Ok(());
        }
        let is_match = |entry: &&Entry| Some(&entry.stamp) == found.as_ref();
        let mut entries = locked(&self.entries).get(&name).cloned().unwrap_or_default();
        if !entries.iter().any(|entry| is_match(&entry)) {
            entries = self.recovered().get(&name).cloned().unwrap_or_default();
            entries.extend(
                entries::read(&self.root)?.unwrap_or_default().remove(&name).into_iter().flatten(),
            );
        }
        let (archive, reason, found) = match entries.iter().rfind(is_match) {
            Some(entry) if !entry.is_preserved => return Ok(()),
            Some(_) => ("replaced", "it may be of another scene or quality", found),
            None if entries.iter().any(Entry::is_verified) => {
                ("changed", "it has changed since Flashpot wrote it", found)
            }
            None if entries.is_empty() && !self.force => return Err(self.refusal(&[path.into()])),
            // Without a stamp, `clean` leaves it.
            None => ("unrecorded", "Flashpot has no record of writing it", None),
        };
        let place = aside::archive_file(&self.root, archive, (path, &name), found)?;
        let help = if archive == "unrecorded" {
            ""
        } else {
            "\n  help: `flashpot clean` deletes it there"
        };
        self.warn(format!(
            "{}: {reason}, so it is moved to {}{help}",
            path.display(),
            place.display()
        ));
        Ok(())
    }

    /// Deletes the chosen files, but none that has changed or is preserved.
    pub fn remove(&self, is_chosen: impl Fn(&str) -> bool) -> Result<()> {
        let entries = entries::read(&self.root)?.unwrap_or_default();
        let chosen = entries.iter().filter(|(name, _)| is_chosen(name)).flat_map(|(_, all)| all);
        for Entry { stamp, .. } in chosen.filter(|entry| !entry.is_preserved) {
            if stamp.is_intact(&self.root, None) {
                self.enter(stamp, || write::remove(&self.root.join(&stamp.name)))?;
            }
        }
        Ok(())
    }

    /// Moves each unchanged file of ours for which there is a new path, if that is free.
    pub(super) fn rename(&self, new_path: impl Fn(&str) -> Option<PathBuf>) -> Result<()> {
        for old in entries::read(&self.root)?.unwrap_or_default().into_values().flatten() {
            let Some(to) = new_path(&old.stamp.name) else { continue };
            if !is_taken(&to) && old.stamp.is_intact(&self.root, None) {
                let stamp = Stamp { name: name_in(&self.root, &to), ..old.stamp.clone() };
                let from = self.root.join(&old.stamp.name);
                self.journal(Entry { stamp, ..old }, || write::relocate(&from, &to))?;
                self.enter(&old.stamp, || Ok(()))?;
            }
        }
        Ok(())
    }

    /// What the other records say. A power cut may have lost the journal's last lines.
    fn recovered(&self) -> &Entries {
        self.recovered.get_or_init(|| match entries::read(&self.root) {
            Ok(Some(_)) => recover::stamped(&self.root),
            _ => recover::entries(&self.root),
        })
    }

    pub(super) fn warn(&self, warning: String) {
        let warnings = &mut locked(&self.warnings).0;
        if warnings.len() < MOST_NAMED && !warnings.contains(&warning) {
            warnings.push(warning);
        } else if warnings.len() == MOST_NAMED && !warnings.contains(&warning) {
            warnings.push(format!(
                "{}: more files are moved here\n  help: `flashpot status` lists what is set aside",
                self.root.join(aside::PREVIOUS).display()
            ));
        }
    }

    /// Of the files that have been moved aside since the last call.
    pub fn take_warnings(&self) -> Vec<String> {
        let (warnings, taken) = &mut *locked(&self.warnings);
        warnings[std::mem::replace(taken, warnings.len())..].to_vec()
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn put(manifest: &Manifest, name: &str, text: &str) -> Result<()> {
        let fill = |file: &mut BufWriter<&File>| {
            file.write_all(text.as_bytes()).map_err(Error::unwritable)
        };
        manifest.write(&manifest.root.join(name), fill)
    }

    #[test]
    fn a_file_is_ours_on_either_side_of_a_kill_and_in_another_process() {
        let directory = tempfile::tempdir().unwrap();
        let process = || Manifest::new(directory.path().into(), false);
        let (first, second) = (process(), process());
        first.open().unwrap();
        second.open().unwrap();
        put(&first, "frame", "old").unwrap();
        let unborn = Stamp { name: "frame".into(), bytes: 3, hash: "0".into() };
        first.enter(&unborn, || Err(Error::failure("killed"))).unwrap_err();

        put(&second, "frame", "new").unwrap();
        first.enter(&unborn, || Err(Error::failure("killed"))).unwrap_err();
        let third = process();
        third.open().unwrap();
        put(&third, "frame", "end").unwrap();
        assert!(!directory.path().join(aside::PREVIOUS).exists());
    }

    #[test]
    fn a_file_that_appears_after_the_check_is_still_not_replaced() {
        let directory = tempfile::tempdir().unwrap();
        let manifest = Manifest::new(directory.path().into(), false);
        manifest.open().unwrap();
        std::fs::write(directory.path().join("frame"), "footage").unwrap();
        assert!(put(&manifest, "frame", "render").unwrap_err().is_bad_input());
        assert_eq!(std::fs::read(directory.path().join("frame")).unwrap(), b"footage");
    }
}
