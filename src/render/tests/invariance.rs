//! What must not change the answer. Each test renders a fire twice, and changes one thing.

use super::*;
use crate::scene::picture::{Detail, Sampling};

/// A fire with a thin, hot skin under soot, as a fireball has, in voxels that cover five pixels.
fn thin_flames(shutter: u32, look: Look) -> Shot {
    let text = format!(
        "time.fps = 25\nrender.size = [120, 120]\ncamera = {{ position = [0, -9, 0], fov = 16, shutter = {shutter} }}"
    );
    let density = cloud(20, 3, 12.0);
    let kelvin = grid(IVec3::splat(20), [-DVec3::ONE, DVec3::ONE], |index| {
        let point = (index.as_vec3() + 0.5) / 10.0 - 1.0;
        let depth = 0.5 + 0.55 * billows(point, 3) - point.length();
        300.0 + 1500.0 * (depth * 7.0 + 2.0 * billows(point, 5) - 0.2).clamp(0.0, 1.0)
    });
    Shot::new(text).with(density, look).heated(kelvin)
}

#[test]
fn shutter_smoothing_and_detail_keep_the_light_of_a_fire_that_moves_as_a_whole() {
    let (plain, velocity) = (look(0.2, 0.0), || flow(1.2, |_| Vec3::Z * 20.0));
    let detail = Look { detail: Some(Detail::default()), ..plain.clone() };
    for method in METHODS {
        let light = |shot: Shot| luminance_of(mean(&shot.render_well(method, 8)));
        let at_rest = light(thin_flames(0, plain.clone()));
        for (what, shot, tolerance) in [
            ("shutter", thin_flames(180, plain.clone()).moving(velocity()), 0.02),
            (
                "smoothing",
                thin_flames(0, Look { interpolation: Sampling::Smooth, ..plain.clone() }),
                0.05,
            ),
            ("detail", thin_flames(0, detail.clone()), 0.05),
            ("both", thin_flames(180, detail.clone()).moving(velocity()), 0.05),
        ] {
            let found = light(shot);
            println!("{what}, {method}: {:.3}", found / at_rest);
            assert_near(found, at_rest, tolerance, what);
        }
    }
}

/// The luminance of each square of a part of an image, row by row.
fn blocks(image: &Image, [left, top, right, bottom]: [u32; 4], side: usize) -> Vec<f64> {
    let columns = (left as usize..right as usize).step_by(side);
    let corners = (top as usize..bottom as usize)
        .step_by(side)
        .flat_map(|y| columns.clone().map(move |x| [x, y]));
    corners.map(|corner| luminance_of(mean_of_square(image, corner, side))).collect()
}

/// No block counts as darker than a tenth of the mean.
fn worst(found: &[f64], due: &[f64]) -> f64 {
    let floor = due.iter().sum::<f64>() / due.len() as f64 / 10.0;
    found
        .iter()
        .zip(due)
        .map(|(found, due)| (found - due).abs() / due.max(floor))
        .fold(0.0, f64::max)
}

#[test]
fn method_and_image_size_keep_the_mean_of_each_block() {
    let of = |method, scale: u32, samples| {
        let image = fire::fireball([72 * scale, 48 * scale]).render_well(method, samples);
        blocks(&image, [0, 0, 72 * scale, 48 * scale], 12 * scale as usize)
    };
    let due = of("path", 1, 384);
    for (method, scale, samples) in
        [("path", 3, 32), ("photon", 1, 256), ("march", 1, 0), ("march", 3, 0), ("march", 10, 0)]
    {
        let error = worst(&of(method, scale, samples), &due);
        println!("{method} at {} pixels: {error:.3}", 72 * scale);
        assert!(error < 0.1, "{method} at {scale} times the size");
    }
}

#[test]
fn a_region_keeps_the_mean_of_each_block() {
    let region = [96, 48, 144, 96];
    for method in ALL_METHODS {
        let [whole, part] = [None, Some(region)].map(|wanted| {
            let shot = fire::fireball([240, 144]).moving(flow(3.0, |at| at * 9.0));
            let text = shot.text.replace("fov = 35", "fov = 35, shutter = 180");
            blocks(&Shot { region: wanted, text, ..shot }.render_well(method, 2), region, 12)
        });
        assert!(worst(&part, &whole) < 0.005, "{method}");
    }
}

#[test]
fn march_is_within_a_tenth_of_path_in_a_region_of_a_fire_that_is_1920_pixels_wide() {
    // From the flame's edge across the smoke, and down to the ground that they light.
    for region in [[648, 504, 1272, 552], [1080, 336, 1128, 912]] {
        let [path, march] = METHODS.map(|method| {
            let shot = Shot { region: Some(region), ..fire::fireball([1920, 1080]) };
            blocks(&shot.render_well(method, 48), region, 24)
        });
        println!("{region:?}: {:.3}", worst(&march, &path));
        assert!(worst(&march, &path) < 0.1, "{region:?}");
    }
}
