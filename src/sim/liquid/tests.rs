//! The liquid, beyond its validation cases.

use std::f64::consts::PI;
use std::path::Path;

use glam::{DVec3, Vec3};

use super::cases::{block, gauge, tank};
use super::{Plan, Pool};
use crate::frame::Frame;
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
    let drop = |name, keys| format!("[liquid.{name}]\nshape.sphere.radius = 0.12\n{keys}\n");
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
    let keys = "spacing = 0.01\nviscosity = 60\ndensity = 1200\nvelocity = [0.01, 0, 0]";
    let scene = block("syrup", [0.0; 3], [0.6, 0.6, 0.1], keys) + "[ground]\n[air]\ngravity = 0";
    let mut run = Run::new(&scene);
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
