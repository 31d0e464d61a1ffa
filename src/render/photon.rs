//! The `photon` method: paths from the camera, with caustics from photons and shafts in smoke.
//!
//! Each round has photons of its own and a smaller radius, so that the mean of the rounds converges
//! while memory stays that of one (Knaus and Zwicker 2011).

use glam::UVec2;

use super::caustics::{Caustics, Sources};
use super::film::Film;
use super::path;
use super::stage::Stage;
use super::tracer::{Aids, Pass};
use crate::frame::Image;

/// A small image takes several samples in a round, to have this many photons.
const FEWEST_PHOTONS: u32 = 1 << 16;
/// A round has no more than these, which bounds the memory.
const MOST_PHOTONS: u32 = 1 << 21;

pub fn render(stage: &Stage, film: &Film, samples: u32) -> Image {
    let aids = Aids { pass: Pass::Photon, ..Aids::default() };
    let Some(sources) = Sources::new(stage) else {
        return path::render(stage, film, aids, samples);
    };
    let pixels = film.size.element_product();
    let per_round = (FEWEST_PHOTONS / pixels).clamp(1, 16);
    let mut totals: Vec<Vec<_>> = Vec::new();
    for (round, first) in (0..).zip((0..samples).step_by(per_round as usize)) {
        let numbers = first..(first + per_round).min(samples);
        let photons = (pixels * numbers.len() as u32).min(MOST_PHOTONS);
        let caustics = Caustics::new(stage, &sources, photons, round);
        let aids = Aids { caustics: Some(&caustics), ..aids };
        let [from, to] = [numbers.start, numbers.end].map(|done| done as f32 / samples as f32);
        totals = film.map_tiles(from..to, |tile| {
            let mut sums = path::sums(stage, film, aids, film.squares(tile, 1), numbers.clone());
            let earlier = totals.get((tile.y * film.tiles().x + tile.x) as usize);
            sums.iter_mut().zip(earlier.into_iter().flatten()).for_each(|(sum, more)| *sum += more);
            sums
        });
    }
    let tiles = (0..).zip(&totals).map(|(index, sums): (u32, _)| {
        path::means(film, UVec2::new(index % film.tiles().x, index / film.tiles().x), sums, samples)
    });
    film.image(&tiles.collect::<Vec<_>>())
}
