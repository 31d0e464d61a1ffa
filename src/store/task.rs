//! A piece of work that follows the simulation: whether it is done, and keeping it once it is.

use std::path::PathBuf;

use super::receipt::Receipt;
use super::sealed::Found;
use super::stamp::{self, Stamp, is_taken};
use super::{Folder, Freshness, Settings, aside, digest, write};
use crate::error::Result;
use crate::scene::Quality;

/// Work whose files follow from its settings.
#[derive(Clone)]
pub struct Task<'a> {
    pub folder: &'a Folder,
    /// Of its receipt, under `state/`.
    pub name: String,
    pub settings: Settings,
}

impl Task<'_> {
    pub fn freshness(&self) -> Result<Freshness> {
        let written = stamp::written(&self.folder.state(&self.name));
        Ok(match Receipt::read(&self.folder.root, &self.name)? {
            Found::Whole(Receipt { settings, files }) => {
                match self.settings.changes_since(&settings) {
                    Some(changes) => Freshness::Stale(changes),
                    None => Freshness::of(&files, &self.folder.root, written),
                }
            }
            Found::Damaged => Freshness::Damaged,
            Found::Missing => Freshness::Missing,
        })
    }

    /// Records the files that it has written, and returns their digest.
    pub fn finish(&self, files: &[PathBuf]) -> Result<String> {
        let files = self.folder.manifest.stamps(files)?;
        let digest = digest(files.iter().map(|stamp| &stamp.hash));
        if [".render", ".develop"]
            .iter()
            .any(|kind| self.name.starts_with("frames/") && self.name.ends_with(kind))
        {
            // A picture of another format or name loses its receipt here, and with it its quality.
            let old = Receipt::find(&self.folder.root, &self.name);
            let old =
                old.filter(|old| old.settings.quality() > Quality::Draft).map(|old| old.files);
            for stamp in
                old.into_iter().flatten().filter(|old| files.iter().all(|new| new.name != old.name))
            {
                self.folder.manifest.preserve_one(stamp)?;
            }
        }
        let receipt = Receipt { settings: self.settings.clone(), files };
        receipt.write(&self.folder.root, &self.name).map(|()| digest)
    }

    /// `work` returns the files that it wrote. If there are none, it is tried again next time.
    pub fn unless_done(
        &self,
        force: bool,
        work: impl FnOnce() -> Result<Vec<PathBuf>>,
    ) -> Result<()> {
        if !force && self.freshness()?.is_done() {
            return Ok(());
        }
        let files = work()?;
        if files.is_empty() { Ok(()) } else { self.finish(&files).map(drop) }
    }

    /// Sets aside what the folder has in this work's place, if that is of a higher quality.
    pub fn archive_higher_quality(&self) -> Result<()> {
        let (root, manifest) = (&self.folder.root, &self.folder.manifest);
        let found = Receipt::find(root, &self.name);
        let Some(receipt) = found.filter(|old| old.settings.quality() > self.settings.quality())
        else {
            return Ok(());
        };
        if !Freshness::of(&receipt.files, root, None).is_done() {
            return Ok(());
        }
        let quality = receipt.settings.quality();
        let archive = aside::free_archive(root, &format!("{quality}-frames"), |archive| {
            let there = Receipt::find(archive, &self.name);
            let files = there.iter().chain([&receipt]).flat_map(|receipt| &receipt.files);
            !files.into_iter().any(|stamp| is_taken(&archive.join(&stamp.name)))
        });
        write::prepare(&archive.join("state/frames"))?;
        receipt.write(&archive, &self.name)?;
        for stamp in &receipt.files {
            let [from, to] = [root, &archive].map(|folder| folder.join(&stamp.name));
            manifest.enter(stamp, || write::relocate(&from, &to))?;
        }
        manifest.warn(format!(
            "{}: its {quality} pictures are moved to {}\n  help: a run at that quality takes them back",
            root.display(),
            archive.display()
        ));
        Ok(())
    }

    /// Moves this very work back, if it was set aside with its files at `paths`. Returns whether it was.
    pub fn take_back(&self, paths: &[PathBuf]) -> Result<bool> {
        let (root, manifest) = (&self.folder.root, &self.folder.manifest);
        let found = aside::archives(root).into_iter().find_map(|archive| {
            let Receipt { settings, files } = Receipt::find(&archive, &self.name)?;
            let is_it = settings == self.settings && files.len() == paths.len();
            (is_it && files.iter().all(|stamp| stamp.is_intact(&archive, None)))
                .then_some((archive, files))
        });
        let Some((archive, archived)) = found else { return Ok(false) };
        // The scene may have been renamed meanwhile.
        let renamed = |(path, old): (&PathBuf, &Stamp)| Stamp {
            name: stamp::name_in(root, path),
            ..old.clone()
        };
        let stamps: Vec<Stamp> = paths.iter().zip(&archived).map(renamed).collect();
        // In this order, a kill never leaves a file under a receipt of a lower quality.
        self.archive_higher_quality()?;
        for (path, stamp) in paths.iter().zip(&stamps) {
            manifest.make_way(path, Some(stamp))?;
            write::remove(path)?;
        }
        Receipt { settings: self.settings.clone(), files: stamps.clone() }
            .write(root, &self.name)?;
        for (old, stamp) in archived.iter().zip(&stamps) {
            manifest.move_in(&archive.join(&old.name), stamp)?;
        }
        write::remove(&archive.join("state").join(&self.name))?;
        let names = archived.iter().map(|old| old.name.as_str()).chain(["state/frames/"]);
        names.for_each(|name| aside::prune(&archive, name));
        Ok(true)
    }
}
