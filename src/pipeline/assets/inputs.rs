//! Reading the VDB files that a scene names, and refusing what no stage can use.

use std::path::Path;

use rayon::prelude::*;

use super::files;
use crate::error::{Error, Result};
use crate::formats::vdb::{Archive, Entry};
use crate::frame::{Grid, kelvin_per_unit};
use crate::scene::advice;

/// Runs `read` on the file's list of grids, and puts the path in front of any error.
pub fn with_archive<T>(path: &Path, read: impl FnOnce(&Archive) -> Result<T>) -> Result<T> {
    with_bytes(path, |bytes| read(&Archive::parse(bytes)?))
}

/// Runs `read` on the file's bytes, and puts the path in front of any error.
pub fn with_bytes<T>(path: &Path, read: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    let bytes = files::read_input(path)?;
    read(&bytes).map_err(|error| error.at(path.display()))
}

/// The first grid of that name.
pub fn find<'a>(archive: &'a Archive<'a>, name: &str) -> Result<&'a Entry<'a>> {
    archive.entries.iter().find(|entry| entry.name == name).ok_or_else(|| {
        let names: Vec<&str> = archive.entries.iter().map(|entry| entry.name.as_str()).collect();
        no_grid(name, &names)
    })
}

pub fn no_grid(name: &str, names: &[&str]) -> Error {
    Error::input(format!("there is no grid `{name}`\n  help: {}", advice::suggest(name, names)))
}

/// Decodes a grid, and refuses a wrong channel count, NaN or infinity. A temperature that Flashpot
/// stored scaled is returned in kelvin.
pub fn decode(entry: &Entry, channels: usize) -> Result<Grid> {
    let mut grid = entry.decode_if(|bytes| files::admit_grid(&entry.name, bytes))?;
    if grid.channels.len() != channels {
        return Err(Error::input(format!(
            "grid `{}` holds {} values\n  help: use a grid of {}",
            grid.name,
            entry.value_type,
            if channels == 1 { "single numbers" } else { "vectors" }
        )));
    }
    // Without an early exit the scan vectorises.
    let finite = |values: &[f32]| values.iter().fold(true, |all, value| all & value.is_finite());
    if !(grid.channels.par_iter().flatten().all(|block| finite(&block.0))
        && grid.tiles.iter().all(|tile| finite(&tile.value))
        && finite(&grid.background))
    {
        return Err(Error::input(format!(
            "grid `{}` holds NaN or infinity\n  help: repair it in the program that made it",
            grid.name
        )));
    }
    let kelvin = kelvin_per_unit(&grid.metadata);
    if kelvin != 1.0 {
        grid.map_values(|value| value * kelvin);
    }
    Ok(grid)
}
