//! Enclosures: the connected regions of gas that walls and objects seal off from the open air.

use rayon::prelude::*;

use super::obstacles::Cut;
use crate::geom::union_find;
use crate::grid::{Mask, Side, Topology};
use crate::par;

#[derive(Default)]
pub struct Enclosures {
    pub count: usize,
    /// For each block, its cells in each enclosure that has any. Empty if there is no enclosure.
    parts: Vec<Vec<(Mask, usize)>>,
}

impl Enclosures {
    /// Labels the components of `gas`. One that has a cell which is not `free` is open.
    pub fn find(
        topology: &Topology,
        cuts: &[Option<Box<Cut>>],
        gas: &[Mask],
        free: &[Mask],
    ) -> Self {
        let collides = |block: usize| cuts[block].as_deref().filter(|cut| cut.collides);
        if (0..gas.len()).all(|block| collides(block).is_none()) && gas != free {
            return Self::default();
        }
        let local = par::map(gas.len(), |block| match collides(block) {
            Some(cut) => components(gas[block], &cut.open_faces()),
            None => vec![(gas[block], [gas[block]; 3])],
        });
        // Node 0 is the open air, and then come each block's components.
        let firsts: Vec<usize> = (local.iter())
            .scan(1, |next, parts| Some(std::mem::replace(next, *next + parts.len())))
            .collect();
        let links = (0..gas.len()).into_par_iter().flat_map_iter(|block| {
            let mut links = Vec::new();
            for (node, (cells, exits)) in (firsts[block]..).zip(&local[block]) {
                if cells.without(free[block]) != Mask::default() {
                    links.push((0, node));
                }
                for side in [0, 1, 2].map(Side::high) {
                    let Some(next) = topology.beside(block, side) else { continue };
                    for (other, (beyond, _)) in (firsts[next]..).zip(&local[next]) {
                        let touching = Mask::default().shifted(side, *beyond);
                        if exits[side.axis].and(touching) != Mask::default() {
                            links.push((node, other));
                        }
                    }
                }
            }
            links
        });
        let links = links.collect::<Vec<_>>().into_iter().map(|(a, b)| [a as u32, b as u32]);
        let roots = union_find::components(1 + local.iter().map(Vec::len).sum::<usize>(), links);

        let (mut numbers, mut count) = (vec![0; roots.len()], 0);
        let mut parts = vec![Vec::new(); gas.len()];
        for (block, parts) in parts.iter_mut().enumerate() {
            for (node, &(cells, _)) in (firsts[block]..).zip(&local[block]) {
                let root = roots[node] as usize;
                if root == node {
                    (numbers[node], count) = (count, count + 1);
                }
                if root != 0 {
                    parts.push((cells, numbers[root]));
                }
            }
        }
        Self { count, parts: if count == 0 { Vec::new() } else { parts } }
    }

    /// A block's cells in each enclosure, with the enclosure's number.
    pub fn parts(&self, block: usize) -> &[(Mask, usize)] {
        self.parts.get(block).map_or(&[], Vec::as_slice)
    }

    /// For each enclosure, the sums of `terms` over its parts, in the order of the blocks.
    pub fn sums<const N: usize>(
        &self,
        terms: impl Fn(usize, Mask) -> [f64; N] + Sync + Send,
    ) -> Vec<[f64; N]> {
        let terms = par::map(self.parts.len(), |block| {
            Vec::from_iter(self.parts[block].iter().map(|&(cells, at)| (terms(block, cells), at)))
        });
        let mut sums = vec![[0.0; N]; self.count];
        for (terms, at) in terms.into_iter().flatten() {
            sums[at] = std::array::from_fn(|part| sums[at][part] + terms[part]);
        }
        sums
    }
}

/// Flood-fills one block. Each component comes with its cells that have an open high face, by axis.
fn components(mut left: Mask, open: &[Mask; 6]) -> Vec<(Mask, [Mask; 3])> {
    let mut found = Vec::new();
    while let Some(word) = left.0.iter().position(|&bits| bits != 0) {
        let mut cells = Mask::default();
        cells.0[word] = 1 << left.0[word].trailing_zeros();
        loop {
            let grown = Side::ALL.into_iter().fold(cells, |cells, side| {
                cells.or(cells.shifted(side, Mask::default()).and(open[side.index()]).and(left))
            });
            if std::mem::replace(&mut cells, grown) == grown {
                break;
            }
        }
        left = left.without(cells);
        found.push((cells, [1, 3, 5].map(|side| cells.and(open[side]))));
    }
    found
}
