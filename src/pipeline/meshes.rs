//! Reading the meshes and the sounding that a scene names.

use std::path::Path;

use super::inputs;
use crate::error::{Error, Result};
use crate::formats::mesh::{self, Format};
use crate::formats::sounding;
use crate::geom::Mesh;
use crate::scene::Scene;

impl Scene {
    /// `path` names the file in messages, and other files lie beside it. Each edit is
    /// `key.path=TOML_VALUE`.
    pub fn parse(path: &Path, text: &str, edits: &[String]) -> Result<Self> {
        let mut scene =
            Self::with_meshes(path, text, edits, &|file| read_mesh(&path.with_file_name(file)))?;
        if let Some(setup) =
            scene.simulation.as_mut().and_then(|simulation| simulation.balloons.as_mut())
            && let Some(file) = &setup.air.sounding
        {
            let read = inputs::with_bytes(&path.with_file_name(file), |bytes| {
                sounding::read(bytes, setup.air.altitude)
            });
            setup.sounding =
                read.map_err(|error| error.at(scene.document.place(&["air", "sounding"])))?;
        }
        Ok(scene)
    }
}

fn read_mesh(path: &Path) -> Result<Mesh> {
    let Some(format) = Format::of(path) else {
        let message = "this is not named as a mesh\n  help: use an .obj, .ply or .stl file";
        return Err(Error::input(message).at(path.display()));
    };
    inputs::with_bytes(path, |bytes| mesh::read(format, bytes))
}
