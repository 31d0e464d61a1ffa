//! Smoke with a colour of its own.
//!
//! Albedos mix by extinction, so the gas carries extinction times albedo: the scattering
//! coefficient. That is an amount like any other, and each colour's mass is conserved.

use rayon::prelude::*;

use super::Gas;
use super::scratch::Scratch;
use crate::frame::{COLOUR, COLOURED, Grid};
use crate::grid::{Block, Field, Mask};
use crate::par;
use crate::scene::source::Source;
use crate::simd::{max, min, wide};

/// Colour reaches this many voxels past the smoke, for interpolation and for the up-res.
const DILATION: usize = 3;
/// The weight of the smoke around a voxel in its colour, which thus counts only in clear air.
const SURROUNDINGS: f32 = 1e-3;

/// The part of the smoke that has a colour, and its red, green and blue scattering, per metre.
pub type Colours = [Field; 4];

/// What each unit of a source's extinction adds to the [`Colours`].
#[derive(Clone, Copy)]
pub struct Dye([f32; 4]);

impl Dye {
    pub fn of(source: &Source, time: f64) -> Self {
        let albedo = source.colour.as_ref().map(|colour| colour.at(time).0.as_vec3());
        Self(albedo.map_or([0.0; 4], |albedo| [1.0, albedo.x, albedo.y, albedo.z]))
    }

    /// Follows a source's change to the smoke of a block. Where it `holds` a whole cell, all of the
    /// smoke is its own.
    pub fn apply(self, colours: [&mut Block; 4], [before, after]: [&Block; 2], holds: &Block) {
        for (colour, own) in colours.into_iter().zip(self.0) {
            colour.update(|at, old| match holds[at] >= 1.0 {
                true => own * after[at],
                false => old + own * (after[at] - before[at]),
            });
        }
    }
}

/// Each block's four, if the gas has colours.
pub fn by_block(colours: &mut Option<Colours>, count: usize) -> Vec<Option<[&mut Block; 4]>> {
    match colours {
        Some([share, red, green, blue]) => {
            (share, red, green, blue).into_par_iter().map(|blocks| Some(blocks.into())).collect()
        }
        None => (0..count).map(|_| None).collect(),
    }
}

impl Gas {
    /// `smoke_colour` and `smoke_share`, given the extinction of all smoke and soot.
    pub(super) fn colour_grids(&self, extinction: &Field) -> Option<[Grid; 2]> {
        let (topology, mut scratch) = (&self.state.topology, Scratch::default());
        let mut spread = |field: &Field| {
            // Colour outlasts smoke that is too faint to be kept.
            let field = par::map(field.len(), |block| {
                wide!(Block::from_fn(|at| if extinction[block][at] > 0.0 {
                    field[block][at]
                } else {
                    0.0
                }))
            });
            let mut spread = scratch.smoothed(topology, field.clone(), DILATION);
            (&mut spread, field).into_par_iter().for_each(|(spread, own)| {
                wide!(spread.update(|at, near| max(own[at] + SURROUNDINGS * near, 0.0)));
            });
            spread
        };
        let [mut share, red, green, blue] =
            self.state.colours.as_ref()?.each_ref().map(&mut spread);
        let (total, mut albedo) = (spread(extinction), [red, green, blue]);
        // The limiter of transport is not linear, so a part may slightly exceed its whole.
        let divide = |part: &mut Field, most: Option<&Field>| {
            part.par_iter_mut().enumerate().for_each(|(block, part)| {
                let most = most.map_or(&const { Block::filled(1.0) }, |most| &most[block]);
                let total = &total[block];
                wide!(part.update(|at, part| {
                    if total[at] > 0.0 { min(part / total[at], most[at]) } else { 0.0 }
                }));
            });
        };
        divide(&mut share, None);
        albedo.iter_mut().for_each(|channel| divide(channel, Some(&share)));
        let active = par::map(share.len(), |block| {
            let inside = self.domain.inside(topology.coords()[block]);
            inside.and(wide!(Mask::from_fn(|at| share[block][at] > 0.0)))
        });
        let [red, green, blue] =
            albedo.map(|channel| self.scalar_grid(COLOUR, "1", &active, |block| channel[block]));
        let channels = [red.channels, green.channels, blue.channels].into_iter().flatten();
        Some([
            self.grid(COLOUR, "1", red.topology, red.active, channels.collect()),
            self.scalar_grid(COLOURED, "1", &active, |block| share[block]),
        ])
    }
}
