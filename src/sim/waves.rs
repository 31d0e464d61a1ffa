//! Noise in space and time as a sum of random plane waves (Kraichnan 1970).
//!
//! It has no lattice to show, is free of divergence, and keeps its large waves at any voxel size.

use std::f64::consts::TAU;

use glam::{DVec3, Vec3, Vec3A};

use crate::grid::{Block, voxel_offset};
use crate::math::random::Random;
use crate::simd::wide;

const OCTAVES: usize = 3;
const WAVES_PER_OCTAVE: usize = 9;
/// Amplitude ratio from one octave to the next finer one.
const FALLOFF: f64 = 0.8;
/// Shortest wavelength, in voxels. A shorter wave would alias, and is left out.
const SHORTEST: f64 = 3.0;

pub struct Waves(Vec<Wave>);

struct Wave {
    /// Wave vector, in radians per metre.
    number: DVec3,
    /// Radians per second.
    frequency: f64,
    phase: f64,
    amplitude: Vec3,
    /// Cosine and sine of each voxel's phase relative to the first voxel of its block.
    cosines: Block,
    sines: Block,
}

impl Waves {
    /// A vector field of root-mean-square length 1. Its largest eddies are `size` metres across,
    /// with a period of `period` seconds.
    pub fn new(mut random: Random, size: f64, period: f64, voxel_size: f64) -> Self {
        let count = OCTAVES * WAVES_PER_OCTAVE;
        let octave = |wave: usize| wave as f64 / WAVES_PER_OCTAVE as f64;
        let power: f64 = (0..count).map(|wave| libm::pow(FALLOFF, 2.0 * octave(wave)) / 2.0).sum();
        let waves = (0..count).filter_map(|wave| {
            let [height, azimuth, twist, phase, jitter] =
                [(); 5].map(|()| f64::from(random.unit()));
            let z = 2.0 * height - 1.0;
            let across = (1.0 - z * z).sqrt();
            let direction =
                DVec3::new(across * libm::cos(TAU * azimuth), across * libm::sin(TAU * azimuth), z);
            let (first, second) = direction.any_orthonormal_pair();
            let sway = first * libm::cos(TAU * twist) + second * libm::sin(TAU * twist);

            let wavelength = 2.0 * size / libm::exp2(octave(wave));
            let number = direction * (TAU / wavelength);
            let ahead = |voxel| number.dot(voxel_offset(voxel).as_dvec3()) * voxel_size;
            (wavelength >= SHORTEST * voxel_size).then(|| Wave {
                number,
                // Kolmogorov: an eddy's turnover time goes as its size to the power 2/3.
                frequency: TAU / period * libm::exp2(octave(wave) * 2.0 / 3.0) * (0.5 + jitter),
                phase: TAU * phase,
                amplitude: (sway * libm::pow(FALLOFF, octave(wave)) / power.sqrt()).as_vec3(),
                cosines: Block::from_fn(|voxel| libm::cos(ahead(voxel)) as f32),
                sines: Block::from_fn(|voxel| libm::sin(ahead(voxel)) as f32),
            })
        });
        Self(waves.collect())
    }

    /// The field on a block whose first voxel is at `origin`.
    pub fn on_block(&self, origin: DVec3, time: f64) -> [Block; 3] {
        self.mean_on_block(origin, [time, time])
    }

    /// Its mean over an interval, so that a force made of it is the same at any step.
    pub fn mean_on_block(&self, origin: DVec3, interval: [f64; 2]) -> [Block; 3] {
        let mut field = [Block::ZERO; 3];
        let [x, y, z] = &mut field;
        wide!(for wave in &self.0 {
            let (sine, cosine) = wave.mean_phase(origin, interval);
            for voxel in 0..x.len() {
                let height = cosine * wave.cosines[voxel] - sine * wave.sines[voxel];
                x[voxel] += wave.amplitude.x * height;
                y[voxel] += wave.amplitude.y * height;
                z[voxel] += wave.amplitude.z * height;
            }
        });
        field
    }

    /// The same at one point.
    pub fn mean_at(&self, point: DVec3, interval: [f64; 2]) -> Vec3A {
        let waves = self.0.iter();
        waves.map(|wave| Vec3A::from(wave.amplitude) * wave.mean_phase(point, interval).1).sum()
    }
}

impl Wave {
    /// The sine and the cosine of its phase at a point, averaged over an interval.
    #[inline(always)]
    fn mean_phase(&self, point: DVec3, [from, to]: [f64; 2]) -> (f32, f32) {
        let time = (from + to) / 2.0;
        let phase = (self.number.dot(point) + self.frequency * time + self.phase) / TAU;
        let (sine, cosine) = libm::sincosf(((phase - phase.floor()) * TAU) as f32);
        let sweep = (self.frequency * (to - from) / 2.0) as f32;
        let left = if sweep > 0.0 { libm::sinf(sweep) / sweep } else { 1.0 };
        (left * sine, left * cosine)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn noise_has_unit_strength_and_ignores_the_voxel_size() {
        let waves = |voxel_size| Waves::new(Random::keyed(&[4]), 1.0, 1.0, voxel_size);
        let (coarse, fine) = (waves(0.04), waves(0.02));
        let mut power = 0.0;
        for place in 0..400 {
            let (origin, time) = (DVec3::new(0.37, 1.3, -0.9) * f64::from(place), f64::from(place));
            let (coarse, fine) = (coarse.on_block(origin, time), fine.on_block(origin, time));
            // Voxel (1, 2, 3) of the coarse block is voxel (2, 4, 6) of the fine one.
            assert!((coarse[1][83] - fine[1][166]).abs() < 1e-5);
            power += coarse.iter().map(|block| block.dot(block)).sum::<f64>() / (400.0 * 512.0);
        }
        assert!((power - 1.0).abs() < 0.1, "{power}");
    }
}
