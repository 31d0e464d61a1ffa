//! Which blocks exist, and who their neighbours are.

use glam::IVec3;
use rayon::prelude::*;

use super::Side;
use crate::par;

const MISSING: u32 = u32::MAX;

/// Block coordinates (voxel coordinates over 8) sorted by x, then y, then z.
#[derive(Debug, Default, PartialEq)]
pub struct Topology {
    coords: Vec<IVec3>,
    /// The 3 × 3 × 3 blocks around each one.
    neighbours: Vec<[u32; 27]>,
    /// Blocks after which an axis repeats, or 0.
    period: IVec3,
}

impl Topology {
    /// Sorts the coordinates and drops repeats.
    pub fn new(coords: Vec<IVec3>) -> Self {
        Self::periodic(coords, IVec3::ZERO)
    }

    /// As [`Self::new`], with each axis whose `period` is not 0 wrapped into `0..period`.
    pub fn periodic(mut coords: Vec<IVec3>, period: IVec3) -> Self {
        for coord in &mut coords {
            *coord = wrap(*coord, period);
        }
        coords.par_sort_unstable_by_key(sort_key);
        coords.dedup();
        let mut topology = Self { coords, neighbours: Vec::new(), period };
        topology.neighbours = par::map(topology.len(), |block| topology.find_neighbours(block));
        topology
    }

    fn find_neighbours(&self, block: usize) -> [u32; 27] {
        let (mut table, mut last) = ([MISSING; 27], 0);
        for (slot, offset) in table.iter_mut().zip(coords_within(IVec3::NEG_ONE, IVec3::ONE)) {
            let wanted = wrap(self.coords[block] + offset, self.period);
            // Going up z, a block that exists is the next in the list.
            let follows = self.coords.get(last + 1) == Some(&wanted);
            if let Some(found) = if follows { Some(last + 1) } else { self.find(wanted) } {
                (*slot, last) = (found as u32, found);
            }
        }
        table
    }

    pub fn len(&self) -> usize {
        self.coords.len()
    }

    pub fn coords(&self) -> &[IVec3] {
        &self.coords
    }

    pub fn period(&self) -> IVec3 {
        self.period
    }

    /// The block at these block coordinates, by binary search: use it per block, not per voxel.
    pub fn find(&self, coord: IVec3) -> Option<usize> {
        let key = sort_key(&wrap(coord, self.period));
        self.coords.binary_search_by_key(&key, sort_key).ok()
    }

    /// Flags for the blocks that are flagged or share a face with one that is.
    pub fn grown(&self, flags: &[bool]) -> Vec<bool> {
        par::map(self.len(), |block| {
            flags[block]
                || Side::ALL
                    .iter()
                    .any(|&side| self.beside(block, side).is_some_and(|at| flags[at]))
        })
    }

    /// Those that exist of the 27 blocks around one, itself included.
    pub fn around(&self, block: usize) -> impl Iterator<Item = usize> {
        self.neighbours[block].iter().filter(|&&at| at != MISSING).map(|&at| at as usize)
    }

    /// The block `offset` blocks away from `block`. Adjacent ones come from a table.
    #[inline(always)]
    pub fn neighbour(&self, block: usize, offset: IVec3) -> Option<usize> {
        if offset.abs().max_element() > 1 {
            return self.find(self.coords[block] + offset);
        }
        let found = self.neighbours[block][(offset.x * 9 + offset.y * 3 + offset.z + 13) as usize];
        (found != MISSING).then_some(found as usize)
    }
}

/// Every coordinate from `low` to `high`, inclusive, in sorted order.
#[inline(always)]
pub fn coords_within(low: IVec3, high: IVec3) -> impl Iterator<Item = IVec3> {
    let first = low.cmple(high).all().then_some(low);
    std::iter::successors(first, move |&IVec3 { x, y, z }| {
        if z < high.z {
            Some(IVec3::new(x, y, z + 1))
        } else if y < high.y {
            Some(IVec3::new(x, y + 1, low.z))
        } else {
            (x < high.x).then_some(IVec3::new(x + 1, low.y, low.z))
        }
    })
}

/// One integer in the order of x, y and z, which compares without branches.
#[inline(always)]
fn sort_key(coord: &IVec3) -> i128 {
    (i128::from(coord.x) << 80) + (i128::from(coord.y) << 40) + i128::from(coord.z)
}

fn wrap(coord: IVec3, period: IVec3) -> IVec3 {
    if period == IVec3::ZERO {
        return coord;
    }
    IVec3::select(period.cmpgt(IVec3::ZERO), coord.rem_euclid(period.max(IVec3::ONE)), coord)
}
