//! Smoke that glows, and the light that it sheds.

use std::f64::consts::PI;

use super::*;
use crate::optics::{BLACKBODY, Rgb, angstrom_factors, filter_firelight, luminance};
use crate::render::emission_grid;

/// Of a blackbody at 1500 K, from Planck's law and the observer's full table.
const LUMINANCE_AT_1500_K: f64 = 7740.3 / 683.0;

const SLAB: [DVec3; 2] = [DVec3::new(-1e3, -1e3, 1.0), DVec3::new(1e3, 1e3, 2.0)];
const DOWN_AT_SLAB: &str = "camera = { position = [0, 0, 5], fov = 1 }\nrender.size = [24, 24]";

fn soot() -> Look {
    Look { angstrom: 1.0, ..look(0.25, 0.3) }
}

#[test]
fn a_glowing_slab_has_its_analytic_luminance() {
    let size = IVec3::new(9, 9, 10);
    for depth in [0.2, 1.0, 30.0] {
        let shot = Shot::new(DOWN_AT_SLAB)
            .with(grid(size, SLAB, |_| depth as f32), look(0.0, 0.0))
            .heated(grid(size, SLAB, |_| 1500.0));
        for method in METHODS {
            let expected = LUMINANCE_AT_1500_K * (1.0 - libm::exp(-depth));
            assert_near(luminance_of(mean(&shot.render_well(method, 256))), expected, 0.02, method);
        }
    }
}

#[test]
fn temperature_may_have_its_own_transform_and_unit() {
    let mut kilokelvin = grid(IVec3::splat(20), [DVec3::splat(-5.0), DVec3::splat(5.0)], |_| 1.5);
    kilokelvin.index_to_world = DAffine3::from_rotation_x(0.7) * kilokelvin.index_to_world;
    let look = Look { emission: 3.0.into(), temperature_scale: 1000.0, ..look(0.0, 0.0) };
    let narrow = [DVec3::new(-2.0, -2.0, 1.0), DVec3::new(2.0, 2.0, 2.0)];
    let shot = Shot::new(DOWN_AT_SLAB)
        .with(grid(IVec3::splat(12), narrow, |_| 1.0), look)
        .heated(kilokelvin);
    for method in METHODS {
        let expected = 3.0 * LUMINANCE_AT_1500_K * (1.0 - libm::exp(-1.0));
        assert_near(luminance_of(mean(&shot.render_well(method, 64))), expected, 0.02, method);
    }
}

/// Kirchhoff's law: emission, scattering and both ways of finding the flames must all add up.
#[test]
fn the_inside_of_thick_hot_smoke_shows_planck_radiance() {
    let (size, bounds) = (IVec3::splat(16), [DVec3::splat(-2.0), DVec3::splat(2.0)]);
    let text = "camera = { position = [0, -0.5, 0], fov = 90 }\nrender.size = [24, 24]";
    let shot = Shot::new(text)
        .with(
            grid(size, bounds, |at| 6.0 + 3.0 * (at.x % 3) as f32),
            Look { angstrom: 1.0, ..look(0.6, 0.3) },
        )
        .heated(grid(size, bounds, |_| 2500.0))
        .with(grid(size, bounds, |_| 2.0), look(1.0, 0.0));
    for method in METHODS {
        let ratio =
            mean(&shot.render_well(method, 128)).truncate().as_vec3a() / BLACKBODY.radiance(2500.0);
        assert!((ratio - 1.0).abs().max_element() < 0.02, "{method}: {ratio}");
    }
}

#[test]
fn cold_smoke_and_no_emission_change_no_bit() {
    let text = "camera.position = [0, -4, 0.5]\nrender.size = [16, 16]\nsun = {}";
    let at = |kelvin: f32| grid(IVec3::splat(8), [-DVec3::ONE, DVec3::ONE], |_| kelvin);
    let shot = |look| Shot::new(text).with(cloud(16, 1, 4.0), look);
    for method in METHODS {
        let plain = shot(soot()).render(method, 2);
        assert!(shot(soot()).heated(at(600.0)).render(method, 2) == plain);
        assert!(
            shot(Look { emission: 0.0.into(), ..soot() }).heated(at(2000.0)).render(method, 2)
                == plain
        );
    }
}

/// A black sphere lights the ground as a point of intensity πR²L would.
#[test]
fn a_ball_of_fire_lights_the_ground_by_the_inverse_square() {
    let (size, centre, radius, extinction) = (IVec3::splat(40), DVec3::Z * 1.5, 0.9, 5.0);
    let bounds = [centre - 1.0, centre + 1.0];
    let ball = grid(size, bounds, |at| {
        let out = ((at.as_dvec3() + 0.5) / 20.0 - 1.0).length_squared() / (radius * radius);
        (extinction * (1.0 - out)) as f32
    });
    // The mean of 1 - exp(-depth) over rings of equal area on the ball's disc.
    let depth =
        |ring: i32| 4.0 / 3.0 * extinction * radius * libm::pow((f64::from(ring) + 0.5) / 1e3, 1.5);
    let emissivity = (0..1000).map(|ring| 1.0 - libm::exp(-depth(ring))).sum::<f64>() / 1e3;
    for x in [0.0, 2.0, 9.0] {
        let shot = Shot::new(format!(
            "camera = {{ position = [{x}, 0, 0.2], look_at = [{x}, 0, 0], fov = 5 }}
             render.size = [16, 16]
             ground.material.diffuse.albedo = 0.5"
        ));
        let shot = shot.with(ball.clone(), look(0.0, 0.0)).heated(grid(size, bounds, |_| 1500.0));
        let distance = centre.distance(DVec3::X * x);
        let intensity = PI * radius * radius * emissivity * LUMINANCE_AT_1500_K;
        let expected = 0.5 / PI * intensity * centre.z / (distance * distance * distance);
        for (method, tolerance) in [("path", 0.02), ("march", 0.05)] {
            let found = luminance_of(mean(&shot.render_well(method, 512)));
            assert_near(found, expected, tolerance, &format!("{method} at {x} m"));
        }
    }
}

/// A billowing ball that burns below and is soot above, in dust, over the ground and lit by
/// nothing else.
pub fn fireball(size: [u32; 2]) -> Shot {
    let text = format!(
        "camera = {{ position = [0, -7, 2], look_at = [0, 0, 0.7], fov = 35 }}
         render.size = {size:?}
         ground.material.diffuse.albedo = 0.3
         object.post = {{ shape.box.size = [0.2, 0.2, 1], position = [1.4, -0.6, 0.5] }}"
    );
    let kelvin = grid(IVec3::splat(32), [-DVec3::ONE, DVec3::ONE], |index| {
        let point = (index.as_vec3() + 0.5) / 16.0 - 1.0;
        let heat = 0.9 + billows(point, 9) - 1.1 * point.distance(Vec3::new(0.0, -0.1, -0.4));
        300.0 + 1600.0 * (1.5 * heat).clamp(0.0, 1.0)
    });
    let [density, dust, kelvin] = [cloud(32, 3, 6.0), cloud(24, 8, 0.7), kelvin].map(|mut grid| {
        grid.index_to_world.translation.z += 1.0;
        grid
    });
    Shot::new(text).with(density, soot()).heated(kelvin).with(dust, look(0.9, 0.3))
}

#[test]
fn march_is_within_a_tenth_of_path_on_flame_smoke_and_lit_ground() {
    let mut shot = fireball([72, 48]);
    let path = shot.render("path", 384);
    // The smoke fills only five cells, whose luck moves its mean by 4 % from seed to seed.
    let marches = [0, 1, 2, 3].map(|seed| {
        Shot { text: format!("seed = {seed}\n{}", shot.text), ..fireball([72, 48]) }
            .render_well("march", 0)
    });
    // Without surfaces or scattering, only the flame's own light and the smoke's alpha are left.
    shot.text = shot.text.lines().take(2).collect::<Vec<_>>().join("\n") + "\nrender.bounces = 0";
    let bare = shot.render("march", 4);
    let glow = |pixel: &[f32; 4]| luminance(Rgb::from_slice(pixel));
    let part = |at: usize| match (glow(&bare.pixels[at]), bare.pixels[at][3]) {
        (5.0.., _) => "flame",
        (..0.1, 0.5..) => "smoke",
        (_, ..0.01) => "ground",
        _ => "between",
    };
    for name in ["flame", "smoke", "ground"] {
        let pixels: Vec<usize> = (0..bare.pixels.len()).filter(|&at| part(at) == name).collect();
        assert!(pixels.len() > 50, "only {} pixels of {name}", pixels.len());
        let sum = |image: &Image| {
            pixels.iter().map(|&at| f64::from(glow(&image.pixels[at]))).sum::<f64>()
        };
        let (ours, theirs) = (marches.iter().map(sum).sum::<f64>() / 4.0, sum(&path));
        println!("{name}: {} pixels, march / path = {:.3}", pixels.len(), ours / theirs);
        assert_near(ours, theirs, 0.1, name);
    }
}

#[test]
fn the_emission_grid_holds_absorption_times_planck_radiance() {
    let (size, bounds) = (IVec3::splat(12), [DVec3::ZERO, DVec3::ONE]);
    let (density, kelvin) = (grid(size, bounds, |_| 4.0), grid(size, bounds, |_| 2000.0));
    let export = |look: &Look| {
        let volume = Volume::new(&density, Some(&kelvin), look);
        emission_grid(&volume, 0.0).unwrap()
    };
    let emission = export(&soot());
    let expected = 4.0 * 0.75 * filter_firelight(BLACKBODY.radiance(2000.0), angstrom_factors(1.0));
    let block = emission.topology.find(IVec3::ZERO).unwrap();
    for (channel, expected) in emission.channels.iter().zip(expected.to_array()) {
        assert_near(channel[block][511].into(), expected.into(), 1e-4, "a voxel");
        let total: f64 = channel.iter().map(Block::sum).sum();
        assert_near(total, f64::from(expected) * 1728.0, 1e-3, "the sum");
    }
    assert_eq!(export(&Look { emission: 0.0.into(), ..soot() }).topology.len(), 0);
}

#[test]
fn a_reaction_zone_shines_blue_by_its_heat_release_and_smoke_dims_it() {
    // A metre of 3 MW/m³, behind a metre of black smoke.
    let slab = |y: f64, value: f32| {
        grid(IVec3::splat(16), [DVec3::new(-1.0, y, -1.0), DVec3::new(1.0, y + 1.0, 1.0)], |_| {
            value
        })
    };
    for (depth, method) in [(0.0, "path"), (1.0, "march")] {
        let shot = Shot::new("camera = { position = [0, -9, 0], fov = 1 }\nrender.size = [8, 8]");
        let black = Look { albedo: Colour::grey(0.0), ..Look::default() };
        let image = Shot { flame: Some(slab(0.0, 0.75)), ..shot.with(slab(-2.0, depth), black) }
            .render(method, 4);
        let (found, lumens) = (mean(&image), 5e-4 * 3e6);
        let due = lumens / (4.0 * std::f64::consts::PI * 683.0) * libm::exp(-f64::from(depth));
        assert_near(luminance_of(found), due, 0.02, method);
        assert!(found.z > 3.0 * found.y && found.y > found.x);
    }
}
