//! Paths from the camera, traced a wave at a time so that tracking can fill its lanes.
//!
//! One channel steers each path. The others are weighed by the balance heuristic over the whole
//! path (Miller, Georgiev and Jarosz 2019), so coloured extinction makes no fireflies.

pub mod direct;
pub mod path;
pub mod shafts;
pub mod step;
pub mod vertex;

use glam::{Vec2, Vec4};

use super::film::pixel::Seen;
use super::integrator::march::shadow_map::Shadows;
use super::integrator::march::vpl::Vpls;
use super::integrator::photon::Maps;
use super::medium;
use super::medium::{FLAME_ROULETTE, Probe, SUN_ROULETTE};
use super::ray::Ray;
use super::sampler::Sampler;
use super::scene::Scene;
use super::scene::camera::CENTRE;
use crate::optics::Rgb;
use direct::Connections;
use path::Path;
pub use vertex::Vertex;

/// Paths in a wave: enough to keep the lanes busy, few enough to stay in the processor's cache.
pub const WAVE: usize = 1024;

/// Which light a wave is to find.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Pass {
    /// All of it.
    #[default]
    Path,
    /// All of it, with shafts wherever the camera has an image of smoke.
    Photon,
    /// What `march` smooths: the light on smoke and on the matte parts of surfaces.
    Gather,
    /// What `march` can neither smooth nor march: gloss, emitters, caustics and the lamps' light.
    Detail,
}

/// What has been worked out before the paths.
#[derive(Clone, Copy, Default)]
pub struct Aids<'a> {
    pub pass: Pass,
    /// Takes the place of tracked shadow rays, as if the sun were a point.
    pub shadows: Option<&'a Shadows>,
    /// Bring most of the firelight to the surfaces that the camera sees.
    pub vpls: Option<&'a Vpls>,
    pub photons: Option<&'a Maps<'a>>,
}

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
    pub ray: Ray,
    pub site: Site,
    pub seen: Seen,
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
    /// What no cache holds: the site's own glow,
    pub emitted: Rgb,
    /// the lamps' light on a face with that of the air before it, and shafts before the site.
    pub uncached: Rgb,
    pub shafts: Rgb,
    /// How much brighter than its mean the daylight sky was, where the second ray went straight to it.
    pub sky_excess: f32,
}

impl Sample {
    #[inline]
    pub fn radiance(&self) -> Rgb {
        self.parts().iter().map(|(_, light)| Rgb::from_vec4(*light)).sum()
    }

    /// Its light, and that it covers its site.
    #[inline]
    pub fn parts(&self) -> [(Seen, Vec4); 3] {
        let scattered = self.uncached + self.albedo * (self.sunlight + self.indirect);
        let is_matte = matches!(self.seen, Seen::Behind | Seen::Holdout);
        [
            (self.seen, scattered.extend(1.0)),
            (if is_matte { self.seen } else { Seen::Emission }, self.emitted.extend(0.0)),
            (Seen::Scatter, self.shafts.extend(0.0)),
        ]
    }

    /// Where light goes that joins the path after `depth` scatterings.
    #[inline]
    fn on_the_way(&mut self, depth: u32) -> &mut Rgb {
        if depth == 0 { &mut self.shafts } else { &mut self.indirect }
    }
}

pub struct Wave<'a> {
    scene: &'a Scene,
    aids: Aids<'a>,
    /// Whether rays can pick up light between their vertices.
    lit_on_the_way: bool,
    samples: Vec<Sample>,
    paths: Vec<Path>,
    /// Each path's next ray.
    probes: Vec<Probe>,
    to_sun: Connections,
    to_flames: Connections,
    to_lamps: Connections,
    from_shafts: Connections,
}

impl<'a> Wave<'a> {
    pub fn new(scene: &'a Scene, aids: Aids<'a>) -> Self {
        Self {
            scene,
            aids,
            lit_on_the_way: !scene.lamps.all.is_empty()
                || aids.pass == Pass::Photon
                || aids.photons.is_some(),
            samples: Vec::new(),
            paths: Vec::new(),
            probes: Vec::new(),
            to_sun: Connections::default(),
            to_flames: Connections::default(),
            to_lamps: Connections::default(),
            from_shafts: Connections::default(),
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
            self.add_other_light(depth);
            depth += 1;
        }
        if self.scene.sky.is_daylight() {
            self.add_air();
        }
        &mut self.samples
    }

    #[inline]
    fn start(&mut self, mut sampler: Sampler, place: impl FnOnce(Vec2) -> Vec2) {
        let [x, y, flight, channel] = sampler.camera();
        let square = Vec2::new(x, y);
        let exposure = if self.scene.is_blurred { sampler.exposure() } else { CENTRE };
        let ray = self.scene.ray(place(square), exposure);
        self.probes.push(Probe {
            ray,
            limit: f64::INFINITY,
            target_depth: medium::optical_depth(flight),
            channel: ((channel * 3.0) as usize).min(2),
            key: sampler.key(),
        });
        self.paths.push(Path::new(self.samples.len(), sampler));
        self.samples.push(Sample {
            square,
            ray,
            site: Site::Sky,
            seen: Seen::Behind,
            distance: f64::INFINITY,
            albedo: Rgb::ONE,
            weight: Rgb::ONE,
            sunlight: Rgb::ZERO,
            indirect: Rgb::ZERO,
            undimmed_sunlight: Rgb::ZERO,
            emitted: Rgb::ZERO,
            uncached: Rgb::ZERO,
            shafts: Rgb::ZERO,
            sky_excess: 0.0,
        });
    }

    /// Takes every path, which has scattered `depth` times, to its next vertex or to the sky.
    fn advance(&mut self, depth: u32) {
        let surfaces = &self.scene.surfaces;
        let hits = match depth {
            0 => surfaces.limit_together(&mut self.probes),
            _ => surfaces.limit(&mut self.probes),
        };
        let flights = medium::fly(&self.scene.media, &mut self.probes);
        let mut alive = 0;
        for (index, (flight, hit)) in flights.iter().zip(hits).enumerate() {
            if self.step(index, depth, flight, hit) {
                if alive < index {
                    self.paths.swap(alive, index);
                    self.probes[alive] = self.probes[index];
                }
                alive += 1;
            }
        }
        self.paths.truncate(alive);
        self.probes.truncate(alive);
    }

    /// Adds the sunlight that reaches this round's vertices.
    fn add_sunlight(&mut self, depth: u32) {
        let Connections { probes, gains } = &mut self.to_sun;
        let through = match self.aids.shadows {
            None => medium::transmittance(&self.scene.media, probes, SUN_ROULETTE),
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

    fn add_air(&mut self) {
        for sample in self.samples.iter_mut().filter(|sample| matches!(sample.site, Site::Face(_)))
        {
            let Some([through, added]) = self.scene.sky.veil(sample.ray.direction, sample.distance)
            else {
                continue;
            };
            sample.albedo *= through;
            sample.emitted *= through;
            sample.uncached *= through;
            // Marching adds it beside the detail.
            if self.aids.pass != Pass::Detail {
                sample.uncached += added * sample.weight;
            }
        }
    }

    fn add_other_light(&mut self, depth: u32) {
        let (media, samples) = (&self.scene.media, &mut self.samples);
        self.to_flames.settle(media, FLAME_ROULETTE, |at, light| samples[at].indirect += light);
        self.from_shafts
            .settle(media, SUN_ROULETTE, |at, light| *samples[at].on_the_way(depth) += light);
        self.to_lamps.settle(media, SUN_ROULETTE, |at, light| match &mut samples[at] {
            Sample { site: Site::Face(_), uncached, albedo, .. } if depth == 0 => {
                *uncached += *albedo * light
            }
            sample => sample.indirect += light,
        });
    }
}
