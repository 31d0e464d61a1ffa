//! The fine fields as the grids of a frame.

use std::sync::Arc;

use glam::{DAffine3, IVec3};
use rayon::prelude::*;

use super::flame::{FLAME_KELVIN, excess_kelvin, sheet};
use super::leaf::{DUST, FIELDS, FLAME_GAS, HEAT, Leaf, SMOKE, leaf_number, leaf_offset};
use super::resample::{Prolongation, restrict};
use super::{Upres, light};
use crate::frame::{Grid, flame_of};
use crate::grid::{Block, Mask, Topology};
use crate::par;
use crate::sim::gas::Gas;
use crate::sim::gas::scratch::Scratch;
use crate::sim::gas::specks::{self, Speck};
use crate::simd::{max, min, wide};

/// Values below this share of a field's greatest coarse one are left inactive.
const UNSEEN: f32 = 1e-2 / 1024.0;
/// The share of a sheet's burning that goes on in plain flame gas, as where grains burn.
const BULK_BURNING: f32 = 0.05;

impl Gas {
    /// The grids of `coarse`, which is this frame's, at the fine voxels. `vel` stays as it is.
    /// `specks` join the dust.
    pub fn fine_grids(&mut self, coarse: Vec<Grid>, specks: &[Speck]) -> Vec<Grid> {
        // The next step takes this memory anew.
        self.scratch = Default::default();
        let Some(upres) = &self.upres else { return coarse };
        let to_world = self.domain.index_to_world() * Grid::coarse_to_fine(upres.factor).inverse();
        let (air, burns, units) = (self.thermal.air_temperature, self.state.fire.is_some(), upres.fields.units);
        let least = units.map(|unit| unit * super::STORED_PEAK * UNSEEN);
        let named = |name: &str| coarse.iter().find(|grid| grid.name == name);
        let extinction = |name: &str, field: usize| {
            upres.grid(name, to_world, |_, fields, values| {
                wide!(values.update(|at, _| if fields[field][at] > least[field] { fields[field][at] } else { 0.0 }));
            })
        };
        let density = extinction("density", SMOKE);
        let hottest = named("temperature").and_then(|grid| grid.range(0)).map_or(air, |range| range[1]);
        let hottest = hottest.max(if burns { FLAME_KELVIN } else { air });
        let mut temperature = upres.grid("temperature", to_world, |_, fields, kelvin| {
            let [smoke, heat, flame_gas, _] = fields;
            wide!(kelvin.update(|at, _| {
                let excess = if burns { excess_kelvin(heat[at], flame_gas[at]) } else { heat[at] };
                let is_filled = (smoke[at] > least[SMOKE]) | (heat[at].abs() > least[HEAT]);
                if is_filled { min(max(air + excess, 0.01 * air), hottest) } else { 0.0 }
            }));
        });
        if let (Some(smoke), Some(kelvin)) = (named("density"), named("temperature")) {
            light::hold([smoke, kelvin], (&density, &mut temperature), upres.factor);
        }
        let dust = named("dust").map(|_| specks::added(extinction("dust", DUST), specks));
        let flame = self.fine_flame(upres, to_world);
        let scalars = [(Some(density), "1/m"), (dust, "1/m"), (flame, "1"), (Some(temperature), "K")];
        let scalars = scalars.into_iter().filter_map(|(grid, unit)| {
            let mut grid = grid?;
            grid.describe(unit);
            Some(grid)
        });
        scalars.chain(coarse.into_iter().filter(|grid| grid.name == "vel")).collect()
    }

    /// The coarse heat release, gathered into the flame sheets.
    fn fine_flame(&self, upres: &Upres, to_world: DAffine3) -> Option<Grid> {
        let (release, fields, factor) = (&self.state.fire.as_ref()?.release, &upres.fields, upres.factor);
        let weigh = |leaf: &Leaf| {
            let mut values = [Block::ZERO; FIELDS];
            leaf.read(fields.units, &mut values);
            let share = &values[FLAME_GAS];
            wide!(Block::from_fn(|at| sheet(share[at]) + BULK_BURNING * share[at]))
        };
        let means = par::map(fields.tiles.len(), |block| {
            let mut means = Block::ZERO;
            let burns = fields.topology.around(block).any(|near| wide!(release[near].peak()) > 0.0);
            for (number, leaf) in fields.tiles[block].iter().enumerate().filter(|_| burns) {
                leaf.iter().for_each(|leaf| restrict(&weigh(leaf), leaf_offset(number, factor), factor, &mut means));
            }
            means
        });
        let means = Scratch::default().smoothed(&fields.topology, means, 1);
        let per_weight = par::map(means.len(), |block| {
            wide!(Block::from_fn(|at| release[block][at] / max(means[block][at], 1e-3)))
        });
        let tiles = fields.tiles.par_iter().enumerate().map_init(
            || Prolongation::new(factor),
            |prolongation, (block, tile)| {
                let mut leaves = Vec::new();
                if !tile.is_empty() {
                    prolongation.load(&fields.topology, &per_weight, block);
                }
                for (number, leaf) in tile.iter().enumerate() {
                    let Some(leaf) = leaf.as_ref().filter(|_| prolongation.uniform != Some(0.0)) else { continue };
                    let (offset, weights, mut values) = (leaf_offset(number, factor), weigh(leaf), Block::ZERO);
                    prolongation.fill(offset, &mut values);
                    wide!(values.update(|at, rate| {
                        let flame = flame_of(rate * weights[at]);
                        if flame > FAINT_FLAME { flame } else { 0.0 }
                    }));
                    if wide!(values.peak()) > 0.0 {
                        leaves.push((fields.topology.coords()[block] * factor + offset, Box::new(values)));
                    }
                }
                leaves
            },
        );
        let mut leaves: Vec<(IVec3, Box<Block>)> = tiles.flatten_iter().collect();
        leaves.par_sort_unstable_by_key(|leaf| leaf.0.to_array());
        let (coords, values) = leaves.into_iter().map(|(coord, values)| (coord, *values)).unzip();
        Some(sparse_grid("flame", to_world, coords, values))
    }
}

/// Of `flame`, which is then 1 kW/m³.
const FAINT_FLAME: f32 = 1e-3;

impl Upres {
    /// `fill` gets each leaf's coordinates and fields. The voxels that it leaves at 0 are inactive.
    fn grid(&self, name: &str, to_world: DAffine3, fill: impl Fn(IVec3, &[Block; FIELDS], &mut Block) + Sync) -> Grid {
        let (fields, factor) = (&self.fields, self.factor);
        let values = |&(coord, block): &(IVec3, usize)| {
            let (mut read, mut values) = ([Block::ZERO; FIELDS], Block::ZERO);
            let leaf = &fields.tiles[block][leaf_number(coord.rem_euclid(IVec3::splat(factor)), factor)];
            leaf.iter().for_each(|leaf| leaf.read(fields.units, &mut read));
            fill(coord, &read, &mut values);
            values
        };
        let leaves = fields.tiles.par_iter().enumerate().flat_map_iter(|(block, tile)| {
            let numbers = (0..tile.len()).filter(|&number| tile[number].is_some());
            numbers.map(move |number| (fields.topology.coords()[block] * factor + leaf_offset(number, factor), block))
        });
        // Filling twice is cheaper than holding the empty blocks.
        let mut leaves: Vec<_> = leaves.filter(|leaf| { let values = values(leaf); wide!(values.peak()) > 0.0 }).collect();
        leaves.par_sort_unstable_by_key(|leaf| leaf.0.to_array());
        let coords = leaves.iter().map(|leaf| leaf.0).collect();
        sparse_grid(name, to_world, coords, par::map(leaves.len(), |at| values(&leaves[at])))
    }
}

/// `coords` are sorted.
fn sparse_grid(name: &str, index_to_world: DAffine3, coords: Vec<IVec3>, values: Vec<Block>) -> Grid {
    let active = par::map(values.len(), |block| wide!(Mask::from_fn(|at| values[block][at] > 0.0)));
    let topology = Arc::new(Topology::new(coords));
    Grid { name: name.into(), index_to_world, topology, active, channels: vec![values], ..Grid::empty(1) }
}
