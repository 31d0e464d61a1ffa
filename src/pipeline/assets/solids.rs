//! Reading or making each solid's mesh before any long work.

use std::path::Path;

use super::files::read_input;
use crate::error::Result;
use crate::formats::tets;
use crate::geom::{Tets, survey};
use crate::pipeline::shot::Shot;
use crate::scene::solid::Solid;
use crate::scene::survey::anchor;
use crate::scene::value::Whole;
use crate::sim::solid::{Model, mesher};
use crate::store::DefaultOrder;

/// The finite-element model of each solid, sorted by name.
pub fn models(shot: &Shot, default: DefaultOrder) -> Result<Vec<Model>> {
    let document = &shot.scene.document;
    let solids = shot.scene.simulation.iter().flat_map(|simulation| &simulation.solids);
    let model = |(name, solid): (&String, &Solid)| {
        let mut solid = solid.clone();
        let is_kept = solid.order.is_none() && default == DefaultOrder::Linear;
        if is_kept {
            solid.order = Some(Whole(1));
        }
        let (key, tets) = match solid.mesh.clone() {
            Some(file) => ("mesh", read(shot, name, &mut solid, &file)),
            None => ("element_size", mesher::fill(&solid)),
        };
        let tets = tets.map_err(|error| error.at(document.place(&["solid", name, key])))?;
        if is_kept && tets.width == 10 {
            solid.order = Some(Whole(2));
        }
        Model::new(name, &solid, tets, document)
    };
    solids.map(model).collect()
}

/// Reads a tetrahedral mesh into the solid's local frame. Survey coordinates may move that frame's
/// origin.
fn read(shot: &Shot, name: &str, solid: &mut Solid, file: &Path) -> Result<Tets> {
    let (tets, unread) = tets::read(&shot.beside(file), &read_input)?;
    let unjoined = tets.unjoined().map(|place| {
        format!(
            "volumes touch at {place:.4} without sharing nodes, so they are not joined there\n  help: if they are one body, merge them before meshing, as with Gmsh's BooleanFragments, or merge their nodes"
        )
    });
    let mut tets = tets.scaled(solid.scale.factors());
    // If the solid has an embedded surface, that has fixed the origin already.
    if solid.rider().is_none() && survey::is_nearer_to(anchor(&solid.pose()), tets.bounds()) {
        solid.rebase();
    }
    tets.nodes.iter_mut().for_each(|node| *node -= solid.origin);

    let pose = solid.pose();
    let volume: f64 = (0..tets.len()).map(|element| tets.corner_volume(element)).sum();
    let placed = survey::bounds(tets.nodes.iter().map(|&node| pose.world_point(node)));
    let far = survey::too_far(placed, libm::cbrt(volume / tets.len() as f64));
    for warning in [unread, unjoined, far].into_iter().flatten() {
        let warning = format!("{}: {warning}", file.display());
        shot.scene.document.warn(&["solid", name, "mesh"], &warning);
    }
    Ok(tets)
}
