//! OpenVDB files.
//!
//! A file is a header and a list of grids. Each grid has metadata, a transform and a tree: a root
//! table of 4096³ upper nodes, which hold 128³ lower nodes, which hold 8³ leaves. The whole tree's
//! shape comes first, then the values of every leaf in the same order. All is little-endian.

mod archive;
mod blosc;
mod cursor;
mod listing;
mod summary;
#[cfg(test)]
mod tests;
mod tree;
mod values;
mod write;

pub use archive::{Archive, Entry};
pub use listing::list;
pub use summary::{Summary, corners};
pub use write::write;

pub const MAGIC: [u8; 8] = *b" BDV\0\0\0\0";

/// Bits of a grid's compression word.
const ZIP: u32 = 1;
const ACTIVE_MASK: u32 = 2;
const BLOSC: u32 = 4;

const HALF_SUFFIX: &str = "_HalfFloat";

/// One of the two kinds of node between the root and the leaves.
#[derive(Clone, Copy, PartialEq)]
struct Level {
    /// A node has 2^`bits` slots along each axis.
    bits: u32,
    /// Voxels along a slot.
    slot_side: i32,
}

const UPPER: Level = Level { bits: 5, slot_side: 128 };
const LOWER: Level = Level { bits: 4, slot_side: 8 };

impl Level {
    fn slots(self) -> usize {
        1 << (3 * self.bits)
    }

    fn side(self) -> i32 {
        self.slot_side << self.bits
    }

    /// The slot that holds a voxel.
    fn slot(self, voxel: glam::IVec3) -> usize {
        let [x, y, z] = ((voxel & (self.side() - 1)) / self.slot_side).to_array();
        ((x << self.bits | y) << self.bits | z) as usize
    }

    /// A slot's lowest voxel, from the node's.
    fn offset(self, slot: usize) -> glam::IVec3 {
        let along = |axis: u32| (slot >> (axis * self.bits)) as i32 & ((1 << self.bits) - 1);
        glam::IVec3::new(along(2), along(1), along(0)) * self.slot_side
    }
}
