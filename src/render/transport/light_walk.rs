//! The random walk from the lights, which makes both photon maps and virtual point lights.

use glam::Vec3A;

use crate::optics::{Lobe, Rgb, Scatter, filter_firelight, is_sharp};
use crate::render::light::{Emission, EmissionGuide, Light};
use crate::render::medium::{self, Medium, TrackedRay};
use crate::render::ray::Ray;
use crate::render::sampler::Sampler;
use crate::render::scene::Scene;
use crate::render::scene::interior::Interior;
use crate::render::scene::point::SurfacePoint;

/// Grazing light is counted as if it came at this cosine, since it has no bound.
pub const GRAZING: f32 = 0.02;
/// The probability of the glossy lobe, on a surface that has a diffuse one too.
const GLOSS_PROBABILITY: f32 = 0.125;

pub struct Photon<State> {
    pub state: State,
    pub sampler: Sampler,
    /// How many times it has scattered.
    pub depth: u32,
    /// Whether its last vertex was in a medium, as a flame's first is.
    pub is_from_medium: bool,
    pub throughput: Rgb,
    pub interior: Interior,
    /// As in its [`Emission`].
    pub flame_pdf: f32,
    emitted: Rgb,
    fire_filter: Option<Rgb>,
    /// As for a path from the camera.
    mis_ratio: Rgb,
}

/// The lobes that a photon may take at a vertex. A phase function counts as broad.
#[derive(Clone, Copy, PartialEq)]
pub enum Continuation {
    All,
    Sharp,
    Broad,
    Stop,
}

/// Records photons, and decides how far they are followed.
pub trait Visitor {
    type State: Default;

    /// Sees each segment. It ends in a medium if it has `collided`.
    fn segment(&mut self, photon: &mut Photon<Self::State>, tracked: &TrackedRay, collided: bool);

    /// Sees each vertex, with its `surface` unless it is in a medium.
    fn vertex(
        &mut self,
        photon: &mut Photon<Self::State>,
        surface: Option<&SurfacePoint>,
        incoming: Vec3A,
    ) -> Continuation;

    /// The throughput below which a photon plays Russian roulette, as it leaves by a broad lobe or
    /// a sharp one. By default it keeps the flux that it has.
    fn roulette_throughput(&mut self, photon: &mut Photon<Self::State>, _is_broad: bool) -> f32 {
        photon.throughput.max_element()
    }
}

/// Where the photons of a walk come from.
pub struct Source<'a> {
    pub light: Light<'a>,
    pub aim: &'a EmissionGuide<'a>,
    /// Whether each has a time of its own. If not, all leave in mid-exposure.
    pub spans_exposure: bool,
}

/// Follows a photon for each sampler.
pub fn walk<V: Visitor>(
    scene: &Scene,
    source: &Source,
    samplers: impl Iterator<Item = Sampler>,
    visitor: &mut V,
) {
    let emitted = samplers.filter_map(|sampler| Photon::emit(scene, source, sampler));
    let (mut photons, mut tracked_rays): (Vec<Photon<V::State>>, Vec<_>) = emitted.unzip();
    // The vertex that the light is for takes the last bounce.
    for _ in 0..scene.bounces {
        let hits = scene.surfaces.limit(&mut tracked_rays);
        let flights = medium::fly(&scene.media, &mut tracked_rays);
        let mut alive = 0;
        for (index, (flight, hit)) in flights.iter().zip(hits).enumerate() {
            let (photon, tracked) = (&mut photons[index], &mut tracked_rays[index]);
            flight.update_mis_ratio(&mut photon.mis_ratio);
            visitor.segment(photon, tracked, flight.collision.is_some());
            photon.throughput *= photon.interior.transmittance(tracked.limit);
            let goes_on = match (flight.collision, hit) {
                (Some(collision), _) => {
                    let medium = &scene.media[collision.medium];
                    photon.scatter_in_medium(
                        medium,
                        medium.albedo_at(collision.point),
                        tracked,
                        visitor,
                    )
                }
                (None, Some(hit)) => {
                    let (point, colour) =
                        photon.interior.meet(&scene.surfaces, &tracked.ray, hit, &photon.sampler);
                    let lobes = visitor.vertex(photon, Some(&point), tracked.ray.direction);
                    photon.emitted *= colour;
                    photon.scatter_on_surface(&point, lobes, tracked, visitor)
                }
                (None, None) => false,
            };
            if goes_on {
                photons.swap(alive, index);
                tracked_rays[alive] = tracked_rays[index];
                alive += 1;
            }
        }
        if alive == 0 {
            break;
        }
        photons.truncate(alive);
        tracked_rays.truncate(alive);
    }
}

impl<State: Default> Photon<State> {
    #[inline]
    fn emit(scene: &Scene, source: &Source, mut sampler: Sampler) -> Option<(Self, TrackedRay)> {
        let time = if source.spans_exposure { sampler.camera_sample()[2] - 0.5 } else { 0.0 };
        let Emission { ray, flux, fire_filter, flame_pdf } =
            source.light.emit(&scene.media, source.aim, time, &mut sampler)?;
        let flight = if scene.media.is_empty() { 0.0 } else { sampler.light(0)[1] };
        let tracked = TrackedRay::free(ray, [flight, sampler.unit()], sampler.key());
        let photon = Self {
            state: State::default(),
            sampler,
            depth: 0,
            is_from_medium: fire_filter.is_some(),
            throughput: Rgb::ONE,
            interior: Interior::default(),
            flame_pdf,
            emitted: flux,
            fire_filter,
            mis_ratio: Rgb::ONE,
        };
        Some((photon, tracked))
    }

    /// The flux that it stands for if it is the only one.
    #[inline]
    pub fn flux(&self) -> Rgb {
        self.throughput
            * match self.fire_filter {
                Some(extinction_ratio) => {
                    filter_firelight(self.emitted, extinction_ratio * self.mis_ratio)
                }
                None => self.emitted * self.mis_ratio,
            }
    }

    /// Samples the photon's next ray into `tracked`. Returns whether it goes on.
    #[inline]
    fn scatter_in_medium(
        &mut self,
        medium: &Medium,
        albedo: Rgb,
        tracked: &mut TrackedRay,
        visitor: &mut impl Visitor<State = State>,
    ) -> bool {
        if let Continuation::Sharp | Continuation::Stop =
            visitor.vertex(self, None, tracked.ray.direction)
        {
            return false;
        }
        let [u, turn, flight, roulette] = self.sampler.scattering(self.depth);
        let phase =
            Scatter::Phase { forward: tracked.ray.direction, anisotropy: medium.anisotropy };
        let ray = Ray {
            origin: tracked.ray.at(tracked.limit),
            direction: phase.sample([u, turn]),
            ..tracked.ray
        };
        tracked.redirect(ray, flight, self.sampler.key());
        self.is_from_medium = true;
        let threshold = visitor.roulette_throughput(self, true);
        self.survive(albedo, threshold, roulette)
    }

    /// The same on a surface.
    #[inline]
    fn scatter_on_surface(
        &mut self,
        point: &SurfacePoint,
        lobes: Continuation,
        tracked: &mut TrackedRay,
        visitor: &mut impl Visitor<State = State>,
    ) -> bool {
        let (incoming, bsdf) = (tracked.ray.direction, &point.bsdf);
        let allows = |is_sharp: bool| {
            lobes == Continuation::All
                || lobes == if is_sharp { Continuation::Sharp } else { Continuation::Broad }
        };
        let gloss =
            bsdf.gloss(point.outward, incoming).filter(|gloss| allows(is_sharp(gloss.alpha)));
        let diffuse = bsdf.albedo != Rgb::ZERO && allows(false);
        let [pick, choice] = if gloss.is_some() { self.sampler.lobe(self.depth) } else { [0.0; 2] };
        let (lobe, probability) = match (gloss, diffuse) {
            (None, false) => return false,
            (Some(gloss), false) => (Lobe::Gloss(gloss), 1.0),
            (Some(gloss), true) if pick < GLOSS_PROBABILITY => {
                (Lobe::Gloss(gloss), GLOSS_PROBABILITY)
            }
            (gloss, true) => (
                Lobe::Diffuse(point.diffuse(&tracked.ray).0),
                gloss.map_or(1.0, |_| 1.0 - GLOSS_PROBABILITY),
            ),
        };
        let [u, turn, flight, roulette] = self.sampler.scattering(self.depth);
        let Some(bounce) = lobe.sample([u, turn], choice) else { return false };
        let (albedo, is_broad) = match lobe {
            // A coat dims its base as the camera's side sees it.
            Lobe::Diffuse(_) => (bsdf.diffuse(point.outward, -bounce.direction).1, true),
            Lobe::Gloss(gloss) => (Rgb::ONE, !is_sharp(gloss.alpha)),
        };
        // The adjoint BSDF's correction for shading normals (Veach 1997, section 5.3).
        let slant =
            |direction: Vec3A| (direction.dot(point.outward) / direction.dot(point.normal)).abs();
        let adjoint = (slant(incoming) / slant(bounce.direction)).min(1.0 / GRAZING);
        self.interior.leave(point, bounce.direction);
        tracked.redirect(point.ray(bounce.direction), flight, self.sampler.key());
        self.is_from_medium = false;
        let threshold = visitor.roulette_throughput(self, is_broad);
        self.survive(albedo * bounce.weight * (adjoint / probability), threshold, roulette)
    }

    #[inline]
    fn survive(&mut self, weight: Rgb, threshold: f32, roulette: f32) -> bool {
        self.throughput *= weight;
        let survival = (self.throughput.max_element() / threshold).min(1.0);
        self.throughput /= survival;
        self.depth += 1;
        roulette < survival && self.throughput.max_element() > 0.0
    }
}
