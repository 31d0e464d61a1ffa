//! How the paths of `march` go on from their first vertex: as those of `path` do, but lit from the
//! shadow maps and the caustic photons, and through smoke at rest.

use glam::DVec3;

use super::March;
use crate::optics::Rgb;
use crate::render::transport::{
    LightWeights, Lobes, Path, RaySegment, Site, Term, Vertex, WavefrontState,
};

/// The least probability that a faint path samples the flames.
const LEAST_FLAME_SURVIVAL: f32 = 0.25;

pub struct CachedLighting<'a> {
    pub march: &'a March<'a>,
    /// Sunlight that the shadow maps have still to dim: where, and what it adds to which sample.
    sunlit: Vec<DVec3>,
    sunlight: Vec<(usize, Term, Rgb)>,
    /// What the last path to leave the scene found there.
    pub escaped: Rgb,
}

pub struct State {
    /// Of the light that comes straight from a source to the path's last vertex.
    pub weights: LightWeights,
    /// The share of all firelight that the path answers for. The VPLs bring the rest.
    pub fire: f32,
}

impl Default for State {
    fn default() -> Self {
        Self { weights: LightWeights::ALL, fire: 1.0 }
    }
}

impl<'a> CachedLighting<'a> {
    pub fn new(march: &'a March) -> Self {
        Self { march, sunlit: Vec::new(), sunlight: Vec::new(), escaped: Rgb::ZERO }
    }

    /// As an integrator's, after the first vertex.
    #[inline(always)]
    pub fn advance(
        &mut self,
        wave: &mut WavefrontState,
        path: &mut Path,
        state: &mut State,
        segment: RaySegment,
    ) -> bool {
        let has_bounces = path.depth < wave.scene.bounces;
        wave.add_crossed_lamps(path, &segment, &state.weights);
        if let Some(caustics) =
            self.march.caustics.as_ref().filter(|_| path.is_specular && has_bounces)
        {
            caustics.fine.estimates.add_along(wave, path, segment.tracked);
        }
        let Some(mut vertex) = wave.make_vertex(path, &segment, Lobes::All) else {
            self.escaped = wave.add_escaped(path, &segment, &state.weights);
            return false;
        };
        wave.add_emitted(path, &segment, &vertex, &state.weights);
        has_bounces
            && path.absorb(vertex.albedo)
            && self.scatter(wave, path, state, &mut vertex, segment)
    }

    /// Lights a vertex, and sends the path on from it.
    #[inline(always)]
    pub fn scatter(
        &mut self,
        wave: &mut WavefrontState,
        path: &mut Path,
        state: &mut State,
        vertex: &mut Vertex,
        segment: RaySegment,
    ) -> bool {
        // Smoke that is seen in a mirror or through glass must still blur.
        if !(path.is_specular && vertex.is_near_specular()) {
            self.bring_to_rest(vertex, &segment);
        }
        state.weights = LightWeights { flames: state.fire, ..LightWeights::ALL };
        if let Some(caustics) = &self.march.caustics {
            match (path.is_specular, vertex.is_near_specular(), &vertex.surface, vertex.site) {
                // Light from a source would be caustic.
                (false, true, ..) if caustics.fine.are_aimed_at(vertex.position) => {
                    state.weights = LightWeights { sky: 1.0, ..LightWeights::NONE };
                    return path.scatter(vertex, segment.tracked);
                }
                (true, false, Some(point), _) => {
                    caustics.fine.estimates.add_on_surface(wave, path, vertex, point)
                }
                (false, false, Some(point), _) => {
                    caustics.coarse.estimates.add_on_surface(wave, path, vertex, point)
                }
                (false, false, _, Site::Medium(medium)) => {
                    caustics.coarse.estimates.add_in_medium(wave, path, vertex, medium)
                }
                _ => {}
            }
        }
        if vertex.is_diffuse() {
            let lights = &wave.scene.lights;
            path.guide = if state.fire > 0.0 {
                lights.guide(vertex.position)
            } else {
                lights.guide_to_cloth(vertex.position)
            };
            if !self.march.wide_sun {
                self.sample_point_sun(path, vertex, Term::Indirect);
                state.weights.sun = 0.0;
            }
        }
        if !vertex.is_delta() {
            // Russian roulette on the shadow ray to the flames, which is the dearest.
            let survival = if wave.scene.lights.flames.is_some() {
                path.survival().max(LEAST_FLAME_SURVIVAL)
            } else {
                1.0
            };
            let flames = if survival < 1.0 && path.sampler.unit() >= survival {
                0.0
            } else {
                state.fire / survival
            };
            wave.sample_lights(
                path,
                vertex,
                &LightWeights { flames, ..state.weights },
                Term::Indirect,
            );
        }
        path.scatter(vertex, segment.tracked)
    }

    /// Moves a vertex to mid-exposure, for which the caches are made and where rays are quickest.
    /// One on a surface keeps its time if other surfaces move, so that their shadows blur.
    #[inline(always)]
    pub fn bring_to_rest(&self, vertex: &mut Vertex, segment: &RaySegment) {
        let media = &self.march.scene.media;
        match segment.collision {
            _ if vertex.time() == 0.0 => {}
            Some(hit) if media[hit.medium].moves() => {
                vertex.freeze(media[hit.medium].to_world.transform_point3(hit.point.as_dvec3()))
            }
            _ if self.march.surfaces_move => {}
            _ => vertex.freeze(vertex.position),
        }
    }

    /// Lights a vertex as if the sun were a point.
    #[inline(always)]
    pub fn sample_point_sun(&mut self, path: &Path, vertex: &Vertex, term: Term) {
        let scene = self.march.scene;
        let Some(sun) = &scene.lights.sun else { return };
        let (ray, (value, pdf)) = (vertex.shadow_ray(sun.disc.axis), vertex.eval(sun.disc.axis));
        if pdf > 0.0 && !scene.surfaces.block(&ray) {
            self.sunlit.push(ray.origin);
            self.sunlight.push((path.sample, term, path.weight() * sun.strength * value));
        }
    }

    /// Looks the shadow maps up for all of those at once.
    pub fn add_sunlight(&mut self, wave: &mut WavefrontState) {
        let through = self.march.shadows.transmittance(&self.sunlit);
        for ((sample, term, light), through) in self.sunlight.drain(..).zip(through) {
            wave.add(sample, term, wave.scene.groups.sun, light * through);
        }
        self.sunlit.clear();
    }
}
