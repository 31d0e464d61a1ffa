//! Path guiding toward translucent emitters: cloth with a flame or a lamp in it.
//!
//! No shadow ray aims at the cloth, so scattered rays are guided toward it.

use std::f32::consts::PI;

use glam::DVec3;

use super::{Flames, Light};
use crate::optics::{Cone, Guide};

/// The most that scattering is guided, and the least that is worth it.
const SHARES: [f32; 2] = [0.6, 0.03];
/// A light near the cloth makes it brightest within this share of the emitter's radius.
const BRIGHT_PART: f64 = 0.4;

/// A solid of cloth.
pub struct Cloth {
    pub centre: DVec3,
    /// Of a ball around it, and of one about as large as it looks.
    pub bounding_radius: f64,
    pub radius: f64,
}

#[derive(Default)]
pub struct TranslucentEmitters(Vec<TranslucentEmitter>);

struct TranslucentEmitter {
    centre: DVec3,
    radius: f64,
    light: DVec3,
    intensity: f32,
}

impl TranslucentEmitters {
    pub fn new<'a>(
        cloth: &[Cloth],
        lamps: impl Iterator<Item = Light<'a>>,
        flames: Option<&Flames>,
    ) -> Self {
        let lamps = lamps.filter_map(|lamp| {
            let (centre, _) = lamp.ball()?;
            Some((centre, lamp.importance(centre + DVec3::Z)))
        });
        let lights: Vec<(DVec3, f32)> =
            lamps.chain(flames.iter().flat_map(|flames| flames.by_medium())).collect();
        let emitters = cloth.iter().filter_map(|&Cloth { centre, bounding_radius, radius }| {
            let within =
                lights.iter().filter(|(light, _)| light.distance(centre) < bounding_radius);
            let &(light, intensity) = within.max_by(|a, b| a.1.total_cmp(&b.1))?;
            Some(TranslucentEmitter { centre, radius, light, intensity })
        });
        Self(emitters.collect())
    }

    /// Toward the one that is brightest here, as far as it outshines `daylight`.
    #[inline]
    pub fn guide(&self, position: DVec3, daylight: f32) -> Option<Guide> {
        let glow = |emitter: &TranslucentEmitter| {
            emitter.intensity / (PI * emitter.centre.distance_squared(position) as f32)
        };
        let emitter = self.0.iter().max_by(|a, b| glow(a).total_cmp(&glow(b)))?;
        let toward = |centre: DVec3, radius: f64| {
            Cone::around(position, centre, radius, 2.0)
                .map(|seen| seen.0)
                .filter(|cone| (1e-8..0.6).contains(&cone.versine))
        };
        let bright = BRIGHT_PART * emitter.radius;
        let is_uneven = emitter.light.distance(emitter.centre) > bright;
        let cone = toward(emitter.centre, emitter.radius)
            .or_else(|| toward(emitter.light, bright).filter(|_| is_uneven))?;
        let share = SHARES[0] * glow(emitter) / (glow(emitter) + daylight);
        (share > SHARES[1]).then_some(Guide { cone, share })
    }
}
