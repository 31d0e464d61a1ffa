use std::f64::consts::PI;
use std::path::Path;

use glam::{DVec2, DVec3};

use super::super::element::Quadrature;
use super::{fill, stuffing};
use crate::geom::{EDGES, Mesh, Tets};
use crate::math::random::Random;
use crate::scene::Scene;

fn mesh(keys: &str) -> Tets {
    let scene =
        Scene::parse(Path::new("a.toml"), &format!("[solid.a]\npreset = 'wood'\n{keys}"), &[]);
    fill(&scene.unwrap().simulation.unwrap().solids["a"]).unwrap()
}

fn volume(tets: &Tets) -> f64 {
    Quadrature::new(tets).unwrap().volumes.iter().sum()
}

/// Checks that the elements fit together, and returns the surface's area and the worst element's
/// volume over that of a regular one with its longest edge.
fn area_and_quality(tets: &Tets) -> (f64, f64) {
    assert_eq!(tets.overlap(), None);
    let corners = |facet| tets.facet_nodes(facet).take(3).collect::<Vec<_>>().try_into().unwrap();
    let surface = Mesh {
        positions: tets.nodes.iter().map(|node| node.as_vec3()).collect(),
        triangles: tets.boundary().into_iter().map(corners).collect(),
        ..Mesh::default()
    };
    assert!(surface.is_closed());
    let quality = |element| {
        let corners = tets.corners(element);
        let longest =
            EDGES.map(|[a, b]| corners[a].distance(corners[b])).into_iter().fold(0.0, f64::max);
        tets.corner_volume(element) * 72f64.sqrt() / (longest * longest * longest)
    };
    (surface.area(), (0..tets.len()).map(quality).fold(1.0, f64::min))
}

#[test]
fn a_box_is_filled_exactly_at_any_size() {
    for size in ["", "element_size = 0.07", "element_size = 0.1", "element_size = 50"] {
        let tets = mesh(&format!("shape.box.size = [0.7, 0.3, 0.002]\n{size}"));
        assert_eq!(tets.bounds(), [-1.0, 1.0].map(|side| side * DVec3::new(0.35, 0.15, 0.001)));
        assert!((volume(&tets) / 0.00042 - 1.0).abs() < 1e-12);
        assert!((area_and_quality(&tets).0 - 0.424).abs() < 1e-6);
    }
    assert_eq!(mesh("shape.box.size = [0.7, 0.3, 0.1]\nelement_size = 0.1").len(), 7 * 3 * 6);
}

#[test]
fn quadratic_elements_follow_spheres_and_cylinders() {
    for (shape, exact) in
        [("sphere.radius = 1", 4.0 / 3.0 * PI), ("cylinder = { radius = 1, height = 2 }", 2.0 * PI)]
    {
        for (keys, error) in [
            ("element_size = 0.2\norder = 1", 0.02),
            ("element_size = 0.5\norder = 2", 0.002),
            ("element_size = 9\norder = 2", 0.02),
        ] {
            let tets = mesh(&format!("shape.{shape}\n{keys}"));
            assert!(
                (volume(&tets) / exact - 1.0).abs() < error,
                "{shape} {keys}: {}",
                volume(&tets) / exact
            );
            assert!(
                area_and_quality(&tets).1 > 0.1,
                "{shape} {keys}: {}",
                area_and_quality(&tets).1
            );
        }
    }
}

#[test]
fn stuffing_keeps_the_volume_of_any_ring_with_sound_elements() {
    let mut random = Random::keyed(&[8]);
    for _ in 0..6 {
        let [tube, size, tilt] =
            [0.2, 0.15, 1.0].map(|least| least * (1.0 + f64::from(random.unit())));
        let ring = |point: DVec3| {
            let point = point.rotate_x(tilt);
            DVec2::new(point.truncate().length() - 1.0, point.z).length() - tube
        };
        let tets = stuffing::fill(ring, [DVec3::splat(-1.4), DVec3::splat(1.4)], size).unwrap();
        let (area, quality) = area_and_quality(&tets);
        assert!(
            (volume(&tets) / (2.0 * PI * PI * tube * tube) - 1.0).abs() < 0.02,
            "{tube} {size}"
        );
        assert!((area / (4.0 * PI * PI * tube) - 1.0).abs() < 0.06, "{tube} {size}: {area}");
        assert!(quality > 0.01, "{tube} {size}: {quality}");
    }
    assert!(
        stuffing::fill(|point| point.z.abs() + 9.0, [DVec3::NEG_ONE, DVec3::ONE], 0.5).is_none()
    );
}
