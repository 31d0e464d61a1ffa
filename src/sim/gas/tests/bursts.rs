//! The stirring of a burst, and the dust that a wind raises.

use glam::DVec3;

use super::{assert_near, gas};
use crate::grid::Block;

#[test]
fn a_burst_of_any_size_is_stirred_alike() {
    // The mean square of the kick that gas at a third of the throw's speed gets in a twentieth of its time.
    let kick = |mass: f64, stirring: f64| {
        let (scale, pace) = (libm::cbrt(mass), libm::pow((mass / 10.0).max(1.0), 1.0 / 6.0));
        let mut gas = gas(&format!(
            "[gas]\nsparse = false\nvoxel_size = {}\nbounds = {{ min = [0, 0, 0], max = {:?} }}
            [pot.a]\npowder_mass = {mass}\nstirring = {stirring}\nreach = {}",
            0.1 * scale,
            [1.6 * scale; 3],
            4.0 * scale
        ));
        let (speed, blocks) = (8.0 * pace, gas.state.topology.len());
        gas.set_velocity(|_| DVec3::Z * speed);
        (gas.state.excess, gas.state.content) =
            (vec![Block::filled(-0.45); blocks], vec![true; blocks]);
        let interval = [0.0, 0.01 * scale / pace];
        let obstacles = gas.obstacles(&[], interval);
        gas.stir(&obstacles, interval);
        let sideways = gas.cells(&gas.state.velocity[0]).map(|(_, sideways)| sideways * sideways);
        (sideways.sum::<f64>() / 4096.0).sqrt() / speed
    };
    let usual = kick(1.0, 1.0);
    assert!((0.05..0.5).contains(&usual), "{usual}");
    assert_near(kick(0.1, 1.0), usual, 0.01);
    assert_near(kick(1000.0, 1.0), usual, 0.01);
    assert_near(kick(1.0, 0.5), usual / 2.0, 0.01);
}

#[test]
fn a_jet_raises_dust_from_loose_ground_and_a_breeze_does_not() {
    let raised = |voxel: f64, jet: f64, wind: f64, loose: f64| {
        let mut gas = gas(&format!(
            "air.wind = [{wind}, 0, 0]\nground.dust = {loose}\ngas.voxel_size = {voxel}
            [source.a]\nshape.sphere.radius = 0.3\nposition = [0, 0, 0.5]\nvelocity = [{wind}, 0, {}]",
            -jet
        ));
        gas.run(0.0, 0.12, 2);
        let dust = gas.dust(1.0).unwrap();
        gas.cells(&dust).map(|(_, dust)| dust).sum::<f64>() * gas.domain.cell_volume()
    };
    let usual = raised(0.1, 12.0, 0.0, 1.0);
    assert!(usual > 0.5, "{usual} m²");
    assert_near(raised(0.1, 12.0, 0.0, 0.25), usual / 4.0, 0.02);
    assert_eq!([raised(0.1, 2.0, 0.0, 1.0), raised(0.1, 0.0, 9.0, 1.0)], [0.0; 2]);
}

#[test]
fn the_flux_of_dust_follows_the_law_of_the_wall_at_any_voxel_size() {
    for voxel in [0.01, 0.1] {
        let side = 8.0 * voxel;
        let mut gas = gas(&format!(
            "ground.dust = 1\n[gas]\nvoxel_size = {voxel}\nsparse = false\nperiodic = ['x', 'y']
            bounds = {{ min = [0, 0, 0], max = [{side}, {side}, {side}] }}"
        ));
        // A friction velocity of 1 m/s over a roughness of 1 mm.
        gas.set_velocity(|at| DVec3::X * libm::log1p(at.z.max(0.0) / 1e-3) / 0.41);
        gas.find_content();
        let obstacles = gas.obstacles(&[], [0.0, 0.01]);
        gas.raise_dust(&obstacles, 0.01);
        let dust = gas.dust(1.0).unwrap();
        let depth = gas.cells(&dust).map(|(_, dust)| dust).sum::<f64>() * voxel / 64.0;
        assert_near(depth, 0.3 * 1.225 * (1.0 - 0.35) * 113.0 * 0.01, 0.01);
    }
}
