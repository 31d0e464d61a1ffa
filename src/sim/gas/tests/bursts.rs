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
            [pot.a]\npowder_mass = {mass}\nstirring = {stirring}",
            0.1 * scale,
            [1.6 * scale; 3]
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
    assert_near(raised(0.07, 12.0, 0.0, 1.0), usual, 0.35);
    assert_eq!([raised(0.1, 2.0, 0.0, 1.0), raised(0.1, 0.0, 9.0, 1.0)], [0.0; 2]);
}
