//! A volume between two frames: what each of its grids needs before and after it is carried.

use std::collections::BTreeSet;

use glam::DVec3;
use rayon::prelude::*;

use super::carry::carry;
use super::flow::{Flow, Frames, covering};
use super::glow::{self, Flame};
use super::{Between, sharpen};
use crate::frame::{COLOUR, COLOURED, Grid, Reader, STANDING};
use crate::grid::{Block, Mask, Topology};
use crate::par;
use crate::simd::{max, min, wide};

pub const VELOCITY: &str = "vel";
const DENSITY: &str = "density";
const TEMPERATURE: &str = "temperature";

/// What surrounds a volume.
pub struct Air {
    pub kelvin: f32,
    /// Of the `temperature` grid.
    pub kelvin_per_unit: f32,
    /// The extinction per metre of a density of 1.
    pub density_scale: f32,
    /// The box that the gas is kept in, in metres.
    pub bounds: [DVec3; 2],
    /// The part of the velocity, in m/s, by which the grids themselves move.
    pub drift: DVec3,
}

impl Air {
    /// Open and still.
    pub fn new(kelvin: f64) -> Self {
        let bounds = [DVec3::NEG_INFINITY, DVec3::INFINITY];
        Self {
            kelvin: kelvin as f32,
            kelvin_per_unit: 1.0,
            density_scale: 1.0,
            bounds,
            drift: DVec3::ZERO,
        }
    }

    /// What a temperature that is not active is taken to be, in the grid's unit. It is a hair below
    /// the air's, so that smoke at that temperature stays active.
    pub(super) fn floor(&self) -> f32 {
        0.9999 * self.kelvin / self.kelvin_per_unit
    }
}

/// The grids of a moment, sorted by name. One that a frame lacks is empty there. If nothing is known of
/// the frame `before`, the later one is carried back alone.
pub fn volume(
    before: Option<Vec<Grid>>,
    after: Vec<Grid>,
    between: Between,
    air: &Air,
) -> Vec<Grid> {
    let has_both = before.as_ref().is_some_and(|grids| !grids.is_empty());
    let blend = Between { along: if before.is_some() { between.along } else { 1.0 }, ..between };
    let mut frames = [before.unwrap_or_default(), after];
    let names: BTreeSet<String> = frames.iter().flatten().map(|grid| grid.name.clone()).collect();
    let mut take = |name: &str| {
        frames
            .each_mut()
            .map(|grids| Some(grids.remove(grids.iter().position(|it| it.name == name)?)))
    };
    let (velocities, standing) = (take(VELOCITY), filled_in(take(STANDING)));
    let all = names.iter().filter_map(|name| filled_in(take(name)));
    // Tiles that were too large to expand cannot be carried, so such a grid takes the nearer frame.
    let is_tiled = |pair: &[Grid; 2]| pair.iter().flat_map(|it| &it.tiles).any(|tile| tile.active);
    let (tiled, mut pairs): (Vec<_>, Vec<_>) = all.partition(is_tiled);

    pairs.iter_mut().flatten().for_each(|grid| count_from_zero(grid, air));
    let named = |pairs: &[[Grid; 2]], name: &str| pairs.iter().position(|it| it[1].name == name);
    let (density, temperature) = (named(&pairs, DENSITY), named(&pairs, TEMPERATURE));
    let shares: Vec<usize> =
        [COLOUR, COLOURED].iter().filter_map(|name| named(&pairs, name)).collect();
    let shares = density.map_or(Vec::new(), |density| {
        for (&share, end) in shares.iter().flat_map(|share| [(share, 0), (share, 1)]) {
            pairs[share][end] = weighted(&pairs[share][end], &pairs[density][end]);
        }
        shares
    });

    let standing = standing.map(|pair| carry(&[pair], None, &Flow::none(), blend.along).remove(0));
    let frames = Frames {
        velocities: velocities.each_ref().map(Option::as_ref),
        standing: standing.as_ref(),
        scalars: pairs.iter().filter(|pair| pair[1].channels.len() == 1).collect(),
        has_both,
        weight: blend.along,
    };
    let flow = Flow::new(&frames, between, air);
    let mut grids = carry(&pairs, density.zip(temperature).map(Into::into), &flow, blend.along);

    for (grid, pair) in grids.iter_mut().zip(&pairs).filter(|it| it.0.channels.len() == 1) {
        sharpen::restore(grid, pair, blend);
    }
    if let Some((soot, heat)) = density.zip(temperature) {
        let dust = named(&pairs, "dust");
        let frames = [0, 1].map(|end| Flame {
            soot: &pairs[soot][end],
            dust: dust.map(|at| &pairs[at][end]),
            heat: &pairs[heat][end],
        });
        let carried =
            Flame { soot: &grids[soot], dust: dust.map(|at| &grids[at]), heat: &grids[heat] };
        if let Some(correction) = glow::correction(carried, frames, blend, air) {
            grids[heat].map_values(correction);
        }
    }
    shares.into_iter().for_each(|share| unweight(&mut grids[share]));
    if let Some(Grid { channels, active, .. }) = temperature.map(|at| &mut grids[at]) {
        (&mut channels[0], &*active).into_par_iter().for_each(|(values, active)| {
            wide!(values.update(|_, heat| heat + air.floor()));
            active.fill_off(values, 0.0);
        });
    }

    let [before, after] = velocities;
    let velocity = after.or(before).map(|model| match flow.velocity.topology.len() {
        0 => model,
        _ => Grid { name: model.name, metadata: model.metadata, ..flow.velocity },
    });
    let nearer = tiled.into_iter().map(|[a, b]| if blend.along < 0.5 { a } else { b });
    grids.extend(nearer.chain(standing).chain(velocity));
    grids.sort_by(|a, b| a.name.cmp(&b.name));
    grids
}

/// With an empty grid for a frame that has none, or one of another kind. Empty ones take the other's
/// lattice.
fn filled_in([before, after]: [Option<Grid>; 2]) -> Option<[Grid; 2]> {
    let is_filled = |grid: &&Grid| grid.topology.len() > 0 || !grid.tiles.is_empty();
    let mut both = after.iter().chain(&before);
    let model = both.clone().find(is_filled).or(both.next())?;
    let (name, metadata, channels) =
        (model.name.clone(), model.metadata.clone(), model.channels.len());
    let empty =
        Grid { name, metadata, index_to_world: model.index_to_world, ..Grid::empty(channels) };
    let is_kept = |grid: &Grid| is_filled(&grid) && grid.channels.len() == channels;
    Some([before, after].map(|grid| grid.filter(is_kept).unwrap_or_else(|| empty.clone())))
}

/// Makes 0 mean nothing, and puts it in the inactive voxels.
fn count_from_zero(grid: &mut Grid, air: &Air) {
    let floor = if grid.name == TEMPERATURE { air.floor() } else { 0.0 };
    for field in &mut grid.channels {
        (field, &grid.active).into_par_iter().for_each(|(values, active)| {
            wide!(values.update(|_, value| if value == 0.0 { 0.0 } else { value - floor }));
            active.fill_off(values, 0.0);
        });
    }
}

/// A share of the density times that density, which becomes its last channel. Thin smoke then does not
/// tint thick smoke.
fn weighted(share: &Grid, density: &Grid) -> Grid {
    let map = share.index_to_world.inverse() * density.index_to_world;
    let topology = Topology::new(covering(density, map).collect());
    let weights = par::map(topology.len(), |block| {
        Reader::new(density, share.index_to_world).block(topology.coords()[block])[0]
    });
    let times_weight = |field: &Vec<Block>| {
        par::map(topology.len(), |block| {
            let own =
                share.topology.find(topology.coords()[block]).map_or(&Block::ZERO, |at| &field[at]);
            wide!(Block::from_fn(|at| own[at] * weights[block][at]))
        })
    };
    let mut channels: Vec<_> = share.channels.iter().map(times_weight).collect();
    channels.push(weights);
    let (name, metadata) = (share.name.clone(), share.metadata.clone());
    let (active, topology) = (vec![Mask::FULL; topology.len()], topology.into());
    Grid {
        name,
        metadata,
        index_to_world: share.index_to_world,
        topology,
        active,
        channels,
        ..Grid::empty(0)
    }
}

/// The inverse of [`weighted`].
fn unweight(grid: &mut Grid) {
    let weights = grid.channels.pop().expect("the density was added");
    grid.active.fill(Mask::default());
    for field in &mut grid.channels {
        (field, &weights, &mut grid.active).into_par_iter().for_each(
            |(values, weights, active)| {
                wide!(values.update(|at, value| match weights[at] > 0.0 {
                    true => min(max(value / weights[at], 0.0), 1.0),
                    false => 0.0,
                }));
                *active = active.or(Mask::from_fn(|at| values[at] > 0.0));
            },
        );
    }
}
