//! Up to millions of spheres, in a tree of boxes with four children to a node.
//!
//! The spheres are ordered so that every aligned run of 4ⁿ is compact. The tree then needs no
//! links: box `i` of a level bounds boxes `4i` to `4i + 3` of the level below.

use glam::{DVec3, Vec3, Vec4, Vec4Swizzles};
use rayon::prelude::*;

use super::ray::Ray;
use crate::frame::Points;
use crate::geom::box_span;

/// Boxes grow by this share of the set's size, which covers rounding in single precision.
const SLACK: f32 = 1e-6;
/// Three siblings wait at each of at most 16 levels.
const DEEPEST_STACK: usize = 52;

pub struct Spheres {
    /// Centres and radii.
    spheres: Vec<Vec4>,
    /// From the spheres' own boxes up to the root's children, measured from `middle`.
    levels: Vec<Vec<Boxes>>,
    middle: DVec3,
    half_size: DVec3,
}

/// The low and high corners of four boxes, axis by axis.
#[derive(Clone, Copy)]
struct Boxes([[Vec4; 3]; 2]);

impl Spheres {
    /// `None` if no point has a radius.
    pub fn new(points: &Points) -> Option<Self> {
        let sized = points.position.iter().zip(&points.radius).filter(|point| *point.1 > 0.0);
        let mut spheres: Vec<Vec4> = sized.map(|(centre, &radius)| centre.extend(radius)).collect();
        let [low, high] = spheres.iter().map(|&sphere| around(sphere)).reduce(union)?;
        order(&mut spheres);

        let (middle, half_size) = (low / 2.0 + high / 2.0, high / 2.0 - low / 2.0);
        let slack = SLACK * half_size.max_element();
        let own = |sphere: &Vec4| around(sphere - middle.extend(-slack));
        let mut levels: Vec<Vec<Boxes>> =
            vec![spheres.par_chunks(4).map(|four| Boxes::new(four.iter().map(own))).collect()];
        while let Some(below) = levels.last().filter(|level| level.len() > 1) {
            let above = below.par_chunks(4).map(|four| Boxes::new(four.iter().map(Boxes::bounds)));
            levels.push(above.collect());
        }
        let half_size = (half_size + slack + SLACK * middle.abs()).as_dvec3();
        Some(Self { spheres, levels, middle: middle.as_dvec3(), half_size })
    }

    pub fn centre(&self, sphere: u32) -> DVec3 {
        self.spheres[sphere as usize].xyz().as_dvec3()
    }

    /// The nearest sphere that a ray enters within `limit`, or with `ANY` the first one found.
    pub fn hit<const ANY: bool>(&self, ray: &Ray, mut limit: f64) -> Option<(f64, u32)> {
        let (origin, direction) = (ray.origin - self.middle, ray.direction.as_dvec3());
        let [enter, leave] = box_span(origin, direction, [-self.half_size, self.half_size])?;
        let start = enter.max(0.0);
        if start > leave.min(limit) {
            return None;
        }
        let origin = (origin + direction * start).as_vec3().to_array().map(Vec4::splat);
        let slowness = ray.direction.abs().max(glam::Vec3A::splat(1e-20)).copysign(ray.direction);
        let near_side = slowness.to_array().map(|speed| usize::from(speed < 0.0));
        let slowness = slowness.recip().to_array().map(Vec4::splat);

        // Each entry is a level, four boxes of it, and the distance at which their parent begins.
        let mut stack = [(0u32, 0u32, 0f32); DEEPEST_STACK];
        stack[0].0 = self.levels.len() as u32 - 1;
        let (mut waiting, mut nearest) = (1, None);
        while waiting > 0 {
            waiting -= 1;
            let ((level, node, begins), reach) = (stack[waiting], (limit - start) as f32);
            if begins > reach {
                continue;
            }
            let Boxes(sides) = &self.levels[level as usize][node as usize];
            let (mut enter, mut leave) = (Vec4::ZERO, Vec4::splat(reach));
            for (axis, near) in near_side.into_iter().enumerate() {
                enter = enter.max((sides[near][axis] - origin[axis]) * slowness[axis]);
                leave = leave.min((sides[1 - near][axis] - origin[axis]) * slowness[axis]);
            }
            let siblings = waiting;
            for slot in super::lanes::each(enter.cmple(leave).bitmask().into()) {
                let child = node * 4 + slot as u32;
                if level > 0 {
                    // Sorted in, so that the nearest is taken first.
                    let mut at = waiting;
                    while at > siblings && stack[at - 1].2 < enter[slot] {
                        stack[at] = stack[at - 1];
                        at -= 1;
                    }
                    stack[at] = (level - 1, child, enter[slot]);
                    waiting += 1;
                } else if let Some(distance) = self.entry(ray, child).filter(|&far| far < limit) {
                    (limit, nearest) = (distance, Some((distance, child)));
                    if ANY {
                        return nearest;
                    }
                }
            }
        }
        nearest
    }

    #[inline]
    fn entry(&self, ray: &Ray, sphere: u32) -> Option<f64> {
        let (offset, direction) = (self.centre(sphere) - ray.origin, ray.direction.as_dvec3());
        // In double precision the direction is not quite a unit vector.
        let stretch = direction.length_squared().recip();
        let closest = offset.dot(direction) * stretch;
        let radius = f64::from(self.spheres[sphere as usize].w);
        let depth = radius * radius - (offset - direction * closest).length_squared();
        Some(closest - (depth * stretch).sqrt()).filter(|&distance| distance > 0.0)
    }
}

impl Boxes {
    /// Slots that are left over hold boxes that nothing hits.
    fn new(boxes: impl Iterator<Item = [Vec3; 2]>) -> Self {
        let mut sides = [[Vec4::INFINITY; 3], [Vec4::NEG_INFINITY; 3]];
        for (slot, corners) in boxes.enumerate() {
            for (side, corner) in sides.iter_mut().zip(corners) {
                (side[0][slot], side[1][slot], side[2][slot]) = corner.into();
            }
        }
        Self(sides)
    }

    fn bounds(&self) -> [Vec3; 2] {
        [self.0[0].map(Vec4::min_element).into(), self.0[1].map(Vec4::max_element).into()]
    }
}

fn around(sphere: Vec4) -> [Vec3; 2] {
    [sphere.xyz() - sphere.w, sphere.xyz() + sphere.w]
}

fn union(a: [Vec3; 2], b: [Vec3; 2]) -> [Vec3; 2] {
    [a[0].min(b[0]), a[1].max(b[1])]
}

/// Splits across the widest axis at a power of two, and then each part.
fn order(spheres: &mut [Vec4]) {
    if spheres.len() <= 4 {
        return;
    }
    let [low, high] = spheres.iter().map(|&sphere| around(sphere)).fold(around(spheres[0]), union);
    let (axis, half) = ((high - low).max_position(), spheres.len().next_power_of_two() / 2);
    spheres.select_nth_unstable_by(half, |a, b| a[axis].total_cmp(&b[axis]));
    let (lower, upper) = spheres.split_at_mut(half);
    if half < 4096 {
        order(lower);
        order(upper);
    } else {
        rayon::join(|| order(lower), || order(upper));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::random::Random;

    #[test]
    fn the_tree_finds_what_trying_every_sphere_finds() {
        let mut random = Random::keyed(&[3]);
        let mut point = move || Vec3::new(random.unit(), random.unit(), random.unit()) - 0.5;
        for count in [1, 5, 64, 3001] {
            let position: Vec<Vec3> = (0..count).map(|_| point() + 100.0).collect();
            let radius = (0..count).map(|_| (point().x + 0.6) * 0.3 / libm::cbrtf(count as f32));
            let points = Points { position, radius: radius.collect(), ..Points::default() };
            let spheres = Spheres::new(&points).unwrap();
            let mut hits = 0;
            for _ in 0..2000 {
                let origin = point() * 3.0;
                let direction = (point() - origin).normalize().into();
                let ray = Ray { origin: origin.as_dvec3() + 100.0, direction };
                let all = (0..count).filter_map(|sphere| spheres.entry(&ray, sphere));
                let nearest = all.reduce(f64::min);
                assert_eq!(spheres.hit::<false>(&ray, f64::INFINITY).map(|hit| hit.0), nearest);
                assert_eq!(
                    spheres.hit::<true>(&ray, 1.0).is_some(),
                    nearest.is_some_and(|d| d < 1.0)
                );
                hits += u32::from(nearest.is_some());
            }
            assert!(hits > 10, "{hits} hits among {count}");
        }
    }
}
