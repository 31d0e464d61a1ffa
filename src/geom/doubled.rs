//! Finding the faces that a mesh lists more than once, as a two-sided export does.
//!
//! The copies of a polygon may be triangulated differently, so they are matched by their outlines.

use std::collections::BTreeMap;

use glam::DVec3;

use super::Mesh;
use super::adjacency::{Adjacency, HalfEdge, triangle_of};
use super::union_find::components;
use crate::math::random::Random;

/// The cosine of the angle below which two faces on an edge lie on each other.
const FOLDED: f64 = 0.9999;
/// The same beside a doubled edge, where the two triangulations of a warped polygon gape.
const NEARLY_FOLDED: f64 = 0.5;

#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    Kept,
    /// Kept, but a copy faced the other way, so its winding says nothing.
    TwoSided,
    Dropped,
}

/// Triangles that only manifold edges join.
#[derive(Clone, Copy, Default)]
struct Patch {
    triangles: u32,
    /// The number of edges in its outline, and a hash of them.
    sides: u32,
    outline: u64,
    area_vector: DVec3,
}

/// The copies of a patch.
#[derive(Clone, Copy, Default)]
struct Stack {
    copies: u32,
    /// Those that face against the first.
    opposed: u32,
}

/// What is known of the triangles that any edges join.
#[derive(Clone, Copy, Default)]
struct Piece {
    fewest_copies: Option<u32>,
    /// Whether it is other than closed bodies that touch, with a face of each in their walls.
    is_faulty: bool,
    /// Whether one copy of each face leaves an edge with one face, and one with three, five...
    has_rim: bool,
    has_junction: bool,
    /// Whether it is open once its inner walls are gone.
    needs_walls: bool,
}

/// One for each triangle, or `None` if no face is doubled.
pub fn fates(mesh: &Mesh, adjacency: &Adjacency) -> Option<Vec<Fate>> {
    let count = mesh.triangles.len();
    let patch_of = patches(mesh, adjacency)?;
    let (first_copy, stacks) = stacks(mesh, adjacency, &patch_of)?;
    let stack_of = |triangle: usize| stacks[first_copy[patch_of[triangle] as usize] as usize];
    let is_first = |triangle: usize| first_copy[patch_of[triangle] as usize] == patch_of[triangle];

    let links =
        adjacency.edges().flat_map(|edge| edge.iter().map(|half| [edge[0].1 / 3, half.1 / 3]));
    let piece_of = components(count, links);
    let mut pieces = vec![Piece::default(); count];
    for triangle in 0..count {
        let (piece, Stack { copies, opposed }) =
            (&mut pieces[piece_of[triangle] as usize], stack_of(triangle));
        piece.fewest_copies = Some(piece.fewest_copies.map_or(copies, |least| least.min(copies)));
        piece.is_faulty |= ![(1, 0), (2, 1)].contains(&(copies, opposed));
    }
    // Where two bodies touch, the wall between them has twice the copies of their other faces.
    let is_wall = |triangle: usize, piece: &Piece| {
        (stack_of(triangle).copies / piece.fewest_copies.unwrap_or(1)).is_multiple_of(2)
    };
    for edge in adjacency.edges() {
        let piece = &mut pieces[piece_of[triangle_of(edge[0].1)] as usize];
        let rising = edge.iter().filter(|half| adjacency.rises(half.1)).count();
        let faces = edge.iter().map(|half| triangle_of(half.1)).filter(|&face| is_first(face));
        let outer = faces.clone().filter(|&face| !is_wall(face, piece)).count();
        let faces = faces.count();
        piece.is_faulty |= 2 * rising != edge.len() || piece.fewest_copies != Some(1);
        piece.has_rim |= faces == 1;
        piece.has_junction |= faces > 1 && faces % 2 == 1;
        piece.needs_walls |= outer % 2 == 1;
    }
    let fate = |triangle: usize| {
        let piece = &pieces[piece_of[triangle] as usize];
        let sheds_walls = piece.has_junction && !piece.has_rim && !piece.needs_walls;
        if !piece.is_faulty && !piece.has_rim {
            Fate::Kept
        } else if !is_first(triangle) || (sheds_walls && is_wall(triangle, piece)) {
            Fate::Dropped
        } else if stack_of(triangle).opposed > 0 {
            Fate::TwoSided
        } else {
            Fate::Kept
        }
    };
    Some((0..count).map(fate).collect())
}

/// For each triangle, the first of its patch. `None` if no edge parts two faces.
fn patches(mesh: &Mesh, adjacency: &Adjacency) -> Option<Vec<u32>> {
    let mut is_crowded = vec![false; mesh.positions.len()];
    for edge in adjacency.edges().filter(|edge| edge.len() > 2) {
        edge[0].0.iter().for_each(|&end| is_crowded[end as usize] = true);
    }
    let normals = crate::par::map(mesh.triangles.len(), |triangle| {
        mesh.area_vector(triangle as u32).normalize_or_zero().as_vec3()
    });
    let link = |edge: &[([u32; 2], HalfEdge)]| {
        let [(ends, a), (_, b)] = *edge else { return None };
        let alike = if adjacency.rises(a) == adjacency.rises(b) { 1.0 } else { -1.0 };
        let cosine = alike * f64::from(normals[triangle_of(a)].dot(normals[triangle_of(b)]));
        let is_suspect = ends.iter().any(|&end| is_crowded[end as usize]);
        (cosine < if is_suspect { NEARLY_FOLDED } else { FOLDED }).then_some([a / 3, b / 3])
    };
    let is_parted = adjacency.edges().any(|edge| edge.len() > 1 && link(edge).is_none());
    is_parted.then(|| components(mesh.triangles.len(), adjacency.edges().filter_map(link)))
}

/// The first copy of each patch, and the stack on each first copy. `None` if there are no copies.
fn stacks(mesh: &Mesh, adjacency: &Adjacency, patch_of: &[u32]) -> Option<(Vec<u32>, Vec<Stack>)> {
    let mut patches = vec![Patch::default(); patch_of.len()];
    for (triangle, &patch) in (0..).zip(patch_of) {
        patches[patch as usize].triangles += 1;
        patches[patch as usize].area_vector += mesh.area_vector(triangle);
    }
    for edge in adjacency.edges() {
        let patch = |half: &([u32; 2], HalfEdge)| patch_of[triangle_of(half.1)] as usize;
        if matches!(edge, [a, b] if patch(a) == patch(b)) {
            continue;
        }
        let hash = Random::keyed(&edge[0].0.map(u64::from)).bits();
        for half in edge {
            let patch = &mut patches[patch(half)];
            (patch.sides, patch.outline) = (patch.sides + 1, patch.outline.wrapping_add(hash));
        }
    }
    let (mut firsts, mut is_doubled) = (BTreeMap::new(), false);
    let (mut first_copy, mut stacks) =
        (vec![0; patches.len()], vec![Stack::default(); patches.len()]);
    for (number, patch) in (0u32..).zip(&patches).filter(|patch| patch.1.triangles > 0) {
        // A patch with a vertex inside its outline is no polygon.
        let is_polygon = patch.sides == patch.triangles + 2;
        let first =
            if is_polygon { *firsts.entry(patch.outline).or_insert(number) } else { number };
        let stack = &mut stacks[first as usize];
        stack.copies += 1;
        stack.opposed +=
            u32::from(patch.area_vector.dot(patches[first as usize].area_vector) < 0.0);
        first_copy[number as usize] = first;
        is_doubled |= first != number;
    }
    is_doubled.then_some((first_copy, stacks))
}
