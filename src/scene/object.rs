//! Solid things, which both block the gas and show in the picture.

use glam::DVec3;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::material::Material;
use super::shape::{Scale, ShapeKeys};
use crate::geom::{Pose, Shape};
use crate::math::track::Track;

/// `[object.NAME]`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ObjectKeys {
    /// For the gas it is grown to 2 voxels where it is thinner.
    pub shape: ShapeKeys,
    /// Of the shape.
    #[serde(default)]
    pub scale: Scale,
    /// Of the shape.
    #[serde(default)]
    pub position: Track<DVec3>,
    /// Of the shape.
    #[serde(default)]
    pub rotation: Track<DVec3>,
    /// How it looks.
    #[serde(default)]
    pub material: Material,
    /// `false` lets gas, powder, liquid and solids through. Without it, `true`.
    pub collides: Option<bool>,
    /// Makes a closed shape a thin wall that holds gas, liquid and powder: a room.
    #[serde(default)]
    pub hollow: bool,
    /// Makes it a stand-in for something that a filmed plate shows.
    pub matte: Option<Matte>,
}

/// Marks a stand-in for something that a filmed plate shows.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Matte {
    /// It hides what is behind it, and leaves the plate as it is.
    Holdout,
    /// It also brings the effect's shadows and light to the plate.
    Catcher,
}

/// A shape and its motion.
#[derive(Clone, Debug)]
pub struct Body {
    pub shape: Shape,
    pub position: Track<DVec3>,
    /// Degrees about x, then y, then z.
    pub rotation: Track<DVec3>,
    /// Whether particles may be inside it, as they may be in an open mesh.
    pub hollow: bool,
}

impl Body {
    pub fn is_solid(&self) -> bool {
        !self.hollow && self.shape.is_closed()
    }

    /// Whether it leaves no room for a particle at a point of the world.
    pub fn fills(&self, point: DVec3, time: f64) -> bool {
        self.is_solid() && self.shape.contains(self.pose(time).local_point(point))
    }

    pub fn pose(&self, time: f64) -> Pose {
        Pose::new(self.position.at(time), self.rotation.at(time))
    }

    /// At a `moment` of the frame at `time`.
    pub fn pose_near(&self, time: f64, moment: f64) -> Pose {
        Pose::new(self.position.near(time, moment), self.rotation.near(time, moment))
    }

    /// The pose from which it moves to that at the end of an interval.
    pub fn pose_before(&self, [from, to]: [f64; 2]) -> Pose {
        Pose::new(self.position.start_of_motion(from, to), self.rotation.start_of_motion(from, to))
    }

    /// A bound on how far any of its points moves in an interval, in metres.
    pub fn travel(&self, [from, to]: [f64; 2]) -> f64 {
        let turned = self.rotation.path_length(from, to).to_radians();
        self.position.path_length(from, to) + turned * self.shape.reach()
    }

    /// The speed of its fastest point at the fastest time in an interval, in m/s.
    pub fn top_speed(&self, [from, to]: [f64; 2]) -> f64 {
        /// Of the time between two keys, as a smooth motion is fastest halfway.
        const PARTS: u32 = 5;
        let keys = [&self.position, &self.rotation].map(|track| track.times_within(from, to));
        let mut times: Vec<f64> = keys.into_iter().flatten().chain([from, to]).collect();
        times.sort_by(f64::total_cmp);
        // Rounding would swamp the speed over a shorter time, as between a frame and its key.
        let spans = times.windows(2).filter(|span| span[1] - span[0] > 1e-6 * (to - from));
        let speeds = spans.flat_map(|span| {
            let (start, length) = (span[0], (span[1] - span[0]) / f64::from(PARTS));
            let part = move |part: u32| [part, part + 1].map(|end| start + length * f64::from(end));
            (0..PARTS).map(move |at| self.travel(part(at)) / length)
        });
        speeds.fold(0.0, f64::max)
    }
}

#[derive(Clone, Debug)]
pub struct Object {
    pub name: String,
    pub body: Body,
    pub material: Material,
    pub matte: Option<Matte>,
}

/// `[ground]`: the plane z = 0.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Ground {
    /// How it looks.
    pub material: Material,
    /// The share of it that is loose dust, which a blast or a jet raises into the `dust` grid.
    #[serde(deserialize_with = "super::value::fraction")]
    pub dust: f64,
    /// Makes it a stand-in for the ground of a filmed plate.
    pub matte: Option<Matte>,
}
