//! One block's rows of the matrix, and the kernels that use them.

use std::ops::Range;
use std::sync::Arc;

use fearless_simd::{f32x8, prelude::*};

use crate::grid::{Around, Block, Mask, Row, Topology, VOXELS};
use crate::simd::wide;

/// Along z the smoother is Jacobi's, under which a cell with hardly any other link would swing for
/// ever. One whose links along z are over this share of its diagonal is damped by this factor.
const COLUMN_SHARE: f32 = 0.9;
const COLUMN_DAMPING: f32 = 2.0 / 3.0;

/// (A x)ᵢ = leakᵢ xᵢ + Σⱼ linkᵢⱼ (xᵢ − xⱼ), over the six neighbours j.
#[repr(C)]
pub struct Stencil {
    /// Off-diagonal coefficients (links), on the nine planes of faces along each axis.
    x: [[Row; 8]; 9],
    y: [[Row; 9]; 8],
    z: [[[f32; 9]; 8]; 8],
    /// Coefficient to Dirichlet cells, which adds to the diagonal only.
    pub leak: Block,
    /// Added to the diagonal of every unknown: 0 for pressure, and h² / (ν Δt) for diffusion.
    mass: f32,
    /// One over the diagonal; 0 for a cell that is no unknown.
    inverse: Block,
    /// Whether all links are 1 and nothing leaks, so that the kernels need not read them.
    uniform: bool,
    /// The relaxation factor of each cell, if any is under 1.
    damping: Option<Box<Block>>,
}

impl Stencil {
    /// Every cell linked by 1 to all its neighbours.
    pub fn uniform(mass: f32) -> Arc<Self> {
        Arc::new(Self {
            uniform: true,
            ..Self::build(&[Block::filled(1.0); 6], &Block::ZERO, mass)
        })
    }

    /// Conductances to cells that are not `unknown` become leaks.
    pub fn from_conductances(
        links: &mut [Block; 6],
        unknown: Mask,
        beside: &[Mask; 6],
        mass: f32,
    ) -> Arc<Self> {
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

    /// `links` is indexed by `Side::index`.
    pub fn new(links: &[Block; 6], leak: &Block, mass: f32) -> Arc<Self> {
        Arc::new(Self::build(links, leak, mass))
    }

    #[inline(always)]
    fn build(links: &[Block; 6], leak: &Block, mass: f32) -> Self {
        let mut stencil = Self {
            x: [[[0.0; 8]; 8]; 9],
            y: [[[0.0; 8]; 9]; 8],
            z: [[[0.0; 9]; 8]; 8],
            leak: *leak,
            mass,
            inverse: Block::ZERO,
            uniform: false,
            damping: None,
        };
        wide!({
            let [west, east, south, north, down, up] = links;
            for voxel in 0..VOXELS {
                let total = (west[voxel] + east[voxel])
                    + (south[voxel] + north[voxel])
                    + (down[voxel] + up[voxel])
                    + leak[voxel];
                stencil.inverse[voxel] = if total > 0.0 { 1.0 / (total + mass) } else { 0.0 };
            }
            let shares = Block::from_fn(|at| (down[at] + up[at]) * stencil.inverse[at]);
            if shares.peak() > COLUMN_SHARE {
                let factor =
                    |at: usize| if shares[at] > COLUMN_SHARE { COLUMN_DAMPING } else { 1.0 };
                stencil.damping = Some(Box::new(Block::from_fn(factor)));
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

    /// The links of one row of cells, indexed by `Side::index`.
    #[inline(always)]
    pub fn links(&self, x: usize, y: usize) -> [Row; 6] {
        let ([down @ .., _], [_, up @ ..]) = (&self.z[x][y], &self.z[x][y]);
        [self.x[x][y], self.x[x + 1][y], self.y[x][y], self.y[x][y + 1], *down, *up]
    }

    /// Zeroes the cells that are no unknowns.
    #[inline(always)]
    pub fn keep_unknowns(&self, values: &mut Block) {
        if !self.uniform {
            values.update(|voxel, value| if self.inverse[voxel] > 0.0 { value } else { 0.0 });
        }
    }

    /// Sets `product` to A x on one block.
    pub fn apply(&self, topology: &Topology, field: &[Block], block: usize, product: &mut Block) {
        let around = Around::new(topology, field, block, &Block::ZERO);
        wide!(simd => if self.uniform {
            self.multiply::<_, true>(simd, &around, &field[block], product);
        } else {
            self.multiply::<_, false>(simd, &around, &field[block], product);
        });
    }

    #[inline(always)]
    fn multiply<S: Simd, const UNIFORM: bool>(
        &self,
        simd: S,
        around: &Around,
        values: &Block,
        product: &mut Block,
    ) {
        for x in 0..8 {
            let plane = around.plane(values, x);
            for y in 0..8 {
                let (centre, beside) = plane.star(simd, y);
                let leak = if UNIFORM { [0.0; 8] } else { self.leak.planes()[x][y] };
                let links = if UNIFORM { [[1.0; 8]; 6] } else { self.links(x, y) };
                let mut total = (f32x8::load_array(simd, leak) + self.mass) * centre;
                for side in 0..6 {
                    total += f32x8::load_array(simd, links[side]) * (centre - beside[side]);
                }
                product.rows_mut()[x * 8 + y] = total.to_array();
            }
        }
    }

    /// Relaxes A `values` = `rhs` inside the block, with the cells around it frozen.
    ///
    /// Rows along z are the two colours of a Gauss-Seidel sweep, and a row's cells change together.
    /// Sweeping from the other colour is the adjoint, which keeps a V-cycle symmetric.
    pub fn smooth(&self, around: &Around, rhs: &Block, colours: Range<usize>, values: &mut Block) {
        wide!(simd => for colour in colours {
            if self.uniform {
                self.relax::<_, true>(simd, around, rhs, colour, values);
            } else {
                self.relax::<_, false>(simd, around, rhs, colour, values);
            }
        });
    }

    #[inline(always)]
    fn relax<S: Simd, const UNIFORM: bool>(
        &self,
        simd: S,
        around: &Around,
        rhs: &Block,
        colour: usize,
        values: &mut Block,
    ) {
        for x in 0..8 {
            let (plane, first) = (around.plane(values, x), (x + colour) % 2);
            let mut relaxed = [f32x8::splat(simd, 0.0); 4];
            for (pair, relaxed) in relaxed.iter_mut().enumerate() {
                let y = 2 * pair + first;
                let (old, mut terms) = plane.star(simd, y);
                if !UNIFORM {
                    for (term, link) in terms.iter_mut().zip(self.links(x, y)) {
                        *term *= f32x8::load_array(simd, link);
                    }
                }
                let [west, east, south, north, down, up] = terms;
                let total = ((west + east) + (south + north))
                    + ((down + up) + f32x8::load_array(simd, rhs.planes()[x][y]));
                let inverse = self.inverse.rows()[if UNIFORM { 0 } else { x * 8 + y }];
                *relaxed = total * f32x8::load_array(simd, inverse);
                if !UNIFORM && let Some(damping) = &self.damping {
                    let factor = f32x8::load_array(simd, damping.planes()[x][y]);
                    *relaxed = old + (*relaxed - old) * factor;
                }
            }
            for (pair, relaxed) in relaxed.into_iter().enumerate() {
                values.rows_mut()[x * 8 + 2 * pair + first] = relaxed.to_array();
            }
        }
    }
}
