//! Shadow rays from the vertices of paths to the lights.

use super::Vertex;
use super::path::Path;
use crate::optics::Rgb;
use crate::render::integrator::march::vpl::Vpls;
use crate::render::light as lamps;
use crate::render::light::Lamp;
use crate::render::medium;
use crate::render::medium::{Medium, Probe};
use crate::render::ray::Ray;
use crate::render::scene::Scene;

/// What the camera sees is lit from each lamp, while there are no more than these.
const FEW_LAMPS: usize = 4;

/// Rays toward a light, and what each adds to which sample if it gets through.
#[derive(Default)]
pub struct Connections {
    pub probes: Vec<Probe>,
    pub gains: Vec<(usize, Rgb)>,
}

impl Connections {
    /// Counts the share `part` of the light.
    #[inline]
    pub fn aim_at_sun(
        &mut self,
        scene: &Scene,
        path: &mut Path,
        vertex: &Vertex,
        depth: u32,
        part: f32,
    ) {
        let Some(sun) = &scene.sun else { return };
        let point_like = path.point_sun || sun.disc.versine == 0.0;
        let direction =
            if point_like { sun.disc.axis } else { sun.disc.sample(path.sampler.light(depth)) };
        let (ray, (value, pdf)) = (vertex.shadow_ray(direction), vertex.eval(direction));
        if pdf > 0.0 && !scene.surfaces.block(&ray) {
            let share = if point_like { part } else { part * sun.share_of_disc_sampling(pdf) };
            self.add(path, ray, f64::INFINITY, sun.strength * value * share);
        }
    }

    /// `seen` tells whether the camera has an image of the vertex.
    #[inline]
    pub fn aim_at_lamps(
        &mut self,
        scene: &Scene,
        path: &mut Path,
        vertex: &Vertex,
        (depth, seen): (u32, bool),
        part: f32,
    ) {
        let [u, v, w, pick] = path.sampler.lamp(depth);
        let (chosen, weight) =
            scene.lamps.chosen(vertex.position, pick, if seen { FEW_LAMPS } else { 1 });
        for lamp in chosen {
            let Some(arrival) = lamp.arrival(vertex.position, [u, v, w]) else { continue };
            let part =
                if matches!(lamp, Lamp::Environment(_)) { part } else { part * path.lamp_share };
            let (value, pdf) = vertex.eval(arrival.direction);
            // The bulge would carry a ray past a lamp's surface.
            let mut ray = vertex.shadow_ray(arrival.direction);
            // At any other time, an emitter that moves would stand in its own light.
            ray.time *= f32::from(!matches!(lamp, Lamp::Solid(..)));
            let limit = arrival.distance - 2.0 * ray.origin.distance(vertex.position);
            if pdf > 0.0 && !scene.surfaces.block_within(&ray, limit) {
                let share = part * weight * lamps::share(arrival.pdf, pdf);
                self.add(path, ray, limit, arrival.light * value * share);
            }
        }
    }

    /// Weighed against [`Path::glow`] by the balance heuristic.
    #[inline]
    pub fn aim_at_flames(
        &mut self,
        scene: &Scene,
        path: &mut Path,
        vertex: &Vertex,
        depth: u32,
        vpls: Option<&Vpls>,
    ) {
        let Some(flames) = scene.flames.as_ref().filter(|_| path.fire_share > 0.0) else { return };
        if vpls.is_some_and(|vpls| vpls.serve_fully(vertex.position)) {
            return;
        }
        let Some(spark) = flames.sample(&scene.media, path.sampler.spark(depth)) else { return };
        let share =
            vpls.map_or(path.fire_share, |vpls| vpls.unserved(spark.position, vertex.position));
        let (direction, distance) = (spark.position - vertex.position).normalize_and_length();
        let ray = Ray { time: 0.0, ..vertex.shadow_ray(direction.as_vec3a()) };
        let (value, pdf) = vertex.eval(ray.direction);
        if share * pdf > 0.0 && !scene.surfaces.block_within(&ray, distance) {
            let [drawn, scattered] =
                spark.mis_ratio(distance as f32, path.steered(ray.direction, pdf));
            self.add(path, ray, distance, spark.emission * value * (share / (drawn + scattered)));
        }
    }

    #[inline]
    pub fn add(&mut self, path: &mut Path, ray: Ray, limit: f64, light: Rgb) {
        self.gains.push((path.sample, path.weight() * light));
        self.probes.push(Probe::shadow(ray, limit, path.sampler.key()));
    }

    /// Tracks the rays through the media, and hands out what each sample gains.
    pub fn settle(&mut self, media: &[Medium], roulette: f32, mut add: impl FnMut(usize, Rgb)) {
        let through = medium::transmittance(media, &mut self.probes, roulette);
        for ((sample, gain), through) in self.gains.drain(..).zip(through) {
            add(sample, gain * through);
        }
        self.probes.clear();
    }
}
