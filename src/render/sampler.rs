//! The numbers that steer one path.

use std::sync::LazyLock;

use glam::Vec2;
use sobol_burley::parts::{self, Int4};

use crate::math::greatest_common_divisor;
use crate::math::random::Random;

/// Scatterings that get Sobol points. Later ones gain nothing from even coverage.
const STRATIFIED_DEPTH: u32 = 3;
/// The length of one `sobol_burley` sequence.
const SEQUENCE: u32 = 1 << 16;

/// Three numbers from 0 to 1: two for a point of the lens, and one for the time.
pub type CameraSample = [f32; 3];
/// Through the middle of the lens, in the middle of the exposure.
pub const CENTRE: CameraSample = [0.0, 0.0, 0.5];

/// Owen-scrambled Sobol points (Burley 2020), shuffled afresh for each four dimensions.
#[derive(Clone)]
pub struct Sampler {
    index: u32,
    scramble: u32,
    random: Random,
}

impl Sampler {
    /// Sample `index` of the pixel or cell that `key` stands for.
    #[inline]
    pub fn new(key: u64, index: u32) -> Self {
        Self {
            index: index % SEQUENCE,
            scramble: (key as u32) ^ (index / SEQUENCE).wrapping_mul(0x9E37_79B9),
            random: Random::keyed(&[key.wrapping_add(index.into())]),
        }
    }

    /// Two numbers for the place on the film, one for the first flight and one for the channel.
    #[inline]
    pub fn camera(&self) -> [f32; 4] {
        self.sobol(0)
    }

    /// Two numbers for the new direction, one for the flight along it and one for survival.
    #[inline]
    pub fn scattering(&mut self, depth: u32) -> [f32; 4] {
        self.early(2, depth)
    }

    /// A point on a light.
    #[inline]
    pub fn light(&mut self, depth: u32) -> [f32; 2] {
        if depth == 0 {
            let [u, v, ..] = self.sobol(1);
            [u, v]
        } else {
            [(); 2].map(|()| self.random.unit())
        }
    }

    /// One number for the lobe of a BSDF, and one for reflection or refraction.
    #[inline]
    pub fn lobe(&mut self, depth: u32) -> [f32; 2] {
        let [part, choice, ..] = self.early(3 + STRATIFIED_DEPTH, depth);
        [part, choice]
    }

    /// Three numbers for a point on a lamp, and one that picks the lamp.
    #[inline]
    pub fn lamp(&mut self, depth: u32) -> [f32; 4] {
        self.early(3 + 2 * STRATIFIED_DEPTH, depth)
    }

    /// One number for the points along a shaft, two for the light, and one that picks the lamp.
    #[inline]
    pub fn shaft(&self) -> [f32; 4] {
        self.sobol(3 + 3 * STRATIFIED_DEPTH)
    }

    #[inline]
    pub fn camera_sample(&self) -> CameraSample {
        let [radius, turn, moment, _] = self.sobol(5 + 3 * STRATIFIED_DEPTH);
        [radius, turn, moment]
    }

    #[inline]
    pub fn wavelength(&self) -> f32 {
        self.sobol(4 + 3 * STRATIFIED_DEPTH)[0]
    }

    /// A number that picks a voxel of the flames, and a place in that voxel.
    #[inline]
    pub fn flame(&mut self, depth: u32) -> (f64, [f32; 3]) {
        let pick =
            if depth == 0 { self.sobol(2 + STRATIFIED_DEPTH)[0] } else { self.random.unit() };
        self.flame_near(pick)
    }

    /// The same from a given number, whose 23 bits are too few for millions of voxels.
    #[inline]
    pub fn flame_near(&mut self, pick: f32) -> (f64, [f32; 3]) {
        let [finer, x, y, z] = [(); 4].map(|()| self.random.unit());
        let steps = f64::from(1 << 23);
        (f64::from((pick * steps as f32) as i32) / steps + f64::from(finer) / steps, [x, y, z])
    }

    #[inline]
    pub fn unit(&mut self) -> f32 {
        self.random.unit()
    }

    /// The seed of the null collisions along one ray.
    #[inline]
    pub fn key(&mut self) -> u64 {
        self.random.bits()
    }

    /// From the sets that follow `first`, for as long as they last.
    #[inline]
    fn early(&mut self, first: u32, depth: u32) -> [f32; 4] {
        if depth < STRATIFIED_DEPTH {
            self.sobol(first + depth)
        } else {
            [(); 4].map(|()| self.random.unit())
        }
    }

    #[inline]
    fn sobol(&self, set: u32) -> [f32; 4] {
        let seed = parts::hash(self.scramble.wrapping_add(set));
        let shuffled = parts::owen_scramble_rev(self.index.reverse_bits(), seed);
        let [first, second] = &*BYTE_POINTS;
        let point = first[(shuffled >> 24) as usize] ^ second[(shuffled >> 16 & 0xFF) as usize];
        let scrambles =
            parts::hash_int4([1, 2, 3, 4].map(|axis: u32| seed.wrapping_add(axis)).into());
        parts::owen_scramble_int4_rev(point, scrambles).reverse_bits().to_f32_norm()
    }
}

/// A Sobol point is linear in its index's bits, so two look-ups replace the crate's loop over them.
static BYTE_POINTS: LazyLock<[[Int4; 256]; 2]> = LazyLock::new(|| {
    [24, 16]
        .map(|shift| std::array::from_fn(|byte| parts::sobol_int4_rev((byte as u32) << shift, 0)))
});

/// Point `index` of a centred Hammersley set; four make the rotated grid. Every pixel uses the
/// same points, so edges have no noise.
pub fn hammersley(index: u32, count: u32) -> Vec2 {
    let rows = count.next_power_of_two();
    let row = (u64::from(index.reverse_bits() ^ 0x5555_5555) * u64::from(rows)) >> 32;
    Vec2::new((index as f32 + 0.5) / count as f32, (row as f32 + 0.5) / rows as f32)
}

/// A point of the pixel for time slice `index`. Neither axis rises with the time, which would
/// lengthen or shorten every streak.
pub fn unsheared(index: u32, count: u32) -> Vec2 {
    let x = hammersley(index, count).y;
    let golden = 0.5 + 0.618_034 * (index as f32 - (count - 1) as f32 / 2.0);
    Vec2::new(x, if count <= 4 { 1.0 - x } else { golden - golden.floor() })
}

/// The lens point and the time for a pixel's ray: a lattice, which the pixel's `shift` slides along.
pub fn camera_lattice(index: u32, count: u32, shift: f32) -> CameraSample {
    // A stride keeps the moments out of step with the points of the pixel. One that shared a factor
    // with the count would skip some of them.
    let mut stride = (count * 3 / 8) | 1;
    while !count.is_power_of_two() && greatest_common_divisor(stride, count) > 1 {
        stride += 2;
    }
    let moment = (u64::from(index) * u64::from(stride) % u64::from(count)) as f32;
    // Vogel's spiral, when the shift is a half.
    let ring = ((index as f32 + 0.5) / count as f32 + 4.0 * shift).fract();
    [ring, (0.618_034 * index as f32 + 13.0 * shift).fract(), (moment + shift) / count as f32]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_number_of_rays_meets_every_moment_once() {
        for count in 1..100 {
            let moment = |index| (camera_lattice(index, count, 0.5)[2] * count as f32) as u32;
            let mut moments: Vec<u32> = (0..count).map(moment).collect();
            moments.sort_unstable();
            assert!(moments.into_iter().eq(0..count), "{count}");
        }
    }

    #[test]
    fn a_run_of_samples_has_one_in_each_stratum() {
        for first in [0, 1024, 3 * SEQUENCE] {
            let points: Vec<[f32; 4]> =
                (first..first + 1024).map(|index| Sampler::new(77, index).camera()).collect();
            let count = |stratum: &dyn Fn(&[f32; 4]) -> u32| {
                points.iter().map(stratum).collect::<std::collections::BTreeSet<_>>().len()
            };
            for axis in 0..4 {
                assert_eq!(count(&|point| (point[axis] * 1024.0) as u32), 1024);
            }
            assert_eq!(count(&|[x, y, ..]| (x * 32.0) as u32 * 32 + (y * 32.0) as u32), 1024);
        }
    }
}
