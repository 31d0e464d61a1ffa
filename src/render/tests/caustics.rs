//! Light through glass and off mirrors: exact cases, and the methods against each other.

use std::f64::consts::PI;

use super::*;

/// White ground at the foot of an upright mirror, seen from above. No ray returns to the ground.
fn before_a_mirror(light: &str) -> Shot {
    Shot::new(format!(
        "camera = {{ position = [0, 0, 3], fov = 8 }}
         render.size = [24, 24]
         ground.material.diffuse.albedo = 1
         [object.mirror]
         shape.rectangle = {{ u = [0, 2, 0], v = [0, 0, 2] }}
         position = [1, -1, 0]
         material.mirror = {{}}
         {light}"
    ))
}

#[test]
fn a_mirror_adds_the_image_of_each_kind_of_light() {
    // Straight overhead at 2 m, and its image 2 m to the side.
    let lamp = 10.0 / PI * (1.0 / 4.0 + 0.5f64.sqrt() / 8.0);
    let glowing_ball = format!("material.emitter.radiance = {}", 10.0 / (PI * 1e-6));
    for (light, expected) in [
        ("[sun]\ntoward = [-0.6, 0, 0.8]\nirradiance = 1\nangle = 0", 2.0 * 0.8 / PI),
        ("[light.a]\nposition = [0, 0, 2]", lamp),
        ("[light.a]\nposition = [0, 0, 2]\nkind.spot = { angle = 140, radius = 0.05 }", lamp),
        ("[light.a]\nposition = [0, 0, 2]\nkind.area.width = 0.1", 10.0 / PI * (0.25 + 0.5 / 8.0)),
        (
            &format!(
                "[object.a]\nposition = [0, 0.3, 2]\nshape.sphere.radius = 1e-3\n{glowing_ball}"
            ),
            lamp * 0.971,
        ),
    ] {
        for (method, samples) in [("photon", 128), ("march", 4)] {
            // Across the view the lamps' light falls by 0.8 %.
            let found = mean(&before_a_mirror(light).render(method, samples)).x;
            assert_near(
                found,
                expected * if light.contains("sun") { 1.0 } else { 0.992 },
                0.012,
                light,
            );
        }
    }
}

#[test]
fn a_mirror_adds_the_image_of_a_flame() {
    let (size, bounds) = (IVec3::splat(8), [DVec3::new(-0.1, 0.4, 1.9), DVec3::new(0.1, 0.6, 2.1)]);
    let lit = |bounces: u32, method| {
        let mut shot = before_a_mirror("").with(grid(size, bounds, |_| 0.1), look(0.0, 0.0));
        shot.text = format!("render.bounces = {bounces}\n{}", shot.text);
        mean(&shot.heated(grid(size, bounds, |_| 1500.0)).render_well(method, 128)).x
    };
    let image_over_flame = libm::pow(4.25 / 8.25, 1.5);
    for method in ["photon", "march"] {
        assert_near(lit(2, method) / lit(1, "path"), 1.0 + image_over_flame, 0.025, method);
    }
}

/// Thin smoke in a sunbeam that a mirror has turned level, and in the shade of a roof.
#[test]
fn a_reflected_sunbeam_shows_in_smoke() {
    let shot = Shot::new(
        "camera = { position = [0, -20, 0], fov = 1 }
         render.size = [16, 16]
         sun = { toward = [0, 0, 1], irradiance = 100 }
         [object.roof]
         shape.box.size = [3, 5, 0.1]
         position = [0, 0, 3]
         material.diffuse.albedo = 0
         [object.mirror]
         shape.rectangle = { u = [0, 1, 0], v = [1, 0, 1] }
         position = [3, -0.5, -0.5]
         material.mirror = {}",
    );
    let shot =
        shot.with(grid(IVec3::splat(8), [-DVec3::ONE, DVec3::ONE], |_| 2e-3), look(1.0, 0.0));
    for (method, samples) in [("photon", 256), ("march", 4)] {
        assert_near(
            mean(&shot.render(method, samples)).x,
            100.0 * 2e-3 / (4.0 * PI),
            0.025,
            method,
        );
    }
}

/// Its lamp is large, so that paths alone can find the caustics.
fn glass_metal_and_smoke() -> Shot {
    let shot = Shot::new(
        "camera = { position = [0, -5, 2.2], look_at = [0, 0, 0.4], fov = 38 }
         render = { size = [48, 36], bounces = 12 }
         sky.radiance = 0.03
         light.key = { position = [-1.5, 1, 3], intensity = 20, kind.area.width = 3 }
         ground.material.plastic = { albedo = [0.6, 0.5, 0.4], roughness = 0.25 }
         [object.ball]
         shape.sphere.radius = 0.5
         position = [-0.5, -0.5, 0.7]
         material.glass = { absorption = [0.6, 0.2, 0] }
         [object.frosted]
         shape.cylinder = { radius = 0.25, height = 0.6 }
         position = [-1.45, -0.9, 0.31]
         material.glass.roughness = 0.45
         [object.egg]
         shape.sphere.radius = 0.4
         scale = [1, 1, 1.3]
         position = [1, 0.3, 0.52]
         material.metal = { albedo = [0.95, 0.7, 0.3], roughness = 0.15 }",
    );
    shot.with(cloud(16, 3, 1.0), Look { angstrom: 1.0, ..look(0.9, 0.3) })
}

#[test]
fn the_methods_converge_on_glass_metal_and_smoke() {
    let shot = glass_metal_and_smoke();
    let path = shot.render("path", 2048);
    for (method, samples, block, overall) in
        [("photon", 1024, 0.03, 0.005), ("march", 4, 0.1, 0.02)]
    {
        let image = shot.render(method, samples);
        let worst = worst_block(&image, &path);
        println!("{method}: worst block {worst:.4}, mean {:.4}", mean(&image).y / mean(&path).y);
        assert!(worst < block, "{method}: {worst}");
        assert_near(mean(&image).y, mean(&path).y, overall, method);
    }
}

#[test]
fn photons_have_the_same_bits_on_any_threads() {
    assert_same_bits_on_1_2_and_5_threads(&glass_metal_and_smoke(), &["photon", "march"]);
}

#[test]
fn dispersion_bends_blue_further_than_red() {
    let shot = Shot::new(
        "camera = { position = [3.6, 0, 0.9], look_at = [3.6, 0, 0], fov = 120 }
         render = { size = [96, 4], bounces = 3 }
         light.beam = { position = [-3, 0, 2.5], look_at = [0, 0, 1.5], kind.spot.angle = 0.2 }
         ground = {}
         [object.block]
         shape.box.size = [9, 1, 0.5]
         position = [0, 0, 1.5]
         material.glass.abbe = 5",
    );
    let image = shot.render("photon", 32);
    let [red, blue] = [0, 2].map(|channel| {
        let levels = image.pixels.iter().map(|pixel| pixel[channel]);
        let moment: f32 =
            levels.clone().enumerate().map(|(at, level)| (at % 96) as f32 * level).sum();
        moment / levels.sum::<f32>()
    });
    assert!(red - blue > 0.8, "red lands at {red}, and blue at {blue}");
}
