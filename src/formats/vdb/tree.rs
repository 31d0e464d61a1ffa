//! Reading a grid's tree: one pass finds every leaf, and then leaves decompress in parallel.

use std::collections::BTreeSet;

use glam::IVec3;
use rayon::prelude::*;

use super::cursor::Cursor;
use super::values::{Bits, Layout, Values};
use super::{LOWER, Level, UPPER};
use crate::error::Result;
use crate::frame::Tile;
use crate::grid::{Block, Field, Mask, SIDE, Topology, VOXELS};

pub struct Tree<'a> {
    layout: Layout,
    pub background: [f32; 3],
    pub tiles: Vec<Tile>,
    /// By their lowest voxel, in the order of a [`Topology`].
    leaves: Vec<(IVec3, Values<'a>)>,
}

impl<'a> Tree<'a> {
    /// Leaves `cursor` at the end of the grid.
    pub fn scan(cursor: &mut Cursor<'a>, layout: Layout) -> Result<Self> {
        if cursor.u32()? != 1 {
            return Err(cursor.damaged("a tree does not have one buffer"));
        }
        let background = layout.value(cursor)?;
        let mut tree = Self { layout, background, tiles: Vec::new(), leaves: Vec::new() };

        let mut taken = BTreeSet::new();
        let mut root_origin = |cursor: &mut Cursor| {
            let origin = cursor.ivec3()?;
            if origin % UPPER.side() != IVec3::ZERO || !taken.insert(origin.to_array()) {
                return Err(cursor.damaged("a node is out of place"));
            }
            Ok(origin)
        };
        let (tiles, children) = (cursor.u32()?, cursor.u32()?);
        for _ in 0..tiles {
            let (origin, value) = (root_origin(cursor)?, layout.value(cursor)?);
            tree.add_tile(Tile { origin, side: UPPER.side(), value, active: cursor.u8()? != 0 });
        }
        let mut origins = Vec::new();
        for _ in 0..children {
            let origin = root_origin(cursor)?;
            tree.scan_node(cursor, UPPER, origin, &mut origins)?;
        }

        for origin in origins {
            let active = Bits(cursor.take(VOXELS / 8)?);
            tree.leaves.push((origin, Values::locate(cursor, layout, background, active)?));
        }
        tree.leaves.sort_unstable_by_key(|(origin, _)| origin.to_array());
        Ok(tree)
    }

    pub fn decoded_bytes(&self) -> u64 {
        (self.leaves.len() * (self.layout.channels * size_of::<Block>() + size_of::<Mask>())) as u64
    }

    fn scan_node(
        &mut self,
        cursor: &mut Cursor<'a>,
        level: Level,
        origin: IVec3,
        leaves: &mut Vec<IVec3>,
    ) -> Result<()> {
        let children = Bits(cursor.take(level.slots() / 8)?);
        let active = Bits(cursor.take(level.slots() / 8)?);
        let values = Values::locate(cursor, self.layout, self.background, active)?;
        let values = values.decode(self.layout)?;
        for (slot, numbers) in values.chunks(self.layout.channels).enumerate() {
            let origin = origin + level.offset(slot);
            if !children.get(slot) {
                let value = std::array::from_fn(|axis| numbers.get(axis).copied().unwrap_or(0.0));
                let side = level.slot_side;
                self.add_tile(Tile { origin, side, value, active: active.get(slot) });
            } else if level == UPPER {
                self.scan_node(cursor, LOWER, origin, leaves)?;
            } else {
                // The leaf's mask comes again with its values.
                cursor.take(VOXELS / 8)?;
                leaves.push(origin);
            }
        }
        Ok(())
    }

    fn add_tile(&mut self, tile: Tile) {
        let is_background = tile.value == self.background
            || tile.value.map(f32::to_bits) == self.background.map(f32::to_bits);
        if tile.active || !is_background {
            self.tiles.push(tile);
        }
    }

    pub fn topology(&self) -> Topology {
        Topology::new(self.leaves.iter().map(|(origin, _)| origin / SIDE).collect())
    }

    pub fn masks(&self) -> Vec<Mask> {
        let mask =
            |bits: Bits| Mask(std::array::from_fn(|x| u64::from_le_bytes(bits.0.as_chunks().0[x])));
        self.leaves.iter().map(|(_, values)| mask(values.active)).collect()
    }

    pub fn channels(&self) -> Result<Vec<Field>> {
        let count = self.layout.channels;
        let mut channels: Vec<Field> =
            (0..count).map(|_| vec![Block::ZERO; self.leaves.len()]).collect();
        let mut by_leaf: Vec<Vec<&mut Block>> = self.leaves.iter().map(|_| Vec::new()).collect();
        for field in &mut channels {
            by_leaf.iter_mut().zip(field).for_each(|(blocks, block)| blocks.push(block));
        }
        let decode = |(blocks, (_, values)): (Vec<&mut Block>, &(IVec3, Values))| {
            let numbers = values.decode(self.layout)?;
            for (channel, block) in blocks.into_iter().enumerate() {
                *block = Block::from_fn(|voxel| numbers[voxel * count + channel]);
            }
            Ok(())
        };
        let failure =
            by_leaf.into_par_iter().zip(&self.leaves).map(decode).find_first(Result::is_err);
        failure.unwrap_or(Ok(())).map(|()| channels)
    }
}
