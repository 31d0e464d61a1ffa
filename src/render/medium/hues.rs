//! A glow whose colour follows the `flame` grid.

use fearless_simd::prelude::*;
use glam::Vec3A;

use super::bricks::{self, Brick, SIDE, VALUES};
use crate::optics::{FlameColour, Rgb, luminance};
use crate::render::lanes::{self, Floats, Indices, Triples};
use crate::simd::lerp;

/// The ramp is tabulated at so many even steps from its first stop to its last.
const STEPS: usize = 1024;

pub struct Hues {
    /// The `flame` grid, numbered as the glow's bricks are.
    flame: Vec<Brick>,
    /// Each channel of the hue, times the strength.
    table: [Vec<f32>; 3],
    /// The input of the first entry, and the entries for each unit of input.
    first: f32,
    pace: f32,
    /// The share of Planck's own colour that is left.
    kept: f32,
}

impl Hues {
    pub fn new(colour: &FlameColour, flame: Vec<Brick>) -> Self {
        let [first, last] = [0, colour.stops.len() - 1].map(|stop| colour.stops[stop].0);
        let pace = STEPS as f32 / (last - first).max(1e-12);
        let hue = |entry: usize| colour.hue(first + entry as f32 / pace) * colour.strength;
        let table = [0, 1, 2].map(|channel| (0..STEPS + 2).map(|at| hue(at)[channel]).collect());
        Self { flame, table, first, pace, kept: 1.0 - colour.strength }
    }

    /// Planck's `radiance` at a place in a brick.
    #[inline(never)]
    pub fn recolour(&self, radiance: Rgb, brick: usize, within: Vec3A) -> Rgb {
        let flame = bricks::interpolate(&self.flame[brick], within);
        let position = ((flame - self.first) * self.pace).clamp(0.0, STEPS as f32);
        let entry = position as usize;
        let [before, after] =
            [entry, entry + 1].map(|at| Rgb::from(self.table.each_ref().map(|all| all[at])));
        radiance * self.kept + before.lerp(after, position - entry as f32) * luminance(radiance)
    }

    /// The same at sixteen places.
    #[inline(always)]
    pub fn recolour_lanes<S: Simd>(
        &self,
        radiance: &mut [Floats<S>; 3],
        brick: Indices<S>,
        within: Triples<S>,
    ) {
        let flame =
            lanes::trilinear(self.flame.as_flattened(), brick * VALUES as u32, SIDE as u32, within);
        let (entry, along) =
            lanes::split(((flame - self.first) * self.pace).max(0.0).min(STEPS as f32));
        let [red, green, blue] = Vec3A::AXES.map(luminance);
        let level = radiance[0] * red + radiance[1] * green + radiance[2] * blue;
        for (radiance, hues) in radiance.iter_mut().zip(&self.table) {
            let (before, after) = lanes::gather_pairs(hues, entry);
            *radiance = *radiance * self.kept + lerp(before, after, along) * level;
        }
    }
}
