//! An object as a grid of gas sees it.

use std::f64::consts::PI;

use glam::DVec3;

use crate::geom::{Pose, Shape, Thickened};
use crate::scene::object::Body;

/// A face with a smaller open fraction is closed, as slivers get very large velocities.
pub const SLIVER: f64 = 0.1;
/// In voxels: what thinner parts are grown to, so that no gas passes through them.
pub const THICKNESS: f64 = 2.0;

pub struct Collider {
    pub body: Body,
    shape: Thickened,
    voxel_size: f64,
    /// The share of its grown shape that blocks the flow.
    solidity: f32,
}

/// A collider during one step.
pub struct Placed<'a> {
    collider: &'a Collider,
    before: Pose,
    pub now: Pose,
    seconds: f64,
}

impl Collider {
    pub fn new(body: &Body, voxel_size: f64) -> Self {
        let shape = if body.hollow {
            Thickened::hollow(&body.shape, voxel_size, THICKNESS)
        } else {
            Thickened::new(&body.shape, voxel_size, THICKNESS, false)
        };
        Self { body: body.clone(), shape, voxel_size, solidity: 1.0 }
    }

    /// For a coarse grid. A body that is narrower than a voxel turns porous, so that a pole does
    /// not grow into a tower.
    pub fn porous(body: &Body, voxel_size: f64) -> Self {
        let size = 2.0 * body.shape.half_size();
        let mut width = size.element_sum() - size.min_element() - size.max_element();
        if let Shape::Mesh(tree) = &body.shape {
            width = width.min(2.0 * tree.area() / (PI * size.max_element()));
        }
        let solidity = if width < voxel_size { width / (THICKNESS * voxel_size) } else { 1.0 };
        Self { solidity: solidity as f32, ..Self::new(body, voxel_size) }
    }

    pub fn place(&self, interval @ [from, to]: [f64; 2]) -> Placed<'_> {
        let (before, now) = (self.body.pose_before(interval), self.body.pose(to));
        Placed { collider: self, before, now, seconds: to - from }
    }

    pub fn bounds(&self, time: f64) -> [DVec3; 2] {
        self.shape.bounds(&self.body.pose(time))
    }

    /// How far it may move in a substep, in metres, and not jump over the gas ahead of it.
    pub fn longest_move(&self) -> f64 {
        let is_plain = self.body.is_solid() && !matches!(self.body.shape, Shape::Mesh(_));
        let thickness =
            if is_plain { 2.0 * self.body.shape.half_size().min_element() } else { 0.0 };
        (thickness - self.voxel_size).max(self.voxel_size)
    }

    /// Whether its own surface, not grown, lies between two points.
    pub fn separates(&self, pose: &Pose, ends: [DVec3; 2]) -> bool {
        let [from, to] = ends.map(|end| pose.local_point(end));
        let shape = &self.body.shape;
        // A point in a solid body is on neither side of it.
        shape.blocks(from, to - from, 1.0)
            && !(self.body.is_solid() && (shape.contains(from) || shape.contains(to)))
    }
}

impl Placed<'_> {
    pub fn moves(&self) -> bool {
        self.before != self.now
    }

    pub fn solidity(&self) -> f32 {
        self.collider.solidity
    }

    /// In voxels, and negative inside.
    #[inline]
    pub fn distance(&self, point: DVec3) -> f64 {
        self.collider.shape.distance(self.now.local_point(point)) / self.collider.voxel_size
    }

    /// How open a face is, and the solid's velocity along its axis.
    #[inline]
    pub fn at(&self, point: DVec3, axis: usize) -> (f32, f32) {
        let open = 0.5 + self.distance(point);
        if open >= 1.0 {
            return (1.0, 0.0);
        }
        let local = self.now.local_point(point);
        let moved = self.now.world_point(local)[axis] - self.before.world_point(local)[axis];
        (
            if open < SLIVER { 0.0 } else { open as f32 },
            if moved == 0.0 { 0.0 } else { (moved / self.seconds) as f32 },
        )
    }
}
