//! The `photon` method: paths from the camera, joined by photons from the lights.
//!
//! A path looks photons up once, where it first scatters broadly: on a surface or in smoke, seen
//! directly, in a mirror or through glass. They bring two kinds of light, which the path leaves out:
//!
//! - *Caustic* light meets sharp gloss first. Photons are aimed at such things, and bring all of it.
//! - *Bounced* light goes from a lamp to a broad surface first. Photons bring it as far as they are
//!   dense there, which is where it is too bright for paths to come upon by chance.
//!
//! Each round has photons of its own and a smaller radius, so that the mean of the rounds converges
//! while memory stays that of two (Knaus and Zwicker 2011).

pub mod maps;
pub mod sources;
pub mod targets;
pub mod trace;
pub mod tree;

use std::time::Instant;

use glam::{DVec4, UVec2};

use super::path;
use crate::render::film::pixel::{Parts, Pixel, PixelSum};
use crate::render::film::{Film, TILE, TilePixels};
use crate::render::scene::Scene;
use crate::render::transport::{Aids, Pass};
pub use maps::{Maps, Round};
pub use sources::{Scope, Sources};

/// A small image takes several samples in a round, to have this many photons.
const FEWEST_PHOTONS: u32 = 1 << 16;
/// A round has no more than these, which bounds the memory.
pub const MOST_PHOTONS: u32 = 1 << 20;
/// The radii fall as the round's number to this power, which balances blur against noise.
const SHRINKING: f64 = -1.0 / 6.0;

pub fn render(scene: &Scene, film: &Film, samples: u32) -> Vec<Pixel> {
    let aids = Aids { pass: Pass::Photon, ..Aids::default() };
    let Some(sources) = Sources::new(scene, Scope::All) else {
        return path::render(scene, film, aids, samples, None);
    };
    let pixels = film.size.element_product();
    let per_round = (FEWEST_PHOTONS / pixels).clamp(1, 16);
    let (mut totals, mut done) = (Vec::new(), 0);
    film.shelf.recall(|rounds, values| (totals, done) = (in_tiles(film, values), rounds));
    let mut began = Instant::now();
    let samples_of = |round: u32| round * per_round..((round + 1) * per_round).min(samples);
    let maps_of = |number: u32| {
        (number < samples.div_ceil(per_round)).then(|| {
            let photons = (pixels * samples_of(number).len() as u32).min(MOST_PHOTONS);
            let blur = libm::pow(f64::from(number + 1), SHRINKING);
            Maps::new(scene, &sources, Round { number, photons, blur })
        })
    };
    let mut coming = maps_of(done);
    for number in done.. {
        let (Some(maps), numbers) = (coming, samples_of(number)) else { break };
        let aids = Aids { photons: Some(&maps), ..aids };
        let [from, to] = [numbers.start, numbers.end].map(|done| done as f32 / samples as f32);
        let add_round = |tile| {
            let pixels = film.squares(tile, 1).filter(|_| film.wants(tile, 0));
            let mut sums = path::sums(scene, film, aids, pixels, numbers.clone());
            let earlier = totals.get(film.number(tile) as usize);
            sums.iter_mut()
                .zip(earlier.into_iter().flatten())
                .for_each(|(sum, more)| *sum += *more);
            sums
        };
        // Parts of building the maps are serial, and the tiles keep the other threads busy meanwhile.
        (coming, totals) =
            rayon::join(|| maps_of(number + 1), || film.map_tiles(from..to, add_round));
        if numbers.end < samples && film.shelf.wants(pixels as usize * size_of::<PixelSum>(), began)
        {
            let values = totals.iter().flatten().map(|sum| sum.0.map(<[f64; 4]>::from));
            film.shelf.replace(number + 1, &values.collect::<Vec<_>>());
            began = Instant::now();
        }
    }
    let tiles = (0..).zip(&totals).map(|(index, sums): (u32, _)| {
        let (tile, mut means) =
            (UVec2::new(index % film.tiles().x, index / film.tiles().x), TilePixels::default());
        for (pixel, sum) in film.squares(tile, 1).zip(sums) {
            means[(pixel.y % TILE) as usize][(pixel.x % TILE) as usize] = sum.mean(samples);
        }
        means
    });
    film.join(&tiles.collect::<Vec<_>>())
}

/// Gives each tile the sums of its pixels, if it is wanted.
fn in_tiles(film: &Film, values: Vec<[[f64; 4]; 5]>) -> Vec<Vec<PixelSum>> {
    let mut sums = values.into_iter().map(|parts| Parts(parts.map(DVec4::from)));
    let tiles = film.tiles();
    let places = (0..tiles.y).flat_map(|y| (0..tiles.x).map(move |x| UVec2::new(x, y)));
    let counts = places.map(|tile| film.squares(tile, 1).filter(|_| film.wants(tile, 0)).count());
    counts.map(|count| sums.by_ref().take(count).collect()).collect()
}
