//! The surface against the shapes that its particles fill.

use std::collections::BTreeSet;

use glam::{DVec3, IVec3, Quat, Vec3};

use super::{cubes, liquid_surface};
use crate::frame::{Points, Surface};
use crate::geom::{Mesh, MeshTree, Pose, Shape, Wall};
use crate::grid::{Topology, coords_within, voxel_offset};
use crate::math::random::Random;

const SPACING: f32 = 0.02;

/// Places are in spacings.
fn points(places: impl Iterator<Item = Vec3>) -> Points {
    let position: Vec<Vec3> = places.map(|place| place * SPACING).collect();
    let velocity = position.iter().map(|at| Vec3::Z.cross(*at)).collect();
    Points { radius: vec![SPACING / 2.0; position.len()], position, velocity, ..Points::default() }
}

/// From the origin, each off its site by up to `jitter`.
fn block(size: [i32; 3], jitter: f32) -> impl Iterator<Item = Vec3> {
    let mut random = Random::keyed(&[7]);
    coords_within(IVec3::ZERO, IVec3::from(size) - 1).map(move |site| {
        site.as_vec3() + 0.5 + (Vec3::from([(); 3].map(|()| random.unit())) * 2.0 - 1.0) * jitter
    })
}

/// Each edge is walked once each way.
#[track_caller]
fn assert_manifold(triangles: &[[u32; 3]]) {
    let edges = triangles.iter().flat_map(|&[a, b, c]| [(a, b), (b, c), (c, a)]);
    let edges: BTreeSet<(u32, u32)> = edges.collect();
    assert!(!edges.is_empty() && edges.len() == 3 * triangles.len());
    assert!(edges.iter().all(|&(a, b)| edges.contains(&(b, a))));
}

/// The Euler characteristic: 2 for each piece, less 2 for each hole through one.
fn euler(mesh: &Mesh) -> i64 {
    mesh.positions.len() as i64 - mesh.triangles.len() as i64 / 2
}

#[track_caller]
fn closed(points: &Points, walls: &[Wall], tolerance: f64) -> Surface {
    let surface = liquid_surface(points, walls);
    assert_manifold(&surface.mesh.triangles);
    let ratio = surface.mesh.volume() / (points.position.len() as f64 * 8e-6);
    assert!((ratio - 1.0).abs() < tolerance, "{ratio} of the volume");
    surface
}

#[test]
fn marching_cubes_closes_any_field() {
    let (topology, mut random) =
        (Topology::new(coords_within(IVec3::NEG_ONE, IVec3::ONE).collect()), Random::keyed(&[1]));
    let noise = |coord: &IVec3| {
        let is_clear = |node| (coord * 8 + voxel_offset(node)).min_element() == -8;
        std::array::from_fn(|node| if is_clear(node) { 0 } else { random.bits() as u8 })
    };
    let field: Vec<cubes::Levels> = topology.coords().iter().map(noise).collect();
    assert_manifold(&cubes::march(&topology, &field).1);
}

#[test]
fn a_ball_of_disordered_particles_is_round_and_turns_with_them() {
    let ball = block([24; 3], 0.2).map(|place| place - 12.0).filter(|place| place.length() < 10.0);
    let Surface { mesh, velocity, .. } = closed(&points(ball), &[], 0.01);
    assert_eq!(euler(&mesh), 2);
    let mean = |error: &dyn Fn(usize) -> f32| {
        (0..velocity.len()).map(error).sum::<f32>() / velocity.len() as f32
    };
    let at = |vertex: usize| mesh.positions[vertex];
    assert!(mean(&|vertex| (at(vertex).length() / SPACING - 10.0).abs()) < 0.12);
    assert!(mean(&|vertex| at(vertex).angle_between(mesh.normals[vertex])) < 0.06);
    assert!(mean(&|vertex| velocity[vertex].distance(Vec3::Z.cross(at(vertex)))) < SPACING);
}

#[test]
fn a_sheet_a_thread_and_a_drop_stay_whole_however_they_lie() {
    let mut random = Random::keyed(&[3]);
    for _ in 0..6 {
        let [axis, shift] = [(); 2].map(|()| Vec3::from([(); 3].map(|()| random.unit())));
        let turn = Quat::from_scaled_axis(axis * 3.0);
        for (size, stretch) in
            [([16, 16, 1], 1.0), ([16, 16, 1], 1.2), ([16, 1, 1], 1.0), ([1; 3], 1.0)]
        {
            let places = block(size, 0.05).map(|place| turn * place * stretch + shift - 40.0);
            assert_eq!(euler(&closed(&points(places), &[], 0.05).mesh), 2, "{size:?}");
        }
    }
}

#[test]
fn drops_over_a_pool_keep_their_own_volume() {
    let drops =
        (0..20).map(|at| Vec3::new(0.77 * at as f32, 0.31 * at as f32, 20.0 + 4.13 * at as f32));
    let mut mesh = closed(&points(block([16, 16, 8], 0.2).chain(drops)), &[], 0.01).mesh;
    mesh.triangles.retain(|corners| mesh.positions[corners[0] as usize].z > 15.0 * SPACING);
    let ratio = mesh.volume() / (20.0 * 8e-6);
    assert!((ratio - 1.0).abs() < 0.25, "{ratio}");
}

#[test]
fn spray_of_any_density_is_closed() {
    let mut random = Random::keyed(&[5]);
    for width in [10.0, 14.0, 40.0] {
        let spray = (0..1000).map(|_| (Vec3::from([(); 3].map(|()| random.unit())) - 0.5) * width);
        assert_manifold(&liquid_surface(&points(spray), &[]).mesh.triangles);
    }
    assert!(liquid_surface(&Points::default(), &[]).mesh.triangles.is_empty());
}

#[test]
fn a_step_across_the_grid_moves_the_surface_by_that_step_alone() {
    let surface = |shift| liquid_surface(&points(block([10, 9, 8], 0.25).map(|p| p + shift)), &[]);
    let before = MeshTree::new(surface(Vec3::ZERO).mesh);
    for shift in [Vec3::new(0.11, 0.23, 0.37), Vec3::splat(-1000.25)] {
        let after = surface(shift).mesh.positions;
        let gaps = after.iter().map(|at| before.distance((at - shift * SPACING).as_dvec3()).abs());
        assert!(gaps.sum::<f64>() / (after.len() as f64) < 0.03 * f64::from(SPACING));
    }
}

#[test]
fn it_leaves_no_air_against_a_floor_or_an_object_and_is_level() {
    let side = Shape::Box { size: DVec3::ONE };
    let walls = [
        Wall::Plane { normal: DVec3::Z, offset: 0.0 },
        Wall::Shape(side, Pose::new(DVec3::X * -0.5, DVec3::ZERO)),
    ];
    let mesh = closed(&points(block([20, 20, 8], 0.2)), &walls, 0.01).mesh;
    let within = |value: f32, end: f32| (3.0..end - 3.0).contains(&value);
    let mut counts = [0; 3];
    for at in mesh.positions.iter().map(|at| at / SPACING).filter(|at| within(at.y, 20.0)) {
        let (face, is_right) = match (within(at.x, 20.0), within(at.z, 8.0)) {
            (true, _) if at.z < 4.0 => (0, (-0.05..0.0).contains(&at.z)),
            (true, _) => (1, (at.z - 8.0).abs() < 0.2),
            (false, true) if at.x < 4.0 => (2, (-0.05..0.0).contains(&at.x)),
            _ => continue,
        };
        assert!(is_right, "{at}");
        counts[face] += 1;
    }
    assert!(counts.iter().all(|&count| count > 50), "{counts:?}");
}

#[test]
fn threads_do_not_change_it() {
    let points = points(block([30, 20, 10], 0.4));
    let [one, five] = [1, 5].map(|threads| {
        let pool = crate::par::pool(std::num::NonZeroUsize::new(threads)).unwrap();
        pool.install(|| liquid_surface(&points, &[]))
    });
    assert!(one == five);
}
