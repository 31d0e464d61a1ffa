//! Free flights and transmittance through any number of overlapping media.
//!
//! Extinctions add, so each medium is tracked alone: the nearest collision wins, and
//! transmittances multiply.

use super::Medium;
use crate::math::random::Random;
use crate::optics::Rgb;
use crate::render::ray::Ray;
use crate::render::sampler::Sampler;

/// Shadow rays play Russian roulette once their transmittance is below exp(-this): toward the sun,
pub const SUN_ROULETTE: f32 = 2.0;
/// and toward flames, which shine through far thicker smoke.
pub const FLAME_ROULETTE: f32 = 6.0;

/// A ray to be tracked.
#[derive(Clone, Copy)]
pub struct Probe {
    pub ray: Ray,
    /// In metres.
    pub limit: f64,
    /// The optical depth at which it stops.
    pub target_depth: f32,
    /// The channel that the target_depth is for.
    pub channel: usize,
    /// The seed of its tentative collisions.
    pub key: u64,
}

impl Probe {
    /// One for [`fly`].
    #[inline]
    pub fn free(ray: Ray, sampler: &mut Sampler) -> Self {
        let mut random = Random::keyed(&[sampler.key()]);
        let (target_depth, channel) = (optical_depth(random.unit()), (random.bits() % 3) as usize);
        Self { ray, limit: f64::INFINITY, target_depth, channel, key: random.bits() }
    }

    /// One for [`transmittance`].
    #[inline]
    pub fn shadow(ray: Ray, limit: f64, key: u64) -> Self {
        Self { ray, limit, target_depth: 0.0, channel: 0, key }
    }
}

#[derive(Clone, Copy)]
pub struct Flight {
    /// The medium that it collided in.
    pub medium: Option<usize>,
    /// How likely each channel would be to fly thus, over how likely the probe's own was.
    pub mis_ratio: Rgb,
}

/// The target_depth of a free flight, for a number in [0, 1).
#[inline]
pub fn optical_depth(uniform: f32) -> f32 {
    -libm::logf(1.0 - uniform)
}

/// Flies each probe to its first collision, and shortens its limit to there.
pub fn fly(media: &[Medium], probes: &mut [Probe]) -> Vec<Flight> {
    let mut flights = vec![Flight { medium: None, mis_ratio: Rgb::ONE }; probes.len()];
    let mis_ratio = |depth: Rgb, channel: usize| (depth[channel] - depth).map(libm::expf);
    for (index, medium) in media.iter().enumerate() {
        if index > 0 {
            for probe in probes.iter_mut() {
                probe.target_depth = fresh_target(probe, index);
            }
        }
        let passages = medium.track(probes, index as u64);
        for ((probe, flight), passage) in probes.iter_mut().zip(&mut flights).zip(passages) {
            if let Some(distance) = passage.stop {
                probe.limit = distance.min(probe.limit);
                let mis_ratio = medium.tint / medium.tint[probe.channel];
                *flight = Flight { medium: Some(index), mis_ratio };
            }
            if !medium.is_grey() && passage.depth != Rgb::ZERO {
                flight.mis_ratio *= mis_ratio(passage.depth, probe.channel);
            }
        }
    }

    // An earlier medium was tracked too far if a later one won. The same keys replay its start.
    let earlier = media.iter().enumerate().take(media.len().saturating_sub(1));
    for (index, medium) in earlier.filter(|(_, medium)| !medium.is_grey()) {
        let overtaken: Vec<usize> =
            (0..probes.len()).filter(|&at| flights[at].medium > Some(index)).collect();
        let replays: Vec<Probe> =
            overtaken.iter().map(|&at| Probe { target_depth: f32::MAX, ..probes[at] }).collect();
        for (at, passage) in overtaken.into_iter().zip(medium.track(&replays, index as u64)) {
            flights[at].mis_ratio *= mis_ratio(passage.depth, probes[at].channel);
        }
    }
    flights
}

/// An unbiased estimate of each probe's transmittance. Budgets and channels are overwritten.
pub fn transmittance(media: &[Medium], probes: &mut [Probe], roulette: f32) -> Vec<Rgb> {
    let mut through = vec![Rgb::ONE; probes.len()];
    for (index, medium) in media.iter().enumerate() {
        let clearest = medium.tint.min_position();
        for probe in probes.iter_mut() {
            probe.channel = clearest;
            probe.target_depth = roulette + fresh_target(probe, index);
        }
        let passages = medium.track(probes, index as u64);
        for ((probe, through), passage) in probes.iter_mut().zip(&mut through).zip(passages) {
            let survived = (passage.depth[clearest] - roulette).max(0.0);
            if passage.stop.is_some() {
                (*through, probe.limit) = (Rgb::ZERO, 0.0);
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
fn fresh_target(probe: &Probe, medium: usize) -> f32 {
    optical_depth(Random::keyed(&[probe.key.wrapping_add(medium as u64)]).unit())
}
