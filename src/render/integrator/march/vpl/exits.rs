//! Firelight on its way from a medium to a surface or the sky.

use std::ops::Range;

use glam::{DVec3, Vec3A};

use crate::optics::Rgb;
use crate::render::light::{Aim, Flames, Light};
use crate::render::medium::Probe;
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

struct Exits<F>(F);

/// Follows the photons with these numbers, in mid-exposure.
pub fn trace(scene: &Scene, flames: &Flames, numbers: Range<u32>, exit: impl FnMut(Exit)) {
    let source =
        Source { light: Light::Flames(flames), aim: &Aim::Anywhere, spans_exposure: false };
    let key = scene.photon_key();
    walk(scene, &source, numbers.map(|number| Sampler::new(key, number)), &mut Exits(exit));
}

impl<F: FnMut(Exit)> Visitor for Exits<F> {
    type State = ();

    #[inline]
    fn segment(&mut self, photon: &mut Photon<()>, probe: &Probe, collided: bool) {
        if photon.is_from_medium && !collided {
            (self.0)(Exit {
                position: probe.ray.origin,
                direction: probe.ray.direction,
                flux: photon.flux(),
            });
        }
    }

    #[inline]
    fn vertex(&mut self, _: &mut Photon<()>, _: Option<&SurfacePoint>, _: Vec3A) -> Continuation {
        Continuation::All
    }
}
