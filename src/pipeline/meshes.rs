//! Reading the meshes that a scene names.

use std::path::Path;

use crate::error::{Error, Result};
use crate::formats::mesh::{self, Format};
use crate::geom::Mesh;
use crate::scene::Scene;

impl Scene {
    /// `path` names the file in messages, and meshes lie beside it. Each edit is
    /// `key.path=TOML_VALUE`.
    pub fn parse(path: &Path, text: &str, edits: &[String]) -> Result<Self> {
        Self::with_meshes(path, text, edits, &|file| read(&path.with_file_name(file)))
    }
}

fn read(path: &Path) -> Result<Mesh> {
    let Some(format) = Format::of(path) else {
        let message = "this is not named as a mesh\n  help: use an .obj, .ply or .stl file";
        return Err(Error::input(message).at(path.display()));
    };
    let bytes = std::fs::read(path).map_err(|cause| Error::unreadable(path, &cause))?;
    mesh::read(format, &bytes).map_err(|error| error.at(path.display()))
}
