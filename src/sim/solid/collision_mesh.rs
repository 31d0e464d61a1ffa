//! A solid's boundary at one instant, with a BVH for closest-point and ray queries.

use std::sync::Arc;

use glam::DVec3;

use super::surface_topology::SurfaceTopology;
use crate::geom::{BoxTree, nearest_weights, point_at};

pub struct CollisionMesh {
    pub topology: Arc<SurfaceTopology>,
    /// Of all the solid's nodes.
    pub positions: Vec<DVec3>,
    /// Angle-weighted pseudonormals at the boundary nodes, which give a correct sign to distances
    /// (Bærentzen and Aanæs 2005).
    pub normals: Vec<DVec3>,
    pub faces: Vec<DVec3>,
    pub bounds: [DVec3; 2],
    /// The BVH. Its boxes are relative to the lower bound, to keep their precision in f32.
    tree: BoxTree,
}

/// A point on a boundary triangle.
#[derive(Clone, Copy, Debug)]
pub struct SurfacePoint {
    pub triangle: u32,
    /// Barycentric coordinates of the second and third corners.
    pub weights: [f64; 2],
}

/// The result of a closest-point query.
#[derive(Clone, Copy, Debug)]
pub struct ClosestPoint {
    pub location: SurfacePoint,
    /// Negative inside.
    pub distance: f64,
    /// Outwards, along the line to the point.
    pub normal: DVec3,
}

impl SurfacePoint {
    pub fn shares(&self) -> [f64; 3] {
        [1.0 - self.weights[0] - self.weights[1], self.weights[0], self.weights[1]]
    }

    pub fn is_on_edge(&self) -> bool {
        self.shares().iter().any(|&share| share < 1e-9)
    }
}

impl CollisionMesh {
    pub fn new(topology: Arc<SurfaceTopology>, positions: Vec<DVec3>) -> Self {
        let corners = |nodes: &[u32; 3]| nodes.map(|node| positions[node as usize]);
        let mut normals = vec![DVec3::ZERO; positions.len()];
        let face = |nodes: &[u32; 3]| {
            let [a, b, c] = corners(nodes);
            let normal = (b - a).cross(c - a).normalize_or_zero();
            let sides = [b - a, c - b, a - c].map(DVec3::normalize_or_zero);
            for (corner, &node) in nodes.iter().enumerate() {
                let cosine = -sides[corner].dot(sides[(corner + 2) % 3]);
                normals[node as usize] += normal * libm::acos(cosine.clamp(-1.0, 1.0));
            }
            normal
        };
        let faces = topology.triangles.iter().map(face).collect();
        normals.iter_mut().for_each(|normal| *normal = normal.normalize_or_zero());
        let grow = |[low, high]: [DVec3; 2], at: &DVec3| [low.min(*at), high.max(*at)];
        let bounds = positions.iter().fold([DVec3::INFINITY, DVec3::NEG_INFINITY], grow);
        let slack = 1e-5 * bounds[0].distance(bounds[1]);
        let tree = BoxTree::new(topology.triangles.iter().map(corners).map(|[a, b, c]| {
            [a.min(b).min(c) - slack, a.max(b).max(c) + slack].map(|at| (at - bounds[0]).as_vec3())
        }));
        Self { topology, positions, normals, faces, bounds, tree }
    }

    pub fn corners(&self, triangle: u32) -> [DVec3; 3] {
        self.topology.triangles[triangle as usize].map(|node| self.positions[node as usize])
    }

    pub fn area(&self) -> f64 {
        let area = |[a, b, c]: [DVec3; 3]| (b - a).cross(c - a).length() / 2.0;
        (0..self.faces.len() as u32).map(|triangle| area(self.corners(triangle))).sum()
    }

    pub fn point(&self, location: SurfacePoint) -> DVec3 {
        point_at(self.corners(location.triangle), location.weights)
    }

    /// A surface point as nodes and their weights.
    pub fn terms(&self, location: SurfacePoint) -> impl Iterator<Item = (u32, f64)> {
        self.topology.triangles[location.triangle as usize].into_iter().zip(location.shares())
    }

    /// Whether its bounds come within `reach` of a box.
    #[inline]
    pub fn may_touch(&self, [low, high]: [DVec3; 2], reach: f64) -> bool {
        ((low - reach).cmple(self.bounds[1]) & (high + reach).cmpge(self.bounds[0])).all()
    }

    pub fn nearest(&self, point: DVec3, reach: f64) -> Option<ClosestPoint> {
        self.nearest_of(point, reach, |_| true)
    }

    /// Among the triangles that are `wanted`.
    pub fn nearest_of(
        &self,
        point: DVec3,
        reach: f64,
        wanted: impl Fn(u32) -> bool,
    ) -> Option<ClosestPoint> {
        if !self.may_touch([point; 2], reach) {
            return None;
        }
        let (mut squared, mut found) = (reach * reach, None);
        self.tree.around((point - self.bounds[0]).as_vec3(), squared as f32, |leaf| {
            for &triangle in self.tree.order[leaf].iter().filter(|&&triangle| wanted(triangle)) {
                let location = SurfacePoint {
                    triangle,
                    weights: nearest_weights(self.corners(triangle), point),
                };
                let candidate = self.point(location).distance_squared(point);
                if candidate < squared {
                    (squared, found) = (candidate, Some(location));
                }
            }
            squared as f32
        });
        let (location, distance) = (found?, squared.sqrt());
        let (offset, outwards) = (point - self.point(location), self.outwards(location));
        let distance = distance.copysign(offset.dot(outwards));
        let is_aside = location.is_on_edge() && distance.abs() > 1e-7 * self.topology.size;
        Some(ClosestPoint {
            location,
            distance,
            normal: if is_aside { offset / distance } else { outwards },
        })
    }

    /// The pseudonormal of the face, edge or vertex that a point lies on.
    fn outwards(&self, location: SurfacePoint) -> DVec3 {
        let (triangle, shares) = (location.triangle as usize, location.shares());
        if let Some(corner) = shares.iter().position(|&share| share > 1.0 - 1e-9) {
            return self.normals[self.topology.triangles[triangle][corner] as usize];
        }
        let Some(opposite) = shares.iter().position(|&share| share < 1e-9) else {
            return self.faces[triangle];
        };
        let other = self.topology.neighbours[triangle][(opposite + 1) % 3];
        (self.faces[triangle] + self.faces[other as usize]).normalize_or(self.faces[triangle])
    }

    /// Where a path first goes in, or with `leaving` out, and how far along it that is.
    pub fn crossing(&self, from: DVec3, path: DVec3, leaving: bool) -> Option<(f64, SurfacePoint)> {
        let (mut limit, mut found) = (1.0, None);
        self.tree.along((from - self.bounds[0]).as_vec3(), path.as_vec3(), 1.0, |leaf| {
            for &triangle in &self.tree.order[leaf] {
                let [a, b, c] = self.corners(triangle).map(|corner| corner - from);
                let parts =
                    DVec3::new(b.cross(c).dot(path), c.cross(a).dot(path), a.cross(b).dot(path));
                let total = parts.element_sum();
                let (shares, along) = (parts / total, a.dot(b.cross(c)) / total);
                if (total > 0.0) == leaving
                    && shares.cmpge(DVec3::splat(-1e-9)).all()
                    && (0.0..limit).contains(&along)
                {
                    (limit, found) =
                        (along, Some(SurfacePoint { triangle, weights: [shares.y, shares.z] }));
                }
            }
            limit as f32
        });
        found.map(|location| (limit, location))
    }
}
