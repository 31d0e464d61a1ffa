//! Probes: paths that start on uniform lines through the flames, and find the light that leaves the
//! media along those lines as a camera would.

use std::f32::consts::PI;

use glam::DVec3;

use super::exits::Exit;
use crate::optics::{Cone, D_LINE, Rgb, Scatter, filter_firelight};
use crate::render::light::{Flames, on_disc};
use crate::render::medium::{self, TrackedRay};
use crate::render::ray::Ray;
use crate::render::sampler::Sampler;
use crate::render::scene::Scene;

/// A line is followed through at most so many surfaces.
const MOST_CROSSINGS: u32 = 64;

struct Probe {
    sampler: Sampler,
    /// At its first collision.
    exit: Exit,
    throughput: Rgb,
    /// As for a path from the camera.
    mis_ratio: Rgb,
}

/// That of a line through a point, per m² across. Only exits within the flames' ball count.
#[inline]
pub fn pdf(flames: &Flames, position: DVec3) -> f32 {
    let (centre, radius) = flames.ball();
    f32::from(position.distance_squared(centre) < radius * radius) / (PI * (radius * radius) as f32)
}

/// Follows a line for each sampler. Each stretch of it between surfaces starts a probe.
pub fn trace(
    scene: &Scene,
    flames: &Flames,
    samplers: impl Iterator<Item = Sampler>,
    mut visit: impl FnMut(Exit),
) {
    let (centre, radius) = flames.ball();
    let mut lines: Vec<(Ray, Sampler)> =
        samplers.filter_map(|sampler| Some((line(scene, flames, &sampler)?, sampler))).collect();
    for crossings in 0..MOST_CROSSINGS {
        let starts = lines.iter_mut().map(|(ray, sampler)| {
            let tracked = TrackedRay::free(*ray, sampler.light(crossings), sampler.key());
            let sampler = Sampler::new(sampler.key(), 0);
            let exit = Exit {
                position: ray.origin,
                direction: -ray.direction,
                flux: Rgb::ZERO,
                landing: None,
            };
            (Probe { sampler, exit, throughput: Rgb::ONE, mis_ratio: Rgb::ONE }, tracked)
        });
        let (probes, mut tracked_rays): (Vec<_>, Vec<_>) = starts.unzip();
        let hits = scene.surfaces.limit(&mut tracked_rays);
        walk(scene, flames, probes, tracked_rays, &mut visit);
        let onward = lines.into_iter().zip(hits).filter_map(|((ray, sampler), hit)| {
            let next = scene.surfaces.point(&ray, hit?, D_LINE).ray(ray.direction);
            let is_past = (next.origin - centre).dot(ray.direction.as_dvec3()) > radius;
            (!is_past && next.origin.z > scene.surfaces.floor()).then_some((next, sampler))
        });
        lines = onward.collect();
        if lines.is_empty() {
            break;
        }
    }
}

/// From where it enters the media above the floor.
fn line(scene: &Scene, flames: &Flames, sampler: &Sampler) -> Option<Ray> {
    let ((centre, radius), floor) = (flames.ball(), scene.surfaces.floor());
    let [u, turn, s, t] = sampler.camera();
    let direction = Cone::SPHERE.sample([u, turn]);
    let balls = scene.media.iter().map(|medium| medium.ball());
    let reach = balls.map(|ball| ball.0.distance(centre) + ball.1).fold(radius, f64::max);
    let origin = centre + on_disc(direction, [s, t]) * radius - direction.as_dvec3() * reach;
    let ray = Ray::new(origin, direction);
    let chords = scene.media.iter().filter_map(|medium| medium.chord(&ray, f64::INFINITY));
    let entry = ray.at(chords.map(|chord| chord.span[0]).reduce(f64::min)?);
    if entry.z >= floor {
        return Some(Ray::new(entry, direction));
    }
    let surfaced = entry + direction.as_dvec3() * ((floor - entry.z) / f64::from(direction.z));
    (direction.z > 0.0).then(|| Ray::new(surfaced.with_z(floor), direction))
}

/// Scatters the probes through the media until each is absorbed, escapes or meets a surface.
fn walk(
    scene: &Scene,
    flames: &Flames,
    mut probes: Vec<Probe>,
    mut tracked_rays: Vec<TrackedRay>,
    visit: &mut impl FnMut(Exit),
) {
    for depth in 0..scene.bounces {
        let flights = medium::fly(&scene.media, &mut tracked_rays);
        let steps = probes.into_iter().zip(tracked_rays).zip(flights);
        let survivors = steps.filter_map(|((mut probe, mut tracked), flight)| {
            let (collision, position) = (flight.collision?, tracked.ray.at(tracked.limit));
            if depth == 0 {
                probe.exit.position = position;
            }
            let own_pdf = Some(pdf(flames, probe.exit.position)).filter(|&pdf| pdf > 0.0)?;
            flight.update_mis_ratio(&mut probe.mis_ratio);
            if let Some(point) = flames.at_collision(&scene.media, collision, position, 0.0) {
                // Transmittance and phase function are the same both ways, and cancel in the weight.
                let light = probe.throughput * filter_firelight(point.source, probe.mis_ratio);
                let flux = light * (4.0 * PI / (own_pdf + point.solid_angle_pdf(1.0)));
                visit(Exit { flux, ..probe.exit });
            }
            let medium = &scene.media[collision.medium];
            let [u, turn, flight, roulette] = probe.sampler.scattering(depth);
            let albedo = medium.albedo_at(collision.point);
            let survival = albedo.max_element();
            probe.throughput *= albedo / survival;
            let phase =
                Scatter::Phase { forward: tracked.ray.direction, anisotropy: medium.anisotropy };
            tracked.redirect(
                Ray::new(position, phase.sample([u, turn])),
                flight,
                probe.sampler.key(),
            );
            (roulette < survival).then_some((probe, tracked))
        });
        (probes, tracked_rays) = survivors.unzip();
        if probes.is_empty() {
            break;
        }
        scene.surfaces.limit(&mut tracked_rays);
    }
}
