//! Sorting points by their cell along a Hilbert curve, so that a run of the list is compact.

use glam::{UVec3, Vec3};
use rayon::prelude::*;

/// Three bits a level must fit a key.
const MOST_LEVELS: u32 = 21;

/// For each of the curve's 24 orientations and each octant: the next orientation × 8, plus the
/// octant's place on the curve (Hamilton 2006, Compact Hilbert Indices).
const TURNS: [u8; 24 * 8] = {
    const fn rotated(bits: usize, left: usize) -> usize {
        (bits << (left % 3) | bits >> (3 - left % 3)) & 7
    }
    const ENTRIES: [usize; 8] = [0, 0, 0, 3, 3, 6, 6, 5];
    const AXES: [usize; 8] = [0, 1, 1, 2, 2, 1, 1, 0];
    let mut turns = [0; 24 * 8];
    let mut index = 0;
    while index < turns.len() {
        let (axis, entry, octant) = (index / 64, index / 8 % 8, index % 8);
        let gray = rotated(octant ^ entry, 5 - axis);
        let place = gray ^ gray >> 1 ^ gray >> 2;
        let next_entry = entry ^ rotated(ENTRIES[place], axis + 1);
        let next_axis = (axis + AXES[place] + 1) % 3;
        turns[index] = (next_axis * 64 + next_entry * 8 + place) as u8;
        index += 1;
    }
    turns
};

/// The points' indices by cell, and by index within a cell. There is no table of cells, so empty
/// space costs nothing. Cells are `side` wide, or wider if two million would not span the points.
pub fn cell_order(count: usize, side: f32, point: impl Fn(usize) -> Vec3 + Sync) -> Vec<u32> {
    let indices = || (0..count).into_par_iter().with_min_len(4096);
    let (low, high) = indices()
        .map(&point)
        .map(|point| (point, point))
        .reduce(|| (Vec3::INFINITY, Vec3::NEG_INFINITY), |a, b| (a.0.min(b.0), a.1.max(b.1)));
    let span = (high - low).max_element();
    let per_metre = side.max(span / ((1 << MOST_LEVELS) - 2) as f32).recip();
    // Rounding puts the points of a lattice at the centres of cells, not on their faces.
    let cell = |offset: Vec3| (offset * per_metre + 0.5).as_uvec3();
    let levels = (u32::BITS - cell(Vec3::splat(span)).x.leading_zeros()).min(MOST_LEVELS);
    let mut keys: Vec<(u64, u32)> = indices()
        .map(|index| (place_on_curve(cell(point(index) - low), levels), index as u32))
        .collect();
    keys.par_sort_unstable_by_key(|&(place, index)| u128::from(place) << 32 | u128::from(index));
    keys.iter().map(|&(_, index)| index).collect()
}

fn place_on_curve(cell: UVec3, levels: u32) -> u64 {
    let (mut orientation, mut place) = (0, 0);
    for level in (0..levels).rev() {
        let bits = (cell >> level) & 1;
        let turn = TURNS[orientation | (bits.x | bits.y << 1 | bits.z << 2) as usize];
        orientation = usize::from(turn & !7);
        place = place << 3 | u64::from(turn & 7);
    }
    place
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_curve_goes_through_a_lattice_from_neighbour_to_neighbour() {
        let point = |index: usize| {
            Vec3::from([index % 16, index / 16 % 16, index / 256].map(|n| n as f32)) * 0.1 - 7.0
        };
        let order = cell_order(4096, 0.1, point);
        assert_eq!(order.len(), 4096);
        for pair in order.windows(2) {
            let stride = point(pair[0] as usize).distance(point(pair[1] as usize));
            assert!((stride - 0.1).abs() < 1e-4, "{pair:?}");
        }
    }
}
