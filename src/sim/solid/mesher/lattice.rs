//! Boxes, cylinders and spheres as a lattice of cells, each cut into six tetrahedra about a diagonal.

use glam::{DVec3, UVec3};

use crate::geom::Tets;

/// The orders in which a path from one corner of a cell to the opposite one can take the axes.
const PATHS: [[usize; 3]; 6] = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];

/// The first `round` axes are bent from a square into a circle: none, two or all three.
pub fn fill(extent: DVec3, mut cells: UVec3, round: usize, width: usize) -> Tets {
    (0..round).for_each(|axis| cells[axis] = cells[axis].next_multiple_of(2));
    let sites = |counts: UVec3| {
        let site =
            move |n| UVec3::new(n / counts.z / counts.y, n / counts.z % counts.y, n % counts.z);
        (0..counts.element_product()).map(site)
    };
    let number = |site: UVec3| (site.x * (cells.y + 1) + site.y) * (cells.z + 1) + site.z;
    let mut elements = Vec::new();
    for cell in sites(cells) {
        // Diagonals that point outwards make the mesh symmetric, and leave no element with all four
        // corners on a curve.
        let mirrored = |axis: usize| cell[axis] < cells[axis] / 2;
        for path in PATHS {
            let mut site = cell + UVec3::from([0, 1, 2].map(|axis| u32::from(mirrored(axis))));
            let first = number(site);
            let [second, third, last] = path.map(|axis| {
                site[axis] = cell[axis] + u32::from(!mirrored(axis));
                number(site)
            });
            elements.push([first, second, third, last]);
        }
    }
    let in_cube = |site: UVec3| (2.0 * site.as_dvec3() - cells.as_dvec3()) / cells.as_dvec3();
    let curved = DVec3::from([0, 1, 2].map(|axis| f64::from(axis < round)));
    let onto_circle = |point: DVec3, radius: f64| {
        point * (1.0 - curved) + (point * curved).normalize_or_zero() * radius
    };
    let nodes = sites(cells + 1).map(in_cube).map(|point| {
        // Equal angles, not equal steps along the cube's face, give cells of like size.
        let radius = (point * curved).abs().max_element();
        let even = |value: f64| libm::tan(value / radius * std::f64::consts::FRAC_PI_4);
        match radius > 0.0 {
            true => onto_circle((point * curved).map(even) + point * (1.0 - curved), radius),
            false => point,
        }
    });
    let mut tets = Tets::linear(nodes.collect(), elements).with_width(width);
    if round > 0 && width == 10 {
        for facet in tets.boundary() {
            let nodes: Vec<usize> = tets.facet_nodes(facet).map(|node| node as usize).collect();
            if nodes[..3].iter().all(|&node| (tets.nodes[node] * curved).length() > 1.0 - 1e-9) {
                nodes[3..]
                    .iter()
                    .for_each(|&node| tets.nodes[node] = onto_circle(tets.nodes[node], 1.0));
            }
        }
    }
    tets.nodes.iter_mut().for_each(|node| *node *= extent / 2.0);
    tets
}
