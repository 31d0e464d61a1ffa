//! One path between its vertices.

use glam::{DVec3, Vec3A};

use super::Site;
use crate::optics::{Guide, Rgb, Scatter};
use crate::render::medium::{self, Probe};
use crate::render::ray::Ray;
use crate::render::sampler::Sampler;
use crate::render::stage::Stage;
use crate::render::surfaces::Hit;

/// Paths that carry less than this play Russian roulette.
const ROULETTE_WEIGHT: f32 = 0.5;

pub struct Path {
    pub sample: usize,
    pub sampler: Sampler,
    /// The albedos after the first, over the chances of surviving so far.
    pub throughput: Rgb,
    /// How likely each channel would be to take this path, over the mean of the three.
    pub odds: Rgb,
    /// What the last direction was drawn from, unless it was the camera's.
    pub scatter: Option<Scatter>,
    /// The share of the firelight that it counts. Beacons bring the rest.
    pub fire_share: f32,
    /// Steers its next direction, and until that is drawn, has steered its last.
    pub guide: Option<Guide>,
    /// The part of `throughput` that steering made. Roulette must not take it for faintness, or
    /// the few survivors would be fireflies.
    pub steering: f32,
}

/// Where light scatters.
pub struct Vertex {
    pub position: DVec3,
    pub scatter: Scatter,
    pub albedo: Rgb,
    pub site: Site,
}

impl Vertex {
    /// Where a probe ended: in a medium, on a surface, or `None` in the sky.
    #[inline]
    pub fn new(
        stage: &Stage,
        probe: &Probe,
        medium: Option<usize>,
        hit: Option<Hit>,
    ) -> Option<Self> {
        if let Some(index) = medium {
            let medium = &stage.media[index];
            return Some(Self {
                position: probe.ray.at(probe.limit),
                scatter: Scatter::Phase {
                    forward: probe.ray.direction,
                    anisotropy: medium.anisotropy,
                },
                albedo: medium.albedo,
                site: Site::Medium(index),
            });
        }
        let point = stage.surfaces.point(&probe.ray, hit?);
        Some(Self {
            position: point.position,
            scatter: Scatter::Diffuse { normal: point.normal },
            albedo: point.albedo,
            site: Site::Face(point.face),
        })
    }
}

impl Path {
    /// The density of a direction that scattering alone would pick with this one.
    #[inline]
    pub fn steered(&self, direction: Vec3A, density: f32) -> f32 {
        self.guide.map_or(density, |guide| guide.density(direction, density))
    }

    /// The light that the vertex at the end of `probe` emits along the path.
    #[inline]
    pub fn glow(&self, stage: &Stage, probe: &Probe, vertex: &Vertex) -> Rgb {
        let (Some(flames), Site::Medium(medium)) = (&stage.flames, vertex.site) else {
            return Rgb::ZERO;
        };
        let Some((source, spark)) = flames.found(&stage.media, medium, vertex.position) else {
            return Rgb::ZERO;
        };
        let share = self.scatter.map_or(1.0, |scatter| {
            let density = self.steered(probe.ray.direction, scatter.density(probe.ray.direction));
            let [drawn, scattered] = spark.odds(probe.limit as f32, density);
            scattered / (drawn + scattered)
        });
        self.throughput * self.odds * source * (share * self.fire_share)
    }

    /// Aims `probe` along the path's next ray, unless the path ends here.
    #[inline]
    pub fn go_on(&mut self, vertex: &Vertex, depth: u32, probe: &mut Probe) -> bool {
        let [u, turn, flight, roulette] = self.sampler.scattering(depth);
        let weight = (self.throughput * self.odds).max_element() / self.steering;
        let survival = (weight / ROULETTE_WEIGHT).min(1.0);
        if roulette >= survival {
            return false;
        }
        self.throughput /= survival;
        let direction = match &self.guide {
            None => vertex.scatter.sample([u, turn]),
            Some(guide) => {
                let direction = guide.sample(&vertex.scatter, [u, turn]);
                let density = vertex.scatter.density(direction);
                if density == 0.0 {
                    return false;
                }
                let steering = density / guide.density(direction, density);
                self.throughput *= steering;
                self.steering = (self.steering * steering).max(1e-20);
                direction
            }
        };
        self.scatter = Some(vertex.scatter);
        probe.ray = Ray { origin: vertex.position, direction };
        probe.budget = medium::optical_depth(flight);
        probe.key = self.sampler.key();
        true
    }
}
