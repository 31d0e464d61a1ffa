//! The colour of fire, which lies outside Rec.709.

use glam::{DVec2, dvec2};

use super::*;
use crate::optics::XYZ_TO_RGB;

/// Of soot at 1650 K, whose extinction goes as 1/λ and whose optical depth is 0.5 at 633 nm: Planck's
/// law times 1 − exp(−depth), integrated against the CIE 1931 observer.
const SOOT: DVec2 = dvec2(0.5570, 0.4063);
const D65: DVec2 = dvec2(0.3127, 0.329);

fn chromaticity(colour: DVec4) -> DVec2 {
    let xyz = XYZ_TO_RGB.inverse() * colour.truncate();
    (xyz / xyz.element_sum()).truncate()
}

/// A slab of it, a metre thick and so many wide, and the mean of its picture.
fn seen(text: &str, width: f64, space: &str, method: &str) -> DVec4 {
    let (size, bounds) =
        (IVec3::new(9, 9, 10), [DVec3::new(-width, -width, 1.0), DVec3::new(width, width, 2.0)]);
    let text = format!("{text}\nrender = {{ size = [24, 24], colour_space = '{space}' }}");
    let shot = Shot::new(text)
        .with(grid(size, bounds, |_| 0.5 * 633.0 / 550.0), Look { angstrom: 1.0, ..look(0.0, 0.0) })
        .heated(grid(size, bounds, |_| 1650.0));
    mean(&shot.try_render(method, if method == "march" { 4 } else { 256 }).unwrap())
}

#[test]
fn soot_has_its_colour_in_acescg_and_its_hue_and_luminance_in_rec709() {
    for method in ALL_METHODS {
        let [wide, narrow] = ["acescg", "rec709"]
            .map(|space| seen("camera = { position = [0, 0, 5], fov = 1 }", 1e3, space, method));
        println!(
            "{method}: xy = {:.4} in ACEScg, {:.4} in Rec.709",
            chromaticity(wide),
            chromaticity(narrow)
        );
        assert!(chromaticity(wide).abs_diff_eq(SOOT, 1e-3), "{method}");
        assert!(narrow.min_element() >= 0.0, "{method}");
        assert!((chromaticity(narrow) - D65).angle_to(SOOT - D65).abs() < 0.005, "{method}");
        assert_near(luminance_of(narrow), luminance_of(wide), 1e-4, method);
    }
}

#[test]
fn grey_ground_reflects_that_colour() {
    // So far below, the floor sees the slab nearly head on.
    let text = "camera = { position = [0, 0, -19], look_at = [0, 0, -20], fov = 5 }
        object.floor = { shape.box.size = [1, 1, 0.1], position = [0, 0, -20] }";
    for method in ALL_METHODS {
        let found = chromaticity(seen(text, 8.0, "acescg", method));
        assert!(found.abs_diff_eq(SOOT, 1.5e-3), "{method}: {found}");
    }
}
