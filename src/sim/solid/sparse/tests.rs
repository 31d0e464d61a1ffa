use glam::{DMat3, DVec3};

use super::*;
use crate::math::random::Random;

/// Springs between near points of a cloud, which may fall into pieces, and one from each to a wall.
fn springs(count: usize, random: &mut Random) -> (Vec<DVec3>, Lists, Vec<DMat3>) {
    let mut noise = || DVec3::from([(); 3].map(|()| f64::from(random.unit())));
    let points: Vec<DVec3> = (0..count).map(|_| noise()).collect();
    let (mut pattern, mut blocks) = (Lists::default(), Vec::new());
    for (node, point) in points.iter().enumerate() {
        let near = (0..count).filter(|&other| points[other].distance(*point) < 0.2);
        let spring = |other: usize| {
            super::super::element::outer(points[other] - point, points[other] - point)
        };
        let own = near.clone().map(spring).sum::<DMat3>() + DMat3::IDENTITY * 1e-3;
        blocks.extend(near.clone().map(|other| if other == node { own } else { -spring(other) }));
        pattern.push(near.map(|other| other as u32));
    }
    (points, pattern, blocks)
}

#[test]
fn a_factor_solves_any_definite_matrix_and_leaves_held_unknowns_alone() {
    let mut random = Random::keyed(&[5]);
    for count in [1, 2, 17, 60, 333, 900] {
        let (points, pattern, blocks) = springs(count, &mut random);
        let free: Vec<DVec3> =
            (0..count).map(|_| DVec3::ONE.map(|_| f64::from(random.unit() > 0.1))).collect();
        let plan = Dissection::new(&pattern, &points);
        let factor = Factor::new(&plan, &pattern, &free, |_, place| blocks[place]).unwrap();
        let answer: Vec<DVec3> =
            points.iter().zip(&free).map(|(point, free)| point * point * free).collect();
        let mut loads = answer.clone();
        pattern.multiply(&blocks, &answer, &mut loads);
        loads.iter_mut().zip(&free).for_each(|(load, free)| *load *= free);
        let [mut alone, mut first, mut second] = [loads.clone(), points.clone(), loads];
        factor.solve::<1>(&plan, &mut [&mut alone]);
        factor.solve::<8>(&plan, &mut [&mut first, &mut second]);
        assert_eq!(alone, second);
        assert!(alone.iter().zip(&answer).all(|(a, b)| a.distance(*b) < 1e-10), "{count}");
    }
}

#[test]
fn a_matrix_that_is_not_definite_is_refused_at_its_node() {
    let (points, pattern, blocks) = springs(200, &mut Random::keyed(&[6]));
    let is_bad = |node, place: usize| node == 77 && pattern.items[place] == 77;
    let block = |node, place| if is_bad(node, place) { -blocks[place] } else { blocks[place] };
    let factor =
        Factor::new(&Dissection::new(&pattern, &points), &pattern, &[DVec3::ONE; 200], block);
    assert_eq!(factor.err(), Some(77));
}

#[test]
fn lanczos_finds_what_jacobi_does_even_when_asked_for_all() {
    for (nodes, count) in [(40, 7), (3, 20)] {
        let (points, pattern, blocks) = springs(nodes, &mut Random::keyed(&[7]));
        let firmer = |node: usize, place: usize| {
            let own = f64::from(pattern.items[place] as usize == node);
            blocks[place] + DMat3::from_diagonal(points[node] * own)
        };
        let mut dense = vec![vec![0.0; 3 * nodes]; 3 * nodes];
        for (node, place) in
            (0..nodes).flat_map(|node| pattern.range(node).map(move |at| (node, at)))
        {
            let (block, other) = (firmer(node, place), pattern.items[place] as usize);
            (0..9).for_each(|at| {
                dense[3 * node + at % 3][3 * other + at / 3] = block.col(at / 3)[at % 3]
            });
        }
        let (plan, free) = (Dissection::new(&pattern, &points), vec![DVec3::ONE; nodes]);
        let factor = Factor::new(&plan, &pattern, &free, firmer).unwrap();
        let found =
            lowest_modes((&factor, &plan), <[DVec3]>::to_vec, &free, Vec::new(), count, 1e-6);
        assert_eq!(found.len(), count.min(3 * nodes));
        for (found, exact) in found.iter().zip(symmetric_eigen(dense)) {
            assert!((found.0 / exact.0 - 1.0).abs() < 1e-9, "{} {}", found.0, exact.0);
        }
    }
}
