//! What must not change the gas's answer. Each test runs a scene twice or more, with one change.

use super::super::Gas;
use super::{assert_near, gas};

const HEATER: &str = "[source.a]\nshape.sphere.radius = 0.15\nposition = [0, 0, 0.4]\n";
const PLUME: &str = "emit = { smoke = 1e-4, heat = 3000 }\n";

fn after(seconds: f64, frames: u32, text: &str) -> Gas {
    let mut gas = gas(text);
    gas.run(0.0, seconds, frames);
    gas
}

#[test]
fn the_frame_rate_does_not_change_the_rise() {
    let feeds = [
        PLUME,
        "emit = { smoke = 1e-4, heat = 100 }",
        "hold = { density = 1, temperature = 450 }",
        "emit = { smoke = 1e-4, heat = 3000 }\nstart = 0.4\nunevenness = 0.5",
        "emit.smoke = 3e-3\nmolar_mass = 4",
    ];
    for feed in feeds {
        let text = format!("[ground]\n[gas]\nvoxel_size = 0.06\n{HEATER}{feed}");
        let [slow, fast] = [2, 120].map(|frames| after(2.0, frames, &text));
        assert_near(slow.stat("plume_height") - 0.4, fast.stat("plume_height") - 0.4, 0.07);
        assert_near(slow.smoke_mean(|at| at.z) - 0.4, fast.smoke_mean(|at| at.z) - 0.4, 0.07);
    }
}

#[test]
fn the_frame_rate_does_not_change_a_flame() {
    let text = format!("[ground]\n[gas]\nvoxel_size = 0.06\n{HEATER}emit.fuel = 1e-3");
    let [slow, fast] = [1, 60].map(|frames| after(1.0, frames, &text));
    assert_near(slow.stat("plume_height"), fast.stat("plume_height"), 0.07);
    assert_near(slow.ledger.released, fast.ledger.released, 0.03);
}

#[test]
fn moving_the_bounds_by_a_few_voxels_keeps_the_flow_through_a_flue() {
    let walls = [[-0.3, 0.0], [0.3, 0.0], [0.0, -0.3], [0.0, 0.3]].iter().enumerate().map(
        |(at, [x, y])| {
            let size = if *x == 0.0 { "0.65, 0.05" } else { "0.05, 0.65" };
            format!("[object.wall{at}]\nshape.box.size = [{size}, 3]\nposition = [{x}, {y}, 1.5]\n")
        },
    );
    let walls: String = walls.collect();
    let heights = [1.55, 1.6, 1.65, 1.7].map(|top| {
        let gas = after(1.25, 5, &format!(
            "[ground]\n[gas]\nvoxel_size = 0.05\nbounds = {{ min = [-1, -1, 0], max = [1, 1, {top}] }}\n{HEATER}{PLUME}{walls}"
        ));
        assert_near(gas.stat("smoke_mass"), 1.25e-4, 1e-3);
        gas.stat("plume_height")
    });
    heights.iter().for_each(|&height| assert_near(height, heights[0], 0.01));
}

#[test]
fn moving_or_turning_a_scene_keeps_the_shelter_of_its_wall() {
    let drifts = [([0.0, 0.0], 0.0), ([100.03, -7.41], 0.0), ([0.0, 0.0], 40.0_f64)].map(|([x, y], degrees)| {
        let (sine, cosine) = libm::sincos(degrees.to_radians());
        let gas = after(3.0, 6, &format!(
            "[air]\nwind = [{}, {}, 0]\n[ground]\n[gas]\nvoxel_size = 0.1
            [source.a]\nshape.sphere.radius = 0.2\nposition = [{x}, {y}, 0.5]\nemit.smoke = 1e-5\nstart = 2.5\nstop = 2.52
            [object.wall]\nshape.box.size = [0.3, 5, 2.5]\nposition = [{}, {}, 1.25]\nrotation = [0, 0, {degrees}]",
            3.0 * cosine, 3.0 * sine, x - 2.0 * cosine, y - 2.0 * sine
        ));
        gas.smoke_mean(|at| (at.x - x) * cosine + (at.y - y) * sine)
    });
    // The free wind would take it 1.5 m away, and the wake draws it back.
    assert!(
        drifts.iter().all(|drift| *drift < 0.0 && (drift - drifts[0]).abs() < 0.3),
        "{drifts:?}"
    );
}

#[test]
fn a_sparse_flame_burns_as_a_dense_one_does() {
    let [sparse, dense] = [true, false].map(|sparse| {
        after(0.75, 6, &format!(
            "[ground]\n[gas]\nvoxel_size = 0.05\nbounds = {{ min = [-1, -1, 0], max = [1, 1, 3] }}\nsparse = {sparse}\n{HEATER}emit.fuel = 1e-3"
        ))
    });
    assert_near(sparse.stat("plume_height"), dense.stat("plume_height"), 0.07);
    assert_near(sparse.ledger.released, dense.ledger.released, 0.03);
}
