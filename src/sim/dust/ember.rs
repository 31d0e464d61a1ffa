//! What embers do besides being dragged and cooled: they swerve, bounce, and leave a trail of smoke.

use glam::Vec3;

use super::parcel::Parcel;
use crate::math::noise::value_noise;
use crate::math::random::Random;
use crate::sim::checkpoint::checkpoint;
use crate::sim::gas::Speck;
use crate::sim::sph::Colliders;

/// Embers are porous: their density is this share of a grain's.
pub const SOLIDITY: f32 = 0.5;
/// A tumbling flake's side force over its drag, at most. Our estimate.
const LIFT_OVER_DRAG: f32 = 0.7;
/// In radians a second: how fast the direction of that force turns, at most.
const PRECESSION: f32 = 14.0;
/// The speed that it keeps from a surface, across it and along it. Our estimates for char.
const RESTITUTION: [f32; 2] = [0.4, 0.65];
/// In m/s. A slower impact does not bounce.
const SLOWEST_BOUNCE: f32 = 0.4;

/// Only so many of a pot's embers smoke, and as many of its clods shed dust.
pub const MOST_TRAILS: u32 = 80;
/// In kelvin: below this an ember no longer smoulders.
const SMOULDERING: f32 = 800.0;
/// The cross-section of smoke from each m² of an ember's diameter squared, per second. Our estimate,
/// for a tenth of its mass as smoke.
const SMOKE_RATE: f32 = 600.0;
/// In m/s. A clod sheds dust at that rate at the second speed, and none below the first.
const SHEDDING_SPEEDS: [f32; 2] = [2.0, 10.0];
/// In metres: the least gap between the puffs of a trail, and the width of the swirls that bend it.
const PUFF_SPACING: f32 = 0.01;
const SWIRL_SIZE: f32 = 0.25;
/// In metres: the length of a trail's thick and thin stretches.
const SPUTTER_LENGTH: f32 = 0.15;
/// In m/s and m²/s, of the air's own turbulence.
const SWIRL_SPEED: f32 = 0.35;
const DIFFUSIVITY: f32 = 6e-4;
/// In seconds. A puff fades out by then.
const PUFF_LIFE: f32 = 2.0;

#[derive(Clone, Copy, Default)]
pub struct Puff {
    pub position: Vec3,
    /// In m², and in seconds.
    extinction: f32,
    age: f32,
}

checkpoint!(Puff: position, extinction, age);

impl Parcel {
    /// Turns part of the `drag`, which is the velocity that the air has just given it, into a side force.
    pub fn swerve(&mut self, drag: Vec3, age: f32) {
        let mut random = Random::keyed(&[self.id.into()]);
        let [lift, rate, phase] = [(); 3].map(|()| random.unit());
        let (sine, cosine) =
            libm::sincosf(PRECESSION * (2.0 * rate - 1.0) * age + std::f32::consts::TAU * phase);
        let axis = Vec3::new(cosine, sine, 2.0 * random.unit() - 1.0).normalize();
        self.velocity += LIFT_OVER_DRAG * lift * axis.cross(drag);
    }

    /// Off anything that it has hit hard on its way from `before`.
    pub fn bounce(&mut self, colliders: &Colliders, before: Vec3) {
        let (mut position, mut sliding) = (self.position, self.velocity);
        colliders.collide(before, &mut position, &mut sliding, self.diameter / 2.0, 0.0);
        let impact = sliding - self.velocity;
        if impact.length() > SLOWEST_BOUNCE {
            let across = sliding.project_onto(impact);
            self.position = position;
            self.velocity = across + RESTITUTION[0] * impact + RESTITUTION[1] * (sliding - across);
        }
    }

    /// The smoke that it has left in a step from `before`.
    pub fn puffs(&self, before: Vec3, seconds: f32) -> impl Iterator<Item = Puff> + use<> {
        let (end, gap) = (self.position, if self.is_clod() { 0.5 } else { 2.0 });
        let [least, full] = SHEDDING_SPEEDS;
        let share = match self.is_clod() {
            true => ((self.velocity.length() - least) / (full - least)).min(1.0),
            false => f32::from(self.temperature > SMOULDERING),
        };
        let spacing = PUFF_SPACING.max(gap * self.diameter);
        let count = if share > 0.0 {
            (end.distance(before) / spacing).ceil().clamp(1.0, 256.0)
        } else {
            0.0
        };
        let extinction = share * SMOKE_RATE * self.diameter * self.diameter * seconds / count;
        (0..count as u32).map(move |puff| {
            let along = (puff as f32 + 0.5) / count;
            // It sputters as it tumbles.
            let position = before.lerp(end, along);
            let sputter = (3.0 * value_noise((position / SPUTTER_LENGTH).into())).clamp(-1.0, 1.0);
            Puff {
                position,
                extinction: extinction * (1.0 + sputter),
                age: (1.0 - along) * seconds,
            }
        })
    }
}

impl Puff {
    pub fn drift(&mut self, air: Vec3, seconds: f32) {
        let place = (self.position / SWIRL_SIZE).as_dvec3();
        let swirl = Vec3::from([0.0, 17.3, 41.9].map(|shift| value_noise(place + shift)));
        self.position += (air + SWIRL_SPEED * swirl) * seconds;
        self.age += seconds;
    }

    pub fn is_gone(&self) -> bool {
        self.age >= PUFF_LIFE
    }

    pub fn speck(&self) -> Speck {
        // A tent's variance is a sixth of its radius squared.
        let radius = (PUFF_SPACING * PUFF_SPACING + 12.0 * DIFFUSIVITY * self.age).sqrt();
        Speck {
            position: self.position,
            radius,
            extinction: self.extinction * (1.0 - self.age / PUFF_LIFE),
        }
    }
}
