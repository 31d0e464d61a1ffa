//! The envelope as a mesh: gores of coloured panels between the load tapes, and a skirt.

use std::f64::consts::TAU;

use glam::{DVec2, DVec3, Vec3};

use super::cloth::{ACROSS, Cloth, Loads, ROWS, UP, direction};
use super::craft::Craft;
use super::outline::{BURNER, HEM, MOUTH};
use crate::geom::Mesh;
use crate::math::noise::value_noise;
use crate::math::random::Random;
use crate::scene::balloon::{Balloon, Pattern};

/// Tapes and seams are several layers thick, and so darker.
const TAPE_SHADE: f32 = 0.3;
const SEAM_SHADE: f32 = 0.6;
/// The flame-proof cloth of the skirt and the first row.
const NOMEX: f32 = 0.35;
/// The shares of its colour that cloth loses to wear, to soot and to the sun.
const SCUFFED: f32 = 0.14;
const SOOTY: f32 = 0.25;
const BLEACHED: f32 = 0.08;

pub struct Envelope {
    /// At rest. It has the same triangles in any shape.
    mesh: Mesh,
    /// The point of the cloth that each vertex is at. The skirt's vertices come after these.
    sites: Vec<usize>,
    salt: f64,
}

impl Envelope {
    pub fn new(name: &str, craft: &Craft, seed: u64) -> Self {
        let (outline, settings, cloth) = (&craft.outline, &craft.settings, Cloth::at_rest(craft));
        let gores = settings.gores.0;
        let (mut mesh, mut sites) = (Mesh::default(), Vec::new());
        for (gore, row) in (0..gores).flat_map(|gore| (0..ROWS as u32).map(move |row| (gore, row)))
        {
            let mut random = Random::keyed(&[gore.into(), row.into()]);
            // No two panels are from quite the same roll.
            let shade = (1.0 - 0.08 * random.unit()) * if row == 0 { NOMEX } else { 1.0 };
            let colour = panel_colour(settings, gore, row) * shade;
            let strips = [
                ([0, 1], [0, UP], TAPE_SHADE),
                ([ACROSS - 1, ACROSS], [0, UP], TAPE_SHADE),
                ([1, ACROSS - 1], [0, 1], SEAM_SHADE),
                ([1, ACROSS - 1], [1, UP], 1.0),
            ];
            for ([left, right], [bottom, top], shade) in strips {
                let site = |across: usize, up: usize| {
                    (row as usize * UP + bottom + up) * cloth.columns
                        + (gore as usize * ACROSS + left + across) % cloth.columns
                };
                let size = [right - left, top - bottom];
                mesh.add_patch(size.map(|steps| steps as u32), |u, v| {
                    let at = site(
                        (u * size[0] as f64).round() as usize,
                        (v * size[1] as f64).round() as usize,
                    );
                    (cloth.points[at], cloth.normal(at))
                });
                sites.extend(
                    (0..=size[1]).flat_map(|up| (0..=size[0]).map(move |across| site(across, up))),
                );
                mesh.colours.resize(mesh.positions.len(), colour * shade);
            }
        }
        for (colour, &site) in mesh.colours.iter_mut().zip(&sites) {
            let along = (site / cloth.columns) as f32 / (ROWS * UP) as f32;
            *colour = weathered(*colour, cloth.points[site], along);
        }
        let mouth = outline.at(0.0);
        let hem = mouth.lerp(DVec2::new(0.6, BURNER), (MOUTH - HEM) / (MOUTH - BURNER));
        mesh.add_patch([4 * gores, 1], |u, v| {
            let (outwards, profile) = (direction(u), hem.lerp(mouth, v));
            let slope = (mouth - hem).normalize();
            ((outwards * profile.x).with_z(profile.y), (outwards * slope.y).with_z(-slope.x))
        });
        mesh.colours.resize(mesh.positions.len(), panel_colour(settings, 0, 0) * NOMEX / 2.0);
        mesh.uvs = mesh
            .positions
            .iter()
            .map(|at| {
                glam::vec2(
                    libm::atan2f(at.y, at.x) / TAU as f32 + 0.5,
                    (at.z - hem.y as f32) / (outline.at(1.0).y - hem.y) as f32,
                )
            })
            .collect();
        mesh.tidy();
        let salt = 1e3 * f64::from(Random::named(seed, &format!("balloon.{name}.cloth")).unit());
        Self { mesh, sites, salt }
    }

    /// In the balloon's own frame.
    pub fn mesh(&self, loads: &Loads) -> Mesh {
        let (mut mesh, cloth) = (self.mesh.clone(), Cloth::under(loads, self.salt));
        for (vertex, &site) in self.sites.iter().enumerate() {
            mesh.positions[vertex] = cloth.points[site].as_vec3();
            mesh.normals[vertex] = cloth.normal(site).as_vec3();
        }
        mesh
    }
}

/// Cloth in use is scuffed from being packed, sooty near the mouth, and bleached towards the crown.
fn weathered(colour: Vec3, point: DVec3, along: f32) -> Vec3 {
    let scuffs = value_noise(point * DVec3::new(2.6, 2.6, 0.6))
        + 0.7 * value_noise(point * DVec3::new(1.2, 1.2, 3.5));
    let low = 1.0 - along;
    let clean = 1.0 - SCUFFED * (0.4 + scuffs).max(0.0) - SOOTY * low * low * low * low;
    colour.lerp(Vec3::splat(colour.max_element()), BLEACHED * along * along) * clean
}

fn panel_colour(settings: &Balloon, gore: u32, row: u32) -> Vec3 {
    let (gores, count) = (settings.gores.0, settings.colours.len() as u32);
    // A whole number of repeats, or the pattern would break where the last gore meets the first.
    let repeats = |period: u32| (gores / period).max(1) * period;
    let column = |period: u32| gore * repeats(period) / gores;
    let index = match settings.pattern {
        Pattern::Stripes => column(count),
        Pattern::Bands => row / 2,
        Pattern::Spiral => (column(2 * count) + row) / 2,
        Pattern::Chevrons => (row + (column(4) % 4).abs_diff(2)) / 2,
        Pattern::Checks => column(count) + row / 2 * count.div_ceil(2),
    };
    settings.colours[(index % count) as usize].0.as_vec3()
}
