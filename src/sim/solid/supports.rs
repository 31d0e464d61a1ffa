//! The nodes that a solid's pins hold and its loads act on.

use glam::DVec3;

use super::sparse::symmetric_eigen;
use crate::error::Result;
use crate::geom::{Facet, Pose, Tets};
use crate::scene::solid::{Load, Pin, Region, Solid};
use crate::scene::{Document, advice};

/// A node this far outside a region, as a share of the mesh's size, is rounding and counts.
const SLACK: f64 = 1e-7;

pub struct Supports {
    pins: Vec<Held>,
    pub loads: Vec<Loaded>,
}

struct Held {
    pin: Pin,
    nodes: Vec<u32>,
    middle: DVec3,
    axes: Vec<usize>,
}

pub struct Loaded {
    load: Load,
    pub nodes: Vec<u32>,
    /// The faces of the surface that lie wholly in the region.
    facets: Vec<Facet>,
    /// Parts of the force: by area over those faces, or alike for all nodes if there are none.
    shares: Vec<(u32, f64)>,
}

impl Supports {
    pub fn new(
        name: &str,
        solid: &Solid,
        tets: &Tets,
        boundary: &[Facet],
        document: &Document,
    ) -> Result<Self> {
        let refuse = |key, number: usize, (problem, help): (String, String)| {
            document.error(&["solid", name, key], &format!("{key} {number} {problem}"), &help)
        };
        let pins = (1..).zip(&solid.pin).map(|(number, pin)| {
            let nodes = select(pin.region(), tets).map_err(|why| refuse("pin", number, why))?;
            let places = nodes.iter().map(|&node| tets.nodes[node as usize]);
            let middle = places.sum::<DVec3>() / nodes.len() as f64;
            let listed = pin.axes.as_ref().map(|axes| axes.iter().map(|&a| a as usize).collect());
            Ok(Held { pin: pin.clone(), nodes, middle, axes: listed.unwrap_or(vec![0, 1, 2]) })
        });
        let loads = (1..).zip(&solid.load).map(|(number, load)| {
            let nodes = select(load.region(), tets).map_err(|why| refuse("load", number, why))?;
            let inside = |node| nodes.binary_search(&node).is_ok();
            let facets = boundary.iter().filter(|&&facet| tets.facet_nodes(facet).all(inside));
            let facets: Vec<Facet> = facets.copied().collect();
            if facets.is_empty() && load.pressure.is_some() {
                let problem = "holds no whole face of the surface for its pressure to act on";
                return Err(refuse("load", number, (problem.into(), "widen its region".into())));
            }
            let areas = facets.iter().flat_map(|&facet| area_shares(tets, &tets.nodes, facet));
            let mut shares: Vec<_> = areas.map(|(node, area)| (node, area.length())).collect();
            if shares.is_empty() {
                shares.extend(nodes.iter().map(|&node| (node, 1.0)));
            }
            let total: f64 = shares.iter().map(|share| share.1).sum();
            shares.iter_mut().for_each(|share| share.1 /= total);
            Ok(Loaded { load: load.clone(), nodes, facets, shares })
        });
        Ok(Self { pins: pins.collect::<Result<_>>()?, loads: loads.collect::<Result<_>>()? })
    }

    fn holding(&self, time: f64) -> impl Iterator<Item = &Held> {
        self.pins.iter().filter(move |held| held.pin.holds(time))
    }

    /// For each node and axis, 0 if a pin holds it at that time, or else 1.
    pub fn free(&self, nodes: usize, time: f64) -> Vec<DVec3> {
        let mut free = vec![DVec3::ONE; nodes];
        for Held { nodes, axes, .. } in self.holding(time) {
            nodes.iter().for_each(|&node| axes.iter().for_each(|&a| free[node as usize][a] = 0.0));
        }
        free
    }

    /// Puts the nodes that are held at `since` where their pins are at `time`. A later pin wins.
    pub fn place(&self, rest: &[DVec3], positions: &mut [DVec3], [since, time]: [f64; 2]) {
        for Held { pin, nodes, middle, axes } in self.holding(since) {
            let pose = Pose::new(pin.offset.at(time), pin.rotation.at(time));
            for &node in nodes {
                let arm = rest[node as usize] - middle;
                let target = rest[node as usize] + (pose.world_point(arm) - arm);
                axes.iter().for_each(|&axis| positions[node as usize][axis] = target[axis]);
            }
        }
    }

    /// Adds the loads to `forces`. Pressure acts on the faces as they lie at `positions`.
    pub fn push(&self, tets: &Tets, positions: &[DVec3], time: f64, forces: &mut [DVec3]) {
        for Loaded { load, facets, shares, .. } in &self.loads {
            if let Some(force) = load.force.as_ref().map(|force| force.at(time)) {
                shares.iter().for_each(|&(node, share)| forces[node as usize] += force * share);
            }
            if let Some(pressure) = load.pressure.as_ref().map(|pressure| pressure.at(time)) {
                let areas = facets.iter().flat_map(|&facet| area_shares(tets, positions, facet));
                areas.for_each(|(node, area)| forces[node as usize] -= area * pressure);
            }
        }
    }
}

/// The nodes that carry a face's outward area under an even load: the corners of a linear face,
/// and the middles of the edges of a quadratic one.
fn area_shares(tets: &Tets, positions: &[DVec3], facet: Facet) -> [(u32, DVec3); 3] {
    let nodes: Vec<u32> = tets.facet_nodes(facet).collect();
    let at = |index: usize| positions[nodes[index] as usize] - positions[nodes[0] as usize];
    let mut area = at(1).cross(at(2)) / 2.0;
    if nodes.len() == 6 {
        // A parabola's segment is 4/3 of the triangle in it.
        let bulge = |edge: usize| (at(3 + edge) - at(edge)).cross(at((edge + 1) % 3) - at(edge));
        area += (0..3).map(bulge).sum::<DVec3>() * (2.0 / 3.0);
    }
    std::array::from_fn(|index| (nodes[nodes.len() - 3 + index], area / 3.0))
}

/// The error is a problem and its help.
fn select(region: Region, tets: &Tets) -> std::result::Result<Vec<u32>, (String, String)> {
    let mut nodes = match region.group {
        None => (0..tets.nodes.len() as u32).collect(),
        Some(group) => {
            // Abaqus does not tell capitals from small letters.
            let alike = || tets.groups.iter().find(|(name, _)| name.eq_ignore_ascii_case(group));
            let found = tets.groups.get(group).or_else(|| Some(alike()?.1));
            found.cloned().ok_or_else(|| {
                let names: Vec<&str> = tets.groups.keys().map(String::as_str).collect();
                let problem = format!("names the group `{group}`, which the mesh lacks");
                (problem, advice::suggest(group, &names))
            })?
        }
    };
    if let Some(group) = region.group.filter(|_| nodes.is_empty()) {
        let problem = format!("names the group `{group}`, which has no node of a tetrahedron");
        return Err((problem, "a reference point is not coupled to the mesh: name the faces or nodes that it stands for".into()));
    }
    let [low, high] = tets.bounds();
    let slack = SLACK * low.distance(high);
    let [min, max] = [region.corners[0].unwrap_or(low), region.corners[1].unwrap_or(high)];
    nodes.retain(|&node| {
        let node = tets.nodes[node as usize];
        node.cmpge(min - slack).all() && node.cmple(max + slack).all()
    });
    if nodes.is_empty() {
        let help = format!(
            "put min below max, in world coordinates; the solid spans {low:.6} to {high:.6}"
        );
        return Err(("selects no node".into(), help));
    }
    Ok(nodes)
}

/// The ways in which the pieces of a mesh can move as rigid bodies without moving a held unknown.
pub fn rigid_motions(tets: &Tets, free: &[DVec3]) -> impl Iterator<Item = Vec<DVec3>> {
    let pieces = super::sparse::Lists::places_of(&tets.pieces(), free.len());
    (0..free.len()).flat_map(move |leader| {
        let nodes = pieces.of(leader).to_vec();
        let arm = move |node: u32| tets.nodes[node as usize] - tets.nodes[leader];
        let reach = nodes.iter().map(|&node| arm(node).length()).fold(0.0, f64::max);
        let motions = move |node: u32| -> [DVec3; 6] {
            let turned = |axis: usize| DVec3::AXES[axis].cross(arm(node) / reach);
            std::array::from_fn(|at| if at < 3 { DVec3::AXES[at] } else { turned(at - 3) })
        };
        let mut resistance = vec![vec![0.0; 6]; if nodes.is_empty() { 0 } else { 6 }];
        for &node in nodes.iter().filter(|&&node| free[node as usize] != DVec3::ONE) {
            let held = motions(node).map(|motion| motion * (1.0 - free[node as usize]));
            (0..36).for_each(|at| resistance[at / 6][at % 6] += held[at / 6].dot(held[at % 6]));
        }
        let pairs = symmetric_eigen(resistance);
        let least = 1e-13 * pairs.last().map_or(0.0, |pair| pair.0);
        pairs.into_iter().filter(move |pair| pair.0 <= least).map(move |(_, shares)| {
            let mut shape = vec![DVec3::ZERO; free.len()];
            for &node in &nodes {
                let parts = motions(node).into_iter().zip(&shares).map(|(motion, a)| motion * a);
                shape[node as usize] = parts.sum::<DVec3>() * free[node as usize];
            }
            shape
        })
    })
}
