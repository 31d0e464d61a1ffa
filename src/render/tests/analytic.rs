//! Cases with exact answers. `path` must be within four standard errors, each at most 0.25 % of
//! the value, and `march` within 2 %.

use std::f64::consts::PI;

use super::*;
use crate::render::cases::{HALF_SPACES, mean_and_error, pencil};
pub use crate::render::cases::{SKY, SKY_OVER_BLACK, layer as slab};
use crate::render::medium::{Medium, Recipe, marched};
use crate::render::ray::Ray;
use crate::scene::picture::Sampling;

/// Checks the mean of a picture in which every pixel has the same answer.
#[track_caller]
pub fn assert_shows(shot: &Shot, path_samples: u32, expected: DVec3) {
    let [found, error] = mean_and_error(&shot.render("path", path_samples));
    assert!(error.cmple(expected * 0.0025).all(), "{error} is too noisy to judge {expected}");
    // The published figures have five decimals.
    let allowed = error * 4.0 + 5e-6;
    assert!((found - expected).abs().cmple(allowed).all(), "{found} ± {error}, not {expected}");

    let marched = mean(&shot.render("march", 16)).truncate();
    assert!((marched / expected - 1.0).abs().max_element() < 0.02, "{marched}, not {expected}");
}

/// A pencil of rays along z, under a sky of radiance 1 unless `light` says otherwise.
pub fn along_z(from: f64, light: &str) -> Shot {
    Shot::new(pencil(from, light))
}

#[test]
fn lossless_surfaces_vanish_in_a_white_furnace() {
    let shot = Shot::new(
        "camera = { position = [1, -4, 2], look_at = [0, 0, 0.5], fov = 35 }
         render = { size = [32, 32], bounces = 10000 }
         sky.radiance = 1
         ground.material.diffuse.albedo = 1
         [object.ball]
         shape.sphere.radius = 0.5
         position = [-0.6, 0, 0.5]
         material.diffuse.albedo = 1
         [object.crate]
         shape.box.size = [0.7, 0.9, 0.5]
         position = [0.3, 0, 0.6]
         rotation = [20, 30, 40]
         material.diffuse.albedo = 1
         [object.drum]
         shape.cylinder = { radius = 0.3, height = 1.5 }
         position = [0.4, 0.6, 0.7]
         material.diffuse.albedo = 1",
    );
    assert_shows(&shot, 16, DVec3::ONE);
}

#[test]
fn lossless_smoke_vanishes_in_a_white_furnace() {
    let scene = "camera = { position = [0, -4, 0.5], fov = 24 }
                 render = { size = [32, 32], bounces = 10000 }
                 sky.radiance = 1";
    assert_shows(&Shot::new(scene).with(cloud(24, 1, 10.0), look(1.0, 0.5)), 16, DVec3::ONE);

    // Coloured extinction leaves each path uneven weights, which must average out.
    let shot = Shot::new(scene)
        .with(cloud(24, 1, 4.0), Look { angstrom: 3.0, ..look(1.0, 0.5) })
        .with(cloud(16, 2, 3.0), Look { angstrom: -1.0, ..look(1.0, -0.4) });
    assert_shows(&shot, 128, DVec3::ONE);
}

#[test]
fn extinction_varies_with_wavelength_and_adds_between_volumes() {
    let layered = || slab(|index| [0.0, 0.25, 1.5, 0.25][index.z as usize % 4]);
    let soot = |angstrom| Look { angstrom, ..look(0.0, 0.0) };
    let shot = along_z(3.0, SKY).with(layered(), soot(2.0)).with(layered(), soot(-1.0));
    let ratios = DVec3::new(610.0, 550.0, 465.0) / 550.0;
    let depth = 0.5 / (ratios * ratios) + 0.5 * ratios;
    assert_shows(&shot, 512, depth.map(|depth| libm::exp(-depth)));
}

#[test]
fn a_fine_volume_keeps_its_optical_depth_through_haze_and_a_thick_sheet() {
    // Both have 17 million voxels, but only those that were refined may take longer steps.
    for (side, sheet, interpolation) in
        [(256, 101..104, Sampling::Trilinear), (64, 25..26, Sampling::Smooth)]
    {
        let (size, bounds) = (IVec3::splat(side), [DVec3::new(-1.0, -1.0, 1.0), DVec3::splat(2.0)]);
        let thick = 0.5 + side as f32 / sheet.len() as f32;
        let density =
            grid(size, bounds, |index| if sheet.contains(&index.z) { thick } else { 0.5 });
        let shot = along_z(5.0, SKY).with(density, Look { interpolation, ..look(0.0, 0.0) });
        assert_near(mean(&shot.render("march", 16)).x, libm::exp(-1.5), 0.02, "transmittance");
    }
}

#[test]
fn steps_that_lengthen_deep_in_smoke_find_its_optical_depth() {
    let (density, look) = (cloud(48, 4, 30.0), look(0.0, 0.0));
    let volume = Volume::new(&density, None, &look);
    let medium = Medium::new(&volume, &Recipe::new(&volume, 0.0, 0.0, None)).unwrap().unwrap();
    let mut random = Random::keyed(&[7]);
    let mut aim = || glam::Vec3A::new(random.unit() - 0.5, 3.0, random.unit() - 0.5).normalize();
    let sights: Vec<_> = (0..40).map(|_| (Ray::new(DVec3::Y * -4.0, aim()), 6.0)).collect();
    for ((ray, _), (found, _)) in sights.iter().zip(marched(&medium, &sights, f32::INFINITY, 1.0)) {
        let samples = (0..6000).map(|at| medium.extinction(ray.at(f64::from(at) / 1000.0), 0.0));
        let depth = samples.sum::<f32>() / 1000.0;
        assert!((found - depth).abs() < 0.02 * depth + 0.01, "{found}, not {depth}");
    }
}

#[test]
fn a_sunlit_half_space_has_chandrasekhars_radiance() {
    for (albedo, h, _) in HALF_SPACES {
        let shot = along_z(3.0, "sun = { toward = [0, 0, 1], irradiance = 1, angle = 0 }")
            .with(slab(|_| 40.0), look(albedo, 0.0));
        assert_shows(&shot, 256, DVec3::splat(albedo * h * h / (8.0 * PI)));
    }
}

#[test]
fn the_ground_gets_the_suns_irradiance_at_any_angular_size() {
    for angle in [0.0, 0.53, 20.0, 90.0] {
        let light = format!(
            "sun = {{ toward = [0.6, 0, 0.8], irradiance = [1, 2, 3], angle = {angle} }}
             ground.material.diffuse.albedo = 0.5"
        );
        assert_shows(&along_z(3.0, &light), 16, DVec3::new(1.0, 2.0, 3.0) * 0.8 * 0.5 / PI);
    }
}

#[test]
fn the_ground_gets_the_cosine_weighted_mean_of_a_graded_sky() {
    let light = "sky = { radiance = 1, horizon = 4 }\nground.material.diffuse.albedo = 1";
    // The integral of 2 z (1 - z)⁴ is 1/15.
    assert_shows(&along_z(3.0, light), 16, DVec3::splat(1.0 + 3.0 / 15.0));
}
