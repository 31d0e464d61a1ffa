//! The connectivity of a solid's boundary triangles, which does not change as it deforms.

use glam::DVec3;

use super::model::Model;
use super::skin::Skin;
use crate::geom::Tets;

/// The cosine between two faces' normals below which their edge is sharp: 30°.
const SHARP: f64 = 0.866;

pub struct SurfaceTopology {
    /// Anticlockwise from outside. A quadratic face gives four.
    pub triangles: Vec<[u32; 3]>,
    /// Each triangle's element.
    pub elements: Vec<u32>,
    /// The triangle across the edge from each corner to the next.
    pub neighbours: Vec<[u32; 3]>,
    /// Sharp outer edges, each as a triangle and the corner that it starts from.
    pub creases: Vec<(u32, usize)>,
    pub probes: Vec<Probe>,
    /// The side of a typical face of an element, in metres.
    pub size: f64,
}

/// A collision sample on the visible surface. `terms` are its nodes and their weights.
pub struct Probe {
    pub terms: Vec<(u32, f64)>,
    /// A boundary node near it, and an element that has that node.
    pub node: u32,
    pub element: u32,
}

impl SurfaceTopology {
    pub fn new(model: &Model) -> Self {
        let tets = &model.tets;
        let (triangles, elements): (Vec<_>, Vec<_>) = model.surface_triangles().unzip();
        let area = |triangle: u32| {
            let [a, b, c] = triangles[triangle as usize].map(|node| tets.nodes[node as usize]);
            (b - a).cross(c - a) / 2.0
        };
        let edge = |(triangle, corner): (u32, usize)| {
            [corner, (corner + 1) % 3].map(|corner| triangles[triangle as usize][corner])
        };
        let sides =
            (0..triangles.len() as u32).flat_map(|at| (0..3).map(move |corner| (at, corner)));
        let mut edges: Vec<([u32; 2], u32)> =
            sides.clone().map(|side| (edge(side), side.0)).collect();
        edges.sort_unstable();
        let across = |side: (u32, usize)| {
            let [from, to] = edge(side);
            let found = edges.get(edges.partition_point(|other| other.0 < [to, from]));
            found.filter(|other| other.0 == [to, from]).map_or(side.0, |other| other.1)
        };
        let is_crease = |&side: &(u32, usize)| {
            let [from, to] = edge(side).map(|node| tets.nodes[node as usize]);
            let [own, other] = [side.0, across(side)].map(|at| area(at).normalize_or_zero());
            side.0 < across(side) && own.dot(other) < SHARP && own.cross(other).dot(to - from) > 0.0
        };
        let areas = (0..triangles.len() as u32).map(|triangle| area(triangle).length());
        // Weighting each face by its area leaves out the rim of a thin plate.
        let typical = areas.clone().map(|area| area * area).sum::<f64>() / areas.sum::<f64>();
        Self {
            neighbours: sides.clone().map(across).collect::<Vec<_>>().as_chunks().0.to_vec(),
            creases: sides.filter(is_crease).collect(),
            probes: probes(tets, &triangles, &elements, model.skin.as_ref()),
            size: (2.0 * typical).sqrt() * if tets.width == 4 { 1.0 } else { 2.0 },
            triangles,
            elements,
        }
    }
}

/// The collision samples: the boundary nodes or, with a skin, their nearest points on it and its
/// outermost vertices.
fn probes(
    tets: &Tets,
    triangles: &[[u32; 3]],
    elements: &[u32],
    skin: Option<&Skin>,
) -> Vec<Probe> {
    let corners =
        triangles.iter().zip(elements).flat_map(|(nodes, &at)| nodes.map(|node| (node, at)));
    let mut nodes: Vec<(u32, u32)> = corners.collect();
    nodes.sort_unstable();
    nodes.dedup_by_key(|pair| pair.0);
    let Some(skin) = skin else {
        let probe = |(node, element)| Probe { terms: vec![(node, 1.0)], node, element };
        return nodes.into_iter().map(probe).collect();
    };
    let places: Vec<DVec3> = nodes.iter().map(|pair| tets.nodes[pair.0 as usize]).collect();
    let probe = |(element, terms): (u32, Vec<(u32, f64)>)| {
        let outer =
            terms.iter().filter(|term| nodes.binary_search_by_key(&term.0, |n| n.0).is_ok());
        let node = outer.max_by(|a, b| a.1.total_cmp(&b.1))?.0;
        Some(Probe { terms, node, element })
    };
    skin.outermost(tets, &places).into_iter().filter_map(probe).collect()
}
