//! Commented scenes to start from, which need no other file.

use std::fs::File;
use std::io::{ErrorKind, Write};
use std::path::Path;

use crate::error::{Error, Result};
use crate::scene::advice;

macro_rules! presets {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("presets/", $name, ".toml")))),*]
    };
}

/// The name and the text of a starter scene for each system. Its first line says what it shows.
pub const PRESETS: &[(&str, &str)] = presets![
    "smoke",
    "fire",
    "fireball",
    "candle",
    "explosion",
    "dust",
    "flamethrower",
    "liquid",
    "solid",
    "balloon",
    "photons"
];

/// Writes one of [`PRESETS`] to a file that does not exist yet.
pub fn new_scene(preset: &str, path: &Path) -> Result<()> {
    let Some((_, text)) = PRESETS.iter().find(|(name, _)| *name == preset) else {
        let names: Vec<&str> = PRESETS.iter().map(|(name, _)| *name).collect();
        let help = advice::suggest(preset, &names);
        return Err(Error::input(format!("there is no preset `{preset}`\n  help: {help}")));
    };
    let attempt = || {
        std::fs::create_dir_all(path.parent().unwrap_or(path)).map_err(Error::unwritable)?;
        let mut file = File::create_new(path).map_err(|cause| match cause.kind() {
            ErrorKind::AlreadyExists => {
                Error::input("this file exists\n  help: choose another name with -o")
            }
            _ => Error::unwritable(cause),
        })?;
        file.write_all(text.as_bytes()).map_err(|cause| {
            // Remove the partial file, or the next try would refuse to overwrite it.
            std::fs::remove_file(path).ok();
            Error::unwritable(cause)
        })
    };
    attempt().map_err(|error| error.at(path.display()))
}
