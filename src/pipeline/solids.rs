//! Reading or making each solid's mesh before any long work.

use std::path::Path;

use super::Shot;
use super::limits::read_input as bytes;
use crate::error::{Error, Result};
use crate::formats::tets;
use crate::geom::Tets;
use crate::scene::solid::Solid;
use crate::sim::solid::{Model, mesher};

/// In the order of their names.
pub fn models(shot: &Shot) -> Result<Vec<Model>> {
    let document = &shot.scene.document;
    let solids = shot.scene.simulation.iter().flat_map(|simulation| &simulation.solids);
    let model = |(name, solid): (&String, &Solid)| {
        let (key, tets) = match &solid.mesh {
            Some(file) => {
                ("mesh", read(&shot.beside(file)).map(|tets| tets.scaled(solid.scale.factors())))
            }
            None => ("element_size", mesher::fill(solid)),
        };
        let tets = tets.map_err(|error| error.at(document.place(&["solid", name, key])))?;
        Model::new(name, solid, tets, document)
    };
    solids.map(model).collect()
}

fn read(path: &Path) -> Result<Tets> {
    let extension = path.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    match extension.as_str() {
        "msh" | "msh2" | "msh4" => tets::read_gmsh(&bytes(path)?),
        "inp" => tets::read_abaqus(&bytes(path)?),
        "node" => tets::read_tetgen(&bytes(path)?, &bytes(&path.with_extension("ele"))?),
        "ele" => tets::read_tetgen(&bytes(&path.with_extension("node"))?, &bytes(path)?),
        _ => Err(Error::input(
            "this is not named as a mesh of tetrahedra\n  help: use a .msh, .inp, .node or .ele file; to fill a surface, write shape.mesh = { file = ... }",
        )),
    }
    .map_err(|error| error.at(path.display()))
}
