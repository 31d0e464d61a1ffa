//! Path traces, for each pixel, what is too sharp to cache and cannot be marched: gloss, emitters,
//! the lamps' light and caustics.

use glam::UVec2;

use super::March;
use super::cached_lighting::{CachedLighting, State};
use super::irradiance_cache::offset_of;
use crate::optics::{Rgb, mean};
use crate::render::film::pixel::{EMISSION, GROUPS};
use crate::render::integrator::progressive;
use crate::render::lanes::LANES;
use crate::render::transport::{
    Integrator, LightWeights, Lobes, Path, RaySegment, Shaft, Term, WavefrontState,
};

/// Paths a pixel for each of the method's `samples`: where there is gloss or an emitter, under
/// lamps, and for caustics or shiny drops alone.
const PATHS: [u32; 3] = [8, 4, 1];
/// Where caustics add more than this share to a cell's light, it takes as many paths as under lamps.
const BRIGHT_CAUSTIC: f32 = 0.25;

impl March<'_> {
    /// Adds it to the channels of a cell's `pixels`. `shiny` tells whether they show gloss or an emitter.
    pub(super) fn add_detail(&self, corner: UVec2, shiny: bool, pixels: &mut [Rgb]) {
        // The few rays that tell `shiny` miss most drops that are smaller than a pixel.
        let mut drops = self.scene.surfaces.liquids.iter().map(|liquid| &liquid.1);
        let has_spray =
            drops.any(|finish| finish.material.alpha().is_some() || finish.emission != Rgb::ZERO);
        let needs = [shiny, self.scene.lights.has_lamps(), self.caustics.is_some() || has_spray];
        let Some(need) = needs.iter().position(|&needed| needed) else { return };
        let trace = |numbers| {
            let places = (0..LANES).map(|lane| corner + offset_of(lane));
            let integrator = DetailPaths(CachedLighting::new(self));
            progressive::sums(self.scene, self.film, integrator, places, numbers)
        };
        let mut paths = PATHS[need] * self.budget.samples.max(if shiny { 2 } else { 1 });
        let mut sums = trace(0..paths);
        let lights =
            (0..sums.len()).filter(|at| (EMISSION..GROUPS).contains(&(at % self.film.channels)));
        let excess = lights
            .map(|at| mean((sums[at] / f64::from(paths)).as_vec3a() - BRIGHT_CAUSTIC * pixels[at]));
        let most = PATHS[1] * self.budget.samples;
        // Not for spray: going on only after a rare glint would dilute those, and darken the mean.
        if paths < most && !has_spray && excess.sum::<f32>() > 0.0 {
            sums.iter_mut().zip(trace(paths..most)).for_each(|(sum, more)| *sum += more);
            paths = most;
        }
        for (pixel, sums) in
            pixels.chunks_mut(self.film.channels).zip(sums.chunks(self.film.channels))
        {
            // Marching has found the coverage.
            for (light, sum) in pixel.iter_mut().zip(sums).skip(EMISSION) {
                *light += (sum / f64::from(paths)).as_vec3a();
            }
        }
    }
}

struct DetailPaths<'a>(CachedLighting<'a>);

impl Integrator for DetailPaths<'_> {
    type State = State;

    #[inline(always)]
    fn advance(
        &mut self,
        wave: &mut WavefrontState,
        path: &mut Path,
        state: &mut State,
        segment: RaySegment,
    ) -> bool {
        if path.depth > 0 {
            return self.0.advance(wave, path, state, segment);
        }
        let (scene, caustics) = (wave.scene, self.0.march.caustics.as_ref().map(|maps| &maps.fine));
        if let Some(shaft) = Shaft::new(&scene.media, &segment).filter(|_| scene.bounces > 0) {
            caustics.inspect(|photons| photons.estimates.add_along(wave, path, segment.tracked));
            shaft.sample_lamps(wave, path, segment.tracked);
        }
        // Marching has the smoke's other light, the sky, and the light of the air.
        if segment.collision.is_some() {
            return false;
        }
        let Some(mut vertex) = wave.make_vertex(path, &segment, Lobes::All) else { return false };
        path.throughput *=
            wave.aerial_perspective(&segment).map_or(Rgb::ONE, |[through, _]| through);
        wave.add_emitted(path, &segment, &vertex, &LightWeights::ALL);
        if scene.bounces == 0 || !path.absorb(vertex.albedo) {
            return false;
        }
        if !vertex.is_diffuse() {
            return self.0.scatter(wave, path, state, &mut vertex, segment);
        }
        let lamps = LightWeights { lamps: 1.0, environment: 1.0, ..LightWeights::NONE };
        wave.sample_lights(path, &vertex, &lamps, Term::Direct);
        if let (Some(photons), Some(point)) = (caustics, &vertex.surface) {
            photons.estimates.add_on_surface(wave, path, &vertex, point);
        }
        false
    }

    fn finish_depth(&mut self, wave: &mut WavefrontState, _: u32) {
        self.0.add_sunlight(wave);
    }
}
