//! Pictures that go over a plate.

use super::layers::{with_fire, yard};
use super::*;

#[test]
fn leaving_the_sky_out_keeps_alpha_and_leaves_nothing_in_the_surfaces() {
    for method in ALL_METHODS {
        let [whole, clear] = [false, true].map(|transparent| {
            let text = format!(
                "camera = {{ position = [0, -5, 0.1], look_at = [0, 0, 0.1], fov = 30 }}
                render = {{ size = [48, 36], transparent = {transparent}, layers = ['surfaces'] }}
                sun = {{}}\nsky.radiance = [0.2, 0.3, 0.5]\nground = {{}}"
            );
            with_fire(text).render_well(method, 16)
        });
        for (index, (whole, pixel)) in whole.pixels.iter().zip(&clear.pixels).enumerate() {
            assert_eq!(whole[3], pixel[3], "{method}");
            assert!(index >= 16 * 48 || layer(&clear, "surfaces", index) == Vec3::ZERO, "{method}");
            // Paths can find light where none of them collides.
            assert!(method != "march" || pixel[3] > 0.0 || pixel[..3] == [0.0; 3]);
        }
    }
}

#[test]
fn a_catcher_has_no_hot_spots() {
    let [path, march] = METHODS.map(|method| {
        let shot = fire::fireball([288, 192]);
        let text = format!("{}\nground.matte = 'catcher'\nsun = {{}}\nsky = {{}}", shot.text);
        Shot { region: Some([0, 152, 288, 192]), text, ..shot }.render_well(method, 96)
    });
    let mut worst = 0.0f64;
    for corner in (0..5).flat_map(|y| (0..36).map(move |x| [8 * x, 152 + 8 * y])) {
        let [found, due] = [&march, &path].map(|image| mean_of_square(image, corner, 8));
        worst = worst.max((found.x / due.x - 1.0).abs());
        assert!((found.w - due.w).abs() < 0.05, "alpha at {corner:?}: {found}, not {due}");
    }
    println!("worst block {worst:.3}");
    assert!(worst < 0.15);
}

#[test]
fn faint_firelight_casts_its_shadow_where_it_is_seen_alone() {
    let wall = "object.wall = { shape.box.size = [9, 0.1, 4], position = [0, -1.5, 0] }";
    let [open, walled] = ["", wall].map(|wall| {
        let shot = fire::fireball([96, 64]);
        let view = "[0, -3, 5], look_at = [0, -2.9, 0]";
        let text = shot.text.replace("[0, -7, 2], look_at = [0, 0, 0.7]", view);
        let text = format!("{text}\n{wall}\nsky.radiance = 1e4\nrender.layers = ['lights']");
        let image = Shot { text, ..shot }.render_well("march", 0);
        (0..96).map(|x| layer(&image, "light_fire", 40 * 96 + x).x).sum::<f32>()
    });
    assert!(walled < 0.05 * open, "{walled} of {open}");
}

#[test]
fn a_shadow_on_a_catcher_leaves_no_group_negative() {
    let text = yard(", layers = ['lights']", "matte = 'catcher'");
    for method in METHODS {
        let image =
            Shot::new(&text).with(cloud(16, 3, 4.0), look(0.3, 0.0)).render_well(method, 16);
        for (index, pixel) in image.pixels.iter().enumerate() {
            let lights =
                ["light_sun", "light_sky", "light_lamps"].map(|name| layer(&image, name, index));
            assert!(lights.iter().all(|light| light.min_element() > -1e-4), "{method}: {lights:?}");
            assert!(
                lights.iter().sum::<Vec3>().abs_diff_eq(Vec3::from_slice(pixel), 1e-4),
                "{method}"
            );
        }
    }
}
