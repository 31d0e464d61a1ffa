//! `[solid.NAME]`: an elastic body of tetrahedra, with what holds it and what loads it.

use std::path::PathBuf;

use glam::DVec3;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::material::Material;
use super::picture::Look;
use super::schema::Vector;
use super::shape::{Scale, ShapeKeys};
use super::simulation::Axis;
use super::value::{Whole, fraction, non_negative, positive, range};
use crate::geom::{Pose, Shape};
use crate::math::track::Track;
use crate::optics::{Rgb, Texture};

range!(
    poisson,
    "a Poisson's ratio above -1 and below 0.5; at 0.5 nothing could change the volume, so try 0.49",
    |ratio| -1.0 < ratio && ratio < 0.5
);
range!(modulus, "pascals, 0.001 or more", |pascals| pascals >= 1e-3);
range!(density, "kg/m³ from 0.001 to 1e6", |density| (1e-3..=1e6).contains(&density));
range!(rate, "a number from -100000 to 100000", |rate| rate.abs() <= 1e5);
range!(size, "a number from 1e-9 to 1e6", |size| (1e-9..=1e6).contains(&size));

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Solid {
    /// A file of tetrahedra, in place of `shape`. Default: none.
    pub mesh: Option<PathBuf>,
    /// Any shape with an inside, to be filled. A surface mesh stays the visible surface. Default:
    /// required without `mesh`.
    #[serde(rename = "shape")]
    pub(super) shape_keys: Option<ShapeKeys>,
    /// A detailed mesh that rides on the elements, such as `surface.mesh = { file = "cow.obj" }`.
    /// Default: none.
    #[serde(rename = "surface")]
    pub(super) surface_keys: Option<ShapeKeys>,
    /// Scales the mesh or the shape: 0.001 reads millimetres. Unit: factor.
    #[serde(default)]
    pub scale: Scale,
    #[serde(skip)]
    pub shape: Option<Shape>,
    #[serde(skip)]
    pub(super) surface: Option<Shape>,
    /// Where its own frame lies in the scaled coordinates of its files.
    #[serde(skip)]
    pub origin: DVec3,
    /// The edge of a cell of six elements, after `scale`. `--quality` leaves it alone, since it
    /// changes the motion. Unit: m. Default: 1500 cells in the shape's box, or 200 in a box, sphere or cylinder
    /// that names no `order`.
    #[serde(default, deserialize_with = "size")]
    pub element_size: Option<f64>,
    /// The element order: 1 is linear, with 4 nodes, and 2 quadratic, with 10. Unit: order.
    /// Default: `2`, also for a file of linear elements.
    pub order: Option<Whole<1, 2>>,
    /// The kind of mass matrix.
    #[serde(default)]
    pub mass: Mass,
    /// The initial position. Unit: m.
    #[serde(default)]
    #[schemars(with = "Vector")]
    pub(super) position: DVec3,
    /// The initial rotation about x, y and then z. Unit: degrees.
    #[serde(default)]
    #[schemars(with = "Vector")]
    rotation: DVec3,
    /// The initial velocity. Unit: m/s.
    #[serde(default, deserialize_with = "rate")]
    #[schemars(with = "Vector")]
    pub velocity: DVec3,
    /// The initial angular velocity about the world's axes, through the centre of mass. Unit:
    /// degrees/s.
    #[serde(default, deserialize_with = "rate")]
    #[schemars(with = "Vector")]
    pub spin: DVec3,

    /// A substance. The keys below override it. Default: none.
    pub(super) preset: Option<Preset>,
    /// The constitutive model. "corotational" is Hooke's law in a frame that turns with the
    /// element, "neo-hookean" is for large strains, and "linear" only if nothing turns. Default:
    /// the preset's, or `"corotational"`.
    pub(super) model: Option<Law>,
    /// Young's modulus. Unit: Pa. Default: the preset's, or required.
    #[serde(default, deserialize_with = "modulus")]
    pub(super) young: Option<f64>,
    /// Poisson's ratio. Unit: ratio. Default: the preset's, or `0.3`.
    #[serde(default, deserialize_with = "poisson")]
    poisson: Option<f64>,
    /// The density. Unit: kg/m³. Default: the preset's, or required.
    #[serde(default, deserialize_with = "density")]
    pub(super) density: Option<f64>,
    /// The damping ratio of the lowest mode. Higher modes get more, in proportion to their
    /// frequency. Unit: fraction. Default: the preset's, or `0`.
    #[serde(default, deserialize_with = "fraction")]
    damping: Option<f64>,
    /// The von Mises yield stress, past which a dent stays. It needs the corotational model, and
    /// selects it. Unit: Pa. Default: elastic.
    #[serde(default, rename = "yield", deserialize_with = "positive")]
    pub(super) yield_stress: Option<f64>,
    /// The hardening modulus: the rise of the yield stress with plastic strain. Unit: Pa. Default:
    /// `young` / 100.
    #[serde(default, deserialize_with = "non_negative")]
    hardening: Option<f64>,
    /// The Coulomb coefficient of friction. Two solids use the geometric mean of theirs. Unit:
    /// factor. Default: the preset's, or `0.5`.
    #[serde(default, deserialize_with = "non_negative")]
    friction: Option<f64>,
    /// The coefficient of restitution: the fraction of its elastic rebound speed that an impact
    /// leaves it. Two solids use the lower of theirs. Unit: fraction. Default: the preset's, or `1`.
    #[serde(default, deserialize_with = "fraction")]
    restitution: Option<f64>,

    /// The number of time steps between impacts. All solids take the most that any needs. Unit: count. Default: by
    /// its speed and its lowest mode.
    pub steps_per_frame: Option<Whole<1, 100_000>>,
    /// Constraints: nodes that are held. Default: none.
    #[serde(default)]
    pub pin: Vec<Pin>,
    /// Loads: faces or nodes that are pushed. Default: none.
    #[serde(default)]
    pub load: Vec<Load>,

    /// A texture bends with the solid. Default: `diffuse`.
    // Moved to the picture's settings when the scene is loaded, as are the two below.
    pub(super) material: Option<Material>,
    /// Shown from blue through green to red, multiplying the material's colour. Default: none.
    colour: Option<Quantity>,
    /// The value that is red. Set it for a film. Unit: Pa or m. Default: each frame's greatest.
    #[serde(default, deserialize_with = "positive")]
    colour_max: Option<f64>,
}

/// How a solid is drawn.
#[derive(Clone, Debug)]
pub struct SolidLook {
    pub material: Material,
    pub colour: Option<Quantity>,
    /// Without it, the greatest value in each frame.
    pub colour_max: Option<f64>,
    /// Whether its surface is the faces of its elements, and not one that rides on them.
    pub shows_elements: bool,
}

impl SolidLook {
    /// A lump reflects as a deep layer of its dust does, by the two-stream theory (Kubelka and Munk 1931).
    pub(super) fn of_clods(dust: &Look) -> Self {
        let absorbed = (1.0 - dust.albedo.0).map(f64::sqrt);
        let albedo = Texture::Plain(((1.0 - absorbed) / (1.0 + absorbed)).as_vec3a());
        Self {
            material: Material::Diffuse { albedo },
            colour: None,
            colour_max: None,
            shows_elements: false,
        }
    }
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Quantity {
    Stress,
    Displacement,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mass {
    #[default]
    Consistent,
    Lumped,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Law {
    Linear,
    Corotational,
    NeoHookean,
}

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Preset {
    Jelly,
    Rubber,
    Wood,
    Steel,
}

/// What a solid is made of, in SI units.
#[derive(Clone, Copy, Debug)]
pub struct Substance {
    pub law: Law,
    pub young: f64,
    pub poisson: f64,
    pub density: f64,
    /// The share of critical damping in the lowest mode.
    pub damping: f64,
    /// Von Mises. Infinite if it never yields.
    pub yield_stress: f64,
    /// The rise of the yield stress with plastic strain.
    pub hardening: f64,
    pub friction: f64,
    pub restitution: f64,
}

/// The nodes in a box, in a named set of the mesh's file, or in both.
#[derive(Clone, Copy)]
pub struct Region<'a> {
    pub corners: [Option<DVec3>; 2],
    pub group: Option<&'a str>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    /// The lowest corner of a box around its nodes. Unit: m. Default: unbounded.
    #[schemars(with = "Option<Vector>")]
    min: Option<DVec3>,
    /// The highest corner. Unit: m. Default: unbounded.
    #[schemars(with = "Option<Vector>")]
    max: Option<DVec3>,
    /// A named set of the mesh's file. Default: none.
    group: Option<String>,
    /// The axes along which it holds them. Default: all three.
    pub axes: Option<Vec<Axis>>,
    /// A prescribed displacement of its nodes. Unit: m.
    #[serde(default)]
    pub offset: Track<DVec3>,
    /// Turns them about their middle. Unit: degrees.
    #[serde(default)]
    pub rotation: Track<DVec3>,
    /// The time at which it lets go. Unit: s. Default: never.
    pub stop: Option<f64>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Load {
    /// The lowest corner of a box around its nodes. Unit: m. Default: unbounded.
    #[schemars(with = "Option<Vector>")]
    min: Option<DVec3>,
    /// The highest corner. Unit: m. Default: unbounded.
    #[schemars(with = "Option<Vector>")]
    max: Option<DVec3>,
    /// A named set of the mesh's file. Default: none.
    group: Option<String>,
    /// The total force. It is shared by area over the selected faces, or equally by the nodes if
    /// there are none. Unit: N. Default: none.
    pub force: Option<Track<DVec3>>,
    /// A pressure on the selected faces, inwards as they move. Unit: Pa. Default: none.
    pub pressure: Option<Track<f64>>,
}

impl Pin {
    pub fn region(&self) -> Region<'_> {
        Region { corners: [self.min, self.max], group: self.group.as_deref() }
    }

    pub fn holds(&self, time: f64) -> bool {
        self.stop.is_none_or(|stop| time < stop)
    }
}

impl Load {
    pub fn region(&self) -> Region<'_> {
        Region { corners: [self.min, self.max], group: self.group.as_deref() }
    }
}

impl Solid {
    pub fn pose(&self) -> Pose {
        Pose::new(self.position, self.rotation)
    }

    /// The nodes of an element.
    pub fn element_width(&self) -> usize {
        if self.order.is_some_and(|order| order.0 == 1) { 4 } else { 10 }
    }

    pub(super) fn take_look(&mut self) -> SolidLook {
        let plain = match self.colour {
            Some(_) => Material::Diffuse { albedo: Texture::Plain(Rgb::splat(0.9)) },
            None => Material::default(),
        };
        SolidLook {
            material: self.material.take().unwrap_or(plain),
            colour: self.colour.take(),
            colour_max: self.colour_max.take(),
            shows_elements: self.rider().is_none(),
        }
    }

    /// The surface that rides on the elements.
    pub fn rider(&self) -> Option<&Shape> {
        self.surface
            .as_ref()
            .or(self.shape.as_ref().filter(|shape| matches!(shape, Shape::Mesh(_))))
    }

    /// The preset, under the keys that are given.
    pub fn substance(&self) -> Substance {
        use Law::{Corotational, NeoHookean};
        let (law, [young, poisson, density, damping, friction, restitution]) = match self.preset {
            Some(Preset::Jelly) => (NeoHookean, [1e4, 0.45, 1050.0, 0.03, 0.5, 1.0]),
            Some(Preset::Rubber) => (NeoHookean, [2e6, 0.47, 1100.0, 0.05, 0.9, 1.0]),
            Some(Preset::Wood) => (Corotational, [11e9, 0.3, 550.0, 0.01, 0.5, 0.6]),
            Some(Preset::Steel) => (Corotational, [210e9, 0.3, 7850.0, 0.002, 0.5, 0.8]),
            None => (Corotational, [0.0, 0.3, 0.0, 0.0, 0.5, 1.0]),
        };
        let law = self.model.or(self.yield_stress.map(|_| Corotational)).unwrap_or(law);
        let is_steel = self.preset == Some(Preset::Steel) && law == Corotational;
        let young = self.young.unwrap_or(young);
        Substance {
            law,
            young,
            poisson: self.poisson.unwrap_or(poisson),
            density: self.density.unwrap_or(density),
            damping: self.damping.unwrap_or(damping),
            yield_stress: self.yield_stress.unwrap_or(if is_steel { 250e6 } else { f64::INFINITY }),
            hardening: self.hardening.unwrap_or(young / 100.0),
            friction: self.friction.unwrap_or(friction),
            restitution: self.restitution.unwrap_or(restitution),
        }
    }
}
