//! Reading the textures and the environment that a scene names.

use super::{Shot, inputs};
use crate::error::Result;
use crate::formats::bitmap;

/// Gives each its pixels, unless it has them already.
pub fn read_all(shot: &Shot) -> Result<()> {
    for (key, picture) in
        shot.scene.pictures.iter().filter(|(_, picture)| picture.bitmap.get().is_none())
    {
        let bitmap = inputs::with_bytes(&shot.beside(&picture.file), bitmap::read);
        let key: Vec<&str> = key.iter().map(String::as_str).collect();
        let bitmap = bitmap.map_err(|error| error.at(shot.scene.document.place(&key)))?;
        picture.bitmap.get_or_init(|| bitmap);
    }
    Ok(())
}
