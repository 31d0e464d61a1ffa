//! Firelight on its way from a medium to a surface or the sky.

use std::ops::Range;

use glam::{DVec3, Vec3A};

use crate::optics::Rgb;
use crate::render::light::{EmissionGuide, Flames, Light};
use crate::render::medium::TrackedRay;
use crate::render::sampler::Sampler;
use crate::render::scene::Scene;
use crate::render::scene::point::SurfacePoint;
use crate::render::transport::light_walk::{Continuation, Photon, Source, Visitor, walk};

pub struct Exit {
    /// Where it was emitted or last scattered.
    pub position: DVec3,
    pub direction: Vec3A,
    /// The flux it would stand for if it were the only photon.
    pub flux: Rgb,
}

struct Exits<F> {
    visit: F,
    has_caustics: bool,
    /// Light that is buried below this height would draw the VPLs underground.
    floor: f64,
}

/// Follows the photons with these numbers, in mid-exposure.
pub fn trace(
    scene: &Scene,
    flames: &Flames,
    has_caustics: bool,
    numbers: Range<u32>,
    exit: impl FnMut(Exit),
) {
    let source = Source {
        light: Light::Flames(flames),
        aim: &EmissionGuide::Anywhere,
        spans_exposure: false,
    };
    let key = scene.photon_key();
    walk(
        scene,
        &source,
        numbers.map(|number| Sampler::new(key, number)),
        &mut Exits { visit: exit, has_caustics, floor: scene.surfaces.floor() },
    );
}

impl<F: FnMut(Exit)> Visitor for Exits<F> {
    type State = ();

    #[inline]
    fn segment(&mut self, photon: &mut Photon<()>, tracked: &TrackedRay, collided: bool) {
        if photon.is_from_medium && !collided && tracked.ray.origin.z > self.floor {
            (self.visit)(Exit {
                position: tracked.ray.origin,
                direction: tracked.ray.direction,
                flux: photon.flux(),
            });
        }
    }

    #[inline]
    fn vertex(
        &mut self,
        photon: &mut Photon<()>,
        _: Option<&SurfacePoint>,
        _: Vec3A,
    ) -> Continuation {
        if self.has_caustics && photon.depth == 0 { Continuation::Broad } else { Continuation::All }
    }
}
