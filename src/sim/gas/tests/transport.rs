//! Smoke and heat: advection, diffusion and decay.

use std::f64::consts::TAU;

use glam::{DVec3, Vec3};
use libm::exp;

use super::super::advect::Paths;
use super::super::obstacles::Obstacles;
use super::{assert_near, gas, slab};

#[test]
fn zalesaks_disc_survives_a_turn() {
    let mut gas = gas(&format!("{}periodic = ['y']", slab(1.0, 1.0, 256)));
    gas.set_velocity(|at| TAU * DVec3::new(0.5 - at.z, 0.0, at.x - 0.5));
    let disc = gas.field(None, |at| {
        let (x, z) = (at.x - 0.5, at.z - 0.75);
        f64::from(x * x + z * z < 0.15 * 0.15 && !(x.abs() < 0.025 && z < 0.1))
    });
    let (mut field, topology) = (disc.clone(), &gas.state.topology);
    let obstacles = Obstacles::new(&gas.domain, topology, &[], &[], DVec3::ZERO, [0.0, 1.0]);
    let paths = Paths::trace(
        &gas.domain,
        topology,
        &gas.state.velocity,
        Vec3::ZERO,
        1.0 / 512.0,
        &mut gas.scratch,
    );
    for _ in 0..512 {
        paths.carry(&mut field, 1e-5, &vec![0.0; topology.len()], &obstacles, &mut gas.scratch);
    }
    let [before, after] =
        [&disc, &field].map(|field| gas.cells(field).map(|cell| cell.1).collect::<Vec<_>>());
    let area: f64 = before.iter().sum();
    let error =
        before.iter().zip(&after).map(|(before, after)| (before - after).abs()).sum::<f64>() / area;
    println!("L1 error {error}");
    assert!(error <= 0.35, "{error}");
    assert_near(after.iter().sum(), area, 0.005);
    assert!(after.iter().all(|value| (0.0..=1.0).contains(value)));
}

#[test]
fn a_gaussian_spreads_at_the_exact_rate_at_any_step() {
    // From far under the explicit limit to thirty times it.
    for frames in [100, 8, 1] {
        let mut gas = gas("[gas]\nvoxel_size = 0.025\nbounds = { min = [-1, -1, -1], max = [1, 1, 1] }\nsparse = false
            model = 'boussinesq'\nadvection = 'maccormack'\nsmoke_diffusion = 0.002\nheat_diffusion = 0.001\n[air]\ngravity = 0");
        gas.state.smoke = gas.field(None, |at| exp(-at.length_squared() / (2.0 * 0.01)));
        gas.state.heat = gas.state.smoke.clone();
        let mass = gas.stat("smoke_mass");
        gas.run(0.0, 1.0, frames);
        assert_near(gas.stat("smoke_mass"), mass, 1e-4);
        assert_near(gas.smoke_mean(|at| at.x * at.x) - 0.01, 2.0 * 0.002, 0.01);
        gas.state.smoke = gas.state.heat.clone();
        assert_near(gas.smoke_mean(|at| at.z * at.z) - 0.01, 2.0 * 0.001, 0.01);
    }
}

#[test]
fn strong_diffusion_spreads_beyond_the_first_sparse_blocks() {
    let mut gas = gas("[gas]\nvoxel_size = 0.04\nsmoke_diffusion = 0.5\n[air]\ngravity = 0
        [source.puff]\nshape.sphere = { radius = 0.1 }\nemit.smoke = 0.01\nstop = 0.01");
    gas.run(0.0, 0.01, 1);
    let before = gas.smoke_mean(|at| at.x * at.x);
    gas.run(0.01, 0.11, 1);
    assert_near(gas.stat("smoke_mass"), 1e-4, 0.01);
    assert_near(gas.smoke_mean(|at| at.x * at.x) - before, 2.0 * 0.5 * 0.1, 0.03);
}

#[test]
fn cooling_and_dissipation_are_exponential_at_any_step() {
    for frames in [1, 20] {
        let mut gas = gas(&format!(
            "{}periodic = ['x', 'y', 'z']\ncooling = 3\ndissipation = 2\nmodel = 'boussinesq'\n[air]\ngravity = 0",
            slab(1.0, 1.0, 8)
        ));
        gas.state.smoke = gas.field(None, |_| 5.0);
        gas.state.heat = gas.field(None, |_| 0.5);
        gas.run(0.0, 1.0, frames);
        assert_near(gas.state.smoke[0][9].into(), 5.0 * exp(-2.0), 1e-4);
        assert_near(gas.state.heat[0][9].into(), 0.5 * exp(-3.0), 1e-4);
    }
}

#[test]
fn a_sealed_box_that_cools_keeps_its_smoke() {
    let mut gas = gas(&format!(
        "{}periodic = ['x', 'y', 'z']\ncooling = 3\n[air]\ngravity = 0",
        slab(1.0, 1.0, 8)
    ));
    gas.state.smoke = gas.field(None, |_| 5.0);
    gas.state.heat = gas.field(None, |_| 0.5);
    gas.run(0.0, 1.0, 2);
    assert_near(gas.state.smoke[0][9].into(), 5.0, 1e-4);
    assert_near(
        gas.thermal.temperature(gas.thermal.warmth(gas.state.heat[0][9])).into(),
        288.15 * (1.0 + exp(-3.0)),
        1e-4,
    );
}
