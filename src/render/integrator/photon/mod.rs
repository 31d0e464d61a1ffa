//! The `photon` method: path tracing, joined by progressive photon mapping.
//!
//! A path looks photons up once, at its first non-specular vertex: on a surface or in smoke, seen
//! directly, in a mirror or through glass. They bring two kinds of light, which the path leaves out:
//!
//! - *Caustic* light meets a specular surface first. Photons are aimed at those, and bring all of it.
//! - *Bounced* light goes from a lamp to a diffuse surface first. Photons and paths share it by MIS,
//!   so that photons bring it where it is too bright for paths to come upon by chance.
//!
//! Each round has photons of its own and a smaller radius, so that the mean of the rounds converges
//! while memory stays that of two (Knaus and Zwicker 2011).

mod camera_path;
mod estimates;
mod maps;
mod pulse;
mod pulse_paths;
mod sources;
mod targets;
mod trace;
mod tree;

use std::time::Instant;

use glam::{UVec2, Vec3};

use super::progressive::{self, Tile};
use crate::error::Result;
use crate::render::film::Film;
use crate::render::scene::Scene;
pub(super) use camera_path::PhotonPaths;
pub use maps::{Maps, Round};
pub use pulse_paths::render as render_bursts;
pub use sources::{Scope, Sources};

/// A small image takes several samples in a round, to have this many photons.
const FEWEST_PHOTONS: u32 = 1 << 16;
/// A round has no more than these, which bounds the memory.
pub const MOST_PHOTONS: u32 = 1 << 20;
/// The radii fall as the round's number to this power, which balances blur against noise.
const SHRINKING: f64 = -1.0 / 6.0;

pub fn render(scene: &Scene, film: &Film, samples: u32) -> Result<Vec<Vec<Vec3>>> {
    let Some(sources) = Sources::new(scene, Scope::All) else {
        return progressive::render(scene, film, PhotonPaths { photons: None }, samples, None);
    };
    let maps_of = |round| Maps::new(scene, &sources, round);
    in_rounds(film, samples, maps_of, |maps, place, tile, samples| {
        tile.add_samples(scene, film, PhotonPaths { photons: Some(maps) }, place, samples, None);
    })
}

/// The film's tiles after all rounds. `sample` brings one tile up to so many samples.
fn in_rounds<M: Send + Sync>(
    film: &Film,
    samples: u32,
    maps_of: impl Fn(Round) -> M + Sync,
    sample: impl Fn(&M, UVec2, &mut Tile, u32) + Sync,
) -> Result<Vec<Vec<Vec3>>> {
    let pixels = film.size.element_product();
    let per_round = (FEWEST_PHOTONS / pixels).clamp(1, 16);
    let samples_of = |round: u32| round * per_round..((round + 1) * per_round).min(samples);
    let maps_of = |number: u32| {
        (number < samples.div_ceil(per_round)).then(|| {
            let photons = (pixels * samples_of(number).len() as u32).min(MOST_PHOTONS);
            let blur = libm::pow(f64::from(number + 1), SHRINKING);
            maps_of(Round { number, photons, blur })
        })
    };
    let (checkpoint, mut saved_at) = (film.checkpoint(0), Instant::now());
    let saved = checkpoint.read::<Vec<Tile>>().pop_last();
    let (done, mut tiles) = saved.unwrap_or_else(|| (0, film.states(|_| None)));
    let mut coming = maps_of(done);
    for number in done.. {
        let (Some(maps), numbers) = (coming, samples_of(number)) else { break };
        let [from, to] = [numbers.start, numbers.end].map(|done| done as f32 / samples as f32);
        let add_round = |place, tile: &mut Tile| sample(&maps, place, tile, numbers.end);
        // Parts of building the maps are serial, and the tiles keep the other threads busy meanwhile.
        let passed;
        (coming, passed) =
            rayon::join(|| maps_of(number + 1), || film.pass(from..to, &mut tiles, add_round));
        passed?;
        film.preview(|| tiles.iter().map(|tile| tile.means.clone()).collect());
        if numbers.end < samples && checkpoint.replace(number + 1, &tiles, saved_at.elapsed()) {
            saved_at = Instant::now();
        }
    }
    Ok(tiles.into_iter().map(|tile| tile.means).collect())
}
