//! Pushes what an object has covered back out to the nearest gas.

use rayon::prelude::*;

use super::{Carried, Flow};
use crate::grid::{Block, Field, Mask, Side, VOXELS};
use crate::par;
use crate::simd::wide;

impl Flow<'_> {
    /// The solid cells that hold something.
    pub(super) fn stranded(&self, carried: &[Carried]) -> Vec<Mask> {
        par::map(self.topology.len(), |block| {
            let solid = self.solid(block);
            if solid == Mask::default() {
                return solid;
            }
            let mut any = Block::ZERO;
            wide!({
                for each in carried.iter().filter(|each| each.filled[block]) {
                    let values = &each.amount.field[block];
                    any.update(|voxel, any| any + values[voxel].abs());
                }
                solid.and(Mask::from_fn(|voxel| any[voxel] > 0.0))
            })
        })
    }

    fn solid(&self, block: usize) -> Mask {
        self.domain.inside(self.topology.coords()[block]).without(self.obstacles.gas[block])
    }

    /// Empties the solid cells, but for those that are `spared`, layer by layer from the deepest.
    pub(super) fn evict(
        &self,
        carried: &mut [Carried],
        dilation: &mut Field,
        spared: Option<&[Mask]>,
    ) {
        if self.obstacles.moves {
            self.leave_still_walls(carried);
        }
        let mut stranded = self.stranded(carried);
        for (stranded, spared) in stranded.iter_mut().zip(spared.unwrap_or_default()) {
            *stranded = stranded.without(*spared);
        }
        let depths = self.depths(&stranded);
        if depths.len() == 1 {
            return;
        }
        for each in carried.iter_mut().filter(|each| !each.spare.is_empty()) {
            for depth in (1..depths.len()).rev() {
                for (block, cells) in depths[depth].iter().enumerate() {
                    let cells = cells.without(depths[depth - 1][block]);
                    let cells = spared.map_or(cells, |spared| cells.without(spared[block]));
                    self.empty(each, block, cells, &depths[depth - 1]);
                }
            }
            // A cell that now has more than any had before also has more gas, which will expand.
            let [least, greatest] = each.range;
            let blocks = (&mut *dilation, &*each.amount.field, &each.filled).into_par_iter();
            blocks.enumerate().for_each(|(block, (dilation, values, &filled))| {
                if filled && self.obstacles.cut(block).is_some() {
                    dilation.update(|voxel, dilation| {
                        let bound = if values[voxel] < 0.0 { least } else { greatest };
                        if bound == 0.0 {
                            dilation
                        } else {
                            dilation.max(values[voxel] / bound - 1.0)
                        }
                    });
                }
            });
        }
    }

    /// Takes what was pressed into the face of a still wall back to the side that it came from,
    /// though the nearest gas may now be on the other.
    fn leave_still_walls(&self, carried: &mut [Carried]) {
        let (fixed, coords) = (&self.obstacles.fixed, self.topology.coords());
        let others = par::map(fixed.len(), |at| self.domain.inside(coords[at]).without(fixed[at]));
        let stranded = self.stranded(carried);
        for each in carried.iter_mut().filter(|each| !each.spare.is_empty()) {
            for (block, stranded) in stranded.iter().enumerate() {
                self.empty(each, block, stranded.and(fixed[block]), &others);
            }
        }
    }

    fn empty(&self, each: &mut Carried, block: usize, cells: Mask, into: &[Mask]) {
        if each.filled[block] && cells != Mask::default() {
            for voxel in (0..VOXELS).filter(|&voxel| cells.get(voxel)) {
                self.push(each, (block, voxel), into);
            }
        }
    }

    /// The cells within each number of steps of the gas, down to the deepest that is `stranded`. The
    /// steps go round objects at rest if they can, so that nothing is squeezed through a wall.
    fn depths(&self, stranded: &[Mask]) -> Vec<Vec<Mask>> {
        let mut depths = vec![self.obstacles.gas.clone()];
        for goes_round in [true, false] {
            let barred =
                |at: usize| if goes_round { self.obstacles.fixed[at] } else { Mask::default() };
            loop {
                let reached = &depths[depths.len() - 1];
                let left = |at: usize| stranded[at].without(reached[at]).without(barred(at));
                if (0..reached.len()).all(|block| left(block) == Mask::default()) {
                    break;
                }
                let next = par::map(reached.len(), |block| {
                    let passable = self.solid(block).without(barred(block));
                    reached[block].or(self.topology.dilated(reached, block).and(passable))
                });
                if next == *reached {
                    break;
                }
                depths.push(next);
            }
        }
        depths
    }

    /// Shares a cell's amount among its neighbours in `shallower`, by what they hold already. So
    /// smoke goes back to the side of a thin wall that it came from.
    fn push(&self, each: &mut Carried, cell @ (block, voxel): (usize, usize), shallower: &[Mask]) {
        let field = &mut *each.amount.field;
        let amount = field[block][voxel];
        if amount == 0.0 {
            return;
        }
        let targets = Side::ALL.map(|side| {
            let (block, voxel) = self.topology.cell_beside(cell, side)?;
            let weight = (field[block][voxel] / amount).abs().min(1e12) + 1e-6;
            shallower[block].get(voxel).then_some((block, voxel, weight))
        });
        let total: f32 = targets.iter().flatten().map(|target| target.2).sum();
        if total == 0.0 {
            return;
        }
        for (block, voxel, weight) in targets.into_iter().flatten() {
            field[block][voxel] += amount * (weight / total);
            each.filled[block] = true;
        }
        field[block][voxel] = 0.0;
    }
}
