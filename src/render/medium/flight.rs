//! Free flights and transmittance through any number of overlapping media.
//!
//! Extinctions add, so each medium is tracked alone: the nearest collision wins, and
//! transmittances multiply.

use glam::Vec3A;

use super::Medium;
use crate::math::random::Random;
use crate::optics::{Rgb, mean};
use crate::render::ray::Ray;

/// Shadow rays play Russian roulette once their transmittance is below exp(-this): toward the sun,
pub const SUN_ROULETTE: f32 = 2.0;
/// and toward flames, which shine through far thicker smoke.
pub const FLAME_ROULETTE: f32 = 6.0;

/// A ray to be tracked.
#[derive(Clone, Copy)]
pub struct TrackedRay {
    pub ray: Ray,
    /// In metres.
    pub limit: f64,
    /// The optical depth at which it stops.
    pub target_depth: f32,
    /// The channel that the target is for.
    pub channel: usize,
    /// The seed of its tentative collisions.
    pub key: u64,
}

impl TrackedRay {
    /// One for [`fly`], from numbers in [0, 1) for the distance and for the channel.
    #[inline]
    pub fn free(ray: Ray, [flight, channel]: [f32; 2], key: u64) -> Self {
        let channel = ((channel * 3.0) as usize).min(2);
        Self { ray, limit: f64::INFINITY, target_depth: optical_depth(flight), channel, key }
    }

    /// Makes it the next free flight of the same path.
    #[inline]
    pub fn redirect(&mut self, ray: Ray, flight: f32, key: u64) {
        (self.ray, self.target_depth, self.key) = (ray, optical_depth(flight), key);
    }

    /// One for [`transmittance`].
    #[inline]
    pub fn shadow(ray: Ray, limit: f64, key: u64) -> Self {
        Self { ray, limit, target_depth: 0.0, channel: 0, key }
    }
}

/// A real collision.
#[derive(Clone, Copy)]
pub struct Collision {
    pub medium: usize,
    /// Where its smoke lies at rest, in the bricks' coordinates.
    pub point: Vec3A,
}

#[derive(Clone, Copy)]
pub struct Flight {
    pub collision: Option<Collision>,
    /// The spectral MIS ratio: each channel's pdf of this flight, over that of the ray's own.
    pub mis_ratio: Rgb,
}

impl Flight {
    /// Multiplies a path's ratio by its own, and keeps the mean of the channels at 1.
    #[inline]
    pub fn update_mis_ratio(&self, ratio: &mut Rgb) {
        if self.mis_ratio != Rgb::ONE {
            *ratio *= self.mis_ratio;
            *ratio /= mean(*ratio).max(f32::MIN_POSITIVE);
        }
    }
}

/// The target optical depth of a free flight, for a number in [0, 1).
#[inline]
fn optical_depth(uniform: f32) -> f32 {
    -libm::logf(1.0 - uniform)
}

/// Flies each ray to its first collision, and shortens its limit to there.
pub fn fly(media: &[Medium], tracked_rays: &mut [TrackedRay]) -> Vec<Flight> {
    let mut flights = vec![Flight { collision: None, mis_ratio: Rgb::ONE }; tracked_rays.len()];
    let mis_ratio = |depth: Rgb, channel: usize| (depth[channel] - depth).map(libm::expf);
    for (index, medium) in media.iter().enumerate() {
        if index > 0 {
            for tracked in tracked_rays.iter_mut() {
                tracked.target_depth = fresh_target(tracked, index);
            }
        }
        let passages = medium.track(tracked_rays, index as u64);
        for ((tracked, flight), passage) in tracked_rays.iter_mut().zip(&mut flights).zip(passages)
        {
            if let Some((distance, point)) = passage.stop {
                tracked.limit = distance.min(tracked.limit);
                let mis_ratio = medium.extinction_ratio / medium.extinction_ratio[tracked.channel];
                *flight = Flight { collision: Some(Collision { medium: index, point }), mis_ratio };
            }
            if !medium.is_grey() && passage.depth != Rgb::ZERO {
                flight.mis_ratio *= mis_ratio(passage.depth, tracked.channel);
            }
        }
    }

    // An earlier medium was tracked too far if a later one won. The same keys replay its start.
    let earlier = media.iter().enumerate().take(media.len().saturating_sub(1));
    for (index, medium) in earlier.filter(|(_, medium)| !medium.is_grey()) {
        let overtaken: Vec<usize> = (0..tracked_rays.len())
            .filter(|&at| flights[at].collision.is_some_and(|hit| hit.medium > index))
            .collect();
        let replays: Vec<TrackedRay> = overtaken
            .iter()
            .map(|&at| TrackedRay { target_depth: f32::MAX, ..tracked_rays[at] })
            .collect();
        for (at, passage) in overtaken.into_iter().zip(medium.track(&replays, index as u64)) {
            flights[at].mis_ratio *= mis_ratio(passage.depth, tracked_rays[at].channel);
        }
    }
    flights
}

/// An unbiased estimate of each ray's transmittance. Targets and channels are overwritten.
pub fn transmittance(media: &[Medium], tracked_rays: &mut [TrackedRay], roulette: f32) -> Vec<Rgb> {
    let mut through = vec![Rgb::ONE; tracked_rays.len()];
    for (index, medium) in media.iter().enumerate() {
        let clearest = medium.extinction_ratio.min_position();
        for tracked in tracked_rays.iter_mut() {
            tracked.channel = clearest;
            tracked.target_depth = roulette + fresh_target(tracked, index);
        }
        let passages = medium.track(tracked_rays, index as u64);
        for ((tracked, through), passage) in tracked_rays.iter_mut().zip(&mut through).zip(passages)
        {
            let survived = (passage.depth[clearest] - roulette).max(0.0);
            if passage.stop.is_some() {
                (*through, tracked.limit) = (Rgb::ZERO, 0.0);
            } else if medium.is_grey() {
                *through *= libm::expf(survived - passage.depth.x);
            } else {
                *through *= (survived - passage.depth).map(libm::expf);
            }
        }
    }
    through
}

#[inline]
fn fresh_target(tracked: &TrackedRay, medium: usize) -> f32 {
    optical_depth(Random::keyed(&[tracked.key.wrapping_add(medium as u64)]).unit())
}
