//! Wind, open faces, colliders, the sparse domain and files to start from.

use glam::{DVec3, IVec3};

use super::super::Gas;
use super::{assert_near, gas};
use crate::grid::{SIDE, voxel_offset};

const PUFF: &str =
    "[source.puff]\nshape.sphere = { radius = 0.15 }\nemit.smoke = 1e-3\nstop = 0.01\n";
const PLUME: &str = "[source.ball]\nshape.sphere = { radius = 0.2 }\nposition = [0, 0, 0.3]\nemit = { smoke = 1e-4, heat = 8000 }\n";

#[test]
fn blocks_follow_a_puff_down_the_wind() {
    let mut gas = gas(&format!(
        "[air]\ngravity = 0\nwind.keys = [[0, [-2, 0, 0]], [2, [-2, 2, 0]]]\n[gas]\nvoxel_size = 0.025\n{PUFF}"
    ));
    gas.run(0.0, 2.0, 48);
    assert_near(gas.smoke_mean(|at| at.x), -4.0, 0.03);
    assert_near(gas.smoke_mean(|at| at.y), 2.0, 0.03);
    assert_near(gas.stat("smoke_mass"), 1e-5, 0.005);
    assert!(gas.stat("active_voxels") < 120_000.0);
}

#[test]
fn smoke_leaves_by_open_faces_and_wraps_round_periodic_ones() {
    let left = |faces: &str, wind: f64, seconds: f64| {
        let mut gas = gas(&format!(
            "[air]\ngravity = 0\nwind = [0, {wind}, 0]\n[gas]\nvoxel_size = 0.025
            bounds = {{ min = [-0.3, -0.6, -0.3], max = [0.33, 0.6, 0.31] }}\n{faces}\n{PUFF}"
        ));
        gas.run(0.0, 0.01, 1);
        gas.run(0.01, 0.01 + seconds, 12);
        gas.stat("smoke_mass") / 1e-5
    };
    for wind in [-1.0, 1.0] {
        assert_near(left("", wind, 0.6), 0.5, 0.08);
        assert!(left("", wind, 1.0) < 1e-3);
        assert_near(left("periodic = ['y']", wind, 1.5), 1.0, 0.005);
    }
}

#[test]
fn a_sparse_plume_rises_as_a_dense_one_does() {
    let [sparse, dense] = [true, false].map(|sparse| {
        let mut gas = gas(&format!(
            "[ground]\n[gas]\nvoxel_size = 0.03125\nbounds = {{ min = [-1, -1, 0], max = [1, 1, 3] }}\nsparse = {sparse}\n{PLUME}"
        ));
        gas.run(0.0, 1.5, 36);
        assert!(gas.stat("divergence_error") <= 1e-4);
        gas.smoke_mean(|at| at.z) - 0.3
    });
    assert_near(sparse, dense, 0.1);
}

#[test]
fn colliders_turn_smoke_aside_and_keep_its_mass() {
    let shapes = [
        "sphere = { radius = 0.25 }",
        "box = { size = [0.7, 0.7, 0.001] }",
        "cylinder = { radius = 0.2, height = 1 }\nrotation = [90, 0, 0]",
    ];
    for shape in shapes {
        let mut gas = gas(&format!(
            "[ground]\n[gas]\nvoxel_size = 0.04\n{PLUME}[object.a]\nposition = [0, 0, 1]\nshape.{shape}"
        ));
        gas.run(0.0, 3.0, 72);
        assert_near(gas.stat("smoke_mass"), 3e-4, 0.005);
        let body = &gas.settings.colliders[0];
        let (shape, pose) = (&body.shape, body.pose(0.0));
        assert_eq!(
            gas.smoke_mean(|at| f64::from(
                at.z < 0.0 || shape.distance(pose.local_point(at)) < -0.04
            )),
            0.0
        );
        assert!(gas.smoke_mean(|at| f64::from(at.z > 1.1)) > 0.1);
        assert!(gas.smoke_mean(|at| f64::from(at.x.abs().max(at.y.abs()) > 0.25)) > 0.2);
    }
}

#[test]
fn a_moving_sphere_starts_potential_flow() {
    let mut gas = gas("[air]\ngravity = 0\n[gas]\nvoxel_size = 0.02\nsparse = false\nadvection = 'maccormack'
        bounds = { min = [-1, -1, -1], max = [1, 1, 1] }
        [object.ball]\nshape.sphere = { radius = 0.2 }\nposition.keys = [[0, [-0.001, 0.01, 0.01]], [1, [0.999, 0.01, 0.01]]]");
    gas.run(0.0, 0.001, 1);
    let along_x = |cell: IVec3| gas.value(&gas.state.velocity[0], cell + 50);
    // U (R/r)³ ahead of it, and half as much backwards beside it.
    assert_near(along_x(IVec3::new(15, 0, 0)), 8.0 / 27.0, 0.05);
    assert_near(along_x(IVec3::new(0, 0, 15)), -4.0 / 27.0, 0.05);
    assert_near(along_x(IVec3::ZERO), 1.0, 1e-5);
}

#[test]
fn a_frame_restarts_the_gas_at_another_voxel_size() {
    let mut first = gas(&format!("[gas]\nvoxel_size = 0.03\n{PLUME}"));
    first.run(0.0, 0.75, 18);
    let grids = first.frame(0.0).gas;
    for (voxel_size, tolerance) in [(0.03, 1e-4), (0.02, 0.02)] {
        let second =
            Gas::new(&gas(&format!("[gas]\nvoxel_size = {voxel_size}")).settings, 0.0, &grids)
                .unwrap();
        assert_near(second.stat("smoke_mass"), first.stat("smoke_mass"), tolerance);
        assert_near(second.stat("heat"), first.stat("heat"), tolerance + 1e-3);
        assert_near(second.smoke_mean(|at| at.z), first.smoke_mean(|at| at.z), tolerance);
        assert_near(second.stat("max_speed"), first.stat("max_speed"), 0.1);
    }
}

#[test]
fn velocity_reaches_a_frame_ahead_of_the_smoke() {
    let mut gas =
        gas(&format!("[air]\ngravity = 0\nwind = [20, 0, 0]\n[gas]\nvoxel_size = 0.025\n{PUFF}"));
    gas.run(0.0, 0.04, 1);
    let velocity = &gas.frame(0.04).gas[2];
    for (&coord, smoke) in gas.state.topology.coords().iter().zip(&gas.state.smoke) {
        for (voxel, _) in smoke.iter().enumerate().filter(|(_, smoke)| **smoke > 0.0) {
            let ahead =
                coord * SIDE + voxel_offset(voxel) + (DVec3::X * 20.0 * 0.04 / 0.025).as_ivec3();
            let block = velocity.topology.find(ahead >> 3).unwrap();
            assert!((velocity.channels[0][block][0] - 20.0).abs() < 0.1);
        }
    }
}

#[test]
fn a_runaway_names_the_likely_setting() {
    let runaways = [
        ("vorticity = 1e6", "gas.vorticity"),
        ("turbulence = 1e12", "gas.turbulence"),
        ("steps_per_frame = 1\n[air]\nwind = [500, 0, 0]", "gas.steps_per_frame"),
    ];
    for (setting, name) in runaways {
        let mut gas = gas(&format!("[gas]\nvoxel_size = 0.05\n{setting}\n{PLUME}"));
        let error = (0..24).find_map(|frame| {
            gas.advance(
                &mut [],
                &mut Default::default(),
                [frame, frame + 1].map(|frame| f64::from(frame) / 24.0),
            )
            .err()
        });
        let message = error.unwrap().to_string();
        assert!(message.contains("diverged") && message.contains(name), "{message}");
    }
}

#[test]
fn a_fire_among_crossed_logs_stays_tame() {
    let logs = (0..5).map(|log| {
        let (sine, cosine) = libm::sincos(f64::from(72 * log).to_radians());
        format!(
            "[object.log{log}]\nshape.cylinder = {{ radius = 0.04, height = 0.52 }}\nposition = [{}, {}, 0.15]\nrotation = [0, -57, {}]\n",
            0.17 * cosine,
            0.17 * sine,
            72 * log
        )
    });
    let mut gas = gas(&format!(
        "[ground]\n[gas]\nvoxel_size = 0.025\nbounds = {{ min = [-0.5, -0.5, 0], max = [0.5, 0.5, 0.8] }}\n[fire]\nfuel = 'wood'
        [source.wood]\nshape.cylinder = {{ radius = 0.2, height = 0.3 }}\nposition = [0, 0, 0.15]\nemit.fuel = 0.004\n{}",
        logs.collect::<String>()
    ));
    gas.run(0.0, 2.0, 48);
    // Undiluted products that had cooled to the air's temperature would reach 25 per metre.
    let (thickest, speed) = (
        gas.cells(&gas.extinction()).map(|cell| cell.1).fold(0.0, f64::max),
        gas.stat("max_speed"),
    );
    assert!(thickest < 25.0 && speed < 8.0, "{thickest} per metre, {speed} m/s");
}

#[test]
fn an_object_that_jumps_makes_no_wind() {
    let mut gas = gas(&format!(
        "[air]\ngravity = 0\n[gas]\nvoxel_size = 0.05\n{PUFF}[object.ball]\nshape.sphere.radius = 0.1
        position = {{ keys = [[0, [50, 0, 0]], [0.1, [0.3, 0, 0]]], interpolation = 'step' }}"
    ));
    gas.run(0.0, 0.25, 6);
    assert!(gas.stat("max_speed") < 1e-3);
}
