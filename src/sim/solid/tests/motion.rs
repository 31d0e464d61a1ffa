use std::f64::consts::TAU;

use glam::DVec3;

use super::{Film, assert_near, model, peak};

const RULER: &str = "shape.box.size = [1, 0.06, 0.02]
element_size = 0.125
order = 2
young = 2e9
density = 1000
pin = [{ max = [-0.5, 1, 1] }]";

/// Pulls the tip aside over one period, which stirs no vibration, and lets go.
/// Returns the first mode's frequency, and the film.
fn pluck(more: &str, frames: usize) -> (f64, Film) {
    let beam = model(&format!("{RULER}\n{more}"));
    let hertz = beam.modes(&beam.dissect().unwrap(), 1, 0.0, 1e-4).unwrap().elastic[0].0;
    let keys = format!("[[{}, [0, 0, 0]], [0, [0, 0, 2]], [1e-6, [0, 0, 0]]]", -1.0 / hertz);
    let film = Film::of(&format!(
        "time = {{ frames = {frames}, start = -0.25 }}\nair.gravity = 0
        [solid.ruler]\n{RULER}\n{more}\nload = [{{ min = [0.5, -1, -1], force.keys = {keys} }}]"
    ));
    (hertz, film)
}

#[test]
fn a_plucked_beam_rings_on_at_its_first_mode() {
    for more in ["mass = 'consistent'", "mass = 'lumped'\nmodel = 'neo-hookean'"] {
        let (hertz, film) = pluck(more, 54);
        // Samples of a sine obey x₋ + x₊ = 2 cos(ω Δt) x, wherever they fall.
        let heights = &film.column("solid.ruler.centre_z")[18..];
        let sum = |term: fn(&[f64]) -> f64| heights.windows(3).map(term).sum::<f64>();
        let cosine = sum(|x| x[1] * (x[0] + x[2])) / sum(|x| 2.0 * x[1] * x[1]);
        let energies = film.energies("ruler");
        println!(
            "{hertz} Hz rings at {}, keeps {}",
            libm::acos(cosine) * 24.0 / TAU,
            energies[53] / energies[18]
        );
        assert_near(libm::acos(cosine) * 24.0 / TAU, hertz, 0.01);
        assert_near(energies[53], energies[18], 0.03);
    }
}

#[test]
fn damping_is_the_share_of_critical_in_the_first_mode() {
    let (hertz, film) = pluck("damping = 0.05", 36);
    let energies = film.energies("ruler");
    assert_near(libm::log(energies[11] / energies[35]) / (2.0 * TAU * hertz), 0.05, 0.1);
}

#[test]
fn a_free_spinning_solid_keeps_its_momenta() {
    for (preset, least_energy) in
        [("preset = 'jelly'\ndamping = 0", 0.99), ("preset = 'steel'\nmass = 'lumped'", 0.99)]
    {
        let film = Film::of(&format!(
            "time.frames = 24\nair.gravity = 0\n[solid.brick]\nshape.box.size = [0.3, 0.2, 0.1]\nelement_size = 0.05
            {preset}\nvelocity = [1, 2, 3]\nspin = [20, 400, 30]"
        ));
        let mass = 0.006 * if preset.contains("jelly") { 1050.0 } else { 7850.0 };
        let angular = film.vectors("solid.brick.angular_momentum");
        let moments = DVec3::new(0.05, 0.1, 0.13) * mass / 12.0;
        let exact = moments * DVec3::new(20.0, 400.0, 30.0).map(f64::to_radians);
        assert!(preset.contains("lumped") || angular[0].distance(exact) < 1e-9 * exact.length());
        for (momentum, turning) in film.vectors("solid.brick.momentum").iter().zip(&angular) {
            assert!(momentum.distance(DVec3::new(1.0, 2.0, 3.0) * mass) < 1e-9 * mass);
            assert!(turning.distance(angular[0]) < 1e-9 * exact.length());
        }
        let own = |frame: usize| film.energies("brick")[frame] - 7.0 * mass;
        assert!(
            (least_energy..1.001).contains(&(own(23) / own(0))),
            "{preset}: {}",
            own(23) / own(0)
        );
    }
}

#[test]
fn a_solid_that_is_crushed_flat_or_inside_out_springs_back() {
    for (law, depth) in [("neo-hookean", 0.2), ("corotational", 0.2), ("neo-hookean", 0.25)] {
        let film = Film::of(&format!(
            "time.frames = 36\nair.gravity = 0\n[solid.cube]\nshape.box.size = [0.2, 0.2, 0.2]\nelement_size = 0.05
            preset = 'jelly'\nmodel = '{law}'\ndamping = 0.2
            pin = [{{ max = [1, 1, -0.1] }}, {{ min = [-1, -1, 0.1], offset.keys = [[0, [0, 0, 0]], [0.2, [0, 0, -{depth}]]], stop = 0.3 }}]"
        ));
        assert!(film.column("solid.cube.inverted_elements")[5] > 50.0, "{law}");
        assert_eq!(film.last("solid.cube.inverted_elements"), 0.0, "{law}");
        assert!(
            film.last("solid.cube.max_displacement") < 0.002,
            "{law}: {}",
            film.last("solid.cube.max_displacement")
        );
    }
}

#[test]
fn a_bar_that_yields_keeps_the_stretch_that_hardening_gives() {
    let pull = |stress: f64| {
        Film::of(&format!(
            "time.frames = 12\nair.gravity = 0\n[solid.bar]\nshape.box.size = [2, 0.2, 0.2]\nelement_size = 0.2
            preset = 'steel'\nhardening = 10e9
            pin = [{{ max = [-1, 9, 9], axes = ['x'] }}, {{ max = [9, -0.1, 9], axes = ['y'] }}, {{ max = [9, 9, -0.1], axes = ['z'] }}]
            load = [{{ min = [1, -9, -9], force.keys = [[0, [0, 0, 0]], [0.15, [{0}, 0, 0]], [0.25, [{0}, 0, 0]], [0.4, [0, 0, 0]]], force.interpolation = 'smooth' }}]",
            stress * 0.04
        ))
    };
    let (elastic, plastic) = (pull(240e6), pull(300e6));
    assert_near(peak(elastic.column("solid.bar.max_von_mises")), 240e6, 0.01);
    assert!(elastic.last("solid.bar.max_displacement") < 1e-7);
    // The section narrows, so 300 (1 + ε) = 250 + 10,000 ε.
    assert_near(plastic.last("solid.bar.max_plastic_strain"), 50.0 / 9700.0, 0.05);
    assert_near(plastic.last("solid.bar.max_displacement"), 2.0 * 50.0 / 9700.0, 0.03);
}

#[test]
fn pins_carry_a_solid_along_their_keyframes() {
    let film = Film::of(
        "time.frames = 30\nair.gravity = 0\n[solid.rod]\nshape.box.size = [1, 0.2, 0.2]\nelement_size = 0.2\npreset = 'wood'
        [[solid.rod.pin]]\nmax = [-0.5, 1, 1]
        offset = { keys = [[0, [0, 0, 0]], [1, [0, 0, 2]]], interpolation = 'smooth' }
        rotation = { keys = [[0, [0, 0, 0]], [1, [0, 0, 90]]], interpolation = 'smooth' }",
    );
    let centre = film.vectors("solid.rod.centre")[29];
    assert!(centre.distance(DVec3::new(-0.5, 0.5, 2.0)) < 1e-4, "{centre}");
}
