//! Storage of the fine fields: 8³ leaves of half floats, grouped by the coarse block that they refine.

use std::sync::Arc;

use glam::IVec3;
use half::f16;
use half::slice::HalfFloatSliceExt;

use crate::grid::{Block, Topology, VOXELS};
use crate::sim::checkpoint::{Archive, Checkpoint, checkpoint};
use crate::simd::{max, min, wide};

/// The fine fields, in the order in which a voxel holds them.
pub const FIELDS: usize = 4;
/// Extinction per metre of smoke and soot.
pub const SMOKE: usize = 0;
/// Kelvin above the air's.
pub const HEAT: usize = 1;
/// Unburnt fuel, over what the air of its voxel could burn.
pub const FUEL: usize = 2;
/// Extinction per metre of dust.
pub const DUST: usize = 3;

pub type Voxels = [[f32; FIELDS]; VOXELS];

/// The fields are interleaved, so that one vector holds four neighbours' values of them all.
pub struct Leaf([f16; FIELDS * VOXELS]);

/// The `factor`³ leaves of one coarse block, or none at all.
pub type Tile = Vec<Option<Box<Leaf>>>;

#[derive(Default)]
pub struct FineFields {
    pub topology: Arc<Topology>,
    pub tiles: Vec<Tile>,
    /// Of each field: what a stored 1 stands for, which keeps it within a half's range.
    pub units: [f32; FIELDS],
    /// And the value below which it is not seen.
    pub faint: [f32; FIELDS],
}

checkpoint!(FineFields: tiles, units, faint; skip topology; then |fields, archive| {
    let coords = archive.transfer(fields.topology.coords().to_vec());
    if archive.is_loading() {
        archive.require(coords.len() == fields.tiles.len());
        fields.topology = Arc::new(Topology::periodic(coords, fields.topology.period()));
    }
});

impl FineFields {
    /// The leaf whose first voxel is 8 × `coord`.
    pub fn leaf(&self, coord: IVec3, factor: i32) -> Option<&Leaf> {
        let factors = IVec3::splat(factor);
        let tile = &self.tiles[self.topology.find(coord.div_euclid(factors))?];
        tile.get(leaf_number(coord.rem_euclid(factors), factor))?.as_deref()
    }

    pub fn leaf_count(&self) -> usize {
        self.tiles.iter().flatten().flatten().count()
    }
}

/// The place in its tile of the leaf that is `offset` leaves from the first.
pub fn leaf_number(offset: IVec3, factor: i32) -> usize {
    ((offset.x * factor + offset.y) * factor + offset.z) as usize
}

/// The inverse of [`leaf_number`].
pub fn leaf_offset(number: usize, factor: i32) -> IVec3 {
    let number = number as i32;
    IVec3::new(number / (factor * factor), number / factor % factor, number % factor)
}

impl Default for Leaf {
    fn default() -> Self {
        Self([f16::ZERO; FIELDS * VOXELS])
    }
}

impl Checkpoint for Leaf {
    fn checkpoint(&mut self, archive: &mut Archive) {
        archive.bytes(bytemuck::cast_slice_mut(&mut self.0));
    }
}

impl Leaf {
    /// In the stored units.
    pub fn decode(&self, voxels: &mut Voxels) {
        self.0.convert_to_f32_slice(voxels.as_flattened_mut());
    }

    pub fn read(&self, units: [f32; FIELDS], fields: &mut [Block; FIELDS]) {
        let mut voxels = [[0.0; FIELDS]; VOXELS];
        self.decode(&mut voxels);
        deinterleave(&voxels, units, fields);
    }

    pub fn write(&mut self, fields: &[Block; FIELDS], units: [f32; FIELDS]) {
        let (mut voxels, scales) = ([[0.0; FIELDS]; VOXELS], units.map(f32::recip));
        let most = f32::from(f16::MAX);
        wide!(for (at, voxel) in voxels.iter_mut().enumerate() {
            for field in 0..FIELDS {
                voxel[field] = min(max(fields[field][at] * scales[field], -most), most);
            }
        });
        self.0.convert_from_f32_slice(voxels.as_flattened());
    }
}

pub fn deinterleave(voxels: &Voxels, units: [f32; FIELDS], fields: &mut [Block; FIELDS]) {
    wide!(for (at, voxel) in voxels.iter().enumerate() {
        for field in 0..FIELDS {
            fields[field][at] = voxel[field] * units[field];
        }
    });
}
