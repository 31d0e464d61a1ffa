//! Odd grids and cameras give a sound picture or a clear error.

use super::*;
use crate::frame::Tile;

const SCENE: &str = "camera.position = [0, -4, 0.5]\nrender.size = [8, 8]\nsun = {}\nsky = {}\n";

fn cube(value: impl Fn(IVec3) -> f32 + Sync) -> Grid {
    grid(IVec3::splat(8), [-DVec3::ONE, DVec3::ONE], value)
}

#[test]
fn negative_inactive_and_undefined_values_are_clear_air() {
    let holes = |filler: f32| cube(move |at| if at.x < 4 { filler } else { 2.0 });
    let mut inactive = holes(7.0);
    inactive.active[0] = Mask::from_fn(|voxel| voxel_offset(voxel).x >= 4);
    let expected = Shot::new(SCENE).with(holes(0.0), look(0.8, 0.3));
    for density in [holes(-3.0), holes(f32::NAN), inactive] {
        let shot = Shot::new(SCENE).with(density, look(0.8, 0.3));
        for method in METHODS {
            assert!(shot.render(method, 1) == expected.render(method, 1), "{method}");
        }
    }
}

#[test]
fn an_empty_grid_leaves_the_sky() {
    let shot = Shot::new(SCENE).with(cube(|_| 0.0), look(0.8, 0.3));
    for method in METHODS {
        let sky = DVec4::new(0.1, 0.15, 0.25, 0.0);
        assert!(mean(&shot.render(method, 1)).abs_diff_eq(sky, 1e-6), "{method}");
    }
}

#[test]
fn infinite_density_is_opaque() {
    let shot = Shot::new(SCENE).with(cube(|_| f32::INFINITY), look(0.5, 0.99));
    for method in METHODS {
        assert_eq!(mean_of_square(&shot.render(method, 1), [3, 3], 2).w, 1.0, "{method}");
    }
}

#[test]
fn a_camera_in_smoke_sees_only_what_is_ahead() {
    let text = "camera = { position = [0, 0, 0.5], look_at = [0, 0, -1], fov = 0.1 }
                render.size = [16, 16]";
    let shot = Shot::new(text).with(cube(|_| 1.0), look(0.8, 0.3));
    for method in METHODS {
        let alpha = mean(&shot.render_well(method, 256)).w;
        assert!((1.0 - alpha - libm::exp(-1.5)).abs() < 5e-3, "{method}: {alpha}");
    }
}

#[test]
fn a_scene_far_from_the_origin_looks_the_same() {
    let at = |x: f64| {
        let text = format!(
            "camera = {{ position = [{x}, -4, 2], look_at = [{x}, 0, 0] }}
             render.size = [24, 24]
             sun = {{}}
             ground = {{}}
             object.ball = {{ shape.sphere.radius = 0.5, position = [{x}, -1, 0.5] }}"
        );
        let mut density = cube(|_| 1.0);
        density.index_to_world.translation.x += x;
        Shot::new(text).with(density, look(0.8, 0.3))
    };
    for method in METHODS {
        let [near, far] = [0.0, 1e6].map(|x| at(x).render_well(method, 64));
        assert!(worst_block(&far, &near) < 0.01, "{method}");
    }
}

#[test]
fn what_cannot_be_rendered_is_refused_with_its_name_and_a_fix() {
    let with = |change: fn(&mut Grid)| {
        let mut density = cube(|_| 1.0);
        change(&mut density);
        Shot::new(SCENE).with(density, look(0.8, 0.3))
    };
    const fn tile(at: i32, side: i32) -> Tile {
        Tile { origin: IVec3::splat(at), side, value: [1.0; 3], active: true }
    }
    for (shot, complaint) in [
        (with(|grid| grid.tiles.push(tile(4096, 4096))), "`density`: its values span 8192 ×"),
        (with(|grid| grid.tiles.push(tile(i32::MAX - 7, 8))), "`density`: its values span"),
        (with(|grid| grid.index_to_world.matrix3.z_axis = DVec3::X), "transform is flat"),
        (with(|grid| grid.channels = vec![grid.channels[0].clone(); 3]), "not of vectors"),
        (Shot::new("camera.position = [0, 0, 0]"), "camera.look_at"),
        (Shot::new("camera.position = [0, 1, 0]\nsun.toward = [0, 0, 0]"), "sun.toward"),
    ] {
        let error = shot.try_render("path", 1).unwrap_err();
        let message = error.to_string();
        assert!(error.is_bad_input() && message.contains("help:"), "{message}");
        assert!(message.contains(complaint), "{message}");
    }
}
