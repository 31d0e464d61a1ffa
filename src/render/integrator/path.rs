//! The `path` method: an unbiased volumetric path tracer, and the reference for the others.

use crate::render::transport::{Integrator, LightWeights, Lobes, Path, RaySegment, Term, Wave};

#[derive(Clone, Copy)]
pub struct PathTracer;

impl Integrator for PathTracer {
    type State = ();

    #[inline(always)]
    fn advance(
        &mut self,
        wave: &mut Wave,
        path: &mut Path,
        (): &mut (),
        segment: RaySegment,
    ) -> bool {
        let (scene, all) = (wave.scene, &LightWeights::ALL);

        // Add the light that the ray itself finds.
        wave.add_crossed_lamps(path, &segment, all);
        let Some(vertex) = wave.intersect(path, &segment, Lobes::All) else {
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
        if !vertex.is_smooth() {
            path.guide = scene.lights.guide(vertex.position).filter(|_| vertex.is_matte());
            wave.sample_lights(path, &vertex, all, path.term(Term::Direct));
        }

        // Sample the BSDF or the phase function for the next ray.
        path.scatter(&vertex, segment.probe)
    }
}
