//! Up to millions of spheres, in a tree of boxes with four children to a node.
//!
//! The spheres are ordered so that every aligned run of 4ⁿ is compact. The tree then needs no
//! links: box `i` of a level bounds boxes `4i` to `4i + 3` of the level below.

use glam::{DVec3, Vec3, Vec4, Vec4Swizzles};
use rayon::prelude::*;

use crate::frame::Points;
use crate::geom::{box_span, slopes};
use crate::math::srgb;
use crate::par;
use crate::render::ray::Ray;
use crate::simd::each_lane;

/// A box and a ray each grow by this share of their own distance from the anchor, which covers
/// rounding in single precision. A share of the set's size would let one far sphere swell them all.
const SLACK: f32 = 1e-6;
/// The anchor is the median of up to so many centres.
const POLLED: usize = 31;
/// Three siblings wait at each of at most 16 levels.
const DEEPEST_STACK: usize = 52;

pub struct Spheres {
    /// Centres and radii.
    spheres: Vec<Vec4>,
    /// From the spheres' own boxes up to the root's children, measured from `anchor`.
    levels: Vec<Vec<Boxes>>,
    anchor: DVec3,
    /// Each empty unless they move: the spheres' velocities, and how far each box goes in the exposure.
    velocities: Vec<Vec3>,
    drifts: Vec<Vec<Boxes>>,
    shutter: f32,
    middle: DVec3,
    half_size: DVec3,
    /// Linear colours, if the points have any.
    tints: Vec<Vec3>,
}

/// The low and high corners of four boxes, axis by axis.
#[derive(Clone, Copy)]
struct Boxes([[Vec4; 3]; 2]);

impl Spheres {
    /// They move for `shutter` seconds. `None` if no point has a radius.
    pub fn new(points: &Points, shutter: f32) -> Option<Self> {
        let sized = (0..points.position.len()).filter(|&at| points.radius[at] > 0.0);
        let mut order: Vec<(Vec4, usize)> =
            sized.map(|at| (points.position[at].extend(points.radius[at]), at)).collect();
        arrange(&mut order, &|item| item.0);
        let colours = ["red", "green", "blue"].map(|name| points.property(name));
        let tint = |at: usize| {
            let level = |channel: usize| Some(srgb::decode(colours[channel]?[at] / 255.0));
            Some(Vec3::new(level(0)?, level(1)?, level(2)?))
        };
        let tints = order.iter().map_while(|item| tint(item.1)).collect();
        let velocities = order.iter().map_while(|item| points.velocity.get(item.1).copied());
        let spheres = order.iter().map(|item| item.0).collect();
        Some(Self { tints, ..Self::arranged(spheres, velocities.collect(), shutter)? })
    }

    /// From centres and radii that are in the order of [`arrange`].
    pub fn arranged(spheres: Vec<Vec4>, velocities: Vec<Vec3>, shutter: f32) -> Option<Self> {
        let still = velocities.iter().all(|&velocity| velocity * shutter == Vec3::ZERO);
        let at = |sphere: usize, time: f32| {
            spheres[sphere]
                + velocities
                    .get(sphere)
                    .map_or(Vec4::ZERO, |way| (way * (time * shutter)).extend(0.0))
        };
        let swept =
            (0..spheres.len()).map(|index| union(around(at(index, -0.5)), around(at(index, 0.5))));
        let [low, high] = swept.reduce(union)?;
        let (middle, half_size) = (low / 2.0 + high / 2.0, high / 2.0 - low / 2.0);
        let anchor = median(&spheres).extend(0.0);
        let tree = |time: f32| {
            let own = |sphere: usize| {
                let size = |time: f32| at(sphere, time).abs().max_element();
                // Where it moves to is rounded before it is measured from the anchor.
                let moved = if still { 0.0 } else { size(-0.5) + size(0.5) };
                let ball = at(sphere, time) - anchor;
                around(ball + Vec4::W * (SLACK * (ball.abs().max_element() + moved)))
            };
            let four = |node: usize| Boxes::new((4 * node..spheres.len()).take(4).map(own));
            let mut levels = vec![par::map(spheres.len().div_ceil(4), four)];
            while let Some(below) = levels.last().filter(|level| level.len() > 1) {
                let above =
                    below.par_chunks(4).map(|four| Boxes::new(four.iter().map(Boxes::bounds)));
                levels.push(above.collect());
            }
            levels
        };
        // Boxes that move straight from the opening's to the closing's hold them at every time.
        let (levels, drifts) = if still {
            (tree(0.0), Vec::new())
        } else {
            let ends = tree(-0.5).into_iter().zip(tree(0.5));
            ends.map(|(from, to)| from.iter().zip(&to).map(|(a, b)| Boxes::between(a, b)).unzip())
                .unzip()
        };
        let half_size = half_size + SLACK * (half_size.max_element() + middle.length());
        let [anchor, middle, half_size] = [anchor.xyz(), middle, half_size].map(DVec3::from);
        let tints = Vec::new();
        Some(Self {
            spheres,
            levels,
            anchor,
            velocities,
            drifts,
            shutter,
            middle,
            half_size,
            tints,
        })
    }

    #[inline]
    pub fn centre(&self, sphere: u32, time: f32) -> DVec3 {
        self.spheres[sphere as usize].xyz().as_dvec3()
            + self.velocity(sphere).as_dvec3() * f64::from(time * self.shutter)
    }

    #[inline]
    pub fn velocity(&self, sphere: u32) -> Vec3 {
        self.velocities.get(sphere as usize).copied().unwrap_or_default()
    }

    pub fn any_moves(&self) -> bool {
        !self.drifts.is_empty()
    }

    #[inline(always)]
    fn boxes(&self, level: u32, node: u32, time: f32) -> [[Vec4; 3]; 2] {
        let Boxes(mut sides) = self.levels[level as usize][node as usize];
        if let Some(drifts) = self.drifts.get(level as usize) {
            let drifts = drifts[node as usize].0;
            for (side, drift) in sides.as_flattened_mut().iter_mut().zip(drifts.as_flattened()) {
                *side += drift * time;
            }
        }
        sides
    }

    pub fn tint(&self, sphere: u32) -> Vec3 {
        self.tints.get(sphere as usize).copied().unwrap_or(Vec3::ONE)
    }

    /// The centre and radius of a ball around them all.
    pub fn ball(&self) -> (DVec3, f64) {
        (self.middle, self.half_size.length())
    }

    /// The nearest sphere that a ray enters within `limit`, or with `ANY` the first one found.
    pub fn hit<const ANY: bool>(&self, ray: &Ray, mut limit: f64) -> Option<(f64, u32)> {
        let mut nearest = None;
        self.along::<true>(ray, limit, |sphere| {
            if let Some(distance) = self.entry(ray, sphere).filter(|&far| far < limit) {
                (limit, nearest) = (if ANY { -1.0 } else { distance }, Some((distance, sphere)));
            }
            limit
        });
        nearest
    }

    /// Where a ray that starts in a sphere first comes out of them all.
    pub fn exit(&self, ray: &Ray) -> Option<(f64, u32)> {
        let mut exit = None;
        loop {
            let (before, reached) = (exit, exit.map_or(0.0, |(distance, _)| distance));
            self.around(ray.at(reached), ray.time, |sphere| {
                let [enter, leave] = self.span(ray, sphere);
                if enter <= reached && leave > exit.map_or(0.0, |(distance, _)| distance) {
                    exit = Some((leave, sphere));
                }
            });
            if exit == before {
                return exit;
            }
        }
    }

    /// Visits the spheres whose boxes hold a point.
    #[inline]
    pub fn around(&self, point: DVec3, time: f32, mut visit: impl FnMut(u32)) {
        let point = (point - self.anchor).as_vec3().to_array().map(Vec4::splat);
        let mut stack = [(0u32, 0u32); DEEPEST_STACK];
        stack[0].0 = self.levels.len() as u32 - 1;
        let mut waiting = 1;
        while waiting > 0 {
            waiting -= 1;
            let (level, node) = stack[waiting];
            let [low, high] = self.boxes(level, node, time);
            let within = |axis: usize| low[axis].cmple(point[axis]) & point[axis].cmple(high[axis]);
            for slot in each_lane((within(0) & within(1) & within(2)).bitmask().into()) {
                if level == 0 {
                    visit(node * 4 + slot as u32);
                } else {
                    stack[waiting] = (level - 1, node * 4 + slot as u32);
                    waiting += 1;
                }
            }
        }
    }

    /// Visits the spheres whose boxes a ray crosses, if `SORTED` roughly the nearest first. `visit`
    /// returns the limit from then on; a negative one ends the walk.
    #[inline]
    pub fn along<const SORTED: bool>(
        &self,
        ray: &Ray,
        mut limit: f64,
        mut visit: impl FnMut(u32) -> f64,
    ) {
        let (origin, direction) = (ray.origin - self.middle, ray.direction.as_dvec3());
        let Some([enter, leave]) = box_span(origin, direction, [-self.half_size, self.half_size])
        else {
            return;
        };
        let start = enter.max(0.0);
        if start > leave.min(limit) {
            return;
        }
        let slowness = slopes(ray.direction);
        let origin = (ray.origin - self.anchor + direction * start).as_vec3a();
        let slack = slowness.signum() * (SLACK * origin.abs().max_element());
        let [ahead, behind] =
            [origin + slack, origin - slack].map(|at| at.to_array().map(Vec4::splat));
        let near_side = slowness.to_array().map(|slope| usize::from(slope < 0.0));
        let slowness = slowness.to_array().map(Vec4::splat);

        // Each entry is a level, four boxes of it, and the distance at which their parent begins.
        let mut stack = [(0u32, 0u32, 0f32); DEEPEST_STACK];
        stack[0].0 = self.levels.len() as u32 - 1;
        let mut waiting = 1;
        while waiting > 0 {
            waiting -= 1;
            let ((level, node, begins), reach) = (stack[waiting], (limit - start) as f32);
            if begins > reach {
                continue;
            }
            let sides = self.boxes(level, node, ray.time);
            let (mut enter, mut leave) = (Vec4::ZERO, Vec4::splat(reach));
            for (axis, near) in near_side.into_iter().enumerate() {
                enter = enter.max((sides[near][axis] - ahead[axis]) * slowness[axis]);
                leave = leave.min((sides[1 - near][axis] - behind[axis]) * slowness[axis]);
            }
            let siblings = waiting;
            for slot in each_lane(enter.cmple(leave).bitmask().into()) {
                let child = node * 4 + slot as u32;
                if level > 0 {
                    // Sorted in, so that the nearest is taken first.
                    let mut at = waiting;
                    while SORTED && at > siblings && stack[at - 1].2 < enter[slot] {
                        stack[at] = stack[at - 1];
                        at -= 1;
                    }
                    stack[at] = (level - 1, child, enter[slot]);
                    waiting += 1;
                } else {
                    limit = visit(child);
                    if limit < 0.0 {
                        return;
                    }
                }
            }
        }
    }

    #[inline]
    fn entry(&self, ray: &Ray, sphere: u32) -> Option<f64> {
        Some(self.span(ray, sphere)[0]).filter(|&distance| distance > 0.0)
    }

    /// NaN if the ray misses.
    #[inline]
    fn span(&self, ray: &Ray, sphere: u32) -> [f64; 2] {
        let (offset, direction) =
            (self.centre(sphere, ray.time) - ray.origin, ray.direction.as_dvec3());
        // In double precision the direction is not quite a unit vector.
        let stretch = direction.length_squared().recip();
        let closest = offset.dot(direction) * stretch;
        let radius = f64::from(self.spheres[sphere as usize].w);
        let depth = radius * radius - (offset - direction * closest).length_squared();
        let half = (depth * stretch).sqrt();
        [closest - half, closest + half]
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

    /// The mean of two, and the way from the first to the second.
    fn between(Self(from): &Self, Self(to): &Self) -> (Self, Self) {
        let each = |join: fn(Vec4, Vec4) -> Vec4| {
            Self([0, 1].map(|side| [0, 1, 2].map(|axis| join(from[side][axis], to[side][axis]))))
        };
        (each(|a, b| a / 2.0 + b / 2.0), each(|a, b| Vec4::select(a.cmpeq(b), Vec4::ZERO, b - a)))
    }

    fn bounds(&self) -> [Vec3; 2] {
        [self.0[0].map(Vec4::min_element).into(), self.0[1].map(Vec4::max_element).into()]
    }
}

fn around(sphere: Vec4) -> [Vec3; 2] {
    [sphere.xyz() - sphere.w, sphere.xyz() + sphere.w]
}

fn median(spheres: &[Vec4]) -> Vec3 {
    let mut polled: Vec<_> = spheres.iter().step_by(spheres.len().div_ceil(POLLED)).collect();
    let half = polled.len() / 2;
    Vec3::from([0, 1, 2].map(|axis| {
        polled.select_nth_unstable_by(half, |a, b| a[axis].total_cmp(&b[axis])).1[axis]
    }))
}

fn union(a: [Vec3; 2], b: [Vec3; 2]) -> [Vec3; 2] {
    [a[0].min(b[0]), a[1].max(b[1])]
}

/// Splits across the widest axis at a power of two, and then each part.
pub fn arrange<T: Send>(items: &mut [T], sphere: &(impl Fn(&T) -> Vec4 + Sync)) {
    if items.len() <= 4 {
        return;
    }
    let boxes = items.iter().map(|item| [sphere(item); 2]);
    let [low, high] = boxes.fold([sphere(&items[0]); 2], |a, b| [a[0].min(b[0]), a[1].max(b[1])]);
    let (axis, half) = ((high - low).xyz().max_position(), items.len().next_power_of_two() / 2);
    items.select_nth_unstable_by(half, |a, b| sphere(a)[axis].total_cmp(&sphere(b)[axis]));
    let (lower, upper) = items.split_at_mut(half);
    if half < 4096 {
        arrange(lower, sphere);
        arrange(upper, sphere);
    } else {
        rayon::join(|| arrange(lower, sphere), || arrange(upper, sphere));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::random::Random;

    #[test]
    fn spheres_far_away_do_not_widen_the_search_among_the_rest() {
        let place = |at: u32| glam::uvec3(at % 16, at / 16 % 16, at / 256).as_vec3() * 1e-3;
        let far = [Vec3::new(-3e7, 1e6, 0.0), Vec3::new(2e5, -9e8, 0.0)];
        let position = (0..4094).map(place).chain(far).collect();
        let points = Points { position, radius: vec![4e-4; 4096], ..Points::default() };
        let spheres = Spheres::new(&points, 0.0).unwrap();
        for centre in [0, 1911, 4000].map(|at| place(at).as_dvec3()) {
            let (mut around, mut along) = (0, 0);
            spheres.around(centre, 0.0, |_| around += 1);
            let ray = |back: f64| Ray {
                origin: centre - DVec3::X * back,
                direction: Vec3::X.into(),
                time: 0.0,
            };
            spheres.along::<false>(&ray(5.0), 6.0, |_| {
                along += 1;
                6.0
            });
            assert_eq!((around, along), (1, 16));
            let (distance, _) = spheres.hit::<false>(&ray(1e4), f64::INFINITY).unwrap();
            assert!((distance - (1e4 - centre.x - 4e-4)).abs() < 1e-6, "{distance}");
        }
    }

    #[test]
    fn the_tree_finds_what_trying_every_sphere_finds() {
        let mut random = Random::keyed(&[3]);
        let mut point = move || Vec3::new(random.unit(), random.unit(), random.unit()) - 0.5;
        for count in [1, 5, 64, 3001] {
            let position: Vec<Vec3> = (0..count).map(|_| point() + 100.0).collect();
            let radius = (0..count).map(|_| (point().x + 0.6) * 0.3 / libm::cbrtf(count as f32));
            let radius = radius.collect();
            let velocity = (0..count).map(|_| point() * (count % 2) as f32).collect();
            let points = Points { position, radius, velocity, ..Points::default() };
            let spheres = Spheres::new(&points, 0.5).unwrap();
            let mut hits = 0;
            for _ in 0..2000 {
                let origin = point() * 3.0;
                let direction = (point() - origin).normalize().into();
                let ray = Ray { origin: origin.as_dvec3() + 100.0, direction, time: point().x };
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
