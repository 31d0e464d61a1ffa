//! Finds a frame's files in the cache.

use std::path::PathBuf;

use super::inputs;
use crate::error::{Error, Result};
use crate::formats::ply;
use crate::frame::{self, Points, Surface};
use crate::pipeline::shot::Shot;
use crate::scene::liquid_look::LiquidLook;
use crate::store::Sequence;

pub fn read_points(shot: &Shot, name: &str, frame: u32) -> Result<Points> {
    let path = existing(shot, Sequence::Points(name), frame)?;
    inputs::with_bytes(&path, |bytes| ply::read(name, bytes))
}

/// The mesh of a liquid's cached particles, against the objects where the frame shows them.
pub fn liquid_surface(
    shot: &Shot,
    (name, look): (&str, &LiquidLook),
    frame: u32,
) -> Result<Surface> {
    let walls = look.walls(shot.scene.time.of_frame(frame));
    Ok(frame::liquid_surface(&read_points(shot, name, frame)?, &walls))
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
