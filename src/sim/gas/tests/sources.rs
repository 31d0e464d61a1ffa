//! What sources put in, at any resolution and speed.

use glam::DVec3;

use super::{assert_near, gas};
use crate::math::random::Random;

#[test]
fn halving_the_voxels_keeps_the_smoke_and_the_rise() {
    for model in ["variable-density", "boussinesq"] {
        let [coarse, fine] = [0.04, 0.02].map(|voxel_size| {
            let mut gas = gas(&format!(
                "[ground]\n[gas]\nvoxel_size = {voxel_size}\nmodel = '{model}'\n[source.fire]\nshape.sphere = {{ radius = 0.2 }}
                position = [0, 0, 0.3]\nemit = {{ smoke = 1e-4, heat = 5000 }}"
            ));
            gas.run(0.0, 2.0, 48);
            assert_near(gas.stat("smoke_mass"), 2e-4, 0.005);
            assert_near(gas.stat("heat"), 10_000.0, 0.01);
            gas.smoke_mean(|at| at.z) - 0.3
        });
        assert!(coarse > 0.5);
        assert_near(fine, coarse, 0.15);
    }
}

#[test]
fn any_source_emits_its_rate_while_it_is_on() {
    let mut random = Random::keyed(&[5]);
    for case in 0..12 {
        let [size, x, turn, start] =
            [0.2, 1.0, 360.0, 0.1].map(|scale| scale * f64::from(random.unit()) + 1e-4);
        let shapes = [
            format!("sphere = {{ radius = {size} }}"),
            format!("box = {{ size = [{size}, 0.3, 0.001] }}"),
            format!("cylinder = {{ radius = 0.01, height = {size} }}"),
        ];
        let mut gas = gas(&format!(
            "[gas]\nvoxel_size = 0.05\n[source.a]\nshape.{}\nposition = [{x}, -3, 1]\nrotation = [{turn}, 20, 0]\nunevenness = 1
            start = {start}\nstop = 0.2\nemit.smoke.keys = [[0, 0], [1, 1e-3]]\nemit.heat = 300",
            shapes[case % 3]
        ));
        gas.run(0.0, 0.25, 3);
        assert_near(gas.stat("smoke_mass"), 1e-3 * (0.04 - start * start) / 2.0, 0.005);
    }
}

#[test]
fn a_source_at_five_diameters_a_frame_leaves_no_gap() {
    for feed in ["hold.density = 1", "emit.smoke = 1e-4"] {
        let mut gas = gas(&format!(
            "[gas]\nvoxel_size = 0.02\nsteps_per_frame = 1\nadvection = 'maccormack'\n[air]\ngravity = 0
            [source.comet]\nshape.sphere = {{ radius = 0.05 }}\nposition.keys = [[0, [0, 0, 0]], [1, [12, 0, 0]]]\n{feed}"
        ));
        gas.run(0.0, 4.0 / 24.0, 4);
        let mut slices = [0.0; 90];
        for (at, smoke) in gas.cells(&gas.state.smoke).filter(|(at, _)| (0.1..1.9).contains(&at.x))
        {
            slices[((at.x - 0.1) / 0.02) as usize] += smoke;
        }
        let mean = slices.iter().sum::<f64>() / 90.0;
        assert!(
            mean > 0.0 && slices.iter().all(|slice| (slice / mean - 1.0).abs() < 0.05),
            "{slices:?}"
        );
    }
}

#[test]
fn a_source_holds_its_values_and_blows_its_jet() {
    let mut gas = gas("[gas]\nvoxel_size = 0.025\n[air]\ngravity = 0\n[source.nozzle]\nshape.box = { size = [0.2, 0.2, 0.2] }
        velocity = [2, 0, 0]\nhold = { density = 7, temperature = 400 }");
    gas.run(0.0, 0.5, 12);
    let [density, temperature, velocity] = &gas.frame(0.0).gas[..] else { panic!("three grids") };
    let at_origin = |grid: &crate::frame::Grid| {
        f64::from(grid.channels[0][grid.topology.find(glam::IVec3::ZERO).unwrap()][0])
    };
    assert_near(at_origin(density), 7.0, 1e-3);
    assert_near(at_origin(temperature), 400.0, 1e-3);
    assert_near(at_origin(velocity), 2.0, 0.1);
    assert!(gas.smoke_mean(|at| at.x) > 0.25);
}

#[test]
fn unevenness_breaks_the_symmetry_and_follows_the_seed() {
    // The viscosity keeps the flow laminar, as sub-grid turbulence would make it lean too.
    let lean = |seed: u32, unevenness: f64| {
        let mut gas = gas(&format!(
            "seed = {seed}\n[gas]\nvoxel_size = 0.04\nviscosity = 2e-3\n[source.a]\nshape.sphere = {{ radius = 0.2 }}
            hold = {{ density = 1, temperature = 500 }}\nunevenness = {unevenness}"
        ));
        gas.run(0.0, 0.5, 12);
        DVec3::new(gas.smoke_mean(|at| at.x), gas.smoke_mean(|at| at.y), 0.0)
    };
    let (even, first, second) = (lean(1, 0.0), lean(1, 1.0), lean(2, 1.0));
    assert!(even.length() < 1e-3, "{even}");
    assert!(first.length() > 3e-3 && first.distance(second) > 3e-3, "{first} {second}");
}

#[test]
fn a_plume_leaves_a_distant_puff_its_smoke() {
    let mut gas = gas("[air]\nwind = [0.5, 0, 0]\n[gas]\nvoxel_size = 0.05
        [source.puff]\nshape.sphere.radius = 0.2\nposition = [100, 0, 0]\nemit.smoke = 1e-4\nstop = 0.01
        [source.flame]\nshape.sphere.radius = 0.15\nemit.fuel = 0.002");
    gas.run(0.0, 1.0, 24);
    assert_near(gas.smoke_mean(|at| f64::from(at.x > 50.0)) * gas.stat("smoke_mass"), 1e-6, 0.005);
}

#[test]
fn leaked_fuel_drifts_until_it_is_lit() {
    let mut gas = gas("[air]\nwind = [2, 0, 0]\n[gas]\nvoxel_size = 0.05
        [fire]\nburn_rate = { keys = [[0, 0], [1, 1]], interpolation = 'step' }
        [source.leak]\nshape.sphere.radius = 0.15\nemit.fuel = 0.002\nstop = 0.5");
    gas.run(0.0, 1.0, 24);
    assert_near(gas.stat("fuel_mass"), 0.001, 0.005);
    gas.run(1.0, 1.25, 6);
    assert_near(gas.ledger.released, 0.001 * 46.35e6, 0.01);
}

#[test]
fn a_source_on_a_thin_table_emits_and_a_buried_one_warns() {
    let mut gas = gas("[gas]\nvoxel_size = 0.08\n[object.table]\nshape.box.size = [2, 2, 0.02]
        [object.block]\nshape.box.size = [1, 1, 1]\nposition = [5, 0, 0]
        [source.disc]\nshape.cylinder = { radius = 0.2, height = 0.02 }\nposition = [0, 0, 0.02]\nemit.smoke = 1e-4
        [source.buried]\nshape.sphere.radius = 0.1\nposition = [5, 0, 0]\nemit.smoke = 1");
    gas.run(0.0, 0.25, 6);
    assert_near(gas.stat("smoke_mass"), 2.5e-5, 0.005);
    let warnings: Vec<String> = gas.warnings().collect();
    assert!(warnings.len() == 1 && warnings[0].starts_with("source.buried"), "{warnings:?}");
}

#[test]
fn a_source_that_starts_beside_a_burning_one_does_not_stall_the_steps() {
    let mut gas = gas("[gas]\nvoxel_size = 0.08\n[source.first]\nshape.sphere.radius = 0.1\nemit.fuel = 0.02
        [source.second]\nshape.sphere.radius = 0.1\nposition = [1, 0, 0]\nstart = 0.19\nemit.smoke = 1e-3");
    gas.run(0.0, 0.2, 2);
    assert!(gas.stat("steps") < 400.0, "{}", gas.stat("steps"));
    assert_near(gas.smoke_mean(|at| f64::from(at.x > 0.7)) * gas.stat("smoke_mass"), 1e-5, 0.01);
}
