//! What a source does to one block in one substep.

use crate::grid::Block;

#[derive(Default)]
pub struct Footprint {
    /// How much of each cell it reached at some time, from 0 to 1.
    pub covered: Block,
    /// Each cell's share of what it emits, not yet normalised.
    pub weight: Block,
    /// Scaled by the source's unevenness.
    pub noise: [Block; 3],
    pub from_file: Option<Box<FromFile>>,
}

/// The values that a file holds, as if each cell were wholly covered.
#[derive(Default)]
pub struct FromFile {
    /// It multiplies `hold.density`.
    pub density: Option<Block>,
    /// `hold.temperature` takes its place.
    pub overheat: Option<Block>,
    /// In m/s, at cell centres.
    pub velocity: Option<[Block; 3]>,
}

impl Footprint {
    /// The extinction that it holds in each cell, given `hold.density`.
    pub fn held_density(&self, density: f32) -> Block {
        let own = self.from_file.as_ref().and_then(|file| file.density.as_ref());
        let own = own.unwrap_or(&const { Block::filled(1.0) });
        Block::from_fn(|at| density * own[at] * (1.0 + self.noise[2][at]))
    }

    /// The overheat that it holds before unevenness, given that of any `hold.temperature`.
    pub fn held_overheat(&self, overheat: Option<f32>) -> Option<Block> {
        overheat.map(Block::filled).or_else(|| self.from_file.as_ref()?.overheat)
    }
}
