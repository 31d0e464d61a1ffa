//! Reading whole files, unless they are too large to hold.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::{Error, Result};
use crate::pipeline::memory::{self, budget, bytes};

/// Size limit of a scene file in bytes, about 300,000 keyframes. Parsing takes fifty times as much
/// memory.
const LARGEST_SCENE: u64 = 16_000_000;

/// The scene may be a pipe, whose size is unknown until it has been read.
pub fn read_scene(path: &Path) -> Result<String> {
    let mut text = Vec::new();
    File::open(path)
        .and_then(|file| file.take(LARGEST_SCENE + 1).read_to_end(&mut text))
        .map_err(|cause| Error::unreadable(path, &cause))?;
    let refuse = |message: &str| Error::input(message).at(path.display());
    if text.len() as u64 > LARGEST_SCENE {
        return Err(refuse(&format!(
            "a scene may have {}\n  help: name the TOML file here, and meshes and volumes in it",
            bytes(LARGEST_SCENE as f64)
        )));
    }
    String::from_utf8(text)
        .map_err(|_| refuse("this is not UTF-8 text\n  help: save the scene as UTF-8"))
}

/// Reads a file that the scene names, such as a mesh or a volume, after checking its size.
pub fn read_input(path: &Path) -> Result<Vec<u8>> {
    admit_file(path)?;
    std::fs::read(path).map_err(|cause| Error::unreadable(path, &cause))
}

/// Refuses a file larger than half the memory limit: its decoded form is at least as large again.
pub fn admit_file(path: &Path) -> Result<()> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if !path.exists() && (name.contains("$F") || name.contains("%0")) {
        let message = "there is no such file\n  help: write a # for each digit of the frame, as in smoke.####.vdb";
        return Err(Error::input(message).at(path.display()));
    }
    let file = path.metadata().map_err(|cause| Error::unreadable(path, &cause))?;
    let budget = budget();
    let message = if !file.is_file() {
        "cannot read this, as it is not a file\n  help: check the path".into()
    } else if file.len() > budget / 2 {
        format!(
            "the file has {}, and with {} of memory the limit is half of that\n  help: make a coarser one, or use a larger machine",
            bytes(file.len() as f64),
            bytes(budget as f64)
        )
    } else {
        return Ok(());
    };
    Err(Error::input(message).at(path.display()))
}

/// Refuses a grid whose `decoded` bytes do not fit beside the memory in use, such as the frame's
/// other grids.
pub fn admit_grid(name: &str, decoded: u64) -> Result<()> {
    // Below this many bytes, querying memory use costs more than decoding the grid.
    const SMALL: u64 = 1 << 20;
    if decoded < SMALL {
        return Ok(());
    }
    let (held, budget) = (memory::in_use(), budget());
    if held + decoded <= budget {
        return Ok(());
    }
    let [decoded, held, budget] = [decoded, held, budget].map(|count| bytes(count as f64));
    Err(Error::input(format!(
        "grid `{name}` needs {decoded} of memory beside the {held} in use, and there is {budget}\n  help: make a coarser one, or use a larger machine"
    )))
}
