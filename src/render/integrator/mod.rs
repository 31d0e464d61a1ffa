//! The three methods, and the probes that tell how their light lies in depth.

mod march;
mod path;
mod photon;
pub mod probes;
mod progressive;

use super::contents::PhotonTrails;
use super::film::Film;
use super::film::pixel::Pixels;
use super::scene::Scene;
use crate::error::Result;
use crate::scene::picture::Picture;
use crate::scene::render::{Method, Render};
pub use march::lattice_spacing;

pub fn default_samples(method: Method) -> u32 {
    if method == Method::March { 4 } else { 64 }
}

fn samples(settings: &Render) -> u32 {
    settings.samples.map_or(default_samples(settings.method), |samples| samples.0)
}

/// [`render`], and then the pass of any bursts.
pub fn render_with_bursts(
    scene: &Scene,
    film: &Film,
    picture: &Picture,
    bursts: &[PhotonTrails],
) -> Result<Pixels> {
    let [steady, transient] = film.split_for_bursts(if bursts.is_empty() { 1.0 } else { 0.5 });
    let (mut pixels, samples) =
        (render(scene, &steady, &picture.render)?, samples(&picture.render));
    if let Some(light) = photon::render_bursts(scene, picture, bursts, &transient, samples)? {
        pixels.add_light(&light);
    }
    Ok(pixels)
}

pub fn render(scene: &Scene, film: &Film, settings: &Render) -> Result<Pixels> {
    let samples = samples(settings);
    let tiles = match settings.method {
        Method::Path => progressive::render(
            scene,
            film,
            path::PathTracer,
            samples,
            settings.adaptive.then_some(settings.noise),
        ),
        Method::Photon => photon::render(scene, film, samples),
        Method::March => march::render(scene, film, samples),
    };
    Ok(Pixels::new(film.size, film.channels, tiles?))
}
