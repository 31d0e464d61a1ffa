//! Which points of a list in [cell order](super::cell_order) may be near each group of 16.
//!
//! A group shares one list, so that its points can fill the lanes of a vector and meet each
//! neighbour together. Lists rise by index, which fixes the order of every sum over them.

use std::ops::Range;

use glam::{Vec3, Vec3A};

use crate::par;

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

/// A box around each group, then around each run of boxes, up to one around all.
pub struct Neighbours<F> {
    count: usize,
    extent: F,
    levels: Vec<Vec<Extent>>,
}

impl<F: Fn(usize) -> Extent + Sync> Neighbours<F> {
    /// `extent` bounds where each of `count` points may be.
    pub fn new(count: usize, extent: F) -> Self {
        let group = |group| Extent::around(run(group, GROUP, count).map(&extent));
        let mut levels = vec![par::map(count.div_ceil(GROUP), group)];
        while let Some(boxes) = levels.last().filter(|boxes| boxes.len() > 1) {
            let runs = boxes.chunks(BRANCHES).map(|run| Extent::around(run.iter().copied()));
            levels.push(runs.collect());
        }
        Self { count, extent, levels }
    }

    /// Replaces `found` with every point within `reach` of the group's box, its own included.
    pub fn find(&self, group: usize, reach: f32, found: &mut Vec<u32>) {
        found.clear();
        self.descend(self.levels.len() - 1, 0, &self.levels[0][group], reach, found);
    }

    fn descend(&self, level: usize, node: usize, near: &Extent, reach: f32, found: &mut Vec<u32>) {
        let Some(below) = level.checked_sub(1) else {
            // Keeping or overwriting each index costs less than a branch that cannot be predicted.
            let (mut kept, mut length) = ([0; GROUP], 0);
            for index in run(node, GROUP, self.count) {
                kept[length % GROUP] = index as u32;
                length += usize::from((self.extent)(index).is_within(reach, near));
            }
            return found.extend_from_slice(&kept[..length]);
        };
        for child in run(node, BRANCHES, self.levels[below].len()) {
            if self.levels[below][child].is_within(reach, near) {
                self.descend(below, child, near, reach, found);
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
