//! The `march` method: ray marching through cached light.
//!
//! Opacity and direct sunlight carry a picture's detail, and are integrated with next to no noise.
//! All other light is smooth. It is gathered by real paths and averaged over a few pixels, so it
//! holds for any albedo, phase function and thickness.

mod cache;
mod gather;
mod shade;
mod smoke;

use super::film::Film;
use super::shadow::Shadows;
use super::stage::Stage;
use crate::frame::Image;
use cache::TileLight;

pub const DEFAULT_SAMPLES: u32 = 4;

/// A sun wider than this many degrees casts shadows too soft for the shadow maps.
const WIDEST_CACHED_SUN: f64 = 2.0;
/// The usual share of a frame's time that gathering takes.
const GATHERING_SHARE: f32 = 0.8;

/// What both passes over the tiles share.
struct March<'a> {
    stage: &'a Stage,
    film: &'a Film<'a>,
    samples: u32,
    shadows: Shadows,
    /// Whether paths gather the sun's light too.
    wide_sun: bool,
    /// Metres between the cache's layers in depth.
    layer_spacing: f64,
}

pub fn render(stage: &Stage, film: &Film, samples: u32) -> Image {
    let march = March {
        stage,
        film,
        samples,
        shadows: Shadows::new(stage),
        wide_sun: stage.sun.as_ref().is_some_and(|sun| sun.angle > WIDEST_CACHED_SUN),
        layer_spacing: cache::layer_spacing(&stage.media),
    };
    let gathered = film.map_tiles(0.0..GATHERING_SHARE, |tile| march.gather(tile));
    film.expose(GATHERING_SHARE..1.0, |tile| {
        march.shade(tile, &TileLight::new(&gathered, film.tiles(), tile))
    })
}
