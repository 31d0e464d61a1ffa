//! Decides whether an output folder belongs to this scene, and picks the default folder.
//!
//! A scene is identified by its file's path. If that file is gone, its keys and values identify it.

use std::path::{Path, PathBuf};

use super::keys::Keys;
use crate::error::Result;
use crate::pipeline::shot::Shot;
use crate::scene::Quality;
use crate::store::owner::{Owner, located, path_from};
use crate::store::{Bake, BakeKind, Receipt, Settings};

const RENDERS: &str = "renders";

/// How this scene relates to the folder's owner, the scene that filled it. Later variants are
/// closer.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Relation {
    Other,
    /// The owner's file is gone. This scene has other keys, but the same name, or the folder is a
    /// wedge's.
    Namesake,
    /// The owner's file is gone, and this scene has its simulation: it was probably moved and
    /// edited.
    Likely,
    /// The owner's file still exists, with the same keys and input files.
    Copy,
    /// The owner's file is gone, and this scene is the same one, moved or renamed.
    Moved,
    Same,
}

impl Shot {
    /// The folder's owner, and this scene's relation to it. `None` if no scene has filled the
    /// folder.
    pub(in crate::pipeline) fn relation(&self, root: &Path) -> Result<Option<(Relation, Owner)>> {
        Ok(Owner::read(root)?.map(|owner| (self.relation_to(&owner, root), owner)))
    }

    fn relation_to(&self, owner: &Owner, root: &Path) -> Relation {
        let is_namesake = owner.name == self.folder.scene.to_string_lossy();
        let ours = located(&self.path);
        let theirs = match &owner.source {
            Some(_) => owner.file(root),
            // Flashpot 0.1 recorded only the name.
            None if is_namesake => None,
            None => located(&self.beside(format!("{}.toml", owner.name).as_ref())),
        };
        let is_at_same_path = (ours.is_some() && ours == theirs)
            || owner
                .source
                .as_ref()
                .is_some_and(|source| source.path == path_from(root, &self.path));
        if is_namesake && is_at_same_path {
            return Relation::Same;
        }
        let keys = Keys::new(self);
        let has_same_keys =
            owner.source.as_ref().is_some_and(|source| source.digest == self.digest);
        let directory = theirs.as_ref().and_then(|file| Some(file.parent()?.to_owned()));
        if let Some(theirs) = theirs.filter(|file| file.is_file()) {
            let has_same_inputs = keys.files().next().is_none()
                || ours.is_some_and(|ours| ours.parent() == theirs.parent());
            let is_copy = match owner.source {
                Some(_) => has_same_keys && has_same_inputs,
                None => has_same_pictures(&keys, root),
            };
            return if is_copy { Relation::Copy } else { Relation::Other };
        }
        let simulation = Bake::read(root, BakeKind::Simulation)
            .ok()
            .flatten()
            .map(|bake| bake.settings.of_scene());
        // A matching simulation is too little evidence if both the name and the directory differ.
        let is_near =
            is_namesake || ours.as_ref().is_some_and(|ours| directory.as_deref() == ours.parent());
        if (has_same_keys && keys.files().next().is_none()) || has_same_pictures(&keys, root) {
            Relation::Moved
        } else if has_same_keys
            || (is_near && simulation == Some(keys.simulation().of_scene()))
            || (is_namesake && owner.source.is_none())
        {
            Relation::Likely
        } else if is_namesake || root.parent().is_some_and(|parent| parent.ends_with("wedge")) {
            Relation::Namesake
        } else {
            Relation::Other
        }
    }

    /// `renders/<scene>` with the quality's suffix: the first choice of default folder. A name that
    /// is not UTF-8 is kept.
    pub(in crate::pipeline) fn plain_folder(&self) -> PathBuf {
        let mut name = self.folder.scene.clone();
        name.push(self.quality.suffix());
        Path::new(RENDERS).join(name)
    }

    /// The output folder to use without `-o`, and, if the scene was renamed, the old folder to move
    /// there.
    pub(in crate::pipeline) fn default_folder(&self) -> (PathBuf, Option<PathBuf>) {
        let name = self.folder.scene.to_string_lossy();
        let mut others: Vec<PathBuf> = Path::new(RENDERS)
            .read_dir()
            .into_iter()
            .flatten()
            .flatten()
            .map(|at| at.path())
            .collect();
        others.sort();
        // With more candidates than there are folders, at least one is free.
        let count = others.len() + 1;
        let mut choices: Vec<PathBuf> =
            default_folders(&name, located(&self.path), self.quality).take(count).collect();
        choices[0] = self.plain_folder();

        // Treat an unreadable record as ours, so that the command opens it and reports the error.
        let relation = |root: &Path| {
            self.relation(root).map_or(Some(Relation::Same), |found| found.map(|found| found.0))
        };
        if let Some(own) = choices.iter().find(|root| relation(root) == Some(Relation::Same)) {
            return (own.clone(), None);
        }
        // Adopt only folders with a default name, never one that the user chose with `-o`.
        others.retain(|root| {
            Owner::read(root).ok().flatten().is_some_and(|owner| {
                default_folders(&owner.name, owner.file(root), self.quality)
                    .take(count)
                    .any(|at| at == *root)
            })
        });
        let orphan = [Relation::Moved, Relation::Likely].into_iter().find_map(|wanted| {
            choices.iter().chain(&others).find(|root| relation(root) == Some(wanted))
        });
        let free = choices.iter().find(|root| match orphan {
            Some(_) => !root.exists(),
            None => relation(root).is_none(),
        });
        match (orphan, free) {
            (Some(orphan), Some(free)) if !choices.contains(orphan) => {
                (free.clone(), Some(orphan.clone()))
            }
            _ => (orphan.or(free).unwrap_or(&choices[0]).clone(), None),
        }
    }
}

/// Candidate folders in order: `smoke`, then `sh020-smoke` after the file's directory, then
/// `sh020-smoke-2` and so on.
fn default_folders(
    name: &str,
    file: Option<PathBuf>,
    quality: Quality,
) -> impl Iterator<Item = PathBuf> {
    let directory = file.as_ref().and_then(|file| file.parent()?.file_name());
    let longer = directory
        .map_or(name.into(), |directory| format!("{}-{name}", directory.to_string_lossy()));
    let names = [name.to_owned(), longer.clone()].into_iter();
    let names = names.chain((2..).map(move |count| format!("{longer}-{count}")));
    names.map(move |name| Path::new(RENDERS).join(name + quality.suffix()))
}

/// Whether the folder's first frame was rendered and developed with this scene's keys and files.
fn has_same_pictures(keys: &Keys, root: &Path) -> bool {
    let first = Receipt::rendered_frames(root).first().copied();
    first.is_some_and(|frame| {
        let is_same = |stage: &str, settings: Settings| {
            let recorded = Receipt::find(root, &format!("frames/{frame:04}.{stage}"));
            recorded.is_some_and(|receipt| receipt.settings.of_scene() == settings.of_scene())
        };
        is_same("render", keys.render(frame)) && is_same("develop", keys.develop(frame))
    })
}
