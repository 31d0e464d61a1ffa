//! Winding the pieces of a mesh with cracks, which share no edges to be compared by. A piece's
//! outside is the side from which rays escape (Takayama et al. 2014).

use glam::DVec3;

use super::Patches;
use crate::geom::adjacency::Adjacency;
use crate::geom::{Mesh, MeshTree};
use crate::math::random::Random;

/// From each side of a piece.
const RAYS: usize = 64;
/// So many may slip through cracks from a side that is enclosed.
const LEAKS: usize = 1;
/// A ray starts this far off its triangle, in sizes of that.
const LIFT: f64 = 1e-4;

impl Mesh {
    /// Reverses each piece whose front is enclosed and whose back is in the open.
    pub fn orient_sheets(&mut self) {
        let patches = Patches::new(self, &Adjacency::new(self), &[]);
        let mut members = vec![Vec::new(); patches.is_unsure.len()];
        if members.len() == 1 {
            return;
        }
        self.numbers().for_each(|face| members[patches.of[face as usize] as usize].push(face));
        let tree = MeshTree::new(self.clone());
        let is_inverted = crate::par::map(members.len(), |patch| {
            let escapes = |side: f64, more_than: usize| {
                let mut random = Random::keyed(&[patch as u64]);
                let mut escaping = (0..RAYS).filter(|_| {
                    let face = members[patch][random.bits() as usize % members[patch].len()];
                    let (area, corners) = (self.area_vector(face), self.corners(face));
                    let normal = side * area.normalize_or(DVec3::Z);
                    let middle = corners.iter().map(|at| at.as_dvec3()).sum::<DVec3>() / 3.0;
                    let aside = DVec3::from([(); 3].map(|()| f64::from(random.unit()) - 0.5));
                    let origin = middle + normal * LIFT * area.length().sqrt();
                    !tree.blocks(origin, normal + aside, f64::INFINITY)
                });
                escaping.nth(more_than).is_some()
            };
            !escapes(1.0, LEAKS) && escapes(-1.0, RAYS / 4)
        });
        self.reverse(
            &patches.of.iter().map(|&patch| is_inverted[patch as usize]).collect::<Vec<_>>(),
        );
    }
}
