//! The test that every sampler of directions must pass.

use std::f32::consts::{PI, TAU};

use glam::Vec3A;

use crate::math::random::Random;

const BINS: usize = 16;
/// The pdf is summed over this many points along a bin's side.
const FINE: usize = 48;
const SAMPLES: usize = 100_000;

/// Pearson's test over bins of equal area on the sphere, at four standard deviations. Samples that
/// give no direction must be as many as the pdf leaves over.
#[track_caller]
pub fn assert_follows(sample: impl Fn([f32; 3]) -> Option<Vec3A>, pdf: impl Fn(Vec3A) -> f32) {
    let mut observed = [0.0; BINS * BINS];
    let mut random = Random::keyed(&[7]);
    for direction in (0..SAMPLES).filter_map(|_| sample([(); 3].map(|()| random.unit()))) {
        let turn = libm::atan2f(direction.y, direction.x) / TAU + 0.5;
        let [row, column] = [direction.z / 2.0 + 0.5, turn]
            .map(|share| ((share * BINS as f32) as usize).min(BINS - 1));
        observed[row * BINS + column] += 1.0;
    }

    let fine = FINE * BINS;
    let mut expected = [0.0; BINS * BINS];
    for column in 0..fine {
        let (y, x) = libm::sincosf(((column as f32 + 0.5) / fine as f32 - 0.5) * TAU);
        for row in 0..fine {
            let z = (row as f32 + 0.5) / fine as f32 * 2.0 - 1.0;
            let direction = (Vec3A::new(x, y, 0.0) * (1.0 - z * z).sqrt()).with_z(z);
            expected[row / FINE * BINS + column / FINE] +=
                f64::from(pdf(direction) * 4.0 * PI) * SAMPLES as f64 / (fine * fine) as f64;
        }
    }

    let [seen, due] = [observed, expected].map(|bins| bins.iter().sum::<f64>());
    let allowed = 2e-3 * due + 4.0 * (SAMPLES as f64 - seen).sqrt();
    assert!((seen - due).abs() < allowed, "the pdf sums to {due}, not {seen}");
    let bins = observed.iter().zip(expected).filter(|bin| *bin.0 > 0.0 || bin.1 > 0.0);
    let terms: Vec<f64> =
        bins.map(|(seen, due)| (seen - due) * (seen - due) / due.max(5.0)).collect();
    let (chi_square, freedom) = (terms.iter().sum::<f64>(), terms.len() as f64 - 1.0);
    assert!(chi_square < freedom + 4.0 * (2.0 * freedom).sqrt(), "{chi_square} of {freedom}");
}
