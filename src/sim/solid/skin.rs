//! A detailed surface embedded in the tetrahedral mesh.
//!
//! On linear elements it moves by Phong deformation (James 2020), which hides their creases.

use std::collections::BTreeMap;
use std::sync::Arc;

use glam::{DMat3, DVec3};

use super::element::{Quadrature, shape_functions};
use super::model::Model;
use crate::geom::{BoxTree, Mesh, MeshTree, Tets, nearest_weights, point_at};
use crate::par;

pub struct Skin {
    /// In the solid's own frame.
    surface: Arc<MeshTree>,
    pose: crate::geom::Pose,
    embeddings: Vec<Embedding>,
    elements: BoxTree,
    /// As it is before any plastic flow.
    quadrature: Quadrature,
}

/// A point's element, and its barycentric coordinates, which are negative outside that.
#[derive(Clone, Copy)]
struct Embedding {
    element: u32,
    shares: [f64; 4],
}

impl Embedding {
    fn new(tets: &Tets, elements: &BoxTree, point: DVec3) -> Self {
        let (mut squared, mut found) = (f64::INFINITY, Self { element: 0, shares: [0.25; 4] });
        elements.around(point.as_vec3(), f32::INFINITY, |leaf| {
            for &element in &elements.order[leaf] {
                let [a, b, c, d] = tets.corners(element as usize);
                let along = DMat3::from_cols(b - a, c - a, d - a).inverse() * (point - a);
                let embedding = Self {
                    element,
                    shares: [1.0 - along.element_sum(), along.x, along.y, along.z],
                };
                let faces =
                    [[b, c, d], [a, c, d], [a, b, d], [a, b, c]].into_iter().zip(embedding.shares);
                let gaps = faces.filter(|face| face.1 < 0.0).map(|(face, _)| {
                    point_at(face, nearest_weights(face, point)).distance_squared(point)
                });
                let gap = gaps.reduce(f64::min).unwrap_or(0.0);
                if gap < squared {
                    (squared, found) = (gap, embedding);
                }
            }
            squared as f32
        });
        found
    }

    fn terms(self, tets: &Tets) -> impl Iterator<Item = (u32, f64)> {
        let nodes = tets.element(self.element as usize).iter().copied();
        nodes.zip(shape_functions(self.shares, tets.width))
    }

    /// Its corners, with its coordinates moved into the element.
    fn within(self, tets: &Tets) -> impl Iterator<Item = (usize, f64)> {
        let total: f64 = self.shares.iter().map(|share| share.max(0.0)).sum();
        let nodes = tets.element(self.element as usize).iter().map(|&node| node as usize);
        nodes.zip(self.shares.map(|share| share.max(0.0) / total))
    }
}

impl Skin {
    pub fn new(model: &Model, surface: Arc<MeshTree>) -> Self {
        let (tets, pose) = (&model.tets, model.settings.pose());
        let elements = BoxTree::new((0..tets.len()).map(|element| {
            let [a, b, c, d] = tets.corners(element);
            [a.min(b).min(c.min(d)), a.max(b).max(c.max(d))].map(DVec3::as_vec3)
        }));
        let vertices = &surface.mesh.positions;
        let embedding =
            |at: usize| Embedding::new(tets, &elements, pose.world_point(vertices[at].as_dvec3()));
        let embeddings = par::map(vertices.len(), embedding);
        Self { surface, pose, embeddings, elements, quadrature: model.quadrature.clone() }
    }

    pub fn triangles(&self) -> usize {
        self.surface.mesh.triangles.len()
    }

    /// Points of it as an element and weighted nodes: the nearest to each of `places`, and for
    /// each element the vertex that is furthest outside it.
    pub fn outermost(&self, tets: &Tets, places: &[DVec3]) -> Vec<(u32, Vec<(u32, f64)>)> {
        let least =
            |embedding: &Embedding| embedding.shares.into_iter().fold(f64::INFINITY, f64::min);
        let mut furthest = BTreeMap::new();
        for &embedding in self.embeddings.iter().filter(|embedding| least(embedding) < -0.05) {
            let kept = furthest.entry(embedding.element).or_insert(embedding);
            if least(&embedding) < least(kept) {
                *kept = embedding;
            }
        }
        let nearest = par::map(places.len(), |at| {
            let near = self.surface.nearest(self.pose.local_point(places[at]), f64::INFINITY);
            let point = near.map_or(places[at], |near| self.pose.world_point(near.point));
            Embedding::new(tets, &self.elements, point)
        });
        let embeddings = nearest.into_iter().chain(furthest.into_values());
        embeddings.map(|embedding| (embedding.element, embedding.terms(tets).collect())).collect()
    }

    /// Interpolates a nodal field at each vertex.
    pub fn interpolate(&self, tets: &Tets, field: &[DVec3]) -> impl Iterator<Item = DVec3> {
        let term = |(node, weight): (u32, f64)| field[node as usize] * weight;
        self.embeddings.iter().map(move |embedding| embedding.terms(tets).map(term).sum())
    }

    /// The same for a magnitude, which must not leave the range of the nodes' values.
    pub fn blend(&self, tets: &Tets, field: &[f64]) -> impl Iterator<Item = f64> {
        let term = |(node, weight): (usize, f64)| field[node] * weight;
        self.embeddings.iter().map(move |embedding| embedding.within(tets).map(term).sum())
    }

    /// The surface with the nodes at `positions`.
    pub fn deform(&self, model: &Model, positions: &[DVec3]) -> Mesh {
        let (tets, mut mesh) = (&model.tets, self.surface.mesh.clone());
        mesh.rest.clone_from(&mesh.positions);
        let at_point = |point| self.quadrature.gradient(tets, positions, point);
        let gradients = model.at_nodes(&par::map(self.quadrature.volumes.len(), at_point));
        for (vertex, (embedding, plain)) in
            self.embeddings.iter().zip(self.interpolate(tets, positions)).enumerate()
        {
            let rest = self.pose.world_point(mesh.positions[vertex].as_dvec3());
            let (mut gradient, mut carried) = (DMat3::ZERO, DVec3::ZERO);
            for (node, weight) in embedding.within(tets) {
                gradient += gradients[node] * weight;
                carried += (positions[node] + gradients[node] * (rest - tets.nodes[node])) * weight;
            }
            // Curved edges move a point that was embedded between straight ones.
            let unmoved: DVec3 =
                embedding.terms(tets).map(|(node, w)| tets.nodes[node as usize] * w).sum();
            let smooth = if tets.width == 4 {
                plain.midpoint(carried)
            } else {
                plain + gradient * (rest - unmoved)
            };
            mesh.positions[vertex] = smooth.as_vec3();
            if let Some(normal) = mesh.normals.get_mut(vertex) {
                let [x, y, z] = [0, 1, 2].map(|axis| gradient.col(axis));
                let cofactors = DMat3::from_cols(y.cross(z), z.cross(x), x.cross(y));
                *normal = (cofactors * (self.pose.rotation * normal.as_dvec3()))
                    .normalize_or(DVec3::Z)
                    .as_vec3();
            }
        }
        mesh
    }
}
