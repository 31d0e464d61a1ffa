//! Sixteen rays that run close together, and so test each box at once (Wald et al. 2001).

use std::ops::Range;

use fearless_simd::{f32x16, prelude::*};
use glam::{DVec3, Vec4};

use super::box_tree::{BoxTree, Holds, slopes};
use crate::simd::{each_lane, wide};

pub const BUNDLE: usize = 16;
/// Boxes grow by this share of a ray's largest coordinate, which covers its rounding to f32.
const SLACK: f32 = 16.0 * f32::EPSILON;

type Lanes = [f32; BUNDLE];

/// A lane whose limit is negative has no ray.
pub struct Bundle {
    /// By axis: the origins as the low planes see them, and as the high ones do.
    origins: [[Lanes; 3]; 2],
    slopes: [Lanes; 3],
    limits: Lanes,
}

impl Bundle {
    /// From each ray's lane, origin, unit direction and limit.
    #[inline]
    pub fn new(rays: impl Iterator<Item = (usize, DVec3, DVec3, f64)>) -> Self {
        let ones = [[1.0; BUNDLE]; 3];
        let mut bundle = Self { origins: [ones; 2], slopes: ones, limits: [-1.0; BUNDLE] };
        for (lane, origin, direction, limit) in rays {
            let (origin, direction) = (origin.as_vec3a(), direction.as_vec3a());
            let slack = SLACK * origin.abs().max_element();
            let slopes = slopes(direction);
            for axis in 0..3 {
                bundle.origins[0][axis][lane] = origin[axis] + slack;
                bundle.origins[1][axis][lane] = origin[axis] - slack;
                bundle.slopes[axis][lane] = slopes[axis];
            }
            bundle.limits[lane] = limit as f32;
        }
        bundle
    }

    /// The lanes that enter each of four boxes, given as their low x, y and z and then the high.
    pub fn entering(&self, planes: &[Vec4]) -> [u64; 4] {
        let mut lanes = [0; 4];
        wide!(simd => for (slot, lanes) in lanes.iter_mut().enumerate() {
            *lanes = self.enter(simd, planes, slot).0;
        });
        lanes
    }

    /// Visits each leaf with each lane that enters it, nearer leaves first. `visit` returns the
    /// lane's limit from then on; a negative one ends its walk.
    pub fn walk(&mut self, tree: &BoxTree, visit: &mut dyn FnMut(Range<usize>, usize) -> f64) {
        wide!(simd => self.descend(simd, tree, visit));
    }

    #[inline(always)]
    fn descend<S: Simd>(
        &mut self,
        simd: S,
        tree: &BoxTree,
        visit: &mut dyn FnMut(Range<usize>, usize) -> f64,
    ) {
        let mut waiting = Vec::with_capacity(32);
        let mut next = Some((Holds::Node(tree.nodes.len() - 1), 0, 0.0));
        while let Some((holds, lanes, _)) = next {
            match holds {
                Holds::Node(node) => {
                    let (node, first) = (&tree.nodes[node], waiting.len());
                    for (slot, child) in node.children.into_iter().enumerate() {
                        let (lanes, enter) = self.enter(simd, &node.planes, slot);
                        if lanes != 0 && !child.is_unused() {
                            let nearest: f32 = enter[lanes.trailing_zeros() as usize % BUNDLE];
                            let further =
                                waiting[first..].iter().filter(|(_, _, at)| *at > nearest);
                            waiting
                                .insert(first + further.count(), (child.holds(), lanes, nearest));
                        }
                    }
                }
                Holds::Items(items) => {
                    for lane in each_lane(lanes) {
                        if self.limits[lane] >= 0.0 {
                            self.limits[lane] = visit(items.clone(), lane) as f32;
                        }
                    }
                }
            }
            next = waiting.pop();
        }
    }

    /// The lanes that enter a box, and how far along they do.
    #[inline(always)]
    fn enter<S: Simd>(&self, simd: S, planes: &[Vec4], slot: usize) -> (u64, f32x16<S>) {
        let mut enter = f32x16::splat(simd, 0.0);
        let mut leave = f32x16::load_array_ref(simd, &self.limits);
        for axis in 0..3 {
            let slope = f32x16::load_array_ref(simd, &self.slopes[axis]);
            let mut ends = [slope; 2];
            for (side, end) in ends.iter_mut().enumerate() {
                let plane = f32x16::splat(simd, planes[3 * side + axis][slot]);
                *end *= plane - f32x16::load_array_ref(simd, &self.origins[side][axis]);
            }
            (enter, leave) = (enter.max(ends[0].min(ends[1])), leave.min(ends[0].max(ends[1])));
        }
        (enter.simd_le(leave).to_bitmask(), enter)
    }
}
