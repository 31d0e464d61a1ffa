//! A function of direction, kept at the nodes of an octahedral map.

use std::f32::consts::PI;
use std::sync::LazyLock;

use fearless_simd::prelude::*;
use glam::{Vec2, Vec2Swizzles, Vec3A, Vec3Swizzles};

use crate::optics::{Cone, Rgb};
use crate::render::lanes;
use crate::render::lanes::{Floats, Indices, Triples};

/// Nodes along the map's side. They are about 15° apart.
const SIDE: usize = 15;
const NODES: usize = SIDE * SIDE;

#[derive(Clone)]
pub struct OctahedralMap([Rgb; NODES]);

/// Where sixteen directions lie in the map, as [`corners`] finds it for one.
pub struct Coordinates<S: Simd> {
    node: Indices<S>,
    along: [Floats<S>; 2],
}

impl<S: Simd> Coordinates<S> {
    #[inline(always)]
    pub fn new(Triples { x, y, z }: Triples<S>) -> Self {
        let length = x.abs() + y.abs() + z.abs();
        let flat = [x / length, y / length];
        let (mut node, mut along) = (Indices::splat(x.simd, 0), flat);
        for axis in [1, 0] {
            let folded = (-flat[1 - axis].abs() + 1.0).copysign(flat[axis]);
            let point =
                (z.simd_gt(0.0).select(folded, flat[axis]) + 1.0) * ((SIDE - 1) as f32 / 2.0);
            let (cell, rest) = lanes::split(point.max(0.0).min(((SIDE - 1) as f32).next_down()));
            (node, along[axis]) = (node * SIDE as u32 + cell, rest);
        }
        Self { node, along }
    }
}

/// What each node gathers of one unit per steradian.
static SOLID_ANGLES: LazyLock<OctahedralMap> = LazyLock::new(|| {
    const DIRECTIONS: u32 = 1 << 16;
    let mut map = OctahedralMap::ZERO;
    for index in 0..DIRECTIONS {
        let point = [index << 16 | 1 << 15, index.wrapping_mul(0x9E37_79B9)];
        let direction = Cone::SPHERE.sample(point.map(|bits| bits as f32 / u32::MAX as f32));
        map.add(direction, Rgb::splat(4.0 * PI / DIRECTIONS as f32));
    }
    map.sewn()
});

impl OctahedralMap {
    pub const ZERO: Self = Self([Rgb::ZERO; NODES]);

    #[inline]
    pub fn add(&mut self, direction: Vec3A, flux: Rgb) {
        // The map's area per steradian. Without it a node would lean to its wider side.
        let stretch = direction.length() / direction.abs().element_sum();
        for (node, share) in corners(direction) {
            self.0[node] += flux * (share * stretch * stretch * stretch);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(ours, theirs)| *ours += theirs);
    }

    /// From sums of flux to flux per steradian, times `scale`.
    pub fn intensities(&self, scale: f32) -> Self {
        let sums = self.sewn();
        Self(std::array::from_fn(|node| sums.0[node] * scale / SOLID_ANGLES.0[node]))
    }

    #[inline(always)]
    pub fn at<S: Simd>(&self, coordinates: &Coordinates<S>, lane: usize) -> Rgb {
        let (nodes, [x, y]) =
            (&self.0[coordinates.node[lane] as usize..][..SIDE + 2], coordinates.along);
        let [lower, upper] = [0, SIDE].map(|at| nodes[at].lerp(nodes[at + 1], x[lane]));
        lower.lerp(upper, y[lane])
    }

    /// Each edge of the map folds onto itself, so the nodes there pool their sums.
    fn sewn(&self) -> Self {
        let mut nodes = self.0;
        let last = SIDE - 1;
        for strides in [[SIDE, 1], [1, SIDE]] {
            for (edge, along) in (0..SIDE / 2).flat_map(|along| [(0, along), (last, along)]) {
                let [a, b] = [along, last - along].map(|at| edge * strides[0] + at * strides[1]);
                [nodes[a], nodes[b]] = [nodes[a] + nodes[b]; 2];
            }
        }
        Self(nodes)
    }
}

/// The nodes around a direction, and their weights. Straight down is the middle of the map.
#[inline]
fn corners(direction: Vec3A) -> [(usize, f32); 4] {
    let flat = direction.xy() / direction.abs().element_sum();
    let flat = if direction.z > 0.0 { (1.0 - flat.yx().abs()).copysign(flat) } else { flat };
    let point = (flat + 1.0) * ((SIDE - 1) as f32 / 2.0);
    let cell = point.as_ivec2().min([SIDE as i32 - 2; 2].into());
    let Vec2 { x, y } = point - cell.as_vec2();
    let node = cell.y as usize * SIDE + cell.x as usize;
    [
        (node, (1.0 - x) * (1.0 - y)),
        (node + 1, x * (1.0 - y)),
        (node + SIDE, (1.0 - x) * y),
        (node + SIDE + 1, x * y),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::random::Random;
    use crate::simd::wide;

    #[test]
    fn light_is_read_back_from_where_it_was_added() {
        let mut random = Random::keyed(&[3]);
        let map = OctahedralMap(std::array::from_fn(|_| Rgb::splat(random.unit())));
        let axes = Vec3A::AXES.into_iter().flat_map(|axis| [axis, -axis]);
        let others = (0..500).map(|_| Cone::SPHERE.sample([random.unit(), random.unit()]));
        for direction in axes.chain(others) {
            let found =
                wide!(simd => map.at(&Coordinates::new(Triples::splat(simd, direction)), 5));
            let added = corners(direction).map(|(node, share)| map.0[node] * share);
            assert!(found.abs_diff_eq(added.iter().sum(), 1e-4), "{direction}");
        }
    }
}
