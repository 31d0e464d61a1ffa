//! Eulerian motion blur (Kim and Ko 2007): at a ray's time, a point holds the smoke that lay one
//! look-back along the velocity away in mid-exposure: the semi-Lagrangian backtrace.
//!
//! The look-back is kept on a lattice over every block that smoke sweeps while the shutter is open.
//! Through it a ray becomes a polyline in the *rest* frame, the grid as it stands in mid-exposure.
//! The grid's own majorants therefore hold at every time, and stay as tight as for still smoke.

mod build;
mod bundle;
mod velocity;

use glam::{DVec3, IVec3, Mat3A, Vec3A};

use super::table::{BlockTable, EMPTY_ENTRIES};
pub use build::motion;
pub use bundle::{Lines, WarpedRays};

/// A clear point in the border of any table.
pub const NOWHERE: Vec3A = Vec3A::ZERO;

/// The look-back at a ray's time t is `linear` t + `quadratic` t², in voxels.
#[derive(Clone, Copy, Default)]
struct Node {
    linear: Vec3A,
    quadratic: Vec3A,
}

/// Its coordinates are those of the medium's bricks.
pub struct Flow {
    /// The swept blocks. It begins `padding` blocks before the bricks' table.
    table: BlockTable,
    padding: IVec3,
    /// Lattice cells along a block's side.
    cells: usize,
    /// (`cells` + 1)³ for each swept block, with z fastest.
    nodes: Vec<Node>,
    /// The swept blocks' coordinates, in the order of their nodes.
    pub blocks: Vec<IVec3>,
    /// No smoke leaves this box while the shutter is open.
    pub bounds: [DVec3; 2],
}

/// A ray that is at `origin + direction * s`, and how much of it has been warped.
#[derive(Clone, Copy, Default)]
pub struct WarpedRay {
    origin: Vec3A,
    direction: Vec3A,
    time: f32,
    end: f32,
    /// One over the direction's length.
    per_voxel: f32,
    /// The s at which the last piece ended, and the look-back there.
    until: f32,
    look_back: Option<Vec3A>,
}

/// A straight piece of a warped ray: from s = `start` to `until` it is at `origin + direction * s`
/// at rest.
pub struct Piece {
    start: f32,
    pub origin: Vec3A,
    pub direction: Vec3A,
    pub until: f32,
}

impl WarpedRay {
    #[inline]
    pub fn new(origin: Vec3A, direction: Vec3A, time: f32, end: f32) -> Self {
        let per_voxel = direction.length_recip();
        Self { origin, direction, time, end, per_voxel, until: 0.0, look_back: None }
    }
}

impl Flow {
    /// The number of a point's swept block and its place in it. For an empty block, its entry.
    #[inline(always)]
    fn find(&self, point: Vec3A) -> (Result<usize, u32>, Vec3A) {
        let (block, within) = self.table.block_at(point + self.padding.as_vec3a() * 8.0);
        let entry = self.table.entry(block);
        (entry.checked_sub(EMPTY_ENTRIES).map(|number| number as usize).ok_or(entry), within)
    }

    /// The number of the swept block that holds a point, and its place in it.
    #[inline]
    pub fn locate(&self, point: Vec3A) -> Option<(usize, Vec3A)> {
        let (number, within) = self.find(point);
        Some((number.ok()?, within))
    }

    /// From a point to where its smoke is at rest. `None` where no smoke comes.
    #[inline(always)]
    pub fn look_back(&self, point: Vec3A, time: f32) -> Option<Vec3A> {
        let (number, within) = self.locate(point)?;
        Some(self.interpolate(number, within, time))
    }

    /// The same from a swept block's number and a place in it.
    #[inline(always)]
    pub fn interpolate(&self, number: usize, within: Vec3A, time: f32) -> Vec3A {
        let ([a, b, c, d, e, f, g, h], along) = self.corners(number, within, time);
        let face = |a: Vec3A, b, c: Vec3A, d| a.lerp(b, along.z).lerp(c.lerp(d, along.z), along.y);
        face(a, b, c, d).lerp(face(e, f, g, h), along.x) * time
    }

    /// The Jacobian of the look-back.
    #[inline]
    fn jacobian(&self, point: Vec3A, time: f32) -> Option<Mat3A> {
        let (number, within) = self.locate(point)?;
        let ([a, b, c, d, e, f, g, h], along) = self.corners(number, within, time);
        let blend =
            |[a, b, c, d]: [Vec3A; 4], inner, outer| a.lerp(b, inner).lerp(c.lerp(d, inner), outer);
        let x = blend([e - a, f - b, g - c, h - d], along.z, along.y);
        let y = blend([c - a, d - b, g - e, h - f], along.z, along.x);
        let z = blend([b - a, d - c, f - e, h - g], along.y, along.x);
        Some(Mat3A::from_cols(x, y, z) * (time * self.cells as f32 / 8.0))
    }

    /// The look-back divided by the time, at the corners of a point's lattice cell, and its place in that.
    #[inline(always)]
    fn corners(&self, number: usize, within: Vec3A, time: f32) -> ([Vec3A; 8], Vec3A) {
        let (side, position) = (self.cells + 1, within * (self.cells as f32 / 8.0));
        let (cell, plane) = (position.trunc(), side * side);
        let first = cell.dot(Vec3A::new(plane as f32, side as f32, 1.0)) as u32 as usize;
        let cube = &self.nodes[number * plane * side + first..][..plane + side + 2];
        let node = |at: usize| cube[at].linear + cube[at].quadratic * time;
        let far = plane + side;
        let corners = [
            node(0),
            node(1),
            node(side),
            node(side + 1),
            node(plane),
            node(plane + 1),
            node(far),
            node(far + 1),
        ];
        (corners, position - cell)
    }

    /// The piece of a ray that holds s = `at`, which is at or past the end of the last.
    #[inline(always)]
    pub fn next_piece(&self, ray: &mut WarpedRay, at: f32) -> Piece {
        // Two lattice cells.
        let length = 16.0 / self.cells as f32 * ray.per_voxel;
        let point = |s: f32| ray.origin + ray.direction * s;
        let known = ray.look_back.take().filter(|_| at < ray.until + length / 2.0);
        let start = if known.is_some() { ray.until } else { at };
        let first = if known.is_some() { known } else { self.look_back(point(at), ray.time) };
        let Some(first) = first.filter(|_| at < ray.end) else {
            let mut until = at;
            while until < ray.end
                && let (Err(entry), within) = self.find(point(until))
            {
                until = (until + self.table.empty_distance(entry, within, ray.direction))
                    .max(until.next_up());
            }
            let until = if until < ray.end { until } else { f32::INFINITY };
            return Piece { start: at, origin: NOWHERE, direction: Vec3A::ZERO, until };
        };
        // A vertex at the ray's end makes a shadow ray exact at the flame that it aims for.
        ray.until = (start + length).min(ray.end).max(at.next_up());
        ray.look_back = self.look_back(point(ray.until), ray.time);
        let run = (ray.until - start).max(length / 16.0);
        let slope = (ray.look_back.unwrap_or(first) - first) / run;
        Piece {
            start,
            origin: ray.origin + first - slope * start,
            direction: ray.direction + slope,
            until: ray.until,
        }
    }

    /// The furthest that any smoke goes in the exposure, in voxels.
    pub fn longest_streak(&self) -> f32 {
        self.nodes.iter().map(|node| node.linear.length_squared()).fold(0.0, f32::max).sqrt()
    }

    /// The least step, in voxels, that single precision is sure to keep.
    pub fn least_step(&self) -> f32 {
        self.table.overshoot
    }
}
