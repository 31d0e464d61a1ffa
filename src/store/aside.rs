//! `previous/`: archived work and files, which messages call "set aside".
//!
//! Each directory in it is one archive, laid out as an output folder, with records of what it
//! holds.

use std::path::{Path, PathBuf};

use super::receipt::Receipt;
use super::stamp::{Stamp, is_taken};
use super::{Bake, BakeKind, Settings, digest, write};
use crate::error::Result;

pub const PREVIOUS: &str = "previous";

/// The archives of a folder, sorted. They may include a folder of the user's that has no records,
/// but not an output folder that was made or copied there.
pub fn archives(root: &Path) -> Vec<PathBuf> {
    let entries = root.join(PREVIOUS).read_dir().into_iter().flatten().flatten();
    let mut archives: Vec<PathBuf> = entries
        .map(|entry| entry.path())
        .filter(|path| path.is_dir() && !is_output_folder(path))
        .collect();
    archives.sort();
    archives
}

fn is_output_folder(path: &Path) -> bool {
    ["state/scene", "state/files"].iter().any(|name| path.join(name).exists())
}

/// The first of `label`, `label-2` and so on that has room.
pub fn free_archive(root: &Path, label: &str, has_room: impl Fn(&Path) -> bool) -> PathBuf {
    let names = [label.to_owned()].into_iter().chain((2..).map(|count| format!("{label}-{count}")));
    let mut archives = names.map(|name| root.join(PREVIOUS).join(name));
    archives
        .find(|archive| !is_output_folder(archive) && has_room(archive))
        .expect("the names never end")
}

/// Moves a file to an archive, under `name`, and returns its new path.
pub fn archive_file(
    root: &Path,
    label: &str,
    (path, name): (&Path, &str),
    stamp: Option<Stamp>,
) -> Result<PathBuf> {
    let archive = free_archive(root, label, |archive| !is_taken(&archive.join(name)));
    if let Some(stamp) = stamp {
        let receipt = Receipt { settings: Settings::default(), files: vec![stamp] };
        write::prepare(&archive.join("state"))?;
        receipt.write(&archive, &digest([name]))?;
    }
    write::relocate(path, &archive.join(name)).map(|()| archive.join(name))
}

/// At any depth, without following links.
pub fn files_under(directory: &Path) -> Vec<PathBuf> {
    let entries = directory.read_dir().into_iter().flatten().flatten();
    let files = entries.flat_map(|entry| match entry.file_type().is_ok_and(|kind| kind.is_dir()) {
        true => files_under(&entry.path()),
        false => vec![entry.path()],
    });
    files.collect()
}

pub fn bytes_under(directory: &Path) -> u64 {
    let files = files_under(directory);
    files.iter().filter_map(|file| file.symlink_metadata().ok()).map(|found| found.len()).sum()
}

/// Deletes the files that an archive's records list, unless they have changed since.
pub fn clear(archive: &Path) -> Result<()> {
    for kind in BakeKind::ALL {
        Bake::read(archive, kind)?.iter().try_for_each(Bake::delete)?;
    }
    for (name, receipt) in Receipt::all(archive) {
        let intact = receipt.files.iter().filter(|stamp| stamp.is_intact(archive, None));
        intact.into_iter().try_for_each(|stamp| write::remove(&archive.join(&stamp.name)))?;
        write::remove(&archive.join("state").join(name))?;
        receipt.files.iter().for_each(|stamp| prune(archive, &stamp.name));
    }
    prune(archive, "state/frames/");
    Ok(())
}

/// Removes the directories that held a file of an archive, up to `previous/`, if they are empty.
pub fn prune(archive: &Path, name: &str) {
    let inner = Path::new(name).ancestors().skip(usize::from(!name.ends_with('/')));
    let inner = inner.filter(|part| !part.as_os_str().is_empty()).map(|part| archive.join(part));
    for directory in inner.chain(archive.ancestors().take(2).map(PathBuf::from)) {
        std::fs::remove_dir(directory).ok();
    }
}
