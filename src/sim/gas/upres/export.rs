//! The fine fields as the grids of a frame.

use std::sync::Arc;

use glam::{DAffine3, IVec3};
use rayon::prelude::*;

use super::flame::{FLAME_KELVIN, sheet, sheet_share};
use super::leaf::{DUST, FIELDS, FUEL, HEAT, SMOKE, leaf_offset};
use super::resample::{Prolongation, restrict};
use super::{Upres, light};
use crate::frame::{COLOUR, COLOURED, Grid, STANDING, flame_of};
use crate::grid::{Block, Field, Mask, Topology};
use crate::par;
use crate::sim::gas::Gas;
use crate::sim::gas::scratch::Scratch;
use crate::sim::gas::specks::Speck;
use crate::simd::{max, min, wide};

/// Dust is left out where it has less than this share of the extinction of the smoke.
const HIDDEN_DUST: f32 = 0.04;
/// The mean of [`sheet`] through a flame.
const USUAL_SHEETS: f32 = 0.3;
/// The burning outside the sheets, over that in them.
const BULK_BURNING: f32 = 0.03;
/// Of `flame`, which is then 10 kW/m³.
const FAINT_FLAME: f32 = 0.01;

/// Coarse fields that gather the burning and its glow into the flame sheets.
struct Sheets {
    /// The heat release in a sheet, in W/m³.
    release: Field,
    /// See [`sheet_share`].
    share: Field,
}

impl Gas {
    /// The grids of `coarse`, which is this frame's, at the fine voxels. Velocity and colour stay as they are.
    /// `specks` join the dust.
    pub fn fine_grids(&mut self, coarse: Vec<Grid>, specks: &[Speck]) -> Vec<Grid> {
        // The next step takes this memory anew.
        self.scratch = Scratch::default();
        let Some(upres) = &self.upres else { return coarse };
        let to_world = self.domain.index_to_world() * Grid::coarse_to_fine(upres.factor).inverse();
        let (air, faint, sheets) =
            (self.thermal.air_temperature, upres.fields.faint, self.sheets(upres));
        let named = |name: &str| coarse.iter().find(|grid| grid.name == name);
        let extinction = |name: &str, field: usize, hidden: f32| {
            upres.grid(name, to_world, &[], |fields, _, values| {
                wide!(values.update(|at, _| {
                    if fields[field][at] > faint[field] + hidden * fields[SMOKE][at] {
                        fields[field][at]
                    } else {
                        0.0
                    }
                }));
            })
        };
        let dust = named("dust")
            .map(|_| self.with_specks(extinction("dust", DUST, HIDDEN_DUST), specks, upres.factor));
        let density = extinction("density", SMOKE, 0.0);

        let range = named("temperature").and_then(|grid| grid.range(0)).unwrap_or([air; 2]);
        let [coldest, hottest] =
            [range[0].min(air), range[1].max(if sheets.is_some() { FLAME_KELVIN } else { air })];
        let around: Vec<&Field> = sheets.iter().map(|sheets| &sheets.share).collect();
        let mut temperature =
            upres.grid("temperature", to_world, &around, |fields, around, kelvin| {
                let [smoke, heat, fuel, _] = fields;
                wide!({
                    kelvin.update(|at, _| air + heat[at]);
                    if let [share] = around {
                        kelvin.update(
                            #[inline(always)]
                            |at, kelvin| {
                                let in_sheet = sheet(fuel[at]) / USUAL_SHEETS;
                                light::brightened(kelvin, log(1.0 + share[at] * (in_sheet - 1.0)))
                            },
                        );
                    }
                    kelvin.update(|at, kelvin| {
                        let is_filled = (smoke[at] > faint[SMOKE]) | (heat[at].abs() > faint[HEAT]);
                        if is_filled { min(max(kelvin, coldest), hottest) } else { 0.0 }
                    });
                });
            });
        if let (Some(smoke), Some(kelvin)) = (named("density"), named("temperature")) {
            light::hold([smoke, kelvin], (&density, &mut temperature), upres.factor);
        }
        let flame = named("flame").and(sheets.as_ref()).map(|sheets| {
            upres.grid("flame", to_world, &[&sheets.release], |fields, around, flame| {
                wide!(flame.update(|at, _| {
                    let flame = flame_of(around[0][at] * (sheet(fields[FUEL][at]) + BULK_BURNING));
                    if flame > FAINT_FLAME { flame } else { 0.0 }
                }));
            })
        });
        let scalars =
            [(Some(density), "1/m"), (dust, "1/m"), (flame, "1"), (Some(temperature), "K")];
        let scalars = scalars.into_iter().filter_map(|(grid, unit)| {
            let mut grid = grid?;
            grid.describe(unit);
            Some(grid)
        });
        let kept = coarse
            .into_iter()
            .filter(|grid| [COLOUR, COLOURED, STANDING, "vel"].contains(&&*grid.name));
        let mut grids: Vec<Grid> = scalars.chain(kept).collect();
        grids.sort_by(|a, b| a.name.cmp(&b.name));
        grids
    }

    fn sheets(&self, upres: &Upres) -> Option<Sheets> {
        let (state, topology, mut scratch) =
            (&self.state, &*upres.fields.topology, Scratch::default());
        let own = &state.fire.as_ref().filter(|_| topology.len() == state.topology.len())?.release;
        let mut release = scratch.smoothed(topology, own.clone(), 2);
        let mut mean = vec![Block::ZERO; topology.len()];
        mean.par_iter_mut().enumerate().for_each(|(block, mean)| {
            upres.visit(block, (&[], &mut []), |offset, fields, _| {
                let sheets = wide!(Block::from_fn(|at| sheet(fields[FUEL][at])));
                restrict(&sheets, offset, upres.factor, mean);
            });
        });
        let laminar = self.laminar_share();
        let share = par::map(topology.len(), |block| {
            let kelvin = self.soot_kelvin(block);
            // The simulation has put a laminar flame's soot where it glows.
            let laminar = laminar.as_ref().map_or(&Block::ZERO, |laminar| &laminar[block]);
            wide!({
                let extinction = state.extinction(block);
                Block::from_fn(|at| {
                    sheet_share(release[block][at], max(extinction[at], 0.0), kelvin[at])
                        * (1.0 - laminar[at])
                })
            })
        });
        release.par_iter_mut().zip(scratch.smoothed(topology, mean, 2)).for_each(
            |(release, mean)| {
                wide!(release.update(|at, release| release / (mean[at] + BULK_BURNING)));
            },
        );
        Some(Sheets { release, share })
    }
}

/// The natural logarithm to within 3.3 % from 0.03 to 30, in operations that vectorise.
#[inline(always)]
fn log(x: f32) -> f32 {
    let root = x.sqrt().sqrt().sqrt();
    4.0 * (root - 1.0 / root)
}

impl Upres {
    fn prolongations(&self, count: usize) -> Vec<Prolongation> {
        (0..count).map(|_| Prolongation::new(self.factor)).collect()
    }

    /// Gives `each` the offset and the fields of every leaf of a tile, and the `coarse` fields on it.
    fn visit(
        &self,
        block: usize,
        (coarse, buffers): (&[&Field], &mut [Prolongation]),
        mut each: impl FnMut(IVec3, &[Block; FIELDS], &[Block]),
    ) {
        let (tile, mut fields) = (&self.fields.tiles[block], [Block::ZERO; FIELDS]);
        if tile.is_empty() {
            return;
        }
        for (prolongation, field) in buffers.iter_mut().zip(coarse) {
            prolongation.load(&self.fields.topology, field, block);
        }
        let mut around = vec![Block::ZERO; coarse.len()];
        for (number, leaf) in tile.iter().enumerate() {
            let (Some(leaf), offset) = (leaf, leaf_offset(number, self.factor)) else { continue };
            leaf.read(self.fields.units, &mut fields);
            buffers
                .iter()
                .zip(&mut around)
                .for_each(|(buffer, values)| buffer.fill(offset, values));
            each(offset, &fields, &around);
        }
    }

    /// `fill` gets each leaf's fields, and the `coarse` ones on it. The voxels that it leaves at 0 are inactive.
    fn grid(
        &self,
        name: &str,
        index_to_world: DAffine3,
        coarse: &[&Field],
        fill: impl Fn(&[Block; FIELDS], &[Block], &mut Block) + Sync,
    ) -> Grid {
        let (tiles, buffers) = (&self.fields.topology, || self.prolongations(coarse.len()));
        // Filling twice is cheaper than holding a grid twice, or its empty blocks.
        let kept = (0..tiles.len()).into_par_iter().map_init(buffers, |buffers, block| {
            let (mut coords, mut values) = (Vec::new(), Block::ZERO);
            self.visit(block, (coarse, buffers), |offset, fields, around| {
                fill(fields, around, &mut values);
                coords.extend(
                    (wide!(values.peak()) > 0.0)
                        .then(|| tiles.coords()[block] * self.factor + offset),
                );
            });
            coords
        });
        let kept: Vec<Vec<IVec3>> = kept.collect();
        let topology = Topology::new(kept.concat());
        let mut values = par::map(topology.len(), |_| Block::ZERO);
        let mut slots: Vec<Option<&mut Block>> = values.iter_mut().map(Some).collect();
        let mut slot = |&coord: &IVec3| Some((coord, slots[topology.find(coord)?].take()?));
        let mut slots: Vec<Vec<_>> =
            kept.iter().map(|coords| coords.iter().filter_map(&mut slot).collect()).collect();
        let filled = slots.par_iter_mut().enumerate().filter(|(_, slots)| !slots.is_empty());
        filled.for_each_init(buffers, |buffers, (block, slots)| {
            let mut slots = slots.iter_mut().peekable();
            self.visit(block, (coarse, buffers), |offset, fields, around| {
                if let Some(slot) =
                    slots.next_if(|slot| slot.0 == tiles.coords()[block] * self.factor + offset)
                {
                    fill(fields, around, slot.1);
                }
            });
        });
        let active =
            par::map(values.len(), |block| wide!(Mask::from_fn(|at| values[block][at] > 0.0)));
        let topology = Arc::new(topology);
        Grid {
            name: name.into(),
            index_to_world,
            topology,
            active,
            channels: vec![values],
            ..Grid::empty(1)
        }
    }
}
