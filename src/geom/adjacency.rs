//! Which triangles of a mesh meet at each edge. Vertices at one place count as one.

use rayon::prelude::*;

use super::Mesh;
use super::mesh::place;

/// The side of a triangle that starts at one of its corners: 3 × the triangle + the corner.
pub type HalfEdge = u32;

pub struct Adjacency {
    /// The welded vertex at which each half-edge starts.
    starts: Vec<u32>,
    /// Each half-edge behind its sorted ends, in the order of those.
    sorted: Vec<([u32; 2], HalfEdge)>,
}

impl Adjacency {
    pub fn new(mesh: &Mesh) -> Self {
        let mut order: Vec<([u32; 3], u32)> =
            mesh.positions.iter().map(|&at| place(at)).zip(0..).collect();
        order.par_sort_unstable();
        let mut welded = vec![0; order.len()];
        for twins in order.chunk_by(|a, b| a.0 == b.0) {
            twins.iter().for_each(|twin| welded[twin.1 as usize] = twins[0].1);
        }
        let corners = mesh.triangles.as_flattened().iter();
        let starts = corners.map(|&vertex| welded[vertex as usize]).collect();
        let mut adjacency = Self { starts, sorted: Vec::new() };

        // A counting sort by the lower end leaves only a few half-edges to order by the other.
        let halves = 0..adjacency.starts.len() as HalfEdge;
        let mut next = vec![0; welded.len() + 1];
        halves.clone().for_each(|half| next[adjacency.ends(half)[0] as usize + 1] += 1);
        (1..next.len()).for_each(|vertex| next[vertex] += next[vertex - 1]);
        let mut sorted = vec![([0; 2], 0); halves.len()];
        for half in halves {
            let ends = adjacency.ends(half);
            sorted[next[ends[0] as usize]] = (ends, half);
            next[ends[0] as usize] += 1;
        }
        sorted.chunk_by_mut(|a, b| a.0[0] == b.0[0]).for_each(<[_]>::sort_unstable);
        adjacency.sorted = sorted;
        adjacency
    }

    /// The half-edges along each edge, with its ends.
    pub fn edges(&self) -> impl Iterator<Item = &[([u32; 2], HalfEdge)]> {
        self.sorted.chunk_by(|a, b| a.0 == b.0)
    }

    /// Whether a half-edge runs from its edge's lower end to the higher.
    pub fn rises(&self, half: HalfEdge) -> bool {
        self.starts[half as usize] < self.starts[following(half) as usize]
    }

    fn ends(&self, half: HalfEdge) -> [u32; 2] {
        let [a, b] = [half, following(half)].map(|half| self.starts[half as usize]);
        [a.min(b), a.max(b)]
    }
}

pub fn triangle_of(half: HalfEdge) -> usize {
    half as usize / 3
}

fn following(half: HalfEdge) -> HalfEdge {
    if half % 3 == 2 { half - 2 } else { half + 1 }
}
