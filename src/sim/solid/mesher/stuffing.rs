//! Any shape from its signed distance, by isosurface stuffing (Labelle and Shewchuk 2007): a
//! body-centred cubic lattice whose nodes near the surface move onto it, and whose other elements
//! that cross it are cut. The surface is moved out a little, to give back the volume that flat
//! faces lose.

use std::collections::BTreeMap;

use glam::{DVec3, IVec3};
use rayon::prelude::*;

use crate::geom::Tets;
use crate::par;

/// A node moves to a crossing nearer than this share of a long edge, or of a short one.
const SNAP: [f64; 2] = [0.25, 0.41];
/// A lattice's cell over the `element_size`, which gives as many elements as a box has.
const CELL: f64 = 1.26;
/// A loose part with less than this share of the volume is a crumb of some thin feature.
const CRUMB: f64 = 0.02;
/// The most that the surface is moved, in cells.
const MOST_OFFSET: f64 = 0.3;

struct Lattice {
    origin: DVec3,
    cell: f64,
    counts: IVec3,
    /// At each corner of a cell, and then at its centre.
    distances: Vec<f64>,
}

/// `None` if the lattice finds no inside.
pub fn fill(
    distance: impl Fn(DVec3) -> f64 + Sync,
    [low, high]: [DVec3; 2],
    element_size: f64,
) -> Option<Tets> {
    let cell = CELL * element_size;
    let counts = ((high - low) / cell).ceil().as_ivec3() + 3;
    let origin = (low + high - (counts - 1).as_dvec3() * cell) / 2.0;
    let mut lattice = Lattice { origin, cell, counts, distances: Vec::new() };
    let nodes = 2 * counts.element_product() as usize;
    lattice.distances = par::map(nodes, |node| distance(lattice.position(node as u32)));
    let (target, elements) = (lattice.volume(&distance), lattice.elements());

    let volume = |tets: &Tets| (0..tets.len()).map(|at| tets.corner_volume(at)).sum::<f64>();
    let mut range = [-MOST_OFFSET * cell, MOST_OFFSET * cell];
    let tries = (0..9).map(|_| {
        let offset = (range[0] + range[1]) / 2.0;
        let tets = without_crumbs(lattice.stuff(&elements, offset));
        let excess = volume(&tets) - target;
        range[usize::from(excess > 0.0)] = offset;
        (excess.abs(), tets)
    });
    tries.filter(|(_, tets)| tets.len() > 0).min_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
}

impl Lattice {
    fn site(&self, node: u32) -> IVec3 {
        let (index, IVec3 { y, z, .. }) = (node as i32 / 2, self.counts);
        IVec3::new(index / z / y, index / z % y, index % z)
    }

    fn corner(&self, site: IVec3) -> u32 {
        2 * ((site.x * self.counts.y + site.y) * self.counts.z + site.z) as u32
    }

    fn position(&self, node: u32) -> DVec3 {
        self.origin + (self.site(node).as_dvec3() + 0.5 * f64::from(node % 2)) * self.cell
    }

    /// The shape's own volume, from 4³ samples in each cell that its surface may cross.
    fn volume(&self, distance: &(impl Fn(DVec3) -> f64 + Sync)) -> f64 {
        let inside = |centre: u32| {
            if self.distances[centre as usize].abs() > self.cell {
                return f64::from(self.distances[centre as usize] < 0.0);
            }
            let samples = (0..64).map(|at| IVec3::new(at % 4, at / 4 % 4, at / 16).as_dvec3());
            let step = self.cell / 4.0;
            let depths = samples.map(|at| distance(self.position(centre) + (at - 1.5) * step));
            depths.map(|depth| (0.5 - depth / step).clamp(0.0, 1.0)).sum::<f64>() / 64.0
        };
        let cells = (0..self.distances.len() as u32 / 2).into_par_iter();
        par::sum(cells.map(|cell| inside(2 * cell + 1))) * self.cell * self.cell * self.cell
    }

    /// Those with a node that may be inside. Each joins two centres to an edge of the face between.
    fn elements(&self) -> Vec<[u32; 4]> {
        let mut elements = Vec::new();
        for node in (0..self.distances.len() as u32).step_by(2) {
            let site = self.site(node);
            for axis in (0..3).filter(|_| (site + 1).cmplt(self.counts).all()) {
                let [along, u, v] = [0, 1, 2].map(|turn| IVec3::AXES[(axis + turn) % 3]);
                let face = [IVec3::ZERO, u, u + v, v].map(|step| self.corner(site + along + step));
                let centres = [node + 1, self.corner(site + along) + 1];
                elements.extend(
                    (0..4).map(|at| [centres[0], centres[1], face[at], face[(at + 1) % 4]]),
                );
            }
        }
        let near = |node: &u32| self.distances[*node as usize] < MOST_OFFSET * self.cell;
        elements.retain(|nodes| nodes.iter().any(near));
        elements
    }

    /// The mesh of all that is nearer to the shape than `offset`.
    fn stuff(&self, elements: &[[u32; 4]], offset: f64) -> Tets {
        let mut depths: Vec<f64> = self.distances.iter().map(|value| value - offset).collect();
        let mut nodes: Vec<DVec3> = (0..depths.len() as u32).map(|n| self.position(n)).collect();
        // For each edge from an inner node to an outer one, how far along it the surface is.
        let mut crossings = BTreeMap::new();
        for (a, b) in elements.iter().flat_map(|e| e.iter().flat_map(|&a| e.map(|b| (a, b)))) {
            let [inner, outer] = [a, b].map(|node| depths[node as usize]);
            if inner < 0.0 && outer > 0.0 {
                crossings.insert([a, b], inner / (inner - outer));
            }
        }
        let along = |[a, b]: [u32; 2], share| self.position(a).lerp(self.position(b), share);
        let mut snaps: Vec<(f64, [u32; 2])> = (crossings.iter())
            .flat_map(|(&[a, b], &share)| [(share, [a, b]), (1.0 - share, [b, a])])
            .filter(|&(share, [a, b])| share < SNAP[((a ^ b) & 1) as usize])
            .collect();
        snaps.sort_by(|a, b| a.0.total_cmp(&b.0));
        for (share, [a, b]) in snaps {
            if depths[a as usize] * depths[b as usize] < 0.0 {
                (nodes[a as usize], depths[a as usize]) = (along([a, b], share), 0.0);
            }
        }
        let mut cuts = BTreeMap::new();
        for (edge, share) in crossings {
            cuts.insert(edge, nodes.len() as u32);
            nodes.push(along(edge, share));
        }

        let mut kept = Vec::new();
        for &(mut element) in elements {
            element.sort_by(|&a, &b| depths[a as usize].total_cmp(&depths[b as usize]));
            let count = |wanted: fn(f64) -> bool| {
                element.iter().filter(|&&node| wanted(depths[node as usize])).count()
            };
            let ([a, b, c, d], cut) = (element, |inner, outer| cuts[&[inner, outer]]);
            match (count(|depth| depth < 0.0), count(|depth| depth > 0.0)) {
                (0, 0) => {
                    let depth = element.map(|node| self.distances[node as usize] - offset);
                    let [p, q, r, s] = element.map(|node| nodes[node as usize]);
                    let [i, j, k, l] = element.map(|node| self.position(node));
                    let ratio = (q - p).cross(r - p).dot(s - p) / (j - i).cross(k - i).dot(l - i);
                    kept.extend(
                        (ratio > 0.3 && depth.iter().sum::<f64>() < 0.0).then_some(element),
                    );
                }
                (0, _) => {}
                (_, 0) => kept.push(element),
                (1, 1) => kept.push([a, b, c, cut(a, d)]),
                (1, 2) => kept.push([a, b, cut(a, c), cut(a, d)]),
                (1, _) => kept.push([a, cut(a, b), cut(a, c), cut(a, d)]),
                (2, 1) => kept.extend(pyramid(c, [a, b, cut(b, d), cut(a, d)])),
                (2, _) => kept.extend(prism([a, cut(a, c), cut(a, d)], [b, cut(b, c), cut(b, d)])),
                _ => kept.extend(prism([a, b, c], [cut(a, d), cut(b, d), cut(c, d)])),
            }
        }
        Tets::linear(nodes, kept)
    }
}

/// The base is cut from its lowest-numbered corner, as its other side will be.
fn pyramid(apex: u32, [a, b, c, d]: [u32; 4]) -> [[u32; 4]; 2] {
    match a.min(c) < b.min(d) {
        true => [[apex, a, b, c], [apex, a, c, d]],
        false => [[apex, a, b, d], [apex, b, c, d]],
    }
}

/// By the same rule (Dompierre and others 1999), which never needs a node in the middle.
fn prism(mut near: [u32; 3], mut far: [u32; 3]) -> [[u32; 4]; 3] {
    if far.iter().min() < near.iter().min() {
        std::mem::swap(&mut near, &mut far);
    }
    while near[0] > near[1].min(near[2]) {
        near.rotate_left(1);
        far.rotate_left(1);
    }
    let [first, second] = pyramid(near[0], [near[1], near[2], far[2], far[1]]);
    [[near[0], far[0], far[1], far[2]], first, second]
}

fn without_crumbs(mut tets: Tets) -> Tets {
    let (parts, mut volumes) = (tets.parts(), vec![0.0; tets.len()]);
    (0..tets.len()).for_each(|at| volumes[parts[at] as usize] += tets.corner_volume(at));
    let least = CRUMB * volumes.iter().copied().fold(0.0, f64::max);
    let kept = (0..tets.len()).filter(|&at| volumes[parts[at] as usize] > least);
    tets.members = kept.flat_map(|at| tets.element(at)).copied().collect();
    tets.without_loose_nodes()
}
