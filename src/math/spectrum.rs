//! The power spectral density of an evenly sampled signal.

use std::f64::consts::{PI, TAU};

use glam::DVec2;

/// The fewest samples in a segment.
pub const SHORTEST: usize = 8;

/// The most half-overlapping segments that so many samples give.
pub fn most_segments(samples: usize) -> usize {
    (2 * samples / SHORTEST).saturating_sub(1)
}

/// Welch's estimate (1967): the mean periodogram of `segments` parts that overlap by half, each
/// under a Hann window. Returns hertz and the one-sided density, in the signal's unit squared per
/// hertz, from 0 to the Nyquist frequency. Its sum times the spacing is the windowed variance.
pub fn welch(signal: &[f64], seconds_apart: f64, segments: usize) -> Vec<[f64; 2]> {
    let length = 2 * signal.len() / (segments + 1);
    let padded = length.next_power_of_two();
    let window: Vec<f64> = (0..length)
        .map(|at| libm::sin(PI * (at as f64 + 0.5) / length as f64))
        .map(|sine| sine * sine)
        .collect();
    let energy: f64 = window.iter().map(|weight| weight * weight).sum();
    // Taken from the first sample, so that a constant leaves exactly nothing.
    let mean = signal.iter().map(|value| value - signal[0]).sum::<f64>() / signal.len() as f64;
    let mut power = vec![0.0; padded / 2 + 1];
    for segment in 0..segments {
        let start = segment * (signal.len() - length) / (segments - 1).max(1);
        let mut values = vec![DVec2::ZERO; padded];
        for ((value, sample), weight) in values.iter_mut().zip(&signal[start..]).zip(&window) {
            value.x = (sample - signal[0] - mean) * weight;
        }
        fft(&mut values);
        power.iter_mut().zip(values).for_each(|(sum, value)| *sum += value.length_squared());
    }
    let bins = power.into_iter().enumerate().map(|(bin, sum)| {
        let sides = if bin == 0 || bin == padded / 2 { 1.0 } else { 2.0 };
        let density = sides * sum * seconds_apart / (energy * segments as f64);
        [bin as f64 / (padded as f64 * seconds_apart), density]
    });
    bins.collect()
}

/// Radix-2 Cooley-Tukey on complex numbers, in place. The crates for it pick fused multiply-add at
/// run time, which changes the bits.
fn fft(values: &mut [DVec2]) {
    let count = values.len();
    for at in 0..count {
        let reversed = at.reverse_bits() >> (usize::BITS - count.ilog2());
        if reversed > at {
            values.swap(at, reversed);
        }
    }
    for half in (0..count.ilog2()).map(|level| 1 << level) {
        for offset in 0..half {
            let (sine, cosine) = libm::sincos(-TAU * offset as f64 / (2 * half) as f64);
            for at in (offset..count).step_by(2 * half) {
                let (even, odd) = (values[at], DVec2::new(cosine, sine).rotate(values[at + half]));
                (values[at], values[at + half]) = (even + odd, even - odd);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::random::Random;

    fn area(spectrum: &[[f64; 2]]) -> f64 {
        spectrum.iter().map(|bin| bin[1]).sum::<f64>() * spectrum[1][0]
    }

    #[test]
    fn a_sinusoid_has_its_frequency_and_half_its_squared_amplitude_at_any_rate() {
        for trial in 0..40 {
            let mut random = Random::keyed(&[trial]);
            let [hertz, amplitude, rate] = [(2.0, 6.0), (0.1, 50.0), (20.0, 100.0)]
                .map(|(low, span): (f64, f64)| low + span * f64::from(random.unit()));
            let signal: Vec<f64> = (0..(20.0 * rate) as u32)
                .map(|at| 300.0 + amplitude * libm::sin(TAU * hertz * f64::from(at) / rate))
                .collect();
            let spectrum = welch(&signal, 1.0 / rate, 1 + trial as usize % 7);
            let peak = spectrum.iter().max_by(|a, b| a[1].total_cmp(&b[1])).unwrap();
            assert!((peak[0] - hertz).abs() <= 0.51 * spectrum[1][0], "{peak:?} for {hertz}");
            assert!((area(&spectrum) / (amplitude * amplitude / 2.0) - 1.0).abs() < 2e-3);
            assert!((spectrum[spectrum.len() - 1][0] / rate - 0.5).abs() < 1e-12);
        }
    }

    #[test]
    fn parseval_holds_and_white_noise_is_flat() {
        let mut random = Random::keyed(&[7]);
        let noise: Vec<f64> = (0..30_001).map(|_| f64::from(random.unit())).collect();
        for count in [8, 9, 100, 1024, 1025] {
            let mean = noise[..count].iter().sum::<f64>() / count as f64;
            let weight =
                |at: usize| libm::pow(libm::sin(PI * (at as f64 + 0.5) / count as f64), 4.0);
            let squares = (0..count).map(|at| weight(at) * (noise[at] - mean) * (noise[at] - mean));
            let variance = squares.sum::<f64>() / (0..count).map(weight).sum::<f64>();
            assert!((area(&welch(&noise[..count], 0.1, 1)) / variance - 1.0).abs() < 1e-12);
        }
        // A variance of 1/12, spread up to 50 Hz.
        let spectrum = welch(&noise, 0.01, 1000);
        let inner = &spectrum[1..spectrum.len() - 1];
        assert!(inner.iter().all(|bin| (bin[1] * 12.0 * 50.0 - 1.0).abs() < 0.15), "{inner:?}");
        assert!(welch(&[288.15; 50], 1.0, 2).iter().all(|bin| bin[1] == 0.0));
    }
}
