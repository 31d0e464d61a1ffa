//! The `march` method: ray marching through cached light.
//!
//! Opacity, glow and direct light carry a picture's detail, and are summed with next to no noise.
//! All other light is smooth. It is gathered by real paths and averaged over a few pixels, so it
//! holds for any albedo, phase function and thickness. The passes are [`gather`], which fills the
//! [`cache`]; [`shade`], which marches; [`detail`], which traces what is left; and [`restore`], which undoes the cache's blur.

pub mod budget;
pub mod detail;
pub mod gather;
pub mod irradiance_cache;
pub mod restore;
pub mod shade;
pub mod shadow_map;
pub mod smoke;
pub mod vpl;

use glam::Vec3A;

use super::photon::{MOST_PHOTONS, Maps, Round, Scope, Sources};
use crate::render::film::Film;
use crate::render::film::pixel::Pixel;
use crate::render::ray::Ray;
use crate::render::scene::Scene;
use crate::render::transport::{Aids, Pass};
use budget::Budget;
use irradiance_cache::{Layer, TileLight};
pub use shade::{exposure, pattern};
use shadow_map::Shadows;
use vpl::Vpls;

pub const DEFAULT_SAMPLES: u32 = 4;

/// A sun wider than this many degrees casts shadows too soft for the shadow maps.
const WIDEST_CACHED_SUN: f64 = 2.0;
/// The photons that make the caustics are one for each pixel and sample, and at least these.
const FEWEST_CAUSTIC_PHOTONS: u32 = 1 << 17;
/// They have one round, so their radii are this many times those of `photon`.
const CAUSTIC_BLUR: f64 = 2.0;
/// Tiles around a region whose light reaches into it: by restoring, and one more by the cache.
const MARGIN: u32 = 2;
/// The usual share of a frame's time that gathering takes.
const GATHERING_SHARE: f32 = 0.7;

/// What the passes over the tiles share.
struct March<'a> {
    scene: &'a Scene,
    film: &'a Film<'a>,
    budget: Budget,
    shadows: Shadows,
    /// If flames light any surface.
    vpls: Option<Vpls>,
    caustics: Option<Maps<'a>>,
    /// Whether paths must find how the media dim the sun.
    wide_sun: bool,
    /// Directions all over the sun's disc. Each aligned run of 2ⁿ covers it evenly.
    to_sun: Vec<Vec3A>,
    /// Metres between the cache's layers in depth.
    layer_spacing: f64,
}

impl March<'_> {
    fn aids(&self) -> Aids<'_> {
        Aids {
            pass: Pass::Gather,
            shadows: (!self.wide_sun).then_some(&self.shadows),
            vpls: self.vpls.as_ref(),
            photons: self.caustics.as_ref(),
        }
    }

    /// The layers that hold a face's indirect light at a distance along a camera ray, and their shares.
    #[inline]
    fn face_layers(
        &self,
        face: u32,
        ray: &Ray,
        distance: f64,
    ) -> impl Iterator<Item = (Layer, f32)> + use<> {
        let by_fire = self.vpls.as_ref().is_some_and(|vpls| !vpls.serve_fully(ray.at(distance)));
        let layers = if by_fire {
            let (before, along) = irradiance_cache::layer_at(distance, self.layer_spacing);
            [(Layer::ByFire(face, before), 1.0 - along), (Layer::ByFire(face, before + 1), along)]
        } else {
            [(Layer::Face(face), 1.0), (Layer::Face(face), 0.0)]
        };
        layers.into_iter().filter(|layer| layer.1 > 0.0)
    }
}

pub fn render(scene: &Scene, film: &Film, samples: u32) -> Vec<Pixel> {
    let flames = scene.flames.as_ref().filter(|_| scene.bounces > 0 && !scene.surfaces.is_empty());
    let budget = Budget::new(samples, film.size);
    let wanted = samples.saturating_mul(film.size.element_product());
    let round = Round {
        number: 0,
        photons: wanted.clamp(FEWEST_CAUSTIC_PHOTONS, MOST_PHOTONS),
        blur: CAUSTIC_BLUR,
    };
    let sources = Sources::new(scene, Scope::Needed);
    let march = March {
        caustics: sources.as_ref().map(|sources| Maps::new(scene, sources, round)),
        scene,
        film,
        budget,
        shadows: Shadows::new(scene),
        vpls: flames.map(|flames| Vpls::new(scene, flames, budget.vpl_photons())),
        wide_sun: scene.sun.as_ref().is_some_and(|sun| sun.angle > WIDEST_CACHED_SUN),
        to_sun: scene.sun.as_ref().map(shade::directions_to).unwrap_or_default(),
        layer_spacing: irradiance_cache::layer_spacing(&scene.media),
    };
    let (sums, tallies): (Vec<_>, Vec<_>) =
        film.map_tiles(0.0..GATHERING_SHARE, |tile| march.gather(tile)).into_iter().unzip();
    let noisy = march.surplus_noise(&tallies);
    let shaded = film.map_tiles(GATHERING_SHARE..1.0, |tile| {
        march.shade(tile, &TileLight::new(&sums, film, tile, scene.fiery, noisy))
    });
    drop(sums);
    film.join(&restore::restore(film, &shaded, &tallies, scene.flames.is_some()))
}
