//! The top-level BVH: finds the solids whose boxes a ray may cross, among few or many.

use glam::{Vec3, Vec4};

use crate::geom::{BoxTree, slopes};
use crate::render::ray::Ray;

/// Up to this many boxes are all tested, which takes no branch and beats a tree.
const FEW: usize = 40;

/// The low x, y and z of four boxes, and then the high.
pub type FourBoxes = [[Vec4; 3]; 2];

pub enum TopLevelBvh {
    Few(Vec<FourBoxes>, usize),
    Many(BoxTree),
}

impl TopLevelBvh {
    pub fn new(boxes: Vec<[Vec3; 2]>) -> Self {
        if boxes.len() > FEW {
            return Self::Many(BoxTree::new(boxes.into_iter()));
        }
        let four = |boxes: &[[Vec3; 2]]| {
            let plane = |side: usize, axis: usize| {
                [0, 1, 2, 3].map(|slot| boxes[slot % boxes.len()][side][axis])
            };
            [0, 1].map(|side| [0, 1, 2].map(|axis| Vec4::from(plane(side, axis))))
        };
        Self::Few(boxes.chunks(4).map(four).collect(), boxes.len())
    }

    /// Visits the boxes by number. `visit` returns the limit from then on; a negative one ends it.
    #[inline(always)]
    pub fn along(&self, ray: &Ray, limit: f64, mut visit: impl FnMut(u32) -> f64) {
        let origin = ray.origin.as_vec3();
        match self {
            Self::Few(_, 0) => {}
            Self::Few(groups, count) => {
                let (origin, slowness) = (
                    origin.to_array().map(Vec4::splat),
                    slopes(ray.direction).to_array().map(Vec4::splat),
                );
                let mut crossed = 0;
                for [low, high] in groups.iter().rev() {
                    let (mut enter, mut leave) = (Vec4::ZERO, Vec4::splat(limit as f32));
                    for axis in 0..3 {
                        let [a, b] =
                            [low, high].map(|side| (side[axis] - origin[axis]) * slowness[axis]);
                        (enter, leave) = (enter.max(a.min(b)), leave.min(a.max(b)));
                    }
                    crossed = crossed << 4 | u64::from(enter.cmple(leave).bitmask());
                }
                crossed &= (1 << count) - 1;
                while crossed != 0 && visit(crossed.trailing_zeros()) >= 0.0 {
                    crossed &= crossed - 1;
                }
            }
            Self::Many(tree) => tree.along(origin, ray.direction.into(), limit as f32, |leaf| {
                tree.order[leaf].iter().fold(limit, |_, &index| visit(index)) as f32
            }),
        }
    }
}
