//! Reading the textures and the environment that a scene names.

use super::Shot;
use crate::error::{Error, Result};
use crate::formats::bitmap;

/// Gives each its pixels, unless it has them already.
pub fn read_all(shot: &Shot) -> Result<()> {
    for (key, picture) in
        shot.scene.pictures.iter().filter(|(_, picture)| picture.bitmap.get().is_none())
    {
        let path = shot.beside(&picture.file);
        let bytes = std::fs::read(&path).map_err(|cause| Error::unreadable(&path, &cause));
        let bitmap =
            bytes.and_then(|bytes| bitmap::read(&bytes).map_err(|error| error.at(path.display())));
        let key: Vec<&str> = key.iter().map(String::as_str).collect();
        let bitmap = bitmap.map_err(|error| error.at(shot.scene.document.place(&key)))?;
        picture.bitmap.get_or_init(|| bitmap);
    }
    Ok(())
}
