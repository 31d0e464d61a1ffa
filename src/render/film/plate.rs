//! An effect that goes over a filmed plate.
//!
//! The scene is rendered again with nothing but the stand-ins, which is what the plate shows.
//! Where the effect darkens them, alpha takes that share of the plate away; what light is then
//! missing is added. So the effect over that second picture is the first (after Debevec 1998).

use glam::{Vec3A, Vec4};

use super::pixel::{Pixel, Seen};
use crate::scene::object::Matte;
use crate::scene::picture::Picture;

/// The scene without the effect. `None` if the picture is not meant for a plate.
pub fn bare(picture: &Picture) -> Option<Picture> {
    let ground = picture.ground.clone().filter(|ground| ground.matte.is_some());
    let objects: Vec<_> =
        picture.objects.iter().filter(|object| object.matte.is_some()).cloned().collect();
    let mut mattes =
        objects.iter().map(|object| object.matte).chain(ground.iter().map(|ground| ground.matte));
    let catches = mattes.any(|matte| matte == Some(Matte::Catcher));
    (picture.render.transparent || ground.is_some() || !objects.is_empty()).then(|| {
        let mut bare = Picture { ground, objects, gas: None, ..picture.clone() };
        bare.render.bounces.0 *= u32::from(catches);
        bare
    })
}

/// What the bare scene would give of a pixel's sky and catchers, if it showed as much of them.
pub fn expected(pixel: &Pixel, bare: &Pixel) -> Vec3A {
    let [seen, bare] = [pixel, bare].map(|pixel| pixel[Seen::Behind]);
    Vec3A::from_vec4(bare) * (seen.w / bare.w.max(1e-6))
}

/// The share of that which the plate keeps.
pub fn kept(seen: Vec4, expected: Vec3A) -> f32 {
    let shares = Vec3A::from_vec4(seen) / expected;
    Vec3A::select(expected.cmpgt(Vec3A::ZERO), shares, Vec3A::ONE).min_element().clamp(0.0, 1.0)
}
