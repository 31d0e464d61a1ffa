//! Forces on gas, powder and liquid, against mechanics and against a supervisor's notes.

use std::path::Path;

use glam::{DVec3, Vec3};

use crate::frame::{Frame, Reader};
use crate::grid::{VOXELS, voxel_offset};
use crate::scene::Scene;
use crate::sim::World;

const PLUME: &str = "[ground]\n[source.a]\nshape.sphere.radius = 0.12\nposition = [0, 0, 0.2]
    hold = { density = 10, temperature = 400 }\nunevenness = 0.5\n";
const PERIODIC: &str = "[gas]\nvoxel_size = 0.125\nperiodic = ['x', 'y', 'z']\nsparse = false
    bounds = { min = [0, 0, 0], max = [1, 1, 1] }\n";

/// The last of so many frames in that time.
fn run(text: &str, seconds: f64, frames: u32) -> Frame {
    let settings = Scene::parse(Path::new("a.toml"), text, &[]).unwrap().simulation.unwrap();
    rayon::scope(|_| {
        let mut world = World::new(&settings, 0.0, &[], Default::default()).unwrap();
        (1..=frames)
            .for_each(|at| world.advance_to(seconds * f64::from(at) / f64::from(frames)).unwrap());
        world.frame(0.0)
    })
}

fn reader<'a>(frame: &'a Frame, name: &str) -> Reader<'a> {
    Reader::new(frame.gas.iter().find(|grid| grid.name == name).unwrap(), glam::DAffine3::IDENTITY)
}

/// The mean of a function of place, weighted by the smoke.
fn smoke_mean(frame: &Frame, mut of: impl FnMut(DVec3) -> f64) -> f64 {
    let grid = frame.gas.iter().find(|grid| grid.name == "density").unwrap();
    let (mut sum, mut total) = (0.0, 0.0);
    for (coord, block) in grid.topology.coords().iter().zip(&grid.channels[0]) {
        for at in (0..VOXELS).filter(|&at| block[at] > 0.0) {
            let place =
                grid.index_to_world.transform_point3((coord * 8 + voxel_offset(at)).as_dvec3());
            (sum, total) = (sum + of(place) * f64::from(block[at]), total + f64::from(block[at]));
        }
    }
    sum / total
}

fn centroid(frame: &Frame) -> DVec3 {
    DVec3::from([0, 1, 2].map(|axis| smoke_mean(frame, |at| at[axis])))
}

#[track_caller]
fn assert_near(found: f64, expected: f64, share: f64) {
    println!("{found} against {expected}: {:+.2} %", 100.0 * (found / expected - 1.0));
    assert!((found / expected - 1.0).abs() <= share, "{found} is not within {share} of {expected}");
}

#[test]
fn a_push_accelerates_air_and_its_work_is_the_kinetic_energy() {
    let force = "[force.fan]\nshape.box.size = [9, 9, 9]\nrotation = [0, 0, 90]\nstart = 0.25
        push.keys = [[0, [0, 0, 0]], [1, [4, 0, 0]]]";
    let frame = run(&format!("{PERIODIC}{force}"), 1.0, 96);
    let speed = 2.0 * (1.0 - 0.25 * 0.25);
    let found = reader(&frame, "vel").trilinear(DVec3::splat(0.5));
    assert!(found.abs_diff_eq([0.0, speed as f32, 0.0].into(), 1e-4), "{found}");
    assert_near(frame.stat("force.fan.work"), 0.5 * 1.225 * speed * speed, 0.015);
}

#[test]
fn drag_is_exponential_at_any_frame_rate() {
    for frames in [2, 48] {
        let force = "[air]\nwind = [3, 0, 0]\n[force.brake]\nshape.box.size = [9, 9, 9]\ndrag = 2";
        let frame = run(&format!("{PERIODIC}{force}"), 1.0, frames);
        assert_near(frame.stat("max_speed"), 3.0 * libm::exp(-2.0), 1e-3);
        assert!(frame.stat("force.brake.work") < 0.0);
    }
}

#[test]
fn smoke_follows_a_curve_at_two_voxel_sizes() {
    // Half a circle of 1 m, from the source up and over.
    let on_arc = |angle: f64| DVec3::new(1.0 - libm::cos(angle), 0.0, 0.2 + libm::sin(angle));
    let points = (0..=6).map(|at| on_arc(f64::from(at) * std::f64::consts::PI / 6.0).to_string());
    let force = format!(
        "[force.path]\ncurve = {{ points = [{}], speed = 1.5, radius = 0.2 }}",
        Vec::from_iter(points).join(", ")
    );
    let distance = |at: DVec3| libm::hypot(libm::hypot(at.x - 1.0, at.z - 0.2) - 1.0, at.y);
    let shares = |frame: &Frame| {
        [
            smoke_mean(frame, |at| f64::from(distance(at) < 0.2)),
            smoke_mean(frame, |at| f64::from(at.x > 1.0)),
        ]
    };
    let free = shares(&run(&format!("{PLUME}[gas]\nvoxel_size = 0.06"), 2.0, 24));
    let [coarse, fine] = [0.06, 0.03]
        .map(|size| shares(&run(&format!("{PLUME}[gas]\nvoxel_size = {size}\n{force}"), 2.0, 24)));
    println!("within 0.2 m, and past the top: free {free:?}, coarse {coarse:?}, fine {fine:?}");
    assert!(free[0] < 0.6 && coarse[0] > 0.95 && fine[0] > 0.95);
    assert_near(fine[1], coarse[1], 0.1);
    assert!(fine[1] > 0.35);
}

#[test]
fn a_vortex_swirls_smoke_at_its_speed_at_two_voxel_sizes_and_either_way() {
    for (size, speed) in [(0.06, 1.5), (0.03, -1.5)] {
        let force =
            format!("[force.swirl]\nvortex = {{ speed = {speed}, radius = 0.2, height = 1 }}");
        let frame = run(&format!("{PLUME}[gas]\nvoxel_size = {size}\n{force}"), 1.0, 12);
        let mut velocity = reader(&frame, "vel");
        let around = (0..16).map(|step| {
            let (sine, cosine) = libm::sincos(f64::from(step) * std::f64::consts::TAU / 16.0);
            let found = velocity.trilinear(DVec3::new(0.2 * cosine, 0.2 * sine, 0.6));
            found.as_dvec3().dot(DVec3::new(-sine, cosine, 0.0)) / 16.0
        });
        assert_near(around.sum(), speed, 0.15);
        assert!(frame.stat("force.swirl.work") > 0.0);
    }
}

#[test]
fn a_push_leans_a_plume_alike_when_sparse_or_dense_and_at_any_frame_rate() {
    let lean = |gas: &str, frames| {
        let force =
            "[force.fan]\nshape.sphere.radius = 0.2\nposition = [0.7, 0, 0.6]\npush = [-8, 0, 0]";
        let bounds = "bounds = { min = [-1.92, -0.96, 0], max = [1.44, 0.96, 1.92] }";
        centroid(&run(
            &format!("{PLUME}[gas]\nvoxel_size = 0.06\n{bounds}\n{gas}\n{force}"),
            1.5,
            frames,
        ))
        .x
    };
    let sparse = lean("", 36);
    assert!(sparse < -0.1, "{sparse}");
    assert_near(lean("sparse = false", 36), sparse, 0.15);
    assert_near(lean("", 9), sparse, 0.15);
}

#[test]
fn an_attractor_gathers_smoke_and_turbulence_spreads_it_only_where_it_acts() {
    let puff = "[air]\ngravity = 0\n[gas]\nvoxel_size = 0.05\n[source.a]\nshape.sphere.radius = 0.2\nhold.density = 10\nstop = 0.05\n";
    let after = |force: &str| run(&format!("{puff}[force.a]\n{force}"), 3.0, 24);
    let drawn = centroid(&after("position = [0, 0.6, 0]\nattract = 4\ndrag = 3"));
    assert!(drawn.distance(DVec3::Y * 0.6) < 0.1, "{drawn}");
    let spread = |force| smoke_mean(&after(force), DVec3::length_squared).sqrt();
    let still = spread("turbulence = 5\nshape.sphere.radius = 0.5\nposition = [3, 0, 0]");
    assert_near(still, 0.2 * 0.6f64.sqrt(), 0.05);
    assert!(spread("turbulence = 5\nshape.sphere.radius = 0.5") > 1.5 * still);
}

#[test]
fn the_buoyancy_dial_acts_as_gravity_does() {
    let rise = |keys: &str| {
        let frame = run(&format!("{PLUME}[gas]\nvoxel_size = 0.04\n{keys}"), 0.75, 18);
        (centroid(&frame).z - 0.2, frame.stat("buoyancy_work"))
    };
    let (doubled, work) = rise("buoyancy = 2");
    assert_near(doubled, rise("[air]\ngravity = 19.6133").0, 0.05);
    assert!(work > 0.0 && rise("buoyancy = 0").0.abs() < 0.05 * doubled);
}

#[test]
fn a_push_moves_weightless_liquid_by_newtons_law_and_books_its_energy() {
    let scene = "[air]\ngravity = 0\n[liquid.a]\nshape.box.size = [0.1, 0.1, 0.1]\n[force.a]\npush = [0, 2, 0]\n";
    let frame = run(scene, 0.5, 6);
    let velocity = &frame.points[0].velocity;
    let mean = velocity.iter().sum::<Vec3>() / velocity.len() as f32;
    assert!(mean.abs_diff_eq(Vec3::Y, 1e-3), "{mean}");
    assert_near(frame.stat("force.a.work"), frame.stat("kinetic_energy"), 0.01);
    // Surface tension rounds the cube, whether or not there is a force on something else.
    let unforced = run(&scene.replace("[force.a]\npush = [0, 2, 0]\n", ""), 0.5, 6);
    assert!(run(&format!("{scene}on = ['smoke']"), 0.5, 6).points == unforced.points);
}

#[test]
fn a_push_on_powder_adds_to_gravity() {
    let fall = |keys: &str| {
        let pot = "[gas]\nvoxel_size = 0.1\n[pot.a]\nkind = 'cloud'\nshape.sphere.radius = 0.3\npowder_mass = 0.001
            particles = 500\ngrain_size = 0.001\nclods = 5\n";
        let frame = run(&format!("{pot}{keys}"), 0.5, 12);
        let heights = frame.points[0].position.iter().map(|at| f64::from(at.z));
        (heights.sum::<f64>() / 500.0, frame)
    };
    let (pushed, frame) =
        fall("[air]\ngravity = 0\n[force.a]\npush = [0, 0, -9.80665]\non = ['powder']");
    assert_near(pushed, fall("").0, 0.01);
    // The clods weigh far more than the grains, and fall almost freely.
    let clods = &frame.surfaces[0].mesh;
    assert_eq!((clods.triangles.len(), clods.is_closed()), (100, true));
    assert!(frame.stat("force.a.work") > -0.001 * 9.8 * pushed);
}

#[test]
fn a_stronger_vortex_is_no_faster_and_a_force_that_is_off_changes_nothing() {
    let scene = |keys: &str| format!("[air]\ngravity = 0\n{PLUME}[gas]\nvoxel_size = 0.06\n{keys}");
    let firm = run(
        &scene("[force.a]\nvortex = { speed = 2, radius = 0.2, height = 0.6 }\nstrength = 30"),
        0.5,
        6,
    );
    assert!((1.8..3.0).contains(&firm.stat("max_speed")), "{}", firm.stat("max_speed"));
    let late = "[force.a]\nshape.sphere.radius = 1\npush = [9, 0, 0]\nturbulence = 9\nturbulence_period = 0.02\nstart = 9";
    assert!(run(&scene(late), 0.25, 3).gas == run(&scene(""), 0.25, 3).gas);
}
