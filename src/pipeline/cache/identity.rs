//! Whether an output folder is this scene's, and which default folder is.
//!
//! A scene is its file. One that is gone from its path is known again by its keys.

use std::path::{Path, PathBuf};

use super::keys::Keys;
use crate::error::Result;
use crate::pipeline::shot::Shot;
use crate::scene::Quality;
use crate::store::owner::{Owner, located, path_from};
use crate::store::{Bake, Receipt, Settings};

const RENDERS: &str = "renders";

/// What a scene is to the one that filled a folder. The later, the closer.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Relation {
    Other,
    /// That file is gone, and this one has other keys, but its name or its wedge.
    Namesake,
    /// That file is gone, and this one has its simulation: it was probably moved and edited.
    Likely,
    /// That file is still there, with the same keys and inputs.
    Copy,
    /// Moved or renamed.
    Moved,
    Same,
}

impl Shot {
    /// `None` for a folder that no scene has filled.
    pub(in crate::pipeline) fn relation(&self, root: &Path) -> Result<Option<(Relation, Owner)>> {
        Ok(Owner::read(root)?.map(|owner| (self.relation_to(&owner, root), owner)))
    }

    fn relation_to(&self, owner: &Owner, root: &Path) -> Relation {
        let is_namesake = owner.name == self.folder.scene.to_string_lossy();
        let ours = located(&self.path);
        let theirs = match &owner.source {
            Some(_) => owner.file(root),
            // Only its name is on record.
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
        let simulation = Bake::read(root).ok().flatten().map(|bake| bake.settings.of_scene());
        // A simulation alone is too little to go by where both the name and the directory differ.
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

    /// The first choice of a default folder. A name that is not UTF-8 is kept as it is.
    pub(in crate::pipeline) fn plain_folder(&self) -> PathBuf {
        let mut name = self.folder.scene.clone();
        name.push(self.quality.suffix());
        Path::new(RENDERS).join(name)
    }

    /// The folder that the scene fills without `-o`, and another that holds its work under a name that
    /// it had before.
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
        // At least one of these is not there yet.
        let count = others.len() + 1;
        let mut choices: Vec<PathBuf> =
            default_folders(&name, located(&self.path), self.quality).take(count).collect();
        choices[0] = self.plain_folder();

        // A record that cannot be read is reported by the command.
        let relation = |root: &Path| {
            self.relation(root).map_or(Some(Relation::Same), |found| found.map(|found| found.0))
        };
        if let Some(own) = choices.iter().find(|root| relation(root) == Some(Relation::Same)) {
            return (own.clone(), None);
        }
        // A folder that the user named with -o is never taken.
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

/// `smoke`, then `sh020-smoke` after the file's directory, then `sh020-smoke-2` and so on.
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
