//! One grid of the multigrid hierarchy, and the next coarser one made from it.

use std::sync::Arc;

use fearless_simd::{f32x4, f32x8, prelude::*};
use glam::IVec3;
use rayon::prelude::*;

use super::stencil::Stencil;
use crate::grid::{Block, Mask, Side, Topology};
use crate::par;
use crate::simd::wide;

/// Scales the summed Dirichlet terms (`leak`) when coarsening the finest level, and later ones. A
/// wider cell's centre is further from the boundary, by a factor that tends to two.
const LEAK_SCALES: [f32; 2] = [0.9, 0.63];

/// Number of boundary stencils that a thread remembers. Identical blocks share one, which then
/// stays in cache.
const RECENT_RIMS: usize = 32;

pub struct Level {
    pub topology: Arc<Topology>,
    /// `None` for a block that shares `uniform`, which then stays in cache.
    stencils: Vec<Option<Arc<Stencil>>>,
    uniform: Arc<Stencil>,
    mass: f32,
}

/// How a level's blocks nest in those of the next coarser level.
pub struct Nesting {
    /// For each coarse block, the fine block in each octant.
    pub children: Vec<[Option<usize>; 8]>,
    /// For each fine block, its coarse block and octant.
    pub parents: Vec<(usize, usize)>,
}

impl Level {
    /// `conductances` gives a block's six by [`Side::index`], or `None` if they are all 1.
    pub fn finest(
        topology: &Arc<Topology>,
        unknown: &[Mask],
        mass: f32,
        conductances: impl Fn(usize) -> Option<[Block; 6]> + Sync + Send,
    ) -> Self {
        let blocks = (0..topology.len()).into_par_iter();
        let stencils = blocks.map_init(Vec::new, |rims: &mut Vec<(_, Arc<Stencil>)>, block| {
            let beside = Side::ALL.map(|side| topology.adjacent_mask(unknown, block, side));
            let build =
                |links: &mut _| Stencil::from_conductances(links, unknown[block], &beside, mass);
            if let Some(links) = &mut conductances(block) {
                return Some(build(links));
            }
            if beside.iter().fold(unknown[block], |all, mask| all.and(*mask)) == Mask::FULL {
                return None;
            }
            let shape = (unknown[block], beside);
            let known = rims.iter().rposition(|rim| rim.0 == shape).map(|at| rims.remove(at).1);
            let stencil = known.unwrap_or_else(|| build(&mut [Block::filled(1.0); 6]));
            rims.drain(..rims.len().saturating_sub(RECENT_RIMS));
            rims.push((shape, stencil.clone()));
            Some(stencil)
        });
        let stencils = stencils.collect();
        Self { topology: topology.clone(), stencils, uniform: Stencil::uniform(mass), mass }
    }

    pub fn stencil(&self, block: usize) -> &Stencil {
        self.stencils[block].as_deref().unwrap_or(&self.uniform)
    }

    /// Merges 2 × 2 × 2 cells. Links are averaged, so 1/ρ and colliders reach every level.
    /// The matrix is divided by two to keep uniform links at 1, and so must right-hand sides be.
    pub fn coarsened(&self, depth: usize) -> (Self, Nesting) {
        let (coords, period) = (self.topology.coords(), self.topology.period());
        // Counting from the lowest block lets blocks either side of zero merge.
        let lowest = coords.iter().fold(IVec3::MAX, |lowest, &coord| lowest.min(coord));
        let shift = IVec3::select(period.cmpgt(IVec3::ZERO), IVec3::ZERO, lowest);
        // An odd period cannot be halved. Cutting the seam only weakens the preconditioner.
        let halved = period.map(|blocks| if blocks % 2 == 0 { blocks / 2 } else { 0 });
        let topology =
            Topology::periodic(coords.iter().map(|&coord| (coord - shift) >> 1).collect(), halved);

        let mut nesting =
            Nesting { children: vec![[None; 8]; topology.len()], parents: Vec::new() };
        for (block, &coord) in coords.iter().enumerate() {
            let parent = topology.find((coord - shift) >> 1).expect("every block has a parent");
            let octant = ((coord - shift) & 1).dot(IVec3::new(4, 2, 1)) as usize;
            nesting.children[parent][octant] = Some(block);
            nesting.parents.push((parent, octant));
        }

        let (mass, leak_scale) = (4.0 * self.mass, LEAK_SCALES[depth.min(1)] / 2.0);
        let seams = |child: usize| {
            Side::ALL.map(|side| {
                let (axis, last) = (side.axis, period[side.axis] - 1);
                period[axis] != 2 * halved[axis]
                    && coords[child][axis] == if side.high { last } else { 0 }
            })
        };
        let stencils = par::map(topology.len(), |parent| {
            let children = nesting.children[parent];
            let is_uniform =
                |child: usize| self.stencils[child].is_none() && seams(child) == [false; 6];
            if children.iter().all(|child| child.is_some_and(is_uniform)) {
                return None;
            }
            let (mut links, mut leak) = ([Block::ZERO; 6], Block::ZERO);
            for (octant, child) in children.into_iter().enumerate() {
                let Some(child) = child else { continue };
                average_links(self.stencil(child), seams(child), octant, &mut links);
                restrict(&self.stencil(child).leak, leak_scale, octant, &mut leak);
            }
            Some(Stencil::new(&links, &leak, mass))
        });
        (
            Self { topology: Arc::new(topology), stencils, uniform: Stencil::uniform(mass), mass },
            nesting,
        )
    }
}

/// Where the four coarse cells over fine rows (2x.., 2y..) start in their block.
#[inline(always)]
fn coarse_start(octant: usize, x: usize, y: usize) -> usize {
    ((octant >> 2 & 1) * 4 + x) * 64 + ((octant >> 1 & 1) * 4 + y) * 8 + (octant & 1) * 4
}

fn average_links(fine: &Stencil, seams: [bool; 6], octant: usize, coarse: &mut [Block; 6]) {
    wide!(for x in 0..4 {
        for y in 0..4 {
            let [a, b] = [fine.links(2 * x, 2 * y), fine.links(2 * x, 2 * y + 1)];
            let [c, d] = [fine.links(2 * x + 1, 2 * y), fine.links(2 * x + 1, 2 * y + 1)];
            for z in 0..4 {
                let (low, high) = (2 * z, 2 * z + 1);
                let pair = |row: [f32; 8]| row[low] + row[high];
                let sums = [
                    pair(a[0]) + pair(b[0]),
                    pair(c[1]) + pair(d[1]),
                    pair(a[2]) + pair(c[2]),
                    pair(b[3]) + pair(d[3]),
                    (a[4][low] + b[4][low]) + (c[4][low] + d[4][low]),
                    (a[5][high] + b[5][high]) + (c[5][high] + d[5][high]),
                ];
                let outermost = [x == 0, x == 3, y == 0, y == 3, z == 0, z == 3];
                for side in 0..6 {
                    let cut = seams[side] && outermost[side];
                    coarse[side][coarse_start(octant, x, y) + z] =
                        if cut { 0.0 } else { sums[side] / 4.0 };
                }
            }
        }
    });
}

/// Writes `scale` times the sums of 2 × 2 × 2 cells into one octant.
pub fn restrict(fine: &Block, scale: f32, octant: usize, coarse: &mut Block) {
    wide!(simd => for x in 0..4 {
        for y in 0..4 {
            let (near, far) = (&fine.planes()[2 * x][2 * y..], &fine.planes()[2 * x + 1][2 * y..]);
            let row = (f32x8::load_array(simd, near[0]) + f32x8::load_array(simd, near[1]))
                + (f32x8::load_array(simd, far[0]) + f32x8::load_array(simd, far[1]));
            let (low, high) = row.split();
            let (even, odd) = low.deinterleave(high);
            ((even + odd) * scale).store_slice(&mut coarse[coarse_start(octant, x, y)..][..4]);
        }
    });
}

/// Adds each cell of one octant to the 2 × 2 × 2 cells under it.
pub fn prolong(coarse: &Block, octant: usize, fine: &mut Block) {
    wide!(simd => for x in 0..4 {
        for y in 0..4 {
            let cells = f32x4::from_slice(simd, &coarse[coarse_start(octant, x, y)..][..4]);
            let (low, high) = cells.interleave(cells);
            for step in [0, 1, 8, 9] {
                let row = &mut fine.rows_mut()[16 * x + 2 * y + step];
                *row = (f32x8::load_array_ref(simd, row) + low.combine(high)).to_array();
            }
        }
    });
}
