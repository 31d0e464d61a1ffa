//! Everything under the envelope as a mesh: a wicker basket, its crew, the burner and the wires.

use std::f64::consts::{PI, TAU};

use glam::{DVec2, DVec3, Vec3};

use super::cloth::direction;
use super::craft::Craft;
use super::outline::{BURNER, RIM};
use crate::geom::{Mesh, Pose};
use crate::math::random::Random;

const WICKER: Vec3 = Vec3::new(0.36, 0.21, 0.09);
const LEATHER: Vec3 = Vec3::new(0.07, 0.03, 0.018);
const STEEL: Vec3 = Vec3::splat(0.4);
const WIRE: Vec3 = Vec3::splat(0.12);
const SKIN: Vec3 = Vec3::new(0.45, 0.27, 0.19);
const COATS: [Vec3; 4] = [
    Vec3::new(0.03, 0.06, 0.16),
    Vec3::new(0.35, 0.04, 0.03),
    Vec3::new(0.12, 0.14, 0.07),
    Vec3::splat(0.3),
];
/// Half the basket's length and width, and half the side of the burner's frame, in metres.
pub const BASKET: DVec2 = DVec2::new(0.85, 0.62);
const FRAME: f64 = 0.42;
/// Stakes round the basket, and strands up it.
const WEAVE: [u32; 2] = [48, 16];

pub struct Rig {
    /// Its first vertex is the middle of the floor, which a camera can follow.
    basket: Mesh,
    /// From the burner's frame, which is the basket's, to the mouth, which is the envelope's.
    wires: Vec<[DVec3; 2]>,
}

impl Rig {
    pub fn new(craft: &Craft) -> Self {
        let mut basket = Mesh::default();
        weave(&mut basket);
        let corners =
            [0.125, 0.375, 0.625, 0.875].map(|turns| direction(turns).signum().with_z(0.0));
        let on_frame = |corner: DVec3| (corner * FRAME).with_z(BURNER - 0.15);
        for (index, corner) in corners.into_iter().enumerate() {
            let foot = (corner * BASKET.extend(0.0) * 0.88).with_z(RIM);
            rod(&mut basket, [foot, on_frame(corner)], 0.04, LEATHER);
            rod(&mut basket, [on_frame(corner), on_frame(corners[(index + 1) % 4])], 0.02, STEEL);
        }
        for side in [-0.13, 0.13] {
            let coil = |up: f64| {
                DVec2::new(0.1 + 0.008 * libm::cos(8.0 * TAU * up), BURNER - 0.3 + 0.3 * up)
            };
            turned(&mut basket, DVec3::X * side, 16, coil, STEEL);
        }
        let places = [
            DVec3::new(0.05, -0.25, 0.0),
            DVec3::new(-0.5, 0.2, -0.09),
            DVec3::new(0.52, 0.22, -0.04),
            DVec3::new(-0.5, -0.28, -0.14),
        ];
        for (place, coat) in places.into_iter().zip(COATS).take(craft.settings.crew.0 as usize) {
            let body = |up: f64| {
                DVec2::new(
                    0.21 * libm::pow(libm::sin(PI * (0.3 + 0.7 * up)).max(0.0), 0.3),
                    0.5 + up,
                )
            };
            turned(&mut basket, place, 10, body, coat);
            turned(
                &mut basket,
                place,
                6,
                |up| DVec2::new(0.095 * libm::sin(PI * up), 1.63 - 0.12 * libm::cos(PI * up)),
                SKIN,
            );
        }
        basket.tidy();

        let (gores, mouth) = (craft.settings.gores.0, craft.outline.at(0.0));
        let wires = (0..gores).map(|gore| {
            let turns = f64::from(gore) / f64::from(gores);
            [
                on_frame(corners[(4.0 * turns) as usize]),
                (direction(turns) * mouth.x).with_z(mouth.y),
            ]
        });
        Self { basket, wires: wires.collect() }
    }

    pub fn mesh(&self, basket: &Pose, envelope: &Pose) -> Mesh {
        let mut mesh = placed(self.basket.clone(), basket);
        for &[low, high] in &self.wires {
            rod(&mut mesh, [basket.world_point(low), envelope.world_point(high)], 0.008, WIRE);
        }
        mesh.uvs = Vec::new();
        mesh
    }
}

pub fn placed(mut mesh: Mesh, pose: &Pose) -> Mesh {
    mesh.positions
        .iter_mut()
        .for_each(|point| *point = pose.world_point(point.as_dvec3()).as_vec3());
    mesh.normals
        .iter_mut()
        .for_each(|normal| *normal = (pose.rotation * normal.as_dvec3()).as_vec3());
    mesh
}

/// The floor, the woven wall and the padded rim.
fn weave(mesh: &mut Mesh) {
    // A superellipse, which flares a little towards the top.
    let wall = |turns: f64, height: f64| {
        let outwards = direction(turns).truncate();
        let squared = outwards * outwards;
        let radius = libm::pow((squared * squared * squared).element_sum(), -1.0 / 6.0);
        (outwards * radius * BASKET * (0.92 + 0.08 * height / RIM)).extend(height)
    };
    let normal = |turns: f64| {
        (wall(turns + 1e-3, 0.0) - wall(turns - 1e-3, 0.0)).cross(DVec3::Z).normalize()
    };
    let [stakes, strands] = WEAVE;
    mesh.add_patch([stakes, 1], |u, v| (wall(u, 0.0) * v, -DVec3::Z));
    mesh.colours.resize(mesh.positions.len(), LEATHER);

    mesh.add_patch([2 * stakes, 2 * strands], |u, v| {
        let over = libm::sin(PI * u * f64::from(stakes)) * libm::sin(PI * v * f64::from(strands));
        (wall(u, v * RIM) + normal(u) * (0.012 * over), normal(u))
    });
    let mut random = Random::keyed(&[]);
    for row in 0..=2 * strands {
        let strand = (0.75 + 0.25 * random.unit()) * if row % 2 == 0 { 0.55 } else { 1.0 };
        let colour = if row < 4 { LEATHER } else { WICKER * strand };
        mesh.colours.extend((0..=2 * stakes).map(|_| colour * (0.8 + 0.4 * random.unit())));
    }

    mesh.add_patch([stakes, 6], |u, v| {
        let round = direction(v);
        let outwards = (normal(u) * round.x).with_z(round.y);
        (wall(u, RIM) + outwards * 0.06, outwards)
    });
    mesh.colours.resize(mesh.positions.len(), LEATHER);
}

fn rod(mesh: &mut Mesh, [from, to]: [DVec3; 2], radius: f64, colour: Vec3) {
    let (first, second) = (to - from).normalize_or(DVec3::Z).any_orthonormal_pair();
    mesh.add_patch([6, 1], |u, v| {
        let outwards = first * direction(u).x + second * direction(u).y;
        (from.lerp(to, v) + outwards * radius, outwards)
    });
    mesh.colours.resize(mesh.positions.len(), colour);
}

/// A surface of revolution about the vertical through `foot`. `profile` gives radius and height.
fn turned(mesh: &mut Mesh, foot: DVec3, rows: u32, profile: impl Fn(f64) -> DVec2, colour: Vec3) {
    mesh.add_patch([10, rows], |u, v| {
        let (at, slope) = (profile(v), profile((v + 0.02).min(1.0)) - profile((v - 0.02).max(0.0)));
        let normal = (direction(u) * slope.y).with_z(-slope.x).normalize_or(DVec3::Z);
        (foot + (direction(u) * at.x).with_z(at.y), normal)
    });
    mesh.colours.resize(mesh.positions.len(), colour);
}
