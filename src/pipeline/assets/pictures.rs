//! Reading the textures, the environment, the plates and the LUT that a scene names.

use std::path::PathBuf;

use super::{inputs, sequence};
use crate::develop::Plate;
use crate::error::{Error, Result};
use crate::formats::bitmap::{self, Decoded, Warning};
use crate::formats::cube;
use crate::optics::{ImageOptions, Lut};
use crate::pipeline::shot::Shot;
use crate::scene::develop::LutSpace;
use crate::scene::foreign::numbered;

const PLATE: [&str; 2] = ["develop", "plate"];

/// Decodes every image that the scene names and that is not loaded yet.
pub fn read_all(shot: &Shot) -> Result<()> {
    for (key, picture) in
        shot.scene.pictures.iter().filter(|(_, picture)| picture.bitmap.get().is_none())
    {
        let path = shot.beside(&picture.file);
        let decoded = inputs::with_bytes(&path, |bytes| bitmap::read(bytes, &picture.options));
        let key: Vec<&str> = key.iter().map(String::as_str).collect();
        let decoded = decoded.map_err(|error| error.at(shot.scene.document.place(&key)))?;
        for warning in &decoded.warnings {
            shot.scene.document.warn(&key, &format!("{}: {warning}", path.display()));
        }
        picture.bitmap.get_or_init(|| decoded.bitmap);
    }
    Ok(())
}

pub fn plate(shot: &Shot, frame: u32) -> Result<Option<Plate>> {
    Ok(read_plate(shot, frame)?
        .map(|(_, Decoded { bitmap, is_light, .. })| Plate { bitmap, is_light }))
}

/// Warns of keys that the LUT leaves unused, or that do not seem to suit it.
pub fn lut(shot: &Shot) -> Result<Option<Lut>> {
    let (develop, document) = (&shot.scene.develop, &shot.scene.document);
    let warn_if_stated = |key: &str, warning: &str| {
        if document.values.get("develop").is_some_and(|table| table.get(key).is_some()) {
            document.warn(&["develop", key], warning);
        }
    };
    let Some(file) = &develop.lut else {
        for key in ["lut_input", "lut_output"] {
            warn_if_stated(key, "there is no LUT\n  help: set develop.lut");
        }
        return Ok(None);
    };
    let lut = inputs::with_bytes(&shot.beside(file), cube::read);
    let lut = lut.map_err(|error| error.at(document.place(&["develop", "lut"])))?;
    let greatest = lut.first().map_or(1.0, |table| table.domain[1].max_element());
    match [develop.lut_input, develop.lut_output].map(|space| space == LutSpace::Display) {
        [true, false] => {
            let problem = "a LUT that takes the display's picture must give one\n  help: set develop.lut_input too";
            return Err(Error::input(problem).at(document.place(&["develop", "lut_output"])));
        }
        [false, true] => warn_if_stated(
            "view",
            "this is ignored: the LUT takes the place of the view\n  help: remove it, or set develop.lut_output if the LUT gives light",
        ),
        // Video range and the headroom of a grade end well below 2.
        [true, true] if greatest >= 2.0 => warn_if_stated(
            "lut",
            &format!(
                "it takes values up to {greatest}, but is given the display's, up to 1\n  help: if it expects light, set develop.lut_input"
            ),
        ),
        _ => {}
    }
    Ok(Some(lut))
}

/// Reads the plate of every frame, and warns once of each kind of problem.
pub fn check_plates(shot: &Shot) -> Result<()> {
    let (develop, document) = (&shot.scene.develop, &shot.scene.document);
    let stated = [
        ("plate_colour_space", develop.plate_colour_space.is_some()),
        ("plate_layer", develop.plate_layer.is_some()),
    ];
    for (key, _) in stated.iter().filter(|key| key.1 && develop.plate.is_none()) {
        document.warn(&["develop", key], "there is no plate\n  help: set develop.plate");
    }
    let mut frames: Vec<u32> = shot.frames.clone().collect();
    frames.dedup_by_key(|frame| plate_file(shot, *frame));
    // For each kind of warning: the first file that has it, and the number of further files.
    let mut kinds: Vec<(PathBuf, Warning, usize)> = Vec::new();
    for frame in frames {
        let Some((path, decoded)) = read_plate(shot, frame)? else { continue };
        for warning in decoded.warnings {
            match kinds.iter_mut().find(|kind| kind.1.help == warning.help && kind.0 != path) {
                Some(kind) => kind.2 += 1,
                None => kinds.push((path.clone(), warning, 0)),
            }
        }
    }
    for (path, warning, more) in kinds {
        document.warn(&PLATE, &format!("{}: {warning}", sequence::and_more(&path, more)));
    }
    Ok(())
}

fn plate_file(shot: &Shot, frame: u32) -> Option<PathBuf> {
    let pattern = shot.scene.develop.plate.as_ref()?;
    Some(shot.beside(&numbered(pattern, frame.into()).unwrap_or(pattern.clone())))
}

pub fn read_plate(shot: &Shot, frame: u32) -> Result<Option<(PathBuf, Decoded)>> {
    let develop = &shot.scene.develop;
    let Some((pattern, path)) = develop.plate.as_ref().zip(plate_file(shot, frame)) else {
        return Ok(None);
    };
    let options = ImageOptions {
        colour_space: develop.plate_colour_space,
        layer: develop.plate_layer.clone(),
    };
    let decoded = sequence::check_padding(&shot.beside(pattern), frame.into())
        .and_then(|()| inputs::with_bytes(&path, |bytes| bitmap::read(bytes, &options)));
    let decoded = decoded.map_err(|error| error.at(shot.scene.document.place(&PLATE)))?;
    Ok(Some((path, decoded)))
}
