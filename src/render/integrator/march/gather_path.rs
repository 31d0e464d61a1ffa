//! The paths that fill the irradiance cache. They treat their first vertex as white and diffuse
//! (albedo demodulation).
//!
//! Of their terms, `Indirect` is what the cache holds and `Direct` the sunlight that marching finds
//! itself. `Emitted` has all other light of the pixel, which only sets the scale for its noise.

use super::March;
use super::cached_lighting::{CachedLighting, State};
use crate::optics::{Rgb, mean};
use crate::render::light::{Group, Light};
use crate::render::scene::point::GROUND;
use crate::render::transport::{
    Integrator, LightWeights, Lobes, Path, RaySegment, Shaft, Site, Term, Vertex, WavefrontState,
};

pub struct GatherPaths<'a> {
    lighting: CachedLighting<'a>,

    /// For each sample of the wave.
    pub notes: Vec<Notes>,
}

#[derive(Clone, Copy, Default)]
pub struct Notes {
    /// Of a wide sun: the `Direct` term if no medium were in the way.
    pub undimmed_sunlight: Rgb,
    /// How much brighter than its mean the daylight sky was, if the second ray went straight to it.
    pub sky_excess: f32,
}

impl<'a> GatherPaths<'a> {
    pub fn new(march: &'a March) -> Self {
        Self { lighting: CachedLighting::new(march), notes: Vec::new() }
    }

    #[inline(always)]
    fn first_vertex(
        &mut self,
        wave: &mut WavefrontState,
        path: &mut Path,
        state: &mut State,
        segment: RaySegment,
    ) -> bool {
        let (march, scene) = (self.lighting.march, wave.scene);
        self.notes.truncate(path.sample);
        self.notes.push(Notes::default());
        let Some(mut vertex) = wave.make_vertex(path, &segment, Lobes::Diffuse) else {
            wave.add_escaped(path, &segment, &LightWeights::ALL);
            return false;
        };
        wave.add_emitted(path, &segment, &vertex, &LightWeights::ALL);
        if let Some([through, added]) = wave.aerial_perspective(&segment) {
            wave.samples[path.sample].albedo *= through;
            wave.add(path.sample, Term::Emitted, Group::NONE, path.weight() * added);
        }
        if scene.bounces == 0 || vertex.albedo == Rgb::ZERO || !path.absorb(Rgb::ONE) {
            return false;
        }
        let on_face = vertex.surface.is_some();
        // A lamp's beam stays where it is, and the shadow of smoke on a surface blurs.
        if scene.lights.has_lamps() {
            // `detail` has the lamps' light on surfaces, and their shafts.
            let shaft = || {
                Shaft::new(&scene.media, &segment)
                    .map_or(1.0, |shaft| shaft.collision_weight(&scene.media, &segment))
            };
            let (weight, term) = if on_face {
                (mean(vertex.albedo), Term::Emitted)
            } else {
                (shaft(), Term::Indirect)
            };
            let weights = LightWeights { lamps: weight, environment: weight, ..LightWeights::NONE };
            wave.sample_lights(path, &vertex, &weights, term);
        }
        if on_face {
            self.sample_sun(wave, path, &vertex);
        }
        self.lighting.bring_to_rest(&mut vertex, &segment);
        if !on_face {
            self.sample_sun(wave, path, &vertex);
        }
        state.weights.sun = f32::from(march.wide_sun);
        self.sample_flames(wave, path, &vertex);
        path.scatter(&vertex, segment.tracked)
    }

    #[inline(always)]
    fn sample_sun(&mut self, wave: &mut WavefrontState, path: &mut Path, vertex: &Vertex) {
        match &wave.scene.lights.sun {
            Some(sun) if self.lighting.march.wide_sun => {
                let [u, turn] = path.sampler.light(0);
                let numbers = (0.0, [u, turn, 0.0]);
                // Marching lights smoke as a point sun would, for the sake of fine detail. The
                // cache holds what a wide one does differently.
                let term = if vertex.surface.is_some() { Term::Direct } else { Term::Indirect };
                self.notes[path.sample].undimmed_sunlight =
                    wave.connect(path, vertex, Light::Sun(sun), numbers, term, |_| 1.0);
                if vertex.surface.is_none() {
                    self.lighting.sample_point_sun(path, vertex, Term::Direct);
                }
            }
            _ => self.lighting.sample_point_sun(path, vertex, Term::Direct),
        }
    }

    /// As far as no VPL stands in for them. Also guides the path.
    #[inline(always)]
    fn sample_flames(&self, wave: &mut WavefrontState, path: &mut Path, vertex: &Vertex) {
        let (lights, position) = (&wave.scene.lights, vertex.position);
        let vpls = self.lighting.march.vpls.as_ref().filter(|_| vertex.surface.is_some());
        let is_covered = vpls.is_some_and(|vpls| vpls.cover_fully(position));
        // The VPLs leave flat ground nothing to look for.
        path.guide = if is_covered && vertex.site == Site::Face(GROUND) {
            lights.guide_to_cloth(position)
        } else {
            lights.guide(position)
        };
        if let Some(flames) = lights.flames.as_ref().filter(|_| !is_covered) {
            let numbers = path.sampler.flame(0);
            wave.connect(path, vertex, Light::Flames(flames), numbers, Term::Indirect, |sample| {
                let flame = position + sample.direction.as_dvec3() * sample.distance;
                vpls.map_or(1.0, |vpls| vpls.path_weight(flame, position))
            });
        }
    }
}

impl Integrator for GatherPaths<'_> {
    type State = State;

    #[inline(always)]
    fn advance(
        &mut self,
        wave: &mut WavefrontState,
        path: &mut Path,
        state: &mut State,
        segment: RaySegment,
    ) -> bool {
        if path.depth == 0 {
            return self.first_vertex(wave, path, state, segment);
        }
        let (is_second, ray) = (path.depth == 1, segment.tracked.ray);
        if let (true, Some(vpls), Some(_)) =
            (is_second, &self.lighting.march.vpls, segment.collision)
            && let Site::Face(_) = wave.samples[path.sample].site
        {
            state.fire = vpls.path_weight(ray.at(segment.tracked.limit), ray.origin);
            state.weights.flames = state.fire;
        }
        let sees_sky = is_second
            && segment.collision.is_none()
            && segment.hit.is_none()
            && path.guide.is_none();
        let goes_on = self.lighting.advance(wave, path, state, segment);
        if let Some(level) = self.lighting.march.mean_sky.filter(|_| sees_sky) {
            self.notes[path.sample].sky_excess =
                mean(self.lighting.escaped - path.weight() * level);
        }
        goes_on
    }

    fn finish_depth(&mut self, wave: &mut WavefrontState, depth: u32) {
        self.lighting.add_sunlight(wave);
        if depth == 0 && self.lighting.march.wide_sun {
            for number in 0..wave.samples.len() {
                if let Site::Medium(_) = wave.samples[number].site {
                    let marched = wave.samples[number].term(Term::Direct);
                    wave.add(number, Term::Indirect, wave.scene.groups.sun, -marched);
                }
            }
        }
    }
}
