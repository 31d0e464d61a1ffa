//! Sources whose shape is a sequence of files: a volume, or points.

mod points;
mod volume;

use std::sync::Arc;

use glam::{DAffine3, IVec3};

use super::domain::Domain;
use super::footprint::Footprint;
use super::obstacles::Obstacles;
use super::thermal::Thermal;
use crate::error::Result;
use crate::frame::{Piece, Points};
use crate::geom::Clock;
use crate::grid::Topology;
use points::Trails;
use volume::{Dissolve, Resampled};

/// One frame of a source's file.
pub enum Emission {
    /// In the world.
    Points(Points),
    /// Extinction per metre, kelvin and m/s, with no tiles, and their placement in the world.
    Volume(Vec<Piece>, DAffine3),
}

/// How a source gets its files.
#[derive(Clone)]
pub struct Feed {
    pub clock: Clock,
    /// Whether every frame has the same file, which only its placement moves.
    pub is_still: bool,
    /// `None` for a frame before or after the sequence.
    pub read: Arc<dyn Fn(i64) -> Result<Option<Emission>> + Send + Sync>,
}

/// What limits a step: lengths in metres, speed in m/s, and the greatest overheat. For points they
/// are those of the smallest, since rates are for each.
#[derive(Clone, Copy)]
pub struct Scales {
    pub width: f64,
    pub speed: f64,
    pub overheat: f32,
}

#[derive(Clone)]
enum Sample {
    Points(Arc<Points>),
    Volume(Arc<Resampled>),
}

enum Motion {
    Points(Trails),
    Volume(Dissolve),
}

/// It holds the two frames around the time, and can read them again after a checkpoint.
#[derive(Default)]
pub struct FileSource {
    pub feed: Option<Feed>,
    /// The later frame, and its number.
    latest: Option<(i64, Option<Sample>)>,
    motion: Option<Motion>,
}

impl FileSource {
    /// Reads what an interval within one frame needs. No more than `most_blocks` are resampled.
    pub fn load(
        &mut self,
        [from, to]: [f64; 2],
        (domain, thermal): (&Domain, Thermal),
        most_blocks: f64,
    ) -> Result<()> {
        let Some(feed) = &self.feed else { return Ok(()) };
        let frame = feed.clock.frame(from.midpoint(to)).ceil() as i64;
        if self.latest.as_ref().is_some_and(|latest| latest.0 == frame) {
            return Ok(());
        }
        let read = |frame: i64| {
            let sample = |emission| match emission {
                Emission::Points(points) => Ok(Sample::Points(Arc::new(points))),
                Emission::Volume(pieces, placement) => {
                    Resampled::new(pieces, placement, (domain, thermal), most_blocks)
                        .map(|it| Sample::Volume(Arc::new(it)))
                }
            };
            (feed.read)(frame)?.map(sample).transpose()
        };
        self.motion = None;
        let before = match self.latest.take() {
            Some((number, sample)) if number == frame - 1 => sample,
            _ => read(frame - 1)?,
        };
        let after = read(frame)?;
        self.motion = match (before, &after) {
            (Some(Sample::Points(before)), Some(Sample::Points(after))) => {
                Some(Motion::Points(Trails::between([&before, after], feed, domain)))
            }
            (_, Some(Sample::Points(after))) => {
                Some(Motion::Points(Trails::up_to(after, feed, domain)))
            }
            (Some(Sample::Volume(before)), Some(Sample::Volume(after))) => {
                Some(Motion::Volume(Dissolve::new([before, after.clone()])))
            }
            (_, Some(Sample::Volume(after))) => {
                Some(Motion::Volume(Dissolve::new([after.clone(), after.clone()])))
            }
            (_, None) => None,
        };
        self.latest = Some((frame, after));
        Ok(())
    }

    /// An interval as shares of the way from the earlier frame to the later.
    fn shares(&self, interval: [f64; 2]) -> [f32; 2] {
        let Some((feed, (frame, _))) = self.feed.as_ref().zip(self.latest.as_ref()) else {
            return [0.0; 2];
        };
        interval.map(|time| (feed.clock.frame(time) - (frame - 1) as f64).clamp(0.0, 1.0) as f32)
    }

    pub fn scales(&self, voxel_size: f64) -> Scales {
        let none = Scales { width: 0.0, speed: 0.0, overheat: 0.0 };
        let scales = match &self.motion {
            Some(Motion::Points(trails)) => trails.scales,
            Some(Motion::Volume(dissolve)) => dissolve.scales(),
            None => none,
        };
        Scales { width: scales.width.max(1.5 * voxel_size), ..scales }
    }

    /// Boxes of cells that together hold it throughout an interval.
    pub fn reach(&self, interval: [f64; 2]) -> Vec<[IVec3; 2]> {
        match &self.motion {
            Some(Motion::Points(trails)) => trails.reach(self.shares(interval)),
            Some(Motion::Volume(dissolve)) => dissolve.reach(self.shares(interval)),
            None => Vec::new(),
        }
    }

    /// Without noise. With them comes the number of times that the source's rates are given: once, or
    /// once for each point in the gas.
    pub fn footprints(
        &self,
        interval: [f64; 2],
        topology: &Topology,
        obstacles: &Obstacles,
    ) -> (Vec<Option<Box<Footprint>>>, f64) {
        match &self.motion {
            Some(Motion::Points(trails)) => {
                trails.footprints(self.shares(interval), topology, obstacles)
            }
            Some(Motion::Volume(dissolve)) => {
                (dissolve.footprints(self.shares(interval), topology, obstacles), 1.0)
            }
            None => ((0..topology.len()).map(|_| None).collect(), 0.0),
        }
    }
}
