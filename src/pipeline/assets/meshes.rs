//! Reading the meshes and the sounding that a scene names.

use std::path::Path;

use super::inputs;
use crate::error::{Error, Result};
use crate::formats::mesh::{self, Format};
use crate::formats::sounding;
use crate::scene::Scene;
use crate::scene::shape::MeshFile;

impl Scene {
    /// `path` names the file in messages, and other files lie beside it. Each edit is
    /// `key.path=TOML_VALUE`.
    pub fn parse(path: &Path, text: &str, edits: &[String]) -> Result<Self> {
        let mut scene =
            Self::with_meshes(path, text, edits, &|file| read_mesh(&path.with_file_name(file)))?;
        let key = ["air", "sounding"];
        if let Some(setup) =
            scene.simulation.as_mut().and_then(|simulation| simulation.balloons.as_mut())
            && let Some(file) = &setup.air.sounding
        {
            let read = inputs::with_bytes(&path.with_file_name(file), |bytes| {
                sounding::read(bytes, setup.air.altitude)
            });
            let read = read.map_err(|error| error.at(scene.document.place(&key)))?;
            for warning in read.warnings {
                scene.document.warn(&key, &format!("{}: {warning}", file.display()));
            }
            scene.sounding_note = Some(format!("{}: {}", file.display(), read.note));
            setup.sounding = read.sounding;
        } else if scene.simulation.as_ref().is_some_and(|all| all.air.sounding.is_some()) {
            let warning = "only balloons feel a sounding, and there is none\n  help: set air.temperature and air.wind instead";
            scene.document.warn(&key, warning);
        }
        Ok(scene)
    }
}

fn read_mesh(path: &Path) -> Result<MeshFile> {
    let Some(format) = Format::of(path) else {
        let message = "this is not named as a mesh\n  help: use an .obj, .ply or .stl file";
        return Err(Error::input(message).at(path.display()));
    };
    inputs::with_bytes(path, |bytes| mesh::read(format, bytes))
}
