//! Layers, mattes and regions.

use super::*;

const ALL: &str =
    "['emission', 'scatter', 'surfaces', 'lights', 'depth', 'normal', 'albedo', 'motion', 'masks']";

pub fn yard(render: &str, matte: &str) -> String {
    format!(
        "camera = {{ position = [0, -5, 1.5], look_at = [0, 0, 0.3], fov = 50 }}
         render = {{ size = [48, 36], bounces = 8{render} }}
         sun = {{}}
         sky = {{}}
         light.side = {{ position = [2, -1, 2], intensity = 3, group = 'lamps' }}
         ground = {{ {matte} }}
         object.post = {{ shape.box.size = [0.3, 0.3, 2], position = [-1.2, -0.8, 0], {matte} }}"
    )
}

pub fn with_fire(text: String) -> Shot {
    let kelvin =
        grid(IVec3::splat(16), [-DVec3::ONE, DVec3::ONE], |index| 2000.0 - 70.0 * index.z as f32);
    Shot::new(text).with(cloud(16, 3, 4.0), Look { angstrom: 1.0, ..look(0.6, 0.0) }).heated(kelvin)
}

#[test]
fn the_light_layers_and_the_groups_each_add_up_to_the_picture() {
    for method in ["path", "march", "photon"] {
        let plain = with_fire(yard("", "")).render_well(method, 64);
        let image = with_fire(yard(&format!(", layers = {ALL}"), "")).render_well(method, 64);
        for names in [
            &["emission", "scatter", "surfaces"][..],
            &["light_sun", "light_sky", "light_fire", "light_lamps"],
        ] {
            for (index, pixel) in image.pixels.iter().enumerate() {
                let sum: Vec3 = names.iter().map(|name| layer(&image, name, index)).sum();
                assert!(
                    (sum / Vec3::from_slice(pixel) - 1.0).abs().max_element() < 1e-5,
                    "{method}"
                );
            }
            let lit = |name: &&str| (0..48 * 36).any(|index| layer(&image, name, index).x > 0.01);
            assert!(names.iter().all(lit), "{method}");
        }
        assert_near(mean(&image).y, mean(&plain).y, 0.03, method);
    }
}

#[test]
fn each_group_is_the_picture_with_its_light_alone() {
    for method in ALL_METHODS {
        let text = |keys: &str| {
            yard(keys, "")
                + "\nobject.bulb = { shape.sphere.radius = 0.2, position = [1, -1, 0.5], material.emitter.radiance = 9 }"
        };
        let grouped = with_fire(text(", layers = ['lights']")).render_well(method, 64);
        let switches = [
            ("sun", "sun = {}", "sun.irradiance = 0"),
            ("sky", "sky = {}", "sky.radiance = 0"),
            ("lamps", "intensity = 3", "intensity = 0"),
            ("emitters", "radiance = 9", "radiance = 0"),
        ];
        for group in ["sun", "sky", "lamps", "emitters", "fire"] {
            let others = switches.iter().filter(|switch| switch.0 != group);
            let mut alone =
                with_fire(others.fold(text(""), |text, (_, on, off)| text.replace(on, off)));
            alone.volumes[0].2.take_if(|_| group != "fire");
            let found: Vec3 =
                (0..48 * 36).map(|index| layer(&grouped, &format!("light_{group}"), index)).sum();
            let (found, due) =
                (found.as_dvec3() / (48.0 * 36.0), mean(&alone.render_well(method, 64)));
            assert_near(
                luminance_of(found.extend(0.0)),
                luminance_of(due),
                0.06,
                &format!("{group} by {method}"),
            );
        }
    }
}

#[test]
fn a_flame_outside_the_gamut_leaves_the_other_layers_their_colours() {
    let text = "camera = { position = [0, -5, 0], fov = 30 }\nsky.radiance = 0.5
        render = { size = [24, 24], layers = ['surfaces', 'lights'] }
        object.floor = { shape.box.size = [9, 4, 0.1], position = [0, 0, -1.1] }";
    let kelvin = grid(IVec3::splat(16), [-DVec3::ONE, DVec3::ONE], |_| 1600.0);
    let shot = Shot::new(text).with(cloud(16, 3, 0.5), look(0.0, 0.0)).heated(kelvin);
    for method in METHODS {
        let image = shot.render_well(method, 64);
        let is_grey = |name, index| {
            let light = layer(&image, name, index);
            light.x > 0.0 && (light.z / light.x - 1.0).abs() < 1e-3
        };
        // The sky through the flame, and the floor that it lights.
        assert!(
            image.pixels[12 * 24 + 12][0] > 10.0 && is_grey("surfaces", 12 * 24 + 12),
            "{method}"
        );
        assert!(
            is_grey("light_sky", 12 * 24 + 12) && is_grey("light_sky", 22 * 24 + 12),
            "{method}"
        );
    }
}

#[test]
fn the_data_layers_hold_what_the_geometry_says() {
    let text = format!(
        "time.fps = 25\ncamera = {{ position = [0, -4, 0], focal_length = 75 }}
         render = {{ size = [96, 32], layers = {ALL} }}
         [object.cube]
         shape.box.size = [0.4, 0.4, 0.4]
         position.keys = [[-1, [-0.5, 0.2, -1]], [1, [1.5, 0.2, 1]]]
         material.diffuse.albedo = [0.1, 0.2, 0.3]"
    );
    let smoke =
        grid(IVec3::splat(8), [DVec3::new(-0.8, -1.0, -0.2), DVec3::new(-0.4, -0.6, 0.2)], |_| {
            200.0
        });
    let image = Shot::new(text).with(smoke, look(0.7, 0.0)).render("march", 1);
    let [smoky, clear, cube] = [10, 48, 73].map(|column| 16 * 96 + column);
    for (name, index, expected, tolerance) in [
        ("depth", cube, Vec3::splat(4.0), 1e-4),
        ("depth", smoky, Vec3::splat(3.0), 0.05),
        ("depth", clear, Vec3::splat(1e10), 0.0),
        ("normal", cube, Vec3::NEG_Y, 1e-6),
        ("albedo", cube, Vec3::new(0.1, 0.2, 0.3), 1e-6),
        ("albedo", smoky, Vec3::splat(0.7), 1e-3),
        ("motion", cube, Vec3::new(2.0, 2.0, 0.0), 1e-3),
        ("mask_cube", cube, Vec3::ONE, 1e-6),
        ("mask_cube", smoky, Vec3::ZERO, 0.0),
    ] {
        let found = layer(&image, name, index);
        assert!(found.abs_diff_eq(expected, tolerance), "{name}: {found}");
    }
}

#[test]
fn the_effect_over_its_plate_is_the_full_render() {
    for method in METHODS {
        let render = |shot: Shot| shot.render_well(method, 256);
        let full = render(with_fire(yard("", "")));
        // Another seed, since a real plate shares no noise with the effect.
        let plate = render(Shot::new(format!("seed = 9\n{}", yard("", ""))));
        let mut over = render(with_fire(yard("", "matte = 'catcher'")));
        assert!(mean(&over).w < 0.4 && mean_of_square(&over, [0, 0], 4).w < 0.02, "{method}");
        for (pixel, behind) in over.pixels.iter_mut().zip(&plate.pixels) {
            *pixel = (Vec4::from(*pixel) + Vec4::from(*behind) * (1.0 - pixel[3])).into();
        }
        println!("{method}: worst block {:.4}", worst_block(&over, &full));
        assert!(worst_block(&over, &full) < 0.03, "{method}");
    }
}

#[test]
fn a_holdout_hides_the_effect_and_leaves_nothing() {
    let wall = "\nobject.wall = { shape.box.size = [9, 0.1, 9], position = [-4.5, -2, 0], matte = 'holdout' }";
    for method in METHODS {
        let image = with_fire(yard("", "") + wall).render_well(method, 16);
        assert!(mean_of_square(&image, [10, 12], 12).abs().max_element() < 1e-6, "{method}");
        assert!(mean_of_square(&image, [26, 14], 6).w > 0.5, "{method}");
    }
}
