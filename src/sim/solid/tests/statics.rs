use glam::DVec3;

use super::super::cases::{deflect, hertz};
use super::{assert_near, model, peak};

/// Lamb 1882: the lowest modes twist the sphere, five of them, at 2.501 shear-wave radians a radius.
#[test]
fn a_free_sphere_has_six_rigid_modes_and_lambs_frequency() {
    let ball = model(
        "shape.sphere.radius = 1\nelement_size = 0.34\norder = 2\nyoung = 2.6e6\ndensity = 100",
    );
    let (rigid, found) = hertz::<5>(&ball).unwrap();
    assert_eq!(rigid, 6);
    found.into_iter().for_each(|found| assert_near(found, 250.1 / std::f64::consts::TAU, 0.01));
}

#[test]
fn pins_that_move_strain_the_solid_and_pins_react_to_loads() {
    let bar =
        "shape.box.size = [2, 1, 1]\nelement_size = 0.5\nyoung = 1e6\npoisson = 0\ndensity = 10";
    let pulled = model(&format!(
        "{bar}\npin = [{{ max = [-1, 1, 1] }}, {{ min = [1, -1, -1], offset = [0.01, 0, 0] }}]"
    ));
    let stress = pulled.linear_stress(&deflect(&pulled, 0.0).unwrap());
    assert!(peak(stress.iter().map(|stress| (stress.x_axis.x - 5000.0).abs())) < 1e-6);
    let hung = model(&format!(
        "{bar}\npin = [{{ max = [-1, 1, 1] }}]\nload = [{{ min = [1, 0.5, 0.5], force = [3, 0, 0] }}]"
    ));
    let reaction = hung.deflect(&hung.dissect().unwrap(), 10.0, 0.0).unwrap().reaction;
    assert!(reaction.distance(DVec3::new(-3.0, 0.0, 200.0)) < 1e-8, "{reaction}");
}

#[test]
fn a_solid_that_can_slide_or_turn_is_not_held() {
    for pins in [
        "",
        "{ max = [-1, 1, 1], axes = ['x'] }",
        "{ max = [-1, -1, 1] }",
        "{ max = [-1, 1, 1], stop = -1 }",
    ] {
        let cube = model(&format!(
            "shape.box.size = [2, 2, 2]\nelement_size = 1\npreset = 'wood'\npin = [{pins}]"
        ));
        assert!(cube.check_held(0.0).unwrap_err().to_string().contains("free to move"), "{pins}");
    }
}
