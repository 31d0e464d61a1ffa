//! Smoke and heat: advection, diffusion and decay.

use std::f64::consts::TAU;

use glam::DVec3;
use libm::{exp, sin};

use super::{assert_near, gas, slab};
use crate::math::random::Random;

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
        gas.thermal.temperature(gas.thermal.overheat(gas.state.heat[0][9])).into(),
        288.15 * (1.0 + exp(-3.0)),
        1e-4,
    );
}

#[test]
fn any_flow_keeps_the_sum_and_the_bounds_at_any_courant_number() {
    let mut random = Random::keyed(&[8]);
    for courant in [0.3, 1.0, 3.0, 7.0, 20.0] {
        let mut gas = gas(
            "[gas]\nvoxel_size = 0.03125\nbounds = { min = [0, 0, 0], max = [1, 1, 1] }\nperiodic = ['x', 'y', 'z']",
        );
        let mut phases = || DVec3::from([(); 3].map(|()| TAU * f64::from(random.unit())));
        let (first, second) = (phases(), phases());
        // Cellular flows in all three planes, which stretch along every axis and have no divergence.
        gas.set_velocity(|at| {
            let wave = (2.0 * TAU * at + first).map(sin);
            let ahead = (2.0 * TAU * at + first + TAU / 4.0).map(sin);
            let turned =
                |v: DVec3, by: usize| DVec3::from([0, 1, 2].map(|axis| v[(axis + by) % 3]));
            wave * (turned(ahead, 1) - turned(ahead, 2)) / 3.0 + second.map(sin) / 3.0
        });
        let mut smoke = gas
            .field(None, |at| 1.0 + f64::from((at * 37.0 + second).map(sin).element_sum() > 0.0));
        let sum = |field: &[crate::grid::Block]| field.iter().map(|block| block.sum()).sum::<f64>();
        let (before, mut even) = (sum(&smoke), gas.field(None, |_| 3.0));
        gas.carry_alone(&mut smoke, courant * 0.03125, 5);
        assert_near(sum(&smoke), before, 1e-6);
        assert!(gas.cells(&smoke).all(|(_, value)| (0.999..2.001).contains(&value)), "{courant}");
        gas.carry_alone(&mut even, courant * 0.03125, 5);
        assert!(gas.cells(&even).all(|(_, value)| (value - 3.0).abs() < 1e-3), "{courant}");
    }
}

#[test]
fn a_heavy_gas_is_never_denser_than_when_pure() {
    const PURE: f64 = 1.225 * 44.0 / 28.9644;
    let feeds = ["emit.smoke = 0.2", "hold.density = 1e6"];
    for (model, feed) in
        [("variable-density", feeds[0]), ("boussinesq", feeds[0]), ("variable-density", feeds[1])]
    {
        let mut gas = gas(&format!(
            "[ground]\n[gas]\nvoxel_size = 0.05\nextinction = 1\nmodel = '{model}'\n[object.bowl]\nshape.sphere.radius = 0.3\nhollow = true\nposition = [0.6, 0, 0]
            [source.a]\nshape.sphere.radius = 0.1\nposition = [0, 0, 0.3]\nmolar_mass = 44\n{feed}"
        ));
        gas.run(0.0, 1.5, 6);
        let densest = gas.cells(&gas.state.smoke).map(|cell| cell.1).fold(0.0, f64::max);
        assert!(densest > 0.9 * PURE && densest < 1.002 * PURE, "{model}, {feed}: {densest}");
    }
}
