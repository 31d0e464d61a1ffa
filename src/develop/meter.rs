//! The exposure that suits a shot.

use crate::frame::Image;
use crate::optics::{Rgb, luminance};

const MIDDLE_GREY: f64 = 0.18;
/// The filmic view still shows structure in a flame of this luminance.
const BRIGHTEST_DETAIL: f64 = 24.0;
/// The share of the pixels that may be brighter than that.
const BURNT_OUT: f64 = 0.003;

/// In stops. It brings the geometric mean to middle grey, unless that burns the highlights out.
/// `None` if every pixel is black.
pub fn stops(images: &[Image]) -> Option<f64> {
    let pixels = images.iter().flat_map(|image| &image.pixels);
    let levels = pixels.map(|pixel| f64::from(luminance(Rgb::from_slice(pixel))));
    let mut levels: Vec<f64> = levels.filter(|&level| level > 0.0).collect();
    levels.sort_by(f64::total_cmp);
    let bright = *levels.get((levels.len() as f64 * (1.0 - BURNT_OUT)) as usize)?;
    // What would be black beside the highlights must not drag the mean down.
    let stops = levels.iter().map(|level| libm::log2(level.max(bright * 1e-4)));
    let mean = stops.sum::<f64>() / levels.len() as f64;
    Some((libm::log2(MIDDLE_GREY) - mean).min(libm::log2(BRIGHTEST_DETAIL / bright)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_middle_grey_and_yields_to_a_flame() {
        let metered = |level: fn(usize) -> f32| {
            let pixels = (0..1000).map(|index| [level(index); 4]).collect();
            stops(&[Image { width: 1000, height: 1, pixels, layers: Vec::new() }])
        };
        assert!((metered(|index| [0.36, 1.44][index % 2]).unwrap() + 2.0).abs() < 1e-5);
        assert!(
            (metered(|index| if index < 50 { 384.0 } else { 0.18 }).unwrap() + 4.0).abs() < 1e-5
        );
        assert_eq!(metered(|_| 0.0), None);
    }
}
