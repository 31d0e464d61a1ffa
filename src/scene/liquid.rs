//! `[liquid.NAME]`: a shape filled with nearly incompressible liquid.

use std::collections::BTreeMap;

use glam::{DVec3, Vec3};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Document;
use super::material::Material;
use super::schema::Vector;
use super::shape::{Scale, ShapeKeys};
use super::simulation::Bounds;
use super::value::{non_negative, range};
use crate::error::Result;
use crate::geom::{Pose, Shape};

/// Ids beyond this are not exact in Blender.
const MOST_SITES: f64 = (1 << 24) as f64;
/// In spacings from the origin. Further out, f32 rounds a position by a hundredth of a spacing.
const FURTHEST: f64 = 1e5;

range!(spacing, "metres from 1e-6 to 1e6", |metres| (1e-6..=1e6).contains(&metres));
range!(density, "kg/m³ from 0.001 to 1e6", |density| (1e-3..=1e6).contains(&density));
range!(sound_speed, "m/s from 0.001 to 1e6", |speed| (1e-3..=1e6).contains(&speed));

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Liquid {
    /// What it fills at the start.
    #[serde(rename = "shape")]
    pub(super) shape_keys: ShapeKeys,
    /// Scales the shape along its own axes. Unit: factor.
    #[serde(default)]
    pub(super) scale: Scale,
    #[serde(skip)]
    pub shape: Shape,
    /// The shape's position. Unit: m.
    #[serde(default)]
    #[schemars(with = "Vector")]
    pub(super) position: DVec3,
    /// Turns the shape about x, y and then z. Unit: degrees.
    #[serde(default)]
    #[schemars(with = "Vector")]
    rotation: DVec3,
    /// The initial velocity. Unit: m/s.
    #[serde(default)]
    #[schemars(with = "Vector")]
    pub velocity: DVec3,
    /// A closed box, lid included, that holds this liquid. It is not drawn. Default: none.
    tank: Option<Bounds>,
    /// The particle spacing. Halving it costs 8 times the memory and 16 times the time. Unit: m.
    #[serde(default = "default_spacing", deserialize_with = "spacing")]
    pub spacing: f64,
    /// The rest density. Unit: kg/m³.
    #[serde(default = "water_density", deserialize_with = "density")]
    pub density: f64,
    /// The dynamic viscosity: water is 0.001 and honey about 10. Unit: Pa·s.
    #[serde(default = "water_viscosity", deserialize_with = "non_negative")]
    pub viscosity: f64,
    /// The artificial speed of sound. Doubling it quarters the compression and doubles the time.
    /// Unit: m/s. Default: by the fastest flow that the scene suggests.
    #[serde(default, deserialize_with = "sound_speed")]
    pub sound_speed: Option<f64>,
    /// A closed mesh, which is also written under `surface/`, or a sphere for each particle.
    // This and the material are moved to the picture's settings when the scene is loaded.
    #[serde(default)]
    pub(super) draw: super::liquid_look::Draw,
    /// What it is drawn in. Default: water, or `diffuse` for spheres.
    pub(super) material: Option<Material>,
}

fn default_spacing() -> f64 {
    0.02
}

fn water_density() -> f64 {
    1000.0
}

fn water_viscosity() -> f64 {
    0.001
}

impl Liquid {
    pub fn pose(&self) -> Pose {
        Pose::new(self.position, self.rotation)
    }

    /// The tank's corners, which are infinitely far without one.
    pub fn room(&self) -> [Vec3; 2] {
        self.tank.map_or([Vec3::NEG_INFINITY, Vec3::INFINITY], |tank| {
            [tank.min.as_vec3(), tank.max.as_vec3()]
        })
    }

    /// Whole spacings along each of the shape's own axes. One that only rounding cuts short counts.
    pub fn lattice(&self) -> DVec3 {
        (2.0 * self.shape.half_size() / self.spacing + 1e-3).floor()
    }
}

pub fn validate(liquids: &BTreeMap<String, Liquid>, document: &Document) -> Result<()> {
    for (name, liquid) in liquids {
        let refuse = |key, problem: &str, help| {
            Err(document.error(&["liquid", name.as_str(), key], problem, help))
        };
        if liquid.tank.is_some_and(|tank| tank.max.cmple(tank.min).any()) {
            return refuse("tank", "the tank has no inside", "put max above min on every axis");
        }
        let sites = liquid.lattice().element_product();
        if sites > MOST_SITES {
            let problem = format!(
                "a box around the shape holds {sites:.1e} particles, and the limit is {MOST_SITES}"
            );
            return refuse("spacing", &problem, "use a larger spacing; lengths are in metres");
        }
        let [low, high] = liquid.shape.bounds(&liquid.pose());
        if low.abs().max(high.abs()).max_element() > FURTHEST * liquid.spacing {
            let problem = format!("the liquid lies over {FURTHEST} spacings from the origin");
            return refuse("position", &problem, "move it nearer, or use a larger spacing");
        }
    }
    Ok(())
}
