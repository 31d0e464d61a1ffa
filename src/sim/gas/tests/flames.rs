//! Sub-grid turbulence and soot.

use super::super::Gas;
use super::{assert_near, gas};

fn peak_energy(gas: &Gas) -> f64 {
    gas.cells(&gas.state.subgrid_energy).map(|cell| cell.1).fold(0.0, f64::max)
}

#[test]
fn the_subgrid_energy_of_a_smooth_flow_falls_as_the_fourth_power_of_the_voxel() {
    let [coarse, fine] = [16.0, 32.0].map(|cells| {
        let mut gas = gas(&format!(
            "[gas]\nvoxel_size = {}\nbounds = {{ min = [0, 0, 0], max = [1, 1, 1] }}\nperiodic = ['x', 'y', 'z']\n[air]\ngravity = 0",
            1.0 / cells
        ));
        gas.state.smoke = gas.field(None, |_| 1.0);
        gas.set_velocity(|at| glam::DVec3::X * libm::sin(std::f64::consts::TAU * at.z));
        gas.run(0.0, 1e-3, 1);
        peak_energy(&gas)
    });
    // A 1-2-1 filter takes sin²(kΔ/2) of a wave.
    assert_near(fine, libm::pow(libm::sin(std::f64::consts::PI / 32.0), 4.0) / 2.0, 0.02);
    assert_near(coarse / fine, 16.0, 0.05);
}

#[test]
fn a_large_fire_smokes_and_a_small_one_burns_its_soot() {
    // The soot that has left the flame, per kilogram of fuel.
    let [small, large] = [(0.002, 0.004, 1e-6, 0.4), (0.4, 1.5, 1.0, 5.0)].map(|(voxel, radius, rate, seconds)| {
        let mut gas = gas(&format!(
            "[gas]\nvoxel_size = {voxel}\n[source.a]\nshape.sphere.radius = {radius}\nemit.fuel = {rate}"
        ));
        gas.run(0.0, seconds, 4);
        let cool = gas.cells(&gas.state.heat).zip(gas.cells(&gas.state.fire.as_ref().unwrap().soot));
        let escaped: f64 = cool.filter(|(heat, _)| heat.1 < 0.7).map(|(_, soot)| soot.1).sum();
        escaped * gas.domain.cell_volume() / 8700.0 / (rate * seconds)
    });
    assert!(small < 1e-3 && large > 5e-3, "{small} and {large}");
}

#[test]
fn a_flame_does_not_burn_the_smoke_of_a_source() {
    let mut gas = gas(
        "[gas]\nvoxel_size = 0.04\n[fire]\nsoot = 0\n[source.a]\nshape.sphere.radius = 0.1\nemit = { fuel = 1e-3, smoke = 1e-5 }",
    );
    gas.run(0.0, 0.5, 4);
    assert!(gas.stat("peak_temperature") > 1400.0);
    assert_near(gas.stat("smoke_mass"), 5e-6, 1e-3);
}
