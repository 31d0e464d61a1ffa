//! Light that the lens scatters: a halo that falls roughly as the distance to the power −2.4.
//!
//! It is a sum of blurs, each twice as wide as the last. Every blur is symmetric and mirrors at
//! the image's edges, so it keeps both the total light and an even field. There is no threshold.

use glam::Vec3A;
use rayon::prelude::*;

/// The octaves that take part, as the log₂ of their widths over the image's.
const OCTAVES: [f64; 2] = [-9.0, -2.5];
/// Stops of light that each octave has less than the one before.
const FALL: f64 = 0.4;
const TAPS: [f32; 5] = [0.0625, 0.25, 0.375, 0.25, 0.0625];

/// Moves the `share` of all light into the halo.
pub fn add(light: &mut [Vec3A], width: usize, share: f32) {
    let weight = |octave: i32| {
        let size = f64::from(octave) - libm::log2(width as f64);
        let inside = (size + 0.5).min(OCTAVES[1]) - (size - 0.5).max(OCTAVES[0]);
        inside.max(0.0) * libm::exp2(-FALL * size)
    };
    let octaves = 0..(0..16).rfind(|&octave| weight(octave) > 0.0).map_or(0, |last| last + 1);
    // The octaves that are finer than a pixel leave their light where it is.
    let total: f64 = (-10..16).map(weight).sum();
    let moved = share * (octaves.clone().map(weight).sum::<f64>() / total) as f32;
    if moved == 0.0 {
        return;
    }
    let (mut blurred, mut across) = (light.to_vec(), light.to_vec());
    light.par_iter_mut().for_each(|light| *light *= 1.0 - moved);
    let height = light.len() / width;
    for octave in octaves {
        let (stride, part) = (1 << octave, share * (weight(octave) / total) as f32);
        let columns: Vec<[usize; 5]> = (0..width).map(|x| neighbours(x, stride, width)).collect();
        across.par_chunks_mut(width).zip(blurred.par_chunks(width)).for_each(|(row, from)| {
            for (pixel, taps) in row.iter_mut().zip(&columns) {
                *pixel = taps.iter().zip(TAPS).map(|(&x, tap)| from[x] * tap).sum();
            }
        });
        let rows = blurred.par_chunks_mut(width).zip(light.par_chunks_mut(width));
        rows.enumerate().for_each(|(y, (row, sums))| {
            let taps = neighbours(y, stride, height);
            for (x, (pixel, sum)) in row.iter_mut().zip(sums).enumerate() {
                *pixel = taps.iter().zip(TAPS).map(|(y, tap)| across[y * width + x] * tap).sum();
                *sum += *pixel * part;
            }
        });
    }
}

fn neighbours(at: usize, stride: isize, length: usize) -> [usize; 5] {
    [-2, -1, 0, 1, 2].map(|step| {
        let folded = (at as isize + step * stride).rem_euclid(2 * length as isize) as usize;
        folded.min(2 * length - 1 - folded)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn around_a_spark([width, height]: [usize; 2], at: usize) -> Vec<Vec3A> {
        let mut light = vec![Vec3A::ZERO; width * height];
        light[at] = Vec3A::splat(1e4);
        add(&mut light, width, 0.1);
        light
    }

    #[test]
    fn it_keeps_all_light_even_in_a_corner_and_leaves_an_even_field_even() {
        for (size, at) in [([301, 97], 0), ([301, 97], 15_000), ([40, 3], 7), ([1, 9], 2)] {
            let sum = around_a_spark(size, at).iter().map(|light| f64::from(light.x)).sum::<f64>();
            assert!((sum / 1e4 - 1.0).abs() < 1e-4, "{sum} at {size:?}");
        }
        let mut even = vec![Vec3A::ONE; 301 * 97];
        add(&mut even, 301, 0.5);
        assert!(even.iter().all(|light| (light.x - 1.0).abs() < 1e-5));
    }

    #[test]
    fn the_halo_falls_without_a_ring_and_is_as_wide_at_any_size() {
        let [small, large] = [256, 512].map(|side| {
            let row = side * side / 2 + side / 2;
            let light = around_a_spark([side, side], row);
            let ray: Vec<f32> = light[row..][..side / 2].iter().map(|light| light.x).collect();
            assert!(ray.is_sorted_by(|near, far| near > far));
            ray[side / 16] * (side * side) as f32
        });
        assert!((small / large - 1.0).abs() < 0.15, "{small} and {large}");
    }
}
