//! `[solid.NAME]`: an elastic body of tetrahedra, with what holds it and what loads it.

use std::path::PathBuf;

use glam::DVec3;
use serde::Deserialize;

use super::material::Material;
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
range!(size, "a number from 1e-9 to 1e6", |size| (1e-9..=1e6).contains(&size));

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Solid {
    /// A file of tetrahedra. Without it `shape` is meshed.
    pub mesh: Option<PathBuf>,
    #[serde(rename = "shape")]
    pub(super) shape_keys: Option<ShapeKeys>,
    #[serde(rename = "surface")]
    pub(super) surface_keys: Option<ShapeKeys>,
    #[serde(default)]
    pub scale: Scale,
    #[serde(skip)]
    pub shape: Option<Shape>,
    #[serde(skip)]
    pub(super) surface: Option<Shape>,
    #[serde(default, deserialize_with = "size")]
    pub element_size: Option<f64>,
    /// Without it, that of the file's elements, or 1.
    pub order: Option<Whole<1, 2>>,
    #[serde(default)]
    pub mass: Mass,
    #[serde(default)]
    position: DVec3,
    #[serde(default)]
    rotation: DVec3,
    /// At the start, as is `spin`.
    #[serde(default)]
    pub velocity: DVec3,
    /// Degrees a second about the world's axes, through the centre of mass.
    #[serde(default)]
    pub spin: DVec3,

    pub(super) preset: Option<Preset>,
    pub(super) model: Option<Law>,
    #[serde(default, deserialize_with = "modulus")]
    pub(super) young: Option<f64>,
    #[serde(default, deserialize_with = "poisson")]
    poisson: Option<f64>,
    #[serde(default, deserialize_with = "density")]
    pub(super) density: Option<f64>,
    #[serde(default, deserialize_with = "fraction")]
    damping: Option<f64>,
    #[serde(default, rename = "yield", deserialize_with = "positive")]
    pub(super) yield_stress: Option<f64>,
    #[serde(default, deserialize_with = "non_negative")]
    hardening: Option<f64>,
    #[serde(default, deserialize_with = "non_negative")]
    friction: Option<f64>,

    pub steps_per_frame: Option<Whole<1, 100_000>>,
    #[serde(default)]
    pub pin: Vec<Pin>,
    #[serde(default)]
    pub load: Vec<Load>,

    /// Moved to the picture's settings when the scene is loaded, as are the two below.
    pub(super) material: Option<Material>,
    colour: Option<Quantity>,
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

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Quantity {
    Stress,
    Displacement,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Mass {
    #[default]
    Consistent,
    Lumped,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum Law {
    Linear,
    Corotational,
    NeoHookean,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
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
}

/// The nodes in a box, in a named set of the mesh's file, or in both.
#[derive(Clone, Copy)]
pub struct Region<'a> {
    pub corners: [Option<DVec3>; 2],
    pub group: Option<&'a str>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin {
    min: Option<DVec3>,
    max: Option<DVec3>,
    group: Option<String>,
    /// Without it, all three.
    pub axes: Option<Vec<Axis>>,
    #[serde(default)]
    pub offset: Track<DVec3>,
    /// Degrees, about the middle of its nodes.
    #[serde(default)]
    pub rotation: Track<DVec3>,
    /// When it lets go.
    pub stop: Option<f64>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Load {
    min: Option<DVec3>,
    max: Option<DVec3>,
    group: Option<String>,
    /// The total, in newtons.
    pub force: Option<Track<DVec3>>,
    /// Pascals, inwards.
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
        let (law, [young, poisson, density, damping, friction]) = match self.preset {
            Some(Preset::Jelly) => (NeoHookean, [1e4, 0.45, 1050.0, 0.03, 0.5]),
            Some(Preset::Rubber) => (NeoHookean, [2e6, 0.47, 1100.0, 0.05, 0.9]),
            Some(Preset::Wood) => (Corotational, [11e9, 0.3, 550.0, 0.01, 0.5]),
            Some(Preset::Steel) => (Corotational, [210e9, 0.3, 7850.0, 0.002, 0.5]),
            None => (Corotational, [0.0, 0.3, 0.0, 0.0, 0.5]),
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
        }
    }
}
