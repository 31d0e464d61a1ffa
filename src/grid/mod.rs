//! The one grid: a sorted list of 8³ blocks, and fields as flat arrays over it.
//!
//! Voxels lie in VDB leaf order, `x * 64 + y * 8 + z`, so a row along z is one SIMD vector.

mod adjacent;
mod around;
mod block;
mod topology;
mod window;

pub use adjacent::Side;
pub use around::Around;
pub use block::{Block, Field, Mask, Row, SIDE, VOXELS, voxel_index, voxel_offset};
pub use topology::{Topology, coords_within};
pub use window::{OFFSETS, Window};
