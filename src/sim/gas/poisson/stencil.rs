//! One block's rows of the matrix, and the kernels that use them.

use fearless_simd::{Simd, SimdBase, f32x8};

use crate::grid::{Block, Mask, Side, Topology, VOXELS};
use crate::simd::wide;

type Row = [f32; 8];

/// (A x)ᵢ = leakᵢ xᵢ + Σⱼ linkᵢⱼ (xᵢ − xⱼ), over the six neighbours j.
#[repr(C)]
pub struct Stencil {
    /// Links across the nine planes of faces on each axis.
    x: [[Row; 8]; 9],
    y: [[Row; 9]; 8],
    z: [[[f32; 9]; 8]; 8],
    /// Conductance to cells of fixed value.
    pub leak: Block,
    /// Added to every unknown's leak.
    mass: f32,
    /// One over the diagonal; 0 for a cell that is no unknown.
    inverse: Block,
}

impl Stencil {
    /// Every cell linked by 1 to all its neighbours.
    pub fn uniform(mass: f32) -> Box<Self> {
        Self::new(&[Block::filled(1.0); 6], &Block::ZERO, mass)
    }

    /// Conductances to cells that are not `unknown` become leaks.
    pub fn from_conductances(
        links: &mut [Block; 6],
        unknown: Mask,
        beside: &[Mask; 6],
        mass: f32,
    ) -> Box<Self> {
        let mut leak = Block::ZERO;
        wide!(for (link, beside) in links.iter_mut().zip(beside) {
            if unknown.and(*beside) != Mask::FULL {
                unknown.fill_off(link, 0.0);
                let whole = *link;
                beside.fill_off(link, 0.0);
                leak.update(|voxel, leak| leak + (whole[voxel] - link[voxel]));
            }
        });
        Self::new(links, &leak, mass)
    }

    /// `links` is indexed by [`Side::index`].
    pub fn new(links: &[Block; 6], leak: &Block, mass: f32) -> Box<Self> {
        let mut stencil = Box::new(Self {
            x: [[[0.0; 8]; 8]; 9],
            y: [[[0.0; 8]; 9]; 8],
            z: [[[0.0; 9]; 8]; 8],
            leak: *leak,
            mass,
            inverse: Block::ZERO,
        });
        wide!({
            let [west, east, south, north, down, up] = links;
            for voxel in 0..VOXELS {
                let total = (west[voxel] + east[voxel])
                    + (south[voxel] + north[voxel])
                    + (down[voxel] + up[voxel])
                    + leak[voxel];
                stencil.inverse[voxel] = if total > 0.0 { 1.0 / (total + mass) } else { 0.0 };
            }
            for x in 0..8 {
                for y in 0..8 {
                    stencil.x[x][y] = west.rows()[x * 8 + y];
                    stencil.y[x][y] = south.rows()[x * 8 + y];
                    stencil.z[x][y][..8].copy_from_slice(&down.rows()[x * 8 + y]);
                    stencil.z[x][y][8] = up.rows()[x * 8 + y][7];
                }
                stencil.x[8][x] = east.rows()[56 + x];
                stencil.y[x][8] = north.rows()[x * 8 + 7];
            }
        });
        stencil
    }

    /// The links of one row of cells, indexed by [`Side::index`].
    #[inline(always)]
    pub fn links(&self, x: usize, y: usize) -> [Row; 6] {
        let ([down @ .., _], [_, up @ ..]) = (&self.z[x][y], &self.z[x][y]);
        [self.x[x][y], self.x[x + 1][y], self.y[x][y], self.y[x][y + 1], *down, *up]
    }

    /// Zeroes the cells that are no unknowns.
    #[inline(always)]
    pub fn keep_unknowns(&self, values: &mut Block) {
        values.update(|voxel, value| if self.inverse[voxel] > 0.0 { value } else { 0.0 });
    }

    /// A x on one block.
    pub fn apply(&self, topology: &Topology, field: &[Block], block: usize) -> Block {
        wide!(simd => {
            let tile = Tile::around(topology, field, block);
            let mut product = Block::ZERO;
            for x in 0..8 {
                for y in 0..8 {
                    let load = |row: Row| f32x8::load_array(simd, row);
                    let (centre, beside) = tile.star(simd, x, y);
                    let links = self.links(x, y);
                    let mut total = (load(self.leak.rows()[x * 8 + y]) + self.mass) * centre;
                    for side in 0..6 {
                        total += load(links[side]) * (centre - beside[side]);
                    }
                    product.rows_mut()[x * 8 + y] = total.to_array();
                }
            }
            product
        })
    }

    /// Relaxes A x = `rhs` inside the block, with the cells around it frozen.
    ///
    /// Rows along z are the two colours of a Gauss-Seidel sweep, and a row's cells change together.
    /// Sweeping with the other `first_colour` is the adjoint, which keeps a V-cycle symmetric.
    pub fn smooth(
        &self,
        tile: &mut Tile,
        rhs: &Block,
        first_colour: usize,
        sweeps: usize,
    ) -> Block {
        wide!(simd => {
            for colour in first_colour..first_colour + 2 * sweeps {
                for x in 0..8 {
                    for pair in 0..4 {
                        let y = 2 * pair + (x + colour) % 2;
                        let load = |row: Row| f32x8::load_array(simd, row);
                        let (_, beside) = tile.star(simd, x, y);
                        let links = self.links(x, y);
                        let total = ((load(links[0]) * beside[0] + load(links[1]) * beside[1])
                            + (load(links[2]) * beside[2] + load(links[3]) * beside[3]))
                            + ((load(links[4]) * beside[4] + load(links[5]) * beside[5]) + load(rhs.rows()[x * 8 + y]));
                        tile.rows[x + 1][y + 1] = (total * load(self.inverse.rows()[x * 8 + y])).to_array();
                    }
                }
            }
            let mut smoothed = Block::ZERO;
            for x in 0..8 {
                smoothed.rows_mut()[x * 8..][..8].copy_from_slice(&tile.rows[x + 1][1..9]);
            }
            smoothed
        })
    }
}

/// A block's values with the cells around it.
#[repr(C, align(64))]
pub struct Tile<'a> {
    rows: [[Row; 10]; 10],
    below: &'a Block,
    above: &'a Block,
}

impl<'a> Tile<'a> {
    #[inline(always)]
    pub fn zero() -> Self {
        Self { rows: [[[0.0; 8]; 10]; 10], below: &Block::ZERO, above: &Block::ZERO }
    }

    #[inline(always)]
    pub fn around(topology: &Topology, field: &'a [Block], block: usize) -> Self {
        let mut beside = [&Block::ZERO; 6];
        for side in Side::ALL {
            if let Some(next) = topology.beside(block, side) {
                beside[side.index()] = &field[next];
            }
        }
        let [west, east, south, north, below, above] = beside;
        let mut tile = Self { below, above, ..Self::zero() };
        tile.rows[0][1..9].copy_from_slice(&west.rows()[56..]);
        tile.rows[9][1..9].copy_from_slice(&east.rows()[..8]);

        for x in 0..8 {
            tile.rows[x + 1][0] = south.rows()[x * 8 + 7];
            tile.rows[x + 1][1..9].copy_from_slice(&field[block].rows()[x * 8..][..8]);
            tile.rows[x + 1][9] = north.rows()[x * 8];
        }
        tile
    }

    /// One row, and its neighbours by [`Side::index`].
    #[inline(always)]
    fn star<S: Simd>(&self, simd: S, x: usize, y: usize) -> (f32x8<S>, [f32x8<S>; 6]) {
        let centre = f32x8::load_array(simd, self.rows[x + 1][y + 1]);
        let beside = [
            f32x8::load_array(simd, self.rows[x][y + 1]),
            f32x8::load_array(simd, self.rows[x + 2][y + 1]),
            f32x8::load_array(simd, self.rows[x + 1][y]),
            f32x8::load_array(simd, self.rows[x + 1][y + 2]),
            f32x8::load_array(simd, self.below.rows()[x * 8 + y]).slide::<7>(centre),
            centre.slide::<1>(f32x8::load_array(simd, self.above.rows()[x * 8 + y])),
        ];
        (centre, beside)
    }
}
