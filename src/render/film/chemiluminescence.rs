//! The blue light of a flame's reaction zone, drawn onto the finished image.
//!
//! Excited radicals give it off in step with the heat release, and the gas absorbs none of it. No ray
//! would collide there, so it is integrated along the camera's rays alone.

use glam::UVec2;

use super::Film;
use super::splats::{Glow, Splats};
use super::visibility;
use crate::error::Result;
use crate::frame::release_of;
use crate::optics::{CHEMILUMINESCENCE, Rgb};
use crate::render::contents::ReactionZone;
use crate::render::dither::dither;
use crate::render::lanes::LANES;
use crate::render::medium::{self, Medium, Recipe, Volume};
use crate::render::ray::Ray;
use crate::render::sampler::{camera_lattice, hammersley};
use crate::render::scene::Scene;
use crate::scene::picture::Look;

/// Through each pixel.
const RAYS: u32 = 4;
/// The heat release is marched as a thin medium, in which the fiercest voxel has this optical depth.
const VOXEL_DEPTH: f32 = 0.02;
/// In a deep frame, a pixel's light of the zone lies in up to so many stretches.
const PARTS: f32 = 8.0;

pub fn draw(scene: &Scene, film: &Film, zone: &ReactionZone, splats: &mut Splats) -> Result<()> {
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
    let light = zone.colour.map_or(CHEMILUMINESCENCE, |it| it.of_reaction_zone(CHEMILUMINESCENCE));
    let per_depth = light * (zone.brightness / (per_watt * RAYS as f32));

    let before = splats.glows.is_some().then(|| splats.light.clone());
    film.trace_packets(&mut splats.light, |pixels, light| {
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
    if let Some((glows, before)) = splats.glows.as_mut().zip(before) {
        film.trace_packets(glows, |pixels, glows| {
            for (&pixel, glows) in pixels.iter().zip(glows) {
                let added = splats.light[film.index(pixel)] - before[film.index(pixel)];
                if added != Rgb::ZERO {
                    glows.extend(in_depth(scene, film, &zone_medium, pixel, added));
                }
            }
        });
    }
    Ok(())
}

/// Splits the `light` that a pixel has of the zone into equal parts, front to back.
fn in_depth(scene: &Scene, film: &Film, zone: &Medium, pixel: UVec2, light: Rgb) -> Vec<Glow> {
    let rays = visibility::rays(scene, film, pixel, LANES as u32, 1.0);
    let segments = visibility::segments(&rays, &scene.surfaces.hits(&rays));
    let (mut slabs, cosine) = (Vec::new(), scene.camera.cosine(&rays[0]));
    medium::slabs(std::slice::from_ref(zone), &segments, &visibility::jitter(pixel), &mut slabs);
    // The zone hides none of its own light, so each slab counts by its optical depth.
    let mut through = [1.0; LANES];
    let optical_depth = |slab: &medium::Slab| {
        let lanes =
            through.iter_mut().zip(slab.opacity).map(|(through, opacity): (&mut f32, f32)| {
                *through -= opacity;
                opacity / through.max(opacity)
            });
        lanes.filter(|depth| depth.is_finite()).sum()
    };
    let depths: Vec<f32> = slabs.iter().map(optical_depth).collect();
    let total: f32 = depths.iter().sum();
    let (mut parts, mut passed): (Vec<Glow>, _) = (Vec::new(), 0.0);
    for (slab, depth) in slabs.iter().zip(depths) {
        let (span, share) = (slab.span.map(|end| end as f32 * cosine), depth / total);
        let (glow, is_new) =
            (Glow { span, light: light * share }, passed * PARTS >= parts.len() as f32);
        match parts.last_mut() {
            Some(last) if !is_new => last.join(&glow),
            _ => parts.push(glow),
        }
        passed += share;
    }
    parts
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
