//! Makes a step's new tiles from the old ones, slab by slab along x. Old tiles are freed once no later
//! slab can read them, so the fine fields are never held twice.

use rayon::prelude::*;

use super::Upres;
use super::advect::{Advection, Flow};
use super::flame::Radiation;
use super::leaf::{FIELDS, Leaf, Tile, leaf_offset};
use super::resample::{Prolongation, restrict};
use super::targets::UNMIXED;
use crate::grid::{Block, Field, Mask};
use crate::par;
use crate::simd::{max, min, wide};

/// The blocks of a slab.
const SLAB: usize = 2048;
/// In coarse voxels: a bound on how far the eddies and the interpolation reach past the flow map.
const EDDY_REACH: f32 = 16.0;

pub struct Sweep<'a> {
    pub flow: Flow<'a>,
    pub visible: &'a [Mask],
    /// What the [`UNMIXED`] fields lose.
    pub unmixing: &'a [Field; UNMIXED.len()],
    pub radiation: Option<Radiation>,
    /// Of the new tiles.
    pub units: [f32; FIELDS],
}

impl Sweep<'_> {
    /// Sets each field's mean in each coarse cell too.
    pub fn run(&self, upres: &mut Upres, means: &mut [Field; FIELDS]) -> Vec<Tile> {
        let (topology, factor) = (self.flow.topology, upres.factor);
        let travel = par::peak(self.flow.flow_map[0].par_iter().map(|block| wide!(block.peak())));
        let (reach, mut tiles) = (((travel + EDDY_REACH) / 8.0).ceil() as i32, Vec::new());
        for start in (0..topology.len()).step_by(SLAB) {
            if topology.period().x == 0 {
                let (old, first) = (&mut upres.fields, topology.coords()[start].x - reach);
                let passed = old.topology.coords().partition_point(|coord| coord.x < first);
                old.tiles[..passed].fill_with(Tile::new);
            }
            let slab = start..topology.len().min(start + SLAB);
            let [smoke, heat, fuel, dust] = means.each_mut().map(|field| &mut field[slab.clone()]);
            let buffers = || (Advection::new(factor), UNMIXED.map(|_| Prolongation::new(factor)));
            let blocks = (slab, smoke, heat, fuel, dust).into_par_iter().with_max_len(32);
            tiles.par_extend(blocks.map_init(
                buffers,
                |buffers, (block, smoke, heat, fuel, dust)| {
                    self.tile(upres, block, buffers, [smoke, heat, fuel, dust])
                },
            ));
        }
        tiles
    }

    /// Advects one tile, and lets it cool and unmix.
    fn tile(
        &self,
        upres: &Upres,
        block: usize,
        (advection, losses): &mut (Advection, [Prolongation; UNMIXED.len()]),
        mut means: [&mut Block; FIELDS],
    ) -> Tile {
        let (factor, mut tile, mut lost) = (upres.factor, Tile::new(), Block::ZERO);
        means.iter_mut().for_each(|means| **means = Block::ZERO);
        if self.visible[block] == Mask::default() {
            return tile;
        }
        for (loss, field) in losses.iter_mut().zip(self.unmixing) {
            loss.load(self.flow.topology, field, block);
        }
        advection.tile((upres, &self.flow), (block, self.visible[block]), |number, fields| {
            let (offset, peaks) =
                (leaf_offset(number, factor), wide!(fields.each_ref().map(Block::peak)));
            if peaks == [0.0; FIELDS] {
                return;
            }
            self.radiation.inspect(|radiation| radiation.cool(fields));
            for (field, loss) in
                UNMIXED.into_iter().zip(&*losses).filter(|each| peaks[each.0] > 0.0)
            {
                loss.fill(offset, &mut lost);
                wide!(fields[field].update(|at, value| max(value - lost[at], min(value, 0.0))));
            }
            for field in (0..FIELDS).filter(|&field| peaks[field] > 0.0) {
                restrict(&fields[field], offset, factor, means[field]);
            }
            tile.resize_with(factor.pow(3) as usize, || None);
            tile[number].insert(Box::<Leaf>::default()).write(fields, self.units);
        });
        tile
    }
}
