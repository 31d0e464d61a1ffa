//! Which points of a list in [cell order](super::cell_order) may be near each group of 16.
//!
//! A group shares one list, so that its points can fill the lanes of a vector and meet each
//! neighbour together. Lists rise by index, which fixes the order of every sum over them.

use std::ops::Range;

use fearless_simd::{f32x16, prelude::*};
use glam::{Vec3, Vec3A};

use crate::par;
use crate::simd::wide;

pub const GROUP: usize = 16;
/// Boxes of one level in each box of the next.
const BRANCHES: usize = 4;

/// An axis-aligned box.
#[derive(Clone, Copy)]
pub struct Extent {
    low: Vec3A,
    high: Vec3A,
}

impl Extent {
    /// Around a straight path.
    #[inline(always)]
    pub fn between(from: Vec3, to: Vec3) -> Self {
        let (from, to) = (Vec3A::from(from), Vec3A::from(to));
        Self { low: from.min(to), high: from.max(to) }
    }

    fn around(parts: impl Iterator<Item = Self>) -> Self {
        let nothing = Self { low: Vec3A::INFINITY, high: Vec3A::NEG_INFINITY };
        parts.fold(nothing, |a, b| Self { low: a.low.min(b.low), high: a.high.max(b.high) })
    }

    #[inline(always)]
    fn is_within(&self, reach: f32, other: &Self) -> bool {
        let gap = (self.low - other.high).max(other.low - self.high).max(Vec3A::ZERO);
        gap.length_squared() <= reach * reach
    }
}

/// The boxes of a group's points.
#[derive(Default)]
struct Extents {
    low: [[f32; GROUP]; 3],
    high: [[f32; GROUP]; 3],
    /// A bit for each lane that has a point.
    filled: u64,
}

impl Extents {
    fn new(points: impl Iterator<Item = Extent>) -> Self {
        let mut all = Self::default();
        for (lane, Extent { low, high }) in points.enumerate() {
            for axis in 0..3 {
                (all.low[axis][lane], all.high[axis][lane]) = (low[axis], high[axis]);
            }
            all.filled |= 1 << lane;
        }
        all
    }

    /// [`Extent::is_within`], as a bit for each.
    #[inline(always)]
    fn within<S: Simd>(&self, simd: S, reach: f32, other: &Extent) -> u64 {
        let mut square = f32x16::splat(simd, 0.0);
        for axis in 0..3 {
            let above = f32x16::load_array_ref(simd, &self.low[axis]) - other.high[axis];
            let below = -f32x16::load_array_ref(simd, &self.high[axis]) + other.low[axis];
            let gap = above.max(below).max(0.0);
            square += gap * gap;
        }
        square.simd_le(reach * reach).to_bitmask() & self.filled
    }
}

/// A box around each group, then around each run of boxes, up to one around all.
pub struct Neighbours {
    points: Vec<Extents>,
    levels: Vec<Vec<Extent>>,
}

impl Neighbours {
    /// `extent` bounds where each of `count` points may be.
    pub fn new(count: usize, extent: impl Fn(usize) -> Extent + Sync) -> Self {
        let (groups, members) =
            (count.div_ceil(GROUP), |group| run(group, GROUP, count).map(&extent));
        let mut levels = vec![par::map(groups, |group| Extent::around(members(group)))];
        while let Some(boxes) = levels.last().filter(|boxes| boxes.len() > 1) {
            let runs = boxes.chunks(BRANCHES).map(|run| Extent::around(run.iter().copied()));
            levels.push(runs.collect());
        }
        Self { points: par::map(groups, |group| Extents::new(members(group))), levels }
    }

    /// Replaces `found` with every point within `reach` of the group's box, its own included.
    pub fn find(&self, group: usize, reach: f32, found: &mut Vec<u32>) {
        found.clear();
        let near = &self.levels[0][group];
        self.descend(self.levels.len() - 1, 0, near, reach, found);
        // The groups that were found stand before their points until all are known.
        let groups = found.len();
        wide!(simd => for at in 0..groups {
            let other = found[at];
            let mut lanes = self.points[other as usize].within(simd, reach, near);
            found.extend((0..lanes.count_ones()).map(|_| {
                let lane = lanes.trailing_zeros();
                lanes &= lanes - 1;
                other * GROUP as u32 + lane
            }));
        });
        found.drain(..groups);
    }

    fn descend(&self, level: usize, node: usize, near: &Extent, reach: f32, groups: &mut Vec<u32>) {
        let Some(below) = level.checked_sub(1) else { return groups.push(node as u32) };
        for child in run(node, BRANCHES, self.levels[below].len()) {
            if self.levels[below][child].is_within(reach, near) {
                self.descend(below, child, near, reach, groups);
            }
        }
    }
}

fn run(number: usize, length: usize, total: usize) -> Range<usize> {
    number * length..total.min((number + 1) * length)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geom::cell_order;
    use crate::math::random::Random;

    #[test]
    fn no_pair_is_missed_in_clumps_that_lie_far_apart() {
        let mut random = Random::keyed(&[3]);
        let mut unit = || Vec3::new(random.unit(), random.unit(), random.unit());
        for (count, width) in [(1, 1.0), (17, 0.0), (3000, 1.0), (3000, 1e3), (500, 1e9)] {
            let clumps: Vec<Vec3> = (0..9).map(|_| unit() * width).collect();
            let points: Vec<Vec3> = (0..count).map(|n| clumps[n % 9] + unit() * 0.5).collect();
            let order = cell_order(count, 0.05, |index| points[index]);
            let points: Vec<Vec3> = order.iter().map(|&index| points[index as usize]).collect();
            let neighbours = Neighbours::new(count, |n| Extent::between(points[n], points[n]));
            let mut found = Vec::new();
            for (index, point) in points.iter().enumerate() {
                neighbours.find(index / GROUP, 0.1, &mut found);
                assert!(found.is_sorted_by(|a, b| a < b));
                for other in (0..count).filter(|&other| points[other].distance(*point) < 0.1) {
                    assert!(found.contains(&(other as u32)), "{index} misses {other}");
                }
            }
        }
    }
}
