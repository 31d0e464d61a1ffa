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
    let region = [0, 168, 288, 216];
    let [path, march] = METHODS.map(|method| {
        let text = yard("", "matte = 'catcher'").replace("[48, 36]", "[288, 216]");
        Shot { region: Some(region), ..with_fire(text) }.render_well(method, 64)
    });
    // No block counts as darker than a tenth of the mean.
    let (mut worst, floor) = (0.0f64, mean(&path).x * 216.0 / 48.0 / 10.0);
    for corner in (0..6).flat_map(|y| (0..36).map(move |x| [8 * x, 168 + 8 * y])) {
        let [found, due] = [&march, &path].map(|image| mean_of_square(image, corner, 8));
        worst = worst.max((found.x - due.x).abs() / due.x.max(floor));

        assert!((found.w - due.w).abs() < 0.05, "alpha at {corner:?}: {found}, not {due}");
    }
    assert!(worst < 0.15, "{worst}");
}
