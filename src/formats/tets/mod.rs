//! Tetrahedral meshes from Gmsh, TetGen, Abaqus and CalculiX.

mod abaqus;
mod files;
mod gmsh;
#[cfg(test)]
pub(super) mod tests;
mod tetgen;

use std::collections::{BTreeMap, HashMap};

use glam::DVec3;

use crate::error::{Error, Result};
use crate::geom::{EDGES, Tets};
use files::Open;
pub use files::{files_of, read};
#[cfg(test)]
pub(super) use {
    abaqus::read as read_abaqus, gmsh::read as read_gmsh, tetgen::read as read_tetgen,
};

/// Volume over the cube of the longest edge. A regular tetrahedron has 0.12.
const FLAT: f64 = 1e-10;
/// The numbers in a deck's nth instance are raised by n times this.
const INSTANCE: u64 = 1 << 32;

/// A mesh under the file's own numbers, which may have gaps and come in any order.
#[derive(Default)]
struct Listing {
    nodes: Vec<(u64, DVec3)>,
    /// Each element's number, and how many of `members` are its own.
    elements: Vec<(u64, usize)>,
    members: Vec<u64>,
    groups: BTreeMap<String, Vec<u64>>,
    instances: Vec<String>,
}

fn refuse(problem: impl std::fmt::Display, help: &str) -> Error {
    Error::input(format!("{problem}\n  help: {help}"))
}

fn not_tetrahedra(kind: impl std::fmt::Display) -> Error {
    refuse(
        format!("the mesh has volume elements of type {kind}"),
        "mesh it with only tetrahedra of 4 or 10 nodes",
    )
}

/// The lines of a text, each with its number. Only names and comments can hold other than ASCII.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim))
}

fn parse<T: std::str::FromStr>(word: Option<&str>, what: &str) -> Result<T> {
    word.and_then(|word| word.parse().ok()).ok_or_else(|| {
        let found = word.map_or("nothing".into(), |word| format!("`{word:.40}`"));
        refuse(format!("expected {what}, and found {found}"), "export the mesh again")
    })
}

impl Listing {
    fn add_element(&mut self, number: u64, nodes: &[u64]) {
        self.elements.push((number, nodes.len()));
        self.members.extend(nodes);
    }

    fn finish(mut self) -> Result<Tets> {
        let instances = std::mem::take(&mut self.instances);
        let label =
            |number: u64| match instances.get(((number / INSTANCE) as usize).wrapping_sub(1)) {
                Some(instance) => format!("{instance}.{}", number % INSTANCE),
                None => number.to_string(),
            };
        let Some(&(_, width)) = self.elements.first() else {
            let help = "mesh the volume, as with `gmsh -3`, and put it in a physical group if there are any; for a surface use shape.mesh";
            return Err(refuse("the mesh has no tetrahedra", help));
        };
        if let Some((number, other)) = self.elements.iter().find(|element| element.1 != width) {
            let problem =
                format!("element {} has {other} nodes, and the first has {width}", label(*number));
            return Err(refuse(problem, "give all the elements one order"));
        }
        let mut places = HashMap::with_capacity(self.nodes.len());
        for (place, (number, position)) in (0u32..).zip(&self.nodes) {
            if !position.abs().cmplt(DVec3::splat(1e15)).all() {
                return Err(refuse(
                    format!("node {} is at {position}", label(*number)),
                    "use finite numbers",
                ));
            }
            if places.insert(*number, place).is_some() {
                let help = "give each node its own number";
                return Err(refuse(format!("node {} is listed twice", label(*number)), help));
            }
        }
        let members = self.members.iter().enumerate().map(|(index, node)| {
            places.get(node).copied().ok_or_else(|| {
                let [element, node] = [self.elements[index / width].0, *node].map(label);
                let problem = format!("element {element} has node {node}, which is missing");
                refuse(problem, "list the node, or export the mesh again")
            })
        });
        let known = |nodes: Vec<u64>| nodes.iter().filter_map(|n| places.get(n)).copied().collect();
        let mut tets = Tets {
            nodes: self.nodes.iter().map(|node| node.1).collect(),
            width,
            members: members.collect::<Result<_>>()?,
            groups: self.groups.into_iter().map(|(name, nodes)| (name, known(nodes))).collect(),
        };
        for (element, (number, _)) in self.elements.iter().enumerate() {
            let (corners, volume) = (tets.corners(element), tets.corner_volume(element));
            let longest = EDGES.map(|[a, b]| corners[a].distance(corners[b]));
            let longest = longest.into_iter().fold(0.0, f64::max);
            if volume.abs() <= FLAT * longest * longest * longest {
                let problem =
                    format!("element {} is flat: its corners lie in one plane", label(*number));
                return Err(refuse(problem, "remove it, or mesh the volume again"));
            }
            if volume < 0.0 {
                tets.flip(element);
            }
        }
        if let Some([first, second]) =
            tets.overlap().map(|pair| pair.map(|e| label(self.elements[e].0)))
        {
            let problem = format!("element {first} and element {second} overlap");
            return Err(refuse(problem, "one is doubled or inside out: mesh the volume again"));
        }
        Ok(tets.without_loose_nodes())
    }
}
