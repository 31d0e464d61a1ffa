//! Embers and spheres of liquid.

use std::f64::consts::PI;

use super::*;
use crate::optics::BLACKBODY;

const SIDE: f64 = 48.0;
/// Along y from 10 m away. The picture is 20 m wide at the origin.
const WIDE_VIEW: &str = "camera = { position = [0, -10, 0], fov = 90, shutter = 180 }
time.fps = 25\nrender.size = [48, 48]";

pub(super) fn ember(position: Vec3, radius: f32) -> Points {
    particles(vec![position], radius, Vec3::ZERO)
}

fn particles(position: Vec<Vec3>, radius: f32, velocity: Vec3) -> Points {
    let count = position.len();
    Points {
        position,
        velocity: vec![velocity; count],
        radius: vec![radius; count],
        temperature: vec![1800.0; count],
        ..Points::default()
    }
}

/// The luminance of an ember that the sum of the pixels implies, over a blackbody's.
fn flux_share(mut shot: Shot, position: Vec3, radius: f32, velocity: Vec3) -> f64 {
    shot.embers = particles(vec![position], radius, velocity);
    let [path, march] =
        METHODS.map(|method| luminance_of(mean(&shot.render(method, 1))) * SIDE * SIDE);
    assert_eq!(path, march);
    let (direction, distance) = (position.as_dvec3() + DVec3::Y * 10.0).normalize_and_length();
    let solid_angle = PI * f64::from(radius * radius) / (distance * distance);
    let pixel_solid_angle = 4.0 / (SIDE * SIDE) * direction.y * direction.y * direction.y;
    path * pixel_solid_angle / solid_angle / f64::from(luminance(BLACKBODY.radiance(1800.0)))
}

#[test]
fn an_ember_has_its_flux_at_any_size_place_and_speed() {
    for filter in ["tent", "box"] {
        for (position, radius, velocity) in [
            (Vec3::new(0.03, 0.0, 0.11), 1e-6, Vec3::ZERO),
            (Vec3::new(7.0, 0.0, -6.0), 2e-3, Vec3::ZERO),
            (Vec3::new(1.0, 3.0, 2.0), 2e-3, Vec3::new(200.0, 0.0, 90.0)),
            (Vec3::X, 0.6, Vec3::ZERO),
            (Vec3::X, 1.9, Vec3::ZERO),
        ] {
            let shot = Shot::new(format!("{WIDE_VIEW}\nrender.filter = '{filter}'"));
            let share = flux_share(shot, position, radius, velocity);
            assert!((share - 1.0).abs() < 0.01, "{share} for a radius of {radius} m");
        }
    }
}

#[test]
fn a_moving_ember_streaks_without_gaps() {
    let mut shot = Shot::new(WIDE_VIEW);
    // Ten metres in the shutter's time, which is 24 pixels.
    shot.embers = particles(vec![Vec3::ZERO], 1e-3, Vec3::X * (10.0 / SHUTTER) as f32);
    let image = shot.render("march", 1);
    let row: Vec<f32> = image.pixels[24 * 48..][..48].iter().map(|pixel| pixel[0]).collect();
    // Pixels off the axis span a smaller angle, and the same flux makes them brighter.
    let even = |x: usize| row[x] / Vec3::new((x as f32 - 23.5) / 24.0, 1.0, 0.0).length();
    assert!((13..35).all(|x| (even(x) / row[24] - 1.0).abs() < 0.01), "{row:?}");
    assert!(row[..11].iter().chain(&row[37..]).all(|&level| level == 0.0));
}

#[test]
fn smoke_dims_the_embers_behind_it_and_surfaces_hide_them() {
    let smoke = grid(IVec3::splat(16), [-DVec3::ONE, DVec3::ONE], |_| 1.0);
    for (y, depth) in [(-3.0, 0.0), (0.2, 1.2), (5.0, 2.0)] {
        let shot = Shot::new(WIDE_VIEW).with(smoke.clone(), look(0.0, 0.0));
        let share = flux_share(shot, Vec3::Y * y, 1e-3, Vec3::ZERO);
        assert!((share / libm::exp(-depth) - 1.0).abs() < 0.01, "{share} at y = {y}");
    }
    for (y, expected) in [(-3.0, 1.0), (3.0, 0.0), (-20.0, 0.0)] {
        let shot = Shot::new(format!("{WIDE_VIEW}\nobject.ball.shape.sphere.radius = 1"));
        let share = flux_share(shot, Vec3::Y * y, 1e-3, Vec3::ZERO);
        assert!((share - expected).abs() < 0.01, "{share} at y = {y}");
    }
}

#[test]
fn liquid_particles_look_like_the_same_spheres_as_objects() {
    let text = "camera = { position = [0, -5, 3], fov = 30 }\nrender.size = [48, 36]
                sun.toward = [0.8, 0.1, 0.5]\nsky = {}\nground = {}\n";
    let centres: Vec<Vec3> =
        (0..9).map(|at| Vec3::new((at % 3) as f32, (at / 3) as f32, 1.6) * 0.5 - 0.5).collect();
    let objects = centres.iter().enumerate().map(|(at, centre)| {
        format!("object.o{at} = {{ shape.sphere.radius = 0.27, position = {centre} }}\n")
    });
    let reference = Shot::new(text.to_owned() + &objects.collect::<String>()).render("path", 128);
    let mut shot = Shot::new(text);
    shot.liquid = particles(centres, 0.27, Vec3::ZERO);
    for (method, tolerance) in [("path", 0.002), ("march", 0.05)] {
        let error = worst_block(&shot.render_well(method, 128), &reference);
        assert!(error < tolerance, "{method}: {error}");
    }
}

#[test]
fn fire_and_particles_have_the_same_bits_on_1_2_and_5_threads() {
    let mut random = Random::keyed(&[1]);
    let mut place = move || Vec3::new(random.unit() - 0.5, random.unit() - 0.5, random.unit());
    let mut shot = fire::fireball([32, 24]);
    shot.embers = particles((0..3000).map(|_| place() * 3.0).collect(), 4e-3, Vec3::Z * 9.0);
    shot.liquid =
        particles((0..20_000).map(|_| place() - Vec3::X * 1.5).collect(), 0.01, Vec3::ZERO);
    assert_same_bits_on_1_2_and_5_threads(&shot, &METHODS);
}

#[test]
fn an_ember_shows_in_a_mirror_with_the_flux_of_its_image() {
    // The camera looks down at the mirror, and not at the ember.
    let mut shot = Shot::new(
        "camera = { position = [0, -2, 2], look_at = [0, 0, 0], fov = 4 }\nrender.size = [32, 32]\nground.material.mirror = {}",
    );
    shot.embers = Points {
        id: vec![crate::frame::FIRST_EMBER_ID],
        ..particles(vec![Vec3::new(0.0, 1.0, 1.0)], 2e-3, Vec3::ZERO)
    };
    let (solid_angle, view) = (PI * 4e-6 / 18.0, 2.0 * libm::tan(2f64.to_radians()));
    let due = f64::from(luminance(BLACKBODY.radiance(1800.0))) * solid_angle / (view * view);
    for method in METHODS {
        assert_near(luminance_of(mean(&shot.render(method, 128))), due, 0.12, method);
    }
}
