//! The brightest embers as lamps, so that they show in reflections and light what they land on. The
//! camera does not see a lamp: it gets their streaks from the film.

use std::f32::consts::PI;

use rayon::prelude::*;

use super::{Group, PointLight};
use crate::frame::FIRST_EMBER_ID;
use crate::optics::{BLACKBODY, COLDEST_GLOW, luminance};
use crate::render::contents::Embers;

const MOST_LAMPS: usize = 512;
/// A lamp is at least this many pixels in radius, or reflected rays would seldom find it.
const LEAST_PIXELS: f64 = 1.0;

/// `pixel` is the width of one at the camera's focus, in metres.
pub fn lamps(sets: &[Embers], pixel: f64, group: Group) -> Vec<PointLight> {
    let hot = sets.par_iter().flat_map(|embers @ Embers { points, brightness, .. }| {
        // Grains of powder have ids that count up from 0, and are too faint.
        let hot = (0..points.position.len()).into_par_iter().filter(|&at| {
            points.temperature[at] > COLDEST_GLOW
                && points.id.get(at).is_some_and(|&id| id >= FIRST_EMBER_ID)
        });
        hot.map(move |at| {
            let radius = points.radius[at].max(0.0);
            let kelvin = points.temperature[at];
            let intensity = embers.coloured(BLACKBODY.in_gamut(kelvin), kelvin)
                * (brightness * PI * radius * radius);
            (luminance(intensity), points.position[at], radius, intensity)
        })
    });
    let mut hot: Vec<_> = hot.filter(|ember| ember.0 > 0.0).collect();
    hot.sort_by(|a, b| b.0.total_cmp(&a.0));
    let lamp = |&(_, position, radius, intensity): &(f32, glam::Vec3, f32, _)| {
        PointLight::new(
            position.into(),
            f64::from(radius).max(LEAST_PIXELS * pixel),
            intensity,
            group,
        )
    };
    hot.iter().take(MOST_LAMPS).map(lamp).collect()
}
