//! The motion between two meshes that share no vertices, such as two frames of a remeshed liquid.
//!
//! Each connected piece is shifted onto its likeliest successor, and each vertex then goes to the
//! nearest point there. Sliding along the surface cannot be seen.

use glam::{DVec3, Vec3};
use rayon::prelude::*;

use super::mesh::place;
use super::union_find::components;
use super::{BoxTree, Mesh, MeshTree};

/// The vertices of a piece by which a shift is judged.
const PROBES: usize = 32;
/// A piece that then misses by more of its radius has no successor, and stays.
const WORST_FIT: f64 = 0.5;

#[derive(Clone, Default)]
struct Piece {
    vertices: Vec<u32>,
    area: f64,
    centre: DVec3,
}

/// Where each of a mesh's vertices is on the `other`.
pub fn carried(mesh: &Mesh, other: &Mesh) -> Vec<Vec3> {
    let (own, theirs, tree) = (pieces(mesh), pieces(other), MeshTree::new(other.clone()));
    let middle = |pieces: &[Piece]| {
        let moment: DVec3 = pieces.iter().map(|piece| piece.centre * piece.area).sum();
        moment / pieces.iter().map(|piece| piece.area).sum::<f64>()
    };
    let drift =
        Some(middle(&theirs) - middle(&own)).filter(|drift| drift.is_finite()).unwrap_or_default();
    let centres = BoxTree::new(theirs.iter().map(|piece| [piece.centre.as_vec3(); 2]));
    let nearest_centre = |point: DVec3| {
        let mut best = (f64::INFINITY, point);
        centres.around(point.as_vec3(), f32::MAX, |leaf| {
            for centre in centres.order[leaf].iter().map(|&piece| theirs[piece as usize].centre) {
                if centre.distance_squared(point) < best.0 {
                    best = (centre.distance_squared(point), centre);
                }
            }
            best.0 as f32
        });
        best.1
    };
    let at = |vertex: u32| mesh.positions[vertex as usize].as_dvec3();
    let moves = own.par_iter().map(|piece| {
        let radius = piece
            .vertices
            .iter()
            .map(|&vertex| at(vertex).distance(piece.centre))
            .fold(0.0, f64::max);
        let misfit = |shift: DVec3| {
            let probes = piece.vertices.iter().step_by(piece.vertices.len().div_ceil(PROBES));
            let gap = |&vertex: &u32| {
                tree.nearest(at(vertex) + shift, radius).map_or(radius, |near| near.distance)
            };
            probes.clone().map(gap).sum::<f64>() / probes.len() as f64
        };
        let [alone, with_all] =
            [DVec3::ZERO, drift].map(|by| nearest_centre(piece.centre + by) - piece.centre);
        let fits = [DVec3::ZERO, drift, alone, with_all].map(|shift| (misfit(shift), shift));
        let (misfit, shift) =
            fits.into_iter().reduce(|a, b| if b.0 < a.0 { b } else { a }).unwrap_or_default();
        let moved = |&vertex: &u32| match misfit < WORST_FIT * radius {
            true => tree
                .nearest(at(vertex) + shift, WORST_FIT * radius)
                .map_or(at(vertex) + shift, |near| near.point),
            false => at(vertex),
        };
        piece.vertices.par_iter().map(moved).collect::<Vec<_>>()
    });
    let mut positions = mesh.positions.clone();
    for (piece, moved) in own.iter().zip(moves.collect::<Vec<_>>()) {
        piece
            .vertices
            .iter()
            .zip(moved)
            .for_each(|(&vertex, to)| positions[vertex as usize] = to.as_vec3());
    }
    positions
}

/// Vertices at one place count as one.
fn pieces(mesh: &Mesh) -> Vec<Piece> {
    let mut order: Vec<([u32; 3], u32)> =
        mesh.positions.iter().map(|&at| place(at)).zip(0..).collect();
    order.par_sort_unstable();
    let twins =
        order.windows(2).filter(|pair| pair[0].0 == pair[1].0).map(|pair| [pair[0].1, pair[1].1]);
    let edges = mesh.triangles.iter().flat_map(|&[a, b, c]| [[a, b], [b, c]]);
    let piece_of = components(mesh.positions.len(), twins.chain(edges));
    let mut pieces = vec![Piece::default(); piece_of.len()];
    for (vertex, &piece) in (0..).zip(&piece_of) {
        pieces[piece as usize].vertices.push(vertex);
    }
    for triangle in mesh.numbers() {
        let (area, [a, b, c]) = (mesh.area_vector(triangle).length(), mesh.corners(triangle));
        let piece = &mut pieces[piece_of[mesh.triangles[triangle as usize][0] as usize] as usize];
        piece.area += area;
        piece.centre += (a + b + c).as_dvec3() * (area / 3.0);
    }
    pieces.retain(|piece| piece.area > 0.0);
    pieces.iter_mut().for_each(|piece| piece.centre /= piece.area);
    pieces
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geom::Shape;

    #[test]
    fn each_piece_is_followed_though_it_jumps_past_its_own_size() {
        let ball = |at: DVec3, turn: f32| {
            let mut mesh = Shape::Sphere { radius: 0.1 }.to_mesh();
            mesh.positions
                .iter_mut()
                .for_each(|point| *point = point.rotate_x(turn) + at.as_vec3());
            mesh
        };
        let (places, shifts) =
            ([DVec3::ZERO, DVec3::Y * 3.0], [DVec3::X * 0.5, DVec3::NEG_Z * 0.03]);
        let (mut before, mut after) = (Mesh::default(), Mesh::default());
        for piece in 0..2 {
            before.append(&ball(places[piece], 0.0));
            after.append(&ball(places[1 - piece] + shifts[1 - piece], 1.0));
        }
        let half = before.positions.len() / 2;
        for (vertex, (from, to)) in
            before.positions.iter().zip(carried(&before, &after)).enumerate()
        {
            assert!(
                (to - from).as_dvec3().distance(shifts[vertex / half]) < 1e-3,
                "{from} to {to}"
            );
        }
    }
}
