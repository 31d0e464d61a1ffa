//! A mesh for motion blur: each vertex moves along a line, and a ray meets it at one moment.

use std::sync::Arc;

use glam::{DVec3, Vec3, Vec3A};

use super::triangle::Shear;
use super::{BoxTree, MeshTree, ShapeHit, box_span};

/// Boxes are larger than their triangles by this share of the largest coordinate, which covers the
/// rounding of a ray to f32.
const SLACK: f32 = 16.0 * f32::EPSILON;

pub struct SweptMesh {
    /// At time 0.
    middle: Arc<MeshTree>,
    /// Of each vertex, from time -½ to ½.
    travel: Vec<Vec3>,
    /// Each box holds a triangle at all those times.
    tree: BoxTree,
    pub bounds: [DVec3; 2],
}

impl SweptMesh {
    pub fn new(middle: Arc<MeshTree>, travel: Vec<Vec3>) -> Self {
        let (mesh, boxes) = (&middle.mesh, middle.boxes());
        let around = |vertex: usize| {
            let (at, half) = (Vec3A::from(mesh.positions[vertex]), travel[vertex].abs() / 2.0);
            [at - Vec3A::from(half), at + Vec3A::from(half)]
        };
        let join = |a: [Vec3A; 2], b: [Vec3A; 2]| [a[0].min(b[0]), a[1].max(b[1])];
        let [low, high] = (0..travel.len()).map(around).reduce(join).unwrap_or_default();
        let slack = SLACK * low.abs().max(high.abs()).max_element();
        let tree = boxes.refit(|item| {
            let [a, b, c] =
                mesh.triangles[boxes.order[item] as usize].map(|at| around(at as usize));
            let [low, high] = join(join(a, b), c);
            [low - slack, high + slack]
        });
        let bounds = [(low - slack).as_dvec3(), (high + slack).as_dvec3()];
        Self { middle, travel, tree, bounds }
    }

    /// The first crossing short of `limit`, or `ANY`. `direction` is a unit vector.
    pub fn cross<const ANY: bool>(
        &self,
        time: f32,
        origin: DVec3,
        direction: DVec3,
        mut limit: f64,
    ) -> Option<ShapeHit> {
        let start = box_span(origin, direction, self.bounds)?[0].max(0.0);
        let (mesh, shear, mut found) = (&self.middle.mesh, Shear::new(origin, direction), None);
        let from = (origin + direction * start).as_vec3();
        self.tree.along(from, direction.as_vec3(), (limit - start) as f32, |leaf| {
            for &triangle in &self.tree.order[leaf] {
                let corners = mesh.triangles[triangle as usize].map(|vertex| {
                    (mesh.positions[vertex as usize] + self.travel[vertex as usize] * time).into()
                });
                if let Some((distance, weights)) = shear.cross(&corners)
                    && distance > 0.0
                    && distance < limit
                {
                    (limit, found) = (distance, Some(ShapeHit { distance, triangle, weights }));
                }
            }
            if ANY && found.is_some() { -1.0 } else { (limit - start) as f32 }
        });
        found
    }
}
