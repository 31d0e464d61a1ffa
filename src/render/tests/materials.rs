//! Materials and meshes with exact answers, and the glow of cloth.

use std::f64::consts::PI;

use super::analytic::{SKY, SKY_OVER_BLACK, along_z, assert_shows};
use super::*;
use crate::geom::{Mesh, Shape};

#[test]
fn lossless_materials_vanish_in_a_white_furnace() {
    let mut shot = Shot::new(
        "camera = { position = [1, -4, 2], look_at = [0, 0, 0.5], fov = 30 }
         render = { size = [32, 32], bounces = 10000 }
         sky.radiance = 1
         ground.material.plastic = { albedo = 1, roughness = 0 }
         [object.ball]
         shape.sphere.radius = 0.5
         position = [-0.6, 0, 0.6]
         material.glass.abbe = 20
         [object.egg]
         shape.sphere.radius = 0.2
         scale = [1, 1, 1.5]
         position = [0.1, -1, 0.9]
         material.glass = {}
         [object.crate]
         shape.box.size = [0.7, 0.9, 0.5]
         position = [0.5, 0, 0.6]
         rotation = [20, 30, 40]
         material.mirror = {}
         [object.sail]
         shape.rectangle = { u = [2, 0, 0], v = [0, 0.3, 1] }
         position = [-1, 0.7, 0.5]
         material.cloth.albedo = 1",
    );
    let position: Vec<Vec3> = (0..6).map(|at| Vec3::new(at as f32 * 0.1, -1.0, 0.3)).collect();
    shot.liquid = Points { position, radius: vec![0.12; 6], ..Points::default() };
    shot.material = toml::from_str("glass.ior = 1.33").unwrap();
    assert_shows(&shot, 128, DVec3::ONE);
}

#[test]
fn photons_keep_the_light_of_a_glowing_room() {
    let room = "camera = { position = [0, -1, 0], look_at = [0, 0, 0], fov = 70 }
                render = { size = [32, 32], bounces = 10000 }
                [object.room]
                shape.box.size = [4, 3, 2.5]
                material.emitter = { radiance = 1, albedo = 0.8 }";
    // Here photons bring all that the walls light through the ball.
    let ball =
        "[object.ball]\nshape.sphere.radius = 0.5\nposition = [0, 0.8, 0]\nmaterial.glass = {}";
    let shot = Shot::new(format!("{room}\n{ball}"));
    assert_near(mean(&shot.render("photon", 1024)).x, 5.0, 0.01, "photon");
}

#[test]
fn a_pane_absorbs_by_beer_and_lambert_between_its_reflections() {
    let pane = "[object.pane]
                shape.box.size = [9, 9, 0.5]
                position = [0, 0, 1.5]
                material.glass.absorption = [0, 1, 3]";
    let through = DVec3::new(0.0, 1.0, 3.0).map(|absorption| libm::exp(-absorption * 0.5));
    let expected = 0.96 * 0.96 * through / (1.0 - 0.04 * 0.04 * through * through);
    assert_shows(&along_z(0.5, &format!("{SKY_OVER_BLACK}\n{pane}")), 64, expected);
}

#[test]
fn an_emitter_has_a_blackbodys_luminance_or_only_its_hue() {
    for (keys, expected) in
        [("temperature = 1500", 7740.3 / 683.0), ("temperature = 3000, radiance = 2", 2.0)]
    {
        let shot = along_z(3.0, &format!("ground.material.emitter = {{ {keys} }}"));
        for method in METHODS {
            let colour = mean(&shot.render(method, 1));
            assert_near(luminance_of(colour), expected, 0.01, method);
            assert!(colour.x > colour.y && colour.y > colour.z);
        }
    }
}

#[test]
fn textures_and_vertex_colours_tint_the_albedo() {
    let checker = "ground.material.diffuse.albedo.checker = { dark = 0.2, light = [1, 0.6, 0.4], size = 1e-4 }";
    for method in METHODS {
        let colour = mean(&along_z(3.0, &format!("{SKY}\n{checker}")).render(method, 4)).truncate();
        assert!(colour.abs_diff_eq(DVec3::new(0.6, 0.4, 0.3), 1e-3), "{colour}");
    }

    let mut shot = along_z(3.0, SKY);
    let mut mesh = Shape::Box { size: DVec3::ONE }.to_mesh();
    mesh.colours = vec![Vec3::new(1.0, 0.5, 0.25); mesh.positions.len()];
    shot.mesh = Some(Arc::new(MeshTree::new(mesh)));
    assert_shows(&shot, 16, DVec3::new(0.5, 0.25, 0.125));
}

/// A ball of cloth, as a mesh or exactly.
fn lantern(extra: &str, meshed: bool) -> Shot {
    let cloth = "cloth = { albedo = 0.8, translucency = 0.4 }";
    let ball = format!("object.ball = {{ shape.sphere.radius = 4, material.{cloth} }}");
    let mut shot = Shot::new(format!(
        "camera = {{ position = [0, -20, 0], fov = 12 }}\nrender.size = [36, 36]\n{}\n{extra}",
        if meshed { "" } else { &ball }
    ));
    let mesh: Option<Mesh> = meshed.then(|| Shape::Sphere { radius: 4.0 }.to_mesh());
    (shot.mesh, shot.material) =
        (mesh.map(|mesh| Arc::new(MeshTree::new(mesh))), toml::from_str(cloth).unwrap());
    shot
}

/// The greatest relative departure of a pixel from the mean.
fn roughness(image: &Image) -> f64 {
    let level = mean(image).x;
    image.pixels.iter().map(|pixel| (f64::from(pixel[0]) / level - 1.0).abs()).fold(0.0, f64::max)
}

/// The radiance of the lantern for each unit of intensity, as of an integrating sphere.
const LANTERN: f64 = 0.8 * 0.4 / (1.0 - 0.8 * 0.6) / (16.0 * PI);

#[test]
fn cloth_glows_evenly_around_a_lamp() {
    for meshed in [false, true] {
        let shot = lantern("light.lamp = { position = [0, 0, 0], intensity = 50 }", meshed);
        for method in METHODS {
            assert_near(mean(&shot.render_well(method, 16)).x, 50.0 * LANTERN, 0.01, method);
        }
        assert!(roughness(&shot.render_well("march", 0)) < 0.05);
    }
}

#[test]
fn cloth_glows_evenly_around_a_flame() {
    // So thin that it shades nothing: its intensity is its volume times its emission.
    let (size, bounds, extinction) =
        (IVec3::splat(12), [DVec3::splat(-0.5), DVec3::splat(0.5)], 0.01);
    let hot = grid(size, bounds.map(|corner| corner * 2.0), |_| 1500.0);
    let shot =
        lantern("", true).with(grid(size, bounds, |_| extinction), look(0.0, 0.0)).heated(hot);
    for method in METHODS {
        let expected = 7740.3 / 683.0 * f64::from(extinction) * LANTERN;
        let found = luminance_of(mean(&shot.render_well(method, 128)));
        println!("{method}: {:.4} of what is due", found / expected);
        assert_near(found, expected, 0.02, method);
    }
    let roughness = roughness(&shot.render_well("march", 0));
    assert!(roughness < 0.1, "{roughness}");
}

#[test]
fn a_thousand_objects_hide_what_each_alone_would() {
    let place = |at: i32| {
        DVec3::new(f64::from(at % 32) - 15.5, f64::from(at / 32) - 15.5, f64::from(at % 7))
    };
    let tiles = (0..1024).map(|at| {
        let position = place(at).with_z(place(at).z * 1e-3);
        format!("object.o{at} = {{ shape.box.size = [0.5, 0.5, 1e-3], position = {position} }}\n")
    });
    let fov = 2.0 * libm::atan(16.0 / 1e3).to_degrees();
    let shot = Shot::new(format!(
        "camera = {{ position = [0, 0, 1e3], fov = {fov} }}
         render = {{ size = [32, 32], filter = 'box', bounces = 0 }}\n{}",
        tiles.collect::<String>()
    ));
    assert_near(mean(&shot.render("path", 64)).w, 0.25, 0.005, "path");
}
