//! Artefacts that `march` must not have.

use super::*;

/// The root mean square of the relative differences between the 4 × 4 blocks of two pictures.
fn flicker([a, b]: &[Image; 2]) -> f64 {
    let corners: Vec<_> =
        (0..a.height / 4).flat_map(|y| (0..a.width / 4).map(move |x| [4 * x, 4 * y])).collect();
    let squares = corners.iter().map(|&corner| {
        let change = mean_of_square(a, corner, 4).y / mean_of_square(b, corner, 4).y - 1.0;
        change * change
    });
    (squares.sum::<f64>() / corners.len() as f64).sqrt()
}

#[test]
fn a_wall_is_steady_while_smoke_moves_in_sunlight_behind_a_pane() {
    let room = |pane: &str, seed: u64| {
        let text = format!(
            "camera = {{ position = [0, 2, 1], look_at = [0, 3, 1] }}
            render = {{ size = [48, 32], bounces = 8 }}
            sun = {{ toward = [0.1, 0, 1], irradiance = 30 }}
            ground = {{}}
            object.wall = {{ shape.box.size = [9, 0.1, 6], position = [0, 3, 0] }}
            object.eaves = {{ shape.box.size = [9, 2, 0.1], position = [0, 2, 3] }}
            {pane}"
        );
        Shot::new(text).with(cloud(16, seed, 0.3), look(0.9, 0.0))
    };
    let pane = "object.pane = { shape.box.size = [3, 2, 0.01], position = [0, 0, 3], material.glass = {} }";
    let [open, glazed] = ["", pane]
        .map(|pane| flicker(&[1, 2].map(|seed| room(pane, seed).render_well("march", 0))));
    println!("{open:.4} without the pane, and {glazed:.4} with it");
    assert!(glazed < 0.02 && glazed < 2.0 * open + 0.005);
    let [found, due] =
        ["march", "photon"].map(|method| mean(&room(pane, 1).render_well(method, 128)).y);
    assert_near(found, due, 0.04, "the wall");
}

#[test]
fn blurred_edges_have_no_stipple_in_a_wide_image() {
    let text = "time.fps = 25\nrender.size = [1920, 32]\nsky.radiance = 1
        camera = { position = [0, -4, 0], focal_length = 75, shutter = 180";
    let post = "object.post = { shape.box.size = [0.4, 0.01, 9], material.diffuse.albedo = 0 }";
    let column = || {
        grid(IVec3::splat(32), [DVec3::new(-0.2, -0.1, -1.0), DVec3::new(0.2, 0.1, 1.0)], |_| 40.0)
    };
    for (what, shot) in [
        ("a defocused post", Shot::new(format!("{text}, f_stop = 2, focus = 8 }}\n{post}"))),
        (
            "defocused smoke",
            Shot::new(format!("{text}, f_stop = 2, focus = 8 }}")).with(column(), look(0.0, 0.0)),
        ),
        (
            "moving smoke",
            Shot::new(format!("{text} }}"))
                .with(column(), look(0.0, 0.0))
                .moving(flow(2.0, |_| Vec3::X * 3.0)),
        ),
    ] {
        // The edges are upright, so each column of pixels should be even.
        let image = Shot { region: Some([704, 0, 816, 32]), ..shot }.render_well("march", 0);
        let column = |x: usize| {
            let levels = || (0..32).map(|y| image.pixels[y * 1920 + x][1]);
            let mean = levels().sum::<f32>() / 32.0;
            (
                mean,
                (levels().map(|level| (level - mean) * (level - mean)).sum::<f32>() / 32.0).sqrt(),
            )
        };
        let (means, noise): (Vec<f32>, Vec<f32>) = (704..816).map(column).unzip();
        let grain = noise.into_iter().fold(0.0, f32::max);
        let step = means.windows(2).map(|pair| (pair[0] - pair[1]).abs()).fold(0.0, f32::max);
        println!("{what}: grain {grain:.4}, steepest step {step:.3}");
        assert!(means[0] - means[111] > 0.95 && grain < 0.04 && step < 0.12, "{what}");
    }
}

#[test]
fn no_budget_jumps_as_smoke_grows() {
    let look = Look { detail: Some(Default::default()), ..Look::default() };
    let refinement = crate::render::medium::Refinement::new(&look, 9.0, 0.1, 0.0).unwrap();
    let budgets: [&dyn Fn(f64) -> f64; 2] =
        [&|blocks| refinement.affordable_divisions(blocks), &|blocks| {
            crate::render::integrator::lattice_spacing(512.0 * blocks)
        }];
    for budget in budgets {
        let sizes = (0..1500).map(|step| libm::pow(1.01, f64::from(step)));
        assert!(
            sizes
                .into_iter()
                .all(|blocks| (budget(1.01 * blocks) / budget(blocks) - 1.0).abs() < 0.004)
        );
        assert!((budget(1.0) / budget(1e6)).max(budget(1e6) / budget(1.0)) > 3.0);
    }
}

#[test]
fn ground_under_a_sooty_fire_has_the_light_of_path_with_a_post_in_its_core() {
    // Few photons leave it, and most of those land on the post within it.
    let shot = |seed: u32| {
        let text = format!(
            "seed = {seed}\nrender.size = [48, 48]\nground.material.diffuse.albedo = 0.3
            camera = {{ position = [0, -3, 0.2], look_at = [0, -2.9, 0], fov = 120 }}
            object.post = {{ shape.box.size = [0.4, 0.4, 2], position = [0, 0.4, 1] }}"
        );
        let bounds = [DVec3::new(-1.0, -1.0, 1.0), DVec3::new(1.0, 1.0, 3.0)];
        let depth = |index: IVec3| {
            let point = (index.as_vec3() + 0.5) / 16.0 - 1.0;
            0.6 + 0.5 * billows(point, 3) - point.length()
        };
        let density =
            grid(IVec3::splat(32), bounds, |at| 30.0 * (depth(at) * 10.0).clamp(0.0, 1.0));
        let kelvin =
            grid(IVec3::splat(32), bounds, |at| 900.0 + 900.0 * (depth(at) * 5.0).clamp(0.0, 1.0));
        Shot::new(text).with(density, Look { angstrom: 1.0, ..look(0.5, 0.3) }).heated(kelvin)
    };
    let ground = |image: Image| mean_of_square(&image, [12, 24], 24).y;
    let due = ground(shot(0).render("path", 1024));
    let found = [0, 1, 2, 3].map(|seed| ground(shot(seed).render("march", 16)));
    assert_near(found.iter().sum::<f64>() / 4.0, due, 0.05, "the mean of four seeds");
    found.iter().for_each(|&found| assert_near(found, due, 0.15, "one seed"));
}

#[test]
fn a_fire_against_a_thin_wall_leaves_the_ground_behind_it_dark() {
    let ground = |y: f64| {
        let shot = Shot::new(format!(
            "render.size = [32, 32]\nground.material.diffuse.albedo = 0.3
            camera = {{ position = [0, {y}, 0.4], look_at = [0, {}, 0], fov = 120 }}
            object.wall = {{ shape.box.size = [400, 0.01, 400], position = [0, 0.07, 0] }}",
            0.99 * y
        ));
        let (size, bounds) =
            (IVec3::splat(16), [DVec3::new(-1.0, -1.0, 0.2), DVec3::new(1.0, 0.0, 2.2)]);
        let shot = shot.with(grid(size, bounds, |_| 1.0), look(0.0, 0.0));
        mean(&shot.heated(grid(size, bounds, |_| 1500.0)).render_well("march", 0)).y
    };
    let [before, behind] = [-2.0, 1.0].map(ground);
    assert!(behind < 1e-3 * before, "{behind} behind it, and {before} before it");
}
