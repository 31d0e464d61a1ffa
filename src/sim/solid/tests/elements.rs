use glam::{DMat3, DVec3};

use super::super::assembly::ElementAssembly;
use super::super::element::{mass_share, shape_functions, square};
use super::super::sparse::{add_scaled, dot};
use super::super::stretch::Stretch;
use super::{assert_near, model};
use crate::math::random::Random;
use crate::scene::solid::Mass;
use crate::simd::wide;

fn noise(random: &mut Random) -> DVec3 {
    DVec3::from([(); 3].map(|()| 2.0 * f64::from(random.unit()) - 1.0))
}

#[test]
fn quadratic_masses_are_the_integrals_and_lump_to_positive_ones() {
    // Four Gauss points along each edge of a cube that is folded onto the tetrahedron.
    let rule = [
        (0.069_431_844_202_973_7, 0.173_927_422_568_727),
        (0.330_009_478_207_571_9, 0.326_072_577_431_273),
    ];
    let rule = [rule, rule.map(|(at, weight)| (1.0 - at, weight))].concat();
    for (a, b) in (0..100).map(|pair| (pair / 10, pair % 10)) {
        let term = |index: usize| {
            let [(u, p), (v, q), (w, r)] =
                [index % 4, index / 4 % 4, index / 16].map(|at| rule[at]);
            let [x, y, z] = [u, (1.0 - u) * v, (1.0 - u) * (1.0 - v) * w];
            let values = shape_functions([1.0 - x - y - z, x, y, z], 10);
            6.0 * p * q * r * (1.0 - u) * (1.0 - u) * (1.0 - v) * values[a] * values[b]
        };
        assert_near(mass_share(Mass::Consistent, 10, a, b), (0..64).map(term).sum(), 1e-10);
    }
    let lumped_masses: Vec<f64> =
        (0..10).map(|node| mass_share(Mass::Lumped, 10, node, node)).collect();
    assert!(lumped_masses.iter().all(|&lump| lump > 0.0));
    assert_near(lumped_masses.iter().sum(), 1.0, 1e-14);
}

#[test]
fn any_deformation_splits_into_two_rotations_and_stretches() {
    let mut random = Random::keyed(&[2]);
    for _ in 0..200 {
        let [a, b, c] = [(); 3].map(|()| noise(&mut random));
        let (any, turn) = (DMat3::from_cols(a, b, c), DMat3::from_axis_angle(a.normalize(), b.x));
        let flat = [DMat3::from_cols(a, b, a + b), DMat3::from_cols(a, -a, a * 0.3), DMat3::ZERO];
        let cases = [any, -any, turn, turn + any * 1e-9, -turn, flat[0], flat[1], flat[2]];
        let mut found = [Stretch::NONE; 8];
        wide!(simd => Stretch::of(simd, &cases, &mut found));
        for (case, Stretch { u, values, v }) in cases.into_iter().zip(found) {
            assert!(
                square(&(u.mul_diagonal_scale(values) * v.transpose() - case)) < 1e-22,
                "{case}"
            );
            for turn in [u, v] {
                assert!(square(&(turn * turn.transpose() - DMat3::IDENTITY)) < 1e-22, "{case}");
                assert!(turn.determinant() > 0.0);
            }
            assert!(values.x.min(values.y) >= values.z.abs() - 1e-12, "{case}");
        }
    }
}

const LAWS: [&str; 4] =
    ["model = 'linear'", "model = 'corotational'", "model = 'neo-hookean'", "yield = 40"];

fn assembly(law: &str, more: &str) -> ElementAssembly {
    let keys = "shape.box.size = [1, 1, 1]\nelement_size = 1\nyoung = 1000\ndensity = 1";
    ElementAssembly::new(model(&format!("{keys}\n{law}\n{more}")), 10.0)
}

fn slope(assembly: &mut ElementAssembly, positions: &[DVec3]) -> (f64, Vec<DVec3>) {
    let (energies, mut slope) = (assembly.evaluate(positions), vec![DVec3::ZERO; positions.len()]);
    assembly.add_energy_gradient(&mut slope);
    (energies.iter().sum(), slope)
}

#[test]
fn forces_and_stiffness_are_the_derivatives_of_the_energy() {
    let mut random = Random::keyed(&[3]);
    // The larger strain crushes and inverts elements.
    for (law, order, strain) in
        LAWS.iter().flat_map(|law| [(law, 1, 0.1), (law, 1, 0.6), (law, 2, 0.05)])
    {
        let mut assembly = assembly(law, &format!("order = {order}\ndamping = 0.1"));
        let mut positions = assembly.model.tets.nodes.clone();
        positions.iter_mut().for_each(|node| *node += noise(&mut random) * strain);
        assembly.anchor(&positions, 1.0, 0.01);
        let way: Vec<DVec3> = positions.iter().map(|_| noise(&mut random)).collect();
        let [before, after] = [-1e-6, 1e-6].map(|distance| {
            let mut moved = positions.clone();
            add_scaled(&mut moved, distance, &way);
            slope(&mut assembly, &moved)
        });
        assert_near(
            dot(&slope(&mut assembly, &positions).1, &way),
            (after.0 - before.0) / 2e-6,
            1e-6,
        );

        let (mut blocks, mut error) = (vec![DMat3::ZERO; assembly.model.mass.len()], way.clone());
        assembly.assemble(0.0, false, &mut blocks);
        assembly.model.pattern.multiply(&blocks, &way, &mut error);
        let size = dot(&error, &error);
        add_scaled(&mut error, -0.5e6, &after.1);
        add_scaled(&mut error, 0.5e6, &before.1);
        assert!(dot(&error, &error) < 1e-10 * size, "{law}, order {order}, strain {strain}");
    }
}

#[test]
fn every_law_obeys_hooke_at_small_strains_and_only_the_linear_one_minds_a_turn() {
    for law in LAWS {
        let mut assembly = assembly(law, "poisson = 0.4");
        let strain = DMat3::from_diagonal(1.0 + DVec3::new(1.0, -0.4, -0.4) * 1e-5);
        let [straight, turned] = [0.0, 2.0].map(|angle| {
            let map = DMat3::from_rotation_y(angle) * strain;
            assembly.evaluate(
                &assembly.model.tets.nodes.iter().map(|&node| map * node).collect::<Vec<_>>(),
            )[0]
        });
        assert_near(straight, 1000.0 * 1e-10 / 2.0, 1e-4);
        assert_eq!((turned / straight - 1.0).abs() > 1e-6, law == LAWS[0]);
    }
}
