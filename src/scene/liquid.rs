//! `[liquid.NAME]`: a shape filled with nearly incompressible liquid.

use std::collections::BTreeMap;

use glam::{DVec3, Vec3};
use schemars::JsonSchema;
use serde::Deserialize;

use super::Document;
use super::inflow::Inflow;
use super::material::Material;
use super::schema::Vector;
use super::shape::{Scale, ShapeKeys};
use super::simulation::Bounds;
use super::value::{non_negative, range};
use crate::error::Result;
use crate::geom::{Pose, Shape};

/// Ids beyond this are not exact in Blender.
pub const MOST_SITES: f64 = (1 << 24) as f64;
/// In spacings from the origin. Further out, f32 rounds a position by a hundredth of a spacing.
const FURTHEST: f64 = 1e5;
/// That of water at 25 °C, in N/m.
const WATER_TENSION: f64 = 0.072;
/// The spacing, in capillary lengths, beyond which the default surface tension is left out: weight
/// then governs even a drop of one particle.
const COARSEST_CAPILLARY: f64 = 3.0;

range!(tension, "N/m from 0 to 1e6; water has 0.072", |tension| (0.0..=1e6).contains(&tension));
range!(spacing, "metres from 1e-6 to 1e6", |metres| (1e-6..=1e6).contains(&metres));
range!(density, "kg/m³ from 0.001 to 1e6", |density| (1e-3..=1e6).contains(&density));
range!(sound_speed, "m/s from 0.001 to 1e6", |speed| (1e-3..=1e6).contains(&speed));

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Liquid {
    /// What it fills at the start. Default: required without `inflow`.
    #[serde(rename = "shape")]
    pub(super) shape_keys: Option<ShapeKeys>,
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
    /// A tap that pours more of it. Default: none.
    pub inflow: Option<Inflow>,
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
    /// The surface tension against air. Unit: N/m. Default: water's `0.072`, or 0 if the spacing is
    /// over three capillary lengths, which is 8 mm for water on Earth.
    #[serde(default, deserialize_with = "tension")]
    surface_tension: Option<f64>,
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

    /// Whether there is any of it at the start.
    pub fn has_shape(&self) -> bool {
        self.shape_keys.is_some()
    }

    /// The corners of a box around its shape and its tap.
    pub fn bounds(&self) -> [DVec3; 2] {
        let filled = self.has_shape().then(|| self.shape.bounds(&self.pose()));
        let tap =
            self.inflow.iter().map(|tap| [tap.position - tap.radius, tap.position + tap.radius]);
        tap.chain(filled).reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]).unwrap_or_default()
    }

    /// The surface tension that is simulated, in N/m.
    pub fn tension(&self, gravity: f64) -> f64 {
        let bond = self.density * gravity.abs() * self.spacing * self.spacing / WATER_TENSION;
        let is_felt = bond < COARSEST_CAPILLARY * COARSEST_CAPILLARY;
        self.surface_tension.unwrap_or(if is_felt { WATER_TENSION } else { 0.0 })
    }

    /// The tank's corners, which are infinitely far without one.
    pub fn room(&self) -> [Vec3; 2] {
        self.tank.map_or([Vec3::NEG_INFINITY, Vec3::INFINITY], |tank| {
            [tank.min.as_vec3(), tank.max.as_vec3()]
        })
    }

    /// Whole spacings along each of the shape's own axes. One that only rounding cuts short counts.
    pub fn lattice(&self) -> DVec3 {
        (2.0 * self.shape.half_size() / self.spacing + 1e-3).floor() * f64::from(self.has_shape())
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
        if !liquid.has_shape() {
            if liquid.inflow.is_none() {
                let help = "give a shape that it fills at the start, or an inflow that pours it";
                return refuse("shape", "the liquid has no shape and no inflow", help);
            }
            let is_given = |key: &&str| document.values["liquid"][name].get(key).is_some();
            if let Some(key) =
                ["position", "rotation", "scale", "velocity"].into_iter().find(is_given)
            {
                let help = "remove it: the inflow has its own position, direction and speed";
                return refuse(key, "this is of the liquid's shape, and it has none", help);
            }
        }
        if let Some(inflow) = &liquid.inflow {
            inflow.validate(name, document)?;
            if inflow.area() > MOST_SITES * liquid.spacing * liquid.spacing {
                let problem = format!("the inflow's mouth alone holds over {MOST_SITES} particles");
                return refuse("spacing", &problem, "use a larger spacing; lengths are in metres");
            }
        }
        let sites = liquid.lattice().element_product();
        if sites > MOST_SITES {
            let problem = format!(
                "a box around the shape holds {sites:.1e} particles, and the limit is {MOST_SITES}"
            );
            return refuse("spacing", &problem, "use a larger spacing; lengths are in metres");
        }
        let [low, high] = liquid.bounds();
        if low.abs().max(high.abs()).max_element() > FURTHEST * liquid.spacing {
            let problem = format!("the liquid lies over {FURTHEST} spacings from the origin");
            return refuse("position", &problem, "move it nearer, or use a larger spacing");
        }
    }
    Ok(())
}
