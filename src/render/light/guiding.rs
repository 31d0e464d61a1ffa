//! Cloth with a flame or a lamp in it, which then lights the scene as a lamp would.
//!
//! No shadow ray aims at the cloth, so scattered rays are steered toward it.

use std::f32::consts::PI;

use glam::DVec3;

use super::Lamps;
use super::flames::Flames;
use crate::optics::{Cone, Guide};
use crate::render::scene::surfaces::Surfaces;
use crate::scene::material::Material;

/// The most that scattering is steered, and the least that is worth it.
const SHARES: [f32; 2] = [0.6, 0.03];
/// A light near the cloth makes it brightest within this share of the lantern's radius.
const BRIGHT_PART: f64 = 0.4;

pub struct Lanterns(Vec<Lantern>);

struct Lantern {
    centre: DVec3,
    radius: f64,
    light: DVec3,
    intensity: f32,
}

impl Lanterns {
    pub fn new(surfaces: &Surfaces, lamps: &Lamps, flames: Option<&Flames>) -> Self {
        let lamps = lamps.all.iter().filter_map(|lamp| {
            let (centre, _) = lamp.ball()?;
            Some((centre, lamp.importance(centre + DVec3::Z)))
        });
        let lights: Vec<(DVec3, f32)> =
            lamps.chain(flames.iter().flat_map(|flames| flames.by_medium())).collect();
        let cloth = surfaces
            .solids
            .iter()
            .filter(|solid| matches!(solid.finish.material, Material::Cloth { .. }));
        let lanterns = cloth.filter_map(|solid| {
            let (centre, reach) = solid.shape.ball(&solid.pose);
            let within = lights.iter().filter(|(light, _)| light.distance(centre) < reach);
            let &(light, intensity) = within.max_by(|a, b| a.1.total_cmp(&b.1))?;
            // Rounded, it fills little more of its box than this.
            let radius = reach.min(1.15 * solid.shape.half_size().max_element());
            Some(Lantern { centre, radius, light, intensity })
        });
        Self(lanterns.collect())
    }

    /// Toward the one that is brightest here, as far as it outshines `daylight`.
    #[inline]
    pub fn guide(&self, position: DVec3, daylight: f32) -> Option<Guide> {
        let glow = |lantern: &Lantern| {
            lantern.intensity / (PI * lantern.centre.distance_squared(position) as f32)
        };
        let lantern = self.0.iter().max_by(|a, b| glow(a).total_cmp(&glow(b)))?;
        let toward = |centre: DVec3, radius: f64| {
            Cone::around(position, centre, radius, 2.0)
                .map(|seen| seen.0)
                .filter(|cone| (1e-8..0.6).contains(&cone.versine))
        };
        let bright = BRIGHT_PART * lantern.radius;
        let is_uneven = lantern.light.distance(lantern.centre) > bright;
        let cone = toward(lantern.centre, lantern.radius)
            .or_else(|| toward(lantern.light, bright).filter(|_| is_uneven))?;
        let share = SHARES[0] * glow(lantern) / (glow(lantern) + daylight);
        (share > SHARES[1]).then_some(Guide { cone, share })
    }
}
