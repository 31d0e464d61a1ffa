//! How a liquid is drawn.

use glam::DVec3;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::body::Body;
use super::liquid::Liquid;
use super::material::Material;
use super::value::Colour;
use crate::geom::Wall;

/// Of pure water, per metre, in red, green and blue light (after Pope and Fry 1997).
const ABSORPTION: DVec3 = DVec3::new(0.3, 0.06, 0.01);

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Draw {
    #[default]
    Surface,
    Spheres,
}

#[derive(Clone, Debug)]
pub struct LiquidLook {
    pub draw: Draw,
    pub material: Material,
    /// The corners of its tank, which may be infinitely far.
    room: [DVec3; 2],
    has_ground: bool,
    colliders: Vec<Body>,
}

impl LiquidLook {
    pub(super) fn take(liquid: &mut Liquid, has_ground: bool, colliders: &[Body]) -> Self {
        let draw = std::mem::take(&mut liquid.draw);
        let material = liquid.material.take().unwrap_or(match draw {
            Draw::Surface => Material::Glass {
                ior: 1.333,
                roughness: 0.0,
                absorption: Colour(ABSORPTION),
                abbe: None,
            },
            Draw::Spheres => Material::default(),
        });
        let room = liquid.room().map(|corner| corner.as_dvec3());
        Self { draw, material, room, has_ground, colliders: colliders.to_vec() }
    }

    /// What its surface lies against at a time.
    pub fn walls(&self, time: f64) -> Vec<Wall> {
        let [mut low, high] = self.room;
        if self.has_ground {
            low.z = low.z.max(0.0);
        }
        let sides = DVec3::AXES.into_iter().enumerate();
        let sides = sides.flat_map(|(at, axis)| [(axis, low[at]), (-axis, -high[at])]);
        let planes = sides
            .filter(|(_, offset)| offset.is_finite())
            .map(|(normal, offset)| Wall::Plane { normal, offset });
        let shapes = self.colliders.iter().map(|body| body.at(time));
        shapes.map(|(shape, pose)| Wall::Shape(shape, pose)).chain(planes).collect()
    }
}
