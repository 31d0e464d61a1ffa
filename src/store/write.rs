//! Writes that either finish or leave the old file: Blender renders a cut VDB without a word.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use crate::error::{Error, Result};

/// Lets `fill` write a hidden file beside `path`, then renames it.
pub fn write(path: &Path, fill: impl FnOnce(&mut BufWriter<&File>) -> Result<()>) -> Result<()> {
    let attempt = || {
        let temporary = temporary(path.parent().unwrap_or(path)).map_err(Error::unwritable)?;
        let mut buffer = BufWriter::new(temporary.as_file());
        fill(&mut buffer)?;
        buffer.flush().map_err(Error::unwritable)?;
        drop(buffer);
        temporary.persist(path).map(drop).map_err(|failed| Error::unwritable(failed.error))
    };
    attempt().map_err(|error| error.at(path.display()))
}

/// Makes a directory and proves that it takes files.
pub fn prepare(directory: &Path) -> Result<()> {
    std::fs::create_dir_all(directory)
        .and_then(|()| temporary(directory).map(drop))
        .map_err(|cause| Error::unwritable(cause).at(directory.display()))
}

/// Opened like any other new file, so the umask sets its permissions. The crate's own are 0600.
fn temporary(directory: &Path) -> io::Result<NamedTempFile> {
    tempfile::Builder::new()
        .prefix(".")
        .suffix(".part")
        .make_in(directory, |path| File::create_new(path))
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
    fn permissions_are_those_of_any_new_file() {
        let directory = tempfile::tempdir().unwrap();
        let [ours, plain] = ["ours", "plain"].map(|name| directory.path().join(name));
        write(&ours, |_| Ok(())).unwrap();
        std::fs::write(&plain, "").unwrap();
        assert_eq!(ours.metadata().unwrap().permissions(), plain.metadata().unwrap().permissions());
    }
}
