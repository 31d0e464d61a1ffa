//! Shadow rays from the vertices of paths to the lights.

use super::path::{Path, Vertex};
use crate::optics::Rgb;
use crate::render::beacons::Beacons;
use crate::render::medium::Probe;
use crate::render::ray::Ray;
use crate::render::stage::Stage;

/// Rays toward a light, and what each adds to which sample if it gets through.
#[derive(Default)]
pub struct Connections {
    pub probes: Vec<Probe>,
    pub gains: Vec<(usize, Rgb)>,
}

impl Connections {
    #[inline]
    pub fn aim_at_sun(
        &mut self,
        stage: &Stage,
        path: &mut Path,
        vertex: &Vertex,
        depth: u32,
        cached: bool,
    ) {
        let Some(sun) = &stage.sun else { return };
        let point_like = cached || sun.disc.versine == 0.0;
        let direction =
            if point_like { sun.disc.axis } else { sun.disc.sample(path.sampler.light(depth)) };
        let ray = Ray { origin: vertex.position, direction };
        let density = vertex.scatter.density(direction);
        if density > 0.0 && !stage.surfaces.block(&ray) {
            let share = if point_like { 1.0 } else { sun.share_of_disc_sampling(density) };
            let gain = path.throughput * path.odds * sun.strength * (density * share);
            self.gains.push((path.sample, gain));
            self.probes.push(Probe::shadow(ray, f64::INFINITY, path.sampler.key()));
        }
    }

    /// Weighed against [`Path::glow`] by the balance heuristic.
    #[inline]
    pub fn aim_at_flames(
        &mut self,
        stage: &Stage,
        path: &mut Path,
        vertex: &Vertex,
        depth: u32,
        beacons: Option<&Beacons>,
    ) {
        let Some(flames) = stage.flames.as_ref().filter(|_| path.fire_share > 0.0) else { return };
        if beacons.is_some_and(|beacons| beacons.serve_fully(vertex.position)) {
            return;
        }
        let Some(spark) = flames.sample(&stage.media, path.sampler.spark(depth)) else { return };
        let share = beacons
            .map_or(path.fire_share, |beacons| beacons.unserved(spark.position, vertex.position));
        let (direction, distance) = (spark.position - vertex.position).normalize_and_length();
        let ray = Ray { origin: vertex.position, direction: direction.as_vec3a() };
        let density = vertex.scatter.density(ray.direction);
        if share * density > 0.0 && !stage.surfaces.block_within(&ray, distance) {
            let [drawn, scattered] =
                spark.odds(distance as f32, path.steered(ray.direction, density));
            let light = spark.emission * (share * density / (drawn + scattered));
            self.gains.push((path.sample, path.throughput * path.odds * light));
            self.probes.push(Probe::shadow(ray, distance, path.sampler.key()));
        }
    }
}
