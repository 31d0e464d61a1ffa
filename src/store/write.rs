//! Writes that either finish or leave the old file: Blender renders a cut VDB without a word.

use std::fs::File;
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::error::{Error, Result};

/// Of temporary files. No other program's are named so.
const PREFIX: &str = ".flashpot-";
const SUFFIX: &str = ".part";

/// Lets `fill` write a hidden file beside `path`, then renames it.
pub fn write(path: &Path, fill: impl FnOnce(&mut BufWriter<&File>) -> Result<()>) -> Result<()> {
    persist(write_temporary(path, fill)?, path)
}

/// The first half of [`write`].
pub fn write_temporary(
    path: &Path,
    fill: impl FnOnce(&mut BufWriter<&File>) -> Result<()>,
) -> Result<NamedTempFile> {
    let attempt = || {
        let temporary = temporary(path.parent().unwrap_or(path)).map_err(Error::unwritable)?;
        let mut buffer = BufWriter::new(temporary.as_file());
        fill(&mut buffer)?;
        buffer.flush().map_err(Error::unwritable)?;
        drop(buffer);
        Ok(temporary)
    };
    attempt().map_err(|error: Error| error.at(path.display()))
}

pub fn persist(temporary: NamedTempFile, path: &Path) -> Result<()> {
    let persisted = temporary.persist(path);
    persisted.map(drop).map_err(|failed| Error::unwritable(failed.error).at(path.display()))
}

/// Moves a file, also to another disk, to which `cache/` may be a link.
pub fn relocate(from: &Path, to: &Path) -> Result<()> {
    let moved = std::fs::create_dir_all(to.parent().unwrap_or(to));
    match moved.and_then(|()| std::fs::rename(from, to)) {
        Err(cause) if cause.kind() == ErrorKind::CrossesDevices => {
            write(to, |file| copy(from, file)).and_then(|()| remove(from))
        }
        moved => moved.map_err(|cause| Error::unwritable(cause).at(to.display())),
    }
}

pub fn copy(from: &Path, to: &mut BufWriter<&File>) -> Result<()> {
    let mut source = File::open(from).map_err(|cause| Error::unreadable(from, &cause))?;
    io::copy(&mut source, to).map(drop).map_err(Error::unwritable)
}

/// Makes a directory and proves that it takes files.
pub fn prepare(directory: &Path) -> Result<()> {
    std::fs::create_dir_all(directory)
        .and_then(|()| temporary(directory).map(drop))
        .map_err(|cause| Error::unwritable(cause).at(directory.display()))
}

/// A file that is gone already is no failure.
pub fn remove(path: &Path) -> Result<()> {
    match std::fs::remove_file(path) {
        Err(cause) if cause.kind() != ErrorKind::NotFound => {
            Err(Error::unwritable(cause).at(path.display()))
        }
        _ => Ok(()),
    }
}

/// Removes the temporary files of dead processes, down to `depth` directories further in.
pub fn tidy(directory: &Path, depth: u32) {
    for entry in directory.read_dir().into_iter().flatten().flatten() {
        let (name, path) = (entry.file_name(), entry.path());
        if depth > 0 && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            tidy(&path, depth - 1);
        } else if name
            .to_str()
            .is_some_and(|name| name.starts_with(PREFIX) && name.ends_with(SUFFIX))
            && let Ok(file) = File::options().write(true).open(&path)
            && file.try_lock().is_ok()
        {
            remove(&path).ok();
        }
    }
}

/// Opened like any other new file, so the umask sets its permissions. The crate's own are 0600.
/// Its lock tells [`tidy`] that it is in use.
fn temporary(directory: &Path) -> io::Result<NamedTempFile> {
    loop {
        let mut builder = tempfile::Builder::new();
        let file = builder
            .prefix(PREFIX)
            .suffix(SUFFIX)
            .make_in(directory, |path| File::create_new(path))?;
        // Another process may have tidied it away before it was locked.
        if file.as_file().lock().is_err() || file.path().exists() {
            return Ok(file);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_keeps_the_old_file_and_leaves_nothing_else() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("frame");
        write(&path, |file| file.write_all(b"old").map_err(Error::unwritable)).unwrap();
        let failed = write(&path, |file| {
            file.write_all(&[0; 100_000]).unwrap();
            Err(Error::failure("stopped"))
        });
        assert_eq!(failed.unwrap_err().to_string(), format!("{}: stopped", path.display()));
        assert_eq!(std::fs::read(&path).unwrap(), b"old");
        assert_eq!(directory.path().read_dir().unwrap().count(), 1);
    }

    #[test]
    fn tidying_takes_only_our_own_abandoned_files() {
        let directory = tempfile::tempdir().unwrap();
        let [abandoned, theirs, frame] =
            [".flashpot-x.part", ".download.part", "frame"].map(|name| directory.path().join(name));
        [&abandoned, &theirs].iter().for_each(|path| std::fs::write(path, "").unwrap());
        let tidy_meanwhile = |_: &mut BufWriter<&File>| {
            tidy(directory.path(), 0);
            Ok(())
        };
        write(&frame, tidy_meanwhile).unwrap();
        assert_eq!([abandoned, theirs, frame].map(|path| path.exists()), [false, true, true]);
    }

    #[test]
    fn permissions_are_those_of_any_new_file() {
        let directory = tempfile::tempdir().unwrap();
        let [ours, plain] = ["ours", "plain"].map(|name| directory.path().join(name));
        write(&ours, |_| Ok(())).unwrap();
        std::fs::write(&plain, "").unwrap();
        assert_eq!(ours.metadata().unwrap().permissions(), plain.metadata().unwrap().permissions());
    }
}
