//! The liquid, beyond its validation cases.

use std::f64::consts::PI;
use std::path::Path;

use glam::{DVec3, Vec3};

use super::cases::{block, gauge, tank};
use super::{Plan, Pool};
use crate::frame::Frame;
use crate::math::random::Random;
use crate::scene::Scene;
use crate::sim::sph::spline::LATTICE_WEIGHT;

const GRAVITY: f64 = 9.80665;

struct Run {
    pool: Pool,
    time: f64,
}

impl Run {
    fn new(scene: &str) -> Self {
        let settings =
            Scene::parse(Path::new("test.toml"), scene, &[]).unwrap().simulation.unwrap();
        Self { pool: Pool::new(Plan::all(&settings, 0.0).remove(0), 288.15), time: 0.0 }
    }

    fn at(&mut self, time: f64) -> Frame {
        self.pool.advance([self.time, time], &[]).unwrap();
        self.time = time;
        let mut frame = Frame::default();
        self.pool.export(&mut frame);
        frame
    }
}

fn stat(frame: &Frame, column: &str) -> f64 {
    frame.stats.iter().find(|(name, _)| name.ends_with(column)).unwrap().1
}

fn mean(vectors: &[Vec3]) -> DVec3 {
    vectors.iter().map(|vector| vector.as_dvec3()).sum::<DVec3>() / vectors.len() as f64
}

#[test]
fn still_water_keeps_its_level_and_has_hydrostatic_pressure() {
    let water = block("water", [0.0; 3], [0.2, 0.2, 0.4], &tank([0.2, 0.2, 1.0], 0.02));
    let slab = "[ground]\n[object.slab]\nshape.box.size = [1, 1, 0.2]\nposition = [0, 0, -0.1]";
    let frame = Run::new(&(water + slab)).at(2.0);
    println!("{:?}", frame.stats);
    assert!((stat(&frame, "mean_height") / 0.2 - 1.0).abs() < 0.02);
    assert!(stat(&frame, "max_speed") < 0.05 * (GRAVITY * 0.4).sqrt());
    for height in [0.1, 0.2] {
        let centre = Vec3::new(0.1, 0.1, height);
        let pressure = gauge(&frame.points[0], centre, Vec3::new(1.0, 1.0, 0.04));
        let exact = 1000.0 * GRAVITY * (0.4 - f64::from(height));
        println!("{pressure:.0} Pa against {exact:.0}");
        assert!((pressure / exact - 1.0).abs() < 0.1);
    }
}

#[test]
fn pair_forces_cancel_when_unlike_drops_collide() {
    let drop = |name, keys| {
        format!("[liquid.{name}]\nshape.sphere.radius = 0.12\nsurface_tension = 0\n{keys}\n")
    };
    let scene = drop("a", "velocity = [2, 0, 0]\nviscosity = 20")
        + &drop("b", "position = [0.3, 0.07, 0.02]\nrotation = [10, 20, 30]\ndensity = 3000")
        + "[air]\ngravity = 0";
    let frame = Run::new(&scene).at(0.3);
    let [light, heavy] = [0, 1].map(|liquid| mean(&frame.points[liquid].velocity));
    assert!(heavy.x > 0.3, "{heavy}");
    assert!((light + 3.0 * heavy).distance(2.0 * DVec3::X) < 2e-5, "{light} and {heavy}");
    let energy = stat(&frame, "a.kinetic_energy") + stat(&frame, "b.kinetic_energy");
    assert!(energy < 2.0 * stat(&frame, "a.mass"));
}

#[test]
fn a_sliding_sheet_of_syrup_slows_as_momentum_diffuses_to_the_ground() {
    let keys = "surface_tension = 0\nspacing = 0.01\nviscosity = 60\ndensity = 1200\nvelocity = [0.01, 0, 0]";
    let scene = block("syrup", [0.0; 3], [0.6, 0.6, 0.1], keys) + "[ground]\n[air]\ngravity = 0";
    let mut run = Run::new(&scene);
    // On the lattice the Laplacian is exact. The validation case has the packing's error as well.
    let sites: Vec<Vec3> = run.pool.plan.sites(0).collect();
    run.pool.solver.particles.iter_mut().for_each(|it| it.position = sites[it.id as usize]);
    for time in [0.02, 0.1] {
        let mode = |n: u32| {
            let wave = f64::from(2 * n + 1) * PI / 2.0;
            2.0 / (wave * wave) * libm::exp(-0.05 * wave * wave * time / 0.01)
        };
        let exact = 0.01 * (0..20).map(mode).sum::<f64>();
        let speed = mean(&run.at(time).points[0].velocity).x;
        println!("{speed:.5} m/s against {exact:.5}");
        assert!((speed / exact - 1.0).abs() < 0.03);
    }
}

#[test]
fn oil_rises_through_water() {
    let keys = tank([0.3, 0.1, 1.0], 0.02);
    let scene = block("oil", [0.0; 3], [0.14, 0.1, 0.1], &format!("{keys}\ndensity = 600"))
        + &block("water", [0.0; 3], [0.3, 0.1, 0.24], &keys);
    let frame = Run::new(&scene).at(3.0);
    assert_eq!(stat(&frame, "oil.particles") + stat(&frame, "water.particles"), 15.0 * 5.0 * 12.0);
    let [oil, water] = ["oil.mean_height", "water.mean_height"].map(|key| stat(&frame, key));
    assert!(oil > water + 0.04, "{oil} and {water}");
}

#[test]
fn a_piston_raises_the_level_by_the_volume_it_sweeps_and_lets_nothing_by() {
    let water = block("water", [0.1, 0.0, 0.0], [0.4, 0.2, 0.2], &tank([0.5, 0.2, 1.0], 0.02));
    let piston = "[object.piston]\nshape.box.size = [0.002, 1, 3]
        position = { keys = [[0, [0.099, 0, 0]], [1, [0.299, 0, 0]]], interpolation = 'smooth' }";
    let frame = Run::new(&(water + piston)).at(1.5);
    assert!(frame.points[0].position.iter().all(|point| (0.3099..0.4901).contains(&point.x)));
    let height = stat(&frame, "mean_height");
    assert!((height / 0.2 - 1.0).abs() < 0.05, "{height}");
}

#[test]
fn coincident_particles_stay_finite() {
    let mut run = Run::new(&block("water", [0.0; 3], [0.2; 3], &tank([0.2, 0.2, 1.0], 0.02)));
    let particles = &mut run.pool.solver.particles;
    particles[555].position = particles[554].position;
    let points = &run.at(0.1).points[0];
    assert!(points.position.iter().chain(&points.velocity).all(|vector| vector.is_finite()));
}

#[test]
fn kept_lists_hold_every_neighbour_throughout_a_splash() {
    let keys = format!("{}\nvelocity = [3, 1, -2]", tank([0.4, 0.3, 1.0], 0.02));
    let Pool { plan, mut solver, .. } =
        Run::new(&block("water", [0.1, 0.0, 0.1], [0.16; 3], &keys)).pool;
    let (step, colliders) = (plan.step().0 as f32, plan.colliders([0.0; 2]));
    for _ in 0..500 {
        let before: Vec<Vec3> = solver.particles.iter().map(|particle| particle.position).collect();
        let mut by_id = before.clone();
        solver
            .particles
            .iter()
            .for_each(|particle| by_id[particle.id as usize] = particle.position);
        solver.step(&colliders, &[], step, &mut Vec::new());
        for particle in &solver.particles {
            let point = by_id[particle.id as usize];
            let cube = |x: f32| x.max(0.0) * x * x;
            let qs = before.iter().map(|other| other.distance(point) / 0.04);
            let sum: f32 = qs.map(|q| cube(1.0 - q) - 4.0 * cube(0.5 - q)).sum();
            let walls = super::walls::BoundaryTerms::at(point, 0.02, &colliders, &[]).density;
            assert!((particle.density - walls - sum / LATTICE_WEIGHT).abs() < 1e-4);
        }
    }
}

/// The greatest speed in the frames up to a time, and the last frame.
fn top_speed(scene: &str, seconds: f64) -> (f64, Frame) {
    let mut run = Run::new(scene);
    let frames = (1..=(seconds * 48.0) as u32).map(|frame| run.at(f64::from(frame) / 48.0));
    frames.fold((0.0, Frame::default()), |(top, _), frame| {
        (top.max(stat(&frame, "max_speed")), frame)
    })
}

/// A film between plates that close at V leaves at R V / 2h, which is 1 to 2 m/s for the last layer.
/// Single particles go faster, but far below the speed of sound of 18 m/s.
#[test]
fn squeezed_liquid_leaves_calmly() {
    let water = block("water", [0.0; 3], [0.6, 0.4, 0.32], &tank([0.6, 0.4, 1.0], 0.04));
    let object = |name: &str, keys: &str, from: [f64; 3], to: [f64; 3]| {
        format!("[object.{name}]\n{keys}\nposition.keys = [[0, {from:?}], [0.4, {to:?}]]\n")
    };
    let cube = "shape.box.size = [0.2, 0.2, 0.2]";
    for (what, objects, end) in [
        ("floor", object("a", cube, [0.3, 0.2, 0.24], [0.3, 0.2, 0.1]), [0.3, 0.2, 0.1]),
        ("wall", object("a", cube, [0.36, 0.2, 0.16], [0.5, 0.2, 0.16]), [0.5, 0.2, 0.16]),
        (
            "thin walls",
            object("a", &format!("{cube}\nhollow = true"), [0.3, 0.2, 0.44], [0.3, 0.2, 0.1])
                .replace("[0.4,", "[1,"),
            [0.3, 0.2, 0.1],
        ),
        (
            "each other",
            object("a", cube, [0.13, 0.2, 0.16], [0.2, 0.2, 0.16])
                + &object("b", cube, [0.47, 0.2, 0.16], [0.4, 0.2, 0.16]),
            [0.3, 0.2, 0.16],
        ),
    ] {
        let (speed, last) = top_speed(&(water.clone() + &objects), 1.6);
        assert!(speed < 3.5 && stat(&last, "max_speed") < 0.7, "{what}: {speed}, {:?}", last.stats);
        let is_inside = |at: &&Vec3| (at.as_dvec3() - DVec3::from(end)).abs().max_element() < 0.1;
        assert_eq!(last.points[0].position.iter().filter(is_inside).count(), 0, "{what}");
    }
}

#[test]
fn a_tap_pours_its_rate_at_any_frame_rate_and_spacing() {
    let mut random = Random::keyed(&[5]);
    let mut between = |low: f64, high: f64| low + (high - low) * f64::from(random.unit());
    for _ in 0..6 {
        let (spacing, radius, speed) =
            (between(0.01, 0.03), between(0.005, 0.05), between(0.5, 2.0));
        let direction = DVec3::from([(); 3].map(|()| between(-1.0, 1.0))).normalize();
        let (rate, frames) = (PI * radius * radius * speed, between(1.0, 30.0) as u32);
        let mut run = Run::new(&format!(
            "air.gravity = 0\n[liquid.a]\nspacing = {spacing}\nsurface_tension = 0
            inflow = {{ position = [0, 0, 0], direction = {direction}, radius = {radius}, rate = {rate}, start = 0.1, stop = 0.4 }}"
        ));
        let empty = run.at(0.05);
        assert!(empty.points[0].id.is_empty() && empty.stats.iter().all(|stat| stat.1 == 0.0));
        let frames =
            (1..=frames).map(|frame| run.at(0.05 + 0.2 * f64::from(frame) / f64::from(frames)));
        let midway = frames.fold(0.0, |_, frame| stat(&frame, "mass"));
        let particle = 1000.0 * spacing * spacing * spacing;
        let layer = particle + 1000.0 * PI * radius * radius * spacing;
        assert!((midway - 150.0 * rate).abs() <= layer / 2.0, "{midway} for {}", 150.0 * rate);
        let last = run.at(1.0);
        assert!((stat(&last, "mass") - 300.0 * rate).abs() <= particle / 2.0);
        // The stream keeps its speed, and does not spray.
        let velocities = last.points[0].velocity.iter().map(|it| it.as_dvec3());
        let error = velocities.map(|it| it.distance(direction * speed)).fold(0.0, f64::max);
        assert!(error < 0.25 * speed, "{error} of {speed}");
    }
}

/// By continuity, its area is the flow rate over the speed of free fall.
#[test]
fn a_falling_stream_stays_whole_and_tapers() {
    let frame = Run::new(
        "[liquid.a]\nspacing = 0.003\ntank = { min = [-1, -1, -0.2], max = [1, 1, 1] }
        inflow = { position = [0, 0, 0], radius = 0.0125, speed = 0.9 }",
    )
    .at(0.13);
    let slab = frame.points[0].position.iter().filter(|at| (at.z + 0.09).abs() < 0.015);
    let squares: Vec<f64> = slab.map(|at| at.truncate().length_squared().into()).collect();
    let radius = (2.0 * squares.iter().sum::<f64>() / squares.len() as f64).sqrt();
    let expected = 0.0125 * (0.9 / (0.81 + 2.0 * GRAVITY * 0.09).sqrt()).sqrt();
    assert!((radius / expected - 1.0).abs() < 0.15, "{radius} for {expected}");
}

#[test]
fn taps_under_the_surface_keep_their_liquids_apart_and_calm() {
    let keys = tank([0.2, 0.2, 1.0], 0.02);
    let tap = |x: f64| {
        format!(
            "{keys}\ninflow = {{ position = [{x}, 0.1, 0.06], direction = [0, 0, 1], radius = 0.025, speed = 0.5, start = 0.2, stop = 0.7 }}"
        )
    };
    let scene = format!("[liquid.oil]\ndensity = 800\n{}\n", tap(0.05))
        + &block("water", [0.0; 3], [0.2; 3], &tap(0.15));
    let (speed, last) = top_speed(&scene, 1.0);
    assert!(speed < 2.0, "{speed}");
    assert_eq!([0, 1].map(|liquid| last.points[liquid].id.len()), [61, 1061]);
    assert!(last.points.iter().flat_map(|points| &points.position).all(|at| at.z > 0.009));
    assert!(stat(&last, "oil.mean_height") > stat(&last, "water.mean_height"));
}

#[test]
fn no_lattice_shows_and_the_packing_is_at_rest() {
    for shape in ["box.size = [0.32, 0.32, 0.32]", "sphere.radius = 0.16"] {
        let mut run = Run::new(&format!(
            "air.gravity = 0\n[liquid.a]\nshape.{shape}\nsurface_tension = 0\nsound_speed = 10"
        ));
        let frame = run.at(0.01);
        // The structure factor of the upper layers at the lattice's wavelength, which has 1.
        let upper: Vec<&Vec3> = frame.points[0].position.iter().filter(|at| at.z > 0.12).collect();
        for axis in 0..2 {
            let phases =
                upper.iter().map(|at| glam::DVec2::from_angle(f64::from(at[axis]) * PI / 0.01));
            let order = phases.sum::<glam::DVec2>().length() / upper.len() as f64;
            assert!(order < 0.3, "{shape}: {order}");
        }
        // Water that settles under its weight reaches g H / c, which is 0.11 m/s at this speed of sound.
        let speed = (2.0 * stat(&frame, "kinetic_energy") / stat(&frame, "mass")).sqrt();
        assert!(speed < 0.11, "{shape}: {speed}");
    }
}

/// At a contact angle of 90° a wide puddle is 2 sin 45° capillary lengths deep (de Gennes et al. 2004).
#[test]
fn a_puddle_stops_spreading_at_its_capillary_depth() {
    let scene = block(
        "a",
        [0.0; 3],
        [0.024, 0.004, 0.005],
        "viscosity = 0.02\nspacing = 0.0008\ntank = { min = [0, 0, 0], max = [1, 0.004, 1] }",
    );
    let frame = Run::new(&scene).at(0.5);
    let inner = frame.points[0].position.iter().filter(|at| at.x < 0.016).count() as f64;
    let depth = inner * 0.0008 * 0.0008 * 0.0008 / (0.016 * 0.004);
    assert!((depth / (2.0 * 0.072 / (1000.0 * GRAVITY)).sqrt() - 1.0).abs() < 0.2, "{depth}");
}
