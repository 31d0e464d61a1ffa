//! The envelope as a mesh: gores of coloured panels that bulge between the load tapes, and a skirt.

use std::f64::consts::{PI, TAU};

use glam::{DVec2, DVec3, Vec3};

use super::craft::Craft;
use super::outline::{BURNER, Outline};
use crate::geom::Mesh;
use crate::math::random::Random;
use crate::scene::balloon::{Balloon, Pattern};

/// Rows of panels from the mouth to the crown.
const ROWS: u32 = 22;
/// How far a gore bulges, as a share of its width, and how far a seam draws that in.
const BULGE: f64 = 0.11;
const PUCKER: f64 = 0.07;
/// Half a tape's width in metres, and half a seam's as a share of a row.
const TAPE: f64 = 0.03;
const SEAM: f64 = 0.015;
/// Tapes and seams are several layers thick, and so darker.
const TAPE_SHADE: f32 = 0.3;
const SEAM_SHADE: f32 = 0.6;
/// The flame-proof cloth of the skirt and the first row.
const NOMEX: f32 = 0.35;

pub fn mesh(craft: &Craft) -> Mesh {
    let (outline, settings) = (&craft.outline, &craft.settings);
    let gores = settings.gores.0;
    let mut mesh = Mesh::default();
    for (gore, row) in (0..gores).flat_map(|gore| (0..ROWS).map(move |row| (gore, row))) {
        let mut random = Random::keyed(&[gore.into(), row.into()]);
        // No two panels are from quite the same roll.
        let shade = (1.0 - 0.08 * random.unit()) * if row == 0 { NOMEX } else { 1.0 };
        let colour = panel_colour(settings, gore, row) * shade;
        let strips = [
            ([0.0, 1.0], [0, 1], 1, TAPE_SHADE),
            ([0.0, 1.0], [2, 3], 1, TAPE_SHADE),
            ([0.0, 2.0 * SEAM], [1, 2], 6, SEAM_SHADE),
            ([2.0 * SEAM, 1.0], [1, 2], 6, 1.0),
        ];
        for ([bottom, top], edges, columns, shade) in strips {
            // A tape has a vertex beside each of the panel's, so that no light gets between them.
            let heights: &[f64] = if columns == 1 {
                &[0.0, 2.0 * SEAM, 0.5 + SEAM, 1.0]
            } else if top < 1.0 {
                &[bottom, top]
            } else {
                &[bottom, 0.5 + SEAM, top]
            };
            mesh.add_patch([columns, heights.len() as u32 - 1], |u, v| {
                let up =
                    f64::from(row) + heights[(v * (heights.len() - 1) as f64).round() as usize];
                let width = TAU * outline.at(up / f64::from(ROWS)).x / f64::from(gores);
                let tape = (TAPE / width).min(0.25);
                let [left, right] = edges.map(|edge| [0.0, tape, 1.0 - tape, 1.0][edge]);
                let round = f64::from(gore) + (left * (1.0 - u) + right * u);
                let point = |round: f64, up: f64| cloth(outline, gores, round, up);
                let across = point(round + 0.01, up) - point(round - 0.01, up);
                (
                    point(round, up),
                    across
                        .cross(point(round, up + 0.01) - point(round, up - 0.01))
                        .normalize_or(DVec3::Z),
                )
            });
            mesh.colours.resize(mesh.positions.len(), colour * shade);
        }
    }
    let (mouth, hem) = (outline.at(0.0), skirt_hem(outline));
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
    mesh
}

/// Its radius and height.
fn skirt_hem(outline: &Outline) -> DVec2 {
    outline.at(0.0).lerp(DVec2::new(0.6, BURNER), 0.4)
}

pub fn direction(turns: f64) -> DVec3 {
    let (sine, cosine) = libm::sincos(TAU * turns.rem_euclid(1.0));
    DVec3::new(cosine, sine, 0.0)
}

/// The point that is so many gores round and so many rows up.
fn cloth(outline: &Outline, gores: u32, round: f64, up: f64) -> DVec3 {
    let (along, gores) = (up / f64::from(ROWS), f64::from(gores));
    let profile = outline.at(along);
    let outwards =
        -(outline.at(along + 0.01) - outline.at(along - 0.01)).perp().normalize_or_zero();
    let (across, within) = (round.rem_euclid(1.0), up.rem_euclid(1.0));
    // The mouth is held flat by its tape.
    let slack = (up / 2.0).clamp(0.0, 1.0) * (1.0 - PUCKER + PUCKER * libm::sin(PI * within));
    let bulge =
        BULGE * TAU * profile.x / gores * (4.0 * across * (1.0 - across) - 2.0 / 3.0) * slack;
    let profile = profile + outwards * bulge;
    (direction(round / gores) * profile.x).with_z(profile.y)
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
