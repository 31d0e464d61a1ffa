//! Filling in infinite and NaN values from their neighbours.

use glam::Vec3;
use rayon::prelude::*;

use super::Stored;
use crate::error::{Error, Result};
use crate::optics::Bitmap;

/// With more than this share of bad pixels, there is no picture to repair.
const MOST_BAD: f64 = 0.25;

/// Infinity is a highlight that overflowed, and takes its brightest neighbour's value. NaN takes
/// their mean.
pub fn non_finite(stored: &mut Stored) -> Result<()> {
    let Bitmap { width, height, ref pixels, .. } = stored.bitmap;
    let is_bad = |at: &usize| !pixels[*at].is_finite();
    let count = (0..pixels.len()).into_par_iter().filter(is_bad).count();
    let Some(first) = (0..pixels.len()).take_while(|_| count > 0).find(is_bad) else {
        return Ok(());
    };
    let problem = format!(
        "NaN or infinity in {count} of its {} pixels, first at ({}, {})",
        pixels.len(),
        first % width,
        first / width
    );
    if count as f64 > MOST_BAD * pixels.len() as f64 {
        return Err(Error::input(format!(
            "the picture holds {problem}\n  help: repair it in the program that made it"
        )));
    }
    let finite = |pixel: &Vec3| pixel.map(|value| if value.is_finite() { value } else { 0.0 });
    let brightest = pixels.iter().map(finite).fold(Vec3::ZERO, Vec3::max);
    let repaired = |at: usize| {
        let around = |at: usize, end: usize| at.saturating_sub(1)..(at + 2).min(end);
        let channel = |channel: usize| {
            let near = around(at / width, height)
                .flat_map(|y| around(at % width, width).map(move |x| pixels[y * width + x]))
                .map(|pixel| pixel[channel])
                .filter(|value| value.is_finite());
            match pixels[at][channel] {
                value if value.is_finite() => value,
                f32::INFINITY => near.reduce(f32::max).unwrap_or(brightest[channel]),
                _ => {
                    let count = near.clone().count() as f64;
                    (near.map(f64::from).sum::<f64>() / count.max(1.0)) as f32
                }
            }
        };
        (at, Vec3::from([0, 1, 2].map(channel)))
    };
    let repairs: Vec<_> = (0..pixels.len()).into_par_iter().filter(is_bad).map(repaired).collect();
    repairs.into_iter().for_each(|(at, pixel)| stored.bitmap.pixels[at] = pixel);
    stored.warn(
        format!("it holds {problem}"),
        "they are filled in from their neighbours: to keep a clipped sun's light, save it as 32-bit float",
    );
    Ok(())
}
