//! Where a point of the world lies in the image: with roll, shift, overscan and pixel aspect.

use glam::{DVec2, USizeVec2};

use super::layers::{with_fire, yard};
use super::particles::ember;
use super::*;

/// The sum of the green, its centre and its standard deviations, in pixels of the data window.
fn moments(image: &Image) -> (f64, DVec2, DVec2) {
    let sum = |term: &dyn Fn(DVec2) -> DVec2| {
        let terms = image.pixels.iter().enumerate().map(|(index, pixel)| {
            term(USizeVec2::new(index % image.width, index / image.width).as_dvec2() + 0.5)
                * f64::from(pixel[1])
        });
        terms.sum::<DVec2>()
    };
    let light = sum(&|_| DVec2::ONE).x;
    let centre = sum(&|point| point) / light;
    (light, centre, (sum(&|point| (point - centre) * (point - centre)) / light).map(f64::sqrt))
}

#[test]
fn a_mark_is_at_the_pixel_that_geometry_gives() {
    let mark = DVec3::new(1.0, 0.0, 0.5);
    for (lens, roll, shift, overscan, aspect) in [
        ("focal_length = 72", 30.0f64, [0.0, 0.0], [0, 0], 1.0),
        ("focal_length = 72", 0.0, [0.3, -0.1], [0, 0], 1.0),
        // The mark is outside the display window.
        ("focal_length = 72", -100.0, [0.5, 0.1], [12, 5], 2.0),
        ("orthographic = 5", 200.0, [-0.1, 0.2], [3, 9], 0.5),
    ] {
        // The view is 5 m wide at the mark. A camera that turns anticlockwise turns its picture clockwise.
        let seen = DVec2::from_angle(-roll.to_radians()).rotate(DVec2::new(mark.x, mark.z)) / 5.0;
        let due = (seen - DVec2::from(shift)) * 48.0 * DVec2::new(1.0, -aspect)
            + DVec2::new(24.0, 16.0)
            + DVec2::from(overscan.map(f64::from));
        let text = format!(
            "camera = {{ position = [0, -10, 0], {lens}, roll = {roll}, shift = {shift:?} }}
             render = {{ size = [48, 32], overscan = {overscan:?}, pixel_aspect = {aspect} }}"
        );
        let ball = format!(
            "{text}\nobject.mark = {{ shape.sphere.radius = 0.2, position = {mark}, material.emitter.radiance = 1 }}"
        );
        let cube = |value| grid(IVec3::splat(8), [mark - 0.15, mark + 0.15], move |_| value);
        let flame = Shot::new(&text).with(cube(30.0), look(0.0, 0.0)).heated(cube(1500.0));
        let ember = Shot { embers: ember(mark.as_vec3(), 0.1), ..Shot::new(&text) };
        for (what, shot) in [("ball", Shot::new(ball)), ("flame", flame), ("ember", ember)] {
            for method in ALL_METHODS {
                let centre = moments(&shot.render_well(method, 128)).1;
                assert!(
                    centre.distance(due) < 0.1,
                    "{what}, {method}, roll {roll}: {centre}, not {due}"
                );
            }
        }
    }
}

#[test]
fn pixels_that_are_twice_as_wide_keep_the_shape_and_the_light_of_embers_and_of_defocus() {
    let ball = "object.a = { shape.sphere.radius = 0.1, material.emitter.radiance = 1 }";
    for (radius, lens, ball) in [
        (0.25, "", ""),
        (0.8, "", ""),
        (0.01, ", f_stop = 0.05, focus = 5", ""),
        (0.0, ", f_stop = 0.05, focus = 5", ball),
    ] {
        let [square, wide] = [1, 2].map(|aspect| {
            let text = format!(
                "camera = {{ position = [0, -10, 0], focal_length = 72{lens} }}
                 render = {{ size = [{}, 48], pixel_aspect = {aspect} }}\n{ball}",
                96 / aspect
            );
            moments(
                &Shot { embers: ember(Vec3::ZERO, radius), ..Shot::new(text) }.render("path", 256),
            )
        });
        assert_near(2.0 * wide.0, square.0, 0.03, "light");
        assert_near(2.0 * wide.2.x, square.2.x, 0.06, "width");
        assert_near(wide.2.y, square.2.y, 0.03, "height");
    }
}

#[test]
fn overscan_adds_pixels_round_the_same_picture_and_a_region_counts_from_the_display_window() {
    let margin = glam::uvec2(7, 3);
    for method in ALL_METHODS {
        let [plain, wider] =
            ["", ", overscan = [7, 3]"].map(|key| with_fire(yard(key, "")).render_well(method, 64));
        assert_eq!([wider.width, wider.height], [62, 42]);
        let error = worst_block(&wider.cropped(margin), &plain);
        // Paths keep their random numbers.
        assert!(error < if method == "march" { 0.1 } else { 0.01 }, "{method}: {error}");
    }
    let part = Shot { region: Some([0, 0, 2, 1]), ..Shot::new(yard(", overscan = [7, 3]", "")) }
        .render("path", 1);
    let shown = (0..62 * 42).filter(|&index| part.pixels[index] != [0.0; 4]);
    assert!(shown.eq([3 * 62 + 7, 3 * 62 + 8]));
}
