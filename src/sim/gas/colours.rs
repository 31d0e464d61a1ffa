//! Smoke with a colour of its own.
//!
//! The gas carries the smoke of each colour as a field, a dye, and `State::smoke` is their sum. So each
//! colour's mass is conserved, and a mix always lies between its colours. Carrying red, green and blue
//! beside the smoke would do neither, as the limiter of transport is not linear.

use glam::DVec3;
use rayon::prelude::*;

use super::footprint::Footprint;
use super::scratch::Scratch;
use super::{Gas, State};
use crate::frame::{COLOUR, COLOURED, Grid};
use crate::grid::{Block, Field, Mask};
use crate::par;
use crate::scene::simulation::GasSetup;
use crate::scene::source::Source;
use crate::simd::{max, min, wide};

/// More colours than this are mixed from as many: the corners of the RGB cube.
pub const MOST_COLOURS: usize = 8;
/// Colour reaches this many voxels past the smoke, for interpolation and for the up-res.
const DILATION: usize = 3;
/// The weight of the smoke around a voxel in its colour, which thus counts only in clear air.
const SURROUNDINGS: f32 = 1e-3;

/// The albedo of each dye but the first, which is the smoke that has no colour.
pub struct Palette {
    colours: Vec<DVec3>,
    is_cube: bool,
}

/// The smoke of the blocks that a source is about to change, if the gas has dyes.
pub struct Undyed(Vec<Option<Box<Block>>>);

impl Palette {
    pub fn new(settings: &GasSetup) -> Self {
        let mut colours = Vec::new();
        for colour in settings.sources.values().flat_map(|it| &it.colour).flat_map(|it| it.values())
        {
            colours.extend((!colours.contains(&colour.0)).then_some(colour.0));
        }
        let is_cube = colours.len() > MOST_COLOURS;
        if is_cube {
            let corner = |bits: usize| DVec3::from([0, 1, 2].map(|axis| (bits >> axis & 1) as f64));
            colours = (0..MOST_COLOURS).map(corner).collect();
        }
        Self { colours, is_cube }
    }

    /// None if no source has a colour.
    pub fn empty_dyes(&self) -> Vec<Field> {
        vec![Field::new(); self.colours.len() + usize::from(!self.colours.is_empty())]
    }

    /// Each dye's share of a source's smoke.
    pub fn shares(&self, source: &Source, time: f64) -> Vec<f32> {
        let share = |dye: &DVec3| {
            let weights = source.colour.as_ref().map(|colour| {
                colour.map(|colour| match self.is_cube {
                    true => (1.0 - (colour.0 - dye).abs()).element_product(),
                    false => f64::from(colour.0 == *dye),
                })
            });
            weights.map_or(0.0, |weights| weights.at(time) as f32)
        };
        [f32::from(source.colour.is_none())]
            .into_iter()
            .chain(self.colours.iter().map(share))
            .collect()
    }
}

impl Undyed {
    pub fn new(dyes: &[Field], smoke: &Field, footprints: &[Option<Box<Footprint>>]) -> Self {
        let count = if dyes.is_empty() { 0 } else { smoke.len() };
        Self(par::map(count, |block| footprints[block].as_ref().map(|_| Box::new(smoke[block]))))
    }

    /// Shares out what the source has added. Where it `holds` a whole cell, all the smoke is its own.
    pub fn dye(
        self,
        dyes: &mut [Field],
        smoke: &Field,
        footprints: &[Option<Box<Footprint>>],
        (shares, holds): (&[f32], bool),
    ) {
        for (dye, &share) in dyes.iter_mut().zip(shares) {
            (dye, &self.0, smoke, footprints).into_par_iter().for_each(
                |(dye, before, after, footprint)| {
                    let (Some(before), Some(footprint)) = (before, footprint) else { return };
                    dye.update(|at, old| match holds && footprint.covered[at] >= 1.0 {
                        true => share * after[at],
                        false => old + share * (after[at] - before[at]),
                    });
                },
            );
        }
    }
}

impl State {
    fn dye_sum(dyes: &[Field], block: usize) -> Block {
        let mut sum = Block::ZERO;
        wide!(for dye in dyes {
            sum.update(|at, sum| sum + dye[block][at]);
        });
        sum
    }

    /// After the dyes have moved.
    pub fn sum_dyes(&mut self) {
        let blocks = self.smoke.par_iter_mut().enumerate().filter(|_| !self.dyes.is_empty());
        blocks.for_each(|(block, smoke)| *smoke = Self::dye_sum(&self.dyes, block));
    }

    /// After the smoke has changed by itself. Where there was none, it has no colour.
    pub fn fit_dyes(&mut self) {
        let count = if self.dyes.is_empty() { 0 } else { self.smoke.len() };
        let sums = par::map(count, |block| Self::dye_sum(&self.dyes, block));
        for (number, dye) in self.dyes.iter_mut().enumerate() {
            (dye, &sums, &self.smoke).into_par_iter().for_each(|(dye, sum, smoke)| {
                dye.update(|at, old| {
                    smoke[at] * if sum[at] > 0.0 { old / sum[at] } else { f32::from(number == 0) }
                });
            });
        }
    }
}

impl Gas {
    /// `smoke_colour` and `smoke_share`, given the extinction of all smoke and soot.
    pub(super) fn colour_grids(&self, extinction: &Field) -> Option<[Grid; 2]> {
        let (topology, mut scratch) = (&self.state.topology, Scratch::default());
        let dyes = self.state.dyes.get(1..)?;
        let mut spread = |field: &Field| {
            let mut spread = scratch.smoothed(topology, field.clone(), DILATION);
            (&mut spread, field).into_par_iter().for_each(|(spread, own)| {
                wide!(spread.update(|at, near| max(own[at] + SURROUNDINGS * near, 0.0)));
            });
            spread
        };
        let total = spread(extinction);
        let [share, red, green, blue] = [None, Some(0), Some(1), Some(2)].map(|channel| {
            let mut part = spread(&par::map(total.len(), |block| {
                let mut sum = Block::ZERO;
                for (dye, colour) in dyes.iter().zip(&self.palette.colours) {
                    let albedo = channel.map_or(1.0, |channel: usize| colour[channel] as f32);
                    wide!(sum.update(|at, sum| sum + albedo * dye[block][at]));
                }
                sum
            }));
            (&mut part, &total).into_par_iter().for_each(|(part, total)| {
                wide!(part.update(|at, part| if total[at] > 0.0 {
                    min(part / total[at], 1.0)
                } else {
                    0.0
                }));
            });
            part
        });
        let active = par::map(share.len(), |block| {
            let inside = self.domain.inside(topology.coords()[block]);
            inside.and(wide!(Mask::from_fn(|at| share[block][at] > 0.0)))
        });
        let [red, green, blue] = [red, green, blue]
            .map(|channel| self.scalar_grid(COLOUR, "1", &active, |block| channel[block]));
        let channels = [red.channels, green.channels, blue.channels].into_iter().flatten();
        Some([
            self.grid(COLOUR, "1", red.topology, red.active, channels.collect()),
            self.scalar_grid(COLOURED, "1", &active, |block| share[block]),
        ])
    }
}
