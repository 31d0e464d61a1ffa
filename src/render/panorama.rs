//! The sun and the sky, for other renderers.

use std::f32::consts::{PI, TAU};

use glam::Vec3A;

use super::light::sun_and_sky;
use crate::error::Result;
use crate::frame::Image;
use crate::optics::Rgb;
use crate::par;
use crate::scene::picture::Picture;

/// The sun's irradiance at the ground, after any air.
pub fn sunlight(picture: &Picture, time: f64) -> Result<Rgb> {
    let (sun, _) = sun_and_sky(picture, time)?;
    Ok(sun.map_or(Rgb::ZERO, |sun| sun.strength * (1.0 - sun.disc.versine / 2.0)))
}

/// The sky without the sun's disc, by latitude and longitude. Its middle faces +x.
pub fn panorama(picture: &Picture, time: f64) -> Result<Image> {
    let (_, sky) = sun_and_sky(picture, time)?;
    let height = if sky.is_daylight() { 1024 } else { 128 };
    let width = 2 * height;
    let row = |row: usize| {
        let (level, z) = libm::sincosf(PI * (row as f32 + 0.5) / height as f32);
        let pixel = |column: usize| {
            let (y, x) = libm::sincosf(TAU * (0.5 - (column as f32 + 0.5) / width as f32));
            sky.radiance(Vec3A::new(x * level, y * level, z)).extend(1.0).to_array()
        };
        (0..width).map(pixel).collect::<Vec<_>>()
    };
    Ok(Image { width, height, pixels: par::map(height, row).concat(), layers: Vec::new() })
}
