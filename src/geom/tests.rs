use std::f64::consts::PI;

use glam::{DVec3, Vec3};

use super::*;
use crate::math::random::Random;

const BALL: Shape = Shape::Sphere { radius: 0.7 };
const BRICK: Shape = Shape::Box { size: DVec3::new(1.0, 0.5, 1.25) };
const DRUM: Shape = Shape::Cylinder { radius: 0.5, height: 1.2 };
const CARD: Shape =
    Shape::Rectangle { u: DVec3::new(0.75, 0.25, 0.0), v: DVec3::new(0.25, -0.5, 0.5) };

fn points(seed: u64) -> impl FnMut() -> DVec3 {
    let mut random = Random::keyed(&[seed]);
    move || DVec3::from([(); 3].map(|()| f64::from(random.unit()) * 2.0 - 1.0))
}

/// Steps by the exact distance until the surface is reached or left behind.
fn sphere_traced(shape: &Shape, origin: DVec3, direction: DVec3) -> Option<f64> {
    let mut travelled = 0.0;
    while travelled < 10.0 {
        let gap = shape.distance(origin + direction * travelled).abs();
        if gap < 1e-10 {
            return Some(travelled);
        }
        travelled += gap;
    }
    None
}

#[test]
fn hits_and_normals_agree_with_the_distance_field() {
    let mut point = points(1);
    for shape in [BALL, BRICK, DRUM, CARD, BRICK.to_mesh().into()] {
        for ray in 0..600 {
            // Rays along an axis divide by zero in a careless slab test.
            let direction = if ray < 150 { DVec3::AXES[ray % 3] } else { point().normalize() };
            let origin = point();
            let found = shape.hit(origin, direction, f64::INFINITY);
            let expected = sphere_traced(&shape, origin, direction);
            assert_eq!(found.is_some(), expected.is_some(), "{shape:?} {origin} {direction}");
            if let (Some(found), Some(expected)) = (found, expected) {
                assert!((found.distance - expected).abs() < 1e-6);
                assert!(shape.blocks(origin, direction, expected * 1.001));
                assert!(!shape.blocks(origin, direction, expected * 0.999));
                let hit = origin + direction * found.distance;
                let lifted = hit + shape.detail(hit, &found).normal * 0.1;
                assert!((shape.distance(lifted) - 0.1).abs() < 1e-9);
                assert!(shape.nearest(lifted, 0.11).unwrap().distance(hit) < 1e-6);
                let uv = shape.uv(hit, &found);
                assert!(uv.min_element() > -1e-6 && uv.max_element() < 1.0 + 1e-6);
            }
        }
    }
}

#[test]
fn tessellated_shapes_keep_their_area_volume_and_distances() {
    let mut point = points(2);
    for (shape, volume) in
        [(BALL, 4.0 / 3.0 * PI * 0.343), (BRICK, 0.625), (DRUM, 0.3 * PI), (CARD, 0.0)]
    {
        let mesh = shape.to_mesh();
        assert_eq!(mesh.is_closed(), shape.is_closed());
        assert!((mesh.area() / shape.area() - 1.0).abs() < 1e-3);
        assert!((mesh.volume() - volume).abs() < 2e-3, "{shape:?}");
        let meshed = Shape::from(mesh);
        for at in (0..300).map(|_| point()) {
            assert!((meshed.distance(at) - shape.distance(at)).abs() < 1e-3, "{shape:?} {at}");
        }
    }
}

#[test]
fn no_ray_leaves_a_closed_mesh_by_an_edge_or_a_corner() {
    let mut mesh = BALL.to_mesh();
    mesh.positions.iter_mut().for_each(|position| *position += Vec3::new(30.0, -7.0, 0.1));
    let (tree, mut point) = (MeshTree::new(mesh), points(3));
    for triangle in tree.mesh.numbers() {
        let [a, b, _] = tree.mesh.corners(triangle).map(Vec3::as_dvec3);
        let inside = DVec3::new(30.0, -7.0, 0.1) + point() * 0.3;
        for target in [a, a.lerp(b, point().x.abs())] {
            let hit = tree.hit(inside, target - inside, f64::INFINITY).unwrap();
            assert!((hit.distance - 1.0).abs() < 1e-9);
            // From afar as well, where f32 cannot tell the ray's origin to a triangle's width.
            let far = inside.lerp(target, 1e6);
            assert!(tree.hit(far, inside - far, 1.0).is_some());
        }
    }
}

#[test]
fn the_tree_finds_what_trying_every_triangle_finds() {
    let mut point = points(4);
    let mut soup = Mesh::default();
    for triangle in 0..400 {
        // Many share one place, which no split can part.
        let centre = if triangle < 40 { DVec3::ZERO } else { point() };
        let offsets = if triangle < 40 { DVec3::AXES } else { [point(), point(), point()] };
        soup.positions.extend(offsets.map(|offset| (centre + offset * 0.2).as_vec3()));
        soup.triangles.push([0, 1, 2].map(|corner| 3 * triangle + corner));
    }
    let alone =
        |&triangle: &[u32; 3]| MeshTree::new(Mesh { triangles: vec![triangle], ..soup.clone() });
    let (parts, whole): (Vec<_>, _) =
        (soup.triangles.iter().map(alone).collect(), MeshTree::new(soup.clone()));
    for _ in 0..300 {
        let (origin, direction) = (point() * 1.5, point());
        let hit =
            |tree: &MeshTree| tree.hit(origin, direction, f64::INFINITY).map(|hit| hit.distance);
        let gap = |tree: &MeshTree| tree.nearest(origin, f64::INFINITY).map(|near| near.distance);
        assert_eq!(hit(&whole), parts.iter().filter_map(hit).reduce(f64::min));
        assert_eq!(gap(&whole), parts.iter().filter_map(gap).reduce(f64::min));
    }
}

#[test]
fn a_mesh_with_a_hole_has_an_inside_in_either_winding() {
    let mut mesh = BALL.to_mesh();
    mesh.triangles.retain(|triangle| mesh.positions[triangle[0] as usize].z < 0.6);
    let mut turned = mesh.clone();
    turned.triangles.iter_mut().for_each(|triangle| triangle.swap(0, 1));
    let mut point = points(5);
    for tree in [mesh, turned].map(MeshTree::new) {
        assert!(!tree.is_closed());
        // The hole takes (1 − 0.6 / 0.7) / 2 of the view from the centre.
        assert!((tree.winding(DVec3::ZERO) - 0.9286).abs() < 0.03);
        for at in
            (0..500).map(|_| point()).filter(|at| at.z < 0.5 && BALL.distance(*at).abs() > 1e-3)
        {
            assert_eq!(tree.contains(at), BALL.contains(at), "{at}");
        }
    }
}

#[test]
fn smooth_normals_of_a_ball_point_outwards_across_its_seam() {
    let mut mesh = BALL.to_mesh();
    mesh.smooth();
    for &vertex in mesh.triangles.as_flattened() {
        let (normal, at) = (mesh.normals[vertex as usize], mesh.positions[vertex as usize]);
        assert!(normal.distance(at / 0.7) < 1e-3, "{at}");
    }
}

#[test]
fn samples_spread_evenly_over_the_surface() {
    let mut point = points(6);
    for shape in [BALL, BRICK, DRUM, CARD, DRUM.to_mesh().into()] {
        let samples: Vec<_> = (0..40_000).map(|_| shape.sample(point().abs().into())).collect();
        assert!(samples[..200].iter().all(|(at, _)| shape.distance(*at).abs() < 1e-6));
        // By the divergence theorem, each axis gives the volume.
        let flux = samples.iter().map(|(at, normal)| (at - shape.centre()) * normal).sum::<DVec3>();
        let volume = shape.to_mesh().volume();
        assert!((flux * shape.area() / 40_000.0 - volume).abs().max_element() < 0.02, "{shape:?}");
    }
}

#[test]
fn concave_polygons_keep_their_area_from_any_first_corner() {
    let comb = [
        (0, 0),
        (5, 0),
        (5, 3),
        (4, 3),
        (4, 1),
        (3, 1),
        (3, 3),
        (2, 3),
        (2, 1),
        (1, 1),
        (1, 3),
        (0, 3),
        (0, 2),
    ];
    let positions: Vec<Vec3> =
        comb.iter().map(|&(x, z)| Vec3::new(x as f32, 1.0, z as f32)).collect();
    for first in 0..13 {
        let polygon: Vec<u32> = (0..13).map(|corner| (first + corner) % 13).collect();
        let mut mesh = Mesh { positions: positions.clone(), ..Mesh::default() };
        triangulate(&polygon, &positions, &mut mesh.triangles);
        assert_eq!((mesh.triangles.len(), mesh.area()), (11, 11.0));
    }
}

#[test]
fn a_grid_sees_a_mesh_as_it_sees_the_primitive_and_thin_ones_grown() {
    let mut point = points(7);
    let plate = Shape::Box { size: DVec3::new(4.0, 4.0, 0.01) };
    for shape in [BRICK, plate, Shape::Rectangle { u: DVec3::X, v: DVec3::Y }] {
        let [exact, sampled] = [shape.clone(), shape.to_mesh().into()]
            .map(|shape| Thickened::new(&shape, 0.1, 2.0, false));
        for at in (0..2000).map(|_| point()) {
            let (expected, found) = (exact.distance(at), sampled.distance(at));
            if expected.abs() < 0.25 {
                assert!((found - expected).abs() < 0.03, "{shape:?} {at}: {found} for {expected}");
            } else {
                assert!(
                    found > 0.2 && found < expected + 0.01,
                    "{shape:?} {at}: {found} for {expected}"
                );
            }
        }
    }
}
