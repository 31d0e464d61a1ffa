use std::f64::consts::FRAC_PI_2;

use glam::{DMat3, DVec3};

use super::super::Model;
use super::{assert_near, model, models, peak, scene};
use crate::geom::Tets;
use crate::math::random::Random;

const BEAM: &str = "shape.box.size = [1, 0.05, 0.05]
position = [0.5, 0, 0]
young = 200e9
density = 7850
pin = [{ max = [0, 1, 1] }]
load = [{ min = [1, -1, -1], force = [0, 0, -100] }]";

fn deflect(model: &Model, gravity: f64) -> Vec<DVec3> {
    model.check_held(0.0).unwrap();
    model.deflect(&model.dissect().unwrap(), gravity, 0.0).unwrap().displacement
}

fn tip(model: &Model, gravity: f64) -> f64 {
    let (moved, nodes) = (deflect(model, gravity), &model.supports.loads[0].nodes);
    -nodes.iter().map(|&node| moved[node as usize].z).sum::<f64>() / nodes.len() as f64
}

fn hertz(model: &Model, count: usize) -> (usize, Vec<f64>) {
    let modes = model.modes(&model.dissect().unwrap(), count, 0.0, 1e-4).unwrap();
    (modes.rigid, modes.elastic.iter().map(|mode| mode.0).collect())
}

/// Any mesh must give an even stress exactly (Irons).
#[test]
fn a_crooked_patch_carries_an_even_stress_exactly() {
    for order in [1, 2] {
        let text = format!(
            "[solid.patch]\nshape.box.size = [2, 2, 2]\nelement_size = 0.7\nyoung = 1e6\npoisson = 0.25\ndensity = 1\norder = {order}
            pin = [{{ max = [-1, 9, 9], axes = ['x'] }}, {{ max = [9, -1, 9], axes = ['y'] }}, {{ max = [9, 9, -1], axes = ['z'] }}]
            load = [{{ min = [1, -9, -9], force = [4000, 0, 0] }}, {{ min = [-9, -9, 1], pressure = 300 }}]"
        );
        let crooked = |tets: Tets| {
            let (mut tets, mut random) = (tets.with_width(4), Random::keyed(&[4]));
            for value in tets.nodes.iter_mut().flat_map(|node| node.as_mut()) {
                *value +=
                    if value.abs() < 0.9 { 0.3 * (f64::from(random.unit()) - 0.5) } else { 0.0 };
            }
            tets
        };
        let model = models(&scene(&text), crooked).remove(0);
        let (moved, stress) = (deflect(&model, 0.0), DVec3::new(1000.0, 0.0, -300.0));
        let strain = (1.25 * stress - 0.25 * stress.element_sum()) / 1e6;
        for ((node, moved), found) in
            model.tets.nodes.iter().zip(&moved).zip(model.linear_stress(&moved))
        {
            assert!(moved.distance(strain * (node + 1.0)) < 1e-13);
            assert!(found.abs_diff_eq(DMat3::from_diagonal(stress), 1e-7), "{found}");
        }
    }
}

#[test]
fn a_quadratic_cantilever_bends_and_rings_as_computed() {
    for mass in ["consistent", "lumped"] {
        let beam = model(&format!("{BEAM}\nelement_size = 0.025\norder = 2\nmass = '{mass}'"));
        let (rigid, found) = hertz(&beam, 4);
        println!("{mass}: {} m, {found:?} Hz", tip(&beam, 0.0));
        assert_eq!((beam.tets.len(), rigid), (40 * 2 * 2 * 6, 0));
        assert_near(tip(&beam, 0.0), 0.3192e-3, 0.01);
        found.iter().zip([40.81, 40.81, 252.8, 252.8]).for_each(|(&a, b)| assert_near(a, b, 0.01));
        // Its own weight adds q L⁴ / 8 E I.
        let sag = 7850.0 * 9.8 * 12.0 / (8.0 * 200e9 * 0.05 * 0.05);
        assert_near(tip(&beam, 9.8) - tip(&beam, 0.0), sag, 0.01);
    }
}

#[test]
fn linear_elements_lock_and_rise_towards_the_answer() {
    let tips = [0.05, 0.025, 0.0125]
        .map(|size| tip(&model(&format!("{BEAM}\nelement_size = {size}")), 0.0));
    println!("{tips:?}");
    assert!(
        tips.is_sorted() && tips[0] < 0.12e-3 && (0.24e-3..0.32e-3).contains(&tips[2]),
        "{tips:?}"
    );
}

#[test]
fn the_two_masses_bracket_the_frequencies_of_a_bar() {
    let cases =
        [("consistent", [1251.3, 3784.8, 6411.6], 1.0), ("lumped", [1248.7, 3715.4, 6090.6], -1.0)];
    for (mass, expected, side) in cases {
        let bar = model(&format!(
            "shape.box.size = [1, 0.1, 0.1]\nelement_size = 0.1\nyoung = 200e9\npoisson = 0\ndensity = 8000\nmass = '{mass}'
            pin = [{{ max = [-0.5, 1, 1] }}, {{ min = [-1, -1, -1], axes = ['y', 'z'] }}]"
        ));
        let found = hertz(&bar, 3).1;
        println!("{mass}: {found:?}");
        for ((found, expected), exact) in
            found.into_iter().zip(expected).zip([1250.0, 3750.0, 6250.0])
        {
            assert_near(found, expected, 0.006);
            assert!((found - exact) * side > 0.0, "{mass}: {found}");
        }
    }
}

#[test]
fn nafems_le10_has_its_stress() {
    let text = "[solid.plate]\nshape.box.size = [12, 16, 8]\nelement_size = 1\norder = 2\nyoung = 210e9\ndensity = 7800
        pin = [{ max = [0, 9, 9], axes = ['x'] }, { max = [9, 0, 9], axes = ['y'] }, { group = 'rim', axes = ['x', 'y'] },
               { group = 'rim', min = [-9, -9, 0], max = [9, 9, 0], axes = ['z'] }]
        load = [{ min = [-9, -9, 0.3], pressure = 1e6 }]";
    let quarter_ring = |mut tets: Tets| {
        let rim = (0..).zip(&tets.nodes).filter(|(_, node)| node.x > 5.99).map(|(at, _)| at);
        tets.groups.insert("rim".into(), rim.collect());
        for node in &mut tets.nodes {
            let (out, round) = (node.x / 12.0 + 0.5, node.y / 16.0 + 0.5);
            // Finer towards the point of interest.
            let [out, round] = [out, round].map(|share| share * (0.4 + 0.6 * share));
            let up = node.z / 4.0;
            let (sine, cosine) = libm::sincos(round * FRAC_PI_2);
            *node = DVec3::new(
                (2.0 + 1.25 * out) * cosine,
                (1.0 + 1.75 * out) * sine,
                0.3 * up * (1.5 - 0.5 * up.abs()),
            );
        }
        tets
    };
    let plate = models(&scene(text), quarter_ring).remove(0);
    let point =
        plate.tets.nodes.iter().position(|node| node.distance(DVec3::new(2.0, 0.0, 0.3)) < 1e-9);
    let stress = plate.linear_stress(&deflect(&plate, 0.0))[point.unwrap()].y_axis.y;
    println!("{stress}");
    assert_near(stress, -5.38e6, 0.03);
}

#[test]
fn nafems_fv52_has_its_frequencies() {
    let sides = ["max = [-5, 9, 9]", "min = [5, -9, -9]", "max = [9, -5, 9]", "min = [-9, 5, -9]"];
    let pins = sides.map(|side| format!("{{ {side}, axes = ['z'] }}")).join(", ");
    let (rigid, found) = hertz(
        &model(&format!(
            "shape.box.size = [10, 10, 1]\nelement_size = 0.625\norder = 2\nyoung = 200e9\ndensity = 8000\npin = [{pins}]"
        )),
        5,
    );
    println!("{found:?}");
    assert_eq!(rigid, 3);
    let published = [45.897, 109.44, 109.44, 167.89, 193.59];
    for ((found, published), computed) in
        found.into_iter().zip(published).zip([44.29, 107.7, 107.7, 163.9, 193.7])
    {
        assert_near(found, published, 0.05);
        assert_near(found, computed, 0.01);
    }
}

/// Lamb 1882: the lowest modes twist the sphere, five of them, at 2.501 shear-wave radians a radius.
#[test]
fn a_free_sphere_has_six_rigid_modes_and_lambs_frequency() {
    let ball = model(
        "shape.sphere.radius = 1\nelement_size = 0.34\norder = 2\nyoung = 2.6e6\ndensity = 100",
    );
    let (rigid, found) = hertz(&ball, 5);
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
    let stress = pulled.linear_stress(&deflect(&pulled, 0.0));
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
