//! One path from the camera, between its vertices.

use glam::Vec3A;

use super::{Lobes, RaySegment, Term, Vertex, WavefrontState};
use crate::optics::{Guide, Lobe, Rgb};
use crate::render::film::pixel::Seen;
use crate::render::medium::TrackedRay;
use crate::render::sampler::Sampler;
use crate::render::scene::interior::Interior;

/// Paths whose throughput is below this play Russian roulette.
const ROULETTE_THROUGHPUT: f32 = 0.5;
/// But not in so many specular bounces from the camera, where noise shows.
const SURE_SPECULAR_BOUNCES: u32 = 6;

pub struct Path {
    /// Its number in the wave.
    pub sample: usize,
    pub sampler: Sampler,
    /// How many times it has scattered.
    pub depth: u32,
    pub throughput: Rgb,
    /// The spectral MIS ratio: each channel's pdf of this path, over the mean of the three.
    pub mis_ratio: Rgb,
    /// The BSDF's or phase function's pdf of its last direction. Infinite from the camera and from
    /// smooth surfaces.
    pub pdf: f32,
    /// The guiding distribution of its last vertex, kept for MIS at the next.
    pub guide: Option<Guide>,
    /// Russian roulette goes by the throughput over this, as by pbrt's `etaScale`. It undoes what
    /// says nothing of a path's worth: refraction, guiding, and the first vertex's albedo.
    pub roulette_scale: f32,
    pub interior: Interior,
    /// Whether all its bounces were specular or nearly so, so that it still forms an image.
    pub is_specular: bool,
}

impl Path {
    #[inline]
    pub(super) fn new(sample: usize, sampler: Sampler) -> Self {
        Self {
            sample,
            sampler,
            depth: 0,
            throughput: Rgb::ONE,
            mis_ratio: Rgb::ONE,
            pdf: f32::INFINITY,
            guide: None,
            roulette_scale: 1.0,
            interior: Interior::default(),
            is_specular: true,
        }
    }

    /// Multiplies the light that it finds.
    #[inline]
    pub fn weight(&self) -> Rgb {
        self.throughput * self.mis_ratio
    }

    /// The term that light joins: `first` at depth 0, and `Indirect` after that.
    #[inline]
    pub fn term(&self, first: Term) -> Term {
        if self.depth == 0 { first } else { Term::Indirect }
    }

    /// The pdf of a direction, given the `pdf` that it would have without guiding.
    #[inline]
    pub fn guided_pdf(&self, direction: Vec3A, pdf: f32) -> f32 {
        self.guide.map_or(pdf, |guide| guide.pdf(direction, pdf))
    }

    /// Multiplies the throughput by a vertex's albedo. Returns whether any light is left.
    #[inline]
    pub fn absorb(&mut self, albedo: Rgb) -> bool {
        (self.throughput, self.guide) = (self.throughput * albedo, None);
        if self.depth == 0 {
            self.roulette_scale = self.throughput.max_element().max(1e-20);
        }
        self.throughput != Rgb::ZERO
    }

    /// Its probability of surviving Russian roulette.
    #[inline]
    pub fn survival(&self) -> f32 {
        (self.weight().max_element() / self.roulette_scale / ROULETTE_THROUGHPUT).min(1.0)
    }

    /// Plays Russian roulette, and samples the next ray into `tracked`. Returns whether it goes on.
    #[inline(always)]
    pub fn scatter(&mut self, vertex: &Vertex, tracked: &mut TrackedRay) -> bool {
        let [u, turn, flight, roulette] = self.sampler.scattering(self.depth);
        self.is_specular &= vertex.is_near_specular();
        if !self.is_specular || self.depth >= SURE_SPECULAR_BOUNCES {
            let survival = self.survival();
            if roulette >= survival {
                return false;
            }
            self.throughput /= survival;
        }
        let direction = match (&vertex.lobe, &self.guide) {
            (Lobe::Diffuse(scatter), None) => {
                let direction = scatter.sample([u, turn]);
                self.pdf = scatter.pdf(direction);
                direction
            }
            (Lobe::Diffuse(scatter), Some(guide)) => {
                let direction = guide.sample(scatter, [u, turn]);
                self.pdf = scatter.pdf(direction);
                if self.pdf == 0.0 {
                    return false;
                }
                self.reweigh(self.pdf / guide.pdf(direction, self.pdf));
                direction
            }
            (Lobe::Gloss(gloss), _) => {
                let Some(bounce) = gloss.sample([u, turn], vertex.choice) else { return false };
                (self.throughput, self.pdf) = (self.throughput * bounce.weight, bounce.pdf);
                self.reweigh(vertex.eta_scale(bounce.direction));
                vertex
                    .surface
                    .iter()
                    .for_each(|point| self.interior.leave(point, bounce.direction));
                bounce.direction
            }
        };
        tracked.redirect(vertex.ray(direction), flight, self.sampler.key());
        self.depth += 1;
        true
    }

    /// Changes the throughput without Russian roulette noticing.
    #[inline]
    fn reweigh(&mut self, factor: f32) {
        self.throughput *= factor;
        self.roulette_scale = (self.roulette_scale * factor).max(1e-20);
    }
}

impl<'a> WavefrontState<'a> {
    /// The vertex at the end of a segment, unless the path escapes. The first is noted in its sample.
    #[inline(always)]
    pub fn make_vertex(
        &mut self,
        path: &mut Path,
        segment: &RaySegment,
        lobes: Lobes,
    ) -> Option<Vertex<'a>> {
        let (scene, tracked) = (self.scene, &*segment.tracked);
        path.throughput *= path.interior.transmittance(tracked.limit);
        if path.depth == 0 {
            self.samples[path.sample].weight = path.mis_ratio;
        }
        let vertex = match segment.collision {
            Some(collision) => Vertex::in_medium(&scene.media, collision, tracked),
            None => {
                let met =
                    path.interior.meet(&scene.surfaces, &tracked.ray, segment.hit?, &path.sampler);
                Vertex::on_surface(met, &tracked.ray, lobes, &mut path.sampler, path.depth)
            }
        };
        if path.depth == 0 {
            let sample = &mut self.samples[path.sample];
            sample.seen = vertex
                .surface
                .as_ref()
                .map_or(Seen::Smoke, |point| Seen::of_surface(point.finish.matte));
            (sample.site, sample.distance, sample.albedo) =
                (vertex.site, tracked.limit, vertex.albedo);
            if sample.seen == Seen::Holdout {
                path.throughput = Rgb::ZERO;
            }
        }
        Some(vertex)
    }
}
