//! Direct lighting by next-event estimation.

use super::{Path, Term, Vertex, WavefrontState};
use crate::optics::{Rgb, filter_firelight};
use crate::render::light::{Group, Light, LightSample, balance_heuristic, power_heuristic};
use crate::render::medium::{self, FLAME_ROULETTE, SUN_ROULETTE, TrackedRay};
use crate::render::ray::Ray;

/// What the camera sees is lit from every lamp, while there are no more than these.
const FEW_LAMPS: usize = 4;

/// The share of each kind of light that a path answers for. Photons or caches bring the rest.
#[derive(Clone, Copy)]
pub struct LightWeights {
    pub sun: f32,
    /// With the dim parts of the environment.
    pub sky: f32,
    pub environment: f32,
    pub lamps: f32,
    pub flames: f32,
}

impl LightWeights {
    pub const ALL: Self = Self::uniform(1.0);
    pub const NONE: Self = Self::uniform(0.0);

    const fn uniform(weight: f32) -> Self {
        Self { sun: weight, sky: weight, environment: weight, lamps: weight, flames: weight }
    }
}

impl Default for LightWeights {
    fn default() -> Self {
        Self::ALL
    }
}

/// What a shadow ray adds if it gets through.
struct Contribution {
    sample: usize,
    term: Term,
    group: Group,
    light: Rgb,
}

/// Shadow rays that no surface blocks, which have still to be tracked through the media.
#[derive(Default)]
pub(super) struct ShadowRays {
    tracked_rays: Vec<TrackedRay>,
    contributions: Vec<Contribution>,
    /// Those to the flames. Each has the path's throughput, and a extinction ratio for [`filter_firelight`].
    fire_tracked: Vec<TrackedRay>,
    fire_contributions: Vec<(Contribution, [Rgb; 2])>,
}

impl WavefrontState<'_> {
    /// Samples the sun, the environment, the lamps and the flames from a vertex.
    #[inline(always)]
    pub fn sample_lights(
        &mut self,
        path: &mut Path,
        vertex: &Vertex,
        weights: &LightWeights,
        term: Term,
    ) {
        let lights = &self.scene.lights;
        if let Some(sun) = lights.sun.as_ref().filter(|_| weights.sun > 0.0) {
            let [u, turn] =
                if sun.disc.versine > 0.0 { path.sampler.light(path.depth) } else { [0.0; 2] };
            self.connect(path, vertex, Light::Sun(sun), (0.0, [u, turn, 0.0]), term, |_| {
                weights.sun
            });
        }
        if lights.has_lamps() && weights.lamps + weights.environment > 0.0 {
            let [u, v, w, pick] = path.sampler.lamp(path.depth);
            let few = if path.is_specular { FEW_LAMPS } else { 1 };
            for (light, inverse_pmf) in lights.choose_lamps(vertex.position, pick, few) {
                let weight = if let Light::Environment(_) = light {
                    weights.environment
                } else {
                    weights.lamps
                };
                self.connect(path, vertex, light, (0.0, [u, v, w]), term, |_| weight * inverse_pmf);
            }
        }
        if let Some(flames) = lights.flames.as_ref().filter(|_| weights.flames > 0.0) {
            let numbers = path.sampler.flame(path.depth);
            self.connect(path, vertex, Light::Flames(flames), numbers, term, |_| weights.flames);
        }
    }

    /// Samples one light, weighs that by MIS and by `weight`, and queues its shadow ray. Returns what
    /// it adds if no medium is in the way.
    #[inline(always)]
    pub fn connect(
        &mut self,
        path: &mut Path,
        vertex: &Vertex,
        light: Light,
        numbers: (f64, [f32; 3]),
        term: Term,
        weight: impl Fn(&LightSample) -> f32,
    ) -> Rgb {
        let scene = self.scene;
        let Some(sample) = light.sample(&scene.media, (vertex.position, vertex.time()), numbers)
        else {
            return Rgb::ZERO;
        };
        let (mut value, pdf) = vertex.eval(sample.direction);
        if vertex.is_diffuse() {
            value *= path.interior.transmittance(sample.distance);
        }
        // Guiding aims at the flames, so only their weight reckons with it.
        let weight = weight(&sample)
            * match light {
                Light::Flames(_) => {
                    balance_heuristic(sample.pdf, path.guided_pdf(sample.direction, pdf))
                }
                _ => power_heuristic(sample.pdf, pdf),
            };
        let ray =
            Ray { time: light.shadow_time(vertex.time()), ..vertex.shadow_ray(sample.direction) };
        // An origin that is offset for the shadow terminator must not carry the ray past the light.
        let limit = sample.distance - 2.0 * ray.origin.distance(vertex.position);
        let is_lit = weight * pdf > 0.0 && !scene.surfaces.block_within(&ray, limit);
        if !is_lit {
            return Rgb::ZERO;
        }
        self.queue_shadow_ray(
            path,
            (ray, limit),
            (term, light.group(&scene.groups)),
            &sample,
            value * weight,
        );
        path.weight() * value * weight * sample.light
    }

    /// `scattering` multiplies the sample's light, beside the path's own weight.
    #[inline(always)]
    pub fn queue_shadow_ray(
        &mut self,
        path: &mut Path,
        (ray, limit): (Ray, f64),
        (term, group): (Term, Group),
        sample: &LightSample,
        scattering: Rgb,
    ) {
        let (rays, tracked) =
            (&mut self.shadow_rays, TrackedRay::shadow(ray, limit, path.sampler.key()));
        let contribution = |light| Contribution { sample: path.sample, term, group, light };
        if let Some(extinction_ratio) = sample.fire_filter {
            let factors = [path.throughput * scattering, extinction_ratio * path.mis_ratio];
            rays.fire_tracked.push(tracked);
            rays.fire_contributions.push((contribution(sample.light), factors));
        } else {
            rays.tracked_rays.push(tracked);
            rays.contributions.push(contribution(path.weight() * scattering * sample.light));
        }
    }

    /// Tracks the queued rays through the media, and adds what gets through.
    pub(super) fn trace_shadow_rays(&mut self) {
        let (media, mut rays) = (&self.scene.media, std::mem::take(&mut self.shadow_rays));
        let through = medium::transmittance(media, &mut rays.tracked_rays, SUN_ROULETTE);
        for (Contribution { sample, term, group, light }, through) in
            rays.contributions.drain(..).zip(through)
        {
            self.add(sample, term, group, light * through);
        }
        let through = medium::transmittance(media, &mut rays.fire_tracked, FLAME_ROULETTE);
        for ((fire, [throughput, extinction_ratio]), through) in
            rays.fire_contributions.drain(..).zip(through)
        {
            self.add(
                fire.sample,
                fire.term,
                fire.group,
                throughput * filter_firelight(fire.light, extinction_ratio * through),
            );
        }
        rays.tracked_rays.clear();
        rays.fire_tracked.clear();
        self.shadow_rays = rays;
    }
}
