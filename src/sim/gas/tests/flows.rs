//! Momentum: what the methods and the artistic forces do to it.

use std::f64::consts::TAU;

use glam::DVec3;
use libm::{cos, sin};

use super::{INVISCID, assert_near, gas, slab};

fn taylor_green_energy(settings: &str) -> f64 {
    let mut gas = gas(&format!("{}periodic = ['x', 'y', 'z']\n{settings}", slab(TAU, TAU, 64)));
    gas.set_velocity(|at| DVec3::new(sin(at.x) * cos(at.z), 0.0, -cos(at.x) * sin(at.z)));
    let before = gas.stat("rms_speed");
    gas.run(0.0, 10.0, 10);
    let ratio = gas.stat("rms_speed") / before;
    ratio * ratio
}

#[test]
fn reflection_loses_far_less_energy_than_maccormack() {
    let [reflection, maccormack] = ["reflection", "maccormack"]
        .map(|method| 1.0 - taylor_green_energy(&format!("{INVISCID}advection = '{method}'")));
    assert!(reflection.abs() < maccormack / 20.0, "{reflection} against {maccormack}");
}

#[test]
fn artistic_forces_stir_as_hard_at_any_voxel_size() {
    let speed = |force: &str, cells: u32| {
        let mut gas = gas(&format!(
            "[gas]\nvoxel_size = {}\nbounds = {{ min = [0, 0, 0], max = [1, 1, 1] }}\nperiodic = ['x', 'y', 'z']\n{force}\n[air]\ngravity = 0",
            1.0 / f64::from(cells)
        ));
        gas.state.smoke = gas.field(None, |_| 1.0);
        gas.set_velocity(|at| {
            0.1 * DVec3::new(
                sin(TAU * at.x) * cos(TAU * at.z),
                0.0,
                -cos(TAU * at.x) * sin(TAU * at.z),
            )
        });
        gas.run(0.0, 0.5, 12);
        gas.stat("rms_speed")
    };
    let calm = speed("", 32);
    for force in ["turbulence = 1\nturbulence_size = 0.5", "vorticity = 2\nvorticity_size = 0.125"]
    {
        let coarse = speed(force, 32) - calm;
        assert!(coarse > 0.2 * calm, "{force}: {coarse}");
        assert_near(speed(force, 64) - calm, coarse, 0.15);
    }
}
