//! Firelight on its way from a medium to a surface or the sky.
//!
//! Photons find it well in thin flames, but few of them leave a sooty fire, and those differ a
//! hundredfold in flux. So as many [`probes`] look in from outside, and the balance heuristic weighs
//! the two.

use std::ops::Range;

use glam::{DVec3, Vec3A};

use super::probes;
use crate::optics::Rgb;
use crate::render::light::{EmissionGuide, Flames, Light};
use crate::render::medium::{self, TrackedRay};
use crate::render::ray::Ray;
use crate::render::sampler::Sampler;
use crate::render::scene::Scene;
use crate::render::scene::point::SurfacePoint;
use crate::render::scene::surfaces::Part;
use crate::render::transport::light_walk::{Continuation, Photon, Source, Visitor, walk};

pub struct Exit {
    /// Where it was emitted or last scattered.
    pub position: DVec3,
    pub direction: Vec3A,
    /// The flux it would stand for if there were one photon and one probe.
    pub flux: Rgb,
    /// See [`land`].
    pub landing: Option<Landing>,
}

impl Exit {
    /// The direction, of any length, in which a VPL at `centre` must send it to light the same point
    /// of the floor. Its own direction would leave ripples there, by parallax.
    #[inline]
    pub fn bearing(&self, centre: DVec3, floor: f64) -> Vec3A {
        let distance = (floor - self.position.z) / f64::from(self.direction.z);
        if distance > 0.0 && distance.is_finite() {
            (self.direction.as_dvec3() * distance + (self.position - centre)).as_vec3a()
        } else {
            self.direction
        }
    }
}

/// Where an exit meets an object.
#[derive(Clone, Copy)]
pub struct Landing {
    pub point: DVec3,
    /// The transmittance of the smoke from there on.
    pub behind: Rgb,
}

struct Exits<'a> {
    found: Vec<Exit>,
    flames: &'a Flames,
    has_caustics: bool,
    /// Light that is buried below this height would draw the VPLs underground.
    floor: f64,
}

/// Follows the photons and the probes with these numbers, in mid-exposure.
pub fn trace(scene: &Scene, flames: &Flames, has_caustics: bool, numbers: Range<u32>) -> Vec<Exit> {
    let source = Source {
        light: Light::Flames(flames),
        aim: &EmissionGuide::Anywhere,
        spans_exposure: false,
    };
    let samplers = |key| numbers.clone().map(move |number| Sampler::new(key, number));
    let mut exits =
        Exits { found: Vec::new(), flames, has_caustics, floor: scene.surfaces.floor() };
    walk(scene, &source, samplers(scene.photon_key()), &mut exits);
    probes::trace(scene, flames, samplers(!scene.photon_key()), |exit| exits.found.push(exit));
    exits.found
}

/// Finds the landing of each exit that has one.
pub fn land(scene: &Scene, exits: &mut [Exit]) {
    let (mut landed, mut onward) = (Vec::new(), Vec::new());
    for exit in exits {
        let hit = scene.surfaces.hit(&Ray::new(exit.position, exit.direction));
        if let Some(hit) = hit.filter(|hit| !matches!(hit.part, Part::Ground)) {
            let point = exit.position + exit.direction.as_dvec3() * hit.distance;
            let ray = Ray::new(point, exit.direction);
            onward.push((ray, scene.surfaces.ground_distance(&ray).unwrap_or(f64::INFINITY)));
            landed.push(exit);
        }
    }
    let through = medium::marched_transmittance(&scene.media, &onward);
    for ((exit, (ray, _)), behind) in landed.into_iter().zip(onward).zip(through) {
        exit.landing = Some(Landing { point: ray.origin, behind });
    }
}

impl Visitor for Exits<'_> {
    /// Whether it has met a surface, as no probe does.
    type State = bool;

    #[inline]
    fn segment(&mut self, photon: &mut Photon<bool>, tracked: &TrackedRay, collided: bool) {
        let Ray { origin: position, direction, .. } = tracked.ray;
        if photon.is_from_medium && !collided && position.z > self.floor {
            let other_pdf = if photon.state { 0.0 } else { probes::pdf(self.flames, position) };
            let flux = photon.flux() / (1.0 + other_pdf / photon.flame_pdf);
            self.found.push(Exit { position, direction, flux, landing: None });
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
