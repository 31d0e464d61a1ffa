use glam::{DVec3, Vec3};

use crate::geom::{Mesh, MeshTree, Shape, triangulate};
use crate::math::random::Random;

type Quad = [Vec3; 4];

fn cube(low: [f32; 3], side: f32) -> Vec<Quad> {
    let corner = |at: u32| {
        Vec3::from(low) + side * Vec3::new((at & 1) as f32, (at >> 1 & 1) as f32, (at >> 2) as f32)
    };
    let faces =
        [[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]];
    faces.map(|face| face.map(corner)).into()
}

/// Its triangles then have the other diagonal.
fn reversed([a, b, c, d]: Quad) -> Quad {
    [d, c, b, a]
}

fn inside_out(quads: &[Quad]) -> Vec<Quad> {
    quads.iter().copied().map(reversed).collect()
}

fn unrepaired(quads: &[Quad]) -> Mesh {
    let mut mesh = Mesh { positions: quads.concat(), ..Mesh::default() };
    for quad in 0..quads.len() as u32 {
        triangulate(&[0, 1, 2, 3].map(|at| 4 * quad + at), &mesh.positions, &mut mesh.triangles);
    }
    mesh
}

fn repaired(quads: &[Quad]) -> Mesh {
    let mut mesh = unrepaired(quads);
    mesh.repair();
    mesh
}

/// Clean meshes, each with its volume.
fn bodies() -> Vec<(Vec<Quad>, f64)> {
    let hollow = [cube([0.0; 3], 5.0), inside_out(&cube([1.0; 3], 3.0))].concat();
    let warp = |at: Vec3| at + Vec3::Z * 0.25 * (at.x - 0.5) * (at.y - 0.5);
    vec![
        (cube([0.0; 3], 2.0), 8.0),
        ([cube([0.0; 3], 2.0), cube([3.0, 0.0, 0.0], 1.0)].concat(), 9.0),
        ([cube([0.0; 3], 1.0), cube([1.0, 1.0, 0.0], 1.0)].concat(), 2.0),
        ([cube([0.0; 3], 2.0), cube([1.5; 3], 1.0)].concat(), 9.0),
        ([hollow.clone(), cube([2.0; 3], 1.0)].concat(), 99.0),
        (hollow, 98.0),
        (cube([0.0; 3], 1.0).into_iter().map(|quad| quad.map(warp)).collect(), 1.0),
    ]
}

#[test]
fn a_clean_mesh_stays_as_it_is() {
    let touching = [cube([0.0; 3], 1.0), cube([1.0, 0.0, 0.0], 1.0)].concat();
    let buried = [cube([0.0; 3], 3.0), cube([1.0; 3], 1.0)].concat();
    let open = cube([0.0; 3], 1.0)[1..].to_vec();
    for quads in bodies().into_iter().map(|body| body.0).chain([touching, buried.clone(), open]) {
        let mesh = repaired(&quads);
        assert_eq!(mesh, unrepaired(&quads));
        assert_eq!(mesh.has_buried_part(), quads == buried);
    }
}

#[test]
fn the_volume_does_not_depend_on_winding_doubling_or_order() {
    for (body, (quads, volume)) in bodies().into_iter().enumerate() {
        let mut spoilt = vec![inside_out(&quads), quads.repeat(2)];
        spoilt.push([quads.clone(), inside_out(&quads)].concat());
        for seed in 0..40 {
            let (mut random, mut faces) = (Random::keyed(&[seed]), Vec::new());
            for &quad in &quads {
                for _ in 0..if random.unit() < 0.3 * (seed % 2) as f32 { 2 } else { 1 } {
                    let face = if random.unit() < 0.5 { reversed(quad) } else { quad };
                    faces.insert(random.bits() as usize % (faces.len() + 1), face);
                }
            }
            spoilt.push(faces);
        }
        for (case, faces) in spoilt.iter().enumerate() {
            let mesh = repaired(faces);
            // A warped face's volume depends on its diagonal.
            let slack = if body == 6 { 0.05 } else { 1e-9 };
            let is_right = mesh.is_closed() && (mesh.volume() - volume).abs() < slack;
            assert!(is_right, "body {body}, case {case}: {}", mesh.volume());
            assert_eq!(mesh.triangles.len(), 2 * quads.len(), "body {body}, case {case}");
        }
    }
}

#[test]
fn bodies_that_touch_keep_their_volume_when_one_is_mirrored_or_both_are_two_sided() {
    let (left, right) = (cube([0.0; 3], 1.0), cube([1.0, 0.0, 0.0], 1.0));
    let both = [left.clone(), right.clone()].concat();
    for quads in [[left, inside_out(&right)].concat(), [inside_out(&both), both].concat()] {
        let mesh = repaired(&quads);
        assert!(mesh.is_closed() && (mesh.volume() - 2.0).abs() < 1e-9, "{}", mesh.volume());
    }
}

#[test]
fn a_mirrored_part_adds_to_the_one_that_it_overlaps() {
    let mesh = repaired(&[cube([0.0; 3], 2.0), inside_out(&cube([1.0; 3], 2.0))].concat());
    assert!(MeshTree::new(mesh).contains(DVec3::splat(1.5)));
}

#[test]
fn two_sided_sheets_and_bowls_get_one_side() {
    let cube = cube([0.0; 3], 1.0);
    for sheet in [&cube[..1], &cube[1..]] {
        let mesh = repaired(&[inside_out(sheet), sheet.to_vec()].concat());
        assert!(!mesh.is_closed() && mesh.area() == sheet.len() as f64 && mesh.volume() >= 0.0);
    }
}

#[test]
fn a_ball_with_a_hole_and_reversed_triangles_keeps_its_inside() {
    let mut mesh = Shape::Sphere { radius: 1.0 }.to_mesh();
    let (volume, mut random) = (mesh.volume(), Random::keyed(&[1]));
    mesh.triangles.remove(1000);
    mesh.triangles.iter_mut().filter(|_| random.unit() < 0.6).for_each(|face| face.swap(0, 1));
    mesh.repair();
    assert!((mesh.volume() / volume - 1.0).abs() < 1e-3);
}

#[test]
fn faces_with_cracks_between_them_are_wound_by_what_they_enclose() {
    let shrunk = |quad: &Quad| quad.map(|at| at.lerp(quad[0].midpoint(quad[2]), 1e-3));
    let cracked: Vec<Quad> = cube([0.0; 3], 1.0).iter().map(shrunk).collect();
    for flips in 0..64 {
        let spoil = |(face, &quad)| if flips >> face & 1 == 1 { reversed(quad) } else { quad };
        let mut mesh = repaired(&(0u32..).zip(&cracked).map(spoil).collect::<Vec<_>>());
        mesh.orient_sheets();
        assert!((mesh.volume() - 1.0).abs() < 0.01, "{flips}: {}", mesh.volume());
    }
}
