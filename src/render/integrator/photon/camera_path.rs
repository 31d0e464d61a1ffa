//! The paths from the camera that look photons up.

use super::Maps;
use crate::render::light::Light;
use crate::render::transport::{
    Integrator, LightWeights, Lobes, Path, RaySegment, Shaft, Term, WavefrontState,
};

/// Lower bound on a path's MIS weight against photons, as Russian roulette sees it.
const LEAST_PATH_WEIGHT: f32 = 0.15;

#[derive(Clone, Copy)]
pub struct PhotonPaths<'a> {
    /// `None` in a scene whose lights send none.
    pub photons: Option<&'a Maps<'a>>,
}

#[derive(Default)]
pub struct State {
    /// Of the light that comes straight from a source to the path's last vertex.
    weights: LightWeights,
    /// The area of the kernel in which it looked up bounced photons, in m², or 0.
    kernel_area: f32,
    /// Whether it found no photons to look up, and so answers for all light.
    is_unmapped: bool,
}

impl Integrator for PhotonPaths<'_> {
    type State = State;

    #[inline(always)]
    fn advance(
        &mut self,
        wave: &mut WavefrontState,
        path: &mut Path,
        state: &mut State,
        segment: RaySegment,
    ) -> bool {
        let scene = wave.scene;
        wave.add_crossed_lamps(path, &segment, &state.weights);
        let sees_smoke = path.is_specular && path.depth < scene.bounces && !scene.media.is_empty();
        let collision_weight =
            if sees_smoke { self.add_in_scattering(wave, path, &segment) } else { 1.0 };
        let Some(vertex) = wave.make_vertex(path, &segment, Lobes::All) else {
            wave.add_escaped(path, &segment, &state.weights);
            return false;
        };
        wave.add_aerial_perspective(path, &segment);
        wave.add_emitted(path, &segment, &vertex, &state.weights);
        if path.depth == scene.bounces || !path.absorb(vertex.albedo) {
            return false;
        }

        state.weights = LightWeights::ALL;
        if let (Some(photons), Some(point), false) =
            (self.photons, &vertex.surface, state.is_unmapped)
        {
            match (path.is_specular, vertex.is_near_specular()) {
                (true, true) => {}
                // Photons land on drops where those are in mid-exposure.
                (true, false) if scene.surfaces.is_moving_drop(segment.hit) => {
                    state.is_unmapped = true
                }
                // The first non-specular vertex.
                (true, false) => {
                    photons.estimates.add_on_surface(wave, path, &vertex, point);
                    state.kernel_area = photons.kernel_area(vertex.position);
                    path.roulette_scale /=
                        photons.path_weight(vertex.position).max(LEAST_PATH_WEIGHT);
                }
                // Light from a source would be caustic.
                (false, true) if photons.are_aimed_at(vertex.position) => {
                    state.weights = LightWeights::NONE;
                    return path.scatter(&vertex, segment.tracked);
                }
                (false, true) => {}
                // Light from a lamp would be bounced.
                (false, false) if state.kernel_area > 0.0 => {
                    let density = photons.first_bounce_density(vertex.position);
                    state.weights.lamps = 1.0 - Maps::mis_weight(density, state.kernel_area);
                }
                (false, false) => {}
            }
        }
        if !vertex.is_delta() {
            let (sun, environment, lamps) =
                (collision_weight, collision_weight, collision_weight * state.weights.lamps);
            path.guide = scene.lights.guide(vertex.position).filter(|_| vertex.is_diffuse());
            let weights = LightWeights { sun, environment, lamps, ..LightWeights::ALL };
            wave.sample_lights(path, &vertex, &weights, path.term(Term::Direct));
        }
        path.scatter(&vertex, segment.tracked)
    }
}

impl PhotonPaths<'_> {
    /// Adds photons and shafts of light along a segment. Returns the MIS weight that the shafts
    /// leave to light sampling at its end.
    #[inline(never)]
    fn add_in_scattering(
        &self,
        wave: &mut WavefrontState,
        path: &mut Path,
        segment: &RaySegment,
    ) -> f32 {
        let scene = wave.scene;
        if let Some(photons) = self.photons {
            photons.estimates.add_along(wave, path, segment.tracked);
        }
        let Some(shaft) = Shaft::new(&scene.media, segment) else { return 1.0 };
        if let Some(sun) = &scene.lights.sun {
            shaft.sample_light(wave, path, segment.tracked, Light::Sun(sun), 1.0);
        }
        shaft.sample_lamps(wave, path, segment.tracked);
        shaft.collision_weight(&scene.media, segment)
    }
}
