//! One path between its vertices.

use glam::Vec3A;

use super::{Site, Vertex};
use crate::optics::{Guide, Lobe, Rgb};
use crate::render::light::share;
use crate::render::medium;
use crate::render::medium::Probe;
use crate::render::sampler::Sampler;
use crate::render::scene::Scene;
use crate::render::scene::interior::Interior;
use crate::render::scene::surfaces::Hit;

/// Paths that carry less than this play Russian roulette.
const ROULETTE_WEIGHT: f32 = 0.5;
/// But not in so many reflections and refractions of what the camera sees, where noise shows.
const SURE_REFLECTIONS: u32 = 6;

pub struct Path {
    pub sample: usize,
    pub sampler: Sampler,
    /// The albedos after the first, over the chances of surviving so far.
    pub throughput: Rgb,
    /// How likely each channel would be to take this path, over the mean of the three.
    pub mis_ratio: Rgb,
    /// With which scattering alone would pick its last direction. Infinite from the camera and
    /// from smooth surfaces.
    pub pdf: f32,
    /// The share of the firelight that it counts. Vpls bring the rest.
    pub fire_share: f32,
    /// Steers its next direction, and until that is drawn, has steered its last.
    pub guide: Option<Guide>,
    /// The part of `throughput` that steering and refraction made, over the share of the light that
    /// is left to find. Roulette must not take it for faintness, or the survivors would be fireflies.
    pub steering: f32,
    pub interior: Interior,
    /// Whether it has scattered broadly, so that it no longer forms an image.
    pub blurred: bool,
    /// Whether photons bring all the light that comes straight from a source to its last vertex.
    pub carried: bool,
    /// Of the light from lamps, the share that photons leave to it at its last vertex.
    pub lamp_share: f32,
    /// The area in which its first broad vertex took in bounced photons, in m².
    pub disc: f32,
    /// Whether its last vertex took the sun for a point.
    pub point_sun: bool,
}

impl Path {
    #[inline]
    pub fn new(sample: usize, sampler: Sampler) -> Self {
        Self {
            sample,
            sampler,
            throughput: Rgb::ONE,
            mis_ratio: Rgb::ONE,
            pdf: f32::INFINITY,
            fire_share: 1.0,
            guide: None,
            steering: 1.0,
            interior: Interior::default(),
            blurred: false,
            carried: false,
            lamp_share: 1.0,
            disc: 0.0,
            point_sun: false,
        }
    }

    #[inline]
    pub fn weight(&self) -> Rgb {
        self.throughput * self.mis_ratio
    }

    /// The pdf of a direction that scattering alone would pick with this one.
    #[inline]
    pub fn steered(&self, direction: Vec3A, pdf: f32) -> f32 {
        self.guide.map_or(pdf, |guide| guide.pdf(direction, pdf))
    }

    /// The light that it finds by leaving the scene after a scattering.
    #[inline]
    pub fn escape(&self, scene: &Scene, direction: Vec3A) -> Rgb {
        let mut light = scene.sky.radiance(direction);
        if let Some(sun) = scene.sun.as_ref().filter(|_| !(self.point_sun || self.carried)) {
            light += sun.found_by_scattering(direction, self.pdf);
        }
        if let Some(environment) = scene.lamps.environment() {
            let (radiance, aimed) = environment.look(direction);
            if aimed == 0.0 || !self.carried {
                light += radiance * share(self.pdf, aimed);
            }
        }
        self.weight() * light
    }

    /// The light that the vertex at the end of `probe` emits along the path.
    #[inline]
    pub fn glow(&self, scene: &Scene, probe: &Probe, hit: &Option<Hit>, vertex: &Vertex) -> Rgb {
        match (&vertex.surface, hit, &scene.flames, vertex.site) {
            (Some(point), Some(hit), ..) if point.finish.emission != Rgb::ZERO => {
                let aimed = scene.lamps.pdf_of(&probe.ray, hit, point.normal);
                let counted = aimed.map_or(1.0, |aimed| self.lamp_share * share(self.pdf, aimed));
                self.weight() * point.finish.emission * counted
            }
            (.., Some(flames), Site::Medium(medium)) if !self.carried => {
                let found = flames.found(&scene.media, medium, vertex.position);
                found.map_or(Rgb::ZERO, |(source, spark)| {
                    let pdf = self.steered(probe.ray.direction, self.pdf);
                    let [drawn, scattered] = spark.mis_ratio(probe.limit as f32, pdf);
                    let share = if pdf.is_finite() { scattered / (drawn + scattered) } else { 1.0 };
                    self.weight() * source * (share * self.fire_share)
                })
            }
            _ => Rgb::ZERO,
        }
    }

    /// Aims `probe` along the path's next ray, unless the path ends here.
    #[inline]
    pub fn go_on(&mut self, vertex: &Vertex, depth: u32, probe: &mut Probe) -> bool {
        let [u, turn, flight, roulette] = self.sampler.scattering(depth);
        if self.blurred || depth >= SURE_REFLECTIONS {
            let weight = self.weight().max_element() / self.steering;
            let survival = (weight / ROULETTE_WEIGHT).min(1.0);
            if roulette >= survival {
                return false;
            }
            self.throughput /= survival;
        }
        let direction = match (&vertex.lobe, &self.guide) {
            (Lobe::Matte(scatter), None) => {
                let direction = scatter.sample([u, turn]);
                self.pdf = scatter.pdf(direction);
                direction
            }
            (Lobe::Matte(scatter), Some(guide)) => {
                let direction = guide.sample(scatter, [u, turn]);
                self.pdf = scatter.pdf(direction);
                if self.pdf == 0.0 {
                    return false;
                }
                self.steer(self.pdf / guide.pdf(direction, self.pdf));
                direction
            }
            (Lobe::Gloss(gloss), _) => {
                let Some(bounce) = gloss.sample([u, turn], vertex.choice) else { return false };
                (self.throughput, self.pdf) = (self.throughput * bounce.weight, bounce.pdf);
                self.steer(vertex.squeeze(bounce.direction));
                vertex
                    .surface
                    .iter()
                    .for_each(|point| self.interior.leave(point, bounce.direction));
                bounce.direction
            }
        };
        probe.ray = vertex.ray(direction);
        probe.target_depth = medium::optical_depth(flight);
        probe.key = self.sampler.key();
        true
    }

    #[inline]
    fn steer(&mut self, factor: f32) {
        self.throughput *= factor;
        self.steering = (self.steering * factor).max(1e-20);
    }
}
