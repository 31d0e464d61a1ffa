//! Winding a mesh from a file so that its faces point out of what it encloses.

mod sheets;
mod shells;
#[cfg(test)]
mod tests;

use super::Mesh;
use super::adjacency::{Adjacency, HalfEdge, triangle_of};
use super::doubled::{self, Fate};
use shells::Shells;

/// The triangles that manifold edges join, which must all be wound alike.
struct Patches {
    /// For each triangle, the number of its patch.
    of: Vec<u32>,
    /// For each patch, whether its faces disagreed, so that the file does not say which is outside.
    is_unsure: Vec<bool>,
    /// For each triangle, whether it must be reversed to agree with most of its patch.
    is_reversed: Vec<bool>,
}

impl Mesh {
    /// Drops collapsed and doubled faces, and winds the rest to face outwards, or into a cavity.
    /// A mesh without such faults stays as it is.
    pub fn repair(&mut self) {
        self.drop_collapsed();
        let mut adjacency = Adjacency::new(self);
        let mut fates = doubled::fates(self, &adjacency).unwrap_or_default();
        if fates.contains(&Fate::Dropped) {
            let mut each = fates.iter();
            self.triangles.retain(|_| each.next() != Some(&Fate::Dropped));
            fates.retain(|&fate| fate != Fate::Dropped);
            adjacency = Adjacency::new(self);
        }
        let patches = Patches::new(self, &adjacency, &fates);
        self.reverse(&patches.is_reversed);
        let inverted = Shells::new(self, &adjacency, &patches).inverted();
        self.reverse(&inverted);
    }

    /// Whether a closed part lies wholly inside another and faces outwards too, so that it is
    /// filled where a cavity may have been meant.
    pub fn has_buried_part(&self) -> bool {
        let adjacency = Adjacency::new(self);
        Shells::new(self, &adjacency, &Patches::new(self, &adjacency, &[])).has_buried_part()
    }

    fn reverse(&mut self, chosen: &[bool]) {
        let chosen = self.triangles.iter_mut().zip(chosen).filter(|pair| *pair.1);
        chosen.for_each(|(triangle, _)| triangle.swap(1, 2));
    }
}

impl Patches {
    fn new(mesh: &Mesh, adjacency: &Adjacency, fates: &[Fate]) -> Self {
        const NONE: u32 = u32::MAX;
        let count = mesh.triangles.len();
        let mut twins = vec![NONE; 3 * count];
        for edge in adjacency.edges() {
            if let [(_, a), (_, b)] = *edge {
                (twins[a as usize], twins[b as usize]) = (b, a);
            }
        }
        let (mut of, mut is_reversed) = (vec![NONE; count], vec![false; count]);
        let (mut is_unsure, mut members) = (Vec::new(), Vec::new());
        for seed in 0..count {
            if of[seed] != NONE {
                continue;
            }
            of[seed] = is_unsure.len() as u32;
            members.clear();
            members.push(seed);
            let mut visited = 0;
            while let Some(&triangle) = members.get(visited) {
                for (half, &twin) in (3 * triangle..).zip(&twins[3 * triangle..][..3]) {
                    if twin != NONE && of[triangle_of(twin)] == NONE {
                        // Neighbours that agree walk their edge in opposite directions.
                        let disagrees = adjacency.rises(half as HalfEdge) == adjacency.rises(twin);
                        of[triangle_of(twin)] = of[seed];
                        is_reversed[triangle_of(twin)] = is_reversed[triangle] ^ disagrees;
                        members.push(triangle_of(twin));
                    }
                }
                visited += 1;
            }
            let is_two_sided = |&triangle: &usize| fates.get(triangle) == Some(&Fate::TwoSided);
            let is_mixed = members.iter().any(|face| is_reversed[*face] || is_two_sided(face));
            is_unsure.push(is_mixed);
            if is_mixed {
                let signed = |triangle: usize| {
                    let sign = if is_reversed[triangle] { -1.0 } else { 1.0 };
                    (sign, mesh.area_vector(triangle as u32))
                };
                let one_sided = members.iter().filter(|triangle| !is_two_sided(triangle));
                let votes =
                    one_sided.map(|&face| signed(face)).map(|(sign, area)| sign * area.length());
                // With two sides to every face, a bowl is taken to bulge outwards.
                let bulge = || {
                    let corner = |triangle: usize| mesh.corners(triangle as u32)[0].as_dvec3();
                    let middle = members.iter().map(|&face| corner(face)).sum::<glam::DVec3>()
                        / members.len() as f64;
                    let cone = |&face: &usize| {
                        let (sign, area) = signed(face);
                        sign * (corner(face) - middle).dot(area)
                    };
                    members.iter().map(cone).sum::<f64>()
                };
                if votes.reduce(|a, b| a + b).unwrap_or_else(bulge) < 0.0 {
                    members.iter().for_each(|&triangle| is_reversed[triangle] ^= true);
                }
            }
        }
        Self { of, is_unsure, is_reversed }
    }
}
