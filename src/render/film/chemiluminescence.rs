//! The blue light of a flame's reaction zone, drawn onto the finished image.
//!
//! Excited radicals give it off in step with the heat release, and the gas absorbs none of it. No ray
//! would collide there, so it is integrated along the camera's rays alone.

use glam::UVec2;

use super::Film;
use crate::error::Result;
use crate::frame::release_of;
use crate::optics::{CHEMILUMINESCENCE, Rgb};
use crate::render::contents::ReactionZone;
use crate::render::dither::dither;
use crate::render::medium::{self, Medium, Recipe, Volume};
use crate::render::ray::Ray;
use crate::render::sampler::{camera_lattice, hammersley};
use crate::render::scene::Scene;
use crate::scene::picture::Look;

/// Through each pixel.
const RAYS: u32 = 4;
/// The heat release is marched as a thin medium, in which the fiercest voxel has this optical depth.
const VOXEL_DEPTH: f32 = 0.02;

pub fn draw(scene: &Scene, film: &Film, zone: &ReactionZone, light: &mut [Rgb]) -> Result<()> {
    let Some(fiercest) =
        zone.flame.range(0).map(|range| release_of(range[1])).filter(|&watts| watts > 1.0)
    else {
        return Ok(());
    };
    let per_watt = VOXEL_DEPTH / (fiercest * medium::mean_edge(zone.flame.index_to_world) as f32);
    let (mut release, look) = (zone.flame.clone(), Look::default());
    release.map_values(|flame| per_watt * release_of(flame));
    let volume = Volume { velocity: zone.velocity, ..Volume::new(&release, None, &look) };
    let recipe = Recipe::new(&volume, scene.time, scene.shutter, None);
    let Some(zone_medium) = Medium::new(&volume, &recipe)? else { return Ok(()) };
    let per_depth = CHEMILUMINESCENCE * (zone.brightness / (per_watt * RAYS as f32));

    film.trace_packets(light, |pixels, light| {
        for index in 0..RAYS {
            let ray = |&pixel: &UVec2| {
                let point = film.filtered(pixel, hammersley(index, RAYS));
                scene.ray(point, camera_lattice(index, RAYS, dither(pixel)))
            };
            let rays: Vec<Ray> = pixels.iter().map(ray).collect();
            for (light, depth) in light.iter_mut().zip(seen_depths(scene, &zone_medium, &rays)) {
                *light += per_depth * depth;
            }
        }
    });
    Ok(())
}

/// The zone's optical depth before each ray's surface, dimmed by the smoke up to its middle.
fn seen_depths(scene: &Scene, zone: &Medium, rays: &[Ray]) -> Vec<Rgb> {
    if rays.iter().all(|ray| zone.chord(ray, f64::INFINITY).is_none()) {
        return Vec::new();
    }
    let limits = scene
        .surfaces
        .hits(rays)
        .into_iter()
        .map(|hit| hit.map_or(f64::INFINITY, |hit| hit.distance));
    let limited: Vec<(Ray, f64)> = rays.iter().copied().zip(limits).collect();
    let found: Vec<(f32, f64)> = medium::marched(zone, &limited, f32::MAX, 1.0).collect();
    let reach = |(&ray, &(depth, distance)): (&Ray, &(f32, f64))| {
        (ray, if depth > 0.0 && distance.is_finite() { distance } else { 0.0 })
    };
    let before: Vec<(Ray, f64)> = rays.iter().zip(&found).map(reach).collect();
    let through = medium::marched_transmittance(&scene.media, &before);
    found.iter().zip(through).map(|(found, through)| through * found.0).collect()
}
