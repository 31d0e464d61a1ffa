//! Firelight on its way from a medium to a surface or the sky.
//!
//! Photons find it well in thin flames, but few of them leave a sooty fire, and those differ a
//! hundredfold in flux. So as many [`probes`] look in from outside, and the balance heuristic weighs
//! the two.

use std::ops::Range;

use glam::Vec3A;

use super::{Exit, probes};
use crate::render::light::{EmissionGuide, Flames, Light};
use crate::render::medium::TrackedRay;
use crate::render::ray::Ray;
use crate::render::sampler::Sampler;
use crate::render::scene::Scene;
use crate::render::scene::point::SurfacePoint;
use crate::render::transport::light_walk::{Continuation, Photon, Source, Visitor, walk};

struct Exits<'a, F> {
    visit: F,
    flames: &'a Flames,
    has_caustics: bool,
    /// Light that is buried below this height would draw the VPLs underground.
    floor: f64,
}

/// Follows the photons and the probes with these numbers, in mid-exposure.
pub fn trace(
    scene: &Scene,
    flames: &Flames,
    has_caustics: bool,
    numbers: Range<u32>,
    visit: impl FnMut(Exit),
) {
    let source = Source {
        light: Light::Flames(flames),
        aim: &EmissionGuide::Anywhere,
        spans_exposure: false,
    };
    let samplers = |key| numbers.clone().map(move |number| Sampler::new(key, number));
    let mut exits = Exits { visit, flames, has_caustics, floor: scene.surfaces.floor() };
    walk(scene, &source, samplers(scene.photon_key()), &mut exits);
    probes::trace(scene, flames, samplers(!scene.photon_key()), exits.visit);
}

impl<F: FnMut(Exit)> Visitor for Exits<'_, F> {
    /// Whether it has met a surface, as no probe does.
    type State = bool;

    #[inline]
    fn segment(&mut self, photon: &mut Photon<bool>, tracked: &TrackedRay, collided: bool) {
        let Ray { origin: position, direction, .. } = tracked.ray;
        if photon.is_from_medium && !collided && position.z > self.floor {
            let other_pdf = if photon.state { 0.0 } else { probes::pdf(self.flames, position) };
            let flux = photon.flux() / (1.0 + other_pdf / photon.flame_pdf);
            (self.visit)(Exit { position, direction, flux });
        }
    }

    #[inline]
    fn vertex(
        &mut self,
        photon: &mut Photon<bool>,
        surface: Option<&SurfacePoint>,
        _: Vec3A,
    ) -> Continuation {
        photon.state |= surface.is_some();
        if self.has_caustics && photon.depth == 0 { Continuation::Broad } else { Continuation::All }
    }
}
