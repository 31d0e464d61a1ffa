//! Smoke and heat: advection, diffusion and decay.

use libm::exp;

use super::{assert_near, gas, slab};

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
