//! Finds a frame's files in the cache.

use std::path::PathBuf;

use super::inputs;
use crate::error::{Error, Result};
use crate::formats::ply;
use crate::frame::Points;
use crate::pipeline::shot::Shot;
use crate::store::Sequence;

pub fn read_points(shot: &Shot, name: &str, frame: u32) -> Result<Points> {
    let path = existing(shot, Sequence::Points(name), frame)?;
    inputs::with_bytes(&path, |bytes| ply::read(name, bytes))
}

pub fn existing(shot: &Shot, sequence: Sequence, frame: u32) -> Result<PathBuf> {
    let path = shot.shown_file(sequence, frame);
    if !path.exists() {
        return Err(Error::input(format!(
            "frame {frame} is not in the cache\n  help: run `flashpot simulate` first, with the same -o and --quality, or use `flashpot run`"
        ))
        .at(path.display()));
    }
    Ok(path)
}
