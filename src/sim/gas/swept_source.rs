//! The places that a source's shape passes in one step.

use std::sync::Arc;

use glam::{DVec3, IVec3};

use super::domain::Domain;
use super::level_set::LevelSet;
use crate::geom::{Morph, Pose, Shape, Thickened};
use crate::grid::{Block, SIDE, VOXELS, voxel_offset};
use crate::scene::body::Body;
use crate::scene::source::Source;

/// In voxels. Any narrower, and a shape could pass between cell centres.
const WIDTH: f64 = 1.5;
/// A sweep of more poses than this is a jump, not a motion.
const MOST_POSES: f64 = 4096.0;
/// A deforming mesh has a copy for each pose. Steps are shortened to keep them to so many triangles
/// in all, but there may always be a few.
const MOST_COPIED_TRIANGLES: f64 = 2e6;
const FEW_COPIES: [f64; 2] = [4.0, 64.0];

#[derive(Clone)]
pub struct SourceShape {
    body: Body,
    grown: Arc<Thickened>,
    voxel_size: f64,
    /// Whether it feeds only the gas around an object of its own shape.
    coats: bool,
}

/// At even times.
pub struct SweptSource {
    shape: SourceShape,
    stamps: Vec<Stamp>,
    pub interval: [f64; 2],
    /// Voxels added all round the shape.
    pub widening: f64,
}

enum Stamp {
    Rigid(Pose),
    /// It stands still, in the world.
    Deformed(Morph),
}

impl SourceShape {
    pub fn new(Source { body, coats, .. }: &Source, voxel_size: f64) -> Self {
        let grown = Arc::new(Thickened::new(&body.shape, voxel_size, WIDTH, true));
        Self { body: body.clone(), grown, voxel_size, coats: *coats }
    }

    pub fn half_size(&self) -> DVec3 {
        self.grown.half_size()
    }

    /// The object that it coats is grown to two voxels, and it must reach beyond that.
    fn widening(&self) -> f64 {
        f64::from(self.coats)
    }

    fn most_poses(&self) -> f64 {
        match (&self.body.deformation, &self.body.shape) {
            (Some(_), Shape::Mesh(tree)) => (MOST_COPIED_TRIANGLES
                / tree.mesh.triangles.len() as f64)
                .floor()
                .clamp(FEW_COPIES[0], FEW_COPIES[1]),
            _ => MOST_POSES,
        }
    }

    /// In metres.
    fn spacing(&self) -> f64 {
        match self.body.deformation {
            // Its box says nothing of how thin its limbs are.
            Some(_) => WIDTH / 2.0 * self.voxel_size,
            // An eighth of the thickness leaves scallops under 1 % of it.
            None => 2.0 * self.half_size().min_element() / 8.0,
        }
    }

    pub fn longest_sweep(&self, interval: [f64; 2]) -> f64 {
        match self.body.deformation {
            Some(_) => self.most_poses() * self.spacing() / self.body.top_speed(interval),
            None => f64::INFINITY,
        }
    }

    fn times(&self, interval @ [from, to]: [f64; 2]) -> impl Iterator<Item = f64> + use<> {
        let count =
            (self.body.travel(interval) / self.spacing()).ceil().clamp(1.0, self.most_poses());
        (0..count as u32).map(move |index| from + (to - from) * (f64::from(index) + 0.5) / count)
    }

    /// Boxes that together hold it throughout an interval.
    pub fn boxes(&self, interval: [f64; 2]) -> impl Iterator<Item = [DVec3; 2]> {
        self.times(interval).map(|time| {
            let [low, high] = match self.body.deformation {
                Some(_) => self.grown.grown(self.body.bounds(time)),
                None => self.grown.bounds(&self.body.pose(time)),
            };
            [low - self.widening() * self.voxel_size, high + self.widening() * self.voxel_size]
        })
    }

    pub fn sweep(&self, interval: [f64; 2]) -> SweptSource {
        let stamp = |time| match self.body.morph([time; 2], false) {
            Some(morph) => Stamp::Deformed(morph),
            None => Stamp::Rigid(self.body.pose(time)),
        };
        SweptSource {
            shape: self.clone(),
            stamps: self.times(interval).map(stamp).collect(),
            interval,
            widening: self.widening(),
        }
    }
}

impl SweptSource {
    /// The largest and the summed coverage of points `shift` from the cell centres of a block.
    pub fn coverage(&self, domain: &Domain, coord: IVec3, shift: DVec3) -> Option<[Block; 2]> {
        let (voxel_size, origin) = (domain.voxel_size, domain.centre(coord * SIDE) + shift);
        let mut coverage = None;
        let mut add = |depth: &dyn Fn(usize) -> f64| {
            let [largest, summed] = coverage.get_or_insert([Block::ZERO; 2]);
            for voxel in 0..VOXELS {
                let share = depth(voxel).clamp(0.0, 1.0) as f32;
                largest[voxel] = largest[voxel].max(share);
                summed[voxel] += share;
            }
        };
        let rim = 0.5 + self.widening;
        for stamp in &self.stamps {
            match stamp {
                Stamp::Rigid(pose) => {
                    let depth = |point| {
                        rim - self.shape.grown.distance(pose.local_point(point)) / voxel_size
                    };
                    // 6.1 voxels lie between a block's middle and its farthest cell centre.
                    if depth(origin + 3.5 * voxel_size) > -6.1 {
                        add(&|voxel| depth(origin + voxel_offset(voxel).as_dvec3() * voxel_size));
                    }
                }
                Stamp::Deformed(morph) => {
                    let set = LevelSet { morph, voxel_size, width: WIDTH, filled: true, band: rim };
                    set.block(origin)
                        .inspect(|band| add(&|voxel| rim - f64::from(band.distance[voxel])));
                }
            }
        }
        coverage
    }

    /// Whether it may feed a point that its grown shape covers. Growing must not take it through a
    /// wall, so `is_walled_off` is asked about the shortest way from its own shape.
    pub fn reaches(&self, point: DVec3, is_walled_off: impl Fn([DVec3; 2]) -> bool) -> bool {
        let distance = |stamp: &Stamp| match stamp {
            Stamp::Rigid(pose) => self.shape.grown.distance(pose.local_point(point)),
            Stamp::Deformed(morph) => morph.end.distance(point),
        };
        let stamp = match &self.stamps[..] {
            [only] => Some(only),
            // An object has reached the last of its places.
            [.., last] if self.shape.coats => Some(last),
            all => all
                .iter()
                .map(|stamp| (distance(stamp), stamp))
                .min_by(|a, b| a.0.total_cmp(&b.0))
                .map(|nearest| nearest.1),
        };
        let (shape, pose) = match stamp {
            Some(Stamp::Rigid(pose)) => (&self.shape.body.shape, *pose),
            Some(Stamp::Deformed(morph)) => (&Shape::Mesh(morph.end.clone()), Pose::IDENTITY),
            None => return true,
        };
        let local = pose.local_point(point);
        if self.shape.coats {
            // An open mesh is a wall with gas behind it, where fuel would only gather.
            return shape.is_closed() || !shape.contains(local);
        }
        // A little inside, as a source may touch the wall that it stands on.
        let start = || Some(shape.nearest(local, f64::INFINITY)?.lerp(shape.centre(), 1e-3));
        shape.contains(local)
            || start().is_none_or(|start| !is_walled_off([pose.world_point(start), point]))
    }
}
