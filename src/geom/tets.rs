//! A mesh of linear or quadratic tetrahedra.

use std::collections::BTreeMap;

use glam::DVec3;
use rayon::prelude::*;

use super::union_find::components;

/// The corners between which nodes 4 to 9 of a quadratic element lie, as in VTK and Abaqus.
pub const EDGES: [[usize; 2]; 6] = [[0, 1], [1, 2], [2, 0], [0, 3], [1, 3], [2, 3]];
/// Each face's corners, anticlockwise from outside, and then the middles of its edges.
const FACES: [[usize; 6]; 4] =
    [[1, 2, 3, 5, 9, 8], [0, 3, 2, 7, 9, 6], [0, 1, 3, 4, 8, 7], [0, 2, 1, 6, 5, 4]];

#[derive(Clone, Debug, PartialEq)]
pub struct Tets {
    pub nodes: Vec<DVec3>,
    /// Nodes in an element: 4 or 10.
    pub width: usize,
    /// The nodes of each element in turn.
    pub members: Vec<u32>,
    /// Named sets of nodes.
    pub groups: BTreeMap<String, Vec<u32>>,
}

/// A face of one element.
#[derive(Clone, Copy, Debug)]
pub struct Facet {
    pub element: u32,
    side: u8,
}

impl Tets {
    /// Turns each element the right way out.
    pub fn linear(nodes: Vec<DVec3>, corners: Vec<[u32; 4]>) -> Self {
        let members = corners.into_flattened();
        let mut tets = Self { nodes, width: 4, members, groups: BTreeMap::new() };
        for element in 0..tets.len() {
            if tets.corner_volume(element) < 0.0 {
                tets.flip(element);
            }
        }
        tets
    }

    pub fn len(&self) -> usize {
        self.members.len() / self.width
    }

    #[inline(always)]
    pub fn element(&self, element: usize) -> &[u32] {
        &self.members[element * self.width..][..self.width]
    }

    pub fn corners(&self, element: usize) -> [DVec3; 4] {
        std::array::from_fn(|corner| self.nodes[self.element(element)[corner] as usize])
    }

    /// With straight edges. Negative for an element that is inside out.
    pub fn corner_volume(&self, element: usize) -> f64 {
        let [a, b, c, d] = self.corners(element);
        (b - a).cross(c - a).dot(d - a) / 6.0
    }

    pub fn flip(&mut self, element: usize) {
        let nodes = &mut self.members[element * self.width..][..self.width];
        nodes.swap(1, 2);
        if let [_, _, _, _, first, _, third, _, fifth, sixth] = nodes {
            std::mem::swap(first, third);
            std::mem::swap(fifth, sixth);
        }
    }

    pub fn bounds(&self) -> [DVec3; 2] {
        let grow = |[low, high]: [DVec3; 2], node: &DVec3| [low.min(*node), high.max(*node)];
        self.nodes.iter().fold([DVec3::INFINITY, DVec3::NEG_INFINITY], grow)
    }

    pub fn scaled(mut self, factors: DVec3) -> Self {
        self.nodes.iter_mut().for_each(|node| *node *= factors);
        self
    }

    /// Adds or drops the nodes in the middle of the edges. A new node joins the groups that hold
    /// both ends of its edge.
    pub fn with_width(mut self, width: usize) -> Self {
        if width == self.width {
            return self;
        }
        let elements = self.members.chunks(self.width);
        if width == 4 {
            let members = elements.flat_map(|nodes| &nodes[..4]).copied().collect();
            return Self { width, members, ..self }.without_loose_nodes();
        }
        let ends = |nodes: &[u32]| EDGES.map(|[a, b]| sorted([nodes[a], nodes[b]]));
        let mut edges: Vec<[u32; 2]> = elements.clone().flat_map(ends).collect();
        edges.par_sort_unstable();
        edges.dedup();
        let first = self.nodes.len() as u32;
        let middle = |edge| first + edges.partition_point(|other| *other < edge) as u32;
        let members =
            elements.flat_map(|nodes| nodes.iter().copied().chain(ends(nodes).map(middle)));
        let members = members.collect();
        for group in self.groups.values_mut() {
            let held = |edge: &[u32; 2]| edge.iter().all(|end| group.binary_search(end).is_ok());
            let added = edges.iter().zip(first..).filter(|(edge, _)| held(edge));
            group.extend(added.map(|(_, node)| node).collect::<Vec<_>>());
        }
        for [a, b] in edges {
            self.nodes.push(self.nodes[a as usize].midpoint(self.nodes[b as usize]));
        }
        Self { width, members, ..self }
    }

    /// Drops the nodes that no element has, and sorts the groups.
    pub fn without_loose_nodes(mut self) -> Self {
        let mut places = vec![None; self.nodes.len()];
        self.members.iter().for_each(|&node| places[node as usize] = Some(0));
        let mut kept = Vec::new();
        for (place, node) in places.iter_mut().zip(&self.nodes) {
            if let Some(place) = place {
                *place = kept.len() as u32;
                kept.push(*node);
            }
        }
        for nodes in self.groups.values_mut().chain([&mut self.members]) {
            *nodes = nodes.iter().filter_map(|&node| places[node as usize]).collect();
        }
        for group in self.groups.values_mut() {
            group.sort_unstable();
            group.dedup();
        }
        Self { nodes: kept, ..self }
    }

    /// Three nodes, or six on a quadratic element.
    pub fn facet_nodes(&self, facet: Facet) -> impl Iterator<Item = u32> {
        let nodes = self.element(facet.element as usize);
        let count = if self.width == 4 { 3 } else { 6 };
        FACES[usize::from(facet.side)][..count].iter().map(|&node| nodes[node])
    }

    /// Every face, under its sorted corners, so that the two sides of one are neighbours.
    fn facets(&self) -> Vec<([u32; 3], Facet)> {
        let mut facets: Vec<([u32; 3], Facet)> = (0..4 * self.len())
            .into_par_iter()
            .map(|index| {
                let (nodes, [a, b, c, ..]) = (self.element(index / 4), FACES[index % 4]);
                let facet = Facet { element: (index / 4) as u32, side: (index % 4) as u8 };
                (sorted([nodes[a], nodes[b], nodes[c]]), facet)
            })
            .collect();
        facets.par_sort_unstable_by_key(|(corners, facet)| (*corners, facet.element));
        facets
    }

    /// The faces that only one element has.
    pub fn boundary(&self) -> Vec<Facet> {
        let facets = self.facets();
        let sides = facets.chunk_by(|a, b| a.0 == b.0);
        sides.filter(|sides| sides.len() == 1).map(|sides| sides[0].1).collect()
    }

    /// Two elements that lie on the same side of a face that they share, and so overlap.
    pub fn overlap(&self) -> Option<[usize; 2]> {
        let rises = |facet| {
            let nodes: Vec<u32> = self.facet_nodes(facet).take(3).collect();
            (nodes[0] < nodes[1]) ^ (nodes[1] < nodes[2]) ^ (nodes[2] < nodes[0])
        };
        self.facets().chunk_by(|a, b| a.0 == b.0).find_map(|sides| {
            let overlaps = sides.len() > 2 || rises(sides[0].1) == rises(sides.get(1)?.1);
            overlaps.then(|| [0, sides.len() - 1].map(|side| sides[side].1.element as usize))
        })
    }

    /// For each element, the first of those that a chain of shared faces joins it to.
    pub fn parts(&self) -> Vec<u32> {
        let facets = self.facets();
        let shared = facets.windows(2).filter(|pair| pair[0].0 == pair[1].0);
        components(self.len(), shared.map(|pair| [pair[0].1.element, pair[1].1.element]))
    }

    /// For each node, the first of those that a chain of elements joins it to.
    pub fn pieces(&self) -> Vec<u32> {
        let elements = self.members.chunks(self.width);
        let links = elements.flat_map(|nodes| nodes[1..].iter().map(|&node| [nodes[0], node]));
        components(self.nodes.len(), links)
    }
}

fn sorted<const N: usize>(mut nodes: [u32; N]) -> [u32; N] {
    nodes.sort_unstable();
    nodes
}
