//! Gas that objects shut in.

use super::{assert_near, gas};
use crate::grid::Side;
use crate::math::random::Random;

const FEED: &str = "[source.a]\nshape.sphere.radius = 0.08\nemit = { heat = 1000, smoke = 1e-4 }\n";

#[test]
fn a_sealed_room_of_any_size_keeps_its_smoke_and_books_its_heat() {
    for half in [0.13, 0.3, 0.6] {
        let walls = Side::ALL.map(|side| {
            let size = 2.0 * half * (1.0 - glam::DVec3::AXES[side.axis]) + 0.01;
            let position = side.offset().as_dvec3() * half;
            format!(
                "[object.wall{}]\nshape.box.size = {size}\nposition = {position}\n",
                side.index()
            )
        });
        let turned = format!(
            "[object.room]\nshape.box.size = {}\nhollow = true\nrotation = [20, 30, 40]",
            glam::DVec3::splat(2.0 * half)
        );
        for room in [walls.concat(), turned] {
            let mut gas = gas(&format!("[gas]\nvoxel_size = 0.04\n{FEED}{room}"));
            gas.run(0.0, 2.0, 4);
            assert_near(gas.stat("smoke_mass"), 2e-4, 1e-3);
            assert_near(gas.stat("heat") + gas.ledger.heat_out, 2000.0, 1e-3);
            let pose = gas.settings.colliders[0].pose(0.0);
            assert_eq!(
                gas.smoke_mean(|at| f64::from(
                    (pose.rotation.transpose() * at).abs().max_element() > half
                )),
                0.0
            );
            assert!(gas.stat("divergence_error") <= 1e-4);
        }
    }
}

#[test]
fn a_heated_room_warms_as_one_at_constant_pressure() {
    // All of its air takes the heat, so ρ c_p dT/dt = q with ρ ∝ 1/T gives T = T₀ exp(q t / ρ₀ c_p T₀).
    let mut gas = gas("[air]\ngravity = 0\n[gas]\nvoxel_size = 0.05\nbounds = { min = [0, 0, 0], max = [0.8, 0.4, 0.4] }
        walls = ['-x', '+x', '-y', '+y', '-z', '+z']\n[object.wall]\nshape.box.size = [0.1, 1, 1]\nposition = [0.45, 0.2, 0.2]
        [source.a]\nshape.box.size = [0.5, 1, 1]\nposition = [0.2, 0.2, 0.2]\nemit.heat = 5000");
    gas.run(0.0, 2.0, 200);
    assert_near(
        gas.stat("peak_temperature"),
        288.15 * libm::exp(1e4 / (0.064 * 3.5 * 101_325.0)),
        0.005,
    );
    assert!(gas.cells(&gas.state.heat).all(|(at, heat)| at.x < 0.45 || heat == 0.0));
}

#[test]
fn a_moving_box_takes_its_smoke_along() {
    let mut gas = gas("[air]\ngravity = 0\n[gas]\nvoxel_size = 0.04\n[source.a]\nshape.box.size = [0.5, 0.5, 0.5]\nhold.density = 1\nstop = 0.05
        [object.box]\nshape.box.size = [0.6, 0.6, 0.6]\nhollow = true\nposition.keys = [[0.1, [0, 0, 0]], [0.6, [1, 0.3, 0]]]");
    gas.run(0.0, 0.1, 1);
    let before = gas.stat("smoke_mass");
    gas.run(0.1, 0.7, 3);
    assert_near(gas.stat("smoke_mass"), before, 1e-3);
    let escaped =
        gas.smoke_mean(|at| f64::from((at - glam::dvec3(1.0, 0.3, 0.0)).abs().max_element() > 0.3));
    assert!(escaped < 0.005, "{escaped}");
}

#[test]
fn smoke_that_an_object_stamps_on_is_squeezed_out() {
    for interpolation in ["linear", "step"] {
        let mut gas = gas(&format!(
            "[ground]\n[gas]\nvoxel_size = 0.04\n[source.a]\nshape.box.size = [0.4, 0.4, 0.2]\nposition = [0, 0, 0.1]\nhold.density = 1\nstop = 0.05
            [object.boot]\nshape.box.size = [0.6, 0.6, 0.4]\nposition = {{ keys = [[0.1, [0, 0, 0.6]], [0.5, [0, 0, 0.15]]], interpolation = '{interpolation}' }}"
        ));
        gas.run(0.0, 0.1, 1);
        let before = gas.stat("smoke_mass");
        gas.run(0.1, 0.7, 3);
        assert_near(gas.stat("smoke_mass"), before, 5e-3);
        assert!(gas.cells(&gas.state.smoke).all(|(_, smoke)| smoke < 1.1), "{interpolation}");
    }
}

#[test]
fn a_source_on_a_floor_gives_nothing_to_the_room_below() {
    for height in [0.0, 0.03, 0.05, 0.08] {
        let mut gas = gas(&format!(
            "[gas]\nvoxel_size = 0.1\n[object.room]\nshape.box.size = [1, 1, 1]\nhollow = true\nposition = [0, 0, {}]
            [source.a]\nshape.cylinder = {{ radius = 0.2, height = 0.02 }}\nposition = [0, 0, {}]\nemit.smoke = 1e-4",
            height + 0.5,
            height + 0.01
        ));
        gas.run(0.0, 0.25, 2);
        assert_near(gas.stat("smoke_mass"), 2.5e-5, 1e-3);
        assert_eq!(gas.smoke_mean(|at| f64::from(at.z < height)), 0.0);
    }
}

#[test]
fn a_crate_pushed_against_a_wall_squeezes_no_smoke_through_it() {
    // The order of the objects must not matter.
    for name in ["crate", "trunk"] {
        let mut gas = gas(&format!(
            "[ground]\n[gas]\nvoxel_size = 0.05\n[source.a]\nshape.box.size = [1, 1, 0.8]\nposition = [0, 0, 0.4]\nhold.density = 5\nstop = 0.2
            [object.room]\nshape.box.size = [1.2, 1.2, 1]\nhollow = true\nposition = [0, 0, 0.5]
            [object.{name}]\nshape.box.size = [0.4, 0.5, 0.5]\nposition.keys = [[0.3, [-0.3, 0, 0.25]], [0.9, [0.4, 0, 0.25]]]"
        ));
        gas.run(0.0, 1.0, 12);
        assert_eq!(gas.smoke_mean(|at| f64::from(at.x > 0.6)), 0.0);
    }
}

#[test]
fn objects_that_pass_through_each_other_keep_the_smoke_and_the_air_slow() {
    let mut random = Random::keyed(&[7]);
    let mut between = |low: f32, high: f32| low + (high - low) * random.unit();
    for trial in 0..24 {
        let mut shape = |which: usize, [low, high]: [f32; 2]| {
            let [a, b, c] = [(); 3].map(|()| between(low, high));
            let shapes = [
                format!("sphere.radius = {a}"),
                format!("box.size = [{}, {}, {}]", 2.0 * a, 2.0 * b, 2.0 * c),
                format!("cylinder = {{ radius = {a}, height = {} }}", 2.0 * b),
            ];
            format!("shape.{}\nrotation = [0, 0, {}]", shapes[which % 3], 200.0 * c)
        };
        let (room, mover) = (shape(trial, [0.5, 0.7]), shape(trial / 3, [0.1, 0.4]));
        let end = [between(0.5, 1.1), between(-0.2, 0.2), between(-0.3, 0.4)];
        let text = format!(
            "[ground]\n[gas]\nvoxel_size = 0.08\n[source.a]\nshape.sphere.radius = 0.3\nposition = [0, 0, 0.3]\nhold.density = 5\nstop = 0.1
            [object.room]\n{room}\nhollow = true\nposition = [0, 0, 0.3]
            [object.mover]\n{mover}\nhollow = {}\nposition.keys = [[0.2, [-0.2, 0, 0.35]], [1.2, {end:?}]]",
            trial % 4 > 0
        );
        let mut gas = gas(&text);
        gas.run(0.0, 0.2, 1);
        let before = gas.stat("smoke_mass");
        for frame in 2..12 {
            gas.run(0.1 * f64::from(frame), 0.1 * f64::from(frame + 1), 1);
            assert!(gas.stat("max_speed") < 100.0, "{text}");
        }
        assert_near(gas.stat("smoke_mass"), before, 2e-3);
    }
}

#[test]
fn a_dome_that_sinks_into_the_ground_loses_no_smoke() {
    let mut gas = gas("[ground]\n[gas]\nvoxel_size = 0.06\n[source.a]\nshape.sphere.radius = 0.2\nposition = [0, 0, 0.3]\nemit = { smoke = 1e-4, heat = 2000 }
        [object.dome]\nshape.sphere.radius = 0.5\nhollow = true\nposition.keys = [[0.3, [0, 0, 0.45]], [1.2, [0, 0, -0.6]]]");
    gas.run(0.0, 1.5, 36);
    assert_near(gas.stat("smoke_mass"), 1.5e-4, 1e-3);
}

#[test]
fn a_brief_swat_within_a_long_frame_leaves_no_smoke_behind() {
    let mut gas = gas("[gas]\nvoxel_size = 0.05\nbounds = { min = [-0.8, -0.3, 0], max = [0.8, 0.3, 0.6] }\nwalls = ['-x', '+x', '-y', '+y', '-z', '+z']
        [object.bat]\nshape.box.size = [0.02, 2, 2]\nposition.keys = [[0.5, [-0.5, 0, 0]], [0.55, [0.4, 0, 0]]]
        [source.a]\nshape.box.size = [0.6, 0.6, 0.6]\nposition = [0, 0, 0.3]\nhold.density = 5\nstop = 0.1");
    gas.run(0.0, 1.0, 1);
    let behind = gas.smoke_mean(|at| f64::from(at.x < 0.4));
    assert!(behind < 0.005, "{behind}");
}
