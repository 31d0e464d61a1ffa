//! Which scene file a folder was filled from.

use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::sealed;
use super::stamp::name_in;
use crate::error::Result;

const NAME: &str = "state/scene";
const SOURCE: &str = "state/source";

#[derive(Clone, PartialEq)]
pub struct Owner {
    /// The file's name without its extension.
    pub name: String,
    /// Flashpot 0.1 recorded none.
    pub source: Option<Source>,
}

#[derive(Clone, Deserialize, PartialEq, Serialize)]
pub struct Source {
    /// From the folder, so that the two can be moved together. A pipe has none.
    pub path: Option<String>,
    /// Of the file's keys and values, by which it is known again under another path.
    pub digest: String,
}

impl Owner {
    pub fn read(root: &Path) -> Result<Option<Self>> {
        let source: Option<Source> = sealed::read_record(&root.join(SOURCE))?.whole();
        let stem =
            || Some(Path::new(source.as_ref()?.path.as_ref()?).file_stem()?.to_str()?.into());
        let name = sealed::read_record(&root.join(NAME))?.whole().or_else(stem);
        Ok(name.map(|name| Self { name, source }))
    }

    /// Writes the records that differ.
    pub fn write(&self, root: &Path) -> Result<()> {
        fn update<T>(path: &Path, value: &T) -> Result<()>
        where
            T: Serialize + serde::de::DeserializeOwned + PartialEq,
        {
            let stored = sealed::read_record::<T>(path).ok().and_then(sealed::Found::whole);
            if stored.as_ref() == Some(value) {
                Ok(())
            } else {
                sealed::write_record(path, false, value)
            }
        }
        update(&root.join(NAME), &self.name)?;
        update(&root.join(SOURCE), &self.source)
    }

    /// Where the scene file was, whether or not it still is.
    pub fn file(&self, root: &Path) -> Option<PathBuf> {
        let mut file = root.canonicalize().ok()?;
        for part in Path::new(self.source.as_ref()?.path.as_ref()?).components() {
            if part == Component::ParentDir {
                file.pop();
            } else {
                file.push(part);
            }
        }
        Some(located(&file).unwrap_or(file))
    }
}

/// The one spelling of a file's path. A link to a scene stays, as its inputs lie beside the link.
pub fn located(file: &Path) -> Option<PathBuf> {
    let whole = std::path::absolute(file).ok().filter(|file| file.is_file())?;
    Some(whole.parent()?.canonicalize().ok()?.join(whole.file_name()?))
}

/// The way from a folder that exists to a file.
pub fn path_from(root: &Path, file: &Path) -> Option<String> {
    let (root, file) = (root.canonicalize().ok()?, located(file)?);
    // On Windows two drives have no folder in common.
    let common = root.ancestors().enumerate().find(|(_, folder)| file.starts_with(folder));
    Some(common.map_or(file.to_string_lossy().into(), |(ups, folder)| {
        "../".repeat(ups) + &name_in(folder, &file)
    }))
}
