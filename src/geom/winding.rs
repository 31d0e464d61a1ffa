//! The generalised winding number, which tells inside from outside even where a mesh has holes
//! (Jacobson et al. 2013). Distant triangles are summed as dipoles (Barill et al. 2018).

use std::f64::consts::PI;

use glam::{DVec3, Vec3};

use super::Mesh;
use super::box_tree::{BoxTree, Holds};
use super::triangle::solid_angle;

/// A group counts as distant beyond this many of its radii.
const DISTANT: f64 = 2.5;

/// One for each child of each node.
pub struct Dipoles(Vec<[Dipole; 4]>);

#[derive(Clone, Copy, Default)]
struct Dipole {
    area: f64,
    centre: DVec3,
    /// The sum of the normals times the areas.
    moment: DVec3,
    radius: f64,
}

impl Dipoles {
    pub fn new(tree: &BoxTree, mesh: &Mesh) -> Self {
        let of_triangle = |&triangle: &u32| {
            let moment = mesh.area_vector(triangle);
            let centre = mesh.corners(triangle).map(Vec3::as_dvec3).iter().sum::<DVec3>() / 3.0;
            Dipole { area: moment.length(), centre, moment, radius: 0.0 }
        };
        let mut dipoles: Vec<[Dipole; 4]> = Vec::with_capacity(tree.nodes.len());
        for node in &tree.nodes {
            let of_child = |slot: usize| {
                let dipole = match node.children[slot].holds() {
                    Holds::Node(child) => Dipole::sum(dipoles[child].into_iter()),
                    Holds::Items(items) => Dipole::sum(tree.order[items].iter().map(of_triangle)),
                };
                let [low, high] = node.corners(slot).map(Vec3::as_dvec3);
                Dipole {
                    radius: (dipole.centre - low).max(high - dipole.centre).length(),
                    ..dipole
                }
            };
            dipoles.push(std::array::from_fn(of_child));
        }
        Self(dipoles)
    }

    pub fn winding(&self, tree: &BoxTree, mesh: &Mesh, point: DVec3) -> f64 {
        self.solid_angle(tree, mesh, tree.nodes.len() - 1, point) / (4.0 * PI)
    }

    fn solid_angle(&self, tree: &BoxTree, mesh: &Mesh, node: usize, point: DVec3) -> f64 {
        let children = self.0[node].iter().zip(tree.nodes[node].children);
        let angles = children.filter(|(dipole, _)| dipole.area > 0.0).map(|(dipole, child)| {
            let arm = dipole.centre - point;
            let distance = arm.length();
            if distance > DISTANT * dipole.radius {
                return arm.dot(dipole.moment) / (distance * distance * distance);
            }
            match child.holds() {
                Holds::Node(child) => self.solid_angle(tree, mesh, child, point),
                Holds::Items(items) => {
                    let triangles = tree.order[items].iter();
                    triangles.map(|&triangle| solid_angle(mesh.corners(triangle), point)).sum()
                }
            }
        });
        angles.sum()
    }
}

impl Dipole {
    fn sum(parts: impl Iterator<Item = Self>) -> Self {
        let mut sum = Self::default();
        for part in parts {
            sum.area += part.area;
            sum.centre += part.centre * part.area;
            sum.moment += part.moment;
        }
        Self { centre: sum.centre / sum.area.max(f64::MIN_POSITIVE), ..sum }
    }
}
