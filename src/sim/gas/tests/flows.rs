//! Momentum: viscosity, pressure and buoyancy.

use std::f64::consts::{PI, TAU};

use glam::{DVec3, IVec3};
use libm::{acosh, cos, exp, sin};

use super::{INVISCID, assert_near, gas, slab};

/// Ghia, Ghia and Shin 1982, J. Comput. Phys. 48:387, tables I and II: a place on a centre line,
/// then the velocity across that line at Re 100 and 1000.
const GHIA_U: [[f64; 3]; 15] = [
    [0.9766, 0.84123, 0.65928],
    [0.9688, 0.78871, 0.57492],
    [0.9609, 0.73722, 0.51117],
    [0.9531, 0.68717, 0.46604],
    [0.8516, 0.23151, 0.33304],
    [0.7344, 0.00332, 0.18719],
    [0.6172, -0.13641, 0.05702],
    [0.5, -0.20581, -0.0608],
    [0.4531, -0.2109, -0.10648],
    [0.2813, -0.15662, -0.27805],
    [0.1719, -0.1015, -0.38289],
    [0.1016, -0.06434, -0.2973],
    [0.0703, -0.04775, -0.2222],
    [0.0625, -0.04192, -0.20196],
    [0.0547, -0.03717, -0.18109],
];
const GHIA_V: [[f64; 3]; 15] = [
    [0.9688, -0.05906, -0.21388],
    [0.9609, -0.07391, -0.27669],
    [0.9531, -0.08864, -0.33714],
    [0.9453, -0.10313, -0.39188],
    [0.9063, -0.16914, -0.5155],
    [0.8594, -0.22445, -0.42665],
    [0.8047, -0.24533, -0.31966],
    [0.5, 0.05454, 0.02526],
    [0.2344, 0.17527, 0.32235],
    [0.2266, 0.17507, 0.33075],
    [0.1563, 0.16077, 0.37095],
    [0.0938, 0.12317, 0.32627],
    [0.0781, 0.1089, 0.30353],
    [0.0703, 0.10091, 0.29012],
    [0.0625, 0.09233, 0.27485],
];

fn cavity(cells: u32, reynolds: f64, seconds: u32, tolerance: f64) {
    let mut gas = gas(&format!(
        "{}periodic = ['y']\nno_slip = ['-x', '+x', '-z']\nmoving = {{ '+z' = [1, 0, 0] }}\nviscosity = {}",
        slab(1.0, 1.0, cells),
        1.0 / reynolds
    ));
    gas.run(0.0, seconds.into(), seconds);
    let column = if reynolds == 100.0 { 1 } else { 2 };
    let mut worst: f64 = 0.0;
    for (axis, table) in [(0, GHIA_U), (2, GHIA_V)] {
        for row in table {
            let along = row[0] * f64::from(cells) - 0.5;
            let [below, above] = [0, 1].map(|step| {
                let cell = IVec3::AXES[axis] * (cells as i32 / 2)
                    + IVec3::AXES[2 - axis] * (along as i32 + step);
                gas.value(&gas.state.velocity[axis], cell)
            });
            worst = worst.max((below + (above - below) * along.fract() - row[column]).abs());
        }
    }
    println!("largest error {worst}");
    assert!(worst <= tolerance, "{worst}");
}

#[test]
fn cavity_at_re_100_matches_ghia() {
    cavity(64, 100.0, 15, 0.015);
}

#[test]
#[ignore = "full size"]
fn cavity_at_re_100_matches_ghia_at_full_size() {
    cavity(128, 100.0, 20, 0.015);
}

#[test]
#[ignore = "full size"]
fn cavity_at_re_1000_matches_ghia_at_full_size() {
    cavity(128, 1000.0, 60, 0.025);
}

fn taylor_green_energy(settings: &str) -> f64 {
    let mut gas = gas(&format!("{}periodic = ['x', 'y', 'z']\n{settings}", slab(TAU, TAU, 128)));
    gas.set_velocity(|at| DVec3::new(sin(at.x) * cos(at.z), 0.0, -cos(at.x) * sin(at.z)));
    let before = gas.stat("rms_speed");
    gas.run(0.0, 10.0, 10);
    let ratio = gas.stat("rms_speed") / before;
    ratio * ratio
}

#[test]
fn taylor_green_vortices_decay_at_the_viscous_rate() {
    assert_near(taylor_green_energy("viscosity = 0.01"), exp(-0.4), 0.01);
}

#[test]
fn reflection_loses_far_less_energy_than_maccormack() {
    let [reflection, maccormack] = ["reflection", "maccormack"]
        .map(|method| 1.0 - taylor_green_energy(&format!("{INVISCID}advection = '{method}'")));
    assert!(reflection.abs() < maccormack / 20.0, "{reflection} against {maccormack}");
}

#[test]
fn a_kilowatt_drives_its_expansion_out_of_an_open_box() {
    let mut gas = gas("[gas]\nvoxel_size = 0.025\nsparse = false\nbounds = { min = [0, 0, 0], max = [1, 1, 1] }
        [source.heater]\nshape.sphere = { radius = 0.15 }\nposition = [0.5, 0.5, 0.4]\nemit.heat = 1000");
    gas.run(0.0, 0.25, 6);
    let mut outflow = 0.0;
    for (axis, a, b) in
        (0..3).flat_map(|axis| (1..39).flat_map(move |a| (1..39).map(move |b| (axis, a, b))))
    {
        let cell = |face| {
            IVec3::AXES[axis] * face
                + IVec3::AXES[(axis + 1) % 3] * a
                + IVec3::AXES[(axis + 2) % 3] * b
        };
        let speed = |face| gas.value(&gas.state.velocity[axis], cell(face));
        outflow += (speed(39) - speed(1)) * 0.025 * 0.025;
    }
    assert_near(outflow, 2.820e-3, 0.01);
    assert_near(gas.stat("heat"), 250.0, 0.01);
}

/// Cold gas three times as dense as the air lies on it, 2 m deep each, with a 1 m wave between.
fn rayleigh_taylor(cells: u32) {
    let mut gas = gas(&format!(
        "{}{INVISCID}periodic = ['x', 'y']\nwalls = ['-z', '+z']\ntolerance = 1e-6",
        slab(1.0, 4.0, cells)
    ));
    let (start, voxel) = (0.004, 1.0 / f64::from(cells));
    // Three voxels of ramp resolve an interface that moves by less than one.
    gas.state.heat = gas.field(None, |at| {
        -2.0 * (0.5 + (at.z - 2.0 - start * cos(TAU * at.x)) / (3.0 * voxel)).clamp(0.0, 1.0)
    });
    let amplitude = |gas: &super::Gas| {
        gas.cells(&gas.state.heat).map(|(at, heat)| heat * cos(TAU * at.x)).sum::<f64>()
    };
    let before = amplitude(&gas);
    gas.run(0.0, 0.4, 40);
    let growth = amplitude(&gas) / before;
    assert!(growth * start < 0.02);
    assert_near(acosh(growth) / 0.4, (0.5 * 9.80665 * 2.0 * PI).sqrt(), 0.07);
}

#[test]
fn rayleigh_taylor_waves_grow_at_the_linear_rate() {
    rayleigh_taylor(128);
}

#[test]
#[ignore = "full size"]
fn rayleigh_taylor_waves_grow_at_the_linear_rate_at_full_size() {
    rayleigh_taylor(256);
}

#[test]
fn a_lock_exchange_front_runs_at_benjamins_speed() {
    for model in ["variable-density", "boussinesq"] {
        let walls = "walls = ['-x', '+x', '-z', '+z']\nperiodic = ['y']";
        let mut gas = gas(&format!("{}{walls}\nmodel = '{model}'", slab(2.0, 0.2, 400)));
        gas.state.heat = gas.field(None, |at| if at.x < 1.0 { -0.05 } else { 0.0 });
        let [early, late] = [[0.0, 2.0], [2.0, 5.0]].map(|[from, to]| {
            gas.run(from, to, 24);
            gas.cells(&gas.state.heat)
                .filter(|cell| cell.1 < -0.025)
                .map(|cell| cell.0.x)
                .fold(0.0, f64::max)
        });
        // From 12 % slow to 4 % fast.
        assert_near((late - early) / 3.0, 0.96 * 0.1566, 0.08 / 0.96);
    }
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
