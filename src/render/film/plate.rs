//! An effect that goes over a filmed plate, by differential rendering (Debevec 1998).
//!
//! The scene is rendered again with nothing but the stand-ins, which is what the plate shows.
//! Where the effect darkens a catcher, alpha takes that share of the plate away; what light is then
//! missing is added. Compositing the effect over the stand-ins' render thus gives the full render.

use glam::Vec3;

use super::pixel::{CATCHER, CATCHER_COVERAGE, GROUPS};
use crate::optics::{Rgb, mean};
use crate::scene::object::Matte;
use crate::scene::picture::Picture;

/// Firelight's green and blue are no further below zero than this share of its red.
const FIRE_UNDERSHOOT: f32 = 0.03;

/// The scene without the effect. `None` if it has no shadow catcher.
pub fn stand_ins(picture: &Picture) -> Option<Picture> {
    let ground = picture.ground.clone().filter(|ground| ground.matte.is_some());
    let objects: Vec<_> =
        picture.objects.iter().filter(|object| object.matte.is_some()).cloned().collect();
    let mut mattes =
        objects.iter().map(|object| object.matte).chain(ground.iter().map(|ground| ground.matte));
    let catches = mattes.any(|matte| matte == Some(Matte::Catcher));
    catches.then(|| Picture { ground, objects, gas: None, ..picture.clone() })
}

/// What the plate supplies of the catchers in one pixel.
pub struct Catch<'a> {
    /// The pixel without the effect.
    bare: &'a [Vec3],
    /// The transmittance to the catchers with the effect, over that without.
    through: Rgb,
    /// The share of their light that its shadows leave.
    unshadowed: f32,
}

impl<'a> Catch<'a> {
    #[inline]
    pub fn new(pixel: &[Vec3], bare: &'a [Vec3]) -> Self {
        let through =
            Rgb::from(pixel[CATCHER_COVERAGE]) / mean(bare[CATCHER_COVERAGE].into()).max(1e-6);
        // Firelight must not count as a shadow in the channels where it is negative.
        let [seen, expected] = [pixel[CATCHER].into(), through * Rgb::from(bare[CATCHER])]
            .map(|light| light + FIRE_UNDERSHOOT * light.x);
        let shares = Rgb::select(expected.cmpgt(Rgb::ZERO), seen / expected, Rgb::ONE);
        Self { bare, through, unshadowed: shares.min_element().clamp(0.0, 1.0) }
    }

    /// The share of the catchers' coverage in which the plate shows.
    #[inline]
    pub fn unshadowed(&self) -> f32 {
        self.unshadowed
    }

    /// The catchers' light that the effect need not carry.
    #[inline]
    pub fn supplied(&self) -> Rgb {
        self.through * self.unshadowed * Rgb::from(self.bare[CATCHER])
    }

    /// The colour that smoke gives that light, which one alpha cannot hold.
    #[inline]
    pub fn tint(&self) -> Rgb {
        (self.through - mean(self.through)) * self.unshadowed * Rgb::from(self.bare[CATCHER])
    }

    /// Takes the two together from the light of the groups, and leaves none negative. Each gives
    /// first of the light that it has in the plate too, and then of what the effect adds.
    pub fn take_supplied(&self, lights: &mut [Rgb]) {
        let through = mean(self.through);
        let shares = |group: usize, light: Rgb| {
            let light = light.max(Rgb::ZERO);
            let in_plate =
                (through * Rgb::from(self.bare[GROUPS + group])).min(light).max(Rgb::ZERO);
            [in_plate, light - in_plate]
        };
        let mut due = through * self.unshadowed * Rgb::from(self.bare[CATCHER]);
        let [first, then] = [0, 1].map(|share| {
            let all = lights.iter().enumerate().map(|(group, &light)| shares(group, light)[share]);
            let all: Rgb = all.sum();
            let taken = due.min(all).max(Rgb::ZERO);
            due -= taken;
            taken / all.max(Rgb::splat(f32::MIN_POSITIVE))
        });
        for (group, light) in lights.iter_mut().enumerate() {
            let [in_plate, added] = shares(group, *light);
            *light -= in_plate * first + added * then;
        }
    }
}
