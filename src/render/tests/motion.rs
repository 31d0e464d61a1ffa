//! Motion blur of smoke and fire, against the mean of sharp pictures.

use super::*;

use crate::render::medium::{self, Medium, Recipe, TrackedRay};
use crate::render::ray::Ray;

const VIEW: &str = "time.fps = 25\nrender = { size = [48, 48], bounces = 4 }
    camera = { position = [0, -5, 0.4], look_at = [0, 0, -0.2], fov = 34, shutter = 180 }
    sun = { toward = [0.3, -0.2, 0.9], irradiance = 30 }
    object.floor = { shape.box.size = [9, 9, 0.1], position = [0, 0, -1.3] }";

/// A burning cloud that swells, shears and drifts, so many seconds after mid-exposure. Each of its
/// parts keeps its velocity.
fn swelling(seconds: f32) -> Shot {
    let gradient = glam::Mat3::from_cols(
        Vec3::new(14.0, 0.0, 12.0),
        Vec3::Y * 9.0,
        Vec3::new(-10.0, 0.0, 16.0),
    );
    let drift = Vec3::new(14.0, 0.0, 4.0);
    let moved = DAffine3::from_mat3_translation(
        (glam::Mat3::IDENTITY + gradient * seconds).as_dmat3(),
        (drift * seconds).as_dvec3(),
    );
    let kelvin = grid(IVec3::splat(32), [-DVec3::ONE, DVec3::ONE], |index| {
        900.0 + 900.0 * billows((index.as_vec3() + 0.5) / 16.0 - 1.0, 9)
    });
    let [density, kelvin] = [cloud(32, 3, 6.0), kelvin]
        .map(|grid| Grid { index_to_world: moved * grid.index_to_world, ..grid });
    Shot::new(VIEW)
        .with(density, look(0.5, 0.3))
        .heated(kelvin)
        .moving(flow(1.5, |point| gradient * point + drift))
}

#[test]
fn a_blurred_picture_is_the_mean_of_the_sharp_ones_with_their_shadows_and_firelight() {
    const MOMENTS: u32 = 12;
    let sharp = |moment: u32| {
        let shot = swelling(((moment as f32 + 0.5) / MOMENTS as f32 - 0.5) * SHUTTER as f32);
        Shot { text: format!("seed = {moment}\n{VIEW}"), flow: None, ..shot }.render("path", 32)
    };
    let mut reference = sharp(0);
    for moment in 1..MOMENTS {
        for (mean, pixel) in reference.pixels.iter_mut().zip(sharp(moment).pixels) {
            *mean = Vec4::from(*mean).lerp(pixel.into(), 1.0 / (moment + 1) as f32).into();
        }
    }
    let difference = |image: &Image| {
        let gaps =
            image.pixels.iter().zip(&reference.pixels).map(|(a, b)| f64::from(a[3] - b[3]).abs());
        gaps.sum::<f64>()
    };

    let unblurred = difference(&Shot { flow: None, ..swelling(0.0) }.render("path", 256));
    // Voxels are smaller than pixels here, so four rays leave an error in alpha even without blur.
    for (method, samples) in [("path", 256), ("photon", 256), ("march", 16)] {
        let image = swelling(0.0).render(method, samples);
        let (worst, alpha) = (worst_block(&image, &reference), difference(&image) / unblurred);
        println!(
            "{method}: worst block {worst:.3}, and {alpha:.2} of a sharp picture's error in alpha"
        );
        assert_near(mean(&image).x, mean(&reference).x, 0.03, method);
        assert!(worst < 0.1 && alpha < 0.35, "{method}");
    }
}

#[test]
fn smoke_that_the_camera_follows_is_sharp() {
    let shot = |speed: f32| {
        let keys = |y| format!("{{ keys = [[-1, [-{speed}, {y}, 0]], [1, [{speed}, {y}, 0]]] }}");
        let camera =
            format!("position = {}, look_at = {}, fov = 28, shutter = 180", keys(-4), keys(0));
        Shot::new(format!("time.fps = 25\nrender.size = [48, 48]\ncamera = {{ {camera} }}"))
            .with(cloud(24, 3, 6.0), look(0.0, 0.0))
    };

    for (method, samples) in [("path", 256), ("march", 16)] {
        let still = shot(0.0).render(method, samples);
        let error = |shot: Shot| {
            let image = shot.render(method, samples);
            image.pixels.iter().zip(&still.pixels).map(|(a, b)| (a[3] - b[3]).abs()).sum::<f32>()
        };
        let left_behind = error(shot(30.0));
        let followed = error(shot(30.0).moving(flow(1.0, |_| Vec3::X * 30.0)));
        assert!(followed < 0.05 * left_behind, "{method}: {followed} and {left_behind}");
    }
}

#[test]
fn tracking_and_marching_find_the_optical_depth_of_swirling_smoke_at_any_time() {
    let (density, look) = (cloud(48, 4, 3.0), look(0.0, 0.0));
    // There is no velocity outside a ball, as in a file that stores it only in the smoke.
    let swirl = flow(1.0, |at| {
        (Vec3::Z.cross(at) * 40.0 * at.z + at * 15.0) * f32::from(at.length() < 0.95)
    });
    let volume = Volume { velocity: Some(&swirl), ..Volume::new(&density, None, &look) };
    let media = [Medium::new(&volume, &Recipe::new(&volume, 0.0, SHUTTER, None)).unwrap().unwrap()];
    let mut random = Random::keyed(&[7]);
    let mut point = move || DVec3::from([(); 3].map(|()| f64::from(random.unit()) - 0.5));
    let mut moved = 0.0;
    for _ in 0..60 {
        let (origin, time) = (point().normalize() * 3.0, point().x as f32);
        let ray = Ray { origin, direction: (point() * 1.6 - origin).normalize().as_vec3a(), time };
        let through = |time: f32| {
            let samples =
                (0..6000).map(|at| media[0].extinction(ray.at(f64::from(at) / 1000.0), time));
            libm::expf(-samples.sum::<f32>() / 1000.0)
        };
        let mut tracked_rays: Vec<TrackedRay> = (0..2000)
            .map(|key| TrackedRay::shadow(ray, 6.0, Random::keyed(&[key]).bits()))
            .collect();
        let tracked = medium::transmittance(&media, &mut tracked_rays, 9.0)
            .iter()
            .map(|through| through.x)
            .sum::<f32>()
            / 2000.0;
        for found in [tracked, medium::marched_transmittance(&media, &[(ray, 6.0)])[0].x] {
            assert!((found - through(time)).abs() < 0.03, "{found}, not {}", through(time));
        }
        moved += (through(time) - through(0.0)).abs() / 60.0;
    }
    assert!(moved > 0.03, "{moved}");
}

#[test]
fn refining_shortens_no_streak() {
    let (density, look) =
        (cloud(32, 4, 3.0), Look { detail: Some(Default::default()), ..look(0.0, 0.0) });
    // The two halves part by 200 voxels.
    let parting = flow(1.0, |at| Vec3::Z * 312.5 * at.x.signum());
    let volume = Volume { velocity: Some(&parting), ..Volume::new(&density, None, &look) };
    let [plain, refined] = [None, Some(64.0)].map(|pixels_per_metre| {
        let recipe = Recipe::new(&volume, 0.0, SHUTTER, pixels_per_metre);
        let medium = Medium::new(&volume, &recipe).unwrap().unwrap();
        (f64::from(medium.flow.unwrap().longest_streak()) * medium.voxel, medium.voxel)
    });
    assert!(refined.1 < 0.6 * plain.1);
    assert_near(refined.0, plain.0, 0.05, "the streak");
}
