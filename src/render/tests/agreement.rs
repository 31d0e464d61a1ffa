//! `march`, with its default samples, is within 10 % of `path` in every block of 12 × 12 pixels.

use super::*;

const SKY: &str = "sky.radiance = [0.1, 0.15, 0.25]";
const FRONT_SUN: &str = "sun = { toward = [0.2, -0.9, 0.3], angle = 0 }";
const SIDE_SUN: &str = "sun = { toward = [0.9, 0.1, 0.4], angle = 0 }";
const BACK_SUN: &str = "sun = { toward = [0.15, 0.95, 0.1], angle = 0 }";

/// The cloud overfills the frame's width, so that few blocks hold only a wisp of it.
fn cloud_shot(side: u32, lights: &[&str], density: &Grid, look: Look) -> Shot {
    let text = format!(
        "camera = {{ position = [0, -4, 0.5], fov = 20 }}\nrender.size = [{side}, {side}]\n{}",
        lights.join("\n")
    );
    Shot::new(text).with(density.clone(), look)
}

fn disagreement(shot: &Shot, path_samples: u32) -> f64 {
    let [path, march] = METHODS.map(|method| shot.render_well(method, path_samples));
    worst_block(&march, &path)
}

#[test]
fn on_thick_and_thin_clouds() {
    let (thick, thin) = (cloud(48, 3, 30.0), cloud(48, 4, 2.0));
    for (lights, density, anisotropy, path_samples) in [
        (&[BACK_SUN, SKY][..], &thick, 0.8, 512),
        (&[SIDE_SUN, SKY], &thick, -0.8, 256),
        (&[FRONT_SUN], &thick, 0.8, 2048),
        (&[SKY], &thick, 0.0, 64),
        (&[BACK_SUN], &thin, -0.8, 1024),
    ] {
        let error =
            disagreement(&cloud_shot(48, lights, density, look(0.95, anisotropy)), path_samples);
        assert!(error < 0.1, "{error} with g = {anisotropy} and {lights:?}");
    }
}

#[test]
fn on_coloured_clouds_among_surfaces_under_narrow_and_wide_suns() {
    for angle in [0.53, 30.0] {
        let mut shot = Shot::new(format!(
            "camera = {{ position = [0, -6, 2], look_at = [0, 0, 0.4], fov = 35 }}
             render.size = [72, 48]
             sun = {{ toward = [0.8, 0.1, 0.6], angle = {angle} }}
             sky = {{ radiance = [0.1, 0.15, 0.25], horizon = 0.3 }}
             ground.material.diffuse.albedo = [0.6, 0.4, 0.2]
             object.pillar = {{ shape.box.size = [0.3, 0.6, 2.4], position = [1.2, 0, 0] }}
             object.ball = {{ shape.sphere.radius = 0.4, position = [-1.1, -0.4, 0.4] }}"
        ));
        let blue = Look { albedo: Colour(DVec3::new(0.6, 0.8, 0.95)), ..look(0.0, 0.4) };
        shot = shot.with(cloud(32, 5, 8.0), Look { angstrom: 2.0, ..blue });
        shot = shot.with(cloud(24, 6, 4.0), look(0.3, -0.2));
        shot.volumes[1].0.index_to_world.translation += DVec3::new(-0.4, 0.0, 0.7);
        let error = disagreement(&shot, 128);
        assert!(error < 0.1, "{error} under a sun of {angle}°");
    }
}

#[test]
fn in_a_wide_image_whose_pixels_share_rays_before_within_and_behind_the_smoke() {
    let shot = Shot::new(format!(
        "camera = {{ position = [0, -4, 0], fov = 30 }}
         render.size = [1920, 24]
         {SIDE_SUN}\n{SKY}
         object.before = {{ shape.sphere.radius = 0.05, position = [-0.3, -2, 0] }}
         object.within = {{ shape.sphere.radius = 0.15, position = [0, -0.4, 0] }}
         object.behind = {{ shape.sphere.radius = 0.3, position = [0.9, 2, 0] }}"
    ));
    let error = disagreement(&shot.with(cloud(48, 4, 3.0), look(0.8, 0.3)), 48);
    assert!(error < 0.1, "{error}");
}

#[test]
#[ignore = "takes minutes"]
fn over_a_sweep_of_thickness_anisotropy_and_light() {
    let lightings: [&[&str]; 6] =
        [&[SKY], &[FRONT_SUN], &[SIDE_SUN], &[BACK_SUN], &[SIDE_SUN, SKY], &[BACK_SUN, SKY]];
    let mut worst = 0.0;
    for depth in [30.0, 3.0] {
        let density = cloud(64, 7, depth);
        for (anisotropy, lights) in
            [-0.8, 0.0, 0.8].into_iter().flat_map(|g| lightings.map(|l| (g, l)))
        {
            let error =
                disagreement(&cloud_shot(60, lights, &density, look(0.95, anisotropy)), 2048);
            println!("{:4.1} %  depth {depth}, g {anisotropy}, {lights:?}", error * 100.0);
            worst = error.max(worst);
        }
    }
    assert!(worst < 0.1, "{worst}");
}
