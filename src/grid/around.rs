//! Seven-point stencils that read a block and its six neighbours where they lie.

use fearless_simd::{f32x8, prelude::*};

use super::{Block, Row, Side, Topology};

/// The blocks beside one, by [`Side::index`].
pub struct Around<'a>([&'a Block; 6]);

/// The eight rows at one x, and those that touch them.
pub struct Plane<'a> {
    rows: &'a [Row; 8],
    /// The planes before and after it.
    along_x: [&'a [Row; 8]; 2],
    /// The rows before the first and after the last.
    along_y: [&'a Row; 2],
    /// The same plane of the blocks below and above.
    along_z: [&'a [Row; 8]; 2],
}

impl<'a> Around<'a> {
    pub const ZERO: Self = Self([&Block::ZERO; 6]);

    /// `outside` stands in where no block is.
    #[inline(always)]
    pub fn new(topology: &Topology, field: &'a [Block], block: usize, outside: &'a Block) -> Self {
        let mut beside = [outside; 6];
        for side in Side::ALL {
            if let Some(next) = topology.beside(block, side) {
                beside[side.index()] = &field[next];
            }
        }
        topology.prefetch_after(field, block);
        Self(beside)
    }

    /// With zero gradient where no block is. `ghosts` is room for the values that this needs.
    #[inline(always)]
    pub fn clamped(
        topology: &Topology,
        field: &'a [Block],
        block: usize,
        ghosts: &'a mut [Block; 3],
    ) -> Self {
        for side in Side::ALL.into_iter().filter(|&side| topology.beside(block, side).is_none()) {
            let stride = 64 >> (3 * side.axis);
            let (own, far) = if side.high { (7 * stride, 0) } else { (0, 7 * stride) };
            for line in (0..64).map(|line| line / stride * 8 * stride + line % stride) {
                ghosts[side.axis][line + far] = field[block][line + own];
            }
        }
        let ghosts = &*ghosts;
        Self(Side::ALL.map(|side| {
            topology.beside(block, side).map_or(&ghosts[side.axis], |next| &field[next])
        }))
    }

    #[inline(always)]
    pub fn plane(&self, own: &'a Block, x: usize) -> Plane<'a> {
        let [west, east, south, north, below, above] = self.0;
        let (before, after) = (if x == 0 { west } else { own }, if x == 7 { east } else { own });
        Plane {
            rows: &own.planes()[x],
            along_x: [&before.planes()[(x + 7) % 8], &after.planes()[(x + 1) % 8]],
            along_y: [&south.planes()[x][7], &north.planes()[x][0]],
            along_z: [&below.planes()[x], &above.planes()[x]],
        }
    }
}

impl Plane<'_> {
    /// One row, and its neighbours by [`Side::index`].
    #[inline(always)]
    pub fn star<S: Simd>(&self, simd: S, y: usize) -> (f32x8<S>, [f32x8<S>; 6]) {
        let centre = f32x8::load_array_ref(simd, &self.rows[y]);
        let south = if y == 0 { self.along_y[0] } else { &self.rows[y - 1] };
        let north = if y == 7 { self.along_y[1] } else { &self.rows[y + 1] };
        let beside = [
            f32x8::load_array_ref(simd, &self.along_x[0][y]),
            f32x8::load_array_ref(simd, &self.along_x[1][y]),
            f32x8::load_array_ref(simd, south),
            f32x8::load_array_ref(simd, north),
            f32x8::load_array_ref(simd, &self.along_z[0][y]).slide::<7>(centre),
            centre.slide::<1>(f32x8::load_array_ref(simd, &self.along_z[1][y])),
        ];
        (centre, beside)
    }
}
