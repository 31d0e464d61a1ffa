//! How volumes, surfaces and threads combine.

use std::sync::Mutex;

use super::*;
use crate::frame::Tile;

const CLOUD_SCENE: &str = "camera = { position = [0, -4, 0.5], fov = 24 }
                           render.size = [24, 24]
                           sun = {}
                           sky = {}";

#[test]
fn overlapping_volumes_add() {
    let whole = Shot::new(CLOUD_SCENE).with(cloud(24, 1, 6.0), look(0.6, 0.3));
    let parts = Shot::new(CLOUD_SCENE)
        .with(cloud(24, 1, 2.0), look(0.0, -0.9))
        .with(cloud(24, 1, 4.0), look(0.9, 0.3));
    let reference = whole.render("path", 1024);
    for (method, tolerance) in [("path", 0.02), ("march", 0.05)] {
        let error = worst_block(&parts.render_well(method, 1024), &reference);
        assert!(error < tolerance, "{method}: {error}");
    }
}

/// A pencil of rays from the side at a point, under a noon sun that scatters once.
fn under_noon_sun(target: [f64; 3], more: &str) -> Shot {
    Shot::new(format!(
        "camera = {{ position = [0, -9, 0.9], look_at = {target:?}, fov = 0.1 }}
         render = {{ size = [16, 16], bounces = 1 }}
         sun = {{ toward = [0, 0, 1], angle = 0 }}
         {more}"
    ))
}

fn cube(centre: DVec3, extinction: f32) -> Grid {
    grid(IVec3::splat(12), [centre - 0.5, centre + 0.5], |_| extinction)
}

#[test]
fn smoke_shadows_the_ground_objects_and_other_smoke() {
    let ball = "object.ball.shape.sphere.radius = 0.1";
    let receivers: [fn(&str) -> Shot; 3] = [
        |_| under_noon_sun([0.0; 3], "ground = {}"),
        |ball| under_noon_sun([0.0, 0.0, 0.07], ball),
        |_| under_noon_sun([0.0; 3], "").with(cube(DVec3::ZERO, 1.0), look(1.0, 0.0)),
    ];
    for (receiver, method) in receivers.into_iter().flat_map(|r| METHODS.map(|m| (r, m))) {
        let above =
            grid(IVec3::splat(12), [DVec3::new(-2.0, -2.0, 2.0), DVec3::splat(3.0)], |_| 1.5);
        let [lit, shaded] = [receiver(ball), receiver(ball).with(above, look(0.0, 0.0))]
            .map(|shot| mean(&shot.render_well(method, 512)).x);
        let through = shaded / lit / libm::exp(-1.5);
        assert!(lit > 0.01 && (through - 1.0).abs() < 0.02, "{method}: {shaded} of {lit}");
    }
}

#[test]
fn objects_shadow_smoke_and_the_ground() {
    let roof = "object.roof = { shape.box.size = [2, 2, 0.01], position = [0, 0, 5] }";
    for method in METHODS {
        let brightness = |more: &str| {
            let smoke = under_noon_sun([0.0; 3], more).with(cube(DVec3::ZERO, 1.0), look(1.0, 0.0));
            let ground = under_noon_sun([0.0; 3], &format!("ground = {{}}\n{more}"));
            [smoke, ground].map(|shot| mean(&shot.render_well(method, 16)).x)
        };
        assert!(brightness("").iter().all(|&level| level > 0.05), "{method}");
        assert_eq!(brightness(roof), [0.0; 2], "{method}");
    }
}

#[test]
fn surfaces_are_opaque_and_hide_the_smoke_behind_them() {
    let wall = "object.wall = { shape.box.size = [2, 0.1, 2], position = [0, -2, 0] }";
    let shot = under_noon_sun([0.0; 3], wall).with(cube(DVec3::ZERO, 5.0), look(1.0, 0.0));
    for method in METHODS {
        assert!(mean(&shot.render_well(method, 16)).abs_diff_eq(DVec4::W, 1e-6), "{method}");
    }
}

#[test]
fn a_tile_looks_like_the_voxels_it_stands_for() {
    let voxels = grid(IVec3::splat(128), [DVec3::splat(-0.6), DVec3::splat(0.6)], |_| 2.0);
    let tile = Grid {
        topology: Arc::default(),
        active: Vec::new(),
        channels: vec![Vec::new()],
        tiles: vec![Tile { origin: IVec3::ZERO, side: 128, value: [2.0; 3], active: true }],
        ..voxels.clone()
    };
    let [voxels, tile] =
        [voxels, tile].map(|grid| Shot::new(CLOUD_SCENE).with(grid, look(0.5, 0.3)));
    for method in METHODS {
        assert!(voxels.render(method, 1) == tile.render(method, 1), "{method}");
    }
}

#[test]
fn a_voxel_is_a_tent_around_its_index_under_any_transform() {
    let mut speck =
        grid(IVec3::splat(8), [DVec3::ZERO, DVec3::ONE], |at| f32::from(at == IVec3::splat(7)));
    // Index x runs along world z, stretched and sheared, and index (7, 7, 7) is at (1, 2, 3).
    let axes = glam::DMat3::from_cols(DVec3::Z * 2.0, DVec3::new(0.0, 0.5, 0.3), DVec3::X * -0.25);
    let centre = DVec3::new(1.0, 2.0, 3.0);
    speck.index_to_world = DAffine3::from_mat3_translation(axes, centre - axes * DVec3::splat(7.0));
    for (x, y, depth) in [(1.0, 2.0, 2.0), (1.125, 2.0, 1.0), (0.875, 2.25, 0.5), (1.26, 2.0, 0.0)]
    {
        let text = format!(
            "camera = {{ position = [{x}, {y}, 9], look_at = [{x}, {y}, 0], fov = 0.001 }}
             render.size = [16, 16]"
        );
        let shot = Shot::new(text).with(speck.clone(), look(0.0, 0.0));
        for method in METHODS {
            let alpha = mean(&shot.render_well(method, 512)).w;
            assert!(
                (1.0 - alpha - libm::exp(-depth)).abs() < 6e-3,
                "{method} at {x}, {y}: {alpha}"
            );
        }
    }
}

#[test]
fn the_image_has_x_to_the_right_and_z_up() {
    let shot = Shot::new(
        "camera = { position = [0, -4, 0], fov = 90 }
         render.size = [8, 8]
         object.ball = { shape.sphere.radius = 1.5, position = [2.5, 0, 2.5] }",
    );
    for method in METHODS {
        let image = shot.render_well(method, 16);
        assert_eq!([8 + 6, 8 + 1, 48 + 6].map(|at| image.pixels[at][3]), [1.0, 0.0, 0.0]);
    }
}

fn busy_shot() -> Shot {
    let text = "camera = { position = [0, -5, 1.5], look_at = [0, 0, 0.3] }
                render.size = [53, 37]
                sun = {}
                sky.horizon = 0.4
                ground = {}
                object.ball = { shape.sphere.radius = 0.4, position = [1, 0, 0.4] }";
    Shot::new(text)
        .with(cloud(16, 1, 5.0), Look { angstrom: 1.0, ..look(0.8, 0.3) })
        .with(cloud(12, 2, 2.0), look(0.4, -0.3))
}

#[test]
fn the_bits_are_the_same_on_1_2_and_5_threads() {
    assert_same_bits_on_1_2_and_5_threads(&busy_shot(), &METHODS);
}

#[test]
fn progress_rises_to_one() {
    for method in METHODS {
        let heard = Mutex::new(Vec::new());
        let progress = |share| heard.lock().unwrap().push(share);
        busy_shot()
            .render_with(method, 1, Control { progress: Some(&progress), ..Control::default() })
            .unwrap();
        let heard = heard.into_inner().unwrap();
        assert!(heard.len() > 10 && heard.is_sorted() && heard.last() == Some(&1.0), "{heard:?}");
    }
}
