//! The closed surfaces of a mesh, and which of them are cavities in others.

use std::cell::OnceCell;

use glam::{DVec3, Vec3};

use super::Patches;
use crate::geom::adjacency::{Adjacency, triangle_of};
use crate::geom::mesh::is_flat;
use crate::geom::union_find::components;
use crate::geom::{BoxTree, Mesh, MeshTree};

/// A shell is inside another if this many of its faces, evenly chosen, are.
const SAMPLES: usize = 32;

pub struct Shells<'a> {
    mesh: &'a Mesh,
    /// The largest first, so that each comes after any that holds it.
    shells: Vec<Shell>,
}

#[derive(Default)]
struct Shell {
    triangles: Vec<u32>,
    bounds: [Vec3; 2],
    area: f64,
    /// Negative if it faces inwards.
    volume: f64,
    is_unsure: bool,
    /// Marks the one that gathers all open sheets, which may enclose something between them.
    is_open: bool,
    tree: OnceCell<MeshTree>,
}

impl<'a> Shells<'a> {
    /// `mesh` has had the reversals of `patches`, and `adjacency` is from before them.
    pub fn new(mesh: &'a Mesh, adjacency: &Adjacency, patches: &Patches) -> Self {
        let count = patches.is_unsure.len();
        let patch = |half: u32| patches.of[triangle_of(half)];
        let way = |half: u32| adjacency.rises(half) ^ patches.is_reversed[triangle_of(half)];
        // For each group of patches, the length of the edges that it walks more one way than back.
        let rims = |group: &dyn Fn(u32) -> u32| {
            let (mut rims, mut walks) = (vec![0.0; count], Vec::new());
            for edge in adjacency.edges().filter(|edge| edge.len() != 2) {
                let [a, b] = edge[0].0.map(|end| mesh.positions[end as usize].as_dvec3());
                walks.clear();
                walks.extend(edge.iter().map(|half| (group(patch(half.1)), way(half.1))));
                walks.sort_unstable();
                for own in walks.chunk_by(|a, b| a.0 == b.0) {
                    if 2 * own.iter().filter(|walk| walk.1).count() != own.len() {
                        rims[own[0].0 as usize] += a.distance(b);
                    }
                }
            }
            rims
        };
        // A patch that is not closed by itself may be so with those that it meets.
        let own_rims = rims(&|patch| patch);
        let links = adjacency.edges().filter(|edge| edge.len() > 2).flat_map(|edge| {
            let open = edge.iter().map(|half| patch(half.1));
            let open = open.filter(|&patch| own_rims[patch as usize] > 0.0);
            open.clone().zip(open.skip(1)).map(<[u32; 2]>::from)
        });
        let shell_of = components(count, links);
        let rims = rims(&|patch| shell_of[patch as usize]);

        let mut members = vec![(Vec::new(), false); count];
        for (triangle, &patch) in (0..).zip(&patches.of) {
            let (triangles, is_unsure) = &mut members[shell_of[patch as usize] as usize];
            triangles.push(triangle);
            *is_unsure |= patches.is_unsure[patch as usize];
        }
        let (mut shells, mut sheets) = (Vec::new(), Vec::new());
        for ((triangles, is_unsure), rim) in members.into_iter().zip(rims) {
            let shell = Shell { is_unsure, ..Shell::new(mesh, triangles) };
            // A scan has small holes, and still an inside.
            if rim * rim < shell.area && !is_flat(shell.volume, shell.area) {
                shells.push(shell);
            } else {
                sheets.extend(shell.triangles);
            }
        }
        if !sheets.is_empty() {
            shells.push(Shell { is_open: true, ..Shell::new(mesh, sheets) });
        }
        shells.sort_by(|a, b| b.volume.abs().total_cmp(&a.volume.abs()));
        Self { mesh, shells }
    }

    /// For each triangle, whether its shell faces the wrong way.
    pub fn inverted(&self) -> Vec<bool> {
        let is_plain = self.shells.iter().all(|shell| shell.volume >= 0.0 && !shell.is_unsure);
        if is_plain && self.shells.iter().all(|shell| !shell.is_open) {
            return Vec::new();
        }
        let hosts = if is_plain { vec![None; self.shells.len()] } else { self.hosts() };
        let (mut inverted, mut faces_in) =
            (vec![false; self.mesh.triangles.len()], Vec::<bool>::new());
        for (shell, host) in self.shells.iter().zip(hosts) {
            // Wound against its host, it is a cavity; where the winding is no guide, nesting is.
            let is_cavity = host.filter(|&host| !faces_in[host]).is_some_and(|host| {
                let host = &self.shells[host];
                shell.is_unsure || host.is_unsure || (shell.volume < 0.0) != (host.volume < 0.0)
            });
            let is_inverted = match shell.is_open {
                true => self.mesh.is_inside_out(),
                false => (shell.volume < 0.0) != is_cavity,
            };
            faces_in.push((shell.volume < 0.0) != is_inverted);
            shell.triangles.iter().for_each(|&triangle| inverted[triangle as usize] = is_inverted);
        }
        inverted
    }

    pub fn has_buried_part(&self) -> bool {
        let mut pairs = self.shells.iter().zip(self.hosts());
        pairs.any(|(shell, host)| {
            shell.volume > 0.0 && host.is_some_and(|host| self.shells[host].volume > 0.0)
        })
    }

    /// For each closed shell, the smallest that holds it.
    fn hosts(&self) -> Vec<Option<usize>> {
        let boxes = BoxTree::new(self.shells.iter().map(|shell| shell.bounds));
        let host = |(number, shell): (usize, &Shell)| {
            let mut larger = Vec::new();
            boxes.around(shell.bounds[0], f32::MIN_POSITIVE, |leaf| {
                let others = boxes.order[leaf].iter().map(|&other| other as usize);
                larger.extend(others.filter(|&other| other < number && !shell.is_open));
                f32::MIN_POSITIVE
            });
            larger.sort_unstable();
            larger.into_iter().rfind(|&other| self.shells[other].holds(shell, self.mesh))
        };
        self.shells.iter().enumerate().map(host).collect()
    }
}

impl Shell {
    fn new(mesh: &Mesh, triangles: Vec<u32>) -> Self {
        let corners = triangles.iter().flat_map(|&triangle| mesh.corners(triangle));
        let nothing = [Vec3::INFINITY, Vec3::NEG_INFINITY];
        let bounds = corners.fold(nothing, |[low, high], at| [low.min(at), high.max(at)]);
        let (middle, mut area, mut volume) = (bounds[0].midpoint(bounds[1]).as_dvec3(), 0.0, 0.0);
        for &triangle in &triangles {
            let vector = mesh.area_vector(triangle);
            area += vector.length();
            volume += (mesh.corners(triangle)[0].as_dvec3() - middle).dot(vector) / 3.0;
        }
        Self { triangles, bounds, area, volume, ..Self::default() }
    }

    fn holds(&self, other: &Self, mesh: &Mesh) -> bool {
        if self.bounds[0].cmpgt(other.bounds[0]).any()
            || self.bounds[1].cmplt(other.bounds[1]).any()
        {
            return false;
        }
        let tree = self.tree.get_or_init(|| {
            let positions = self.triangles.iter().flat_map(|&triangle| mesh.corners(triangle));
            let triangles =
                (0..self.triangles.len() as u32).map(|at| [0, 1, 2].map(|n| 3 * at + n));
            let (positions, triangles) = (positions.collect(), triangles.collect());
            MeshTree::new(Mesh { positions, triangles, ..Mesh::default() })
        });
        let mut samples = other.triangles.iter().step_by(other.triangles.len().div_ceil(SAMPLES));
        samples.all(|&triangle| {
            tree.contains(mesh.corners(triangle).map(Vec3::as_dvec3).iter().sum::<DVec3>() / 3.0)
        })
    }
}
