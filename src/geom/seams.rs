//! Finding volumes of a tetrahedral mesh that touch but share no nodes there.

use glam::DVec3;
use rayon::prelude::*;

use super::{BoxTree, Facet, Tets, nearest_weights, point_at};

/// The gap, in sizes of a face, below which two volumes touch. Curved ones never meet exactly.
const TOUCHING: f64 = 1e-2;
/// The same within one volume, whose slits and thin walls are meant.
const COINCIDENT: f64 = 1e-6;
/// The least cosine between the planes of faces that lie on each other.
const PARALLEL: f64 = 0.9;

impl Tets {
    /// The middle of a boundary face that lies on another, if there is one.
    pub fn unjoined(&self) -> Option<DVec3> {
        let (boundary, origin, parts) = (self.boundary(), *self.nodes.first()?, self.parts());
        let nodes = |facet: Facet| self.facet_nodes(facet).take(3);
        let faces: Vec<[DVec3; 3]> = (boundary.iter())
            .map(|&facet| {
                let mut corners = nodes(facet).map(|node| self.nodes[node as usize] - origin);
                std::array::from_fn(|_| corners.next().unwrap_or_default())
            })
            .collect();
        let spread = |[a, b, c]: [DVec3; 3]| (b - a).cross(c - a);
        let boxes = faces.iter().map(|&[a, b, c]| [a.min(b).min(c), a.max(b).max(c)]);
        let tree = BoxTree::new(boxes.map(|corners| corners.map(DVec3::as_vec3)));
        boundary.par_iter().zip(&faces).find_map_first(|(&facet, &face)| {
            let (middle, size) = (face.iter().sum::<DVec3>() / 3.0, spread(face).length().sqrt());
            let touches = |&other: &u32| {
                let (other, corners) = (boundary[other as usize], faces[other as usize]);
                let gap = point_at(corners, nearest_weights(corners, middle)).distance(middle);
                let is_apart = parts[facet.element as usize] != parts[other.element as usize];
                gap < TOUCHING * size
                    && nodes(facet).all(|node| nodes(other).all(|own| own != node))
                    && spread(face).normalize().dot(spread(corners).normalize()).abs() > PARALLEL
                    && (gap < COINCIDENT * size || is_apart)
            };
            let (limit, mut found) = ((TOUCHING * size * TOUCHING * size) as f32, false);
            tree.around(middle.as_vec3(), limit, |leaf| {
                found = found || tree.order[leaf].iter().any(touches);
                limit
            });
            found.then_some(middle + origin)
        })
    }
}
