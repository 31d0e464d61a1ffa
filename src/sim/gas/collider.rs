//! An object as a grid of gas sees it.

use std::f64::consts::PI;

use glam::DVec3;

use super::level_set::LevelSet;
use crate::geom::{Morph, Pose, Shape, Thickened};
use crate::scene::body::Body;

/// A face with a smaller open fraction is closed, as slivers get very large velocities.
pub const SLIVER: f64 = 0.1;
/// In voxels: what thinner parts are grown to, so that no gas passes through them.
pub const THICKNESS: f64 = 2.0;

/// In voxels: too little to matter, but enough to keep a surface off the centres of cells.
const HAIR: f64 = 1.37e-4;

pub struct Collider {
    pub body: Body,
    shape: Thickened,
    voxel_size: f64,
    /// The share of its grown shape that blocks the flow.
    solidity: f32,
    /// Whether it is not grown, and shuts just the faces between cells that its surface parts.
    is_exact: bool,
}

/// A collider during one step.
pub struct Placed<'a> {
    collider: &'a Collider,
    before: Pose,
    pub now: Pose,
    pub seconds: f64,
    /// If it deforms. Its distances then come from [`Self::level_set`].
    morph: Option<Morph>,
    may_deform: bool,
}

impl Collider {
    pub fn new(body: &Body, voxel_size: f64) -> Self {
        Self::grown(body, voxel_size, THICKNESS)
    }

    fn grown(body: &Body, voxel_size: f64, voxels: f64) -> Self {
        let shape = if body.hollow {
            Thickened::hollow(&body.shape, voxel_size, voxels)
        } else {
            Thickened::new(&body.shape, voxel_size, voxels, false)
        };
        Self { body: body.clone(), shape, voxel_size, solidity: 1.0, is_exact: false }
    }

    /// For a coarse grid of clear air, where growing would make a cliff of a floor's edge and a
    /// tower of a pole. A wide body keeps its own shape, and a narrow one turns porous.
    pub fn coarse(body: &Body, voxel_size: f64) -> Self {
        let mut width = body.shape.width();
        if let Shape::Mesh(tree) = &body.shape {
            width = width.min(tree.area() / (PI * body.shape.half_size().max_element()));
        }
        if width >= voxel_size && body.deformation.is_some() {
            return Self::new(body, voxel_size);
        } else if width >= voxel_size {
            return Self { is_exact: true, ..Self::grown(body, voxel_size, HAIR) };
        }
        Self { solidity: (width / (THICKNESS * voxel_size)) as f32, ..Self::new(body, voxel_size) }
    }

    pub fn place(&self, interval @ [from, to]: [f64; 2]) -> Placed<'_> {
        let (before, now) = (self.body.pose_before(interval), self.body.pose(to));
        let may_deform = self.body.deformation.as_ref().is_some_and(|own| own.may_change(interval));
        Placed {
            collider: self,
            before,
            now,
            seconds: to - from,
            morph: self.body.morph(interval, false),
            may_deform,
        }
    }

    pub fn bounds(&self, time: f64) -> [DVec3; 2] {
        match self.body.deformation {
            Some(_) => self.shape.grown(self.body.bounds(time)),
            None => self.shape.bounds(&self.body.pose(time)),
        }
    }

    /// How far it may move in a substep, in metres, and not jump over the gas ahead of it.
    pub fn longest_move(&self) -> f64 {
        let is_plain = self.body.is_solid() && !matches!(self.body.shape, Shape::Mesh(_));
        let thickness =
            if is_plain { 2.0 * self.body.shape.half_size().min_element() } else { 0.0 };
        (thickness - self.voxel_size).max(self.voxel_size)
    }

    /// Whether its own surface, not grown, lies between two points. `at` is [`Body::at`] that time.
    pub fn separates(&self, (shape, pose): &(Shape, Pose), ends: [DVec3; 2]) -> bool {
        let [from, to] = ends.map(|end| pose.local_point(end));
        // A point in a solid body is on neither side of it.
        shape.blocks(from, to - from, 1.0)
            && !(self.body.is_solid_as(shape) && (shape.contains(from) || shape.contains(to)))
    }
}

impl Placed<'_> {
    pub fn moves(&self) -> bool {
        self.before != self.now || self.may_deform
    }

    /// If it deforms.
    pub fn level_set(&self) -> Option<LevelSet<'_>> {
        let (morph, Collider { body, voxel_size, .. }) = (self.morph.as_ref()?, self.collider);
        let filled = !body.hollow && morph.end.is_closed();
        // A face is cut by what is within half a voxel, so within one of the centres beside it.
        Some(LevelSet { morph, voxel_size: *voxel_size, width: THICKNESS, filled, band: 1.0 })
    }

    pub fn solidity(&self) -> f32 {
        self.collider.solidity
    }

    /// In voxels, and negative inside.
    #[inline]
    pub fn distance(&self, point: DVec3) -> f64 {
        self.collider.shape.distance(self.now.local_point(point)) / self.collider.voxel_size
    }

    /// As [`Self::distance`], for deciding whether a cell with this centre holds gas.
    pub fn clearance(&self, centre: DVec3) -> f64 {
        match self.collider {
            Collider { solidity: ..1.0, .. } => 1.0,
            Collider { is_exact: false, .. } => self.distance(centre),
            Collider { body, voxel_size, .. } => {
                let point = self.now.local_point(centre + HAIR * voxel_size);
                let distance = self.distance(centre);
                let is_inside = body.is_solid()
                    && if distance.abs() > 1.0 {
                        distance < 0.0
                    } else {
                        body.shape.contains(point)
                    };
                if is_inside { -1.0 } else { 1.0 }
            }
        }
    }

    /// How open a face is, and the solid's velocity along its axis.
    #[inline]
    pub fn at(&self, point: DVec3, axis: usize) -> (f32, f32) {
        let mut open = 0.5 + self.distance(point);
        if self.collider.is_exact && (0.0..1.5).contains(&open) {
            let Collider { body, voxel_size, .. } = self.collider;
            let ends = [-0.5, 0.5].map(|by| {
                self.now.local_point(point + (DVec3::AXES[axis] * by + HAIR) * voxel_size)
            });
            let is_shut = body.shape.blocks(ends[0], ends[1] - ends[0], 1.0)
                || (body.is_solid() && body.shape.contains(ends[0]));
            open = f64::from(!is_shut);
        }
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
