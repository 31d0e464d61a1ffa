//! Solid things, which both block the gas and show in the picture.

use glam::DVec3;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::body::Body;
use super::material::Material;
use super::shape::{Placement, Scale, ShapeKeys};
use crate::math::track::Track;

/// `[object.NAME]`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ObjectKeys {
    /// Its geometry. For the gas it is grown to 2 voxels where it is thinner.
    pub shape: ShapeKeys,
    /// Scales the shape along its own axes. Unit: factor.
    #[serde(default)]
    pub scale: Scale,
    /// The shape's position. Unit: m.
    #[serde(default)]
    pub position: Track<DVec3>,
    /// Turns the shape about x, y and then z. Unit: degrees.
    #[serde(default)]
    pub rotation: Track<DVec3>,
    /// An object, a source or a lamp that carries it, such as "object.car". `position` and
    /// `rotation` then count from that. Default: none.
    pub parent: Option<String>,
    /// How it looks. Default: `diffuse`.
    #[serde(default)]
    pub material: Material,
    /// `false` lets gas, powder, liquid, solids and balloons through. Default: `true`.
    pub collides: Option<bool>,
    /// Makes a closed shape a thin wall that holds gas, liquid and powder: a room.
    #[serde(default)]
    pub hollow: bool,
    /// Makes it a stand-in for something that a filmed plate shows. Default: none.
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

impl ObjectKeys {
    pub(super) fn placement(&self) -> Placement<'_> {
        let Self { shape, scale, position, rotation, .. } = self;
        Placement { shape, scale: *scale, position, rotation }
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
    /// How it looks. Default: `diffuse`.
    pub material: Material,
    /// The share of it that is loose dust, which a blast or a jet raises into the `dust` grid.
    /// Unit: fraction.
    #[serde(deserialize_with = "super::value::fraction")]
    pub dust: f64,
    /// Makes it a stand-in for the ground of a filmed plate. Default: none.
    pub matte: Option<Matte>,
}
