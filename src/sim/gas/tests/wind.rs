//! Wind that meets objects far from the smoke.

use glam::DVec3;

use super::{assert_near, gas};

const PUFF: &str =
    "[source.a]\nshape.sphere.radius = 0.2\nposition = [0, 0, 1]\nemit.smoke = 1e-4\n";

#[test]
fn a_closed_room_is_calm_in_a_gusting_wind() {
    let tight = "bounds = { min = [-0.7, -0.7, 0.4], max = [0.7, 0.7, 1.7] }";
    for (size, keys) in
        [(3.0, ""), (20.0, ""), (6.0, tight), (6.0, &format!("{tight}\nsparse = false"))]
    {
        let mut gas = gas(&format!(
            "[air]\ngravity = 0\nwind.keys = [[0, [4, 0, 0]], [1, [8, 3, 0]]]\n[ground]\n[gas]\nvoxel_size = 0.1\n{keys}\n{PUFF}
            [object.room]\nshape.box.size = [{size}, {size}, 3]\nhollow = true\nposition = [0, 0, 1.5]\nrotation = [0, 0, 25]"
        ));
        gas.run(0.0, 1.0, 4);
        let drift = DVec3::new(gas.smoke_mean(|at| at.x), gas.smoke_mean(|at| at.y), 0.0);
        assert!(drift.length() < 0.01, "{size} m, {keys}: {drift}");
    }
}

#[test]
fn a_room_is_calm_with_no_source_in_it_or_with_a_long_one() {
    let far = "[source.a]\nshape.sphere.radius = 0.3\nposition = [0, -3, 1]";
    for source in [far, "[source.a]\nshape.box.size = [6, 0.4, 0.2]\nposition = [0, 0, 0.2]"] {
        let mut gas = gas(&format!(
            "[air]\nwind = [4, 1, 0]\n[ground]\n[gas]\nvoxel_size = 0.1\n{source}\nemit.smoke = 1e-5
            [object.room]\nshape.box.size = [7, 1.4, 2]\nhollow = true\nposition = [0, 0, 1]"
        ));
        gas.run(0.0, 2.0, 2);
        let draught = gas.ambient_velocity_at(DVec3::new(0.0, 0.0, 1.0), 2.0).length();
        assert!(draught < 0.01, "{source}: {draught}");
    }
}

#[test]
fn a_carriage_takes_its_air_along_with_or_without_wind() {
    for wind in [0, 2] {
        let path = "position.keys = [[0, [0, 0, 0]], [2, [10, 0, 0]]]";
        let mut gas = gas(&format!(
            "[air]\ngravity = 0\nwind = [0, {wind}, 0]\n[gas]\nvoxel_size = 0.08\n[source.a]\nshape.sphere.radius = 0.15\n{path}\nemit.smoke = 1e-5
            [object.carriage]\nshape.box.size = [6, 2.6, 2.4]\nhollow = true\n{path}"
        ));
        gas.run(0.0, 1.0, 6);
        assert_near(gas.smoke_mean(|at| at.x), 5.0, 0.01);
    }
}

#[test]
fn the_wind_starts_as_potential_flow_round_a_distant_ball() {
    let mut gas = gas("[air]\ngravity = 0\nwind = [2, 0, 0]\n[gas]\nvoxel_size = 0.05\n[object.ball]\nshape.sphere.radius = 2\nposition = [3, 0, 0]
        [source.a]\nshape.sphere.radius = 0.2\nemit.smoke = 1e-4");
    gas.run(0.0, 0.02, 1);
    // U (1 − (R/r)³) ahead of it.
    assert_near(
        gas.value(&gas.state.velocity[0], glam::IVec3::ZERO),
        2.0 * (1.0 - 8.0 / 27.0),
        0.08,
    );
}

#[test]
fn a_vast_floor_and_a_thin_pole_shelter_nothing() {
    let floor = "shape.box.size = [200, 200, 0.1]";
    for object in [floor, "shape.cylinder = { radius = 0.02, height = 4 }\nposition = [-3, 0, 1]"] {
        let mut gas = gas(&format!(
            "[air]\ngravity = 0\nwind = [3, 0, 0]\n[gas]\nvoxel_size = 0.2\n{PUFF}start = 20\nstop = 20.01\n[object.a]\n{object}"
        ));
        gas.run(0.0, 20.0, 2);
        gas.run(20.0, 20.5, 1);
        assert_near(gas.smoke_mean(|at| at.x), 1.5, 0.1);
    }
}

#[test]
fn a_velocity_from_a_file_is_not_sheltered_again() {
    let mut first = gas("[air]\ngravity = 0\nwind = [2, 0, 0]\n[gas]\nvoxel_size = 0.05\n[object.ball]\nshape.sphere.radius = 2\nposition = [3, 0, 0]
        [source.a]\nshape.sphere.radius = 0.2\nemit.smoke = 1e-4");
    first.run(0.0, 0.02, 1);
    let mut second = super::Gas::new(&first.settings, 0.0, &first.frame(0.02).gas).unwrap();
    second.start_ambient(0.0).unwrap();
    let [first, second] =
        [first, second].map(|gas| gas.value(&gas.state.velocity[0], glam::IVec3::ZERO));
    assert_near(second, first, 0.01);
}
