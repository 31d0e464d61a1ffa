//! The `path` method: an unbiased volumetric path tracer, and the reference for the others.

use crate::render::transport::{
    Integrator, LightWeights, Lobes, Path, RaySegment, Term, WavefrontState,
};

#[derive(Clone, Copy)]
pub struct PathTracer;

impl Integrator for PathTracer {
    type State = ();

    #[inline(always)]
    fn advance(
        &mut self,
        wave: &mut WavefrontState,
        path: &mut Path,
        (): &mut (),
        segment: RaySegment,
    ) -> bool {
        let (scene, all) = (wave.scene, &LightWeights::ALL);

        // The wavefront has traced the ray. Add the light that it finds, and pick one lobe at its end.
        wave.add_crossed_lamps(path, &segment, all);
        let Some(vertex) = wave.make_vertex(path, &segment, Lobes::All) else {
            wave.add_escaped(path, &segment, all);
            return false;
        };
        wave.add_aerial_perspective(path, &segment);
        wave.add_emitted(path, &segment, &vertex, all);

        // End the path at the maximum depth, or where all light is absorbed.
        if path.depth == scene.bounces || !path.absorb(vertex.albedo) {
            return false;
        }

        // Sample direct lighting, unless the BSDF is a delta distribution.
        if !vertex.is_delta() {
            path.guide = scene.lights.guide(vertex.position).filter(|_| vertex.is_diffuse());
            wave.sample_lights(path, &vertex, all, path.term(Term::Direct));
        }

        // Play Russian roulette, and sample the BSDF or the phase function for the next ray.
        path.scatter(&vertex, segment.tracked)
    }
}
