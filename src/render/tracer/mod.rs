//! Paths from the camera, traced a wave at a time so that tracking can fill its lanes.
//!
//! One channel steers each path. The others are weighed by the balance heuristic over the whole
//! path (Miller, Georgiev and Jarosz 2019), so coloured extinction makes no fireflies.

mod connections;
mod path;

use glam::{Vec2, Vec3A};

use super::beacons::Beacons;
use super::medium::{self, Probe};
use super::sampler::Sampler;
use super::shadow::Shadows;
use super::stage::Stage;
use super::surfaces::GROUND;
use crate::optics::{Rgb, mean};
use connections::Connections;
use path::Path;
pub use path::Vertex;

/// Paths in a wave: enough to keep the lanes busy, few enough to stay in the processor's cache.
pub const WAVE: usize = 1024;

/// What a camera ray met first.
#[derive(Clone, Copy, PartialEq)]
pub enum Site {
    Sky,
    Medium(usize),
    Face(u32),
}

/// What one path brought back.
#[derive(Clone, Copy)]
pub struct Sample {
    /// The point of the unit square that the camera ray was made from.
    pub square: Vec2,
    pub direction: Vec3A,
    pub site: Site,
    /// In metres.
    pub distance: f64,
    pub albedo: Rgb,
    /// How much this sample counts in each channel. The light below includes it.
    pub weight: Rgb,
    /// What the site would send to the camera if it were white: from sampling the sun,
    pub sunlight: Rgb,
    /// and from everything else.
    pub indirect: Rgb,
    /// `sunlight` if no medium were in the sun's way.
    pub undimmed_sunlight: Rgb,
    /// The site's own glow.
    pub emitted: Rgb,
}

impl Sample {
    #[inline]
    pub fn radiance(&self) -> Rgb {
        self.emitted + self.albedo * (self.sunlight + self.indirect)
    }
}

pub struct Wave<'a> {
    stage: &'a Stage,
    /// Takes the place of tracked shadow rays, as if the sun were a point.
    shadows: Option<&'a Shadows>,
    /// Bring most of the firelight to the surfaces that the camera sees.
    beacons: Option<&'a Beacons>,
    samples: Vec<Sample>,
    paths: Vec<Path>,
    /// Each path's next ray.
    probes: Vec<Probe>,
    to_sun: Connections,
    to_flames: Connections,
}

impl<'a> Wave<'a> {
    pub fn new(
        stage: &'a Stage,
        shadows: Option<&'a Shadows>,
        beacons: Option<&'a Beacons>,
    ) -> Self {
        Self {
            stage,
            shadows,
            beacons,
            samples: Vec::new(),
            paths: Vec::new(),
            probes: Vec::new(),
            to_sun: Connections::default(),
            to_flames: Connections::default(),
        }
    }

    /// Traces a path for each sampler, from where its closure puts a point of the unit square.
    pub fn trace(
        &mut self,
        starts: impl Iterator<Item = (Sampler, impl FnOnce(Vec2) -> Vec2)>,
    ) -> &mut [Sample] {
        self.samples.clear();
        for (sampler, place) in starts {
            self.start(sampler, place);
        }
        let mut depth = 0;
        while !self.paths.is_empty() {
            self.advance(depth);
            self.add_sunlight(depth);
            self.add_firelight();
            depth += 1;
        }
        &mut self.samples
    }

    #[inline]
    fn start(&mut self, mut sampler: Sampler, place: impl FnOnce(Vec2) -> Vec2) {
        let [x, y, flight, channel] = sampler.camera();
        let square = Vec2::new(x, y);
        let ray = self.stage.camera.ray(place(square));
        self.probes.push(Probe {
            ray,
            limit: f64::INFINITY,
            budget: medium::optical_depth(flight),
            channel: ((channel * 3.0) as usize).min(2),
            key: sampler.key(),
        });
        let (sample, one, zero) = (self.samples.len(), Rgb::ONE, Rgb::ZERO);
        self.paths.push(Path {
            sample,
            sampler,
            throughput: one,
            odds: one,
            scatter: None,
            fire_share: 1.0,
            guide: None,
            steering: 1.0,
        });
        self.samples.push(Sample {
            square,
            direction: ray.direction,
            site: Site::Sky,
            distance: f64::INFINITY,
            albedo: one,
            weight: one,
            sunlight: zero,
            indirect: zero,
            undimmed_sunlight: zero,
            emitted: zero,
        });
    }

    /// Takes every path, which has scattered `depth` times, to its next vertex or to the sky.
    fn advance(&mut self, depth: u32) {
        let (stage, daylight) = (self.stage, self.stage.daylight());
        let hits = stage.surfaces.limit(&mut self.probes);
        let flights = medium::fly(&stage.media, &mut self.probes);

        let mut alive = 0;
        for (index, (flight, hit)) in flights.iter().zip(hits).enumerate() {
            let (path, probe) = (&mut self.paths[index], &mut self.probes[index]);
            let sample = &mut self.samples[path.sample];
            if flight.odds != Rgb::ONE {
                path.odds *= flight.odds;
                path.odds /= mean(path.odds).max(f32::MIN_POSITIVE);
            }
            if depth == 0 {
                sample.weight = path.odds;
            }
            let Some(vertex) = Vertex::new(stage, probe, flight.medium, hit) else {
                let mut light = stage.sky.radiance(probe.ray.direction);
                if let (Some(sun), Some(scatter), None) = (&stage.sun, &path.scatter, self.shadows)
                {
                    light += sun.found_by_scattering(probe.ray.direction, scatter);
                }
                sample.indirect += path.throughput * path.odds * light;
                continue;
            };
            if let Some(beacons) = self.beacons
                && let (1, Site::Face(_), Site::Medium(_)) = (depth, sample.site, vertex.site)
            {
                path.fire_share = beacons.unserved(vertex.position, probe.ray.origin);
            }
            if depth == 0 {
                sample.emitted = path.glow(stage, probe, &vertex);
                (sample.site, sample.distance) = (vertex.site, probe.limit);
                sample.albedo = vertex.albedo;
            } else {
                sample.indirect += path.glow(stage, probe, &vertex);
                path.throughput *= vertex.albedo;
            }
            if depth == stage.bounces || vertex.albedo == Rgb::ZERO {
                continue;
            }
            self.to_sun.aim_at_sun(stage, path, &vertex, depth, self.shadows.is_some());
            let served = depth == 0 && matches!(vertex.site, Site::Face(_));
            let beacons = self.beacons.filter(|_| served);
            path.guide = stage.flames.as_ref().and_then(|flames| {
                // Beacons leave flat ground nothing to look for.
                let lit = vertex.site == Site::Face(GROUND)
                    && beacons.is_some_and(|beacons| beacons.serve_fully(vertex.position));
                flames.guide(vertex.position, daylight).filter(|_| !lit && path.fire_share > 0.0)
            });
            self.to_flames.aim_at_flames(stage, path, &vertex, depth, beacons);
            if path.go_on(&vertex, depth, probe) {
                self.paths.swap(alive, index);
                self.probes.swap(alive, index);
                alive += 1;
            }
        }
        self.paths.truncate(alive);
        self.probes.truncate(alive);
    }

    /// Adds the sunlight that reaches this round's vertices.
    fn add_sunlight(&mut self, depth: u32) {
        let Connections { probes, gains } = &mut self.to_sun;
        let through = match self.shadows {
            None => medium::transmittance(&self.stage.media, probes, medium::SUN_ROULETTE),
            Some(shadows) => shadows
                .transmittance(&probes.iter().map(|probe| probe.ray.origin).collect::<Vec<_>>()),
        };
        for ((sample, gain), through) in gains.drain(..).zip(through) {
            let sample = &mut self.samples[sample];
            if depth == 0 {
                (sample.sunlight, sample.undimmed_sunlight) = (gain * through, gain);
            } else {
                sample.indirect += gain * through;
            }
        }
        probes.clear();
    }

    fn add_firelight(&mut self) {
        let Connections { probes, gains } = &mut self.to_flames;
        let through = medium::transmittance(&self.stage.media, probes, medium::FLAME_ROULETTE);
        for ((sample, gain), through) in gains.drain(..).zip(through) {
            self.samples[sample].indirect += gain * through;
        }
        probes.clear();
    }
}
