//! Marching cubes (Lorensen and Cline 1987) over sparse blocks.
//!
//! Where a face of a cube is ambiguous its two inside corners are joined. That keeps thin sheets
//! whole, and since both cubes at the face agree, the mesh is closed and manifold.

use std::sync::LazyLock;

use glam::{IVec3, Vec3};

use super::field::corner;
use crate::grid::{SIDE, Topology, VOXELS, voxel_index, voxel_offset};
use crate::par;

/// A field at the nodes of a block. It is 0 where there is no block.
pub type Levels = [u8; VOXELS];
/// That of the surface. It is not whole, so no vertex lies on a node.
pub const LEVEL: f32 = 119.5;

/// Of a cube: its lower corner, and its axis.
type Edge = (usize, usize);

/// The triangles for each set of inside corners.
static CASES: LazyLock<Vec<Vec<[Edge; 3]>>> = LazyLock::new(|| (0..256).map(case).collect());

/// The vertices on the three edges that rise from each node of a block.
#[derive(Default)]
struct Crossings {
    /// 3 × node + axis, rising.
    edges: Vec<u16>,
    places: Vec<Vec3>,
    /// Each cube that the surface cuts, by its lowest node, and its inside corners.
    cubes: Vec<(u16, u8)>,
}

/// Each block's vertices, in cells from its corner, and the triangles over all of them in order.
/// A block that has a node inside must have all its lower neighbours that touch that node.
pub fn march(topology: &Topology, field: &[Levels]) -> (Vec<Vec<Vec3>>, Vec<[u32; 3]>) {
    let (cases, blocks) = (&*CASES, par::map(field.len(), |at| crossings(topology, field, at)));
    let mut count = 0;
    let first = |block: &Crossings| {
        count += block.edges.len() as u32;
        count - block.edges.len() as u32
    };
    let firsts: Vec<u32> = blocks.iter().map(first).collect();
    let triangles = par::map(blocks.len(), |block| {
        let vertex = |cube: IVec3, (low, axis): Edge| {
            let node = cube + corner(low);
            let owner = topology.neighbour(block, node / SIDE).expect("a cut edge has a block");
            let edge = (3 * voxel_index(node % SIDE) + axis) as u16;
            firsts[owner] + blocks[owner].edges.partition_point(|&other| other < edge) as u32
        };
        let triangles = blocks[block].cubes.iter().flat_map(|&(node, inside)| {
            let cube = voxel_offset(node.into());
            cases[usize::from(inside)].iter().map(move |edges| edges.map(|edge| vertex(cube, edge)))
        });
        triangles.collect::<Vec<_>>()
    });
    (blocks.into_iter().map(|block| block.places).collect(), triangles.concat())
}

fn crossings(topology: &Topology, field: &[Levels], block: usize) -> Crossings {
    let is_inside = |level: u8| f32::from(level) > LEVEL;
    let above: [&Levels; 8] = std::array::from_fn(|number| {
        topology.neighbour(block, corner(number)).map_or(&[0; VOXELS], |at| &field[at])
    });
    // The block's own nodes and the next layer, and a bit for each that is inside.
    let (mut levels, mut inside) = ([[[0; 9]; 9]; 9], [[0u16; 9]; 9]);
    for (x, y) in (0..81).map(|row| (row / 9, row % 9)) {
        let (side, first) = (x / 8 * 4 + y / 8 * 2, x % 8 * 64 + y % 8 * 8);
        levels[x][y][..8].copy_from_slice(&above[side][first..first + 8]);
        levels[x][y][8] = above[side + 1][first];
        inside[x][y] = (0..9).map(|z| u16::from(is_inside(levels[x][y][z])) << z).sum();
    }
    let mut found = Crossings::default();
    for (x, y) in (0..64).map(|row| (row / 8, row % 8)) {
        let rows = [inside[x][y], inside[x][y + 1], inside[x + 1][y], inside[x + 1][y + 1]];
        for z in (0..8).filter(|_| rows != [0; 4] && rows != [0x1FF; 4]) {
            let corners = rows.iter().rev().fold(0, |bits, row| bits << 2 | (row >> z & 3) as u8);
            if corners == 0 || corners == u8::MAX {
                continue;
            }
            let (node, own) = ((64 * x + 8 * y + z) as u16, levels[x][y][z]);
            found.cubes.push((node, corners));
            let ends = [levels[x + 1][y][z], levels[x][y + 1][z], levels[x][y][z + 1]];
            for axis in (0..3).filter(|&axis| is_inside(ends[axis]) != is_inside(own)) {
                let along = (LEVEL - f32::from(own)) / (f32::from(ends[axis]) - f32::from(own));
                found.edges.push(3 * node + axis as u16);
                found.places.push(voxel_offset(node.into()).as_vec3() + Vec3::AXES[axis] * along);
            }
        }
    }
    found
}

/// Follows the surface's trace from face to face of a cube, and fills each loop.
fn case(inside: usize) -> Vec<[Edge; 3]> {
    let is_inside = |corner: usize| inside >> corner & 1 == 1;
    let mut steps: Vec<[Edge; 2]> = Vec::new();
    for (axis, side) in (0..6).map(|face| (face / 2, face % 2)) {
        let [own, u, v] = [0, 1, 2].map(|turn| 4usize >> ((axis + turn) % 3));
        // Anticlockwise from outside the cube.
        let ring = if side == 1 { [0, u, u + v, v] } else { [0, v, u + v, u] };
        let at = |place: usize| ring[place % 4] + own * side;
        let edge = |place: usize| {
            (at(place) & at(place + 1), 2 - (at(place) ^ at(place + 1)).ilog2() as usize)
        };
        // Each step cuts off one run of outside corners.
        for leave in (0..4).filter(|&place| is_inside(at(place)) && !is_inside(at(place + 1))) {
            let enter =
                (leave + 1..).find(|&place| is_inside(at(place + 1))).expect("it is a ring");
            steps.push([edge(enter), edge(leave)]);
        }
    }
    let mut triangles = Vec::new();
    while let Some([first, mut next]) = steps.pop() {
        let mut ring = vec![first];
        while let Some(step) = steps.iter().position(|step| step[0] == next) {
            ring.push(next);
            next = steps.remove(step)[1];
        }
        triangles.extend(fill(&ring).expect("each loop has such a triangulation"));
    }
    triangles
}

/// Triangles with no diagonal in a face of the cube, where the next cube might have it too.
fn fill(ring: &[Edge]) -> Option<Vec<[Edge; 3]>> {
    let Some(last) = ring.len().checked_sub(1).filter(|&last| last > 1) else {
        return Some(Vec::new());
    };
    let may_join = |from: usize, to: usize| {
        let ((a, along_a), (b, along_b)) = (ring[from], ring[to]);
        let shares_face =
            |axis: usize| axis != along_a && axis != along_b && (a ^ b) & (4 >> axis) == 0;
        to == from + 1 || !(0..3).any(shares_face)
    };
    (1..last).filter(|&apex| may_join(0, apex) && may_join(apex, last)).find_map(|apex| {
        let own = vec![[ring[0], ring[apex], ring[last]]];
        Some([own, fill(&ring[..=apex])?, fill(&ring[apex..])?].concat())
    })
}
